"""The image loops of csrc/loops. Each class declares its loop's parameters."""

from libc.stdint cimport int64_t, uintptr_t

from acl.kernels._structs cimport Dims, acl_image_strides, acl_named_loop, acl_slide, names_of
from acl.runtime._engine cimport ACL_MAX_TENSORS, Loop, acl_work, contract, numbered


cdef extern from "loops/pool.h" nogil:
    enum: ACL_LONGEST_PLANAR_SIDE

    ctypedef struct acl_pool_params:
        acl_slide vertical, horizontal
        acl_image_strides src, dst
        int count_padding, is_planar

    const acl_named_loop acl_pool_loop

LONGEST_SIDE = ACL_LONGEST_PLANAR_SIDE


cdef class PoolLoop(Loop):
    _names = names_of(acl_pool_loop)

    def _contract(self):
        cdef acl_pool_params *fields = <acl_pool_params *>numbered()
        return contract(acl_pool_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/taps.h" nogil:
    enum: ACL_PICK_FLOOR, ACL_PICK_CEILING, ACL_TRIANGLE, ACL_CUBIC, ACL_COVER
    enum: ACL_TAP_INDICES, ACL_TAP_WEIGHTS, ACL_TAP_IS_OUTSIDE

    ctypedef struct acl_placement:
        double before, numerator, denominator, after
        int is_single, is_running

    ctypedef struct acl_axis_filter:
        int64_t size, output, candidates, room
        int shape, inside_only
        acl_placement placement
        double nudge, stretch, cubic_a

    ctypedef struct acl_taps_params:
        acl_axis_filter filter
        int wanted
        int64_t spans_offset, weights_offset

    const acl_named_loop acl_taps_loop

PICK_FLOOR, PICK_CEILING = ACL_PICK_FLOOR, ACL_PICK_CEILING
TRIANGLE, CUBIC, COVER = ACL_TRIANGLE, ACL_CUBIC, ACL_COVER
TAP_INDICES, TAP_WEIGHTS, TAP_IS_OUTSIDE = ACL_TAP_INDICES, ACL_TAP_WEIGHTS, ACL_TAP_IS_OUTSIDE


cdef class TapsLoop(Loop):
    _names = names_of(acl_taps_loop)

    def _contract(self):
        cdef acl_taps_params *fields = <acl_taps_params *>numbered()
        return contract(acl_taps_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/color.h" nogil:
    enum: ACL_COLOR_BITS, ACL_GRAY, ACL_YUYV, ACL_TRIPLES, ACL_QUADS, ACL_CHROMA_PAIRS, ACL_CHROMA_PLANES

    ctypedef struct acl_color:
        int packing, channels, swaps, black, bias
        int factors[5]

    ctypedef struct acl_frames:
        acl_color color
        int64_t frame_height, frame_width, top, left, width, image_stride, row_stride

    ctypedef struct acl_color_params:
        acl_frames frames
        acl_image_strides dst

    const acl_named_loop acl_color_loop

COLOR_BITS = ACL_COLOR_BITS
PACKINGS = {
    "gray": ACL_GRAY,
    "rgb": ACL_TRIPLES,
    "bgr": ACL_TRIPLES,
    "rgba": ACL_QUADS,
    "bgra": ACL_QUADS,
    "nv12": ACL_CHROMA_PAIRS,
    "nv21": ACL_CHROMA_PAIRS,
    "i420": ACL_CHROMA_PLANES,
    "yuyv": ACL_YUYV,
}


cdef class ColorLoop(Loop):
    _names = names_of(acl_color_loop)

    def _contract(self):
        cdef acl_color_params *fields = <acl_color_params *>numbered()
        return contract(acl_color_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/scale.h" nogil:
    ctypedef struct acl_scale_choices:
        int64_t ring_rows
        int vertical_first

    ctypedef struct acl_scale_places:
        int64_t rows, row_weights, columns, column_weights, shuffles

    ctypedef struct acl_scale_header:
        acl_scale_choices chosen

    ctypedef struct acl_scale_params:
        int64_t channels, src_height, src_width, dst_width, row_bytes
        acl_image_strides src, dst
        acl_frames frames[1]
        int64_t staged_rows, staged_left
        int64_t pointers_offset, tags_offset, ring_offset, spare_offset, staged_offset

    const acl_named_loop acl_scale_loop


cdef class ScaleLoop(Loop):
    _names = names_of(acl_scale_loop)

    def _contract(self):
        cdef acl_scale_params *fields = <acl_scale_params *>numbered()
        return contract(acl_scale_loop.run, sizeof(fields[0]), fields[0])


def rows_in_ring(uintptr_t tables):
    """How many filtered rows a resize with these tables keeps."""
    cdef const acl_scale_header *header = <const acl_scale_header *>tables
    return 2 if header.chosen.vertical_first else header.chosen.ring_rows


cdef extern from "loops/scale_tables.h" nogil:
    enum: ACL_SCALE_PICKS, ACL_SCALE_FIXED, ACL_SCALE_FP16, ACL_SCALE_FP32, ACL_SEGMENT, ACL_GROUP_OVERRUN

    ctypedef struct acl_scale_output:
        pass

    ctypedef struct acl_scale_tables_params:
        acl_axis_filter rows, columns
        int64_t channels
        int arithmetic, saturates
        acl_scale_places places
        int64_t row_taps_offset, column_taps_offset, spans_offset, words_offset, outputs_offset

    const acl_named_loop acl_scale_tables_loop

SCALE_ARITHMETIC = {
    "x8": ACL_SCALE_PICKS, "u8": ACL_SCALE_FIXED, "fp16": ACL_SCALE_FP16, "fp32": ACL_SCALE_FP32
}
SEGMENT, GROUP_OVERRUN = ACL_SEGMENT, ACL_GROUP_OVERRUN
HEADER_BYTES, OUTPUT_BYTES = sizeof(acl_scale_header), sizeof(acl_scale_output)


cdef class ScaleTablesLoop(Loop):
    _names = names_of(acl_scale_tables_loop)

    def _contract(self):
        cdef acl_scale_tables_params *fields = <acl_scale_tables_params *>numbered()
        return contract(acl_scale_tables_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/chain.h" nogil:
    enum: ACL_MAX_LINKS, ACL_AT_ADDRESS, ACL_IN_PREVIOUS_BAND, ACL_IN_OWN_BAND

    ctypedef struct acl_link_layout:
        int places[ACL_MAX_TENSORS]
        int64_t addresses[ACL_MAX_TENSORS]
        acl_slide vertical
        int64_t columns, pixels_per_row, groups, row_bytes, band_offset

    ctypedef struct acl_link:
        int64_t callee
        acl_link_layout layout

    ctypedef struct acl_chain_params:
        int count
        int64_t band_rows
        acl_link links[ACL_MAX_LINKS]

    int acl_chain_loop(const acl_work *work)

MAX_LINKS, MAX_TENSORS = ACL_MAX_LINKS, ACL_MAX_TENSORS
AT_ADDRESS, IN_PREVIOUS_BAND, IN_OWN_BAND = ACL_AT_ADDRESS, ACL_IN_PREVIOUS_BAND, ACL_IN_OWN_BAND


cdef class ChainLoop(Loop):
    def _contract(self):
        cdef acl_chain_params *fields = <acl_chain_params *>numbered()
        return contract(acl_chain_loop, sizeof(fields[0]), fields[0])


cdef extern from "loops/argmax_pool.h" nogil:
    enum: ACL_POOLED_AXES

    ctypedef struct acl_argmax_pool_params:
        acl_slide slides[ACL_POOLED_AXES]
        int64_t steps[ACL_POOLED_AXES]
        int64_t channels, image_step, channel_step

    const acl_named_loop acl_argmax_pool_loop

POOLED_AXES = ACL_POOLED_AXES


cdef class ArgmaxPoolLoop(Loop):
    _names = names_of(acl_argmax_pool_loop)

    def _contract(self):
        cdef acl_argmax_pool_params *fields = <acl_argmax_pool_params *>numbered()
        return contract(acl_argmax_pool_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/sample.h" nogil:
    enum: ACL_SAMPLE_BLOCK, ACL_SAMPLED_AXES, ACL_SAMPLE_NEAREST, ACL_SAMPLE_LINEAR, ACL_SAMPLE_CUBIC
    enum: ACL_BORDER_CONSTANT, ACL_BORDER_NEAREST, ACL_BORDER_MIRROR, ACL_BORDER_MIRROR_CENTERS

    ctypedef struct acl_sampled_axis:
        int64_t size, stride
        double lead, scale, shift

    ctypedef struct acl_sampler:
        int axes, method, border, folds_position
        acl_sampled_axis axis[ACL_SAMPLED_AXES]

    ctypedef struct acl_sample_params:
        acl_sampler sampler
        int64_t channels, src_channel_stride, dst_channel_stride, dst_point_stride
        int64_t coordinate_stride, coordinates_point_stride, gains_point_stride
        int by_planes
        Dims src_strides, coordinates_strides, gains_strides, dst_strides
        int64_t fill_bytes, offsets_offset, weights_offset, fill_offset

    const acl_named_loop acl_sample_loop

SAMPLE_BLOCK, SAMPLED_AXES = ACL_SAMPLE_BLOCK, ACL_SAMPLED_AXES
SAMPLE_TAPS = {"nearest": ACL_SAMPLE_NEAREST, "bilinear": ACL_SAMPLE_LINEAR, "bicubic": ACL_SAMPLE_CUBIC}
BORDERS = {
    "constant": ACL_BORDER_CONSTANT,
    "nearest": ACL_BORDER_NEAREST,
    "mirror": ACL_BORDER_MIRROR,
    "mirror_centers": ACL_BORDER_MIRROR_CENTERS,
}


cdef class SampleLoop(Loop):
    _names = names_of(acl_sample_loop)

    def _contract(self):
        cdef acl_sample_params *fields = <acl_sample_params *>numbered()
        return contract(acl_sample_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/warp.h" nogil:
    enum: ACL_WARP_COLUMNS, ACL_WARP_ROWS

    ctypedef struct acl_warp_params:
        acl_sampler sampler
        int is_perspective
        int64_t height, width, pixel_bytes, matrix_stride
        acl_image_strides src, dst

    ctypedef struct acl_warp_matrix_params:
        int rows, is_inverse

    const acl_named_loop acl_warp_loop, acl_warp_matrix_loop

WARP_COLUMNS, WARP_ROWS = ACL_WARP_COLUMNS, ACL_WARP_ROWS


cdef class WarpLoop(Loop):
    _names = names_of(acl_warp_loop)

    def _contract(self):
        cdef acl_warp_params *fields = <acl_warp_params *>numbered()
        return contract(acl_warp_loop.run, sizeof(fields[0]), fields[0])


cdef class WarpMatrixLoop(Loop):
    _names = names_of(acl_warp_matrix_loop)

    def _contract(self):
        cdef acl_warp_matrix_params *fields = <acl_warp_matrix_params *>numbered()
        return contract(acl_warp_matrix_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/regions.h" nogil:
    enum: ACL_BOX_ALIGNED, ACL_BOX_UNALIGNED, ACL_BOX_ROUNDED, ACL_NARROW_PIXEL

    ctypedef struct acl_bin_tap:
        pass

    ctypedef struct acl_tap_pair:
        pass

    ctypedef struct acl_bin:
        pass

    ctypedef struct acl_regions_params:
        int64_t images, height, width, channels, rows, columns, samples
        int placement
        double scale
        acl_image_strides src, dst
        int64_t src_plane_stride, dst_plane_stride, box_bytes
        int64_t row_bins_offset, column_bins_offset, row_taps_offset, column_taps_offset
        int64_t sums_offset, results_offset, pairs_offset

    const acl_named_loop acl_regions_loop

BOX_PLACEMENTS = {"aligned": ACL_BOX_ALIGNED, "unaligned": ACL_BOX_UNALIGNED, "rounded": ACL_BOX_ROUNDED}
NARROW_PIXEL, BIN_BYTES, BIN_TAP_BYTES = ACL_NARROW_PIXEL, sizeof(acl_bin), sizeof(acl_bin_tap)
TAP_PAIR_BYTES = sizeof(acl_tap_pair)


cdef class RegionsLoop(Loop):
    _names = names_of(acl_regions_loop)

    def _contract(self):
        cdef acl_regions_params *fields = <acl_regions_params *>numbered()
        return contract(acl_regions_loop.run, sizeof(fields[0]), fields[0])
