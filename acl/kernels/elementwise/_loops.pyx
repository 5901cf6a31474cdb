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


cdef extern from "loops/qrange.h" nogil:
    enum: ACL_RANGE_PARTS

    ctypedef struct acl_qrange_params:
        int64_t count, part

    const acl_named_loop acl_qrange_loop

RANGE_PARTS = ACL_RANGE_PARTS


cdef class RangeLoop(Loop):
    _names = names_of(acl_qrange_loop)

    def _contract(self):
        cdef acl_qrange_params *fields = <acl_qrange_params *>numbered()
        return contract(acl_qrange_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/qdynamic.h" nogil:
    ctypedef struct acl_qchoice:
        float scale

    ctypedef struct acl_qdynamic_params:
        int64_t count

    const acl_named_loop acl_qdynamic_loop

cdef acl_qchoice choice
CHOICE_BYTES, CHOICE_SCALE_OFFSET = sizeof(choice), <char *>&choice.scale - <char *>&choice


cdef class DynamicQuantizeLoop(Loop):
    _names = names_of(acl_qdynamic_loop)

    def _contract(self):
        cdef acl_qdynamic_params *fields = <acl_qdynamic_params *>numbered()
        return contract(acl_qdynamic_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/rotary.h" nogil:
    enum: ACL_ROTARY_TENSORS

    ctypedef struct acl_rotary_strides:
        Dims steps

    ctypedef struct acl_rotary_params:
        int64_t half, second_angle
        acl_rotary_strides strides[ACL_ROTARY_TENSORS]

    const acl_named_loop acl_rotary_loop


cdef class RotaryLoop(Loop):
    _names = names_of(acl_rotary_loop)

    def _contract(self):
        cdef acl_rotary_params *fields = <acl_rotary_params *>numbered()
        return contract(acl_rotary_loop.run, sizeof(fields[0]), fields[0])


cdef extern from "loops/random.h" nogil:
    enum: ACL_RANDOM_BLOCK

    ctypedef struct acl_draw_params:
        int64_t salt_mask

    ctypedef struct acl_noise_params:
        double a, b, least, most

    ctypedef struct acl_choice_params:
        int64_t classes, samples

    const acl_named_loop acl_draw_loop, acl_noise_loop, acl_choice_loop

RANDOM_BLOCK = ACL_RANDOM_BLOCK


cdef class DrawLoop(Loop):
    _names = names_of(acl_draw_loop)

    def _contract(self):
        cdef acl_draw_params *fields = <acl_draw_params *>numbered()
        return contract(acl_draw_loop.run, sizeof(fields[0]), fields[0])


cdef class NoiseLoop(Loop):
    _names = names_of(acl_noise_loop)

    def _contract(self):
        cdef acl_noise_params *fields = <acl_noise_params *>numbered()
        return contract(acl_noise_loop.run, sizeof(fields[0]), fields[0])


cdef class ChoiceLoop(Loop):
    _names = names_of(acl_choice_loop)

    def _contract(self):
        cdef acl_choice_params *fields = <acl_choice_params *>numbered()
        return contract(acl_choice_loop.run, sizeof(fields[0]), fields[0])
