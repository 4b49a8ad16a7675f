"""Each public name of MindSpore's data API has a compatible signature, or a line in the migration page."""

import enum
import importlib
import inspect
import pkgutil
import re

import mindspore
import numpy as np
import pytest

import forebay.mindrecord
from helpers import ROOT

PAGE = (ROOT / "docs/migration-mindspore.md").read_text(encoding="utf-8").partition("## What is absent")[2]
# The advice for each owner and name.
ABSENT = {
    (owner, name): advice.replace("`", "")
    for owners, names, advice in re.findall(r"^\| (`.*) \| (.*) \| (.*) \|$", PAGE, re.M)
    for owner in re.findall(r"`(.*?)`", owners)
    for name in re.findall(r"`(.*?)`", names)
}
UNCONSTRUCTED = re.findall(r"`(\w+)`", re.search(r"constructors of (.*?):", PAGE, re.S)[1])
# MindSpore's modules, and the module that the page lists their names under.
MODULES = {
    "dataset": "forebay",
    "dataset.callback": "forebay",
    "dataset.engine": "forebay",
    "dataset.core.config": "forebay.config",
    "dataset.text": "forebay.text",
    "dataset.text.transforms": "forebay.text",
    "dataset.text.utils": "forebay.text",
    "dataset.transforms": "forebay.transforms",
    "dataset.transforms.transforms": "forebay.transforms",
    "dataset.vision": "forebay.vision",
    "dataset.vision.transforms": "forebay.vision",
    "dataset.vision.utils": "forebay.vision",
    "mindrecord": "forebay.mindrecord",
}


def ported(path):
    return re.sub(r"^(dataset(\.core(?=\.config))?|(?=mindrecord))\.?", "forebay.", path).rstrip(".")


def public_names(module):
    """Its `__all__`, or else what it defines. Programs also use the classes that `dataset` leaves out."""
    declared = getattr(module, "__all__", None)
    defined = [
        name
        for name, value in vars(module).items()
        if inspect.isclass(value) or (inspect.isfunction(value) and declared is None)
        if value.__module__.startswith(module.__name__) and "validators" not in value.__module__
    ]
    names = {*(declared or ()), *(defined if declared is None or module is mindspore.dataset else ())}
    return sorted(name for name in names if not name.startswith("_"))


def walk():
    """The owner, the name, and the object in MindSpore and in forebay, or None, of each public name."""
    for path, owner in MODULES.items():
        theirs, ours = importlib.import_module(f"mindspore.{path}"), importlib.import_module(ported(path))
        for name in public_names(theirs):
            yield owner, name, getattr(theirs, name), getattr(ours, name, None)


NAMES = list(walk())
CLASSES = {ours: theirs for _, _, theirs, ours in NAMES if inspect.isclass(theirs) and ours is not None}


def plain(default):
    if isinstance(default, mindspore.Type):
        default = mindspore.dtype_to_nptype(default)
    if isinstance(default, type) and issubclass(default, np.generic):
        return np.dtype(default).name
    return (type(default).__name__, default.name) if isinstance(default, enum.Enum) else default


def mismatch(ours, theirs):
    """Why a call that suits `theirs` may not suit `ours`, if it may not."""
    try:
        wanted = list(inspect.signature(theirs).parameters.values())
    except ValueError:
        # A constructor that pybind11 made has no signature to read.
        return None
    found = list(inspect.signature(ours).parameters.values())
    for own, other in zip(found, wanted, strict=False):
        is_same_default = other.default is other.empty or plain(own.default) == plain(other.default)
        if (own.name, own.kind) != (other.name, other.kind) or not is_same_default:
            return f"{own} is {other} in MindSpore"
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    required = [own for own in found[len(wanted) :] if own.default is own.empty and own.kind not in variadic]
    return [str(parameter) for parameter in wanted[len(found) :] + required] or None


def public_members(kind):
    if isinstance(kind, enum.EnumMeta):
        return {*kind.__members__, *(name for name in vars(kind) if not name.startswith("_"))}
    return {name for name in dir(kind) if not name.startswith("_")}


def is_a(kind, owner):
    return any(base.__name__ == owner for base in kind.__mro__)


def test_the_comparison_tells_signatures_apart():
    def theirs(a, b=1): ...

    assert not mismatch(lambda a, b=1, c=2, *, d=3: None, theirs)
    others = [lambda a: 0, lambda b, a=1: 0, lambda a, b=2: 0, lambda a, b: 0, lambda a, *, b=1: 0]
    assert all(mismatch(other, theirs) for other in [*others, lambda a, b=1, *, c: 0])


def test_each_name_is_there_or_listed():
    assert len(NAMES) > 500
    assert {(owner, name) for owner, name, _, ours in NAMES if ours is None} - ABSENT.keys() == set()


@pytest.mark.parametrize(
    "path", ["dataset", *(f"dataset.{it}" for it in ("text", "transforms", "vision")), "mindrecord"]
)
def test_each_inner_module_is_there_or_listed(path):
    names = {it.name for it in pkgutil.iter_modules(importlib.import_module(f"mindspore.{path}").__path__)}
    for name in names - {"validators"} - {name for owner, name in ABSENT if owner == ported(path)}:
        module = importlib.import_module(f"{ported(path)}.{name}")
        assert getattr(importlib.import_module(ported(path)), name) is module


def test_functions_and_constructors_take_mindspores_calls():
    faults = {
        name: fault
        for _, name, theirs, ours in NAMES
        if ours is not None and callable(theirs) and not isinstance(theirs, enum.EnumMeta)
        if name not in UNCONSTRUCTED and (fault := mismatch(ours, theirs))
    }
    assert faults == {}


def test_each_member_of_a_class_is_compatible_or_listed():
    faults = {}
    for ours, theirs in CLASSES.items():
        listed = {name for owner, name in ABSENT if is_a(ours, owner)}
        for name in public_members(theirs) - listed:
            if not hasattr(ours, name):
                faults[ours.__name__, name] = "missing"
            elif callable(member := getattr(theirs, name)) and (
                fault := mismatch(getattr(ours, name), member)
            ):
                faults[ours.__name__, name] = fault
    assert len(CLASSES) > 150
    assert faults == {}


def test_enum_members_have_mindspores_values_unless_the_page_says_otherwise():
    def values(kind):
        return {name: member.value for name, member in kind.__members__.items()}

    enums = {ours: theirs for ours, theirs in CLASSES.items() if isinstance(ours, enum.EnumMeta)}
    others = {
        ours.__name__ for ours, theirs in enums.items() if values(theirs).items() - values(ours).items()
    }
    assert others == {"AutoAugmentPolicy", "Border"}


def test_a_listed_name_is_absent_and_raises_the_pages_advice():
    assert len(ABSENT) > 100
    for (owner, name), advice in ABSENT.items():
        message = rf"(?i)^forebay does not have MindSpore's (\w+\.)?{name}; use {re.escape(advice)}$"
        if owner.startswith("forebay"):
            holders = [importlib.import_module(owner)]
            for statement in (f"from {owner} import {name}", f"import {owner}.{name}"):
                with pytest.raises(ImportError, match=message):
                    exec(statement)
        else:
            kinds = [kind for kind in CLASSES if is_a(kind, owner)]
            if owner == "Enum":
                holders = [next(iter(kind)) for kind in kinds if hasattr(CLASSES[kind], name)]
            else:
                holders = [*kinds, *(object.__new__(kind) for kind in kinds)]
        assert holders, owner
        for holder in holders:
            with pytest.raises(AttributeError, match=message):
                getattr(holder, name)


@pytest.mark.parametrize("name", UNCONSTRUCTED)
def test_a_listed_constructor_says_what_to_use(name):
    for keywords in ({}, {"num_parallel_workers": 2}):
        with pytest.raises(TypeError, match=f"forebay does not have MindSpore's constructor of {name}; use"):
            getattr(forebay, name)(**keywords)
