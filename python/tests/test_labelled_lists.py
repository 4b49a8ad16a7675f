"""CelebA, manifests and albums. An image's bytes are its name, so a row shows which file it came from."""

import json
import os
import pathlib

import numpy as np
import pytest

import forebay as fb

SAVED_AS = {
    "clean": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}
every_saving = pytest.mark.parametrize("save", SAVED_AS.values(), ids=list(SAVED_AS))


def corpus(name):
    if "FOREBAY_CORPUS" not in os.environ:
        pytest.skip("FOREBAY_CORPUS is not set")
    return pathlib.Path(os.environ["FOREBAY_CORPUS"], "mindspore", name)


def write_images(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_bytes(name.encode())


def named_rows(data):
    return [(bytes(image).decode(), *(cell.tolist() for cell in rest)) for image, *rest in data]


ATTRIBUTES = "4\nBald Male Young\n1.jpg -1  1  1\n2.JPG  1 -1 -1\né.png -1 -1  1\n4.jpg  1  1  1\n"
FACES = [("1.jpg", [0, 1, 1]), ("2.JPG", [1, 0, 0]), ("é.png", [0, 0, 1]), ("4.jpg", [1, 1, 1])]


def write_celeba(folder, save=str.encode, images=""):
    write_images(folder / images, [name for name, _ in FACES])
    (folder / "list_attr_celeba.txt").write_bytes(save(ATTRIBUTES))
    (folder / "list_eval_partition.txt").write_bytes(save("4.jpg 0\né.png 2\n2.JPG 1\n1.jpg 0\n"))


@every_saving
def test_celeba_parts_are_matched_by_name(tmp_path, save):
    write_celeba(tmp_path, save)
    for usage, rows in {"all": FACES, "train": FACES[::3], "valid": FACES[1:2], "test": FACES[2:3]}.items():
        assert named_rows(fb.CelebADataset(tmp_path, usage=usage, shuffle=False)) == rows


def test_celeba_as_downloaded_with_extensions(tmp_path):
    write_celeba(tmp_path, images="img_align_celeba")
    data = fb.CelebADataset(tmp_path, extensions=[".jpg"], shuffle=False)
    assert named_rows(data) == [FACES[0], FACES[1], FACES[3]]
    assert data.output_types() == [np.uint8, np.uint32]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_celeba_as_csv(tmp_path, separator):
    write_images(tmp_path, ["1.jpg", "2.JPG"])
    lists = {
        "list_attr_celeba.csv": '"image_id",Bald,Male,Young\n"1.jpg",-1,1,1\n,,,\n2.JPG,1,0,0\n',
        "list_eval_partition.csv": "File_Name,partition\n1.jpg,0\n2.JPG,0.0\n",
    }
    for name, text in lists.items():
        (tmp_path / name).write_text(text.replace(",", separator))
    assert named_rows(fb.CelebADataset(tmp_path, usage="train", shuffle=False)) == FACES[:2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "names no attributes"),
        (ATTRIBUTES.partition("4.jpg")[0].encode(), "line 1: it counts 4 images, but the file lists 3"),
        (ATTRIBUTES[:-3].encode(), "line 6: it has 2 values"),
        (ATTRIBUTES.replace("2.JPG  1", "2.JPG 2").encode(), "line 4: '2' is not 1 or -1"),
        (ATTRIBUTES.partition("Young\n")[2].encode(), "line 1: expected the names"),
        (b"1.jpg 1.0 0.0\n4.jpg 1.0 1.0\n", "line 1: expected the names"),
        (ATTRIBUTES.encode("latin-1"), "line 5 is not UTF-8"),
    ],
)
def test_damaged_celeba_is_named(tmp_path, content, message):
    write_celeba(tmp_path)
    (tmp_path / "list_attr_celeba.txt").write_bytes(content)
    with pytest.raises(RuntimeError, match=f"list_attr_celeba.txt.*{message}"):
        fb.CelebADataset(tmp_path)


def test_celeba_with_a_cut_list_of_partitions(tmp_path):
    write_celeba(tmp_path)
    (tmp_path / "list_eval_partition.txt").write_text("1.jpg 0\n")
    with pytest.raises(
        RuntimeError, match=r"list_eval_partition.txt: 2\.JPG has attributes, but no partition"
    ):
        fb.CelebADataset(tmp_path, usage="train")


LISTED = [
    ("a.jpg", "TRAIN", ["dog"]),
    ("b.jpg", "eval", ["dog"]),
    ("c.jpg", "train", ["fox", "cat"]),
    ("d.jpg", "train", []),
    ("e.jpg", "Train", ["cat"]),
    ("f.jpg", "TEST", ["owl"]),
]
TRAINING = [("a.jpg", 1), ("c.jpg", [2, 0]), ("e.jpg", 0)]


def write_manifest(folder, save=str.encode, prefix="images/"):
    write_images(folder / "images", [name for name, _, _ in LISTED])
    lines = [
        json.dumps({"source": prefix + name, "usage": usage, "annotation": [{"name": c} for c in classes]})
        for name, usage, classes in LISTED
    ]
    (folder / "a.manifest").write_bytes(save("\n".join(lines) + "\n"))
    return folder / "a.manifest"


@every_saving
def test_manifest(tmp_path, save):
    data = fb.ManifestDataset(write_manifest(tmp_path, save), shuffle=False)
    assert named_rows(data) == TRAINING
    assert data.get_class_indexing() == {"cat": 0, "dog": 1, "fox": 2}


def test_manifest_usage_and_class_indexing(tmp_path):
    file = write_manifest(tmp_path, prefix="images\\")
    assert named_rows(fb.ManifestDataset(file, "EVAL")) == [("b.jpg", 1)]
    chosen = fb.ManifestDataset(file, class_indexing={"cat": 7}, shuffle=False)
    assert named_rows(chosen) == [("c.jpg", 7), ("e.jpg", 7)]
    with pytest.raises(RuntimeError, match="no line has the usage 'inference'"):
        fb.ManifestDataset(file, "inference")
    with pytest.raises(RuntimeError, match="class_indexing"):
        fb.ManifestDataset(file, class_indexing={"Cat": 0})


def test_a_manifest_is_evaluated_with_the_numbers_of_training(tmp_path):
    file = write_manifest(tmp_path, lambda text: text.replace("TEST", "eval").replace("owl", "ant").encode())
    data = fb.ManifestDataset(file, "eval", shuffle=False)
    assert named_rows(data) == [("b.jpg", 1), ("f.jpg", 3)]
    assert data.get_class_indexing() == fb.ManifestDataset(file).get_class_indexing() | {"ant": 3}


def test_a_misspelt_class_of_a_manifest_is_reported(tmp_path, caplog):
    data = fb.ManifestDataset(write_manifest(tmp_path), class_indexing={"cat": 0, "dogs": 1}, shuffle=False)
    assert named_rows(data) == [("c.jpg", 0), ("e.jpg", 0)]
    assert "did you mean 'dog'" in caplog.text


def test_manifest_sources_start_from_the_working_folder_or_base_dir(tmp_path, monkeypatch):
    file = write_manifest(tmp_path / "set", prefix="set/images/")
    assert named_rows(fb.ManifestDataset(file, shuffle=False, base_dir=tmp_path)) == TRAINING
    monkeypatch.chdir(tmp_path)
    data = fb.ManifestDataset("set/a.manifest", shuffle=False)
    monkeypatch.chdir(tmp_path / "set/images")
    assert named_rows(data) == named_rows(fb.deserialize(fb.serialize(data))) == TRAINING


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"source": "a.jpg", "usa', "EOF"),
        ('{"usage": "train", "annotation": []}', "source"),
        ('{"source": "a.jpg", "annotation": []}', "usage"),
        ('{"source": "a.jpg", "usage": "trian", "annotation": []}', "usage 'trian'"),
        ('{"source": "a.jpg", "usage": "train"}', "annotation"),
        ('{"source": "a.jpg", "usage": "train", "annotation": [{}]}', "name"),
        ('{"source": "a.jpg", "usage": "train", "annotation": [{"name": ""}]}', "empty name"),
        (r'{"source": "images\a.jpg", "usage": "train", "annotation": []}', "writes a backslash as"),
        ('[{"source": "a.jpg", "usage": "train", "annotation": []}]', "one whole JSON object on each line"),
    ],
)
def test_damaged_manifest_is_named(tmp_path, line, message):
    file = write_manifest(tmp_path, lambda text: (text + line).encode())
    with pytest.raises(RuntimeError, match=f"a.manifest, line 7: .*{message}"):
        fb.ManifestDataset(file)


def test_bad_images_of_the_sample_manifests_are_bad_samples(tmp_path):
    folder = corpus("testManifestData")
    text = (folder / "errorSample3_text.manifest").read_text()
    (tmp_path / "m").write_text(text.replace("../data/dataset/testManifestData", str(folder)))
    data = fb.ManifestDataset(tmp_path / "m", "eval", decode=True)
    with pytest.raises(RuntimeError, match=r"text\.JPEG"):
        list(data)
    assert len(list(data.on_error("skip"))) == len(data) - 1


def write_album(folder, save=str.encode):
    write_images(folder / "photos", [f"{number}.png" for number in (2, 9, 10)])
    (folder / "records").mkdir()
    for number in (2, 9, 10):
        record = {"image": f"photos/{number}.png", "label": ["é", str(number)], "score": number / 4}
        (folder / f"records/{number}.json").write_bytes(
            save(json.dumps(record, indent=1, ensure_ascii=False))
        )
    return folder / "records"


def schema(**columns):
    made = fb.Schema()
    for name, dtype in columns.items():
        made.add_column(name, dtype)
    return made


@every_saving
def test_album_is_sorted_by_number(tmp_path, save):
    folder = write_album(tmp_path, save)
    expected = [(f"{number}.png", number, ["é", str(number)], number / 4) for number in (2, 9, 10)]
    for given in (folder, folder / "*.json", sorted(folder.iterdir())):
        data = fb.AlbumDataset(given, columns_list=["image", "id", "label", "score"], shuffle=False)
        assert named_rows(data) == expected
    assert fb.AlbumDataset(folder).get_col_names() == ["id", "image", "label", "score"]


def test_album_with_a_schema(tmp_path):
    np.float32([1.5, -2]).tofile(tmp_path / "e.bin")
    (tmp_path / "7.json").write_text(
        json.dumps({"big": 2**63 + 1, "box": [1, 2.0], "vector": "e.bin", "x": {}})
    )
    columns = schema(id="string", big="uint64", box="int32", vector="float32", absent="string", none="int8")
    (row,) = fb.AlbumDataset(tmp_path, columns)
    assert [cell.tolist() for cell in row] == ["/7.json", 2**63 + 1, [1, 2], [1.5, -2], [], []]
    assert [row[nth].dtype for nth in (1, 2, 3, 5)] == [np.uint64, np.int32, np.float32, np.int8]


@pytest.mark.parametrize(
    "content",
    ['{"n": 2.5}', '{"N": 2}', '{"n": "2"}', '{"n": 300}', '{"n": [1, "2"]}', '{"n": true}', '{"n": 1', ""],
)
def test_a_bad_record_of_an_album_is_a_bad_sample(tmp_path, content):
    (tmp_path / "0.json").write_text(content)
    (tmp_path / "1.json").write_text('{"n": 5}')
    data = fb.AlbumDataset(tmp_path, schema(n="uint8"))
    with pytest.raises(RuntimeError, match=r"0\.json"):
        list(data)
    assert [n.item() for (n,) in data.on_error("skip")] == [5]


def test_a_missing_file_of_an_album_is_an_error(tmp_path):
    folder = write_album(tmp_path)
    (tmp_path / "photos/9.png").unlink()
    with pytest.raises((OSError, RuntimeError), match=r"9\.json.*column 'image'.*9\.png"):
        list(fb.AlbumDataset(folder))


def test_the_sample_album():
    folder = corpus("testAlbum")
    data = fb.AlbumDataset(
        folder / "images", folder / "fullSchema.json", shuffle=False, num_samples=1, decode=True
    )
    assert data.get_col_names() == sorted(json.loads((folder / "fullSchema.json").read_text())["columns"])
    (row,) = data.create_dict_iterator(1)
    assert (row["id"], row["_priority"], row["label"].tolist()) == (0, 0.8, ["3", "2"])
    assert (row["image"].shape[2], row["optional"].shape) == (3, (0,))
    assert bytes(row["_embedding"]) == (folder / "sample.bin").read_bytes()
