"""Calls and models whose sizes keep changing, and a count of the templates that they take."""

import contextlib
import functools
import inspect
import math
from typing import NamedTuple
from unittest import mock

import numpy as np

import acl
from acl.functions import vision
from acl.ops.tracing import TracedCall
from support.arrays import sample
from support.calls import FUNCTIONS, calls_of


class Counted(TracedCall):
    """The same function or layer with an empty cache. Its first call sees only plain integers."""

    def __init__(self, f):
        super().__init__(
            f._name, f._lower, f._roles, len(f._positional), f._optional, f._takes_bf16, f._takes_complex
        )
        self.original, self.traces = f, 0

    def _compile(self, *arguments):
        entry = super()._compile(*arguments)
        self.traces += 1
        return entry

    @property
    def pins(self):
        return sum(tape.pins for _, tape in self._cache.templates.items)


def counted(name):
    return Counted(vision._suppress if name == "non_max_suppression" else FUNCTIONS[name])


def call_through(function, call, **more):
    """A `Call`, with the cache of a `Counted`."""
    if call.name == "non_max_suppression":
        with mock.patch.object(vision, "_suppress", function):
            return call.returned(**more)
    bound = call.signature.bind(**call.arguments, **more)
    return function(*bound.args, **bound.kwargs)


def takes_qtensors(name):
    return name == "dequantize" or "requantize" in inspect.signature(FUNCTIONS[name]).parameters


def quantized(call):
    def convert(x):
        if isinstance(x, list):
            return list(map(convert, x))
        return acl.QTensor(sample(x.shape, np.int8), 0.02, 3) if isinstance(x, np.ndarray) else x

    keys = call.arguments.keys() & {"x", "a", "b", "q", "weights", "arrays"}
    arguments = call.arguments | {key: convert(call.arguments[key]) for key in keys}
    return call._replace(arguments=arguments | ({} if "q" in keys else {"requantize": acl.QuantInfo(0.1, 1)}))


def forms_of(name, shape):
    """Every valid call of a function at one size."""
    calls = calls_of(name, shape)
    forms = [] if name == "dequantize" else calls
    if takes_qtensors(name):
        forms += [quantized(call) for call in calls if "beta" not in call.arguments]
    return forms


def arrays_of(returned):
    values = returned.values() if isinstance(returned, dict) else returned
    return [getattr(x, "values", x) for x in ([values] if hasattr(values, "shape") else values)]


def outcome(run, *arguments, **options):
    """The bits of each result, or the error with its text."""
    try:
        return [(x.dtype, x.shape, x.tobytes()) for x in arrays_of(run(*arguments, **options))]
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        return type(error), str(error)


@contextlib.contextmanager
def noting_stages():
    """A list that gains each stage that any network lowers."""
    from acl.graph.execution.stages import Builder

    stages, build = [], Builder.build

    def noted(builder):
        stages.append(build(builder))
        return stages[-1]

    with mock.patch.object(Builder, "build", noted):
        yield stages


def declared(model, shapes):
    """A copy whose inputs have these shapes, and whose other values have none."""
    copy = type(model)()
    copy.CopyFrom(model)
    copy.graph.ClearField("value_info")
    for value in (*copy.graph.input, *copy.graph.output):
        value.type.tensor_type.ClearField("shape")
    for value, shape in zip(copy.graph.input, shapes, strict=True):
        value.type.tensor_type.shape.SetInParent()
        for size in shape:
            value.type.tensor_type.shape.dim.add(dim_value=size)
    return copy


def is_setting(x):
    """Whether an example's input is such as axes, pads, a shape or a scale."""
    return x.ndim == 0 or (x.ndim == 1 and x.size <= 8 and x.dtype == np.int64)


class Example(NamedTuple):
    """One of the standard's own, with every size left open."""

    name: str
    model: object
    inputs: list

    @property
    def sizes(self):
        return sorted({size for x in self.inputs if not is_setting(x) for size in x.shape if size > 1})

    def resized(self, sizes):
        """Sizes that were equal stay so. The values repeat, so that indices stay in range as sizes grow."""
        return [
            x if is_setting(x) else np.resize(x, [sizes.get(size, size) for size in x.shape])
            for x in self.inputs
        ]


@functools.cache
def standard_examples():
    import warnings

    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    examples = []
    for case in sorted(cases, key=lambda case: case.name):
        inputs = case.data_sets[0][0]
        if all(isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "fiub" for x in inputs):
            inputs = list(map(np.asarray, inputs))
            if inputs and all(math.prod(x.shape) < 2000 for x in inputs):
                model = declared(case.model, [[None] * x.ndim for x in inputs])
                examples.append(Example(case.name.removeprefix("test_"), model, inputs))
    return examples


# Graphs of "x", (n, m), whose settings come from its shape "s" = ["n", "m"], or from data's "count".
_PRELUDE = """s = Shape(x)  n = Slice(s, zeros, ones)  m = Slice(s, ones, twos)  high = Greater(x, half)
    found = NonZero(high)  both = Shape(found)  count = Slice(both, ones, twos)  one_count = Squeeze(count)"""
SETTINGS_FROM_SIZES = {
    "nonzero": "y = Identity(found)",
    "compress": "flat = Reshape(high, any)  y = Compress(x, flat)",
    "compress_rows": """best = ReduceMax<keepdims=0>(x, ones)  kept = Greater(best, half)
        y = Compress<axis=0>(x, kept)""",
    "gather_nd": "pairs = Transpose(found)  y = GatherND(x, pairs)",
    "scatter_nd": "pairs = Transpose(found)  a = GatherND(x, pairs)  b = Neg(a)  y = ScatterND(x, pairs, b)",
    "suppression": """a = Reshape(x, any)  b = Unsqueeze(a, outer)  c = Abs(b)  boxes = Mul(c, corners)
        scores = Transpose<perm=[0, 2, 1]>(b)  y = NonMaxSuppression(boxes, scores, n, half, half)""",
    "top_k": "flat = Reshape(x, any)  y, places = TopK(flat, count)",
    "pad": "pads = Concat<axis=0>(ones, n, m, count)  y = Pad(x, pads, half)",
    "pad_to_a_multiple": """short = Neg(m)  more = Mod(short, eights)
        pads = Concat<axis=0>(zeros, zeros, zeros, more)  y = Pad<mode="edge">(x, pads)""",
    "tile": "repeats = Concat<axis=0>(twos, n)  y = Tile(x, repeats)",
    "slice": "flat = Reshape(x, any)  back = Neg(m)  y = Slice(flat, count, back, zeros, twos)",
    "split": "rest = Sub(m, twos)  parts = Concat<axis=0>(twos, rest)  z, y = Split<axis=1>(x, parts)",
    "even_split": "z, y, w = Split<axis=1, num_outputs=3>(x)",
    "range": "y = Range(one_count, far, step)",
    "float_range": "end = Cast<to=1>(one_count)  y = Range(half, end, half)",
    "one_hot": "depth = Add(count, twos)  y = OneHot(found, depth, pair)",
    "causal_mask": """square = Concat<axis=0>(m, m)  full = Expand(half, square)  k = Sub(n, twos)
        mask = Trilu<upper=0>(full, k)  y = MatMul(x, mask)""",
    "positions": """length = Squeeze(m)  at = Range(step, far, step)  first = Slice(at, zeros, m)
        angles = Cast<to=1>(first)  table = Sin(angles)  y = Add(x, table)""",
    "scale": "size = Cast<to=1>(m)  root = Sqrt(size)  y = Div(x, root)",
    "last": "index = Sub(m, ones)  y = Gather<axis=1>(x, index)",
    "lookup": "places = Range(step, far, step)  picked = Concat<axis=0>(n, m)  y = Gather(places, picked)",
    "transposed": """image = Unsqueeze(x, outer)  planes = Transpose<perm=[0, 2, 1, 3]>(image)
        y = ConvTranspose<strides=[2, 3], pads=[1, 0, 1, 1]>(planes, filters)""",
    "regions": """image = Unsqueeze(x, outer)  planes = Transpose<perm=[0, 2, 1, 3]>(image)
        pairs = Transpose(found)  places = Cast<to=1>(pairs)  twice = Concat<axis=1>(places, places)
        boxes = Mul(twice, corners)  first = Expand(zeros, count)
        y = RoiAlign<sampling_ratio=2, output_height=2, output_width=3>(planes, boxes, first)""",
    "unique": "whole = Floor(x)  y, firsts, inverse, sizes = Unique<axis=1>(whole)",
    "unpooled": """image = Unsqueeze(x, outer)  whole = Shape(image)
        best, at = MaxPool<kernel_shape=[1, 2], strides=[1, 2], pads=[0, 0, 0, 1]>(image)
        y = MaxUnpool<kernel_shape=[1, 2], strides=[1, 2]>(best, at, whole)""",
    "quantized_scores": """q = QuantizeLinear(x, half, middle)  k = Transpose(q)
        y = QLinearMatMul(q, half, middle, k, half, middle, half, middle)""",
    "eye": "y = EyeLike<k=1>(x)",
    "branch": """long = Greater(count, m)
        y = If(long) <then_branch = a () => (float[] p) { p = Softmax(x) },
                      else_branch = b () => (float[] q) { q = Tile(x, s) }>""",
}


def with_settings_from_sizes(name):
    from support.onnx_text import model

    constants = {"zeros": [0], "ones": [1], "twos": [2], "eights": [8], "any": [-1], "outer": [0, 2]}
    constants |= {"half": 0.5, "far": 90, "step": 3, "pair": np.float32([2, 7])}
    constants |= {
        "corners": np.float32([1, 1, 3, 3]),
        "filters": sample((1, 2, 4, 3)),
        "middle": np.uint8(120),
    }
    return model(f"(float[n, m] x) => (y) {{ {_PRELUDE} {SETTINGS_FROM_SIZES[name]} }}", **constants)
