"""The converter for CSV, which finds each column's type from its cells."""

import logging
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import _arguments, _records
from .._arguments import Path
from .._dataset import Dataset
from ._writer import Converter, check_destination, check_source, write_sets

_NAME = re.compile(r"[A-Za-z_][0-9A-Za-z_]*")
# Digits after a leading zero are a code, such as a postal one, and stay text.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,18})")
_FRACTION = re.compile(r"[-+]?(((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", re.I)
# Numbers as spreadsheets show them: grouped, with a decimal comma, a currency or a percent sign, or wide.
_FORMATTED = re.compile(
    r"[-+(\u2212]?[$€£¥]?\s?-?(\d{1,3}([,.'\s]\d{3})+|\d+)([.,\uff0e]\d+)?([eE][-+]\d+)?\s?[%$€£¥]?\)?"
)
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "null", "none"}
_TRUTH = {"true": 1, "false": 0}

# The types of a column, from the most specific on, with what turns a cell into one.
_PARSERS: dict[str, Callable[[str], object]] = {
    "int64": int,
    "float64": lambda cell: math.nan if cell.strip().lower() in _MISSING else float(cell),
    "int32": lambda cell: _TRUTH[cell.strip().lower()],
    "string": str,
}


class _Column:
    """What the cells so far say of a column's type."""

    def __init__(self) -> None:
        self.kinds = set(_PARSERS)
        self.numbers = 0
        self.has_codes = self.has_gaps_in_words = False
        # The first cells of each sort, with their rows.
        self.formatted: dict[str, int] = {}
        self.words: dict[str, int] = {}

    def add(self, cell: str, row: int) -> None:
        if len(self.words) > 1 and self.numbers and len(self.kinds) == 1:
            return
        cell = cell.strip()
        if cell.isascii() and cell.lstrip("+-").isdigit():
            size = abs(int(cell)) if _INTEGER.fullmatch(cell) else math.inf
            kinds = {kind for kind, limit in (("int64", 2**63), ("float64", 2**53)) if size < limit}
            self.numbers += bool(kinds)
            self.has_codes |= not kinds
        elif cell.lower() in _MISSING:
            kinds = {"float64"}
            self.has_gaps_in_words |= bool(cell)
        elif _FRACTION.fullmatch(cell):
            kinds = {"float64"}
            self.numbers += 1
        else:
            kinds = {"int32"} if cell.lower() in _TRUTH else set()
            others = self.formatted if _FORMATTED.fullmatch(cell) else self.words
            if len(others) < 2:
                others.setdefault(cell, row)
        self.kinds &= {"string", *kinds}

    def kind(self) -> str:
        # "NA" stands for a missing number only among numbers.
        if self.has_gaps_in_words and not self.numbers:
            return "string"
        return next(kind for kind in _PARSERS if kind in self.kinds)

    def doubt(self) -> tuple[str, int] | None:
        """The cell that alone keeps it from being numbers, or the first of those in another notation."""
        are_numbers = not self.words or (len(self.words) == 1 and self.numbers + len(self.formatted) > 1)
        cells = (self.words | self.formatted).items()
        return next(iter(cells), None) if are_numbers and not self.has_codes else None


class CsvToMR(Converter):
    """Writes a CSV file, whose first line names the columns.

    A column is int64 if all its cells are integers, float64 if they are numbers or missing (NaN), int32 if
    they are true or false, and else a string. One that is nearly numbers, as with ``1,500`` or a last row
    ``Total``, is refused unless ``text_columns`` names it. ``columns_list`` keeps only some columns.
    ``field_delim``, ``encoding`` and ``skip_lines`` are those of ``CSVDataset``.
    """

    def __init__(
        self,
        source: Path,
        destination: Path,
        columns_list: Sequence[str] | None = None,
        partition_number: int = 1,
        *,
        field_delim: str = ",",
        encoding: str | None = None,
        skip_lines: int = 0,
        text_columns: Sequence[str] = (),
    ) -> None:
        check_destination(destination, partition_number)
        if columns_list is not None and not isinstance(columns_list, list | tuple):
            raise ValueError(f"columns_list must be a list of names, not {columns_list!r}")
        self._text_columns = _arguments.names("text_columns", text_columns) if text_columns else []
        self.source, self.destination = check_source(source), os.fspath(destination)
        self.columns_list, self.partition_number = columns_list, partition_number
        self._dialect: dict[str, Any] = {
            "field_delim": field_delim,
            "encoding": encoding,
            "skip_lines": skip_lines,
        }

    def transform(self) -> None:
        table = self._table()
        types = self._types(table)
        parsers = [_PARSERS[kind] for kind in types.values()]
        rows = (
            {name: parse(cell) for name, parse, cell in zip(types, parsers, row, strict=True)}
            for row in _rows(table)
        )
        fields = {name: {"type": kind} for name, kind in types.items()}
        write_sets(self.partition_number, fields, None, (self.destination, "csv_schema", rows))

    def _table(self) -> Dataset:
        if not os.path.isfile(self.source):
            raise FileNotFoundError(f"{self.source} does not exist")
        table: Dataset = _records.CSVDataset(self.source, shuffle=False, **self._dialect)
        padded = [name for name in table.get_col_names() if name != name.strip()]
        if padded:
            table = table.rename(padded, [name.strip() for name in padded])
        if self.columns_list:
            table = table.project(self.columns_list)
        for name in table.get_col_names():
            if not _NAME.fullmatch(name):
                raise ValueError(
                    f"{self.source}: {name!r} cannot be a field's name, which has letters, digits and"
                    " underscores and starts with no digit; rename it, or pass over a title with skip_lines"
                )
        return table

    def _types(self, table: Dataset) -> dict[str, str]:
        columns = {name: _Column() for name in table.get_col_names()}
        for name in self._text_columns:
            if name not in columns:
                raise ValueError(f"{self.source} has no column {name!r}, which text_columns names")
        for number, row in enumerate(_rows(table), 1):
            for column, cell in zip(columns.values(), row, strict=True):
                column.add(cell, number)
        return {
            name: "string" if name in self._text_columns else self._type(name, column)
            for name, column in columns.items()
        }

    def _type(self, name: str, column: _Column) -> str:
        if column.kind() == "string" and (doubt := column.doubt()):
            raise ValueError(
                f"{self.source}, row {doubt[1]} below the header: column {name!r} looks like numbers, but"
                f" {doubt[0][:60]!r} is no plain one; correct it, or name the column in text_columns"
            )
        if column.kind() == "string" and column.numbers:
            message = "%s: column %r has some numbers, but is stored as text, which holds all of its cells"
            logging.getLogger("forebay").warning(message, self.source, name)
        return column.kind()


def _rows(table: Dataset) -> Iterator[list[str]]:
    # In a batch, NumPy would pad every cell to the longest.
    return ([cell.item() for cell in row] for row in table)
