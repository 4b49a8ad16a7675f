"""MindRecord headers and records, taken from files that forebay writes."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from forebay.mindrecord import FileWriter

from . import Seeds

VALUES: dict[str, tuple[dict[str, Any], Any]] = {
    "label": ({"type": "int32"}, -70000),
    "count": ({"type": "int64"}, 3),
    "score": ({"type": "float32"}, 0.5),
    "mean": ({"type": "float64"}, 0.1),
    "name": ({"type": "string"}, "é" * 20),
    "data": ({"type": "bytes"}, b"bytes"),
    "ids": ({"type": "int32", "shape": [-1]}, np.arange(50, dtype=np.int32) ** 5),
    "grid": ({"type": "int64", "shape": [2, -1]}, np.array([[1, -(2**40)], [300, 4]])),
    "box": ({"type": "float32", "shape": [2, 2]}, np.ones((2, 2), np.float32)),
}
HEADER_SIZE, PAGE_SIZE = 16 << 10, 32 << 10


def record_at(file: bytes, start: int) -> bytes:
    return file[start + 8 :][: struct.unpack_from("<Q", file, start)[0]]


def written(names: list[str]) -> bytes:
    writer = FileWriter("one.mindrecord", overwrite=True)
    writer.set_header_size(HEADER_SIZE)
    writer.set_page_size(PAGE_SIZE)
    writer.add_schema({name: VALUES[name][0] for name in names})
    writer.write_raw_data([{name: VALUES[name][1] for name in names}])
    writer.commit()
    return Path("one.mindrecord").read_bytes()


def seeds() -> Seeds:
    step = {"op": "MindDataset"}
    for names in [
        list(VALUES),
        ["label", "ids"],
        ["name", "data"],
        ["score", "mean"],
        ["count", "grid", "box"],
    ]:
        file = written(names)
        header = json.loads(record_at(file, 0))
        pages = sorted(header["page"], key=lambda page: page["page_type"], reverse=True)
        row = [record_at(file, HEADER_SIZE + page["page_id"] * PAGE_SIZE) for page in pages]
        # The target puts the raw page first.
        pages = [page | {"page_id": index} for index, page in enumerate(pages)]
        yield [step, header | {"page": pages}, *row]
        del header["page"]
        yield [step, header, *row]
        yield [step, header | {"version": "2.0"}, *row]
        yield [step | {"engine": True, "columns_list": names[::-1][:3]}, header, *row, *row]
        yield [step | {"class_column": names[0]}, header, *row, *row]
        sample = {name: np.asarray(VALUES[name][1]).tolist() for name in names if name != "data"}
        yield [step | {"padded_sample": sample, "num_padded": 2, "columns_list": list(sample)}, header, *row]
        text = json.dumps(header | {"page": None}).encode()
        yield [step | {"raw": True}, struct.pack("<Q", len(text)), text]
    chunk = struct.pack(">I", 80) + b"\xd8\x5e\x3a\x7f" + struct.pack("<16xII16xI32x", 56, 16, 32)
    yield [step | {"raw": True}, chunk, chunk, b"\0\0\0\0AES-GCMENCRYPT"]
