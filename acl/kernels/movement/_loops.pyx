"""The movement loops of csrc/loops. Each class turns a dict into its loop's parameters."""

from libc.stdint cimport int64_t, uint64_t

from acl.kernels._structs cimport Dims, acl_image_strides, acl_named_loop, acl_slide, names_of
from acl.runtime._engine cimport Loop


cdef extern from "loops/copy.h" nogil:
    ctypedef struct acl_copy_params:
        Dims src_strides, dst_strides

    const acl_named_loop acl_copy_loop


cdef class CopyLoop(Loop):
    cdef acl_copy_params values
    _names = names_of(acl_copy_loop)

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_copy_loop.run


cdef extern from "loops/pad.h" nogil:
    enum: ACL_PAD_CONSTANT, ACL_PAD_EDGE, ACL_PAD_REFLECT, ACL_PAD_SYMMETRIC, ACL_PAD_WRAP

    ctypedef struct acl_pad_params:
        int mode
        int64_t element_size
        Dims src_shape, before, src_strides, dst_strides

    const acl_named_loop acl_pad_loop

PAD_MODES = {
    "constant": ACL_PAD_CONSTANT, "edge": ACL_PAD_EDGE, "reflect": ACL_PAD_REFLECT,
    "symmetric": ACL_PAD_SYMMETRIC, "wrap": ACL_PAD_WRAP,
}


cdef class PadLoop(Loop):
    cdef acl_pad_params values
    _names = names_of(acl_pad_loop)

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_pad_loop.run


cdef extern from "loops/im2col.h" nogil:
    ctypedef struct acl_im2col_params:
        acl_slide vertical, horizontal
        int64_t channels, dst_image_stride
        acl_image_strides src, patch
        int channels_last

    const acl_named_loop acl_im2col_loop


cdef class Im2ColLoop(Loop):
    cdef acl_im2col_params values
    _names = names_of(acl_im2col_loop)

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_im2col_loop.run


cdef extern from "loops/indexing.h" nogil:
    ctypedef struct acl_index_params:
        int64_t lowest, length, axis_stride
        Dims indices_strides, plain_strides, indexed_strides

    ctypedef struct acl_sequence_params:
        double start, step
        uint64_t whole_start, whole_step

    const acl_named_loop acl_index_loop
    const acl_named_loop acl_sequence_loop


cdef class IndexLoop(Loop):
    cdef acl_index_params values
    _names = names_of(acl_index_loop)

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_index_loop.run


cdef class SequenceLoop(Loop):
    cdef acl_sequence_params values
    _names = names_of(acl_sequence_loop)

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_sequence_loop.run
