"""Tokens and their ids."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arguments, _native
from .._dataset import Dataset

__all__ = ["Vocab"]

_LARGEST_ID = 2**31 - 1


class Vocab(_arguments.Held):
    """Tokens and their ids. Make one with a ``from_`` method.

    ``special_tokens`` get the lowest ids, or without ``special_first`` the highest. ``len`` is one more than
    the largest id: the rows that an embedding needs.
    """

    def __init__(self) -> None:
        self._native = _native.Vocab.from_ids([])

    @classmethod
    def _of(cls, native: _native.Vocab) -> "Vocab":
        vocab = cls.__new__(cls)
        vocab._native = native
        return vocab

    @classmethod
    def from_list(
        cls, word_list: Sequence[str], special_tokens: Sequence[str] | None = None, special_first: bool = True
    ) -> "Vocab":
        """Numbers the words in their order."""
        special = _special(special_tokens, special_first)
        return cls._of(_native.Vocab.from_list(_strings("word_list", word_list), special))

    @classmethod
    def from_dict(cls, word_dict: Mapping[str, int]) -> "Vocab":
        """Takes these ids. They may leave gaps."""
        if not isinstance(word_dict, Mapping):
            raise TypeError(f"word_dict must be a dict, not {type(word_dict).__name__}")
        ids = [_arguments.integer("an id", value, 0, _LARGEST_ID) for value in word_dict.values()]
        tokens = _strings("the keys of word_dict", list(word_dict))
        return cls._of(_native.Vocab.from_ids(list(zip(tokens, ids, strict=True))))

    @classmethod
    def from_file(
        cls,
        file_path: _arguments.Path,
        delimiter: str = "",
        vocab_size: int | None = None,
        special_tokens: Sequence[str] | None = None,
        special_first: bool = True,
    ) -> "Vocab":
        """Reads a text file with a token on each line. A blank line takes an id too, unless it ends the file.

        Args:
            delimiter: A token ends before the first of any of these characters.
            vocab_size: Reads at most this many lines.
        """
        lines = _arguments.optional_integer("vocab_size", vocab_size, 1)
        special = _special(special_tokens, special_first)
        return cls._of(_native.Vocab.from_file(file_path, delimiter, lines, special))

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        columns: _arguments.Names | None = None,
        freq_range: Sequence[int | None] | None = None,
        top_k: int | None = None,
        special_tokens: Sequence[str] | None = None,
        special_first: bool = True,
    ) -> "Vocab":
        """Counts the strings of one epoch. The most frequent comes first, and ties go by code point.

        Args:
            columns: By default all.
            freq_range: The least and the most times that a token may occur. Either may be None.
            top_k: Keeps at most this many of those tokens.
        """
        if not isinstance(dataset, Dataset):
            raise TypeError(f"dataset must be a dataset, not {dataset!r}")
        names = dataset.get_col_names() if columns is None else _arguments.names("columns", columns)
        if not isinstance(freq_range, list | tuple | None):
            raise TypeError(f"freq_range must be a tuple, not {freq_range!r}")
        given = (None, None) if freq_range is None else freq_range
        if len(given) != 2 or not all(isinstance(bound, int | np.integer | None) for bound in given):
            raise ValueError(f"freq_range must have two elements, integers or None, not {freq_range!r}")
        bounds = [_arguments.optional_integer("freq_range", bound, 0) for bound in given]
        frequencies = (bounds[0] or 0, _arguments.LARGEST if bounds[1] is None else bounds[1])
        top_k = _arguments.optional_integer("top_k", top_k, 1)
        special = _special(special_tokens, special_first)
        return cls._of(_native.Vocab.from_dataset(dataset._native, names, frequencies, top_k, special))

    def vocab(self) -> dict[str, int]:
        """The id of each token."""
        return dict(self._native.entries())

    def tokens_to_ids(self, tokens: str | Sequence[str] | NDArray[Any]) -> int | list[int]:
        """The id of each token, or -1. One token, in a list too, gives one id and no list."""
        ids = self._native.ids(_strings("tokens", _listed(tokens)))
        return ids[0] if len(ids) == 1 else ids

    def ids_to_tokens(self, ids: int | Sequence[int] | NDArray[Any]) -> str | list[str]:
        """The token of each id, or an empty string. One id, in a list too, gives one token and no list."""
        checked = [_arguments.integer("an id", value, 0, _LARGEST_ID) for value in _listed(ids)]
        tokens = self._native.tokens(checked)
        return tokens[0] if len(tokens) == 1 else tokens

    def __len__(self) -> int:
        return self._native.id_count()

    def __repr__(self) -> str:
        return f"<Vocab of {len(self)} ids>"

    def __getstate__(self) -> str:
        return self._native.stored()

    def __setstate__(self, stored: str) -> None:
        self._native = _native.Vocab(stored)

    def _reference(self) -> object:
        return json.loads(self._native.reference())


def _listed(value: object) -> Sequence[Any]:
    plain = value.tolist() if isinstance(value, np.ndarray) else value
    return plain if isinstance(plain, list | tuple) else [plain]


def _strings(name: str, value: object) -> Sequence[str]:
    if not isinstance(value, list | tuple):
        raise TypeError(f"{name} must be a list of strings, not {type(value).__name__}")
    for item in value:
        if not isinstance(item, str):
            raise TypeError(f"{name} must hold strings, not {item!r}")
    return value


def _special(special_tokens: object, special_first: object) -> tuple[Sequence[str], bool]:
    tokens = [] if special_tokens is None else _strings("special_tokens", special_tokens)
    if len(set(tokens)) < len(tokens):
        raise ValueError(f"special_tokens has a token twice: {tokens!r}")
    return tokens, _arguments.flag("special_first", special_first)
