"""Pipelines with every step and transform, the files that they read, and states of them."""

import gzip
import itertools
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from forebay import _native

from . import Seeds, images

Step = dict[str, Any]

VOCAB = {"version": 1, "tokens": ["[UNK]", "a", "##b", "word"]}
MEMBERS = [{"op": "Invert"}, {"op": "RandomHorizontalFlip"}]

# For the parameters that have no default, by name.
EXAMPLES: Step = {
    **dict.fromkeys(["top", "left", "block_size", "degree", "bits", "mask_id", "n"], 2),
    **dict.fromkeys(["alpha", "scale", "fill_value", "constant", "indices_or_sections"], 1),
    **dict.fromkeys(["height", "width", "length", "max_seq_len", "max_length", "padding", "batch_size"], 3),
    **dict.fromkeys(["num_classes", "vocab_size", "threshold"], 200),
    **dict.fromkeys(["token", "pattern", "replace", "delim_pattern"], "a"),
    **dict.fromkeys(["size", "coordinates", "shear"], (4, 3)),
    "axes": [1, 0, 2],
    "data_type": "float32",
    "degrees": 20,
    "operator": "EQ",
    "pad_shape": [9],
    "policy": [[[MEMBERS[0], 0.5]]],
    "shape": [-1, 2],
    "slices": [{"start": 1, "stop": -1, "step": 2}, [0, -1]],
    "special_ids": [0],
    "transform": MEMBERS[0],
    "transforms": MEMBERS,
    "translate": [0.1, 0],
    "vectors": {"version": 1, "file": {"path": "vectors.txt"}},
    "vocab": VOCAB,
}
OWN_EXAMPLES: dict[str, Step] = {
    **{name: {"operand": 2} for name in ["Add", "Maximum", "Minimum", "Multiply", "Subtract"]},
    "Gather": {"indices": [0, -1]},
    "Lookup": {"unknown_token": "[UNK]"},
    "PadToSize": {"size": [11, 12]},
}


def made_up(rows: int = 6, **columns: tuple[str, list[int | None]]) -> Step:
    described = [{"name": name, "dtype": dtype, "shape": shape} for name, (dtype, shape) in columns.items()]
    return {"op": "RandomDataset", "total_rows": rows, "columns": described}


def mapped(operations: list[Step], inputs: str = "x", outputs: str = "x") -> Step:
    return {"op": "map", "operations": operations, "input_columns": [*inputs], "output_columns": [*outputs]}


def renamed(column: str) -> Step:
    return {"op": "rename", "input_columns": [column], "output_columns": ["x"]}


PICTURES = [{"op": "ImageFolderDataset", "dataset_dir": "pictures"}, renamed("image")]
LINES = [{"op": "TextFileDataset", "dataset_files": "lines.txt"}, renamed("text")]
TABLE = [{"op": "JsonLinesDataset", "dataset_files": "rows.jsonl", "dtypes": {"y": "float32", "n": "int32"}}]
IMAGE = made_up(x=("uint8", [8, 10, 3]))

# What a transform may take: the steps that make it, and its columns.
INPUTS: list[tuple[list[Step], str]] = [
    ([IMAGE], "x"),
    ([IMAGE, mapped([{"op": "ToPIL"}])], "x"),
    ([made_up(x=("float32", [3, 8, 10]))], "x"),
    ([made_up(x=("float32", [8, 10, 3]))], "x"),
    ([made_up(x=("int8", [None]))], "x"),
    (TABLE, "n"),
    ([{"op": "zip", "inputs": [[IMAGE], TABLE]}], "xy"),
    ([made_up(x=("uint8", [3, 8, 10, 3]), y=("float32", [3, 2]))], "xy"),
    ([made_up(x=("int8", [None]), y=("int8", [None]))], "xy"),
    (PICTURES, "x"),
    (LINES, "x"),
    ([*LINES, mapped([{"op": "WhitespaceTokenizer"}])], "x"),
]


def document(steps: list[Step]) -> Step:
    return {"version": 1, "seed": 1, "pipeline": steps}


def shapes() -> Iterator[list[Step]]:
    """Every step, over an indexed source and over a stream."""
    numbers = made_up(9, x=("uint8", [None]))
    lines = {"op": "JsonLinesDataset", "dataset_files": "*.gz", "shuffle_files": True}
    stream = [lines | {"dtypes": {"n": "uint8"}}, {"op": "project", "columns": ["n"]}, renamed("n")]
    is_small = {"op": "Mask", "operator": "LT", "constant": 3}
    first_is_small = {"op": "Compose", "transforms": [{"op": "Slice", "slices": [0]}, is_small]}
    buckets = {"columns": ["x"], "boundaries": [3, 40], "sizes": [2, 2, 1], "pad_to_boundary": False}
    shard = {"op": "shard", "num_shards": 2, "shard_id": 1, "tail": "pad"}
    steps: list[Step] = [
        {"op": "shuffle", "buffer_size": 3},
        {"op": "skip", "count": 2},
        {"op": "take", "count": 7},
        {"op": "repeat", "count": 2},
        {"op": "repeat", "count": None},
        shard,
        shard | {"tail": "mask"},
        {
            "op": "batch",
            "batch_size": 2,
            "drop_remainder": False,
            "pad_info": {"x": {"shape": [40], "value": 1}},
        },
        {"op": "batch", "batch_size": buckets, "pad_info": {}},
        {"op": "pack", "length": 5, "pad_value": 0, "separator": 1},
        {"op": "pack", "length": 40, "mode": "best_fit", "window": 3},
        {"op": "filter", "function": first_is_small, "input_columns": ["x"]},
        {"op": "on_error", "mode": "skip", "max_errors": 3},
        {"op": "on_error", "mode": "replace"},
    ]
    for source, step in itertools.product([[numbers], stream], steps):
        yield [*source, step]
    for source in [[numbers], stream]:
        yield [{"op": "concat", "inputs": [source, source]}, shard]
        yield [{"op": "mix", "weights": [2, 0.5], "inputs": [source, source]}, steps[0]]
        yield [{"op": "zip", "inputs": [source, [made_up(y=("bool", []))]]}, steps[3]]
        yield [*source, *steps[:4], shard, steps[9], {"op": "batch", "batch_size": 2}]
    yield [{"op": "concat", "inputs": [[numbers | {"id": 0}], [{"op": "use", "id": 0}]]}]
    yield [numbers, {"op": "cache"}, {"op": "shuffle"}]
    yield [numbers, {"op": "split", "total": 9, "start": 2, "count": 5, "randomize": True, "seed": 1}]
    yield [numbers, {"op": "pick", "indices": [3, 0, 3]}, {"op": "draw", "count": 5}]
    yield [numbers, {"op": "weighted", "weights": [1, 0.5, 2, 1], "count": 4, "replacement": False}]
    yield [{"op": "gather", "inputs": [[numbers], [*TABLE, {"op": "project", "columns": ["k"]}]]}]
    yield [PICTURES[0], {"op": "per_class", "rows_per_class": 2, "shuffle": True}]
    yield [{"op": "ParquetDataset", "dataset_files": "rows.parquet", "window_bytes": 40}, {"op": "shuffle"}]
    training = [{"op": "Decode"}, {"op": "RandomResizedCrop", "size": 8}, {"op": "RandomHorizontalFlip"}]
    training += [{"op": "Normalize", "mean": [1, 2, 3], "std": [1, 2, 3]}, {"op": "HWC2CHW"}]
    yield [*PICTURES, {"op": "shuffle"}, mapped(training), {"op": "batch", "batch_size": 2}]


def dataset(steps: list[Step]) -> _native.Dataset:
    return _native.Dataset.from_json(json.dumps(document(steps)))


def runs(steps: list[Step]) -> bool:
    try:
        return next(dataset(steps).iter(), None) is not None
    except (RuntimeError, TypeError, ValueError):
        return False


def write_fixtures() -> None:
    rng = random.Random(0)
    for name, kind in [("a/0.jpg", "JPEG"), ("a/1.png", "PNG"), ("b/2.jpg", "JPEG")]:
        Path("pictures", name).parent.mkdir(parents=True, exist_ok=True)
        Path("pictures", name).write_bytes(images.saved(images.picture("RGB", (19, 17), rng), kind))
    Path("lines.txt").write_text("12\nab Word é 中文\na b c d e\n", encoding="utf-8")
    Path("vectors.txt").write_text("a 1 2\nb 3 4\n")
    records = ({"k": row, "n": [row % 4] * (1 + row % 3), "y": [[1, 1, 4, 3]]} for row in range(5))
    rows = "".join(json.dumps(record) + "\n" for record in records)
    Path("rows.jsonl").write_text(rows)
    for name in ["0.gz", "1.gz"]:
        Path(name).write_bytes(gzip.compress(rows.encode(), mtime=0))
    pq.write_table(pa.table({"x": range(9)}), "rows.parquet", row_group_size=2)
    Path("pipelines.json").write_text(json.dumps([document(steps) for steps in filter(runs, shapes())]))


def transforms() -> Iterator[Step]:
    pinned = (Path(__file__).parents[2] / "tests" / "pinned.txt").read_text().splitlines()
    known = {name: json.loads(given) for _, _, name, given in (line.split(" ", 3) for line in pinned)}
    for entry in json.loads(_native.definitions()):
        name, schema = entry["name"], entry["schema"]
        if entry["module"] != "sources" and name != "Plugin":
            # With the defaults spelt out, the fuzzer can change them.
            defaults = {
                key: it["default"] for key, it in schema.get("properties", {}).items() if "default" in it
            }
            required = {key: EXAMPLES.get(key) for key in schema.get("required", [])}
            yield {"op": name} | defaults | required | known.get(name, {}) | OWN_EXAMPLES.get(name, {})


def seeds() -> Seeds:
    for steps in shapes():
        yield [document(steps)]
    for transform in transforms():
        candidates = (
            [*steps, mapped([transform], columns, outputs)]
            for steps, columns in INPUTS
            for outputs in [columns, *("abcdefghij"[:count] for count in [1, 2, 3, 5, 10])]
        )
        working = {json.dumps(steps[:-1]): steps for steps in candidates if runs(steps)}
        for steps in list(working.values())[:3] or [[IMAGE, mapped([transform])]]:
            yield [document(steps)]


def states() -> Seeds:
    for number, steps in enumerate(filter(runs, shapes())):
        data = dataset(steps)
        for index, _ in enumerate(itertools.islice(data.iter(), 4)):
            state = json.loads(data.state())
            if index > 0:
                del state["pipeline"]
            yield [number, state]
