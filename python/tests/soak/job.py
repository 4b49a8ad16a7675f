"""The soak's long-lived process. It runs laps of rounds, and after each lap measures what it holds."""

import collections
import faulthandler
import logging
import os
import pathlib
import random
import re
import signal
import sys
import time
import warnings
from multiprocessing.connection import Connection

import rounds
from gauges import SLACK, allocated, held_by, risen
from pipelines import CODE, SOURCES, Recipe
from servers import PORTS, Server

import forebay as fb
from helpers import eventually

MOST_LAPS, SHORTEST_LAP_SECONDS = 20, 10
# Memory and mappings count from here, when all code has run once. Everything else counts from the start.
WARMING_LAPS = 2


class Job(logging.Handler):
    def __init__(self, folder, seed, line):
        super().__init__()
        self.folder, self.rng, self.line = folder, random.Random(seed), line
        self.counts, self.ignored, self.latest = collections.Counter(), [], None
        self.servers, self.residents, self.epoch = [], [], 0

    def emit(self, record):
        self.counts["warnings"] += 1

    def start(self):
        # One server is measured, and lives as long as the job. The other is killed again and again.
        self.steady, self.victim = self.servers = [Server(self.folder, port) for port in PORTS]
        # These datasets also live as long as the job, so that what they keep of each epoch shows.
        session = self.steady.new_session()
        for nth, source in enumerate(SOURCES):
            recipe = self.recipe(source=source, code=list(CODE)[nth % len(CODE)], session=session, batch=7)
            self.residents.append((recipe, recipe.build()))

    def recipe(self, **fixed):
        self.latest = Recipe.draw(self.rng, self.folder, **{"session": self.steady.session, **fixed})
        return self.latest

    def pipeline(self, **fixed):
        """A recipe and its dataset, new or long in use, at the start of an epoch."""
        if fixed or self.rng.random() < 0.5:
            data = self.recipe(**fixed).build()
        else:
            self.latest, data = self.rng.choice(self.residents)
        self.epoch += 1
        data.set_epoch(self.epoch)
        return self.latest, data

    def check(self, recipe, ids):
        rounds.check(recipe, ids)
        self.counts.update({"passes checked": 1, "rows checked": len(ids)})

    def play(self, round_):
        self.line.send("alive")
        self.line.recv()
        fb.config.set_num_parallel_workers(self.rng.choice([1, 2, 4]))
        fb.config.set_memory_budget(self.rng.choice([1, 100 << 10, 256 << 20]))
        try:
            round_(self)
            assert self.ignored == [], "Python has ignored exceptions"
        except BaseException:
            print(f"in the round '{round_.__name__}' of {self.latest}")
            raise
        self.counts[round_.__name__.replace("_", " ")] += 1

    def come_to_rest(self):
        for server in self.servers:
            server.replace_session()
        for recipe, data in self.residents:
            self.check(recipe, rounds.read(data))
            # That leaves no pass ready for the next epoch.
            next(iter(data))

    def held(self):
        processes = {"job": allocated() | held_by(os.getpid()), "server": held_by(self.steady.pids[0])}
        held = {(name, what): count for name, counts in processes.items() for what, count in counts.items()}
        held["caches", "MiB"] = round(self.steady.shared_bytes() / 2**20, 1)
        is_wanted = re.compile(r"/disk/(index(/\w.*)?|saved(\.db)?)$").search
        return held | {("scratch", "files"): sum(not is_wanted(str(path)) for path in self.folder.rglob("*"))}

    def play_until(self, deadline):
        has_disk = (self.folder / "disk").is_mount()
        deck = [*rounds.QUICK, rounds.killed_server, *(rounds.ON_A_SMALL_DISK if has_disk else [])]
        while True:
            for round_ in self.rng.sample(deck, len(deck)):
                self.play(round_)
            for round_ in self.rng.choices(rounds.QUICK, k=40):
                if time.monotonic() > deadline:
                    return
                self.play(round_)

    def run(self, seconds):
        start, laps = time.monotonic(), min(MOST_LAPS, max(1, int(seconds / SHORTEST_LAP_SECONDS)))
        self.come_to_rest()
        first = self.held()
        print("second", *(" ".join(key) for key in first), sep=" | ")
        print(0, *first.values(), sep=" | ")
        for lap in range(1, laps + 1):
            self.play_until(start + seconds * lap / laps)
            self.come_to_rest()
            if lap <= WARMING_LAPS:
                first.update({key: count for key, count in self.held().items() if key[1] in SLACK})
            # Threads take a moment to end.
            is_flat = eventually(lambda: not risen(first, self.held()))
            print(round(time.monotonic() - start), *self.held().values(), sep=" | ")
            assert is_flat, f"not flat: {risen(first, self.held())}"


def main(folder, seconds, seed, line):
    job = Job(pathlib.Path(folder), int(seed), Connection(int(line)))
    os.set_inheritable(int(line), False)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGUSR1, lambda *_: None)
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")
    sys.unraisablehook = lambda event: job.ignored.append(f"{event.exc_value!r} in {event.object!r}")
    logging.getLogger("forebay").addHandler(job)
    fb.config.set_seed(int(seed))
    try:
        job.start()
        job.run(float(seconds))
    finally:
        print(
            *(f"{count:>10,} {event}" for event, count in sorted(job.counts.items())), *job.ignored, sep="\n"
        )
        job.line.send("done")


if __name__ == "__main__":
    main(*sys.argv[1:])
