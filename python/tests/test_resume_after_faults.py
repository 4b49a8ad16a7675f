"""A passing I/O fault must not move the rows around it."""

import errno

import numpy as np
import pytest

import forebay as fb
from helpers import column, numbers

STEPS = {
    "filter": lambda data: data.filter(lambda x: x[0] % 3 != 0),
    "skip": lambda data: data.map(lambda x: x + 0 // int(x[0] % 3)).on_error("skip"),
    "flat_map": lambda data: data.flat_map(lambda x: fb.NumpySlicesDataset({"x": x}, shuffle=False)),
    "pack": lambda data: data.pack(5),
    "buckets": lambda data: data.bucket_batch_by_length("x", [9], [3, 3]),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("rank", [None, 0, 1], ids=["shuffled", "rank 0", "rank 1"])
def test_a_pass_that_met_a_fault_resumes_exactly(step, rank):
    def load(x):
        if x in faults:
            raise OSError(errno.EIO, "the disk is away")
        return np.full(2, x)

    def pipeline():
        data = STEPS[step](numbers(60).map(load))
        return data.shuffle(8) if rank is None else data.shard(2, rank, "uneven")

    fb.config.set_seed(0)
    faults = []
    expected, data, delivered = column(pipeline()), pipeline(), []
    faults = [30]
    with pytest.raises(RuntimeError, match="the disk is away"):
        delivered.extend(row[0].tolist() for row in data)
    faults = []
    data.load_state_dict(data.state_dict())
    assert delivered + column(data) == expected
