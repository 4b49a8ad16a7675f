"""Names, types and shapes of columns, for sources that do not find them in their data."""

import collections
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _arguments, _native

# The names of types in a schema, and NumPy's for them. NumPy's aliases would make a "float" a float64.
_TYPES = {
    **{f"{kind}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{name: name for name in ("float16", "float32", "float64", "bool", "bytes", "str")},
    "string": "str",
}
# NumPy's own limit.
_MOST_AXES = 32


def read_json(path: _arguments.Path, **options: Any) -> Any:
    return json.loads(_native.read_file(os.fspath(path)).tobytes(), **options)


class Schema:
    """A list of columns, built up or read from a JSON file in MindSpore's form."""

    def __init__(self, schema_file: _arguments.Path | None = None) -> None:
        self.columns: list[dict[str, Any]] = []
        self.num_rows: int | None = None
        if schema_file is not None:
            name = os.path.basename(os.fspath(schema_file).partition("?")[0])
            try:
                self.from_json(read_json(schema_file, object_pairs_hook=_with_unique_keys))
            except (OSError, RuntimeError, TypeError, ValueError) as error:
                raise ValueError(f"cannot read the schema {name}: {error}") from error

    def add_column(self, name: str, de_type: Any, shape: Sequence[int] | None = None) -> None:
        """Adds a column. -1 is an axis of any length; without a shape, the column has one such axis."""
        self._extend([_column(name, de_type, [-1] if shape is None else shape)])

    def parse_columns(self, columns: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        """Adds a list of dicts with ``name``, ``type`` and ``shape``, or a dict of such, sorted by name."""
        if isinstance(columns, Mapping):
            self._extend([_parsed(columns[name], name) for name in sorted(columns)])
        elif isinstance(columns, list | tuple):
            self._extend([_parsed(column, None) for column in columns])
        else:
            raise RuntimeError(f"columns must be a list or a dict, not {type(columns).__name__}")

    def _extend(self, columns: list[dict[str, Any]]) -> None:
        if (name := _repeated(column["name"] for column in self.columns + columns)) is not None:
            raise RuntimeError(f"the schema has a column {name!r} already")
        self.columns += columns

    def from_json(self, json_obj: Mapping[str, Any]) -> None:
        """Takes the ``columns`` and the ``numRows`` of a parsed schema file."""
        _check_keys("a schema", json_obj, needed=["columns"], optional=["numRows"])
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
        columns = [
            {
                **column,
                "type": "string" if column["type"] == "str" else column["type"],
                "rank": len(column["shape"]),
            }
            for column in self.columns
        ]
        return json.dumps(
            {"columns": columns} | ({"numRows": self.num_rows} if self.num_rows else {}), indent=2
        )


def as_schema(schema: "Schema | _arguments.Path") -> Schema:
    return schema if isinstance(schema, Schema) else Schema(schema)


def _column(name: str, dtype: Any, shape: Sequence[int]) -> dict[str, Any]:
    if not isinstance(name, str):
        raise TypeError(f"a column's name must be a string, not {name!r}")
    if isinstance(dtype, str) and dtype not in _TYPES:
        raise RuntimeError(f"the type of column {name!r} must be one of {', '.join(_TYPES)}; not {dtype!r}")
    if not isinstance(shape, list | tuple):
        raise TypeError(f"the shape of column {name!r} must be a list, not {shape!r}")
    return {
        "name": _arguments.names("name", name)[0],
        "type": _TYPES[dtype] if isinstance(dtype, str) else _arguments.dtype_name(dtype),
        "shape": [_arguments.integer(f"an axis of column {name!r}", axis, -1) for axis in shape],
    }


def _parsed(entry: Any, name: str | None) -> dict[str, Any]:
    """A column from JSON. In a list, it holds its own name."""
    needed = ["name", "type"] if name is None else ["type"]
    _check_keys("a column" if name is None else f"column {name!r}", entry, needed, ["shape", "rank"])
    name = entry["name"] if name is None else name
    shape = entry.get("shape")
    if shape is None:
        shape = [-1] * _arguments.integer(f"the rank of column {name!r}", entry.get("rank", 1), 0, _MOST_AXES)
    return _column(name, entry["type"], shape)


def _check_keys(what: str, entry: object, needed: list[str], optional: list[str]) -> None:
    """Other keys are passed over, as in MindSpore, unless they are a known one misspelt."""
    if not isinstance(entry, Mapping):
        raise RuntimeError(f"{what} must be a dict with {' and '.join(needed)}, not {type(entry).__name__}")
    known = {key.lower(): key for key in needed + optional}
    for key in entry:
        if (meant := known.get(str(key).lower().replace("_", "").strip(), key)) != key:
            raise RuntimeError(f"{what} has the key {key!r}, which must be spelt {meant!r}")
    if missing := [key for key in needed if key not in entry]:
        raise RuntimeError(f"{what} needs {' and '.join(missing)}")


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in collections.Counter(names).items() if count > 1), None)


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if (key := _repeated(key for key, _ in pairs)) is not None:
        raise ValueError(f"{key!r} is given twice")
    return dict(pairs)
