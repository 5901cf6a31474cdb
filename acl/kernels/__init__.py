"""Kernels: each validates its tensors, picks a micro-kernel once, and runs any part of its window."""

# isort: skip_file

from typing import TYPE_CHECKING

from acl.core import lazy as _lazy

if TYPE_CHECKING:
    from acl.kernels.copy import CpuReshapeKernel as CpuReshapeKernel
    from acl.kernels.depthwise import CpuDepthwiseConv2dKernel as CpuDepthwiseConv2dKernel
    from acl.kernels.elementwise import (
        CpuActivationKernel as CpuActivationKernel,
        CpuAddKernel as CpuAddKernel,
        CpuFloorKernel as CpuFloorKernel,
        CpuSubKernel as CpuSubKernel,
    )
    from acl.kernels.gemm import CpuGemmKernel as CpuGemmKernel
    from acl.kernels.im2col import CpuIm2ColKernel as CpuIm2ColKernel
    from acl.kernels.pad import CpuPadKernel as CpuPadKernel
    from acl.kernels.pool import CpuPool2dKernel as CpuPool2dKernel
    from acl.kernels.scale import CpuScaleKernel as CpuScaleKernel
else:
    __all__, __getattr__, __dir__ = _lazy.exports(
        __name__,
        {
            "copy": "CpuReshapeKernel",
            "depthwise": "CpuDepthwiseConv2dKernel",
            "elementwise": "CpuActivationKernel CpuAddKernel CpuFloorKernel CpuSubKernel",
            "gemm": "CpuGemmKernel",
            "im2col": "CpuIm2ColKernel",
            "pad": "CpuPadKernel",
            "pool": "CpuPool2dKernel",
            "scale": "CpuScaleKernel",
        },
    )
