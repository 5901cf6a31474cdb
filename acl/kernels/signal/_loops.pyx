"""The signal loops of csrc/loops. Each class declares its loop's parameters."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport Dims, acl_named_loop, names_of
from acl.runtime._engine cimport Loop, contract, numbered


cdef extern from "loops/fft.h" nogil:
    enum: ACL_FFT_LARGEST_RADIX, ACL_FFT_CONVOLUTION_QUARTERS, ACL_FFT_PLAN_BYTES

    ctypedef struct acl_fft_places:
        int64_t whole, first, second, twist, turns, chirp, filter

    ctypedef struct acl_fft_side:
        int64_t parts, length, stride
        Dims line_strides

    ctypedef struct acl_fft_params:
        int64_t length, points, side, size
        int is_inverse, is_abreast, has_whole
        double scale
        acl_fft_side src, dst
        acl_fft_places places
        int64_t line_offset, spare_offset, middle_offset, strip_offset, other_strip_offset, circle_offset

    const acl_named_loop acl_fft_loop

LARGEST_RADIX, CONVOLUTION_QUARTERS = ACL_FFT_LARGEST_RADIX, ACL_FFT_CONVOLUTION_QUARTERS
PLAN_BYTES = ACL_FFT_PLAN_BYTES


cdef class FftLoop(Loop):
    _names = names_of(acl_fft_loop)

    def _contract(self):
        cdef acl_fft_params *fields = <acl_fft_params *>numbered()
        return contract(acl_fft_loop.run, sizeof(fields[0]), fields[0])
