"""What datasets must know of the frameworks that may call them. None is imported until it is needed."""

import itertools
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _native

if TYPE_CHECKING:
    from ._readable import Readable

USE_OUR_LOADER = "use forebay.torch.DataLoader(data), which needs no worker processes"


def refuse_duplicating_workers(data: _native.Dataset) -> None:
    """Each worker of torch's DataLoader runs the whole pipeline, unless it has a shard of its own."""
    torch_data = sys.modules.get("torch.utils.data")
    worker = None if torch_data is None else torch_data.get_worker_info()
    if worker is None or worker.num_workers == 1:
        return
    # A shard that is the same in all workers fits only one of them.
    workers = worker.num_workers
    if not any(count % workers == 0 and own % workers == worker.id for count, own in data.shards()):
        raise RuntimeError(
            f"each of the {workers} workers of torch's DataLoader would give every row; {USE_OUR_LOADER}, "
            "or add shard(worker.num_workers, worker.id) in each worker"
        )


class _Epochs:
    """An iterable that is nothing else, so that MindSpore starts a new pass for each epoch.

    MindSpore refuses an epoch that is shorter than the length, as a resumed one is. Such an epoch is filled
    from the next, whose other batches then come first.
    """

    def __init__(self, data: "Readable") -> None:
        self._data = data
        self._rest: Iterator[list[Any]] | None = None

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        rows, self._rest = self._rest or iter(self._data), None
        missing = len(self)
        for row in rows:
            missing -= 1
            yield tuple(row)
        if missing > 0:
            rows = iter(self._data)
            yield from map(tuple, itertools.islice(rows, missing))
            self._rest = rows

    def __len__(self) -> int:
        return self._data.get_dataset_size()


def to_mindspore(data: "Readable", names: list[str]) -> Any:
    import mindspore.dataset

    if data.get_dataset_size() < 0:
        raise ValueError("the dataset never ends; add take(steps)")
    return mindspore.dataset.GeneratorDataset(_Epochs(data), names, shuffle=False)
