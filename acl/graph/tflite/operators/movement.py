"""Operators that move or make elements. Quantized ones are moved as they are stored."""

import numpy as np

from acl.core.dtypes import FP32, S64
from acl.graph.tflite import tensors
from acl.graph.tflite.operators import lists
from acl.graph.tflite.translation import FROM_PLANES, TO_PLANES, Operand, Site, translates

# Their inputs are in the order of the graph's operator.
_SAME = {
    "BATCH_TO_SPACE_ND": "acl.BatchToSpace",
    "BROADCAST_TO": "Expand",
    "DYNAMIC_UPDATE_SLICE": "acl.UpdateSlice",
    "EXPAND_DIMS": "Unsqueeze",
    "GATHER_ND": "GatherND",
    "REVERSE_V2": "acl.Flip",
    "SLICE": "acl.SizedSlice",
    "TILE": "Tile",
}


@translates(*_SAME)
def same(site: Site) -> None:
    site.give_raw(site.emit(_SAME[site.kind], *map(site.raw, site.inputs)))


@translates("RESHAPE")
def reshape(site: Site, *, new_shape: list[int] | None = None) -> None:
    """Old converters gave the shape as an option, in which a lone 0 is a scalar's."""
    is_input = site.has(1) and (site.rank(1) == 1 or new_shape is None)
    shape: Operand = site.raw(1) if is_input else [] if new_shape in (None, [0]) else new_shape or []
    site.give_raw(site.emit("Reshape", site.raw(0), shape, allowzero=1))


@translates("SQUEEZE")
def squeeze(site: Site, *, squeeze_dims: list[int] | None = None) -> None:
    site.give_raw(site.emit("Squeeze", site.raw(0), squeeze_dims or ""))


@translates("TRANSPOSE")
def transpose(site: Site) -> None:
    order = [axis + len(site.numbers(1)) * (axis < 0) for axis in site.numbers(1)]
    site.give_raw(site.emit("Transpose", site.raw(0), perm=order))


@translates("STRIDED_SLICE")
def strided_slice(
    site: Site,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    offset: bool = False,
) -> None:
    masks = [begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask]
    site.give_raw(site.emit("acl.MaskedSlice", *map(site.raw, range(4)), masks=masks, ends_are_sizes=offset))


def _part(site: Site, position: int, planes: bool) -> str:
    """An input in the result's quantization."""
    own, result = site.tensor(position), site.result()
    if np.array_equal(own.scale, result.scale) and np.array_equal(own.zero_point, result.zero_point):
        return site.raw(position, planes)
    return site.quantized(site.real(position, planes), result, planes)


@translates("CONCATENATION")
def concatenate(site: Site, *, axis: int = 0, fused_activation_function: int = 0) -> None:
    if not (axis or fused_activation_function) and (y := lists.with_item(site)):
        site.give_raw(y)
        return
    planes = all(map(site.is_planes, site.inputs))
    parts = [_part(site, position, planes) for position in site.inputs]
    y = site.emit("Concat", *parts, axis=FROM_PLANES[axis] if planes else axis)
    if fused_activation_function:
        site.give(site.dequantized(y, site.result(), planes), 0, planes, fused_activation_function)
    else:
        site.give_raw(y, 0, planes)


@translates("PACK")
def pack(site: Site, *, axis: int = 0) -> None:
    parts = [site.emit("Unsqueeze", site.raw(position), [axis]) for position in site.inputs]
    site.give_raw(site.emit("Concat", *parts, axis=axis))


@translates("UNPACK")
def unpack(site: Site, *, axis: int = 0) -> None:
    parts = site.emit_all(len(site.outputs), "Split", site.raw(0), [1] * len(site.outputs), axis=axis)
    for position, part in enumerate(parts):
        site.give_raw(site.emit("Squeeze", part, [axis]), position)


@translates("SPLIT", "SPLIT_V")
def split(site: Site) -> None:
    is_even = site.kind == "SPLIT"
    [axis], operands = site.numbers(0 if is_even else 2), [1] if is_even else [0, 1]
    parts = site.emit_all(len(site.outputs), "acl.SplitRest", *map(site.raw, operands), axis=axis)
    for position, part in enumerate(parts):
        site.give_raw(part, position)


@translates("PAD", "PADV2", "MIRROR_PAD")
def pad(site: Site, *, mode: int = 0) -> None:
    pairs = site.constant(1)
    if pairs is not None and (pairs.ndim != 2 or (pairs < 0).any()):
        raise ValueError("the paddings must be pairs, and not negative")
    planes = pairs is not None and len(pairs) == 4
    if pairs is None:
        widths: Operand = site.emit("Transpose", site.raw(1))
    else:
        widths = (pairs[TO_PLANES] if planes else pairs).T.reshape(-1).astype(S64)
    if site.kind == "MIRROR_PAD":
        y = site.emit("Pad", site.raw(0, planes), widths, mode={0: "reflect", 1: "symmetric"}[mode])
    else:
        y = site.emit(
            "Pad",
            site.raw(0, planes),
            widths,
            site.raw(2) if site.has(2) else tensors.zero_of(site.tensor(0)),
        )
    site.give_raw(y, 0, planes)


@translates("DEPTH_TO_SPACE", "SPACE_TO_DEPTH")
def regroup(site: Site, *, block_size: int = 0) -> None:
    op = site.kind.title().replace("_", "")
    site.give_raw(site.emit(op, site.raw(0, True), blocksize=block_size), 0, True)


@translates("SPACE_TO_BATCH_ND")
def space_to_batch(site: Site) -> None:
    site.give_raw(site.emit("acl.SpaceToBatch", *map(site.raw, range(3)), tensors.zero_of(site.tensor(0))))


@translates("GATHER")
def gather(site: Site, *, axis: int = 0, batch_dims: int = 0) -> None:
    if batch_dims:
        site.give_raw(
            site.emit("acl.BatchedGather", site.raw(0), site.raw(1), axis=axis, batch_dims=batch_dims)
        )
    else:
        site.give_raw(site.emit("Gather", site.raw(0), site.raw(1), axis=axis))


@translates("SCATTER_ND")
def scatter(site: Site) -> None:
    updates = site.raw(1)
    zeros = site.emit("Expand", site.number(0, updates), site.raw(2))
    site.give_raw(site.emit("ScatterND", zeros, site.raw(0), updates, reduction="add"))


@translates("SPARSE_TO_DENSE")
def sparse_to_dense(site: Site) -> None:
    indices = site.raw(0) if site.rank(0) == 2 else site.emit("Reshape", site.raw(0), [-1, 1])
    values = site.emit("Expand", site.raw(2), site.emit("Shape", indices, end=1))
    site.give_raw(site.emit("ScatterND", site.emit("Expand", site.raw(3), site.raw(1)), indices, values))


@translates("REVERSE_SEQUENCE")
def reverse_sequence(site: Site, *, seq_dim: int = 0, batch_dim: int = 0) -> None:
    order = [seq_dim, batch_dim, *(axis for axis in range(site.rank(0)) if axis not in (seq_dim, batch_dim))]
    y = site.emit("ReverseSequence", site.emit("Transpose", site.raw(0), perm=order), site.raw(1))
    site.give_raw(site.emit("Transpose", y, perm=[*map(order.index, range(len(order)))]))


@translates("ONE_HOT")
def one_hot(site: Site, *, axis: int = 0) -> None:
    """A negative index matches no class, where in ONNX it counts from the end."""
    indices, depth = site.emit("Cast", site.raw(0), to=S64), site.emit("Cast", site.raw(1), to=S64)
    indices = site.emit("Where", site.emit("Less", indices, np.zeros((), S64)), depth, indices)
    values = [site.emit("Reshape", site.raw(position), [1]) for position in (3, 2)]
    site.give_raw(site.emit("OneHot", indices, depth, site.emit("Concat", *values, axis=0), axis=axis))


@translates("MATRIX_DIAG", "MATRIX_SET_DIAG")
def diagonal(site: Site) -> None:
    def positions(x: str, axis: int) -> str:
        size = site.emit("Gather", site.emit("Shape", x), np.array(axis, S64))
        return site.emit("Range", np.zeros((), S64), size, np.ones((), S64))

    is_new, values = site.kind == "MATRIX_DIAG", site.raw(site.inputs[-1])
    rows, columns = positions(site.raw(0), -1 if is_new else -2), positions(site.raw(0), -1)
    is_diagonal = site.emit("Equal", site.emit("Unsqueeze", rows, [1]), columns)
    # A wide matrix has more columns than its diagonal has values.
    last = site.emit("Sub", site.emit("Shape", values, start=-1), [1])
    values = site.emit(
        "Unsqueeze", site.emit("Gather", values, site.emit("Min", columns, last), axis=-1), [-2]
    )
    others = site.number(0, values) if is_new else site.raw(0)
    site.give_raw(site.emit("Where", is_diagonal, values, others))


@translates("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL")
def draw(site: Site, *, seed: int = 0, seed2: int = 0) -> None:
    """The numbers are `acl`'s own, and follow the seed that `load` is given."""
    op = "RandomUniformLike" if site.kind == "RANDOM_UNIFORM" else "RandomNormalLike"
    site.give(site.emit(op, site.emit("Expand", np.zeros((), FP32), site.raw(0))))


@translates("WHERE")
def coordinates(site: Site) -> None:
    site.give_cast(site.emit("Transpose", site.emit("NonZero", site.raw(0))))


@translates("SHAPE")
def shape(site: Site) -> None:
    site.give_cast(site.emit("Shape", site.raw(0)))


@translates("RANK")
def rank(site: Site) -> None:
    site.give_cast(site.emit("Size", site.emit("Shape", site.raw(0))))


@translates("BROADCAST_ARGS")
def broadcast_shapes(site: Site) -> None:
    spread = site.emit("Expand", site.emit("Expand", np.zeros((), bool), site.raw(0)), site.raw(1))
    site.give_cast(site.emit("Shape", spread))


@translates("FILL")
def fill(site: Site) -> None:
    site.give_raw(site.emit("Expand", site.raw(1), site.raw(0)))


@translates("ZEROS_LIKE")
def zeros_like(site: Site) -> None:
    site.give_raw(site.emit("Expand", tensors.zero_of(site.tensor(0)), site.emit("Shape", site.raw(0))))


@translates("RANGE")
def arange(site: Site) -> None:
    site.give_raw(site.emit("Range", *map(site.raw, range(3))))
