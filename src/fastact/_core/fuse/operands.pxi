# Going through the arguments of an operation that may be handed over.


cdef object INERT_CLASSES = (numbers.Number, np.generic, np.dtype, str, bytes, slice, type)


cpdef bint is_inert(value) except -1:
    """Whether it neither keeps an array nor has memory that one could share."""
    if is_number(value) or value is None or value is ... or isinstance(value, cnp.generic):
        return True
    if type(value) is StandIn or cnp.PyArray_CheckExact(value):
        return False
    return type(value) is slice or type(value) is str or issubclass(type(value), INERT_CLASSES)


cdef inline bint is_nest(value) except -1:
    cls = type(value)
    return cls is tuple or cls is list or cls is dict or (
        isinstance(value, tuple) and hasattr(cls, "_make")
    )


@cython.final
cdef class Operands:
    """What is not inert among some values, and in their tuples, lists and dicts."""

    cdef readonly list stand_ins, others
    cdef readonly list tapes  # the open ones. A gradient's is first, as what leaves it is lost.

    def __init__(self, *values):
        self.stand_ins, self.others, self.tapes = [], [], []
        self.add(values, 0)

    cdef int add(self, value, int depth) except -1:
        if type(value) is StandIn:
            self.stand_ins.append(value)
            self.add_tape((<StandIn>value)._tape)
        elif is_nest(value) and depth < c.FA_MAX_DIMS:
            for item in value.values() if type(value) is dict else value:
                self.add(item, depth + 1)
        elif not is_inert(value):
            self.others.append(value)
        return 0

    cpdef add_tape(self, Tape tape):
        if tape.page is not None and tape not in self.tapes:
            self.tapes.insert(0 if tape.journal is not None else len(self.tapes), tape)

    @property
    def tape(self):
        return self.tapes[0] if self.tapes else None


cpdef object mapped(change, value, int depth=0):
    """A tuple, list or dict is made anew only if an item changes."""
    if not is_nest(value) or depth >= c.FA_MAX_DIMS:
        return change(value)
    cdef list items = []
    cdef bint has_changed = False
    for item in value.values() if type(value) is dict else value:
        new = item if is_number(item) or item is None else mapped(change, item, depth + 1)
        has_changed |= new is not item
        items.append(new)
    if not has_changed:
        return value
    cls = type(value)
    if cls is tuple or cls is list:
        return cls(items)
    return dict(zip(value, items)) if cls is dict else cls._make(items)


cpdef object real(value):
    """What the undecorated function would have in its place. A stand-in must have been computed."""
    if type(value) is StandIn:
        return (<StandIn>value).value()
    if cnp.PyArray_CheckExact(value) or is_inert(value):
        return value
    return value._fastact_real() if fusion.is_visitor(value) else value
