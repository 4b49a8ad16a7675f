"""Schema files as people write them."""

import json

import numpy as np
import pytest

import forebay as fb

TEXT = """{"datasetType": "TF", "numRows": 3, "columns": {
    "y": {"type": "string", "rank": 0},
    "x": {"type": "float32", "rank": 2, "shape": [4, 5], "t_impl": "flex"}}}"""
COLUMNS = [{"name": "x", "type": "float32", "shape": [4, 5]}, {"name": "y", "type": "str", "shape": []}]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "schema.json").write_bytes(text.encode(encoding))
    return fb.Schema(tmp_path / "schema.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_gives_its_columns_sorted(tmp_path, encoding):
    schema = read(tmp_path, TEXT.replace("\n", "\r\n"), encoding)
    assert (schema.columns, schema.num_rows) == (COLUMNS, 3)


def test_a_schema_is_written_with_mindspores_types_and_read_again(tmp_path):
    text = read(tmp_path, TEXT).to_json()
    assert [column["type"] for column in json.loads(text)["columns"]] == ["float32", "string"]
    assert read(tmp_path, text).columns == COLUMNS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"shape"', '"Shape"', "column 'x' has the key 'Shape', which must be spelt 'shape'"),
        ('"numRows"', '"num_rows"', "must be spelt 'numRows'"),
        ('"columns"', '"fields"', "a schema needs columns"),
        ('"y"', '"x"', "'x' is given twice"),
        ('"rank": 0', '"rank": "1"', "the rank of column 'y' must be an integer"),
        ('"rank": 0', '"rank": 10000000000', "the rank of column 'y' must be from 0 to 32"),
        ('"float32"', '"float"', "the type of column 'x' must be one of"),
        ('"string"', '"STRING"', "the type of column 'y' must be one of"),
        ('"numRows": 3', '"numRows": "3"', "numRows must be an integer"),
        ("[4, 5]", "20", "the shape of column 'x' must be a list"),
        ('{"type": "string", "rank": 0}', '"string"', "column 'y' must be a dict with type"),
    ],
)
def test_a_slip_is_named_with_its_file(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=f"cannot read the schema schema.json: .*{message}"):
        read(tmp_path, TEXT.replace(old, new))


def test_a_name_is_used_once():
    schema = fb.Schema()
    schema.add_column("x", np.int8)
    with pytest.raises(RuntimeError, match="has a column 'x' already"):
        schema.parse_columns([{"name": "y", "type": "int8"}, {"name": "x", "type": "int8"}])
    assert schema.columns == [{"name": "x", "type": "int8", "shape": [-1]}]
