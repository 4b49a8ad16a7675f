import gzip
import io
import os
import pickle
import struct
import types

import numpy as np
import pytest
from PIL import Image

from forebay import mindrecord

RNG = np.random.default_rng(0)


def rows_of(path):
    return list(mindrecord.FileReader(path).get_next())


def pixels(file):
    return np.asarray(Image.open(io.BytesIO(file)))


def test_mnist(tmp_path):
    images = {
        "train": RNG.integers(0, 256, (5, 28, 28), np.uint8),
        "t10k": RNG.integers(0, 256, (3, 28, 28), np.uint8),
    }
    for name, stack in images.items():
        count = len(stack)
        (tmp_path / f"{name}-images-idx3-ubyte.gz").write_bytes(
            gzip.compress(struct.pack(">4i", 2051, count, 28, 28) + stack.tobytes())
        )
        (tmp_path / f"{name}-labels-idx1-ubyte.gz").write_bytes(
            gzip.compress(struct.pack(">2i", 2049, count) + bytes(range(count)))
        )
    assert mindrecord.MnistToMR(tmp_path, tmp_path / "out", 2).run() is mindrecord.SUCCESS
    for usage, stack in zip(("train", "test"), images.values(), strict=True):
        rows = rows_of(tmp_path / f"out_{usage}.mindrecord0")
        np.testing.assert_equal([(row["label"], pixels(row["data"])) for row in rows], list(enumerate(stack)))


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize(
    ("converter", "folder", "files", "labels"),
    [
        (
            mindrecord.Cifar10ToMR,
            "cifar-10-batches-py",
            ["data_batch_1", "data_batch_2", "test_batch"],
            ["label"],
        ),
        (mindrecord.Cifar100ToMR, ".", ["train", "test"], ["fine_label", "coarse_label"]),
    ],
)
def test_cifar(tmp_path, converter, folder, files, labels, protocol):
    (tmp_path / folder).mkdir(exist_ok=True)
    images = RNG.integers(0, 256, (len(files), 2, 32, 32, 3), np.uint8)
    for nth, name in enumerate(files):
        batch = {b"data": images[nth].transpose(0, 3, 1, 2).reshape(2, -1)}
        batch |= {f"{label}s".encode(): [nth, len(label)] for label in labels}
        (tmp_path / folder / name).write_bytes(pickle.dumps(batch, protocol))
    converter(tmp_path, tmp_path / "out").transform(labels)
    train, test = rows_of(tmp_path / "out"), rows_of(tmp_path / "out_test")
    np.testing.assert_equal([pixels(row["data"]) for row in train + test], images.reshape(-1, 32, 32, 3))
    assert [row["id"] for row in train + test] == [*range(len(train)), 0, 1]
    assert all([row[label] for row in test] == [len(files) - 1, len(label)] for label in labels)
    assert mindrecord.MindPage(tmp_path / "out").candidate_fields == labels


def test_a_cifar_pickle_calls_nothing_and_a_cut_one_writes_nothing(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    whole = pickle.dumps({"data": np.zeros((1, 3072), np.uint8), "fine_labels": [0], "coarse_labels": [0]})
    (tmp_path / "train").write_bytes(whole)
    for test, message in [(pickle.dumps(MakesAFolder()), "mkdir"), (whole[:-20], "truncated")]:
        (tmp_path / "test").write_bytes(test)
        with pytest.raises(RuntimeError, match=f"test is not a whole CIFAR batch.*{message}"):
            mindrecord.Cifar100ToMR(tmp_path, tmp_path / "out").transform()
        assert sorted(os.listdir(tmp_path)) == ["test", "train"]


@pytest.mark.parametrize("text", ["n1 7\nn2 3\n", "\ufeffn1\t7 \r\n\r\n n2  3"])
def test_imagenet(tmp_path, text):
    for name in ("n1/a.JPEG", "n1/b.txt", "n1/._a.JPEG", "n2/c.jpg", "n3/d.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "map").write_bytes(text.encode())
    mindrecord.ImageNetToMR(tmp_path / "map", tmp_path, tmp_path / "out").transform()
    expected = [("n1/a.JPEG", 7), ("n2/c.jpg", 3)]
    assert rows_of(tmp_path / "out") == [
        {"file_name": str(tmp_path / name), "image": name.encode(), "label": label}
        for name, label in expected
    ]
    (tmp_path / "map").write_text("n1 tench\n")
    with pytest.raises(ValueError, match="'n1 tench' is not"):
        mindrecord.ImageNetToMR(tmp_path / "map", tmp_path, tmp_path / "other").transform()


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_csv_types_lose_nothing(tmp_path, caplog, start, end):
    lines = [
        "n, x,ok ,zip,big,text",
        '-1,1,True,01234,9223372036854775808,"a,b"',
        "9007199254740993,,false,5,1,1_0",
        " 3,2.5e1,TRUE,6,2,",
    ]
    (tmp_path / "a.csv").write_bytes((start + end.join(lines)).encode())
    mindrecord.CsvToMR(tmp_path / "a.csv", tmp_path / "out").transform()
    rows = rows_of(tmp_path / "out")
    np.testing.assert_equal(
        {name: [row[name] for row in rows] for name in rows[0]},
        {
            "n": [-1, 2**53 + 1, 3],
            "x": [1.0, np.nan, 25.0],
            "ok": [1, 0, 1],
            "zip": ["01234", "5", "6"],
            "big": [str(2**63), "1", "2"],
            "text": ["a,b", "1_0", ""],
        },
    )
    assert "column 'zip' has some numbers, but is stored as text" in caplog.text
    mindrecord.CsvToMR(tmp_path / "a.csv", tmp_path / "some", ["ok"], 2).transform()
    assert rows_of(tmp_path / "some0") == [{"ok": 1}, {"ok": 0}, {"ok": 1}]


def converted(folder, cells, **options):
    (folder / "a.csv").write_text("id;x\n" + "".join(f"1;{cell}\n" for cell in cells), encoding="utf-8")
    mindrecord.CsvToMR(folder / "a.csv", folder / "out", field_delim=";", **options).transform()
    return [row["x"] for row in rows_of(folder / "out")]


@pytest.mark.parametrize(
    ("cells", "row"),
    [
        (["7", "1,234.5"], 2),
        (["1,5", "2,25"], 1),
        (["7", "1.234,5"], 2),
        (["1 234", "7"], 1),
        (["$12", "$3.50"], 1),
        (["5%"], 1),
        (["7", "\uff11\uff12"], 2),
        (["kg", "1", "2"], 1),
        (["1", "2", "Total"], 3),
        (["1", "#DIV/0!", "2", "#DIV/0!"], 2),
    ],
)
def test_a_csv_column_of_nearly_numbers_is_text_only_on_request(tmp_path, cells, row):
    with pytest.raises(ValueError, match=f"row {row} below the header: column 'x' .* text_columns"):
        converted(tmp_path, cells)
    assert converted(tmp_path, cells, text_columns=["x"]) == cells


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "n/a", "NA", "NULL"], [1.0, np.nan, np.nan, np.nan]),
        (["1984", "2001", "Alien", "Up"], None),
        (["none", "NA"], None),
        (["31.01.2024", "1.2.3"], None),
    ],
)
def test_csv_tells_missing_numbers_from_text(tmp_path, cells, values):
    np.testing.assert_equal(converted(tmp_path, cells), values or cells)


def test_csv_with_another_separator_needs_it_named(tmp_path):
    (tmp_path / "a.csv").write_text("a;b\n1;2\n")
    with pytest.raises(RuntimeError, match="field_delim"):
        mindrecord.CsvToMR(tmp_path / "a.csv", tmp_path / "out").transform()
    mindrecord.CsvToMR(tmp_path / "a.csv", tmp_path / "out", field_delim=";").transform()
    assert rows_of(tmp_path / "out") == [{"a": 1, "b": 2}]


def framed(record):
    def checksum(data):
        crc = 0xFFFFFFFF
        for byte in data:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
        crc ^= 0xFFFFFFFF
        return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    length = struct.pack("<Q", len(record))
    return length + checksum(length) + record + checksum(record)


def test_tfrecord(tmp_path):
    def field(number, body):
        return bytes([number << 3 | 2, len(body)]) + body

    features = [
        ("image/raw", 1, b"\xff\0"),
        ("name", 1, "é".encode()),
        ("box", 2, struct.pack("<2f", 0.5, 2)),
        ("label", 3, b"\7"),
    ]
    entries = (
        field(1, field(1, name.encode()) + field(2, field(kind, field(1, body))))
        for name, kind, body in features
    )
    (tmp_path / "in").write_bytes(framed(field(1, b"".join(entries))) * 2)
    declared = {
        "image/raw": ([], "string"),
        "name": ([], "string"),
        "box": ([2], np.float32),
        "label": ([], "int64"),
    }
    wanted = {
        name: types.SimpleNamespace(shape=shape, dtype=dtype) for name, (shape, dtype) in declared.items()
    }
    mindrecord.TFRecordToMR(tmp_path / "in", tmp_path / "out", wanted, ["image/raw"]).transform()
    expected = {"image_raw": b"\xff\0", "name": "é", "box": np.float32([0.5, 2]), "label": 7}
    np.testing.assert_equal(rows_of(tmp_path / "out"), [expected] * 2)
    with pytest.raises(ValueError, match="no string feature"):
        mindrecord.TFRecordToMR(tmp_path / "in", tmp_path / "out", wanted, ["label"])
