# Checking an op's scalar parameters, quickly enough for the smallest call.

cpdef enum Rule:
    FINITE = 1  # in the type computed in
    NONZERO = 2  # likewise, and with a finite reciprocal
    NON_NEGATIVE = 4
    BOUND = 8  # compared with x, so rounded to its dtype
    UPPER = 16  # not below the parameter before it
    CLAMP = 32  # an end of a clamp; None means no bound
    APPROXIMATION = 64  # "none" or "tanh", which reach the kernel as 0 or 1


cdef bint is_real_scalar(value) except -1:
    if isinstance(value, np.generic):
        return value.dtype.kind in "iuf" or format_of(value.dtype) != NOT_PLAIN
    return isinstance(value, numbers.Real)


@cython.final
cdef class Parameters:
    """The names of an op's parameters, each with its Rule flags."""

    cdef readonly str owner
    cdef readonly tuple names
    cdef int count
    cdef int[c.FA_MAX_PARAMETERS] rules

    def __init__(self, str owner, **rules):
        self.owner, self.names, self.count = owner, tuple(rules), len(rules)
        for k, rule in enumerate(rules.values()):
            self.rules[k] = rule

    def checked(self, tuple values, cnp.dtype dtype):
        """The values as the kernel takes them for a result of this dtype."""
        cdef double[c.FA_MAX_PARAMETERS] parsed
        self.parse(values, <c.fa_format>format_of(dtype), parsed)
        return tuple([parsed[k] for k in range(self.count)])

    cdef int parse(self, tuple values, c.fa_format format, double *parsed) except -1:
        cdef c.fa_format computing = c.FA_FLOAT64 if format == c.FA_FLOAT64 else c.FA_FLOAT32
        cdef double number, previous = 0
        cdef int k, rule
        for k in range(c.FA_MAX_PARAMETERS):
            parsed[k] = 0
        for k in range(self.count):
            value, rule = values[k], self.rules[k]
            if type(value) is float and not rule & APPROXIMATION:
                number = value
            else:
                number = self.to_number(k, value)
            if number != number:
                self.refuse(k, value, "a number")
            if rule & NON_NEGATIVE and number < 0:
                self.refuse(k, value, "positive" if rule & NONZERO else "zero or positive")
            if rule & FINITE and not isfinite(c.fa_round_to(computing, number)):
                self.refuse(k, value, "finite in the type computed in")
            if rule & NONZERO and not (number and isfinite(c.fa_round_to(computing, 1 / number))):
                self.refuse(k, value, "nonzero in the type computed in")
            if rule & UPPER and number < previous:
                self.refuse(k, value, f"at least {self.names[k - 1]}={previous}")
            previous = number
            parsed[k] = c.fa_round_to(format, number) if rule & BOUND else number
            if rule & (NON_NEGATIVE | CLAMP) and parsed[k] == 0:
                parsed[k] = 0  # back ends disagree on clamping to -0
        return 0

    cdef double to_number(self, int k, value) except? -1:
        cdef int rule = self.rules[k]
        if rule & APPROXIMATION:
            if not isinstance(value, str) or value not in ("none", "tanh"):
                self.refuse(k, value, "'none' or 'tanh'")
            return value == "tanh"
        if value is None and rule & CLAMP:
            return INFINITY if rule & UPPER else -INFINITY
        if type(value) is not int and not is_real_scalar(value):
            raise TypeError(
                f"{self.owner}: {self.names[k]} must be a real scalar, not {type(value).__name__}"
            )
        try:
            return float(value)
        except OverflowError:
            return INFINITY if value > 0 else -INFINITY

    cdef int refuse(self, int k, value, str wanted) except -1:
        raise ValueError(f"{self.owner}: {self.names[k]} must be {wanted}, not {value!r}")
