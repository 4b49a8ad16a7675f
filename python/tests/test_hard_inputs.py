"""Files and events that broke other loaders, where the tests of their own formats leave a case open."""

import contextlib
import io
import json
import sqlite3
import struct

import numpy as np
import pytest
from PIL import Image

import forebay as fb
from forebay import vision
from forebay.mindrecord import FileWriter
from forebay.vision import Inter
from helpers import column, eventually, run_script, start_script


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (b"\xff\xc1\x00\x11" + struct.pack(">BHH", 12, 16, 16), "12.bit"),
        (b"\xff\xc0\x00\x11" + struct.pack(">BHH", 8, 65000, 65000), "65000 x 65000"),
    ],
    ids=["deep", "huge"],
)
@pytest.mark.parametrize(
    "decode", [vision.Decode(), vision.RandomCropDecodeResize(8)], ids=["plain", "fused"]
)
def test_a_refused_jpeg_is_named_with_the_cause(tmp_path, frame, cause, decode):
    Image.new("RGB", (16, 16)).save(buffer := io.BytesIO(), "JPEG")
    before, _, after = buffer.getvalue().partition(b"\xff\xc0")
    (tmp_path / "class").mkdir()
    (tmp_path / "class/odd.jpg").write_bytes(before + frame + after[7:])
    with pytest.raises(RuntimeError, match=rf"odd\.jpg: .*{cause}"):
        list(fb.ImageFolderDataset(tmp_path).map(decode, "image"))


CORNERS, MOVED = [[0, 0], [39, 0], [39, 29], [0, 29]], [[5, 3], [33, 1], [38, 25], [2, 27]]
RESIZES = {
    "Resize": lambda *mode: vision.Resize((71, 17), *mode),
    "ResizedCrop": lambda *mode: vision.ResizedCrop(1, 2, 25, 31, (17, 71), *mode),
    "RandomResizedCrop": lambda mode, antialias: vision.RandomResizedCrop(
        23, (0.1, 1), (1, 2), mode, 10, antialias
    ),
}
# Each with the fill value 255, where it takes one.
WARPS = {
    "Rotate": lambda mode: vision.Rotate(25, mode, fill_value=255),
    "RandomRotation": lambda mode: vision.RandomRotation(180, mode, fill_value=255),
    "Affine": lambda mode: vision.Affine(-40, (0.1, 0), 0.7, (10, 5), mode, 255),
    "RandomAffine": lambda mode: vision.RandomAffine(90, (-0.2, 0.2), (0.5, 2), 20, mode, 255),
    "RandAugment": lambda mode: vision.RandAugment(4, interpolation=mode, fill_value=255),
    "AutoAugment": lambda mode: vision.AutoAugment(interpolation=mode, fill_value=255),
    "TrivialAugmentWide": lambda mode: vision.TrivialAugmentWide(interpolation=mode, fill_value=255),
    "Perspective": lambda mode: vision.Perspective(CORNERS, MOVED, mode),
    "RandomPerspective": lambda mode: vision.RandomPerspective(0.8, 1.0, mode),
}


def classes_after(step):
    fb.config.set_seed(2)
    masks = np.random.default_rng(0).choice(np.uint8([0, 10]), (32, 30, 40))
    data = fb.NumpySlicesDataset({"image": np.stack([masks] * 3, -1), "mask": masks})
    ((_, results),) = data.map(step, ["image", "mask"], masks=["mask"]).batch(len(masks))
    return np.unique(results).tolist()


@pytest.mark.parametrize("name", RESIZES)
def test_no_resize_blends_a_mask(name):
    for mode in Inter:
        for antialias in (False, True):
            assert classes_after(RESIZES[name](mode, antialias)) == [0, 10], (mode, antialias)


@pytest.mark.parametrize("name", WARPS)
def test_a_warp_adds_only_its_fill_value_to_a_mask(name):
    for mode in (Inter.NEAREST, Inter.BILINEAR, Inter.BICUBIC):
        assert classes_after(WARPS[name](mode)) == ([0, 10] if "Perspective" in name else [0, 10, 255]), mode


def write_mindrecord(path, fields, rows, indexed=()):
    writer = FileWriter(path)
    writer.set_header_size(16 << 10)
    writer.set_page_size(32 << 10)
    writer.add_schema(fields)
    if indexed:
        writer.add_index(list(indexed))
    writer.write_raw_data(rows)
    writer.commit()
    return path


def test_mindrecord_fields_that_are_in_the_index_keep_their_values_when_read_alone(tmp_path):
    scores = [*np.random.default_rng(0).random(600).tolist(), float("nan"), 5e-324]
    rows = [{"score": score, "name": f'"{nth}"' if nth % 2 else "a"} for nth, score in enumerate(scores)]
    fields = {"score": {"type": "float64"}, "name": {"type": "string"}}
    path = write_mindrecord(tmp_path / "set", fields, rows, fields)
    # Old versions stored the index's strings with their JSON quotes.
    with contextlib.closing(sqlite3.connect(f"{path}.db")) as index, index:
        index.execute("""UPDATE INDEXES SET name_0 = '"' || name_0 || '"'""")
    np.testing.assert_array_equal(column(fb.MindDataset(path, ["score"], shuffle=False)), scores)
    assert column(fb.MindDataset(path, ["name"], shuffle=False)) == [row["name"] for row in rows]


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32"])
def test_a_mindrecord_whose_only_array_is_always_empty(tmp_path, dtype):
    fields = {"id": {"type": "int32"}, "x": {"type": dtype, "shape": [-1]}}
    path = write_mindrecord(
        tmp_path / "set", fields, [{"id": nth, "x": np.zeros(0, dtype)} for nth in range(3)]
    )
    assert [(x.shape, x.dtype) for (x,) in fb.MindDataset(path, ["x"])] == [((0,), dtype)] * 3


def test_a_mindrecord_that_was_renamed_with_its_index_is_read_by_name_and_by_list(tmp_path):
    fields = {"id": {"type": "int32"}}
    write_mindrecord(tmp_path / "old", fields, [{"id": 1}, {"id": 2}])
    for ending in ("", ".db"):
        (tmp_path / f"old{ending}").rename(tmp_path / f"new{ending}")
    write_mindrecord(tmp_path / "old", fields, [{"id": 9}])
    for files in (tmp_path / "new", [tmp_path / "new"]):
        assert column(fb.MindDataset(files, shuffle=False)) == [1, 2]


def test_ctrl_c_arrives_within_a_second_while_a_callable_sleeps():
    script = """
        import signal
        def sleep(x):
            sent.append(time.monotonic())
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(600)
        waits, sent = [], []
        # A busy machine may delay any one try.
        while len(waits) < 5 and min(waits, default=1) >= 1:
            try:
                list(fb.NumpySlicesDataset(np.arange(1)).map(sleep).create_tuple_iterator(num_epochs=1))
            except KeyboardInterrupt:
                waits.append(time.monotonic() - sent[-1])
        print(min(waits))
    """
    assert float(run_script(script)) < 1


# The command never replaces a MindRecord set.
@pytest.mark.parametrize(
    ("ending", "older"),
    [
        ("mindrecord", None),
        ("tfrecord", None),
        ("tfrecord", b"older"),
        ("parquet", None),
        ("parquet", b"older"),
    ],
)
def test_a_conversion_that_is_killed_leaves_no_short_data_set(tmp_path, ending, older):
    columns = [{"name": "x", "dtype": "int64", "shape": [2000]}]
    endless = {"version": 1, "pipeline": [{"op": "RandomDataset", "total_rows": 10**9, "columns": columns}]}
    (tmp_path / "endless.json").write_text(json.dumps(endless))
    (folder := tmp_path / "out").mkdir()
    output = folder / f"rows.{ending}"
    if older:
        output.write_bytes(older)

    def has_begun():
        assert process.poll() is None, process.stderr.read()
        return any(path != output and path.is_file() for path in folder.rglob("*"))

    script = "fb._native.main(['forebay', 'convert', sys.argv[1], '-o', sys.argv[2]], [])"
    with start_script(script, tmp_path / "endless.json", output) as process:
        try:
            assert eventually(has_begun)
        finally:
            process.kill()
    visible = {path: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}
    assert visible == ({output: older} if older else {})
