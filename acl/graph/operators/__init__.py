"""The lowering of each ONNX operator. Importing a module here registers its operators."""

from acl.graph.operators import (  # noqa: F401
    activations,
    arithmetic,
    attention,
    control,
    convolution,
    einsum,
    formulas,
    indexing,
    linear,
    movement,
    normalization,
    pooling,
    quantization,
    quantized,
    recurrent,
    reductions,
    resize,
    selection,
    shapes,
    transposed,
)
