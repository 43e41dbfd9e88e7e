# The shortcut for contiguous arrays. It takes only calls that leave nothing to decide about shapes
# or overlaps, and makes them several times as quick as setting an iterator up would.

cdef int BOTH_ORDERS = cnp.NPY_ARRAY_C_CONTIGUOUS | cnp.NPY_ARRAY_F_CONTIGUOUS

cdef enum Extent:
    MISFIT
    SCALAR
    ROW  # as long as the last axis
    WHOLE

cdef struct Blocks:
    PyObject *leader  # an operand of the whole shape; NULL if all are scalars
    int orders  # the flags of the memory orders in which all the arrays are one block
    bint by_rows
    Extent[c.FA_MAX_INPUTS] extents  # of the operands


cdef inline bint is_array(PyObject *operand) noexcept:
    return cnp.PyArray_CheckExact(<object>operand)


cdef inline int ndim_of(PyObject *operand) noexcept:
    return (<cnp.ndarray>operand).ndim if is_array(operand) else 0


cdef inline Extent extent_of(PyObject *array, Blocks *blocks) noexcept:
    cdef int ndim = ndim_of(array)
    if not ndim:
        return SCALAR
    if not blocks.leader:
        return MISFIT
    blocks.orders &= cnp.PyArray_FLAGS(<cnp.ndarray>array)
    if array == blocks.leader:
        return WHOLE
    cdef cnp.npy_intp *shape = (<cnp.ndarray>blocks.leader).shape
    cdef int last = (<cnp.ndarray>blocks.leader).ndim - 1
    if ndim == last + 1:
        differs = memcmp((<cnp.ndarray>array).shape, shape, ndim * sizeof(shape[0]))
        return MISFIT if differs else WHOLE
    blocks.by_rows = True
    return ROW if ndim == 1 and (<cnp.ndarray>array).shape[0] == shape[last] else MISFIT


cdef inline intptr_t bytes_of(cnp.ndarray array) noexcept:
    return size_of(array) * cnp.PyArray_ITEMSIZE(array)


cdef inline bint are_apart(PyObject *first, PyObject *second) noexcept:
    if not is_array(first):
        return True
    cdef char *a = (<cnp.ndarray>first).data
    cdef char *b = (<cnp.ndarray>second).data
    return a + bytes_of(<cnp.ndarray>first) <= b or b + bytes_of(<cnp.ndarray>second) <= a


cdef inline bint coincide(PyObject *first, PyObject *second) noexcept:
    """For two blocks of one shape and order."""
    return first == second or (<cnp.ndarray>first).data == (<cnp.ndarray>second).data and (
        cnp.PyArray_ITEMSIZE(<cnp.ndarray>first) == cnp.PyArray_ITEMSIZE(<cnp.ndarray>second)
    )


cdef inline bint are_blocks(Function f, const Job *job, axis, Blocks *blocks) noexcept:
    """Whether each operand is a scalar, a row or whole, and each `out` is whole and either an
    input itself or apart from it. A row op must run along the last axis."""
    cdef int k, j, most = 0
    cdef PyObject *out
    blocks.leader, blocks.by_rows = NULL, f.row_kernel != c.FA_NONE
    blocks.orders = BOTH_ORDERS
    for k in range(f.operand_count):
        if f.roles[k] == DATA and ndim_of(job.operands[k]) > most:
            blocks.leader, most = job.operands[k], ndim_of(job.operands[k])
    if job.where or not (is_last(axis, most) if blocks.by_rows else axis is None):
        return False
    if not (most if blocks.by_rows else f.keeps_shapes) or f.has_row_operands:
        return False
    for k in range(f.operand_count):
        blocks.extents[k] = extent_of(job.operands[k], blocks)
        if blocks.extents[k] == MISFIT:
            return False
    cdef Extent whole = WHOLE if most else SCALAR
    for k in range(f.output_count):
        out = job.outs[k]
        if f.gradient_of[k] != c.FA_NONE and blocks.extents[f.gradient_of[k]] != whole:
            if blocks.extents[f.gradient_of[k]] != ROW or not f.returns_tuple or is_array(out):
                return False
        if out == <PyObject *>None:
            continue
        if f.reduces or k and f.row_kernel != c.FA_NONE or extent_of(out, blocks) != whole:
            return False
        for j in range(f.operand_count):
            if not (blocks.extents[j] == WHOLE and coincide(job.operands[j], out)):
                if not are_apart(job.operands[j], out):
                    return False
        for j in range(k):
            if not are_apart(job.outs[j], out):
                return False
    if blocks.by_rows:
        blocks.orders &= cnp.NPY_ARRAY_C_CONTIGUOUS
    return blocks.orders and (not most or size_of(<cnp.ndarray>blocks.leader))


cdef inline bint is_last(axis, int ndim) noexcept:
    cdef int overflow
    return type(axis) is int and c.PyLong_AsLongAndOverflow(axis, &overflow) in (-1, ndim - 1) and (
        not overflow
    )


cdef inline object run_on_blocks(Function f, Job *job, const Blocks *blocks, keepdims):
    cdef intptr_t[2] shape  # how many rows, and their length
    cdef intptr_t[MAX_ARRAYS][2] strides
    cdef cnp.npy_intp[c.FA_MAX_DIMS] extents  # of a result
    cdef double scalar  # a lone scalar result needs no array
    cdef c.fa_array *view
    cdef int k, format, ndim = 0
    cdef intptr_t size
    cdef bint of_a_row  # the gradient of a ROW
    shape[0] = shape[1] = 1
    if blocks.leader:
        ndim = (<cnp.ndarray>blocks.leader).ndim
        for k in range(ndim):
            extents[k] = (<cnp.ndarray>blocks.leader).shape[k]
            shape[not blocks.by_rows or k == ndim - 1] *= extents[k]
    if f.reduces:
        extents[ndim - 1] = 1
        ndim -= not keepdims

    for k in range(f.operand_count):
        view, size = &job.arrays[k], sizeof(double)
        if job.operands[k] == <PyObject *>None:
            view.data = NULL
            continue
        if is_array(job.operands[k]):
            describe(view, <cnp.ndarray>job.operands[k], job.formats[k], job.formats[k])
            size = cnp.PyArray_ITEMSIZE(<cnp.ndarray>job.operands[k])
        else:
            describe_number(view, &job.numbers[k], c.FA_FLOAT64)
        strides[k][0] = size * shape[1] if blocks.extents[k] == WHOLE else 0
        strides[k][1] = size if blocks.extents[k] != SCALAR or not blocks.leader else 0
        view.strides = &strides[k][shape[0] == 1]

    cdef cnp.ndarray array = None
    results = [] if f.returns_tuple else None
    for k in range(f.output_count):
        view, format = &job.arrays[f.operand_count + k], output_format(f, job, k)
        of_a_row = f.gradient_of[k] != c.FA_NONE and blocks.extents[f.gradient_of[k]] == ROW
        if job.outs[k] != <PyObject *>None:
            array = <cnp.ndarray>job.outs[k]
        elif of_a_row:
            array = new_array(1, <cnp.npy_intp *>&shape[1], format, False)
        elif ndim or f.returns_tuple:
            array = new_array(ndim, extents, format, not blocks.orders & cnp.NPY_ARRAY_C_CONTIGUOUS)
        if array is None:
            describe_number(view, &scalar, format)
            size = (<cnp.dtype>DTYPES[format]).itemsize
        else:
            describe(view, array, format_of(array.descr), format)
            size = cnp.PyArray_ITEMSIZE(array)
        strides[f.operand_count + k][0] = 0 if of_a_row else size if f.reduces else size * shape[1]
        strides[f.operand_count + k][1] = size
        view.strides = &strides[f.operand_count + k][shape[0] == 1]
        view.reduced = f.reduces or of_a_row and shape[0] > 1
        if f.returns_tuple:
            results.append(array)

    job.call.ndim, job.call.shape = 1 + (shape[0] > 1), &shape[shape[0] == 1]
    job.call.where, job.call.row_axes = NULL, 1 << (job.call.ndim - 1)
    execute(f, job, shape[0] * shape[1])
    if f.returns_tuple:
        return finished(f, job.outs, results)
    if array is None:
        return c.PyArray_Scalar(&scalar, <cnp.dtype>DTYPES[output_format(f, job, 0)], NULL)
    return array


cdef inline object run_one_block(Function f, PyObject *x, PyObject *out):
    """`f(x)` or `f(x, out=...)` on a block of floats, with no other argument to read. This, the
    commonest call, then takes half the time. None for any other."""
    if not ndim_of(x) or f.program.program.number_count:
        return None
    cdef Blocks blocks
    blocks.leader, blocks.orders = x, cnp.PyArray_FLAGS(<cnp.ndarray>x) & BOTH_ORDERS
    if out and not (
        extent_of(out, &blocks) == WHOLE
        and cnp.PyArray_DESCR(<cnp.ndarray>out) == cnp.PyArray_DESCR(<cnp.ndarray>x)
        and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>out)
        and (coincide(x, out) or are_apart(x, out))
    ):
        return None
    cdef int format = format_of((<cnp.ndarray>x).descr)
    cdef intptr_t count = size_of(<cnp.ndarray>x), size = cnp.PyArray_ITEMSIZE(<cnp.ndarray>x)
    if not (is_float(format) and count and blocks.orders):
        return None
    cdef bint fortran = not blocks.orders & cnp.NPY_ARRAY_C_CONTIGUOUS
    cdef cnp.ndarray result = (
        <cnp.ndarray>out if out else new_array(ndim_of(x), (<cnp.ndarray>x).shape, format, fortran)
    )
    cdef Job job
    describe(&job.arrays[0], <cnp.ndarray>x, format, format)
    describe(&job.arrays[1], result, format, format)
    job.arrays[0].strides = job.arrays[1].strides = &size
    job.call.ndim, job.call.shape, job.call.where = 1, &count, NULL
    job.call.computing, job.call.parameters = computing_format(format), f.default_parameters[format]
    job.program = &f.program.program
    cdef uint32_t mode = c.fa_enter_default_mode()
    try:
        execute(f, &job, count)
    finally:
        c.fa_restore_mode(mode)
    return result


cdef inline void describe_number(c.fa_array *view, double *number, int format) noexcept:
    view.data, view.format, view.rounding = <char *>number, <c.fa_format>format, <c.fa_format>format
    view.swapped = view.misaligned = view.reduced = False
