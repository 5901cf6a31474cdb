"""The part of a symbolic tensor that lowering asks for most: its fields, and views of the same elements."""

from acl.core._strides cimport Strided
from acl.core.sizes cimport is_open

from acl.core import tensor_info
from acl.core.sizes import maximum, minimum, plain, select, whole

cdef object TensorInfo = tensor_info.TensorInfo, MAX_BYTES = tensor_info.MAX_BYTES
cdef Py_ssize_t MAX_RANK = tensor_info.MAX_RANK


cdef class History:
    """The last step to write a storage. Its views share this, but no step holds it, so no cycle forms."""

    cdef public object last


cdef class View:
    """Its views are of the class `_view_type`, which a subclass gives."""

    cdef public Strided info
    cdef readonly object storage, offset, history

    def __init__(self, Strided info not None, storage, offset=0, history=None):
        self.info, self.storage, self.offset = info, storage, offset
        self.history = History() if history is None else history

    @property
    def shape(self):
        return self.info.shape

    @property
    def strides(self):
        return self.info.strides

    @property
    def dtype(self):
        return self.info.dtype

    @property
    def ndim(self):
        return len(self.info.shape)

    @property
    def size(self):
        return self.info.size

    @property
    def is_constant(self):
        """Whether no run changes it. Its values may still depend on sizes."""
        return self.storage.constant is not None or self.storage.is_derived

    @property
    def varies(self):
        """Whether its place, or its values if it is constant, can differ between bindings."""
        for number in self.info.shape + self.info.strides:
            if is_open(number):
                return True
        return is_open(self.offset) or self.storage.is_derived

    cpdef object _same_elements(self, shape, strides, shift=0):
        """A view of these elements or of some of them, which needs none of the checks of `strided`."""
        cdef Strided info
        if len(shape) > MAX_RANK:
            return self.strided(shape, strides)
        info = Strided.__new__(TensorInfo)
        info.fill(tuple(shape), self.info.dtype, tuple(strides))
        return self._view_type(info, self.storage, self.offset + shift, self.history)

    def transpose(self, *axes):
        cdef tuple shape = self.info.shape, strides = self.info.strides
        return self._same_elements([shape[axis] for axis in axes], [strides[axis] for axis in axes])

    def __getitem__(self, key):
        # Basic indexing, by integers in range, slices, None and an ellipsis.
        cdef list entries = list(key) if isinstance(key, tuple) else [key], shape = [], strides = []
        cdef Py_ssize_t at = len(entries), used = 0, axis = 0, ndim = len(self.info.shape), index
        for index, entry in enumerate(entries):
            if entry is Ellipsis:
                at = min(at, index)
            elif entry is not None:
                used += 1
        if used > ndim:
            raise ValueError(f"a tensor of shape {self.shape} has too few axes; it needs {used}")
        entries[at : at + 1] = [WHOLE_AXIS] * (ndim - used)
        shift = 0
        for entry in entries:
            size, stride = (1, 0) if entry is None else (self.info.shape[axis], self.info.strides[axis])
            axis += entry is not None
            if entry is None or is_whole_axis(entry):
                shape.append(size)
                strides.append(stride)
            elif isinstance(entry, slice):
                start, count, step = sliced(entry, size)
                shape.append(count)
                strides.append(stride if step == 1 else select(count > 1, stride * step, stride))
                shift += start * stride * (count > 0)
            elif -size <= whole(entry) < size:
                shift += (whole(entry) + size * (entry < 0)) * stride
            else:
                raise ValueError(f"the index {entry} is out of range for an axis of size {size}")
        return self._same_elements(shape, strides, shift)


cdef object WHOLE_AXIS = slice(None)


cdef bint is_whole_axis(entry) except -1:
    if entry is WHOLE_AXIS:
        return True
    return isinstance(entry, slice) and entry.start is entry.stop is entry.step is None


cdef object placed(bound, size, low, high):
    bound = maximum(-MAX_BYTES, minimum(whole(bound), MAX_BYTES))
    return select(bound < 0, maximum(bound + size, low), minimum(bound, high))


cdef tuple sliced(entry, size):
    """The start, the count and the step, by Python's rules."""
    step = 1 if entry.step is None else plain(whole(entry.step))
    if not step:
        raise ValueError("slice step cannot be zero")
    # Beyond any size, and yet safe to calculate with.
    step = max(-MAX_BYTES, min(step, MAX_BYTES))
    low, high = (0, size) if step > 0 else (-1, size - 1)
    start, stop = (low, high) if step > 0 else (high, low)
    start = start if entry.start is None else placed(entry.start, size, low, high)
    stop = stop if entry.stop is None else placed(entry.stop, size, low, high)
    distance = stop - start if step > 0 else start - stop
    return start, (maximum(0, distance) + (abs(step) - 1)) // abs(step), step
