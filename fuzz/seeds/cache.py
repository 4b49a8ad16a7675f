"""Messages of the cache's protocol, and records in its shared files."""

import struct

from . import Seeds

# The target puts the id of a real session in its place.
SESSION = 4242
IN_MEMORY, ON_DISK = 3, 4


def words(*numbers: int) -> bytes:
    return struct.pack(f"{len(numbers)}Q", *numbers)


def seeds() -> Seeds:
    for request in ["info", "create_session", "list_sessions", {"destroy_session": SESSION}]:
        yield [b"requests", request]
    yield [b"requests", b"forebay\0" + struct.pack("<2I", 1, 6) + b'"info"']
    for limit in [None, 100_000]:
        attach = {"attach": {"session": SESSION, "key": 5, "limit": limit, "spilling": limit is None}}
        for region in ["table", "memory", "disk"]:
            yield [b"requests", attach, {"grow": [region, 9000]}, {"grow": [region, 20_000]}]
    yield [b"info", {"Ok": {"workers": 1, "log_level": 1, "spill_dir": "spill"}}]
    yield [b"info", {"Err": "refused"}]
    stat = {"num_mem_cached": 1, "num_disk_cached": 2, "bytes": 30}
    yield [b"sessions", {"Ok": [{"id": 1, "caches": [[5, stat], [6, stat]]}]}]
    yield [b"attach", {"Ok": {"capacity": 1 << 20, "has_spill_dir": True}}, {"Ok": True}]
    # Among the types are the numbers, text and bytes, so some of these cells fit theirs.
    for dtype in range(17):
        for cell in [
            words(dtype | 1 << 16, 1, 3, 0x636261),
            words(dtype | 1 << 8 | 2 << 16, 5, 8) + bytes(40),
        ]:
            record = words(8 + len(cell)) + cell
            yield [b"records", words(IN_MEMORY, ON_DISK), record, words(len(record), 0, 0) + record]
