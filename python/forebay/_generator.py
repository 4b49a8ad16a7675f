"""Python objects as sources."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _arguments, _native, _samplers
from ._code import Workers
from ._dataset import MappableDataset
from ._samplers import Sampler, Shuffle
from ._schema import Schema, as_schema
from ._streams import stream_of
from ._transform import name_of


class GeneratorDataset(MappableDataset):
    """Rows from Python code: each a tuple or list with a value for each column, or a dict of them by name.

    An object with ``__getitem__`` and ``__len__``, such as a PyTorch dataset, is indexed: it is shuffled by
    default, and read by ``num_parallel_workers`` processes, or threads without ``python_multiprocessing``.
    Any other iterable, or a function that returns one, is a stream that one thread reads in order. If a
    stream has ``state_dict`` and ``load_state_dict``, resuming uses them; otherwise it reads the stream again
    from its start.

    Args:
        column_types: The type that each column must have.
        schema: Gives the names and the types, in place of those two arguments.
        batch_sampler: Yields lists of row numbers, each of which becomes one batch.
        collate_fn: Makes such a batch from the list of its rows. By default they are stacked.
    """

    def __init__(
        self,
        source: Any,
        column_names: _arguments.Names | None = None,
        column_types: Sequence[Any] | None = None,
        schema: Schema | _arguments.Path | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int = 1,
        shuffle: bool | Shuffle | None = None,
        sampler: Sampler | Iterable[int] | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        python_multiprocessing: bool = True,
        max_rowsize: int | None = None,
        batch_sampler: Iterable[Sequence[int]] | None = None,
        collate_fn: Callable[[list[Any]], Any] | None = None,
    ) -> None:
        columns = _Columns.of(column_names, column_types, schema)
        name, workers = (
            f"GeneratorDataset({name_of(source)})",
            Workers.of(num_parallel_workers, python_multiprocessing),
        )
        self.source, self.column_names = source, list(columns.names)
        if batch_sampler is not None:
            if not _is_indexed(source) or any(
                v is not None for v in (num_samples, shuffle, sampler, num_shards, shard_id)
            ):
                raise ValueError(
                    "a batch_sampler needs an indexed source, and takes the place of all other sampling"
                )
            positions = stream_of(
                name_of(batch_sampler), batch_sampler, functools.partial(np.fromiter, dtype=np.int64)
            )
            code = workers.run(name, _Batches(source, columns, collate_fn), len(columns.names))
            rows = _native.Dataset.from_stream(["positions"], positions).map(
                [code], ["positions"], columns.names
            )
            super().__init__(rows, None)
            return
        if collate_fn is not None:
            raise ValueError("collate_fn needs a batch_sampler; for batch(), give it a per_batch_map")
        if _is_indexed(source):
            code = workers.run(name, _Items(source, columns), len(columns.names))
            rows = _native.Dataset.from_items(columns.names, len(source), code)
        elif not (callable(source) or isinstance(source, Iterable) or hasattr(source, "__getitem__")):
            raise TypeError(
                f"source must be indexable, iterable or a function that returns an iterable, not {source!r}"
            )
        elif sampler is not None or (shuffle is not None and _samplers.is_on(shuffle)):
            raise ValueError(
                "a sampler or shuffle=True needs __getitem__ and __len__; call .shuffle(buffer_size)"
            )
        else:
            rows, shuffle = (
                _native.Dataset.from_stream(columns.names, stream_of(name, source, columns)),
                False,
            )
        super().__init__(
            rows, _samplers.select(sampler, num_samples, shuffle, num_shards, shard_id, clash=ValueError)
        )


def _is_one_array(row: list[Any]) -> bool:
    # A list of one number is a short sequence, like the longer ones around it.
    return len(row) == 1 and isinstance(row[0], np.ndarray)


def _is_indexed(source: object) -> bool:
    # PyTorch's iterable datasets inherit a `__getitem__` that only raises.
    is_only_iterable = any(base.__name__ == "IterableDataset" for base in type(source).__mro__)
    return hasattr(source, "__getitem__") and hasattr(source, "__len__") and not is_only_iterable


@dataclass(frozen=True)
class _Columns:
    """Makes a tuple of columns from a source's row."""

    names: list[str]
    types: list[str] | None

    @classmethod
    def of(
        cls, names: object, types: Sequence[Any] | None, schema: Schema | _arguments.Path | None
    ) -> "_Columns":
        if schema is not None:
            columns = as_schema(schema).columns
            return cls([column["name"] for column in columns], [column["type"] for column in columns])
        if names is None:
            raise ValueError("give column_names or a schema")
        listed = _arguments.names("column_names", names)
        if types is not None and len(types) != len(listed):
            raise ValueError(f"there are {len(listed)} column_names but {len(types)} column_types")
        return cls(listed, None if types is None else list(map(_arguments.dtype_name, types)))

    def __call__(self, row: Any) -> tuple[Any, ...]:
        if isinstance(row, tuple):
            cells = row
        elif isinstance(row, list) and (len(self.names) > 1 or _is_one_array(row)):
            cells = tuple(row)
        elif isinstance(row, Mapping) and len(self.names) > 1:
            cells = tuple(row[name] for name in self.names)
        else:
            cells = (row,)
        if self.types is not None:
            for name, declared, cell in zip(self.names, self.types, cells, strict=False):
                if (found := _arguments.dtype_name(np.asarray(cell).dtype)) != declared:
                    raise TypeError(f"column {name!r} is {found}, but was declared as {declared}")
        return cells


@dataclass(frozen=True)
class _Items:
    source: Any
    columns: _Columns

    def __call__(self, index: int) -> tuple[Any, ...]:
        row = self.source[index]
        return row if type(row) is tuple and self.columns.types is None else self.columns(row)


@dataclass(frozen=True)
class _Batches:
    source: Any
    columns: _Columns
    collate: Callable[[list[Any]], Any] | None

    def __call__(self, positions: Any) -> tuple[Any, ...]:
        rows = [self.source[position] for position in positions.tolist()]
        if self.collate is not None:
            return self.columns(self.collate(rows))
        return tuple(map(list, zip(*map(self.columns, rows), strict=True)))
