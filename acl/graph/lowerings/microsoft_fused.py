"""The schemas of onnxruntime's fused operators. They have no bodies: the first pass spells them out."""

from collections.abc import Callable
from typing import Any, Literal

from acl.core.dtypes import BOOL, FLOATS, FP32, NEURAL, S32, S64, DType
from acl.core.quantization import BYTES
from acl.graph import schema
from acl.graph.ir import Node
from acl.graph.lowerings import quantization, recurrent  # noqa: F401 (it registers LSTM)
from acl.graph.lowerings.windows import windows_of
from acl.graph.schema import Flag, Floats, Ints, operator
from acl.plan.tensor import Tensor

# The activations that a layer may name, each with the attributes that its parameters stand for.
ACTIVATION_PARAMETERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("", "Relu", "Sigmoid", "Tanh", "Softplus", "Softsign", "HardSwish"), ()),
    **dict.fromkeys(("LeakyRelu", "Elu", "Celu", "ThresholdedRelu"), ("alpha",)),
    **dict.fromkeys(("HardSigmoid", "ScaledTanh", "ParametricSoftplus"), ("alpha", "beta")),
    "Selu": ("alpha", "gamma"),
    "Clip": ("min", "max"),
}


def activation_attributes(node: Node) -> dict[str, Any]:
    """FusedConv lists them, and FusedGemm names them."""
    names = ACTIVATION_PARAMETERS[node.attributes.get("activation", "")]
    if node.op.endswith("Conv"):
        return dict(zip(names, node.attributes.get("activation_params", ()), strict=False))
    prefix = "activation_"
    return {key.removeprefix(prefix): v for key, v in node.attributes.items() if key.startswith(prefix)}


def _activation_fault(node: Node) -> str | None:
    name = node.attributes.get("activation", "")
    if name not in ACTIVATION_PARAMETERS:
        return f"the activation {name!r} is not supported"
    names = ACTIVATION_PARAMETERS[name]
    if node.op.endswith("Conv"):
        fits = len(node.attributes.get("activation_params", ())) == len(names)
    else:
        given = activation_attributes(node).keys()
        fits = given == set(names) if name in ("ScaledTanh", "ParametricSoftplus") else given <= set(names)
    return None if fits else f"the activation {name!r} takes the parameters {list(names)}"


def refusing(inputs: dict[int, str], outputs: dict[int, str] | None = None) -> Callable[[Node], str | None]:
    """A check that names the inputs and outputs, by their places, that a node must leave out."""

    def check(node: Node) -> str | None:
        found = [f"input {name!r}" for place, name in inputs.items() if node.input(place)]
        found += [
            f"output {name!r}" for at, name in (outputs or {}).items() if any(node.outputs[at : at + 1])
        ]
        return "; ".join(f"the {what} is not supported" for what in found) or None

    return check


@operator("com.microsoft.Unique", result=(0, S64, S64))
def unique(x: Tensor) -> None: ...


@operator("com.microsoft.Gelu", types=NEURAL)
def gelu(x: Tensor) -> None: ...


@operator("com.microsoft.BiasGelu", "com.microsoft.FastGelu", types=NEURAL)
def bias_gelu(x: Tensor, bias: Tensor | None = None) -> None: ...


@operator("com.microsoft.QuickGelu", types=NEURAL)
def quick_gelu(x: Tensor, *, alpha: float = 1.702) -> None: ...


@operator("com.microsoft.FusedMatMul", "com.microsoft.TransposeMatMul", types=FLOATS)
def fused_matmul(
    a: Tensor,
    b: Tensor,
    *,
    alpha: float = 1.0,
    transA: Flag = 0,
    transB: Flag = 0,
    transBatchA: Flag = 0,
    transBatchB: Flag = 0,
) -> None: ...


@operator("com.microsoft.FusedGemm", types=NEURAL, check=_activation_fault)
def fused_gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    activation: str = "",
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    activation_gamma: float | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: Flag = 0,
    transB: Flag = 0,
) -> None: ...


@operator("com.microsoft.FusedConv", types=NEURAL, check=_activation_fault, forwards_to=windows_of)
def fused_conv(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    addend: Tensor | None = None,
    *,
    activation: str = "",
    activation_params: Floats = (),
    group: int = 1,
    **geometry: Any,
) -> None: ...


@operator("SimplifiedLayerNormalization", types=FLOATS, result=(1, FP32))
def simplified_layer_norm(
    x: Tensor, scale: Tensor, *, axis: int = -1, epsilon: float = 1e-5, stash_type: DType = FP32
) -> None: ...


@operator("com.microsoft.SkipLayerNormalization", types=NEURAL, result=(0, FP32, FP32, 0))
def skip_layer_norm(
    x: Tensor,
    skip: Tensor,
    gamma: Tensor,
    beta: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    epsilon: float = 1e-12,
) -> None: ...


@operator("com.microsoft.SkipSimplifiedLayerNormalization", types=NEURAL, result=(0, FP32, FP32, 0))
def skip_simplified_layer_norm(
    x: Tensor, skip: Tensor, gamma: Tensor, bias: Tensor | None = None, *, epsilon: float = 1e-12
) -> None: ...


def _embedding_fault(node: Node) -> str | None:
    if not all(map(node.input, (2, 3, 5, 6))) or bool(node.input(1)) != bool(node.input(4)):
        return "it needs gamma, beta, and embeddings of words, of positions and of any segments"
    return None


@operator("com.microsoft.EmbedLayerNormalization", types=[S32], result=(2, S32, 2), check=_embedding_fault)
def embed_layer_norm(
    input_ids: Tensor,
    segment_ids: Tensor | None = None,
    word_embedding: Tensor | None = None,
    position_embedding: Tensor | None = None,
    segment_embedding: Tensor | None = None,
    gamma: Tensor | None = None,
    beta: Tensor | None = None,
    mask: Tensor | None = None,
    position_ids: Tensor | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: Flag = 1,
) -> None: ...


@operator("com.microsoft.Attention", types=NEURAL, result=(0, 0), check=refusing({6: "past_sequence_length"}))
def attention(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    mask_index: Tensor | None = None,
    past: Tensor | None = None,
    attention_bias: Tensor | None = None,
    past_sequence_length: Tensor | None = None,
    *,
    num_heads: int,
    do_rotary: Literal[0] = 0,
    mask_filter_value: float = -10000.0,
    past_present_share_buffer: Literal[0] = 0,
    qkv_hidden_sizes: Ints | None = None,
    rotary_embedding_dim: int = 0,
    scale: float = 0,
    unidirectional: Flag = 0,
) -> None: ...


def _quantized_embedding_fault(node: Node) -> str | None:
    if any(node.input(table) and not node.input(table + 6) for table in range(2, 7)):
        return "each of its tables needs a scale"
    return _embedding_fault(node)


@operator(
    "com.microsoft.QEmbedLayerNormalization",
    types=[S32],
    result=(FP32, S32),
    check=_quantized_embedding_fault,
)
def quantized_embed_layer_norm(
    input_ids: Tensor,
    segment_ids: Tensor | None = None,
    word_embedding: Tensor | None = None,
    position_embedding: Tensor | None = None,
    segment_embedding: Tensor | None = None,
    gamma: Tensor | None = None,
    beta: Tensor | None = None,
    mask: Tensor | None = None,
    word_scale: Tensor | None = None,
    position_scale: Tensor | None = None,
    segment_scale: Tensor | None = None,
    gamma_scale: Tensor | None = None,
    beta_scale: Tensor | None = None,
    word_zero_point: Tensor | None = None,
    position_zero_point: Tensor | None = None,
    segment_zero_point: Tensor | None = None,
    gamma_zero_point: Tensor | None = None,
    beta_zero_point: Tensor | None = None,
    *,
    epsilon: float = 1e-12,
) -> None: ...


@operator("com.microsoft.QAttention", types=BYTES, result=(FP32, FP32))
def quantized_attention(
    x: Tensor,
    weights: Tensor,
    bias: Tensor,
    x_scale: Tensor,
    weights_scale: Tensor,
    mask_index: Tensor | None = None,
    x_zero_point: Tensor | None = None,
    weights_zero_point: Tensor | None = None,
    past: Tensor | None = None,
    *,
    num_heads: int,
    do_rotary: Literal[0] = 0,
    mask_filter_value: float = -10000.0,
    past_present_share_buffer: Literal[0] = 0,
    scale: float = 0,
    unidirectional: Flag = 0,
) -> None: ...


@operator("com.microsoft.QuantizeLinear", types=NEURAL, result=quantization.integer_type)
@operator("com.microsoft.DequantizeLinear", types=(*quantization.QUANTIZED_TYPES, S32), result=1)
def conversion(x: Tensor, scale: Tensor, zero_point: Tensor | None = None, *, axis: int = 1) -> None: ...


@operator("com.microsoft.QLinearConv", types=BYTES, result=7, forwards_to=windows_of)
def qlinear_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero_point: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
    bias: Tensor | None = None,
    *,
    channels_last: Flag = 0,
    group: int = 1,
    **geometry: Any,
) -> None: ...


@operator("com.microsoft.NhwcMaxPool", types=BYTES, forwards_to=windows_of)
def channels_last_max_pool(
    x: Tensor, *, kernel_shape: Ints, ceil_mode: Flag = 0, **geometry: Any
) -> None: ...


@operator("com.microsoft.QLinearWhere", types=[BOOL], result=1)
def qlinear_where(
    condition: Tensor,
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    y: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
    z_scale: Tensor,
    z_zero_point: Tensor,
) -> None: ...


@operator("com.microsoft.DynamicQuantizeMatMul", types=[FP32])
def dynamic_quantize_matmul(
    a: Tensor, b: Tensor, b_scale: Tensor, b_zero_point: Tensor | None = None, bias: Tensor | None = None
) -> None: ...


@operator("com.microsoft.MatMulIntegerToFloat", types=BYTES, result=FP32)
def matmul_integer_to_float(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    a_zero_point: Tensor | None = None,
    b_zero_point: Tensor | None = None,
    bias: Tensor | None = None,
) -> None: ...


_LSTM = schema.OPERATORS["LSTM"][0]


def _lstm_fault(node: Node) -> str | None:
    if not all(map(node.input, range(8, 12))):
        return "it needs the scales and zero points of both weights"
    return _LSTM.shortfall(node, [FP32])


@operator(
    "com.microsoft.DynamicQuantizeLSTM",
    types=[FP32],
    result=(0, 0, 0),
    check=_lstm_fault,
    forwards_to=_LSTM.forwards_to,
)
def dynamic_quantize_lstm(
    x: Tensor,
    weights: Tensor,
    recurrent_weights: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    initial_hidden: Tensor | None = None,
    initial_cell: Tensor | None = None,
    peepholes: Tensor | None = None,
    weights_scale: Tensor | None = None,
    weights_zero_point: Tensor | None = None,
    recurrent_scale: Tensor | None = None,
    recurrent_zero_point: Tensor | None = None,
    *,
    input_forget: Flag = 0,
    **options: Any,
) -> None: ...
