"""Files of records: TFRecord, lines of text, CSV, CLUE, JSON Lines and tar."""

import json
import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _arguments, _native, _samplers
from ._arguments import Names, Path, step
from ._cache import DatasetCache, with_cache
from ._code import Workers
from ._dataset import MappableDataset
from ._samplers import Sampler, Shuffle
from ._schema import Schema, as_schema
from ._sources import SamplerLike

__all__ = [
    "CLUEDataset",
    "CSVDataset",
    "JsonLinesDataset",
    "TFRecordDataset",
    "TarDataset",
    "TextFileDataset",
]

Files = Path | Sequence[Path]


class _Records(MappableDataset):
    def __init__(
        self,
        op: str,
        dataset_files: Files,
        sampler: Sampler,
        num_parallel_workers: int | None,
        cache: DatasetCache | None,
        **options: object,
    ) -> None:
        Workers.of(num_parallel_workers)
        paths = dataset_files if isinstance(dataset_files, list | tuple) else [dataset_files]
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise TypeError(f"dataset_files must be a path or a list of paths, not {dataset_files!r}")
        rows = _native.Dataset.source(step(op, dataset_files=paths, **options))
        # Only opening the files tells that they are compressed. Windows alone would not mix them.
        if not rows.is_indexed() and _shuffles(sampler):
            rows = _native.Dataset.source(step(op, dataset_files=paths, shuffle_files=True, **options))
        super().__init__(with_cache(rows, cache), sampler)


class TFRecordDataset(_Records):
    """TFRecord files of ``Example`` or ``SequenceExample`` messages. The rows are shuffled by default.

    Args:
        dataset_files: A path, a glob pattern or a list of those. The files are sorted by path.
        schema: The features with their types and shapes, or a file with them. By default the first record's
            features, sorted by name.
        columns_list: Reads only these columns, in this order.
        num_samples: The most rows of each shard. By default the schema's ``numRows``.
        shard_equal_rows: Whether a few rows come twice, so that all shards are equally long.
        compression_type: ``"GZIP"`` or ``"ZLIB"``. The rows are then a stream, shuffled within windows.
        verify_checksums: Whether each record is held to its checksums.
        index_dir: Keeps the offset tables here, and not in the user's cache folder.
    """

    def __init__(
        self,
        dataset_files: Files,
        schema: Schema | Path | None = None,
        columns_list: Names | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        shard_equal_rows: bool = False,
        cache: DatasetCache | None = None,
        compression_type: str | None = None,
        *,
        verify_checksums: bool = True,
        index_dir: Path | None = None,
    ) -> None:
        if compression_type not in (None, "", "GZIP", "ZLIB"):
            raise ValueError(f"compression_type must be 'GZIP', 'ZLIB', '' or None, not {compression_type!r}")
        columns = None
        if schema is not None:
            schema = as_schema(schema)
            num_samples = _arguments.optional_integer("num_samples", num_samples, 0) or schema.num_rows
            columns = schema._for_engine()
        # As in MindSpore, a number of rows for compressed files implies equal shards.
        is_equal = _arguments.flag("shard_equal_rows", shard_equal_rows) or bool(
            compression_type and num_samples
        )
        super().__init__(
            "TFRecordDataset",
            dataset_files,
            _samplers.select(None, num_samples, shuffle, num_shards, shard_id, not is_equal),
            num_parallel_workers,
            cache,
            schema=columns,
            columns_list=_optional_names("columns_list", columns_list),
            compression_type=compression_type or None,
            verify_checksums=_arguments.flag("verify_checksums", verify_checksums),
            index_dir=index_dir,
        )


class TextFileDataset(_Records):
    """Text files, with a row for each line that is not empty. The column is ``text``; shuffled by default.

    Args:
        dataset_files: A path, a glob pattern or a list of those. The files are sorted by path.
        encoding: The encoding of files without a byte order mark. By default UTF-8.
        index_dir: Keeps the offset tables here, and not in the user's cache folder.
    """

    def __init__(
        self,
        dataset_files: Files,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        encoding: str | None = None,
        *,
        index_dir: Path | None = None,
    ) -> None:
        chosen = _samplers.select(None, num_samples, shuffle, num_shards, shard_id)
        options = {"encoding": encoding, "index_dir": index_dir}
        super().__init__("TextFileDataset", dataset_files, chosen, num_parallel_workers, cache, **options)


class CSVDataset(_Records):
    """CSV files. The rows are shuffled by default.

    Args:
        dataset_files: A path, a glob pattern or a list of those. The files are sorted by path.
        field_delim: The character between fields.
        column_defaults: A value of each column's type: an int for int32, a float for float32, or a str.
            Columns past its end hold text. The values do not fill empty cells.
        column_names: For files without a header.
        encoding: The encoding of files without a byte order mark. By default UTF-8.
        skip_lines: How many lines at the top of each file are passed over, such as a title.
        literal_quotes: Whether quotes are plain text, as in tab-separated files that never quote a field.
        index_dir: Keeps the offset tables here, and not in the user's cache folder.
    """

    def __init__(
        self,
        dataset_files: Files,
        field_delim: str = ",",
        column_defaults: Sequence[int | float | str] | None = None,
        column_names: Sequence[str] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        encoding: str | None = None,
        *,
        skip_lines: int = 0,
        literal_quotes: bool = False,
        index_dir: Path | None = None,
    ) -> None:
        if not isinstance(field_delim, str):
            raise TypeError(f"field_delim must be a str, not {field_delim!r}")
        if len(field_delim) != 1:
            raise ValueError(f"field_delim must be one character, not {field_delim!r}")
        if not isinstance(column_defaults, list | tuple | None):
            raise TypeError(f"column_defaults must be a list, not {column_defaults!r}")
        super().__init__(
            "CSVDataset",
            dataset_files,
            _samplers.select(None, num_samples, shuffle, num_shards, shard_id),
            num_parallel_workers,
            cache,
            field_delim=field_delim,
            column_defaults=column_defaults and list(map(_zero_like, column_defaults)),
            column_names=_optional_names("column_names", column_names),
            skip_lines=_arguments.integer("skip_lines", skip_lines, 0),
            literal_quotes=_arguments.flag("literal_quotes", literal_quotes),
            encoding=encoding,
            index_dir=index_dir,
        )


class CLUEDataset(_Records):
    """A classification task of CLUE. The columns are its fields; the rows are shuffled by default.

    Args:
        dataset_files: A path, a glob pattern or a list of those. The files are sorted by path.
        task: ``"AFQMC"``, ``"TNEWS"``, ``"IFLYTEK"``, ``"CMNLI"``, ``"WSC"`` or ``"CSL"``.
        usage: ``"train"``, ``"test"`` or ``"eval"``.
        encoding: The encoding of files without a byte order mark. By default UTF-8.
        index_dir: Keeps the offset tables here, and not in the user's cache folder.
    """

    def __init__(
        self,
        dataset_files: Files,
        task: str = "AFQMC",
        usage: str = "train",
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        encoding: str | None = None,
        *,
        index_dir: Path | None = None,
    ) -> None:
        chosen = _samplers.select(None, num_samples, shuffle, num_shards, shard_id)
        options = {"task": task, "usage": usage, "encoding": encoding, "index_dir": index_dir}
        super().__init__("CLUEDataset", dataset_files, chosen, num_parallel_workers, cache, **options)


class JsonLinesDataset(_Records):
    """Files with one JSON object on each line. Its keys are the columns; the rows are shuffled by default.

    The first 1,000 rows decide the columns and their types. A later value that does not fit is a bad sample.

    Args:
        dataset_files: A path, a glob pattern or a list of those.
        columns_list: Reads only these columns, in this order. A name like ``meta.id`` leads into an object.
        shard_equal_rows: Whether a few rows come twice, so that all shards are equally long.
        dtypes: The types of some columns, in place of those that the first rows suggest.
        fill_values: For some columns, the value of rows where they are missing or null.
        encoding: The encoding of files without a byte order mark. By default UTF-8.
        index_dir: Keeps the offset tables here, and not in the user's cache folder.
    """

    def __init__(
        self,
        dataset_files: Files,
        columns_list: Names | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        shard_equal_rows: bool = False,
        cache: DatasetCache | None = None,
        *,
        sampler: SamplerLike | None = None,
        dtypes: Mapping[str, Any] | None = None,
        fill_values: Mapping[str, Any] | None = None,
        encoding: str | None = None,
        index_dir: Path | None = None,
    ) -> None:
        is_uneven = not _arguments.flag("shard_equal_rows", shard_equal_rows)
        super().__init__(
            "JsonLinesDataset",
            dataset_files,
            _samplers.select(sampler, num_samples, shuffle, num_shards, shard_id, is_uneven),
            num_parallel_workers,
            cache,
            columns_list=_optional_names("columns_list", columns_list),
            dtypes=_by_column("dtypes", dtypes, _arguments.dtype_name),
            fill_values=_by_column("fill_values", fill_values, _spelt_if_not_finite),
            encoding=encoding,
            index_dir=index_dir,
        )


class TarDataset(_Records):
    """WebDataset shards, in which ``a.jpg`` and ``a.cls`` make one row. The rows are shuffled by default.

    A column is named for what follows the first dot of a file name, and holds the member's bytes as uint8.

    Args:
        dataset_files: A path, a glob pattern or a list of those.
        columns_list: Reads only these columns, in this order. ``__key__`` is the sample's name.
        shard_equal_rows: Whether a few rows come twice, so that all shards are equally long.
        dtypes: Reads some columns as one value each: ``str``, ``bytes``, or a number that is written as text,
            as with ``{"cls": "int32"}``.
        index_dir: Keeps the offset tables here, and not in the user's cache folder.
    """

    def __init__(
        self,
        dataset_files: Files,
        columns_list: Names | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        shard_equal_rows: bool = False,
        cache: DatasetCache | None = None,
        *,
        sampler: SamplerLike | None = None,
        dtypes: Mapping[str, Any] | None = None,
        index_dir: Path | None = None,
    ) -> None:
        is_uneven = not _arguments.flag("shard_equal_rows", shard_equal_rows)
        super().__init__(
            "TarDataset",
            dataset_files,
            _samplers.select(sampler, num_samples, shuffle, num_shards, shard_id, is_uneven),
            num_parallel_workers,
            cache,
            columns_list=_optional_names("columns_list", columns_list),
            dtypes=_by_column("dtypes", dtypes, _arguments.dtype_name),
            index_dir=index_dir,
        )


def _shuffles(sampler: Sampler) -> bool:
    if isinstance(sampler, _samplers.DistributedSampler):
        return sampler.shuffle
    return isinstance(sampler, _samplers.RandomSampler)


def _optional_names(name: str, value: object) -> list[str] | None:
    """An empty list stands for the default, as in MindSpore."""
    return None if value is None or (isinstance(value, list) and not value) else _arguments.names(name, value)


def _by_column(name: str, values: object, convert: Callable[[Any], object]) -> dict[str, object] | None:
    if values is None:
        return None
    if not isinstance(values, Mapping):
        raise TypeError(f"{name} must be a dict by column name, not {values!r}")
    return {column: convert(value) for column, value in values.items()}


def _zero_like(default: object) -> object:
    for types, zero in ((str, ""), (int | np.integer, 0), (float | np.floating, 0.0)):
        if isinstance(default, types) and not isinstance(default, bool):
            return zero
    raise TypeError(f"column_defaults must hold ints, floats or strs, not {default!r}")


def _spelt_if_not_finite(value: object) -> object:
    """Pipeline JSON has no NaN and no infinity, so they travel as strings."""
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        return json.dumps(float(value))
    return value
