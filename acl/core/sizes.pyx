"""Sizes: numbers that record their arithmetic on a tape, and each decision taken on them as a guard.

A comparison is a size too, and becomes a guard only when something asks for its truth. Whatever needs a
plain number pins the size to its present value, so code that knows nothing of sizes is slow, never wrong.
"""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Malloc, PyMem_Realloc
from cpython.object cimport Py_EQ, Py_GE, Py_GT, Py_LE, Py_LT, Py_NE, PyObject_RichCompare
from libc.string cimport memcpy

import math
import numbers
import operator

import numpy as np


cdef extern from "tape.h" nogil:
    enum:
        TAPE_ADD, TAPE_SUBTRACT, TAPE_MULTIPLY, TAPE_FLOOR_DIVIDE, TAPE_MODULO, TAPE_MINIMUM, TAPE_MAXIMUM
        TAPE_EQUAL, TAPE_UNEQUAL, TAPE_LESS, TAPE_LESS_EQUAL, TAPE_DIVIDE, TAPE_SQRT, TAPE_TO_SINGLE
        TAPE_CONVERT, TAPE_SELECT, TAPE_GUARD, TAPE_REAL

    bint tape_step(tape_instruction step, tape_value *values)
    int tape_run(const tape_instruction *code, int length, tape_value *values)


cdef void *resized(void *memory, size_t size) except NULL:
    memory = PyMem_Realloc(memory, size + 1)
    if memory == NULL:
        raise MemoryError
    return memory


@cython.final
cdef class Tape:
    """Starts from `words`. A word whose source is -1 stays a constant, and one whose source is an earlier
    word must always equal that. Recording ends with the `with` block, after which sizes are constants.

    `pins` counts the times that a size was made plain. `on_guard` is called before each guard.
    """

    def __init__(self, list words, list sources):
        cdef tape_value value
        self.known, self.words, self.word_count = {}, [], len(words)
        self.sources = <int *>resized(NULL, self.word_count * sizeof(int))
        for index, word in enumerate(words):
            value.whole, self.sources[<int>index] = word, sources[index]
            self.add_value(value)
            if sources[index] == index:
                word = self.known[index,] = new_size(self, index, WHOLE)
                self.is_symbolic = True
            self.words.append(self.words[sources[index]] if 0 <= sources[index] < index else word)

    def __dealloc__(self):
        PyMem_Free(self.code)
        PyMem_Free(self.values)
        PyMem_Free(self.sources)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for size in self.known.values():
            if isinstance(size, Size):
                (<Size>size).is_fixed, (<Size>size).compared = True, None
        self.known = self.words = self.on_guard = None

    def __len__(self):
        return self.length

    def bind(self, list words):
        """The values for other words, or None if a guard fails."""
        cdef bytes packed = np.array(words, np.int64).reshape(self.word_count).tobytes()
        return self.replay(<const int64_t *><const char *>packed)

    def first_failure(self, list words):
        """The number of the instruction that stops these words, for finding out why a plan is made again."""
        cdef Binding binding = new_binding(self)
        for index in range(self.word_count):
            binding.values[index].whole = words[index]
        return tape_run(self.code, self.length, binding.values)

    cdef Binding replay(self, const int64_t *words):
        cdef int index, source
        for index in range(self.word_count):
            source = self.sources[index]
            if words[index] != (self.values[index].whole if source < 0 else words[source]):
                return None
        cdef Binding binding = new_binding(self)
        memcpy(binding.values, words, self.word_count * sizeof(tape_value))
        return binding if tape_run(self.code, self.length, binding.values) == self.length else None

    cdef int add_value(self, tape_value value) except -1:
        if self.count + self.length + 2 > self.room:
            self.room = 2 * self.room + 64
            self.values = <tape_value *>resized(self.values, self.room * sizeof(tape_value))
            self.code = <tape_instruction *>resized(self.code, self.room * sizeof(tape_instruction))
        self.values[self.count] = value
        self.count += 1
        return self.count - 1

    cdef int constant(self, tape_value value) except -1:
        slot = self.known.get(value.whole)
        if slot is None:
            slot = self.known[value.whole] = self.add_value(value)
        return slot

    cdef object record(self, int op, int a, int b, int condition, int kind):
        """The result, or None if only Python can work it out. Equal operations give the same object."""
        cdef tape_instruction step
        key = (<int64_t>a << 32 | b, <int64_t>condition << 8 | op)
        cdef Size size = self.known.get(key)
        if size is None:
            step = tape_instruction(op, self.add_value(self.values[a]), a, b, condition)
            if not tape_step(step, self.values):
                return None
            self.code[self.length] = step
            self.length += 1
            size = self.known[key] = new_size(self, step.result, kind)
        return size.plain(self.values) if size.is_fixed else size


@cython.final
cdef class Binding:
    """The values of a tape's sizes for one set of words."""

    def __dealloc__(self):
        PyMem_Free(self.values)

    cpdef object resolve(self, value):
        """A size, or a tuple, list or dict with sizes in it, as plain numbers. So too anything with
        a `_resolved` method."""
        kind = type(value)
        if kind is int:
            return value
        if isinstance(value, Size):
            if (<Size>value).tape is not self.tape:
                return (<Size>value).pinned()
            return (<Size>value).plain(self.values)
        if kind is dict:
            return {key: self.resolve(item) for key, item in (<dict>value).items()}
        if kind is list:
            return [self.resolve(item) for item in <list>value]
        if isinstance(value, tuple):
            return tuple.__new__(kind, [self.resolve(item) for item in value])
        return value._resolved(self) if hasattr(kind, "_resolved") else value


cdef Binding new_binding(Tape tape):
    cdef Binding binding = Binding.__new__(Binding)
    binding.tape, binding.values = tape, <tape_value *>PyMem_Malloc(tape.count * sizeof(tape_value) + 1)
    if binding.values == NULL:
        raise MemoryError
    if tape.count:
        memcpy(binding.values, tape.values, tape.count * sizeof(tape_value))
    return binding


include "_size.pxi"
