"""Kernels: each validates its tensors, picks a micro-kernel once, and runs any part of its window."""

from acl.kernels.copy import CpuReshapeKernel
from acl.kernels.depthwise import CpuDepthwiseConv2dKernel
from acl.kernels.elementwise import CpuActivationKernel, CpuAddKernel, CpuFloorKernel, CpuSubKernel
from acl.kernels.gemm import CpuGemmKernel
from acl.kernels.im2col import CpuIm2ColKernel
from acl.kernels.pad import CpuPadKernel
from acl.kernels.pool import CpuPool2dKernel
from acl.kernels.scale import CpuScaleKernel

__all__ = [
    "CpuActivationKernel",
    "CpuAddKernel",
    "CpuDepthwiseConv2dKernel",
    "CpuFloorKernel",
    "CpuGemmKernel",
    "CpuIm2ColKernel",
    "CpuPadKernel",
    "CpuPool2dKernel",
    "CpuReshapeKernel",
    "CpuScaleKernel",
    "CpuSubKernel",
]
