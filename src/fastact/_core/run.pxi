# The one path from a call's arguments to the C library: forward, gradient, fused or by rows.

cdef enum:
    MAX_ARRAYS = 65  # inputs, outputs and `where`
    NOT_WORTH_THE_GIL = 1_000_000  # picoseconds of work; handing it over takes about as long

cdef struct Job:
    PyObject **operands  # each an ndarray, a Python number or None
    PyObject **outs  # each an ndarray or None
    PyObject *where  # an ndarray or NULL
    Types types
    int[c.FA_MAX_INPUTS] formats  # of the operands
    double[c.FA_MAX_INPUTS] numbers  # of those that are Python numbers
    double[c.FA_MAX_PARAMETERS] parameters
    const c.fa_program *program  # NULL for a row op
    bint mask_is_idle  # of a row op
    c.fa_call call
    c.fa_array[MAX_ARRAYS] arrays

cdef tuple NO_OUTS = (None,) * c.FA_MAX_OUTPUTS


cdef object run(Function f, PyObject **arguments):
    """The mode is set here, since parameters are rounded and containers cast on the way."""
    cdef uint32_t mode = c.fa_enter_default_mode()
    try:
        return run_in_default_mode(f, arguments)
    finally:
        c.fa_restore_mode(mode)


cdef inline object run_in_default_mode(Function f, PyObject **arguments):
    cdef Job job
    cdef int k
    cdef list converted = None  # keeps alive what `arguments` comes to point to
    job.operands, job.outs, job.where = arguments + OPERANDS, outs_in(f, arguments), NULL

    cdef bint plain = True
    for k in range(f.output_count):
        plain &= job.outs[k] == <PyObject *>None or cnp.PyArray_CheckExact(<object>job.outs[k])
    for k in range(f.operand_count):
        operand = <object>job.operands[k]
        if cnp.PyArray_CheckExact(operand) or is_number(operand) and f.roles[k] != TARGET:
            continue
        if operand is None:
            if f.defaults[OPERANDS + k] is not None:
                raise TypeError(f"{f.name}: {list(f._op.operands)[k]} must be an array, not None")
        elif is_unlabelled(operand) or is_number(operand):
            converted = [converted, np.array(operand) if is_number(operand) else as_array(operand)]
            if f.roles[k] == TARGET and not converted[1].size:  # [] has no dtype of its own
                converted[1] = converted[1].astype(int)
            job.operands[k] = <PyObject *>converted[1]
        else:
            plain = False
    if <object>arguments[WHERE] is not True:
        where = checked_where(f, <object>arguments[WHERE], job.outs)
        job.where = <PyObject *>where
        plain &= cnp.PyArray_CheckExact(where)
    if not plain:
        return finished(f, job.outs, f.helpers.unwrap(f.call_record(arguments, job.outs)))

    read_operands(f, &job, <object>arguments[DTYPE])
    _alive = read_parameters(f, &job, arguments)
    job.mask_is_idle = False
    if f.row_kernel != c.FA_NONE and f.operand_count > 1:
        second = <object>job.operands[1]
        if f.surveys_mask and cnp.PyArray_CheckExact(second):
            job.mask_is_idle = check_mask(f.name, <cnp.ndarray>second) == c.FA_ZEROS
        elif f.roles[1] == WEIGHT and second is not None and may_be_lengths(&job, second):
            check_weight(f.name, second, np.shape(<object>job.operands[0]))
    cdef bint storable = True
    for k in range(f.output_count):
        if job.outs[k] == <PyObject *>None:
            continue
        if is_absent(f, &job, k):
            name = list(f._op.operands)[f.gradient_of[k]]
            raise ValueError(f"{f.name}: out[{k}] must be None, since there is no {name}")
        storable &= can_store(f, &job, k)
    cdef Blocks blocks
    if storable and are_blocks(f, &job, <object>arguments[AXIS], &blocks):
        return run_on_blocks(f, &job, &blocks, <object>arguments[KEEPDIMS])
    return run_on_any_layout(f, &job, arguments)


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
        operand = <object>job.operands[k]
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
    return f.roles[operand] == DATA and is_number(<object>job.operands[operand])


cdef inline bint is_absent(Function f, const Job *job, int output) noexcept:
    """Whether it is the gradient of an operand that was not given."""
    cdef int operand = f.gradient_of[output]
    return operand != c.FA_NONE and job.operands[operand] == <PyObject *>None


cdef inline int output_format(Function f, const Job *job, int output) noexcept:
    cdef int operand = f.gradient_of[output]
    if operand == c.FA_NONE or is_weak(f, job, operand):
        return job.types.result
    return as_float(job.formats[operand])


cdef inline Program read_parameters(Function f, Job *job, PyObject **arguments):
    """Also finds the program, which depends on the activation."""
    cdef Function activation
    cdef Program program
    job.call.computing, job.call.parameters = job.types.computing, job.parameters
    if arguments[ACTIVATION] == <PyObject *>None:
        f._rules.parse(arguments + PARAMETERS, &job.types, job.parameters)
        if f.row_kernel != c.FA_NONE:
            job.program = NULL
            return None
        program = f.program
        if program is None:
            program = f.programs.setdefault(None, f.helpers.program_of(f._op, None))
            f.program = program
    else:
        given = <object>arguments[ACTIVATION]
        known = f.unaries.get(given) if type(given) is str or type(given) is Function else None
        activation, values = known or f.helpers.unary_of(f.name, given)
        activation._rules.parse_tuple(values, &job.types, job.parameters)
        program = activation.programs.get(f)
        if program is None:
            program = activation.programs[f] = f.helpers.program_of(f._op, activation._op)
    job.program = &program.program
    job.call.numbers = program.numbers_for(&job.types) if job.program.number_count else NULL
    return program


cdef inline bint can_store(Function f, const Job *job, int output) except -1:
    """Whether the C library writes this `out`'s dtype. Raises if nothing may write it."""
    cdef cnp.ndarray out = <cnp.ndarray>job.outs[output]
    cdef int format = format_of(out.descr), result = output_format(f, job, output)
    if format != result or not cnp.PyArray_ISWRITEABLE(out):
        check_out(f.name, DTYPES[result], out)
    return is_float(format)


def check_out(str op, result, cnp.ndarray out):
    """Whether a result of this dtype may be written there."""
    if not cnp.PyArray_ISWRITEABLE(out):
        raise ValueError(f"{op}: out is read-only")
    check_cast(op, result, out.descr)


cdef object through_a_copy(Function f, Job *job, PyObject **arguments):
    """For an `out` that the ufunc rules allow but no kernel can fill, such as a complex one."""
    call = f.call_record(arguments, job.outs)
    if job.where:
        call = call._replace(where=<object>job.where)
    return finished(f, job.outs, f.helpers.through_a_copy(call))


cdef int execute(Function f, Job *job, size_t count) except -1:
    cdef bint done
    cdef size_t cost = job.program.cost if job.program else c.fa_row_info[f.row_kernel].cost
    cdef int row_kernel = f.row_kernel
    job.call.arrays, job.call.row_outputs = job.arrays, f.output_count
    if not job.program and job.mask_is_idle:
        job.arrays[1].data, job.parameters[<int>c.FA_HAD_MASK] = NULL, 1
    if count < NOT_WORTH_THE_GIL and count * cost < NOT_WORTH_THE_GIL:
        done = run_in_c(job, row_kernel)
    else:
        with nogil:
            done = run_in_c(job, row_kernel)
    if not done:
        raise MemoryError(f"{f.name}: no memory for the working space")
    return 0


cdef inline bint run_in_c(const Job *job, int row_kernel) noexcept nogil:
    if job.program:
        return c.fa_run_program(job.program, &job.call)
    return c.fa_run_rows(row_kernel, &job.call)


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
