"""The image transforms against Pillow and NumPy, on generated files and on real photographs."""

import io
import itertools
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import forebay
from forebay import vision
from forebay.vision import Inter
from image_helpers import (
    HUGE,
    animation,
    as_array,
    encode,
    patched,
    picture,
    pillow_rgb,
    png_chunk,
    random_bmp,
    random_jpeg,
    random_planar_tiff,
    random_png,
    tiff_of_jpeg,
    webp,
    webp_animation,
    webp_canvas,
    with_png_chunk,
)

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(np.float64) - b).max()


def run(folder, operations, fused):
    forebay.config.set_optimize(fused)
    forebay.config.set_seed(5)
    try:
        data = forebay.ImageFolderDataset(str(folder), shuffle=False).map(operations, "image")
        yield from (image for image, _ in data)
    finally:
        forebay.config.set_optimize(True)


@pytest.fixture(params=[False, True], ids=["plain", "fused"])
def load(request, tmp_path):
    """Takes one file, always named as a JPEG, through a pipeline."""
    (tmp_path / "class").mkdir()

    def load(file, *operations):
        (tmp_path / "class" / "sample.jpg").write_bytes(file)
        (image,) = run(tmp_path, list(operations), request.param)
        return image

    return load


READABLE = {
    **{f"jpeg {name}": encode("RGB", "JPEG", subsampling=name) for name in ["4:4:4", "4:2:2", "4:2:0"]},
    "jpeg grey": encode("L", "JPEG"),
    "jpeg cmyk": encode("CMYK", "JPEG"),
    "jpeg ycck": patched(encode("CMYK", "JPEG"), b"Adobe", 6, b"\x02"),
    "jpeg progressive with restarts": encode("RGB", "JPEG", progressive=True, restart_marker_blocks=2),
    "jpeg 16-bit quantisation": encode("RGB", "JPEG", qtables=[list(range(4, 324, 5))]),
    "jpeg with stray bytes": encode("RGB", "JPEG").replace(b"\xff\xc0", b"\x00\x01\xff\xc0"),
    **{
        f"jpeg with {padding[:1]} for its end": encode("RGB", "JPEG", **options)[:-2] + padding
        for padding, options in [(bytes(500), {}), (b" " * 50, {"restart_marker_blocks": 2})]
    },
    "jpeg one scan per component": random_jpeg(2, 2, scans=[(0,), (1,), (2,)]),
    **{f"jpeg sampling {h}x{v}": random_jpeg(h, v) for h, v in [(4, 1), (4, 2), (1, 2)]},
    **{
        f"png type {colour_type}, {bits} bits{', interlaced' * interlaced}": random_png(
            colour_type, bits, interlaced
        )
        for colour_type, depths in {
            0: [1, 2, 4, 8],
            2: [8, 16],
            3: [1, 2, 4, 8],
            4: [8, 16],
            6: [8, 16],
        }.items()
        for bits in depths
        for interlaced in [False, True]
    },
    "png with a transparent index": encode("P", "PNG", transparency=3),
    "png with a transparent colour": encode("RGB", "PNG", transparency=(0, 0, 0)),
    "png without its end": encode("RGB", "PNG")[:-12],
    "png animation": animation("PNG"),
    "png animation after a still": animation("PNG", default_image=True),
    **{f"bmp {mode}": encode(mode, "BMP") for mode in ["1", "L", "P", "RGB", "RGBA"]},
    **{f"bmp of {bits} bits": random_bmp(bits) for bits in [4, 16, 32]},
    "bmp 5-6-5": random_bmp(16, 3, struct.pack("<III", 0xF800, 0x7E0, 0x1F)),
    "bmp from the top down": random_bmp(24, height=-16),
    "bmp of runs that leave gaps": random_bmp(8, 1, pixels=b"\x0b\x07\x00\x04abcd\x00\x00" * 16 + b"\0\1"),
    **{f"gif {mode}": encode(mode, "GIF") for mode in ["1", "L", "P"]},
    "gif not interlaced": encode("P", "GIF", interlace=False),
    "gif with a transparent index": encode("P", "GIF", transparency=3),
    "gif on a larger screen": patched(encode("P", "GIF"), b"GIF87a", 0, struct.pack("<HH", 70, 50)),
    "gif on a smaller screen": patched(encode("P", "GIF"), b"GIF87a", 0, struct.pack("<HH", 7, 5)),
    "gif animation": animation("GIF"),
    **{
        f"tiff {mode} {compression}": encode(mode, "TIFF", compression=compression)
        for mode in ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"]
        for compression in ["raw", "packbits", "tiff_lzw", "tiff_adobe_deflate"]
    },
    **{f"tiff {mode} jpeg": encode(mode, "TIFF", compression="jpeg") for mode in ["L", "RGB", "YCbCr"]},
    "tiff of tiled planes": random_planar_tiff(),
    "tiff fax": encode("1", "TIFF", compression="group4"),
    **{
        f"tiff {compression} with low bits first": encode(
            "1", "TIFF", compression=compression, tiffinfo={266: 2}
        )
        for compression in ["group4", "packbits", "tiff_lzw"]
    },
    "tiff jpeg in many strips": encode("RGB", "TIFF", compression="jpeg", strip_size=1000),
    "tiff jpeg after its directory": tiff_of_jpeg(encode("L", "JPEG")),
    "tiff where white is zero": encode("L", "TIFF", tiffinfo={262: 0}),
    "tiff in many strips": encode("RGB", "TIFF", compression="tiff_lzw", strip_size=1000),
    "tiff of 64-bit offsets": encode("P", "TIFF", big_tiff=True),
    "tiff of two pages": animation("TIFF"),
    **{f"webp {mode}": encode(mode, "WEBP") for mode in ["RGB", "RGBA"]},
    **{f"webp lossless {mode}": encode(mode, "WEBP", lossless=True) for mode in ["RGB", "RGBA"]},
    "webp animation": animation("WEBP"),
    "webp whose exif was stripped": webp(webp_canvas(45, 61, flags=8), encode("RGB", "WEBP")[12:]),
    "webp of a translucent frame on a larger canvas": webp_animation(
        (50, 70), (45, 61), encode("RGBA", "WEBP", lossless=True, exact=True)[12:], top=2, left=6
    ),
}


@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize("kind", READABLE)
def test_decoding_equals_pillows(load, kind):
    file = READABLE[kind]
    expected = pillow_rgb(file)
    np.testing.assert_array_equal(load(file, vision.Decode()), expected)
    np.testing.assert_array_equal(
        load(file, vision.Decode(), vision.Crop((3, 9), (9, 11))), expected[3:12, 9:20]
    )
    whole = vision.RandomCropDecodeResize(16, scale=(1, 1), ratio=[expected.shape[1] / expected.shape[0]] * 2)
    np.testing.assert_array_equal(load(file, whole), vision.Resize((16, 16))(expected))


def test_a_12_bit_jpeg_is_refused_by_name(load):
    file = patched(random_jpeg(), b"\xff\xc0", -1, b"\xc1\x00\x11\x0c")
    with pytest.raises(RuntimeError, match=r"12.bit"):
        load(file, vision.Decode(), vision.CenterCrop(8))


def test_an_arithmetic_jpeg_is_read_or_refused_by_name(load):
    # Any bits are a valid arithmetic code, and zeros follow the last ones.
    header = random_jpeg().replace(b"\xff\xc0", b"\xff\xc9").partition(b"\x00\x3f\x00")
    file = header[0] + header[1] + b"\x4b\xc6\x11\x80\xff\xd9"
    try:
        image = load(file, vision.Decode(), vision.Crop((0, 0), 20))
    except RuntimeError as error:
        assert "arithmetic" in str(error).replace("an_arithmetic", "")
    else:
        np.testing.assert_array_equal(image, pillow_rgb(file)[:20, :20])


@pytest.mark.parametrize("share", [0, 0.01, 0.6, 0.9])
@pytest.mark.parametrize(
    "kind",
    [
        "jpeg 4:2:0",
        "jpeg progressive with restarts",
        "png type 2, 8 bits",
        "png type 2, 8 bits, interlaced",
        "bmp RGB",
        "gif P",
        "tiff RGB raw",
        "tiff jpeg after its directory",
        "webp RGB",
        "webp lossless RGB",
    ],
)
def test_a_cut_file_is_an_error_even_above_the_cut(load, kind, share):
    file = READABLE[kind]
    with pytest.raises(RuntimeError, match=r"Decode.*sample\.jpg|sample\.jpg.*Decode"):
        load(file[: int(len(file) * share)], vision.Decode(), vision.Crop((0, 0), 2))


@pytest.mark.parametrize("lost", [3, 10, 500])
def test_padding_does_not_stand_in_for_a_jpegs_data(load, lost):
    with pytest.raises(RuntimeError, match="cut short"):
        load(READABLE["jpeg 4:2:0"][:-lost] + bytes(5000), vision.Decode(), vision.Crop((0, 0), 2))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_only_on_request(load, format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = encode("RGB", format, exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
    crop = vision.Crop((2, 5), 30)
    stored = pillow_rgb(encode("RGB", format))
    np.testing.assert_array_equal(load(file, vision.Decode(), crop), stored[2:32, 5:35])
    np.testing.assert_array_equal(
        load(file, vision.Decode(apply_exif_orientation=True), crop), upright[2:32, 5:35]
    )


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_16_bit_grey_is_scaled(load, format):
    levels = picture(channels=1)[..., 0]
    file = io.BytesIO()
    Image.fromarray(levels.astype(np.uint16) * 256 + 100).save(file, format)
    image = load(file.getvalue(), vision.Decode(), vision.HWC2CHW())
    np.testing.assert_array_equal(image, [levels] * 3)


@pytest.mark.parametrize(
    "kind",
    ["png type 3, 8 bits", "png type 3, 2 bits", "png type 0, 8 bits", "bmp P", "gif P", "tiff P tiff_lzw"],
)
def test_palette_indices_are_given_on_request(load, kind):
    image = load(READABLE[kind], vision.Decode(palette_indices=True), vision.HorizontalFlip())
    np.testing.assert_array_equal(image, np.asarray(Image.open(io.BytesIO(READABLE[kind])))[:, ::-1])


@pytest.mark.parametrize("file", [READABLE["jpeg grey"], random_png(2, 8), random_png(0, 16)], ids=range(3))
def test_palette_indices_are_never_made_up(load, file):
    with pytest.raises(RuntimeError, match="palette_indices"):
        load(file, vision.Decode(palette_indices=True), vision.HorizontalFlip())


@pytest.mark.parametrize("before", [b"IDAT", b"IEND"])
@pytest.mark.parametrize("kind", [b"tEXt", b"zTXt", b"iCCP", b"eXIf", b"tRNS", b"gAMA", b"acTL", b"abCd"])
def test_ancillary_png_chunks_do_not_matter(load, kind, before):
    file = encode("RGB", "PNG")
    wrong_checksum = png_chunk(kind, b"key\0\0nonsense")[:-4] + b"\0\0\0\0"
    large = png_chunk(kind, b"key\0" + bytes(20 << 20))
    for chunk in [wrong_checksum, large]:
        image = load(with_png_chunk(file, chunk, before), vision.Decode(), vision.HorizontalFlip())
        np.testing.assert_array_equal(image[:, ::-1], pillow_rgb(file))


@pytest.mark.parametrize("format", HUGE)
def test_a_huge_header_is_an_error(load, format):
    with pytest.raises(RuntimeError, match="65000 x 65000"):
        load(HUGE[format], vision.Decode(), vision.CenterCrop(8))


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("size", "operation", "expected"),
    [
        ((1, 2000), vision.Resize(8), (8, 16000)),
        ((2000, 1), vision.Resize(8, antialias=True), (16000, 8)),
        ((1, 2000), vision.RandomResizedCrop(224), (224, 224)),
        ((2000, 1), vision.RandomResizedCrop(224), (224, 224)),
        ((755, 1000), vision.Resize(453), (453, 600)),
        ((8, 17000), vision.Resize(4), (4, 8500)),
    ],
)
def test_awkward_sizes(load, format, size, operation, expected):
    file = io.BytesIO()
    Image.new("RGB", size[::-1], (128, 128, 128)).save(file, format)
    image = load(file.getvalue(), vision.Decode(), operation)
    np.testing.assert_array_equal(image, np.full((*expected, 3), 128))


def test_a_resize_beyond_the_pixel_limit_is_an_error(load):
    with pytest.raises(RuntimeError, match="too many pixels"):
        load(encode("RGB", "JPEG"), vision.Decode(), vision.Resize(60000), vision.CenterCrop(8))


def test_float16_results_are_rounded_once():
    # The mean is 1 + 2^-11 + 2^-26: just above a tie, which it becomes in float32.
    image = np.float16([[4, 2**-9, 2**-24, 0]])
    assert vision.Resize((1, 1), Inter.AREA)(image) == np.float16(image.astype(np.float64).mean()) > 1


PILLOW_FILTERS = [
    (Inter.NEAREST, True, Image.Resampling.NEAREST),
    (Inter.BILINEAR, True, Image.Resampling.BILINEAR),
    (Inter.BICUBIC, True, Image.Resampling.BICUBIC),
    (Inter.AREA, True, Image.Resampling.BOX),
    (Inter.PILCUBIC, True, Image.Resampling.BICUBIC),
    (Inter.ANTIALIAS, False, Image.Resampling.LANCZOS),
]


@pytest.mark.parametrize(("inter", "antialias", "pillow_filter"), PILLOW_FILTERS)
def test_resize_equals_pillows(inter, antialias, pillow_filter):
    sizes = [(1, 1), (2, 7), (31, 17), (48, 64), (96, 128), (150, 50), (3, 2000), (2000, 3)]
    for before, after, grey in itertools.product(sizes, sizes, [False, True]):
        image = picture(*before)[..., 0].copy() if grey else picture(*before)
        expected = np.asarray(Image.fromarray(image).resize(after[::-1], pillow_filter))
        resized = vision.Resize(after, inter, antialias=antialias)(image)
        assert difference(resized, expected) == 0, (before, after, grey)


@pytest.mark.parametrize(("inter", "antialias", "pillow_filter"), PILLOW_FILTERS)
@pytest.mark.parametrize("size", [(20, 33), (100, 70)])
def test_resize_of_floats_follows_pillow(inter, antialias, pillow_filter, size):
    image = picture()[..., 0].astype(np.float32) / 255
    expected = np.asarray(Image.fromarray(image).resize(size[::-1], pillow_filter))
    assert difference(vision.Resize(size, inter, antialias=antialias)(image), expected) < 1e-5


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize("channels", [1, 3, 4, 7])
def test_exact_transforms_equal_numpy(dtype, channels):
    image = picture(channels=channels).astype(dtype)
    mean, std = np.linspace(1, 200, channels), np.linspace(0.3, 70, channels)
    normalized = (image.astype(np.float32) - mean.astype(np.float32)) / std.astype(np.float32)
    planes = image.transpose(2, 0, 1).copy()
    for result, expected in [
        (vision.Crop((4, 7), (20, 33))(image), image[4:24, 7:40]),
        (vision.CenterCrop((20, 32))(image), image[12:32, 14:46]),
        (vision.CenterCrop((50, 32))(image), np.pad(image[:, 14:46], [(3, 2), (0, 0), (0, 0)])),
        (vision.HorizontalFlip()(image), image[:, ::-1]),
        (vision.RandomHorizontalFlip(1.0)(image), image[:, ::-1]),
        (vision.RandomHorizontalFlip(0.0)(image), image),
        (vision.HWC2CHW()(image), planes),
        (vision.Normalize(mean.tolist(), std.tolist())(image), normalized),
        (vision.Normalize(mean.tolist(), std.tolist(), False)(planes), normalized.transpose(2, 0, 1)),
    ]:
        np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize(
    ("operation", "shape", "dtype"),
    [
        (vision.Decode(), (4, 4, 3), "uint8"),
        (vision.Resize(4), (9,), "uint8"),
        (vision.Resize(4), (0, 4, 3), "uint8"),
        (vision.Resize(4), (5, 5, 3), "int64"),
        (vision.Crop((2, 2), 4), (5, 5, 3), "uint8"),
        (vision.Normalize(MEAN, STD), (5, 5, 4), "uint8"),
        (vision.Normalize(MEAN, STD), (5, 5, 3), "complex64"),
        (vision.HWC2CHW(), (2, 5, 5, 3), "uint8"),
    ],
)
def test_unfit_input_is_an_error_that_names_the_transform(operation, shape, dtype):
    with pytest.raises(RuntimeError, match=type(operation).__name__):
        operation(np.zeros(shape, dtype))


@pytest.fixture
def photographs():
    corpus = os.environ.get("FOREBAY_CORPUS")
    if not corpus:
        pytest.skip("FOREBAY_CORPUS is not set")
    paths = sorted(path for path in Path(corpus, "imagenet").rglob("*") if path.suffix.lower() == ".jpeg")
    assert paths
    return paths


def test_photographs_equal_pillows(photographs):
    for path in photographs:
        expected = pillow_rgb(path.read_bytes())
        assert difference(vision.Decode()(as_array(path.read_bytes())), expected) == 0, path
        resized = np.asarray(Image.fromarray(expected).resize((224, 224), Image.Resampling.BILINEAR))
        assert difference(vision.Resize((224, 224), antialias=True)(expected), resized) == 0, path


@pytest.mark.parametrize(
    "geometry",
    [
        [vision.RandomResizedCrop(224), vision.RandomHorizontalFlip()],
        [vision.Resize(256), vision.CenterCrop(224)],
    ],
    ids=["train", "eval"],
)
def test_fusion_changes_no_byte_of_a_photograph(photographs, tmp_path, geometry):
    (tmp_path / "class").mkdir()
    for path in photographs:
        (tmp_path / "class" / path.name).symlink_to(path)
    operations = [vision.Decode(), *geometry, vision.Normalize(MEAN, STD), vision.HWC2CHW()]
    plain, fused = ([zlib.crc32(image) for image in run(tmp_path, operations, on)] for on in [False, True])
    assert len(plain) == len(photographs)
    assert plain == fused
