"""Computing a dataset's batches on Ray actors, for a trainer whose own cores are too few."""

import collections
import itertools
import json
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import _arguments, _native, config
from ._dataset import Dataset
from ._iterators import shown_columns, tracked
from ._serialize import deserialize

__all__ = ["Distributed", "distribute"]

# These decide which rows a pipeline gives, so the actors get the caller's.
_LIMITS = tuple(name.removeprefix("get_") for name in dir(config) if name.startswith("get_max_"))
_SETTINGS = ("error_samples_mode", "seed_each_sample", "optimize", *_LIMITS)
_VARIABLES = ("RANK", "WORLD_SIZE")
# Batches that each actor has been asked for and that are not delivered yet.
_AHEAD = 3


def distribute(
    data: Dataset | Callable[[], Dataset], workers: int, threads: int = 1, **options: Any
) -> "Distributed":
    """Has ``workers`` actors compute the batches, which come in the order and with the bytes of a local run.

    Args:
        data: A dataset that JSON can describe, or a function that builds one, here and on each actor.
        workers: The number of actors. A stream can use only one.
        threads: The cores of each actor.
        options: Ray's actor options, such as ``resources`` or ``runtime_env``.
    """
    return Distributed(data, workers, threads, options)


class Distributed:
    """What ``distribute`` gives. Each loop is an epoch; epochs and states are those of ``dataset``."""

    def __init__(
        self, data: Dataset | Callable[[], Dataset], workers: int, threads: int, options: Mapping[str, Any]
    ) -> None:
        import ray

        _arguments.integer("workers", workers, 1)
        _arguments.integer("threads", threads, 1)
        self.dataset = data() if callable(data) else data
        if not isinstance(self.dataset, Dataset):
            raise TypeError("data must be a forebay dataset, or a function that returns one")
        recipe = data if callable(data) else _as_json(data)
        if workers > 1 and not self.dataset._native.is_indexed():
            logging.getLogger("forebay").warning("a stream runs on one actor; give that more threads")
            workers = 1
        settings = {name: getattr(config, f"get_{name}")() for name in _SETTINGS}
        settings |= {"num_parallel_workers": threads, "seed": config._engine("seed")}
        variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
        defaults = {"num_cpus": threads, "max_restarts": -1, "max_task_retries": 3}
        worker = ray.remote(_Worker).options(**{**defaults, **options})
        self.actors = [worker.remote(recipe, settings, variables) for _ in range(workers)]
        self._passes = itertools.count()

    def __len__(self) -> int:
        return len(self.dataset)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[list[Any]]:
        import ray

        if not self.actors:
            raise RuntimeError("the actors have been closed")
        positions = shown_columns(self.dataset.get_col_names())
        ledger, number, step = self.dataset._native.delegate(), next(self._passes), len(self.actors)
        count = ledger.batches()
        # A state, and how many batches come before it. A restarted actor goes on from there.
        anchor = (ledger.state(), 0)
        requests = (
            self.actors[batch % step].compute.remote(number, *anchor, batch, step)
            for batch in (itertools.count() if count is None else range(count))
        )
        pending = collections.deque(itertools.islice(requests, _AHEAD * step))
        for delivered in itertools.count(1):
            row, state = ray.get(pending.popleft()) if pending else (None, None)
            if row is None:
                ledger.end()
                return
            ledger.delivered(delivered, state)
            anchor = anchor if state is None else (state, delivered)
            pending.extend(itertools.islice(requests, 1))
            yield row if positions is None else [row[position] for position in positions]

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch."""
        self.dataset.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """What has been delivered. A local run can go on from it."""
        return self.dataset.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from ``state``."""
        self.dataset.load_state_dict(state)

    def close(self) -> None:
        """Ends the actors, as dropping this object does."""
        import ray

        while self.actors:
            ray.kill(self.actors.pop())


def _as_json(data: Dataset) -> str:
    text = data.to_json()
    try:
        deserialize(text)
    except (ValueError, RuntimeError) as error:
        raise ValueError(
            f"JSON cannot describe this dataset ({error}); give a function that builds it"
        ) from None
    return text


class _Worker:
    """Each call names its batch in full, so a new actor can answer any of them."""

    def __init__(
        self, recipe: str | Callable[[], Dataset], settings: Mapping[str, Any], variables: Mapping[str, str]
    ) -> None:
        os.environ.update(variables)
        for name, value in settings.items():
            getattr(config, f"set_{name}")(value)
        self._data = recipe() if callable(recipe) else deserialize(recipe)
        self._rows: _native.Pass | None = None
        self._next = (-1, 0)

    def compute(
        self, number: int, anchor: str, anchored: int, batch: int, step: int
    ) -> tuple[list[Any] | None, str | None]:
        """A batch of the pass with this number, unless that has ended; for a stream, the state after it."""
        native = self._data._native
        if self._rows is None or self._next != (number, batch):
            if json.loads(anchor)["shards"] != self._data.state_dict()["shards"]:
                raise ValueError("the function builds another shard on an actor than it does in the caller")
            self._rows = None
            first, skipped = (batch - anchored, 0) if native.is_indexed() else (0, batch - anchored)
            self._rows = tracked(native.part_of_pass(anchor, first, step))
            collections.deque(itertools.islice(self._rows, skipped), 0)
        self._next = (number, batch + step)
        row = next(self._rows, None)
        return row, None if row is None or native.is_indexed() else self._rows.state()
