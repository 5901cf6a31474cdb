"""The reduction loops of csrc/loops. Each class declares its loop's parameters."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport Dims, acl_named_loop, acl_scalars, names_of
from acl.runtime._engine cimport Loop, contract, numbered


cdef extern from "loops/reduce.h" nogil:
    enum: ACL_REDUCE_COLUMNS

    ctypedef struct acl_reduce_params:
        int64_t length, chunk, length_stride, block_columns, joined_rows
        int64_t stored_size, computed_size
        Dims src_strides, dst_steps
        int along, staged, is_repeated
        int64_t gathered_offset, converted_offset, pieces_offset

    const acl_named_loop acl_reduce_loop


REDUCE_COLUMNS = ACL_REDUCE_COLUMNS


cdef class ReduceLoop(Loop):
    _names = names_of(acl_reduce_loop)

    def _contract(self):
        cdef acl_reduce_params *fields = <acl_reduce_params *>numbered()
        return contract(acl_reduce_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/axis.h" nogil:
    enum: ACL_RANKING_ENTRY_BYTES

    ctypedef struct acl_axis_params:
        int64_t length, inner, dst_length, src_size, dst_size
        acl_scalars scalars
        int64_t capacity, ranking_offset, spare_offset

    const acl_named_loop acl_axis_loop

RANKING_ENTRY_BYTES = ACL_RANKING_ENTRY_BYTES


cdef class AxisLoop(Loop):
    _names = names_of(acl_axis_loop)

    def _contract(self):
        cdef acl_axis_params *fields = <acl_axis_params *>numbered()
        return contract(acl_axis_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/channels.h" nogil:
    enum: ACL_CHANNEL_TABLES, ACL_CHANNEL_SLACK, ACL_SPLIT_CHANNELS

    ctypedef struct acl_channel_params:
        int64_t pixels, channels, groups, chunk, period, src_stride, table_stride, height, before, span
        float epsilon, alpha, beta
        int64_t row_offsets[ACL_CHANNEL_TABLES]

    const acl_named_loop acl_channel_loop

CHANNEL_TABLES, CHANNEL_SLACK, SPLIT_CHANNELS = ACL_CHANNEL_TABLES, ACL_CHANNEL_SLACK, ACL_SPLIT_CHANNELS


cdef class ChannelLoop(Loop):
    _names = names_of(acl_channel_loop)

    def _contract(self):
        cdef acl_channel_params *fields = <acl_channel_params *>numbered()
        return contract(acl_channel_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/suppression.h" nogil:
    enum: ACL_BOX_FIELDS

    ctypedef struct acl_suppression_params:
        int64_t boxes, classes, lists, limit
        int has_score_threshold, is_centered
        float iou_threshold, score_threshold
        int64_t heap_offset, kept_offset

    const acl_named_loop acl_suppression_loop

BOX_FIELDS = ACL_BOX_FIELDS


cdef class SuppressionLoop(Loop):
    _names = names_of(acl_suppression_loop)

    def _contract(self):
        cdef acl_suppression_params *fields = <acl_suppression_params *>numbered()
        return contract(acl_suppression_loop.run, sizeof(fields[0]), fields[0])
