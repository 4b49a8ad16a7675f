"""A data pipeline engine that feeds ML training, with the names of ``mindspore.dataset``.

A dataset is a source followed by steps, each of which returns a new dataset. Iterating one compiles it and
runs it on a pool of native threads. The rows depend on the pipeline, the data and the seed alone, and
``state_dict()`` resumes them exactly.
"""

import sys as _sys
from enum import EnumMeta as _EnumMeta

from . import _absent, _generated, _imports, _transform, config, text, transforms, vision
from ._cache import DatasetCache
from ._callbacks import DSCallback, WaitedDSCallback
from ._code import BatchInfo, rng
from ._columnar import ArrowDataset, ParquetDataset
from ._dataset import BatchDataset, Dataset, MappableDataset, RepeatDataset, mix, zip
from ._generated import *  # noqa: F403
from ._generator import GeneratorDataset
from ._iterators import DictIterator, TupleIterator
from ._labelled import (
    AlbumDataset,
    CelebADataset,
    Cifar10Dataset,
    Cifar100Dataset,
    CocoDataset,
    FashionMnistDataset,
    KMnistDataset,
    ManifestDataset,
    MnistDataset,
    VOCDataset,
)
from ._mind import MindDataset
from ._native import __version__
from ._profile import Profile
from ._records import CLUEDataset, CSVDataset, JsonLinesDataset, TarDataset, TextFileDataset, TFRecordDataset
from ._samplers import (
    DistributedSampler,
    PKSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    Shuffle,
    SubsetRandomSampler,
    SubsetSampler,
    WeightedRandomSampler,
)
from ._schema import Schema
from ._serialize import compare, deserialize, serialize, show
from ._sources import ImageFolderDataset, NumpySlicesDataset, PaddedDataset, RandomDataset
from .config import ErrorSamplesMode

__all__ = [
    "AlbumDataset",
    "ArrowDataset",
    "BatchDataset",
    "BatchInfo",
    "CLUEDataset",
    "CSVDataset",
    "CelebADataset",
    "Cifar10Dataset",
    "Cifar100Dataset",
    "CocoDataset",
    "DSCallback",
    "Dataset",
    "DatasetCache",
    "DictIterator",
    "DistributedSampler",
    "ErrorSamplesMode",
    "FashionMnistDataset",
    "GeneratorDataset",
    "ImageFolderDataset",
    "JsonLinesDataset",
    "KMnistDataset",
    "ManifestDataset",
    "MappableDataset",
    "MindDataset",
    "MnistDataset",
    "NumpySlicesDataset",
    "PKSampler",
    "PaddedDataset",
    "ParquetDataset",
    "Profile",
    "RandomDataset",
    "RandomSampler",
    "RepeatDataset",
    "Sampler",
    "Schema",
    "SequentialSampler",
    "Shuffle",
    "SubsetRandomSampler",
    "SubsetSampler",
    "TFRecordDataset",
    "TarDataset",
    "TextFileDataset",
    "TupleIterator",
    "VOCDataset",
    "WaitedDSCallback",
    "WeightedRandomSampler",
    "__version__",
    "compare",
    "config",
    "deserialize",
    "mix",
    "rng",
    "serialize",
    "show",
    "text",
    "transforms",
    "vision",
    "zip",
]
__all__ += _generated.__all__

_imports.explain_names(_sys.modules[__name__], config, text, transforms, vision)
_absent.explain_members(
    Dataset,
    TupleIterator,
    DictIterator,
    Sampler,
    Schema,
    DSCallback,
    WaitedDSCallback,
    _transform.Transform,
    text.PythonTokenizer,
    *(kind for kind in vars(vision).values() if isinstance(kind, _EnumMeta)),
)
