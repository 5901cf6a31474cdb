"""One class for each loop nest in csrc/loops. Each turns a dict into that loop's parameters."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport Dims, acl_image_strides, acl_scalars, acl_slide
from acl.runtime._engine cimport Loop, acl_work


cdef extern from "loops/elementwise.h" nogil:
    enum: ACL_MAX_OPERANDS

    ctypedef struct acl_operand:
        Dims strides
        int64_t stored_size, computed_size
        int casts, staged

    ctypedef struct acl_elementwise_params:
        int inputs
        acl_operand operands[ACL_MAX_OPERANDS]
        int64_t run_rows
        int64_t block_rows, block_columns
        acl_scalars scalars

    int acl_elementwise_loop(const acl_work *work)


cdef class ElementwiseLoop(Loop):
    cdef acl_elementwise_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_elementwise_loop


cdef extern from "loops/copy.h" nogil:
    ctypedef struct acl_copy_params:
        Dims src_strides, dst_strides

    int acl_copy_loop(const acl_work *work)


cdef class CopyLoop(Loop):
    cdef acl_copy_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_copy_loop


cdef extern from "loops/pad.h" nogil:
    ctypedef struct acl_pad_params:
        int mode
        int64_t element_size
        Dims src_shape, before, src_strides, dst_strides

    int acl_pad_loop(const acl_work *work)


cdef class PadLoop(Loop):
    cdef acl_pad_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_pad_loop


cdef extern from "loops/im2col.h" nogil:
    ctypedef struct acl_im2col_params:
        acl_slide vertical, horizontal
        int64_t channels, dst_image_stride
        acl_image_strides src, patch
        int channels_last

    int acl_im2col_loop(const acl_work *work)


cdef class Im2ColLoop(Loop):
    cdef acl_im2col_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_im2col_loop


cdef extern from "loops/gemm.h" nogil:
    ctypedef struct acl_gemm_params:
        int64_t taps, depth, element_size, a_size, panel_width, block_columns, block_taps, block_depth
        int b_is_packed, is_one_panel, widens_b, is_convolution
        Dims a_strides, b_strides, bias_strides, addend_strides, c_strides
        acl_slide vertical, horizontal
        acl_image_strides image
        float alpha, beta, low, high
        acl_scalars activation

    int acl_gemm_loop(const acl_work *work)


cdef class GemmLoop(Loop):
    cdef acl_gemm_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_gemm_loop


cdef extern from "loops/depthwise.h" nogil:
    ctypedef struct acl_depthwise_params:
        acl_slide vertical, horizontal
        acl_image_strides src, dst
        int64_t weight_stride
        float low, high
        acl_scalars activation

    int acl_depthwise_loop(const acl_work *work)


cdef class DepthwiseLoop(Loop):
    cdef acl_depthwise_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_depthwise_loop


cdef extern from "loops/pool.h" nogil:
    ctypedef struct acl_pool_params:
        acl_slide vertical, horizontal
        acl_image_strides src, dst
        int count_padding

    int acl_pool_loop(const acl_work *work)


cdef class PoolLoop(Loop):
    cdef acl_pool_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_pool_loop


cdef extern from "loops/axis.h" nogil:
    ctypedef struct acl_axis_params:
        int64_t length, inner, dst_length, src_size, dst_size
        acl_scalars scalars

    int acl_axis_loop(const acl_work *work)


cdef class AxisLoop(Loop):
    cdef acl_axis_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_axis_loop


cdef extern from "loops/scale.h" nogil:
    ctypedef struct acl_fixed_scale:
        int64_t group_size, groups, inner_groups, tail_start
        int horizontal_shift, vertical_shift, is_deep, ceiling

    ctypedef struct acl_scale_params:
        int64_t channels, src_height, src_width, dst_width, horizontal_taps, vertical_taps
        int64_t ring_rows, ring_offset, row_bytes, tail_bytes
        acl_image_strides src, dst
        int vertical_first, is_uniform, is_halving
        acl_fixed_scale fixed

    int acl_scale_loop(const acl_work *work)


cdef class ScaleLoop(Loop):
    cdef acl_scale_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_scale_loop
