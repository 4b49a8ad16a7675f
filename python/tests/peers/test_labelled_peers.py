"""The labelled sources beside MindSpore's."""

import mindspore.dataset as ds
import numpy as np
import pytest

import forebay as fb
from helpers import SHAPES
from test_labelled_boxes import write_voc
from test_labelled_lists import corpus, write_manifest
from test_labelled_small_images import write_cifar, write_mnist


def assert_same(build):
    ours, theirs = build(fb), build(ds)
    assert ours.get_col_names() == theirs.get_col_names()
    iterators = [data.create_tuple_iterator(num_epochs=1, output_numpy=True) for data in (ours, theirs)]
    pairs = list(zip(*iterators, strict=True))
    assert pairs
    for own, other in pairs:
        for found, wanted in zip(own, other, strict=True):
            np.testing.assert_array_equal(found, wanted, strict=wanted.dtype.kind != "U")
            assert found.shape == wanted.shape
    return ours, theirs


@pytest.mark.parametrize("name", ["MnistDataset", "FashionMnistDataset", "KMnistDataset"])
@pytest.mark.parametrize("usage", [None, "train", "test"])
def test_mnist(tmp_path, name, usage):
    write_mnist(tmp_path)
    assert_same(lambda api: getattr(api, name)(str(tmp_path), usage, shuffle=False))
    assert_same(lambda api: getattr(api, name)(str(tmp_path), usage, shuffle=False, num_shards=4, shard_id=3))


def test_cifar_10(tmp_path):
    write_cifar(tmp_path, ("data_batch_1", "test_batch"), count=10_000)
    assert_same(lambda api: api.Cifar10Dataset(str(tmp_path), shuffle=False, num_shards=997, shard_id=1))


def test_cifar_100(tmp_path):
    write_cifar(tmp_path, ("test",), (20, 100), 10_000)
    assert_same(lambda api: api.Cifar100Dataset(str(tmp_path), "test", shuffle=False, num_samples=20))
    assert_same(
        lambda api: api.Cifar100Dataset(str(tmp_path), "test", sampler=api.PKSampler(2)).project(
            "coarse_label"
        )
    )


@pytest.mark.parametrize("options", [{}, {"usage": "train"}, {"usage": "test"}, {"extensions": [".JPEG"]}])
def test_celeba(options):
    folder = str(corpus("testCelebAData"))
    assert_same(lambda api: api.CelebADataset(folder, shuffle=False, **options))


@pytest.mark.parametrize(
    "options", [{}, {"usage": "eval", "class_indexing": {"dog": 1}}, {"class_indexing": {"cat": 5, "fox": 3}}]
)
def test_manifest(tmp_path, monkeypatch, options):
    write_manifest(tmp_path)
    # MindSpore drops files that do not start like images.
    for image in (tmp_path / "images").iterdir():
        image.write_bytes(next(SHAPES.rglob("*.jpg")).read_bytes() + image.name.encode())
    monkeypatch.chdir(tmp_path)
    ours, theirs = assert_same(lambda api: api.ManifestDataset("a.manifest", shuffle=False, **options))
    assert ours.get_class_indexing() == theirs.get_class_indexing()
    assert ours.num_classes() == theirs.num_classes()


@pytest.mark.parametrize(
    ("task", "file"),
    [
        ("Detection", "train"),
        ("Stuff", "train"),
        ("Keypoint", "key_point"),
        ("Panoptic", "panoptic"),
        ("Captioning", "captions"),
    ],
)
def test_coco(task, file):
    arguments = str(corpus("testCOCO/train")), str(corpus(f"testCOCO/annotations/{file}.json")), task
    ours, theirs = assert_same(lambda api: api.CocoDataset(*arguments, shuffle=False))
    if task in ("Detection", "Panoptic"):
        assert ours.get_class_indexing() == theirs.get_class_indexing()
    assert_same(
        lambda api: api.CocoDataset(*arguments, shuffle=False, extra_metadata=True).rename(
            "_meta-filename", "f"
        )
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"decrypt": lambda path: path[-5:].encode()},
        {"task": "Detection"},
        {"task": "Detection", "class_indexing": {"dog": 4}},
    ],
)
def test_voc(tmp_path, options):
    folder = str(write_voc(tmp_path, names="b\na\n"))
    options = {"shuffle": False, "extra_metadata": True, **options}
    ours, theirs = assert_same(lambda api: api.VOCDataset(folder, **options).rename("_meta-filename", "f"))
    if "task" in options:
        assert ours.get_class_indexing() == theirs.get_class_indexing()


@pytest.mark.parametrize(
    ("build", "error"),
    [
        (lambda api, at: api.MnistDataset(at, "TRAIN"), ValueError),
        (lambda api, at: api.MnistDataset(at, 1), TypeError),
        (lambda api, at: api.MnistDataset(1), TypeError),
        (lambda api, at: api.Cifar10Dataset(f"{at}/nowhere"), ValueError),
        (lambda api, at: api.Cifar100Dataset(at).get_dataset_size(), RuntimeError),
        (lambda api, at: api.CelebADataset(at, usage="val"), ValueError),
        (lambda api, at: api.CelebADataset(at, sampler=api.PKSampler(1)), ValueError),
        (lambda api, at: api.CelebADataset(at, extensions=".jpg"), TypeError),
        (lambda api, at: api.ManifestDataset(f"{at}/nothing"), ValueError),
        (lambda api, at: api.CocoDataset(at, f"{at}/nothing"), ValueError),
        (lambda api, at: api.CocoDataset(at, f"{at}/Annotations/a.xml", "detection"), ValueError),
        (lambda api, at: api.VOCDataset(at, "Boxes"), ValueError),
        (lambda api, at: api.VOCDataset(at, usage="val"), ValueError),
        (lambda api, at: api.VOCDataset(at, class_indexing={"dog": 1}), ValueError),
        (lambda api, at: api.VOCDataset(at, "Detection", class_indexing=["dog"]), TypeError),
        (lambda api, at: api.VOCDataset(at, decode=1), TypeError),
    ],
)
@pytest.mark.parametrize("api", [fb, ds], ids=["forebay", "mindspore"])
def test_exception_types(tmp_path, api, build, error):
    with pytest.raises(error):
        build(api, str(write_voc(tmp_path)))
