"""One function for each thing that befalls a pipeline. Each checks that every row still comes just once."""

import contextlib
import dataclasses
import errno
import itertools
import json
import os
import re
import shutil
import signal
import time
import traceback

from gauges import children
from pipelines import ids_of

import forebay as fb
from forebay.mindrecord import FileWriter


def check(recipe, ids):
    expected = recipe.ids()
    lost, doubled = set(expected) - set(ids), {nth for nth in ids if ids.count(nth) > 1}
    assert sorted(ids) == expected, f"lost {sorted(lost)}, doubled {sorted(doubled)}"


def read(rows, batches=None):
    return [nth for batch in itertools.islice(rows, batches) for nth in ids_of(batch)]


def head(job, recipe, rows, world=1):
    """Some batches, mostly few, and never the short last one."""
    return read(rows, int(job.rng.random() ** 2 * (len(recipe.ids()) // recipe.batch // world)))


def resumed(job, recipe, state, data=None, world=1, rank=0):
    """`data` or a new dataset, at this state."""
    data = data if data is not None and job.rng.random() < 0.5 else recipe.build(world, rank)
    data.load_state_dict(json.loads(json.dumps(state)))
    job.counts["resumed from a state"] += 1
    return data


def struck(job, recipe, data, fault, tolerated=None):
    """A pass that meets `fault` on its way. If that raises, the pass is resumed once the fault is over."""
    rows = iter(data)
    ids, has_raised = head(job, recipe, rows), False
    with fault:
        try:
            for batch in rows:
                ids += ids_of(batch)
        except RuntimeError as error:
            if tolerated is None or not re.search(tolerated, str(error)):
                raise
            job.counts["faults that raised"] += 1
            has_raised = True
    if has_raised:
        ids += read(resumed(job, recipe, rows.state_dict(), data))
    job.check(recipe, ids)


def plain(job):
    recipe, data = job.pipeline()
    rows = data.create_tuple_iterator(num_epochs=job.rng.choice([-1, 2]))
    for _ in range(2):
        job.check(recipe, read(rows))


def abandoned(job):
    recipe, data = job.pipeline()
    kept = iter(data)
    ids = read(kept, 1)
    for _ in range(3):
        head(job, recipe, iter(data))
        # Only the garbage collector frees this one, at any time and on any thread.
        cycle = [data.create_tuple_iterator()]
        cycle.append(cycle)
        next(cycle[0])
    job.check(recipe, ids + read(kept))


def resharded(job):
    recipe, before, after = job.recipe(), job.rng.randint(1, 3), job.rng.randint(1, 3)
    steps, ids = job.rng.randrange(len(recipe.ids()) // recipe.batch // before), []
    for rank in range(before):
        data = recipe.build(before, rank)
        ids += read(data, steps)
    for rank in range(after):
        ids += read(resumed(job, recipe, data.state_dict(), world=after, rank=rank))
    job.check(recipe, ids)


def forked(job):
    recipe, data = job.pipeline()
    rows = iter(data)
    ids = read(rows, 1)
    if (child := os.fork()) == 0:
        try:
            try:
                check(recipe, ids + read(rows))
            except RuntimeError as error:
                assert "fork" in str(error)
            del rows
            for _ in range(2):
                check(recipe, read(data))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    ids += read(rows)
    assert os.waitpid(child, 0)[1] == 0, "the forked child failed"
    job.check(recipe, ids)


def interrupted(job):
    """Ctrl-C, at any moment. It may fall between a batch and its use, so the job goes by its checkpoint."""
    recipe, data = job.pipeline()
    checkpoint = data.state_dict(), []
    try:
        job.line.send("interrupt")
        rows = iter(data)
        for batch in itertools.islice(rows, job.rng.choice([1, 3, None])):
            checkpoint = rows.state_dict(), checkpoint[1] + ids_of(batch)
        del rows
        job.line.poll(None)
        time.sleep(10)
        raise AssertionError("Ctrl-C was swallowed")
    except KeyboardInterrupt:
        job.line.recv()
    state, ids = checkpoint
    is_over = len(ids) == len(recipe.ids())
    job.check(recipe, ids if is_over else ids + read(resumed(job, recipe, state, data)))


def under_signals(job, request):
    recipe, data = job.pipeline()
    rows, is_busy = data.create_tuple_iterator() if job.rng.random() < 0.5 else iter(data), False

    def save_a_checkpoint(*_):
        nonlocal is_busy
        if not is_busy:
            is_busy = True
            rows.state_dict()
            job.counts["states taken in a signal handler"] += 1
            is_busy = False

    earlier = signal.signal(signal.SIGUSR1, save_a_checkpoint)
    job.line.send(request)
    ids = read(rows)
    job.line.recv()
    signal.signal(signal.SIGUSR1, earlier)
    job.check(recipe, ids)


def suspended(job):
    under_signals(job, "suspend")


def signal_storm(job):
    under_signals(job, "storm")


def killed_worker(job):
    @contextlib.contextmanager
    def fault():
        for worker in set(children(os.getpid())) - others:
            os.kill(worker, signal.SIGKILL)
            break
        yield

    recipe, others = job.recipe(code="processes"), set(children(os.getpid()))
    struck(job, recipe, recipe.build(), fault(), "killed by signal 9")


def killed_server(job):
    @contextlib.contextmanager
    def fault():
        job.victim.kill()
        yield

    recipe = job.recipe(cache=job.rng.choice(["server", "spilling"]), session=job.victim.session)
    data = recipe.build()
    if job.rng.random() < 0.5:
        job.check(recipe, read(data))
    struck(job, recipe, data, fault())
    job.victim.start()


def vanished_files(job):
    @contextlib.contextmanager
    def fault():
        shutil.rmtree(job.folder / "disk/index", ignore_errors=True)
        for file in job.folder.glob("disk/forebay-spill-*/*"):
            file.unlink()
        (job.folder / "data").rename(job.folder / "away")
        yield
        (job.folder / "away").rename(job.folder / "data")

    recipe, data = job.pipeline(**job.rng.choice([{}, {"source": "images"}]))
    if recipe.cache in ("server", "spilling"):
        # Files that are missing at a pass's start are another version, whose cache stays with its session.
        recipe = dataclasses.replace(recipe, session=job.steady.session)
        data = recipe.build()
    struck(job, recipe, data, fault(), "No such file")


@contextlib.contextmanager
def no_room(job):
    disk = job.folder / "disk"
    assert disk.is_mount(), "only the soak's own small disk is ever filled"
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        os.unlink(ballast.name)
        free = shutil.disk_usage(disk).free - job.rng.choice([0, 1, 3, 30, 300]) * 4096
        try:
            os.posix_fallocate(ballast.fileno(), 0, max(free, 1))
        except OSError as error:
            assert error.errno == errno.ENOSPC
        yield


def full_disk(job):
    """Under offset tables and spill files."""
    shutil.rmtree(job.folder / "disk/index", ignore_errors=True)
    recipe = job.recipe(source=job.rng.choice(["tfrecord", "tar"]), cache="spilling")
    with no_room(job):
        data = recipe.build()
        job.check(recipe, read(data))
    struck(job, recipe, data, no_room(job))


def full_disk_for_a_writer(job):
    """The set that was there stays whole, unless the new one is."""
    path = str(job.folder / "disk/saved")
    old, new = (job.recipe(source="items", filtered=filtered, batch=1) for filtered in (False, True))

    def save(recipe):
        writer = FileWriter(path, overwrite=True)
        writer.add_schema({"id": {"type": "int64"}, "x": {"type": "int32", "shape": [-1]}})
        for ids, x in recipe.build():
            writer.write_raw_data([{"id": int(ids[0]), "x": x[0, :300].astype("int32")}])
        writer.commit()

    save(old)
    with no_room(job):
        try:
            save(new)
        except RuntimeError as error:
            assert re.search("No space left|disk is full", str(error)), error
            job.counts["faults that raised"] += 1
            new = old
    job.check(new, read(fb.MindDataset(path, ["id", "x"]).batch(50)))


QUICK = [plain, abandoned, resharded, forked, interrupted, suspended, signal_storm]
QUICK += [killed_worker, vanished_files]
ON_A_SMALL_DISK = [full_disk, full_disk_for_a_writer]
