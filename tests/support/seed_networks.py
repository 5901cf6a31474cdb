"""The networks that the fuzzers start from, each with the shape of an input."""

import numpy as np

from support import networks, sample
from support.onnx_text import model as from_text

QUANTIZED = {
    "qdq": """a = QuantizeLinear(x, fine, zero)  b = DequantizeLinear(a, fine, zero)
        c = DequantizeLinear<axis=0>(filters, scales)  d = DequantizeLinear(bias, unit)
        e = Conv<pads=[1, 1, 1, 1]>(b, c, d)  f = Relu(e)
        g = QuantizeLinear(f, coarse, zero)  h = DequantizeLinear(g, coarse, zero)  i = Add(h, b)
        j = QuantizeLinear(i, coarse, zero)  k = DequantizeLinear(j, coarse, zero)
        l = MaxPool<kernel_shape=[2, 2]>(k)  m = Concat<axis=1>(l, l)
        n = QuantizeLinear(m, coarse, zero)  o = DequantizeLinear(n, coarse, zero)
        p = DequantizeLinear(matrix, fine)  q = MatMul(o, p)  r = Add(q, scales)  y = GlobalAveragePool(r)""",
    "qlinear": """a = QuantizeLinear(x, fine, zero)
        b = QLinearConv<pads=[1, 1, 1, 1]>(a, fine, zero, filters, fine, zero, coarse, zero, bias)
        c = Slice(b, one, end, last)
        d = QLinearMatMul(c, coarse, zero, matrix, fine, zero, coarse, zero)
        y = DequantizeLinear(d, coarse, zero)""",
    "dynamic": """a, scale, offset = DynamicQuantizeLinear(x)  b = ConvInteger(a, filters, offset, zero)
        c = Cast<to=1>(b)  d = Mul(scale, fine)  e = Mul(c, d)  y = Relu(e)
        f = Slice(a, one, end, last)  g = MatMulInteger(f, matrix, offset, zero)
        h = Cast<to=1>(g)  i = Mul(h, d)  j = Add(i, scales)  z = Tanh(j)""",
}
NETWORKS = {"classifier": (2, 3, 8, 9), "encoder": (2, 5, 8)} | dict.fromkeys(QUANTIZED, (2, 4, 5, 5))


def seed_network(name):
    """The scales are powers of two, so that runtimes that compute in floats are exact too."""
    if name not in QUANTIZED:
        return getattr(networks, name)()
    constants = {"fine": 2.0**-4, "coarse": 2.0**-2, "unit": 2.0**-8, "scales": np.float32([2**-4] * 4)}
    constants |= {
        "zero": np.int8(1),
        "bias": np.int32([90, -7, 0, 300]),
        "one": [1],
        "end": [5],
        "last": [-1],
    }
    constants |= {"filters": np.int8(sample((4, 4, 3, 3)) * 5), "matrix": np.int8(sample((4, 4)) * 9)}
    body, outputs = QUANTIZED[name], "y, z" if name == "dynamic" else "y"
    used = {key: value for key, value in constants.items() if key in body}
    return from_text(f"(float[2, 4, 5, 5] x) => ({outputs}) {{ {body} }}", 21, **used)
