"""Pooling of fp32 planes, with vectors along their rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from acl.core import registry
from acl.core.dtypes import FP32
from acl.kernels.image._loops import LONGEST_SIDE
from acl.kernels.image.pool import CpuPool2dKernel
from acl.kernels.image.sliding import Slide
from acl.runtime.native_kernel import UnsupportedStrides


class CpuPlanarPoolKernel(CpuPool2dKernel):
    """For NCHW, and a reach of up to LONGEST_SIDE."""

    def _configure(self, params: Mapping[str, Any], ukernels: Any, *args: Any, **options: Any) -> None:
        across = Slide(**params["horizontal"])
        assert across.reach <= LONGEST_SIDE
        if {params["src"]["pixel"], params["dst"]["pixel"]} != {FP32.itemsize}:
            raise UnsupportedStrides("pooling: the rows of the planes must be contiguous")
        [general] = ukernels
        assert general is not None
        row = registry.select(f"planar_{general.op}", "fp32")
        options["cycles"] *= row.cost / 8 / general.cost
        super()._configure({**params, "is_planar": True}, [row], *args, **options)
