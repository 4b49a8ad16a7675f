import os
import pathlib
import re
import subprocess
import sys
import textwrap
import time

import numpy as np

import forebay as fb

ROOT = pathlib.Path(__file__).parents[2]
SHAPES = ROOT / "datasets/shapes"


def blocks(page, language):
    """The code blocks of a page of the manual."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


def numbers(count, **options):
    return fb.NumpySlicesDataset({"x": np.arange(count)}, **{"shuffle": False, **options})


def stream(count):
    return fb.GeneratorDataset(lambda: iter(range(count)), "x")


def column(rows, position=0):
    return [row[position].tolist() for row in rows]


def start_script(source, *arguments):
    """A Python process of our own, with `fb` and `np` imported."""
    prelude = "import os, sys, time\nimport numpy as np\nimport forebay as fb\n"
    return subprocess.Popen(
        [sys.executable, "-u", "-c", prelude + textwrap.dedent(source), *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": str(pathlib.Path(fb.__file__).parents[1])},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run_script(source, *arguments):
    process = start_script(source, *arguments)
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, "")
    return output


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_running(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
