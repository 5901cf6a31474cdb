"""Examples of each TFLite operator, as models of that operator alone."""

from typing import NamedTuple

import numpy as np
from flatbuffers import flexbuffers

from support.tflite_files import File, LiteRT, Stored, options, quantized

RNG = np.random.default_rng(18)
F32, S32, S64 = np.float32, np.int32, np.int64
SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4


class Fed(NamedTuple):
    """An input of the model. Other operands are constants."""

    value: object


def w(*shape):
    return RNG.standard_normal(shape).astype(F32)


def x(*shape):
    return Fed(2 * w(*shape))


def positive(*shape):
    return Fed(np.abs(w(*shape)) + F32(0.2))


def ints(low, high, *shape, dtype=S32):
    return Fed(RNG.integers(low, high, shape).astype(dtype))


def flags(*shape):
    return ints(0, 2, *shape, dtype=bool)


class Case(NamedTuple):
    kind: str
    operands: list
    options: object
    results: list
    types: str  # Its quantized forms: "s" for int8, "u" for uint8 and "h" for int16.
    custom: bytes


CASES = []


def case(kinds, operands, table=None, results=(F32,), types="", custom=b"", **fields):
    for kind in kinds.split():
        CASES.append(Case(kind, operands, table and options(table, **fields), list(results), types, custom))


def fused(activation):
    return {"fusedActivationFunction": activation}


def window(padding, height, width, activation=0):
    return {"padding": padding, "strideH": height, "strideW": width, **fused(activation)}


case("CEIL FLOOR ROUND COS SIN NEG SIGN SQUARE ZEROS_LIKE", [Fed(F32([-2.5, -0.5, 0, 0.5, 1.5, 2.7]))])
case("ABS ELU EXP", [x(3, 17)], types="s")
case("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH", [Fed(4 * w(2, 3, 4, 5))], types="su")
case("LOGISTIC TANH", [x(3, 17)], types="su")
case("LOG SQRT", [positive(3, 17)])
case("RSQRT", [positive(3, 17)], types="s")
case("LEAKY_RELU", [x(3, 17)], "LeakyRelu", alpha=0.2, types="suh")
case("GELU", [x(3, 17)], "Gelu", types="s")
case("GELU", [x(3, 17)], "Gelu", approximate=True)
case("PRELU", [x(2, 3, 4, 5), w(1, 1, 5)], types="su")
for activation in range(4):
    for name in "Add", "Sub", "Mul":
        case(
            name.upper(),
            [x(2, 3, 1, 5), x(4, 5)],
            name,
            **fused(activation),
            types="suh" * (activation % 3 == 0),
        )
case("ADD", [ints(-9, 9, 7), ints(-9, 9, 7)], "Add", [S32], **fused(RELU6))
case("DIV", [x(3, 5), positive(5)], "Div", **fused(RELU), types="u")
DIVISORS = [ints(-20, 20, 6, 4), S32([3, -3, 7, -1])]
case("DIV", DIVISORS, "Div", [S32])
case("FLOOR_DIV FLOOR_MOD", DIVISORS, results=[S32])
case("FLOOR_DIV FLOOR_MOD", [x(6, 2), F32([0.75, -0.75])])
case("POW", [positive(3, 5), x(5)])
case("ATAN2", [Fed(F32([1, 1, -1, -1, 0, 0, 2, -2, 0])), Fed(F32([2, -2, 3, -3, 1, -1, 0, 0, 0]))])
case("MAXIMUM MINIMUM", [x(3, 5), x(5)], types="su")
case("SQUARED_DIFFERENCE", [x(3, 5), x(5)], types="s")
case("ADD_N", [x(3, 5), x(3, 5), x(3, 5)])
COMPARISONS = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL"
case(COMPARISONS, [ints(0, 3, 4, 5), ints(0, 3, 5)], results=[bool])
case("LESS", [x(4, 5), x(5)], results=[bool], types="su")
case("LOGICAL_AND LOGICAL_OR", [flags(4, 5), flags(5)], results=[bool])
case("LOGICAL_NOT", [flags(4, 5)], results=[bool])
case("BITWISE_XOR RIGHT_SHIFT", [ints(-99, 99, 4, 5), ints(0, 6, 5)], results=[S32])
case("SELECT", [flags(4), x(4, 4), x(4, 4)], types="s")
case("SELECT_V2", [flags(4), x(4, 4), x(4, 1)])
for source, target in [(x(9), S32), (ints(0, 3, 9), bool), (flags(9), F32), (ints(0, 99, 9), S64)]:
    case("CAST", [source], results=[target])
case("BITCAST", [x(9)], results=[S32])
case("FAKE_QUANT", [x(40)], "FakeQuant", min=-1.3, max=2.1, numBits=8)
for dtype in np.int8, np.uint8, np.int16:
    STEPS = quantized(w(40), dtype, is_symmetric=dtype == np.int16)
    case("QUANTIZE", [x(40)], results=[STEPS])
    case("QUANTIZE", [Fed(quantized(w(40)))], results=[STEPS])
    case("DEQUANTIZE", [Fed(STEPS)])
case("DEQUANTIZE", [w(4, 3).astype(np.float16)])
case("DEQUANTIZE", [quantized(w(4, 3), axis=1, is_symmetric=True)])

for padding in SAME, VALID:
    case(
        "CONV_2D", [x(2, 9, 8, 3), w(5, 3, 2, 3), w(5)], "Conv2D", **window(padding, 2, 1, RELU6), types="suh"
    )
    DEPTHWISE = [x(2, 9, 8, 4), w(1, 3, 3, 4 + 4 * padding), w(4 + 4 * padding)]
    case("DEPTHWISE_CONV_2D", DEPTHWISE, "DepthwiseConv2D", **window(padding, 2, 2, RELU), types="suh")
    POOL = {"filterHeight": 3, "filterWidth": 2, **window(padding, 2, 1, RELU6 * padding)}
    case("AVERAGE_POOL_2D MAX_POOL_2D", [x(2, 8, 7, 3)], "Pool2D", **POOL, types="suh")
    case("L2_POOL_2D", [x(2, 8, 7, 3)], "Pool2D", **POOL)
    case(
        "CONV_3D",
        [x(1, 5, 6, 7, 2), w(2, 3, 2, 2, 4), w(4)],
        "Conv3D",
        strideD=2,
        **window(padding, 1, 2, RELU),
    )
    for taps, size in [(3, 7), (3, 8), (2, 8), (5, 7), (1, 8)]:
        shape = [1, *[size + padding * (taps - 1)] * 2, 5]
        for given in shape, Fed(S32(shape)):
            operands = [given, w(5, taps, taps, 3), x(1, 4, 4, 3), w(5)]
            types = "s" * (taps == 3 and given is shape)
            case(
                "TRANSPOSE_CONV",
                operands,
                "TransposeConv",
                **window(padding, 2, 2, RELU * padding),
                types=types,
            )
    for given in (shape := [1, 3 + 2 * padding, 4 + padding, 5 + padding, 4]), Fed(S32(shape)):
        operands = [given, w(3, 2, 2, 4, 2), x(1, 2, 4, 3, 2), w(4)]
        case("CONV_3D_TRANSPOSE", operands, "Conv3D", strideD=2, **window(padding, 1, 2, RELU))
DILATED = {"dilationHFactor": 2, "dilationWFactor": 3, **window(SAME, 1, 1)}
case("CONV_2D", [x(1, 9, 8, 6), w(4, 3, 2, 3), w(4)], "Conv2D", **DILATED, types="s")
case("CONV_2D", [x(1, 5, 5, 3), x(4, 3, 2, 3), x(4)], "Conv2D", **window(SAME, 1, 1))
case("DEPTHWISE_CONV_2D", [x(1, 9, 8, 4), w(1, 3, 2, 4), w(4)], "DepthwiseConv2D", **DILATED, types="s")
case("FULLY_CONNECTED", [x(2, 3, 8), w(5, 12), w(5)], "FullyConnected", **fused(RELU), types="suh")
case("FULLY_CONNECTED", [x(2, 3, 8), w(5, 8), None], "FullyConnected", keepNumDims=True, types="s")
case("FULLY_CONNECTED", [x(3, 8), x(5, 8), w(5)], "FullyConnected")
case("BATCH_MATMUL", [x(2, 1, 4, 8), x(3, 8, 5)], "BatchMatMul", types="s")
case("BATCH_MATMUL", [x(2, 8, 4), w(5, 8)], "BatchMatMul", adjX=True, adjY=True, types="s")
for corners, centers in [(False, False), (True, False), (False, True)]:
    for size in [7, 44], [2, 1]:
        PLACING = {"alignCorners": corners, "halfPixelCenters": centers, "types": "su" * (size[0] > 2)}
        case("RESIZE_BILINEAR", [x(2, 3, 26, 3), size], "ResizeBilinear", **PLACING)
        case("RESIZE_NEAREST_NEIGHBOR", [x(2, 3, 26, 3), size], "ResizeNearestNeighbor", **PLACING)
case("EMBEDDING_LOOKUP", [ints(0, 6, 4), w(6, 8)])
for axis in None, 0:
    case("EMBEDDING_LOOKUP", [ints(0, 6, 4), quantized(w(6, 8), axis=axis, is_symmetric=True)])

OLD_WEIGHTS = quantized(w(6, 8), is_symmetric=True)
case("EMBEDDING_LOOKUP", [ints(0, 6, 4), OLD_WEIGHTS._replace(values=OLD_WEIGHTS.values.view(np.uint8))])

for axes, keep in [([1, 2], False), ([2, 1], True), ([-1, 3, 0], False), (1, True)]:
    case("MEAN SUM REDUCE_MAX REDUCE_MIN", [x(2, 3, 4, 5), axes], "Reducer", keepDims=keep, types="s" * keep)
case("MEAN", [x(2, 3, 4, 5), Fed(S32([1]))], "Reducer")
case("MEAN", [x(2, 3, 4, 5), [1, 2]], "Reducer", types="suh")
case("REDUCE_PROD", [x(2, 3), [1]], "Reducer")
case("REDUCE_ANY REDUCE_ALL", [flags(9, 2), [1]], "Reducer", [bool])
case("ARG_MAX", [x(3, 4, 5), [1]], "ArgMax", [S32], outputType=2, types="su")
case("ARG_MIN", [x(3, 4, 5), -1], "ArgMin", [S64], outputType=4)
case("CUMSUM", [x(3, 4), 1], "Cumsum", exclusive=True, reverse=True)
case("TOPK_V2", [ints(0, 5, 3, 9), 4], results=[S32, S32])
case("SOFTMAX", [x(2, 3, 9)], "Softmax", beta=1.0, types="su")
case("SOFTMAX", [x(3, 9)], "Softmax", beta=0.5, types="s")
case("LOG_SOFTMAX", [x(3, 9)], types="su")
case("L2_NORMALIZATION", [Fed(w(3, 9) * F32([[1], [0], [2]]))], "L2Norm", types="su")
LOCAL = {"radius": 2, "bias": 1.5, "alpha": 0.3, "beta": 0.75}
case("LOCAL_RESPONSE_NORMALIZATION", [x(2, 3, 3, 9)], "LocalResponseNormalization", **LOCAL)

case("RESHAPE", [x(2, 3, 4), [4, -1]], types="su")
case("RESHAPE", [x(2, 3, 4), Fed(S32([6, 4]))])
case("RESHAPE", [x(2, 3, 4)], "Reshape", newShape=[-1, 2])
case("SQUEEZE", [x(1, 3, 1, 2)], "Squeeze", types="s")
case("SQUEEZE", [x(1, 3, 1, 2)], "Squeeze", squeezeDims=[-2])
case("EXPAND_DIMS", [x(3, 2), -1], types="s")
case("TRANSPOSE", [x(2, 3, 4), [-1, 0, 1]], types="su")
case("BROADCAST_TO", [x(3, 1), [2, 3, 4]], types="s")
case("BROADCAST_ARGS", [Fed(S32([3, 1])), Fed(S32([2, 1, 4]))], results=[S32])
case("TILE", [x(3, 2), [2, 3]], types="s")
case("REVERSE_V2", [x(2, 3, 4), [1]], types="s")
case("REVERSE_SEQUENCE", [x(2, 3, 4), Fed(S32([4, 1, 2]))], "ReverseSequence", seqDim=2, batchDim=1)
case("SLICE", [x(4, 5, 6), [1, 0, 2], [2, -1, 3]], types="su")
case("SLICE", [x(4, 5), Fed(S32([1, 2])), [2, -1]])
for masks in [
    {},
    {"beginMask": 5, "endMask": 6},
    {"shrinkAxisMask": 3},
    {"ellipsisMask": 1},
    {"newAxisMask": 2},
]:
    case(
        "STRIDED_SLICE",
        [x(4, 5, 6, 3), [1, -4, 4], [3, 9, 0], [1, 2, -2]],
        "StridedSlice",
        **masks,
        types="s",
    )
case("STRIDED_SLICE", [x(4, 5), [1, 2], [2, 3], [1, 1]], "StridedSlice", offset=True)
case("CONCATENATION", [x(2, 3, 4), x(2, 1, 4), w(2, 2, 4)], "Concatenation", axis=-2, types="su")
case(
    "CONCATENATION",
    [Fed(quantized(w(9) * k, np.uint8)) for k in (1, 3)],
    "Concatenation",
    [quantized(w(9), np.uint8)],
)
case("PACK", [x(2, 3), x(2, 3)], "Pack", valuesCount=2, axis=-1, types="su")
case("UNPACK", [x(2, 3, 4)], "Unpack", [F32] * 3, num=3, axis=1, types="su")
case("SPLIT", [-1, x(2, 6)], "Split", [F32] * 3, numSplits=3, types="su")
case("SPLIT_V", [x(7, 2), [2, -1, 1], 0], "SplitV", [F32] * 3, numSplits=3, types="s")
case("PAD", [x(2, 3, 4, 2), [[0, 1], [1, 2], [2, 0], [0, 3]]], types="suh")
case("PAD", [x(2, 3), Fed(S32([[0, 1], [2, 1]]))])
case("PADV2", [x(2, 3), [[0, 1], [2, 1]], F32([1.5])], types="s")
for mode in 0, 1:
    case("MIRROR_PAD", [x(1, 3, 4, 2), [[0, 0], [1, 2], [2, 0], [0, 0]]], "MirrorPad", mode=mode, types="s")
case("DEPTH_TO_SPACE", [x(2, 3, 2, 8)], "DepthToSpace", blockSize=2, types="su")
case("SPACE_TO_DEPTH", [x(2, 4, 6, 3)], "SpaceToDepth", blockSize=2, types="su")
case("SPACE_TO_BATCH_ND", [x(2, 5, 4, 3), [2, 3], [[1, 0], [0, 2]]], types="su")
case("SPACE_TO_BATCH_ND", [x(2, 5, 3), [2], [[1, 0]]])
case("BATCH_TO_SPACE_ND", [x(12, 3, 2, 3), [2, 3], [[1, 0], [0, 2]]], types="su")
case("BATCH_TO_SPACE_ND", [x(4, 3, 3), [2], [[0, 1]]])
case("GATHER", [x(3, 5, 2), ints(0, 5, 2, 4)], "Gather", axis=1, types="su")
case("GATHER", [x(3, 2, 5, 2), ints(0, 5, 3, 4, 2, dtype=S64)], "Gather", axis=2, batchDims=1)
case("GATHER_ND", [x(3, 4, 2), ints(0, 3, 5, 2)], types="s")
case("SCATTER_ND", [ints(0, 3, 6, 1), x(6, 2), [4, 2]])
case("SPARSE_TO_DENSE", [Fed(S32([[0, 1], [2, 0]])), [3, 2], x(2), F32(7)], "SparseToDense")
case("SPARSE_TO_DENSE", [Fed(S32([1, 3])), [5], F32(2), F32(7)], "SparseToDense")
case("DYNAMIC_UPDATE_SLICE", [x(4, 5, 3), x(2, 2, 3), Fed(S32([1, 9, -1]))])
case("ONE_HOT", [ints(-2, 6, 3, 4), 4, F32(2), F32(-1)], "OneHot", axis=1)
case("MATRIX_DIAG", [x(2, 3)])
for sizes in (3, 5), (5, 3):
    case("MATRIX_SET_DIAG", [x(2, *sizes), x(2, 3)])
case("SEGMENT_SUM", [x(5, 3), Fed(S32([0, 0, 1, 2, 2]))])
for name in "SUM", "PROD", "MAX", "MIN":
    case(f"UNSORTED_SEGMENT_{name}", [x(2, 3, 4), Fed(S32([[3, 0, -1], [0, 3, 1]])), 5])
case("BUCKETIZE", [Fed(F32([-3, 0, 0.2, 1, 9, np.nan]))], "Bucketize", [S32], boundaries=[0, 0.5, 1])
case("UNIQUE", [ints(0, 6, 12)], "Unique", [S32, S32], idxOutType=2)
case("WHERE", [flags(3, 4)], results=[S64])
case("SHAPE", [x(3, 4)], "Shape", [S32], outType=2)
case("RANK", [x(3, 4)], results=[S32])
case("FILL", [[2, 3], Fed(F32(1.5))])
case("RANGE", [Fed(S32(9)), 1, -3], results=[S32])

CORNERS = RNG.random((30, 2), F32)
BOXES, SCORES = Fed(np.hstack([CORNERS, CORNERS + F32(0.5)])), Fed(RNG.random(30, F32))
for limit in 3, 40:
    case("NON_MAX_SUPPRESSION_V4", [BOXES, SCORES, limit, F32(0.3), F32(0.2)], results=[S32, S32])
case("NON_MAX_SUPPRESSION_V5", [BOXES, SCORES, 20, F32(0.3), F32(0.2), F32(0)], results=[S32, F32, S32])
for is_regular, background, each in [(False, 1, 1), (True, 1, 1), (False, 0, 1), (False, 1, 2)]:
    DETECTION = {"max_detections": 6, "max_classes_per_detection": each, "num_classes": 3}
    DETECTION |= {"nms_score_threshold": 0.3, "nms_iou_threshold": 0.4, "use_regular_nms": is_regular}
    DETECTION |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0, "detections_per_class": 3}
    operands = [
        x(1, 30, 4),
        Fed(RNG.random((1, 30, 3 + background), F32)),
        RNG.random((30, 4), F32) + F32(0.1),
    ]
    case("TFLite_Detection_PostProcess", operands, results=[F32] * 4, custom=flexbuffers.Dumps(DETECTION))


def model_of(case, is_open=False):
    file, fed = File(), []

    def operand(given):
        if not isinstance(given, Fed):
            return -1 if given is None else file.main.constant(given)
        fed.append(np.asarray(given.value.values if isinstance(given.value, Stored) else given.value))
        return file.main.input(given.value, shapeSignature=[-1] * fed[-1].ndim if is_open else None)

    inputs = [*map(operand, case.operands)]
    outputs = file.main.op(case.kind, inputs, *case.results, options=case.options, custom=case.custom)
    file.main.give(*np.atleast_1d(outputs).tolist())
    return file, fed


# The positions of the input, the weights and the bias, and the axis of the weights' channels.
LAYERS = {"CONV_2D": (0, 1, 2, 0), "DEPTHWISE_CONV_2D": (0, 1, 2, 3), "FULLY_CONNECTED": (0, 1, 2, 0)}
LAYERS |= {"TRANSPOSE_CONV": (2, 1, 3, 0)}
# The scale, and the zero point in int8, that the specification fixes.
FIXED = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "LOG_SOFTMAX": (1 / 16, 127)}
FIXED |= dict.fromkeys(("TANH", "L2_NORMALIZATION"), (1 / 128, 0))
RESCALING = {*LAYERS, *FIXED, *"ABS ELU EXP RSQRT GELU HARD_SWISH LEAKY_RELU PRELU ADD SUB MUL DIV".split()}  # noqa: SIM905
RESCALING |= {"SQUARED_DIFFERENCE", "BATCH_MATMUL", "MEAN", "SUM", "RELU", "RELU6", "LESS"}
TYPES = {"s": np.int8, "u": np.uint8, "h": np.int16}


def quantized_form(case, dtype):
    values = [given.value if isinstance(given, Fed) else given for given in case.operands]
    reals = [index for index, value in enumerate(values) if getattr(value, "dtype", None) == F32]
    file, inputs = model_of(case)
    results, is_wide = LiteRT(bytes(file))(*inputs), dtype == np.int16
    common = quantized(np.concatenate([values[index].ravel() for index in reals]), dtype, None, is_wide)
    stored = dict(enumerate(values))
    for index in reals:
        steps = np.rint(values[index] / common.scale) + common.zero_point
        shared = common._replace(values=steps.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype))
        stored[index] = quantized(values[index], dtype, None, is_wide) if case.kind in RESCALING else shared
    if case.kind in LAYERS:
        source, weights, bias, axis = LAYERS[case.kind]
        if dtype != np.uint8:
            stored[weights] = quantized(values[weights], np.int8, axis, True)
        if values[bias] is not None:
            unit = stored[source].scale * stored[weights].scale
            stored[bias] = Stored(np.rint(values[bias] / unit).astype(S64 if is_wide else S32), unit)

    def result(y):
        if case.kind in FIXED:
            scale, zero_point = FIXED[case.kind]
            return Stored(y.astype(dtype), scale, zero_point + 128 * (dtype == np.uint8))
        own = quantized(y, dtype, None, is_wide)
        return own if case.kind in RESCALING else common._replace(values=own.values)

    operands = [
        Fed(stored[i]) if isinstance(given, Fed) else stored[i] for i, given in enumerate(case.operands)
    ]
    return case._replace(operands=operands, results=[result(y) if y.dtype == F32 else y for y in results])
