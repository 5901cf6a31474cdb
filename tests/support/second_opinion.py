"""What onnxruntime and the standard's reference say of an odd model. Each alone has its quirks."""

import signal
import warnings

import numpy as np

_SECONDS = 20


def agree(ours, theirs):
    def alike(a, b):
        a, b = np.asarray(a), np.asarray(b)
        if (a.shape, a.dtype) != (b.shape, b.dtype) or a.dtype.kind != "f":
            return a.dtype == b.dtype and np.array_equal(a, b)
        finite = np.isfinite(b)  # Where a result overflows depends on the order of the sums.
        scale = np.abs(b[finite].astype(np.float64)).max(initial=1e-3)
        return np.allclose(a[finite], b[finite], rtol=0, atol=scale * max(1e-3, 4 * np.finfo(b.dtype).eps))

    return len(ours) == len(theirs) and all(map(alike, ours, theirs))


def undisputed_outputs(model, inputs):
    """The outputs if both run the model and agree, or else None. A hang ends this process."""
    import onnx.reference
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    signal.alarm(_SECONDS)
    try:
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        feeds = {spec.name: np.asarray(x) for spec, x in zip(session.get_inputs(), inputs, strict=True)}
        with warnings.catch_warnings(action="ignore"):
            outputs = session.run(None, feeds)
            return (
                outputs if agree(onnx.reference.ReferenceEvaluator(model).run(None, feeds), outputs) else None
            )
    except Exception:
        return None
    finally:
        signal.alarm(0)
