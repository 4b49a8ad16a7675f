"""ImageNet's training and evaluation input.

Each peer gets its fastest documented operators; forebay gets plain ones, and no tuning.
"""

import functools
import itertools
import pathlib
import shutil
import time
from collections.abc import Callable, Iterator
from typing import Any

from harness import Epoch, Job, Runner, Setup, own

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
BATCH = 50


def lay_out(
    folder: str,
    count: int,
    write: Callable[[pathlib.Path, pathlib.Path], object],
    data: pathlib.Path,
    photos: list[pathlib.Path],
) -> None:
    """``count`` files in ten classes. Once the photographs are used up, files are links to earlier ones."""
    if (data / folder).exists():
        return
    draft = data / f"{folder}.draft"
    shutil.rmtree(draft, ignore_errors=True)
    paths = [draft / f"c{nth % 10}" / f"{nth:06}.jpg" for nth in range(count)]
    for nth, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        if nth < len(photos):
            write(photos[nth], path)
        else:
            path.hardlink_to(paths[nth % len(photos)])
    draft.rename(data / folder)


def subsample(photo: pathlib.Path, path: pathlib.Path) -> None:
    from PIL import Image

    Image.open(photo).convert("RGB").save(path, quality=90, subsampling="4:2:0")


def enlarge(photo: pathlib.Path, path: pathlib.Path) -> None:
    """Twelve megapixels, with enough grain to be as large as a camera's file."""
    import numpy as np
    from PIL import Image

    pixels = np.asarray(
        Image.open(photo).convert("RGB").resize((4000, 3000), Image.Resampling.BILINEAR), np.int16
    )
    grain = np.random.default_rng(0).integers(-6, 7, (3000, 4000, 1), np.int16)
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(
        path, quality=92, subsampling="4:2:0"
    )


prepare_photos = functools.partial(lay_out, "imagenet", 1000, shutil.copy)


def files_and_labels(folder: pathlib.Path) -> tuple[list[str], list[int]]:
    files = sorted(folder.glob("*/*"))
    return [str(file) for file in files], [int(file.parent.name[1:]) for file in files]


def train_operations(vision: Any) -> list[Any]:
    head = [vision.Decode(), vision.RandomResizedCrop(224), vision.RandomHorizontalFlip()]
    return [*head, vision.Normalize(MEAN, STD), vision.HWC2CHW()]


def eval_operations(vision: Any) -> list[Any]:
    head = [vision.Decode(), vision.Resize(256), vision.CenterCrop(224)]
    return [*head, vision.Normalize(MEAN, STD), vision.HWC2CHW()]


def batch_sizes(data: Any, setup: Setup) -> Epoch:
    """The epochs of a forebay or MindSpore dataset."""
    iterator = data.create_tuple_iterator(num_epochs=setup.epochs, output_numpy=True)
    return lambda: (len(row[0]) for row in iterator)


def forebay(folder: str, is_training: bool, setup: Setup) -> Epoch:
    import forebay as fb

    fb.config.set_num_parallel_workers(setup.threads)
    operations = (train_operations if is_training else eval_operations)(fb.vision)
    data = fb.ImageFolderDataset(setup.data / folder, shuffle=is_training).map(operations, "image")
    return batch_sizes(data.batch(BATCH), setup)


def mindspore(folder: str, is_training: bool, setup: Setup) -> Epoch:
    import mindspore.dataset as ds

    ds.config.set_num_parallel_workers(setup.threads)
    operations = eval_operations(ds.vision)
    if is_training:
        operations = [ds.vision.RandomCropDecodeResize(224), *train_operations(ds.vision)[2:]]
    data = ds.ImageFolderDataset(
        str(setup.data / folder), shuffle=is_training, num_parallel_workers=setup.threads
    )
    return batch_sizes(data.map(operations, "image", num_parallel_workers=setup.threads).batch(BATCH), setup)


def torchvision_transform(is_training: bool) -> Any:
    import torch
    from torchvision.transforms import v2

    head = (
        [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()]
        if is_training
        else [v2.Resize(256), v2.CenterCrop(224)]
    )
    return v2.Compose([v2.ToImage(), *head, v2.ToDtype(torch.float32), v2.Normalize(MEAN, STD)])


def pytorch(folder: str, is_training: bool, setup: Setup) -> Epoch:
    import torch
    import torchvision

    data = torchvision.datasets.ImageFolder(setup.data / folder, torchvision_transform(is_training))
    loader = torch.utils.data.DataLoader(
        data, BATCH, shuffle=is_training, num_workers=setup.threads, persistent_workers=True
    )
    return lambda: (len(row[0]) for row in loader)


def tfdata(folder: str, is_training: bool, setup: Setup) -> Epoch:
    import tensorflow as tf

    def finish(image: Any) -> Any:
        return tf.transpose((tf.cast(image, tf.float32) - MEAN) / STD, [2, 0, 1])

    def train(path: Any, label: Any) -> tuple[Any, Any]:
        jpeg = tf.io.read_file(path)
        begin, size, _ = tf.image.sample_distorted_bounding_box(
            tf.io.extract_jpeg_shape(jpeg),
            tf.zeros([0, 0, 4]),
            min_object_covered=0,
            area_range=(0.08, 1),
            aspect_ratio_range=(0.75, 1.33),
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        image = tf.io.decode_and_crop_jpeg(jpeg, tf.concat([begin[:2], size[:2]], 0), channels=3)
        return finish(tf.image.random_flip_left_right(tf.image.resize(image, [224, 224]))), label

    def evaluate(path: Any, label: Any) -> tuple[Any, Any]:
        image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
        shape = tf.cast(tf.shape(image)[:2], tf.float32)
        image = tf.image.resize(image, tf.cast(shape * 256 / tf.reduce_min(shape), tf.int32))
        return finish(tf.image.resize_with_crop_or_pad(image, 224, 224)), label

    data = tf.data.Dataset.from_tensor_slices(files_and_labels(setup.data / folder))
    data = (
        data.shuffle(10000).map(train, tf.data.AUTOTUNE)
        if is_training
        else data.map(evaluate, tf.data.AUTOTUNE)
    )
    batches = data.batch(BATCH).prefetch(tf.data.AUTOTUNE)
    return lambda: (len(row[0]) for row in batches)


def dali(folder: str, is_training: bool, setup: Setup) -> Epoch:
    from nvidia.dali import fn, pipeline_def, types

    files, labels = files_and_labels(setup.data / folder)

    def graph() -> tuple[Any, Any]:
        jpeg, label = fn.readers.file(files=files, labels=labels, shuffle_after_epoch=is_training)
        if is_training:
            image = fn.decoders.image_random_crop(
                jpeg, device="cpu", output_type=types.RGB, random_area=[0.08, 1.0]
            )
            image, mirror = fn.resize(image, size=[224, 224], antialias=False), fn.random.coin_flip()
        else:
            image, mirror = (
                fn.resize(fn.decoders.image(jpeg, device="cpu"), resize_shorter=256, antialias=False),
                0,
            )
        options = {"mean": MEAN, "std": STD, "mirror": mirror, "dtype": types.FLOAT, "output_layout": "CHW"}
        return fn.crop_mirror_normalize(image, crop=(224, 224), **options), label

    pipeline = pipeline_def(graph, batch_size=BATCH, num_threads=setup.threads, device_id=None)()
    pipeline.build()
    return lambda: (len(pipeline.run()[0]) for _ in range(len(files) // BATCH))


def runners(folder: str, is_training: bool) -> dict[str, Runner]:
    ours, *peers = (
        functools.partial(build, folder, is_training) for build in (forebay, mindspore, dali, tfdata, pytorch)
    )
    return {
        "forebay": own(ours),
        "MindSpore": Runner("mindspore", ("mindspore.dataset",), peers[0]),
        "DALI": Runner("dali", ("nvidia.dali",), peers[1]),
        "tf.data": Runner("tfdata", ("tensorflow",), peers[2]),
        "PyTorch": Runner("torch", ("torchvision.transforms.v2",), peers[3]),
    }


def variants(is_training: bool) -> dict[str, Runner]:
    ours = functools.partial(forebay, "imagenet", is_training)
    return {
        "forebay": own(ours),
        "forebay, one thread": own(ours, threads=1),
        "forebay, AVX2": own(ours, FOREBAY_SIMD="avx2"),
    }


def stalled(folder: str, setup: Setup) -> Epoch:
    """A consumer that stops long enough for the budget to fill, and holds one batch."""
    epoch = forebay(folder, True, setup)

    def slowly() -> Iterator[int]:
        for size in itertools.islice(epoch(), 3):
            yield size
            time.sleep(0.6)

    return slowly


def prepare_many(data: pathlib.Path, photos: list[pathlib.Path]) -> None:
    for count in (10_000, 100_000):
        lay_out(f"imagenet-{count}", count, shutil.copy, data, photos)


JOBS = [
    Job("train", runners("imagenet", True), prepare_photos),
    Job("eval", runners("imagenet", False), prepare_photos),
    Job("train-variants", variants(True), prepare_photos, epochs=9),
    Job("eval-variants", variants(False), prepare_photos, epochs=9),
    Job("train-420", runners("420", True), functools.partial(lay_out, "420", 1000, subsample)),
    Job(
        "train-12mp",
        runners("12mp", True),
        lambda data, photos: lay_out("12mp", 100, enlarge, data, photos[:10]),
        3,
    ),
    Job(
        "stalled",
        {
            "forebay": own(functools.partial(stalled, "imagenet-10000")),
            "forebay, ten times the files": own(functools.partial(stalled, "imagenet-100000")),
        },
        prepare_many,
        epochs=1,
    ),
]
