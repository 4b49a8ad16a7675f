"""What the fuzzers have found, each as the smallest input of its kind."""

import json
import re
import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import forebay as fb
from forebay import transforms, vision
from forebay.mindrecord import FileWriter
from helpers import run_script
from image_helpers import as_array, patched, tiff


def loaded(shape, *steps):
    column = {"name": "x", "dtype": "uint8", "shape": shape}
    source = {"op": "RandomDataset", "total_rows": 2, "columns": [column]}
    return fb.deserialize({"version": 1, "pipeline": [source, *steps]})


def mapped(*operations, outputs="abc"):
    return {"op": "map", "operations": operations, "input_columns": ["x"], "output_columns": [*outputs]}


UNIQUE = {"op": "Unique"}
HUGE_RESHAPE = {"op": "Reshape", "shape": [2**32, 2**32, 2**32]}


@pytest.mark.parametrize(
    ("shape", "step"),
    [
        ([2**63 + 1, 10, 0], mapped({"op": "TenCrop", "size": 3}, outputs="abcdefghij")),
        ([2**32, 2**32, 2**32, 0], mapped(UNIQUE)),
        ([None], mapped(HUGE_RESHAPE, UNIQUE)),
        ([None], mapped({"op": "Compose", "transforms": [HUGE_RESHAPE, UNIQUE]})),
    ],
)
def test_a_shape_that_no_tensor_can_have_is_refused(shape, step):
    with pytest.raises((RuntimeError, ValueError), match="too large"):
        loaded(shape, step)


def test_an_empty_array_with_huge_axes_is_refused():
    with pytest.raises(RuntimeError, match="too large"):
        transforms.Unique()(np.empty((2**31, 2**31, 0), np.uint8))


def test_a_tiff_tag_with_more_values_than_the_file_has_bytes_is_refused():
    file = tiff({256: 4, 257: 4, 258: 8, 259: 1, 262: 1}, bytes(16))
    assert vision.Decode()(as_array(file)).shape == (4, 4, 3)
    damaged = patched(file, struct.pack("<HH", 262, 3), 0, struct.pack("<I", 8_000_000))
    with pytest.raises(RuntimeError, match="more values than the file has bytes"):
        vision.Decode()(as_array(damaged))


def test_a_batch_is_not_sized_by_a_huge_shape_that_a_header_only_claims(tmp_path):
    path = tmp_path / "rows.mindrecord"
    writer = FileWriter(path)
    writer.set_header_size(16 << 10)
    writer.set_page_size(32 << 10)
    writer.add_schema({"x": {"type": "float32", "shape": [2, 2]}})
    writer.write_raw_data([{"x": np.ones((2, 2), np.float32)}] * 2)
    writer.commit()
    file = path.read_bytes()
    header = json.loads(file[8:][: struct.unpack_from("<Q", file)[0]])
    header["schema"][0]["schema"]["x"]["shape"] = [2**23, 2**23]
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + file[8 + len(text) :])
    with pytest.raises(RuntimeError, match="4 elements do not make"):
        list(fb.MindDataset(path, shuffle=False).batch(2).create_tuple_iterator(output_numpy=True))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_parquet_page_that_lacks_repetition_levels_is_not_skipped_for_ever(tmp_path, version):
    path = tmp_path / "lists.parquet"
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    pq.write_table(pa.table({"x": [[7]] * 50}), path, data_page_version=version, **options)
    # The run of 50 zeros, before that of the definition levels, becomes one of 20.
    levels = re.compile(rb"d\0(?=(\x02\0\0\0)?d\x03)")
    damaged, count = levels.subn(bytes([2 * 20, 0]), path.read_bytes())
    assert count == 1
    path.write_bytes(damaged)
    script = """
        step = {"op": "ParquetDataset", "dataset_files": sys.argv[1], "window_bytes": 1}
        data = fb.deserialize({"version": 1, "pipeline": [step, {"op": "skip", "count": 40}]})
        try:
            list(data)
        except RuntimeError as error:
            print(error)
    """
    assert "claims more values than it can have" in run_script(script, path)
