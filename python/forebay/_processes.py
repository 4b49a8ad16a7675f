"""Starting worker processes, and what they run. The engine talks to them and ends them, without the GIL."""

import contextlib
import ctypes
import multiprocessing
import os
import selectors
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

from . import _native, config
from ._seeding import Seeder


def start(function: Callable[..., Any], outputs: int, count: int) -> _native.Crew:
    method, crew = config.get_multiprocessing_start_method(), _native.Crew()
    try:
        for _ in range(count):
            # Spawning waits for the child to read its code, which Ctrl-C must be able to end.
            with _ctrl_c_put_off() if method == "fork" else contextlib.nullcontext():
                _add_worker(crew, multiprocessing.get_context(method), function, outputs)
    except BaseException:
        crew.stop()
        raise
    return crew


@contextlib.contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """During a fork it would be lost in other modules' hooks, or leave a child that nobody knows of."""
    handler, caught = signal.getsignal(signal.SIGINT), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda _, frame: caught.append(frame))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        for frame in caught:
            handler(signal.SIGINT, frame)


def _add_worker(crew: _native.Crew, context: Any, function: Callable[..., Any], outputs: int) -> None:
    with contextlib.ExitStack() as stack:
        ours, theirs = [], []
        for _ in range(crew.CHANNELS_PER_PROCESS):
            near, far = map(stack.enter_context, multiprocessing.Pipe())
            # Wrapped so that multiprocessing passes it on with any start method.
            memory = stack.enter_context(Connection(_shared_memory()))
            ours.append((near.fileno(), memory.fileno()))
            theirs.append((far, memory))
        arguments = (function, outputs, theirs, os.getpid(), config.get_seed_each_sample())
        process = context.Process(target=_serve, args=arguments, name="forebay-worker")
        process.start()
        # At exit multiprocessing ends the children that it knows, also in a forked copy of this process.
        multiprocessing.process._children.discard(process)  # type: ignore[attr-defined]
        crew.add(process.pid, ours)


def _shared_memory() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("forebay")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _keep_freed_memory() -> None:
    """Keeps glibc from handing each sample's arrays back to the kernel, only to fault them in again."""
    trim_threshold, mmap_threshold = -1, -3
    with contextlib.suppress(AttributeError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 64 << 20)
        mallopt(mmap_threshold, 32 << 20)


def _serve(
    function: Callable[..., Any],
    outputs: int,
    ends: list[tuple[Connection, Connection]],
    parent: int,
    seed_each: bool,
) -> None:
    # Ctrl-C goes to the whole process group, and is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _native.exit_with_parent(parent)
    _keep_freed_memory()
    # The workers are the parallelism, and a thread pool that was started before a fork hangs.
    if (torch := sys.modules.get("torch")) is not None:
        torch.set_num_threads(1)
    selector, seed = selectors.DefaultSelector(), Seeder()
    for socket, memory in ends:
        selector.register(socket, selectors.EVENT_READ, _native.Channel(socket.fileno(), memory.fileno()))
    while all(key.data.serve(function, outputs, seed, seed_each) for key, _ in selector.select()):
        # The process is killed when its run ends, so what it printed must be out by then.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
