"""Arithmetic on shapes gives the kernels' bits, though no kernel runs."""

import random

import numpy as np
import pytest

pytest.importorskip("onnx")
from support.onnx_text import model
from support.varying import outcome

import acl
from acl.graph.execution import shape_arithmetic

TYPES = {np.int32: 6, np.int64: 7, np.float32: 1, np.float64: 11}
# On "a" and "b", which are pairs of one type, and on the flags "p" and "q".
NODES = [
    *(
        f"{op}(a, b)"
        for op in [
            "Add",
            "Sub",
            "Mul",
            "Div",
            "Mod",
            "Mod<fmod=1>",
            "Pow",
            "Min",
            "Max",
            "Equal",
            "Less",
            "Greater",
        ]
    ),
    *(
        f"{op}(a)"
        for op in [
            "Neg",
            "Abs",
            "Reciprocal",
            "Sqrt",
            "Floor",
            "Ceil",
            "ReduceProd",
            "ReduceSum",
            "ReduceMin",
            "ReduceMax",
        ]
    ),
    *(f"{op}(p, q)" for op in ("And", "Or", "Xor")),
    *(f"Cast<to={to}>({x})" for to in (1, 2, 6, 7, 9, 11) for x in "ap"),
    *[
        "LessOrEqual(a, b)",
        "GreaterOrEqual(a, b)",
        "Not(p)",
        "Where(p, a, b)",
        "CastLike(s, a)",
        "Sum(a, b)",
        "Sum(a, b, a, b)",
    ],
    *["Gather(a, order)", "GatherElements(a, order)", "GatherND(a, tuples)", "Tile(a, two)", "Flatten(a)"],
    *["Reshape(a, two)", "Concat<axis=0>(a, b)"],
]
INTEGERS = [1, 1, -1, 3, 2**20 + 1, 2**28, 2**58 + 2**34 + 1]
REALS = [1, -1, 0.1, -0.37, 1 / 3, 1e-42, 1e37]


def test_every_operator_is_tried():
    tried = {node.partition("(")[0].partition("<")[0] for node in NODES}
    assert tried == {*shape_arithmetic._ELEMENTWISE, *shape_arithmetic._REDUCTIONS, *shape_arithmetic._MOVED}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("node", NODES)
def test_sizes_beside_kernels(node):
    rng, without_kernels = random.Random(node), 0
    for dtype, code in TYPES.items():
        pool = REALS if code in (1, 11) else INTEGERS
        constants = {name: np.array(rng.choices(pool, k=2)).astype(dtype) for name in ("f", "g")}
        constants |= {"origin": np.array([6, 4], dtype), "order": [1, -2], "tuples": [[1], [0]], "two": [2]}
        body = f"""c = Cast<to={code}>(s)  d = Sub(c, origin)  a = Mul(d, f)  b = Mul(c, g)
            p = Less(c, origin)  q = Less(a, b)  y = {node}"""
        try:
            on_sizes = acl.load(model(f"(float[n, m] x) => (y) {{ s = Shape(x) {body} }}", **constants))
        except acl.ModelError:
            continue  # The operator does not take this type.
        on_data = acl.load(model(f"(int64[2] s) => (y) {{ {body} }}", **constants))
        for shape in [(7, 5), (9, 6), (6, 4), (5, 3), (2, 2), (8, 1), (0, 31), (11, 9), (17, 40)]:
            assert outcome(on_sizes, np.empty(shape, np.float32)) == outcome(on_data, shape), (
                dtype,
                shape,
                constants,
            )
            without_kernels += (
                on_sizes._model.first_stage((shape,)).plan._template is not None
                and not (on_sizes._model.first_stage((shape,)).plan._template._layouts[1])
            )
    assert without_kernels or node.startswith(("Cast<to=2>", "Pow"))
