"""Elementwise kernels, with broadcasting, any strides and mixed types."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, ClassVar, get_args

import numpy as np

from acl.core import arguments, dtypes, registry
from acl.core._native import CACHE_LINE
from acl.core.dtypes import BOOL, FP16, FP32, DType
from acl.core.options import OverflowPolicy
from acl.core.pack import Slot
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.sizes import maximum, minimum, roughly_exceeds, select, varies
from acl.core.tensor_info import TensorInfo, broadcast_shapes, broadcast_strides
from acl.core.window import Window
from acl.kernels.elementwise._loops import OPERAND_UKERNELS, ElementwiseLoop
from acl.kernels.elementwise.activation import ActivationLike, Formula, formula_of
from acl.kernels.elementwise.casts import cast_rows
from acl.kernels.movement.copy import copy_row
from acl.kernels.squash import Axis, bring_to_y, dims, outermost_to_share, squash, unsquashed
from acl.runtime.native_kernel import NativeKernel

# Elements staged at a time: a few such blocks stay in L1.
_BLOCK = 2048
# A block for a transposed operand has this many rows, so that it reads whole cache lines.
_TRANSPOSED_ROWS = 32
# Rows shorter than this cost more in calls than gathering them into one run does.
_SHORT_ROW = 40
_FEW_ROWS = 512
_LINE_ELEMENTS = CACHE_LINE // FP32.itemsize
_UNBLOCKED = 1 << 60


class _Staging(Record):
    staged: list[bool]  # Which operands pass through scratch.
    repeated: list[bool]  # Which the micro-kernel reads as one element.
    rows: int
    columns: int
    is_staged_once: bool = False  # Whether what is staged is the same for every row.


def _has_short_rows(axes: list[Axis]) -> bool:
    """The calls for a few rows cost too little to plan again for, when their length crosses the limit."""
    if varies(axes[0].size) and not roughly_exceeds(math.prod(axis.size for axis in axes[1:]), _FEW_ROWS):
        return False
    return bool(axes[0].size < _SHORT_ROW)


def _staging(axes: list[Axis], sizes: list[int], is_cast: list[bool], join_rows: bool) -> _Staging:
    """How each operand reaches the micro-kernel, and the size of a block. May reorder `axes`."""
    is_transposed = any(bring_to_y(axes, index, size) for index, size in enumerate(sizes))
    x, y = [*axes, Axis(1, tuple(sizes))][0], [*axes, None, None][1]
    staged, repeated = [], []
    for index, (size, cast) in enumerate(zip(sizes, is_cast, strict=True)):
        repeats = not x.strides[index] and not cast and len(sizes) > 2 and index < len(sizes) - 1
        needs_staging = cast or not (repeats or x.strides[index] == size)
        if y is not None and join_rows and y.strides[index] != (0 if repeats else x.size * size):
            # A row that every other repeats is staged only once, so that pays for longer rows too.
            needs_staging = needs_staging or (
                _has_short_rows(axes) if y.strides[index] else roughly_exceeds(_BLOCK // 4, x.size)
            )
        staged.append(needs_staging)
        repeated.append(repeats and not needs_staging)
    if not any(staged):
        return _Staging(staged, repeated, 0 if y is None else _UNBLOCKED if join_rows else 1, _UNBLOCKED)
    columns = maximum(1, minimum(x.size, _BLOCK // _TRANSPOSED_ROWS * 4 if is_transposed else _BLOCK))
    is_staged_once = y is not None and not any(itertools.compress(y.strides, staged))
    # A block that is read again and again must be small, or the streams push it out of L1.
    rows = maximum(1, (4 * _BLOCK if is_transposed else _BLOCK // 2 if is_staged_once else _BLOCK) // columns)
    # Whole cache lines, so that every block is aligned alike.
    rows -= select(rows > _LINE_ELEMENTS, rows % _LINE_ELEMENTS, 0)
    return _Staging(staged, repeated, minimum(y.size, rows) if y else 1, columns, is_staged_once)


class ElementwiseKernel(NativeKernel, ElementwiseLoop):
    _runs_in_place = True
    _needs_alignment = False
    # Only the benchmark that shows what squashing gains turns this off.
    _squashes: ClassVar[bool] = True

    def _map(
        self,
        op: str,
        row: Row,
        sources: Sequence[TensorInfo],
        computed: Sequence[DType],
        result: DType,
        dst: TensorInfo | None,
        scalars: dict[str, Any],
        first_route: list[Row] | None = None,
    ) -> None:
        """`computed` holds the types that the micro-kernel reads, and last the one that it writes."""
        shape = broadcast_shapes(op, *(source.shape for source in sources))
        dst = self._destination(op, dst, shape, result)
        infos = [*sources, dst]
        axes = (squash if self._squashes else unsquashed)(shape, [broadcast_strides(i, shape) for i in infos])
        casts = [cast_rows(source.dtype, dtype) for source, dtype in zip(sources, computed, strict=False)]
        casts = [first_route or casts[0], *casts[1:], cast_rows(computed[-1], result)]
        sizes = [info.dtype.itemsize for info in infos]
        staged, repeated, rows, columns, is_staged_once = _staging(
            axes, sizes, [*map(bool, casts)], self._squashes
        )
        axes = axes or [Axis(1, tuple(sizes))]
        ukernels: list[Row | None] = [row]
        operands, cost = [], row.cost
        block = any(staged) * rows * columns * 8  # In bytes, for the widest type.
        for index, (info, route) in enumerate(zip(infos, casts, strict=True)):
            ukernels += [copy_row(info.dtype), *route, None, None][:OPERAND_UKERNELS]
            operands.append(
                {
                    "strides": dims(axis.strides[index] for axis in axes),
                    "stored_size": sizes[index],
                    "computed_size": computed[index].itemsize,
                    "casts": len(route),
                    "staged": staged[index],
                    "scratch_offset": index * block,
                }
            )
            is_repeated = not any(axis.strides[index] for axis in axes[1:] or axes)
            cost += 0 if is_repeated else sum(step.cost for step in route) + staged[index]
        self._configure(
            {
                "inputs": len(sources),
                "operands": operands,
                "block_rows": _UNBLOCKED if is_staged_once else rows,
                "run_rows": rows,
                "block_columns": columns,
                "scalars": {**scalars, "repeated": sum(flag << i for i, flag in enumerate(repeated))},
            },
            ukernels,
            [*((Slot(index), source) for index, source in enumerate(sources)), (Slot.DST, dst)],
            Window((0, axis.size, 1) for axis in axes),
            cycles=cost * dst.size / 8,
            split_dimension=outermost_to_share(axes),
            # The loop moves every block by up to a line.
            scratch_bytes={
                "operands": len(infos) * block,
                "gathered": block,
                "converted": block + any(staged) * CACHE_LINE,
            },
        )

    def _compute(
        self,
        formula: Formula,
        sources: Sequence[TensorInfo],
        dtype: DType,
        dst: TensorInfo | None,
        *,
        name: str = "",
        result: DType | None = None,
        saturate: bool = False,
        ukernel: str | None = None,
    ) -> None:
        """Convert the sources to `dtype`, and apply an operator whose result is `result` or `dtype`."""
        op, result = formula.op, dtype if result is None else result
        if dtype == FP16 and not registry.exists(op, "fp16") and not registry.exists(op, "x16"):
            dtype = FP32
        token = dtypes.token(dtype)
        token = token if registry.exists(op, token) else dtypes.size_token(dtype)
        if not registry.exists(op, token):
            dtypes.require(name or op, dtype, [t for t in dtypes.ALL if registry.exists(op, dtypes.token(t))])
        row = registry.select(op, token, ukernel)
        computed = [dtype] * len(sources) + [BOOL if result == BOOL else dtype]
        if op == "where":
            computed[0] = BOOL
        self._map(name or op, row, sources, computed, result, dst, {**formula.scalars, "saturate": saturate})


class CpuElementwiseKernel(ElementwiseKernel):
    def __init__(
        self,
        op: str,
        sources: Sequence[TensorInfo],
        dtype: DType,
        dst: TensorInfo | None = None,
        **options: Any,
    ) -> None:
        self._compute(Formula(op), sources, dtype, dst, **options)


class CpuCastKernel(ElementwiseKernel):
    def __init__(self, src: TensorInfo, dtype: DType, dst: TensorInfo | None = None) -> None:
        *earlier, last = cast_rows(src.dtype, dtype)
        # The last step is the operator; one before it is the conversion of its input.
        self._map(
            "cast",
            last,
            [src],
            [FP32 if earlier else src.dtype, dtype],
            dtype,
            dst,
            Formula("").scalars,
            earlier,
        )


class CpuFloorKernel(ElementwiseKernel):
    """Rounds down. `configure(src, dst=None, *, ukernel=None)`

    Examples:
        >>> acl.kernels.CpuFloorKernel.configure(acl.TensorInfo((4, 8), np.float32)).dst.shape
        (4, 8)
    """

    def __init__(self, src: TensorInfo, dst: TensorInfo | None = None, *, ukernel: str | None = None) -> None:
        self._require_infos(src)
        dtypes.require("floor", src.dtype, dtypes.FLOATS)
        self._compute(Formula("floor"), [src], src.dtype, dst, ukernel=ukernel)


class CpuActivationKernel(ElementwiseKernel):
    """Applies an activation. `configure(src, dst=None, *, activation="relu", ukernel=None)`

    Examples:
        >>> info = acl.TensorInfo((4, 8), np.float32)
        >>> acl.kernels.CpuActivationKernel.configure(info, activation="gelu").dst.shape
        (4, 8)
    """

    def __init__(
        self,
        src: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        activation: ActivationLike = "relu",
        ukernel: str | None = None,
    ) -> None:
        self._require_infos(src)
        formula, name = formula_of(activation), getattr(activation, "name", str(activation))
        dtypes.require(name, src.dtype, dtypes.NEURAL)
        self._compute(formula, [src], src.dtype, dst, name=name, ukernel=ukernel)


class ArithmeticKernel(ElementwiseKernel):
    _op: ClassVar[str]
    _function: ClassVar[str]
    _op_on_bool: ClassVar[str | None] = None

    def __init__(
        self,
        src0: TensorInfo,
        src1: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        policy: str = "wrap",
        ukernel: str | None = None,
    ) -> None:
        self._require_infos(src0, src1)
        name = self._function
        saturate = arguments.choice(name, "policy", policy, get_args(OverflowPolicy)) == "saturate"
        for source in src0, src1:
            dtypes.require(name, source.dtype, dtypes.ALL)
        dtype = np.promote_types(src0.dtype, src1.dtype)
        dtypes.require(name, dtype, dtypes.ALL if self._op_on_bool else dtypes.NUMBERS)
        op = self._op_on_bool if dtype == BOOL and self._op_on_bool else self._op
        self._compute(Formula(op), [src0, src1], dtype, dst, name=name, saturate=saturate, ukernel=ukernel)


class CpuAddKernel(ArithmeticKernel):
    """Adds, with broadcasting. `configure(src0, src1, dst=None, *, policy="wrap", ukernel=None)`

    Examples:
        >>> column, row = acl.TensorInfo((4, 1), np.uint8), acl.TensorInfo((8,), np.uint8)
        >>> acl.kernels.CpuAddKernel.configure(column, row, policy="saturate").dst.shape
        (4, 8)
    """

    _op, _function, _op_on_bool = "add", "add", "or"


class CpuSubKernel(ArithmeticKernel):
    """Subtracts, with broadcasting. `configure(src0, src1, dst=None, *, policy="wrap", ukernel=None)`

    Examples:
        >>> info = acl.TensorInfo((4, 8), np.float32)
        >>> acl.kernels.CpuSubKernel.configure(info, info, ukernel="neon_fp32_sub").name
        'CpuSubKernel/neon_fp32_sub'
    """

    _op, _function = "sub", "subtract"


class CpuMulKernel(ArithmeticKernel):
    _op, _function, _op_on_bool = "mul", "multiply", "and"
