# What a fused function's body gets in place of an array. The commonest operations are recorded
# here; all else goes to fastact._fusion.

cdef Ufunc ADD, SUBTRACT, TIMES, OVER, RAISE, AND, OR, XOR, NEGATE, ABSOLUTE, WHERE_RULE
cdef Ufunc MODULO, FLOOR_OVER
cdef list COMPARISONS  # by CPython's number for each
cdef object NUMPY_WHERE = np.where, OUT_ALONE = {"out"}


def learn_operators():
    global ADD, SUBTRACT, TIMES, OVER, RAISE, AND, OR, XOR, NEGATE, ABSOLUTE
    global WHERE_RULE, COMPARISONS, MODULO, FLOOR_OVER
    ADD, SUBTRACT, TIMES, OVER, RAISE = ufuncs("add subtract multiply divide power")
    MODULO, FLOOR_OVER = ufuncs("remainder floor_divide")
    AND, OR, XOR = ufuncs("bitwise_and bitwise_or bitwise_xor")
    NEGATE, ABSOLUTE, WHERE_RULE = ufuncs("negative absolute where")
    COMPARISONS = ufuncs("less less_equal equal not_equal greater greater_equal")


cdef list ufuncs(str names):
    return [KNOWN_UFUNCS[getattr(np, name)] for name in names.split()]


cdef inline StandIn stand_in_for(Tape tape, cnp.ndarray array, StandIn viewed):
    cdef StandIn x = StandIn.__new__(StandIn)
    x._tape, x._array, x.format = tape, array, format_of(array.descr)
    x.node = x.place = NOWHERE
    if viewed is not None:
        x.root = viewed.origin()
        if tape.journal is not None:
            tape.journal.on_view(x)
    return x


cdef inline StandIn pending_stand_in(Tape tape, int node, int format):
    cdef StandIn x = StandIn.__new__(StandIn)
    x._tape, x.format, x.node, x.place = tape, format, node, NOWHERE
    return x


cpdef bint can_stand_in_for(array) except -1:
    """Only plain arrays of numbers: the buffer protocol would lose something of any other."""
    return cnp.PyArray_CheckExact(array) and (
        cnp.PyArray_ISNUMBER(<cnp.ndarray>array) or format_of((<cnp.ndarray>array).descr) >= 0
    )


cdef object operate(Ufunc ufunc, str name, a, b):
    """An operator, by its name in the module of that name. A lone operand is given twice."""
    result = apply_ufunc(tape_among(a, b), ufunc, a, b, None)
    if result is None:
        return fusion.operate(name, a) if ufunc.arity == 1 else fusion.operate(name, a, b)
    if (<StandIn>result)._is_scalar and (<StandIn>result).format == c.FA_FLOAT64:
        (<StandIn>result)._is_weak = is_weak_value(a) and is_weak_value(b)
    return result


cdef inline bint is_weak_value(value) noexcept:
    return (<StandIn>value)._is_weak if type(value) is StandIn else is_number(value)


cdef object operate_in_place(Ufunc ufunc, str name, StandIn x, y):
    if x._is_scalar:
        return NotImplemented
    result = apply_ufunc(x._tape, ufunc, x, y, x)
    return fusion.operate(name, x, y) if result is None else result


cdef bint is_basic_index(index, bint may_nest) noexcept:
    if type(index) is tuple and may_nest:
        for part in <tuple>index:
            if not is_basic_index(part, False):
                return False
        return True
    if type(index) is int or type(index) is slice or index is None or index is ...:
        return True
    return isinstance(index, cnp.integer)


@cython.final
@cython.no_gc
@cython.c_api_binop_methods(True)
@cython.freelist(32)
cdef class StandIn:
    """An array within a fused function. np.asarray gives the ndarray that it stands for."""

    cdef readonly Tape _tape
    cdef public cnp.ndarray _array  # None while it is pending
    cdef int format, node, place  # node and place are on the tape's present page, or NOWHERE
    cdef public bint _is_scalar  # NumPy would have given one, rather than an array of no axes
    cdef public bint _is_weak  # it is a Python number whose gradient is wanted
    cdef public bint _is_shared  # it is or has a view, or a snapshot, that is pending as it is
    cdef StandIn root  # the one whose memory it is a view of, or None
    cdef StandIn viewed  # of a pending view, whose array `arrange` makes of that one's
    cdef object arrange  # None to reshape it
    cdef object __weakref__
    # What is known of a root's memory.
    cdef int exposures
    cdef StandIn previous_argument
    cdef public bint _is_argument, _is_written, _is_active

    def __init__(self):
        raise TypeError("a stand-in is made by a fused function")

    cdef inline StandIn origin(self):
        return self if self.root is None else self.root

    cdef inline int checked_node(self) except -1:
        if self.node == NOWHERE:
            raise RuntimeError("fuse: this array was lost, since computing it failed")
        return self.node

    cdef bint has_gradient(self) except -1:
        if self._array is not None:
            return self.origin()._is_active and is_float(self.format)
        return self._tape.page.nodes[self.checked_node()].is_active

    cdef inline bint is_same_memory(self, StandIn other, bint by_root) except -1:
        cdef cnp.ndarray a = self._array, b = other._array
        if a.data != b.data or a.ndim != b.ndim or by_root and self.origin() is not other.origin():
            return False
        for k in range(a.ndim):
            if a.shape[k] != b.shape[k] or a.shape[k] > 1 and a.strides[k] != b.strides[k]:
                return False
        return cnp.PyArray_EquivArrTypes(a, b)

    cdef inline object value(self):
        """Once it has been computed."""
        if self._array is None:
            self.checked_node()
        if not self._is_scalar:
            return self._array
        return float(self._array) if self._is_weak else self._array[()]

    def _value(self):
        return self.value()

    @property
    def _root(self):
        return self.origin()

    @property
    def _has_gradient(self):
        return self.has_gradient()

    @property
    def _is_exposed(self):
        return self._array is not None and self._tape.is_exposed(self)

    cpdef _expose(self, int change=1):
        cdef StandIn root = self.origin()
        root.exposures += change
        self._tape.has_exposed_argument |= root._is_argument

    cpdef _give_memory(self):
        """Before a view is taken."""
        if self._tape.is_symbolic:
            fusion.refuse_symbolic(self._tape, "a view")
        if self._array is None:
            self._tape.compute(self, False)
        if self._tape.journal is not None:
            self._tape.journal.before_view(self)
        self.value()

    @property
    def __class__(self):
        if self._is_scalar and self.format == c.FA_BFLOAT16:
            return np.generic  # ml_dtypes would take its word, and read it as one of its own
        if self._is_scalar:
            return float if self._is_weak else self.dtype.type
        return np.ndarray

    @property
    def dtype(self):
        return DTYPES[self.format] if self._array is None else self._array.descr

    @property
    def shape(self):
        if self._tape.is_symbolic:
            fusion.refuse_symbolic(self._tape, "an array's shape")
        return self._lengths

    @property
    def _lengths(self):
        """In an export, only their number means anything."""
        self._tape.lock()
        try:
            if self._array is not None:
                return shape_of(self._array)
            return self._tape.page.form_of(self.checked_node()).shape
        finally:
            self._tape.unlock()

    @property
    def ndim(self):
        return len(self._lengths)

    @property
    def size(self):
        return math.prod(self.shape)

    def __len__(self):
        for length in self.shape:
            return length
        raise TypeError("len() of unsized object")

    def __getattr__(self, name):
        return fusion.attribute(self, name)

    def __setattr__(self, name, value):
        if name.startswith("_is_") or name == "_array":
            c.PyObject_GenericSetAttr(self, name, value)
            return
        fusion.set_attribute(self, name, value)
        self.format = format_of(self._array.descr)

    def __getitem__(self, index):
        cdef bint is_basic = is_basic_index(index, True)
        if is_basic and self._tape.page is not None and (self._array is None or self._is_scalar):
            if (view := fusion.pending_part(self, index)) is not None:
                return view
        if self._is_scalar or not is_basic:
            return fusion.operate("getitem", self, index)
        self._give_memory()
        part = self._array[index]
        if self._tape.page is None:
            return part
        if cnp.PyArray_CheckExact(part):
            return stand_in_for(self._tape, part, self)
        if self._tape.journal is not None and self.has_gradient():
            return fusion.element(self, index)
        if self._tape.page.store_count:
            self._tape.flush()
            return self._array[index]
        return part

    def __setitem__(self, index, value):
        if not (is_basic_index(index, True) and self.assign(index, value)):
            fusion.operate("setitem", self, index, value)

    cdef bint assign(self, index, value) except -1:
        if self._tape.page is None or self._is_scalar:
            return False
        if self._tape.journal is not None:
            self._tape.journal.thaw(self)
        if self._array is not None and not cnp.PyArray_ISWRITEABLE(self._array):
            return False
        if index is ... or self._array is None and index == slice(None) and self.ndim:
            target = self
        else:
            self._give_memory()
            target = self._array[index]
            if cnp.PyArray_CheckExact(target):
                if type(index) is int and type(value) is StandIn and value._root is self.origin():
                    fusion.check_no_shuffle(target, value._array)
                target = stand_in_for(self._tape, target, self)
            elif self._tape.journal is not None:
                target = self[(*index, ...) if type(index) is tuple else (index, ...)]
            elif type(value) is StandIn and not value.ndim or np.isscalar(value):
                if self._tape.visitors is not None:
                    self._tape.visitors.compute_pending()
                self._tape.flush()  # one element is written faster than it is recorded
                self._array[index] = value if type(value) is not StandIn else fusion.now(value)
                self.origin()._is_written = True
                return True
            else:
                return False
        return cast(self._tape, value, self.format, target, None, False) is not None

    def __delitem__(self, index):
        fusion.operate("delitem", self, index)

    def __iter__(self):
        if not self.shape:
            return iter(fusion.now(self))
        return map(self.__getitem__, range(len(self)))

    def __array_ufunc__(self, ufunc, method, *operands, **named):
        cdef Ufunc known = <Ufunc>KNOWN_UFUNCS.get(ufunc)
        is_plain = <str>method == "__call__" and (not named or named.keys() == OUT_ALONE)
        if known is not None and is_plain:
            a, b = operands[0], operands[len(operands) - 1]
            tape = tape_among(a, b)
            out = named["out"][0] if named else None
            result = apply_ufunc(self._tape if tape is None else tape, known, a, b, out)
            if result is not None:
                return result
        return fusion.call_ufunc(ufunc, method, operands, named)

    def __array_function__(self, function, types, tuple given, named):
        if function is NUMPY_WHERE and len(given) == 3 and not named:
            result = choose(self._tape, WHERE_RULE, given[0], given[1], given[2])
            if result is not None:
                return result
        return fusion.call_function(function, given, named)

    def _fastact_call(self, call):
        return fusion.call_own_function(call)

    def __array_namespace__(self, *, api_version=None):
        return np.empty(0).__array_namespace__(api_version=api_version)

    def __array__(self, dtype=None, copy=None):
        array = np.asarray(fusion.escape(self, "a conversion to an ndarray"), dtype)
        if copy is False and array is not self._array:
            raise ValueError("Unable to avoid copy while creating an array as requested.")
        if copy or self._is_scalar:
            return array.copy("K")
        self._expose(array is self._array)
        return array

    def __getbuffer__(self, Py_buffer *buffer, int flags):
        """The memory counts as exposed only for as long as the buffer is held."""
        if self._is_scalar:  # NumPy would make a view of it, where it makes a copy of its own
            raise BufferError("a scalar that is yet to be computed has no buffer")
        fusion.escape(self, "a conversion to an ndarray")
        cdef Py_buffer inner
        PyObject_GetBuffer(self._array, &inner, flags)
        memcpy(&buffer.buf, &inner.buf, sizeof(void *))
        buffer.len, buffer.itemsize, buffer.readonly = inner.len, inner.itemsize, inner.readonly
        buffer.ndim, buffer.format, buffer.shape = inner.ndim, inner.format, inner.shape
        buffer.strides, buffer.suboffsets, buffer.internal = inner.strides, NULL, NULL
        buffer.obj = self
        PyBuffer_Release(&inner)  # what it points to lives as long as the array
        self._expose(1)

    def __releasebuffer__(self, Py_buffer *buffer):
        self._expose(-1)

    def __add__(a, b):
        return operate(ADD, "add", a, b)

    def __sub__(a, b):
        return operate(SUBTRACT, "sub", a, b)

    def __mul__(a, b):
        return operate(TIMES, "mul", a, b)

    def __truediv__(a, b):
        return operate(OVER, "truediv", a, b)

    def __floordiv__(a, b):
        return operate(FLOOR_OVER, "floordiv", a, b)

    def __mod__(a, b):
        return operate(MODULO, "mod", a, b)

    def __pow__(a, b, modulus):
        return operate(RAISE, "pow", a, b) if modulus is None else NotImplemented

    def __and__(a, b):
        return operate(AND, "and_", a, b)

    def __or__(a, b):
        return operate(OR, "or_", a, b)

    def __xor__(a, b):
        return operate(XOR, "xor", a, b)

    def __richcmp__(a, b, int relation):
        name = ("lt", "le", "eq", "ne", "gt", "ge")[relation]
        return operate(<Ufunc>COMPARISONS[relation], name, a, b)

    def __hash__(self):
        return hash(fusion.now(self) if self._is_scalar else np.empty(0))

    def __neg__(self):
        return operate(NEGATE, "neg", self, self)

    def __abs__(self):
        return operate(ABSOLUTE, "abs", self, self)

    def __iadd__(self, y):
        return operate_in_place(ADD, "iadd", self, y)

    def __isub__(self, y):
        return operate_in_place(SUBTRACT, "isub", self, y)

    def __imul__(self, y):
        return operate_in_place(TIMES, "imul", self, y)

    def __itruediv__(self, y):
        return operate_in_place(OVER, "itruediv", self, y)

    def __ifloordiv__(self, y):
        return operate_in_place(FLOOR_OVER, "ifloordiv", self, y)

    def __imod__(self, y):
        return operate_in_place(MODULO, "imod", self, y)

    def __ipow__(self, y):
        return operate_in_place(RAISE, "ipow", self, y)

    def __iand__(self, y):
        return operate_in_place(AND, "iand", self, y)

    def __ior__(self, y):
        return operate_in_place(OR, "ior", self, y)

    def __ixor__(self, y):
        return operate_in_place(XOR, "ixor", self, y)

    # None of the rest is fused as it stands.

    def __divmod__(a, b):
        return fusion.operate("divmod", a, b)

    def __matmul__(a, b):
        return fusion.operate("matmul", a, b)

    def __lshift__(a, b):
        return fusion.operate("lshift", a, b)

    def __rshift__(a, b):
        return fusion.operate("rshift", a, b)

    def __imatmul__(self, y):
        return fusion.operate("imatmul", self, y)

    def __ilshift__(self, y):
        return fusion.operate("ilshift", self, y)

    def __irshift__(self, y):
        return fusion.operate("irshift", self, y)

    def __pos__(self):
        return fusion.operate("pos", self)

    def __invert__(self):
        return fusion.operate("invert", self)

    def __contains__(self, item):
        return fusion.operate("contains", self, item)

    def __bool__(self):
        return fusion.operate("bool", self)

    def __int__(self):
        return fusion.operate("int", self)

    def __index__(self):
        return fusion.operate("index", self)

    def __float__(self):
        return fusion.operate("float", self)

    def __complex__(self):
        return fusion.operate("complex", self)

    def __round__(self, *digits):
        return fusion.operate("round", self, *digits)

    def __trunc__(self):
        return fusion.operate("trunc", self)

    def __reduce_ex__(self, protocol):
        return fusion.escape(self, "pickling").copy("K").__reduce_ex__(protocol)

    def __copy__(self):
        return self.copy("K")

    def __deepcopy__(self, memo):
        return self.copy("K")

    def __repr__(self):
        return repr(fusion.now(self))

    def __str__(self):
        return str(fusion.now(self))

    def __format__(self, specification):
        return format(fusion.now(self), specification)
