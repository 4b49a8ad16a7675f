"""What a new line in the catalog gives in Python, tried on entries that are there already."""

import subprocess
import sys

import pytest

import forebay as fb
import generate
from helpers import ROOT, SHAPES, column


def entry(name):
    return next(entry for entry in generate.catalog() if entry["name"] == name)


@pytest.fixture(scope="module")
def sources():
    return [generate.Definition(entry) for entry in generate.catalog() if entry["module"] == "sources"]


def test_only_a_source_without_a_class_gets_one(sources):
    new = generate.Definition(entry("TextFileDataset") | {"name": "NewDataset"})
    assert generate.without_class([*sources, new])[-1:] == [new]
    assert "TextFileDataset" not in [source.name for source in generate.without_class(sources)]


def test_a_generated_source_gives_the_rows_of_the_written_one(sources):
    generated = {"__name__": "forebay._generated", "__package__": "forebay"}
    exec(generate.source_module(sources), generated)
    fb.config.set_seed(3)
    made, written = (
        kind(SHAPES, num_shards=2, shard_id=1, num_samples=20)
        for kind in (generated["ImageFolderDataset"], fb.ImageFolderDataset)
    )
    labels = column(made.project("label"))
    assert len(labels) == 20 and labels != sorted(labels) and labels == column(written.project("label"))
    assert made.to_json() == written.to_json()


@pytest.mark.parametrize("check", [["check"], ["format", "--check"]])
def test_generated_sources_pass_the_linter(sources, check):
    command = [sys.executable, "-m", "ruff", *check, "--stdin-filename", "python/forebay/_generated.py"]
    module = generate.source_module([source for source in sources if source.name == "MnistDataset"])
    subprocess.run(command, input=module, text=True, cwd=ROOT, check=True)


def test_a_vision_transform_without_example_arguments_just_has_no_figure():
    known, new = (generate.Definition(entry("Resize") | {"name": name}) for name in ("Resize", "New"))
    assert ["gallery/" in "".join(definition.reference()) for definition in (known, new)] == [True, False]
