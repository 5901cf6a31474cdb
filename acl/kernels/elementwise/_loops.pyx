"""The elementwise loops of csrc/loops. Each class declares its loop's parameters."""

from libc.stdint cimport int64_t

from acl.kernels._structs cimport Dims, acl_named_loop, acl_scalars, names_of
from acl.runtime._engine cimport Loop, acl_work, contract, numbered


cdef extern from "loops/elementwise.h" nogil:
    enum: ACL_MAX_OPERANDS, ACL_OPERAND_UKERNELS

    ctypedef struct acl_operand:
        Dims strides
        int64_t stored_size, computed_size, scratch_offset
        int casts, staged

    ctypedef struct acl_elementwise_params:
        int inputs
        acl_operand operands[ACL_MAX_OPERANDS]
        int64_t run_rows
        int64_t block_rows, block_columns
        acl_scalars scalars
        int64_t gathered_offset, converted_offset

    int acl_elementwise_loop(const acl_work *work)

MAX_OPERANDS, OPERAND_UKERNELS = ACL_MAX_OPERANDS, ACL_OPERAND_UKERNELS


cdef class ElementwiseLoop(Loop):
    def _contract(self):
        cdef acl_elementwise_params *fields = <acl_elementwise_params *>numbered()
        return contract(acl_elementwise_loop, sizeof(fields[0]), fields[0])


cdef extern from "loops/qmap.h" nogil:
    ctypedef struct acl_qoperand:
        float scale
        int zero_point, is_signed
        int64_t size

    ctypedef struct acl_qmap_params:
        acl_qoperand a, b, dst
        int low, high

    const acl_named_loop acl_qmap_loop


cdef class QuantizedMapLoop(Loop):
    _names = names_of(acl_qmap_loop)

    def _contract(self):
        cdef acl_qmap_params *fields = <acl_qmap_params *>numbered()
        return contract(acl_qmap_loop.run, sizeof(fields[0]), fields[0])
