"""The soak's cache servers, which listen in its own runtime folder."""

import pathlib
import subprocess
import sys

import cache_helpers
import forebay as fb
from forebay.__main__ import _LEAN_MAIN

PORTS = [50052, 50053]


def ask(port, *arguments, check=True):
    """`forebay cache`, without the time that importing NumPy takes."""
    command = [sys.executable, "-S", "-c", _LEAN_MAIN, pathlib.Path(fb.__file__).parent, "cache", "-p", port]
    return subprocess.run(list(map(str, [*command, *arguments])), capture_output=True, check=check).stdout


class Server(cache_helpers.Server):
    """A cache server, with its latest session."""

    def __init__(self, folder, port):
        super().__init__(folder / "runtime")
        self.port, self.spill_dir = port, folder / "disk"
        self.start()

    def start(self):
        super().start("-p", self.port, "-s", self.spill_dir)
        self.session = self.new_session()

    def new_session(self):
        return self.port, int(ask(self.port, "-g").split()[-1])

    def replace_session(self):
        ask(self.port, "-d", self.session[1])
        self.session = self.new_session()
