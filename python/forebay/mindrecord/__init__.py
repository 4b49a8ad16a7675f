"""Writing and browsing MindRecord files, with the names of ``mindspore.mindrecord``.

To train from such files, use ``forebay.MindDataset``.
"""

import sys as _sys

from .. import _absent, _imports
from ._csv import CsvToMR
from ._encryption import set_dec_mode, set_enc_key, set_enc_mode
from ._images import Cifar10ToMR, Cifar100ToMR, ImageNetToMR, MnistToMR
from ._readers import FileReader, MindPage
from ._tfrecord import TFRecordToMR
from ._writer import FAILED, SUCCESS, FileWriter

__all__ = [
    "FAILED",
    "SUCCESS",
    "Cifar10ToMR",
    "Cifar100ToMR",
    "CsvToMR",
    "FileReader",
    "FileWriter",
    "ImageNetToMR",
    "MindPage",
    "MnistToMR",
    "TFRecordToMR",
    "set_dec_mode",
    "set_enc_key",
    "set_enc_mode",
]

_imports.explain_names(_sys.modules[__name__])
_absent.explain_members(FileWriter, TFRecordToMR)
