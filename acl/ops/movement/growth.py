"""Tensors that grow along an axis without moving, as a stream's caches do."""

from __future__ import annotations

from acl.core.sizes import example
from acl.core.tensor_info import Shape
from acl.plan.tensor import Tensor


class NeedsRoom(Exception):
    """Lowering stops, for the owner of a cache to give it a buffer that holds this shape and try again."""

    def __init__(self, name: str, shape: Shape) -> None:
        super().__init__(name, shape)
        self.name, self.shape = name, tuple(map(example, shape))


class Growable(Tensor):
    """The filled part of a buffer. One reader may write into the rest; its views are ordinary tensors."""

    __slots__ = ("axis", "buffer", "name")

    def __init__(self, name: str, buffer: Tensor, axis: int, length: int) -> None:
        filled = _start_of(buffer, axis, length)
        super().__init__(filled.info, filled.storage, filled.offset, filled.history)
        self.name, self.buffer, self.axis = name, buffer, axis

    def grown(self, part: Shape) -> Tensor:
        """With room after it for a part of this shape. While it is empty, the part settles its other axes."""
        axis, room = self.axis, self.buffer.shape
        shape = (*part[:axis], self.shape[axis] + part[axis], *part[axis + 1 :])
        fits = shape[:axis] + shape[axis + 1 :] == room[:axis] + room[axis + 1 :]
        if len(shape) != self.ndim or (not fits and self.shape[axis]):
            raise ValueError(f"a cache of shape {self.shape} cannot grow by {part} along axis {axis}")
        # A buffer is never full, since then it would be contiguous and take a template of its own.
        if not fits or shape[axis] >= room[axis]:
            raise NeedsRoom(self.name, shape)
        return _start_of(self.buffer, axis, shape[axis])


def _start_of(buffer: Tensor, axis: int, length: int) -> Tensor:
    return buffer.strided((*buffer.shape[:axis], length, *buffer.shape[axis + 1 :]), buffer.strides)


def is_start_of(x: Tensor, buffer: Tensor, axis: int) -> bool:
    return (
        x.storage is buffer.storage
        and x.ndim == buffer.ndim
        and (x.offset, x.info) == (buffer.offset, _start_of(buffer, axis, x.shape[axis]).info)
    )
