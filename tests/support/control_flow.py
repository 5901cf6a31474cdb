"""Models with loops and sequences, all on "x" of shape (n, 4), and onnxruntime's results for them."""

import numpy as np

from support.onnx_text import floats, model

_RNG = np.random.default_rng(0)
WEIGHTS = {
    "zero": 0,
    "one": 1,
    "two": 2,
    "three": 3,
    "last": -1,
    "endless": 2**63 - 1,
    "yes": True,
    "no": False,
    "zeros": [0],
    "ones": [1],
    "half": 0.5,
    "nine": 9.0,
    "parts": [1, 0, 3],
    "h0": floats(_RNG, 4),
    "w": floats(_RNG, 4, 4) / 2,
    "lw": floats(_RNG, 1, 8, 4),
    "lr": floats(_RNG, 1, 8, 2),
}
_PRELUDE = (
    "shape = Shape(x)  n = Gather(shape, zero)  total = ReduceSum<keepdims=0>(x)  up = Greater(total, half)"
)


def body(carried, outputs, nodes):
    """It has the trip "i" and the condition "c". Values are float, unless they name a type."""

    def typed(names):
        return [name if " " in name else f"float[] {name}" for name in names.split(", ") if name]

    inputs = ", ".join(["int64 i", "bool c", *typed(carried)])
    return f"<body = b({inputs}) => ({', '.join(['bool go', *typed(outputs)])}) {{ {nodes} }}>"


def counted(carried, outputs, nodes):
    return body(carried, outputs, f"go = Identity(c)  {nodes}")


def inner(text):
    """With other names for the trip and the conditions, for a body within a body."""
    for old, new in ("int64 i", "int64 j"), ("bool c", "bool d"), ("bool go", "bool on"):
        text = text.replace(old, new)
    return text.replace("go = Identity(c)", "on = Identity(d)")


def choice(condition, taken, otherwise):
    """Each branch is one call."""
    branches = (
        f"then_branch = t() => (ta) {{ ta = {taken} }}, else_branch = e() => (ea) {{ ea = {otherwise} }}"
    )
    return f"If<{branches}>({condition})"


_CELL = "m = MatMul(h, w)  a = Add(m, row)  g = Tanh(a)  o = Neg(g)"
_STEP = f"row = Gather(x, i)  {_CELL}"
_SCAN = f"body = b(float[] h, float[] row) => (float[] g, float[] o) {{ {_CELL} }}, num_scan_inputs = 1"
_SMALL = "m = ReduceL1<keepdims=0>(g)  go = Less(m, nine)"
_DOUBLING = f"a = Abs(h)  q = Add(a, half)  g = Add(q, a)  o = Neg(g)  {_SMALL}"
_SEQUENCES = "seq(float[]) s", "seq(float[]) t"
_ADDING = inner(counted("u", "v", "r = Gather(x, j)  v = Add(u, r)"))
_LISTING = inner(counted("u", "v, p", "r = Gather(x, j)  v = Sub(r, u)  p = Abs(v)"))
_LSTM = (
    "r = Unsqueeze(h, ones)  l = LSTM<hidden_size=2>(r, lw, lr)  k = ReduceSum<keepdims=0>(l)  g = Mul(h, k)"
)
_POSITIVE = "row = Gather(x, i)  k = ReduceSum<keepdims=0>(row)  p = Greater(k, half)"

# Each gives "y", and perhaps "z". The engine repeats these itself.
NATIVE = {
    "cell": f"y, z = Loop{counted('h', 'g, o', _STEP)}(n, yes, h0)",
    "unread scan": f"y, unread = Loop{counted('h', 'g, o', _STEP)}(n, , h0)",
    "condition from data": f"y, z = Loop{counted('h', 'g, o', _STEP)}(n, up, h0)",
    "while": f"r = ReduceMax<keepdims=0>(x, zeros)  y, unread = Loop{body('h', 'g, o', _DOUBLING)}(, yes, r)",
    "while with a count": f"y, z = Loop{body('h', 'g, o', _DOUBLING)}(n, up, total)",
    "swap": f"y, z = Loop{counted('a, b', 'p, q', 'p = Identity(b)  q = Sub(a, b)')}(n, yes, total, half)",
    "rotation": f"k = Neg(x)  y, z = "
    f"Loop{counted('a, b', 'p, q', 'p = Identity(b)  q = Identity(a)')}(n, yes, x, k)",
    "old value read late": f"y, z = Loop{counted('a, b', 'p, q', 'p = Neg(b)  q = Add(a, b)')}(n, yes, x, x)",
    "transposed state": f"k = Mul(w, total)  y = Loop{counted('a', 'p', 'p = Transpose(a)')}(n, yes, k)",
    "unchanged and outer": f"y, z = "
    f"Loop{counted('a, b', 'p, q', 'p = Identity(a)  q = Identity(x)')}(n, yes, x, x)",
    "scatter": "k = Neg(x)  y = Loop"
    + counted(
        "a", "p", "at = Unsqueeze(i, zeros)  r = Gather(a, zero)  e = ScatterND(k, at, r)  p = Add(e, a)"
    )
    + "(n, yes, x)",
    "loop in loop": f"y, z = Loop{counted('h', 'g, o', f'g, o = Loop{_LISTING}(n, yes, h)')}(three, yes, h0)",
    "triangle": f"y = Loop{counted('h', 'g', f'g = Loop{_ADDING}(i, yes, h)')}(n, yes, h0)",
    "if in loop": "y = Loop"
    + counted("h", "g", f"{_POSITIVE}  g = {choice('p', 'Add(h, row)', 'MatMul(h, w)')}")
    + "(n, yes, h0)",
    "guarded index": "y = Loop"
    + counted("h", "g", f"p = Less(i, n)  r = {choice('p', 'Gather(x, i)', 'Identity(h)')}  g = Add(h, r)")
    + "(three, yes, h0)",
    "loop in if": "y = " + choice("up", f"Loop{counted('h', 'g', _STEP)}(n, yes, h0)", "Identity(h0)"),
    "lstm in loop": f"y = Loop{counted('h', 'g', _LSTM)}(three, yes, x)",
    "constants of sizes": "y = Loop"
    + counted("h", "g", "r = Range(zero, n, one)  f = Cast<to=1>(r)  u = Unsqueeze(f, ones)  g = Sub(u, h)")
    + "(three, yes, x)",
    "scan": f"y, z = Scan<{_SCAN}>(h0, x)",
    "scan backwards": f"k = Transpose(x)  y, z = Scan<{_SCAN}, scan_input_axes = [-1],"
    " scan_output_axes = [1],"
    " scan_input_directions = [1], scan_output_directions = [1]>(h0, k)",
    "appending": "rows = SplitToSequence<keepdims=0>(x)  e = SequenceConstruct(h0)  y, z = Loop"
    + counted(
        f"h, {_SEQUENCES[0]}",
        f"g, {_SEQUENCES[1]}",
        f"row = SequenceAt(rows, i)  {_CELL}  t = SequenceInsert(s, o)",
    )
    + "(n, yes, h0, e)",
    "appending while": "e = SequenceEmpty()  y, l = Loop"
    + body(f"h, {_SEQUENCES[0]}", f"g, {_SEQUENCES[1]}", f"{_DOUBLING}  t = SequenceInsert(s, o)")
    + "(n, yes, total, e)  z = ConcatFromSequence<axis=0, new_axis=1>(l)",
    "map": "rows = SplitToSequence(x)  y = SequenceMap<body = b(float[] a, float[] k) => (float[] o)"
    " { o = Add(a, k) }>(rows, h0)",
}
# These go trip by trip.
STAGED = {
    "growing": "y = Loop"
    + counted("h", "g", "r = ReduceMean(h, zeros)  m = MatMul(r, w)  g = Concat<axis=0>(h, m)")
    + "(n, yes, x)",
    "changing rank": f"y, z = "
    f"Loop{counted('h', 'g, o', 'r = Gather(x, i)  g = Add(h, r)  o = Neg(r)')}(n, yes, half)",
    "slices": "y, z = Loop"
    + counted(
        "h",
        "g, o",
        "e = Unsqueeze(i, zeros)  s = Slice(x, e, shape0)  o = ReduceSum(s, zeros)  g = Add(h, o)",
    )
    + "(n, yes, x)",
    "unknown count": f"y, z = Loop{body('h', 'g, o', _DOUBLING)}(endless, yes, total)",
    "short circuit": "y = Loop"
    + body(
        "h",
        "g",
        "r = Gather(x, i)  g = Concat<axis=0>(h, r)  k = Add(i, one)  p = Less(k, n)"
        f"  m = ReduceMax<keepdims=0>(r)  go = {choice('p', 'Greater(m, half)', 'Identity(no)')}",
    )
    + "(endless, yes, h0)",
    "flags of two shapes": "y = Loop"
    + counted(
        "h",
        "g",
        f"{_POSITIVE}  f = {choice('p', 'Less(row, half)', 'Less(k, half)')}  e = Cast<to=1>(f)"
        "  u = Add(e, h0)  g = Concat<axis=0>(h, u)",
    )
    + "(n, yes, h0)",
    "branches of two shapes": "y = Loop"
    + counted("h", "g", f"{_POSITIVE}  g = {choice('p', 'Concat<axis=0>(h, row)', 'Neg(h)')}")
    + "(n, yes, h0)",
    "native loop inside": "y = Loop"
    + counted("h", "g", f"k = Loop{_ADDING}(i, yes, h0)  g = Concat<axis=0>(k, h)")
    + "(n, yes, h0)",
    "appending other shapes": "e = SequenceEmpty()  y = Loop"
    + counted(*_SEQUENCES, "k = Unsqueeze(i, zeros)  r = Slice(x, zeros, k)  t = SequenceInsert(s, r)")
    + "(n, yes, e)  z = ConcatFromSequence<axis=0>(y)",
    "queue": "e = SplitToSequence(x, two)  y = Loop"
    + counted(
        *_SEQUENCES,
        "r = SequenceAt(s, last)  k = Neg(r)  u = SequenceErase(s)  t = SequenceInsert(u, k, zero)",
    )
    + "(three, yes, e)  z = SequenceLength(y)",
    "map of other shapes": "e = SequenceConstruct(x, h0, total)"
    "  y, z = SequenceMap<body = b(float[] a, float[] k)"
    " => (float[] o, int64[] p) { o = Mul(a, k)  p = Shape(a) }>(e, e)",
}
# These are views.
SEQUENCES = {
    "construct": "k = Neg(x)  y = SequenceConstruct(x, k, h0, x)  z = SequenceAt(y, last)",
    "columns": "y = SplitToSequence<axis=-1>(x)  z = ConcatFromSequence<axis=1, new_axis=1>(y)",
    "uneven": "y = SplitToSequence(x, three)  z = SequenceLength(y)",
    "unbound": "y = SplitToSequence<keepdims=0>(x, one)  k = Cast<to=7>(up)  p = Max(k, one)"
    "  z = SplitToSequence<axis=1, keepdims=0>(x, p)",
    "parts": "y = SplitToSequence<axis=1>(x, parts)  z = ConcatFromSequence<axis=-1>(y)",
    "expanded parts": "k = Expand(ones, shape0)  y = SplitToSequence(x, k)"
    "  z = ConcatFromSequence<axis=1>(y)",
    "parts from data": "k = Cast<to=7>(up)  p = Add(k, one)  y = SplitToSequence<axis=1>(x, p)",
    "insert and erase": "s = SplitToSequence<keepdims=0>(x)  y = SequenceInsert(s, h0, one)"
    "  z = SequenceErase(y, zero)",
    "position from data": "k = Cast<to=7>(up)  s = SequenceConstruct(x, h0)  y = SequenceAt(s, k)"
    "  z = SequenceInsert(s, total, k)",
    "across a cut": "s = SplitToSequence(x)  k = Greater(x, half)  y = NonZero(k)  z = Identity(s)",
    "through if": f"s = SplitToSequence(x)  y = {choice('up', 'SequenceErase(s)', 'SequenceInsert(s, h0)')}",
    "shapes in a sequence": "s = SequenceConstruct(shape, ones)  k = SequenceAt(s, zero)  y = Expand(h0, k)",
    "optional": "o = Optional(x)  y = OptionalGetElement(o)"
    "  e = Optional<type = float[]>()  z = OptionalHasElement(e)",
}


def built(nodes, inputs="float[rows, 4] x", opset=20):
    outputs = "y, z" if " z = " in nodes else "y"
    text = f"({inputs}) => ({outputs}) {{ {_PRELUDE}  shape0 = Slice(shape, zeros, ones)  {nodes} }}"
    return model(text, opset, **WEIGHTS)


def session_of(proto):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(proto.SerializeToString(), options)


def assert_same(ours, theirs, tolerance=1e-4):
    if isinstance(theirs, list):
        assert type(ours) is list and len(ours) == len(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, tolerance)
    elif theirs is None:
        assert ours is None
    elif theirs.ndim and not len(
        theirs
    ):  # Without a trip, onnxruntime knows only the declared shape of a row.
        assert (len(ours), ours.dtype) == (0, theirs.dtype)
    else:
        assert type(ours) is np.ndarray and ours.flags.c_contiguous and ours.flags.writeable
        np.testing.assert_allclose(ours, theirs, tolerance, tolerance, strict=True)
