"""Tokenizers that run a model file: SentencePiece's and Hugging Face's."""

import base64
import enum
import os
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _arguments, _native, config
from .._dataset import Dataset
from .._records import TextFileDataset
from . import _generated
from ._generated import SPieceTokenizerOutType

__all__ = [
    "SPieceTokenizerLoadType",
    "SentencePieceModel",
    "SentencePieceTokenizer",
    "SentencePieceVocab",
    "Tokenizer",
]


class SentencePieceModel(enum.IntEnum):
    """How a model cuts text: into the likeliest pieces, by merging pairs, into characters or into words."""

    UNIGRAM = 0
    BPE = 1
    CHAR = 2
    WORD = 3


class SPieceTokenizerLoadType(enum.IntEnum):
    """Whether a model is given as a file or as a ``SentencePieceVocab``. The tokenizer tells by itself."""

    FILE = 0
    MODEL = 1


class SentencePieceVocab:
    """A SentencePiece model, which ``from_file`` and ``from_dataset`` train."""

    def __init__(self, model: bytes = b"") -> None:
        self._model = model

    @classmethod
    def from_file(
        cls,
        file_path: Sequence[_arguments.Path],
        vocab_size: int,
        character_coverage: float,
        model_type: SentencePieceModel,
        params: Mapping[str, Any],
    ) -> "SentencePieceVocab":
        """Trains on the lines of text files. The other arguments are those of ``from_dataset``."""
        if not isinstance(file_path, list | tuple):
            raise TypeError(f"file_path must be a list of paths, not {file_path!r}")
        try:
            lines = TextFileDataset(file_path, shuffle=False)
        except ValueError as error:
            raise RuntimeError(str(error)) from None
        return cls.from_dataset(lines, ["text"], vocab_size, character_coverage, model_type, params)

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        col_names: _arguments.Names,
        vocab_size: int,
        character_coverage: float,
        model_type: SentencePieceModel,
        params: Mapping[str, Any],
    ) -> "SentencePieceVocab":
        """Trains on the strings of some columns.

        Args:
            vocab_size: The number of pieces, special ones included.
            character_coverage: The share of the text whose characters get a piece, from 0.98 to 1.
            params: Further flags of Google's trainer, such as ``{"byte_fallback": True}``.
        """
        if not isinstance(dataset, Dataset):
            raise TypeError(f"dataset must be a dataset, not {dataset!r}")
        if not isinstance(params, Mapping):
            raise TypeError(f"params must be a dict, not {params!r}")
        if not isinstance(character_coverage, float | int):
            raise TypeError(f"character_coverage must be a number, not {character_coverage!r}")
        flags = {
            "vocab_size": _arguments.integer("vocab_size", vocab_size, 1),
            "character_coverage": character_coverage,
            "model_type": _arguments.member("model_type", model_type, SentencePieceModel),
        }
        for name in flags.keys() & params.keys():
            raise ValueError(f"{name} is an argument of its own; leave it out of params")
        if dataset._native.known_count() == -1:
            raise RuntimeError("the dataset never ends; train on a part of it with take()")
        rows = dataset.project(col_names)._native.iter()
        try:
            return cls(_native.train_sentencepiece(_arguments.to_json({**flags, **params}), rows))
        finally:
            rows.close()

    @classmethod
    def save_model(cls, vocab: "SentencePieceVocab", path: _arguments.Path, filename: str) -> None:
        """Writes a ``.model`` file of this name in the folder ``path``. Google's library reads it too."""
        if not isinstance(vocab, SentencePieceVocab):
            raise TypeError(f"vocab must be a SentencePieceVocab, not {vocab!r}")
        if not vocab._model:
            raise RuntimeError("the vocabulary is not trained; make it with from_file or from_dataset")
        _native.save_sentencepiece(vocab._model, pathlib.Path(path, filename))


def model_file(name: str, file: object) -> dict[str, str]:
    """A file as a native transform takes it. It includes the content, so that a pickle needs no file."""
    if not isinstance(file, str | os.PathLike):
        raise TypeError(f"{name} must be a path, not {file!r}")
    try:
        size, limit = os.path.getsize(file), config.get_max_record_bytes()
        if size > limit:
            raise OSError(f"{file} has {size} bytes; raise max_record_bytes, now {limit}")
        with open(file, "rb") as stream:
            content = stream.read(size)
    except OSError as error:
        raise RuntimeError(f"{name} cannot be read: {error}") from error
    return {"path": os.path.abspath(file), "base64": base64.b64encode(content).decode()}


class SentencePieceTokenizer(_generated.SentencePieceTokenizer):
    __doc__ = _generated.SentencePieceTokenizer.__doc__

    def __init__(
        self,
        mode: _arguments.Path | SentencePieceVocab,
        out_type: SPieceTokenizerOutType,
        add_bos: bool = False,
        add_eos: bool = False,
    ) -> None:
        if isinstance(mode, SentencePieceVocab):
            model = {"base64": base64.b64encode(mode._model).decode()}
        else:
            model = model_file("mode", mode)
        super().__init__(model, out_type, add_bos, add_eos)
        self._parameters["mode"] = mode


class Tokenizer(_generated.Tokenizer):
    __doc__ = _generated.Tokenizer.__doc__

    def __init__(self, file: _arguments.Path, **options: Any) -> None:
        super().__init__(model_file("file", file), **options)
        self._parameters["file"] = file

    @classmethod
    def from_file(cls, path: _arguments.Path, **options: Any) -> "Tokenizer":
        """The tokenizer in a ``tokenizer.json``, with the class's other arguments as keywords."""
        return cls(path, **options)
