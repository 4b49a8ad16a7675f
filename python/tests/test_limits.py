"""Input past a limit is refused by a process that has 1 GB, and raising the limit admits it."""

import gzip
import json
import os
import random
import struct
import tarfile
import threading
import zlib

import numpy as np
import pytest
from PIL import Image

import forebay as fb
from helpers import run_script
from test_records_files import checked, example, rows, saved, tar, varint

MIB = 1 << 20

CAPPED = """
import json, resource
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
fb.config.set_num_parallel_workers(2)
for name, options, limits in json.loads(sys.argv[1]):
    for limit, value in limits.items():
        getattr(fb.config, f"set_{limit}")(value)
    try:
        print([[value.size for value in row] for row in getattr(fb, name)(**options, shuffle=False)])
    except RuntimeError as error:
        print(error)
"""


@pytest.fixture
def capped(monkeypatch):
    """For each source with its options and limits: the sizes of its rows' values, or its error."""
    # Each thread of these would take its own part of the address space.
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    return lambda *jobs: run_script(CAPPED, json.dumps(jobs, default=str)).splitlines()


def job(source, path, limits=None, **options):
    return source, {"dataset_files": path, **options}, limits or {}


def bomb(path, head, filler, mebibytes, tail=b""):
    """Gzip members that follow each other, so that the filler is compressed only once."""
    member = gzip.compress(filler * (4 * MIB // len(filler)))
    return saved(path, gzip.compress(head) + member * (mebibytes // 4) + gzip.compress(tail))


def with_hole(path, head, size):
    os.truncate(saved(path, head), size)
    return path


def tar_header(size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo("a.bin")
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


def frame_head(size):
    """A TFRecord of one string, up to the bytes of that."""
    head = b""
    for number, before in ((1, b""), (1, b""), (2, b"\x0a\x01a"), (1, b""), (1, b"")):
        head = before + varint(number << 3 | 2) + varint(len(head) + size) + head
    return checked(struct.pack("<Q", len(head) + size)) + head


def assert_refused(message, limit, cause=""):
    assert f"raise {limit}, now " in message
    assert f"set_{limit} or FOREBAY_{limit.upper()}" in message
    assert cause in message


def endless_lines(folder):
    """Each job, and the cause that its refusal names."""
    long_name = tar_header(3 << 30, tarfile.GNUTYPE_LONGNAME)
    return [
        (job("TextFileDataset", with_hole(folder / "line", b"a\nbc", 1 << 36)), "line 2: the line is"),
        (job("JsonLinesDataset", bomb(folder / "json", b'{"a": "', b"x", 4096)), "line 1: the line is"),
        (job("CSVDataset", bomb(folder / "quote", b'a,b\n1,"', b"1,2\n", 4096)), "never closed"),
        (job("TextFileDataset", bomb(folder / "empty", b"a", b"\n", 4096)), "empty lines"),
        (job("CSVDataset", bomb(folder / "cells", b"a,b\n", b",\n", 4096)), "empty lines"),
        (job("TarDataset", with_hole(folder / "name", long_name, 1 << 32)), "headers"),
        (job("TarDataset", bomb(folder / "name.gz", long_name, b"x", 4096)), "headers"),
    ]


def test_what_never_ends(capped, tmp_path):
    jobs, causes = zip(*endless_lines(tmp_path), strict=True)
    for message, cause in zip(capped(*jobs), causes, strict=True):
        assert_refused(message, "max_line_bytes", cause)


def test_a_long_line_is_admitted(capped, tmp_path):
    path = bomb(tmp_path / "data", b'{"a": [1, 2], "b": "', b"x", 128, b'"}\n')
    tries = ({}, {"max_line_bytes": 129 * MIB})
    refused, read = capped(*(job("JsonLinesDataset", path, limits, columns_list=["a"]) for limits in tries))
    assert_refused(refused, "max_line_bytes")
    assert read == "[[2]]"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_line_limit_is_exact_and_a_stored_table_does_not_lift_it(tmp_path, pack):
    path = saved(tmp_path / "data", pack(b"a\r\n" + b"x" * 100 + b"\r\nb"))
    options = {"index_dir": tmp_path / "tables"} if pack is bytes else {}
    fb.config.set_max_line_bytes(100)
    assert len(rows(fb.TextFileDataset(path, **options))) == 3
    fb.config.set_max_line_bytes(99)
    with pytest.raises(RuntimeError, match="data, line 2: the line is too long"):
        rows(fb.TextFileDataset(path, **options))


def large_records(folder):
    size = 3 << 30
    frame, unchecked = frame_head(size), {"verify_checksums": False}
    return [
        job("TFRecordDataset", with_hole(folder / "plain", frame, len(frame) + size + 4), **unchecked),
        job("TFRecordDataset", bomb(folder / "gzip", frame, b"\0", 4096), compression_type="GZIP"),
        job("TarDataset", with_hole(folder / "tar", tar_header(size), size + 2048)),
        job("TarDataset", bomb(folder / "tar.gz", tar_header(size), b"\0", 4096)),
    ]


def test_large_records(capped, tmp_path):
    small = saved(tmp_path / "small", tar([("a.bin", bytes(1000))]))
    tries = (job("TarDataset", small, {"max_record_bytes": size}) for size in (999, 1000))
    *refused, read = capped(*large_records(tmp_path), *tries)
    assert (len(refused), read) == (5, "[[1000]]")
    for message in refused:
        assert_refused(message, "max_record_bytes")


def bombs(folder):
    # The noise hides from the file's size how far the record before it is compressed.
    size, noise = 1 << 30, random.Random(0).randbytes(MIB)
    return [
        job("TFRecordDataset", bomb(folder / "a", frame_head(size), b"\0", 1024), compression_type="GZIP"),
        job("TarDataset", bomb(folder / "b", tar_header(size), b"\0", 1024, noise)),
    ]


def test_bombs(capped, tmp_path):
    path = bomb(tmp_path / "data", tar_header(260 * MIB), b"\0", 260, bytes(1024))
    tries = ({}, {"max_decompression_ratio": 1100})
    named = (job("TarDataset", path, limits, columns_list=["__key__"]) for limits in tries)
    *refused, read = capped(*bombs(tmp_path), *named)
    assert (len(refused), read) == (3, "[[1]]")
    for message in refused:
        assert_refused(message, "max_decompression_ratio")


def test_empty_masks_are_no_bomb_however_many(capped, tmp_path):
    record = example({"mask": [bytes(4 * MIB)]})
    member = gzip.compress(checked(struct.pack("<Q", len(record))) + record + bytes(4))
    assert len(member) * 1000 < len(record)
    path = saved(tmp_path / "data", member * 70)
    [read] = capped(job("TFRecordDataset", path, compression_type="GZIP", verify_checksums=False))
    assert read == str([[4 * MIB]] * 70)


def nested(levels):
    return '{"a": ' + "[" * (levels - 1) + "]" * (levels - 1) + "}"


def test_nesting(capped, tmp_path):
    paths = {levels: saved(tmp_path / str(levels), nested(levels)) for levels in (100, 101, 5_000_000)}
    tries = [(100, {}), (101, {}), (101, {"max_nesting": 101}), (5_000_000, {"max_nesting": 1000})]
    read, refused, admitted, endless = capped(*(job("JsonLinesDataset", paths[n], it) for n, it in tries))
    assert read == admitted == "[[1]]"
    assert_refused(refused, "max_nesting", "line 1")
    assert "max_nesting is 1000, the most that it can be" in endless


def test_the_deepest_nesting_fits_a_small_stack(tmp_path):
    with pytest.raises(ValueError, match="1000"):
        fb.config.set_max_nesting(1001)
    fb.config.set_max_nesting(1000)
    path, found = saved(tmp_path / "data", nested(1000)), []
    usual = threading.stack_size(MIB // 2)
    thread = threading.Thread(target=lambda: found.extend(rows(fb.JsonLinesDataset(path))))
    thread.start()
    threading.stack_size(usual)
    thread.join()
    assert found == [{"a": "[" * 999 + "]" * 999}]


def image_folder(folder, claimed_side=None):
    (folder / "class").mkdir(parents=True)
    path = folder / "class/a.png"
    Image.fromarray(np.zeros((10, 10, 3), np.uint8)).save(path)
    if claimed_side:
        png = path.read_bytes()
        header = b"IHDR" + struct.pack(">II", claimed_side, claimed_side) + png[24:29]
        path.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    return "ImageFolderDataset", {"dataset_dir": folder, "decode": True}


def test_pixels(capped, tmp_path):
    huge, small = image_folder(tmp_path / "huge", 65_000), image_folder(tmp_path / "small")
    *refused, read = capped((*huge, {}), *((*small, {"max_image_pixels": most}) for most in (99, 100)))
    assert (len(refused), read) == (2, "[[300, 1]]")
    for message in refused:
        assert_refused(message, "max_image_pixels", "a.png")


def test_the_environment_sets_each_limit(monkeypatch):
    names = ["image_pixels", "record_bytes", "line_bytes", "decompression_ratio", "nesting"]
    for nth, name in enumerate(names):
        monkeypatch.setenv(f"FOREBAY_MAX_{name.upper()}", str(2**40 + nth))
    printed = run_script("for name in sys.argv[1:]: print(getattr(fb.config, f'get_max_{name}')())", *names)
    assert list(map(int, printed.split())) == [2**40, 2**40 + 1, 2**40 + 2, 2**40 + 3, 1000]
