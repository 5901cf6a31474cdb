"""Valid calls of every public function, for the tests of the rules that they all keep.

A function's required arguments are found by their names, so most new functions need no entry here.
"""

import inspect
from typing import NamedTuple

import numpy as np

import acl
from support.arrays import sample


def home_of(value):
    """The module in which a public name is written."""
    return getattr(inspect.unwrap(value), "__module__", "")


FUNCTIONS = {
    name: getattr(acl, name)
    for name in acl.__all__
    if home_of(getattr(acl, name)).startswith("acl.functions")
}
SMALL, LARGE = (2, 4, 6, 12), (2, 36, 40, 48)


def _usual(n, h, w, c, floats):
    """By parameter name."""
    rng = np.random.default_rng(0)
    return {
        **dict.fromkeys(["x", "q", "query"], floats(n, h, w, c)),
        **dict.fromkeys(["weight", "running_mean"], floats(c)),
        **dict.fromkeys(["kernel_size", "block_size", "groups", "num_groups", "k", "indices_or_sections"], 2),
        "a": floats(n, h, w, c),
        "b": floats(n, h, w, c),
        "key": floats(n, h, w + 1, c),
        "value": floats(n, h, w + 1, c),
        "running_var": np.abs(floats(c)),
        "condition": floats(n, h, w, c) > 0,
        "arrays": [floats(n, h, w, c), floats(n, h, w, c)],
        "indices": rng.permuted(np.broadcast_to(np.arange(c), (n, h, w, c)), axis=-1)[..., :5].copy(),
        "updates": floats(n, h, w, 5),
        "activation": "gelu",
        "dtype": np.int16,
        "pad_width": 1,
        "repetitions": 2,
    }


def _particular(name, n, h, w, c, floats):
    """What each of a function's calls changes or adds."""
    x, planar = floats(n, h, w, c), {"x": floats(n, c, h, w), "layout": "NCHW"}
    integers = {key: sample(x.shape, np.int16, seed) for seed, key in enumerate("xab")}
    if name.startswith("bitwise"):
        return [{**integers, "b": integers["b"] % 16}]
    if name.endswith("pool1d"):
        return [{"x": floats(n, h * w, c)}]
    volumes = floats(n, 3, h, w, c)
    planar_volumes = {"x": floats(n, c, 3, h, w), "layout": "NCDHW"}
    if name.endswith("pool3d"):
        return [{"x": volumes}, planar_volumes]
    if name == "max_unpool2d":
        corners = 4 * w * np.arange(h)[:, None] + 2 * np.arange(w)
        return [{"indices": corners[..., None] + (x > 0)}]
    if name.endswith("pool2d") or name in ("im2col", "depth_to_space", "space_to_depth", "channel_shuffle"):
        return [{}, planar]
    if "keepdims" in inspect.signature(FUNCTIONS[name]).parameters:
        return [{}, {"axis": -1}, {"axis": 1, "keepdims": True}, {**integers, "axis": 2}]
    boxes = np.abs(floats(n * h * w, 2, 2)).cumsum(1).reshape(-1, 4)
    # As an inverse it may be singular, which it is when a test repeats one of its rows.
    tilt = np.float32([[1, 0.25, -1], [-0.125, 0.75, 0.5], [0, 0.0078125, 1]])
    return {
        "add": [{}, {"b": floats(w, 1)}, {**integers, "policy": "saturate"}, {"b": integers["b"]}],
        "arange": [{"start": 0.5, "stop": x.size}],
        "batch_norm": [{"weight": floats(c), "bias": floats(c)}, planar],
        "boxes_to_frame": [
            {"boxes": boxes * 9, "frame_size": (h, w), "size": (h + 9, w), "fit": "letterbox"}
        ],
        "clip": [{"min": -0.5, "max": np.abs(floats(c))}],
        "concat": [{}, {"axis": -1}],
        "conv1d": [{"x": floats(n, h * w, c), "weights": floats(5, 3, c), "bias": floats(5)}],
        "conv2d": [
            {"weights": floats(c, 3, 3, c), "bias": floats(c), "padding": 1, "activation": "relu"},
            {"weights": floats(c, 3, 3, 1), "bias": floats(c), "padding": 1, "groups": c},
            {"weights": floats(c, 1, 1, c)},
            {"weights": floats(6, c // 2, 2, 3), "groups": 2, "stride": 2, **planar},
        ],
        "conv_transpose2d": [{"weights": floats(c, 3, 3, 5), "bias": floats(5), "stride": 2}],
        "conv3d": [{"x": volumes, "weights": floats(5, 2, 3, 3, c), "bias": floats(5), "padding": 1}],
        "conv_transpose3d": [
            {"x": volumes, "weights": floats(c, 3, 2, 2, 5), "bias": floats(5), "stride": 2}
        ],
        "convert_color": [
            {"x": floats(n, h, w, 3), "source": "bgr", "target": "rgba"},
            {"x": sample((n, h, w, 3), np.uint8), "source": "bgr", "target": "gray"},
            {"x": sample((n, 3 * h, 2 * w), np.uint8), "source": "i420"},
        ],
        "preprocess": [
            {"frame": floats(n, h, w, 3), "size": (h, w + 1), "fit": "crop", "source": "bgr"},
            {
                "frame": sample((n, 3 * h, 2 * w), np.uint8),
                "size": (h, 2 * w),
                "source": "nv12",
                "fit": "letterbox",
                "layout": "NCHW",
            },
        ],
        "warp_affine": [
            {"matrix": tilt[:2], "inverse": True, "size": (h + 1, w), "fill": floats(c)},
            {"matrix": tilt[:2], "inverse": True, "size": h, **planar},
        ],
        "warp_perspective": [
            {"matrix": tilt, "inverse": True, "size": (h, w), "x": sample((n, h, w, 3), np.uint8)}
        ],
        "cumulative_sum": [{"axis": 1}, {"axis": -1, "include_initial": True}],
        "decode_boxes": [{"deltas": floats(n, h, w, 4), "anchors": floats(w, 4), "weights": (10, 10, 5, 5)}],
        "full": [{"shape": x.shape, "fill_value": floats()}],
        "gemm": [{"b": floats(c, c), "c": floats(n, h, w, c), "beta": 2}],
        "grid_sample": [
            {"grid": floats(n, h + 1, w, 2)},
            {"grid": floats(n, 2, 3, 2), "mode": "bicubic", "padding_mode": "reflection", **planar},
        ],
        "group_norm": [{"weight": floats(c), "bias": floats(c)}, planar],
        "layer_norm": [{"weight": floats(c), "bias": floats(c)}, {"axis": 1}],
        "linear": [
            {"weights": floats(c, c), "bias": floats(c)},
            {"x": floats(c), "weights": floats(h * w, c)},
        ],
        "local_response_norm": [{"size": 3}],
        "log_softmax": [{}, {"axis": 1}],
        "matmul": [{"b": floats(c, c)}, {"b": floats(n, h, c, 5)}, {"b": floats(c)}],
        "non_max_suppression": [{"boxes": boxes, "scores": floats(len(boxes)), "iou_threshold": 0.5}],
        "normalize": [{"mean": floats(c), "std": np.abs(floats(c)) + 1}, {"x": sample(x.shape, np.uint8)}],
        "pad": [{}, {"mode": "reflect", "pad_width": ((0, 0), (1, 2), (2, 1), (0, 3))}],
        "pow": [{"a": np.abs(x)}],
        "quantize": [{"scale": 0.05}],
        "reshape": [{"shape": (-1, c)}],
        "resize": [
            {"size": (h + 3, w - 1)},
            {"size": (h + 3, w - 1), "method": "nearest", **planar},
            {"size": (h - 1, w // 2), "method": "bicubic", "antialias": True, "x": sample(x.shape, np.uint8)},
        ],
        "roi_align": [
            {"boxes": floats(n, h, 4) / 8 + np.float32([0, 0, w, h]), "output_size": (3, 2)},
            {
                "boxes": np.abs(floats(h, 4)) * 3,
                "output_size": 5,
                "x": sample((h, w, 3), np.uint8),
                "aligned": True,
            },
        ],
        "roi_pool": [{"boxes": floats(n, h, 4) / 8 + np.float32([0, 0, w, h]), "output_size": (3, 2)}],
        "scaled_dot_product_attention": [{}, {"is_causal": True}, {"attn_mask": floats(w, w + 1)}],
        "scatter": [{}, {"reduction": "add"}],
        "softmax": [{}, {"axis": 1}],
        "stft": [{"n_fft": 8}, {"n_fft": 6, "hop_length": 1, "window": floats(6), "center": False}],
        "strided_slice": [{"start": (0, 1), "stop": (n, h), "step": (1, 2)}],
        "take": [{"indices": np.array([3, -1, 0]), "axis": axis} for axis in (1, -1)],
    }.get(name, [{}])


class Call(NamedTuple):
    name: str
    arguments: dict

    def __call__(self, **more):
        """The results as a list, however many there are."""
        returned = self.returned(**more)
        return list(returned) if isinstance(returned, tuple | list) else [returned]

    def returned(self, **more):
        bound = self.signature.bind(**{**self.arguments, **more})
        return FUNCTIONS[self.name](*bound.args, **bound.kwargs)

    @property
    def signature(self):
        return inspect.signature(FUNCTIONS[self.name])

    @property
    def arrays(self):
        found = []
        self.with_arrays(found.append)
        return found

    def with_arrays(self, change):
        """The same call with `change(array)` in the place of each array."""

        def changed(value):
            if isinstance(value, list):
                return list(map(changed, value))
            return change(value) if isinstance(value, np.ndarray) else value

        return Call(self.name, {key: changed(value) for key, value in self.arguments.items()})


def calls_of(name, shape=SMALL, dtype=np.float32):
    rng = np.random.default_rng(1)

    def floats(*sizes):
        return sample(sizes, dtype, rng)

    parameters, usual = inspect.signature(FUNCTIONS[name]).parameters, _usual(*shape, floats)
    required = {key: usual[key] for key, p in parameters.items() if p.default is p.empty and key in usual}
    return [
        Call(name, {key: value for key, value in {**required, **changes}.items() if key in parameters})
        for changes in _particular(name, *shape, floats)
    ]
