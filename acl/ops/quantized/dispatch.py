"""The one place where a public function notices a QTensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from acl.core import lazy
from acl.ops.quantized.tensor import Quantized


def lower(body: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Run a function's body, or else its quantized form."""
    items = (x for value in (*args, *kwargs.values()) for x in (value if type(value) is list else [value]))
    first = next((item for item in items if isinstance(item, Quantized)), None)
    if first is None and kwargs.get("requantize") is not None:
        raise TypeError(f"{body.__name__}: requantize needs a QTensor as input; for floats use acl.quantize")
    if first is None or body.__name__ in ("quantize", "dequantize"):
        return body(*args, **kwargs)
    # Programs that quantize nothing never pay for this import.
    with lazy.importing:
        from acl.ops.quantized import functions

    return functions.lower(body, args, kwargs, first.values.dtype)
