"""The loop nests that replace a plain GEMM where a shape allows less work."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport Dims, acl_image_strides, acl_scalars, acl_slide
from acl.runtime._engine cimport ACL_MAX_TENSORS, Loop, acl_loop, acl_ukernel, acl_work


cdef extern from "loops/gemv.h" nogil:
    ctypedef struct acl_gemv_params:
        int64_t rows, depth, b_stride
        Dims a_strides, b_strides, c_strides

    int acl_gemv_loop(const acl_work *work)


cdef class GemvLoop(Loop):
    cdef acl_gemv_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_gemv_loop


cdef extern from "loops/winograd.h" nogil:
    ctypedef struct acl_winograd_params:
        int side
        acl_slide vertical, horizontal
        acl_image_strides src, addend, dst
        int64_t channels, panel_width, panels, block_tiles, block_columns
        int64_t input_row_stride, input_plane_stride, sum_plane_stride
        float low, high
        acl_scalars activation

    int acl_winograd_loop(const acl_work *work)


cdef class WinogradLoop(Loop):
    cdef acl_winograd_params values

    def _set_params(self, values):
        self.values = values
        self.params, self.loop = &self.values, acl_winograd_loop


cdef extern from "loops/chain.h" nogil:
    enum: ACL_MAX_LINKS

    ctypedef struct acl_link_layout:
        int places[ACL_MAX_TENSORS]
        int64_t addresses[ACL_MAX_TENSORS]
        acl_slide vertical
        int64_t columns, pixels_per_row, groups, row_bytes, band_offset

    ctypedef struct acl_link:
        acl_loop loop
        const void *params
        const acl_ukernel *const *ukernels
        acl_link_layout layout

    ctypedef struct acl_chain_params:
        int count
        int64_t band_rows
        acl_link links[ACL_MAX_LINKS]

    int acl_chain_loop(const acl_work *work)


MAX_LINKS = ACL_MAX_LINKS
MAX_TENSORS = ACL_MAX_TENSORS


cdef class ChainLoop(Loop):
    cdef acl_chain_params values
    cdef tuple links

    def _set_params(self, values):
        cdef Loop loop
        cdef acl_link *link
        self.links = tuple(values["links"][:MAX_LINKS])
        self.values.count, self.values.band_rows = len(self.links), values["band_rows"]
        for index, (loop, layout) in enumerate(self.links):
            link = &self.values.links[<int>index]
            link.loop, link.params, link.ukernels, link.layout = loop.loop, loop.params, loop.ukernels, layout
        self.params, self.loop = &self.values, acl_chain_loop
