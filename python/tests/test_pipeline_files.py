"""Pipeline files as people save and edit them."""

import json

import pytest

import forebay as fb

SOURCE = {
    "op": "RandomDataset",
    "total_rows": 5,
    "columns": [{"name": "größe", "dtype": "int8", "shape": []}],
}
TEXT = json.dumps({"version": 1, "pipeline": [SOURCE, {"op": "take", "count": 3}]}, ensure_ascii=False)


def load(folder, content):
    (folder / "pipeline.json").write_bytes(content)
    return fb.deserialize(json_filepath=folder / "pipeline.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_gives_the_clean_pipeline(tmp_path, encoding):
    data = load(tmp_path, TEXT.encode(encoding))
    assert (data.get_col_names(), len(data)) == (["größe"], 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.encode("cp1252"), "not UTF-8"),
        (TEXT.replace('"count": 3', '"count": 3, "count": 4').encode(), '"count" is given twice at line 1'),
        (TEXT.replace('"version": 1', '"version": "1"').encode(), 'must be an integer, not "1"'),
    ],
)
def test_anything_ambiguous_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, content)


def test_a_file_past_the_limit_is_refused(tmp_path):
    usual = fb.config.get_max_line_bytes()
    fb.config.set_max_line_bytes(100)
    try:
        with pytest.raises(ValueError, match="too long for a pipeline; raise max_line_bytes"):
            load(tmp_path, TEXT.encode())
    finally:
        fb.config.set_max_line_bytes(usual)
