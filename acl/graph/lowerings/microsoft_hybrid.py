"""onnxruntime's operators for language models that mix attention with convolutions and gates."""

from typing import Literal

from acl.core.dtypes import NEURAL
from acl.graph.lowerings import activations, convolution, normalization
from acl.graph.lowerings.arithmetic import add, multiply, number, require_one_type
from acl.graph.lowerings.microsoft_fused import refusing
from acl.graph.schema import Flag, operator
from acl.ops.movement import arrangement, memory
from acl.ops.movement.memory import widened
from acl.plan.tensor import Tensor


@operator(
    "com.microsoft.CausalConvWithState", types=NEURAL, result=(0, 0), check=refusing({}, {2: "state_update"})
)
def causal_conv(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    past: Tensor | None = None,
    *,
    activation: Literal["none", "silu", "swish"] = "none",
    channels_last: Flag = 0,
    dilation: int = 1,
    ndim: Literal[1] = 1,
    state_window: Literal[0] = 0,
    state_length: Literal[0] = 0,
    state_channels_last: Literal[-1] = -1,
    state_update_capacity: Literal[0] = 0,
    input_channels: Literal[0] = 0,
    input_channel_offset: Literal[0] = 0,
) -> tuple[Tensor, Tensor]:
    """A depthwise convolution over the past and `x`, and the end of those that the next run needs."""
    require_one_type(x, weights, bias, past)
    if x.ndim < 3 or (x.ndim > 3 and not channels_last) or weights.ndim != 3 or dilation < 1:
        raise ValueError("the input and the weights must have 3 axes, and the dilation be positive")
    axis, kept = 1 if channels_last else 2, (weights.shape[2] - 1) * dilation
    shape = (*x.shape[:axis], kept, *x.shape[axis + 1 :])
    if past and past.shape != shape:
        raise ValueError(f"the state must have shape {shape}, not {past.shape}")
    whole = arrangement.concat([past or number(0, x).broadcast_to(shape), x], axis)
    if not x.shape[axis]:
        return x, whole
    rows = arrangement.reshape(whole, (*whole.shape[:2], weights.shape[0])) if channels_last else whole
    y = convolution.conv(rows.moveaxis(axis, 2), weights, bias, group=weights.shape[0], dilations=[dilation])
    y = y if activation == "none" else activations.swish(y)
    return memory.reshape(y.moveaxis(2, axis), x.shape), whole[
        (*[slice(None)] * axis, slice(x.shape[axis], None))
    ]


@operator("com.microsoft.GatedRMSNorm", types=NEURAL)
def gated_rms_norm(
    x: Tensor,
    scale: Tensor,
    gate: Tensor,
    *,
    activation: Literal["silu", "swish", "sigmoid"] = "silu",
    epsilon: float = 1e-5,
) -> Tensor:
    """Each run of the last axis that is as long as `scale` is normalised apart."""
    if scale.ndim != 1 or not scale.size or not x.ndim or x.shape[-1] % scale.size or gate.shape != x.shape:
        raise ValueError("the gate must have the input's shape, and its last axis be a multiple of the scale")
    heads = memory.reshape(widened(x), (*x.shape[:-1], x.shape[-1] // scale.size, scale.size))
    y = memory.reshape(normalization.rms_norm(heads, widened(scale), epsilon=epsilon), x.shape)
    opening = (
        activations.sigmoid(widened(gate)) if activation == "sigmoid" else activations.swish(widened(gate))
    )
    return memory.cast(multiply(y, opening), x.dtype)


@operator("com.microsoft.GatedAdd", types=NEURAL, check=refusing({3: "gate_weight"}))
def gated_add(x: Tensor, y: Tensor, gate: Tensor, gate_weight: Tensor | None = None) -> Tensor:
    return add(x, multiply(y, gate))


@operator("com.microsoft.ScaledSiLU", types=NEURAL)
def scaled_silu(x: Tensor, scale: Tensor | None = None, *, alpha: float = 1.0) -> Tensor:
    wide = widened(x)
    factor = widened(memory.reshape(scale, ())) if scale else number(alpha, wide)
    return activations.swish(memory.cast(multiply(wide, factor), x.dtype))


@operator("com.microsoft.LinearAttentionGate", types=NEURAL, result=(0, 0))
def linear_attention_gates(
    a: Tensor, bias: Tensor, scale: Tensor, b: Tensor | None = None, *, outputs: int
) -> list[Tensor]:
    decay = memory.cast(multiply(scale, activations.softplus(add(widened(a), bias))), a.dtype)
    if outputs > 1 and not b:
        raise ValueError("the output 'beta' needs the input 'b'")
    return [decay, activations.sigmoid(b)] if b else [decay]
