# The call of a fused function: stand-ins in, arrays out.

CALL_KEYWORDS = frozenset(["out", "where", "dtype"])

cdef enum:
    MOST_QUICK_ARGUMENTS = 16

cdef void *FUSED_VECTORCALL = <void *>call_fused


cdef class FusedCall:
    """The part of fastact._fusion.Fused that every call goes through."""

    cdef void *vectorcall
    cdef readonly object _body, _name
    cdef readonly frozenset _call_keywords  # those of out, where and dtype that are not the body's
    cdef readonly bint _is_strict

    def __init__(self, body, name, call_keywords=CALL_KEYWORDS, is_strict=False):
        self._body, self._name, self._call_keywords = body, name, call_keywords
        self._is_strict, self.vectorcall = is_strict, FUSED_VECTORCALL
        c.enable_vectorcall(self, &self.vectorcall)

    def __call__(self, *positional, **named):
        return self._call(positional, named, None)

    cpdef _call(self, tuple positional, dict named, watcher):
        for value in (*positional, *named.values()):
            if is_of_open_tape(value):
                return fusion.run_with_options(value._tape, self, positional, named, is_nested=True)
        cdef Tape tape = Tape()
        tape.watcher = watcher
        try:
            result = fusion.run_with_options(tape, self, positional, named, is_nested=False)
        finally:
            finish(tape)
        result = released(tape, result)
        if has_survivors(tape):
            return fusion.without_survivors(tape, result, positional, named)
        return result


cdef inline bint is_of_open_tape(value) noexcept:
    return type(value) is StandIn and (<StandIn>value)._tape.page is not None


cdef inline bint has_survivors(Tape tape) noexcept:
    """Each stand-in and each visitor refers to it, and so does the call."""
    return c.Py_REFCNT(<PyObject *>tape) > 1


cdef object call_fused(FusedCall f, PyObject **given, size_t flags, PyObject *keywords):
    """What `_call` does, more quickly, if the call has no option but an ndarray as `out`."""
    cdef Py_ssize_t k, count = c.PyVectorcall_NARGS(flags)
    cdef tuple names = <tuple>keywords if keywords else ()
    cdef Py_ssize_t total = count + len(names)
    cdef bint has_out = total == count + 1 and names[0] is OUT_KEYWORD and (
        is_array(given[count]) and OUT_KEYWORD in f._call_keywords
    )
    cdef bint is_quick = not f._is_strict and total <= MOST_QUICK_ARGUMENTS and (
        has_out or not names or f._call_keywords.isdisjoint(names)
    )
    for k in range(total):
        is_quick &= not is_of_open_tape(<object>given[k])
    if not is_quick:
        named = dict(zip(names, tuple_of(given + count, len(names))))
        return f._call(tuple_of(given, count), named, None)

    cdef Tape tape = Tape.__new__(Tape)
    tape.page = blank_page()
    try:
        if has_out:
            result = run_into(tape, f, given, count, <cnp.ndarray>given[count])
        else:
            result = run_body(tape, f._body, given, count, total, keywords)
    finally:
        finish(tape)
    result = released(tape, result)
    if has_survivors(tape):
        return fusion.without_survivors(tape, result, tuple_of(given, total))
    return result


cdef object run_body(
    Tape tape, body, PyObject **given, Py_ssize_t count, Py_ssize_t total, PyObject *keywords
):
    cdef PyObject *stand_ins[MOST_QUICK_ARGUMENTS]
    cdef Py_ssize_t made = 0
    stand_ins[0] = NULL
    try:
        while made < total:
            value = entered(tape, <object>given[made], False)
            Py_INCREF(value)
            stand_ins[made] = <PyObject *>value
            made += 1
        return c.PyObject_Vectorcall(body, stand_ins, count, keywords)
    finally:
        for k in range(made):
            Py_XDECREF(stand_ins[k])


cdef object run_into(Tape tape, FusedCall f, PyObject **given, Py_ssize_t count, cnp.ndarray out):
    cdef int format = format_of(out.descr)
    result = run_body(tape, f._body, given, count, count, NULL)
    if type(result) is StandIn and (<StandIn>result).format == format:
        if cast(tape, result, format, tape.argument(out), None, False) is not None:
            return out
    box, result = [result], None
    return fusion.deliver(tape, f._name, box, out, True, None, is_nested=False)


cpdef object entered(Tape tape, value, bint is_nested):
    """An argument as the body gets it. The body of an outer call can still reach an ndarray."""
    if cnp.PyArray_CheckExact(value):
        is_taken = not is_nested and can_stand_in_for(value)
        return tape.argument(<cnp.ndarray>value) if is_taken else value
    if is_number(value) or value is None or type(value) is FLOAT64_SCALAR:
        return value
    adapter = fusion.adapter_for(type(value))
    return value if adapter is None else adapter(tape, value)


cpdef finish(Tape tape):
    try:
        if tape.visitors is not None:
            tape.visitors.leave()
    finally:
        tape.close()


cdef object released(Tape tape, result):
    """With values in place of the stand-ins that are easy to find."""
    if type(result) is StandIn and (<StandIn>result)._tape is tape:
        return (<StandIn>result).value()
    if type(result) is tuple:
        for item in <tuple>result:
            if type(item) is StandIn:
                return tuple([released(tape, item) for item in <tuple>result])
    return result


cpdef bint holds_only_numbers(value, int depth=0) except -1:
    if type(value) is not list and type(value) is not tuple:
        return is_number(value) or isinstance(value, cnp.number)
    for item in value if depth < c.FA_MAX_DIMS else [None]:
        if not holds_only_numbers(item, depth + 1):
            return False
    return True
