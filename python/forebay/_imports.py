"""Imports by MindSpore's module paths. Each leads to the module that has its names here, or says why not."""

import functools
import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from ._absent import absent_from

_ENGINE = (
    "cache_client datasets datasets_standard_format datasets_text datasets_user_defined datasets_vision "
    "iterators samplers serializer_deserializer"
)
# Each of MindSpore's inner modules, and the one that has its names here.
_HOMES = {
    "forebay.callback": "forebay",
    "forebay.engine": "forebay",
    **{f"forebay.engine.{name}": "forebay" for name in _ENGINE.split()},
    "forebay.samplers": "forebay",
    "forebay.text.transforms": "forebay.text",
    "forebay.text.utils": "forebay.text",
    "forebay.transforms.transforms": "forebay.transforms",
    "forebay.vision.transforms": "forebay.vision",
    "forebay.vision.utils": "forebay.vision",
}


def explain_names(*modules: ModuleType) -> None:
    """Gives these modules MindSpore's inner modules, and a message for each name that they lack."""
    for module in modules:
        vars(module)["__getattr__"] = functools.partial(_missing_attribute, module.__name__)
        # `from module import name` drops an AttributeError's message. Only of a package does it then try
        # the name as a module, which reaches the finder.
        vars(module).setdefault("__path__", [])
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)


def _message(module: str, name: str) -> str | None:
    return absent_from(_HOMES.get(module, module)).get(name)


def _missing_attribute(module: str, name: str) -> ModuleType:
    if f"{module}.{name}" in _HOMES:
        return importlib.import_module(f"{module}.{name}")
    raise AttributeError(_message(module, name) or f"module {module!r} has no attribute {name!r}")


class _Finder:
    """The last on ``sys.meta_path``, so it is asked only for what has no file."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        if fullname in _HOMES:
            return ModuleSpec(fullname, self, is_package=True)  # type: ignore[arg-type]
        module, _, name = fullname.rpartition(".")
        if fullname.startswith("forebay.") and (message := _message(module, name)):
            # With a `name`, `from ... import` would replace this error by its own.
            raise ModuleNotFoundError(message)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        home = vars(sys.modules[_HOMES[module.__name__]])
        vars(module).update({name: value for name, value in home.items() if not name.startswith("_")})
        explain_names(module)


_FINDER = _Finder()
