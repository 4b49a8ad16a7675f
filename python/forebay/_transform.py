"""What the generated transform classes have in common."""

import functools
import itertools
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from . import _arguments, _native, _pil
from ._constants import Encoded

Function = TypeVar("Function", bound=Callable[..., Any])
Self = TypeVar("Self", bound="Transform")


class Transform:
    """A native transform. Give it to ``map``, or call it on arrays."""

    def __init__(self, name: str, /, **parameters: object) -> None:
        self._members: list[Any] = []
        marked = {
            key: _mark_members(f"{name}: {key}", value, self._members) for key, value in parameters.items()
        }
        self._definition = (name, _arguments.to_json(marked))
        self._build()
        self._parameters = {
            key: value.given if isinstance(value, Encoded) else value for key, value in parameters.items()
        }

    def _build(self) -> None:
        # The native transform holds Python code weakly, so this list keeps it alive.
        self._native_members = [
            member._native
            if is_native(member)
            else _native.Code(name_of(member), _pil.Marking(member), 1, 1, None)
            for member in self._members
        ]
        self._native = _native.Transform(*self._definition, self._native_members)
        self._holds_code = not all(map(is_native, self._members))
        self._chain = _chain(self._members) if self._holds_code and self._definition[0] == "Compose" else None

    def device(self: Self, device_target: _arguments.Names = "CPU") -> Self:
        """Runs this transform on a back end, or on the first of several that takes it, or else on the CPU.

        Returns the transform itself. Pipelines that hold it already do not change.
        """
        name, parameters = self._definition
        if not is_native(self):
            raise ValueError(f"{name} holds Python code, so it has no device; choose those of its members")
        parameters = _arguments.to_json(json.loads(parameters) | {"device": device_target})
        self._native = _native.Transform(name, parameters, self._native_members)
        self._definition = (name, parameters)
        return self

    def __call__(self, *inputs: object) -> Any:
        """Transforms one sample now. Within a pipeline's Python code, random draws are that sample's."""
        if self._chain:
            return self._chain(*inputs)
        if len(inputs) == 1 and type(inputs[0]) is np.ndarray:
            outputs = self._native.apply(inputs)
        elif len(inputs) == 1 and _pil.has_other_mode(inputs[0]):
            return self._on_other_mode(inputs[0])
        else:
            outputs = self._native.apply(_pil.marked(inputs))
        if self._parameters.get("inplace") and isinstance(inputs[0], np.ndarray):
            inputs[0][...] = outputs[0]
            return inputs[0]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _on_other_mode(self, image: Any) -> Any:
        """An array cannot carry such a mode. Pillow moves an image of indices as a class mask."""
        name = self._definition[0]
        if name == "ToTensor" and image.mode == "1":
            return self(image.convert("L"))
        if name in ("ToNumpy", "ToTensor", "ToType", "TypeCast"):
            return self(np.asarray(image))
        if name == "Compose":
            return Chain(tuple(self._members))(image)
        twin = self._native.for_masks()
        if twin is None or not (_pil.is_indexed(image) and _only_moves(self)):
            raise TypeError(f"{name} cannot take a PIL image of mode {image.mode}; convert it to RGB first")
        return _pil.like(image, twin.apply([_pil.indices(image)])[0])

    def __getattr__(self, name: str) -> Any:
        parameters = self.__dict__.get("_parameters", {})
        # Looking again raises the error that led here, with its own message.
        return parameters[name] if name in parameters else super().__getattribute__(name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dict__.get("_parameters", ()):
            raise AttributeError(f"{name} is fixed once a {type(self).__name__} is made; make a new one")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={value!r}" for name, value in self._parameters.items())
        return f"{type(self).__name__}({parameters})"

    def __getstate__(self) -> dict[str, Any]:
        built = ("_native", "_native_members", "_chain")
        return {name: value for name, value in self.__dict__.items() if name not in built}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._build()


def is_native(operation: object) -> bool:
    """Whether it runs without Python. A subclass with a ``__call__`` of its own does not."""
    if not isinstance(operation, Transform) or type(operation).__call__ is not Transform.__call__:
        return False
    return not operation._holds_code


def _only_moves(transform: Transform) -> bool:
    """Whether its twin for class masks leaves nothing out."""
    if transform._definition[0] in ("AutoAugment", "RandAugment", "TrivialAugmentWide"):
        return False
    return transform._native.for_masks() is not None and all(map(_only_moves, transform._members))


def name_of(function: object) -> str:
    """A name that is the same in every process, since states record it."""
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def not_random(func: Function) -> Function:
    """Returns ``func``. A cache takes any callable that does not draw from ``forebay.rng()``."""
    return func


def _mark_members(label: str, value: object, members: list[Any]) -> object:
    """A parameter with its transforms and callables moved to ``members``."""
    if isinstance(value, Encoded):
        return value.json
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{label} must be finite, not {value}")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise ValueError(f"{label} must fit in 64 bits, not {value}")
    if isinstance(value, list | tuple):
        return [_mark_members(label, item, members) for item in value]
    if isinstance(value, type) and issubclass(value, Transform):
        raise TypeError(f"{value.__name__} is a class; give an instance, as in {value.__name__}()")
    if not callable(value):
        return value
    members.append(value)
    return {"given": len(members) - 1}


@dataclass(frozen=True)
class Chain:
    """Callables in turn. They hand each other any Python values, and several as a tuple."""

    functions: tuple[Callable[..., Any], ...]

    def __call__(self, *values: Any) -> Any:
        result: Any = values
        for function in self.functions:
            result = function(*result) if isinstance(result, tuple) else function(result)
        return result


def _chain(members: list[Any]) -> Chain:
    """The members in turn, with each run of native ones fused."""
    functions: list[Callable[..., Any]] = []
    for native, run in itertools.groupby(members, is_native):
        listed = list(run)
        functions += [Transform("Compose", transforms=listed)] if native else listed
    return Chain(tuple(functions))
