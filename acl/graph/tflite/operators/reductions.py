"""Reductions and normalisations."""

import numpy as np

from acl.core.dtypes import FP32
from acl.graph.tflite.translation import FROM_PLANES, Site, translates

_REDUCTIONS = {
    "MEAN": "ReduceMean",
    "REDUCE_ALL": "ReduceMin",
    "REDUCE_ANY": "ReduceMax",
    "REDUCE_MAX": "ReduceMax",
    "REDUCE_MIN": "ReduceMin",
    "REDUCE_PROD": "ReduceProd",
    "SUM": "ReduceSum",
}
# LiteRT divides by no less than this.
_LEAST_NORM = np.array(1e-6, FP32)


@translates(*_REDUCTIONS)
def reduce(site: Site, *, keep_dims: bool = False) -> None:
    op, options = _REDUCTIONS[site.kind], {"keepdims": int(keep_dims), "noop_with_empty_axes": 1}
    if site.constant(1) is None:
        site.give(site.emit(op, site.real(0), site.raw(1), **options))
        return
    axes = sorted({axis + site.rank(0) * (-site.rank(0) <= axis < 0) for axis in site.numbers(1)})
    planes = site.rank(0) == 4 and axes == [1, 2]
    y = site.emit(
        op, site.real(0, planes), [FROM_PLANES[axis] for axis in axes] if planes else axes, **options
    )
    site.give(y, 0, planes and keep_dims)


@translates("ARG_MAX", "ARG_MIN")
def position(site: Site) -> None:
    [axis] = site.numbers(1)
    site.give_cast(site.emit(site.kind.title().replace("_", ""), site.raw(0), axis=axis, keepdims=0))


@translates("CUMSUM")
def cumulative_sum(site: Site, *, exclusive: bool = False, reverse: bool = False) -> None:
    site.give(site.emit("CumSum", site.real(0), site.raw(1), exclusive=exclusive, reverse=reverse))


@translates("TOPK_V2")
def top_k(site: Site) -> None:
    values, indices = site.emit_all(2, "TopK", site.raw(0), site.raw(1))
    site.give_raw(values)
    site.give_cast(indices, 1)


@translates("SOFTMAX")
def softmax(site: Site, *, beta: float = 0.0) -> None:
    x = site.real(0)
    site.give(site.emit("Softmax", x if beta == 1 else site.emit("Mul", x, site.number(beta, x)), axis=-1))


@translates("LOG_SOFTMAX")
def log_softmax(site: Site) -> None:
    site.give(site.emit("LogSoftmax", site.real(0), axis=-1))


@translates("L2_NORMALIZATION")
def l2_normalize(site: Site) -> None:
    x = site.real(0)
    site.give(site.emit("Div", x, site.emit("Max", site.emit("ReduceL2", x, [-1]), _LEAST_NORM)))


@translates("LOCAL_RESPONSE_NORMALIZATION")
def local_response_norm(
    site: Site, *, radius: int = 0, bias: float = 0.0, alpha: float = 0.0, beta: float = 0.0
) -> None:
    size = 2 * radius + 1
    site.give(
        site.emit("LRN", site.real(0, True), size=size, alpha=alpha * size, beta=beta, bias=bias), 0, True
    )
