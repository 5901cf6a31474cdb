"""The entry point of every function and operator: find the cached plan, and run it.

No Python frame runs here once a plan is cached.
"""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize, PyBytes_Size
from cpython.dict cimport PyDict_Next
from cpython.exc cimport PyErr_WarnEx
from cpython.mem cimport PyMem_Free
from cpython.ref cimport Py_INCREF, PyObject
from libc.stdint cimport int64_t
from libc.string cimport memcmp

from acl.core.sizes cimport Binding
from acl.runtime._engine cimport FIRST_ARGUMENT, Program, Team
from acl.runtime.cache cimport PlanCache

import numpy as np

from acl.core.registry import current_isa
from acl.core.sizes import example
from acl.runtime.scheduling import built_in, current

cnp.import_array()

include "_call_key.pxi"


cdef extern from "Python.h":
    object PyObject_CallNoArgs(object function)
    # These borrow their results, which saves two calls each under the limited API.
    PyObject *PyDict_GetItem(PyObject *mapping, object key)
    PyObject *PyList_GetItem(object items, Py_ssize_t index)
    PyObject *PyTuple_GetItem(PyObject *items, Py_ssize_t index)
    Py_ssize_t PyDict_Size(PyObject *mapping)
    Py_ssize_t PyTuple_Size(PyObject *items)
    void *Py_TYPE(PyObject *value)

    enum: Py_tp_call, Py_TPFLAGS_DEFAULT, Py_TPFLAGS_BASETYPE

    ctypedef struct PyType_Slot:
        int slot
        void *pfunc

    ctypedef struct PyType_Spec:
        const char *name
        int basicsize
        int itemsize
        unsigned int flags
        PyType_Slot *slots

    object PyType_FromSpec(PyType_Spec *spec)

cdef extern from "numpy/arrayobject.h":
    object PyArray_Empty(int ndim, cnp.npy_intp *shape, cnp.dtype dtype, int fortran)
    bint is_plain_array "PyArray_CheckExact"(PyObject *value)

cpdef enum Role:
    # What a parameter takes.
    OPTION, TENSOR, TENSORS, OUT

cdef enum:
    STACK_BUFFERS = 16
    MAX_RANK = 64
    # The key of this many arrays of this rank, and of `out`, fits on the stack.
    PLAIN_ARRAYS = 6
    PLAIN_RANK = 8

cdef object get_isa = current_isa.get
cdef object get_context_scheduler = current.context_scheduler.get
cdef list process_scheduler = current.process_scheduler
cdef object openmp_scheduler = built_in.OpenMPScheduler
cdef object single_thread_scheduler = built_in.SingleThreadScheduler
cdef cnp.dtype float32 = np.dtype(np.float32)


cdef object converted(object name, object value, cnp.dtype dtype):
    if type(value) is float and dtype is float32:
        array = cnp.PyArray_SimpleNew(0, NULL, cnp.NPY_FLOAT32)
        (<float *>cnp.PyArray_DATA(array))[0] = <float><double>value
        return array
    array = asarray(value, dtype, "C")
    if isinstance(value, cnp.ndarray) and dtype.kind in b"iu" and (array != value).any():
        raise ValueError(f"{name}: {value[array != value][0]} in a list does not fit {dtype}")
    return array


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


cdef int warn_if_within(cnp.ndarray operand, double low, double high, bytes message) except -1:
    # Converting takes longer than a small call, so the usual type is read in place.
    cdef bint is_single = cnp.PyArray_TYPE(operand) == cnp.NPY_FLOAT32 and cnp.PyArray_ISCARRAY_RO(operand)
    if not is_single:
        operand = cnp.PyArray_FROM_OTF(operand, cnp.NPY_FLOAT64, cnp.NPY_ARRAY_IN_ARRAY)
    cdef void *values = cnp.PyArray_DATA(operand)
    cdef Py_ssize_t i
    for i in range(cnp.PyArray_SIZE(operand)):
        if low <= ((<float *>values)[i] if is_single else (<double *>values)[i]) <= high:
            # Compiled code has no frames, so the first is the caller's.
            return PyErr_WarnEx(RuntimeWarning, message, 1)
    return 0


cdef inline object current_scheduler():
    scheduler = PyObject_CallNoArgs(get_context_scheduler)
    return <object>PyList_GetItem(process_scheduler, 0) if scheduler is None else scheduler


cdef inline Team native_team():
    """The current scheduler, if it is a built-in one and not a subclass."""
    scheduler = current_scheduler()
    cdef void *kind = Py_TYPE(<PyObject *>scheduler)
    if kind == <void *>openmp_scheduler or kind == <void *>single_thread_scheduler:
        return <Team>scheduler
    return None


cpdef int run_plan(Program plan, list arrays) except -1:
    """Run on the current scheduler. The arrays must be exactly what the plan was made for."""
    cdef char *buffers[STACK_BUFFERS]
    cdef Py_ssize_t i, count = len(arrays)
    team = native_team()
    if team is None or count > STACK_BUFFERS - FIRST_ARGUMENT:
        current_scheduler()._run_plan(plan, arrays)
        return 0
    for i in range(count):
        buffers[FIRST_ARGUMENT + i] = <char *>cnp.PyArray_DATA(<cnp.ndarray>PyList_GetItem(arrays, i))
    return plan.execute(buffers, team, None)


@cython.final
cdef class Allocator:
    cdef int ndim
    cdef cnp.npy_intp shape[MAX_RANK]
    cdef cnp.dtype dtype

    def __cinit__(self, tuple shape, cnp.dtype dtype):
        self.ndim, self.dtype = min(len(shape), MAX_RANK), dtype
        for axis in range(self.ndim):
            self.shape[axis] = example(shape[axis])

    cdef object allocate(self):
        Py_INCREF(self.dtype)  # PyArray_Empty takes over a reference.
        return PyArray_Empty(self.ndim, self.shape, self.dtype, 0)

    cdef inline bint would_make(self, value) noexcept:
        cdef cnp.ndarray array = <cnp.ndarray>value
        cdef size_t size = self.ndim * sizeof(cnp.npy_intp)
        return (
            is_plain_array(<PyObject *>value)
            and <void *>cnp.PyArray_DESCR(array) == <void *>self.dtype
            and cnp.PyArray_NDIM(array) == self.ndim
            and (size == 0 or memcmp(cnp.PyArray_DIMS(array), self.shape, size) == 0)
            and cnp.PyArray_ISCARRAY_RO(array)
        )


include "_rerun.pxi"


@cython.final
cdef class Entry:
    """A plan whose arguments are a call's tensors in order, and then its results.

    conversions: (position, dtype) of each Python number or list that must take a type.
    in_place: the positions of the tensors that `out` may coincide with.
    wrap: makes the return value from the list of results; None for a single array.
    cautions: (position, low, high, message), to warn of a tensor with a value in that range.
    """

    cdef Program plan
    cdef tuple results, conversions, allocators, cautions
    cdef int64_t table_bytes
    cdef frozenset in_place
    cdef object wrap
    cdef Allocator only_result  # If the arguments and the result are used as they are.

    def __init__(self, Program plan not None, results, conversions, in_place, wrap, cautions):
        self.plan, self.wrap, self.cautions = plan, wrap, tuple(cautions)
        self.conversions, self.in_place = tuple(conversions), frozenset(in_place)
        self.results = tuple([(info.shape, info.dtype) for info in results])
        self.table_bytes = plan.nbytes() - plan._native_size()
        self.make_allocators(None)

    cdef int make_allocators(self, Binding binding) except -1:
        self.allocators = tuple([
            Allocator.__new__(Allocator, shape if binding is None else binding.resolve(shape), dtype)
            for shape, dtype in self.results
        ])
        if self.wrap is None and not self.conversions and not self.cautions:
            self.only_result = self.allocators[0]
        return 0

    def _bound(self, Binding binding):
        cdef Entry bound = Entry.__new__(Entry)
        bound.plan, bound.results, bound.wrap = self.plan._bound(binding), self.results, self.wrap
        bound.conversions, bound.in_place, bound.cautions = self.conversions, self.in_place, self.cautions
        bound.make_allocators(binding)
        return None if bound.plan is None else bound

    def _nbytes(self):
        return self.plan.nbytes()

    cdef inline bint endangers(self, Py_ssize_t position, cnp.ndarray operand, cnp.ndarray out) except -1:
        if not may_collide(operand, out):
            return False
        return cnp.PyArray_DATA(operand) != cnp.PyArray_DATA(out) or position not in self.in_place


cdef class CachedCall:
    """A subclass inherits DirectCall too. It gives `_compile(sizes, args, kwargs, operands, out)`,
    which makes an Entry, `_trace`, which does that through the cache, and
    `_assign(result, out)` for an `out` that overlaps an input."""

    cdef readonly PlanCache _cache
    cdef dict keyword_roles
    cdef bytes positional_roles, recent_key
    cdef Entry recent_entry
    cdef object recent_isa, name
    cdef Py_ssize_t recent_arrays

    def __init__(self, name, bytes positional_roles, dict keyword_roles, PlanCache cache not None):
        self.name, self._cache = name, cache
        self.positional_roles, self.keyword_roles = positional_roles, keyword_roles
        self.recent_arrays = -1

    def _cached_plans(self):
        return [(<Entry>entry).plan for entry, _ in self._cache.bound.items.values()]

    @cython.final
    cdef int put_argument(self, Key *key, int role, value, list operands, list objects) except -1:
        if role == TENSOR:
            return put_tensor(key, value, operands, objects)
        if role == OPTION:
            return put_option(key, value, objects, 0)
        if value is None:
            return put(key, TAG_NONE, 0)
        if not isinstance(value, (list, tuple)):
            raise TypeError(f"{self.name} takes a list or tuple of arrays, not {type(value).__name__}")
        put(key, TAG_SEQUENCE, len(value))
        for item in value:
            put_tensor(key, item, operands, objects)
        return 0

    @cython.final
    cdef cnp.ndarray put_out(self, Key *key, out, list objects):
        if type(out) is not cnp.ndarray:
            if hasattr(type(out), "_values_and_key"):
                out, description = out._values_and_key()
                objects.append(description)
                put(key, TAG_OBJECT, 0)
            elif is_lazy(out):
                raise ValueError(f"{self.name}: out is a negated or conjugated view; pass a plain tensor")
            elif isinstance(out, cnp.ndarray) or hasattr(out, "__dlpack__"):
                out = asarray(out) if isinstance(out, cnp.ndarray) else from_dlpack(out)
            else:
                try:
                    out = asarray(memoryview(out))
                except TypeError:
                    raise TypeError(f"{self.name}: out must be an array, not {type(out).__name__}") from None
        if not cnp.PyArray_ISWRITEABLE(out):
            raise ValueError(f"{self.name}: out is read-only; pass a writable array")
        put_array(key, TAG_ARRAY, out)
        return out

    @cython.final
    cdef inline bint is_recent(self, Key *key, isa) noexcept:
        cdef Py_ssize_t size = key.length * sizeof(int64_t)
        return (
            isa is self.recent_isa
            and PyBytes_Size(self.recent_key) == size
            and memcmp(PyBytes_AsString(self.recent_key), key.words, size) == 0
        )

    @cython.final
    cdef Entry find(self, Key *key, tuple args, dict kwargs, list operands, list objects, out):
        cdef Py_ssize_t size = key.length * sizeof(int64_t)
        isa = PyObject_CallNoArgs(get_isa)
        if not objects and self.is_recent(key, isa):
            return self.recent_entry
        words = PyBytes_FromStringAndSize(<char *>key.words, size)
        cdef Entry entry
        full_key = (isa, words, tuple(objects))
        try:
            entry = self._cache.bound.get(full_key)
        except TypeError:
            return self._compile(memoryview(family_and_sizes(key)[1]).cast("q"), args, kwargs, operands, out)
        if entry is None:
            rest, sizes = family_and_sizes(key)
            family = isa, rest, full_key[2]
            entry = self._cache.bind(family, sizes)
            if entry is None:
                entry = self._trace(family, memoryview(sizes).cast("q").tolist(), args, kwargs, operands, out)
            self._cache.bound.put(full_key, entry, entry.plan._native_size() + entry.table_bytes)
        if not objects:
            # Freeing the old entry may run Python code, so that waits until all are set.
            _replaced = self.recent_entry
            self.recent_entry, self.recent_isa, self.recent_key = entry, isa, words
            is_plain = entry.only_result is not None and len(operands) <= PLAIN_ARRAYS
            self.recent_arrays = len(operands) if is_plain else -1
        return entry

    @cython.final
    cdef object repeat_recent(self, PyObject *args, PyObject *kwargs):
        """The result, if this call has only arrays and `out`, all laid out as in the last. Else None."""
        cdef Key key
        cdef char *buffers[STACK_BUFFERS]
        cdef PyObject *item
        cdef PyObject *out = NULL
        cdef Py_ssize_t i, count = PyTuple_Size(args), keywords = PyDict_Size(kwargs) if kwargs else 0
        cdef Entry entry = self.recent_entry
        if keywords == 1:
            out = PyDict_GetItem(kwargs, "out")
        if keywords != (out != NULL) or count != self.recent_arrays:
            return None
        key.words, key.length, key.capacity = key.stack, 0, STACK_WORDS
        put(&key, TAG_SEQUENCE, count)
        for i in range(count + keywords):
            item = PyTuple_GetItem(args, i) if i < count else out
            if not is_plain_array(item) or cnp.PyArray_NDIM(<cnp.ndarray>item) > PLAIN_RANK:
                return None
            put_array(&key, TAG_ARRAY, <cnp.ndarray>item)
            buffers[FIRST_ARGUMENT + i] = <char *>cnp.PyArray_DATA(<cnp.ndarray>item)
        if not self.is_recent(&key, PyObject_CallNoArgs(get_isa)):
            return None
        team = native_team()
        if team is None:
            return None
        if out == NULL:
            result = entry.only_result.allocate()
            buffers[FIRST_ARGUMENT + count] = <char *>cnp.PyArray_DATA(<cnp.ndarray>result)
        else:
            result = <object>out
            for i in range(count):
                if entry.endangers(i, <cnp.ndarray>PyTuple_GetItem(args, i), <cnp.ndarray>out):
                    return None
            if not cnp.PyArray_ISWRITEABLE(<cnp.ndarray>out):
                return None
        entry.plan.execute(buffers, team, None)
        return result

    @cython.final
    cdef object call(self, tuple args, dict kwargs):
        cdef Key key
        cdef Entry entry
        cdef cnp.ndarray out_array = None
        cdef list operands = [], objects = []
        cdef const char *roles = PyBytes_AsString(self.positional_roles)
        cdef Py_ssize_t i, named = PyBytes_Size(self.positional_roles)
        cdef Py_ssize_t position = 0
        cdef PyObject *borrowed_name
        cdef PyObject *borrowed_value
        cdef int role
        key.words, key.length, key.capacity = key.stack, 0, STACK_WORDS
        out = None
        try:
            put(&key, TAG_SEQUENCE, len(args))
            for i in range(len(args)):
                self.put_argument(&key, roles[i] if i < named else OPTION, args[i], operands, objects)
            while PyDict_Next(kwargs, &position, &borrowed_name, &borrowed_value):
                name, value = <object>borrowed_name, <object>borrowed_value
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
            operands[i] = converted(self.name, operands[i], dtype)
        if out is not None:
            for i in range(len(operands)):
                if entry.endangers(i, <cnp.ndarray>operands[i], out_array):
                    return self._assign(self.call(args, {**kwargs, "out": None}), out)
        for i, low, high, message in entry.cautions:
            warn_if_within(operands[i], low, high, message)
        if out is not None:
            operands.append(out_array)
            run_plan(entry.plan, operands)
            return out
        i = len(operands)
        for allocator in entry.allocators:
            operands.append((<Allocator>allocator).allocate())
        run_plan(entry.plan, operands)
        return operands[i] if entry.wrap is None else entry.wrap(operands[i:])


cdef object direct_call(CachedCall self, PyObject *args, PyObject *kwargs):
    if not isinstance(<object>self, CachedCall):
        raise TypeError("only a CachedCall can be called directly")
    result = self.repeat_recent(args, kwargs)
    if result is not None:
        return result
    return self.call(<tuple>args, <dict>kwargs if kwargs else {})


# A `__call__` written in Cython would copy the keywords, which takes a tenth of a small call.
cdef PyType_Slot[2] slots = [PyType_Slot(Py_tp_call, <void *>direct_call), PyType_Slot(0, NULL)]
cdef PyType_Spec spec = PyType_Spec(
    "acl.DirectCall", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, &slots[0]
)
DirectCall = PyType_FromSpec(&spec)
