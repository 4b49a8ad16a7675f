"""What files and parameters that ask for too much cost, in a process that may grow by 1 GB."""

import io
import json
import pickle
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from forebay import transforms, vision
from helpers import run_script
from image_helpers import (
    HUGE,
    as_array,
    encode,
    jpeg_segment,
    patched,
    picture,
    png_chunk,
    random_bmp,
    tiff,
    tiff_of_jpeg,
    webp,
    webp_animation,
    webp_canvas,
    with_png_chunk,
)

TOO_MANY_PIXELS = "max_image_pixels"
READ = "(45, 61, 3)"

LOSSY_WEBP = encode("RGB", "WEBP")[12:]
HUGE_LOSSY_WEBP = patched(LOSSY_WEBP, b"\x9d\x01\x2a", 0, struct.pack("<HH", 16383, 16383))
TIFF_TAGS = {256: 4, 257: 4, 258: 8, 259: 1, 262: 1}


def many_scans(count):
    """Each scan after the first says in two bytes that 16,384 blocks have nothing to add."""
    file = io.BytesIO()
    Image.new("L", (1024, 1024)).save(file, "JPEG", progressive=True)
    table = jpeg_segment(0xC4, bytes([0x10, 1] + [0] * 15 + [0xE0]))
    scan = jpeg_segment(0xDA, bytes([1, 1, 0, 1, 63, 0])) + b"\x00\x01"
    return file.getvalue()[:-2] + table + scan * count + b"\xff\xd9"


def zeros_deflated(megabytes):
    """The start of a zlib stream, at a thousandth of its size."""
    packer = zlib.compressobj()
    first, later = (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + later * (megabytes - 1)


def png_of(data):
    header = png_chunk(b"IHDR", struct.pack(">IIBB3x", 61, 45, 8, 2))
    return b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", data) + png_chunk(b"IEND", b"")


FILES = {
    **{format: (file, TOO_MANY_PIXELS) for format, file in HUGE.items()},
    "progressive jpeg": (
        patched(encode("RGB", "JPEG", progressive=True), b"\xff\xc2", 3, struct.pack(">HH", 65000, 65000)),
        TOO_MANY_PIXELS,
    ),
    "jpeg of many scans": (many_scans(50_000), "scans"),
    "bmp of runs": (random_bmp(8, 1, pixels=b"\0\1", height=65000, width=65000), TOO_MANY_PIXELS),
    "gif frame beyond its screen": (
        patched(encode("P", "GIF"), b",\0\0\0\0", 0, struct.pack("<HH", 65000, 65000)),
        TOO_MANY_PIXELS,
    ),
    **{
        f"png with 2 GB in {kind}": (
            with_png_chunk(encode("RGB", "PNG"), png_chunk(kind, b"key\0\0" + zeros_deflated(2000))),
            READ,
        )
        for kind in (b"zTXt", b"iCCP")
    },
    "png with 2 GB after its pixels": (png_of(zeros_deflated(2000)), READ),
    "tiff with 2 GB after its pixels": (
        tiff({**TIFF_TAGS, 256: 61, 257: 45, 259: 8}, zeros_deflated(2000)),
        READ,
    ),
    "tiff of one huge tile": (
        tiff({**TIFF_TAGS, 262: 2, 277: 4, 322: 1 << 31, 323: 16, 338: 0}, bytes(64)),
        "far more than its pixels",
    ),
    "tiff of a huge jpeg": (
        tiff_of_jpeg(
            patched(encode("L", "JPEG"), b"\xff\xc0", 3, struct.pack(">HH", 16000, 16000)), 1, 16000
        ),
        "far more than its pixels",
    ),
    "tiff of a wider jpeg": (tiff_of_jpeg(encode("L", "JPEG"), width=50), "another width"),
    "webp beyond its canvas": (webp(webp_canvas(45, 61), HUGE_LOSSY_WEBP), "does not fit"),
    "webp frame beyond its canvas": (webp_animation((45, 61), (45, 61), HUGE_LOSSY_WEBP), "does not fit"),
    "webp that claims 4 GB of exif": (
        webp(webp_canvas(45, 61, flags=8), LOSSY_WEBP, b"EXIF" + struct.pack("<I", 4_000_000_000)),
        READ,
    ),
}

SIDE = 60_000
IMAGE, BOXES = picture(), np.float32([[1, 1, 5, 5]])
LINE = np.zeros((1, SIDE), np.uint8)
CALLS = {
    **{
        name: (getattr(vision, name)(SIDE), IMAGE)
        for name in ["Resize", "RandomResize", "RandomResizedCrop", "CenterCrop", "Pad", "PadToSize"]
    },
    **{
        name: (getattr(vision, name)(SIDE), IMAGE, BOXES)
        for name in ["ResizeWithBBox", "RandomResizeWithBBox", "RandomResizedCropWithBBox"]
    },
    "Resize of a line": (vision.Resize(224), LINE),
    "Resize through a wide image": (vision.Resize((1, SIDE), vision.Inter.PILCUBIC), LINE.T),
    "ResizedCrop": (vision.ResizedCrop(0, 0, 9, 9, SIDE), IMAGE),
    "RandomCrop": (vision.RandomCrop(SIDE, pad_if_needed=True), IMAGE),
    "RandomCropWithBBox": (vision.RandomCropWithBBox(8, padding=SIDE), IMAGE, BOXES),
    "RandomCropDecodeResize": (vision.RandomCropDecodeResize(SIDE), as_array(encode("RGB", "JPEG"))),
    "FiveCrop": (vision.FiveCrop(SIDE), IMAGE),
    "TenCrop": (vision.TenCrop(SIDE), IMAGE),
    "Rotate": (vision.Rotate(45, expand=True), LINE),
    "RandomRotation": (vision.RandomRotation((40, 50), expand=True), Image.fromarray(LINE)),
}
LONG = "x" * SIDE
REPEATS = {
    "PadEnd of strings": (transforms.PadEnd([SIDE], LONG), np.array(["a"])),
    "Fill of strings": (transforms.Fill(LONG), np.full(SIDE, "a")),
    "Gather of strings": (transforms.Gather(), np.array([LONG]), LINE),
}
EXPECTED = {
    **{name: outcome for name, (_, outcome) in FILES.items()},
    **dict.fromkeys(CALLS, TOO_MANY_PIXELS),
    **dict.fromkeys(REPEATS, "max_record_bytes"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """For each case, the result's shape or the error, and the processor's seconds."""
    path = tmp_path_factory.mktemp("limits") / "calls"
    decodes = {name: (vision.Decode(), as_array(file)) for name, (file, _) in FILES.items()}
    path.write_bytes(pickle.dumps(decodes | CALLS | REPEATS))
    script = """
        import json, pathlib, pickle, resource
        calls, outcomes = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes()), {}
        size = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 10**9,) * 2)
        for name, (transform, *inputs) in calls.items():
            start = time.process_time()
            try:
                outcome = transform(*inputs).shape
            except RuntimeError as error:
                outcome = error
            outcomes[name] = str(outcome), time.process_time() - start
        print(json.dumps(outcomes))
    """
    return json.loads(run_script(script, path))


@pytest.mark.parametrize("name", EXPECTED)
def test_it_is_settled_at_once(outcomes, name):
    outcome, seconds = outcomes[name]
    assert EXPECTED[name] in outcome
    assert seconds < 2
