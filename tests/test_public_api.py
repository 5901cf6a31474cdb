"""Every public name is documented and typed, and the manual's examples run."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import pytest
from support.manual import write_models
from support.processes import ROOT, run_python

import acl

PACKAGE = Path(acl.__file__).parent
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (acl, acl.fft, acl.kernels, acl.ops, acl.registry)
    for name in module.__all__
}


def members(kind):
    """The methods and properties that acl's own classes give a class."""
    for base in kind.__mro__:
        for name, member in vars(base).items() if base.__module__.startswith("acl") else ():
            if not name.startswith("_") and (inspect.isroutine(member) or isinstance(member, property)):
                yield name, getattr(kind, name)


def functions_of(module):
    return re.findall(r"^def ([a-z]\w*)", inspect.getsource(importlib.import_module(module)), re.MULTILINE)


def test_every_public_name_has_a_docstring():
    missing = []
    for name, value in PUBLIC.items():
        # A named tuple makes up one of its own.
        missing += [name] * (not value.__doc__ or value.__doc__.startswith(f"{value.__name__}("))
        if inspect.isclass(value):
            missing += [f"{name}.{key}" for key, member in members(value) if not inspect.getdoc(member)]
    assert missing == []


def test_every_public_function_is_typed():
    assert (PACKAGE / "py.typed").exists()
    for name, value in PUBLIC.items():
        if inspect.isroutine(value):
            signature = inspect.signature(value)
            annotations = [
                signature.return_annotation,
                *(p.annotation for p in signature.parameters.values()),
            ]
            assert signature.empty not in annotations, name


@pytest.mark.parametrize("package", [acl, acl.kernels, acl.ops], ids=lambda package: package.__name__)
def test_the_names_at_run_time_are_those_that_type_checkers_see(package):
    [branch] = [node for node in ast.parse(inspect.getsource(package)).body if isinstance(node, ast.If)]
    seen = {
        name: statement.module
        for statement in branch.body
        for alias in statement.names
        for name in (functions_of(statement.module) if alias.name == "*" else [alias.asname])
    }
    seen.pop("onnx_backend", None)
    assert sorted(seen) == package.__all__ == dir(package)
    for name, module in seen.items():
        assert getattr(package, name) is getattr(importlib.import_module(module), name)
    with pytest.raises(AttributeError, match="no attribute 'flor'"):
        package.flor  # noqa: B018


def test_every_function_is_exported():
    defined = [
        name
        for path in (PACKAGE / "functions").glob("*.py")
        for name in re.findall(r"^@function.*\ndef ([a-z]\w*)", path.read_text(), re.MULTILINE)
    ]
    assert set(defined) <= set(acl.__all__)


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_EXAMPLE = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda p: p.name
)
def test_the_examples_of_a_page_run_in_order(page, tmp_path):
    """A page that loads "model.onnx" is given a classifier, and an `x` for its "input"."""
    examples = [code for _, code in _EXAMPLE.findall(page.read_text())]
    write_models(tmp_path, "".join(examples))
    if (tmp_path / "model.onnx").exists():
        examples.insert(0, "import acl, numpy; x = numpy.ones((1, 3, 32, 32), 'float32')")
    run_python(*examples, cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
