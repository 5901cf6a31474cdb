"""The entry point of every function and operator: find the cached plan, and run it.

No Python frame runs here once a plan is cached. A call's key holds the type, shape and strides of
each tensor, and the value of every other argument.
"""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize, PyBytes_Size
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy

from acl.runtime._engine cimport FIRST_ARGUMENT, Program, Team

import sys

import numpy as np

from acl.core.registry import current_isa
from acl.runtime import current, schedulers

cnp.import_array()


cdef extern from "Python.h":
    const char *PyUnicode_AsUTF8AndSize(object text, Py_ssize_t *size) except NULL
    object PyObject_CallNoArgs(object function)

cdef extern from "numpy/arrayobject.h":
    object PyArray_Empty(int ndim, cnp.npy_intp *shape, cnp.dtype dtype, int fortran)

cdef enum:
    # The roles of parameters.
    OPTION, TENSOR, TENSORS, OUT

cdef enum:
    TAG_NONE, TAG_BOOL, TAG_INT, TAG_FLOAT, TAG_TEXT, TAG_SEQUENCE, TAG_OBJECT, TAG_ARRAY, TAG_LIST

cdef enum:
    STACK_WORDS = 192
    STACK_BUFFERS = 16
    MAX_RANK = 64
    DEEPEST_OPTION = 8

ROLES = {"option": OPTION, "tensor": TENSOR, "tensors": TENSORS, "out": OUT}

cdef object get_isa = current_isa.get
cdef object get_context_scheduler = current.context_scheduler.get
cdef list process_scheduler = current.process_scheduler
cdef object openmp_scheduler = schedulers.OpenMPScheduler
cdef object single_thread_scheduler = schedulers.SingleThreadScheduler
cdef object asarray = np.asarray
cdef cnp.dtype float32 = np.dtype(np.float32)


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
        objects.append((value.dtype, value.shape, value.tobytes()))
        return put(key, TAG_OBJECT, 0)
    elif kind is slice:
        objects.append(kind)
        return put_option(key, (value.start, value.stop, value.step), objects, depth + 1)
    objects.append((kind, value))
    return put(key, TAG_OBJECT, 0)


cpdef cnp.ndarray as_array(object value):
    """Any array, buffer, DLPack producer or nested list, without a copy where one can be avoided."""
    cdef cnp.ndarray array
    if isinstance(value, cnp.ndarray):
        if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
            raise TypeError("a masked array would lose its mask; pass x.filled(...) or x.data")
        array = asarray(value)
    elif hasattr(value, "__dlpack__"):
        array = np.from_dlpack(value)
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
        put(key, TAG_INT, value.bit_length() if value >= 0 else -1 - (~value).bit_length())
    elif hasattr(kind, "_values_and_key"):
        value, description = value._values_and_key()
        objects.append(description)
        put_array(key, TAG_OBJECT, value)
    else:
        value = as_array(value)
        put_array(key, TAG_LIST if kind is list or kind is tuple else TAG_ARRAY, value)
    operands.append(value)
    return 0


cdef object converted(object value, cnp.dtype dtype):
    if type(value) is float and dtype is float32:
        array = cnp.PyArray_SimpleNew(0, NULL, cnp.NPY_FLOAT32)
        (<float *>cnp.PyArray_DATA(array))[0] = <float><double>value
        return array
    return asarray(value, dtype, "C")


cdef inline bint may_collide(cnp.ndarray a, cnp.ndarray b) noexcept:
    cdef char *low[2]
    cdef char *high[2]
    cdef cnp.npy_intp reach
    cdef void *array
    cdef int i, axis
    for i in range(2):
        array = <void *>b if i else <void *>a
        low[i] = <char *>cnp.PyArray_DATA(<cnp.ndarray>array)
        high[i] = low[i] + cnp.PyArray_ITEMSIZE(<cnp.ndarray>array)
        for axis in range(cnp.PyArray_NDIM(<cnp.ndarray>array)):
            reach = cnp.PyArray_DIM(<cnp.ndarray>array, axis) - 1
            reach *= cnp.PyArray_STRIDE(<cnp.ndarray>array, axis)
            if reach < 0:
                low[i] += reach
            else:
                high[i] += reach
    return low[0] < high[1] and low[1] < high[0]


cpdef int run_plan(Program plan, list arrays) except -1:
    """Run on the current scheduler. The arrays must be exactly what the plan was made for."""
    cdef char *buffers[STACK_BUFFERS]
    cdef Py_ssize_t i, count = len(arrays)
    scheduler = PyObject_CallNoArgs(get_context_scheduler)
    if scheduler is None:
        scheduler = process_scheduler[0]
    kind = type(scheduler)
    if (kind is openmp_scheduler or kind is single_thread_scheduler) and count <= STACK_BUFFERS - 2:
        for i in range(count):
            buffers[FIRST_ARGUMENT + i] = <char *>cnp.PyArray_DATA(<cnp.ndarray>arrays[i])
        return plan.execute(buffers, <Team>scheduler, None)
    scheduler._run_plan(plan, arrays)
    return 0


@cython.final
cdef class Allocator:
    cdef int ndim
    cdef cnp.npy_intp shape[MAX_RANK]
    cdef cnp.dtype dtype

    def __init__(self, info):
        self.ndim, self.dtype = min(len(info.shape), MAX_RANK), info.dtype
        for axis in range(self.ndim):
            self.shape[axis] = info.shape[axis]

    cdef object allocate(self):
        Py_INCREF(self.dtype)  # PyArray_Empty takes over a reference.
        return PyArray_Empty(self.ndim, self.shape, self.dtype, 0)


@cython.final
cdef class Entry:
    """A plan whose arguments are a call's tensors in order, and then its results.

    conversions: (position, dtype) of each Python number or list that must take a type.
    in_place: the positions of the tensors that `out` may coincide with.
    wrap: makes the return value from the list of results; None for a single array.
    """

    cdef Program plan
    cdef tuple conversions, allocators
    cdef frozenset in_place
    cdef object wrap

    def __init__(self, Program plan not None, results, conversions, in_place, wrap):
        self.plan, self.wrap = plan, wrap
        self.allocators = tuple([Allocator(info) for info in results])
        self.conversions, self.in_place = tuple(conversions), frozenset(in_place)

    cdef bint endangers_inputs(self, list operands, cnp.ndarray out) except -1:
        cdef cnp.ndarray operand
        cdef Py_ssize_t i
        for i in range(len(operands)):
            operand = <cnp.ndarray>operands[i]
            if may_collide(operand, out):
                if cnp.PyArray_DATA(operand) != cnp.PyArray_DATA(out) or i not in self.in_place:
                    return True
        return False


cdef class CachedCall:
    """A subclass gives `_compile(args, kwargs, operands, out)`, which makes an Entry, and
    `_call_through_copy(args, kwargs)` for an `out` that overlaps an input."""

    cdef dict entries, keyword_roles
    cdef bytes positional_roles, recent_key
    cdef Entry recent_entry
    cdef object recent_isa, name
    cdef Py_ssize_t capacity

    def __init__(self, name, bytes positional_roles, dict keyword_roles, Py_ssize_t capacity):
        self.name, self.capacity = name, capacity
        self.positional_roles, self.keyword_roles = positional_roles, keyword_roles
        self.entries = {}

    def _cached_plans(self):
        return [(<Entry>entry).plan for entry in self.entries.values()]

    cdef int put_argument(self, Key *key, int role, value, list operands, list objects) except -1:
        if role == TENSOR:
            return put_tensor(key, value, operands, objects)
        if role == OPTION:
            return put_option(key, value, objects, 0)
        if not isinstance(value, (list, tuple)):
            raise TypeError(f"{self.name} takes a list or tuple of arrays, not {type(value).__name__}")
        put(key, TAG_SEQUENCE, len(value))
        for item in value:
            put_tensor(key, item, operands, objects)
        return 0

    cdef cnp.ndarray put_out(self, Key *key, out, list objects):
        if type(out) is not cnp.ndarray:
            if hasattr(type(out), "_values_and_key"):
                out, description = out._values_and_key()
                objects.append(description)
                put(key, TAG_OBJECT, 0)
            elif isinstance(out, cnp.ndarray) or hasattr(out, "__dlpack__"):
                out = asarray(out) if isinstance(out, cnp.ndarray) else np.from_dlpack(out)
            else:
                try:
                    out = asarray(memoryview(out))
                except TypeError:
                    raise TypeError(f"{self.name}: out must be an array, not {type(out).__name__}") from None
        if not cnp.PyArray_ISWRITEABLE(out):
            raise ValueError(f"{self.name}: out is read-only; pass a writable array")
        put_array(key, TAG_ARRAY, out)
        return out

    cdef Entry find(self, Key *key, tuple args, dict kwargs, list operands, list objects, out):
        cdef Py_ssize_t size = key.length * sizeof(int64_t)
        isa = PyObject_CallNoArgs(get_isa)
        if (
            isa is self.recent_isa
            and not objects
            and PyBytes_Size(self.recent_key) == size
            and memcmp(PyBytes_AsString(self.recent_key), key.words, size) == 0
        ):
            return self.recent_entry
        words = PyBytes_FromStringAndSize(<char *>key.words, size)
        full_key = (isa, words, tuple(objects))
        try:
            entry = self.entries.get(full_key)
        except TypeError:
            return self._compile(args, kwargs, operands, out)
        if entry is None:
            entry = self._compile(args, kwargs, operands, out)
            if len(self.entries) >= self.capacity:
                self.entries.pop(next(iter(self.entries)))
            self.entries[full_key] = entry
        if not objects:
            # Freeing the old entry may run Python code, so that waits until all three are set.
            _replaced = self.recent_entry
            self.recent_entry, self.recent_isa, self.recent_key = entry, isa, words
        return entry

    def __call__(self, *args, **kwargs):
        cdef Key key
        cdef Entry entry
        cdef cnp.ndarray out_array = None
        cdef list operands = [], objects = []
        cdef const char *roles = PyBytes_AsString(self.positional_roles)
        cdef Py_ssize_t i, named = PyBytes_Size(self.positional_roles)
        cdef int role
        key.words, key.length, key.capacity = key.stack, 0, STACK_WORDS
        out = None
        try:
            put(&key, TAG_SEQUENCE, len(args))
            for i in range(len(args)):
                self.put_argument(&key, roles[i] if i < named else OPTION, args[i], operands, objects)
            for name, value in kwargs.items():
                role = self.keyword_roles.get(name, OPTION)
                if role == OUT:
                    out = value
                else:
                    put_text(&key, name)
                    self.put_argument(&key, role, value, operands, objects)
            if out is not None:
                out_array = self.put_out(&key, out, objects)
            entry = self.find(&key, args, kwargs, operands, objects, out_array)
        finally:
            if key.words != key.stack:
                PyMem_Free(key.words)

        for i, dtype in entry.conversions:
            operands[i] = converted(operands[i], dtype)
        if out is not None:
            if entry.endangers_inputs(operands, out_array):
                return self._call_through_copy(args, kwargs)
            operands.append(out_array)
            run_plan(entry.plan, operands)
            return out
        i = len(operands)
        for allocator in entry.allocators:
            operands.append((<Allocator>allocator).allocate())
        run_plan(entry.plan, operands)
        return operands[i] if entry.wrap is None else entry.wrap(operands[i:])
