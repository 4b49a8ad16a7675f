import os
import pathlib
import runpy
import sys

import jax.numpy as jnp
import numpy as np
import pytest
import torch

import forebay as fb
from forebay import vision
from forebay.torch import DataLoader
from helpers import ROOT, SHAPES, blocks, column, numbers, stream
from training_helpers import run

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def images():
    return fb.ImageFolderDataset(SHAPES).map(
        [vision.Decode(), vision.Resize((40, 40)), vision.ToTensor()], "image"
    )


def test_tensors_share_the_memory_of_their_arrays(monkeypatch):
    arrays, original = [], torch.from_numpy
    monkeypatch.setattr(torch, "from_numpy", lambda array: arrays.append(array) or original(array))
    image, label = next(iter(DataLoader(images().batch(8))))
    assert (image.shape, image.dtype, label.dtype) == ((8, 3, 40, 40), torch.float32, torch.int32)
    assert image.data_ptr() == arrays[0].ctypes.data
    assert not arrays[0].flags.owndata


def test_columns_by_name_on_a_device():
    data = fb.NumpySlicesDataset(
        {"x": np.float16([1, 2]), "ok": [True, False], "name": ["a", "b"]}, shuffle=False
    )
    (batch,) = DataLoader(data.batch(2), "meta", as_dict=True)
    assert (batch["x"].device.type, batch["x"].dtype, batch["ok"].dtype) == (
        "meta",
        torch.float16,
        torch.bool,
    )
    assert batch["name"].tolist() == ["a", "b"]


def test_length_epochs_and_state():
    def loader():
        return DataLoader(numbers(10, shuffle=True).batch(3))

    first = loader()
    batches = iter(first)
    next(batches)
    (second := loader()).load_state_dict(first.state_dict())
    assert len(first) == 4
    assert column(second) == column(batches)
    assert column(second) == column(first)
    with pytest.raises(TypeError, match="no len"):
        len(DataLoader(stream(3)))
    with pytest.raises(TypeError, match="forebay dataset"):
        DataLoader([1, 2])


class Wrapped(torch.utils.data.IterableDataset):
    def __init__(self, shards_itself):
        self.shards_itself, self.data = shards_itself, numbers(16).shard(2, 0)

    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        return iter(self.data.shard(worker.num_workers, worker.id) if self.shards_itself else self.data)


@pytest.mark.filterwarnings("ignore")
def test_torchs_own_loader_gives_each_row_once_or_says_what_to_do():
    assert sorted(column(torch.utils.data.DataLoader(Wrapped(True), None, num_workers=2))) == list(
        range(0, 16, 2)
    )
    with pytest.raises(RuntimeError, match="would give every row"):
        list(batches := iter(torch.utils.data.DataLoader(Wrapped(False), None, num_workers=2)))
    batches._shutdown_workers()
    with pytest.raises(TypeError, match=r"use forebay\.torch\.DataLoader"):
        list(torch.utils.data.DataLoader(numbers(8), num_workers=2))


def test_jax_takes_a_batch_through_dlpack_without_a_copy():
    image, label = next(iter(images().batch(8)))
    taken = jnp.from_dlpack(image)
    assert taken.unsafe_buffer_pointer() == image.ctypes.data
    np.testing.assert_array_equal(taken, image)
    np.testing.assert_array_equal(jnp.from_dlpack(label), label)


def test_importing_forebay_loads_no_framework():
    script = "import sys, forebay; print(sorted({'torch', 'ray', 'jax', 'PIL'} & set(sys.modules)))"
    assert run(sys.executable, "-c", script).stdout == "[]\n"


def test_the_manuals_loop_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(blocks("docs/training.md", "python")[0], page := {})
    assert (page["image"].shape, page["checkpoint"]["loader"]["epoch"]) == ((16, 3, 64, 64), 2)


def test_the_examples_learn(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "argv", ["example"])
    assert runpy.run_path("examples/finetune.py")["right"] >= 12
    assert runpy.run_path("examples/language_model.py")["last"] < 5


@pytest.mark.skipif("FOREBAY_CORPUS" not in os.environ, reason="it needs FOREBAY_CORPUS")
def test_resnet_50_sees_the_same_classes_as_through_torchvision(tmp_path):
    import torchvision
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    (tmp_path / "photos").symlink_to(pathlib.Path(os.environ["FOREBAY_CORPUS"], "imagenet"))
    model = torchvision.models.resnet50().eval().to(memory_format=torch.channels_last)
    model.load_state_dict(load_file(hf_hub_download("timm/resnet50.a1_in1k", "model.safetensors")))
    steps = [vision.Decode(), vision.Resize(256, antialias=True), vision.CenterCrop(224)]
    ours = fb.ImageFolderDataset(tmp_path, shuffle=False)
    ours = ours.map([*steps, vision.Normalize(MEAN, STD), vision.HWC2CHW()], "image").batch(10)
    theirs = torchvision.datasets.ImageFolder(
        tmp_path, torchvision.models.ResNet50_Weights.IMAGENET1K_V1.transforms()
    )
    with torch.inference_mode():
        loaders = DataLoader(ours), torch.utils.data.DataLoader(theirs, 10)
        ours, theirs = (torch.cat([model(image).argmax(1) for image, _ in loader]) for loader in loaders)
    print(f"{int((ours == theirs).sum())} of {len(ours)} agree")
    assert len(set(ours.tolist())) > len(ours) / 2
    assert (ours == theirs).float().mean() >= 0.98
