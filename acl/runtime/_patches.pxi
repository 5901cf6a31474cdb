# Writes numbers into C structs, and remembers where the sizes among them went.

cdef enum:
    # The types of a field.
    INT32, INT64, FLOAT, DOUBLE, BYTE

cdef enum:
    # Word i of `numbered()` holds NUMBERING + i, which is a normal number as a float or a double too.
    NUMBERING = 0x40000001
    NUMBERED_WORDS = 4096

FIELD_TYPES = {np.dtype(code): kind for kind, code in enumerate("ilfd?")}
cdef int numbered_words[NUMBERED_WORDS]
for _word in range(NUMBERED_WORDS):
    numbered_words[_word] = NUMBERING + _word


cdef const void *numbered() noexcept:
    return numbered_words


cdef object layout_of(fields):
    """From what Cython makes of a struct in `numbered()`, the same with (offset << 3) + type as values."""
    cdef tape_value bits
    cdef float single
    if isinstance(fields, dict):
        return tuple([(name, layout_of(value)) for name, value in fields.items()])
    if isinstance(fields, list):
        return [layout_of(value) for value in fields]
    if isinstance(fields, float):
        single = bits.real = fields
        kind = FLOAT if single == bits.real else DOUBLE
        if kind == FLOAT:
            memcpy(&bits, &single, sizeof(single))
    else:
        bits.whole = fields
        kind = INT64 if bits.whole >> 32 else INT32
    return (<int>bits.whole - NUMBERING) * sizeof(int) << 3 | kind


cdef inline bint store(char *field, int kind, tape_value value) noexcept:
    if kind == INT64 or kind == DOUBLE:
        (<tape_value *>field)[0] = value
    elif kind == FLOAT:
        (<float *>field)[0] = <float>value.real
    elif kind == BYTE:
        field[0] = value.whole != 0
    else:
        (<int *>field)[0] = <int>value.whole
    return kind != INT32 or <int>value.whole == value.whole


@cython.final
cdef class Patches:
    """The places in a block of memory that hold sizes, or the addresses of other loops."""

    def __cinit__(self):
        self.sizes, self.callees = [], []

    def __dealloc__(self):
        PyMem_Free(self.entries)

    cdef int put(self, char *block, void *field, int kind, value) except -1:
        cdef tape_value number
        cdef Py_ssize_t count
        cdef bint is_real = kind == FLOAT or kind == DOUBLE
        if type(value) is not int and is_open(value):
            value = value * 1.0 if is_real else whole(value)  # That one may have been pinned.
        if type(value) is not int and is_open(value):
            count = len(self.sizes)
            if count & (count - 1) == 0:
                self.entries = <Patch *>resized(self.entries, (2 * count + 1) * sizeof(Patch))
            self.entries[count] = Patch(<char *>field - block, kind, (<Size>value).slot)
            self.sizes.append(value)
            number = (<Size>value).tape.values[(<Size>value).slot]
        elif is_real:
            number.real = value
        elif isinstance(value, Loop):
            self.callees.append((<char *>field - block, value))
            number.whole = <uintptr_t>(<Loop>value).block
        else:
            number.whole = value
        if not store(<char *>field, kind, number):
            raise OverflowError(f"{value} is too large for a kernel")
        return 0

    cdef int fill(self, char *block, char *struct, layout, values) except -1:
        """A list that is too short leaves zeros."""
        if type(layout) is int:
            return self.put(block, struct + (<int>layout >> 3), <int>layout & 7, values)
        if type(layout) is list:
            for index, value in enumerate(values):
                self.fill(block, struct, (<list>layout)[index], value)
            return 0
        is_dict = isinstance(values, dict)
        for name, inner in <tuple>layout:
            self.fill(block, struct, inner, values[name] if is_dict else getattr(values, name))
        return 0

    cdef bint apply(self, char *block, Binding binding) noexcept:
        """False if a value does not fit its field."""
        cdef Patch patch
        cdef Py_ssize_t index
        for index in range(len(self.sizes)):
            patch = self.entries[index]
            if not store(block + patch.offset, patch.kind, binding.values[patch.slot]):
                return False
        return True

    cdef list open_sizes(self):
        found = [size for size in self.sizes if is_open(size)]
        for _, callee in self.callees:
            found += (<Loop>callee).patches.open_sizes()
        return found


cdef void *resized(void *memory, size_t size) except NULL:
    memory = PyMem_Realloc(memory, size)
    if memory == NULL:
        raise MemoryError
    return memory


cdef char *copy_of(const void *block, size_t size) except NULL:
    cdef void *copy = resized(NULL, size)
    return <char *>(memcpy(copy, block, size) if block != NULL else memset(copy, 0, size))
