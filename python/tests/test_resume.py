import hashlib
import itertools
import json

import numpy as np
import pytest

import forebay as fb
from forebay import vision
from helpers import SHAPES, column, numbers, run_script, start_script, stream


def noisy(x):
    return x + fb.rng().random()


def ragged(x):
    return np.full(1 + x % 5, x)


def spread(x):
    return fb.NumpySlicesDataset({"x": np.full(1 + x % 3, x)}, shuffle=True)


class Counting:
    """A stream with a state of its own, which notes the rows that it makes."""

    def __init__(self):
        self.start, self.made = 0, []

    def __iter__(self):
        self.position, self.start = self.start, 0
        while self.position < 300:
            self.position += 1
            self.made.append(self.position - 1)
            yield self.position - 1

    def state_dict(self):
        return {"position": self.position}

    def load_state_dict(self, state):
        self.start = state["position"]


PIPELINES = {
    "indexed": lambda: numbers(11, shuffle=True).map(noisy).batch(3).repeat(2),
    "processes": lambda: numbers(7, shuffle=True).map(
        noisy, num_parallel_workers=2, python_multiprocessing=True
    ),
    "generator": lambda: stream(14).filter(lambda x: x % 3 > 0).shuffle(4).map(noisy).batch(2),
    "buckets": lambda: numbers(20, shuffle=True).map(ragged).bucket_batch_by_length("x", [2, 4], [2, 3, 4]),
    "flat_map": lambda: numbers(6, shuffle=True).flat_map(spread).map(noisy),
    "batch info": lambda: numbers(12).batch(
        lambda info: 1 + info.get_batch_num(), per_batch_map=lambda x, info: [info.get_batch_num()] * len(x)
    ),
    "mix": lambda: fb.mix([numbers(9, shuffle=True), stream(9)], [1, 2]).shard(2, 1, "mask"),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_every_step_resumes_into_the_next_epoch_without_a_seed(name):
    data = PIPELINES[name]()
    states, first = [json.dumps(data.state_dict())], []
    for row in data:
        first.append(row[0].tolist())
        states.append(json.dumps(data.state_dict()))
    states.append(json.dumps(data.state_dict()))
    second = column(data)
    for step, state in enumerate(states):
        resumed = PIPELINES[name]()
        resumed.load_state_dict(json.loads(state))
        if step <= len(first):
            assert column(resumed) == first[step:]
        assert column(resumed) == second


def test_an_iterator_saves_and_rewinds_by_itself():
    iterator = numbers(8, shuffle=True).create_dict_iterator()
    next(iterator)
    state = iterator.state_dict()
    epochs = [[int(row["x"]) for row in iterator] for _ in range(2)]
    iterator.load_state_dict(state)
    assert [[int(row["x"]) for row in iterator] for _ in range(2)] == epochs


def test_setting_the_seed_starts_again_but_spares_a_loaded_state():
    data = numbers(30, shuffle=True)
    fb.config.set_seed(5)
    first, second = column(data), column(data)
    fb.config.set_seed(5)
    assert column(data) == first != second
    data.load_state_dict(data.state_dict())
    fb.config.set_seed(6)
    assert column(data) == second

    fb.config.set_seed(None)
    data.set_epoch(1)
    fb.config.set_seed(5)
    assert column(data) == second


def test_a_stream_with_a_state_is_not_read_again_from_its_start():
    data = fb.GeneratorDataset(Counting(), "x").batch(10)
    assert len(list(itertools.islice(data, 20))) == 20
    source = Counting()
    resumed = fb.GeneratorDataset(source, "x").batch(10)
    resumed.load_state_dict(data.state_dict())
    assert np.concatenate(column(resumed)).tolist() == list(range(200, 300))
    assert min(source.made) >= 200 - 64


def images(world, rank):
    operations = [vision.Decode(), vision.RandomResizedCrop(16), vision.RandomHorizontalFlip()]
    shard = {"num_shards": world, "shard_id": rank} if world > 1 else {}
    return fb.ImageFolderDataset(SHAPES, **shard).map(operations).batch(12 // world)


def test_another_world_size_sees_the_same_augmented_samples_in_each_step():
    def steps(world, count, state=None):
        ranks = [images(world, rank) for rank in range(world)]
        for rank in ranks if state else ():
            rank.load_state_dict(state)
        batches = itertools.islice(zip(*ranks, strict=True), count)
        return [sorted(image.tobytes() for rank in step for image in rank[0]) for step in batches], ranks[
            -1
        ].state_dict()

    fb.config.set_seed(8)
    unbroken, _ = steps(1, 5)
    first, state = steps(2, 2)
    second, state = steps(3, 2, state)
    assert first + second + steps(1, 1, state)[0] == unbroken


TRAINER = """
    import hashlib, json, pathlib
    from forebay import vision
    fb.config.set_seed(3)
    data = fb.ImageFolderDataset(sys.argv[1]).map([vision.Decode(), vision.RandomResizedCrop(16)]).batch(8)
    checkpoint = pathlib.Path(sys.argv[2])
    if checkpoint.exists():
        data.load_state_dict(json.loads(checkpoint.read_text()))
    for epoch in range(data.state_dict()["epoch"], 3):
        data.set_epoch(epoch)
        for step, (image, label) in enumerate(data):
            checkpoint.write_text(json.dumps(data.state_dict()))
            print(hashlib.sha256(image).hexdigest())
            if [str(epoch), str(step)] == sys.argv[3:]:
                time.sleep(600)
"""


def test_a_killed_process_goes_on_where_it_was(tmp_path):
    unbroken = run_script(TRAINER, SHAPES, tmp_path / "unbroken.json").split()
    with start_script(TRAINER, SHAPES, tmp_path / "state.json", 1, 2) as process:
        before = [process.stdout.readline().strip() for _ in range(11)]
        process.kill()
    assert before + run_script(TRAINER, SHAPES, tmp_path / "state.json").split() == unbroken
    assert len(set(unbroken)) == 24


def test_pixels_are_the_same_on_any_threads_passes_and_instruction_set(monkeypatch):
    script = """
        import hashlib
        from forebay import vision
        fb.config.set_seed(1)
        fb.config.set_optimize(sys.argv[2] == "True")
        steps = [vision.Decode(), vision.RandomResizedCrop(64), vision.RandomHorizontalFlip()]
        steps += [vision.Normalize([1, 2, 3], [4, 5, 6]), vision.HWC2CHW()]
        data = fb.ImageFolderDataset(sys.argv[1]).map(steps).batch(5)
        print(hashlib.sha256(b"".join(image.tobytes() for image, _ in data)).hexdigest())
    """
    digests = set()
    for threads, simd, optimize in [(1, "scalar", False), (2, "avx2", True), (5, "", True)]:
        monkeypatch.setenv("FOREBAY_THREADS", str(threads))
        monkeypatch.setenv("FOREBAY_SIMD", simd)
        digests.add(run_script(script, SHAPES, optimize).strip())
    assert len(digests) == 1 and digests != {hashlib.sha256().hexdigest()}


@pytest.mark.parametrize("state", [{}, {"version": 1}, {"epoch": 3}])
def test_what_is_no_state_is_refused(state):
    with pytest.raises(ValueError, match="not a forebay state"):
        numbers(3).load_state_dict(state)


class Epochs:
    """Counts its own epochs, and draws from a generator whose state has integers of 128 bits."""

    def __init__(self):
        self.epoch, self.position, self.rng = 0, 0, np.random.default_rng(0)

    def __iter__(self):
        while self.position < 101:
            self.position += 1
            yield 1000 * self.epoch + self.position + self.rng.random()
        self.epoch, self.position = self.epoch + 1, 0

    def state_dict(self):
        return {"at": [self.epoch, self.position], "rng": self.rng.bit_generator.state}

    def load_state_dict(self, state):
        (self.epoch, self.position), self.rng.bit_generator.state = state["at"], state["rng"]


@pytest.mark.parametrize(
    ("steps", "expect"),
    [
        (lambda data: data, lambda epochs, nth: epochs[nth]),
        (lambda data: data.repeat(2), lambda epochs, nth: epochs[2 * nth] + epochs[2 * nth + 1]),
        (lambda data: data.shard(2, 1), lambda epochs, nth: [*epochs[nth][1::2], epochs[nth][0]]),
        (lambda data: data.rename("x", "y").zip(data).project("x"), lambda epochs, nth: epochs[nth]),
        (lambda data: data + fb.PaddedDataset([{"x": 0.5}] * 9), lambda epochs, nth: epochs[nth] + [0.5] * 9),
    ],
    ids=["plain", "repeat", "padded shard", "two branches", "concat"],
)
def test_a_stream_that_carries_a_state_from_pass_to_pass_resumes_exactly(steps, expect):
    source = Epochs()
    epochs = [list(source) for _ in range(8)]
    data = steps(fb.GeneratorDataset(Epochs(), "x"))
    assert (data.output_shapes(), data.get_dataset_size()) == ([[]], len(expect(epochs, 0)))
    iterator, saved = data.create_tuple_iterator(), []
    for epoch in range(2):
        saved.append((data.state_dict(), epoch, 0))
        for step, (row,) in enumerate(iterator, 1):
            assert row == expect(epochs, epoch)[step - 1]
            if step in (1, 2, 50, 70, 101, 102, 105):
                saved.append((data.state_dict(), epoch, step))
    for state, epoch, step in saved:
        resumed = steps(fb.GeneratorDataset(Epochs(), "x"))
        resumed.load_state_dict(json.loads(json.dumps(state)))
        assert [column(resumed), column(resumed)] == [expect(epochs, epoch)[step:], expect(epochs, epoch + 1)]
    state, epoch, step = saved[1]
    iterator.load_state_dict(state)
    assert column(iterator) == expect(epochs, epoch)[step:]


def test_neither_a_new_seed_nor_a_peek_loses_the_place():
    data = numbers(10, shuffle=True)
    rows = iter(data)
    next(rows), next(rows)
    fb.config.set_seed(9)
    data.load_state_dict(data.state_dict())
    next(iter(data))
    data.set_epoch(0)
    assert column(data) == column(rows)


@pytest.mark.parametrize(
    "steps",
    [
        lambda part: part.batch(2),
        lambda part: part.repeat(4),
        lambda part: part.repeat().batch(2).take(9),
        lambda part: part.batch(2).repeat(4),
        lambda part: (part + part.skip(1)).repeat(2).batch(3),
        lambda part: fb.zip((part.repeat(3), part.rename("x", "y").repeat())),
    ],
)
def test_any_ranks_state_resumes_uneven_shards_that_have_drifted_apart(steps):
    def rank(number):
        return steps(numbers(7, shuffle=True).shard(3, number, tail="uneven"))

    expected = [column(rank(number)) for number in range(3)]
    for saver in range(3):
        data = rank(saver)
        for done, _ in enumerate(data, 1):
            for number in range(3):
                resumed = rank(number)
                resumed.load_state_dict(data.state_dict())
                assert column(resumed) == expected[number][done:], (saver, number, done)


def test_uneven_ranks_of_a_stream_that_drift_apart_need_their_own_states():
    def rank(number):
        return stream(7).shard(3, number, tail="uneven").repeat(3)

    batches = iter(data := rank(0))
    assert column(next(batches) for _ in range(4)) == [0, 3, 6, 0]
    with pytest.raises(ValueError, match="each rank's own state"):
        rank(1).load_state_dict(data.state_dict())
    (resumed := rank(0)).load_state_dict(data.state_dict())
    assert column(resumed) == [3, 6, 0, 3, 6]


def test_a_checkpoint_from_after_the_delivered_rows_is_refused():
    data = stream(10)
    cursor = {"stream": {"rows": 6, "checkpoint": [2**64 - 1, {}]}}
    data.load_state_dict(data.state_dict() | {"cursor": cursor})
    with pytest.raises(ValueError, match="does not fit this pipeline"):
        list(data)
