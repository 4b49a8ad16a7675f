"""Names, types and shapes of columns, for sources that do not find them in their data."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _arguments, _native


def read_json(path: _arguments.Path) -> Any:
    return json.loads(_native.read_file(os.fspath(path)).tobytes())


class Schema:
    """A list of columns, built up or read from a JSON file in MindSpore's form."""

    def __init__(self, schema_file: _arguments.Path | None = None) -> None:
        self.columns: list[dict[str, Any]] = []
        self.num_rows: int | None = None
        if schema_file is not None:
            try:
                self.from_json(read_json(schema_file))
            except (OSError, RuntimeError, ValueError) as error:
                name = os.path.basename(os.fspath(schema_file).partition("?")[0])
                raise ValueError(f"cannot read the schema {name}: {error}") from error

    def add_column(self, name: str, de_type: Any, shape: Sequence[int] | None = None) -> None:
        """Adds a column. -1 is an axis of any length; without a shape, the column has one such axis."""
        if any(column["name"] == name for column in self.columns):
            raise RuntimeError(f"the schema has a column {name!r} already")
        column = {"name": _arguments.names("name", name)[0], "type": _arguments.dtype_name(de_type)}
        axes = [-1] if shape is None else [_arguments.integer("an axis", axis, -1) for axis in shape]
        self.columns.append({**column, "shape": axes})

    def parse_columns(self, columns: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        """Adds a list of dicts with ``name``, ``type`` and ``shape``, or a dict of such, sorted by name."""
        listed = (
            [{**value, "name": name} for name, value in sorted(columns.items())]
            if isinstance(columns, Mapping)
            else columns
        )
        for column in listed:
            if "name" not in column or "type" not in column:
                raise RuntimeError(f"a column needs a name and a type: {column!r}")
            self.add_column(column["name"], column["type"], column.get("shape", [-1] * column.get("rank", 1)))

    def from_json(self, json_obj: Mapping[str, Any]) -> None:
        """Takes the ``columns`` and the ``numRows`` of a parsed schema file."""
        if not isinstance(json_obj, Mapping) or "columns" not in json_obj:
            raise RuntimeError("a schema needs columns")
        self.columns = []
        self.parse_columns(json_obj["columns"])
        self.num_rows = _arguments.optional_integer("numRows", json_obj.get("numRows"), 0) or None

    def _for_engine(self) -> list[dict[str, Any]]:
        """The columns as a source's JSON has them."""
        return [
            {
                "name": column["name"],
                "dtype": column["type"],
                "shape": [None if axis < 0 else axis for axis in column["shape"]],
            }
            for column in self.columns
        ]

    def to_json(self) -> str:
        columns = [{**column, "rank": len(column["shape"])} for column in self.columns]
        return json.dumps(
            {"columns": columns} | ({"numRows": self.num_rows} if self.num_rows else {}), indent=2
        )


def as_schema(schema: "Schema | _arguments.Path") -> Schema:
    return schema if isinstance(schema, Schema) else Schema(schema)
