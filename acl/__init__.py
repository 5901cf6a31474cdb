"""Fast CPU kernels and neural-network inference, on the design of Arm Compute Library."""

# The public names are listed once, in __init__.pyi. Each is imported when it is first used, which
# keeps `import acl` quick however many operators there are.

import importlib as _importlib
import os as _os
import threading as _threading

# These cannot wait: they read ACL_ISA, show OpenMP to threadpoolctl, and prepare it for a fork.
_importlib.import_module("acl.core.registry")
_importlib.import_module("acl.runtime._engine")

__version__ = "0.1.0"


def _read_stub() -> dict[str, str]:
    """The module of each name that the stub imports."""
    with open(__file__.rpartition(".")[0] + ".pyi", encoding="utf-8") as stub:
        statements = [
            text.partition("\n\n")[0].split(maxsplit=2) for text in stub.read().split("\nfrom ")[1:]
        ]
    return {
        name: module
        for module, _, names in statements
        for name in names.strip("()").replace(",", " ").split()
    }


_modules = _read_stub()
__all__ = list(_modules)
# It needs the onnx package, so `from acl import *` leaves it out.
_modules["onnx_backend"] = __name__

# A child forked in the middle of another thread's import would wait for that import for ever.
_importing = _threading.RLock()
_os.register_at_fork(
    before=_importing.acquire, after_in_parent=_importing.release, after_in_child=_importing.release
)


def __getattr__(name: str) -> object:
    if name not in _modules:
        raise AttributeError(f"module 'acl' has no attribute {name!r}")
    with _importing:
        if _modules[name] == __name__:
            return _importlib.import_module(f"{__name__}.{name}")
        value = globals()[name] = getattr(_importlib.import_module(_modules[name]), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
