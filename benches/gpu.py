"""Trains a ResNet-50 on one GPU from forebay and from PyTorch's loader, in turns: ``gpu.py PHOTOS``.

It needs forebay, torch and torchvision in one environment. Each turn is a process that is held to some cores,
which the training loop shares with its loader.
"""

import argparse
import itertools
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from typing import Any

from jobs.images import lay_out, torchvision_transform, train_operations

BATCH, WARM_STEPS, TIMED_STEPS = 256, 8, 24


def forebay(folder: str, cores: int) -> Iterable[Any]:
    import forebay as fb
    from forebay.torch import DataLoader

    data = fb.ImageFolderDataset(folder, shuffle=True).map(train_operations(fb.vision), "image")
    return DataLoader(data.batch(BATCH), "cuda")


def pytorch(folder: str, cores: int) -> Iterable[Any]:
    import torch
    import torchvision

    data = torchvision.datasets.ImageFolder(folder, torchvision_transform(is_training=True))
    loader = torch.utils.data.DataLoader(data, BATCH, shuffle=True, num_workers=cores, pin_memory=True)
    return ([tensor.cuda(non_blocking=True) for tensor in batch] for batch in loader)


def resident(folder: str, cores: int) -> Iterable[Any]:
    """One batch that is already on the GPU: the most that any loader can give."""
    return itertools.repeat(next(iter(forebay(folder, cores))))


LOADERS = {"forebay": forebay, "PyTorch": pytorch, "no loader": resident}


def train(batches: Iterable[Any], warm_steps: int, timed_steps: int) -> float:
    """Images a second."""
    import torch
    import torchvision

    model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    batches = iter(batches)
    for steps in (warm_steps, timed_steps):
        start = time.perf_counter()
        for image, label in itertools.islice(batches, steps):
            with torch.autocast("cuda", torch.bfloat16):
                scores = model(image.contiguous(memory_format=torch.channels_last))
                loss = torch.nn.functional.cross_entropy(scores, label.long())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        torch.cuda.synchronize()
    return timed_steps * BATCH / (time.perf_counter() - start)


def take_turn(name: str, folder: str, cores: int) -> float:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    # The warm-up uses up what a loader has prefetched, two batches for each of PyTorch's workers.
    return train(LOADERS[name](folder, cores), WARM_STEPS + 2 * cores, max(TIMED_STEPS, 4 * cores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=pathlib.Path, help="a folder of JPEG files")
    parser.add_argument("--cores", type=int, nargs="+", default=[2, 16])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--turn", choices=LOADERS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.turn:
        print(take_turn(arguments.turn, str(arguments.photos), arguments.cores[0]))
        return

    photos = sorted(path for path in arguments.photos.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    with tempfile.TemporaryDirectory() as scratch:
        count = BATCH * (WARM_STEPS + TIMED_STEPS + 8 * max(arguments.cores))
        lay_out("photos", count, shutil.copy, pathlib.Path(scratch), photos)
        print("| Cores | Loader | Images a second |\n|--:|---|--:|")
        for cores in arguments.cores:
            command = [sys.executable, __file__, f"{scratch}/photos", f"--cores={cores}", "--turn"]
            rounds = [
                [float(subprocess.check_output([*command, name])) for name in LOADERS]
                for _ in range(arguments.rounds)
            ]
            for name, rates in zip(LOADERS, zip(*rounds, strict=True), strict=True):
                spread = f"({min(rates):,.0f}-{max(rates):,.0f})"
                print(f"| {cores} | {name} | {statistics.median(rates):,.0f} {spread} |", flush=True)


if __name__ == "__main__":
    main()
