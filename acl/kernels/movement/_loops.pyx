"""The movement loops of csrc/loops. Each class turns a dict into its loop's parameters."""

from libc.stdint cimport int64_t, uint64_t

from acl.kernels._structs cimport Dims, acl_image_strides, acl_slide
from acl.runtime._engine cimport Loop, acl_work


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
