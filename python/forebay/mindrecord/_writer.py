"""Writing a set row by row."""

import enum
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .. import _arguments, _native
from .._arguments import Path
from .common.exceptions import MRMDefineIndexError, MRMInvalidSchemaError, ParamTypeError, ParamValueError

Row = Mapping[str, Any]
Fields = Mapping[str, Mapping[str, Any]]

# Converters pass their rows on in blocks of this many.
_BLOCK_ROWS = 256


class Status(enum.Enum):
    """What a converter's ``run`` returns. A failure raises, so that is always ``SUCCESS``."""

    SUCCESS = 0
    FAILED = 1


SUCCESS, FAILED = Status.SUCCESS, Status.FAILED


class FileWriter:
    """Writes a set of MindRecord files with their indexes.

    Nothing shows under the set's names until ``commit``, which replaces all its files at once.

    Args:
        file_name: The file. With several shards, each has its number appended.
        shard_num: From 1 to 1,000.
        overwrite: Whether files of these names may be replaced.
    """

    def __init__(self, file_name: Path, shard_num: int = 1, overwrite: bool = False) -> None:
        try:
            self._shards = _arguments.integer("shard_num", shard_num, 1, 1000)
            self._overwrite = _arguments.flag("overwrite", overwrite)
            _native.mind_shard_names(file_name, self._shards)
        except (TypeError, ValueError) as error:
            raise ParamValueError(str(error)) from None
        self._path = os.path.join(os.getcwd(), file_name)
        self._layout: dict[str, Any] = {
            "fields": None,
            "description": "",
            "index_fields": None,
            "header_size": 16 << 20,
            "page_size": 32 << 20,
        }
        self._native: _native.MindWriter | None = None

    @classmethod
    def open_for_append(cls, file_name: Path) -> "FileWriter":
        """A writer that adds rows to this file's set. It works on a copy until ``commit``."""
        writer = cls(file_name)
        try:
            writer._native = _native.MindWriter.append(writer._path)
        except ValueError as error:
            raise RuntimeError(str(error)) from None
        writer._layout = json.loads(writer._native.layout())
        return writer

    def add_schema(self, content: Fields, desc: str | None = None) -> None:
        """Declares the fields, as in ``{"tokens": {"type": "int32", "shape": [-1]}}``.

        The types are int32, int64, float32, float64, string and bytes. Numbers may have a shape, in which one
        axis may be -1.
        """
        if self._layout["fields"] is not None:
            raise RuntimeError("a MindRecord file has one schema, and this one has it already")
        if desc is not None and not isinstance(desc, str):
            raise ParamTypeError(f"desc must be a string, not {desc!r}")
        try:
            self._change(fields=json.loads(_arguments.to_json(content)) or {}, description=desc or "")
        except (TypeError, ValueError) as error:
            raise MRMInvalidSchemaError(f"the schema is not valid: {error}") from None

    def add_index(self, index_fields: Sequence[str]) -> None:
        """Names the scalars and strings to index, which ``MindPage`` groups by. By default all."""
        if not isinstance(index_fields, list | tuple) or not index_fields:
            raise ParamTypeError(f"index_fields must be a list of field names, not {index_fields!r}")
        if not all(isinstance(name, str) for name in index_fields):
            raise ParamTypeError(f"an index field is a name, unlike some of {index_fields!r}")
        self._require_schema()
        try:
            self._change(index_fields=[*(self._layout["index_fields"] or ()), *index_fields])
        except ValueError as error:
            raise MRMDefineIndexError(str(error)) from None

    def set_header_size(self, header_size: int) -> None:
        """Sets the room for the header, which lists the pages: 16 KiB to 128 MiB, by default 16 MiB."""
        self._resize("header_size", header_size)

    def set_page_size(self, page_size: int) -> None:
        """Sets the size of a page, which no row may exceed: 32 KiB to 256 MiB, by default 32 MiB."""
        self._resize("page_size", page_size)

    def write_raw_data(self, raw_data: Sequence[Row], parallel_writer: bool = False) -> None:
        """Gives each shard an equal slice of these rows. If one does not fit the schema, none is written.

        ``parallel_writer`` is a hint, and changes nothing.
        """
        _arguments.flag("parallel_writer", parallel_writer)
        if not isinstance(raw_data, list | tuple) or not all(isinstance(row, Mapping) for row in raw_data):
            raise ParamTypeError("raw_data must be a list of dicts")
        self._begin().write(raw_data, sorted(self._layout["fields"]))

    def commit(self) -> None:
        """Writes the headers and the indexes, and gives the files their names."""
        self._begin().commit()

    def _require_schema(self) -> None:
        if self._layout["fields"] is None:
            raise RuntimeError("call add_schema first")

    def _begin(self) -> _native.MindWriter:
        if self._native is None:
            self._require_schema()
            self._native = _native.MindWriter(
                self._path, self._shards, json.dumps(self._layout), self._overwrite
            )
        return self._native

    def _resize(self, name: str, size: int) -> None:
        try:
            self._change(**{name: _arguments.integer(name, size, 0)})
        except ValueError as error:
            raise RuntimeError(str(error)) from None

    def _change(self, **changes: object) -> None:
        if self._native is not None:
            raise RuntimeError("the schema, the index and the sizes are fixed once a file has rows")
        layout = self._layout | changes
        # The sizes may be set before the schema.
        stand_in = {"fields": {"any": {"type": "bytes"}}} if layout["fields"] is None else {}
        _native.check_mind_layout(json.dumps(layout | stand_in))
        self._layout = layout


def check_source(source: Path) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"source must be a path, not {source!r}")
    return source


def check_destination(destination: Path, partition_number: int = 1) -> None:
    FileWriter(destination, partition_number)


def write_sets(
    shards: int, fields: Fields, index_fields: Sequence[str] | None, *sets: tuple[str, str, Iterable[Row]]
) -> None:
    """Writes each ``(path, description, rows)``. None is committed until all their rows are written."""
    writers = [FileWriter(path, shards) for path, _, _ in sets]
    try:
        for writer, (_, description, _) in zip(writers, sets, strict=True):
            writer.add_schema(fields, description)
            if index_fields:
                writer.add_index(index_fields)
            writer._begin()
        for writer, (_, _, rows) in zip(writers, sets, strict=True):
            for block in _blocks(rows):
                writer.write_raw_data(block)
        for writer in writers:
            writer.commit()
    finally:
        # A traceback keeps the writers alive, and with them their files.
        for writer in writers:
            if writer._native is not None:
                writer._native.discard()


def _blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    block = []
    for row in rows:
        block.append(row)
        if len(block) == _BLOCK_ROWS:
            yield block
            block = []
    yield block


class Converter:
    """The base of the converters."""

    def transform(self) -> None:
        """Writes the files."""
        raise NotImplementedError

    def run(self, *arguments: Any, **keywords: Any) -> Status:
        """``transform``, with a status."""
        self.transform(*arguments, **keywords)
        return SUCCESS
