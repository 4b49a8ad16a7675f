"""The soak's data and pipelines. Each row has an `id`, and an `x` that is filled with `id % 251`."""

import dataclasses
import gzip
import json
import pathlib

import numpy as np

import forebay as fb
from forebay import vision

ROWS, IMAGES, WIDTH = 300, 60, 6000


def row(nth, width=WIDTH):
    return nth, np.full(width, nth % 251, np.uint8)


def write_data(folder):
    # Not at the top, so that the job does not get these libraries' threads.
    import pyarrow.parquet
    from PIL import Image

    from test_records_files import saved, tar, tfrecord

    for nth in range(IMAGES):
        path = folder / f"images/{nth:03}/a.{'jpg' if nth % 4 else 'png'}"
        path.parent.mkdir(parents=True)
        Image.new("RGB", (120, 80), (nth,) * 3).save(path, quality=100)
    for part in range(3):
        rows = [row(nth) for nth in range(part, ROWS, 3)]
        saved(folder / f"{part}.tfrecord", tfrecord([{"id": [nth], "x": [bytes(x)]} for nth, x in rows]))
        members = [[(f"{nth}.id", b"%d" % nth), (f"{nth}.x", bytes(x))] for nth, x in rows]
        saved(folder / f"{part}.tar", tar(member for sample in members for member in sample))
        short = [{"id": nth, "x": x[:8].tolist()} for nth, x in rows]
        lines = "\n".join(map(json.dumps, short)).encode()
        saved(folder / f"{part}.jsonl", lines)
        saved(folder / f"{part}.jsonl.gz", gzip.compress(lines))
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(short), folder / f"{part}.parquet", 20)
    fb.GeneratorDataset(Items(), ["id", "x"]).save(str(folder / "set.mindrecord"), 2)


class Items:
    def __len__(self):
        return ROWS

    def __getitem__(self, index):
        return row(index)


class Stateful:
    def __init__(self):
        self.next = 0

    def __iter__(self):
        while self.next < ROWS:
            self.next += 1
            yield row(self.next - 1)
        self.next = 0

    def state_dict(self):
        return {"next": self.next, "ballast": "." * 1000}

    def load_state_dict(self, state):
        self.next = state["next"]


def images(data, index):
    source = fb.ImageFolderDataset(data / "images").rename(["label", "image"], ["id", "x"])
    return source.map(vision.Decode(), "x")


SOURCES = {
    "images": images,
    "tfrecord": lambda data, index: fb.TFRecordDataset(data / "*.tfrecord", index_dir=index),
    "tar": lambda data, index: fb.TarDataset(data / "*.tar", dtypes={"id": "int32"}, index_dir=index),
    "jsonl": lambda data, index: fb.JsonLinesDataset(data / "*.jsonl", index_dir=index),
    "gzip": lambda data, index: fb.JsonLinesDataset(data / "*.gz", shuffle=False),
    "parquet": lambda data, index: fb.ParquetDataset(data / "*.parquet"),
    "mindrecord": lambda data, index: fb.MindDataset(data / "set.mindrecord0"),
    "items": lambda data, index: fb.GeneratorDataset(Items(), ["id", "x"], num_parallel_workers=2),
    "generator": lambda data, index: fb.GeneratorDataset(lambda: map(row, range(ROWS)), ["id", "x"]),
    "stateful": lambda data, index: fb.GeneratorDataset(Stateful(), ["id", "x"]),
}
CODE = {
    "none": None,
    "thread": {"num_parallel_workers": 1},
    "threads": {"num_parallel_workers": 3},
    "processes": {"num_parallel_workers": 2, "python_multiprocessing": True},
}
CACHES = ["none", "none", "process", "server", "spilling"]


@dataclasses.dataclass(frozen=True)
class Recipe:
    folder: pathlib.Path
    source: str
    code: str
    cache: str
    # The port of a cache server, and a session of it.
    session: tuple[int, int]
    filtered: bool
    batch: int

    @classmethod
    def draw(cls, rng, folder, session, **fixed):
        source, code, cache = (rng.choice(list(choices)) for choices in (SOURCES, CODE, CACHES))
        drawn = cls(folder, source, code, cache, session, rng.random() < 0.3, rng.choice([1, 4, 7]))
        return dataclasses.replace(drawn, **fixed)

    def ids(self):
        rows = IMAGES if self.source == "images" else ROWS
        return [nth for nth in range(rows) if not self.filtered or nth % 3]

    def build(self, world=1, rank=0):
        data = SOURCES[self.source](self.folder / "data", self.folder / "disk/index")
        if workers := CODE[self.code]:
            data = data.map(np.copy, "x", **workers)
        if self.cache == "process":
            data = data.cache()
        elif self.cache != "none":
            (port, session), spills = self.session, self.cache == "spilling"
            data = data.cache(fb.DatasetCache(session, int(spills), spills, port=port, key=self.source))
        if self.source == "images":
            data = data.map([vision.RandomResizedCrop(32), vision.HWC2CHW()], "x")
        if self.filtered:
            data = data.filter(lambda nth: nth % 3 != 0, "id")
        return data.project(["id", "x"]).shuffle(32).shard(world, rank, "uneven").batch(self.batch)


def ids_of(batch):
    ids, x = (column.reshape(len(column), -1) for column in batch)
    assert (x == ids % 251).all(), f"the rows {ids.ravel()} have wrong contents"
    return ids.ravel().tolist()
