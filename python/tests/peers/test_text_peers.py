"""BERT's ids against Hugging Face's, and the other text transforms against MindSpore's."""

import importlib
import random

import mindspore.dataset as ds
import numpy as np
import pytest
import tokenizers
from huggingface_hub import hf_hub_download

import forebay as fb
from sample_text import prose
from test_text_tokenizers import jieba_files

BLOCKS = [
    (0x00, 0xFF),  # controls and Latin-1
    (0x100, 0x52F),  # accents, combining marks, Greek and Cyrillic
    (0x590, 0xE7F),  # Hebrew, Arabic, Indic scripts and Thai
    (0x1100, 0x11FF),
    (0x1E00, 0x218F),  # spaces, invisible characters and punctuation
    (0x3000, 0x30FF),
    (0x4E00, 0x55FF),
    (0xAC00, 0xB0FF),
    (0xF900, 0xFFFF),
    (0x1D165, 0x1D18B),  # marks that are reordered but not stripped
    (0x1F300, 0x1F6FF),
]


def generated_lines(count):
    rng = random.Random(0)
    plain = [
        "the",
        "Unaffable",
        "don't",
        "[MASK]",
        "[SEP",
        "ΟΔΟΣ",
        "İ",
        "\t",
        "\r\n",
        "é" * 60,
        "ab" * 50,
        *" " * 9,
    ]

    def part():
        block = rng.choice(BLOCKS)
        letters = "".join(chr(rng.randint(*block)) for _ in range(rng.randrange(1, 5)))
        return letters if rng.random() < 0.3 else rng.choice(plain)

    return ["".join(part() for _ in range(rng.randrange(40))) for _ in range(count)]


def every_character():
    """Between two letters, where each way of treating it gives other ids."""
    codes = [*range(0xD800), *range(0xE000, 0x20100), *range(0x2A600, 0x2FB00), *range(0xE0000, 0xE0200)]
    words = [f"a{chr(code)}b" for code in [*codes, *range(0x20100, 0x110000, 997), 0xFFFFE, 0x10FFFF]]
    return [" ".join(words[start : start + 200]) for start in range(0, len(words), 200)]


@pytest.mark.parametrize("model", ["bert-base-uncased", "bert-base-cased", "bert-base-multilingual-cased"])
@pytest.mark.parametrize("make_lines", [prose, lambda: generated_lines(1500), every_character])
def test_ids_are_hugging_faces(model, make_lines):
    lines = make_lines()
    peer = tokenizers.Tokenizer.from_file(hf_hub_download(f"google-bert/{model}", "tokenizer.json")).compile()
    expected = [list(encoding.ids) for encoding in peer.encode_batch(lines, add_special_tokens=False)]
    vocab = fb.text.Vocab.from_file(hf_hub_download(f"google-bert/{model}", "vocab.txt"))
    steps = [fb.text.BertTokenizer(vocab, lower_case="uncased" in model), fb.text.Lookup(vocab)]
    data = fb.NumpySlicesDataset({"text": np.array(lines, object)}, shuffle=False).map(steps)
    for is_fused in (True, False):
        fb.config.set_optimize(is_fused)
        assert [
            line for line, (ids,), right in zip(lines, data, expected, strict=True) if ids.tolist() != right
        ] == []


@pytest.mark.parametrize("module", ["transforms", "utils"])
def test_submodules_have_the_names(module):
    ours, theirs = importlib.import_module(f"forebay.text.{module}"), getattr(ds.text, module)
    shared = [name for name in dir(ds.text) if callable(getattr(theirs, name, None))]
    assert shared and all(getattr(ours, name) is getattr(fb.text, name) for name in shared)


@pytest.mark.parametrize(
    "make",
    [
        lambda text: text.BertTokenizer(None),
        lambda text: text.BertTokenizer(["a"]),
        lambda text: text.WordpieceTokenizer(None),
        lambda text: text.WordpieceTokenizer(vocab_of(text), max_bytes_per_token=-1),
        lambda text: text.Lookup(None),
        lambda text: text.RegexTokenizer(None),
        lambda text: text.RegexTokenizer(1),
        lambda text: text.Ngram(1.5),
        lambda text: text.Ngram([1.5]),
        lambda text: text.Ngram(2, ("_", -1)),
        lambda text: text.Truncate(0),
        lambda text: text.Vocab.from_list(["a", "a"]),
        lambda text: text.Vocab.from_file("absent"),
        lambda text: text.Vectors.from_file("absent"),
        lambda text: text.JiebaTokenizer("absent", "absent"),
        lambda text: text.to_str("a"),
        lambda text: text.to_bytes("a"),
    ],
)
def test_exception_types(make):
    with pytest.raises((TypeError, ValueError, RuntimeError)) as theirs:
        make(ds.text)
    with pytest.raises(theirs.type):
        make(fb.text)


def assert_same(make, *inputs):
    def seen(text):
        outputs = make(text)(*inputs)
        arrays = outputs if isinstance(outputs, tuple) else [outputs]
        return [(array.dtype.kind == "U" or array.dtype, array.shape, array.tolist()) for array in arrays]

    assert seen(fb.text) == seen(ds.text)


def vocab_of(text):
    return text.Vocab.from_list(["un", "##like", "##ly", "中", "!", "Hi"], ["[UNK]"])


@pytest.mark.parametrize(
    "make",
    [
        lambda text: text.CaseFold(),
        lambda text: text.NormalizeUTF8(),
        lambda text: text.NormalizeUTF8(text.NormalizeForm.NFD),
        lambda text: text.WhitespaceTokenizer(True),
        lambda text: text.UnicodeCharTokenizer(True),
        lambda text: text.UnicodeScriptTokenizer(False, True),
        lambda text: text.UnicodeScriptTokenizer(True, True),
        lambda text: text.RegexTokenizer(r"\s+|\p{Han}|x*", r"\p{Han}", True),
        lambda text: text.RegexReplace(r"(\w)\s+(\d|[a-z]*)", r"$2\$$1"),
        lambda text: text.RegexReplace("(?i)E*", "-", False),
    ],
)
def test_strings_come_out_alike(make):
    for line in [
        "Straße İ ǅ ﬁ ㎒ a\xadb\u200d ΑΣ \u0345\u0301ᾷ",
        "Hi, 12 w\u0301x \t 我们。ひカ\xa0😀\x1c\x85e ",
    ]:
        assert_same(make, line)


CLASSES = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit Han L ^Alpha"
PATTERNS = r"$ (?m)$ (?m)^ \z (?m)\z . .+$ (?s:b.)|.c (?s)b(?-s). \v [a\v]+ [:alpha:] [^[:^alpha:]]"


@pytest.mark.parametrize("pattern", [*PATTERNS.split(), *(f"[[:{name}:]]" for name in CLASSES.split())])
def test_patterns_mean_what_they_do_in_icu(pattern):
    ends = ["a.\n", "a.\r\n", "a\r", "a\n\nb\nc\r\n\u2028d\x85e\vf\fg\n\n"]
    for line in [*ends, "É é,$+¿ ٣F\u0301\u200b\xa0\t\u0378\ue000ⅷ:中"]:
        assert_same(lambda text: text.RegexReplace(pattern, "<$0>"), line)


def test_case_folding_of_whole_blocks():
    letters = [chr(code) for low, high in BLOCKS[:5] for code in range(low + 1, high)]
    ours, theirs = (text.CaseFold()("|".join(letters)).item().split("|") for text in (fb.text, ds.text))
    assert ours == theirs


@pytest.mark.parametrize(
    ("make", "inputs"),
    [
        (lambda text: text.BasicTokenizer(with_offsets=True), ["Hi, [CLS] 中文 don't [unused3]"]),
        (lambda text: text.BertTokenizer(vocab_of(text), with_offsets=True), ["Hi unlikely! 中文"]),
        (lambda text: text.WordpieceTokenizer(vocab_of(text), with_offsets=True), [["unlikely", "x", "Hi"]]),
        (lambda text: text.Lookup(vocab_of(text), "[UNK]"), [[["un", "x"], ["!", "中"]]]),
        (lambda text: text.Ngram([3, 1, 9], ("_", 1), ("$", 2), "-"), [["a", "b", "c"]]),
        (lambda text: text.SlidingWindow(2, -1), [["a", "b", "c"]]),
        (lambda text: text.Truncate(2), [np.arange(6.0).reshape(2, 3)]),
        (lambda text: text.TruncateSequencePair(5), [np.arange(4), np.arange(7)]),
        (lambda text: text.AddToken("x", False), [[["a"], ["b"]]]),
        (lambda text: text.FilterWikipediaXML(), ["In 1901, Zoë's <b>cat"]),
        (lambda text: text.PythonTokenizer(str.split), [np.array("a b")]),
    ],
)
def test_sequences_come_out_alike(make, inputs):
    assert_same(make, *inputs)


@pytest.mark.parametrize("mode", ["MIX", "MP", "HMM"])
def test_jieba(tmp_path, mode):
    files = jieba_files(tmp_path)
    assert_same(
        lambda text: text.JiebaTokenizer(*files, text.JiebaMode[mode], True), "甲乙丙丁。丁丙 甲乙甲乙。"
    )


@pytest.mark.parametrize("kind", ["Vectors", "FastText", "CharNGram"])
def test_vectors(tmp_path, kind):
    path = tmp_path / "table.vec"
    path.write_text("4 2\nthe 1 2\nB 3 4\n2gram-th 5 6\n4gram-the#END# 8 9\n")

    def make(text):
        return text.ToVectors(getattr(text, kind).from_file(str(path)), [7, 7], True)

    assert_same(make, ["the", "THE", "b"])


def test_counted_vocabularies():
    words = np.random.default_rng(0).choice([*"abcdefgZé中"], (9, 5))
    ours, theirs = (
        module.text.Vocab.from_dataset(module.NumpySlicesDataset({"t": words}), "t", (2, 6), 6, ["x"]).vocab()
        for module in (fb, ds)
    )
    assert ours == theirs
