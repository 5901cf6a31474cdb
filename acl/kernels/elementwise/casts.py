"""The micro-kernels that convert one type to another, in two steps at most."""

import numpy as np

from acl.core import registry
from acl.core.dtypes import BOOL, FP16, FP32, FP64, S64, U64, DType, token
from acl.core.registry import Row


def _unsigned(dtype: DType) -> DType:
    return dtype if dtype == BOOL else np.dtype(f"u{dtype.itemsize}")


def cast_rows(source: DType, target: DType) -> list[Row]:
    """No rows if the bits stay the same."""
    are_integers = source.kind in "iub" and target.kind in "iub"
    if source == target:
        return []
    if are_integers and source.itemsize == target.itemsize:
        # Either way, any byte but 0 becomes 1.
        return [registry.select("cast_to_u8", "b8")] if BOOL in (source, target) else []
    if are_integers and max(source.itemsize, target.itemsize) <= 4:
        # Casts wrap, so a sign matters only where it is extended.
        source = source if source.itemsize < target.itemsize else _unsigned(source)
        return [registry.select(f"cast_to_{token(_unsigned(target))}", token(source))]
    if are_integers:
        source, target = (S64 if dtype == U64 else dtype for dtype in (source, target))
    if (source, target) == (FP64, FP16):
        return [registry.select("cast_to_odd_fp32", "fp64"), *cast_rows(FP32, FP16)]
    for op, dtype in (f"cast_to_{token(target)}", source), (f"cast_from_{token(source)}", target):
        if registry.exists(op, token(dtype)):
            return [registry.select(op, token(dtype))]
    return cast_rows(source, FP32) + cast_rows(FP32, target)
