"""The right-hand side of a GEMM, packed once if it is constant."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from acl.core.tensor_info import Shape
from acl.kernels.gemm import panel_width, tile_for
from acl.ops import memory
from acl.runtime.tensor import Tensor


def _matching_parts(matrix: Tensor, packed: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Views of the same elements in (..., depth, columns) and in (..., panels, depth, width)."""
    width = packed.shape[-1]
    panels, rest = divmod(matrix.shape[-1], width)
    if panels:
        whole = matrix[..., : panels * width].view(*matrix.shape[:-1], panels, width)
        yield whole.moveaxis(-2, -3), packed[..., :panels, :, :]
    if rest:
        yield matrix[..., -rest:], packed[..., panels, :, :rest]


class Matrix(NamedTuple):
    """(..., depth, columns); or, with `packed_columns`, the same as (..., panels, depth, panel width)."""

    tensor: Tensor
    packed_columns: int | None = None

    @classmethod
    def packed(cls, matrix: Tensor) -> Matrix:
        """Pack, now, a tensor that depends only on constants."""
        return cls(memory.frozen(cls.packing(matrix).tensor), matrix.shape[-1])

    @classmethod
    def packing(cls, matrix: Tensor) -> Matrix:
        """Pack a tensor each time that the plan runs."""
        *batch, depth, columns = matrix.shape
        width = panel_width(tile_for(matrix.dtype), matrix.dtype)
        packed = Tensor.empty((*batch, -(-columns // width), depth, width), matrix.dtype)
        for source, target in _matching_parts(matrix, packed):
            memory.copy(source, target)
        if columns % width:
            memory.fill(packed[..., -1, :, columns % width :], 0)
        return cls(packed, columns)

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
