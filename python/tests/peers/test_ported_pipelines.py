"""Whole pipelines of the kinds that MindSpore's users publish, which differ in nothing but their imports."""

import io

import mindspore
import mindspore.dataset as peer
import mindspore.mindrecord
import numpy as np
import pytest
from PIL import Image

import forebay
import forebay.mindrecord
from helpers import SHAPES
from test_records_files import saved, tfrecord

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def photos(ds):
    return ds.ImageFolderDataset(str(SHAPES), shuffle=False, num_samples=4)


def classification(ds, vision, transforms):
    steps = [
        vision.Decode(),
        vision.Resize(40),
        vision.CenterCrop(35),
        vision.AdjustContrast(1.3),
        vision.Rescale(1 / 255, 0),
        vision.Normalize(MEAN, STD),
        vision.HWC2CHW(),
    ]
    labels = [transforms.OneHot(4), transforms.TypeCast(np.float32)]
    return photos(ds).map(steps, "image").map(labels, "label").batch(2)


def with_pillow(ds, vision, transforms):
    steps = [
        vision.Decode(to_pil=True),
        vision.Resize(40, vision.Inter.BICUBIC),
        vision.RandomHorizontalFlip(1.0),
        vision.AdjustSaturation(1.4),
        vision.CenterCrop(35),
        lambda image: image.rotate(10),
        vision.ToTensor(),
        vision.Normalize(MEAN, STD, is_hwc=False),
    ]
    return photos(ds).map(transforms.Compose(steps), "image").batch(2)


def ten_crops(ds, vision, _):
    def stacked(*images):
        return np.stack([vision.ToTensor()(image) for image in images])

    steps = [vision.Decode(True), vision.Resize((30, 41), vision.Inter.BICUBIC), vision.TenCrop(24), stacked]
    return photos(ds).map(steps, "image")


def two_views(ds, vision, transforms):
    def both_arrays(first, second):
        return first[:9, :9], second[-9:, -9:]

    steps = [vision.Decode(True), transforms.Duplicate(), both_arrays]
    return photos(ds).map(steps, "image", ["first", "second"]).project(["first", "second"])


def detection(ds, vision, _):
    def with_boxes(image):
        return image, np.float32([[10, 20, 100, 50.5], [0, 0, 200, 200]])

    steps = [vision.RandomHorizontalFlipWithBBox(1.0), vision.ResizeWithBBox((48, 64))]
    data = photos(ds).map([vision.Decode(), with_boxes], "image", ["image", "box"])
    return data.map(steps, ["image", "box"]).project(["image", "box"]).batch(2)


def segmentation(ds, vision, transforms):
    def with_mask(file):
        image = np.asarray(Image.open(io.BytesIO(file)))
        return image, image[..., 0] // 64

    both = [vision.RandomHorizontalFlip(1.0), vision.RandomVerticalFlip(1.0)]
    mask = [vision.Resize((31, 45), vision.Inter.NEAREST), transforms.TypeCast(np.int32)]
    data = photos(ds).map(with_mask, "image", ["image", "mask"]).map(both, ["image", "mask"])
    return data.map(vision.Resize((31, 45)), "image").map(mask, "mask").project(["image", "mask"]).batch(2)


def test_mindspore_turns_the_pil_image_of_a_callable_into_an_array():
    def first_image(ds, function):
        data = photos(ds).map([ds.vision.Decode(True), function, ds.vision.Resize(9)], "image")
        return next(data.create_tuple_iterator(num_epochs=1, output_numpy=True))[0]

    np.testing.assert_array_equal(first_image(forebay, np.asarray), first_image(peer, lambda image: image))


def imagenet(ds, _):
    """Training, with ranges that leave nothing to chance."""
    ds.config.set_prefetch_size(64)
    data = ds.ImageFolderDataset(str(SHAPES), num_parallel_workers=2, shuffle=False, num_shards=8, shard_id=3)
    crop = [
        ds.vision.RandomCropDecodeResize(32, (1.0, 1.0), (0.1, 10.0)),
        ds.vision.RandomHorizontalFlip(1.0),
    ]
    scale = [ds.vision.Normalize([255 * it for it in MEAN], [255 * it for it in STD]), ds.vision.HWC2CHW()]
    for steps in (crop, scale):
        data = data.map(operations=steps, input_columns="image", num_parallel_workers=2)
    cast = ds.transforms.transforms.TypeCast(mindspore.int32)
    return data.map(operations=cast, input_columns="label").batch(3, drop_remainder=True)


def detection_from_mindrecord(ds, folder):
    path = str(folder / "boxes.mindrecord")
    writer = (mindspore.mindrecord if ds is peer else forebay.mindrecord).FileWriter(path, 1)
    shapes = {"id": [1], "boxes": [-1, 5]}
    fields = {name: {"type": "int32", "shape": shape} for name, shape in shapes.items()}
    writer.add_schema({"image": {"type": "bytes"}, **fields}, "boxes")
    for nth, file in enumerate(sorted(SHAPES.glob("*/00.jpg"))):
        boxes = np.arange(5 * nth + 5, dtype=np.int32).reshape(-1, 5)
        writer.write_raw_data([{"id": np.int32([nth]), "image": file.read_bytes(), "boxes": boxes}])
    writer.commit()

    def targets(_, image, boxes):
        return image[:20, :20], np.resize(boxes[:, :4], (6, 4)), np.resize(boxes[:, 4], 6), len(boxes)

    data = ds.MindDataset(path, ["id", "image", "boxes"], num_shards=1, shard_id=0, shuffle=False)
    data = data.map(ds.vision.Decode(), ["image"])
    outputs = ["image", "box", "label", "count"]
    data = data.map(targets, ["id", "image", "boxes"], outputs, 2, python_multiprocessing=True)
    return data.map([ds.vision.Normalize(MEAN, STD), ds.vision.HWC2CHW()], ["image"]).batch(2, True)


def detection_from_python(ds, _):
    class Samples:
        def __len__(self):
            return 5

        def __getitem__(self, nth):
            return f"{nth}.jpg", np.full((3, 8, 8), nth, np.float32), np.ones((nth, 4)), [], np.nan

    def collate(files, images, boxes, _segments, _keypoints, _info):
        return files, np.stack(images), [np.pad(it, ((0, 4 - len(it)), (0, 0))) for it in boxes]

    names = ["file", "image", "boxes", "segments", "keypoints"]
    data = ds.GeneratorDataset(Samples(), names, num_parallel_workers=2, shuffle=False)
    return data.batch(2, per_batch_map=collate, input_columns=names, output_columns=names[:3]).repeat(2)


def sentences(ds, folder, **options):
    records = [
        {"ids": [nth] * 6, "weights": [1.0, 0.5], "next": [nth % 2], "unused": [0]} for nth in range(10)
    ]
    files = [str(saved(folder / "sentences.tfrecord", tfrecord(records)))]
    return ds.TFRecordDataset(files, None, ["ids", "next", "weights"], shard_equal_rows=True, **options)


def bert(ds, folder):
    data = sentences(ds, folder, shuffle=False, num_shards=1, shard_id=0).batch(4, drop_remainder=True)
    cast = ds.transforms.TypeCast(mindspore.int32)
    return data.map(cast, "ids").map(cast, "next")


def bert_padded_for_evaluation(ds, folder):
    data = sentences(ds, folder, shuffle=False)
    columns = zip(data.get_col_names(), data.output_shapes(), data.output_types(), strict=True)
    padded = data + ds.PaddedDataset([{name: np.zeros(shape, dtype) for name, shape, dtype in columns}] * 2)
    padded.use_sampler(ds.DistributedSampler(num_shards=2, shard_id=1, shuffle=False))
    return padded.batch(3, drop_remainder=True)


def bert_regrouped_in_python(ds, folder):
    inner = sentences(ds, folder, shuffle=False)

    class Pairs:
        def __len__(self):
            return inner.get_dataset_size() // 2

        def __iter__(self):
            self.rows = inner.create_tuple_iterator(output_numpy=True)
            return self

        def __next__(self):
            return tuple(map(np.stack, zip(next(self.rows), next(self.rows), strict=True)))

    return ds.GeneratorDataset(Pairs(), inner.get_col_names(), shuffle=False)


def assert_same_rows(*datasets):
    ours, theirs = (list(data.create_tuple_iterator(num_epochs=2, output_numpy=True)) for data in datasets)
    assert ours
    for rows in zip(ours, theirs, strict=True):
        for result, expected in zip(*rows, strict=True):
            assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
            if result.dtype.kind == "f":
                np.testing.assert_allclose(result, expected, rtol=0, atol=1e-4)
            else:
                np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    "pipeline", [classification, with_pillow, ten_crops, two_views, detection, segmentation]
)
def test_the_rows_are_mindspores(pipeline):
    assert_same_rows(*(pipeline(ds, ds.vision, ds.transforms) for ds in (forebay, peer)))


@pytest.mark.parametrize(
    "pipeline",
    [
        imagenet,
        detection_from_mindrecord,
        detection_from_python,
        bert,
        bert_padded_for_evaluation,
        bert_regrouped_in_python,
    ],
)
def test_a_models_input_pipeline_gives_mindspores_rows_and_answers(pipeline, tmp_path_factory):
    def answers(data):
        sizes = (data.get_dataset_size(), data.dataset_size, data.get_batch_size(), data.get_repeat_count())
        return data.get_col_names(), sizes

    ours, theirs = (pipeline(ds, tmp_path_factory.mktemp("data")) for ds in (forebay, peer))
    assert answers(ours) == answers(theirs)
    assert_same_rows(ours, theirs)


@pytest.mark.parametrize("steps", [2, 7])
def test_an_init_step_skips_mindspores_batches(steps):
    datasets = [ds.NumpySlicesDataset({"x": np.arange(10)}, shuffle=False).batch(2) for ds in (forebay, peer)]
    for data in datasets:
        data.set_init_step(steps)
    assert_same_rows(*datasets)
