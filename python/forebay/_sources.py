"""Sources that the engine reads itself."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _arguments, _native, _samplers
from ._arguments import Names, step
from ._cache import DatasetCache, with_cache
from ._code import Workers
from ._dataset import MappableDataset
from ._samplers import Sampler, Shuffle
from ._schema import Schema, as_schema
from ._transform import name_of
from .vision import Decode

SamplerLike = Sampler | Iterable[int]
Decrypt = Callable[[str], bytes]


def decrypted_and_decoded(
    rows: _native.Dataset,
    columns: Sequence[str],
    num_parallel_workers: int | None,
    decode: bool,
    decrypt: Decrypt | None = None,
) -> _native.Dataset:
    """Decrypts and decodes columns of image files. With ``decrypt``, they hold the files' paths."""
    workers = Workers.of(num_parallel_workers)
    for column in columns:
        if decrypt is not None:
            read = _arguments.function("decrypt", decrypt)
            rows = rows.map([workers.run(name_of(read), _plain_bytes(read), 1)], [column], [column])
        if _arguments.flag("decode", decode):
            rows = rows.map([Decode()._native], [column], [column])
    return rows


def _plain_bytes(read: Decrypt) -> Callable[[Any], Any]:
    return lambda path: np.frombuffer(read(os.fsdecode(path.item())), np.uint8)


class ImageFolderDataset(MappableDataset):
    """A folder with one subfolder of images for each class. The columns are ``image`` and ``label``.

    Classes and files are sorted by name, hidden entries are left out, and the rows are shuffled by default.

    Args:
        dataset_dir: The folder that holds the classes.
        extensions: Reads only files with these endings, in any letter case.
        class_indexing: Reads only these classes, with these labels.
        decode: Whether ``image`` holds RGB pixels, and not the file's bytes.
        decrypt: Takes a file's path and returns its plain bytes.
    """

    def __init__(
        self,
        dataset_dir: _arguments.Path,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        sampler: SamplerLike | None = None,
        extensions: Sequence[str] | None = None,
        class_indexing: Mapping[str, int] | None = None,
        decode: bool = False,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        decrypt: Decrypt | None = None,
    ) -> None:
        chosen = _samplers.select(sampler, num_samples, shuffle, num_shards, shard_id)
        options = {"extensions": extensions, "class_indexing": class_indexing, "paths": decrypt is not None}
        rows = _native.Dataset.source(step("ImageFolderDataset", dataset_dir=dataset_dir, **options))
        rows = decrypted_and_decoded(rows, ["image"], num_parallel_workers, decode, decrypt)
        super().__init__(with_cache(rows, cache), chosen)


class NumpySlicesDataset(MappableDataset):
    """Slices arrays along their first axis. They are copied once, and the rows are shuffled by default.

    Args:
        data: An array or a list for one column; a tuple of those, or a dict, for several.
        column_names: By default a dict's keys, or else ``column_0``, ``column_1`` and so on.
    """

    def __init__(
        self,
        data: Any,
        column_names: Names | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int = 1,
        shuffle: bool | Shuffle | None = None,
        sampler: SamplerLike | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
    ) -> None:
        chosen = _samplers.select(sampler, num_samples, shuffle, num_shards, shard_id, clash=ValueError)
        Workers.of(num_parallel_workers)
        if not isinstance(data, dict | list | tuple | np.ndarray):
            raise TypeError(f"data must be an array, a list, a tuple or a dict, not {type(data).__name__}")
        columns = (
            list(data.values())
            if isinstance(data, dict)
            else list(data)
            if isinstance(data, tuple)
            else [data]
        )
        default = list(data) if isinstance(data, dict) else [f"column_{nth}" for nth in range(len(columns))]
        names = _arguments.names("column_names", default if column_names is None else column_names)
        if len(names) != len(columns):
            raise ValueError(f"data has {len(columns)} columns, but column_names has {len(names)}")
        if not any(map(_is_ragged, columns)):
            rows = _native.Dataset.from_arrays(names, columns)
        elif len(set(map(len, columns))) == 1:
            rows = _native.Dataset.from_rows(names, list(zip(*columns, strict=True)))
        else:
            raise ValueError(f"the columns {names} differ in length: {list(map(len, columns))}")
        if not rows.known_count():
            raise ValueError("data has no rows")
        super().__init__(rows, chosen)


def _is_ragged(column: Any) -> bool:
    if not isinstance(column, list) or not column or not isinstance(column[0], list | tuple | np.ndarray):
        return False
    return len(set(map(np.shape, column))) > 1


class PaddedDataset(MappableDataset):
    """Given rows, each a dict of columns, in order. Add it to a dataset to make its length divide."""

    def __init__(self, padded_samples: Sequence[Mapping[str, Any]]) -> None:
        if not isinstance(padded_samples, list | tuple) or not all(
            isinstance(row, Mapping) for row in padded_samples
        ):
            raise TypeError("padded_samples must be a list of dicts")
        if not padded_samples:
            raise ValueError("padded_samples must not be empty")
        names = _arguments.names("the keys", list(padded_samples[0]))
        for nth, row in enumerate(padded_samples):
            if row.keys() != set(names):
                raise ValueError(f"sample {nth} has the columns {list(row)}, but the first has {names}")
        super().__init__(
            _native.Dataset.from_rows(names, [[row[name] for name in names] for row in padded_samples]), None
        )


class RandomDataset(MappableDataset):
    """Made-up numbers, for trying a pipeline without data. A row is the same in every epoch.

    Args:
        total_rows: By default the schema's ``numRows``, or else 1,024.
        schema: The columns, or a file with them. By default four small ones, ``c0`` to ``c3``.
        columns_list: Keeps only these columns.
    """

    def __init__(
        self,
        total_rows: int | None = None,
        schema: Schema | _arguments.Path | None = None,
        columns_list: Names | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        cache: DatasetCache | None = None,
        shuffle: bool | Shuffle | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
    ) -> None:
        chosen = _samplers.select(None, num_samples, shuffle, num_shards, shard_id)
        Workers.of(num_parallel_workers)
        if schema is None:
            schema = Schema()
            for nth, dtype in enumerate(("uint8", "int32", "float32", "float64")):
                schema.add_column(f"c{nth}", dtype, [4] * (4 - nth))
        schema = as_schema(schema)
        count = _arguments.optional_integer("total_rows", total_rows, 0) or schema.num_rows or 1024
        rows = _native.Dataset.source(step("RandomDataset", total_rows=count, columns=schema._for_engine()))
        if columns_list is not None:
            rows = rows.then(step("project", columns=_arguments.names("columns_list", columns_list)))
        super().__init__(with_cache(rows, cache), chosen)
