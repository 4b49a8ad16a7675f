"""Image files."""

import io
import itertools
import random
from typing import Any

from PIL import Image

from . import Seeds

JPEG_KINDS = [("L", 0), ("RGB", 0), ("RGB", 1), ("RGB", 2)]
MODES = {
    "BMP": ["1", "L", "P", "RGB", "RGBA"],
    "GIF": ["L", "P"],
    "JPEG": ["L", "RGB"],
    "PNG": ["1", "L", "LA", "P", "I;16", "RGB", "RGBA"],
    "TIFF": ["1", "L", "LA", "P", "I;16", "F", "RGB", "RGBA", "CMYK", "YCbCr"],
    "WEBP": ["RGB", "RGBA"],
}
OPTIONS: dict[str, list[dict[str, Any]]] = {
    "GIF": [{}, {"interlace": False, "transparency": 1}],
    "PNG": [{"compress_level": 0}, {"bits": 2}],
    "TIFF": [{}, {"compression": "packbits"}, {"compression": "tiff_lzw"}, {"tiffinfo": {278: 2, 274: 3}}],
    "WEBP": [{}, {"lossless": True}],
}


def picture(mode: str, size: tuple[int, int], rng: random.Random) -> Image.Image:
    """Coarse noise, enlarged, with a flat band across it."""
    width, height = size
    coarse = (width // 3 + 1, height // 3 + 1)
    image = Image.frombytes(mode, coarse, rng.randbytes(coarse[0] * coarse[1] * len(mode))).resize(size)
    image.paste(Image.new(mode, (width, height // 4)), (0, height // 2))
    return image


def saved(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def jpeg() -> Seeds:
    rng = random.Random(0)
    # The larger size gives a scan long enough for the vector lanes.
    sizes, restart_intervals = [(3, 19), (97, 75)], [0, 1, 7, 40]
    cases = [
        (mode, size, {"subsampling": sampling, "restart_marker_blocks": restarts})
        for (mode, sampling), size, restarts in itertools.product(JPEG_KINDS, sizes, restart_intervals)
    ]
    cases += [(mode, (35, 21), {"subsampling": kind, "progressive": True}) for mode, kind in JPEG_KINDS]
    cases.append(("CMYK", (35, 21), {}))
    for mode, size, options in cases:
        quality, optimize = rng.choice([50, 85, 95]), rng.random() < 0.5
        yield [saved(picture(mode, size, rng), "JPEG", quality=quality, optimize=optimize, **options)]


def formats() -> Seeds:
    rng = random.Random(0)
    for kind, modes in MODES.items():
        for mode, options in itertools.product(modes, OPTIONS.get(kind, [{}] * 4)):
            exif = Image.Exif()
            exif.endian = rng.choice("<>")
            exif[0x010F], exif[0x0112] = "camera", rng.randint(1, 8)
            image = picture("RGB", (7, 5), rng)
            image = image.quantize(4) if mode == "P" else image.convert("L" if mode == "I;16" else "RGB")
            yield [saved(image.convert(mode), kind, exif=exif, **options)]
