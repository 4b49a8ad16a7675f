"""Each format at a usual size and at ten times that. The rate and the memory should stay as they are."""

import functools
import json
import pathlib
import shutil
from collections.abc import Callable
from typing import Any

from harness import Epoch, Job, Setup, own
from jobs import images
from jobs.records import write_once

ROWS, PHOTOS, TOKENS, BATCH = 200_000, 10_000, 32, 256
FORMATS = ("csv", "jsonl", "parquet", "tfrecord", "mindrecord")


def write_tables(rows: int, folder: pathlib.Path) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    import forebay as fb

    ids = np.random.default_rng(0).integers(0, 30_000, (rows, TOKENS))
    labels, words = np.arange(rows), [f"word{row % 5000}" for row in range(rows)]
    table = pa.table({"label": labels, "ids": pa.FixedSizeListArray.from_arrays(ids.ravel(), TOKENS)})
    pyarrow.parquet.write_table(table, folder / "rows.parquet", row_group_size=10_000)
    pyarrow.csv.write_csv(pa.table({"label": labels, "word": words}), folder / "rows.csv")
    with (folder / "rows.jsonl").open("w") as file:
        for label, row in enumerate(ids):
            file.write(json.dumps({"label": label, "ids": row.tolist()}) + "\n")
    for ending in ("tfrecord", "mindrecord"):
        convert = ["forebay", "convert", f"{folder}/rows.parquet", "-o", f"{folder}/rows.{ending}"]
        if fb._native.main(convert, []) != 0:
            raise RuntimeError(f"rows.{ending} could not be written")


def prepare_tables(data: pathlib.Path, photos: list[pathlib.Path]) -> None:
    for rows in (ROWS, 10 * ROWS):
        write_once(data / f"growth-{rows}", functools.partial(write_tables, rows))


def table(ending: str, factor: int, setup: Setup) -> Epoch:
    """A global shuffle, which is the hardest order for a large file."""
    import forebay as fb

    sources: dict[str, Callable[..., Any]] = {
        "csv": functools.partial(fb.CSVDataset, column_defaults=[0, ""]),
        "jsonl": fb.JsonLinesDataset,
        "parquet": fb.ParquetDataset,
        "tfrecord": fb.TFRecordDataset,
        "mindrecord": fb.MindDataset,
    }
    fb.config.set_num_parallel_workers(setup.threads)
    data = sources[ending](f"{setup.data}/growth-{factor * ROWS}/rows.{ending}", shuffle=True)
    return images.batch_sizes(data.batch(BATCH), setup)


def prepare_folders(data: pathlib.Path, photos: list[pathlib.Path]) -> None:
    for count in (PHOTOS, 10 * PHOTOS):
        images.lay_out(f"imagenet-{count}", count, shutil.copy, data, photos)


def folder(factor: int, setup: Setup) -> Epoch:
    """The files are read and not decoded, which would hide what their number costs."""
    import forebay as fb

    fb.config.set_num_parallel_workers(setup.threads)
    data = fb.ImageFolderDataset(setup.data / f"imagenet-{factor * PHOTOS}", shuffle=True)
    return lambda: (1 for _ in data)


def job(name: str, build: Callable[[int, Setup], Epoch], prepare: Any) -> Job:
    sizes = {"forebay": 1, "forebay, ten times the rows": 10}
    runners = {runner: own(functools.partial(build, factor)) for runner, factor in sizes.items()}
    return Job(f"growth-{name}", runners, prepare, epochs=2)


JOBS = [
    *(job(ending, functools.partial(table, ending), prepare_tables) for ending in FORMATS),
    job("folder", folder, prepare_folders),
]
