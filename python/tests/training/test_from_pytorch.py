"""What the page for PyTorch's users says, against torch and torchvision."""

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms as T

import forebay as fb
from forebay import transforms, vision
from forebay.torch import DataLoader
from helpers import ROOT, SHAPES, blocks


def test_the_example_gives_the_batches_of_its_original(monkeypatch):
    monkeypatch.chdir(ROOT)
    page = {}
    exec("".join(blocks("docs/migration-pytorch.md", "python")), page)
    assert len(page["after"]) == len(page["before"]) == 4
    assert page["data"].get_class_indexing() == page["folder"].class_to_idx
    for ours, theirs in zip(page["after"], page["before"], strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("theirs", "ours", "levels"),
    [
        (T.CenterCrop(29), vision.CenterCrop(29), 0),
        (T.Resize(37, T.InterpolationMode.BICUBIC), vision.Resize(37, vision.Inter.BICUBIC), 0),
        (T.Pad((3, 7), padding_mode="reflect"), vision.Pad((3, 7), padding_mode=vision.Border.REFLECT), 0),
        (T.RandomHorizontalFlip(p=1.0), vision.RandomHorizontalFlip(prob=1.0), 0),
        (T.RandomRotation((20, 20), fill=9), vision.RandomRotation((20, 20), fill_value=9), 0),
        (T.ColorJitter(contrast=(1.3, 1.3)), vision.RandomColorAdjust(contrast=(1.3, 1.3)), 0),
        (T.ColorJitter(hue=(0.1, 0.1)), vision.RandomColorAdjust(hue=(0.1, 0.1)), 0),
        (T.GaussianBlur(5, 1.5), vision.GaussianBlur(5, 1.5), 1),
        (T.RandomPosterize(3, 1.0), transforms.RandomApply([vision.Posterize(3)], 1.0), 0),
        (T.RandomSolarize(99, 1.0), transforms.RandomApply([vision.Solarize((99, 255))], 1.0), 0),
        (T.RandomAffine((9, 9), shear=(5, 5)), T.RandomAffine((9, 9), shear=(5, 5)), 0),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_transform_gives_torchvisions_pixels(theirs, ours, levels):
    data = fb.ImageFolderDataset(SHAPES, shuffle=False).map([vision.Decode(to_pil=True), ours], "image")
    expected = np.asarray(theirs(Image.open(min(SHAPES.glob("*/*.jpg")))), int)
    np.testing.assert_allclose(next(iter(data))[0], expected, rtol=0, atol=levels)


def test_a_torch_dataset_and_sampler_give_the_batches_of_torchs_loader():
    dataset = torch.utils.data.TensorDataset(torch.arange(30.0).reshape(10, 3), torch.arange(10))
    sampler = torch.utils.data.DistributedSampler(dataset, num_replicas=3, rank=1)
    ours = DataLoader(fb.GeneratorDataset(dataset, ["x", "y"], sampler=sampler).batch(3))
    theirs = torch.utils.data.DataLoader(dataset, 3, sampler=sampler)
    torch.testing.assert_close(list(ours), list(theirs))
