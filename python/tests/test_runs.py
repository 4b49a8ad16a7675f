"""Signals, forks and exits, each in a process of its own."""

import pathlib
import signal

import pytest

from helpers import SHAPES, eventually, is_running, run_script, start_script

SLEEPER = """
    def sleep(x=None):
        print(os.getpid(), flush=True)
        time.sleep(600)
        return [x]
    numbers = fb.NumpySlicesDataset(np.arange(1), shuffle=False)
    data = {
        "thread": lambda: numbers.map(sleep),
        "process": lambda: numbers.map(sleep, num_parallel_workers=2, python_multiprocessing=True),
        "generator": lambda: fb.GeneratorDataset(sleep, "x"),
        "busy": lambda: print(os.getpid()) or numbers.repeat(),
    }[sys.argv[1]]()
    try:
        sum(map(len, data))
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.mark.parametrize("where", ["thread", "process", "generator", "busy"])
def test_ctrl_c_does_not_wait_for_a_callable(where):
    with start_script(SLEEPER, where) as process:
        try:
            sleeper = int(process.stdout.readline())
            # The busy loop prints just before it starts.
            assert where != "busy" or eventually(lambda: "forebay-worker" in thread_names(process.pid))
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30) == ("interrupted\n", "")
        finally:
            process.kill()
    assert process.returncode == 0
    assert not is_running(sleeper)


def thread_names(pid):
    return {path.read_text().strip() for path in pathlib.Path(f"/proc/{pid}/task").glob("*/comm")}


def test_no_worker_outlives_a_parent_that_is_killed():
    with start_script(SLEEPER, "process") as process:
        worker = int(process.stdout.readline())
        process.kill()
        assert worker != process.pid
        assert eventually(lambda: not is_running(worker))


@pytest.mark.parametrize(
    "steps", ["", ".filter(lambda x: True)", ".map(abs, num_parallel_workers=2, python_multiprocessing=True)"]
)
def test_a_forked_child_gets_an_error_from_an_old_iterator_and_rows_from_a_new_one(steps):
    script = f"""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        data = fb.NumpySlicesDataset(np.arange(3000), shuffle=False){steps}
        list(data)
        rows = iter(data)
        next(rows)
        if (child := os.fork()) == 0:
            try:
                list(rows)
            except RuntimeError as error:
                print("fork" in str(error))
            del rows
            print(len(list(data)))
            sys.exit()
        print(os.waitpid(child, 0)[1], len(list(rows)))
    """
    assert run_script(script).split() == ["True", "3000", "0", "2999"]


def test_abandoned_epochs_leave_no_thread_descriptor_process_or_memory():
    script = """
        from forebay import vision
        def held():
            pages = int(open("/proc/self/statm").read().split()[1])
            counts = [len(os.listdir(f"/proc/self/{what}")) for what in ("task", "fd")]
            children = open(f"/proc/self/task/{os.getpid()}/children").read().split()
            return np.array([*counts, len(children), pages * os.sysconf("SC_PAGE_SIZE") >> 20])
        images = fb.ImageFolderDataset(sys.argv[1]).map([vision.Decode(), vision.RandomResizedCrop(224)])
        pipelines = [
            (images.batch(2), 200),
            (fb.GeneratorDataset(lambda: (np.ones(9999) for _ in range(10**9)), "x").batch(4), 200),
            (images.map(np.negative, num_parallel_workers=2, python_multiprocessing=True).batch(2), 10),
        ]
        for data, epochs in pipelines:
            [next(iter(data)) and 0 for _ in range(10)]
            time.sleep(0.5)
            before = held()
            [next(iter(data)) and 0 for _ in range(epochs)]
            time.sleep(0.5)
            print(*(held() - before))
    """
    for line in run_script(script, SHAPES).splitlines():
        *counts, megabytes = map(int, line.split())
        assert counts == [0, 0, 0] and megabytes < 100


def test_exiting_with_live_iterators_is_quiet():
    script = """
        import itertools
        endless = fb.GeneratorDataset(itertools.count, "x").map(lambda x: x + 1).batch(2)
        numbers = fb.NumpySlicesDataset(np.arange(9)).repeat()
        remote = numbers.map(abs, num_parallel_workers=2, python_multiprocessing=True)
        iterators = [iter(endless), remote.create_dict_iterator()]
        print(len([next(iterator) for iterator in iterators]))
    """
    assert run_script(script) == "2\n"


def test_a_fork_while_a_generator_is_being_read_does_not_hang_the_child():
    script = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        data = fb.GeneratorDataset(lambda: (time.sleep(0.01) or x for x in range(30)), "x")
        rows = iter(data)
        next(rows), next(rows)
        if (child := os.fork()) == 0:
            os._exit(len(list(data)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_script(script) == "30\n"


# The signal comes while the pass forks its first worker.
SIGNALLED_AT_THE_START = """
    import signal
    data = fb.NumpySlicesDataset(np.arange(9))
    rows = iter(data.map(abs, num_parallel_workers=2, python_multiprocessing=True))
    def signal_at_each_fork(number):
        fork = os.fork
        os.fork = lambda: (child := fork()) and (signal.raise_signal(number) or child)
"""


def test_a_signal_handler_can_take_the_state_of_a_pass_that_is_starting():
    script = """
    states = []
    signal.signal(signal.SIGUSR1, lambda *_: states.append(rows.state_dict()))
    before = rows.state_dict()
    signal_at_each_fork(signal.SIGUSR1)
    print(len(list(rows)), states == [before] * 2)
    """
    assert run_script(SIGNALLED_AT_THE_START + script) == "9 True\n"


def test_ctrl_c_while_workers_start_arrives_as_itself_and_leaves_no_child():
    script = """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal_at_each_fork(signal.SIGINT)
    for attempt in (lambda: next(rows), lambda: next(rows), lambda: os.waitpid(-1, os.WNOHANG)):
        try:
            attempt()
        except BaseException as error:
            print(type(error).__name__)
    """
    expected = ["KeyboardInterrupt", "RuntimeError", "ChildProcessError"]
    assert run_script(SIGNALLED_AT_THE_START + script).split() == expected


def test_a_signal_while_a_warning_is_logged_is_not_swallowed():
    script = """
        import logging, signal
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        logging.getLogger("forebay").addFilter(lambda _: signal.raise_signal(signal.SIGTERM))
        list(fb.NumpySlicesDataset(np.arange(9)).map(lambda x: 1 // int(x)).on_error("skip"))
        print("went on")
    """
    assert run_script(script) == ""


def test_a_child_exits_though_another_thread_was_waiting_for_a_row_at_the_fork():
    script = """
        import threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        entered, forked = threading.Event(), threading.Event()
        rows = iter(fb.NumpySlicesDataset(np.arange(1)).map(lambda x: entered.set() or forked.wait()))
        threading.Thread(target=next, args=(rows,)).start()
        entered.wait()
        if (child := os.fork()) == 0:
            sys.exit(7)
        forked.set()
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_script(script) == "7\n"
