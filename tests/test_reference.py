"""Every public name is in the reference, and its docstring explains each of its parameters."""

import inspect
import re
import typing
from importlib import import_module
from pathlib import Path

import attrs
import pytest

import ftree

DOCS = Path(__file__).parents[1] / "docs"
SUBMODULES = [name for name in dir(ftree) if inspect.ismodule(getattr(ftree, name))]
MODULES = [ftree, *(import_module(f"ftree.{name}") for name in SUBMODULES)]
CALLABLES = {
    f"{module.__name__}.{name}": value
    for module in MODULES
    for name in module.__all__
    if inspect.isfunction(value := getattr(module, name)) or inspect.isclass(value)
}
SECTION = re.compile(r"^(?:Args|Keyword Args|Attributes):\n((?: {4}.*\n?)+)", re.M)
ENTRY = re.compile(r"^ {4}\*{0,2}(\w+): \S", re.M)


def listed(page):
    return re.findall(r"^::: ftree\.(\w+)$", (DOCS / page).read_text("utf-8"), re.M)


def parameters(value):
    """Return the names in the signature, and those that a typed `**keywords` stands for."""
    if typing.Protocol in getattr(value, "__bases__", ()):
        return set()
    found = inspect.signature(value).parameters
    names = set(found)
    for parameter in found.values():
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            names.update(typing.get_args(parameter.annotation)[0].__annotations__)
    return names


def private_fields(value):
    fields = attrs.fields(value) if attrs.has(value) else ()
    return {field.alias for field in fields if field.name.startswith("_")}


def explained(value):
    sections = SECTION.findall(inspect.cleandoc(value.__doc__))
    return {name for section in sections for name in ENTRY.findall(section)}


def test_the_reference_lists_each_top_level_name_once():
    assert sorted(listed("reference.md")) == sorted(set(ftree.__all__) - set(SUBMODULES))


def test_the_reference_lists_each_module():
    assert sorted(listed("modules.md")) == SUBMODULES


@pytest.mark.parametrize("name", CALLABLES)
def test_a_docstring_explains_each_parameter_and_no_other(name):
    value = CALLABLES[name]
    assert value.__doc__
    properties = set(dir(value)) if inspect.isclass(value) else set()
    assert explained(value) - properties <= parameters(value)
    assert parameters(value) - private_fields(value) <= explained(value)
