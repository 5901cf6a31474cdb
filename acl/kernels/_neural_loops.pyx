"""The loop nests of attention, the normalisations by channel, and non-maximum suppression."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport Dims
from acl.runtime._engine cimport Loop, acl_work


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
