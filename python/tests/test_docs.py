"""The manual's examples run. Those in Rust are doctests."""

import io
import json
import math
import re
import runpy
import subprocess
import tarfile

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image

import forebay as fb
from helpers import ROOT, SHAPES, blocks
from test_labelled_boxes import coco_content, write_voc
from test_labelled_small_images import write_mnist

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
PHOTO = min(SHAPES.glob("*/*.jpg")).read_bytes()
# These need a framework or a server, so `training/` and `storage/` run them.
RUN_ELSEWHERE = {"migration-pytorch.md", "object-storage.md", "training.md"}


def write_tar(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w") as archive:
        for name, content in (("a.jpg", PHOTO), ("a.cls", b"7")):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


@pytest.fixture(scope="module")
def named_files(tmp_path_factory):
    """A folder with the files that the examples name."""
    folder = tmp_path_factory.mktemp("examples")
    for name in ("coco/val2017", "coco/annotations", "food101"):
        (folder / name).mkdir(parents=True)
    for name in ("datasets", "docs", "README.md", "LICENSE"):
        (folder / name).symlink_to(ROOT / name)
    write_mnist(folder / "mnist")
    (folder / "coco/annotations/instances_val2017.json").write_text(json.dumps(coco_content()))
    for name in "abc":
        (folder / f"coco/val2017/{name}.jpg").write_bytes(PHOTO)
    for mask in write_voc(folder / "VOC2012").glob("SegmentationClass/*"):
        Image.new("P", (4, 4)).save(mask)
    tables = {
        "food101/train-0.parquet": {"image": [PHOTO], "label": [1]},
        "reviews.parquet": {"stars": [1, None], "score": [None, 0.5], "title": ["a", None]},
    }
    for name, columns in tables.items():
        pyarrow.parquet.write_table(pyarrow.table(columns), folder / name)
    (folder / "train.jsonl").write_text('{"text": "a", "score": null, "meta": {"id": 1}}\n')
    write_tar(folder / "train/0.tar")
    tokens = pyarrow.table({"ids": [np.arange(128)], "label": [1]})
    pyarrow.parquet.write_table(tokens, folder / "tokens.parquet")
    convert = ["forebay", "convert", str(folder / "tokens.parquet"), "-o", str(folder / "train/0.tfrecord")]
    assert fb._native.main(convert, []) == 0
    return folder


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.name not in RUN_ELSEWHERE],
    ids=lambda page: page.name,
)
def test_the_examples_run_and_their_datasets_give_rows(page, named_files, monkeypatch):
    monkeypatch.chdir(named_files)
    namespace, seen = {"fb": fb, "vision": fb.vision, "math": math, "pyarrow": pyarrow}, []
    for block in blocks(page, "python"):
        exec(block, namespace)
        for value in namespace.values():
            if isinstance(value, fb.Dataset) and not any(value is other for other in seen):
                seen.append(value)
                value.set_epoch(1000)
                assert next(iter(value))
    assert seen


def test_the_pipeline_file_runs(monkeypatch):
    monkeypatch.chdir(ROOT / "datasets")
    (text,) = blocks("docs/pipelines.md", "json")
    assert [image.shape for image, _ in fb.deserialize(text)] == [(32, 64, 64, 3)] * 2


def test_the_c_examples_fit_the_header():
    given = "const void *jpeg; size_t size; char pixels[9]; void use(const void *); int count_faces(void *);"
    bodies = [f"void f{nth}(void) {{{block}}}" for nth, block in enumerate(blocks("docs/c-api.md", "c"))]
    source = "\n".join(["#include <stdio.h>", "#include <forebay.h>", given, *bodies])
    command = ["cc", "-xc", "-fsyntax-only", "-Wall", "-Werror", "-I", ROOT / "capi/include", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert (len(bodies), done.returncode, done.stderr) == (2, 0, "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def anchors(target):
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
        return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}

    text = page.read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_chart_shows_the_current_figures():
    chart = runpy.run_path(str(ROOT / "benches/chart.py"))["chart"]
    page = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
    assert (ROOT / "docs/speed.svg").read_text() == chart(page), "run benches/chart.py"
