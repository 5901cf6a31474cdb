"""The loop nests that replace a plain GEMM where a shape allows less work."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport Dims
from acl.runtime._engine cimport Loop, acl_work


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
