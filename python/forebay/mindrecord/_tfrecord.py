"""The converter for TFRecord."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _arguments, _records
from .._arguments import Path
from .._schema import Schema
from ._writer import Converter, check_destination, check_source, write_sets


class TFRecordToMR(Converter):
    """Writes the ``Example`` messages of a TFRecord file. It does not import TensorFlow.

    Args:
        feature_dict: For each feature a ``tf.io.FixedLenFeature``, or anything with its ``shape`` and
            ``dtype``. A ``/`` in a name becomes ``_``.
        bytes_fields: The string features that hold bytes, and not text.
    """

    def __init__(
        self,
        source: Path,
        destination: Path,
        feature_dict: Mapping[str, Any],
        bytes_fields: Sequence[str] | None = None,
    ) -> None:
        check_destination(destination)
        if not isinstance(feature_dict, Mapping) or not feature_dict:
            raise ValueError(f"feature_dict must be a dict of features, not {feature_dict!r}")
        if bytes_fields is not None and not isinstance(bytes_fields, list | tuple):
            raise ValueError(f"bytes_fields must be a list of names, not {bytes_fields!r}")
        self.source, self.destination = check_source(source), os.fspath(destination)
        self._features = {name: _field(name, feature) for name, feature in feature_dict.items()}
        for name in bytes_fields or ():
            if self._features.get(name, {}).get("type") not in ("string", "bytes"):
                raise ValueError(f"{name!r} of bytes_fields is no string feature of feature_dict")
            self._features[name] = {"type": "bytes"}
        self._fields = {name.replace("/", "_"): field for name, field in self._features.items()}
        if len(self._fields) < len(self._features):
            raise ValueError("two features have the same name once / is replaced by _")

    def transform(self) -> None:
        schema = Schema()
        for name, field in self._features.items():
            schema.add_column(name, field["type"], field.get("shape", []))
        examples = _records.TFRecordDataset(self.source, schema, list(self._features), shuffle=False)
        rows = (dict(zip(self._fields, row, strict=True)) for row in examples)
        write_sets(1, self._fields, None, (self.destination, "TFRecord to MindRecord", rows))


def _field(name: str, feature: Any) -> dict[str, Any]:
    if not hasattr(feature, "shape") or hasattr(feature, "allow_missing"):
        raise ValueError(f"feature {name!r} must be a FixedLenFeature, not {feature!r}")
    if getattr(feature, "default_value", None) is not None:
        raise ValueError(
            f"feature {name!r} has a default_value, which is not supported; every record must have it"
        )
    kind = _arguments.dtype_name(getattr(feature.dtype, "name", feature.dtype))
    shape = [int(axis) for axis in feature.shape]
    if kind == "str" and not shape:
        return {"type": "string"}
    if kind not in ("int64", "float32"):
        raise ValueError(f"feature {name!r} must be int64, float32 or a single string, not {kind}{shape}")
    return {"type": kind, "shape": shape} if shape else {"type": kind}
