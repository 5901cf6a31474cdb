"""`signatures.txt` is what has been released. Its lines may be added to or extended, but never broken."""

import enum
import inspect
from pathlib import Path

import pytest

import acl

# Some attributes exist only on an instance.
INSTANCES = {
    acl.Hints: acl.Hints(0),
    acl.InterceptorScheduler: acl.InterceptorScheduler(acl.SingleThreadScheduler()),
    acl.Status: acl.Status(),
}
# Users are given these, and never construct them.
ONLY_RETURNED = (acl.CPUInfo, acl.Profile, acl.TensorSpec, acl.ort.ModelMetadata, acl.ort.NodeArg)


def parameters(function):
    """Without types, which can be reworded, and without private arguments."""
    kept = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in ("self", "cls") and not name.startswith("_")
    ]
    return str(inspect.Signature(kept))


def members(kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("acl")]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    names |= set(vars(INSTANCES[kind])) if kind in INSTANCES else set()
    return sorted(name for name in names if not name.startswith("_") or name == "__call__")


def lines_of(path, value):
    if isinstance(value, enum.EnumType):
        yield from (f"{path}.{name} = {int(member)}" for name, member in value.__members__.items())
    elif inspect.isclass(value):
        is_constructed = value not in ONLY_RETURNED and not issubclass(value, Exception)
        constructor = value.__new__ if issubclass(value, tuple) else value.__init__
        yield path + (parameters(constructor) if is_constructed and inspect.isfunction(constructor) else "")
        for name in members(value):
            member = inspect.getattr_static(value, name, None)
            if inspect.isfunction(member) or isinstance(member, classmethod):
                yield f"{path}.{name}{parameters(getattr(value, name))}"
            else:
                yield f"{path}.{name}" + (f" = {member}" if isinstance(member, int) else "")
    elif not inspect.ismodule(value):
        yield path + parameters(value)


def surface():
    """A kernel's `configure` and `validate` take its constructor's arguments."""
    lines = [line for name in acl.__all__ for line in lines_of(f"acl.{name}", getattr(acl, name))]
    for module in acl.fft, acl.ops, acl.registry, acl.onnx_backend, acl.ort:
        for name in module.__all__:
            lines += lines_of(f"{module.__name__}.{name}", getattr(module, name))
    shared = members(acl.kernels.CpuFloorKernel)
    lines += [f"acl.kernels.*.{name}" for name in shared]
    for name in acl.kernels.__all__:
        kind = getattr(acl.kernels, name)
        lines.append(f"acl.kernels.{name}.configure{parameters(kind.__init__)}")
        lines += [f"acl.kernels.{name}.{member}" for member in members(kind) if member not in shared]
    return lines + list(lines_of("acl.Window[]", type(acl.Window()[0])))


def test_the_public_surface_is_the_released_one():
    pytest.importorskip("onnx")
    released, present = (
        set(Path(__file__).with_name("signatures.txt").read_text().splitlines()),
        set(surface()),
    )
    assert sorted(released - present) == [], "these were released, and programs depend on them"
    assert sorted(present - released) == [], "add these to signatures.txt, or make them private"
