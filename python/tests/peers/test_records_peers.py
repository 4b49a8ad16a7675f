"""The record formats in forebay and in MindSpore."""

import gzip
import json
import os
import zlib

import mindspore.dataset as ds
import pytest

import forebay as fb
from test_records_files import saved, tfrecord

IN_ORDER = {"shuffle": False, "num_parallel_workers": 1}
RECORDS = [{"z": [nth, 300, -3, 4], "a": [nth / 2], "m": [b"abcd"], "label": [nth % 2]} for nth in range(7)]


def assert_same(build):
    def seen(data):
        rows = data.create_tuple_iterator(num_epochs=1, output_numpy=True)
        cells = [[(cell.dtype, cell.shape, cell.tolist()) for cell in row] for row in rows]
        return data.get_col_names(), data.get_dataset_size(), cells

    assert seen(build(fb)) == seen(build(ds))


@pytest.mark.parametrize("options", [{}, {"columns_list": ["z", "a"]}, {"num_samples": 5}])
def test_tfrecord_without_a_schema(tmp_path, options):
    files = [saved(tmp_path / "2", tfrecord(RECORDS[:4])), saved(tmp_path / "1", tfrecord(RECORDS[4:]))]
    assert_same(lambda api: api.TFRecordDataset(files, **options, **IN_ORDER))


@pytest.mark.parametrize(
    "columns",
    [
        [("z", "int64", [2, 2]), ("a", "float32", [1])],
        [("z", "int16", [-1, 2]), ("label", "int32", [])],
        [("z", "float32"), ("a", "float64"), ("label", "bool")],
        [("m", "string")],
        [("m", "string", [])],
        [("m", "uint8", [2, 2])],
    ],
)
def test_tfrecord_with_a_schema(tmp_path, columns):
    def build(api):
        schema = api.Schema()
        for column in columns:
            schema.add_column(*column)
        return api.TFRecordDataset(saved(tmp_path / "data", tfrecord(RECORDS)), schema, **IN_ORDER)

    assert_same(build)


def test_tfrecord_with_a_schema_file(tmp_path):
    columns = {"z": {"type": "int64", "rank": 2, "shape": [2, 2]}, "a": {"type": "float32", "rank": 0}}
    schema = saved(
        tmp_path / "schema.json", json.dumps({"datasetType": "TF", "numRows": 3, "columns": columns})
    )
    path = saved(tmp_path / "data", tfrecord(RECORDS))
    assert_same(lambda api: api.TFRecordDataset(path, schema, **IN_ORDER))


@pytest.mark.parametrize(("name", "compress"), [("GZIP", gzip.compress), ("ZLIB", zlib.compress)])
def test_compressed_tfrecord(tmp_path, name, compress):
    path = saved(tmp_path / "data", compress(tfrecord(RECORDS)))
    assert_same(lambda api: api.TFRecordDataset(path, compression_type=name, **IN_ORDER))


def test_text(tmp_path):
    files = [saved(tmp_path / "2", "a\n\n  \n b \n中文"), saved(tmp_path / "1", "first\n")]
    assert_same(lambda api: api.TextFileDataset(files, **IN_ORDER))
    ours, theirs = (
        api.TextFileDataset(files, num_shards=3, shard_id=2).get_dataset_size() for api in (fb, ds)
    )
    assert ours == theirs


@pytest.mark.parametrize(
    "options",
    [{}, {"column_names": ["c", "a", "b"]}, {"column_defaults": [1, 1.0, ""]}, {"column_defaults": [1.0]}],
)
def test_csv(tmp_path, options):
    path = saved(tmp_path / "data", 'z|y|x\n1|2.5|"x|""y""\nz"\n-3|4|\n')
    assert_same(lambda api: api.CSVDataset(path, "|", **options, **IN_ORDER))


@pytest.mark.skipif("FOREBAY_CORPUS" not in os.environ, reason="it needs FOREBAY_CORPUS")
@pytest.mark.parametrize("task", ["AFQMC", "TNEWS", "IFLYTEK", "CMNLI", "WSC", "CSL"])
@pytest.mark.parametrize(("usage", "name"), [("train", "train"), ("test", "test"), ("eval", "dev")])
def test_clue(task, usage, name):
    path = f"{os.environ['FOREBAY_CORPUS']}/mindspore/testCLUE/{task.lower()}/{name}.json"
    assert_same(lambda api: api.CLUEDataset(path, task, usage, **IN_ORDER))


@pytest.mark.parametrize(
    ("name", "options", "exception"),
    [
        ("TFRecordDataset", {"compression_type": "LZ4"}, ValueError),
        ("TFRecordDataset", {"num_shards": 2}, RuntimeError),
        ("TFRecordDataset", {"num_samples": -1}, ValueError),
        ("TextFileDataset", {"num_shards": 2, "shard_id": 2}, ValueError),
        ("TextFileDataset", {"shuffle": "yes"}, TypeError),
        ("CSVDataset", {"field_delim": "ab"}, ValueError),
        ("CSVDataset", {"field_delim": '"'}, ValueError),
        ("CSVDataset", {"column_defaults": [None]}, TypeError),
        ("CLUEDataset", {"task": "OTHER"}, ValueError),
    ],
)
@pytest.mark.parametrize("api", [fb, ds])
def test_wrong_arguments(tmp_path, api, name, options, exception):
    with pytest.raises(exception):
        getattr(api, name)(saved(tmp_path / "data", "a\n1\n"), **options)
