"""Convolutions, products, pooling and resizing."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from acl.core import lazy
from acl.core.dtypes import FP32, S32, S64, U8
from acl.graph.errors import Unsupported
from acl.graph.tflite import tables, tensors
from acl.graph.tflite.translation import Site, translates, translation_of
from acl.kernels.product._loops import SHORTEST_BLOCK

SAME, VALID = range(2)
_AUTO_PADS = {SAME: "SAME_UPPER", VALID: "VALID"}
_TO_VOLUMES, _FROM_VOLUMES = [0, 4, 1, 2, 3], [0, 2, 3, 4, 1]

# A row of a dynamic-range product gets a scale for so many elements. Of 32 to 512, this measured fastest.
_LONGEST_BLOCK = 128


def weights_of(site: Site, position: int) -> str:
    x = site.real(position)
    return x if site.dtype(x) == FP32 else site.emit("Cast", x, to=FP32)


def bias_of(site: Site, position: int, x: int = 0, weights: int = 1) -> str:
    """Integers are in the unit of the sums, whatever scale the file gives them."""
    if not site.has(position):
        return ""
    bias = site.raw(position)
    if site.dtype(bias).kind == "f":
        return weights_of(site, position)
    if not (tensors.is_quantized(site.tensor(x)) and tensors.is_quantized(site.tensor(weights))):
        raise Unsupported("a bias of integers needs quantized operands")
    unit = site.tensor(x).scale * site.tensor(weights).scale
    if site.dtype(bias) == S32:
        return site.emit("DequantizeLinear", bias, unit, axis=0)
    return site.emit("Mul", site.emit("Cast", bias, to=FP32), unit)


@translates("CONV_2D", "DEPTHWISE_CONV_2D")
def convolution(
    site: Site,
    *,
    padding: int = SAME,
    stride_h: int = 0,
    stride_w: int = 0,
    dilation_h_factor: int = 1,
    dilation_w_factor: int = 1,
    depth_multiplier: int = 0,
    fused_activation_function: int = 0,
) -> None:
    is_depthwise, depth = site.kind != "CONV_2D", site.tensor(1).shape[3]
    channels = site.tensor(0).signature[3] if site.rank(0) == 4 else None
    if is_depthwise:  # Old converters left the multiplier out.
        groups = channels or depth // max(1, depth_multiplier)
    else:
        groups = max(1, (channels or depth) // depth)
    y = site.emit(
        "Conv",
        site.real(0, planes=True),
        site.emit("Transpose", weights_of(site, 1), perm=[3, 0, 1, 2] if is_depthwise else [0, 3, 1, 2]),
        bias_of(site, 2),
        auto_pad=_AUTO_PADS[padding],
        strides=[stride_h, stride_w],
        dilations=[dilation_h_factor, dilation_w_factor],
        group=groups,
    )
    site.give(y, 0, True, fused_activation_function)


@translates("CONV_3D")
def convolution_3d(
    site: Site,
    *,
    padding: int = SAME,
    stride_d: int = 0,
    stride_h: int = 0,
    stride_w: int = 0,
    dilation_d_factor: int = 1,
    dilation_h_factor: int = 1,
    dilation_w_factor: int = 1,
    fused_activation_function: int = 0,
) -> None:
    y = site.emit(
        "Conv",
        site.emit("Transpose", site.real(0), perm=_TO_VOLUMES),
        site.emit("Transpose", weights_of(site, 1), perm=[4, 3, 0, 1, 2]),
        bias_of(site, 2),
        auto_pad=_AUTO_PADS[padding],
        strides=[stride_d, stride_h, stride_w],
        dilations=[dilation_d_factor, dilation_h_factor, dilation_w_factor],
    )
    site.give(site.emit("Transpose", site.activated(y, fused_activation_function), perm=_FROM_VOLUMES))


def _taps(site: Site) -> tuple[int, ...]:
    return site.tensor(1).shape[:3] if site.kind == "CONV_3D_TRANSPOSE" else site.tensor(1).shape[1:3]


def _transposed(site: Site, x: int, bias: int, strides: list[int], **geometry: Any) -> str:
    """With the channels first."""
    is_2d = len(strides) == 2
    weights = site.emit("Transpose", weights_of(site, 1), perm=[3, 0, 1, 2] if is_2d else [4, 3, 0, 1, 2])
    source = site.real(x, planes=True) if is_2d else site.emit("Transpose", site.real(x), perm=_TO_VOLUMES)
    return site.emit("ConvTranspose", source, weights, bias_of(site, bias, x), strides=strides, **geometry)


def _fixed_cropping(
    site: Site, x: int, shape: Sequence[int | None], padding: int, strides: list[int]
) -> dict[str, list[int]] | None:
    """What a convolution from the result's shape would pad is cropped. None if a size is open."""
    starts, ends, extras = [], [], []
    given = site.tensor(x).signature[1:-1]
    for old, new, taps, stride in zip(given, shape[1:-1], _taps(site), strides, strict=False):
        if old is None or new is None:
            return None
        starts.append(max(0, taps - 1 - (new - 1) % stride) // 2 if padding == SAME else 0)
        excess = (old - 1) * stride + taps - starts[-1] - new
        ends.append(max(0, excess))
        extras.append(max(0, -excess))
    return {"pads": starts + ends, "output_padding": extras} if len(starts) == len(strides) else None


@translates("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE")
def transposed_convolution(
    site: Site,
    *,
    padding: int = SAME,
    stride_d: int = 0,
    stride_h: int = 0,
    stride_w: int = 0,
    fused_activation_function: int = 0,
) -> None:
    is_2d, is_same = site.kind == "TRANSPOSE_CONV", _AUTO_PADS[padding] != "VALID"
    strides = [stride_d, stride_h, stride_w][is_2d:]
    shape = site.result().signature if site.constant(0) is None else site.numbers(0)
    if cropping := _fixed_cropping(site, 2, shape, padding, strides):
        y = _transposed(site, 2, 3, strides, **cropping)
    else:
        whole = _transposed(site, 2, 3, strides, output_padding=[stride - 1 for stride in strides])
        sizes = site.emit("Cast", site.emit("Slice", site.raw(0), [1], [-1]), to=S64)
        overhang = site.emit("Mod", site.emit("Sub", sizes, [1]), strides)
        spare = site.emit("Sub", [is_same * (taps - 1) for taps in _taps(site)], overhang)
        starts = site.emit("Div", site.emit("Max", spare, [0]), [2])
        y = site.emit("Slice", whole, starts, site.emit("Add", starts, sizes), range(2, 2 + len(strides)))
    y = y if is_2d else site.emit("Transpose", y, perm=_FROM_VOLUMES)
    site.give(y, 0, is_2d, fused_activation_function)


@translates("Convolution2DTransposeBias", is_custom=True)
def mediapipe_transposed_convolution(site: Site) -> None:
    """Its options are a C struct, whose paddings count from one."""
    if len(site.entry.custom_options) < struct.calcsize("<3i"):
        raise ValueError("its options cannot be read")
    padding, stride_w, stride_h = struct.unpack_from("<3i", site.entry.custom_options)
    strides, geometry = [stride_h, stride_w], {"auto_pad": _AUTO_PADS[padding - 1]}
    cropping = _fixed_cropping(site, 0, site.result().signature, padding - 1, strides)
    site.give(_transposed(site, 0, 2, strides, **cropping or geometry), 0, True)


def _dynamic_product(site: Site, x: str, bias: str) -> str | None:
    """Floats times integer weights, which stay integers. The file asks that rows be rounded to 8 bits."""
    tensor, weights = site.tensor(1), site.constant(1)
    if site.tensor(0).type != "float32" or weights is None or not tensors.is_quantized(tensor):
        return None
    if (
        weights.itemsize > 1
        or weights.ndim != 2
        or not weights.size
        or tensor.axis
        or tensor.zero_point.any()
    ):
        return None
    (columns, depth), bits = weights.shape, 4 if tensor.type == "int4" else 8
    block = min(_LONGEST_BLOCK, max(SHORTEST_BLOCK, 1 << (depth - 1).bit_length()))
    # The product takes them without a sign, about the middle of their range.
    values = np.pad(weights.view(U8), [(0, 0), (0, -depth % block)]) + np.uint8(1 << bits - 1)
    values = values[:, ::2] | values[:, 1::2] << 4 if bits == 4 else values
    scales = np.broadcast_to(tensor.scale[:, None], (columns, -(-depth // block)))
    with lazy.importing:
        from acl.graph.lowerings.blocks import INT8_ACCURACY
    layout = {"K": depth, "N": columns, "bits": bits, "block_size": block, "accuracy_level": INT8_ACCURACY}
    y = site.emit("com.microsoft.MatMulNBits", x, values.reshape(-1), scales.copy(), **layout)
    return site.emit("Add", y, bias) if bias else y


@translates("FULLY_CONNECTED")
def fully_connected(site: Site, *, keep_num_dims: bool = False, fused_activation_function: int = 0) -> None:
    x, depth = site.raw(0), site.tensor(1).signature[1]
    if not keep_num_dims and site.tensor(0).signature[1:] != (depth,):
        row = [depth] if depth else site.emit("Shape", site.raw(1), start=1)
        x = site.emit("Reshape", x, site.emit("Concat", [-1], row, axis=0))
    x, bias = site.dequantized(x, site.tensor(0)), bias_of(site, 2)
    y = _dynamic_product(site, x, bias) or site.emit("Gemm", x, weights_of(site, 1), bias, transB=1)
    site.give(y, activation=fused_activation_function)


@translates("BATCH_MATMUL")
def batch_matmul(site: Site, *, adj_x: bool = False, adj_y: bool = False) -> None:
    def operand(position: int, is_swapped: bool) -> str:
        x, rank = site.real(position), site.rank(position)
        return site.emit("Transpose", x, perm=[*range(rank - 2), rank - 1, rank - 2]) if is_swapped else x

    site.give(site.emit("MatMul", operand(0, adj_x), operand(1, adj_y)))


@translates("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D")
def pool(
    site: Site,
    *,
    padding: int = SAME,
    stride_h: int = 0,
    stride_w: int = 0,
    filter_height: int = 0,
    filter_width: int = 0,
    fused_activation_function: int = 0,
) -> None:
    x, is_l2 = site.real(0, planes=True), site.kind == "L2_POOL_2D"
    y = site.emit(
        "MaxPool" if site.kind == "MAX_POOL_2D" else "AveragePool",
        site.emit("Mul", x, x) if is_l2 else x,
        auto_pad=_AUTO_PADS[padding],
        kernel_shape=[filter_height, filter_width],
        strides=[stride_h, stride_w],
    )
    site.give(site.emit("Sqrt", y) if is_l2 else y, 0, True, fused_activation_function)


@translates("AveragePool3D", "MaxPool3D", is_custom=True)
def pool_3d(site: Site) -> None:
    def translate(
        site: Site, *, ksize: list[int], strides: list[int], padding: str, data_format: str = "NDHWC"
    ) -> None:
        if data_format != "NDHWC" or [*ksize[::4], *strides[::4]] != [1] * 4:
            raise Unsupported("only pooling over the three middle axes is supported")
        y = site.emit(
            site.kind.removesuffix("3D"),
            site.emit("Transpose", site.real(0), perm=_TO_VOLUMES),
            auto_pad=_AUTO_PADS[["SAME", "VALID"].index(padding)],
            kernel_shape=ksize[1:4],
            strides=strides[1:4],
        )
        site.give(site.emit("Transpose", y, perm=_FROM_VOLUMES))

    translation_of(translate).apply(site, tables.custom_options(site.entry.custom_options))


@translates("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def resize(site: Site, *, align_corners: bool = False, half_pixel_centers: bool = False) -> None:
    if site.kind == "RESIZE_NEAREST_NEIGHBOR":
        options = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
        site.give_raw(site.emit("acl.NearestPixels", site.raw(0, True), site.raw(1), **options), 0, True)
        return
    if align_corners and half_pixel_centers:
        raise ValueError("align_corners and half_pixel_centers exclude each other")
    placing = "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"
    # Interpolation commutes with a scale and a zero point, which the result shares.
    is_bytes = site.tensor(0).type in ("int8", "uint8")
    x = site.raw(0, True) if is_bytes else site.real(0, True)
    y = site.emit(
        "Resize", x, "", "", site.raw(1), axes=[2, 3], mode="linear", coordinate_transformation_mode=placing
    )
    (site.give_raw if is_bytes else site.give)(y, 0, True)


@translates("EMBEDDING_LOOKUP")
def embedding(site: Site) -> None:
    """A quantized table stays so, and only the rows that are taken become floats."""
    table, ids = site.tensor(1), site.raw(0)
    rows = site.emit("Gather", site.raw(1), ids)
    if site.result().type == table.type:
        site.give_raw(rows)
    elif table.scale.size > 1 and table.axis == 0:
        per_row = (-1, *[1] * (len(table.shape) - 1))
        scale, zero_point = (
            site.emit("Gather", np.reshape(values, per_row).astype(FP32), ids)
            for values in (table.scale, tensors.zero_point_of(table))
        )
        site.give(site.emit("Mul", site.emit("Sub", site.emit("Cast", rows, to=FP32), zero_point), scale))
    else:
        site.give(site.dequantized(rows, table))
