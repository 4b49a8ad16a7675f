"""Feeding a PyTorch training loop."""

import functools
import logging
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

from . import _arguments
from ._iterators import shown_names
from ._readable import Readable
from .ray import Distributed

__all__ = ["DataLoader"]

_log = logging.getLogger("forebay")
# What a rank says before each step. The least of all ranks holds.
_FAILED, _ENDED, _HAS_BATCH = range(3)
# A group that outlived `destroy_process_group` would have threads left to abort the interpreter's exit.
_groups: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()


class DataLoader:
    """Gives a dataset's batches as torch tensors that share their memory. Text and bytes stay NumPy arrays.

    It is no ``torch.utils.data.DataLoader``, so Lightning and Accelerate take it as it is, and add no shard.

    Args:
        data: A dataset with its ``shard`` and ``batch`` steps, or what ``forebay.ray.distribute`` gave.
        device: Where the tensors go. The copy to a GPU starts from pinned memory, on a stream of its own.
        as_dict: Whether a batch is a dict of its columns, and not a list.
        agree: Whether all ranks end an epoch when the first runs out. By default they do if the dataset is
            sharded and its ranks may have unequal lengths. Every rank must then iterate.
        group: The ranks that agree, as a gloo process group. By default, all.
    """

    def __init__(
        self,
        data: Readable | Distributed,
        device: torch.device | str | int | None = None,
        *,
        as_dict: bool = False,
        agree: bool | None = None,
        group: "dist.ProcessGroup | None" = None,
    ) -> None:
        if not isinstance(data, Readable | Distributed):
            raise TypeError(f"data must be a forebay dataset, not {type(data).__name__}")
        self.data = data
        self.device = None if device is None else torch.device(device)
        self._plan = data.dataset if isinstance(data, Distributed) else data
        self._as_dict = _arguments.flag("as_dict", as_dict)
        self._agree = None if agree is None else _arguments.flag("agree", agree)
        self._group = group
        self._warned: set[str] = set()

    def __len__(self) -> int:
        # A loop that goes by the length would stop without telling the other ranks.
        if self._must_agree():
            raise TypeError("this loader has no len(): its ranks agree on the end as they go")
        return len(self._plan)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        if _ranks(self._group) > 1 and not self._plan.is_sharded() and self._agree is None:
            self._warn("the dataset has no shard(), so every rank that reads it gets the same rows")
        names = shown_names(self._plan.get_col_names())
        for row in self._agreed() if self._must_agree() else self.data:
            batch = [self._tensor(cell) for cell in row]
            yield dict(zip(names, batch, strict=True)) if self._as_dict else batch

    @property
    def sampler(self) -> "DataLoader":
        """Itself, for loops that call ``loader.sampler.set_epoch``."""
        return self

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch. Naming a loaded state's own epoch keeps its position."""
        self._plan.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """What has been delivered, as a small dict that JSON can hold."""
        return self._plan.state_dict()

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a state."""
        self._plan.load_state_dict(state_dict)

    def _must_agree(self) -> bool:
        if _ranks(self._group) == 1:
            return False
        return not self._plan._native.ends_alike_on_all_ranks() if self._agree is None else self._agree

    def _agreed(self) -> Iterator[list[Any]]:
        rows = iter(self.data)
        while True:
            try:
                row = next(rows, None)
            except Exception:
                self._least(_FAILED)
                raise
            least = self._least(_ENDED if row is None else _HAS_BATCH)
            if least == _FAILED:
                raise RuntimeError("the dataset of another rank has failed")
            if row is None:
                return
            if least == _ENDED:
                self._warn("another rank has run out of rows, so this one leaves the rest of its epoch out")
                self.set_epoch(self.state_dict()["epoch"] + 1)
                return
            yield row

    def _least(self, own: int) -> int:
        value = torch.tensor([own], device="cpu")
        dist.all_reduce(value, dist.ReduceOp.MIN, self._group or _host_group())
        return int(value)

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            _log.warning(message)

    def _tensor(self, cell: Any) -> Any:
        if not isinstance(cell, np.ndarray) or cell.dtype.kind not in "biufc":
            return cell
        # Ray's arrays are read-only, which a tensor cannot be.
        tensor = torch.from_numpy(cell if cell.flags.writeable else cell.copy())
        if self.device is None or self.device.type != "cuda":
            return tensor if self.device is None else tensor.to(self.device)
        # The loop runs ahead of the GPU, so this copy overlaps the step before.
        loop = torch.cuda.current_stream(self.device)
        with torch.cuda.stream(self._copy_stream):
            tensor = tensor.pin_memory().to(self.device, non_blocking=True)
        loop.wait_stream(self._copy_stream)
        tensor.record_stream(loop)
        return tensor

    @functools.cached_property
    def _copy_stream(self) -> Any:
        return torch.cuda.Stream(self.device)


def _ranks(group: "dist.ProcessGroup | None") -> int:
    return int(dist.get_world_size(group)) if dist.is_available() and dist.is_initialized() else 1


def _host_group() -> Any:
    """All ranks, apart from the model's collectives and without waiting for a GPU."""
    group = _groups.get("host")
    return _groups.setdefault("host", dist.new_group(backend="gloo")) if group is None else group
