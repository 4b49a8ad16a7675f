"""Writes corpus/ and fixtures/. What the fuzzers have added to the corpus stays."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from . import cache, columnar, images, labelled, mindrecord, pipelines, records, text

ROOT = Path(__file__).resolve().parent.parent
SEPARATOR = b"\n-8<-\n"

TARGETS = {
    "cache": cache.seeds,
    "columnar": columnar.seeds,
    "idx": labelled.idx,
    "images": images.formats,
    "jpeg": images.jpeg,
    "labelled": labelled.seeds,
    "mindrecord": mindrecord.seeds,
    "offsets": records.offsets,
    "pipeline": pipelines.seeds,
    "records": records.seeds,
    "state": pipelines.states,
    "text": text.seeds,
    "tfrecord": records.tfrecord,
}


def encoded(part: object) -> bytes:
    return part if isinstance(part, bytes) else json.dumps(part, ensure_ascii=False).encode()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        pipelines.write_fixtures()
        shutil.copytree(folder, ROOT / "fixtures", dirs_exist_ok=True)
        for target, seeds in TARGETS.items():
            corpus = ROOT / "corpus" / target
            corpus.mkdir(parents=True, exist_ok=True)
            for index, parts in enumerate(seeds()):
                (corpus / f"seed-{index}").write_bytes(SEPARATOR.join(map(encoded, parts)))


main()
