"""Kernels: each validates its tensors, picks a micro-kernel once, and runs any part of its window."""

# isort: skip_file

from typing import TYPE_CHECKING

from acl.core import lazy as _lazy

if TYPE_CHECKING:
    from acl.kernels.movement.copy import CpuReshapeKernel as CpuReshapeKernel
    from acl.kernels.product.depthwise import CpuDepthwiseConv2dKernel as CpuDepthwiseConv2dKernel
    from acl.kernels.elementwise.maps import (
        CpuActivationKernel as CpuActivationKernel,
        CpuAddKernel as CpuAddKernel,
        CpuFloorKernel as CpuFloorKernel,
        CpuSubKernel as CpuSubKernel,
    )
    from acl.kernels.product.gemm import CpuGemmKernel as CpuGemmKernel
    from acl.kernels.movement.im2col import CpuIm2ColKernel as CpuIm2ColKernel
    from acl.kernels.movement.pad import CpuPadKernel as CpuPadKernel
    from acl.kernels.image.pool import CpuPool2dKernel as CpuPool2dKernel
    from acl.kernels.image.scale import CpuScaleKernel as CpuScaleKernel
else:
    __all__, __getattr__, __dir__ = _lazy.exports(
        __name__,
        {
            "movement.copy": "CpuReshapeKernel",
            "product.depthwise": "CpuDepthwiseConv2dKernel",
            "elementwise.maps": "CpuActivationKernel CpuAddKernel CpuFloorKernel CpuSubKernel",
            "product.gemm": "CpuGemmKernel",
            "movement.im2col": "CpuIm2ColKernel",
            "movement.pad": "CpuPadKernel",
            "image.pool": "CpuPool2dKernel",
            "image.scale": "CpuScaleKernel",
        },
    )
