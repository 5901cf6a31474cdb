"""The reduction loops of csrc/loops. Each class turns a dict into its loop's parameters."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport Dims, acl_scalars
from acl.runtime._engine cimport Loop, acl_work


cdef extern from "loops/reduce.h" nogil:
    enum: ACL_FOLD_COLUMNS

    ctypedef struct acl_fold_params:
        int64_t length, chunk, length_stride, block_columns, scratch_elements, joined_rows
        int64_t stored_size, computed_size
        Dims src_strides, dst_steps
        int along, staged

    int acl_fold_loop(const acl_work *work)


FOLD_COLUMNS = ACL_FOLD_COLUMNS


cdef class FoldLoop(Loop):
    cdef acl_fold_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_fold_loop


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


cdef extern from "loops/channels.h" nogil:
    ctypedef struct acl_channel_params:
        int64_t pixels, channels, groups, chunk, period, src_stride, table_stride, height, before, span
        float epsilon, alpha, beta

    int acl_channel_loop(const acl_work *work)


cdef class ChannelLoop(Loop):
    cdef acl_channel_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_channel_loop


cdef extern from "loops/suppression.h" nogil:
    ctypedef struct acl_suppression_params:
        int64_t boxes, classes, limit
        int has_score_threshold, is_centered
        float iou_threshold, score_threshold

    int acl_suppression_loop(const acl_work *work)


cdef class SuppressionLoop(Loop):
    cdef acl_suppression_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_suppression_loop
