"""TFRecord, text and tar files, and their offset tables."""

import io
import itertools
import json
import struct
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from forebay._native import Dataset

from . import Seeds

Step = dict[str, Any]

CSV = 'id,score,"the text"\r\n1,0.5,"a ""b"",\nc"\r\n-2,1e3,é\r\n\r\n3,4,x\n'
JSON_LINES = (
    '{"a": 1, "b": [0.5, 2], "c": {"d": "x\\n\\u00e9\\ud83d\\ude00", "e": true}, "f": [[1, 2], [3, 4]]}\n'
    '{"c": {"e": false, "d": ""}, "b": [], "a": null, "f": [[-1, 1e2]], "g": ["p", "q"]}\r\n'
)


def varint(number: int) -> bytes:
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def field(tag: int, *contents: bytes) -> bytes:
    """A field of a protobuf message that has a length."""
    content = b"".join(contents)
    return varint(tag << 3 | 2) + varint(len(content)) + content


def features(**named: bytes) -> list[bytes]:
    return [field(1, field(1, name.encode()), field(2, value)) for name, value in named.items()]


def integers(*numbers: int) -> bytes:
    return field(3, field(1, *map(varint, numbers)))


def examples() -> Iterator[tuple[bytes, list[tuple[str, str, list[int | None]]]]]:
    """Records, each with a schema that fits."""
    floats, strings = (
        field(2, field(1, struct.pack("<2f", 0.5, 2))),
        field(1, field(1, b"ab"), field(1, b"c")),
    )
    plain = features(i=integers(1, -1, 300, 7), f=floats, s=strings, b=field(1, field(1, b"wxyz")))
    yield field(1, *plain), [("i", "int32", [2, None]), ("f", "float16", [2]), ("s", "str", [None])]
    yield field(1, *plain), [("b", "uint8", [None]), ("i", "float64", [4]), ("s", "bytes", [2])]
    unpacked = features(i=field(3, b"\x08\x01\x08\x00"), f=field(2, b"\x0d\0\0\x80\x3f"))
    yield field(1, *unpacked), [("i", "bool", [None]), ("f", "float32", [])]
    # Long enough for the vector lanes.
    yield (
        field(1, *features(i=integers(*(3**power % 2**40 for power in range(70))))),
        [("i", "int64", [None])],
    )
    steps = features(i=field(1, integers(1, 2)) * 2, f=field(1, floats), s=field(1, strings))
    sequence = field(1, *features(n=integers(4))) + field(2, *steps)
    yield sequence, [("i", "uint8", [None, None]), ("n", "int16", []), ("s", "str", [None, 2])]


def unverified_frames(*records: bytes) -> bytes:
    return b"".join(struct.pack("<Q4x", len(record)) + record + bytes(4) for record in records)


def tfrecord() -> Seeds:
    for record, columns in examples():
        schema = [dict(zip(["name", "dtype", "shape"], column, strict=True)) for column in columns]
        for options in [{}, {"schema": schema}, {"columns_list": ["i"]}]:
            step = {"op": "TFRecordDataset", **options}
            yield [step, record]
            yield [step | {"engine": True}, record, record]
        for kind in [None, "GZIP", "ZLIB"]:
            step = {"op": "TFRecordDataset", "compression_type": kind}
            yield [step, record, record]
            yield [step | {"raw": True, "verify_checksums": False}, unverified_frames(record, record)]


def archive(kind: int, prefix: str = "") -> bytes:
    members = {
        "a.txt": b"text",
        "a.cls": b"3",
        "a.jpg": b"\xff",
        "b.cls": b"4\n",
        "b.txt": b"",
        "b.jpg": b".",
    }
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=kind) as tar:
        for name, content in list(members.items())[: 2 if prefix else None]:
            member = tarfile.TarInfo(prefix + name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        link = tarfile.TarInfo("c.txt")
        link.type, link.linkname = tarfile.LNKTYPE, prefix + "a.txt"
        tar.addfile(link)
        end = tar.offset + 1024
    return file.getvalue()[:end]


def files() -> Iterator[tuple[Step, bytes]]:
    for encoding in ["utf-8", "utf-8-sig", "utf-16"]:
        yield {"op": "CSVDataset"}, CSV.encode(encoding)
        yield {"op": "JsonLinesDataset"}, JSON_LINES.encode(encoding)
        yield {"op": "TextFileDataset"}, CSV.encode(encoding)
    for encoding in ["gbk", "utf-16be", "latin1"]:
        yield {"op": "TextFileDataset", "encoding": encoding}, CSV.replace("\n", "\r").encode(encoding)
    csv = {"op": "CSVDataset", "column_defaults": [0, 0.5, "x"]}
    yield csv, CSV.encode()
    yield csv | {"field_delim": ";"}, b"sep=;\n" + CSV.replace(",", ";").encode()
    yield csv | {"column_names": ["a", "b", "c"], "skip_lines": 1}, CSV.encode()
    typed = {"dtypes": {"a": "uint8", "b": "float16", "f": "float64"}, "fill_values": {"a": 0, "g": ["z"]}}
    yield {"op": "JsonLinesDataset", **typed}, JSON_LINES.encode()
    yield {"op": "JsonLinesDataset", "columns_list": ["c.e", "f"]}, JSON_LINES.encode()
    clue = {"sentence1": "a", "sentence2": "b", "label": "1"}
    yield {"op": "CLUEDataset", "task": "AFQMC", "usage": "train"}, json.dumps(clue).encode()
    yield {"op": "TarDataset"}, archive(tarfile.USTAR_FORMAT)
    yield (
        {"op": "TarDataset", "dtypes": {"cls": "int8", "txt": "str"}},
        archive(tarfile.PAX_FORMAT, "é" * 60 + "/"),
    )
    yield {"op": "TarDataset", "columns_list": ["cls"]}, archive(tarfile.GNU_FORMAT, "folder/" * 16)


def seeds() -> Seeds:
    for step, file in files():
        yield [step, file]
        yield [step | {"gzip": True}, file]
        yield [step | {"engine": True}, file, file]


def offsets() -> Seeds:
    frames = unverified_frames(*[next(examples())[0]] * 3)
    cases = [*files(), ({"op": "TFRecordDataset", "verify_checksums": False}, frames)]
    for (step, file), uses_engine in itertools.product(cases, [False, True]):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "data").write_bytes(file)
            try:
                Dataset.source(json.dumps(step | {"dataset_files": f"{folder}/data", "index_dir": folder}))
            except (RuntimeError, ValueError):
                continue
            for table in Path(folder).glob("*.offsets"):
                body = table.read_bytes()[48:]
                starts, marks, notes = struct.unpack_from("3Q", body)
                numbers = struct.unpack_from(f"{starts + marks}Q", body, 24)
                head = [step | {"engine": uses_engine}, file]
                yield [*head, [numbers[:starts], numbers[starts:]], body[-8 - notes : -8]]
                yield [*head, body, b""]
