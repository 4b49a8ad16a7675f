"""Converters for MNIST, CIFAR and ImageNet."""

import os
import pathlib
import pickle
import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .. import _labelled, _native, _records
from .._arguments import Path, step
from .._dataset import Dataset
from ._writer import Converter, Row, Status, check_destination, write_sets

_BYTES, _INT64 = {"type": "bytes"}, {"type": "int64"}


def _png(pixels: NDArray[np.uint8]) -> bytes:
    """A PNG file of an HWC image with one channel or three."""
    height, width, channels = pixels.shape
    # Each line starts with the number of its filter, which is none.
    lines = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBBBBB", width, height, 8, 0 if channels == 1 else 2, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(lines.tobytes()), b"IEND")
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _folder(name: str, path: Path) -> pathlib.Path:
    if not isinstance(path, str | os.PathLike) or not os.path.isdir(path):
        raise ValueError(f"{name} must be a folder, unlike {path!r}")
    return pathlib.Path(path)


class MnistToMR(Converter):
    """Writes MNIST as ``{destination}_train.mindrecord`` and ``{destination}_test.mindrecord``.

    The fields are ``data``, a PNG file, and ``label``. ``source`` is the folder of the four IDX files.
    """

    def __init__(self, source: Path, destination: Path, partition_number: int = 1) -> None:
        check_destination(destination, partition_number)
        self.source, self.destination = _folder("source", source), os.fspath(destination)
        self.partition_number = partition_number

    def transform(self) -> None:
        sets = (
            (f"{self.destination}_{usage}.mindrecord", "mnist_schema", self._rows(usage))
            for usage in ("train", "test")
        )
        write_sets(self.partition_number, {"label": _INT64, "data": _BYTES}, ["label"], *sets)

    def _rows(self, usage: str) -> Iterator[Row]:
        for image, label in _labelled.MnistDataset(self.source, usage, shuffle=False):
            yield {"data": _png(image), "label": label}


class _Inert:
    """Stands in for an array or a dtype of NumPy's, and only keeps what the pickle says of it."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: object) -> None:
        self.arguments = arguments

    def __setstate__(self, state: object) -> None:
        self.state = state


class _PlainUnpickler(pickle.Unpickler):
    """Builds plain values alone. No function that a file names is ever imported or called."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):
            # This is how Python 3 spells bytes in protocol 2.
            return lambda text, _: str.encode(text, "latin-1")
        if module.partition(".")[0] == "numpy" and name in (
            "_reconstruct",
            "_frombuffer",
            "ndarray",
            "dtype",
        ):
            # A class of its own each time, as a pickle can set attributes on what it gets.
            return type(name, (_Inert,), {})
        raise pickle.UnpicklingError(f"it names {module}.{name}, which CIFAR's files do not")


def _cifar_pixels(array: _Inert) -> NDArray[np.uint8]:
    if array.state is None:
        raw, dtype, shape, order = array.arguments[:4]
    else:
        _, shape, dtype, is_fortran, raw = array.state
        order = "F" if is_fortran else "C"
    if dtype.arguments[0] not in ("u1", b"u1") or len(shape) != 2 or shape[1] != 3 * 32 * 32:
        raise ValueError("its data is not uint8 with 3,072 values a row")
    planes = np.frombuffer(raw, np.uint8).reshape(shape, order=order).reshape(-1, 3, 32, 32)
    return planes.transpose(0, 2, 3, 1)


class _CifarToMR(Converter):
    _unpacked: ClassVar[str]
    _file_patterns: ClassVar[tuple[str, str]]
    _labels: ClassVar[tuple[str, ...]]

    def __init__(self, source: Path, destination: Path) -> None:
        check_destination(destination)
        folder = _folder("source", source)
        self.source = folder / self._unpacked if (folder / self._unpacked).is_dir() else folder
        self.destination = os.fspath(destination)
        self._train, self._test = map(self._files, self._file_patterns)

    def _files(self, pattern: str) -> list[pathlib.Path]:
        files = sorted(path for path in self.source.iterdir() if re.fullmatch(pattern, path.name))
        if not files:
            raise ValueError(
                f"{self.source} has no file named {pattern}; this needs CIFAR's Python version, unpacked"
            )
        return files

    def transform(self, fields: Sequence[str] | None = None) -> None:
        """Writes the files. ``fields`` names those to index: by default all but ``data``."""
        if fields is not None and not isinstance(fields, list | tuple):
            raise ValueError(f"fields must be a list of names, not {fields!r}")
        write_sets(
            1,
            {"id": _INT64, "data": _BYTES} | dict.fromkeys(self._labels, _INT64),
            fields,
            (self.destination, "img_train", self._rows(self._train)),
            (f"{self.destination}_test", "img_test", self._rows(self._test)),
        )

    def run(self, fields: Sequence[str] | None = None) -> Status:
        """``transform``, with a status."""
        return super().run(fields)

    def _rows(self, files: list[pathlib.Path]) -> Iterator[Row]:
        samples = (sample for file in files for sample in self._samples(file))
        for nth, (image, *labels) in enumerate(samples):
            yield {"id": nth, "data": _png(image), **dict(zip(self._labels, labels, strict=True))}

    def _samples(self, path: pathlib.Path) -> list[tuple[Any, ...]]:
        with path.open("rb") as file:
            try:
                loaded = _PlainUnpickler(file, encoding="bytes").load()
                batch = {os.fsdecode(key): value for key, value in loaded.items()}
                labels = (batch[f"{name}s"] for name in self._labels)
                return list(zip(_cifar_pixels(batch["data"]), *labels, strict=True))
            # A damaged pickle can raise almost anything.
            except Exception as error:
                raise RuntimeError(f"{path} is not a whole CIFAR batch: {error!r}") from error


class Cifar10ToMR(_CifarToMR):
    """Writes CIFAR-10's Python version as ``{destination}`` and ``{destination}_test``.

    The fields are ``data``, a PNG file, ``id`` and ``label``. The pickles cannot run code.
    """

    _unpacked = "cifar-10-batches-py"
    _file_patterns = (r"data_batch_\d", "test_batch")
    _labels = ("label",)


class Cifar100ToMR(_CifarToMR):
    """Writes CIFAR-100's Python version as ``{destination}`` and ``{destination}_test``.

    The fields are ``data``, a PNG file, ``id``, ``fine_label`` and ``coarse_label``.
    The pickles cannot run code.
    """

    _unpacked = "cifar-100-python"
    _file_patterns = ("train", "test")
    _labels = ("fine_label", "coarse_label")


class ImageNetToMR(Converter):
    """Writes the JPEG files of a folder of classes, with the fields ``file_name``, ``image`` and ``label``.

    Each line of ``map_file`` has the name of a class's folder, a space and its label.
    """

    def __init__(self, map_file: Path, image_dir: Path, destination: Path, partition_number: int = 1) -> None:
        check_destination(destination, partition_number)
        if not isinstance(map_file, str | os.PathLike) or not os.path.isfile(map_file):
            raise ValueError(f"map_file must be a file, unlike {map_file!r}")
        self.map_file, self.image_dir = map_file, _folder("image_dir", image_dir)
        self.destination, self.partition_number = os.fspath(destination), partition_number

    def transform(self) -> None:
        fields = {"file_name": {"type": "string"}, "image": _BYTES, "label": {"type": "int32"}}
        rows = self._rows(self._labels())
        write_sets(
            self.partition_number, fields, ["label", "file_name"], (self.destination, "imagenet_schema", rows)
        )

    def _labels(self) -> dict[str, int]:
        labels: dict[str, int] = {}
        for (text,) in _records.TextFileDataset(self.map_file, shuffle=False):
            line = str(text).strip()
            entry = re.fullmatch(r"(.*\S)\s+(-?[0-9]+)", line)
            if entry is None:
                if line:
                    raise ValueError(f"{self.map_file}: {line!r} is not a folder's name, a space and a label")
            elif labels.setdefault(entry[1], int(entry[2])) != int(entry[2]):
                raise ValueError(f"{self.map_file} gives {entry[1]!r} two labels")
        if not labels:
            raise ValueError(f"{self.map_file} names no class")
        return labels

    def _rows(self, labels: dict[str, int]) -> Iterator[Row]:
        options = {"extensions": ["jpg", "jpeg"], "class_indexing": labels, "paths": True}
        files = Dataset(
            _native.Dataset.source(step("ImageFolderDataset", dataset_dir=self.image_dir, **options))
        )
        for cell, label in files:
            path = pathlib.Path(os.fsdecode(cell.item()))
            name = self.image_dir / path.relative_to(self.image_dir.absolute())
            yield {"file_name": str(name), "image": path.read_bytes(), "label": label}
