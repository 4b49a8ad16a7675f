"""What a process holds."""

import contextlib
import ctypes
import gc
import os
import pathlib
import re
import sys

# How far a figure may rise. The allocator keeps some arenas and stacks; the figures not named may not rise.
SLACK = {"MiB": 8, "mappings": 100, "heap KiB": 512, "Python blocks": 2000}


class Mallinfo(ctypes.Structure):
    _names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in _names.split())


LIBC = ctypes.CDLL(None)
LIBC.mallinfo2.restype = Mallinfo


def allocated():
    """What this process has in use, which shows a far smaller leak than its resident memory does."""
    sys._clear_type_cache()
    gc.collect()
    LIBC.malloc_trim(0)
    heap = LIBC.mallinfo2()
    return {"heap KiB": (heap.uordblks + heap.hblkhd) >> 10, "Python blocks": sys.getallocatedblocks()}


def children(pid):
    found = []
    for stat in pathlib.Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rsplit(")", 1)[1].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return found


def held_by(pid):
    process = pathlib.Path(f"/proc/{pid}")
    kilobytes = re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", (process / "status").read_text())
    return {
        "MiB": round(sum(map(int, kilobytes)) / 1024, 1),
        "threads": len(os.listdir(process / "task")),
        "descriptors": len(os.listdir(process / "fd")),
        "mappings": len((process / "maps").read_text().splitlines()),
        "children": len(children(pid)),
    }


def risen(before, now):
    """The figures that are no longer flat."""
    return {key: (before[key], now[key]) for key in now if now[key] > before[key] + SLACK.get(key[1], 0)}
