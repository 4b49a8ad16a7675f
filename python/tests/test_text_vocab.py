"""Vocabularies, word vectors and steps on sequences."""

import collections
import itertools
import json
import pickle
import random

import numpy as np
import pytest

import forebay as fb
from forebay import text
from forebay.text import Vocab
from helpers import column, run_script


def saved(folder, content, name="file"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r"), ("", "\r\r\n")])
@pytest.mark.parametrize("has_last_end", [True, False])
def test_ids_are_line_numbers(tmp_path, start, end, has_last_end):
    lines = ["a", "", " ", "", "\u2028", "b c", "a "]
    vocab = Vocab.from_file(saved(tmp_path, start + end.join(lines) + end * has_last_end))
    assert vocab.vocab() == {line: lines.index(line) for line in lines}
    assert (len(vocab), vocab.ids_to_tokens(list(range(7)))) == (7, lines)


def test_a_last_line_feed_leaves_carriage_returns_as_line_ends(tmp_path):
    assert Vocab.from_file(saved(tmp_path, "a\rb\n")).vocab() == {"a": 0, "b": 1}


@pytest.mark.parametrize(
    "content",
    [
        "a\né\n\n\n",
        "a\r\né\r\n   \r\n\r\n",
        "\ufeffa\r\né\r\n".encode("utf-16-le"),
        "\ufeffa\ré".encode("utf-16-be"),
    ],
)
def test_a_file_as_an_editor_leaves_it(tmp_path, content):
    vocab = Vocab.from_file(saved(tmp_path, content))
    assert (vocab.vocab(), len(vocab)) == ({"a": 0, "é": 1}, 2)


def test_white_space_and_delimiters_may_be_tokens(tmp_path, caplog):
    assert Vocab.from_file(saved(tmp_path, "\na\n \n\n")).vocab() == {"": 0, "a": 1, " ": 2}
    assert Vocab.from_file(saved(tmp_path, "a,9\n,,5\nb,2\n"), ",").vocab() == {"a": 0, ",": 1, "b": 2}
    assert Vocab.from_file(saved(tmp_path, "a 9\n  5\n"), " ").vocab() == {"a": 0, " ": 1}
    assert not caplog.text
    assert Vocab.from_file(saved(tmp_path, "a\n\nb\n")).vocab() == {"a": 0, "": 1, "b": 2}
    assert "line 2 is blank, and takes an id" in caplog.text


def test_blank_last_lines_do_not_shift_special_tokens_unasked(tmp_path):
    path = saved(tmp_path, "a\n\n")
    with pytest.raises(RuntimeError, match="line 2: the blank lines"):
        Vocab.from_file(path, special_tokens=["x"], special_first=False)
    assert Vocab.from_file(path, "", 2, ["x"], False).vocab() == {"a": 0, "": 1, "x": 2}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("word,count\na,5\nb,4\n", "line 1: .* header"),
        ("a\t5\nb\t4\n", "name the delimiter"),
        ("a ,5\nb ,4\n", "white space around it"),
        (",a,5\n", "a delimiter stands before"),
    ],
)
def test_a_delimiter_that_does_not_end_the_tokens_is_refused(tmp_path, content, cause):
    with pytest.raises(RuntimeError, match=cause):
        Vocab.from_file(saved(tmp_path, content), ",")


def test_an_endless_line_is_refused_within_bounded_memory(tmp_path):
    with open(tmp_path / "file", "wb") as file:
        file.truncate(2**32)
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
        text = fb.text
        for read in (text.Vocab, text.Vectors, text.Tokenizer):
            try:
                read.from_file(sys.argv[1])
            except RuntimeError as error:
                print(error)
    """
    vocab, vectors, tokenizer = run_script(script, tmp_path / "file").splitlines()
    assert "line 1: it is too long; raise max_line_bytes" in vocab == vectors
    assert "raise max_record_bytes" in tokenizer


def test_file_options(tmp_path):
    path = saved(tmp_path, "a,1\nb;2\nc\n")
    assert Vocab.from_file(path, ",;", 2, ["x"]).vocab() == {"x": 0, "a": 1, "b": 2}
    assert Vocab.from_file(path, ",", None, ["x"], False).vocab() == {"a": 0, "b;2": 1, "c": 2, "x": 3}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a\nb\na\n", 'line 3: the token "a" occurs twice'),
        (b"", "file: it is empty"),
        (b"a \nb \n", "name the delimiter"),
        (b"a\t0\nb\t-1.5\n\n", "name the delimiter"),
        (b"a\ncaf\xe9\n", "line 2: it is not UTF-8"),
        ("ab\ncd\n".encode("utf-16-le"), "line 1: it is not UTF-8"),
        (b"a\nb \nc\n", 'line 2: "b " has white space around it'),
        ("a\n\ufeffb\n", "line 2: .* has white space around it"),
        (b"<unk>\na 50\nb 7\n", 'line 2: "a 50" has columns'),
        (b"word,count\na,50\nb,7\n", "line 2: .* has columns"),
        (b"0\ta\n1\tb\n", "put the token first"),
        (b"     50 a\n      7 b\n", "put the token first"),
        (b'{\n"a": 0,\n"b": 1,\n"c": 2\n}', "has columns"),
        (b'"a"\n"b"\n', "is in quotes"),
        (b"a,b,c\n", "is the only line"),
        (b"a\n\nb\n\nc\n\n", "a blank line follows each token"),
        (b"a\rb\nc", "line 1: it holds a carriage return"),
    ],
)
def test_wrong_files_are_refused(tmp_path, content, cause):
    with pytest.raises(RuntimeError, match=cause):
        Vocab.from_file(saved(tmp_path, content))


def test_json_is_not_read_as_lines(tmp_path):
    with pytest.raises(RuntimeError, match="use from_dict"):
        Vocab.from_file(saved(tmp_path, '{"a": 0, "b": 1}', "vocab.json"))


def test_tokens_and_ids():
    vocab = Vocab.from_dict({"b": 7, "a": 2})
    assert (vocab.tokens_to_ids("a"), vocab.tokens_to_ids(np.array(["b", "x"]))) == (2, [7, -1])
    assert (vocab.ids_to_tokens(7), vocab.ids_to_tokens([2, 3])) == ("b", ["a", ""])
    ids = text.Lookup(vocab, "a", np.int64)([["b", "x"]])
    assert (ids.dtype, ids.tolist()) == (np.int64, [[7, 2]])


VOCABS = [{"a": 0, "\r": 1, "é": 2, "": 3}, {"a": 9, "x\ny": 4, "b": 9}, {"a": 1, "": 0}]


@pytest.mark.parametrize("entries", VOCABS)
def test_a_vocabulary_outlives_its_process_and_its_files(tmp_path, entries):
    lookup = text.Lookup(Vocab.from_dict(entries))
    data = fb.TextFileDataset(saved(tmp_path, "a")).map(lookup)
    fb.serialize(data, tmp_path / "pipeline.json")
    script = """
        import json, pickle
        ids = next(iter(fb.deserialize(json_filepath=sys.argv[1])))[0].item()
        lookup = pickle.load(open(sys.argv[2], "rb"))
        print(json.dumps([ids, lookup("a").item(), lookup.vocab.vocab()]))
    """
    output = run_script(script, tmp_path / "pipeline.json", saved(tmp_path, pickle.dumps(lookup), "pickle"))
    assert json.loads(output) == [entries["a"], entries["a"], entries]


def test_a_pipeline_file_may_list_the_tokens_or_name_their_file(tmp_path):
    path = saved(tmp_path, "b\na\n")
    pipeline = fb.serialize(fb.TextFileDataset(path, shuffle=False).map(text.Lookup(Vocab())))
    (lookup,) = pipeline["pipeline"][-1]["operations"]
    for stored in ({"tokens": ["b", "a"]}, {"tokens": "b\na"}, {"file": {"path": path.name}}):
        lookup["vocab"] = {"version": 1, **stored}
        assert column(fb.deserialize(json_filepath=saved(tmp_path, json.dumps(pipeline), "p.json"))) == [0, 1]
    lookup["vocab"]["version"] = 2
    with pytest.raises(ValueError, match="version 2"):
        fb.deserialize(pipeline)


def test_a_state_is_small_and_one_of_another_vocabulary_is_refused():
    def data(*words):
        vocab = Vocab.from_list([*words, *map(str, range(5000))])
        return fb.NumpySlicesDataset(["a", "b"], shuffle=False).map(text.Lookup(vocab))

    assert len(json.dumps(data("a", "b").state_dict())) < 1000
    data("a", "b").load_state_dict(data("a", "b").state_dict())
    with pytest.raises((ValueError, RuntimeError), match="pipeline"):
        data("b", "a").load_state_dict(data("a", "b").state_dict())


@pytest.mark.parametrize("threads", [1, 4])
def test_counting_puts_frequent_tokens_first_and_ties_in_order(tmp_path, threads):
    rng = random.Random(0)
    lines = [
        " ".join(f"{rng.choice('aZé')}{int(rng.paretovariate(0.5))}" for _ in range(9)) for _ in range(3000)
    ]
    counts = collections.Counter(" ".join(lines).split())
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    fb.config.set_num_parallel_workers(threads)
    data = fb.TextFileDataset(saved(tmp_path, "\n".join(lines))).map(text.WhitespaceTokenizer())
    assert list(Vocab.from_dataset(data).vocab()) == ranked
    middling = [word for word in ranked if 2 <= counts[word] <= 9]
    assert list(data.build_vocab("text", (2, 9), None, ["x"], False).vocab()) == [*middling, "x"]
    assert list(data.build_vocab("text", (None, 9), 20, ["x"]).vocab()) == ["x", *middling[:20]]


def test_counting_streams_and_several_columns():
    data = fb.GeneratorDataset(lambda: iter([("a", ["b", "c"], 1), ("c", ["d"], 2)]), ["x", "y", "label"])
    assert list(Vocab.from_dataset(data, ["x", "y"]).vocab()) == ["c", "a", "b", "d"]
    with pytest.raises(RuntimeError, match="expected strings"):
        Vocab.from_dataset(data)
    with pytest.raises(RuntimeError, match="as a special token and in the data"):
        Vocab.from_dataset(data, "x", special_tokens=["a"])
    with pytest.raises(ValueError, match="endless"):
        Vocab.from_dataset(data.repeat(), "x")


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: Vocab.from_list(["a", "a"]), ValueError),
        (lambda: Vocab.from_list(["a"], ["a"]), ValueError),
        (lambda: Vocab.from_list("abc"), TypeError),
        (lambda: Vocab.from_dict({"a": -1}), ValueError),
        (lambda: Vocab.from_dataset(fb.NumpySlicesDataset(["a"]), freq_range=(3, 2)), ValueError),
        (lambda: text.Lookup(["a"]), TypeError),
        (lambda: text.Lookup({"a": 0}), TypeError),
        (lambda: text.Lookup(Vocab.from_list(["a"]), "b"), RuntimeError),
        (lambda: text.Lookup(Vocab.from_dict({"a": 256}), None, np.uint8), ValueError),
        (lambda: text.Ngram([]), ValueError),
        (lambda: text.Ngram([2, 0]), ValueError),
        (lambda: text.Ngram(2, ("_",)), ValueError),
        (lambda: text.SlidingWindow(0), ValueError),
        (lambda: text.SlidingWindow(2, 1), ValueError),
        (lambda: text.Truncate(0), ValueError),
        (lambda: text.ToNumber(bool), TypeError),
        (lambda: text.MaskTokens(5, 5, []), ValueError),
        (lambda: text.MaskTokens(0, 1, [0]), ValueError),
        (lambda: text.MaskTokens(0, 9, [], random_share=0.3), ValueError),
    ],
)
def test_wrong_parameters_fail_at_once(make, error):
    with pytest.raises(error):
        make()


def test_truncate_and_add_token():
    assert text.Truncate(2)(np.arange(6).reshape(2, 3)).tolist() == [[0, 1], [3, 4]]
    assert text.Truncate(2)([b"a", b"b", b"c"]).tolist() == [b"a", b"b"]
    assert text.AddToken("x")([["a"], ["b"]]).tolist() == [["x", "a"], ["x", "b"]]
    assert text.AddToken("x", False)(np.array([], str)).tolist() == ["x"]


def test_a_pair_loses_the_end_of_the_longer_sequence():
    for first, second, most in itertools.product(range(6), repeat=3):
        pair = [list(range(first)), ["a"] * second]
        cut = text.TruncateSequencePair(most)(np.array(pair[0], int), np.array(pair[1], str))
        while len(pair[0]) + len(pair[1]) > most:
            pair[len(pair[0]) <= len(pair[1])].pop()
        assert [part.tolist() for part in cut] == pair


def test_windows_and_ngrams():
    assert np.array_equal(
        text.SlidingWindow(3)(np.arange(5)), np.lib.stride_tricks.sliding_window_view(range(5), 3)
    )
    assert text.SlidingWindow(3)(["a"]).shape == (0, 3)
    grams = text.Ngram([3, 1], ("_", 1), ("$", 5), "-")(["a", "b"])
    assert grams.tolist() == ["_-a-b", "a-b-$", "b-$-$", "a", "b"]
    assert text.Ngram(3)(["a", "b"]).tolist() == [""]


def test_huge_results_are_refused():
    with pytest.raises(RuntimeError, match="max_record_bytes"):
        text.Ngram(2**31 - 1, ("", 2**31))(["a"])
    with pytest.raises(RuntimeError, match="max_record_bytes"):
        text.SlidingWindow(100_000)(np.arange(200_000))


@pytest.mark.parametrize(
    ("dtype", "good", "bad"),
    [
        (np.int8, [" 12", "+3\r", "-128"], ["128", "12abc", "1,5", "1.5", ""]),
        (np.uint64, ["18446744073709551615", "-0"], ["-1"]),
        (np.float16, ["0.1", "65504"], ["1e5"]),
        (np.float32, ["1e-3", ".5", "-inf"], ["1e39", "1,5", "0x10"]),
    ],
)
def test_numbers(dtype, good, bad):
    numbers, parse = text.ToNumber(dtype)(good), int if np.issubdtype(dtype, np.integer) else float
    assert (numbers.dtype, numbers.tolist()) == (dtype, [dtype(parse(item)).item() for item in good])
    for item in bad:
        with pytest.raises(RuntimeError, match="is not a number that"):
            text.ToNumber(dtype)(item)


def test_masking_has_berts_shares_and_spares_special_tokens():
    fb.config.set_seed(1)
    ids = np.random.default_rng(0).integers(5, 1000, (100, 512), np.int32)
    ids[:, ::8] = 0
    mask = text.MaskTokens(4, 1000, range(5))
    data = fb.NumpySlicesDataset({"ids": ids}, shuffle=False).map(mask, "ids", ["ids", "labels"]).batch(100)
    ((masked, labels),) = data
    chosen = labels != -100
    assert (masked.dtype, labels.dtype) == (np.int32, np.int64)
    assert np.array_equal(np.where(chosen, labels, masked), ids)
    assert not chosen[ids == 0].any()
    assert masked[chosen].min() == 4
    shares = [chosen[ids > 0].mean(), (masked == 4)[chosen].mean(), (masked == ids)[chosen].mean()]
    assert shares == pytest.approx([0.15, 0.8, 0.1], abs=0.015)
    assert column(data) != [masked.tolist()]
    data.set_epoch(0)
    assert column(data) == [masked.tolist()]


@pytest.mark.parametrize("kind", [text.Vectors, text.GloVe, text.FastText])
@pytest.mark.parametrize("header", ["", "\ufeff5 2\r\n"])
def test_vectors(tmp_path, kind, header):
    path = saved(tmp_path, header + "a 1 2 \n B 3 4\r\n\n. . 5 6\nb\t7\t8e0\na 0 0\n")
    lookup = text.ToVectors(kind.from_file(path), [9, 9.5], lower_case_backup=True)
    assert lookup([["A", "B"], [". .", "x"]]).tolist() == [[[1, 2], [3, 4]], [[5, 6], [9, 9.5]]]
    vectors = text.ToVectors(kind.from_file(path, 2))(["B", "b", "A"])
    assert (vectors.dtype, vectors.tolist()) == (np.float32, [[3, 4], [0, 0], [0, 0]])


def test_char_ngrams_are_averaged(tmp_path):
    path = saved(tmp_path, "2gram-#BEGIN#é 1 2\n3gram-éhe 3 4\n4gram-éhe#END# 8 0\n1gram-h 99 99\n")
    lookup = text.ToVectors(text.CharNGram.from_file(path), [7, 7], True)
    assert lookup(["ÉHE", "é", "x"]).tolist() == [[4, 2], [1, 2], [7, 7]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a 1 2\nb 1\n", "line 2: expected a token and 2 numbers"),
        ("a 1 2\nb 1 2 3\n", "line 2: expected a token and 2 numbers"),
        ("a 1,5 2\n", 'line 1: "1,5" is no number'),
        ("a,1,2\n", "line 1: expected a token and numbers"),
        ("3 2\na 1 2\nb 3 4\n", "ends after 2 of the 3 vectors .* set max_vectors to 2"),
        ("word 0 1 2\na 1 2 3\n", "line 1: it numbers the columns"),
        ('"a" 1 2\n"b" 3 4\n', "most tokens are in quotes"),
        ("3 99999999999\n", "holds no vectors"),
    ],
)
def test_damaged_vectors_are_refused(tmp_path, content, cause):
    with pytest.raises(RuntimeError, match=cause):
        text.Vectors.from_file(saved(tmp_path, content))


def test_the_start_of_a_file_of_vectors_can_be_asked_for(tmp_path):
    vectors = text.FastText.from_file(saved(tmp_path, "9 2\na 1 2\nb 3 4\n"), 2)
    assert text.ToVectors(vectors)("b").tolist() == [3, 4]


def test_vectors_may_move_with_their_pipeline(tmp_path):
    def pipeline(name, content):
        vectors = text.Vectors.from_file(saved(tmp_path, content, name))
        return fb.TextFileDataset(tmp_path / "lines").map(text.ToVectors(vectors))

    saved(tmp_path, "a", "lines")
    state = pipeline("old", "a 21 22").state_dict()
    pipeline("new", "a 21 22").load_state_dict(state)
    with pytest.raises(ValueError, match="another pipeline"):
        pipeline("old", "a 21 23").load_state_dict(state)
    path = saved(tmp_path, pipeline("new", "a 21 22").to_json().replace(f"{tmp_path}/", ""), "p.json")
    script = "print(next(iter(fb.deserialize(json_filepath=sys.argv[1])))[0])"
    assert run_script(script, path) == "[21. 22.]\n"


def test_stored_vectors_notice_another_file(tmp_path):
    stored = pickle.dumps(text.ToVectors(text.Vectors.from_file(saved(tmp_path, "a 11 12\n"))))
    assert pickle.loads(stored)("a").tolist() == [11, 12]
    saved(tmp_path, "a 11 13\n")
    with pytest.raises(ValueError, match="holds other vectors"):
        pickle.loads(stored)
