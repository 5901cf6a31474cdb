"""The arithmetic of shapes and strides, which lowering does thousands of times. Any number may be a size."""

import numpy as np

from acl.core.sizes import maximum, select, whole

# Far beyond any memory, and small enough that the kernels' 64-bit offsets cannot overflow.
MAX_BYTES = 1 << 56
MAX_RANK = 64

cdef object dtype_class = np.dtype


cdef class Strided:
    """The fields of a TensorInfo."""

    def _describe(self, shape, dtype, strides):
        cdef tuple sizes = whole_numbers(shape)
        element = dtype if isinstance(dtype, dtype_class) else dtype_class(dtype)
        cdef tuple dense = contiguous_strides(sizes, element.itemsize)
        cdef tuple steps = dense if strides is None else whole_numbers(strides)
        for size in sizes:
            if size < 0:
                raise ValueError(f"a shape cannot have a negative size, as {sizes} has")
        if len(steps) != len(sizes):
            raise ValueError(f"shape {sizes} needs {len(sizes)} strides, not {steps}")
        if len(sizes) > MAX_RANK:
            raise ValueError(f"a tensor can have {MAX_RANK} axes at most, not {len(sizes)}")
        extent = dense[0] * (sizes[0] or 1) if sizes else 0
        if strides is not None:
            reach = 0
            for axis, size in enumerate(sizes):
                reach += abs(steps[axis]) * (size or 1)
            extent = maximum(extent, reach)
        if extent > MAX_BYTES:
            raise ValueError(f"a tensor of shape {sizes} and strides {steps} is too large")
        self.fill(sizes, element, steps)

    cdef int fill(self, tuple shape, dtype, tuple strides) except -1:
        count = 1
        for size in shape:
            count *= size
        self.shape, self.dtype, self.strides, self.size = shape, dtype, strides, count
        self.itemsize, self.contiguous = dtype.itemsize, None
        return 0

    @classmethod
    def _unchecked(cls, tuple shape not None, dtype, tuple strides not None):
        """For the same elements as a valid tensor's."""
        cdef Strided info = cls.__new__(cls)
        info.fill(shape, dtype, strides)
        return info

    @property
    def ndim(self):
        """The number of axes."""
        return len(self.shape)

    @property
    def nbytes(self):
        """The bytes that the elements would take if they were contiguous."""
        return self.size * self.itemsize

    @property
    def is_contiguous(self):
        """Whether the elements lie in C order without gaps."""
        if self.contiguous is None:
            self.contiguous = bool(is_dense_from(self, 0))
        return self.contiguous

    def _identity_parts(self):
        return self.shape, self.dtype, self.strides


cdef tuple whole_numbers(numbers):
    return tuple([number if type(number) is int else whole(number) for number in numbers])


cpdef tuple contiguous_strides(shape, itemsize):
    cdef list strides = []
    for size in reversed(shape):
        strides.append(itemsize)
        itemsize *= size or 1
    strides.reverse()
    return tuple(strides)


cpdef object is_dense_from(Strided info, Py_ssize_t axis):
    """Whether the axes from `axis` onwards are contiguous."""
    cdef Py_ssize_t rank = len(info.shape), index
    expected = info.itemsize
    for index in reversed(range(max(0, axis + rank) if axis < 0 else axis, rank)):
        size, stride = info.shape[index], info.strides[index]
        if stride is not expected and (size > 1) & (stride != expected):
            return info.size == 0
        expected *= size
    return True


def broadcast_strides(Strided info not None, shape):
    cdef list strides = [0] * (len(shape) - len(info.shape))
    for axis, size in enumerate(info.shape):
        strides.append(0 if size == 1 else info.strides[axis])
    return tuple(strides)


def distinct_bytes(Strided info not None):
    """What the elements take, where those that a broadcast repeats count once."""
    count = info.itemsize
    for axis, size in enumerate(info.shape):
        count *= select(info.strides[axis], size, 1)
    return count
