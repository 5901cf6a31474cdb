"""The product loops of csrc/loops. Each class turns a dict into its loop's parameters."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport Dims, acl_image_strides, acl_scalars, acl_slide
from acl.runtime._engine cimport Loop, acl_work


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


cdef extern from "loops/attention.h" nogil:
    enum: ACL_ATTENTION_MASKS, ACL_ATTENTION_TENSORS

    ctypedef struct acl_attention_mask:
        int kind
        float hiding, fill

    ctypedef struct acl_attention_strides:
        int64_t row
        Dims batch

    ctypedef struct acl_attention_params:
        int64_t keys, depth, value_depth, horizon, block_queries, block_keys, panel_width, batch_rank
        Dims batch
        acl_attention_strides strides[ACL_ATTENTION_TENSORS]
        acl_attention_mask masks[ACL_ATTENTION_MASKS]
        int guard, is_direct
        float scale, softcap

    int acl_attention_loop(const acl_work *work)


cdef class AttentionLoop(Loop):
    cdef acl_attention_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_attention_loop


cdef extern from "loops/qoutput.h" nogil:
    enum:
        ACL_BIAS_S32, ACL_BIAS_WHOLE, ACL_BIAS_REAL, ACL_STORE_BYTES, ACL_STORE_FP32, ACL_STORE_S32
        ACL_SPARE_COLUMNS, ACL_QCOLUMN_BYTES

    ctypedef struct acl_qoutput:
        int store, bias_kind, zero_point, flip
        float low, high
        int64_t headroom
        acl_scalars activation

BIAS_S32, BIAS_WHOLE, BIAS_REAL = ACL_BIAS_S32, ACL_BIAS_WHOLE, ACL_BIAS_REAL
STORE_BYTES, STORE_FP32, STORE_S32 = ACL_STORE_BYTES, ACL_STORE_FP32, ACL_STORE_S32
SPARE_COLUMNS, COLUMN_BYTES = ACL_SPARE_COLUMNS, ACL_QCOLUMN_BYTES


cdef extern from "loops/qgemm.h" nogil:
    ctypedef struct acl_qrows:
        int64_t depth, staged_stride
        acl_slide vertical, horizontal
        acl_image_strides image
        int flip, zero_point, left_size

    ctypedef struct acl_qpanel:
        int64_t depth, step, width

    ctypedef struct acl_qgemm_params:
        acl_qrows rows
        acl_qpanel panel
        acl_qoutput output
        int b_has_zero_points, pairs_rows
        int64_t block_rows, block_columns, c_size
        Dims a_strides, b_strides, column_strides, addend_strides, c_strides

    int acl_qgemm_loop(const acl_work *work)


cdef class QuantizedGemmLoop(Loop):
    cdef acl_qgemm_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_qgemm_loop


cdef extern from "loops/qwinograd.h" nogil:
    ctypedef struct acl_qwinograd_params:
        acl_qrows rows
        acl_qoutput output
        acl_image_strides dst
        int64_t height, width, panel_width, block_rows, block_columns

    int acl_qwinograd_loop(const acl_work *work)


cdef class QuantizedWinogradLoop(Loop):
    cdef acl_qwinograd_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_qwinograd_loop


cdef extern from "loops/qpack.h" nogil:
    ctypedef struct acl_qpack_params:
        acl_qpanel panel
        int flip
        int64_t column_stride, matrix_stride, depth_stride, zero_point_stride, panel_stride, packed_stride

    int acl_qpack_loop(const acl_work *work)


cdef class QuantizedPackLoop(Loop):
    cdef acl_qpack_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_qpack_loop


cdef extern from "loops/qdepthwise.h" nogil:
    enum:
        ACL_EXACT_TAPS, ACL_BLOCK_OUTPUTS

    ctypedef struct acl_qdepthwise_params:
        acl_slide vertical, horizontal
        acl_image_strides src, dst
        acl_qoutput output
        int is_signed, zero_point
        int64_t block, ring_pixels, block_rows

    int acl_qdepthwise_loop(const acl_work *work)

EXACT_TAPS, BLOCK_OUTPUTS = ACL_EXACT_TAPS, ACL_BLOCK_OUTPUTS


cdef class QuantizedDepthwiseLoop(Loop):
    cdef acl_qdepthwise_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_qdepthwise_loop
