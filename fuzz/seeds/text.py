"""Vocabularies, vectors, models and patterns, each with a transform that uses it."""

import struct

from . import Seeds
from .records import field, varint

TEXT = "Ab  abé\r\nb_1 中文 <s> ba!".encode()
FILE = {"path": "model"}
STORED = {"version": 1, "file": FILE}
PATTERNS = [
    (r"(a|b)+?\s*$", "$1\\$"),
    (r"(?i)(?<x>[^\W\d]{1,3})\b", "${x}$0"),
    (r"(?m)^.\z|\A[[:alpha:]&&[^b]]\B", "\\u00e9"),
    (r"(?sx) \p{Han}* [\v\x{41}-\u0044] . # note", r"\P{L}"),
    (r"((a*)*|\r)(?:b{2,})?\S", ""),
]


def piece(text: str, kind: int = 1) -> bytes:
    return field(
        1, field(1, text.encode()), b"\x15", struct.pack("<f", -9 / len(text)), b"\x18", varint(kind)
    )


def character_map() -> bytes:
    """One rule, from A to a, in a double array whose root has its children at 0x80."""
    units = [0] * 256
    units[0] = 0x80 << 10
    units[0x80 ^ ord("A")] = 1 << 10 | 1 << 8 | ord("A")
    units[0x80 ^ ord("A") ^ 1] = 1 << 31
    return struct.pack("<257I", 1024, *units) + b"a\0"


def sentencepiece(model_type: int, has_bytes: bool, has_rules: bool) -> bytes:
    pieces = [piece("<unk>", 2), piece("<s>", 3), piece("</s>", 3), piece("中文", 4), piece("ba", 5)]
    pieces += map(piece, ["▁", "a", "b", "ab", "▁ab", "é"])
    pieces += [piece(f"<0x{byte:02X}>", 6) for byte in range(256 * has_bytes)]
    trainer = field(
        2, b"\x18", varint(model_type), varint(35 << 3), varint(has_bytes), varint(24 << 3), b"\0"
    )
    return b"".join(pieces) + trainer + field(3, field(2, character_map() * has_rules), b"\x18\1\x20\1\x28\1")


def seeds() -> Seeds:
    for model_type in range(1, 5):
        for has_bytes, has_rules in [(False, False), (False, True), (True, False)]:
            step = {"op": "SentencePieceTokenizer", "mode": FILE, "add_bos": has_rules, "add_eos": False}
            step["out_type"] = "STRING" if has_bytes else "INT"
            yield [step, TEXT, sentencepiece(model_type, has_bytes, has_rules)]
    for pattern, other in PATTERNS:
        yield [{"op": "RegexReplace", "replace_all": True}, TEXT, pattern.encode(), other.encode()]
        yield [{"op": "RegexTokenizer", "with_offsets": True}, TEXT, pattern.encode(), b"[ab]+"]
    words = "[UNK]\r\nab\n##e\n##é\n\nb\n中\n"
    vocabs = [STORED, {"version": 1, "tokens": ["[UNK]", "ab", "##b"], "ids": [7, 0, 7]}]
    for vocab, encoding in zip([STORED, *vocabs], ["utf-16", "utf-8", "utf-8"], strict=True):
        file = words.encode(encoding)
        yield [{"op": "Lookup", "vocab": vocab, "unknown_token": "[UNK]", "data_type": "int8"}, TEXT, file]
        yield [{"op": "WordpieceTokenizer", "vocab": vocab, "with_offsets": True}, TEXT, file]
        yield [{"op": "BertTokenizer", "vocab": vocab, "lower_case": True, "with_offsets": True}, TEXT, file]
    for file in [b"2 2\nab 0.5 -1e3\nb 1 2 \n", b"ab 1\r\n2gram-#BEGIN#A 2\n. . 3\n"]:
        for options in [{}, {"max_vectors": 1}, {"char_ngrams": True}]:
            yield [{"op": "ToVectors", "vectors": STORED | options, "lower_case_backup": True}, TEXT, file]
    jieba = {
        "op": "JiebaTokenizer",
        "mp_path": FILE,
        "mode": "MP",
        "words": [["文", 0]],
        "with_offsets": True,
    }
    yield [jieba, TEXT, "中文 5 n\n中 2\n".encode()]
