"""The movement loops of csrc/loops. Each class declares its loop's parameters."""

from libc.stdint cimport int64_t, uint64_t

from acl.kernels._structs cimport Dims, acl_image_strides, acl_named_loop, acl_slide, names_of
from acl.runtime._engine cimport Loop, contract, numbered


cdef extern from "loops/copy.h" nogil:
    ctypedef struct acl_copy_params:
        Dims src_strides, dst_strides

    const acl_named_loop acl_copy_loop


cdef class CopyLoop(Loop):
    _names = names_of(acl_copy_loop)

    def _contract(self):
        cdef acl_copy_params *fields = <acl_copy_params *>numbered()
        return contract(acl_copy_loop.run, sizeof(fields[0]), fields[0])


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
    _names = names_of(acl_pad_loop)

    def _contract(self):
        cdef acl_pad_params *fields = <acl_pad_params *>numbered()
        return contract(acl_pad_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/im2col.h" nogil:
    ctypedef struct acl_im2col_params:
        acl_slide vertical, horizontal
        int64_t channels, dst_image_stride
        acl_image_strides src, patch
        int channels_last

    const acl_named_loop acl_im2col_loop


cdef class Im2ColLoop(Loop):
    _names = names_of(acl_im2col_loop)

    def _contract(self):
        cdef acl_im2col_params *fields = <acl_im2col_params *>numbered()
        return contract(acl_im2col_loop.run, sizeof(fields[0]), fields[0])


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
    _names = names_of(acl_index_loop)

    def _contract(self):
        cdef acl_index_params *fields = <acl_index_params *>numbered()
        return contract(acl_index_loop.run, sizeof(fields[0]), fields[0])


cdef class SequenceLoop(Loop):
    _names = names_of(acl_sequence_loop)

    def _contract(self):
        cdef acl_sequence_params *fields = <acl_sequence_params *>numbered()
        return contract(acl_sequence_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/col2im.h" nogil:
    enum: ACL_FOLDED_AXES

    ctypedef struct acl_col2im_params:
        int64_t axes, channels, element_size, src_plane_bytes, dst_plane_bytes
        acl_slide slides[ACL_FOLDED_AXES]

    const acl_named_loop acl_col2im_loop

FOLDED_AXES = ACL_FOLDED_AXES


cdef class Col2ImLoop(Loop):
    _names = names_of(acl_col2im_loop)

    def _contract(self):
        cdef acl_col2im_params *fields = <acl_col2im_params *>numbered()
        return contract(acl_col2im_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/distinct.h" nogil:
    enum: ACL_SLOTS_PER_ROW

    ctypedef struct acl_distinct_entry:
        pass

    ctypedef struct acl_distinct_params:
        int64_t rows, width
        int is_sorted
        int64_t table_offset, entries_offset, spare_offset

    const acl_named_loop acl_distinct_loop

SLOTS_PER_ROW, DISTINCT_ENTRY_BYTES = ACL_SLOTS_PER_ROW, sizeof(acl_distinct_entry)


cdef class DistinctLoop(Loop):
    _names = names_of(acl_distinct_loop)

    def _contract(self):
        cdef acl_distinct_params *fields = <acl_distinct_params *>numbered()
        return contract(acl_distinct_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/selection.h" nogil:
    enum: ACL_SELECTION_RANK

    ctypedef struct acl_selection_params:
        int64_t size, count, rank
        int64_t shape[ACL_SELECTION_RANK]

    const acl_named_loop acl_selection_loop


cdef class SelectionLoop(Loop):
    _names = names_of(acl_selection_loop)

    def _contract(self):
        cdef acl_selection_params *fields = <acl_selection_params *>numbered()
        return contract(acl_selection_loop.run, sizeof(fields[0]), fields[0])
