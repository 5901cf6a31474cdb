"""The loop nests of reductions, indexing and sequences."""

from libc.stdint cimport int64_t, uint64_t

from acl.kernels._structs cimport Dims
from acl.runtime._engine cimport Loop, acl_work


cdef extern from "loops/fold.h" nogil:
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


cdef extern from "loops/indexing.h" nogil:
    ctypedef struct acl_index_params:
        int64_t lowest, length, axis_stride
        Dims strides[3]

    ctypedef struct acl_sequence_params:
        double start, step
        uint64_t whole_start, whole_step

    int acl_index_loop(const acl_work *work)
    int acl_sequence_loop(const acl_work *work)


cdef class IndexLoop(Loop):
    cdef acl_index_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_index_loop


cdef class SequenceLoop(Loop):
    cdef acl_sequence_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_sequence_loop
