"""Imports point only down the layers."""

import re
from pathlib import Path

import pytest

import acl

LAYERS = ["core", "runtime", "plan", "kernels", "ops", "functions", "graph", "cli"]
PACKAGE = Path(acl.__file__).parent
_IMPORT = re.compile(r"^\s*(?:from (acl\S*|\.\S*) c?import (\([^)]*\)|.*)|c?import (acl\b\S*))", re.MULTILINE)


def imported_layers(source):
    """Anything else in the package, and any relative import, counts as the top layer."""
    for module, names, plain in _IMPORT.findall(source):
        targets = re.findall(r"(\w+)(?: as \w+)?", names) if module == "acl" else [(module or plain)[4:]]
        for target in targets:
            layer = target.partition(".")[0]
            yield layer if layer in LAYERS and not module.startswith(".") else LAYERS[-1]


def test_every_form_of_import_is_seen():
    source = """
        from acl.ops.x import y
        import acl.graph
        from acl import (
            core, floor)
        from acl.runtime cimport Z
    """
    assert list(imported_layers(source)) == ["ops", "graph", "core", "cli", "runtime"]


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_imports_point_down(layer):
    upward = [
        f"{path.relative_to(PACKAGE)} imports {imported}"
        for path in (PACKAGE / layer).rglob("*")
        if path.suffix in (".py", ".pyi", ".pyx", ".pxd", ".pxi")
        for imported in imported_layers(path.read_text())
        if LAYERS.index(imported) > LAYERS.index(layer)
    ]
    assert upward == []
