"""Makes image files, also those that Pillow cannot write."""

import io
import struct
import zlib

import numpy as np
from PIL import Image


def picture(height=45, width=61, channels=3, seed=0):
    """Gradients under noise, which reach both ends of the range."""
    y, x, channel = np.ogrid[:height, :width, :channels]
    noise = np.random.default_rng(seed).integers(-90, 90, (height, width, channels))
    return np.clip((3 * y + 5 * x + 70 * channel) % 256 + noise, 0, 255).astype(np.uint8)


def encode(mode, format, **options):
    file = io.BytesIO()
    Image.fromarray(picture(channels=4)).convert("RGBA" if "A" in mode else "RGB").convert(mode).save(
        file, format, **options
    )
    return file.getvalue()


def pillow_rgb(file):
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))


def as_array(file):
    return np.frombuffer(file, np.uint8)


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def random_png(colour_type, bits, interlaced=False, height=13, width=21):
    rng = np.random.default_rng(bits)
    passes = [(0, 0, 1, 1)]
    if interlaced:
        passes = [
            (0, 0, 8, 8),
            (0, 4, 8, 8),
            (4, 0, 8, 4),
            (0, 2, 4, 4),
            (2, 0, 4, 2),
            (0, 1, 2, 2),
            (1, 0, 2, 1),
        ]
    pixel_bits = bits * {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour_type]
    rows = [
        bytes([y % 5]) + rng.bytes((len(range(left, width, across)) * pixel_bits + 7) // 8)
        for top, left, down, across in passes
        for y in range(top, height, down)
    ]
    header = struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, interlaced)
    # One entry short, so that some indices lie beyond the palette.
    palette = png_chunk(b"PLTE", rng.bytes(3 * (2**bits - 1))) if colour_type == 3 else b""
    data = png_chunk(b"IDAT", zlib.compress(b"".join(rows)))
    return b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + palette + data + png_chunk(b"IEND", b"")


def with_png_chunk(file, chunk, before=b"IDAT"):
    at = file.index(before) - 4
    return file[:at] + chunk + file[at:]


def jpeg_segment(marker, data):
    return bytes([0xFF, marker]) + struct.pack(">H", len(data) + 2) + data


def random_jpeg(across=1, down=1, scans=((0, 1, 2),), height=45, width=61):
    """A baseline file whose blocks have a random level and two random waves."""
    rng = np.random.default_rng(across + 4 * down)
    sampling = [(across, down), (1, 1), (1, 1)]
    components = b"".join(bytes([index, 16 * h + v, 0]) for index, (h, v) in enumerate(sampling, 1))
    # In both tables, code 00 is "no more" and code 01 is "a three-bit value follows".
    codes = bytes([0, 2] + [0] * 14 + [0, 3])
    file = b"\xff\xd8" + jpeg_segment(0xDB, bytes([0, 8] + [24] * 63))
    file += jpeg_segment(0xC0, struct.pack(">BHHB", 8, height, width, 3) + components)
    file += jpeg_segment(0xC4, b"\x00" + codes + b"\x10" + codes)
    for scan in scans:
        shrink = (1, 1) if scan == (0,) else (across, down)
        units = -(-width // (8 * shrink[0])) * -(-height // (8 * shrink[1]))
        blocks = units * (1 if len(scan) == 1 else sum(h * v for h, v in sampling))
        bits = "".join(
            "".join(f"01{value:03b}" for value in rng.integers(0, 8, 3)) + "00" for _ in range(blocks)
        )
        bits += "1" * (-len(bits) % 8)
        selectors = b"".join(bytes([component + 1, 0]) for component in scan)
        file += jpeg_segment(0xDA, bytes([len(scan)]) + selectors + b"\x00\x3f\x00")
        file += int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\x00")
    return file + b"\xff\xd9"


def random_bmp(bits, compression=0, tables=b"", pixels=None, height=16, width=24):
    rng = np.random.default_rng(bits)
    pixels = pixels or rng.bytes(abs(height) * width * bits // 8)
    tables += rng.bytes(4 << bits) if bits <= 8 else b""
    header = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, compression) + tables
    return b"BM" + struct.pack("<I4xI", 14 + len(header) + len(pixels), 14 + len(header)) + header + pixels


def random_planar_tiff():
    """Three planes of 2 x 2 tiles, of which the lower and the right ones are padded."""
    tiles = np.random.default_rng(0).bytes(12 * 256)
    tables = struct.pack("<24I", *range(8, 8 + len(tiles), 256), *[256] * 12)
    tags = {256: 27, 257: 21, 258: 8, 259: 1, 262: 2, 277: 3, 284: 2, 322: 16, 323: 16}
    entries = [struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items()]
    entries += [struct.pack("<HHII", 324 + index, 4, 12, 8 + len(tiles) + 48 * index) for index in range(2)]
    directory = struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
    return b"II*\0" + struct.pack("<I", 8 + len(tiles) + len(tables)) + tiles + tables + directory


def patched(file, after, offset, replacement):
    at = file.index(after) + len(after) + offset
    return file[:at] + replacement + file[at + len(replacement) :]


def animation(format, **options):
    file = io.BytesIO()
    first, second = (Image.fromarray(picture(seed=seed)) for seed in range(2))
    first.save(file, format, save_all=True, append_images=[second], **options)
    return file.getvalue()


def riff_chunk(kind, data):
    return kind + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)


def webp(*chunks):
    return riff_chunk(b"RIFF", b"WEBP" + b"".join(chunks))


def webp_canvas(height, width, flags=0):
    return riff_chunk(b"VP8X", bytes([flags, 0, 0, 0]) + three_bytes_each(width - 1, height - 1))


def webp_animation(canvas, frame, chunks, top=0, left=0):
    """One frame, which asks to be blended. The sizes are those that the headers state."""
    place = three_bytes_each(left // 2, top // 2, frame[1] - 1, frame[0] - 1, 100) + b"\0"
    loop = riff_chunk(b"ANIM", b"\x20\x40\x60\xff\0\0")
    return webp(webp_canvas(*canvas, flags=0x12), loop, riff_chunk(b"ANMF", place + chunks))


def three_bytes_each(*numbers):
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def tiff(tags, data):
    """A file of one strip, or of one tile if its width is among the tags. The data comes last."""
    offsets, counts = (324, 325) if 322 in tags else (273, 279)
    tags = {**tags, offsets: 14 + 12 * (len(tags) + 2), counts: len(data)}
    entries = b"".join(
        struct.pack("<HHII", tag, 3 + (value > 65535), 1, value) for tag, value in sorted(tags.items())
    )
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + data


def tiff_of_jpeg(jpeg, height=45, width=61):
    return tiff({256: width, 257: height, 258: 8, 259: 7, 262: 1}, jpeg)


def huge_tiff():
    file = encode("RGB", "TIFF")
    for tag in [256, 257, 278]:
        file = patched(file, struct.pack("<HHI", tag, 4, 1), 0, struct.pack("<I", 65000))
    return file


HUGE = {
    "jpeg": patched(encode("RGB", "JPEG"), b"\xff\xc0", 3, struct.pack(">HH", 65000, 65000)),
    "png": patched(
        random_png(2, 8), b"\x1a\n", 0, png_chunk(b"IHDR", struct.pack(">IIBB3x", 65000, 65000, 8, 2))
    ),
    "bmp": patched(encode("RGB", "BMP"), b"BM", 16, struct.pack("<II", 65000, 65000)),
    "gif": patched(encode("P", "GIF"), b"GIF87a", 0, struct.pack("<HH", 65000, 65000)),
    "tiff": huge_tiff(),
    "webp": patched(animation("WEBP"), b"VP8X", 8, (65000 - 1).to_bytes(3, "little") * 2),
}
