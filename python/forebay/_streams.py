"""Python iterables as the engine's stream sources. The engine lets one pass at a time call into a stream."""

import collections
import contextlib
import json
import pickle
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any

from . import _arguments, config

# How many of the latest passes can be read again, as a peek, a padded shard or a second branch does.
_REMEMBERED_PASSES = 16


class Stream:
    """Starts each pass over an iterable, or over what a function returns."""

    has_checkpoints = False

    def __init__(self, name: str, source: Any, convert: Callable[[Any], Any] | None) -> None:
        self.name = name
        self.expected_rows = len(source) if isinstance(source, Sized) else None
        self._source = source
        self._convert = convert
        self._had_rows = False

    def open(self, epoch: int, key: int, place: str | None) -> tuple[Iterator[Any], str | None]:
        """The rows of the pass ``key``, and how to come back to their start."""
        rows = self._iterate()
        return rows if self._convert is None else map(self._convert, rows), place

    def end(self, key: int, rows: int, place: str | None) -> None:
        if self._had_rows and not rows and isinstance(self._source, Iterator):
            raise RuntimeError("the source is used up; its __iter__ must start it again for each pass")
        self._had_rows |= rows > 0

    def _iterate(self) -> Iterator[Any]:
        is_iterable = isinstance(self._source, Iterable) or not callable(self._source)
        rows: Iterable[Any] = self._source if is_iterable else self._source()
        return iter(rows)


class _StatefulStream(Stream):
    """A stream whose object has a state, which may lead from one pass on to the next.

    Rows are read ahead, and some passes are only looks, so the object is put in its place before each pass. A
    *place* is JSON: a state, and whether to run the object's pass out from there. Loading a state that was
    taken at a pass's very end would mean an empty pass to some objects, and the next pass to others. A pass
    that is not read to its end leaves no trace.
    """

    has_checkpoints = True

    def __init__(self, name: str, source: Any, convert: Callable[[Any], Any] | None) -> None:
        super().__init__(name, source, convert)
        self._next = json.dumps([None, False])
        # Some objects have no state before they are first iterated.
        with contextlib.suppress(AttributeError):
            self._next = self.place()
        self._is_at_next = True
        self._newest: int | None = None
        self._starts: collections.OrderedDict[int, str] = collections.OrderedDict()
        self._epoch_starts: collections.OrderedDict[int, str] = collections.OrderedDict()
        self._loaded: dict[int, str] = {}

    def place(self) -> str:
        return _arguments.to_json([[self._source.state_dict()], False])

    def open(self, epoch: int, key: int, place: str | None) -> tuple[Iterator[Any], str | None]:
        is_new = key not in self._starts
        start = self._starts.get(key) or self._loaded.pop(epoch, self._next)
        if is_new:
            self._newest = key
            self._epoch_starts.setdefault(epoch, start)
            self._starts[key] = start
            for starts in (self._starts, self._epoch_starts):
                if len(starts) > _REMEMBERED_PASSES:
                    starts.popitem(last=False)
        place = place or start
        if not (self._is_at_next and place == self._next):
            state, runs_out = json.loads(place)
            if state is not None:
                self._source.load_state_dict(state[0])
            if runs_out:
                collections.deque(self._iterate(), maxlen=0)
        self._is_at_next = False
        return super().open(epoch, key, place)

    def end(self, key: int, rows: int, place: str | None) -> None:
        super().end(key, rows, place)
        if key == self._newest and rows and place is not None:
            self._next, self._is_at_next = json.dumps([json.loads(place)[0], True]), True

    def carried_into(self, epoch: int) -> str:
        return json.dumps(
            [self._epoch_starts.get(nth, self._loaded.get(nth, self._next)) for nth in (epoch, epoch + 1)]
        )

    def carry_into(self, epoch: int, carried: str) -> None:
        start, self._next = json.loads(carried)
        self._loaded, self._is_at_next, self._newest = {epoch: start}, False, None
        self._starts.clear()
        self._epoch_starts.clear()


def stream_of(name: str, source: Any, convert: Callable[[Any], Any] | None = None) -> Stream:
    if hasattr(source, "state_dict") and hasattr(source, "load_state_dict"):
        return _StatefulStream(name, source, convert)
    # A class of the user's own may well start again in its `__iter__`; a generator or a `zip` cannot.
    is_one_shot = isinstance(source, Iterator) and not hasattr(type(source).__iter__, "__code__")
    return Stream(name, _Replayed(source) if is_one_shot else source, convert)


class _Replayed:
    """Keeps what a one-shot iterator gave, as far as the memory budget goes, so that it can be read again."""

    def __init__(self, source: Iterator[Any]) -> None:
        self._source = source
        self._kept: list[bytes] = []
        self._count = 0
        self._room = config.get_memory_budget()
        self._failure: BaseException | None = None

    def __iter__(self) -> Iterator[Any]:
        position = 0
        while True:
            if position < len(self._kept):
                item = pickle.loads(self._kept[position])
            elif position < self._count:
                raise RuntimeError(
                    "this iterator can be read only once, and its rows could not all be kept; give a "
                    "function that returns a new one, such as the generator function itself"
                )
            elif (item := self._read()) is self:
                return
            position += 1
            yield item

    def _read(self) -> Any:
        # A generator that has raised looks as if it had ended.
        if self._failure is not None:
            raise self._failure
        try:
            item = next(self._source, self)
        except Exception as error:
            self._failure = error
            raise
        if item is not self:
            self._count += 1
            self._keep(item)
        return item

    def _keep(self, item: Any) -> None:
        if self._room >= 0:
            try:
                self._kept.append(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))
                self._room -= len(self._kept[-1]) + 64
            except (pickle.PicklingError, TypeError, AttributeError):
                self._room = -1
        if self._room < 0:
            self._kept.clear()
