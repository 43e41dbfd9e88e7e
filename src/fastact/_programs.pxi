# Elementwise work: chains of kernels, and the quick ways to run them.

cdef enum:
    BRIEF = 2048  # fewer elements than this take less time than handing the GIL over


cdef class Program:
    """A chain of kernels, written like "relu(add(x, y))". The inputs are x, y and dy, in the
    order of that list, as far as they occur. One kernel in a chain may take parameters."""

    cdef c.fa_program program
    cdef readonly str expression
    cdef readonly tuple inputs

    def __init__(self, str expression):
        words = re.findall(r"\w+", expression)
        self.expression = expression
        self.inputs = tuple([name for name in ("x", "y", "dy") if name in words])
        self.program.input_count = len(self.inputs)
        cdef c.fa_step *step = self.program.steps
        stack = []
        for word in reversed(words):
            if word in self.inputs:
                stack.append(self.inputs.index(word))
                continue
            if self.program.step_count == c.FA_MAX_STEPS:
                raise ValueError(f"too many steps in {expression}")
            step.kernel = ELEMENTWISE_KERNELS[word]
            for k in range(c.fa_elementwise_info[step.kernel].arity):
                step.arguments[k] = stack.pop()
            stack.append(c.FA_PREVIOUS)
            step += 1
            self.program.step_count += 1

    cpdef run(self, Parameters rules, tuple values, tuple inputs, out, cnp.dtype dtype=None):
        """Return the result, or None unless the operands are plain and their shapes fit.

        The result has the dtype given, else the one that all the inputs must then share.
        """
        cdef int format = plain_format(inputs[0]) if dtype is None else format_of(dtype), k
        cdef double[c.FA_MAX_PARAMETERS] parameters
        if not is_float(format) or not accepts_output(out, format):
            return None
        cdef bint uniform = True
        for k in range(self.program.input_count):
            if plain_format(inputs[k]) != format:
                if dtype is None or not computes_with(plain_format(inputs[k]), format):
                    return None
                uniform = False
        rules.parse(values, <c.fa_format>format, parameters)

        cdef cnp.ndarray first = inputs[0]
        for k in range(self.program.input_count):
            uniform = uniform and (
                pairs_off(inputs[k], out) if out is not None else
                pairs_off(inputs[k], first)
            )
        if uniform:
            result = empty_like(first) if out is None else out
            self.run_flat(parameters, inputs, result, format)
        else:
            dtype = first.descr if dtype is None else dtype
            result = self.run_aligned(parameters, inputs, out, dtype)
        if out is None and result is not None and (<cnp.ndarray>result).ndim == 0:
            return result[()]
        return result

    cdef void run_flat(
        self, double *parameters, tuple inputs, cnp.ndarray out, int format
    ) noexcept:
        cdef intptr_t count = cnp.PyArray_SIZE(out), size = cnp.PyArray_ITEMSIZE(out)
        cdef c.fa_array result = c.fa_array(out.data, <c.fa_format>format, 1, &count, &size)
        cdef c.fa_array[c.FA_MAX_INPUTS] views
        cdef int k
        for k in range(self.program.input_count):
            views[k] = result
            views[k].data = (<cnp.ndarray>inputs[k]).data
        if count < BRIEF:
            c.fa_map(&self.program, parameters, views, &result, False)
        else:
            with nogil:
                c.fa_map(&self.program, parameters, views, &result, False)

    cdef run_aligned(self, double *parameters, tuple inputs, out, cnp.dtype dtype):
        cdef Alignment operands = Alignment()
        if not operands.align(inputs, out, dtype, -1, False):
            return None
        cdef c.fa_array *result = &operands.views[self.program.input_count]
        if c.NpyIter_GetIterSize(operands.iterator):
            with nogil:
                c.fa_map(&self.program, parameters, operands.views, result, False)
        operands.finish()
        return operands.out

    def sum(self, Parameters rules, tuple values, cnp.dtype dtype, tuple inputs, cnp.ndarray out,
            bint over_trailing):
        """Fill a new `out` with sums of results. The inputs are plain and have one shape."""
        cdef double[c.FA_MAX_PARAMETERS] parameters
        cdef c.fa_array[c.FA_MAX_INPUTS] views
        cdef c.fa_array totals = view_of(out, plain_format(out))
        rules.parse(values, <c.fa_format>format_of(dtype), parameters)
        for k in range(self.program.input_count):
            views[k] = view_of(inputs[k], plain_format(inputs[k]))
        with nogil:
            c.fa_sum(&self.program, parameters, views, &totals, over_trailing)


cdef class Unary:
    """The body of a one-array function: the quick way if it can, else `general`."""

    cdef Program program
    cdef Parameters rules
    cdef object general

    def __init__(self, Program program, Parameters rules, general):
        self.program, self.rules, self.general = program, rules, general

    def call(self, x, out, where, tuple values=(), /):
        result = self.program.run(self.rules, values, (x,), out) if where is True else None
        return self.general(x, out, where, values) if result is None else result
