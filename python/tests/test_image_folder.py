import io
import os
import shutil

import numpy as np
import pytest
from PIL import Image

import forebay as fb
from forebay import vision
from helpers import SHAPES, column


def lay_out(root, *names):
    """Each file holds its own name."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(os.fsencode(name))
    return root


def listing(root, **options):
    rows = fb.ImageFolderDataset(root, shuffle=False, **options)
    return [(os.fsdecode(image.tobytes()), int(label)) for image, label in rows]


def test_what_systems_leave_in_folders_is_no_class_and_no_sample(tmp_path):
    litter = [".ipynb_checkpoints/x.jpg", "__MACOSX/a/._1.jpg", ".DS_Store", "notes.txt", "a/._1.jpg"]
    litter += ["a/.DS_Store", "a/Thumbs.db", "b/Desktop.ini", "b/.ipynb_checkpoints/2-checkpoint.jpg"]
    litter += ["a/1.jpg:Zone.Identifier", "a/Thumbs.db:encryptable", "b/ehthumbs.db", "b/Icon\r"]
    lay_out(tmp_path, "a/1.jpg", "b/2.jpg", *litter)
    (tmp_path / "a/.#lock").symlink_to("nowhere")
    os.mkfifo(tmp_path / "b/pipe")
    assert listing(tmp_path) == [("a/1.jpg", 0), ("b/2.jpg", 1)]


def test_any_name_and_depth_is_read_and_an_empty_class_keeps_its_number(tmp_path):
    names = ["a/1.JPG", "a/deeper/2.jpg", "a/\udce9.jpeg", "猫/naïve.jpg"]
    lay_out(tmp_path, *names, "a/boxes.txt")
    (tmp_path / "b").mkdir()
    expected = list(zip(names, [0, 0, 0, 2], strict=True))
    assert listing(tmp_path, extensions=[".jpg", "JPEG"]) == expected
    data = fb.ImageFolderDataset(tmp_path)
    assert (data.num_classes(), data.get_class_indexing()) == (3, {"a": 0, "b": 1, "猫": 2})


def test_links_are_followed_and_a_broken_or_circular_one_is_named(tmp_path):
    lay_out(tmp_path, "store/a/1.jpg")
    (tmp_path / "view").mkdir()
    (tmp_path / "view/class").symlink_to(tmp_path / "store/a")
    assert listing(tmp_path / "view") == [("store/a/1.jpg", 0)]
    for name, target in [("gone.jpg", "nowhere"), ("loop", ".")]:
        (tmp_path / "store/a" / name).symlink_to(target)
        with pytest.raises(RuntimeError, match=name):
            listing(tmp_path / "view")
        (tmp_path / "store/a" / name).unlink()


def test_class_indexing_chooses_classes_and_reports_a_misspelt_one(tmp_path, caplog):
    lay_out(tmp_path, "cat/1.jpg", "dog/2.jpg", "eel/3.jpg")
    assert listing(tmp_path, class_indexing={"eel": 1, "cat": 7, "dogs": 2}) == [
        ("cat/1.jpg", 7),
        ("eel/3.jpg", 1),
    ]
    assert "did you mean 'dog'" in caplog.text


def test_a_missing_or_empty_folder_is_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match=r"ImageFolderDataset.*absent does not exist"):
        fb.ImageFolderDataset(tmp_path / "absent")
    with pytest.raises(RuntimeError, match="has no subfolders"):
        fb.ImageFolderDataset(lay_out(tmp_path, "1.jpg"))
    with pytest.raises(RuntimeError, match=r'no files that end in \[".png"\]'):
        fb.ImageFolderDataset(lay_out(tmp_path, "a/1.jpg"), extensions=[".png"])


def test_the_parts_of_a_data_set_are_not_taken_for_classes(tmp_path):
    lay_out(tmp_path, "train/cat/1.jpg", "train/dog/2.jpg", "train/labels.csv", "Val/3.jpg")
    with pytest.raises(RuntimeError, match="holds the parts of a data set, not its classes"):
        fb.ImageFolderDataset(tmp_path)
    assert len(listing(tmp_path, class_indexing={"train": 0, "Val": 1})) == 4
    lay_out(tmp_path, "truck/4.jpg")
    assert [label for _, label in listing(tmp_path)] == [0, 1, 1, 1, 2]


def test_a_file_that_vanishes_is_never_skipped_and_is_not_needed_for_its_label(tmp_path):
    data = fb.ImageFolderDataset(lay_out(tmp_path, "a/1.jpg", "b/2.jpg"), shuffle=False)
    (tmp_path / "b/2.jpg").unlink()
    with pytest.raises(RuntimeError, match=r"2\.jpg: No such file"):
        list(data.on_error("skip"))
    assert column(data.project("label")) == [0, 1]


def test_a_file_past_the_limit_is_refused(tmp_path):
    fb.config.set_max_record_bytes(3)
    with pytest.raises(RuntimeError, match="raise max_record_bytes"):
        listing(lay_out(tmp_path, "a/1.jpg"))


def test_decode_and_decrypt_give_pillows_pixels():
    expected = np.asarray(Image.open(SHAPES / "circle/00.jpg"))

    def as_png(path):
        Image.open(path).save(buffer := io.BytesIO(), "png")
        return buffer.getvalue()

    for options in ({}, {"decrypt": as_png}):
        image, _ = next(iter(fb.ImageFolderDataset(SHAPES, 1, shuffle=False, decode=True, **options)))
        np.testing.assert_array_equal(image, expected)


@pytest.mark.parametrize("mode", ["skip", "replace"])
def test_a_corrupt_image_affects_its_own_row_alone(tmp_path, caplog, mode):
    shutil.copytree(SHAPES / "circle", tmp_path / "a")
    operations = [vision.Decode(), vision.RandomResizedCrop(16)]
    fb.config.set_seed(3)
    whole = column(fb.ImageFolderDataset(tmp_path, shuffle=False).map(operations))
    (tmp_path / "a/05.jpg").write_bytes((tmp_path / "a/05.jpg").read_bytes()[:900])
    data = fb.ImageFolderDataset(tmp_path, shuffle=False).map(operations)
    with pytest.raises(RuntimeError, match=r"Decode failed on .*05\.jpg"):
        list(data)

    tolerant = data.on_error(mode)
    rows = column(tolerant)
    if mode == "replace":
        assert rows.pop(5) not in whole
    assert rows == whole[:5] + whole[6:]
    assert tolerant.error_count() == 1
    assert "05.jpg" in caplog.text


def test_a_state_follows_its_data_to_another_place_but_not_to_other_files(tmp_path):
    data = fb.ImageFolderDataset(lay_out(tmp_path / "here", "a/1.jpg", "a/2.jpg"), shuffle=False)
    next(iter(data))
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    moved = fb.ImageFolderDataset(tmp_path / "there", shuffle=False)
    moved.load_state_dict(data.state_dict())
    assert [image.tobytes() for image, _ in moved] == [b"a/2.jpg"]

    (tmp_path / "there/a/2.jpg").write_bytes(b"another size")
    with pytest.raises(ValueError, match="hash_of_names_and_sizes"):
        fb.ImageFolderDataset(tmp_path / "there", shuffle=False).load_state_dict(data.state_dict())
