"""Runs mixed pipelines in one process for a long time, under faults. `make soak` starts it.

This is the supervisor: it writes the data, starts the job (`job.py`), sends the signals that the job asks
for, and ends it with stack dumps if it falls silent. The job is a process group of its own, in a mount
namespace of its own, where a small tmpfs is the disk that fills up.
"""

import argparse
import contextlib
import ctypes
import multiprocessing
import os
import pathlib
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time

from gauges import children
from pipelines import write_data
from servers import PORTS, ask

from helpers import eventually

HANG_SECONDS = 120
UNSHARE = ["unshare", "--map-root-user", "--mount"]
MOUNT = ["sh", "-c", 'mount -t tmpfs -o size=96m soak "$0" && exec "$@"']


def threads_of(pid):
    return [int(name) for name in os.listdir(f"/proc/{pid}/task")]


def send(pid, request, rng):
    if request == "interrupt":
        time.sleep(rng.choice([0.003, 0.03, 0.1]) * rng.random())
        os.killpg(pid, signal.SIGINT)
    elif request == "suspend":
        for _ in range(3):
            time.sleep(0.02 * rng.random())
            os.killpg(pid, signal.SIGSTOP)
            # Now and then for longer than the lease on a row of a shared cache.
            time.sleep(1.2 if rng.random() < 0.02 else 0.02)
            os.killpg(pid, signal.SIGCONT)
    elif request == "storm":
        tgkill = ctypes.CDLL(None).tgkill
        for _ in range(100):
            for thread in threads_of(pid):
                tgkill(pid, thread, signal.SIGUSR1)
            time.sleep(0.001)


def dump_stacks(pid):
    print(f"no sign of life for {HANG_SECONDS} seconds", flush=True)
    os.killpg(pid, signal.SIGUSR2)
    time.sleep(1)
    if shutil.which("gdb"):
        for member in (pid, *children(pid)):
            subprocess.run(["gdb", "-batch", "-p", str(member), "-ex", "thread apply all bt 30"])


def supervise(job, line, rng):
    while line.poll(HANG_SECONDS):
        try:
            request = line.recv()
        except (EOFError, ConnectionResetError):
            return
        if request == "done":
            eventually(lambda: os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG))
            return
        send(job.pid, request, rng)
        line.send(None)
    dump_stacks(job.pid)


def soak(folder, seconds, seed, has_disk):
    write_data(folder / "data")
    (folder / "disk").mkdir()
    os.environ.update(FOREBAY_RUNTIME_DIR=str(folder / "runtime"), FOREBAY_CACHE_DIR=str(folder / "disk"))
    # Otherwise each of glibc's arenas keeps its highest mark, and resident memory takes long to level off.
    os.environ["MALLOC_TRIM_THRESHOLD_"] = str(128 << 10)
    line, theirs = multiprocessing.Pipe()
    command = [sys.executable, "-u", pathlib.Path(__file__).with_name("job.py")]
    command += [folder, seconds, seed, theirs.fileno()]
    command = [*UNSHARE, *MOUNT, folder / "disk", *command] if has_disk else command
    job = subprocess.Popen(list(map(str, command)), pass_fds=[theirs.fileno()], start_new_session=True)
    theirs.close()
    try:
        supervise(job, line, random.Random(seed))
    finally:
        # The job is not yet waited for, so its id is still its own.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
        for port in PORTS:
            ask(port, "--stop", check=False)
    return job.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-full-disk", action="store_true", help="for a machine that forbids `unshare`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="forebay-soak-") as folder:
        status = soak(pathlib.Path(folder), options.seconds, options.seed, not options.no_full_disk)
    print("passed" if status == 0 else f"FAILED with status {status}; seed {options.seed}")
    sys.exit(status != 0)


if __name__ == "__main__":
    main()
