"""Convolution, pooling and im2col follow PyTorch's conventions."""

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from support import assert_close, assert_identical, sample
from support.windows import pairs

import acl

torch = pytest.importorskip("torch")
F = torch.nn.functional


def reference(function, *arrays, **options):
    try:
        return function(*(torch.from_numpy(array).double() for array in arrays), **options).numpy()
    except RuntimeError:
        reject()


@given(pairs(4, 12), pairs(1, 4), pairs(1, 3), pairs(0, 3), pairs(1, 2), st.sampled_from([1, 2, 6]))
def test_conv2d(size, kernel, stride, padding, dilation, groups):
    operands = sample((2, 6, *size), seed=1), sample((12, 6 // groups, *kernel), seed=2), sample(12)
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    expected = reference(F.conv2d, *operands, **options)
    assert_close(acl.conv2d(*operands, layout="NCHW", **options), expected)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@given(pairs(1, 5), pairs(1, 3))
def test_same_padding(kernel, dilation):
    x, weights = sample((1, 2, 5, 6), seed=1), sample((3, 2, *kernel), seed=2)
    options = {"padding": "same", "dilation": dilation}
    assert_close(acl.conv2d(x, weights, layout="NCHW", **options), reference(F.conv2d, x, weights, **options))


@settings(max_examples=3 * settings().max_examples)
@given(pairs(1, 9), pairs(1, 5), pairs(1, 4), pairs(0, 2), st.booleans(), st.data())
def test_pooling(size, kernel, stride, padding, ceil_mode, data):
    name, option, values = data.draw(
        st.sampled_from(
            [("max_pool2d", "dilation", pairs(1, 3)), ("avg_pool2d", "count_include_pad", st.booleans())]
        )
    )
    padding = tuple(min(pad, side // 2) for pad, side in zip(padding, kernel, strict=True))
    options = {"kernel_size": kernel, "stride": stride, "padding": padding, "ceil_mode": ceil_mode}
    options[option] = data.draw(values)
    x = sample((2, 3, *size))
    expected = reference(getattr(F, name), x, **options)
    assert_close(getattr(acl, name)(x, layout="NCHW", **options), expected)


@given(pairs(4, 9), pairs(1, 3), pairs(1, 3), pairs(0, 2), pairs(1, 2))
def test_im2col_is_unfold(size, kernel, stride, padding, dilation):
    x, options = sample((2, 3, *size)), {"stride": stride, "padding": padding, "dilation": dilation}
    expected = reference(F.unfold, x, kernel_size=kernel, **options).transpose(0, 2, 1)
    assert_identical(acl.im2col(x, kernel, layout="NCHW", **options), expected.astype(np.float32))


def test_tensors_pass_in_and_out_without_a_copy():
    x, out = torch.arange(6.0).reshape(2, 3).T, torch.zeros(3, 2)
    assert acl.add(x, x, out=out) is out
    assert out.equal(x + x)


def test_a_gradient_is_never_dropped_silently():
    module, x = torch.nn.Linear(3, 2), torch.ones(4, 3)
    with pytest.raises(TypeError, match="detach"):
        acl.linear(x, module.weight)
    assert_close(acl.ops.Linear(module.weight.detach())(x), (x @ module.weight.T).detach().numpy())


@pytest.mark.parametrize("tensor", [torch.ones(2, dtype=torch.bfloat16), torch.ones(2, device="meta")])
def test_a_tensor_that_numpy_cannot_view_is_refused(tensor):
    with pytest.raises(TypeError):
        acl.floor(tensor)
