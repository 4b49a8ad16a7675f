"""The tensor transforms, the mixing of batches and the file functions, against MindSpore."""

import mindspore
import mindspore.dataset as peer
import numpy as np
import pytest
from PIL import Image

import forebay.transforms
import forebay.vision

rng = np.random.default_rng(0)
TABLE = rng.integers(9, size=(4, 5), dtype=np.int32)
WORDS = np.array(["b", "né", "a"])
IMAGES, LABELS = rng.integers(256, size=(400, 16, 16, 3), dtype=np.uint8), np.eye(400, dtype=np.float32)


@pytest.mark.parametrize(
    "call",
    [
        lambda t: t.OneHot(9)(TABLE[0]),
        lambda t: t.OneHot(9)(TABLE[:, :1].astype(np.uint8)),
        lambda t: t.OneHot(9)(TABLE[0, :1]),
        lambda t: t.OneHot(9, 0.1)(np.array(4)),
        lambda t: t.Fill(3.7)(TABLE),
        lambda t: t.Fill("xy")(WORDS),
        lambda t: t.Slice(1)(TABLE),
        lambda t: t.Slice([3, 0], [-1, 1])(TABLE),
        lambda t: t.Slice(..., slice(4, 0, -2))(TABLE),
        lambda t: t.Slice(True)(WORDS),
        lambda t: t.Mask(t.Relational.GE, 4, mindspore.float16)(TABLE),
        lambda t: t.Mask(t.Relational.EQ, 0.1)(np.float32([0.1, 0.2])),
        lambda t: t.Mask(t.Relational.LT, "b")(WORDS),
        lambda t: t.PadEnd([6, 3], -1)(TABLE),
        lambda t: t.PadEnd([5])(WORDS),
        lambda t: t.Concatenate(0, TABLE[0], TABLE[1])(TABLE[2], TABLE[3]),
        lambda t: t.Concatenate(append=WORDS)(WORDS),
        lambda t: t.Duplicate()(TABLE),
        lambda t: t.Unique()(TABLE),
        lambda t: t.TypeCast(np.float16)(TABLE / 7),
        lambda t: t.Compose([t.Duplicate(), t.Concatenate(), t.OneHot(9)])(TABLE[0]),
    ],
)
def test_results(call):
    ours, theirs = call(forebay.transforms), call(peer.transforms)
    for own, expected in zip(*((r if isinstance(r, tuple) else [r]) for r in (ours, theirs)), strict=True):
        np.testing.assert_array_equal(own, expected, strict=True)


def test_mindspores_enums_and_types_are_taken():
    mask = forebay.transforms.Mask(peer.transforms.Relational.LE, 3, mindspore.float16)
    np.testing.assert_array_equal(mask(TABLE), (TABLE <= 3).astype(np.float16), strict=True)
    for module, name in [
        ("transforms", "Relational"),
        ("vision", "ImageBatchFormat"),
        ("vision", "ImageReadMode"),
    ]:
        ours, theirs = (getattr(getattr(library, module), name) for library in (forebay, peer))
        assert [(m.name, m.value) for m in ours] == [(m.name, m.value) for m in theirs]


@pytest.mark.parametrize(
    "make",
    [lambda v: v.CutMixBatch(v.ImageBatchFormat.NHWC, 2.0), lambda v: v.MixUp(400, 2.0)],
    ids=["cut", "up"],
)
def test_mixes_have_the_same_types_and_shares(make):
    forebay.config.set_seed(0)
    (images, labels), (their_images, their_labels) = (
        make(v)(IMAGES, LABELS) for v in (forebay.vision, peer.vision)
    )
    assert (images.dtype, labels.dtype) == (their_images.dtype, their_labels.dtype)
    assert labels.diagonal().mean() == pytest.approx(their_labels.diagonal().mean(), abs=0.09)


@pytest.mark.parametrize(
    "name", ["RGB.jpg", "L.jpg", "turned.jpg", "RGB.png", "RGBA.png", "L.png", "P.png", "L.bmp", "RGB.tif"]
)
@pytest.mark.parametrize("mode", ["UNCHANGED", "GRAYSCALE", "COLOR"])
def test_read_image(name, mode, tmp_path):
    path, picture = str(tmp_path / name), Image.fromarray(IMAGES[0, :4] // 2 + 64).resize((40, 24))
    if name == "turned.jpg":
        exif = Image.Exif()
        exif[0x0112] = 6
        picture.save(path, exif=exif)
    else:
        picture.convert(name.split(".")[0]).save(path)
    ours, theirs = (v.read_image(path, v.ImageReadMode[mode]) for v in (forebay.vision, peer.vision))
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert np.abs(ours.astype(int) - theirs).max() <= (mode == "GRAYSCALE")
