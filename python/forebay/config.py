"""Settings of the whole process. A change holds from the next pass over a dataset.

The engine sizes its own queues and chunks, so MindSpore's tuning switches are accepted and change nothing.
"""

import enum
import json
import pathlib
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _arguments, _native


class ErrorSamplesMode(enum.IntEnum):
    """What a ``map`` does with a bad sample."""

    RETURN = 0
    REPLACE = 1
    SKIP = 2


_MODES = {
    ErrorSamplesMode.RETURN: "raise",
    ErrorSamplesMode.REPLACE: "replace",
    ErrorSamplesMode.SKIP: "skip",
}

# MindSpore reports this seed while none is set.
_NO_SEED = 5489

_values: dict[str, Any] = {
    "callback_timeout": 60,
    "seed_each_sample": True,
    "start_method": "fork",
    "prefetch_size": 16,
    "numa_enable": False,
    "monitor_sampling_interval": 1000,
    "auto_num_workers": False,
    "enable_shared_mem": True,
    "enable_autotune": False,
    "autotune_interval": 0,
    "enable_watchdog": True,
    "fast_recovery": True,
    "multiprocessing_timeout_interval": 300,
    "iterator_mode": {"do_copy": False, "parallel_convert": False},
}


def _engine(name: str) -> Any:
    return _native.get_config()[name]


def set_seed(seed: int | None) -> None:
    """Sets the seed, or with None unsets it. Datasets start again at epoch 0.

    Python's and NumPy's global generators are seeded too, as in MindSpore.
    """
    _native.set_config("seed", None if seed is None else _arguments.integer("seed", seed, 0, 2**32 - 1))
    if seed is not None:
        random.seed(int(seed))
        np.random.seed(seed)


def get_seed() -> int:
    seed: int | None = _engine("seed")
    return _NO_SEED if seed is None else seed


def set_num_parallel_workers(num: int) -> None:
    """Sets the number of native threads, which is also the default number of workers for Python code."""
    _native.set_config("threads", _arguments.integer("num", num, 1, 4096))


def get_num_parallel_workers() -> int:
    return int(_engine("threads"))


def set_memory_budget(size: int) -> None:
    """Sets how many bytes of rows may be computed ahead. One batch always is."""
    _native.set_config("memory_budget", _arguments.integer("size", size, 0))


def get_memory_budget() -> int:
    return int(_engine("memory_budget"))


def set_optimize(enable: bool) -> None:
    """Turns the passes that fuse and reorder steps on or off. The rows are the same either way."""
    _native.set_config("optimize", _arguments.flag("enable", enable))


def get_optimize() -> bool:
    return bool(_engine("optimize"))


def set_error_samples_mode(error_samples_mode: ErrorSamplesMode) -> None:
    """Sets what happens to the bad samples of every ``map`` that no ``on_error`` covers."""
    if not isinstance(error_samples_mode, ErrorSamplesMode):
        raise TypeError(f"error_samples_mode must be an ErrorSamplesMode, not {error_samples_mode!r}")
    _native.set_config("error_mode", _MODES[error_samples_mode])


def get_error_samples_mode() -> ErrorSamplesMode:
    return next(mode for mode, name in _MODES.items() if name == _engine("error_mode"))


def set_max_image_pixels(pixels: int) -> None:
    """Sets the most pixels that a decoded or resized image may have."""
    _native.set_config("max_image_pixels", _arguments.integer("pixels", pixels, 1))


def get_max_image_pixels() -> int:
    return int(_engine("max_image_pixels"))


def set_max_record_bytes(size: int) -> None:
    """Sets the most bytes of one file, record or block that is read whole."""
    _native.set_config("max_record_bytes", _arguments.integer("size", size, 1))


def get_max_record_bytes() -> int:
    return int(_engine("max_record_bytes"))


def set_max_line_bytes(size: int) -> None:
    """Sets the most bytes of a line, or of other text whose size shows only at its end."""
    _native.set_config("max_line_bytes", _arguments.integer("size", size, 1))


def get_max_line_bytes() -> int:
    return int(_engine("max_line_bytes"))


def set_max_nesting(levels: int) -> None:
    """Sets the most levels of lists and objects in a data file, up to 1,000."""
    _native.set_config("max_nesting", _arguments.integer("levels", levels, 1, 1000))


def get_max_nesting() -> int:
    return int(_engine("max_nesting"))


def set_max_decompression_ratio(ratio: int) -> None:
    """Sets how many times its stored size a record or block may have, if it unpacks to over 256 MiB."""
    _native.set_config("max_decompression_ratio", _arguments.integer("ratio", ratio, 1))


def get_max_decompression_ratio() -> int:
    return int(_engine("max_decompression_ratio"))


def set_plugin_dir(folder: _arguments.Path | None) -> None:
    """Names the one folder to load plugins from, by its absolute path. Loading a plugin runs its code.

    With None, the folders in ``FOREBAY_PLUGIN_PATH`` hold again.
    """
    _native.set_config("plugin_dir", folder)


def get_plugin_dir() -> str | None:
    folder: str | None = _engine("plugin_dir")
    return folder


def set_callback_timeout(timeout: int) -> None:
    """Sets the seconds that a loop may wait for a row that a new ``sync_wait`` or callback holds back."""
    _values["callback_timeout"] = _arguments.integer("timeout", timeout, 1, 2**31 - 1)


def get_callback_timeout() -> int:
    return int(_values["callback_timeout"])


def set_seed_each_sample(enable: bool) -> None:
    """Sets whether worker processes seed the global random generators before each sample.

    Without that, code that uses them still never repeats its draws, but is no longer reproducible.
    """
    _values["seed_each_sample"] = _arguments.flag("enable", enable)


def get_seed_each_sample() -> bool:
    return bool(_values["seed_each_sample"])


def set_multiprocessing_start_method(start_method: str = "fork") -> None:
    """Sets how worker processes start. With ``"spawn"``, the code that they run must be picklable."""
    if start_method not in ("fork", "spawn"):
        raise ValueError(f"start_method must be 'fork' or 'spawn', not {start_method!r}")
    _values["start_method"] = start_method


def get_multiprocessing_start_method() -> str:
    return str(_values["start_method"])


def load(file: _arguments.Path) -> None:
    """Takes ``seed``, ``numParallelWorkers`` and MindSpore's tuning keys from a JSON file."""
    setters: dict[str, Callable[[Any], None]] = {
        "seed": set_seed,
        "numParallelWorkers": set_num_parallel_workers,
        "opConnectorSize": set_prefetch_size,
        "monitorSamplingInterval": set_monitor_sampling_interval,
    }
    try:
        settings = json.loads(pathlib.Path(file).read_bytes())
    except (OSError, ValueError) as error:
        raise RuntimeError(f"cannot read the settings in {file}: {error}") from error
    unknown = settings.keys() - setters.keys() - {"rowsPerBuffer", "workerConnectorSize", "logFilePath"}
    if unknown:
        raise RuntimeError(f"{file} has settings that forebay does not know: {sorted(unknown)}")
    for key in settings.keys() & setters.keys():
        setters[key](settings[key])


def set_prefetch_size(size: int) -> None:
    _values["prefetch_size"] = _arguments.integer("size", size, 1)


def get_prefetch_size() -> int:
    return int(_values["prefetch_size"])


def set_numa_enable(numa_enable: bool) -> None:
    _values["numa_enable"] = _arguments.flag("numa_enable", numa_enable)


def get_numa_enable() -> bool:
    return bool(_values["numa_enable"])


def set_monitor_sampling_interval(interval: int) -> None:
    _values["monitor_sampling_interval"] = _arguments.integer("interval", interval, 1)


def get_monitor_sampling_interval() -> int:
    return int(_values["monitor_sampling_interval"])


def set_auto_num_workers(enable: bool) -> None:
    _values["auto_num_workers"] = _arguments.flag("enable", enable)


def get_auto_num_workers() -> bool:
    return bool(_values["auto_num_workers"])


def set_enable_shared_mem(enable: bool) -> None:
    _values["enable_shared_mem"] = _arguments.flag("enable", enable)


def get_enable_shared_mem() -> bool:
    return bool(_values["enable_shared_mem"])


def set_enable_autotune(enable: bool, filepath_prefix: str | None = None) -> None:
    _values["enable_autotune"] = _arguments.flag("enable", enable)


def get_enable_autotune() -> bool:
    return bool(_values["enable_autotune"])


def set_autotune_interval(interval: int) -> None:
    _values["autotune_interval"] = _arguments.integer("interval", interval, 0)


def get_autotune_interval() -> int:
    return int(_values["autotune_interval"])


def set_enable_watchdog(enable: bool) -> None:
    _values["enable_watchdog"] = _arguments.flag("enable", enable)


def get_enable_watchdog() -> bool:
    return bool(_values["enable_watchdog"])


def set_fast_recovery(fast_recovery: bool) -> None:
    _values["fast_recovery"] = _arguments.flag("fast_recovery", fast_recovery)


def get_fast_recovery() -> bool:
    return bool(_values["fast_recovery"])


def set_multiprocessing_timeout_interval(interval: int) -> None:
    _values["multiprocessing_timeout_interval"] = _arguments.integer("interval", interval, 1)


def get_multiprocessing_timeout_interval() -> int:
    return int(_values["multiprocessing_timeout_interval"])


def set_iterator_mode(do_copy: bool = False, parallel_convert: bool = False) -> None:
    mode = {"do_copy": do_copy, "parallel_convert": parallel_convert}
    _values["iterator_mode"] = {name: _arguments.flag(name, value) for name, value in mode.items()}


def get_iterator_mode() -> dict[str, bool]:
    return dict(_values["iterator_mode"])


def set_auto_offload(offload: bool) -> None:
    if _arguments.flag("offload", offload):
        raise ValueError("offload is not supported: transforms run on the CPU")


def get_auto_offload() -> bool:
    return False


def set_debug_mode(debug_mode_flag: bool, debug_hook_list: list[Any] | None = None) -> None:
    if _arguments.flag("debug_mode_flag", debug_mode_flag) or debug_hook_list:
        raise ValueError(
            "there is no debug mode; errors name their step and file, and explain() shows the plan"
        )


def get_debug_mode() -> bool:
    return False
