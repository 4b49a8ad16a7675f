"""The steps of a pipeline. Each checks its arguments and returns a new dataset."""

import copy
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _arguments, _callbacks, _code, _native, _samplers, config
from ._arguments import Names, step
from ._cache import DatasetCache, with_cache
from ._code import BatchInfo, Converted, Workers
from ._readable import Readable
from ._transform import name_of

if TYPE_CHECKING:
    from . import text

PadInfo = Mapping[str, tuple[Sequence[int | None] | None, Any] | None]
_Barriers = dict[str, tuple[_native.Barrier, Callable[[Any], object] | None]]


class Dataset(Readable):
    """A source and the steps after it. Iterate it for one epoch; each new pass is the next epoch."""

    def __init__(self, native: _native.Dataset | None = None, *parents: "Dataset", **others: object) -> None:
        if not isinstance(native, _native.Dataset) or others:
            raise TypeError(
                f"forebay does not have MindSpore's constructor of {type(self).__name__}; use a source such "
                "as GeneratorDataset, and its methods to add steps"
            )
        self._native = native
        self._barriers: _Barriers = {
            name: pair for parent in parents for name, pair in parent._barriers.items()
        }
        self._repeat_count = parents[0]._repeat_count if parents else 1

    def _then(self, op: str, **parameters: object) -> "Dataset":
        return Dataset(self._native.then(step(op, **parameters)), self)

    def map(
        self,
        operations: _code.Operation | Sequence[_code.Operation],
        input_columns: Names | None = None,
        output_columns: Names | None = None,
        num_parallel_workers: int | None = None,
        **kwargs: Any,
    ) -> "Dataset":
        """Applies transforms and callables, in order, to some columns: by default the first.

        As many ``output_columns`` as inputs take their places; any other number comes first in the row.
        Callables run in ``num_parallel_workers`` threads, or in processes with
        ``python_multiprocessing=True``. ``callbacks`` takes ``DSCallback`` objects. ``masks`` names the
        inputs that are class masks: they follow the others' geometry with nearest sampling, and skip the
        steps that change values. ``cache`` takes a ``DatasetCache`` for the results.
        """
        workers = _workers(num_parallel_workers, kwargs)
        callbacks, cache = kwargs.pop("callbacks", None), kwargs.pop("cache", None)
        masks = _arguments.names("masks", masks) if (masks := kwargs.pop("masks", None)) else []
        if kwargs.pop("offload", None):
            raise ValueError("offload is not supported; with_backends chooses where transforms run")
        _arguments.no_others("map", kwargs)
        inputs = self._columns("input_columns", input_columns, self.get_col_names()[:1])
        outputs = self._columns("output_columns", output_columns, inputs)
        operations = _code.beside_masks(operations) if masks else operations
        steps = _code.operations(operations, len(inputs), len(outputs), workers)
        mapped = _callbacks.around(
            callbacks, self._native, lambda data: data.map(steps, inputs, outputs, masks)
        )
        return Dataset(with_cache(mapped, cache), self)

    @staticmethod
    def _columns(name: str, given: Names | None, default: list[str]) -> list[str]:
        return default if given is None else _arguments.names(name, given)

    def filter(
        self,
        predicate: Callable[..., Any],
        input_columns: Names | None = None,
        num_parallel_workers: int | None = None,
    ) -> "Dataset":
        """Keeps the rows for which ``predicate`` gives true on these columns: by default all."""
        function = Converted(_arguments.function("predicate", predicate), _code.verdict)
        code = Workers.of(num_parallel_workers).run(name_of(predicate), function, 1)
        columns = self._columns("input_columns", input_columns, self.get_col_names())
        return Dataset(self._native.filter(code, columns), self)

    def flat_map(self, func: Callable[..., "Dataset"]) -> "Dataset":
        """Replaces each row, whose columns ``func`` gets, by the rows of the dataset that it returns.

        ``func`` is called on the first row at once, to learn the columns.
        """
        _arguments.function("func", func)

        def expand(*row: Any) -> _native.Dataset:
            return _as_dataset("func must return", func(*row))._native

        columns = [name for name, _, _ in expand(*self._first_rows(1, lambda cell: cell)[0]).columns()]
        return Dataset(self._native.flat_map(Workers.of(1).run(name_of(func), expand, 1), columns), self)

    def apply(self, apply_func: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        """``apply_func(self)``, for use in a chain of steps."""
        return _as_dataset("apply_func must return", _arguments.function("apply_func", apply_func)(self))

    def with_backends(self, backends: Names) -> "Dataset":
        """Runs the kernels of the whole pipeline on the first of these back ends that takes each, or else on
        the CPU. A transform's own ``device`` comes before this."""
        return Dataset(self._native.with_backends(_arguments.to_json(backends)), self)

    def build_vocab(
        self,
        columns: Names | None = None,
        freq_range: Sequence[int | None] | None = None,
        top_k: int | None = None,
        special_tokens: Sequence[str] | None = None,
        special_first: bool = True,
    ) -> "text.Vocab":
        """``text.Vocab.from_dataset`` of this dataset."""
        from .text import Vocab

        return Vocab.from_dataset(self, columns, freq_range, top_k, special_tokens, special_first)

    def project(self, columns: Names) -> "Dataset":
        """Keeps these columns, in this order. What only the others need is not computed."""
        return self._then("project", columns=_arguments.names("columns", columns))

    def rename(self, input_columns: Names, output_columns: Names) -> "Dataset":
        old, new = (
            _arguments.names("input_columns", input_columns),
            _arguments.names("output_columns", output_columns),
        )
        return self._then("rename", input_columns=old, output_columns=new)

    def shuffle(self, buffer_size: int) -> "Dataset":
        """A new order in each epoch: of all indexed rows, or of a stream's windows of ``buffer_size``."""
        return self._then("shuffle", buffer_size=_arguments.integer("buffer_size", buffer_size, 2))

    def skip(self, count: int) -> "Dataset":
        return self._then("skip", count=_arguments.integer("count", count, 0))

    def take(self, count: int = -1) -> "Dataset":
        """The first ``count`` rows, or with -1 all."""
        return self._then("take", count=_arguments.count_or_all("count", count) or 2**64 - 1)

    def repeat(self, count: int | None = None) -> "RepeatDataset":
        """Makes one epoch of ``count`` passes, or by default of endless ones, each with new random draws."""
        rounds = _arguments.count_or_all("count", count)
        repeated = RepeatDataset(self._native.then(step("repeat", count=rounds)), self)
        repeated._repeat_count = rounds or -1
        return repeated

    def shard(
        self,
        num_shards: int | None = None,
        shard_id: int | None = None,
        tail: Literal["pad", "mask", "drop", "uneven"] = "pad",
    ) -> "Dataset":
        """Keeps every ``num_shards``-th row. The defaults come from ``WORLD_SIZE`` and ``RANK``.

        Where the rows do not divide, ``"pad"`` wraps around, ``"mask"`` also adds a bool column ``valid``,
        ``"drop"`` leaves the last rows out, and ``"uneven"`` gives some ranks one row fewer.
        """
        if num_shards is None and shard_id is None:
            num_shards, shard_id = _native.Dataset.environment_shard()
        elif num_shards is None or shard_id is None:
            raise RuntimeError("num_shards and shard_id must be given together")
        num_shards = _arguments.integer("num_shards", num_shards, 1)
        shard_id = _arguments.integer("shard_id", shard_id, 0, num_shards - 1)
        return self._then("shard", num_shards=num_shards, shard_id=shard_id, tail=tail)

    def batch(
        self,
        batch_size: int | Callable[[BatchInfo], int],
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        **kwargs: Any,
    ) -> "BatchDataset":
        """Stacks ``batch_size`` rows at a time; a function gives each batch's size from a ``BatchInfo``.

        ``per_batch_map`` gets a list of rows for each of ``input_columns`` (by default all) and a
        ``BatchInfo``, and returns a list of rows for each of ``output_columns``.
        """
        workers, per_batch_map = _workers(num_parallel_workers, kwargs), kwargs.pop("per_batch_map", None)
        input_columns, output_columns = kwargs.pop("input_columns", None), kwargs.pop("output_columns", None)
        _arguments.no_others("batch", kwargs)
        if per_batch_map is None:
            if input_columns is not None or output_columns is not None:
                raise ValueError("input_columns and output_columns need a per_batch_map")
            return self._batch(batch_size, drop_remainder)
        inputs = self._columns("input_columns", input_columns, self.get_col_names())
        outputs = self._columns("output_columns", output_columns, inputs)
        function = _code.PerBatch(_arguments.function("per_batch_map", per_batch_map), len(outputs))
        code = workers.run(name_of(per_batch_map), function, len(outputs))
        batched = self._batch(batch_size, drop_remainder, unstacked=inputs)
        return BatchDataset(batched._native.map([code], inputs, outputs), self)

    def padded_batch(
        self,
        batch_size: int | Callable[[BatchInfo], int],
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        pad_info: PadInfo | None = None,
    ) -> "Dataset":
        """Batches, and brings columns to one shape.

        ``pad_info`` maps a column to ``(shape, value)``. None, for the shape or an axis, is that of the
        batch's longest row, and rows longer than a given axis are cut. ``{}`` pads every column with zeros.
        """
        Workers.of(num_parallel_workers)
        return self._batch(
            batch_size, drop_remainder, pad_info=None if pad_info is None else _padding(pad_info)
        )

    def _batch(self, batch_size: object, drop_remainder: object, **parameters: object) -> "BatchDataset":
        choose = functools.partial(_chosen_size, batch_size) if callable(batch_size) else None
        size = 1 if choose else _arguments.integer("batch_size", batch_size, 1)
        batching = {"batch_size": size, "drop_remainder": _arguments.flag("drop_remainder", drop_remainder)}
        return BatchDataset(self._native.batch(_arguments.to_json(batching | parameters), choose, None), self)

    def bucket_batch_by_length(
        self,
        column_names: Names,
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        element_length_function: Callable[..., int] | None = None,
        pad_info: PadInfo | None = None,
        pad_to_bucket_boundary: bool = False,
        drop_remainder: bool = False,
    ) -> "Dataset":
        """Batches rows of similar length, padded as in ``padded_batch``; by default every column is.

        A row's length is that of its only named column, or what ``element_length_function`` gives for those
        columns. With ``pad_to_bucket_boundary``, the axes that ``pad_info`` leaves open get the bucket's
        greatest length.
        """
        buckets = {
            "columns": _arguments.names("column_names", column_names),
            "boundaries": [_arguments.integer("a bucket boundary", value, 1) for value in bucket_boundaries],
            "sizes": [_arguments.integer("a bucket's batch size", value, 1) for value in bucket_batch_sizes],
            "pad_to_boundary": _arguments.flag("pad_to_bucket_boundary", pad_to_bucket_boundary),
        }
        batching = {
            "batch_size": buckets,
            "drop_remainder": _arguments.flag("drop_remainder", drop_remainder),
            "pad_info": _padding({} if pad_info is None else pad_info),
        }
        length = None
        if element_length_function is not None:
            function = _arguments.function("element_length_function", element_length_function)
            length = Workers.of(1).run(name_of(function), function, 1)
        return Dataset(self._native.batch(_arguments.to_json(batching), None, length), self)

    def pack(
        self,
        length: int,
        columns: Names | None = None,
        *,
        mode: Literal["split", "best_fit"] = "split",
        pad_value: float | Mapping[str, float] = 0,
        separator: float | Mapping[str, float] | None = None,
        drop_remainder: bool = False,
        window: int | None = None,
    ) -> "Dataset":
        """Fits documents into rows of ``length`` tokens, and adds ``segment_ids`` and ``positions``.

        ``columns``, by default all, must be equally long in each document; others are left out. ``"split"``
        lays documents end to end and pads the last row, unless ``drop_remainder``. ``"best_fit"`` cuts only
        those that are longer than a row, and arranges ``window`` rows' worth at a time. ``separator`` is a
        token to end each document with; it and ``pad_value`` may be given for each column.
        """
        return self._then(
            "pack",
            length=_arguments.integer("length", length, 1),
            columns=self._columns("columns", columns, self.get_col_names()),
            mode=mode,
            pad_value=pad_value,
            separator=separator,
            drop_remainder=_arguments.flag("drop_remainder", drop_remainder),
            window=_arguments.optional_integer("window", window, 1),
        )

    def zip(self, datasets: "Dataset | tuple[Dataset, ...]") -> "Dataset":
        """Joins the columns of this dataset and others row by row, until one ends."""
        return zip((self, *datasets) if isinstance(datasets, list | tuple) else (self, datasets))

    def concat(self, datasets: "Dataset | Sequence[Dataset]") -> "MappableDataset":
        """This dataset followed by others with the same columns."""
        others = datasets if isinstance(datasets, list | tuple) else [datasets]
        parts = [self, *(_as_dataset("concat takes", other) for other in others)]
        return _Concatenated(_native.Dataset.concat([part._native for part in parts]), None, *parts)

    def __add__(self, other: "Dataset") -> "MappableDataset":
        return self.concat(other)

    def split(
        self, sizes: Sequence[int] | Sequence[float], randomize: bool = True
    ) -> "tuple[MappableDataset, ...]":
        """Parts of these numbers of rows, or these fractions, that never overlap in any epoch or run."""
        if not isinstance(sizes, list | tuple):
            raise TypeError(f"sizes must be a list, not {sizes!r}")
        if not all(isinstance(size, float) for size in sizes):
            if any(isinstance(size, float) for size in sizes):
                raise ValueError("sizes must be all integers or all fractions")
            sizes = [_arguments.integer("a size", size, 1) for size in sizes]
        if not sizes:
            raise ValueError("sizes must not be empty")
        parts = self._native.split(self.get_dataset_size(), sizes, _arguments.flag("randomize", randomize))
        return tuple(MappableDataset(part, None, self) for part in parts)

    def on_error(self, mode: Literal["raise", "skip", "replace"], max_errors: int | None = None) -> "Dataset":
        """Says what happens to the bad samples of all steps so far.

        Each is logged and counted, and more than ``max_errors`` in an epoch are an error. ``"replace"`` puts
        another row in its place and keeps the length. I/O faults are always raised.
        """
        return self._then(
            "on_error", mode=mode, max_errors=_arguments.optional_integer("max_errors", max_errors, 0)
        )

    def build_sentencepiece_vocab(
        self,
        columns: Names,
        vocab_size: int,
        character_coverage: float,
        model_type: "text.SentencePieceModel",
        params: Mapping[str, Any],
    ) -> "text.SentencePieceVocab":
        """``text.SentencePieceVocab.from_dataset`` of this dataset."""
        from .text import SentencePieceVocab

        return SentencePieceVocab.from_dataset(
            self, columns, vocab_size, character_coverage, model_type, params
        )

    def cache(self, cache: DatasetCache | None = None) -> "Dataset":
        """Keeps the rows so far in the cache server, or else in up to half of the free memory.

        Shuffles and shards may come before it, but no random transform.
        """
        return Dataset(self._native.cache(None) if cache is None else with_cache(self._native, cache), self)

    def sync_wait(
        self, condition_name: str, num_batch: int = 1, callback: Callable[[Any], object] | None = None
    ) -> "Dataset":
        """Lets ``num_batch`` batches through, and holds later rows back until ``sync_update`` is called."""
        if not isinstance(condition_name, str):
            raise TypeError(f"condition_name must be a string, not {condition_name!r}")
        if condition_name in self._barriers:
            raise RuntimeError(f"the condition {condition_name!r} is in use already")
        batches = _arguments.integer("num_batch", num_batch, 1)
        barrier = _native.Barrier(condition_name, batches, config.get_callback_timeout())
        waiting = Dataset(self._native.sync_wait(barrier), self)
        waiting._barriers[condition_name] = (barrier, callback and _arguments.function("callback", callback))
        return waiting

    def sync_update(self, condition_name: str, num_batch: int | None = None, data: Any = None) -> None:
        """Gives ``data`` to that ``sync_wait``'s callback, then lets ``num_batch`` more batches through."""
        if condition_name not in self._barriers:
            raise RuntimeError(f"there is no condition {condition_name!r} among {list(self._barriers)}")
        barrier, callback = self._barriers[condition_name]
        batches = _arguments.optional_integer("num_batch", num_batch, 1)
        if callback is not None:
            callback(data)
        barrier.release(batches)


class BatchDataset(Dataset):
    """What ``batch`` and ``padded_batch`` return."""

    @property
    def batch_size(self) -> int:
        return self.get_batch_size()


class RepeatDataset(Dataset):
    """What ``repeat`` returns."""


class MappableDataset(Dataset):
    """A dataset whose sampler can be changed. That does not reach the steps that were built on it before."""

    def __init__(
        self,
        rows: _native.Dataset | None = None,
        sampler: _samplers.Sampler | None = None,
        *parents: Dataset,
        **others: object,
    ) -> None:
        super().__init__(rows, *parents, **others)
        self._rows, self.sampler = self._native, sampler
        if sampler is not None:
            self._native = sampler._apply(self._rows)

    def use_sampler(self, new_sampler: _samplers.Sampler) -> None:
        """Replaces the sampler."""
        sampler = _samplers.as_sampler(new_sampler)
        self._native, self.sampler = sampler._apply(self._rows), sampler

    def add_sampler(self, new_sampler: _samplers.Sampler) -> None:
        """Has another sampler choose among the rows that the present one gives."""
        sampler = _samplers.as_sampler(new_sampler)
        self._native, self.sampler = sampler._apply(self._native), sampler


class _Concatenated(MappableDataset):
    def use_sampler(self, new_sampler: _samplers.Sampler) -> None:
        # Users pad a concatenation themselves, with a PaddedDataset, so its shards are not padded again.
        if isinstance(new_sampler, _samplers.DistributedSampler) and new_sampler.offset < 0:
            new_sampler = copy.copy(new_sampler)
            new_sampler.offset = 0
        super().use_sampler(new_sampler)


def zip(datasets: tuple[Dataset, ...]) -> Dataset:
    """Joins the columns of several datasets row by row, until one ends."""
    if not isinstance(datasets, list | tuple):
        raise TypeError(f"datasets must be a tuple, not {datasets!r}")
    if len(datasets) < 2:
        raise ValueError("zip needs at least two datasets")
    return Dataset(
        _native.Dataset.zip([_as_dataset("zip takes", data)._native for data in datasets]), *datasets
    )


def mix(datasets: Sequence[Dataset], weights: Sequence[float] | None = None) -> Dataset:
    """Interleaves datasets in proportion to their weights, by default equal, until one of them runs out."""
    natives = [_as_dataset("mix takes", data)._native for data in datasets]
    if not natives:
        raise ValueError("mix needs at least one dataset")
    return Dataset(
        _native.Dataset.mix(natives, [1.0] * len(natives) if weights is None else list(weights)), *datasets
    )


def _as_dataset(requirement: str, value: object) -> Dataset:
    if not isinstance(value, Dataset):
        raise TypeError(f"{requirement} a dataset, not {value!r}")
    return value


def _workers(num_parallel_workers: object, keywords: dict[str, Any]) -> Workers:
    # Shared memory grows as rows need it, so this hint has nothing to size.
    keywords.pop("max_rowsize", None)
    return Workers.of(num_parallel_workers, keywords.pop("python_multiprocessing", False))


def _chosen_size(function: Callable[[BatchInfo], object], epoch: int, batch: int) -> int:
    return _arguments.integer("the batch size", function(BatchInfo(epoch, batch)), 1)


def _padding(pad_info: object) -> dict[str, object]:
    if not isinstance(pad_info, Mapping):
        raise TypeError(f"pad_info must be a dict, not {pad_info!r}")
    padding: dict[str, object] = {}
    for column, entry in pad_info.items():
        if entry is not None and not (isinstance(entry, list | tuple) and len(entry) == 2):
            raise ValueError(f"pad_info[{column!r}] must be (shape, value), not {entry!r}")
        shape, value = entry or (None, None)
        if shape is not None:
            shape = [_arguments.optional_integer("an axis to pad to", axis, 1) for axis in shape]
        value = value.item() if isinstance(value, np.ndarray | np.generic) else value
        if isinstance(value, float) and not math.isfinite(value):
            value = str(value)
        padding[column] = {"shape": shape, "value": value.decode() if isinstance(value, bytes) else value}
    return padding
