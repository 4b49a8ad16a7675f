"""What holds for every labelled source."""

import os
import shutil

import pytest

import forebay as fb
from test_labelled_boxes import write_coco, write_voc
from test_labelled_lists import write_album, write_celeba, write_manifest
from test_labelled_small_images import write_cifar, write_mnist

# How to write each data set, and how to open it.
FORMATS = {
    "mnist": (write_mnist, fb.MnistDataset),
    "cifar": (write_cifar, fb.Cifar10Dataset),
    "celeba": (write_celeba, fb.CelebADataset),
    "manifest": (write_manifest, lambda at, **options: fb.ManifestDataset(at / "a.manifest", **options)),
    "album": (write_album, lambda at, **options: fb.AlbumDataset(at / "records", **options)),
    "coco": (write_coco, lambda at, **options: fb.CocoDataset(at, at / "a.json", **options)),
    "voc boxes": (write_voc, lambda at, **options: fb.VOCDataset(at, "Detection", **options)),
    "voc masks": (write_voc, fb.VOCDataset),
}
WITH_IMAGE_FILES = ["celeba", "manifest", "coco", "voc boxes", "voc masks"]


@pytest.fixture(params=FORMATS)
def source(request, tmp_path):
    write, open_source = FORMATS[request.param]
    write(tmp_path / "data")
    return lambda folder=tmp_path / "data", **options: open_source(folder, **options)


def rows(data):
    return [repr([cell.tolist() for cell in row]) for row in data]


def test_shuffled_shards_resume_from_a_moved_copy(source, tmp_path):
    fb.config.set_seed(3)
    shutil.copytree(tmp_path / "data", tmp_path / "moved")
    delivered = set()
    for shard_id in range(2):
        whole = rows(source(num_shards=2, shard_id=shard_id))
        delivered.update(whole)
        first = source(num_shards=2, shard_id=shard_id)
        iterator = iter(first)
        next(iterator)
        second = source(tmp_path / "moved", num_shards=2, shard_id=shard_id)
        second.load_state_dict(first.state_dict())
        assert rows(second) == whole[1:]
    assert delivered == set(rows(source(shuffle=False)))


@pytest.mark.parametrize(
    ("source", "digest"),
    [
        ("celeba", "348fb2f73e3c84e5"),
        ("manifest", "14600b12b8e1fc1d"),
        ("album", "605cd055a34a0e0e"),
        ("coco", "6633529a3c69b4e4"),
        ("voc boxes", "4571b79f93d0fbbd"),
        ("voc masks", "63202f366d4a4fb3"),
    ],
    indirect=["source"],
)
def test_the_hash_that_saved_states_hold_stays_the_same(source, digest):
    assert source().state_dict()["pipeline"][0]["data"] == {"hash_of_labels_and_files": digest}


def test_pipeline_json_round_trips_from_another_folder(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = source((tmp_path / "data").relative_to(tmp_path), shuffle=False)
    monkeypatch.chdir(tmp_path.parent)
    loaded = fb.deserialize(fb.serialize(data))
    assert fb.compare(loaded, data)
    assert rows(loaded) == rows(data)


def test_each_column_can_be_read_alone(source):
    data = source(shuffle=False)
    for nth, name in enumerate(data.get_col_names()):
        assert rows(data.project(name)) == rows([row[nth]] for row in data)


def test_a_path_that_does_not_exist(source, tmp_path):
    with pytest.raises(ValueError, match="nowhere"):
        source(tmp_path / "nowhere")


@pytest.mark.parametrize("source", WITH_IMAGE_FILES, indirect=True)
def test_unused_images_are_not_read_and_missing_ones_are_named(source, tmp_path):
    labels = source().get_col_names()[1:]
    expected = rows(source(shuffle=False).project(labels))
    for image in (tmp_path / "data").rglob("*.jpg"):
        image.unlink()
    assert rows(source(shuffle=False).project(labels)) == expected
    with pytest.raises((OSError, RuntimeError), match=r"\.jpg"):
        list(source().on_error("skip"))


@pytest.mark.parametrize("source", WITH_IMAGE_FILES, indirect=True)
def test_a_state_of_other_images_is_refused(source, tmp_path):
    data = source()
    next(iter(data))
    state = data.state_dict()
    for image in (tmp_path / "data").rglob("*.jpg"):
        image.write_bytes(b"another size")
    with pytest.raises((ValueError, RuntimeError), match="hash_of_labels_and_files"):
        source().load_state_dict(state)


@pytest.mark.parametrize("source", ["celeba", "coco", "voc boxes", "voc masks"], indirect=True)
def test_decrypt_gets_each_path(source):
    def decrypt(path):
        assert os.path.isfile(path)
        return os.path.basename(path).encode()[::-1]

    plain, decrypted = (
        source(shuffle=False, decrypt=read).create_dict_iterator(1) for read in (None, decrypt)
    )
    for before, after in zip(plain, decrypted, strict=True):
        for name, cell in before.items():
            assert after[name].tolist() == (cell[::-1] if name in ("image", "target") else cell).tolist()
