"""What validation answers, and how errors are shown."""

import importlib
from collections.abc import Callable
from typing import Any, TypeVar

Error = TypeVar("Error", bound=type[Exception])


def _unpickled(module: str, name: str, arguments: tuple[Any, ...]) -> Any:
    return getattr(importlib.import_module(module), name)(*arguments)


def shown_as(public: type[Exception]) -> Callable[[Error], Error]:
    """Gives a private class of errors the name of a public base, so that a traceback says what to catch."""

    def renamed(private: Any) -> Any:
        place = private.__module__, private.__name__
        private.__reduce__ = lambda error: (_unpickled, (*place, error.args), vars(error))
        private.__module__, private.__name__ = public.__module__, public.__name__
        private.__qualname__ = public.__qualname__
        return private

    return renamed


class Status:
    """The answer of `validate`: true if `configure` would succeed, else false with a `message`.

    Examples:
        >>> src, dst = acl.TensorInfo((4,), np.float32), acl.TensorInfo((5,), np.float32)
        >>> status = acl.kernels.CpuFloorKernel.validate(src, dst)
        >>> bool(status), bool(status.message)
        (False, True)
    """

    def __init__(self, message: str = "") -> None:
        self.message = message

    def __bool__(self) -> bool:
        return not self.message

    def __repr__(self) -> str:
        return f"Status({self.message!r})" if self.message else "Status()"
