"""What `test_ray.py` runs, on two nodes in a network of their own."""

import itertools
import os
import runpy
import signal
import socket
import sys

import numpy as np
import pytest
import ray
import ray.cluster_utils

import forebay as fb
from forebay import vision
from forebay.ray import distribute
from forebay.torch import DataLoader
from helpers import ROOT, SHAPES, blocks, column, numbers


@pytest.fixture(scope="module", autouse=True)
def cluster():
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en"))] == []
    nodes = ray.cluster_utils.Cluster()
    for name in ("first", "second"):
        nodes.add_node(
            num_cpus=2, resources={name: 2}, object_store_memory=200 << 20, include_dashboard=False
        )
    ray.init(nodes.address)
    yield
    ray.shutdown()
    nodes.shutdown()


def images():
    steps = [vision.Decode(), vision.RandomResizedCrop(32), vision.RandomHorizontalFlip()]
    return fb.ImageFolderDataset(SHAPES).shard(2, 1).map(steps, "image").batch(3)


def test_the_manuals_example_runs():
    exec(blocks("docs/training.md", "python")[1], page := {"data": images()})
    assert page["image"].shape[1:] == (32, 32, 3)
    page["remote"].close()


def kill(actor):
    os.kill(ray.get(actor.__ray_call__.remote(lambda _: os.getpid())), signal.SIGKILL)


def assert_in_step(remote, local, steps=None, kill_at=None):
    pairs = itertools.zip_longest(remote, local)
    for step, (found, expected) in enumerate(itertools.islice(pairs, steps)):
        np.testing.assert_equal(found, expected)
        assert remote.state_dict() == local.state_dict()
        if step == kill_at:
            kill(remote.actors[0])
    assert remote.state_dict() == local.state_dict()


def test_batches_and_states_are_those_of_a_local_run():
    remote, local = distribute(images(), 3, scheduling_strategy="SPREAD"), images()
    where = [
        actor.__ray_call__.remote(lambda _: ray.get_runtime_context().get_node_id())
        for actor in remote.actors
    ]
    assert (len(set(ray.get(where))), len(remote)) == (2, 11)
    assert_in_step(remote, local)
    assert_in_step(remote, local, kill_at=0)
    assert_in_step(remote, local, steps=4)
    state = local.state_dict()
    assert_in_step(remote, local)
    for data in (remote, local):
        data.load_state_dict(state)
    assert_in_step(remote, local)
    assert column(DataLoader(remote), 1) == column(local, 1)
    remote.close()


def test_a_stream_with_python_code_outlives_its_actor():
    def build():
        return (
            numbers(80, shuffle=True)
            .split([60, 20])[0]
            .filter(lambda x: x % 3)
            .map(lambda x: x + fb.rng().random())
            .batch(4)
        )

    fb.config.set_seed(5)
    with pytest.raises(ValueError, match="give a function"):
        distribute(build(), 2)
    remote, local = distribute(build, 2, resources={"second": 1}), build()
    assert_in_step(remote, local, kill_at=2)
    assert_in_step(remote, local)
    remote.close()


def test_a_bad_sample_is_named(tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "class/a.jpg").write_bytes(b"no image")
    remote = distribute(fb.ImageFolderDataset(tmp_path, decode=True), 1)
    with pytest.raises(RuntimeError, match=r"Decode failed on .*a\.jpg"):
        list(remote)
    remote.close()


def test_ray_train(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["example", str(SHAPES), str(tmp_path)])
    runpy.run_path(str(ROOT / "examples/ray_train.py"), run_name="__main__")
    assert list(tmp_path.iterdir()) != []
