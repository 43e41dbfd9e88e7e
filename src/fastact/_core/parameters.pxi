# Checking the arguments that are not arrays, quickly enough for the smallest call.

cpdef enum Rule:
    FINITE = 1  # in the type computed in
    NONZERO = 2  # likewise, and with a finite reciprocal
    NON_NEGATIVE = 4
    BOUND = 8  # compared with x, so rounded to its dtype
    UPPER = 16  # not below the parameter before it
    CLAMP = 32  # an end of a clamp; None means no bound
    APPROXIMATION = 64  # "none" or "tanh", which reach the kernel as 0 or 1
    EPSILON = 128  # None means the epsilon of the type computed in, as in torch
    SIGN_KEEPING = 256  # if it is negative, the result hides which side of 0 x was on
    AT_MOST_ONE = 512
    INTEGER = 1024


cpdef str described(value):
    """For an argument that is refused."""
    if getattr(value, "ndim", 0) and hasattr(value, "shape"):
        return "an array"
    return repr(value)


cpdef object axis_number(str op, axis):
    if type(axis) is not bool:
        try:
            return operator.index(axis)
        except TypeError:
            pass
    raise TypeError(f"{op}: axis must be an integer, not {described(axis)}")


cpdef object as_axis(str op, axis):
    """None, an int, a tuple of ints, or (int, ...) for an axis with all that follow it."""
    if axis is None or type(axis) is int:
        return axis
    if isinstance(axis, (tuple, list)):
        if len(axis) == 2 and axis[1] is ...:
            return axis_number(op, axis[0]), ...
        if any([one is ... for one in axis]):
            raise TypeError(f"{op}: ... may only follow a single axis, as in (1, ...)")
        return tuple([axis_number(op, one) for one in axis])
    return axis_number(op, axis)


cpdef bint is_real_scalar(value) except -1:
    if isinstance(value, np.generic):
        return value.dtype.kind in "iuf" or format_of(value.dtype) != UNSUPPORTED
    return isinstance(value, numbers.Real)


@cython.final
cdef class Parameters:
    """The names of an op's parameters, each with its Rule flags."""

    cdef readonly str owner
    cdef readonly tuple names
    cdef int count
    cdef int[c.FA_MAX_PARAMETERS] rules

    def __init__(self, str owner, dict rules):
        if len(rules) > c.FA_MAX_PARAMETERS:
            raise ValueError(f"{owner} has more parameters than a kernel takes")
        self.owner, self.names, self.count = owner, tuple(rules), len(rules)
        for k, rule in enumerate(rules.values()):
            self.rules[k] = rule

    def __reduce__(self):
        return Parameters, (self.owner, {name: self.rules[k] for k, name in enumerate(self.names)})

    def checked(self, tuple values, cnp.dtype dtype):
        """The values as the kernel takes them for an x of this dtype."""
        cdef double[c.FA_MAX_PARAMETERS] parsed
        cdef Types chosen
        choose_types(&chosen, self.owner, format_of(dtype), None)
        self.parse_tuple(values, &chosen, parsed)
        return tuple([parsed[k] for k in range(self.count)])

    cdef int parse_tuple(self, tuple values, const Types *chosen, double *parsed) except -1:
        if len(values) != self.count:
            raise ValueError(f"{self.owner} takes {self.count} parameters, not {len(values)}")
        return self.parse(PySequence_Fast_ITEMS(values), chosen, parsed)

    cdef int parse(self, PyObject **values, const Types *chosen, double *parsed) except -1:
        cdef double number, previous = 0
        cdef int k, rule
        for k in range(c.FA_MAX_PARAMETERS):
            parsed[k] = 0
        for k in range(self.count):
            value, rule = <object>values[k], self.rules[k]
            if type(value) is float and not rule & (APPROXIMATION | INTEGER):
                number = value
            else:
                number = self.to_number(k, value, chosen.computing)
            if number != number:
                self.refuse(k, value, "a number")
            if rule & NON_NEGATIVE and number < 0:
                self.refuse(k, value, "positive" if rule & NONZERO else "zero or positive")
            if rule & AT_MOST_ONE and number > 1:
                self.refuse(k, value, "at most 1")
            if rule & FINITE and not isfinite(c.fa_round_to(chosen.computing, number)):
                self.refuse(k, value, "finite in the type computed in")
            if rule & NONZERO:
                if not (number and isfinite(c.fa_round_to(chosen.computing, 1 / number))):
                    self.refuse(k, value, "nonzero in the type computed in")
            if rule & UPPER and number < previous:
                self.refuse(k, value, f"at least {self.names[k - 1]}={previous}")
            previous = number
            parsed[k] = c.fa_round_to(<c.fa_format>chosen.own, number) if rule & BOUND else number
            if rule & (NON_NEGATIVE | CLAMP) and parsed[k] == 0:
                parsed[k] = 0  # back ends disagree on clamping to -0
        return 0

    cdef double to_number(self, int k, value, c.fa_format computing) except? -1:
        cdef int rule = self.rules[k]
        if rule & APPROXIMATION:
            if not isinstance(value, str) or value not in ("none", "tanh"):
                self.refuse(k, value, "'none' or 'tanh'")
            return value == "tanh"
        if value is None and rule & CLAMP:
            return INFINITY if rule & UPPER else -INFINITY
        if value is None and rule & EPSILON:
            return DBL_EPSILON if computing == c.FA_FLOAT64 else FLT_EPSILON
        if rule & INTEGER and (type(value) is bool or not isinstance(value, (int, np.integer))):
            raise TypeError(
                f"{self.owner}: {self.names[k]} must be an integer, not {described(value)}"
            )
        if type(value) is not int and not is_real_scalar(value):
            raise TypeError(
                f"{self.owner}: {self.names[k]} must be a real scalar, not {described(value)}"
            )
        try:
            return float(value)
        except OverflowError:
            return INFINITY if value > 0 else -INFINITY

    cdef int refuse(self, int k, value, str wanted) except -1:
        raise ValueError(f"{self.owner}: {self.names[k]} must be {wanted}, not {described(value)}")
