"""The grid of an affine map, for GridSample."""

from acl.core.dtypes import FLOATS, S64
from acl.core.sizes import maximum
from acl.graph.lowerings.arithmetic import add, converted, divide, multiply, widened
from acl.graph.schema import Flag, Ints, operator
from acl.ops.movement import memory
from acl.plan.tensor import Tensor


@operator("AffineGrid", types=FLOATS)
def affine_grid(theta: Tensor, size: Ints, *, align_corners: Flag = 0) -> Tensor:
    rank = len(size) - 2
    if rank not in (2, 3) or theta.shape != (size[0], rank, rank + 1):
        raise ValueError(f"theta must be (N, 2, 3) or (N, 3, 4), to match the size {list(size)}")
    columns = widened(theta)[(slice(None), *[None] * rank)]
    grid = columns[..., rank]
    for axis, length in enumerate(size[2:]):
        # Aligned to both corners, a lone pixel lies at the far one, as in onnxruntime.
        span = maximum(1, length - 1) if align_corners else length
        first = span - 2 * (length - 1) if align_corners else 1 - length
        places = converted(memory.sequence(first, 2, length, S64), columns)
        places = divide(places, converted(memory.scalar(span, S64), columns))
        grid = add(grid, multiply(places.view(length, *[1] * (rank - axis)), columns[..., rank - 1 - axis]))
    return converted(grid, theta)
