"""The product loops of csrc/loops. Each class declares its loop's parameters."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport Dims, acl_image_strides, acl_named_loop, acl_scalars, acl_slide, names_of
from acl.runtime._engine cimport Loop, contract, numbered


cdef extern from "loops/gemm.h" nogil:
    ctypedef struct acl_gemm_params:
        int64_t taps, depth, element_size, a_size, panel_width, block_columns, block_taps, block_depth
        int64_t tiles_at_once
        int b_is_packed, is_one_panel, widens_b, is_convolution
        Dims a_strides, b_strides, bias_strides, addend_strides, c_strides
        acl_slide vertical, horizontal
        acl_image_strides image
        float alpha, beta, low, high
        acl_scalars activation
        int64_t block_offset, transposed_offset, pointers_offset

    const acl_named_loop acl_gemm_loop


cdef class GemmLoop(Loop):
    _names = names_of(acl_gemm_loop)

    def _contract(self):
        cdef acl_gemm_params *fields = <acl_gemm_params *>numbered()
        return contract(acl_gemm_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/gemv.h" nogil:
    ctypedef struct acl_gemv_params:
        int64_t depth, b_stride
        Dims a_strides, b_strides, c_strides

    const acl_named_loop acl_gemv_loop


cdef class GemvLoop(Loop):
    _names = names_of(acl_gemv_loop)

    def _contract(self):
        cdef acl_gemv_params *fields = <acl_gemv_params *>numbered()
        return contract(acl_gemv_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/depthwise.h" nogil:
    ctypedef struct acl_depthwise_params:
        acl_slide vertical, horizontal
        acl_image_strides src, dst
        int64_t weight_stride
        float low, high
        acl_scalars activation

    const acl_named_loop acl_depthwise_loop


cdef class DepthwiseLoop(Loop):
    _names = names_of(acl_depthwise_loop)

    def _contract(self):
        cdef acl_depthwise_params *fields = <acl_depthwise_params *>numbered()
        return contract(acl_depthwise_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/planar_conv.h" nogil:
    ctypedef struct acl_planar_conv_params:
        acl_slide vertical, horizontal
        acl_image_strides src, dst
        int64_t depth, filters, block_columns, block_rows, block_groups, tile_width
        float low, high
        acl_scalars activation
        int64_t planes_offset, sums_offset, offsets_offset

    const acl_named_loop acl_planar_conv_loop


cdef class PlanarConvLoop(Loop):
    _names = names_of(acl_planar_conv_loop)

    def _contract(self):
        cdef acl_planar_conv_params *fields = <acl_planar_conv_params *>numbered()
        return contract(acl_planar_conv_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/winograd.h" nogil:
    const float ACL_WINOGRAD_NEAR, ACL_WINOGRAD_FAR

    ctypedef struct acl_winograd_params:
        int side
        acl_slide vertical, horizontal
        acl_image_strides src, addend, dst
        int64_t channels, panel_width, panels, block_tiles, block_columns
        int64_t input_row_stride, input_plane_stride, sum_plane_stride
        float low, high
        acl_scalars activation
        int64_t inputs_offset, sums_offset

    const acl_named_loop acl_winograd_loop

WINOGRAD_NEAR, WINOGRAD_FAR = ACL_WINOGRAD_NEAR, ACL_WINOGRAD_FAR


cdef class WinogradLoop(Loop):
    _names = names_of(acl_winograd_loop)

    def _contract(self):
        cdef acl_winograd_params *fields = <acl_winograd_params *>numbered()
        return contract(acl_winograd_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/winograd_1d.h" nogil:
    enum: ACL_WINOGRAD_1D_OUTPUTS, ACL_WINOGRAD_1D_GROUPS, ACL_WINOGRAD_1D_BLOCK, ACL_WINOGRAD_1D_SIDE

    ctypedef struct acl_winograd_1d_params:
        int side, is_one_panel
        int64_t groups[ACL_WINOGRAD_1D_SIDE]
        acl_slide vertical, horizontal
        acl_image_strides src, addend, dst
        int64_t row_tiles, channels, panel_width, panel_stride, block_tiles, block_columns
        int64_t input_row_stride, input_plane_stride, sum_plane_stride
        float low, high
        acl_scalars activation
        int64_t inputs_offset, sums_offset

    const acl_named_loop acl_winograd_1d_loop

WINOGRAD_1D_OUTPUTS, WINOGRAD_1D_GROUPS = ACL_WINOGRAD_1D_OUTPUTS, ACL_WINOGRAD_1D_GROUPS
WINOGRAD_1D_BLOCK = ACL_WINOGRAD_1D_BLOCK


cdef class Winograd1dLoop(Loop):
    _names = names_of(acl_winograd_1d_loop)

    def _contract(self):
        cdef acl_winograd_1d_params *fields = <acl_winograd_1d_params *>numbered()
        return contract(acl_winograd_1d_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/attention.h" nogil:
    enum:
        ACL_ATTENTION_MASKS, ACL_ATTENTION_TENSORS
        ACL_MASK_NONE, ACL_MASK_BOOL, ACL_MASK_ADDED, ACL_MASK_FILLING
        ACL_GUARD_NONE, ACL_GUARD_SCORES, ACL_GUARD_MASK, ACL_GUARD_ALL
        ACL_ATTEND_WHOLE, ACL_ATTEND_SPANS, ACL_ATTEND_MERGE, ACL_PART_STATISTICS

    ctypedef struct acl_attention_mask:
        int kind
        float hiding, fill

    ctypedef struct acl_attention_strides:
        int64_t row
        Dims batch

    ctypedef struct acl_attention_params:
        int64_t queries, keys, depth, value_depth, horizon, spans, span_keys
        int64_t block_queries, block_keys, panel_width, batch_rank
        Dims batch
        acl_attention_strides strides[ACL_ATTENTION_TENSORS]
        acl_attention_mask masks[ACL_ATTENTION_MASKS]
        int guard, phase, is_direct, is_half
        float scale, softcap
        int64_t keys_offset, values_offset, scores_offset, peaks_offset, sums_offset, score_stride

    const acl_named_loop acl_attention_loop

ATTENTION_MASKS, MASK_NONE = ACL_ATTENTION_MASKS, ACL_MASK_NONE
MASK_BOOL, MASK_ADDED, MASK_FILLING = ACL_MASK_BOOL, ACL_MASK_ADDED, ACL_MASK_FILLING
GUARDS = {"none": ACL_GUARD_NONE, "scores": ACL_GUARD_SCORES, "mask": ACL_GUARD_MASK, "all": ACL_GUARD_ALL}
PHASES = {"whole": ACL_ATTEND_WHOLE, "spans": ACL_ATTEND_SPANS, "merge": ACL_ATTEND_MERGE}
PART_STATISTICS = ACL_PART_STATISTICS


cdef class AttentionLoop(Loop):
    _names = names_of(acl_attention_loop)

    def _contract(self):
        cdef acl_attention_params *fields = <acl_attention_params *>numbered()
        return contract(acl_attention_loop.run, sizeof(fields[0]), fields[0])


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
        acl_slide overlap
        acl_qpanel panel
        acl_qoutput output
        int b_has_zero_points, pairs_rows, is_dynamic
        int64_t block_rows, block_columns, c_size
        Dims a_strides, b_strides, column_strides, addend_strides, c_strides
        int64_t sums_offset, pairs_offset, staged_offset, columns_offset, row_sums_offset
        int64_t pointers_offset, transposed_offset

    const acl_named_loop acl_qgemm_loop


cdef class QuantizedGemmLoop(Loop):
    _names = names_of(acl_qgemm_loop)

    def _contract(self):
        cdef acl_qgemm_params *fields = <acl_qgemm_params *>numbered()
        return contract(acl_qgemm_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/qwinograd.h" nogil:
    enum: ACL_POSITIONS

    ctypedef struct acl_qwinograd_params:
        acl_qrows rows
        acl_qoutput output
        acl_image_strides dst
        int64_t height, width, panel_width, block_rows, block_columns
        int64_t sums_offset, pixels_offset, staged_offset, columns_offset

    const acl_named_loop acl_qwinograd_loop

POSITIONS = ACL_POSITIONS


cdef class QuantizedWinogradLoop(Loop):
    _names = names_of(acl_qwinograd_loop)

    def _contract(self):
        cdef acl_qwinograd_params *fields = <acl_qwinograd_params *>numbered()
        return contract(acl_qwinograd_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/qpack.h" nogil:
    ctypedef struct acl_qpack_params:
        acl_qpanel panel
        int flip
        int64_t column_stride, matrix_stride, depth_stride, zero_point_stride, panel_stride, packed_stride

    const acl_named_loop acl_qpack_loop


cdef class QuantizedPackLoop(Loop):
    _names = names_of(acl_qpack_loop)

    def _contract(self):
        cdef acl_qpack_params *fields = <acl_qpack_params *>numbered()
        return contract(acl_qpack_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/qdepthwise.h" nogil:
    enum:
        ACL_EXACT_TAPS, ACL_BLOCK_OUTPUTS, ACL_STACKED_ROWS, ACL_STACKED_CHANNELS

    ctypedef struct acl_qdepthwise_params:
        acl_slide vertical, horizontal
        acl_image_strides src, dst
        acl_qoutput output
        int is_signed, zero_point
        int64_t channels, block, ring_pixels, block_rows
        int64_t ring_offset, sums_offset, columns_offset

    const acl_named_loop acl_qdepthwise_loop

EXACT_TAPS, BLOCK_OUTPUTS = ACL_EXACT_TAPS, ACL_BLOCK_OUTPUTS
STACKED_ROWS, STACKED_CHANNELS = ACL_STACKED_ROWS, ACL_STACKED_CHANNELS


cdef class QuantizedDepthwiseLoop(Loop):
    _names = names_of(acl_qdepthwise_loop)

    def _contract(self):
        cdef acl_qdepthwise_params *fields = <acl_qdepthwise_params *>numbered()
        return contract(acl_qdepthwise_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/block_panel.h" nogil:
    enum:
        ACL_RUN, ACL_LONGEST_BLOCK

    ctypedef struct acl_block_panel:
        int64_t width, step, depth, block, blocks, bits, scale_size, zero_point_size
        int64_t has_whole_zero_points, flip

SHORTEST_BLOCK, LONGEST_BLOCK = ACL_RUN, ACL_LONGEST_BLOCK


cdef extern from "loops/block_gemm.h" nogil:
    enum: ACL_TERM_BYTES

    ctypedef struct acl_block_gemm_params:
        acl_block_panel panel
        int64_t a_stride, addend_stride, c_stride, block_rows, block_columns, pass_blocks, tile_bytes
        float low, high
        acl_scalars activation
        int64_t unpacked_offset, rows_offset

    const acl_named_loop acl_block_gemm_loop

TERM_BYTES = ACL_TERM_BYTES


cdef class BlockGemmLoop(Loop):
    _names = names_of(acl_block_gemm_loop)

    def _contract(self):
        cdef acl_block_gemm_params *fields = <acl_block_gemm_params *>numbered()
        return contract(acl_block_gemm_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/block_pack.h" nogil:
    ctypedef struct acl_block_source:
        int64_t bits, column_step, depth_step

    ctypedef struct acl_block_pack_params:
        acl_block_panel panel
        acl_block_source values, scales, zero_points
        int64_t first_column, source_block, sign, lift

    ctypedef struct acl_block_gather_params:
        acl_block_panel panel
        int64_t columns

    const acl_named_loop acl_block_pack_loop, acl_block_gather_loop


cdef class BlockPackLoop(Loop):
    _names = names_of(acl_block_pack_loop)

    def _contract(self):
        cdef acl_block_pack_params *fields = <acl_block_pack_params *>numbered()
        return contract(acl_block_pack_loop.run, sizeof(fields[0]), fields[0])


cdef class BlockGatherLoop(Loop):
    _names = names_of(acl_block_gather_loop)

    def _contract(self):
        cdef acl_block_gather_params *fields = <acl_block_gather_params *>numbered()
        return contract(acl_block_gather_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/recurrence.h" nogil:
    enum: ACL_PLANE_KEPT, ACL_PLANE_INNER, ACL_RECURRENCE_TILES, ACL_RECURRENCE_BLOCKS

    const char *ACL_GATE_TEXT

    ctypedef struct acl_cell_options:
        int is_usual, has_peepholes, couples_gates
        int activations[3]
        float alphas[3]
        float betas[3]
        float clip, cell_clip

    ctypedef struct acl_recurrence_params:
        int64_t steps, batch, directions, hidden, outputs, input_gates, term_count, panel_width, ticks
        int64_t gates[2]
        int is_reversed[2]
        acl_cell_options first, second
        acl_qpanel panel
        int pairs_rows
        int64_t staged_stride, sums_offset, staged_offset, line_offset, zeros_offset, integers_offset

    const acl_named_loop acl_recurrence_loop

GATE_ACTIVATIONS = {
    name.removeprefix("ACL_GATE_").lower(): code
    for code, name in enumerate(ACL_GATE_TEXT.decode().split(", "))
}
PLANE_KEPT, PLANES = ACL_PLANE_KEPT, ACL_PLANE_INNER + 1
RECURRENCE_TILES, RECURRENCE_BLOCKS = ACL_RECURRENCE_TILES, ACL_RECURRENCE_BLOCKS


cdef class RecurrenceLoop(Loop):
    _names = names_of(acl_recurrence_loop)

    def _contract(self):
        cdef acl_recurrence_params *fields = <acl_recurrence_params *>numbered()
        return contract(acl_recurrence_loop.run, sizeof(fields[0]), fields[0])
