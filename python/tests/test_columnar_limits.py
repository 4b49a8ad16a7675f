"""Small Parquet and Arrow files that claim or unpack to far more than memory holds."""

import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import forebay as fb
from helpers import column, run_script

INT64, BYTE_ARRAY = 2, 6
PLAIN, DELTA_LENGTHS, DELTA_STRINGS, DICTIONARY = 0, 6, 7, 8
NONE, SNAPPY, GZIP, BROTLI, ZSTD = 0, 1, 2, 4, 6


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def thrift(fields):
    """A struct in the compact protocol. A value is an i32, a 1-tuple for an i64, bytes, a dict or a list."""

    def encoded(value):
        match value:
            case int():
                return 5, varint(2 * value)
            case tuple():
                return 6, varint(2 * value[0])
            case bytes():
                return 8, varint(len(value)) + value
            case dict():
                return 12, thrift(value)
        kinds, items = zip(*map(encoded, value), strict=True)
        return 9, bytes([0xF0 | kinds[0]]) + varint(len(items)) + b"".join(items)

    parts = ((number, *encoded(value)) for number, value in fields.items())
    return b"".join(bytes([kind]) + varint(2 * number) + body for number, kind, body in parts) + b"\0"


def page(body, unpacked=None, encoding=PLAIN, values=1):
    return (
        thrift({1: 0, 2: unpacked or len(body), 3: len(body), 5: {1: values, 2: encoding, 3: 3, 4: 3}}) + body
    )


def parquet(pages, codec=NONE, kind=INT64, rows=1, groups=1):
    """A file with one required column, whose row groups all have these pages."""
    size = (len(pages),)
    chunk = {1: kind, 2: [0], 3: [b"x"], 4: codec, 5: (rows,), 6: size, 7: size, 9: (4,)}
    group = {1: [{2: (4,), 3: chunk}], 2: size, 3: (rows,)}
    schema = [{4: b"root", 5: 1}, {1: kind, 3: 0, 4: b"x"}]
    footer = thrift({1: 1, 2: schema, 3: (rows * groups,), 4: [group] * groups})
    return b"PAR1" + pages + footer + len(footer).to_bytes(4, "little") + b"PAR1"


def arrow(array, compression=None):
    sink, table = pa.BufferOutputStream(), pa.table({"x": array})
    with pa.ipc.new_stream(
        sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)
    ) as file:
        file.write_table(table)
    return sink.getvalue().to_pybytes()


def deltas(count):
    """The start of a delta-coded list of integers, and all of one that has a single 0."""
    return varint(128) + varint(4) + varint(count) + b"\0"


def test_bombs_are_refused_within_bounded_memory(tmp_path):
    seven = (7).to_bytes(8, "little")
    gzip_bomb = zlib.compress(bytes(2**24), wbits=31) * 128
    brotli_bomb = pa.Codec("brotli", 1).compress(bytes(2**24), asbytes=True)
    dictionary = thrift({1: 2, 2: 8, 3: 8, 7: {1: 2**31 - 1, 2: PLAIN}}) + seven
    zeros = arrow(np.zeros(1000), "zstd")
    claim = (8000).to_bytes(8, "little") + b"\x28\xb5\x2f\xfd"
    long_word = pa.DictionaryArray.from_arrays(np.zeros(2**16, np.int8), ["a" * 2**16])
    starts, sizes = np.zeros(2**15, np.int32), np.full(2**15, 2**15, np.int32)
    cases = [
        (parquet(page(zlib.compress(seven, wbits=31), 8), GZIP), "7"),
        (parquet(page(seven, 2**31 - 1), SNAPPY), "in a page, 8 compressed bytes unpack to"),
        (parquet(page(seven, 2**30), ZSTD), "raise max_decompression_ratio"),
        (parquet(page(gzip_bomb, 8), GZIP), "unpacks to more than its header says"),
        (parquet(page(brotli_bomb, 8), BROTLI), "unpacks to more than its header says"),
        (parquet(dictionary + page(b"\0\2", encoding=DICTIONARY)), "claims more values"),
        (parquet(page(seven, values=2**31 - 1)), "claims more values"),
        (parquet(page(deltas(2**40), encoding=DELTA_LENGTHS), kind=BYTE_ARRAY), "claims more values"),
        (
            parquet(page(deltas(1) + deltas(2**40), encoding=DELTA_STRINGS), kind=BYTE_ARRAY),
            "claims more values",
        ),
        (parquet(page(seven), rows=2**40, groups=2000), "claims to hold"),
        (zeros.replace(claim, (2**30).to_bytes(8, "little") + claim[8:]), "raise max_decompression_ratio"),
        (arrow(pa.ListArray.from_arrays([0, 2**16], long_word)), "raise max_record_bytes"),
        (arrow(pa.ListViewArray.from_arrays(starts, sizes, sizes)), "lists that share their items"),
    ]
    for number, (content, _) in enumerate(cases):
        (tmp_path / str(number)).write_bytes(content)
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
        fb.config.set_num_parallel_workers(1)
        for path in sys.argv[1:]:
            source = fb.ParquetDataset if open(path, "rb").read(4) == b"PAR1" else fb.ArrowDataset
            try:
                print(*next(iter(source(path, shuffle=False))))
            except RuntimeError as error:
                print(error)
    """
    outcomes = run_script(script, *(tmp_path / str(number) for number in range(len(cases)))).splitlines()
    assert outcomes[0] == "7"
    for outcome, (_, expected) in zip(outcomes, cases, strict=True):
        assert expected in outcome


def test_one_value_in_millions_of_rows_is_no_bomb(tmp_path):
    table = pa.table({"x": pa.repeat(7, 2**22)})
    pq.write_table(table, tmp_path / "a", compression="zstd", row_group_size=2**22)
    data = fb.ParquetDataset(tmp_path / "a", shuffle=False)
    assert (len(data), column(data.take(2))) == (2**22, [7, 7])


def test_a_page_header_may_hold_long_statistics(tmp_path):
    words = ["a" * 4000, "b" * 4000]
    pq.write_table(pa.table({"x": words}), tmp_path / "a", use_dictionary=False)
    assert column(fb.ParquetDataset(tmp_path / "a", shuffle=False)) == words
