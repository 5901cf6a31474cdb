"""The right-hand side of a GEMM, packed once if it is constant."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from acl.core import dtypes
from acl.core.dtypes import FP32, Array, DType
from acl.core.registry import Row
from acl.core.tensor_info import Shape
from acl.kernels.product.tiles import half_tile, left_type, panel_width, tile_for
from acl.ops.movement import memory
from acl.plan.tensor import Tensor
from acl.runtime.arrays import aligned_empty

# Up to this many elements, NumPy moves a constant in less time than a plan takes to make.
_SMALL = 1 << 18


def _matching_parts(matrix: Tensor, packed: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Views of the same elements in (..., depth, columns) and in (..., panels, depth, width)."""
    width = packed.shape[-1]
    panels, rest = divmod(matrix.shape[-1], width)
    if panels:
        whole = matrix[..., : panels * width].view(*matrix.shape[:-1], panels, width)
        yield whole.moveaxis(-2, -3), packed[..., :panels, :, :]
    if rest:
        yield matrix[..., -rest:], packed[..., panels, :, :rest]


def _tile_and_width(dtype: DType, fast_math: bool) -> tuple[Row | None, int]:
    tile = half_tile(dtype, fast_math) if dtypes.is_half(dtype) else None
    return tile, panel_width(tile, FP32) if tile else panel_width(tile_for(dtype), dtype)


def _in_panels(matrix: Array, width: int) -> Array:
    *batch, depth, columns = matrix.shape
    panels, rest = divmod(columns, width)
    packed = aligned_empty((*batch, panels + bool(rest), depth, width), matrix.dtype)
    by_row = packed.swapaxes(-2, -3)
    by_row[..., :panels, :] = matrix[..., : panels * width].reshape(*batch, depth, panels, width)
    if rest:
        by_row[..., panels, :rest], by_row[..., panels, rest:] = matrix[..., -rest:], 0
    return packed


class Matrix(NamedTuple):
    """(..., depth, columns); or, with `packed_columns`, the same as (..., panels, depth, panel width).

    Only a packed matrix can be fp16 or bf16, and then it has a tile of its own, whose results are fp32.
    """

    tensor: Tensor
    packed_columns: int | None = None
    half_tile: Row | None = None

    @classmethod
    def of(cls, matrix: Tensor, is_constant: bool = False, fast_math: bool = False) -> Matrix:
        """In the form that suits it. Halves that are used only once are widened, unless `fast_math` gains."""
        if is_constant:
            return cls.packed(matrix, fast_math)
        if not dtypes.is_half(matrix.dtype):
            return cls(matrix)
        if half_tile(matrix.dtype, fast_math) != half_tile(matrix.dtype):
            return cls.packing(matrix, fast_math)
        return cls(memory.cast(matrix, FP32))

    @classmethod
    def packed(cls, matrix: Tensor, fast_math: bool = False) -> Matrix:
        """Pack, now, a tensor that depends only on constants."""
        if matrix.is_constant and matrix.size <= _SMALL:
            tile, width = _tile_and_width(matrix.dtype, fast_math)
            return cls(Tensor.constant(_in_panels(memory.evaluate(matrix), width)), matrix.shape[-1], tile)
        packing = cls.packing(matrix, fast_math)
        return packing._replace(tensor=memory.frozen(packing.tensor))

    @classmethod
    def packing(cls, matrix: Tensor, fast_math: bool = False) -> Matrix:
        """Pack a tensor each time that the plan runs."""
        *batch, depth, columns = matrix.shape
        tile, width = _tile_and_width(matrix.dtype, fast_math)
        packed = Tensor.empty((*batch, -(-columns // width), depth, width), matrix.dtype)
        for source, target in _matching_parts(matrix, packed):
            memory.copy(source, target)
        if columns % width:
            memory.fill(packed[..., -1, :, columns % width :], 0)
        return cls(packed, columns, tile)

    @property
    def left_type(self) -> DType:
        """The type that the other operand must have."""
        return left_type(self.half_tile, self.tensor.dtype) if self.half_tile else self.tensor.dtype

    @property
    def shape(self) -> Shape:
        shape = self.tensor.shape
        return shape if self.packed_columns is None else (*shape[:-3], shape[-2], self.packed_columns)

    def unpacked(self) -> Tensor:
        if self.packed_columns is None:
            return self.tensor
        matrix = Tensor.empty(self.shape, self.tensor.dtype)
        for target, source in _matching_parts(matrix, self.tensor):
            memory.copy(source, target)
        return matrix
