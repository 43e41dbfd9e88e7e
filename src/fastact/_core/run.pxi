# The one path from a call's arguments to the C library, for every op and every gradient.

cdef enum:
    NOT_WORTH_THE_GIL = 1_000_000  # picoseconds of work; handing it over takes about as long

cdef struct Job:
    # The operands, the outputs, and `where` if there is one. An operand is an ndarray, a Python
    # number or None, and an output None until it is allocated.
    PyObject *given[MAX_ARRAYS]
    int array_count
    PyObject **outs  # as the caller gave them
    PyObject *where  # an ndarray or NULL
    Types types
    int[MAX_OPERANDS] formats
    double[MAX_OPERANDS] numbers  # of the operands that are Python numbers
    double[c.FA_MAX_PARAMETERS] parameters
    const c.fa_program *program  # NULL for a row op
    bint mask_is_idle  # of a row op
    bint is_in_c_order  # as all the operands are
    c.fa_call call
    c.fa_array[MAX_ARRAYS] arrays
    intptr_t[MAX_ARRAYS][c.FA_MAX_DIMS] strides

cdef tuple NO_OUTS = (None,) * MAX_OUTPUTS
cdef double[c.FA_MAX_PARAMETERS] NO_PARAMETERS


cdef object run(Function f, PyObject **arguments):
    """The mode is set here, since parameters are rounded and containers cast on the way."""
    cdef uint32_t mode = c.fa_enter_default_mode()
    try:
        return run_in_default_mode(f, arguments)
    finally:
        c.fa_restore_mode(mode)


cdef inline object run_in_default_mode(Function f, PyObject **arguments):
    cdef PyObject **outs = outs_in(f, arguments)
    cdef PyObject **operands = arguments + OPERANDS
    cdef int k
    cdef list converted = None  # keeps alive what `arguments` comes to point to
    cdef bint plain = True, is_recorded = False
    for k in range(f.output_count):
        plain &= outs[k] == <PyObject *>None or is_array(outs[k])
    for k in range(f.operand_count):
        operand = <object>operands[k]
        if cnp.PyArray_CheckExact(operand) or is_number(operand) and f.roles[k] != TARGET:
            continue
        if operand is None:
            if f.defaults[OPERANDS + k] is not None:
                raise TypeError(f"{f.name}: {list(f._op.operands)[k]} must be an array, not None")
        elif is_unlabelled(operand) or is_number(operand):
            array = np.array(operand) if is_number(operand) else as_array(operand)
            if f.roles[k] == TARGET and not array.size:  # [] has no dtype of its own
                array = array.astype(int)
            converted = [array] if converted is None else [*converted, array]
            operands[k] = <PyObject *>array
        else:
            plain, is_recorded = False, is_recorded or type(operand) is StandIn
    if is_recorded or type(<object>outs[0]) is StandIn:
        result = record_call(f, arguments, <object>outs[0])
        if result is not None:
            return result
    where = <object>arguments[WHERE]
    if where is not True:
        where = checked_where(f, where, outs)
        arguments[WHERE] = <PyObject *>where
        plain &= cnp.PyArray_CheckExact(where)
    if f.delegate is not None:
        return f.delegate(*[<object>arguments[f.places[k]] for k in range(len(f.keywords))])
    if not plain:
        return finished(f, outs, f.helpers.unwrap(f.call_record(arguments, outs)))
    if isinstance(<object>arguments[ACTIVATION], FusedCall):
        return finished(f, outs, fusion.call_around_fused(f.call_record(arguments, outs)))
    return run_plain(f, arguments, outs)


cdef object run_plain(Function f, PyObject **arguments, PyObject **outs):
    cdef Job job
    cdef int k
    job.outs, job.array_count, job.where = outs, f.operand_count + f.output_count, NULL
    for k in range(job.array_count):
        job.given[k] = arguments[OPERANDS + k] if k < f.operand_count else outs[k - f.operand_count]
    if <object>arguments[WHERE] is not True:
        job.where = job.given[job.array_count] = arguments[WHERE]
        job.array_count += 1

    read_operands(f, &job, <object>arguments[DTYPE])
    cdef Program program = read_parameters(f, &job.types, job.parameters, arguments)
    job.call.computing, job.call.parameters = job.types.computing, job.parameters
    job.program, job.mask_is_idle = NULL, False
    if program is not None:
        job.program, job.call.numbers = &program.program, program.numbers
    elif f.operand_count > 1:
        second = <object>job.given[1]
        if f.surveys_mask and cnp.PyArray_CheckExact(second):
            job.mask_is_idle = check_mask(f.name, <cnp.ndarray>second) == c.FA_ZEROS
        elif f.roles[1] == WEIGHT and second is not None and may_be_lengths(&job, second):
            check_weight(f.name, second, np.shape(<object>job.given[0]))
    for k in range(f.output_count):
        if outs[k] != <PyObject *>None:
            check_given_out(f, &job, k)
    return run_on_arrays(f, &job, arguments)


cdef inline bint may_be_lengths(const Job *job, weight) noexcept:
    return type(weight) is int or not is_float(job.formats[1])


cdef inline PyObject **outs_in(Function f, PyObject **arguments) except NULL:
    """As with a ufunc, a lone `out` may come in a tuple."""
    out = <object>arguments[OUT]
    if not (f.returns_tuple or type(out) is tuple):
        return arguments + OUT
    if out is None:
        return PySequence_Fast_ITEMS(NO_OUTS)
    if type(out) is not tuple or len(out) != f.output_count:
        raise TypeError(f"{f.name}: out must be a tuple of {f.output_count}, one for each result")
    return PySequence_Fast_ITEMS(out)


cdef bint is_unlabelled(value, int depth=0) except -1:
    """What needs no library's adapter to become an ndarray."""
    if type(value) is not list and type(value) is not tuple:
        return isinstance(value, cnp.generic)
    for item in value if depth < c.FA_MAX_DIMS else ():
        if not (is_number(item) or is_array(<PyObject *>item) or is_unlabelled(item, depth + 1)):
            return False
    return True


cdef object checked_where(Function f, where, PyObject **outs):
    for k in range(f.output_count):
        if outs[k] == <PyObject *>None:
            raise ValueError(f"{f.name}: where= needs out=, to hold the entries that it skips")
    if where is None or is_number(where) or is_unlabelled(where):
        return np.asarray(where, bool)
    if cnp.PyArray_CheckExact(where) and where.dtype != bool:
        raise TypeError(f"{f.name}: where must hold bools, not {where.dtype}")
    return where


cdef inline int read_operands(Function f, Job *job, dtype) except -1:
    cdef int k, promoted = UNSUPPORTED
    cdef bint has_numbers = False
    for k in range(f.operand_count):
        operand = <object>job.given[k]
        if operand is None:
            continue
        if not cnp.PyArray_CheckExact(operand):
            if f.roles[k] == MASK and type(operand) is not float:
                operand_format(f.name, np.dtype(type(operand)), MASK)
                operand = 0.0 if operand else -INFINITY
            job.formats[k], job.numbers[k], has_numbers = c.FA_FLOAT64, operand, True
            continue
        job.formats[k] = format_of((<cnp.ndarray>operand).descr)
        if not is_float(job.formats[k]) or f.roles[k] == TARGET:
            job.formats[k] = operand_format(f.name, (<cnp.ndarray>operand).descr, f.roles[k])
        if f.roles[k] == DATA:
            promoted = job.formats[k] if promoted < 0 else promote(promoted, job.formats[k])
    choose_types(&job.types, f.name, promoted, dtype)
    for k in range(f.operand_count if has_numbers else 0):
        if is_weak(f, job, k):
            job.numbers[k] = c.fa_round_to(<c.fa_format>job.types.wider, job.numbers[k])
    return 0


cdef inline bint is_weak(Function f, const Job *job, int operand) noexcept:
    return f.roles[operand] == DATA and is_number(<object>job.given[operand])


cdef inline bint is_absent(Function f, const Job *job, int output) noexcept:
    """Whether it is the gradient of an operand that was not given."""
    cdef int operand = f.gradient_of[output]
    return operand != c.FA_NONE and job.given[operand] == <PyObject *>None


cdef inline int output_format(Function f, const Job *job, int output) noexcept:
    cdef int operand = f.gradient_of[output]
    if operand == c.FA_NONE or is_weak(f, job, operand):
        return job.types.result
    return as_float(job.formats[operand])


cdef inline Program read_parameters(
    Function f, const Types *types, double *parameters, PyObject **arguments
):
    """Also finds the program, which depends on the activation. A row op has none."""
    cdef Function activation
    cdef Program program
    if arguments[ACTIVATION] == <PyObject *>None:
        f._rules.parse(arguments + PARAMETERS, types, parameters)
        if f.program is None and f.row_kernel == c.FA_NONE:
            f.program = f.programs.setdefault(None, f.helpers.program_of(f._op, None))
        return f.program
    given = <object>arguments[ACTIVATION]
    known = f.unaries.get(given) if type(given) is str or type(given) is Function else None
    activation, values = known or f.helpers.unary_of(f.name, given)
    activation._rules.parse_tuple(values, types, parameters)
    program = activation.programs.get(f)
    if program is None:
        program = activation.programs[f] = f.helpers.program_of(f._op, activation._op)
    return program


cdef inline int check_given_out(Function f, const Job *job, int output) except -1:
    if is_absent(f, job, output):
        name = list(f._op.operands)[f.gradient_of[output]]
        raise ValueError(f"{f.name}: out[{output}] must be None, since there is no {name}")
    cdef cnp.ndarray out = <cnp.ndarray>job.outs[output]
    cdef int result = output_format(f, job, output)
    if format_of(out.descr) != result or not cnp.PyArray_ISWRITEABLE(out):
        check_out(f.name, DTYPES[result], out)
    return 0


def check_out(str op, result, cnp.ndarray out):
    """Whether a result of this dtype may be written there."""
    if not cnp.PyArray_ISWRITEABLE(out):
        raise ValueError(f"{op}: out is read-only")
    check_cast(op, result, out.descr)


cdef object through_a_copy(Function f, Job *job, PyObject **arguments):
    """For an `out` that the ufunc rules allow but no kernel can fill: a complex one, say, or one
    that overlaps an operand."""
    return finished(f, job.outs, f.helpers.through_a_copy(f.call_record(arguments, job.outs)))


cdef inline int execute(Function f, Job *job, size_t count) except -1:
    job.call.arrays, job.call.row_outputs = job.arrays, f.output_count
    if not job.program and job.mask_is_idle:
        job.arrays[1].data, job.parameters[<int>c.FA_HAD_MASK] = NULL, 1
    if not compute(&job.call, job.program, f.row_kernel, count):
        raise MemoryError(f"{f.name}: no memory for the working space")
    return 0


cdef inline bint compute(
    const c.fa_call *call, const c.fa_program *program, int row_kernel, size_t count
) noexcept:
    cdef size_t cost = program.cost if program else c.fa_row_info[row_kernel].cost
    if count < NOT_WORTH_THE_GIL and count * cost < NOT_WORTH_THE_GIL:
        return c.fa_run_program(program, call) if program else c.fa_run_rows(row_kernel, call)
    with nogil:
        return c.fa_run_program(program, call) if program else c.fa_run_rows(row_kernel, call)


cdef object finished(Function f, PyObject **outs, results):
    if not f.returns_tuple:
        return as_result(outs[0], results[0])
    return tuple([as_result(outs[k], results[k]) for k in range(f.output_count)])


cdef inline object as_result(PyObject *out, result):
    if out != <PyObject *>None:
        return <object>out
    if cnp.PyArray_CheckExact(result) and not (<cnp.ndarray>result).ndim:
        return c.PyArray_Scalar((<cnp.ndarray>result).data, (<cnp.ndarray>result).descr, NULL)
    return result
