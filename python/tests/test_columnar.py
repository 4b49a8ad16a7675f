"""ParquetDataset and ArrowDataset, held to pyarrow, which writes every file here."""

import functools
import io
import json
import math
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import forebay as fb
from helpers import column, run_script


def write_parquet(table, path, rows=None, **options):
    pq.write_table(table, path, row_group_size=rows, **options)
    return functools.partial(fb.ParquetDataset, shuffle=False)


def write_arrow(new, compression, table, path, rows=None):
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, max_chunksize=rows)
    return functools.partial(fb.ArrowDataset, shuffle=False)


WRITERS = {
    "parquet": write_parquet,
    "file": functools.partial(write_arrow, pa.ipc.new_file, None),
    "stream": functools.partial(write_arrow, pa.ipc.new_stream, None),
    "lz4 file": functools.partial(write_arrow, pa.ipc.new_file, "lz4"),
    "zstd stream": functools.partial(write_arrow, pa.ipc.new_stream, "zstd"),
}


@pytest.fixture(params=WRITERS)
def write(request):
    """Writes a table, and returns what opens it."""
    return WRITERS[request.param]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.data"


def lists(data):
    rows = [[cell.tolist() for cell in row] for row in data]
    return dict(zip(data.get_col_names(), map(list, zip(*rows, strict=True)), strict=True))


def tokens(count):
    lengths = np.random.default_rng(0).choice([0, 1, 3, 40, 700], count, p=[0.1, 0.1, 0.3, 0.48, 0.02])
    ids = [list(range(row, row + length)) for row, length in enumerate(lengths)]
    return pa.table({"id": range(count), "tokens": ids, "text": [f"row {row % 50}" for row in range(count)]})


IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
NUMBERS = [
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
]


@pytest.mark.parametrize("window_bytes", [None, 20_000])
def test_every_type_has_the_values_that_were_written(write, path, window_bytes):
    rows = range(37)
    texts, ragged = ["é" * (row % 20) for row in rows], [list(range(row % 4)) for row in rows]
    grids = [[[row, 1], [2, 3], [4, 5]][: row % 4] for row in rows]
    columns = {name: pa.array(np.arange(37).astype(name)) for name in NUMBERS} | {
        "flag": pa.array([row % 3 == 0 for row in rows]),
        "flags": pa.array([[row % 3 == 0] * (row % 5) for row in rows]),
        "text": pa.array(texts),
        "large_text": pa.array(texts, pa.large_string()),
        "category": pa.array(texts).dictionary_encode(),
        "words": pa.array([texts[: row % 3] for row in rows]),
        "blobs": pa.array([[b"\xffa"] * (row % 3) for row in rows]),
        "list": pa.array(ragged, pa.list_(pa.int32())),
        "large_list": pa.array(ragged, pa.large_list(pa.float32())),
        "fixed": pa.array([[row, 2] for row in rows], pa.list_(pa.int16(), 2)),
        "nested": pa.array(grids),
        "boxes": pa.array(grids, pa.list_(pa.list_(pa.float64(), 2))),
    }
    table = pa.table(columns)
    data = write(table, path, 30)(path, window_bytes=window_bytes)
    assert lists(data) == table.to_pydict()
    first = next(data.create_dict_iterator())
    assert [first[name].dtype.name for name in NUMBERS] == NUMBERS
    assert (first["boxes"].shape, first["nested"].shape, first["fixed"].shape) == ((0, 2), (0, 0), (2,))


def test_views(write, path):
    texts = ["", "short", "a text that is too long to lie in its view"] * 4
    items = pa.array(range(6))
    table = pa.table(
        {
            "text": pa.array(texts, pa.string_view()),
            "blob": pa.array([text.encode() for text in texts], pa.binary_view()),
            "view": pa.ListViewArray.from_arrays([4, 0, 1] * 4, [2, 3, 0] * 4, items),
            "large_view": pa.LargeListViewArray.from_arrays([4, 0, 1] * 4, [2, 3, 0] * 4, items),
        }
    )
    expected = table.to_pydict() | {"blob": [list(text.encode()) for text in texts]}
    assert lists(write(table, path, 5)(path)) == expected


def test_binary_values_times_and_tensors(write, path):
    cubes = np.arange(12, dtype=np.float32).reshape(2, 2, 3)
    table = pa.table(
        {
            "blob": [b"a\0", b""],
            "large": pa.array([b"", b"b"], pa.large_binary()),
            "hash": pa.array([b"ab", b"cd"], pa.binary(2)),
            "day": pa.array([1, 2], pa.date32()),
            "time": pa.array([3, 4], pa.timestamp("us")),
            "cube": pa.FixedShapeTensorArray.from_numpy_ndarray(cubes),
        }
    )
    data = write(table, path)(path)
    assert lists(data) == {
        "blob": [[97, 0], []],
        "large": [[], [98]],
        "hash": [[97, 98], [99, 100]],
        "day": [1, 2],
        "time": [3, 4],
        "cube": cubes.tolist(),
    }
    assert [dtype.name for dtype in data.output_types()] == ["uint8"] * 3 + ["int32", "int64", "float32"]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 0, 2)])
def test_a_tensor_has_its_axes_in_the_order_that_its_type_gives(write, path, order):
    stored = np.arange(120, dtype=np.int16).reshape(5, 2, 3, 4)
    kind = pa.fixed_shape_tensor(pa.int16(), [2, 3, 4], permutation=list(order))
    cubes = pa.ExtensionArray.from_storage(kind, pa.FixedSizeListArray.from_arrays(stored.ravel(), 24))
    data = write(pa.table({"cube": cubes}), path)(path)
    expected = [cube.transpose(order).tolist() for cube in stored]
    assert lists(data) == {"cube": expected}
    assert lists(data.batch(5)) == {"cube": [expected]}


def test_structs_and_maps_become_columns(write, path):
    table = pa.table(
        {
            "meta": [{"size": {"w": 1, "h": 2}, "name": "a"}, {"size": {"w": 3, "h": 4}, "name": "b"}],
            "tags": pa.array([[("k", 1), ("l", 2)], []], pa.map_(pa.string(), pa.int8())),
            "objects": [[{"box": [1, 2], "kind": 7}, {"box": [3, 4], "kind": 8}], []],
        }
    )
    dataset = write(table, path)
    expected = {
        "meta.size.w": [1, 3],
        "meta.size.h": [2, 4],
        "meta.name": ["a", "b"],
        "tags.key": [["k", "l"], []],
        "tags.value": [[1, 2], []],
        "objects.box": [[[1, 2], [3, 4]], []],
        "objects.kind": [[7, 8], []],
    }
    assert lists(dataset(path)) == expected
    assert dataset(path, ["objects.kind", "meta.size"]).get_col_names() == [
        "objects.kind",
        "meta.size.w",
        "meta.size.h",
    ]
    for name, values in expected.items():
        assert column(dataset(path).project(name)) == values


def test_hugging_face_images(write, path):
    pixels = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    images = [{"bytes": file.getvalue(), "path": None}, {"bytes": None, "path": "b.png"}, None]
    dataset = write(pa.table({"image": pa.array(images, IMAGE), "label": [5, 6, 7]}), path)
    data = dataset(path).map(fb.vision.Decode(), "image")
    assert lists(data.on_error("skip")) == {"image": [pixels.tolist()], "label": [5]}
    with pytest.raises(RuntimeError, match=r"row 1 of .*table.data: column 'image' has no bytes"):
        list(data)
    assert column(dataset(path, "image.path", fill_values={"image.path": "?"})) == ["?", "b.png", "?"]


@pytest.mark.parametrize(
    ("values", "kind", "fill", "filled"),
    [
        ([1, 2, None, 4], pa.int16(), -1, -1),
        ([1, 2, None, 4], pa.uint64(), 2**64 - 1, 2**64 - 1),
        ([1.5, 2.5, None, 4.5], pa.float32(), -math.inf, -math.inf),
        ([True, False, None, False], pa.bool_(), True, True),
        (["a", "b", None, ""], pa.string(), "none", "none"),
        (["a", "b", None, "a"], pa.dictionary(pa.int8(), pa.string()), "", ""),
        ([[1], [], None, [2, 3]], pa.list_(pa.int8()), 9, []),
        ([[1], [], [4, None], [2, 3]], pa.list_(pa.int8()), 9, [4, 9]),
        ([[[1]], [], [[4], [None]], [[2, 3]]], pa.list_(pa.list_(pa.int8())), 9, [[4], [9]]),
        ([[1, 2], [3, 4], [5, None], [7, 8]], pa.list_(pa.int8(), 2), 9, [5, 9]),
        ([[b"a"], [], [None], [b"b"]], pa.list_(pa.binary()), b"\xff", [b"\xff"]),
    ],
)
def test_a_null_is_an_error_or_the_fill_value(write, path, values, kind, fill, filled):
    dataset = write(pa.table({"x": pa.array(values, kind)}), path)
    for window_bytes in (None, 1):
        with pytest.raises(RuntimeError, match=r"row 2 of .*table.data: column 'x' has a null"):
            list(dataset(path, window_bytes=window_bytes))
        assert column(dataset(path, window_bytes=window_bytes).on_error("skip")) == values[:2] + values[3:]
        data = dataset(path, fill_values={"x": fill}, window_bytes=window_bytes)
        assert column(data) == [*values[:2], filled, values[3]]


def test_a_null_struct_or_fixed_list_is_filled_throughout(path):
    table = pa.table({"s": [{"a": 1}, None], "f": pa.array([[1, 2], None], pa.list_(pa.int8(), 2))})
    data = WRITERS["file"](table, path)(path, fill_values={"s.a": 7, "f": 9})
    assert lists(data) == {"s.a": [1, 7], "f": [[1, 2], [9, 9]]}


@pytest.mark.parametrize("fills", [{"x": 1.5}, {"x": 300}, {"x": math.nan}, {"x": "0"}, {"t": 0}, {"y": 0}])
def test_a_fill_value_that_does_not_fit_is_refused(path, fills):
    dataset = write_parquet(pa.table({"x": pa.array([1], pa.uint8()), "t": ["a"]}), path)
    with pytest.raises(ValueError, match=f"column '{next(iter(fills))}'"):
        dataset(path, fill_values=fills)


def test_inner_lists_of_several_lengths_are_a_bad_sample(path):
    data = write_parquet(pa.table({"x": [[[1], [2]], [[1], [2, 3]]]}), path)(path)
    with pytest.raises(RuntimeError, match=r"row 1 of .*column 'x' has inner lists of 1 and of 2"):
        list(data)


def test_a_type_without_a_tensor_must_be_left_out(write, path):
    dataset = write(pa.table({"price": pa.array([1], pa.decimal128(20)), "no": [None], "x": [2]}), path)
    with pytest.raises(RuntimeError, match=r"table.data: no tensor can hold column 'price'.*columns_list"):
        dataset(path)
    assert column(dataset(path, "x")) == [2]
    with pytest.raises(RuntimeError, match=r"no column 'prise'.*did you mean 'price'"):
        dataset(path, "prise")


def test_shards_are_matched_by_name(write, tmp_path):
    first = pa.table({"a": [1], "b": ["x"], "s": [{"p": 1, "q": 2}]})
    write(first, tmp_path / "0.part")
    write(first.slice(0, 0), tmp_path / "1.part")
    other = {"s": [{"q": 4, "p": 3}], "b": pa.array(["y"], pa.large_string()), "a": [2]}
    dataset = write(pa.table(other), tmp_path / "2.part")
    assert lists(dataset(tmp_path / "*.part")) == {"a": [1, 2], "b": ["x", "y"], "s.p": [1, 3], "s.q": [2, 4]}
    assert column(dataset([tmp_path / "2.part", str(tmp_path / "0.part")], "a")) == [2, 1]
    with pytest.raises(RuntimeError, match=r"1.part has no rows"):
        dataset(tmp_path / "1.part")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"x": [1]}, "it lacks column 't'"),
        ({"x": [1], "t": pa.array([1], pa.duration("s")), "u": [1]}, "it has column 'u'"),
        ({"x": [1], "t": [1.5]}, r"column 't' is float64\[\]"),
        ({"x": [1], "t": [[1]]}, r"column 't' is int64\[\?\]"),
        ({"x": [1], "t": pa.array([1], pa.duration("ms"))}, r"column 't' is .*Duration\(ms\)"),
    ],
)
def test_shards_that_differ_are_refused(tmp_path, other, message):
    write_parquet(pa.table({"x": [0], "t": pa.array([1], pa.duration("s"))}), tmp_path / "a")
    dataset = write_parquet(pa.table(other), tmp_path / "b")
    with pytest.raises(RuntimeError, match=f"/b: {message}"):
        dataset(tmp_path / "*")
    assert column(dataset(tmp_path / "*", "x")) == [0, 1]


def test_two_columns_of_one_name_are_refused(write, path):
    dataset = write(pa.table([[1], [2], [3]], names=["a", "a", "b"]), path)
    with pytest.raises(RuntimeError, match="two columns are named 'a'"):
        dataset(path)
    assert column(dataset(path, "b")) == [3]


@pytest.mark.parametrize("deltas", [False, True])
def test_a_stream_may_change_its_dictionary(path, deltas):
    words = [["a"], ["a", "b"], ["a", "b", "c"], ["z"]]
    arrays = [pa.DictionaryArray.from_arrays([len(known) - 1], known) for known in words]
    batches = [pa.record_batch({"x": array}) for array in arrays]
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=deltas)
    with pa.ipc.new_stream(path, batches[0].schema, options=options) as writer:
        for batch in batches:
            writer.write_batch(batch)
    assert column(fb.ArrowDataset(path, sampler=[2, 0, 3, 1, 2])) == list("cazbc")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False, "compression": "zstd"},
        {"dictionary_pagesize_limit": 2000, "compression": "gzip"},
        {"data_page_version": "2.0", "compression": "lz4"},
        {"write_page_index": True, "compression": "none"},
    ],
)
def test_a_large_row_group_is_read_in_blocks_in_any_order(path, options):
    table = tokens(1000)
    table = table.append_column("pairs", pa.array([[[row, 1]] * (row % 9) for row in range(1000)]))
    write_parquet(table, path, data_page_size=500, write_batch_size=37, **options)
    assert lists(fb.ParquetDataset(path, shuffle=False, window_bytes=100_000)) == table.to_pydict()
    for window_bytes in (30_000, 300_000):
        shuffled = lists(fb.ParquetDataset(path, window_bytes=window_bytes))
        assert sorted(shuffled["id"]) == list(range(1000)) != shuffled["id"]
        assert shuffled == table.take(shuffled["id"]).to_pydict()


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["gzip", "brotli"])
@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_codecs_and_encodings_of_strings(path, version, codec, encoding):
    words = [f"word {row * row}" for row in range(300)]
    table = pa.table({"x": [words, [], words[:1]], "y": pa.array([None] * 3, pa.string())})
    encodings = dict.fromkeys(["x.list.element", "y"], encoding)
    options = {"data_page_version": version, "compression": codec, "column_encoding": encodings}
    dataset = write_parquet(table, path, use_dictionary=False, **options)
    assert encoding in pq.read_metadata(path).row_group(0).column(0).encodings
    assert lists(dataset(path, fill_values={"y": ""})) == {"x": table["x"].to_pylist(), "y": [""] * 3}


def test_a_row_group_with_more_than_2_gib_of_binary_values(path):
    # A dictionary keeps the file small. Without the stored schema, a reader sees plain binary values.
    blobs = pa.DictionaryArray.from_arrays(np.arange(2200) % 2, [b"a" * 2**20, b"b" * 2**20])
    pq.write_table(
        pa.table({"x": blobs}),
        path,
        store_schema=False,
        write_statistics=False,
        dictionary_pagesize_limit=2**23,
    )
    assert (pq.read_schema(path).types, pq.read_metadata(path).num_row_groups) == ([pa.binary()], 1)
    seen = [(len(blob), blob[-1]) for (blob,) in fb.ParquetDataset(path, shuffle=False)]
    assert seen == [(2**20, 97), (2**20, 98)] * 1100


def test_a_shuffle_mixes_a_window_of_blocks_at_a_time(write, path):
    dataset = write(pa.table({"id": range(4000)}), path, 20)
    data = dataset(path, shuffle=True, window_bytes=10 << 10)
    assert "all 200 blocks, then rows within windows of 10" in data.explain()
    first, second = column(data), column(data)
    assert first != second
    assert sorted(first) == sorted(second) == list(range(4000))
    for start in range(0, 4000, 200):
        assert len({row // 20 for row in first[start : start + 200]}) == 10
    assert len({row // 20 for row in first[:20]}) > 3


def test_the_order_depends_on_neither_threads_nor_the_columns_in_use(write, path):
    dataset = write(tokens(600), path, 200)
    orders = []
    for threads, columns in ((1, ["id"]), (8, ["id", "tokens"]), (3, ["id", "text"])):
        fb.config.set_seed(3)
        fb.config.set_num_parallel_workers(threads)
        orders.append(column(dataset(path, shuffle=True, window_bytes=60_000).project(columns)))
    assert orders[0] == orders[1] == orders[2]


def test_shards_and_resume(write, path):
    dataset = functools.partial(write(tokens(301), path, 100), path, shuffle=True, window_bytes=40_000)
    ranks = [column(dataset(num_shards=3, shard_id=rank)) for rank in range(3)]
    assert sorted(row for rank in ranks for row in rank) == list(range(301))
    assert len(dataset(num_shards=3, shard_id=2, shard_equal_rows=True)) == 101 == len(ranks[2]) + 1

    data = dataset(num_shards=3, shard_id=1)
    rows = iter(data)
    head = column(next(rows) for _ in range(40))
    resumed = dataset(num_shards=3, shard_id=1)
    resumed.load_state_dict(data.state_dict())
    assert head + column(resumed) == ranks[1]
    with pytest.raises((RuntimeError, ValueError), match=r"window|blocks"):
        dataset(num_shards=3, shard_id=1, window_bytes=None).load_state_dict(data.state_dict())


def test_any_sampler_gets_the_right_rows(write, path):
    table, positions = tokens(400), random.Random(0).choices(range(400), k=150)
    data = write(table, path, 50)(path, shuffle=None, sampler=positions, window_bytes=20_000)
    assert lists(data) == table.take(positions).to_pydict()


def test_pipeline_json(write, path):
    dataset = write(pa.table({"x": [1.5, None], "y": [1, 2]}), path)
    text = dataset(path, "x", fill_values={"x": math.inf}, window_bytes=4096).batch(2).to_json()
    assert json.dumps(str(path)) in text
    (path.parent / "pipeline.json").write_text(text)
    assert column(fb.deserialize(json_filepath=path.parent / "pipeline.json")) == [[1.5, math.inf]]


def test_only_used_columns_are_decoded_and_damage_names_its_rows(path):
    dataset = write_parquet(tokens(300), path, 100)
    chunk = pq.read_metadata(path).row_group(1).column(1)
    with path.open("r+b") as file:
        file.seek(chunk.dictionary_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)
    assert column(dataset(path).project("id")) == list(range(300))
    with pytest.raises(RuntimeError, match=r"row 100 of .*table.data: the file is cut short or corrupt"):
        list(dataset(path))
    assert column(dataset(path).on_error("skip", max_errors=100)) == [*range(100), *range(200, 300)]


def test_a_file_cut_anywhere_is_an_error(write, path):
    dataset = write(pa.table({"x": range(6)}), path, 2)
    whole = path.read_bytes()
    for size in [*range(0, len(whole), 8), len(whole) - 1]:
        path.write_bytes(whole[:size])
        with pytest.raises(RuntimeError, match=r"table.data"):
            dataset(path)


def test_a_file_that_is_cut_later_is_not_skipped(write, path):
    data = write(tokens(50), path)(path).on_error("skip")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(RuntimeError, match=r"table.data: the file has changed"):
        list(data.take(1))


def test_random_damage_gives_an_error_or_every_row(write, path):
    dataset = write(tokens(12), path, 6)
    whole, rng, errors = path.read_bytes(), random.Random(1), []
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.choice([0, 0x7F, 0xFF])
        path.write_bytes(damaged)
        try:
            assert len(list(dataset(path, window_bytes=20_000))) == 12
        except RuntimeError as error:
            errors.append(str(error))
    assert errors
    assert all("table.data" in error for error in errors)


def test_a_schema_that_is_nested_too_deeply_is_refused(path):
    # The footer is written here, since pyarrow has a limit of its own: a root, 2,000 groups and one integer.
    elements = b"\x48\x01r\x15\x02\0" + b"\x35\0\x18\x01a\x15\x02\0" * 2000 + b"\x15\x02\x25\0\x18\x01x\0"
    footer = b"\x15\x02\x19\xfc\xd2\x0f" + elements + b"\x16\0\x19\x0c\0"
    path.write_bytes(b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    with pytest.raises(RuntimeError, match="nested more than 100 levels"):
        fb.ParquetDataset(path)
    wide = pa.table({f"c{number}": [[number]] for number in range(150)})
    assert lists(write_parquet(wide, path)(path)) == wide.to_pydict()


def test_other_formats_are_named(tmp_path):
    table = pa.table({"x": [1]})
    parquet, arrow = write_parquet(table, tmp_path / "p"), WRITERS["stream"](table, tmp_path / "a")
    (tmp_path / "twice").write_bytes((tmp_path / "a").read_bytes() * 2)
    for dataset, name, message in [
        (parquet, "a", "read it with ArrowDataset"),
        (arrow, "p", "read it with ParquetDataset"),
        (arrow, "twice", "more follows the end of its stream"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            dataset(tmp_path / name)
    with pytest.raises(ValueError, match="matches no file"):
        parquet(tmp_path / "*.parquet")


def test_a_compressed_batch_keeps_to_the_record_limit(path):
    dataset = WRITERS["zstd stream"](pa.table({"x": np.zeros(10_000)}), path)
    fb.config.set_max_record_bytes(50_000)
    with pytest.raises(RuntimeError, match="has 80000 bytes; raise max_record_bytes"):
        dataset(path)


def test_a_child_reads_what_its_parent_was_reading_at_the_fork(path):
    write_parquet(tokens(2000), path)
    script = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        data = fb.ParquetDataset(sys.argv[1], shuffle=False, window_bytes=200_000)
        rows = iter(data)
        next(rows)
        if os.fork() == 0:
            print(sum(row[0] for row in data))
            os._exit(0)
        os.wait()
        print(sum(row[0] for row in rows))
    """
    assert run_script(script, path).split() == [str(sum(range(2000)))] * 2


def test_more_files_than_descriptors(tmp_path):
    write_parquet(pa.table({"x": range(4)}), tmp_path / "0")
    for number in range(1, 300):
        (tmp_path / str(number)).hardlink_to(tmp_path / "0")
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
        fb.config.set_num_parallel_workers(4)
        print(sum(row[0] for row in fb.ParquetDataset(sys.argv[1], window_bytes=500)))
    """
    assert run_script(script, tmp_path / "*") == "1800\n"


def test_a_page_that_fails_its_checksum_is_an_error(tmp_path):
    values, path = np.arange(1000, 2000), tmp_path / "a"
    options = {"compression": "none", "use_dictionary": False, "write_page_checksum": True}
    dataset = write_parquet(pa.table({"x": values}), path, **options)
    assert column(dataset(path)) == values.tolist()
    path.write_bytes(path.read_bytes().replace(values[500].tobytes(), values[7].tobytes()))
    with pytest.raises(RuntimeError, match="checksum"):
        list(dataset(path))
