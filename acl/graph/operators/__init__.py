"""The lowering of each ONNX operator. Importing a module here registers its operators."""

from acl.graph.operators import (  # noqa: F401
    activations,
    arithmetic,
    control,
    convolution,
    linear,
    pooling,
    shapes,
)
