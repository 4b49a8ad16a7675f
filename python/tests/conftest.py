import pytest

import forebay as fb
from cache_helpers import Server


@pytest.fixture(autouse=True)
def default_settings(tmp_path_factory, monkeypatch):
    """Settings are the whole process's, so each test puts back those that it changed."""
    monkeypatch.setenv("FOREBAY_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
    names = (
        "num_parallel_workers",
        "memory_budget",
        "optimize",
        "error_samples_mode",
        "max_image_pixels",
        "max_record_bytes",
        "max_line_bytes",
        "max_nesting",
        "max_decompression_ratio",
        "callback_timeout",
        "seed_each_sample",
        "multiprocessing_start_method",
    )
    before = {name: getattr(fb.config, f"get_{name}")() for name in names}
    fb.config.set_seed(None)
    yield
    for name, value in before.items():
        getattr(fb.config, f"set_{name}")(value)


@pytest.fixture
def idle_server(tmp_path, monkeypatch):
    """A cache server that has not been started."""
    server = Server(tmp_path / "runtime")
    monkeypatch.setenv("FOREBAY_RUNTIME_DIR", str(server.base))
    for name in ("MS_CACHE_HOST", "MS_CACHE_PORT", "GLOG_v"):
        monkeypatch.delenv(name, raising=False)
    yield server
    server.end()


@pytest.fixture
def server(idle_server):
    return idle_server.start()
