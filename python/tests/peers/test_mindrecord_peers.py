"""Each library reads what the other writes."""

import contextlib
import os
import pathlib
import shutil

import mindspore.dataset as ds
import mindspore.mindrecord as theirs
import numpy as np
import pytest

import forebay as fb
import forebay.mindrecord as ours

FIELDS = {
    "id": {"type": "int64"},
    "label": {"type": "int32"},
    "name": {"type": "string"},
    "f32": {"type": "float32"},
    "f64": {"type": "float64"},
    "Bytes": {"type": "bytes"},
    "_ints": {"type": "int32", "shape": [-1]},
    "longs": {"type": "int64", "shape": [2, -1]},
    "floats": {"type": "float32", "shape": [2, 3]},
    "doubles": {"type": "float64", "shape": [-1, 2]},
}
BOTH = pytest.mark.parametrize("library", [ours, theirs], ids=["forebay writes", "MindSpore writes"])


def sample(nth):
    rng = np.random.default_rng(nth)
    return {
        "id": nth,
        "label": (2, 10, -70_000)[nth % 3],
        "name": "名" * (nth % 5 * 30 + 1),
        "f32": rng.random(),
        "f64": rng.random(),
        "Bytes": rng.bytes(nth % 300) + b"!",
        "_ints": (rng.integers(-(2**31), 2**31, nth % 7 + 1) >> rng.integers(32, size=nth % 7 + 1)).astype(
            "i4"
        ),
        "longs": rng.integers(-(2**63), 2**63, (2, 3)) >> rng.integers(64, size=(2, 3)),
        "floats": rng.random((2, 3), np.float32),
        "doubles": rng.random((nth % 3 + 1, 2)),
    }


def write(library, path, count, shards=1, names=FIELDS, page=32 << 10):
    writer = library.FileWriter(str(path), shards)
    writer.set_header_size(64 << 10)
    writer.set_page_size(page)
    writer.add_schema({name: FIELDS[name] for name in names}, "test")
    writer.write_raw_data([{name: row[name] for name in names} for row in map(sample, range(count))])
    writer.commit()
    return str(path) + ("" if shards == 1 else "0" * len(str(shards - 1)))


def plain_rows(library, path):
    return list(library.FileReader(path, 1).get_next())


def assert_same_datasets(path, **options):
    found, expected = (
        list(
            library.MindDataset(path, num_parallel_workers=1, shuffle=False, **options).create_dict_iterator(
                1, True
            )
        )
        for library in (fb, ds)
    )
    assert len(found) == len(expected) > 0
    for row, reference in zip(found, expected, strict=True):
        assert [(name, cell.dtype, cell.shape, cell.tobytes()) for name, cell in row.items()] == [
            (name, cell.dtype, cell.shape, cell.tobytes()) for name, cell in reference.items()
        ]


def assert_both_read(path, count, names=FIELDS):
    expected = [{name: row[name] for name in names} for row in map(sample, range(count))]
    for library in (ours, theirs):
        np.testing.assert_equal(plain_rows(library, path), expected)
    assert_same_datasets(path)


@BOTH
@pytest.mark.parametrize(
    ("names", "shards"),
    [(FIELDS, 1), (FIELDS, 4), (["id", "name"], 1), (["_ints"], 2), (["Bytes", "label"], 12)],
    ids=["all", "sharded", "no blobs", "no scalars", "one blob"],
)
def test_rows(tmp_path, library, names, shards):
    assert_both_read(write(library, tmp_path / "set", 600, shards, names), 600, names)


@BOTH
def test_empty_shards_and_the_index_alone(tmp_path, library):
    path = write(library, tmp_path / "set", 3, 5)
    assert_same_datasets(path)
    assert_same_datasets(path, columns_list=["name", "label"])


@BOTH
def test_the_other_library_appends(tmp_path, library):
    path = write(library, tmp_path / "set", 300)
    writer = (theirs if library is ours else ours).FileWriter.open_for_append(path)
    writer.write_raw_data([sample(nth) for nth in range(300, 700)])
    writer.commit()
    assert_both_read(path, 700)


@contextlib.contextmanager
def key_of(length):
    try:
        for library in (ours, theirs):
            library.set_enc_key("0123456789abcdefghijklmnopqrstuv"[:length])
        yield
    finally:
        for library in (ours, theirs):
            library.set_enc_key(None)


@BOTH
@pytest.mark.parametrize("key_bytes", [16, 24, 32])
def test_encrypted(tmp_path, library, key_bytes):
    with key_of(key_bytes):
        path = write(library, tmp_path / "set", 40)
        assert pathlib.Path(path).read_bytes().endswith(b"ENCRYPT")
        assert_both_read(path, 40)


def test_encrypted_records_that_straddle_two_chunks(tmp_path):
    with key_of(16):
        rows = plain_rows(ours, write(theirs, tmp_path / "set", 40, page=(64 << 20) - (65 << 10)))
    np.testing.assert_equal(rows, [sample(nth) for nth in range(40)])


@BOTH
def test_pages_of_categories(tmp_path, library):
    path = write(library, tmp_path / "set", 40, 2)
    found, expected = ours.MindPage(path, 1), theirs.MindPage(path, 1)
    assert found.candidate_fields == expected.candidate_fields
    for field in ("name", "label"):
        found.category_field = expected.category_field = field
        assert found.read_category_info() == expected.read_category_info()
        np.testing.assert_equal(found.read_at_page_by_id(1, 1, 5), expected.read_at_page_by_id(1, 1, 5))
    np.testing.assert_equal(found.read_at_page_by_name("10", 0, 9), expected.read_at_page_by_name("10", 0, 9))


@pytest.mark.parametrize("shard_id", range(3))
def test_shards_and_padding(tmp_path, shard_id):
    path = write(ours, tmp_path / "set", 7)
    assert_same_datasets(path, num_shards=3, shard_id=shard_id)
    padding = {"columns_list": list(FIELDS), "padded_sample": sample(99), "num_padded": 2}
    assert_same_datasets(path, num_shards=3, shard_id=shard_id, **padding)


@pytest.mark.parametrize("library", [fb, ds], ids=["forebay saves", "MindSpore saves"])
def test_save(tmp_path, library):
    columns = {
        "a/b": np.arange(12, dtype="u1").reshape(2, 2, 3),
        "c": np.float16([1, 2]),
        "d": ["x", "yz"],
        "e": [True, False],
    }
    library.NumpySlicesDataset(columns, shuffle=False).save(str(tmp_path / "set"))
    assert_same_datasets(str(tmp_path / "set"))
    assert fb.MindDataset(tmp_path / "set").output_types() == ["int32", "float32", str, "int32"]


def test_version_2_also_after_appending(tmp_path):
    if "FOREBAY_CORPUS" not in os.environ:
        pytest.skip("FOREBAY_CORPUS is not set")
    shutil.copytree(pathlib.Path(os.environ["FOREBAY_CORPUS"], "mindspore/testOldVersion"), tmp_path / "old")
    path = str(tmp_path / "old/aclImdb.mindrecord0")
    assert_same_datasets(path)
    rows = plain_rows(ours, path)
    writer = ours.FileWriter.open_for_append(path)
    writer.write_raw_data(rows)
    writer.commit()
    assert len(plain_rows(theirs, path)) == 2 * len(rows)
    assert_same_datasets(path)
