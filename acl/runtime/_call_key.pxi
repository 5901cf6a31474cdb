# A call's key: the type, shape and strides of each tensor, and the value of every other argument.

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

import sys

import numpy as np


cdef extern from "Python.h":
    const char *PyUnicode_AsUTF8AndSize(object text, Py_ssize_t *size) except NULL

cdef enum:
    TAG_NONE, TAG_BOOL, TAG_INT, TAG_FLOAT, TAG_TEXT, TAG_SEQUENCE, TAG_OBJECT, TAG_WHOLE
    TAG_ARRAY, TAG_LIST, TAG_QUANTIZED

cdef enum:
    STACK_WORDS = 192
    DEEPEST_OPTION = 8

cdef object asarray = np.asarray
# A key that cannot be hashed, so that each call makes its own plan.
cdef list UNCACHED = []


ctypedef struct Key:
    int64_t *words
    Py_ssize_t length
    Py_ssize_t capacity
    int64_t stack[STACK_WORDS]


cdef int grow(Key *key, Py_ssize_t words) except -1:
    cdef Py_ssize_t capacity = 2 * (key.length + words)
    cdef int64_t *larger = <int64_t *>PyMem_Malloc(capacity * sizeof(int64_t))
    if larger == NULL:
        raise MemoryError
    memcpy(larger, key.words, key.length * sizeof(int64_t))
    if key.words != key.stack:
        PyMem_Free(key.words)
    key.words, key.capacity = larger, capacity
    return 0


cdef inline int64_t *reserve(Key *key, Py_ssize_t words) except NULL:
    if key.length + words > key.capacity:
        grow(key, words)
    key.length += words
    return key.words + key.length - words


cdef inline int put(Key *key, int tag, int64_t value) except -1:
    cdef int64_t *words = reserve(key, 2)
    words[0], words[1] = tag, value
    return 0


cdef int put_text(Key *key, object text) except -1:
    cdef Py_ssize_t size
    cdef const char *data = PyUnicode_AsUTF8AndSize(text, &size)
    cdef int64_t *words = reserve(key, 2 + size // 8)
    words[0], words[1 + size // 8] = TAG_TEXT + (size << 8), 0
    memcpy(words + 1, data, size)
    return 0


cdef int put_array(Key *key, int tag, cnp.ndarray array) except -1:
    cdef int axis, ndim = cnp.PyArray_NDIM(array)
    cdef int64_t *words = reserve(key, 1 + 2 * ndim)
    cdef int flags = cnp.PyArray_ISALIGNED(array) + 2 * cnp.PyArray_ISNOTSWAPPED(array)
    words[0] = tag + (ndim << 8) + (flags << 16) + (<int64_t>cnp.PyArray_TYPE(array) << 24)
    for axis in range(ndim):
        words[1 + 2 * axis] = cnp.PyArray_DIM(array, axis)
        words[2 + 2 * axis] = cnp.PyArray_STRIDE(array, axis)
    return 0


cdef tuple family_and_sizes(Key *key):
    """Both as bytes: the sizes, strides and integer options in order, and the key without them."""
    cdef bytes family = PyBytes_FromStringAndSize(<char *>key.words, key.length * sizeof(int64_t))
    cdef bytes sizes = PyBytes_FromStringAndSize(NULL, key.length * sizeof(int64_t))
    cdef int64_t *rest = <int64_t *>PyBytes_AsString(family)
    cdef int64_t *taken = <int64_t *>PyBytes_AsString(sizes)
    cdef Py_ssize_t at = 0, count = 0, length
    cdef int tag
    while at < key.length:
        tag = rest[at] & 255
        length = 2 * (rest[at] >> 8 & 255) if tag >= TAG_ARRAY else 1 + (rest[at] >> 8) // 8
        if tag >= TAG_ARRAY or tag == TAG_INT:
            memcpy(taken + count, rest + at + 1, length * sizeof(int64_t))
            memset(rest + at + 1, 0, length * sizeof(int64_t))
            count += length
        at += 1 + length
    return family, sizes[:count * sizeof(int64_t)]


cdef int put_option(Key *key, object value, list objects, int depth) except -1:
    cdef int overflow = 0
    cdef int64_t word
    cdef double number
    kind = type(value)
    if value is None:
        return put(key, TAG_NONE, 0)
    if kind is bool:
        return put(key, TAG_BOOL, value is True)
    if kind is str:
        return put_text(key, value)
    if kind is float:
        number = value
        memcpy(&word, &number, sizeof(word))
        return put(key, TAG_FLOAT, word)
    if kind is int:
        word = PyLong_AsLongLongAndOverflow(value, &overflow)
        if not overflow:
            return put(key, TAG_INT, word)
    elif isinstance(value, (tuple, list)):
        if depth > DEEPEST_OPTION:
            raise ValueError("an argument's sequences are nested too deeply")
        put(key, TAG_SEQUENCE, len(value))
        for item in value:
            put_option(key, item, objects, depth + 1)
        return 0
    elif isinstance(value, (cnp.ndarray, cnp.generic)):
        array = asarray(value)
        # The bytes of objects are their addresses, which others may take later.
        objects.append(UNCACHED if array.dtype.hasobject else (array.dtype, array.shape, array.tobytes()))
        return put(key, TAG_OBJECT, 0)
    elif hasattr(value, "__dlpack__") and not isinstance(value, type):
        # It hashes by identity, but its values may change.
        objects.append(kind)
        put(key, TAG_OBJECT, 1)
        return put_option(key, as_array(value), objects, depth + 1)
    objects.append(object_key(kind, value))
    return put(key, TAG_OBJECT, 0)


cdef object object_key(object kind, object value):
    if isinstance(value, (type, cnp.dtype)):
        return kind, value
    if kind.__hash__ is object.__hash__:
        return UNCACHED  # It may change, and still be equal to itself.
    # Equality misses the sign of a zero.
    return kind, repr(value) if hasattr(kind, "__float__") else None, getattr(value, "_cache_key", value)


cpdef object as_keyed(object value, object sizes):
    """The one form of all the options that put_option gives one key.

    A lowering sees only that form, so a cached plan cannot depend on which of them came first.
    Each integer that the key holds is replaced by the next of `sizes`.
    """
    cdef int overflow = 0
    if type(value) is int:
        PyLong_AsLongLongAndOverflow(value, &overflow)
        return value if overflow else next(sizes)
    if isinstance(value, (tuple, list)):
        return tuple([as_keyed(item, sizes) for item in value])
    if isinstance(value, (cnp.ndarray, cnp.generic)):
        array = asarray(value)
        return array if array.ndim else array[()]
    return value


cdef bint is_lazy(object value) except -1:
    """Whether it is a torch tensor whose memory has yet to be negated or conjugated."""
    return hasattr(value, "resolve_conj") and (value.is_neg() or value.is_conj())


cdef object from_dlpack(object value):
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError) as error:
        raise TypeError(
            f"cannot read this {type(value).__name__} ({error}); for torch, pass x.detach().float().cpu()"
        ) from error


cpdef cnp.ndarray as_array(object value):
    """Any array, buffer, DLPack producer or nested list, without a copy where one can be avoided."""
    cdef cnp.ndarray array
    if isinstance(value, cnp.ndarray):
        if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
            raise TypeError("a masked array would lose its mask; pass x.filled(...) or x.data")
        array = asarray(value)
    elif hasattr(value, "__dlpack__"):
        array = from_dlpack(value.resolve_neg().resolve_conj() if is_lazy(value) else value)
    else:
        array = asarray(memoryview(value) if isinstance(value, bytes) else value)
    return array if cnp.PyArray_ISNOTSWAPPED(array) else array.astype(array.dtype.newbyteorder("="))


cdef int put_tensor(Key *key, object value, list operands, list objects) except -1:
    """Python numbers stay as they are for now: the plan says which type they take."""
    kind = type(value)
    if kind is cnp.ndarray and cnp.PyArray_ISNOTSWAPPED(value):
        put_array(key, TAG_ARRAY, value)
    elif value is None:
        return put(key, TAG_NONE, 0)
    elif kind is float:
        put(key, TAG_FLOAT, 0)
    elif kind is int:
        # Which types can hold it depends only on this.
        put(key, TAG_WHOLE, value.bit_length() if value >= 0 else -1 - (~value).bit_length())
    elif hasattr(kind, "_values_and_key"):
        value, description = value._values_and_key()
        objects.append(description)
        put_array(key, TAG_QUANTIZED, value)
    else:
        value = as_array(value)
        put_array(key, TAG_LIST if kind is list or kind is tuple else TAG_ARRAY, value)
    operands.append(value)
    return 0
