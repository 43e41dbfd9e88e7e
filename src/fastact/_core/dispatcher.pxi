# The entry of a fused function: from its arguments to the trace that serves them.


@cython.final
cdef class Dispatcher:
    cdef object tracer, traced, floats, bools

    def __init__(self, tracer, marks):
        self.tracer, self.traced = tracer, tracer.traced
        self.floats, self.bools = marks.FLOATS, marks.BOOLS

    def call(self, tuple positional, dict named):
        return self.dispatch(False, None, positional, named)

    def gradient(self, dy, tuple positional, dict named):
        return self.dispatch(True, dy, positional, named)

    cdef object dispatch(self, bint gradient, dy, tuple positional, dict named):
        cdef dict own = named
        out, where, dtype = None, True, None
        if named:
            own = named.copy()
            out = own.pop("out", None)
            if not gradient:
                where, dtype = own.pop("where", True), own.pop("dtype", None)
        cdef tuple values = positional + tuple(own.values()) if own else positional

        cdef list key = [gradient, tuple(own) if own else ()]
        for value in values:
            if cnp.PyArray_CheckExact(value) and is_float(format_of((<cnp.ndarray>value).descr)):
                key.append(self.floats)
            elif cnp.PyArray_CheckExact(value) and cnp.PyArray_ISBOOL(<cnp.ndarray>value):
                key.append(self.bools)
            elif type(value) is float and value or type(value) is int or type(value) is str:
                key.append(value)
            elif self.tracer.is_placeholder(value):
                return self.tracer.inline(gradient, positional, named)
            else:
                key.append(self.tracer.mark_of(value))
        cdef Function f
        cdef tuple places
        f, places, dy_is_tuple = self.traced(*key)

        cdef PyObject *arguments[MAX_ARGUMENTS]
        cdef Py_ssize_t k, count = len(places)
        memcpy(arguments, PySequence_Fast_ITEMS(f.defaults), OPERANDS * sizeof(PyObject *))
        arguments[OUT], arguments[DTYPE] = <PyObject *>out, <PyObject *>dtype
        arguments[WHERE] = <PyObject *>where
        for k in range(count):
            arguments[OPERANDS + k] = <PyObject *>values[<Py_ssize_t>places[k]]
        cdef tuple dys = ()
        if gradient and not dy_is_tuple:
            dys = (dy,)
        elif gradient:
            if not isinstance(dy, tuple) or len(dy) != f.operand_count - count:
                wanted = f"a tuple of {f.operand_count - count}, one for each result"
                raise TypeError(f"{f.name}: dy must be {wanted}")
            dys = tuple(dy)
        if count + len(dys) != f.operand_count:
            raise AssertionError("an operand would be left unset")
        for k in range(len(dys)):
            arguments[OPERANDS + count + k] = <PyObject *>dys[k]
        return run(f, arguments)
