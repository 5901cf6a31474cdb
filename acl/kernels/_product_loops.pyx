"""The loop nests that replace a plain GEMM where a shape allows less work."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport Dims, acl_image_strides, acl_scalars, acl_slide
from acl.runtime._engine cimport Loop, acl_work


cdef extern from "loops/gemv.h" nogil:
    ctypedef struct acl_gemv_params:
        int64_t rows, depth, b_stride
        Dims a_strides, b_strides, c_strides

    int acl_gemv_loop(const acl_work *work)


cdef class GemvLoop(Loop):
    cdef acl_gemv_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_gemv_loop


cdef extern from "loops/winograd.h" nogil:
    ctypedef struct acl_winograd_params:
        int side
        acl_slide vertical, horizontal
        acl_image_strides src, addend, dst
        int64_t channels, panel_width, panels, block_tiles, block_columns
        int64_t input_row_stride, input_plane_stride, sum_plane_stride
        float low, high
        acl_scalars activation

    int acl_winograd_loop(const acl_work *work)


cdef class WinogradLoop(Loop):
    cdef acl_winograd_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_winograd_loop
