"""Fast CPU kernels and neural-network inference, on the design of Arm Compute Library."""

# isort: skip_file
# ruff: noqa: F403

from typing import TYPE_CHECKING

from acl.core import lazy as _lazy

# These cannot wait: they read ACL_ISA, show OpenMP to threadpoolctl, and prepare it for a fork.
try:
    import acl.core.registry as _registry  # noqa: F401
    import acl.runtime._engine as _engine  # noqa: F401
except ImportError as error:
    error.add_note(f"If {__path__[0]} is in a clone, it hides the installed acl: run from another folder.")
    raise

__version__ = "0.1.0"

# Type checkers and bundlers read the imports. At run time each name is imported when it is first used.
if TYPE_CHECKING:
    from acl import (
        fft as fft,
        kernels as kernels,
        onnx_backend as onnx_backend,
        ops as ops,
        ort as ort,
        registry as registry,
    )
    from acl.core.cpu import CPUInfo as CPUInfo, cpu_info as cpu_info
    from acl.core.pack import Slot as Slot, TensorPack as TensorPack, ThreadInfo as ThreadInfo
    from acl.core.quantization import QTensor as QTensor, QuantInfo as QuantInfo
    from acl.core.registry import use_isa as use_isa
    from acl.core.status import Status as Status
    from acl.core.tensor_info import TensorInfo as TensorInfo
    from acl.core.window import Window as Window
    from acl.functions.activations import *
    from acl.functions.attention import *
    from acl.functions.binary import *
    from acl.functions.convolution import *
    from acl.functions.frames import *
    from acl.functions.linear_algebra import *
    from acl.functions.movement import *
    from acl.functions.normalization import *
    from acl.functions.pooling import *
    from acl.functions.quantization import *
    from acl.functions.reductions import *
    from acl.functions.signals import *
    from acl.functions.unary import *
    from acl.functions.vision import *
    from acl.generation import generate as generate
    from acl.graph.errors import ModelError as ModelError
    from acl.graph.network import Network as Network, load as load
    from acl.graph.spec import TensorSpec as TensorSpec
    from acl.kernels.elementwise.activation import Activation as Activation
    from acl.runtime.scheduling.current import (
        get_num_threads as get_num_threads,
        get_scheduler as get_scheduler,
        set_num_threads as set_num_threads,
        set_scheduler as set_scheduler,
        use_scheduler as use_scheduler,
    )
    from acl.runtime.profiling.interceptor import (
        InterceptorScheduler as InterceptorScheduler,
        Measurement as Measurement,
    )
    from acl.runtime.kernel import Kernel as Kernel
    from acl.runtime.profiling.profiler import Profile as Profile, profile as profile
    from acl.runtime.scheduling.base import Scheduler as Scheduler
    from acl.runtime.scheduling.built_in import (
        ExecutorScheduler as ExecutorScheduler,
        OpenMPScheduler as OpenMPScheduler,
        SingleThreadScheduler as SingleThreadScheduler,
    )
    from acl.runtime.scheduling.splitting import Hints as Hints
else:
    __all__, __getattr__, __dir__ = _lazy.exports(
        __name__,
        {
            "": "fft kernels onnx_backend ops ort registry",
            "core.cpu": "CPUInfo cpu_info",
            "core.pack": "Slot TensorPack ThreadInfo",
            "core.quantization": "QTensor QuantInfo",
            "core.registry": "use_isa",
            "core.status": "Status",
            "core.tensor_info": "TensorInfo",
            "core.window": "Window",
            "functions.activations": (
                "activate affine bounded_relu elu gelu hardsigmoid hardswish hardtanh identity leaky_relu "
                "mish prelu relu relu6 scaled_tanh selu sigmoid silu softplus"
            ),
            "functions.attention": "scaled_dot_product_attention",
            "functions.binary": (
                "add bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor clip divide "
                "equal floor_divide greater greater_equal less less_equal logical_and logical_or "
                "logical_xor maximum minimum multiply not_equal pow remainder squared_difference subtract "
                "where"
            ),
            "functions.convolution": "conv1d conv2d conv3d conv_transpose2d conv_transpose3d im2col",
            "functions.frames": "boxes_to_frame convert_color preprocess warp_affine warp_perspective",
            "functions.linear_algebra": "gemm linear matmul",
            "functions.movement": (
                "arange channel_shuffle concat depth_to_space flip full pad permute_dims reshape scatter "
                "space_to_depth split stack strided_slice take take_along_axis tile tril triu"
            ),
            "functions.normalization": (
                "batch_norm group_norm instance_norm l2_normalize layer_norm local_response_norm "
                "log_softmax rms_norm softmax"
            ),
            "functions.pooling": (
                "avg_pool1d avg_pool2d avg_pool3d global_avg_pool2d global_max_pool2d l2_pool1d l2_pool2d "
                "max_pool1d max_pool2d max_pool3d max_unpool2d"
            ),
            "functions.quantization": "dequantize quantize",
            "functions.reductions": (
                "all any argmax argmin cumulative_sum max mean min prod sum sum_of_squares top_k"
            ),
            "functions.signals": "stft",
            "functions.unary": (
                "abs bitwise_invert cast ceil cos erf exp floor isinf isnan log logical_not negative "
                "reciprocal round rsqrt sign sin sqrt square tanh trunc"
            ),
            "functions.vision": (
                "decode_boxes grid_sample non_max_suppression normalize resize roi_align roi_pool"
            ),
            "generation": "generate",
            "graph.errors": "ModelError",
            "graph.network": "Network load",
            "graph.spec": "TensorSpec",
            "kernels.elementwise.activation": "Activation",
            "runtime.scheduling.current": (
                "get_num_threads get_scheduler set_num_threads set_scheduler use_scheduler"
            ),
            "runtime.profiling.interceptor": "InterceptorScheduler Measurement",
            "runtime.kernel": "Kernel",
            "runtime.profiling.profiler": "Profile profile",
            "runtime.scheduling.base": "Scheduler",
            "runtime.scheduling.built_in": "ExecutorScheduler OpenMPScheduler SingleThreadScheduler",
            "runtime.scheduling.splitting": "Hints",
        },
    )
    __all__.remove("onnx_backend")  # It needs the onnx package, which `from acl import *` must not.
