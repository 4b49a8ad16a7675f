"""The copy to a GPU. Without one, these are skipped."""

import numpy as np
import pytest
import torch

import forebay as fb
from forebay import vision
from forebay.torch import DataLoader
from helpers import SHAPES, column, numbers

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")


def images():
    fb.config.set_seed(0)
    steps = [vision.Decode(), vision.RandomResizedCrop(224), vision.ToTensor()]
    return fb.ImageFolderDataset(SHAPES).map(steps, "image").repeat(8).batch(16)


@pytest.mark.parametrize("has_own_stream", [False, True])
@pytest.mark.parametrize("idle_cycles", [0, 20_000_000])
def test_batches_stay_whole_however_far_the_gpu_lags(idle_cycles, has_own_stream):
    # Each batch is dropped before the GPU reads it, so memory that is used again too early would show.
    copies = []
    with torch.cuda.stream(torch.cuda.Stream() if has_own_stream else None):
        for image, _ in DataLoader(images(), "cuda"):
            torch.cuda._sleep(idle_cycles)
            copies.append(image.clone())
    torch.cuda.synchronize()
    np.testing.assert_array_equal(torch.cat(copies).cpu(), np.concatenate([image for image, _ in images()]))


@pytest.mark.parametrize("device", ["cuda", "cuda:0", 0])
def test_every_kind_of_column_arrives(device):
    columns = {name: np.arange(4).astype(name) for name in ("bool", "uint8", "int32", "float16", "complex64")}
    columns["empty"] = np.zeros((4, 0), np.float32)
    data = fb.NumpySlicesDataset({**columns, "text": list("abcd")}, shuffle=False)
    (batch,) = DataLoader(data.batch(4), device, as_dict=True)
    assert batch.pop("text").tolist() == list("abcd")
    assert {tensor.device.type for tensor in batch.values()} == {"cuda"}
    for name, expected in columns.items():
        np.testing.assert_array_equal(batch[name].cpu().numpy(), expected, strict=True)


def test_a_state_holds_what_the_loop_has_had():
    def loader():
        return DataLoader(numbers(20, shuffle=True).batch(2), "cuda")

    batches = iter(first := loader())
    next(batches)
    (second := loader()).load_state_dict(first.state_dict())
    rest = column(batches)
    assert (len(rest), column(second)) == (9, rest)


def test_jax_takes_a_batch_to_the_gpu(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    if jax.default_backend() != "gpu":
        pytest.skip("it needs JAX's CUDA build")
    copies = [jax.device_put(image) for image, _ in images()]
    assert {copy.device.platform for copy in copies} == {"gpu"}
    np.testing.assert_array_equal(np.concatenate(copies), np.concatenate([image for image, _ in images()]))
