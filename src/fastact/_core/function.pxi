# The callable form of an Op: its record as C values, and the binding of its arguments.

# Where each argument of a call stands, whatever the signature. The parameters and the operands
# follow the order of the Op.
cdef enum:
    OUT, WHERE, DTYPE, AXIS, KEEPDIMS, ACTIVATION, PARAMETERS
    OPERANDS = PARAMETERS + 3  # FA_MAX_PARAMETERS, which Cython cannot add to
    MAX_OPERANDS = 4
    MAX_OUTPUTS = 3
    MAX_ARRAYS = MAX_OPERANDS + MAX_OUTPUTS + 1  # with `where`
    MAX_ARGUMENTS = OPERANDS + MAX_OPERANDS

cdef dict OPTIONS = dict(
    out=None, where=True, dtype=None, axis=None, keepdims=False, activation=None
)
cdef object REQUIRED = object(), OUT_KEYWORD = sys.intern("out")
cdef void *VECTORCALL = <void *>vectorcall


@cython.final
cdef class Function:
    """An op of fastact.

    What is too rare or too slow to be worth C is left to `helpers`, which fastact._calls provides.
    """

    cdef void *vectorcall
    cdef dict __dict__
    cdef object __weakref__
    cdef readonly object _op
    cdef readonly Parameters _rules
    cdef object helpers, reduced_form, delegate
    cdef dict unaries
    cdef Cache layouts

    cdef str name
    cdef tuple keywords  # those of the signature, with None for a positional-only argument
    cdef list defaults  # by place
    cdef int[MAX_ARGUMENTS] places  # by position in the signature
    cdef int positional_count, operand_count, output_count
    cdef Role[MAX_OPERANDS] roles
    cdef int[MAX_OUTPUTS] gradient_of  # by output: an operand, or FA_NONE
    cdef bint returns_tuple, keeps_shapes, surveys_mask, can_be_recorded
    cdef int row_kernel  # FA_NONE for an elementwise op

    cdef bint is_unary
    cdef double[4][c.FA_MAX_PARAMETERS] default_parameters  # by format of x
    cdef Program program  # with no activation; built on first use
    cdef dict programs  # with this op as the activation, by the Function that applies it

    def __init__(self, op, helpers, reduced_form):
        """`reduced_form` is what __reduce__ returns."""
        if len(op.operands) > MAX_OPERANDS or op.output_count > MAX_OUTPUTS:
            raise ValueError(f"{op.name} has too many arrays")
        self._op, self.name, self._rules = op, op.name, Parameters(op.name, op.parameters)
        self.helpers, self.reduced_form, self.programs = helpers, reduced_form, {}
        self.unaries, self.layouts, self.delegate = helpers.UNARIES, Cache(4096), op.delegate
        self.operand_count, self.output_count = len(op.operands), op.output_count
        self.returns_tuple, self.keeps_shapes = op.returns_tuple, op.keeps_shapes
        self.can_be_recorded = op.can_be_recorded
        self.surveys_mask = MASK in op.operands.values() and not op.trusts_mask
        self.row_kernel = ROW_KERNELS[op.kernel] if op.on_rows else c.FA_NONE
        for k, role in enumerate(op.operands.values()):
            self.roles[k] = role
        for k in range(self.output_count):
            self.gradient_of[k] = op.gradients_of[k] if op.gradients_of else c.FA_NONE

        places = {name: k for k, name in enumerate(OPTIONS)}
        places |= {name: PARAMETERS + k for k, name in enumerate(op.parameters)}
        places |= {name: OPERANDS + k for k, name in enumerate(op.operands)}
        self.defaults = [*OPTIONS.values(), *[None] * c.FA_MAX_PARAMETERS]
        self.defaults += [REQUIRED] * self.operand_count
        declared = op.signature.parameters.values()
        for k, p in enumerate(declared):
            self.places[k] = places[p.name]
            self.defaults[places[p.name]] = REQUIRED if p.default is p.empty else p.default
            self.positional_count += p.kind != p.KEYWORD_ONLY
        self.keywords = tuple(
            [None if p.kind == p.POSITIONAL_ONLY else sys.intern(p.name) for p in declared]
        )
        self.is_unary = op.is_unary and "out" in self.keywords
        cdef Types chosen
        for k in range(c.FA_FLOAT64 + 1 if self.is_unary else 0):
            choose_types(&chosen, self.name, k, None)
            self._rules.parse_tuple(op.defaults, &chosen, self.default_parameters[k])
        self.vectorcall = VECTORCALL

    def __call__(self, *positional, **named):
        return c.PyVectorcall_Call(self, positional, named)

    def __get__(self, instance, owner):
        """Like a ufunc it does not bind. With this method, `inspect` takes it for a routine."""
        return self

    def __reduce__(self):
        return self.reduced_form

    def __repr__(self):
        return f"<function fastact.{self.name}>"

    def _like(self, op, reduced_form):
        return Function(op, self.helpers, reduced_form)

    def _run(self, tuple operands, tuple outs, where, dtype, axis, keepdims, activation,
             tuple parameters):
        """A call whose arguments are already sorted. The results are always a tuple."""
        if len(operands) != self.operand_count or len(outs) != self.output_count:
            raise ValueError(f"{self.name}: the wrong number of arrays")
        out = outs if self.returns_tuple else outs[0]
        arguments = [out, where, dtype, axis, keepdims, activation, *parameters]
        arguments += [None] * (OPERANDS - len(arguments)) + list(operands)
        cdef PyObject *borrowed[MAX_ARGUMENTS]
        memcpy(borrowed, PySequence_Fast_ITEMS(arguments), len(arguments) * sizeof(PyObject *))
        results = run(self, borrowed)
        return results if self.returns_tuple else (results,)

    cdef object call_record(self, PyObject **arguments, PyObject **outs):
        """The reverse of _run."""
        return self.helpers.Call(
            self,
            tuple_of(arguments + OPERANDS, self.operand_count),
            tuple_of(outs, self.output_count),
            *tuple_of(arguments + WHERE, PARAMETERS - WHERE),
            tuple_of(arguments + PARAMETERS, self._rules.count),
        )

    cdef inline int position_of(self, PyObject *keyword) except -2:
        cdef Py_ssize_t k
        cdef PyObject **keywords = PySequence_Fast_ITEMS(self.keywords)
        for k in range(len(self.keywords)):
            if keywords[k] == keyword:
                return k
        return self.keywords.index(<object>keyword) if <object>keyword in self.keywords else -1

    cdef inline bint bind(
        self, PyObject **arguments, PyObject **given, Py_ssize_t count, PyObject *keywords
    ) except -1:
        """False if the arguments do not fit the signature."""
        cdef Py_ssize_t k, position
        cdef PyObject **defaults = PySequence_Fast_ITEMS(self.defaults)
        if count > self.positional_count:
            return False
        memcpy(arguments, defaults, OPERANDS * sizeof(PyObject *))
        for k in range(OPERANDS, OPERANDS + self.operand_count):
            arguments[k] = defaults[k]
        for k in range(count):
            arguments[self.places[k]] = given[k]
        for k in range(len(<tuple>keywords) if keywords else 0):
            position = self.position_of(PySequence_Fast_ITEMS(<tuple>keywords)[k])
            if position < count:
                return False
            arguments[self.places[position]] = given[count + k]
        for k in range(count, self.positional_count):
            if arguments[self.places[k]] == <PyObject *>REQUIRED:
                return False
        return True


cdef tuple tuple_of(PyObject **items, Py_ssize_t count):
    return tuple([<object>items[k] for k in range(count)])


cdef object vectorcall(Function function, PyObject **given, size_t flags, PyObject *keywords):
    cdef PyObject *arguments[MAX_ARGUMENTS]
    result = None
    cdef Py_ssize_t count = c.PyVectorcall_NARGS(flags)
    if function.is_unary and count == 1 and function.program is not None:
        if not keywords:
            result = run_one_block(function, given[0], NULL)
        elif len(<tuple>keywords) == 1 and (<tuple>keywords)[0] is OUT_KEYWORD:
            result = run_one_block(function, given[0], given[1])
        if result is not None:
            return result
    if not function.bind(arguments, given, count, keywords):
        raise function.helpers.binding_error(
            function._op, tuple_of(given, count), <tuple>keywords if keywords else ()
        )
    if not (count and OUT < function.places[count - 1] < OPERANDS and is_array(given[count - 1])):
        return run(function, arguments)
    try:
        return run(function, arguments)
    except (TypeError, ValueError) as error:
        function.helpers.suggest_out(error)
        raise


cdef Function blank = Function.__new__(Function)
c.enable_vectorcall(blank, &blank.vectorcall)
