"""The lowering of each operator. Importing a module here registers its operators."""

import importlib

from acl.core import lazy

# All the modules take longer to import than a small model takes to load, so the usual operators name theirs.
_OPERATORS_IN = {
    "activations": (
        "Relu Sigmoid HardSwish Mish Softplus HardSigmoid acl.Affine LeakyRelu Elu Selu Gelu Swish Softsign "
        "ThresholdedRelu PRelu acl.Snake Shrink"
    ),
    "arithmetic": (
        "Abs Neg Sign Floor Ceil Round Reciprocal Sqrt Exp Log Sin Cos Asin Acos Atan Tanh Erf IsNaN "
        "BitwiseNot Add Sub Mul Equal Less LessOrEqual And Or Xor BitwiseAnd BitwiseOr BitwiseXor Greater "
        "GreaterOrEqual Not Div Mod Pow BitShift Sum Mean Max Min Clip Where IsInf Cast CastLike BitCast"
    ),
    "attention": "acl.Attention Attention",
    "blocks": (
        "acl.BlockGather com.microsoft.MatMulNBits acl.GatherNarrow com.microsoft.GatherBlockQuantized"
    ),
    "control": (
        "Identity If acl.Loop Loop Scan acl.ScanInput acl.ScanOutput acl.ScanLength acl.FirstRows "
        "acl.PaddedRows"
    ),
    "convolution": "acl.Conv Conv",
    "detection": "acl.PaddedSuppression acl.Detections",
    "einsum": "Einsum",
    "grouped_attention": "com.microsoft.GroupQueryAttention",
    "indexing": (
        "Gather GatherElements GatherND Scatter ScatterElements ScatterND OneHot ReverseSequence "
        "TensorScatter"
    ),
    "linear": (
        "MatMul acl.Matrices Gemm acl.JoinedDense acl.Dense acl.DenseGather acl.BlockDense "
        "acl.JoinedBlockDense"
    ),
    "movement": "acl.Concat Concat Pad Tile Trilu Range EyeLike DepthToSpace SpaceToDepth",
    "normalization": (
        "Softmax LogSoftmax acl.Normalize acl.InverseRms LayerNormalization RMSNormalization "
        "BatchNormalization InstanceNormalization GroupNormalization acl.GroupNorm LRN LpNormalization "
        "acl.Rescale"
    ),
    "pooling": "MaxPool MaxUnpool AveragePool LpPool GlobalAveragePool GlobalMaxPool GlobalLpPool",
    "quantization": "QuantizeLinear DequantizeLinear DynamicQuantizeLinear",
    "quantized": "MatMulInteger ConvInteger QLinearMatMul QLinearConv",
    "quantized_fusions": (
        "acl.QuantizedCopy acl.QuantizedActivation acl.QuantizedTable acl.QuantizedBinary "
        "acl.QuantizedSoftmax acl.QuantizedAveragePool acl.QuantizedMean acl.QuantizedMatMul "
        "acl.QuantizedLayer acl.QuantizedDynamicLayer"
    ),
    "random": "RandomNormal RandomUniform RandomNormalLike RandomUniformLike Bernoulli Multinomial Dropout",
    "recurrent": "acl.RNN acl.GRU acl.LSTM acl.LSTMOfBytes RNN GRU LSTM",
    "reductions": (
        "ReduceSum ReduceProd ReduceSumSquare ReduceMean ReduceMax ReduceMin ReduceL1 ReduceL2 ReduceLogSum "
        "ReduceLogSumExp ArgMax ArgMin CumSum CumProd LogCumSumExp Det TopK"
    ),
    "resize": "Resize Upsample acl.NearestPixels",
    "rotary": "acl.Rotary RotaryEmbedding com.microsoft.RotaryEmbedding",
    "sampling": "GridSample RoiAlign MaxRoiPool acl.DeformedWindows DeformConv",
    "selection": (
        "NonZero Compress Unique NonMaxSuppression acl.CountNonzero acl.Coordinates acl.Compressed "
        "acl.CountBoxes acl.SelectedBoxes acl.Groups acl.CountGroups acl.Distinct"
    ),
    "shapes": (
        "Shape Size Reshape Flatten Squeeze Unsqueeze Transpose acl.MoveAxis Expand ConstantOfShape Slice "
        "Split DynamicSlice"
    ),
    "signals": "DFT STFT MelWeightMatrix",
    "streams": "acl.Filled acl.Stored acl.LastRow acl.SumOfOnes",
    "tensorflow": (
        "acl.MaskedSlice acl.SizedSlice acl.SplitRest acl.Flip acl.SpaceToBatch acl.BatchToSpace "
        "acl.BatchedGather acl.UpdateSlice"
    ),
    "transposed": "acl.ConvTranspose ConvTranspose Col2Im",
}
HOMES = {op: module for module, ops in _OPERATORS_IN.items() for op in ops.split()}


def register(op: str) -> None:
    """Every version of an operator, if there is any."""
    if op not in HOMES:
        return register_all()
    with lazy.importing:
        importlib.import_module(f"{__name__}.{HOMES[op]}")


def register_all() -> None:
    with lazy.importing:
        from acl.graph.lowerings import (  # noqa: F401
            activations,
            affine_grid,
            arithmetic,
            attention,
            blocks,
            control,
            convolution,
            detection,
            einsum,
            experimental,
            formulas,
            gguf,
            grouped_attention,
            indexing,
            linear,
            microsoft,
            microsoft_attention,
            microsoft_fused,
            microsoft_hybrid,
            microsoft_plain,
            movement,
            narrow,
            normalization,
            pooling,
            quantization,
            quantized,
            quantized_fusions,
            random,
            recurrent,
            reductions,
            resize,
            rotary,
            sampling,
            selection,
            sequences,
            shapes,
            signals,
            streams,
            tensorflow,
            transposed,
        )
