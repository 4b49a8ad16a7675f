"""The half of a dataset that reads it and answers questions about it."""

import collections
import contextlib
import itertools
import json
import pathlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _arguments, _frameworks, _native
from ._iterators import DictIterator, TupleIterator, load_state, shown_names, tracked
from ._profile import Profile

# `output_shapes(estimate=True)` looks at this many rows.
_ESTIMATE_ROWS = 100


class Readable:
    _native: _native.Dataset
    _repeat_count: int = 1
    _init_step: int = 0
    _counted: tuple[object, int] | None = None

    def __iter__(self) -> TupleIterator:
        """The next epoch, or what a loaded state leaves of one."""
        return TupleIterator(self, num_epochs=1, lone=True)

    def create_tuple_iterator(
        self,
        columns: _arguments.Names | None = None,
        num_epochs: int = -1,
        output_numpy: bool = False,
        do_copy: bool = False,
    ) -> TupleIterator:
        """An iterator of lists of NumPy arrays, for ``num_epochs`` loops or with -1 any number."""
        return TupleIterator(self, columns, num_epochs, output_numpy, do_copy)

    def create_dict_iterator(
        self, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> DictIterator:
        """An iterator of dicts of NumPy arrays, for ``num_epochs`` loops or with -1 any number."""
        return DictIterator(self, num_epochs, output_numpy, do_copy)

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch. Naming a loaded state's own epoch keeps its position."""
        self._native.set_epoch(_arguments.integer("epoch", epoch, 0))

    def state_dict(self) -> dict[str, Any]:
        """What the latest pass has delivered, as a small dict that JSON can hold."""
        state: dict[str, Any] = json.loads(self._native.state())
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from ``state``, also on another world size or with another batch size."""
        load_state(self._native, state)

    def set_init_step(self, init_step: int) -> None:
        """Makes the next pass go on as if this many rows or batches had been delivered since epoch 0.

        A stream is counted and read up to there, which ``load_state_dict`` does not need.
        """
        steps = _arguments.integer("init_step", init_step, 0)
        size = self.get_dataset_size() if steps else 0
        epoch, within = divmod(steps, size) if size > 0 else (0, steps)
        self.set_epoch(epoch)
        self._init_step = steps
        if not within:
            return
        if self._native.is_indexed():
            ledger = self._native.delegate()
            ledger.delivered(within, None)
            state = ledger.state()
        else:
            with contextlib.closing(tracked(self._native.iter())) as rows:
                collections.deque(itertools.islice(rows, within), maxlen=0)
                state = rows.state()
        self._native.load_state(state)

    def get_init_step(self) -> int:
        return self._init_step

    def reset(self) -> None:
        """Does nothing, as in MindSpore: each pass starts an epoch."""

    def error_count(self) -> int:
        """How many bad samples the latest pass has skipped or replaced."""
        return self._native.error_count()

    def __len__(self) -> int:
        rows = self._native.known_count()
        if rows is None or rows < 0:
            # `list(data)` asks for the length, which must not cost a pass of its own.
            advice = "it never ends" if rows else "get_dataset_size() counts its rows by reading them"
            raise TypeError(f"this dataset has no len(): {advice}")
        return rows

    def __bool__(self) -> bool:
        return True

    def get_dataset_size(self) -> int:
        """The rows or batches of an epoch, or -1 if it never ends. It counts what the plan cannot tell."""
        rows = self.dataset_size
        if rows is None:
            rows = sum(1 for _ in tracked(self._native.rows_to_count()))
            self._counted = (self._native, rows)
        return rows

    @property
    def dataset_size(self) -> int | None:
        """``get_dataset_size()``, or None while the rows would have to be counted."""
        if self._counted is not None and self._counted[0] is self._native:
            return self._counted[1]
        return self._native.known_count()

    def get_col_names(self) -> list[str]:
        return [name for name, _, _ in self._native.columns()]

    def _first_rows(self, count: int, look: Callable[[Any], Any]) -> list[list[Any]]:
        """What ``look`` makes of each cell of the first rows."""
        rows = [list(map(look, row)) for row in itertools.islice(tracked(self._native.peek()), count)]
        if not rows:
            raise RuntimeError("the dataset has no rows to look at")
        return rows

    def output_shapes(self, estimate: bool = False) -> list[list[int | None]]:
        """Each column's shape in the first row. With ``estimate``, an axis that varies among rows is None."""
        known = [shape for _, _, shape in self._native.columns() if shape is not None and None not in shape]
        if len(known) == len(self.get_col_names()):
            return known
        rows = self._first_rows(_ESTIMATE_ROWS if _arguments.flag("estimate", estimate) else 1, np.shape)
        shapes = []
        for name, column in zip(self.get_col_names(), zip(*rows, strict=True), strict=True):
            if len(set(map(len, column))) > 1:
                raise RuntimeError(f"the rows of column {name!r} differ in rank")
            shapes.append([axis[0] if len(set(axis)) == 1 else None for axis in zip(*column, strict=True)])
        return shapes

    def output_types(self) -> list[np.dtype[Any]]:
        """Each column's type."""
        known = [np.dtype(dtype) for _, dtype, _ in self._native.columns() if dtype is not None]
        if len(known) == len(self.get_col_names()):
            return known
        return self._first_rows(1, lambda cell: np.dtype(_arguments.dtype_name(np.asarray(cell).dtype)))[0]

    def num_classes(self) -> int | None:
        """The number of classes of the source, if it has any."""
        classes = self._native.classes()
        return None if classes is None else len({label for _, label in classes})

    def get_class_indexing(self) -> dict[str, int]:
        """The label of each of the source's classes."""
        return dict(self._native.classes() or ())

    def get_batch_size(self) -> int:
        """The size of the last batch step: 1 if there is none, and -1 if it varies."""
        return self._native.batch_size()

    def get_repeat_count(self) -> int:
        """The count of the last repeat step: 1 if there is none, and -1 if it never ends."""
        return self._repeat_count

    def is_shuffled(self) -> bool:
        return not {"shuffle", "draw", "weighted", "per_class"}.isdisjoint(self._native.step_names())

    def is_sharded(self) -> bool:
        return "shard" in self._native.step_names()

    def explain(self) -> str:
        """The plan before and after the passes, the seed, and how the pipeline resumes."""
        return self._native.explain()

    def preview(self, path: _arguments.Path, count: int = 16) -> None:
        """Writes the first images to a PNG file, side by side."""
        self._native.preview(path, _arguments.integer("count", count, 1))

    def profile(
        self, steps: int | None = None, consumer: Callable[[list[Any]], object] | None = None
    ) -> Profile:
        """Runs the first epoch, or ``steps`` batches of it, and reports where the time went.

        ``consumer`` is called with each batch. Give your training step to learn whether the pipeline keeps
        up.
        """
        if _arguments.optional_integer("steps", steps, 1) is None and self._native.known_count() == -1:
            raise ValueError("the dataset never ends; give steps")
        with contextlib.closing(tracked(self._native.profiled())) as rows:
            for row in itertools.islice(rows, steps):
                if consumer is not None:
                    consumer(row)
            report = rows.profile()
        assert report is not None
        return Profile(*report)

    def save(self, file_name: _arguments.Path, num_files: int = 1, file_type: str = "mindrecord") -> None:
        """Writes one epoch as ``num_files`` MindRecord files."""
        from .mindrecord._save import save

        save(self, file_name, num_files, file_type)

    def device_que(
        self, send_epoch_end: bool = True, create_data_info_queue: bool = False, queue_name: str = ""
    ) -> Any:
        """These batches as a MindSpore dataset, which ``Model.train`` takes and moves to its device.

        MindSpore's own transfer decides what the arguments would, so only their defaults are accepted.
        """
        if (send_epoch_end, create_data_info_queue, queue_name) != (True, False, ""):
            raise ValueError("device_que takes only its defaults; call it again on the dataset that it gives")
        return _frameworks.to_mindspore(self, shown_names(self.get_col_names()))

    def __getitems__(self, indices: object) -> None:
        """torch's ``DataLoader`` calls this on what it takes for a list of samples."""
        raise TypeError(f"torch's DataLoader cannot index a forebay dataset; {_frameworks.USE_OUR_LOADER}")

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """One epoch as a stream of Arrow record batches, as in ``pyarrow.table(data.batch(100))``.

        The interface lets a producer leave ``requested_schema`` to the consumer, which casts.
        """
        return _native.arrow_stream(self._native, "batch" in self._native.step_names())

    def to_json(self, filename: _arguments.Path = "") -> str:
        """The pipeline as JSON, which is also written to ``filename`` if one is given."""
        text = self._native.to_json()
        if filename:
            pathlib.Path(filename).write_text(text + "\n", encoding="utf-8")
        return text
