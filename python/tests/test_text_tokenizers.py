"""Tokenisers and normalisers, against plain Python."""

import pickle
import random
import re
import unicodedata

import numpy as np
import pytest

import forebay as fb
from forebay import text
from forebay.text import JiebaMode, NormalizeForm
from helpers import column

WORDS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "a",
    "co",
    "##op",
    ",",
    "中",
    "文",
    "naive",
    "cafe",
    "##s",
]
VOCAB = text.Vocab.from_list([*WORDS, "stra", "##ße"])


def origins(tokenizer, line):
    """Each token, and the text that its offsets point to."""
    tokens, starts, ends = tokenizer(line)
    assert starts.dtype == ends.dtype == np.uint32
    spans = zip(tokens.tolist(), starts, ends, strict=True)
    return [(token, line.encode()[start:end].decode()) for token, start, end in spans]


def lines_dataset(lines):
    return fb.NumpySlicesDataset({"text": lines}, shuffle=False)


def random_text(rng, parts, most):
    return "".join(rng.choices(parts, k=rng.randrange(most)))


def test_bert_keeps_special_tokens_and_lowers_without_folding():
    tokens = text.BertTokenizer(VOCAB, lower_case=True)("A coop, [MASK] 中文 Straße [mask]")
    assert tokens.tolist() == ["a", "co", "##op", ",", "[MASK]", "中", "文", "stra", "##ße", *["[UNK]"] * 3]


def test_offsets_point_into_the_original_text():
    tokenizer = text.BertTokenizer(VOCAB, lower_case=True, with_offsets=True)
    assert origins(tokenizer, "Naïve CAFÉS a\0\u200b, İx[SEP]a") == [
        *[("naive", "Naïve"), ("cafe", "CAFÉ"), ("##s", "S"), ("a", "a"), (",", ",")],
        *[("[UNK]", "İx"), ("[SEP]", "[SEP]"), ("a", "a")],
    ]


@pytest.mark.parametrize(
    ("options", "line", "expected"),
    [
        ({}, "x[unused12][unused]y", ["x", "[unused12]", "[", "unused", "]", "y"]),
        ({"preserve_unused_token": False}, "[CLS]", ["[", "CLS", "]"]),
        ({"keep_whitespace": True}, "a \t b[CLS] c", ["a", "   ", "b", "[CLS]", " ", "c"]),
        ({"normalization_form": NormalizeForm.NFKC, "lower_case": True}, "Ｆﬁ", ["ffi"]),
        ({}, "a\x7fb\ufffdc\u2028d", ["abc", "d"]),
    ],
)
def test_basic_tokenizer_options(options, line, expected):
    assert text.BasicTokenizer(**options)(line).tolist() == expected


@pytest.mark.parametrize("form", ["NFC", "NFKC", "NFD", "NFKD"])
def test_normalisation_is_pythons_and_keeps_offsets(form):
    rng, parts = random.Random(0), "ae<ｶﾞ\u0301\u0323\u0338\u1100\u1161\u11a8가\u0b47\u0b3eﬁÅ½ "
    tokenizer = text.BasicTokenizer(normalization_form=NormalizeForm[form], with_offsets=True)
    for line in (random_text(rng, parts, 12) for _ in range(300)):
        normal = unicodedata.normalize(form, line)
        assert text.NormalizeUTF8(NormalizeForm[form])(line) == normal
        found = origins(tokenizer, line)
        assert [token for token, _ in found] == text.BasicTokenizer()(normal).tolist()
        assert all(token in unicodedata.normalize(form, origin) for token, origin in found)


def greedy_pieces(word, tokens, indicator):
    pieces, start = [], 0
    while start < len(word):
        prefix = indicator if start else ""
        ends = [end for end in range(start + 1, len(word) + 1) if prefix + word[start:end] in tokens]
        if not ends:
            return ["?"]
        pieces.append(prefix + word[start : ends[-1]])
        start = ends[-1]
    return pieces


@pytest.mark.parametrize("indicator", ["##", "", "a"])
def test_wordpiece_takes_the_longest_token_each_time(indicator):
    rng = random.Random(1)
    for _ in range(60):
        tokens = {rng.choice(["", indicator]) + random_text(rng, "aab#é", 6) for _ in range(60)}
        words = [random_text(rng, "aab#é", 10) for _ in range(40)]
        tokenizer = text.WordpieceTokenizer(text.Vocab.from_list(sorted(tokens)), indicator, 100, "?")
        assert tokenizer(words).tolist() == [
            p for word in words for p in greedy_pieces(word, tokens, indicator)
        ]


def test_the_limit_on_a_word_counts_bytes_in_wordpiece_and_characters_in_bert():
    assert text.WordpieceTokenizer(VOCAB, "##", 6, "")("straße").tolist() == ["straße"]
    assert text.BertTokenizer(VOCAB, "##", 6)("straße straßes").tolist() == ["stra", "##ße", "[UNK]"]


def test_fused_steps_give_the_ids_of_separate_ones():
    rng = random.Random(2)
    parts = [*WORDS, "op", "CAFÉ", "x", "cafessssssssssss", *" " * 12]
    lines = [random_text(rng, parts, 90) for _ in range(30)]
    marks = [text.AddToken("[CLS]"), text.AddToken("other", False)]
    for _ in range(60):
        dtype = rng.choice([np.int32, np.int64, np.uint8, np.float32])
        before = rng.sample([*marks, text.Truncate(rng.randrange(1, 40))], rng.randrange(4))
        after = [text.Truncate(rng.randrange(1, 40)), fb.transforms.PadEnd([rng.randrange(1, 60)], 7)]
        steps = [
            text.BertTokenizer(
                VOCAB, max_bytes_per_token=rng.choice([3, 100]), lower_case=rng.random() < 0.5
            ),
            *before,
            text.Lookup(VOCAB, "[UNK]", dtype),
            *rng.sample(after, rng.randrange(3)),
        ][: rng.randrange(2, 12)]
        expected = lines
        for step in steps:
            expected = [step(row) for row in expected]
        rows = [row[0] for row in lines_dataset(lines).map(steps)]
        assert [(row.dtype, row.tolist()) for row in rows] == [(row.dtype, row.tolist()) for row in expected]


def test_ids_go_straight_into_the_batch():
    steps = [text.BertTokenizer(VOCAB), text.Lookup(VOCAB, "[UNK]"), fb.transforms.PadEnd([3], 0)]
    data = lines_dataset(["a", "coop, a"]).map(steps).batch(2)
    assert "BertTokenizer+Lookup+PadEnd into text" in data.explain()
    assert column(data) == [[[5, 0, 0], [6, 7, 8]]]


def test_an_unknown_token_is_an_error_also_past_the_padding():
    vocab = text.Vocab.from_list(["a"])
    steps = [text.BertTokenizer(vocab), text.Lookup(vocab), fb.transforms.PadEnd([1], 0)]
    with pytest.raises(RuntimeError, match=r"\[UNK\].* is not in the vocabulary"):
        list(lines_dataset(["a " * 100 + "b"]).map(steps))


def test_the_offsets_of_a_mark_leave_out_the_space_before_it():
    tokenizer = text.BasicTokenizer(normalization_form=NormalizeForm.NFKC, with_offsets=True)
    assert origins(tokenizer, "ﬁ\xa0\u0301,\u0338") == [("fi", "ﬁ"), *((c, c) for c in "\u0301,\u0338")]


def test_splitters():
    line = " Hi, 12\xa0我们。ひカ"
    assert origins(text.WhitespaceTokenizer(True), line) == [(word, word) for word in line.split()]
    assert origins(text.UnicodeCharTokenizer(True), line) == [(c, c) for c in line]
    scripts = [" ", "Hi", ",", " ", "12", "\xa0", "我们", "。", "ひ", "カ"]
    assert origins(text.UnicodeScriptTokenizer(True, True), line) == [(run, run) for run in scripts]
    assert text.UnicodeScriptTokenizer()(line).tolist() == [run for run in scripts if run.strip()]


TOKENIZERS = [
    text.BasicTokenizer(),
    text.BertTokenizer(VOCAB),
    text.JiebaTokenizer(),
    text.RegexTokenizer(","),
    text.UnicodeCharTokenizer(),
    text.UnicodeScriptTokenizer(),
    text.WhitespaceTokenizer(),
    text.WordpieceTokenizer(VOCAB),
]


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=lambda tokenizer: type(tokenizer).__name__)
def test_what_all_tokenizers_share(tokenizer, tmp_path):
    line = "a coop,中文"
    tokens = tokenizer(line).tolist()
    assert tokenizer("").shape == (0,)
    assert tokenizer(line.encode()).tolist() == pickle.loads(pickle.dumps(tokenizer))(line).tolist() == tokens
    (tmp_path / "lines").write_text(line, encoding="utf-8")
    assert column(fb.deserialize(fb.serialize(fb.TextFileDataset(tmp_path / "lines").map(tokenizer)))) == [
        tokens
    ]
    with pytest.raises(RuntimeError, match="not valid UTF-8 at byte 3"):
        tokenizer(b"caf\xe9")
    for wrong in ([["a"]], 1):
        with pytest.raises(RuntimeError, match="expected"):
            tokenizer(wrong)


def random_pattern(rng, depth):
    """Nothing that is repeated can be empty, since engines differ on that."""
    if depth == 0:
        return rng.choice(["a", "b", "é", "[ab]", "[^a]", "ab"])
    one, other = random_pattern(rng, depth - 1), random_pattern(rng, rng.randrange(depth))
    repeat = rng.choice(["*", "+", "?", "*?", "+?", "{1,2}"])
    return rng.choice(
        [f"(?:{one}|{other})", f"({one})", f"(?:{one}){repeat}{other}", f"{other}({one}){repeat}"]
    )


def test_matches_and_groups_are_pythons():
    rng = random.Random(3)
    for _ in range(300):
        pattern = rng.choice(["({})", "({})?", r"\b({})", "({})$", "^({})*"]).format(random_pattern(rng, 3))
        lines = [random_text(rng, "aabé ", 14) + "b" for _ in range(8)]
        groups = range(min(3, re.compile(pattern).groups + 1))
        ours, theirs = "".join(f"<${n}>" for n in groups), "".join(rf"<\g<{n}>>" for n in groups)
        for replace_all in (True, False):
            expected = [re.sub(pattern, theirs, line, count=int(not replace_all)) for line in lines]
            assert text.RegexReplace(pattern, ours, replace_all)(lines).tolist() == expected, pattern


def test_matches_far_into_a_text_are_pythons():
    line = "".join(random.Random(4).choices("aaaaaaab é", k=20_000))
    for pattern in [r"a*bb|a", r"\w+é|\s+", r"(?:a|b|é| )*x|ab"]:
        assert text.RegexReplace(pattern, "-")(line[:3000]) == re.sub(pattern, "-", line[:3000])
    assert text.RegexReplace("a+b|é+", "-")(line) == re.sub("a+b|é+", "-", line)


def test_long_runs_end():
    """Quadratic work would take hours on these."""
    count = 300_000
    assert text.RegexReplace("a*b|a", "x")("a" * count) == "x" * count
    assert text.RegexTokenizer("(a+)+b")("a" * count).shape == (1,)
    assert text.FilterWikipediaXML()("&{[[" * (count // 4)) == ""
    vocab = text.Vocab.from_list(["a", "##a", "a" * 30_000 + "b", "##" + "a" * 30_000 + "b"])
    assert text.BertTokenizer(vocab, max_bytes_per_token=count)("a" * count).shape == (count,)
    marks = "a" + "\u0301\u0323" * (count // 4)
    assert text.BasicTokenizer(True, normalization_form=NormalizeForm.NFC)(marks).tolist() == ["a"]


def test_line_ends_and_named_classes_are_icus():
    def replaced(pattern, line):
        return text.RegexReplace(pattern, "_")(line).item()

    assert [replaced(r"\.$", line) for line in (".\n", ".\r\n", ".\n\n")] == ["_\n", "_\r\n", ".\n\n"]
    assert replaced(r"\.\z", ".\n") == ".\n"
    assert replaced("(?m)^", "a\r\nb\u2028c\n") == "_a\r\n_b\u2028_c\n"
    assert replaced(".+|(?s:\n.)", "a\x85b\n\n") == "_\x85__"
    assert replaced("[[:punct:]]|[:Han:]", "¿a+中") == "_a+_"


def test_replacement_notation():
    replace = text.RegexReplace("(?<first>a)(b)?", r"[${first}$2\$\\$12\u00e9]")
    assert replace(["ab a", "c"]).tolist() == [r"[ab$\a2é] [a$\a2é]", "c"]


def test_delimiters_are_kept_if_they_match_as_a_whole():
    tokenizer = text.RegexTokenizer(r",+|\s+", ",|,,", True)
    assert origins(tokenizer, ",é,,b,,,c d") == [(token, token) for token in [",", "é", ",,", "b", "c", "d"]]


@pytest.mark.parametrize(
    ("pattern", "replace", "cause"),
    [
        ("(", "", "unclosed group"),
        ("a(?=b)", "", "look-around"),
        (r"(a)\1", "", "backreferences"),
        ("a*+", "", "possessive"),
        ("(?U)a", "", "flags R and U"),
        ("[[:vowel:]]", "", "property not found"),
        (r"\<b\>", "", "without a backslash"),
        (r"(\w{1000}){1000}", "", "limit"),
        ("a", "$1", "must name a group"),
        ("a", "\\", "incomplete escape"),
    ],
)
def test_unsupported_patterns_are_refused(pattern, replace, cause):
    with pytest.raises(ValueError, match=cause):
        text.RegexReplace(pattern, replace)


def test_case_fold():
    assert text.CaseFold()([["Straße ㎒"], ["A\xadΩ"]]).tolist() == [["strasse mhz"], ["aω"]]


def test_wikipedia_markup_goes():
    page = "A &lt;ref&gt;x&lt;/ref&gt; [[b|C]]s [http://x.y d] {{e}} 12 [[Category:F|g]] [[de:h]] &amp;nbsp;i"
    assert text.FilterWikipediaXML()([page, "#REDIRECT [[a]]"]).tolist() == ["a cs d one two f i", ""]


def test_jieba_has_a_dictionary_that_can_grow(tmp_path):
    line = "我来到北京清华大学的杭研大厦"
    words = ["我", "来到", "北京", "清华大学", "的", "杭研", "大厦"]
    assert origins(text.JiebaTokenizer(with_offsets=True), line) == [(word, word) for word in words]
    tokenizer = text.JiebaTokenizer(mode=JiebaMode.MP)
    earlier = lines_dataset([line]).map(tokenizer)
    (tmp_path / "words").write_bytes("\ufeff杭研大厦 9 n\r\n\r\n我来到\r\n".encode())
    tokenizer.add_dict(tmp_path / "words").add_word("清华大学的").add_dict({"无关": 3})
    grown = ["我来到", "北京", "清华大学的", "杭研大厦"]
    assert pickle.loads(pickle.dumps(tokenizer))(line).tolist() == grown
    assert column(lines_dataset([line]).map(tokenizer)) == [grown]
    assert column(earlier) == [[*words[:5], "杭", "研", "大厦"]]


def jieba_files(folder):
    """A dictionary, and a model in which 甲 begins a word, 乙 ends one, and the rest stand alone."""
    never = -3.14e100
    moves = [
        (never, -0.1, -2, never),
        (-0.7, never, never, -0.7),
        (never, -0.3, -1, never),
        (-0.7, never, never, -0.7),
    ]
    lines = [" ".join(map(str, row)) for row in [(-0.7, never, never, -0.7), *moves]]
    likely = ["甲", "乙", "", "丙丁"]
    lines += [",".join(f"{c}:{-1 if c in own else -9}" for c in "甲乙丙丁") for own in likely]
    (folder / "hmm").write_text("#model\n" + "\n".join(lines) + "\n", encoding="utf-8")
    (folder / "dict").write_text("丙丁 50 n\n丁 1 n\n丙 1 n\n", encoding="utf-8")
    return str(folder / "hmm"), str(folder / "dict")


@pytest.mark.parametrize(
    ("mode", "words"), [("MIX", "甲乙 丙丁"), ("MP", "甲 乙 丙丁"), ("HMM", "甲乙 丙 丁")]
)
def test_jieba_reads_the_users_files(tmp_path, mode, words):
    assert text.JiebaTokenizer(*jieba_files(tmp_path), JiebaMode[mode])("甲乙丙丁").tolist() == words.split()


def test_jieba_refuses_wrong_files(tmp_path):
    hmm, dictionary = jieba_files(tmp_path)
    with pytest.raises(ValueError, match="does not exist"):
        text.JiebaTokenizer(hmm, tmp_path / "absent")
    with pytest.raises(RuntimeError, match=r"hmm: .*line 1: expected a word and its frequency"):
        text.JiebaTokenizer(hmm, hmm)
    with pytest.raises(RuntimeError, match=r"dict: .*9 lines"):
        text.JiebaTokenizer(dictionary, dictionary)


def test_jieba_reads_each_form_of_a_users_word(tmp_path):
    (tmp_path / "words").write_text("甲\n乙\t5\n丙 nz\n丁 7 NR1\nEdu Trust认证 2000\n", encoding="utf-8")
    words = text.JiebaTokenizer().add_dict(tmp_path / "words").words
    assert words == [("甲", 0), ("乙", 5), ("丙", 0), ("丁", 7), ("Edu Trust认证", 2000)]
    (tmp_path / "words").write_text("a 1\nb 1,500\n")
    with pytest.raises(ValueError, match='line 2: "1,500" is no frequency'):
        text.JiebaTokenizer().add_dict(tmp_path / "words")


def test_jieba_reads_a_users_words_as_windows_saves_them(tmp_path):
    path, tokenizer = tmp_path / "words", text.JiebaTokenizer(*jieba_files(tmp_path))
    path.write_bytes("甲乙\u3000\uff15 n \r\n\r\n\ufeff乙丙\r\n".encode("utf-16"))
    assert tokenizer.add_dict(path).words == [("甲乙", 5), ("乙丙", 0)]
    for content in ("甲乙,5\n乙丙,7\n", "甲乙 n 5\n乙丙 n 7\n"):
        path.write_text(content, encoding="utf-8")
        with pytest.raises(ValueError, match="most lines hold more than a word"):
            tokenizer.add_dict(path)


def test_jiebas_files_are_known_by_their_content(tmp_path):
    def pipeline(folder):
        tokenizer = text.JiebaTokenizer(*jieba_files(folder), JiebaMode.MP)
        return fb.TextFileDataset(tmp_path / "lines").map(tokenizer)

    (tmp_path / "lines").write_text("甲乙丙丁", encoding="utf-8")
    (tmp_path / "moved").mkdir()
    data = pipeline(tmp_path)
    pipeline(tmp_path / "moved").load_state_dict(data.state_dict())
    saved = data.to_json().replace(f"{tmp_path}/", "")
    (tmp_path / "pipeline.json").write_text(saved)
    assert column(fb.deserialize(json_filepath=tmp_path / "pipeline.json")) == [["甲", "乙", "丙丁"]]

    files = jieba_files(tmp_path)
    tokenizer = text.JiebaTokenizer(*files, JiebaMode.MP)
    (tmp_path / "dict").write_text("乙丙 50\n", encoding="utf-8")
    assert pickle.loads(pickle.dumps(tokenizer.add_word("甲乙")))("甲乙丙丁").tolist() == ["甲乙", "丙丁"]
    other = fb.TextFileDataset(tmp_path / "lines").map(text.JiebaTokenizer(*files, JiebaMode.MP))
    with pytest.raises(ValueError, match="another pipeline"):
        other.load_state_dict(data.state_dict())
    with pytest.raises(RuntimeError, match="dict: the file has changed"):
        fb.deserialize(json_filepath=tmp_path / "pipeline.json")


def test_python_tokenizer():
    assert column(lines_dataset(["a b", ""]).map(text.PythonTokenizer(str.split))) == [["a", "b"], []]
    assert text.PythonTokenizer(str.split)(np.array([b"a b", b"c d"])).tolist() == [["a", "b"], ["c", "d"]]
    with pytest.raises(TypeError, match="must return strings"):
        text.PythonTokenizer(lambda line: [len(line)])("a")


def test_arrays_of_bytes_and_strings():
    assert text.to_bytes(np.array([["é"]]), "latin-1").tolist() == [[b"\xe9"]]
    assert text.to_str(np.array(["é".encode(), b""])).tolist() == ["é", ""]
