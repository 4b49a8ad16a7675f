"""One round of each kind, so that `make soak` keeps working."""

import os
import pathlib
import shutil
import subprocess
import sys

from helpers import ROOT


def test_one_lap_of_the_soak(tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "soak", tmp_path]
    has_disk = shutil.which("unshare") and subprocess.run(unshare, capture_output=True).returncode == 0
    command = [sys.executable, pathlib.Path(__file__).with_name("soak.py"), "--seconds", "0"]
    soak = subprocess.run(
        command if has_disk else [*command, "--no-full-disk"],
        env={**os.environ, "PYTHONPATH": f"{ROOT}/python:{ROOT}/python/tests"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert soak.returncode == 0, soak.stdout
    assert "1 killed worker" in soak.stdout and bool(has_disk) == ("1 full disk" in soak.stdout)
