"""The files of the labelled data sets."""

import gzip
import itertools
import json
import struct

from . import Seeds

OBJECT = {"image_id": 1, "category_id": 2, "bbox": [1, 2.5, 3, 4], "iscrowd": 0, "area": 12}
ANNOTATIONS = {
    "Detection": [OBJECT],
    "Stuff": [
        OBJECT | {"segmentation": shape}
        for shape in [
            [[1, 2, 3.5, 4], [1, 2]],
            {"counts": [1, 2], "size": [1, 3]},
            {"counts": "a1Pb04", "size": [9, 9]},
        ]
    ],
    "Panoptic": [{"image_id": 1, "file_name": "a.png", "segments_info": [OBJECT | {"id": 5}]}],
    "Keypoint": [OBJECT | {"keypoints": [1, 2, 0], "num_keypoints": 1}],
    "Captioning": [{"image_id": 1, "id": 3, "caption": 'a "cat"\n'}],
}
VOC = """<?xml version="1.0" encoding="{}"?><!-- note --><annotation><size><width>9</width></size>
<object><name>c&amp;&#233;<![CDATA[t]]></name><difficult>1</difficult><truncated>0</truncated>
<bndbox><xmin>1</xmin><ymin>2.5</ymin><xmax>3</xmax><ymax>4</ymax></bndbox><part><name>ear</name></part></object>
</annotation>"""


def idx_file(*shape: int) -> bytes:
    return struct.pack(f">{len(shape) + 1}I", 0x800 + len(shape), *shape) + bytes(range(shape[0])) * (
        1 if len(shape) == 1 else shape[1] * shape[2]
    )


def idx() -> Seeds:
    files = [idx_file(3, 2, 4), idx_file(3), idx_file(12, 2, 4), idx_file(12)]
    for usage, count in [("train", 2), ("test", 4), ("all", 4)]:
        step = {"op": "MnistDataset", "usage": usage}
        yield [step, *files[:count]]
        yield [step | {"engine": True, "gzip": True}, *files[:count]]
        yield [step, *(gzip.compress(file, mtime=0) for file in files[:count])]


def seeds() -> Seeds:
    for (task, annotations), encoding in itertools.product(ANNOTATIONS.items(), ["utf-8", "utf-8-sig"]):
        coco = {
            "info": {"note": ["]}", None]},
            "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}],
            "annotations": annotations,
            "categories": [{"id": 2, "name": "cat", "supercategory": "pet", "isthing": 1}],
        }
        step = {"op": "CocoDataset", "dataset_dir": ".", "task": task, "extra_metadata": True}
        yield [step, json.dumps(coco).encode(encoding)]
    line = {"source": "a.jpg", "usage": "train", "annotation": [{"name": "cat"}, {"name": "dog"}]}
    record = {"image": "a.jpg", "label": [1, 2], "score": 0.5, "name": ["é"], "flag": True}
    columns = [{"name": "image", "dtype": "uint16"}, {"name": "label", "dtype": "int8"}]
    for encoding in ["utf-8", "utf-16"]:
        yield [
            {"op": "VOCDataset", "task": "Detection", "extra_metadata": True},
            "a\r\n".encode(encoding),
            VOC.format(encoding).encode(encoding),
        ]
        yield [{"op": "ManifestDataset"}, f"{json.dumps(line)}\r\n{json.dumps(line)}".encode(encoding)]
        lists = ["2\nBald Young\na.jpg -1  1\nb.jpg 1 -1\n", "a.jpg 0\nb.jpg 2\n"]
        yield [{"op": "CelebADataset", "usage": "train"}, *(text.encode(encoding) for text in lists)]
    yield [
        {"op": "VOCDataset", "task": "Detection", "class_indexing": {"c&ét": 4}},
        b"a 1\n",
        VOC.format("latin1").encode(),
    ]
    yield [{"op": "ManifestDataset", "class_indexing": {"dog": 3}, "engine": True}, line]
    yield [
        {"op": "CelebADataset", "usage": "all"},
        b'image_id,Bald\n"a.jpg",1\n',
        b"image_id,partition\na.jpg,0\n",
    ]
    yield [{"op": "AlbumDataset"}, record, record]
    yield [{"op": "AlbumDataset", "columns": columns, "engine": True}, record, {}]
    yield [{"op": "Cifar10Dataset"}, "\n".join("abcdefghij").encode(), bytes(3073)]
