"""Fast CPU kernels and neural-network inference, on the design of Arm Compute Library."""

# isort: skip_file

from typing import TYPE_CHECKING

from acl.core import lazy as _lazy

# These cannot wait: they read ACL_ISA, show OpenMP to threadpoolctl, and prepare it for a fork.
import acl.core.registry as _registry  # noqa: F401
import acl.runtime._engine as _engine  # noqa: F401

__version__ = "0.1.0"

# Type checkers and bundlers read the imports. At run time each name is imported when it is first used.
if TYPE_CHECKING:
    from acl import kernels as kernels, onnx_backend as onnx_backend, ops as ops, registry as registry
    from acl.core.cpu import CPUInfo as CPUInfo, cpu_info as cpu_info
    from acl.core.pack import Slot as Slot, TensorPack as TensorPack, ThreadInfo as ThreadInfo
    from acl.core.quantization import QTensor as QTensor, QuantInfo as QuantInfo
    from acl.core.registry import use_isa as use_isa
    from acl.core.status import Status as Status
    from acl.core.tensor_info import TensorInfo as TensorInfo
    from acl.core.window import Window as Window
    from acl.functions.activations import (
        activate as activate,
        affine as affine,
        bounded_relu as bounded_relu,
        elu as elu,
        gelu as gelu,
        hardsigmoid as hardsigmoid,
        hardswish as hardswish,
        hardtanh as hardtanh,
        identity as identity,
        leaky_relu as leaky_relu,
        mish as mish,
        prelu as prelu,
        relu as relu,
        relu6 as relu6,
        scaled_tanh as scaled_tanh,
        selu as selu,
        sigmoid as sigmoid,
        silu as silu,
        softplus as softplus,
    )
    from acl.functions.attention import scaled_dot_product_attention as scaled_dot_product_attention
    from acl.functions.binary import (
        add as add,
        bitwise_and as bitwise_and,
        bitwise_left_shift as bitwise_left_shift,
        bitwise_or as bitwise_or,
        bitwise_right_shift as bitwise_right_shift,
        bitwise_xor as bitwise_xor,
        clip as clip,
        divide as divide,
        equal as equal,
        floor_divide as floor_divide,
        greater as greater,
        greater_equal as greater_equal,
        less as less,
        less_equal as less_equal,
        logical_and as logical_and,
        logical_or as logical_or,
        logical_xor as logical_xor,
        maximum as maximum,
        minimum as minimum,
        multiply as multiply,
        not_equal as not_equal,
        pow as pow,
        remainder as remainder,
        squared_difference as squared_difference,
        subtract as subtract,
        where as where,
    )
    from acl.functions.convolution import (
        conv1d as conv1d,
        conv2d as conv2d,
        conv_transpose2d as conv_transpose2d,
        im2col as im2col,
    )
    from acl.functions.linear_algebra import gemm as gemm, linear as linear, matmul as matmul
    from acl.functions.movement import (
        arange as arange,
        channel_shuffle as channel_shuffle,
        concat as concat,
        depth_to_space as depth_to_space,
        flip as flip,
        full as full,
        pad as pad,
        permute_dims as permute_dims,
        reshape as reshape,
        scatter as scatter,
        space_to_depth as space_to_depth,
        split as split,
        stack as stack,
        strided_slice as strided_slice,
        take as take,
        take_along_axis as take_along_axis,
        tile as tile,
        tril as tril,
        triu as triu,
    )
    from acl.functions.normalization import (
        batch_norm as batch_norm,
        group_norm as group_norm,
        instance_norm as instance_norm,
        l2_normalize as l2_normalize,
        layer_norm as layer_norm,
        local_response_norm as local_response_norm,
        log_softmax as log_softmax,
        rms_norm as rms_norm,
        softmax as softmax,
    )
    from acl.functions.pooling import (
        avg_pool1d as avg_pool1d,
        avg_pool2d as avg_pool2d,
        global_avg_pool2d as global_avg_pool2d,
        global_max_pool2d as global_max_pool2d,
        l2_pool1d as l2_pool1d,
        l2_pool2d as l2_pool2d,
        max_pool1d as max_pool1d,
        max_pool2d as max_pool2d,
    )
    from acl.functions.quantization import dequantize as dequantize, quantize as quantize
    from acl.functions.reductions import (
        all as all,
        any as any,
        argmax as argmax,
        argmin as argmin,
        cumulative_sum as cumulative_sum,
        max as max,
        mean as mean,
        min as min,
        prod as prod,
        sum as sum,
        sum_of_squares as sum_of_squares,
        top_k as top_k,
    )
    from acl.functions.unary import (
        abs as abs,
        bitwise_invert as bitwise_invert,
        cast as cast,
        ceil as ceil,
        cos as cos,
        erf as erf,
        exp as exp,
        floor as floor,
        isinf as isinf,
        isnan as isnan,
        log as log,
        logical_not as logical_not,
        negative as negative,
        reciprocal as reciprocal,
        round as round,
        rsqrt as rsqrt,
        sign as sign,
        sin as sin,
        sqrt as sqrt,
        square as square,
        tanh as tanh,
        trunc as trunc,
    )
    from acl.functions.vision import (
        non_max_suppression as non_max_suppression,
        normalize as normalize,
        resize as resize,
    )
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
            "": "kernels onnx_backend ops registry",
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
            "functions.convolution": "conv1d conv2d conv_transpose2d im2col",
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
                "avg_pool1d avg_pool2d global_avg_pool2d global_max_pool2d l2_pool1d l2_pool2d max_pool1d "
                "max_pool2d"
            ),
            "functions.quantization": "dequantize quantize",
            "functions.reductions": (
                "all any argmax argmin cumulative_sum max mean min prod sum sum_of_squares top_k"
            ),
            "functions.unary": (
                "abs bitwise_invert cast ceil cos erf exp floor isinf isnan log logical_not negative "
                "reciprocal round rsqrt sign sin sqrt square tanh trunc"
            ),
            "functions.vision": "non_max_suppression normalize resize",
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
