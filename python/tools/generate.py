"""Writes the Python classes and the reference pages from the Rust catalog: ``make generate``."""

import importlib.util
import json
import pathlib
import re
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gallery

ROOT = pathlib.Path(__file__).parents[2]
WIDTH = 110
NOTICE = "Generated from the Rust catalog by `make generate`. Do not edit."
SCALARS = {"boolean": "bool", "integer": "int", "number": "float", "string": "str", "null": "None"}
NAMED_TYPES = {
    "Constant": "ArrayLike",
    "DType": "DTypeLike",
    "Member": "Callable[..., Any]",
    "Scalar": "Scalar",
    "Selection": "Selection",
}
ENCODERS = {"ArrayLike": "constant", "Scalar": "scalar", "Selection": "selections"}
SOURCE_KEYWORDS = [
    "num_samples: int | None = None",
    "num_parallel_workers: int | None = None",
    "shuffle: bool | Shuffle | None = None",
    "sampler: SamplerLike | None = None",
    "num_shards: int | None = None",
    "shard_id: int | None = None",
    "cache: DatasetCache | None = None",
]
SOURCE_IMPORTS = """from . import _arguments, _native, _samplers
from ._cache import DatasetCache, with_cache
from ._code import Workers
from ._dataset import MappableDataset
from ._samplers import Shuffle
from ._sources import SamplerLike"""

Json = dict[str, Any]


def paragraphs(doc: str) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in doc.split("\n\n") if paragraph.strip()]


def wrap(text: str, indent: str, hanging: str = "") -> str:
    return textwrap.fill(
        text, WIDTH - 3, initial_indent=indent, subsequent_indent=indent + hanging, break_on_hyphens=False
    )


def docstring(doc: str, heading: str, entries: list[tuple[str, str]]) -> str:
    blocks = [wrap(paragraph, "    ") for paragraph in paragraphs('"""' + doc)]
    if entries:
        lines = [wrap(f"{name}: {' '.join(paragraphs(text))}", " " * 8, "    ") for name, text in entries]
        blocks.append("\n".join([f"    {heading}:", *lines]))
    text = "\n\n".join(blocks).replace("\\", "\\\\")
    return text + ('\n    """' if "\n" in text else '"""')


def members(schema: Json) -> list[tuple[str, str]]:
    """The names and docs of an enum's members, or nothing if the schema is no enum."""
    options = schema.get("oneOf", [schema])
    names = [option.get("enum", [option["const"]] if "const" in option else []) for option in options]
    listed = [
        (name, option.get("description", ""))
        for option, group in zip(options, names, strict=True)
        for name in group
    ]
    return listed if all(names) else []


@dataclass
class Parameter:
    name: str
    annotation: str
    default: str | None
    doc: str
    is_variadic: bool = False

    def __str__(self) -> str:
        head = f"{'*' * self.is_variadic}{self.name}: {self.annotation}"
        return head + ("" if self.default is None else f" = {self.default}")


class Definition:
    """One entry of the catalog, in Python's terms."""

    def __init__(self, entry: Json) -> None:
        self.name: str = entry["name"]
        self.module: str = entry["module"]
        self.schema: Json = entry["schema"]
        self.doc: str = self.schema["description"]
        self.enums: dict[str, Json] = {}
        self.imports: set[str] = set()
        fields = [self._parameter(name, field) for name, field in self.schema.get("properties", {}).items()]
        self.parameters = sorted(fields, key=lambda field: field.default is not None or field.is_variadic)

    def _parameter(self, name: str, field: Json) -> Parameter:
        if field.get("x-variadic"):
            return Parameter(name, self._annotation(field["items"]), None, field["description"], True)
        annotation = self._annotation(field)
        # The schema has no default for a flag that JSON leaves out while it is off.
        value = field.get("default", False if annotation == "bool" else None)
        default = None if name in self.schema.get("required", ()) else self._literal(value, annotation)
        return Parameter(name, annotation, default, field["description"])

    def _annotation(self, schema: Json) -> str:
        if "$ref" in schema:
            name = schema["$ref"].rsplit("/", 1)[1]
            target = self.schema["$defs"][name]
            if name in NAMED_TYPES:
                return NAMED_TYPES[name]
            if "x-python-module" in target:
                self.imports.add(f"from .{target['x-python-module']} import {name}")
                return str(name)
            if members(target):
                self.enums[name] = target
                return str(name)
            return self._annotation(target)
        kinds = schema.get("type")
        options = schema.get("anyOf") or (
            [{**schema, "type": kind} for kind in kinds] if isinstance(kinds, list) else []
        )
        if options:
            return " | ".join(dict.fromkeys(map(self._annotation, options)))
        if kinds == "array":
            items = schema.get("prefixItems", [schema.get("items", {})])
            return f"Sequence[{' | '.join(dict.fromkeys(map(self._annotation, items)))}]"
        return "Mapping[str, Any]" if kinds == "object" else SCALARS.get(str(kinds), "Any")

    def _literal(self, value: object, annotation: str) -> str:
        if isinstance(value, list):
            return f"({', '.join(self._literal(item, '') for item in value)}{',' * (len(value) == 1)})"
        if isinstance(value, str):
            enum = annotation.split(" | ")[0]
            return f"{enum}.{value}" if enum in self.enums else json.dumps(value)
        return repr(value)

    def _checked(self, parameter: Parameter) -> str:
        """The expression that passes a parameter on. JSON cannot tell these types from strings."""
        if encoder := ENCODERS.get(parameter.annotation.removesuffix(" | None")):
            return f'_constants.{encoder}("{parameter.name}", {parameter.name})'
        if parameter.annotation in self.enums:
            return f'_arguments.member("{parameter.name}", {parameter.name}, {parameter.annotation})'
        return (
            f"_arguments.dtype_name({parameter.name})"
            if parameter.annotation == "DTypeLike"
            else parameter.name
        )

    def has_figure(self) -> bool:
        can_be_called = self.name in gallery.ARGUMENTS or not self.schema.get("required")
        return self.module == "vision" and can_be_called

    def python_class(self) -> str:
        values = [f"{p.name}={self._checked(p)}" for p in self.parameters]
        return "\n".join(
            [
                f"class {self.name}(Transform):",
                docstring(self.doc, "Args", [(p.name, p.doc) for p in self.parameters]),
                "",
                call("    def __init__", ["self", *map(str, self.parameters)], " -> None:"),
                call("        super().__init__", [json.dumps(self.name), *values], ""),
            ]
        )

    def _of_source(self, parameter: Parameter) -> Parameter:
        """A source takes its choices as strings, and its paths also as path objects."""
        annotation, default = parameter.annotation, parameter.default
        for name, schema in self.enums.items():
            choices = ", ".join(json.dumps(member) for member, _ in members(schema))
            annotation = re.sub(rf"\b{name}\b", f"Literal[{choices}]", annotation)
            default = default and re.sub(rf"^{name}\.(.*)", r'"\1"', default)
        if parameter.name.endswith(("_dir", "_file", "_files")):
            annotation = re.sub(r"\bstr\b", "_arguments.Path", annotation)
        return replace(parameter, annotation=annotation, default=default)

    def source_class(self) -> str:
        parameters = list(map(self._of_source, self.parameters))
        values = [f"{p.name}={self._checked(p)}" for p in parameters]
        return "\n".join(
            [
                f"class {self.name}(MappableDataset):",
                docstring(self.doc, "Args", [(p.name, p.doc) for p in parameters]),
                "",
                call("    def __init__", ["self", *map(str, parameters), "*", *SOURCE_KEYWORDS], " -> None:"),
                "        chosen = _samplers.select(sampler, num_samples, shuffle, num_shards, shard_id)",
                "        Workers.of(num_parallel_workers)",
                call("        step = _arguments.step", [json.dumps(self.name), *values], ""),
                "        super().__init__(with_cache(_native.Dataset.source(step), cache), chosen)",
            ]
        )

    def reference(self) -> Iterator[str]:
        yield f"## {self.name}"
        yield from paragraphs(self.doc)
        if self.has_figure():
            yield f"![{self.name} on a picture](gallery/{self.name}.png)<br>`{gallery.call(self.name)}`"
        if self.parameters:
            rows = [
                (f"`{p.name}`", f"`{p.annotation}`", f"`{p.default}`" if p.default else "required", p.doc)
                for p in self.parameters
            ]
            yield table(("Parameter", "Type", "Default", "Meaning"), rows)


def call(head: str, arguments: list[str], tail: str) -> str:
    line = f"{head}({', '.join(arguments)}){tail}"
    if len(line) <= WIDTH:
        return line
    indent = " " * (len(head) - len(head.lstrip()))
    return "\n".join(
        [f"{head}(", *(f"{indent}    {argument}," for argument in arguments), f"{indent}){tail}"]
    )


def table(heading: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> str:
    lines = [heading, ("---",) * len(heading), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in line) + " |"
        for line in lines
    )


def enum_class(name: str, schema: Json) -> str:
    values = [f"    {member} = {value}" for value, (member, _) in enumerate(members(schema))]
    aliases = [f"    {alias} = {member}" for alias, member in schema.get("x-aliases", {}).items()]
    return "\n".join(
        [
            f"class {name}(enum.IntEnum):",
            docstring(schema["description"], "Attributes", members(schema)),
            "",
            *values,
            *aliases,
        ]
    )


def enums_of(definitions: list[Definition]) -> dict[str, Json]:
    return dict(
        sorted(
            {name: schema for definition in definitions for name, schema in definition.enums.items()}.items()
        )
    )


def imported(module: str, names: list[str], body: str) -> list[str]:
    """The line that imports those of the names that are annotations or modules in the body, if any are."""
    used = [name for name in names if re.search(rf"\w: {name}\b|={name}\.", body)]
    return [f"from {module} import {', '.join(used)}"] * bool(used)


def module_text(definitions: list[Definition], names: list[str], body: str, own_imports: list[str]) -> str:
    containers = ", ".join(name for name in ("Callable", "Mapping", "Sequence") if f"{name}[" in body)
    uses_any = any("Any" in p.annotation for definition in definitions for p in definition.parameters)
    typing = ", ".join(["Any"] * uses_any + ["Literal"] * ("Literal[" in body))
    groups = [
        ["import enum"] * ("(enum.IntEnum)" in body)
        + [f"from collections.abc import {containers}"] * bool(containers)
        + [f"from typing import {typing}"] * bool(typing),
        imported("numpy.typing", ["ArrayLike", "DTypeLike"], body),
        own_imports,
    ]
    imports = "\n\n".join("\n".join(group) for group in groups if group)
    exported = "".join(
        f'    "{name}",\n' for name in sorted(names, key=lambda name: (not name.isupper(), name))
    )
    return f'"""{NOTICE}"""\n\n{imports}\n\n__all__ = [\n{exported}]\n\n\n{body}\n'


def transform_module(definitions: list[Definition]) -> str:
    enums = enums_of(definitions)
    classes = [enum_class(*item) for item in enums.items()] + [
        definition.python_class() for definition in definitions
    ]
    body = "\n\n\n".join(classes)
    imports = [
        *imported("..", ["_arguments", "_constants"], body),
        *imported(".._constants", ["Scalar", "Selection"], body),
        "from .._transform import Transform",
        *sorted({line for definition in definitions for line in definition.imports}),
    ]
    return module_text(definitions, [*enums, *(definition.name for definition in definitions)], body, imports)


def source_module(definitions: list[Definition]) -> str:
    if not definitions:
        return f'"""{NOTICE}"""\n\n# Each source has a class of its own so far.\n__all__: list[str] = []\n'
    body = "\n\n\n".join(definition.source_class() for definition in definitions)
    return module_text(definitions, [definition.name for definition in definitions], body, [SOURCE_IMPORTS])


def without_class(sources: list[Definition]) -> list[Definition]:
    """Those for which the package has no class of its own, as it does where MindSpore sets the signature."""
    files = [path for path in (ROOT / "python/forebay").glob("*.py") if path.stem != "_generated"]
    code = "".join(path.read_text(encoding="utf-8") for path in files)
    return [source for source in sources if f"\nclass {source.name}(" not in code]


def reference_page(module: str, definitions: list[Definition]) -> str:
    usage = (
        "A source has these parameters in Rust and in [pipeline JSON](../pipelines.md). In Python it also "
        "takes the sampling keywords of [the guide](../guide.md)."
        if module == "sources"
        else "A transform has these parameters in Python, as the fields of its Rust struct, and in "
        "[pipeline JSON](../pipelines.md)."
    )
    blocks = [f"<!-- {NOTICE} -->", f"# Reference: {module}", usage]
    blocks += [gallery.LEGEND] * (module == "vision")
    for definition in definitions:
        blocks += definition.reference()
    for name, schema in enums_of(definitions).items():
        rows = [(f"`{member}`", doc) for member, doc in members(schema)]
        blocks += [f"## {name}", *paragraphs(schema["description"]), table(("Value", "Meaning"), rows)]
    return "\n\n".join(blocks) + "\n"


def catalog() -> Any:
    # The package itself cannot be imported while its generated files are missing or stale.
    spec = importlib.util.spec_from_file_location("_native", ROOT / "python/forebay/_native.abi3.so")
    assert spec is not None
    native = sys.modules.get("forebay._native") or importlib.util.module_from_spec(spec)
    if not hasattr(native, "definitions") and spec.loader is not None:
        spec.loader.exec_module(native)
    return json.loads(native.definitions())


def generated_files() -> dict[pathlib.Path, str]:
    modules: dict[str, list[Definition]] = {}
    for definition in sorted(map(Definition, catalog()), key=lambda definition: definition.name):
        modules.setdefault(definition.module, []).append(definition)
    classes = {module: definitions for module, definitions in modules.items() if module != "sources"}
    files = {
        ROOT / "python/forebay" / module / "_generated.py": transform_module(entries)
        for module, entries in classes.items()
    }
    files[ROOT / "python/forebay/_generated.py"] = source_module(without_class(modules["sources"]))
    return files | {ROOT / f"docs/reference/{item[0]}.md": reference_page(*item) for item in modules.items()}


def illustrated() -> list[str]:
    return sorted(definition.name for definition in map(Definition, catalog()) if definition.has_figure())


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
    sys.path.insert(0, str(ROOT / "python"))
    gallery.write(illustrated())
