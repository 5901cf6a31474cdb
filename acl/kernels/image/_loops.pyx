"""The image loops of csrc/loops. Each class declares its loop's parameters."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport acl_image_strides, acl_named_loop, acl_slide, names_of
from acl.runtime._engine cimport ACL_MAX_TENSORS, Loop, acl_work, contract, numbered


cdef extern from "loops/pool.h" nogil:
    enum: ACL_LONGEST_PLANAR_SIDE

    ctypedef struct acl_pool_params:
        acl_slide vertical, horizontal
        acl_image_strides src, dst
        int count_padding

    const acl_named_loop acl_pool_loop

LONGEST_SIDE = ACL_LONGEST_PLANAR_SIDE


cdef class PoolLoop(Loop):
    _names = names_of(acl_pool_loop)

    def _contract(self):
        cdef acl_pool_params *fields = <acl_pool_params *>numbered()
        return contract(acl_pool_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/scale.h" nogil:
    ctypedef struct acl_fixed_scale:
        int64_t group_size, groups, inner_groups, tail_start
        int horizontal_shift, vertical_shift, is_deep, ceiling

    ctypedef struct acl_scale_params:
        int64_t channels, src_height, src_width, dst_width, horizontal_taps, vertical_taps
        int64_t ring_rows, row_bytes, tail_bytes
        acl_image_strides src, dst
        int vertical_first, is_uniform, is_halving
        acl_fixed_scale fixed
        int64_t pointers_offset, tags_offset, ring_offset, spare_offset

    const acl_named_loop acl_scale_loop


cdef class ScaleLoop(Loop):
    _names = names_of(acl_scale_loop)

    def _contract(self):
        cdef acl_scale_params *fields = <acl_scale_params *>numbered()
        return contract(acl_scale_loop.run, sizeof(fields[0]), fields[0])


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
