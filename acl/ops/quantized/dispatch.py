"""The one place where a public function notices a QTensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from acl.core import lazy
from acl.ops.quantized.tensor import Quantized

__all__ = ["Form", "forms", "lower"]
Form: TypeAlias = Callable[..., Any]


class _LateForms:
    """Stands for the module until a form is called, so programs that quantize nothing never import it."""

    def __getattr__(self, name: str) -> Form:
        def form(*args: Any, **kwargs: Any) -> Any:
            with lazy.importing:
                from acl.ops.quantized import functions
            return getattr(functions, name)(*args, **kwargs)

        return form


if TYPE_CHECKING:
    from acl.ops.quantized import functions as forms
else:
    forms = _LateForms()


def lower(body: Callable[..., Any], form: Form | None, /, *args: Any, **kwargs: Any) -> Any:
    """Run a function's body, or else its quantized form. A body may be its own."""
    items = (x for value in (*args, *kwargs.values()) for x in (value if type(value) is list else [value]))
    first = next((item for item in items if isinstance(item, Quantized)), None)
    if first is None and kwargs.get("requantize") is not None:
        raise TypeError(f"{body.__name__}: requantize needs a QTensor as input; for floats use acl.quantize")
    if first is None or form is body:
        return body(*args, **kwargs)
    if form is None:
        raise TypeError(f"{body.__name__} does not take a QTensor; pass acl.dequantize(q)")
    return forms.lower(form, body, args, kwargs, first.values.dtype)
