"""Arrow and Parquet files."""

import io
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from . import Seeds

PICTURE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
COLUMNS = [
    pa.array([1, None, -3]),
    pa.array([True, False, True]),
    pa.array([0.5, 1, 2], pa.float32()),
    pa.array(["é", None, "text"]),
    pa.array(["a", "b", "a"]).dictionary_encode(),
    pa.array(["longer than twelve bytes", "", "c"], pa.string_view()),
    pa.array([b"ab", b"", b"c"], pa.large_binary()),
    pa.array([b"ab", b"cd", b"ef"], pa.binary(2)),
    pa.array([[1, 2], [], None], pa.list_(pa.int16())),
    pa.array([[[1.0, 2.0]], [[3.0, None]], []], pa.large_list(pa.list_(pa.float64(), 2))),
    pa.array([["a"], ["b", "c"], []]),
    pa.array([{"x": 1, "y": [2]}, None, {"x": 3, "y": []}]),
    pa.array([[{"x": 1}], [], [{"x": 2}, {"x": 3}]]),
    pa.array([{"bytes": b"\xff", "path": None}] * 3, PICTURE),
    pa.array([1, 2, 3], pa.timestamp("ms")),
    pa.array([Decimal("1.5")] * 3),
    pa.array([[("k", 1)]] * 3, pa.map_(pa.string(), pa.int8())),
]
PARQUET_OPTIONS: list[dict[str, Any]] = [
    {"compression": "none", "store_schema": False},
    {"compression": "none", "use_dictionary": False, "data_page_version": "2.0", "row_group_size": 2},
    {"compression": "snappy", "write_page_checksum": True, "write_page_index": True},
]


def seeds() -> Seeds:
    for index, column in enumerate(COLUMNS):
        table = pa.table({"a": column, "n": pa.array([1, 2, 3], pa.uint8())})
        step: dict[str, Any] = {"engine": index % 4 == 0}
        step |= {"fill_values": {"a": ["x", 0][index % 3 > 0 or index == 0]}} if column.null_count else {}
        for options in PARQUET_OPTIONS:
            file = io.BytesIO()
            pq.write_table(table, file, write_statistics=False, **options)
            yield [step | {"op": "ParquetDataset"}, file.getvalue()]
        for new, codec in [(pa.ipc.new_stream, None), (pa.ipc.new_file, None), (pa.ipc.new_stream, "lz4")]:
            file = io.BytesIO()
            with new(file, table.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as writer:
                writer.write_table(table, 2)
            yield [step | {"op": "ArrowDataset"}, file.getvalue()]
            yield [{"op": "ArrowDataset", "columns_list": ["n"], "window_bytes": 1}, file.getvalue()]
