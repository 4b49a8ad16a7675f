"""TextFileDataset, CSVDataset, JsonLinesDataset and CLUEDataset."""

import bz2
import contextlib
import csv
import gzip
import io
import json
import math
import random

import numpy as np
import pytest

import forebay as fb
from test_records_files import rows, saved


@pytest.fixture
def read(tmp_path):
    return lambda source, content, **options: source(
        saved(tmp_path / "data", content), shuffle=False, **options
    )


CLEAN = {
    fb.TextFileDataset: ("café\n a b \n", [{"text": "café"}, {"text": " a b "}]),
    fb.CSVDataset: ('a,b\ncafé,"1,2"\nx,\n', [{"a": "café", "b": "1,2"}, {"a": "x", "b": ""}]),
    fb.JsonLinesDataset: ('{"a": "café"}\n{"a": "x"}\n', [{"a": "café"}, {"a": "x"}]),
}
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "cr-crlf": lambda text: text.replace("\n", "\r\r\n"),
    "no last line end": lambda text: text[:-1],
    "empty lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "ctrl-z": lambda text: text + "\x1a",
    "ctrl-z on the last line": lambda text: (text[:-1] + "\x1a").encode("utf-16"),
    "joined with byte order marks": lambda text: "".join("\ufeff" + line for line in text.splitlines(True)),
    "utf-16-le": lambda text: ("\ufeff" + text).encode("utf-16-le"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
}


@pytest.mark.parametrize("source", CLEAN)
@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_of_saving_makes_no_difference(read, source, way):
    text, expected = CLEAN[source]
    content = SAVED_AS[way](text)
    assert rows(read(source, content)) == expected
    assert rows(read(source, content).batch(2)) == [
        {name: [row[name] for row in expected] for name in expected[0]}
    ]
    assert (
        rows(read(source, gzip.compress(content.encode() if isinstance(content, str) else content)))
        == expected
    )


@pytest.mark.parametrize("source", CLEAN)
@pytest.mark.parametrize("encoding", ["latin-1", "ISO_8859_1", "cp1252", "gbk", "utf-16-le"])
def test_another_encoding_must_be_named(read, source, encoding):
    text, expected = CLEAN[source]
    assert rows(read(source, text.encode(encoding), encoding=encoding)) == expected
    with pytest.raises(RuntimeError, match=r"data(, line \d|: it is not UTF-8).*encoding"):
        rows(read(source, text.encode(encoding)))


@pytest.mark.parametrize("source", CLEAN)
def test_what_is_not_text_is_refused(read, source):
    with pytest.raises(RuntimeError, match="compressed with bzip2"):
        read(source, bz2.compress(CLEAN[source][0].encode()))
    with pytest.raises(RuntimeError, match="Git LFS pointer"):
        read(source, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    with pytest.raises(RuntimeError, match="rich text"):
        read(source, "{\\rtf1\\ansi words}")
    for tail in (bytes(100), "more\r\n".encode("utf-16-le")):
        with pytest.raises(RuntimeError, match=r"data, line \d"):
            rows(read(source, CLEAN[source][0].encode() + tail).batch(100))
    with pytest.raises(ValueError, match="'klingon' is not an encoding"):
        read(source, CLEAN[source][0], encoding="klingon")


@pytest.mark.parametrize("source", CLEAN)
def test_a_gzipped_file_that_is_cut_is_an_error(read, source):
    whole = gzip.compress(CLEAN[source][0].encode())
    for length in range(3, len(whole)):
        with pytest.raises(RuntimeError, match=r"data.*cut short"):
            rows(read(source, whole[:length]).on_error("skip"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_bad_line_is_named_and_can_be_skipped(read, pack):
    data = read(fb.TextFileDataset, pack(b"a\r\n\r\n\r\ncaf\xe9\r\nb"))
    with pytest.raises(RuntimeError, match="data, line 4: it is not valid UTF-8"):
        rows(data)
    with pytest.raises(RuntimeError, match="data, line 4: it is not valid UTF-8"):
        rows(data.batch(3))
    assert rows(data.on_error("skip")) == [{"text": "a"}, {"text": "b"}]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_long_lines_and_many_lines(read, pack):
    lines = ["é" * 300_000, *map(str, range(60_000))]
    data = read(fb.TextFileDataset, pack("\r\n".join(lines).encode()))
    assert rows(data.take(1)) == [{"text": lines[0]}]
    assert np.concatenate([text for (text,) in data.skip(1).batch(5000)]).tolist() == lines[1:]


def test_csv_is_read_as_python_reads_it(read):
    rng = random.Random(0)

    def cell():
        pieces = rng.choices(["a", " ", "é", '5" nail', ",", "\n", "\r\n", "\ufeff"], k=rng.randrange(4))
        if rng.random() < 0.5:
            return '"' + "".join(pieces).replace('"', '""') + '"'
        return "".join(piece for piece in pieces if piece not in ",\r\n")

    text = "a,b,c\n" + "".join(f"{cell()},{cell()},.\n.,{cell()},{cell()}\r\n" for _ in range(1000)).replace(
        "\n\ufeff", "\n."
    )
    assert rows(read(fb.CSVDataset, text)) == list(csv.DictReader(io.StringIO(text, newline="")))


def test_csv_column_defaults_give_types(read):
    text = '-12; 2.5 ;007;x\n"+3";nan;;y\n'
    options = {"field_delim": ";", "column_defaults": [1, math.nan, ""], "column_names": list("dcba")}
    [[d, c, b, a]] = read(fb.CSVDataset, text, **options).batch(2)
    assert (d.dtype, d.tolist(), b.tolist(), a.tolist()) == (np.int32, [-12, 3], ["007", ""], ["x", "y"])
    np.testing.assert_array_equal(c, np.array([2.5, np.nan], np.float32), strict=True)


@pytest.mark.parametrize(
    ("default", "cell"),
    [
        (0, "12abc"),
        (0, '"1,5"'),
        (0, "1.5"),
        (0, "1.000"),
        (0, ""),
        (0, "3000000000"),
        (0.0, '"1,5"'),
        (0.0, "1e60"),
    ],
)
def test_a_csv_cell_is_a_whole_number_or_an_error(read, default, cell):
    data = read(fb.CSVDataset, f'a,b\n"x\ny",1\nz,{cell}\n', column_defaults=["", default])
    with pytest.raises(RuntimeError, match="data, line 4: column 'b'"):
        rows(data)
    assert rows(data.on_error("skip")) == [{"a": "x\ny", "b": 1}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1;2\n", "field_delim"),
        ("a\tb\n1\t2\n", "field_delim"),
        ("Report\n\na,b\n1,2\n", "skip_lines"),
        ("Report,,\na,b,c\n1,2,3\n", "skip_lines"),
        ("Report,\na,b\n1,2\n", "skip_lines"),
        ("Report,\n,\na,b\n1,2\n", "skip_lines"),
        ("a,b,\n1,2,\n1,2,3\n", "line 3: it has 3 fields"),
        ("name;price, EUR\nx;2,5\n", "field_delim"),
        ("sep=;\na;b\n1;2\n", "says that ';' separates"),
        ("# Exported today\n# by me\na,b\n1,2\n3,4\n", "skip_lines"),
        ("Report,,\nof today,,\na,b,c\n1,2,3\n", "skip_lines"),
        ("5.1,setosa\n4.9,virginica\n", "looks like a row"),
        ("0,good\n1,bad\n", "looks like a row"),
        ("a.jpg,1\nb.jpg,0\nc.jpg,1\n", "looks like a row"),
        ("a,b\n1,2\na,b\n3,4\n", "line 3: it is a header"),
        ("\ufeff,b\n1,2\n\ufeff,b\n3,4\n", "line 3: it is a header"),
        ('a,b\n1,2\n\ufeff"3",4\n', "line 3: it starts with a byte order mark"),
        ('a,b\n"Yes" he said,2\n', "line 2: text follows the closing quote"),
        ('a,b\n1,"say \\"hi\\""\n', "line 2: text follows the closing quote"),
        ('a,b\n1,"stray\n2,x\n3,"another\n', "line 2: text follows the closing quote"),
        ("a,a\n1,2\n", "field 2 of the header"),
        ("a,b\n1,2\n1,2,3\n", "line 3: it has 3 fields"),
        ("a,b\n1,2\n1", "line 3: it has 1 fields"),
        ('a,b\n1,2\n3,"cut\nshort', "line 3: a quoted field is never closed"),
    ],
)
def test_a_doubtful_csv_file_names_the_cause(read, text, message):
    with pytest.raises(RuntimeError, match=message):
        rows(read(fb.CSVDataset, text))


@pytest.mark.parametrize(
    "text",
    [
        'sep=,\r\nn,s\r\n1,"x,"\r\n2,y\r\n',
        '"sep=,"\nn,s\n1,"x,"\n2,y\n'.encode("utf-16"),
        'n, s\n1,  "x,"\n2, y\n',
        ' n ,s \n1,"x," \n2,y\n',
        'n,s,,,\n1,"x,",,,\n2,y,\n,,,,\n',
        'n,s\n1.0,"x,"\n2.0,y\n',
    ],
    ids=["sep", "quoted sep", "spaced", "padded", "empty columns", "whole floats"],
)
def test_csv_as_people_write_it(read, text):
    data = read(fb.CSVDataset, text, column_defaults=[0])
    assert rows(data) == [{"n": 1, "s": "x,"}, {"n": 2, "s": "y"}]
    assert rows(data.batch(2)) == [{"n": [1, 2], "s": ["x,", "y"]}]


@pytest.mark.parametrize(
    "text",
    ["0,1\n0,1\n", "0,1,label\n1,0,x\n", "land,2019,2020\nx,1,2\n", "word\nword\n", 'a,"b, c"\n1, 2\n'],
)
def test_unusual_csv_headers_are_headers(read, text):
    assert rows(read(fb.CSVDataset, text)) == list(csv.DictReader(io.StringIO(text)))


def test_a_header_is_no_row_under_column_names(read):
    data = read(fb.CSVDataset, "a,b\n1,2\n", column_names=["a", "b"])
    with pytest.raises(RuntimeError, match=r"line 1: it is a header.*skip_lines"):
        rows(data)
    assert rows(data.skip(1)) == [{"a": "1", "b": "2"}]


def test_literal_quotes(read):
    text = 'a\tb\n"Yes," he said\t"stray\nx\t"y"\n'
    expected = list(csv.DictReader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE))
    assert rows(read(fb.CSVDataset, text, field_delim="\t", literal_quotes=True)) == expected


def test_csv_from_a_spreadsheet(read):
    text = '"Report,\n,\na,b\n,\n1,2\n , \n"",""\n'
    expected = list(csv.DictReader(text.splitlines()[2:]))
    assert (rows(read(fb.CSVDataset, text, skip_lines=1)), len(expected)) == (expected, 4)
    assert rows(read(fb.CSVDataset, ",a\n0,x\n")) == [{"Unnamed: 0": "0", "a": "x"}]
    assert rows(read(fb.CSVDataset, "a,b,\n1,,\n2,\n")) == [{"a": "1", "b": ""}, {"a": "2", "b": ""}]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_csv_rows_of_empty_cells_count_except_at_the_end(read, delimiter):
    text, empty = ",\n1,2\n\n,\n3,4\n,\n , \n,".replace(",", delimiter), {"a": "", "b": ""}
    expected = [empty, {"a": "1", "b": "2"}, empty, {"a": "3", "b": "4"}]
    assert rows(read(fb.CSVDataset, text, field_delim=delimiter, column_names=["a", "b"])) == expected
    assert rows(read(fb.CSVDataset, f"{delimiter}\na{delimiter}b\n{text}", field_delim=delimiter)) == expected


def test_csv_files_are_matched_by_their_headers(tmp_path):
    files = [saved(tmp_path / "1", "a,b\n1,2\n"), saved(tmp_path / "2", "b,a\n4,3\n")]
    assert rows(fb.CSVDataset(files, shuffle=False).project("b")) == [{"b": "2"}, {"b": "4"}]
    with pytest.raises(RuntimeError, match="3, line 1: the header is"):
        fb.CSVDataset([*files, saved(tmp_path / "3", "a,c\n5,6\n")])


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_json_values_arrive_unchanged(read):
    records = [
        {"id": 2**63 - 1, "x": 1, "ok": True, "é": 'a"\\\n😀', "grid": [[1, 2], [3, 4]], "tags": []},
        {"tags": ["a", "b"], "grid": [[5]], "é": "NaN", "ok": False, "x": 0.1, "id": -1},
        {"id": 0, "x": -math.inf, "ok": True, "é": "", "grid": [], "tags": ["c"]},
    ]
    data = read(fb.JsonLinesDataset, json_lines(records))
    assert data.get_col_names() == list(records[0])
    assert data.output_types()[:3] == [np.int64, np.float64, np.bool_]
    assert rows(data) == records
    assert math.isnan(rows(read(fb.JsonLinesDataset, json_lines([{"x": math.nan}])))[0]["x"])
    assert rows(read(fb.JsonLinesDataset, json_lines([{"x": 1}, {"x": 2**64 - 1}])))[1] == {"x": 2**64 - 1}


def test_json_that_is_no_array_comes_as_text(read):
    record = {"meta": {"id": 3}, "turns": [{"role": "user"}], "ragged": [[1], [2, 3]], "mixed": [1, "a"]}
    [row] = rows(read(fb.JsonLinesDataset, json_lines([record])))
    assert {name: json.loads(text) for name, text in row.items()} == record
    assert rows(read(fb.JsonLinesDataset, json_lines([record]), columns_list=["meta.id"])) == [{"meta.id": 3}]


@pytest.mark.parametrize(
    ("usual", "odd"),
    [(1, 2.5), (1, "2"), (1, True), (1, None), (1, [1]), (1, 2**70), ("a", 1), (0.5, 2**53 + 1), ([1], 1)],
)
def test_a_json_field_that_changes_its_type_is_never_coerced(read, usual, odd):
    data = read(fb.JsonLinesDataset, json_lines([{"x": usual}]) * 49_999 + json_lines([{"x": odd}]))
    with pytest.raises(RuntimeError, match="data, line 50000: field 'x'"):
        rows(data.skip(49_990))


def test_json_dtypes_and_fill_values(read):
    text = json_lines([{"a": 1, "b": None}, {"c": [1]}])
    options = {"dtypes": {"a": np.float32}, "fill_values": {"a": math.inf, "b": "none", "c": []}}
    data = read(fb.JsonLinesDataset, text, **options)
    assert rows(data) == [{"a": 1.0, "b": "none", "c": []}, {"a": math.inf, "b": "none", "c": [1]}]
    assert data.output_types()[0] == np.float32
    with pytest.raises(ValueError, match="fill value is not valid for field 'a'"):
        read(fb.JsonLinesDataset, text, fill_values={"a": "text"})
    with pytest.raises(ValueError, match="names 'z'"):
        read(fb.JsonLinesDataset, text, dtypes={"z": int})


@pytest.mark.parametrize(
    "line",
    [
        '{"x": 1',
        '{"x": "a\\',
        '{"x": 1} {"x": 2}',
        "{'x': 1}",
        '{"x": 01}',
        '{"x": 1,}',
        "[1]",
        "[" * 100_000,
    ],
    ids=range(8),
)
def test_a_broken_json_line_is_a_bad_sample(read, line):
    data = read(fb.JsonLinesDataset, f'{line}\n{{"x": 7}}\n')
    with pytest.raises(RuntimeError, match=r"data, line 1: .*JSON"):
        rows(data)
    assert rows(data.on_error("skip")) == [{"x": 7}]


@pytest.mark.parametrize(
    ("value", "indent", "cause"),
    [([{"x": 1}], 1, "one JSON array"), ([{"x": 1}], None, "one JSON array"), ({"x": 1}, 1, "indented JSON")],
)
def test_other_json_is_refused_on_opening(read, value, indent, cause):
    with pytest.raises(RuntimeError, match=f"line 1: .*{cause}"):
        read(fb.JsonLinesDataset, json.dumps(value, indent=indent))


def test_json_keys_are_matched_as_python_matches_them(read):
    text = '{"a": 1, "\\u0061": 2, "b.c": 3, "b": {"c": 4, "d": 5}}'
    data = read(fb.JsonLinesDataset, text, columns_list=["b.d", "a", "b.c"])
    assert rows(data) == [{"b.d": 5, "a": json.loads(text)["a"], "b.c": 3}]


def test_clue_fields(read):
    target = {"span1_index": 0, "span1_text": "小明", "span2_index": 4, "span2_text": "他"}
    plain = {"idx": 1, "text": "小明呢", "label": "true"}
    text = json_lines([{"target": target, **plain}])
    assert rows(read(fb.CLUEDataset, text, task="WSC")) == [target | plain]
    with pytest.raises(RuntimeError, match="line 1: field 'abst': it is missing"):
        rows(read(fb.CLUEDataset, text, task="CSL"))
    for wrong in ({"task": "OCNLI"}, {"usage": "dev"}):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            read(fb.CLUEDataset, text, **wrong)


def test_batches_of_any_csv_fields_are_as_python_reads_them(read):
    rng = random.Random(0)
    pieces = ["a", "é", " ", '"', '""', ",", "long enough to need several words of eight bytes", '"\r\n"']
    lines = ("x" + "".join(rng.choices(pieces, k=rng.randrange(7))) + "\n" for _ in range(7000))
    kept = []
    for line in lines:
        with contextlib.suppress(csv.Error):
            first, *rest = csv.reader(io.StringIO(line + "end", newline=""), strict=True)
            kept += [(line, first)] * (len(first) == 2 and rest == [["end"]])
    assert len(kept) > 900
    data = (
        read(fb.CSVDataset, "a,b\n" + "".join(line for line, _ in kept)).project(["b", "a"]).batch(len(kept))
    )
    assert "by columns" in data.explain()
    assert rows(data) == [{"b": [row[1] for _, row in kept], "a": [row[0] for _, row in kept]}]


def test_a_bad_cell_fails_its_batch_as_it_does_row_by_row(read):
    content = "n,x\n" + "".join(f"{nth if nth != 700 else '7e2'},{nth / 8}\n" for nth in range(1000))
    data = read(fb.CSVDataset, content, column_defaults=[0, 0.0]).batch(300)
    with pytest.raises(RuntimeError, match=r"data, line 702: column 'n' is int32"):
        rows(data)
    kept = [nth for nth in range(1000) if not 600 <= nth < 900]
    assert [x for batch in rows(data.on_error("skip")) for x in batch["x"]] == [nth / 8 for nth in kept]
