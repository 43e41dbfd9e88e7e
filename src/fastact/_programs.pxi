# Elementwise work: chains of kernels, and the quick ways to run them.


@cython.final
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

    def run(self, Parameters rules, tuple values, tuple inputs, out, cnp.dtype dtype=None):
        """Return the result, or None unless the operands are plain and their shapes fit.

        The result has the dtype given, else the one that all the inputs must then share.
        """
        return self.run_on(rules, values, PySequence_Fast_ITEMS(inputs), out, dtype)

    cdef run_on(self, Parameters rules, tuple values, PyObject **inputs, out, cnp.dtype dtype):
        cdef int count = self.program.input_count, k
        cdef int format = plain_format(<object>inputs[0]) if dtype is None else format_of(dtype)
        cdef double[c.FA_MAX_PARAMETERS] parameters
        if not is_float(format) or not accepts_output(out, format):
            return None
        cdef bint flat = True
        for k in range(count):
            if plain_format(<object>inputs[k]) != format:
                if dtype is None or not computes_with(plain_format(<object>inputs[k]), format):
                    return None
                flat = False
        rules.parse(values, <c.fa_format>format, parameters)

        cdef cnp.ndarray result = <cnp.ndarray>inputs[0] if out is None else <cnp.ndarray>out
        for k in range(count):
            flat = flat and pairs_off(<cnp.ndarray>inputs[k], result)
        if flat:
            result = empty_like(result) if out is None else result
            self.run_flat(parameters, inputs, result, <c.fa_format>format)
        else:
            arrays = tuple([<object>inputs[k] for k in range(count)])
            dtype = result.descr if dtype is None else dtype
            result = self.run_aligned(parameters, arrays, out, dtype)
        return result[()] if out is None and result is not None and result.ndim == 0 else result

    cdef void run_flat(
        self, double *parameters, PyObject **inputs, cnp.ndarray out, c.fa_format format
    ) noexcept:
        cdef size_t count = cnp.PyArray_SIZE(out)
        cdef char *blocks[c.FA_MAX_INPUTS]
        cdef char *results = out.data
        for k in range(self.program.input_count):
            blocks[k] = (<cnp.ndarray>inputs[k]).data
        if count < c.FA_BRIEF:  # quicker than handing the GIL over
            c.fa_map_flat(&self.program, parameters, blocks, results, format, count)
        else:
            with nogil:
                c.fa_map_flat(&self.program, parameters, blocks, results, format, count)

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
        cdef PyObject *array = <PyObject *>x
        result = None
        if where is True:
            result = self.program.run_on(self.rules, values, &array, out, None)
        return self.general(x, out, where, values) if result is None else result


def with_shortcut(function, Program program, Parameters rules, tuple defaults):
    """`function`, except that a plain call with default parameters enters no Python frame, which
    would take longer than all else that a small call does."""

    def call(x=function, /, *parameters, out=None, **named):
        cdef PyObject *array = <PyObject *>x
        if x is function:  # no x was given
            return function(out=out, **named)
        result = None if parameters or named else program.run_on(rules, defaults, &array, out, None)
        return function(x, *parameters, out=out, **named) if result is None else result

    return call
