"""`Record` is a `typing.NamedTuple` that is several times quicker to define.

A NamedTuple compiles each annotation and a constructor, and loading a model defines some fifty of them.
Records of one length share a compiled constructor. Public tuples stay NamedTuples.
"""

import collections
import functools
from collections.abc import Iterable
from types import FunctionType
from typing import TYPE_CHECKING, Any, Self


class _Tuple(tuple[Any, ...]):
    __slots__ = ()
    _fields: tuple[str, ...]

    @classmethod
    def _make(cls, values: Iterable[Any]) -> Self:
        return cls(*values)

    def _replace(self, /, **changes: Any) -> Self:
        changed = tuple.__new__(type(self), map(changes.pop, self._fields, self))
        if changes:
            raise TypeError(f"{type(self).__name__} has no fields {[*changes]}")
        return changed

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self))  # noqa: B905 (a keyword slows every call)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self._asdict().items())})"


@functools.cache
def _template(length: int) -> Any:
    return collections.namedtuple("Template", [f"item{index}" for index in range(length)])


def _defined(name: str, body: dict[str, Any]) -> Any:
    record: Any = type(name, (_Tuple,), {**body, "__slots__": ()})
    record._fields = record.__match_args__ = fields = tuple(record.__annotations__)  # type: ignore[misc]
    template, defaults = _template(len(fields)), tuple(body[field] for field in fields if field in body)
    if not body.keys() >= {*fields[len(fields) - len(defaults) :]}:
        raise TypeError(f"the fields of {name} that have defaults must come last")
    code = template.__new__.__code__.replace(co_varnames=("_cls", *fields), co_qualname=name)
    record.__new__ = staticmethod(FunctionType(code, template.__new__.__globals__, name, defaults))
    for field, item in zip(fields, template._fields, strict=True):
        setattr(record, field, getattr(template, item))
    return record


if TYPE_CHECKING:
    from typing import NamedTuple as Record
else:

    class _Definer(type):
        def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> type:
            return _defined(name, body) if bases else super().__new__(cls, name, bases, body)

    class Record(metaclass=_Definer):
        pass


__all__ = ["Record"]
