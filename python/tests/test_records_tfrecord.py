import gzip
import json
import pathlib
import struct
import zlib

import numpy as np
import pytest

import forebay as fb
from test_records_files import checked, example, field, rows, saved, tfrecord, varint


def schema_of(*columns):
    schema = fb.Schema()
    for column in columns:
        schema.add_column(*column)
    return schema


@pytest.fixture
def read(tmp_path):
    def read(content, *columns, **options):
        path = saved(tmp_path / "data.tfrecord", content if isinstance(content, bytes) else tfrecord(content))
        return fb.TFRecordDataset(path, schema_of(*columns) if columns else None, shuffle=False, **options)

    return read


TENSORFLOW_FILES = pathlib.Path(__file__).parent / "tensorflow_files"
TEN = [{"x": [nth] * 20} for nth in range(10)]
FRAME = len(tfrecord(TEN)) // 10


def test_features_become_sorted_columns(read):
    data = read([{"ids": [1, -2, 2**63 - 1], "bytes": [b"\0a\0"], "score": [0.5], "words": [b"a", b"bc"]}])
    assert data.get_col_names() == ["bytes", "ids", "score", "words"]
    assert data.output_types()[:3] == [np.uint8, np.int64, np.float32]
    assert rows(data) == [
        {"bytes": [0, 97, 0], "ids": [1, -2, 2**63 - 1], "score": [0.5], "words": [b"a", b"bc"]}
    ]
    assert rows(data.project("score")) == [{"score": [0.5]}]


def test_integers_of_every_length_arrive_in_batches(read):
    rng = np.random.default_rng(0)
    values = rng.integers(-(2**63), 2**63, (60, 900)) >> rng.integers(0, 64, (60, 900))
    values[30:] = rng.integers(0, 30000, (30, 900))
    data = read([{"ids": row} for row in values]).batch(25)
    np.testing.assert_array_equal(np.concatenate([ids for (ids,) in data]), values)


def test_unpacked_numbers_and_unknown_fields_are_read(read):
    integers = field(3, b"\x08" + varint(300) + field(1, b"\1\2") + b"\x08\3")
    floats = field(2, b"\x0d" + struct.pack("<f", 1.5) + b"\x0d" + struct.pack("<f", 2.5))
    assert rows(read([example({"i": integers, "f": floats}) + field(9, b"later")])) == [
        {"f": [1.5, 2.5], "i": [300, 1, 2, 3]}
    ]


@pytest.mark.parametrize("empty", [b"", field(2, b""), field(2, field(1, b""))])
def test_an_empty_list_has_no_elements(read, empty):
    [first], [second] = read([{"x": empty}, {"x": [1.5]}])
    assert (first.shape, first.dtype, second.shape) == ((0,), np.float32, (1,))


def test_feature_lists_become_columns(read):
    lists = {"steps": [[1, 2], [3, 4], [5, 6]], "words": [[b"a"], [b"bc"]]}
    content = [example({"id": [7]}, lists), example({"id": [8]}, {"steps": [], "words": []})]
    assert rows(read(content)) == [{"id": [7], **lists}, {"id": [8], "steps": [], "words": []}]
    assert rows(read(content, ("words", "string")))[0] == {"words": ["a", "bc"]}
    with pytest.raises(RuntimeError, match=r"record 0.*'steps'.*steps differ"):
        rows(read([example({}, {"steps": [[1, 2, 3], [4]]})]))
    with pytest.raises(RuntimeError, match="both a feature and a feature list"):
        rows(read([example({"x": [1]}, {"x": [[1]]})]))


@pytest.mark.parametrize(
    ("values", "dtype", "shape", "expected"),
    [
        ([1, 2, 3, 4], "int16", [-1, 2], [[1, 2], [3, 4]]),
        ([7], "int32", [], 7),
        ([0, 1], "bool", None, [False, True]),
        ([-1], "uint64", None, [2**64 - 1]),
        ([3], "float32", None, [3.0]),
        ([0.5], "float64", [1, 1], [[0.5]]),
        (["é".encode()], "string", [], "é"),
        ([b"ab", b"cd"], "uint8", [2, 2], [[97, 98], [99, 100]]),
    ],
)
def test_a_schema_gives_type_and_shape(read, values, dtype, shape, expected):
    [[cell]] = read([{"x": values, "other": [1]}], ("x", dtype, shape))
    assert cell.tolist() == expected
    assert dtype == "string" or cell.dtype == dtype


@pytest.mark.parametrize(
    ("values", "column", "message"),
    [
        ([300], ("x", "int8"), "300 cannot be stored as int8"),
        ([2**24 + 1], ("x", "float32"), "16777217 cannot"),
        ([1.5], ("x", "int64"), "1.5 cannot"),
        ([1e9], ("x", "float16"), "cannot be stored as float16"),
        ([1, 2, 3], ("x", "int64", [2, -1]), "3 values do not make"),
        ([1], ("x", "int64", [2**20, 2**20]), "1 values do not make"),
        ([b"\xff"], ("x", "string"), "not UTF-8"),
        ([b"abcd"], ("x", "int32"), "bytes_list cannot be read as int32"),
        ([b"a", b"bc"], ("x", "uint8"), "differ in length"),
        ([1], ("y", "int64"), "no feature 'y'"),
    ],
)
def test_a_value_that_does_not_fit_the_schema_is_an_error(read, values, column, message):
    with pytest.raises(RuntimeError, match=f"data.tfrecord, record 0.*{message}"):
        rows(read([{"x": values}], column))


def test_a_schema_with_a_shape_past_the_limit_is_refused(read):
    with pytest.raises(RuntimeError, match=r"column 'x'.* is too large"):
        rows(read([{"x": [1]}], ("x", "int64", [2**40, 2**40])))


def test_a_schema_file_gives_columns_and_a_row_count(tmp_path):
    schema = {"numRows": 3, "columns": {"x": {"type": "int32", "rank": 2, "shape": [4, 5]}}}
    files = saved(tmp_path / "data", tfrecord(TEN)), saved(tmp_path / "schema.json", json.dumps(schema))
    assert rows(fb.TFRecordDataset(*files, shuffle=False)) == [{"x": [[nth] * 5] * 4} for nth in range(3)]
    assert fb.TFRecordDataset(*files, num_samples=5).get_dataset_size() == 5


def test_columns_list_chooses_and_orders(read):
    content = [{"a": [1], "label": [2], "c": [3]}]
    assert read(content, columns_list=["label", "a"]).get_col_names() == ["label", "a"]
    with pytest.raises(RuntimeError, match="did you mean 'label'"):
        read(content, columns_list=["lable"])


@pytest.mark.parametrize("record", [0, 4])
def test_a_flipped_bit_spoils_its_record_alone(read, record):
    content = bytearray(tfrecord(TEN))
    content[(record + 1) * FRAME - 5] ^= 16
    with pytest.raises(RuntimeError, match=f"data.tfrecord, record {record}.*checksum"):
        rows(read(bytes(content)))
    assert rows(read(bytes(content)).on_error("skip")) == TEN[:record] + TEN[record + 1 :]
    assert rows(read(bytes(content), verify_checksums=False))[record]["x"][-1] == record ^ 16


@pytest.mark.parametrize("extra", [1, 11, 12, 20, FRAME - 1])
@pytest.mark.parametrize("compression", [None, "GZIP"])
def test_a_cut_file_is_an_error(read, extra, compression):
    content = tfrecord(TEN)[: 6 * FRAME + extra]
    with pytest.raises(RuntimeError, match=r"data.tfrecord, record 6.*file ends"):
        rows(read(gzip.compress(content) if compression else content, compression_type=compression))


@pytest.mark.parametrize("length", [2**60, 2**64 - 1, 2**30])
@pytest.mark.parametrize("compression", [None, "ZLIB"])
def test_a_huge_length_is_refused(read, length, compression):
    content = tfrecord(TEN) + checked(struct.pack("<Q", length)) + bytes(100)
    with pytest.raises(RuntimeError, match=r"data.tfrecord, record 10"):
        rows(read(zlib.compress(content) if compression else content, compression_type=compression))


@pytest.mark.parametrize(("name", "compress"), [("GZIP", gzip.compress), ("ZLIB", zlib.compress)])
def test_compressed_files(read, name, compress):
    content = compress(tfrecord(TEN[:4])) + compress(b"") + compress(tfrecord(TEN[4:]))
    assert rows(read(content, compression_type=name)) == TEN
    with pytest.raises(RuntimeError, match=f'compression_type="{name}"'):
        read(content)
    with pytest.raises(RuntimeError, match="not compressed that way"):
        read(TEN, compression_type=name)
    whole = compress(tfrecord(TEN))
    for length in range(len(whole)):
        with pytest.raises(RuntimeError, match=r"data.tfrecord, record \d+.*cut short"):
            rows(read(whole[:length], ("x", "int64"), compression_type=name))


def test_strings_are_not_joined_when_a_late_record_has_several(read):
    data = read([{"x": [b"cat"]}] * 100 + [{"x": [b"cat", b"dog"]}])
    with pytest.raises(RuntimeError, match=r"record 100.*several values"):
        rows(data)


def test_a_feature_that_the_first_record_lacks_is_reported(read, caplog):
    assert rows(read([{"x": [1]}, {"x": [2], "late": [3]}])) == [{"x": [1]}, {"x": [2]}]
    assert "'late'" in caplog.text


def test_records_of_another_kind_are_an_error(read):
    with pytest.raises(RuntimeError, match=r"record 0.*not a valid Example"):
        read([b"plain words"])
    with pytest.raises(RuntimeError, match="no TFRecord"):
        read(b"a,b,c\n1,2,3\n4,5,6\n")


@pytest.mark.parametrize("compression", [None, "GZIP", "ZLIB"])
def test_examples_that_tensorflow_wrote(compression):
    path = TENSORFLOW_FILES / f"examples{f'-{compression}' if compression else ''}.tfrecord"
    assert rows(fb.TFRecordDataset(path, shuffle=False, compression_type=compression)) == [
        {
            "ids": [-(2**63), -1, 300, 2**63 - 1][:nth],
            "score": [nth / 4, np.float32(-1e30)],
            "text": list(f"café {nth}".encode()),
            "words": [b"a", b"", b"c" * nth],
        }
        for nth in range(5)
    ]


def test_sequence_examples_that_tensorflow_wrote():
    assert rows(fb.TFRecordDataset(TENSORFLOW_FILES / "sequences.tfrecord", shuffle=False)) == [
        {"frames": [[step, nth] for step in range(nth + 1)], "label": [nth]} for nth in range(5)
    ]
