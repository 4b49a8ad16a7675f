"""COCO and VOC. An image's bytes are its name, so a row shows which file it came from."""

import json

import numpy as np
import pytest
from PIL import Image

import forebay as fb
from test_labelled_lists import corpus, every_saving, named_rows, write_images

CATEGORIES = [
    {"id": 1, "name": "cat", "supercategory": "pet", "isthing": 1},
    {"id": 90, "name": "sky", "supercategory": "air", "isthing": 0},
]


def coco_content(ids=(5, 6, 7)):
    """Annotations for every task. The second image has none, and those of the others are mixed."""
    annotations = []
    for nth, image in enumerate((ids[2], ids[0], ids[2])):
        box = {"bbox": [nth + 0.5, 2, 3, 4], "category_id": (1, 90, 1)[nth], "iscrowd": 0, "area": 10 + nth}
        points = {"keypoints": [nth, 1, 2, 0, 0, 0], "num_keypoints": 1}
        rest = {"segmentation": [[nth, 1, 2, 3], [4, 5]], "caption": f'é "{nth}"', "segments_info": [box]}
        annotations.append({"id": nth, "image_id": image, **box, **points, **rest})
    images = [{"id": image, "file_name": f"{name}.jpg"} for image, name in zip(ids, "abc", strict=True)]
    return {"images": images, "annotations": annotations, "categories": CATEGORIES}


def write_coco(folder, content=None):
    write_images(folder, ["a.jpg", "b.jpg", "c.jpg"])
    content = coco_content() if content is None else content
    (folder / "a.json").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return folder, folder / "a.json"


def coco_rows(folder, content, task="Detection"):
    return named_rows(fb.CocoDataset(*write_coco(folder, content), task, shuffle=False))


BOXES = [
    ("a.jpg", [[1.5, 2, 3, 4]], [[90]], [[0]]),
    ("b.jpg", [], [], []),
    ("c.jpg", [[0.5, 2, 3, 4], [2.5, 2, 3, 4]], [[1], [1]], [[0], [0]]),
]


@pytest.mark.parametrize(
    ("task", "last", "empty_shapes"),
    [
        ("Detection", BOXES[2][1:], [(0, 4), (0, 1), (0, 1)]),
        ("Panoptic", (*BOXES[2][1:], [[10], [12]]), [(0, 4), (0, 1), (0, 1), (0, 1)]),
        ("Keypoint", ([[0, 1, 2, 0, 0, 0], [2, 1, 2, 0, 0, 0]], [[1], [1]]), [(0, 6), (0, 1)]),
        (
            "Stuff",
            ([[0, 1, 2, 3], [4, 5, -1, -1], [2, 1, 2, 3], [4, 5, -1, -1]], [[0], [0]]),
            [(0, 0), (0, 1)],
        ),
        ("Captioning", ([['é "0"'], ['é "2"']],), [(0, 1)]),
    ],
)
def test_coco_tasks(tmp_path, task, last, empty_shapes):
    data = fb.CocoDataset(*write_coco(tmp_path), task, shuffle=False)
    assert named_rows(data)[2] == ("c.jpg", *last)
    assert [cell.shape for cell in list(data)[1][1:]] == empty_shapes


@pytest.mark.parametrize(
    "ids",
    [
        ("x", "01", "1"),
        ("é", "è", ""),
        (2**53, 2**53 + 1, 2**53 + 2),
        (2**70, 2**70 + 1, -1),
        (1.0, 2.0, 3.0),
    ],
)
def test_coco_boxes_stay_with_their_image(tmp_path, ids):
    assert coco_rows(tmp_path, coco_content(ids)) == BOXES


def test_coco_as_converters_write_it(tmp_path):
    content = coco_content()
    for annotation in content["annotations"]:
        annotation.update(image_id=str(annotation["image_id"]), iscrowd=False)
        annotation["category_id"] *= 1.0
    del content["annotations"][0]["iscrowd"]
    text = json.dumps(dict(reversed(content.items())) | {"version": 3, "info": {"images": []}}, indent="\t")
    assert coco_rows(tmp_path, text.replace("\n", "\r\n").encode("utf-8-sig")) == BOXES


@pytest.mark.parametrize("task", ["Detection", "Panoptic", "Keypoint", "Stuff"])
def test_coco_numbers_in_quotes(tmp_path, task):
    content = coco_content()
    content["annotations"][1]["segmentation"] = {"counts": [3, 70]}
    quoted = json.loads(json.dumps(content), parse_int=str, parse_float=str)
    assert coco_rows(tmp_path, quoted, task) == coco_rows(tmp_path, content, task)


def test_coco_polygons_without_their_outer_list_or_without_any(tmp_path):
    content = coco_content()
    for nth, polygons in enumerate([[], [1.5, 2, 3, 4], []]):
        content["annotations"][nth]["segmentation"] = polygons
    rows = coco_rows(tmp_path, json.dumps(content, indent=1).encode(), "Stuff")
    assert [row[1] for row in rows] == [[[1.5, 2, 3, 4]], [], []]


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda text: text.encode("utf-16"), "it is in UTF-16LE; save the file as UTF-8"),
        (lambda text: text.encode("cp1252"), r"annotations\[0\].*save the file as UTF-8"),
        (lambda text: text.replace("a.jpg", "images\\a.jpg").encode(), r"images\[0\].*writes a backslash as"),
        (lambda text: text.replace("annotations", "Annotations").encode(), "'Annotations', but needs"),
        (lambda text: text.replace("0.5", '"0,5"').encode(), r'bbox is \[ "0,5", 2, 3, 4 \], not four'),
        (lambda text: text.replace("0.5", '"NaN"').encode(), "not four numbers"),
    ],
)
def test_coco_that_was_saved_wrongly_names_the_cause(tmp_path, save, message):
    with pytest.raises(RuntimeError, match=f"a.json: .*{message}"):
        coco_rows(tmp_path, save(json.dumps(coco_content(), indent=1, ensure_ascii=False)))


def test_coco_values_across_the_edge_of_the_reading_window(tmp_path):
    text = json.dumps({"n": 12345.5e-3, "ok": True, **coco_content()}, ensure_ascii=False).encode()
    write_coco(tmp_path)
    for cut in range(0, len(text), 3):
        (tmp_path / "a.json").write_bytes(b" " * (2**18 - cut) + text)
        assert named_rows(fb.CocoDataset(tmp_path, tmp_path / "a.json", shuffle=False)) == BOXES


def test_coco_annotation_longer_than_the_reading_window(tmp_path):
    content = coco_content()
    polygon = content["annotations"][1]["segmentation"][0] = [nth / 4 for nth in range(200_000)]
    assert coco_rows(tmp_path, content, "Stuff")[0][1][0] == polygon
    fb.config.set_max_line_bytes(300_000)
    with pytest.raises(RuntimeError, match="max_line_bytes"):
        coco_rows(tmp_path, content)


def test_coco_cut_anywhere_is_an_error(tmp_path):
    text = json.dumps(coco_content()).encode()
    write_coco(tmp_path)
    for length in range(len(text)):
        (tmp_path / "a.json").write_bytes(text[:length])
        with pytest.raises(RuntimeError, match=r"a\.json.*cut short"):
            fb.CocoDataset(tmp_path, tmp_path / "a.json")


def one_segmentation(counts, iscrowd=1):
    content = coco_content()
    content["annotations"][1].update(segmentation={"size": [300, 400], "counts": counts}, iscrowd=iscrowd)
    return content


@pytest.mark.parametrize("iscrowd", [0, 1])
def test_coco_run_lengths_as_a_list_and_as_a_string(tmp_path, iscrowd):
    runs = [0, 1000, 70, 5, 3, 100000, 18922]
    # The string is what pycocotools makes of the list.
    for counts in (runs, "0Xo0V2mPOmMkdQ3W_b0"):
        row = coco_rows(tmp_path, one_segmentation(counts, iscrowd), "Stuff")[0]
        assert row == ("a.jpg", [runs], [[iscrowd]])


@pytest.mark.parametrize("counts", ["0X", "o" * 30 + "0", "1 2", "O", [1.5], [2**24 + 1], None])
def test_coco_damaged_run_lengths_are_a_bad_sample(tmp_path, counts):
    data = fb.CocoDataset(*write_coco(tmp_path, one_segmentation(counts)), "Stuff")
    with pytest.raises(RuntimeError, match=r"annotations\[1\] in .*a\.json"):
        list(data)
    assert len(list(data.on_error("skip"))) == 2


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("annotations", {"bbox": [1, 2, 3]}, r"annotations\[1\].*bbox is \[1, 2, 3\], not four numbers"),
        ("annotations", {"bbox": [1, 2, 3, 1e300]}, r"annotations\[1\].*bbox"),
        ("annotations", {"bbox": [1, 2, 3, float("nan")]}, r"annotations\[1\]"),
        ("annotations", {"bbox": None}, r"annotations\[1\].*no bbox"),
        ("annotations", {"category_id": -1}, "category_id is -1"),
        ("annotations", {"category_id": 1.5}, r"category_id is 1\.5"),
        ("annotations", {"category_id": 2}, "image 5 has the category_id 2"),
        ("annotations", {"image_id": [5]}, "no number or string"),
        ("images", {"id": 5}, "two images have the id 5"),
        ("images", {"file_name": 5}, r"images\[1\]"),
    ],
)
def test_damaged_coco_is_named(tmp_path, key, change, message):
    content = coco_content()
    content[key][1].update(change)
    with pytest.raises(RuntimeError, match=f"a.json: .*{message}"):
        coco_rows(tmp_path, content)


def test_coco_of_another_build(tmp_path):
    content = coco_content()
    assert coco_rows(tmp_path, content | {"images": content["images"][:2]}) == BOXES[:2]
    assert coco_rows(tmp_path, {"images": content["images"][1:2]}) == BOXES[1:2]
    nested = b'{"info": ' + b"[" * 100_000 + b"]" * 100_000 + b"," + json.dumps(content).encode()[1:]
    assert coco_rows(tmp_path, nested) == BOXES
    with pytest.raises(RuntimeError, match="3 annotations belong to no listed image"):
        coco_rows(tmp_path, content | {"images": content["images"][1:2]})
    with pytest.raises(RuntimeError, match="expected the end of the file"):
        coco_rows(tmp_path, json.dumps(content).encode() * 2)


def test_coco_classes(tmp_path):
    files = write_coco(tmp_path)
    assert fb.CocoDataset(*files).get_class_indexing() == {"cat": [1], "sky": [90]}
    assert fb.CocoDataset(*files, "Panoptic").get_class_indexing() == {"cat": [1, 1], "sky": [90, 0]}
    with pytest.raises(ValueError, match="PKSampler"):
        fb.CocoDataset(*files, sampler=fb.PKSampler(1))


@pytest.mark.parametrize("name", ["invalid.json", "invalid_category_id.json", "lack_of_images.json"])
def test_the_broken_sample_annotations(name):
    folder = corpus("testCOCO")
    with pytest.raises(RuntimeError, match=name):
        fb.CocoDataset(folder / "train", folder / "annotations" / name)


def bndbox(*corners):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    return "<bndbox>" + "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags) + "</bndbox>"


PART = f"<part><name>head</name>{bndbox(7, 7, 8, 8)}</part>"
XML = f"""<annotation>
<filename>other.jpg</filename><owner><name>someone</name></owner>
<object>{PART}<name>dog</name>{bndbox(1.5, 2, 10, 21.25)}<difficult>1</difficult>{PART}</object>
<object><name>café &amp; bar</name><truncated>1</truncated>{bndbox(3, 4, 5, 6)}</object>
</annotation>
"""
ANT_XML = f"<annotation><object><name>ant</name>{bndbox(1, 1, 2, 2)}</object></annotation>"
OBJECTS = [
    ("b.jpg", [[1, 1, 1, 1]], [[0]], [[0]], [[0]]),
    ("a.jpg", [[1.5, 2, 8.5, 19.25], [3, 4, 2, 2]], [[2], [1]], [[1], [0]], [[0], [1]]),
    ("c.1.jpg", [], [], [], []),
]


def write_voc(folder, save=str.encode, xml=None, names="b\na\nc.1\n"):
    write_images(folder / "JPEGImages", ["a.jpg", "b.jpg", "c.1.jpg"])
    write_images(folder / "SegmentationClass", ["a.png", "b.png", "c.1.png"])
    files = {
        "ImageSets/Main/train.txt": save(names),
        "ImageSets/Segmentation/train.txt": save(names),
        "Annotations/a.xml": save(XML) if xml is None else xml,
        "Annotations/b.xml": ANT_XML.encode(),
        "Annotations/c.1.xml": b"<annotation/>",
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@every_saving
def test_voc_detection(tmp_path, save):
    data = fb.VOCDataset(write_voc(tmp_path, save), "Detection", shuffle=False)
    assert named_rows(data) == OBJECTS
    assert [cell.shape for cell in list(data)[2][1:]] == [(0, 4), (0, 1), (0, 1), (0, 1)]
    assert data.get_class_indexing() == {"ant": 0, "café & bar": 1, "dog": 2}


@pytest.mark.parametrize(
    "xml",
    [
        f'<?xml version="1.0" encoding="ISO-8859-1"?>\n{XML}'.encode("latin-1"),
        f'<?xml version="1.0" encoding="GBK"?><!-- <object> -->{XML}'.encode("gbk"),
        f'<?xml version="1.0" encoding="utf-16"?>{XML}'.encode(),
        f'<?xml version="1.0" encoding="utf-8"?>{XML}'.encode("utf-16"),
        f'<?xml version="1.0" encoding="ISO-8859-1"?>{XML}'.encode("utf-8-sig"),
        XML.replace("é", "&#233;").replace("dog", "<![CDATA[dog]]>").encode(),
        XML.replace(">1<", ">\n True\n<")
        .replace("annotation>", "Annotation>")
        .replace("dog", " dog ")
        .encode(),
        XML.replace("<annotation>", '<annotation verified="yes">')
        .replace("<trunc", "<difficult/><trunc")
        .encode(),
    ],
)
def test_voc_xml_as_tools_write_it(tmp_path, xml):
    data = fb.VOCDataset(write_voc(tmp_path, xml=xml), "Detection", shuffle=False)
    assert (named_rows(data), list(data.get_class_indexing())) == (OBJECTS, ["ant", "café & bar", "dog"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.5", "1,5", "object 1: <bndbox/xmin> is '1,5'"),
        ("1.5", "nan", "object 1: <bndbox/xmin> is 'nan'"),
        ("1.5", "11", "object 1: its box ends"),
        ("<xmin>3</xmin>", "", "object 2: it has no <bndbox/xmin>"),
        ("<name>dog</name>", "", "object 1: it has no <name>"),
        ("<truncated>1</truncated>", bndbox(1, 1, 2, 2), "object 2: it has <bndbox/xmin> twice"),
        ("</difficult>", "</hard>", "bad XML"),
        ("</owner>", "<object/></owner>", "must lie directly in <annotation>, not at /annotation/owner"),
        ("annotation>", "html>", "<html>"),
        ("<object><name>c", '<?xml version="1.0" encoding="GBK"?><object><name>&c;', "unknown entity"),
    ],
)
def test_damaged_voc_is_named(tmp_path, old, new, message):
    with pytest.raises(RuntimeError, match=f"a.xml: .*{message}"):
        fb.VOCDataset(write_voc(tmp_path, xml=XML.replace(old, new).encode()), "Detection")


def test_voc_cut_anywhere_is_an_error(tmp_path):
    write_voc(tmp_path)
    xml = XML.rstrip().encode()
    for length in range(len(xml)):
        (tmp_path / "Annotations/a.xml").write_bytes(xml[:length])
        with pytest.raises(RuntimeError, match=r"a\.xml"):
            fb.VOCDataset(tmp_path, "Detection")


def test_voc_class_indexing(tmp_path):
    data = fb.VOCDataset(write_voc(tmp_path), "Detection", class_indexing={"dog": 9}, shuffle=False)
    assert named_rows(data) == [("a.jpg", [[1.5, 2, 8.5, 19.25]], [[9]], [[1]], [[0]]), OBJECTS[2]]
    with pytest.raises(RuntimeError, match="did you mean 'dog'"):
        fb.VOCDataset(tmp_path, "Detection", class_indexing={"Dog": 9})
    with pytest.raises(ValueError, match="Detection"):
        fb.VOCDataset(tmp_path, class_indexing={"dog": 9})


@pytest.mark.parametrize(("usage", "training"), [("val", "train"), ("test", "train"), ("test", "trainval")])
def test_voc_is_evaluated_with_the_numbers_of_training(tmp_path, usage, training):
    lists = write_voc(tmp_path, names="c.1\n") / "ImageSets/Main"

    def labels(trained_on, evaluated_on):
        (lists / f"{training}.txt").write_text(trained_on)
        (lists / f"{usage}.txt").write_text(evaluated_on)
        return named_rows(fb.VOCDataset(tmp_path, "Detection", usage))[0][2]

    assert labels("a\nb", "a") == [[2], [1]]
    assert labels("a", "b") == [[2]]
    assert labels("a\nb\nnot here", "a") == [[1], [0]]


def test_voc_lists(tmp_path):
    write_voc(tmp_path, names="a\nz\n")
    with pytest.raises(RuntimeError, match=r"train.txt, line 2: there is no .*z\.xml"):
        fb.VOCDataset(tmp_path, "Detection")
    write_voc(tmp_path, lambda text: text.encode("utf-16-le"))
    with pytest.raises(RuntimeError, match=r"train\.txt: line 1 is not UTF-8"):
        fb.VOCDataset(tmp_path)
    with pytest.raises(ValueError, match="did you mean 'train'"):
        fb.VOCDataset(tmp_path, usage="trian")


def test_voc_segmentation(tmp_path):
    write_voc(tmp_path, names="a\n")
    (tmp_path / "JPEGImages/a.jpg").unlink()
    Image.new("RGB", (4, 3), (1, 2, 3)).save(tmp_path / "JPEGImages/a.png")
    mask = Image.new("P", (4, 3), 1)
    mask.putpalette([0, 0, 0, 128, 0, 0])
    mask.save(tmp_path / "SegmentationClass/a.png")
    ((image, target),) = fb.VOCDataset(tmp_path, decode=True)
    assert (image.tolist(), target.tolist()) == ([[[1, 2, 3]] * 4] * 3, [[[128, 0, 0]] * 4] * 3)
    ((_, classes),) = fb.VOCDataset(tmp_path).map(fb.vision.Decode(palette_indices=True), "target")
    np.testing.assert_array_equal(classes, np.asarray(mask))


def test_extra_metadata(tmp_path):
    voc = fb.VOCDataset(write_voc(tmp_path), shuffle=False, extra_metadata=True)
    coco = fb.CocoDataset(*write_coco(tmp_path), shuffle=False, extra_metadata=True)
    for data, names in ((voc, ["b", "a", "c.1"]), (coco, ["a", "b", "c"])):
        assert [row[-1].item() for row in data.rename("_meta-filename", "name")] == names
        *shown, hidden = data.get_col_names()
        assert list(next(data.create_dict_iterator())) == shown
        assert {len(row) for row in data} == {len(shown)}
        assert [name.item() for (name,) in data.create_tuple_iterator(hidden)] == names
        with pytest.raises(RuntimeError, match="all columns are hidden"):
            iter(data.project(hidden))
