"""Results keep the memory order of their inputs, so that images stay channels-last between layers."""

from collections.abc import Callable

from acl.core.tensor_info import broadcast_shapes
from acl.plan.tensor import Tensor


def order_of(*tensors: Tensor) -> list[int]:
    """The axes from outermost to innermost in the largest tensor, computed ones counting first."""

    def weight(x: Tensor) -> tuple[int, bool, bool]:
        return x.size * (0 not in stepped(x)), x.is_computed, not x.info.is_contiguous

    def stepped(x: Tensor) -> list[int]:
        return [stride for size, stride in zip(x.shape, x.strides, strict=True) if size > 1]

    x = max(tensors, key=weight) if len(tensors) > 1 else tensors[0]
    moving = [axis for axis in range(x.ndim) if x.shape[axis] > 1 and x.strides[axis]]
    by_stride = iter(sorted(moving, key=lambda axis: -abs(x.strides[axis])))
    return [next(by_stride) if axis in moving else axis for axis in range(x.ndim)]


def with_rank(x: Tensor, ndim: int) -> Tensor:
    return x if x.ndim >= ndim else x[(None,) * (ndim - x.ndim)]


def mapped(function: Callable[..., Tensor], *operands: Tensor) -> Tensor:
    """Apply an elementwise function to operands that broadcast."""
    if all(x.info.is_contiguous for x in operands):
        return function(*operands)
    ndim = len(broadcast_shapes("the operands", *(x.shape for x in operands)))
    aligned = [with_rank(x, ndim) for x in operands]
    order = order_of(*aligned)
    return function(*(x.transpose(*order) for x in aligned)).untransposed(order)
