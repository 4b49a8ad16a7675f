"""Iterators over a dataset's epochs."""

import atexit
import json
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _arguments, _frameworks, _native

if TYPE_CHECKING:
    from ._readable import Readable

Row = TypeVar("Row")
_Running = TypeVar("_Running", _native.Pass, _native.Epochs)

# Iterators leave out the columns whose names start like this, as MindSpore's do.
_HIDDEN = "_meta-"

# No WeakSet: its callback is Python code, in which a Ctrl-C that came while an iterator ended would be lost.
_running: "set[weakref.ref[Any]]" = set()


def tracked(running: _Running) -> _Running:
    """Ends it at exit, while its threads can still leave Python code in good order."""
    _running.add(weakref.ref(running, _running.discard))
    return running


@atexit.register
def _close_all() -> None:
    for reference in list(_running):
        if (running := reference()) is not None:
            running.close()


def load_state(data: _native.Dataset, state: Mapping[str, Any]) -> None:
    if not isinstance(state, Mapping):
        raise TypeError(f"a state is the dict that state_dict() gave, not {type(state).__name__}")
    data.load_state(_arguments.to_json(state))


def shown_names(names: list[str]) -> list[str]:
    return [name for name in names if not name.startswith(_HIDDEN)]


def shown_columns(names: list[str]) -> list[int] | None:
    """The positions of the columns that are not hidden, unless those are all."""
    positions = [position for position, name in enumerate(names) if not name.startswith(_HIDDEN)]
    if names and not positions:
        raise RuntimeError(f"all columns are hidden from iterators: {names}; rename those that are wanted")
    return None if len(positions) == len(names) else positions


class _Iterator(Generic[Row]):
    """Stops at the end of each epoch, and starts the next when it is asked again.

    A ``lone`` one is that of a ``for`` loop: it computes nothing of the next epoch, and stays exhausted.
    """

    def __init__(
        self,
        dataset: "Readable",
        columns: _arguments.Names | None = None,
        num_epochs: int = -1,
        output_numpy: bool = False,
        do_copy: bool = False,
        *,
        lone: bool = False,
    ) -> None:
        _arguments.flag("output_numpy", output_numpy)
        _arguments.flag("do_copy", do_copy)
        self._data = dataset._native
        _frameworks.refuse_duplicating_workers(self._data)
        names = self.get_col_names()
        if columns is None:
            self._positions = shown_columns(names)
        else:
            wanted = _arguments.names("columns", columns)
            # This raises the engine's error for a column that is not there.
            self._data.then(_arguments.step("project", columns=wanted))
            self._positions = list(map(names.index, wanted))
        self._num_epochs = self._epochs_left = _arguments.count_or_all("num_epochs", num_epochs)
        self._epochs = None if lone else tracked(self._data.epochs(self._num_epochs))
        self._pass: _native.Pass | None = None

    def __iter__(self) -> "_Iterator[Row]":
        return self

    def __next__(self) -> Row:
        raise NotImplementedError

    def _next_row(self) -> list[Any]:
        if self._pass is None:
            if self._epochs_left == 0:
                if self._epochs is None:
                    raise StopIteration
                raise RuntimeError(
                    f"this iterator has given its num_epochs={self._num_epochs}; make a new one"
                )
            started = self._data.iter() if self._epochs is None else self._epochs.next_pass()
            assert started is not None
            self._pass = tracked(started)
        try:
            row = next(self._pass)
        except StopIteration:
            self._pass = None
            if self._epochs_left is not None:
                self._epochs_left -= 1
            raise
        return row if self._positions is None else [row[position] for position in self._positions]

    def stop(self) -> None:
        """Ends its threads and worker processes now. It gives no more rows."""
        for running in (self._pass, self._epochs):
            if running is not None:
                running.close()
        self._pass, self._epochs, self._epochs_left = None, None, 0

    release = stop

    def get_col_names(self) -> list[str]:
        return [name for name, _, _ in self._data.columns()]

    def state_dict(self) -> dict[str, Any]:
        """What this iterator has delivered, as a small dict that JSON can hold."""
        state: dict[str, Any] = json.loads(self._data.state() if self._pass is None else self._pass.state())
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Drops the epoch that is under way, and goes on from ``state``."""
        self._pass = None
        if self._epochs is not None:
            self._epochs = tracked(self._data.epochs(self._epochs_left))
        load_state(self._data, state)


class TupleIterator(_Iterator[list[Any]]):
    """Gives each row as a list of arrays."""

    def __next__(self) -> list[Any]:
        return self._next_row()


class DictIterator(_Iterator[dict[str, Any]]):
    """Gives each row as a dict of arrays."""

    def __init__(
        self, dataset: "Readable", num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> None:
        super().__init__(dataset, None, num_epochs, output_numpy, do_copy)
        self._names = shown_names(self.get_col_names())

    def __next__(self) -> dict[str, Any]:
        return dict(zip(self._names, self._next_row(), strict=True))
