"""The operators that a stream adds to a graph. All give views, and none computes."""

from acl.graph.schema import operator
from acl.ops.movement import growth
from acl.plan.tensor import Tensor


@operator("acl.Filled")
def filled(buffer: Tensor, length: int, *, name: str, axis: int) -> Tensor:
    return growth.Growable(name, buffer, axis, length)


@operator("acl.Stored")
def stored(x: Tensor, buffer: Tensor, *, axis: int) -> Tensor:
    """`x`; or if it lies in the buffer already, only its length, as an empty tensor with an axis more."""
    return (
        x.strided((x.shape[axis], *[0] * x.ndim), (0,) * (x.ndim + 1))
        if growth.is_start_of(x, buffer, axis)
        else x
    )


@operator("acl.LastRow")
def last_row(x: Tensor) -> Tensor:
    return x if x.ndim < 2 else x.along(-2, slice(-1, None))
