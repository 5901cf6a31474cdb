"""Float weights: their panels, and the choice of algorithm for them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from acl.core import dtypes, lazy
from acl.core.dtypes import FP32, S64, DType
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.sizes import minimum
from acl.core.tensor_info import broadcast_shapes, is_dense_from
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.elementwise.maps import CpuAddKernel
from acl.kernels.image.sliding import Slide, Sliding
from acl.kernels.movement.pad import CpuPadKernel
from acl.kernels.product.depthwise import CpuDepthwiseConv2dKernel
from acl.kernels.product.gemm import CpuConv2dKernel, CpuGemmKernel
from acl.kernels.product.tiles import half_tile, left_type, panel_width, streaming_tile, tile_for
from acl.kernels.product.winograd import CpuWinogradKernel
from acl.kernels.product.winograd_1d import CpuWinograd1dKernel
from acl.ops import elementwise
from acl.ops.layers.weights import PackedWeights, Terms, as_matrices, suits_depthwise
from acl.ops.movement import memory
from acl.ops.movement.memory import widened
from acl.ops.product import planes, winograd
from acl.ops.promotion import neural_type
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor, emit, info_of
from acl.runtime import slabs

if TYPE_CHECKING:
    from acl.ops.movement import indexing
    from acl.ops.product import thin_product
else:
    indexing = lazy.Module("acl.ops.movement.indexing")
    thin_product = lazy.Module("acl.ops.product.thin_product")

# Up to this many elements, NumPy moves a constant in less time than a plan takes to make.
_SMALL = 1 << 18
# With fewer channels than this a tap is too short for a tile, and a padded copy of the input pays.
_FEW_CHANNELS = 16
# So few filters of a single channel would leave a tile nearly empty, so vectors run along its rows.
_FEW_FILTERS = 4
# From this share of its height in padding, a dilated window of so many rows at most skips those in it.
_PADDING_WORTH_SKIPPING, _MOST_BANDED_TAPS = 0.5, 7


def _join_taps(x: Tensor, h: Slide) -> tuple[Tensor, Slide]:
    """View each row of a window as one pixel with all its channels, so that it is a single tap."""
    images, height, _, channels = x.shape
    if h.before or h.after:
        padded = Tensor.empty((images, height, h.before + h.input + h.after, channels), x.dtype)
        if is_dense_from(x.info, 2):
            widths = ((0, 0), (0, 0), (h.before * channels, h.after * channels))
            rows, wider = (t.view(images, height, t.shape[2] * channels) for t in (x, padded))
            emit(CpuPadKernel.configure(rows.info, pad_width=widths), rows, dst=wider)
        else:
            memory.fill(padded[:, :, : h.before], 0)
            memory.fill(padded[:, :, h.before + h.input :], 0)
            memory.copy(x, padded[:, :, h.before : h.before + h.input])
        x = padded
    x, size = memory.contiguous(x, 2), x.dtype.itemsize
    strides = (*x.strides[:2], h.stride * channels * size, size)
    return x.strided((images, height, h.output, h.kernel * channels), strides), Slide(h.output, h.output)


def _bands_by_taps(v: Slide) -> list[tuple[slice, slice, Slide]]:
    """Rows of the result, with the kernel's rows that meet the image there. Empty unless that saves much."""
    if (
        v.stride > 1
        or v.kernel > _MOST_BANDED_TAPS
        or v.before + v.after < _PADDING_WORTH_SKIPPING * v.output
    ):
        return []
    starts = [v.before - tap * v.dilation for tap in range(v.kernel)]
    inner = [cut for start in starts for cut in (start, start + v.input) if 0 < cut < v.output]
    bands = []
    for top, bottom in itertools.pairwise([0, *sorted(inner), v.output]):
        if top < bottom:
            met = [tap for tap, start in enumerate(starts) if start <= top < start + v.input] or [0]
            band = v._replace(output=bottom - top, kernel=len(met), before=starts[met[0]] - top)
            bands.append((slice(top, bottom), slice(met[0], met[-1] + 1), band))
    return bands


def _matching_parts(matrix: Any, packed: Any) -> Iterator[tuple[Any, Any]]:
    """The same elements of (..., depth, columns) and (..., panels, depth, width), as tensors or arrays."""
    width, last = packed.shape[-1], matrix.ndim
    panels, rest = divmod(matrix.shape[-1], width)
    if panels:
        whole = matrix[..., : panels * width]
        whole = (whole.view if isinstance(whole, Tensor) else whole.reshape)(*whole.shape[:-1], panels, width)
        yield whole.transpose(*range(last - 2), last - 1, last - 2, last), packed[..., :panels, :, :]
    if rest:
        yield matrix[..., -rest:], packed[..., panels, :, :rest]


def in_panels(matrix: Tensor, width: int, now: bool) -> Tensor:
    """Packed now, or else each time that the plan runs. Zeros fill the last panel."""
    *batch, depth, columns = matrix.shape
    shape = *batch, -(-columns // width), depth, width
    spare = ..., -1, slice(None), slice(columns % width, None)
    if now and matrix.is_known and matrix.size <= _SMALL:
        with slabs.taking(shape, matrix.dtype) as array:
            for source, target in _matching_parts(memory.evaluate(matrix), array):
                target[...] = source
            if columns % width:
                array[spare] = 0
        return Tensor.constant(array)
    packed = Tensor.empty(shape, matrix.dtype)
    for source, target in _matching_parts(matrix, packed):
        memory.copy(source, target)
    if columns % width:
        memory.fill(packed[spare], 0)
    return memory.frozen_weights(packed) if now else packed


class Epilogue(Record):
    """`activation(alpha * (sums + bias) + beta * addend)`."""

    dtype: DType
    bias: Tensor | None = None
    activation: ActivationLike = None
    alpha: float = 1
    beta: float = 1

    def result(self, y: Tensor) -> Tensor:
        return memory.cast(y, self.dtype)


class FloatWeights(PackedWeights[Epilogue]):
    """(..., depth, columns); or, with `packed_columns`, the same as (..., panels, depth, panel width).

    Only packed weights can be fp16 or bf16, and then they have a tile of their own, whose results are fp32.
    """

    def __init__(self, matrix: Tensor, is_constant: bool = False, fast_math: bool = False) -> None:
        """Halves that are used only once are widened, unless `fast_math` gains."""
        self.shape, dtype = matrix.shape, matrix.dtype
        self.packed_columns: int | None = None
        self.half_tile: Row | None = None
        self._transformed: dict[int, Tensor] = {}  # Derived when an image size first needs them.
        self._transformed_rows: Tensor | None = None
        self._by_filter: Tensor | None = None
        self._narrowed: dict[int, Tensor] = {}
        tile = half_tile(dtype, fast_math) if dtypes.is_half(dtype) else None
        if is_constant or (tile and tile != half_tile(dtype)):
            width = panel_width(tile, FP32) if tile else panel_width(tile_for(dtype), dtype)
            self.tensor = in_panels(matrix, width, is_constant)
            self.packed_columns, self.half_tile = matrix.shape[-1], tile
        else:
            self.tensor = widened(matrix)

    @staticmethod
    def checked(weights: Tensor | Quantized, terms: Terms) -> Terms:
        bias = terms.bias
        return terms._replace(
            bias=bias and (memory.frozen(widened(bias)) if bias.is_constant else widened(bias))
        )

    @classmethod
    def for_product(cls, matrix: Tensor, terms: Terms) -> Self:
        return cls(matrix, matrix.is_constant, terms.fast_math)

    @classmethod
    def for_convolution(cls, filters: Tensor, groups: int, sliding: Sliding, terms: Terms) -> Self:
        outputs, _, _, depth = filters.shape
        filters_a_plane = depth == 1 and 0 < outputs <= _FEW_FILTERS and sliding.stride[1] == 1
        if not (suits_depthwise(filters, groups) or filters_a_plane):
            return cls(as_matrices(filters, groups), filters.is_constant, terms.fast_math)
        prepare = memory.frozen if filters.is_constant else memory.contiguous
        taps = cls(prepare(widened(filters[..., 0].transpose(1, 2, 0))))
        taps.is_depthwise = True
        return taps

    def unpacked(self) -> Tensor:
        matrix = self.tensor
        if self.packed_columns is not None:
            matrix = Tensor.empty(self.shape, self.tensor.dtype)
            for target, source in _matching_parts(matrix, self.tensor):
                memory.copy(source, target)
        return matrix.moveaxis(-1, 0 if self.is_depthwise else -2)

    def columns_at(self, op: str, indices: Tensor) -> Tensor:
        """Of one packed matrix, along a new last axis."""
        panels, depth, width = self.tensor.shape
        starts = elementwise.arithmetic(
            CpuAddKernel,
            memory.sequence(0, depth * width, panels, S64)[:, None],
            memory.sequence(0, 1, width, S64),
        )
        starts = memory.frozen(starts).view(panels * width)[: self.shape[1]]
        # Any element may be taken as the top of a column.
        size = self.tensor.dtype.itemsize
        columns = self.tensor.strided((self.tensor.size - (depth - 1) * width, depth), (size, width * size))
        return indexing.take(columns, indexing.take(starts, indices, 0, op), 0, op)

    @staticmethod
    def operands(x: Tensor | Quantized, terms: Terms, outputs: int) -> tuple[Tensor, Epilogue]:
        if isinstance(x, Quantized):
            raise TypeError(f"{terms.op}: these weights are not quantized; pass acl.dequantize(x)")
        dtype = neural_type(terms.op, x, default=terms.dtype, bf16=True)
        return x, Epilogue(dtype, terms.bias, terms.activation)

    @property
    def _left_type(self) -> DType:
        """The type that the other operand must have."""
        return left_type(self.half_tile, self.tensor.dtype) if self.half_tile else self.tensor.dtype

    def multiply(self, op: str, a: Tensor, epilogue: Epilogue, addend: Tensor | None = None) -> Tensor:
        (_, bias, activation, alpha, beta), addend = epilogue, addend and widened(addend)
        a, columns = memory.cast(a, self._left_type), self.shape[-1]
        shape = (*broadcast_shapes(op, a.shape[:-2], self.shape[:-2]), a.shape[-2], columns)
        is_plain = self.packed_columns is None and addend is None and alpha == 1
        if is_plain and (product := thin_product.thin_product(a, self.tensor, bias, activation)):
            return product
        a = memory.contiguous(a, -1)
        if addend is not None:
            addend = memory.contiguous(addend.broadcast_to((*addend.shape[:-1], columns)), -1).broadcast_to(
                shape
            )
        if len(self.shape) == 2:  # Then the batch is only more rows.
            rows = math.prod(a.shape[:-1])
            flat_a = a.try_reshape((rows, a.shape[-1]))
            flat_addend = addend and addend.try_reshape((rows, columns))
            if flat_a is not None and is_dense_from(flat_a.info, -1) and (addend is None or flat_addend):
                a, addend = flat_a, flat_addend
        bias = bias and memory.contiguous(bias)
        kernel = CpuGemmKernel.configure(
            a.info,
            self.tensor.info,
            bias=info_of(bias),
            c=info_of(addend),
            alpha=alpha,
            beta=beta,
            activation=activation,
            _packed_columns=self.packed_columns,
            _half_tile=self.half_tile,
        )
        return emit(kernel, a, self.tensor, bias, addend if beta else None).view(*shape)

    def _groups(self, x: Tensor) -> tuple[int, int]:
        """Their number, and the filters of each."""
        return (
            (x.shape[3], self.shape[2] // x.shape[3]) if self.is_depthwise else (self.shape[0], self.shape[2])
        )

    def reads_planes(self, x: Tensor, slides: tuple[Slide, Slide]) -> bool:
        return planes.suit(x, slides, *self._groups(x), self.is_depthwise, self.ends_in_planes)

    def convolve(
        self, op: str, x: Tensor, slides: tuple[Slide, Slide], epilogue: Epilogue, addend: Tensor | None
    ) -> Tensor:
        epilogue = epilogue._replace(bias=epilogue.bias and memory.contiguous(epilogue.bias))
        addend, is_planar = addend and widened(addend), self.reads_planes(x, slides)
        x = memory.cast(x, FP32 if is_planar else self._left_type)
        if not (is_planar or self.is_depthwise):
            return self._by_gemm(x, slides, epilogue, addend)
        # These two kernels take no addend.
        own = epilogue._replace(activation=None) if addend else epilogue
        y = self._planar(x, slides, own) if is_planar else self._depthwise(x, slides, own)
        if addend is None:
            return y
        y = elementwise.arithmetic(CpuAddKernel, y, addend)
        return y if epilogue.activation is None else elementwise.activate(y, epilogue.activation)

    def _planar(self, x: Tensor, slides: tuple[Slide, Slide], epilogue: Epilogue) -> Tensor:
        (groups, filters), weights = self._groups(x), self._by_filter
        taps, depth = slides[0].kernel * slides[1].kernel, x.shape[3] // groups
        if weights is None:
            given = memory.reshape(widened(self.unpacked()), (groups * filters, taps, depth))
            weights = memory.copy(given.moveaxis(1, 2))
            if self.tensor.is_constant:
                weights = self._by_filter = memory.frozen(weights)
        if planes.are_a_matrix(x, slides, groups, filters):
            return _by_product(x, weights.view(filters, depth), epilogue)
        weights = weights.view(groups, filters, depth, taps)
        return planes.convolve(x, weights, epilogue.bias, slides, epilogue.activation)

    def _depthwise(self, x: Tensor, slides: tuple[Slide, Slide], epilogue: Epilogue) -> Tensor:
        x = memory.contiguous(x, -1)
        kernel = CpuDepthwiseConv2dKernel.configure(
            x.info,
            self.tensor.info,
            bias=info_of(epilogue.bias),
            stride=[axis.stride for axis in slides],
            padding=[(axis.before, axis.after) for axis in slides],
            dilation=[axis.dilation for axis in slides],
            activation=epilogue.activation,
        )
        return emit(kernel, x, self.tensor, epilogue.bias)

    def _transformed_weights(self, side: int) -> Tensor:
        if self.packed_columns is None:
            width = panel_width(tile_for(FP32), FP32)
            return winograd.transformed(in_panels(self.tensor[0], width, now=False), side)
        if side not in self._transformed:
            self._transformed[side] = memory.frozen_weights(winograd.transformed(self.tensor[0], side))
        return self._transformed[side]

    def _by_winograd(
        self, x: Tensor, slides: tuple[Slide, Slide], epilogue: Epilogue, addend: Tensor | None, side: int
    ) -> Tensor:
        x, addend = memory.contiguous(x, -1), addend and memory.contiguous(addend, -1)
        weights = self._transformed_weights(side)
        kernel = CpuWinogradKernel.configure(
            x.info,
            weights.info,
            bias=info_of(epilogue.bias),
            addend=info_of(addend),
            side=side,
            outputs=self.shape[-1],
            slides=slides,
            activation=epilogue.activation,
        )
        return emit(kernel, x, weights, epilogue.bias, addend)

    def _by_winograd_1d(
        self, x: Tensor, slides: tuple[Slide, Slide], epilogue: Epilogue, addend: Tensor | None
    ) -> Tensor:
        x, addend = memory.contiguous(x, -1), addend and memory.contiguous(addend, -1)
        if self._transformed_rows is None:
            self._transformed_rows = memory.frozen(
                winograd.transformed_rows(self.tensor[0], slides[1].kernel)
            )
        kernel = CpuWinograd1dKernel.configure(
            x.info,
            self._transformed_rows.info,
            bias=info_of(epilogue.bias),
            addend=info_of(addend),
            outputs=self.shape[-1],
            slides=slides,
            activation=epilogue.activation,
        )
        return emit(kernel, x, self._transformed_rows, epilogue.bias, addend)

    def _by_gemm(
        self, x: Tensor, slides: tuple[Slide, Slide], epilogue: Epilogue, addend: Tensor | None
    ) -> Tensor:
        (v, h), (groups, _, outputs), depth = slides, self.shape, x.shape[3]
        is_constant = self.packed_columns is not None
        streams = streaming_tile("fp32", self.shape[1], outputs, x.shape[0] * v.output * h.output)
        # Transformed weights would take several times the memory that half precision saves. A streaming
        # tile gains more than Winograd's algorithm does.
        if groups == 1 and not (self.half_tile or streams):
            if side := winograd.best_side(x.shape[0], slides, depth, outputs, is_constant):
                return self._by_winograd(x, slides, epilogue, addend, side)
            if is_constant and outputs and winograd.suits_rows(slides, depth):
                return self._by_winograd_1d(x, slides, epilogue, addend)
        is_free = not (h.before or h.after) and is_dense_from(x.info, 2)
        if groups == 1 and h.kernel > 1 and h.dilation == 1 and x.size and (is_free or depth < _FEW_CHANNELS):
            x, h = _join_taps(x, h)
        x, addend = memory.contiguous(x, -1), addend and memory.contiguous(addend)
        matrix, h = self._without_idle_columns(v, h) if h.dilation > 1 and x.size else (self.tensor, h)
        bands = _bands_by_taps(v) if v.dilation > 1 and x.size else []
        if not bands:
            return self._by_tiles(x, matrix, (v, h), epilogue, addend)
        y = Tensor.empty((x.shape[0], v.output, h.output, groups * outputs), FP32)
        for rows, taps, band in bands:
            steps = matrix.shape[-2] // v.kernel
            weights = matrix[..., taps.start * steps : taps.stop * steps, :]
            part = self._by_tiles(
                x, weights, (band, h), epilogue, addend and memory.contiguous(addend[:, rows])
            )
            memory.deliver(part, y[:, rows])
        return y

    def _without_idle_columns(self, v: Slide, h: Slide) -> tuple[Tensor, Slide]:
        """The weights and the window, less the taps at each side that only ever meet padding."""
        idle, clear = 0, minimum(h.before - (h.output - 1) * h.stride, h.reach - h.before - h.input)
        while 2 * idle + 2 < h.kernel and idle * h.dilation < clear:
            idle += 1
        if not idle:
            return self.tensor, h
        weights, (*outer, steps, width) = self._narrowed.get(idle), self.tensor.shape
        if weights is None:
            rows = self.tensor.view(*outer, v.kernel, steps // v.kernel, width)
            cut = idle * steps // (v.kernel * h.kernel)
            kept = memory.copy(rows[..., cut:-cut, :])
            weights = kept.view(*outer, steps - 2 * cut * v.kernel, width)
            if self.tensor.is_constant:
                weights = self._narrowed[idle] = memory.frozen(weights)
        return weights, h._replace(kernel=h.kernel - 2 * idle, before=h.before - idle * h.dilation)

    def _by_tiles(
        self,
        x: Tensor,
        weights: Tensor,
        slides: tuple[Slide, Slide],
        epilogue: Epilogue,
        addend: Tensor | None,
    ) -> Tensor:
        kernel = CpuConv2dKernel.configure(
            x.info,
            weights.info,
            bias=info_of(epilogue.bias),
            addend=info_of(addend),
            slides=slides,
            activation=epilogue.activation,
            packed_columns=self.packed_columns,
            half_tile=self.half_tile,
        )
        return emit(kernel, x, weights, epilogue.bias, addend)


def _by_product(x: Tensor, weights: Tensor, epilogue: Epilogue) -> Tensor:
    """A pointwise convolution from planes to planes: each image is the right side of a product."""
    count, height, width, depth = x.shape
    pixels = FloatWeights(memory.reshape(x.moveaxis(3, 1), (count, depth, height * width)))
    y = pixels.multiply("conv2d", weights, Epilogue(FP32))
    y = elementwise.arithmetic(CpuAddKernel, y, epilogue.bias[:, None]) if epilogue.bias else y
    y = y if epilogue.activation is None else elementwise.activate(y, epilogue.activation)
    return y.view(count, weights.shape[0], height, width).moveaxis(1, 3)
