from libc.stdint cimport int64_t

from acl.runtime._engine cimport ACL_MAX_DIMS, acl_loop

ctypedef int64_t Dims[ACL_MAX_DIMS]


cdef extern from "core/loop.h" nogil:
    ctypedef struct acl_named_loop:
        acl_loop run
        const char *tensors
        const char *ukernels


cdef inline tuple names_of(acl_named_loop loop):
    return loop.tensors.decode().lower().split(", "), loop.ukernels.decode().lower().split(", ")


cdef extern from "loops/elementwise.h" nogil:
    ctypedef struct acl_scalars:
        double a, b
        int saturate, repeated


cdef extern from "loops/sliding.h" nogil:
    ctypedef struct acl_slide:
        int64_t input, output, kernel, stride, dilation, before, after

    ctypedef struct acl_image_strides:
        int64_t image, row, pixel, channel
