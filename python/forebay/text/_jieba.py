"""A ``JiebaTokenizer`` whose dictionary can grow."""

import copy
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _arguments, _native
from . import _generated
from ._generated import JiebaMode
from ._models import model_file

__all__ = ["JiebaTokenizer"]


class JiebaTokenizer(_generated.JiebaTokenizer):
    __doc__ = _generated.JiebaTokenizer.__doc__

    def __init__(
        self,
        hmm_path: _arguments.Path | None = None,
        mp_path: _arguments.Path | None = None,
        mode: JiebaMode = JiebaMode.MIX,
        with_offsets: bool = False,
        words: Sequence[Sequence[str | int]] = (),
    ) -> None:
        files = _file("hmm_path", hmm_path), _file("mp_path", mp_path)
        super().__init__(*files, mode, with_offsets, list(words))
        self._parameters.update(hmm_path=hmm_path, mp_path=mp_path)

    def add_word(self, word: str, freq: int | None = None) -> "JiebaTokenizer":
        """Adds a word for later calls and maps. Without ``freq`` it gets just enough to stay whole."""
        return self._add([(word, freq)])

    def add_dict(self, user_dict: Mapping[str, int | None] | _arguments.Path) -> "JiebaTokenizer":
        """Adds the words of a dict, or of a file with a word, a frequency and a tag on each line.

        The frequency and the tag may be missing.
        """
        if isinstance(user_dict, Mapping):
            return self._add(list(user_dict.items()))
        return self._add(_native.read_jieba_words(user_dict))

    def _add(self, entries: Sequence[tuple[object, object]]) -> "JiebaTokenizer":
        if self.mode == JiebaMode.HMM:
            raise ValueError("the mode HMM uses no dictionary, so it takes no words")
        words = []
        for word, freq in entries:
            if not isinstance(word, str | None):
                raise TypeError(f"a word must be a string, not {word!r}")
            if not word:
                raise ValueError("a word must not be empty")
            words.append((word, 0 if freq is None else _arguments.integer("freq", freq, 0, 2**32 - 1)))
        self.words.extend(words)
        # Loading a dictionary takes long, so it waits until all words are there.
        self.__dict__.pop("_native", None)
        return self

    def __getattr__(self, name: str) -> Any:
        if name != "_native":
            return super().__getattr__(name)
        kind, parameters = self._definition
        self._definition = kind, _arguments.to_json(json.loads(parameters) | {"words": self.words})
        self._build()
        return self._native

    def __getstate__(self) -> dict[str, Any]:
        _ = self._native  # Brings the definition up to date.
        return copy.deepcopy(super().__getstate__())


def _file(name: str, path: _arguments.Path | None) -> dict[str, str] | None:
    if isinstance(path, str | os.PathLike) and not os.path.exists(path):
        raise ValueError(f"{path} does not exist")
    return None if path is None else model_file(name, path)
