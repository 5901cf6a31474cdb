"""Values and refusals that ONNX's own cases leave out."""

import numpy as np
import pytest

pytest.importorskip("onnx")
from support import assert_identical
from support.onnx_text import model

import acl


@pytest.mark.parametrize("name", ["int8", "uint32", "int64", "uint64"])
def test_the_mean_of_a_scatter_never_overflows(name):
    low, high = np.iinfo(name).min, np.iinfo(name).max
    x, updates = [high, low, low + 1, 5], [high, high - 1, low, low + 1, high]
    text = f'({name}[4] x, {name}[5] u) => (y) {{ y = ScatterElements<reduction="mean">(x, at, u) }}'
    y = acl.load(model(text, at=[0, 0, 1, -3, 2]))(np.array(x, name), np.array(updates, name))
    assert_identical(y, np.array([high - 1, low, (low + 1 + high) // 2, 5], name))


def test_only_a_dilated_window_counts_its_overhang():
    text = """(float[1, 1, 4, 4] x) => (y) {
        y = AveragePool<kernel_shape=[3, 2], strides=[2, 2], dilations=[1, 2], ceil_mode=1,
                        count_include_pad=1>(x) }"""
    assert acl.load(model(text))(np.ones((1, 1, 4, 4), np.float32)).tolist() == [[[[1, 0.5], [1, 0.5]]]]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = RoiAlign(x, box, two)", "use indices from 0 to 0"),
        ("y = RoiAlign(x, box, back)", "use indices from 0 to 0"),
        ("y = RoiAlign<sampling_ratio=5000>(x, box, first)", "sampling ratio 4096"),
        ("y = RoiAlign<output_height=0>(x, box, first)", "must both have pixels"),
        ("y = MaxRoiPool<pooled_shape=[2, 2]>(x, box)", r"\(regions, 5\)"),
        ("y = GridSample(x, x)", "the grid must be"),
        ("y = DeformConv(x, x, x)", r"offsets must have shape \(1, 12, 1, 1\)"),
        ("y = DeformConv<offset_group=0>(x, x, x)", "offset_group must be positive"),
        ("y = Det(x)", "square matrices"),
        ("y = Unique<axis=4>(x)", "axis 4"),
        ("r = Squeeze(x, first) y = Col2Im(r, two, two)", r"channels \* 2, 1"),
        ("at = Cast<to=7>(x) n = Neg(at) y = MaxUnpool<kernel_shape=[1, 1]>(x, n)", "from 0 to 5"),
    ],
)
def test_refusals(body, message):
    constants = {"box": np.float32([[0, 0, 1, 1]]), "first": [0], "two": [2], "back": [-1]}
    with pytest.raises(ValueError, match=message):
        acl.load(model(f"(float[1, 1, 2, 3] x) => (y) {{ {body} }}", **constants))(np.ones((1, 1, 2, 3), "f"))


@pytest.mark.parametrize("order", [0, 1])
def test_max_pool_of_float64_keeps_every_bit_and_the_first_of_equals(rng, order):
    torch = pytest.importorskip("torch")
    x = 1 + rng.integers(0, 4, (2, 3, 8, 7)) * 2.0**-40
    x[0, 0] = -np.inf
    text = f"""(double[2, 3, 8, 7] x) => (y, i) {{ y, i = MaxPool<kernel_shape=[3, 2], strides=[2, 2],
        pads=[1, 0, 1, 0], dilations=[1, 2], ceil_mode=1, storage_order={order}>(x) }}"""
    values, places = torch.nn.functional.max_pool2d(
        torch.from_numpy(x), (3, 2), 2, (1, 0), (1, 2), True, True
    )
    places = places % 7 * 8 + places // 7 if order else places
    y, indices = acl.load(model(text))(x)
    assert_identical(y, values.numpy())
    assert_identical(indices, places.numpy() + 56 * np.arange(6).reshape(2, 3, 1, 1))
