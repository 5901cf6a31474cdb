# The number type, and the functions that take it without a guard.

cdef dict IN_PYTHON = {
    TAPE_ADD: operator.add,
    TAPE_SUBTRACT: operator.sub,
    TAPE_MULTIPLY: operator.mul,
    TAPE_FLOOR_DIVIDE: operator.floordiv,
    TAPE_MODULO: operator.mod,
    TAPE_MINIMUM: min,
    TAPE_MAXIMUM: max,
    TAPE_EQUAL: operator.eq,
    TAPE_UNEQUAL: operator.ne,
    TAPE_LESS: operator.lt,
    TAPE_LESS_EQUAL: operator.le,
    TAPE_DIVIDE: operator.truediv,
}
cdef object to_index = operator.index
cdef tuple COMPARABLE = (Size, int, float, np.ndarray, np.generic, numbers.Number)
cdef tuple PLAIN_KEYS = (np.dtype, type)


cpdef object plain(value):
    """A size as a plain number, which pins it. Anything else stays as it is."""
    return (<Size>value).pinned() if isinstance(value, Size) else value


cdef inline object settled(value):
    return (<Size>value).pinned() if isinstance(value, Size) and (<Size>value).is_fixed else value


cdef int kind_of(value) noexcept:
    """-1 for what a tape cannot hold."""
    cdef int overflow = 0
    if isinstance(value, Size):
        return (<Size>value).kind
    if type(value) is int:
        PyLong_AsLongLongAndOverflow(value, &overflow)
        return -1 if overflow else WHOLE
    return FLAG if type(value) is bool else REAL if type(value) is float else -1


cdef int slot_of(Tape tape, value, bint as_real) except -1:
    cdef tape_value number
    if isinstance(value, Size) and (<Size>value).tape is tape:
        if as_real and (<Size>value).kind != REAL:
            return slot_of(tape, unary(TAPE_CONVERT, value, REAL), True)
        return (<Size>value).slot
    if as_real:
        number.real = plain(value)
    else:
        number.whole = plain(value)
    return tape.constant(number)


cdef object unary(int op, Size x, int kind):
    return x.tape.record(op, x.slot, x.slot, 0, kind)


cdef object binary(int op, a, b):
    a, b = settled(a), settled(b)
    cdef bint is_left = isinstance(a, Size)
    if is_left and isinstance(b, Size) and (<Size>a).tape is not (<Size>b).tape:
        b = plain(b)
    cdef int left = kind_of(a), right = kind_of(b), kind = max(left, right)
    if min(left, right) < 0 or not (is_left or isinstance(b, Size)):
        return IN_PYTHON[op](plain(a), plain(b))
    if left == right == WHOLE and (shortcut := without_work(op, a, b)) is not None:
        return shortcut
    cdef Tape tape = (<Size>(a if is_left else b)).tape
    cdef bint is_real = kind == REAL or op == TAPE_DIVIDE
    cdef int x = slot_of(tape, a, is_real), y = slot_of(tape, b, is_real)
    if x > y and (op == TAPE_ADD or op == TAPE_MULTIPLY or op == TAPE_EQUAL or op == TAPE_UNEQUAL):
        x, y = y, x
    if TAPE_EQUAL <= op <= TAPE_LESS_EQUAL:
        kind = FLAG
    elif is_real or op < TAPE_MINIMUM:
        kind = REAL if is_real else WHOLE
    product = product_of(op, a, b) if left == right == WHOLE else None
    if product is not None:
        if op == TAPE_MODULO or not product[0]:
            return 0 if op == TAPE_MODULO else product[1]
        if (result := tape.known.get(product)) is not None:
            return settled(result)
    result = tape.record(op + TAPE_REAL * is_real, x, y, 0, kind)
    if result is None:
        return IN_PYTHON[op](plain(a), plain(b))
    if product is not None and isinstance(result, Size):
        tape.known[product], (<Size>result).product = result, product
    elif (op == TAPE_EQUAL or op == TAPE_UNEQUAL) and left == right == WHOLE and isinstance(result, Size):
        (<Size>result).compared = op == TAPE_EQUAL, a, b
    return result


cdef tuple factored(value):
    if not isinstance(value, Size):
        return (), value
    cdef Size size = value
    if size.product is None:
        size.product = (size.slot,), 1
        size.tape.known.setdefault(size.product, size)
    return size.product


cdef tuple product_of(int op, a, b):
    """A product, or a quotient that is always exact, in the one form that makes it one object.

    Otherwise each layer's reshapes would give sizes of their own, and no two layers the same kernels.
    """
    if op != TAPE_MULTIPLY and op != TAPE_FLOOR_DIVIDE and op != TAPE_MODULO:
        return None
    (factors, coefficient), (others, scale) = factored(a), factored(b)
    if op == TAPE_MULTIPLY:
        joined = factors + others
        return tuple(sorted(joined)) if factors and others else joined, coefficient * scale
    if not scale or coefficient % scale:
        return None
    cdef list rest = list(factors)
    for factor in others:
        if factor not in rest:
            return None
        rest.remove(factor)
    return (tuple(rest), coefficient // scale) if b else None


cdef void equate(a, b) noexcept:
    """Once a guard says that two are equal, the later one is the earlier, or the number."""
    if not is_open(a) or (is_open(b) and (<Size>a).slot < (<Size>b).slot):
        a, b = b, a
    if is_open(a) and is_open(b):
        (<Size>a).slot, (<Size>a).product = (<Size>b).slot, (<Size>b).product
    elif is_open(a):
        (<Size>a).is_fixed = True


cdef object without_work(int op, a, b):
    """Identities, with which equal sizes more often are one object."""
    if a is b or (is_open(a) and is_open(b) and (<Size>a).slot == (<Size>b).slot):
        if TAPE_EQUAL <= op <= TAPE_LESS_EQUAL:
            return op == TAPE_EQUAL or op == TAPE_LESS_EQUAL
        return a if op == TAPE_MINIMUM or op == TAPE_MAXIMUM else None
    if type(a) is int and (op == TAPE_ADD or op == TAPE_MULTIPLY):
        a, b = b, a
    if type(b) is not int:
        return None
    if b == 0:
        return a if op == TAPE_ADD or op == TAPE_SUBTRACT else 0 if op == TAPE_MULTIPLY else None
    if b == 1:
        return a if op == TAPE_MULTIPLY or op == TAPE_FLOOR_DIVIDE else 0 if op == TAPE_MODULO else None
    return None


cdef object logical(int op, fallback, a, b):
    if kind_of(a) == kind_of(b) == FLAG:
        return binary(op, a, b)
    return fallback(plain(a), plain(b))


cdef class Size:
    cdef object plain(self, const tape_value *values):
        if self.kind == REAL:
            return values[self.slot].real
        if self.kind == FLAG:
            return values[self.slot].whole != 0
        return values[self.slot].whole

    cdef object guarded(self):
        if not self.is_fixed:
            if self.tape.on_guard is not None:
                self.tape.on_guard(self.tape.length)
            self.tape.record(TAPE_GUARD, self.slot, self.tape.constant(self.tape.values[self.slot]), 0, FLAG)
            self.is_fixed = True
            if self.compared is not None and self.compared[0] == self.plain(self.tape.values):
                equate(self.compared[1], self.compared[2])
        return self.plain(self.tape.values)

    cdef object pinned(self):
        self.tape.pins += not self.is_fixed and self.kind != FLAG
        return self.guarded()

    def __bool__(self):
        return self.guarded() if self.kind == FLAG else bool(binary(TAPE_UNEQUAL, self, 0))

    def __richcmp__(self, other, int op):
        if type(other) is not int and not isinstance(other, COMPARABLE):
            return NotImplemented
        if kind_of(other) < 0:
            return PyObject_RichCompare(self.pinned(), other, op)
        if op == Py_EQ or op == Py_NE:
            return binary(TAPE_EQUAL if op == Py_EQ else TAPE_UNEQUAL, self, other)
        if op == Py_LT or op == Py_LE:
            return binary(TAPE_LESS if op == Py_LT else TAPE_LESS_EQUAL, self, other)
        assert op == Py_GT or op == Py_GE
        return binary(TAPE_LESS if op == Py_GT else TAPE_LESS_EQUAL, other, self)

    def __add__(self, other):
        return binary(TAPE_ADD, self, other)

    def __radd__(self, other):
        return binary(TAPE_ADD, other, self)

    def __sub__(self, other):
        return binary(TAPE_SUBTRACT, self, other)

    def __rsub__(self, other):
        return binary(TAPE_SUBTRACT, other, self)

    def __mul__(self, other):
        return binary(TAPE_MULTIPLY, self, other)

    def __rmul__(self, other):
        return binary(TAPE_MULTIPLY, other, self)

    def __truediv__(self, other):
        return binary(TAPE_DIVIDE, self, other)

    def __rtruediv__(self, other):
        return binary(TAPE_DIVIDE, other, self)

    def __floordiv__(self, other):
        return binary(TAPE_FLOOR_DIVIDE, self, other)

    def __rfloordiv__(self, other):
        return binary(TAPE_FLOOR_DIVIDE, other, self)

    def __mod__(self, other):
        return binary(TAPE_MODULO, self, other)

    def __rmod__(self, other):
        return binary(TAPE_MODULO, other, self)

    def __divmod__(self, other):
        return self // other, self % other

    def __rdivmod__(self, other):
        return other // self, other % self

    def __pow__(self, other, modulus):
        if type(other) is int and other == 2 and modulus is None and self.kind != REAL:
            return self * self
        return pow(self.pinned(), plain(other), modulus)

    def __rpow__(self, other, modulus):
        return pow(other, self.pinned(), modulus)

    def __and__(self, other):
        return logical(TAPE_MINIMUM, operator.and_, self, other)

    def __rand__(self, other):
        return logical(TAPE_MINIMUM, operator.and_, other, self)

    def __or__(self, other):
        return logical(TAPE_MAXIMUM, operator.or_, self, other)

    def __ror__(self, other):
        return logical(TAPE_MAXIMUM, operator.or_, other, self)

    def __xor__(self, other):
        return logical(TAPE_UNEQUAL, operator.xor, self, other)

    def __rxor__(self, other):
        return logical(TAPE_UNEQUAL, operator.xor, other, self)

    def __lshift__(self, other):
        return self * (1 << plain(other))

    def __rlshift__(self, other):
        return other << self.pinned()

    def __rshift__(self, other):
        return self // (1 << plain(other))

    def __rrshift__(self, other):
        return other >> self.pinned()

    def __neg__(self):
        return self * -1

    def __pos__(self):
        return self * 1

    def __invert__(self):
        return -1 - self

    def __abs__(self):
        return binary(TAPE_MAXIMUM, self, -self) + 0  # The sum clears the sign of a zero.

    def __floor__(self):
        if self.kind != REAL:
            return self * 1
        whole = None if self.is_fixed else unary(TAPE_REAL + TAPE_CONVERT, self, WHOLE)
        return math.floor(self.pinned()) if whole is None else whole

    def __ceil__(self):
        return -math.floor(-self)

    def __trunc__(self):
        return select(self < 0, math.ceil(self), math.floor(self))

    def __round__(self, digits=None):
        return round(self.pinned(), digits)

    def __int__(self):
        return int(self.pinned())

    def __float__(self):
        return float(self.pinned())

    def __hash__(self):
        return hash(self.pinned())

    def __array__(self, dtype=None, copy=None):
        return np.array(self.pinned(), dtype)

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return getattr(ufunc, method)(*map(plain, inputs), **options)

    def __reduce__(self):
        return plain, (self.pinned(),)

    # Text goes only into errors, which end the recording.
    def __repr__(self):
        return repr(self.plain(self.tape.values))

    def __format__(self, spec):
        return format(self.plain(self.tape.values), spec)


@cython.final
cdef class WholeSize(Size):
    def __index__(self):
        return int(self.pinned())

    def __getattr__(self, name):
        if name.startswith("_") or not hasattr(int, name):
            raise AttributeError(name)
        return getattr(self.pinned(), name)


numbers.Real.register(Size)
numbers.Integral.register(WholeSize)


cdef Size new_size(Tape tape, int slot, int kind):
    cdef Size size = Size.__new__(Size) if kind == REAL else WholeSize.__new__(WholeSize)
    size.tape, size.slot, size.kind = tape, slot, kind
    return size


cdef object extreme(int op, tuple values):
    best = values[0]
    for value in values[1:]:
        if isinstance(best, Size) or isinstance(value, Size):
            best = binary(op, best, value)
        elif value < best if op == TAPE_MINIMUM else value > best:
            best = value
    return best


def minimum(*values):
    return extreme(TAPE_MINIMUM, values)


def maximum(*values):
    return extreme(TAPE_MAXIMUM, values)


cpdef object select(condition, a, b):
    """`a if condition else b`, for numbers that are both worked out."""
    if not is_open(condition) or min(kind_of(a), kind_of(b)) < 0:
        return a if condition else b
    if a is b:
        return a
    cdef Tape tape = (<Size>condition).tape
    cdef int kind = max(kind_of(a), kind_of(b))
    flag = condition != 0 if kind_of(condition) == REAL else condition
    return tape.record(
        TAPE_SELECT + TAPE_REAL * (kind == REAL),
        slot_of(tape, a, kind == REAL),
        slot_of(tape, b, kind == REAL),
        slot_of(tape, flag, False),
        kind,
    )


def sqrt(value):
    value = value * 1.0
    root = unary(TAPE_REAL + TAPE_SQRT, value, REAL) if is_open(value) else None
    return math.sqrt(value) if root is None else root


def to_single(value):
    """Rounded to float32."""
    value = value * 1.0
    return unary(TAPE_REAL + TAPE_TO_SINGLE, value, REAL) if is_open(value) else <float><double>value


def whole(value):
    """`operator.index`, for sizes too."""
    if type(value) is int:
        return value
    if is_open(value) and (<Size>value).kind != REAL:
        return value if (<Size>value).kind == WHOLE else value * 1
    return to_index(value)


def is_whole(value):
    return kind_of(value) != REAL


def varies(*values):
    """Whether any of the numbers can differ between bindings."""
    for value in values:
        if is_open(value):
            return True
    return False


def example(value):
    """The present value, with no guard: only for choices that are right for every value."""
    return (<Size>value).plain((<Size>value).tape.values) if isinstance(value, Size) else value


def roughly_exceeds(value, limit):
    """`value > limit` for positive numbers, where either answer gives the same results.

    The answer stands until it is wrong by a factor of 4, so that fewer sizes need a plan of their own.
    """
    exceeds = example(value) > example(limit)
    return bool(4 * value > limit if exceeds else value > 4 * limit)


cpdef object identity(value):
    """A key that pins nothing, and is equal only for values that always are. It may be unhashable."""
    kind = type(value)
    if kind is int or kind is str or value is None:
        return value
    if kind is tuple:
        return kind, tuple([item if type(item) is int else identity(item) for item in <tuple>value])
    if isinstance(value, Size):
        return (Size, (<Size>value).slot) if is_open(value) else identity(plain(value))
    if kind is list or isinstance(value, tuple):
        return kind, tuple([identity(item) for item in value])
    if kind is dict:
        return kind, tuple([(key, identity(item)) for key, item in (<dict>value).items()])
    if kind is bool or isinstance(value, PLAIN_KEYS):
        return kind, value
    if kind is not float and hasattr(value, "_identity_parts"):
        return kind, identity(value._identity_parts())
    # Equality misses the sign of a zero.
    return kind, repr(value) if isinstance(value, float) else getattr(value, "_cache_key", value)
