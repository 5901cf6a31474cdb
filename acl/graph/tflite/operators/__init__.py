"""The translation of each operator. Importing a module here registers its operators."""

from acl.graph.tflite.operators import (  # noqa: F401
    control,
    detection,
    elementwise,
    layers,
    movement,
    recurrent,
    reductions,
    segments,
    signals,
)
