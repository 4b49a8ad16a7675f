"""Pipelines that must not hang, or take time out of proportion to their rows."""

import collections

import numpy as np
import pytest
from PIL import Image

import forebay as fb
from helpers import column, numbers, run_script


def test_a_shuffle_above_repeated_weighted_draws_gives_each_row_once_a_round():
    # A table of all draws for each row would take hours.
    rows, rounds = 20_000, 10
    sampler = fb.WeightedRandomSampler([1.0] * rows, replacement=False)
    data = fb.NumpySlicesDataset(list(range(rows)), "x", sampler=sampler).repeat(rounds).shuffle(100)
    drawn = collections.Counter(x for (batch,) in data.batch(1000) for x in batch.tolist())
    assert drawn == dict.fromkeys(range(rows), rounds)


def test_replacing_handlers_that_double_the_pipeline_each_time_are_refused():
    source = {
        "op": "RandomDataset",
        "total_rows": 1,
        "columns": [{"name": "x", "dtype": "uint8", "shape": []}],
    }
    steps = [source, *[{"op": "on_error", "mode": "replace"}] * 60]
    with pytest.raises(RuntimeError, match="200000 steps in all"):
        fb.deserialize({"version": 1, "pipeline": steps})


def test_datasets_that_are_shuffled_alike_stay_in_step_unless_one_is_shuffled_again():
    first, second = numbers(100).shuffle(100), numbers(100).shuffle(100).rename("x", "y")
    assert column(first) != list(range(100))
    assert sum(x == y for x, y in fb.zip((first, second))) == 100
    assert sum(x == y for x, y in fb.zip((first, second.shuffle(100)))) < 10


def test_a_preview_is_interrupted_and_leaves_no_thread():
    run_script(
        """
        import signal

        empty = fb.NumpySlicesDataset([1, 2]).filter(lambda x: True).take(1).skip(1)
        threads = len(os.listdir("/proc/self/task"))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            empty.repeat(2**31 - 1).preview(os.devnull)
            raise AssertionError("it ended by itself")
        except KeyboardInterrupt:
            deadline = time.monotonic() + 30
        while len(os.listdir("/proc/self/task")) > threads:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        """
    )


def test_a_preview_of_a_large_image_keeps_its_layout(tmp_path):
    image = np.zeros((1, 1001, 2000, 3), np.uint8)
    image[0, :500, :, 0] = image[0, :, 1500:, 2] = 255
    fb.NumpySlicesDataset(image).preview(tmp_path / "sheet.png")
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))
    corners = [sheet[y, x].tolist() for y in (65, 165) for x in (10, 220)]
    assert corners == [[255, 0, 0], [255, 0, 255], [0, 0, 0], [0, 0, 255]]
