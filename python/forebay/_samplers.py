"""Samplers choose and order a source's rows. The built-in ones are arithmetic in the engine."""

import enum
import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any

import numpy as np

from . import _arguments, _native
from ._arguments import step
from ._streams import stream_of

# Samplers over a stream shuffle within windows of this many rows.
STREAM_WINDOW = 10_000


class Shuffle(str, enum.Enum):
    """How a source is shuffled. Every mode but ``FALSE`` is a global shuffle."""

    FALSE = "false"
    ADAPTIVE = "adaptive"
    GLOBAL = "global"
    PARTIAL = "partial"
    FILES = "files"
    INFILE = "infile"


def is_on(shuffle: object) -> bool:
    if isinstance(shuffle, enum.Enum):
        return _arguments.member("shuffle", shuffle, Shuffle) is not Shuffle.FALSE
    return _arguments.flag("shuffle", shuffle)


def _rows(data: _native.Dataset) -> int:
    rows = data.known_count()
    if rows is None or rows < 0:
        raise RuntimeError("this sampler needs to know the number of rows")
    return rows


class Sampler:
    """The base of all samplers. For one of your own, give ``__iter__``, which yields row numbers.

    ``dataset_size`` is set before it is first iterated, and ``reset()`` is called between epochs. To resume
    exactly it must give the same order again, which drawing from ``forebay.rng()`` ensures.
    """

    num_samples: int | None = None
    child_sampler: "Sampler | None" = None
    dataset_size = 0

    def __init__(self, num_samples: int | None = None) -> None:
        self.num_samples = _arguments.optional_integer("num_samples", num_samples, 0) or None

    def __iter__(self) -> Iterator[int]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def reset(self) -> None:
        """Called before each epoch but the first."""

    def add_child(self, sampler: "Sampler") -> None:
        """Has this sampler choose among the rows that another has chosen."""
        if self.child_sampler is not None:
            raise RuntimeError("this sampler has a child already")
        self.child_sampler = as_sampler(sampler)

    def get_child(self) -> "Sampler | None":
        return self.child_sampler

    def get_num_samples(self) -> int | None:
        """The most rows that it gives, if it or its child sets a limit."""
        limits = (self.num_samples, self.child_sampler and self.child_sampler.get_num_samples())
        return min((limit for limit in limits if limit), default=None)

    def _apply(self, data: _native.Dataset) -> _native.Dataset:
        data = self._choose(data if self.child_sampler is None else self.child_sampler._apply(data))
        return data.then(step("take", count=self.num_samples)) if self.num_samples else data

    def _choose(self, data: _native.Dataset) -> _native.Dataset:
        self.dataset_size = _rows(data)
        return _gather(data, _Epochs(self), self)


class _Epochs:
    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._passes = itertools.count()

    def __iter__(self) -> Iterator[int]:
        if next(self._passes):
            self._sampler.reset()
        return iter(self._sampler)


def _gather(data: _native.Dataset, positions: Iterable[Any], origin: object) -> _native.Dataset:
    stream = stream_of(type(origin).__name__, positions, operator.index)
    stream.expected_rows = len(origin) if isinstance(origin, Sized) else None
    return data.gather(_native.Dataset.from_stream(["position"], stream))


class _IterableSampler(Sampler):
    def __init__(self, positions: Iterable[Any]) -> None:
        super().__init__()
        self._positions = positions

    def _choose(self, data: _native.Dataset) -> _native.Dataset:
        return _gather(data, self._positions, self._positions)


class SequentialSampler(Sampler):
    """``num_samples`` rows in order, from ``start_index``."""

    def __init__(self, start_index: int | None = None, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.start_index = _arguments.optional_integer("start_index", start_index, 0) or 0

    def _choose(self, data: _native.Dataset) -> _native.Dataset:
        if not self.start_index:
            return data
        if self.start_index >= _rows(data):
            raise RuntimeError(f"start_index {self.start_index} is past the dataset's {_rows(data)} rows")
        return data.then(step("skip", count=self.start_index))


class RandomSampler(Sampler):
    """Rows in a new random order in each epoch. With replacement, ``num_samples`` may exceed the rows."""

    def __init__(
        self, replacement: bool = False, num_samples: int | None = None, shuffle: Shuffle = Shuffle.GLOBAL
    ) -> None:
        super().__init__(num_samples)
        self.replacement = _arguments.flag("replacement", replacement)
        if not is_on(shuffle):
            raise ValueError("a RandomSampler shuffles; for rows in order use a SequentialSampler")

    def _choose(self, data: _native.Dataset) -> _native.Dataset:
        if self.replacement:
            return data.then(step("draw", count=self.num_samples or _rows(data)))
        return _shuffled(data)


def _shuffled(data: _native.Dataset) -> _native.Dataset:
    return data.then(step("shuffle", buffer_size=None if data.is_indexed() else STREAM_WINDOW))


class SubsetSampler(Sampler):
    """The rows at ``indices``, in that order."""

    def __init__(self, indices: Iterable[int], num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        listed = indices if isinstance(indices, Iterable) else [indices]
        self.indices = [_arguments.integer("an index", index, 0) for index in listed]

    def _choose(self, data: _native.Dataset) -> _native.Dataset:
        if max(self.indices, default=-1) >= _rows(data):
            raise RuntimeError(f"index {max(self.indices)} is past the dataset's {_rows(data)} rows")
        return data.then(step("pick", indices=np.array(self.indices, np.uint64)))


class SubsetRandomSampler(SubsetSampler):
    """The rows at ``indices``, in a new random order in each epoch."""

    def _choose(self, data: _native.Dataset) -> _native.Dataset:
        return _shuffled(super()._choose(data))


class WeightedRandomSampler(Sampler):
    """Rows drawn with chances in proportion to their ``weights``: by default as many as the dataset has."""

    def __init__(
        self, weights: Sequence[float], num_samples: int | None = None, replacement: bool = True
    ) -> None:
        super().__init__(num_samples)
        given = np.atleast_1d(weights)
        if given.ndim != 1 or given.dtype.kind not in "iuf":
            raise TypeError("weights must be a list of numbers")
        self.weights = given.astype(np.float64)
        self.replacement = _arguments.flag("replacement", replacement)

    def _choose(self, data: _native.Dataset) -> _native.Dataset:
        count = self.num_samples or (_rows(data) if self.replacement else np.count_nonzero(self.weights))
        return data.then(step("weighted", weights=self.weights, count=count, replacement=self.replacement))


class PKSampler(Sampler):
    """``num_val`` random rows of each class, class after class; ``shuffle`` reorders the classes."""

    def __init__(
        self,
        num_val: int,
        num_class: int | None = None,
        shuffle: bool = False,
        class_column: str = "label",
        num_samples: int | None = None,
    ) -> None:
        super().__init__(num_samples)
        self.num_val = _arguments.integer("num_val", num_val, 1)
        self.num_class = _arguments.optional_integer("num_class", num_class, 1)
        self.shuffle = _arguments.flag("shuffle", shuffle)
        if not isinstance(class_column, str):
            raise TypeError(f"class_column must be a column's name, not {class_column!r}")
        self.class_column = class_column

    def _choose(self, data: _native.Dataset) -> _native.Dataset:
        # A MindDataset takes its classes from the column that its sampler names.
        if self.class_column != "label" and "MindDataset" not in data.step_names():
            raise ValueError(f"class_column must be 'label' for this source, not {self.class_column!r}")
        data = data.then(step("per_class", rows_per_class=self.num_val, shuffle=self.shuffle))
        return data.then(step("take", count=self.num_val * self.num_class)) if self.num_class else data


class DistributedSampler(Sampler):
    """One rank's rows, padded so that all ranks have as many. ``num_samples`` limits each rank's.

    With an ``offset``, nothing is padded, and the first row goes to that rank.
    """

    def __init__(
        self,
        num_shards: int,
        shard_id: int,
        shuffle: bool | Shuffle = True,
        num_samples: int | None = None,
        offset: int = -1,
    ) -> None:
        super().__init__(num_samples)
        self.num_shards = _arguments.integer("num_shards", num_shards, 1)
        self.shard_id = _arguments.integer("shard_id", shard_id, 0, self.num_shards - 1)
        self.shuffle = is_on(shuffle)
        self.offset = _arguments.integer("offset", offset, -1, self.num_shards)

    def _choose(self, data: _native.Dataset) -> _native.Dataset:
        shard_id = (self.shard_id - max(self.offset, 0)) % self.num_shards
        tail = "pad" if self.offset < 0 else "uneven"
        shard = step("shard", num_shards=self.num_shards, shard_id=shard_id, tail=tail)
        return (_shuffled(data) if self.shuffle else data).then(shard)


def as_sampler(sampler: object) -> Sampler:
    if isinstance(sampler, Sampler):
        return sampler
    if isinstance(sampler, list | tuple | range | np.ndarray):
        return SubsetSampler(sampler)
    if isinstance(sampler, Iterable):
        return _IterableSampler(sampler)
    raise TypeError(f"sampler must be a Sampler or an iterable of row numbers, not {sampler!r}")


def select(
    sampler: object,
    num_samples: int | None,
    shuffle: bool | Shuffle | None,
    num_shards: int | None,
    shard_id: int | None,
    tail_is_uneven: bool = False,
    clash: type[Exception] = RuntimeError,
) -> Sampler:
    """The sampler that a source's usual keywords ask for. Without any, the rows are shuffled.

    ``clash`` is the exception for keywords that do not go together; MindSpore's differs from source to
    source.
    """
    if sampler is not None:
        others = {"shuffle": shuffle, "num_shards": num_shards, "shard_id": shard_id}
        for name, value in others.items():
            if value is not None:
                raise clash(f"a sampler and {name} cannot both be given")
        chosen = as_sampler(sampler)
        if num_samples is None:
            return chosen
        if isinstance(sampler, Sampler):
            raise ValueError("give num_samples to the sampler, not to the dataset")
        chosen.num_samples = _arguments.integer("num_samples", num_samples, 0) or None
        return chosen
    is_shuffled = shuffle is None or is_on(shuffle)
    if num_shards is not None and shard_id is not None:
        return DistributedSampler(num_shards, shard_id, is_shuffled, num_samples, 0 if tail_is_uneven else -1)
    if num_shards is not None or shard_id is not None:
        raise clash("num_shards and shard_id must be given together")
    return RandomSampler(False, num_samples) if is_shuffled else SequentialSampler(0, num_samples)
