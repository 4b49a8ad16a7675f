"""What needs no download. ``peers/test_hugging_face_peers.py`` runs published tokenizers."""

import json
import pickle

import numpy as np
import pytest

import forebay as fb
from forebay import text
from helpers import run_script

TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "cat", "##s", "sat"]


@pytest.fixture
def write(tmp_path):
    def write(prefix="", vocab=None, **changes):
        model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
        model |= {
            "max_input_chars_per_word": 100,
            "vocab": vocab or {token: id for id, token in enumerate(TOKENS)},
        }
        definition = {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "Lowercase"},
            "pre_tokenizer": {"type": "Whitespace"},
            "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
            "model": model,
        }
        (tmp_path / "tokenizer.json").write_text(prefix + json.dumps(definition | changes), encoding="utf-8")
        return tmp_path / "tokenizer.json"

    return write


def test_it_gives_ids_with_or_without_special_tokens(write):
    ids = text.Tokenizer.from_file(write("\ufeff"))("The cats purr")
    assert (ids.dtype, ids.tolist()) == (np.int32, [2, 4, 5, 6, 1, 3])
    plain = text.Tokenizer.from_file(write(), add_special_tokens=False)
    assert (plain("cat").tolist(), plain("").tolist()) == ([5], [])


def test_it_reads_a_file_as_windows_saves_it(write):
    path = write()
    expected = text.Tokenizer.from_file(path)("the cat").tolist()
    content = path.read_text(encoding="utf-8-sig")
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_text(content, encoding=encoding, newline="\r\n")
        assert text.Tokenizer.from_file(path)("the cat").tolist() == expected


def test_pairs_are_cut_and_padded_into_batches(write):
    tokenizer = text.Tokenizer.from_file(
        write(), max_length=7, pad_id=0, return_token_type_ids=True, return_attention_mask=True
    )
    pairs = fb.NumpySlicesDataset({"a": ["the", "the cats sat"], "b": ["cat", "sat sat"]}, shuffle=False)
    data = pairs.map(tokenizer, ["a", "b"], ["ids", "types", "mask"]).batch(2)
    for same in (
        data,
        pairs.map(pickle.loads(pickle.dumps(tokenizer)), ["a", "b"], ["i", "t", "m"]).batch(2),
    ):
        assert [column.tolist() for column in next(iter(same))] == [
            [[2, 4, 3, 5, 3, 0, 0], [2, 4, 5, 3, 7, 7, 3]],
            [[0, 0, 0, 1, 1, 0, 0], [0, 0, 0, 0, 1, 1, 1]],
            [[1, 1, 1, 1, 1, 0, 0], [1] * 7],
        ]


def test_it_works_in_pipeline_json(write, tmp_path):
    (tmp_path / "lines.txt").write_text("the cat\n")
    tokenize = {"op": "Tokenizer", "file": {"path": write().name}}
    steps = [
        {"op": "TextFileDataset", "dataset_files": "lines.txt"},
        {"op": "map", "input_columns": ["text"], "operations": [tokenize]},
    ]
    (tmp_path / "pipeline.json").write_text(json.dumps({"version": 1, "pipeline": steps}))
    assert [ids.tolist() for (ids,) in fb.deserialize(json_filepath=tmp_path / "pipeline.json")] == [
        [2, 4, 5, 3]
    ]


def test_it_starts_no_thread(write):
    script = """
        before = os.listdir("/proc/self/task")
        fb.text.Tokenizer.from_file(sys.argv[1])("the cat " * 100_000)
        print(os.listdir("/proc/self/task") == before)
    """
    assert run_script(script, write()) == "True\n"


PADDING = {
    "direction": "Right",
    "pad_to_multiple_of": None,
    "pad_id": 0,
    "pad_type_id": 0,
    "pad_token": "[PAD]",
}


@pytest.mark.parametrize(
    ("file", "options", "error", "message"),
    [
        ({"prefix": "oops"}, {}, RuntimeError, r"tokenizer\.json: this is not a tokenizer\.json"),
        ({"normalizer": {"type": "Unheard"}}, {}, RuntimeError, "Unheard"),
        ({"vocab": {"the": 0}}, {}, RuntimeError, "(?i)unk"),
        ({"vocab": {"[UNK]": 0, "the": 2**31 - 1}}, {}, RuntimeError, "the id 2147483647"),
        ({"padding": PADDING | {"strategy": {"Fixed": 2**31}}}, {}, ValueError, "pads to more than"),
        ({}, {"max_length": 1}, ValueError, "from 2 to"),
        ({}, {"pad_id": 0}, ValueError, "needs a max_length"),
    ],
)
def test_a_bad_file_or_parameter_is_named(write, file, options, error, message):
    with pytest.raises(error, match=message):
        text.Tokenizer.from_file(write(**file), **options)("the dog")
