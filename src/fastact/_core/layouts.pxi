# Arrays in any layout. NumPy's iterator broadcasts them, and copies an `out` that overlaps an
# input.


cdef inline void describe(c.fa_array *view, cnp.ndarray array, int format, int rounding) noexcept:
    view.data, view.format, view.rounding = array.data, <c.fa_format>format, <c.fa_format>rounding
    view.swapped = cnp.PyArray_ISBYTESWAPPED(array)
    view.misaligned, view.reduced = not cnp.PyArray_ISALIGNED(array), False


cdef inline tuple shape_of(cnp.ndarray array):
    return c.PyArray_IntTupleFromIntp(array.ndim, array.shape)


cdef inline intptr_t size_of(cnp.ndarray array) noexcept:
    """PyArray_SIZE is a call into NumPy."""
    cdef intptr_t size = 1
    for k in range(array.ndim):
        size *= array.shape[k]
    return size


cdef inline bint has_shape(cnp.ndarray array, tuple shape) except -1:
    if array.ndim != len(shape):
        return False
    for k in range(array.ndim):
        if array.shape[k] != <Py_ssize_t>shape[k]:
            return False
    return True


cdef inline cnp.ndarray reshaped(cnp.ndarray array, tuple shape):
    """A view, since a Geometry only adds or drops 1s, or splits an axis."""
    return array if has_shape(array, shape) else cnp.PyArray_Reshape(array, shape)


cdef inline cnp.ndarray new_array(int ndim, cnp.npy_intp *shape, int format, bint fortran):
    cdef PyObject *dtype = PySequence_Fast_ITEMS(DTYPES)[format]
    Py_INCREF(<object>dtype)
    return <cnp.ndarray>c.PyArray_NewFromDescr(
        &c.PyArray_Type, <cnp.PyArray_Descr *>dtype, ndim, shape, NULL, NULL, fortran, NULL
    )


cdef cnp.ndarray new_in_order_of(cnp.ndarray array, int format, tuple shape):
    cdef cnp.npy_intp[c.FA_MAX_DIMS] extents
    if not cnp.PyArray_IS_C_CONTIGUOUS(array):
        return np.empty_like(array, DTYPES[format], shape=shape)
    for k in range(len(shape)):
        extents[k] = shape[k]
    return new_array(len(shape), extents, format, False)


cdef bint is_same_but_for_ones(cnp.ndarray array, cnp.ndarray out) noexcept:
    """Whether it is `out` itself, once broadcast. The iterator would not see that if they differ in
    their axes of length 1."""
    cdef int k, extra = out.ndim - array.ndim
    if array.data != out.data or extra < 0 or not cnp.PyArray_EquivArrTypes(array, out):
        return False
    for k in range(out.ndim):
        if out.shape[k] != (array.shape[k - extra] if k >= extra else 1):
            return False
        if out.shape[k] > 1 and out.strides[k] != array.strides[k - extra]:
            return False
    return True


cdef object run_on_any_layout(Function f, Job *job, PyObject **arguments):
    cdef int k, j
    cdef list arrays = []  # the operands, then the outputs; None if absent, or yet to allocate
    for k in range(f.operand_count):
        operand = <object>job.operands[k]
        arrays.append(as_array(job.numbers[k]) if is_number(operand) else operand)
    shapes = tuple([None if array is None else shape_of(array) for array in arrays])
    axis, keepdims = as_axis(f.name, <object>arguments[AXIS]), bool(<object>arguments[KEEPDIMS])
    cdef tuple entering, targets, results, reduced, axes
    entering, targets, results, reduced, axes = f.geometry_of(shapes, axis, keepdims)
    for k in range(f.operand_count):
        if f.roles[k] == TARGET:
            ignored = <object>arguments[PARAMETERS + 1]
            check_classes(f.name, arrays[k], shapes[0][axes[0]], job.parameters[1], ignored)
        if arrays[k] is not None:
            arrays[k] = reshaped(arrays[k], entering[k])

    cdef bint elementwise = f.row_kernel == c.FA_NONE and not f.halves
    for k in range(f.output_count):
        if job.outs[k] != <PyObject *>None and (f.row_kernel != c.FA_NONE or reduced[k]):
            check_own_places(f.name, <cnp.ndarray>job.outs[k])
    for k in range(f.output_count):
        out = <object>job.outs[k]
        if out is not None:
            if not is_float(format_of((<cnp.ndarray>out).descr)):
                return through_a_copy(f, job, arguments)
            if has_shape(out, results[k]):
                out = reshaped(out, targets[k])
            elif not elementwise or f.returns_tuple or reduced[k]:
                return through_a_copy(f, job, arguments)
            else:
                f.helpers.check_fits(f.name, "the result", results[k], "out", out.shape)
            for j in range(f.operand_count):
                if arrays[j] is not None and is_same_but_for_ones(arrays[j], out):
                    arrays[j] = out
        elif (not elementwise or f.gradient_of[k] != c.FA_NONE) and not is_absent(f, job, k):
            like = arrays[max(f.gradient_of[k], 0)]
            out = new_in_order_of(like, output_format(f, job, k), targets[k])
        arrays.append(out)
    if job.where:
        arrays.append(<object>job.where)
        f.helpers.check_fits(f.name, "where", (<object>job.where).shape, "out", out.shape)
    if f.returns_tuple and arguments[OUT] != <PyObject *>None:
        f.helpers.check_apart(f.name, <object>arguments[OUT])

    iterate_and_execute(f, job, arrays, reduced, axes)
    outputs = arrays[f.operand_count:]
    for k in range(f.output_count):
        if job.outs[k] == <PyObject *>None and outputs[k] is not None:
            outputs[k] = reshaped(outputs[k], results[k])
    return finished(f, job.outs, outputs)


cdef c.NpyIter *new_iterator(Function f, const Job *job, list arrays, tuple reduced) except NULL:
    """An `out` is opened for reading too, so that its copy starts with its values. Writing that
    back is then harmless where `where` is False, or if the call fails."""
    cdef cnp.PyArrayObject *operands[MAX_ARRAYS]
    cdef cnp.PyArray_Descr *dtypes[MAX_ARRAYS]
    cdef cnp.npy_uint32[MAX_ARRAYS] usage
    cdef int k, output, count = 0
    for k in range(len(arrays)):
        output = k - f.operand_count
        operands[count], dtypes[count] = <cnp.PyArrayObject *>arrays[k], NULL
        usage[count] = c.NPY_ITER_READONLY | c.NPY_ITER_OVERLAP_ASSUME_ELEMENTWISE
        if arrays[k] is None:
            if output < 0 or is_absent(f, job, output):
                continue
            operands[count], usage[count] = NULL, c.NPY_ITER_WRITEONLY | c.NPY_ITER_ALLOCATE
            dtypes[count] = <cnp.PyArray_Descr *>DTYPES[output_format(f, job, output)]
        elif 0 <= output < f.output_count:
            usage[count] = c.NPY_ITER_READWRITE
            # A row op may write a weight's gradient while it has inputs still to read.
            if not (reduced[output] or output and f.row_kernel != c.FA_NONE):
                usage[count] |= c.NPY_ITER_OVERLAP_ASSUME_ELEMENTWISE
        count += 1
    return c.iterate(
        count,
        operands,
        c.NPY_ITER_MULTI_INDEX | c.NPY_ITER_ZEROSIZE_OK | c.NPY_ITER_REDUCE_OK
        | c.NPY_ITER_COPY_IF_OVERLAP | c.NPY_ITER_DONT_NEGATE_STRIDES,
        cnp.NPY_KEEPORDER,
        cnp.NPY_NO_CASTING,
        usage,
        dtypes,
    )


cdef int iterate_and_execute(
    Function f, Job *job, list arrays, tuple reduced, tuple axes
) except -1:
    """Only the iterator's description is used. The C library walks, so that threads can."""
    cdef c.NpyIter *iterator = new_iterator(f, job, arrays, reduced)
    cdef cnp.PyArrayObject **iterated = c.NpyIter_GetOperandArray(iterator)
    cdef cnp.npy_intp count = c.NpyIter_GetIterSize(iterator)
    cdef int ndim = c.NpyIter_GetNDim(iterator), k, axis, output, column = 0
    cdef intptr_t *shape = NULL
    cdef intptr_t *strides
    cdef c.fa_array *view = job.arrays
    cdef cnp.ndarray array
    try:
        if count < 0:
            raise ValueError(f"{f.name}: the operands broadcast to too many elements")
        shape = strides = <intptr_t *>allocate((len(arrays) + 1) * ndim * sizeof(intptr_t))
        c.NpyIter_GetShape(iterator, <cnp.npy_intp *>shape)
        job.call.ndim, job.call.shape, job.call.where, job.call.row_axes = ndim, shape, NULL, 0
        for axis in axes:
            job.call.row_axes |= <uint64_t>1 << axis
            if f.halves:
                shape[axis] = 1
        for k in range(len(arrays)):
            output = k - f.operand_count
            if arrays[k] is None and (output < 0 or is_absent(f, job, output)):
                view.data, view = NULL, view + 1
                continue
            array = <cnp.ndarray>iterated[column]
            if output < 0:
                describe(view, array, job.formats[k], job.formats[k])
            elif output < f.output_count:
                describe(view, array, format_of(array.descr), output_format(f, job, output))
                view.reduced, arrays[k] = reduced[output], array
                if view.reduced and not count:
                    array.fill(f._op.of_nothing)
            else:
                describe(view, array, c.FA_BOOL, c.FA_BOOL)
                job.call.where = view
            strides += ndim
            for axis in range(ndim if count else 0):
                strides[axis] = c.NpyIter_GetAxisStrideArray(iterator, axis)[column]
            view.strides = strides
            view, column = view + 1, column + 1
            if f.halves and count and (k == 0 or output >= 0 and f.gradient_of[output] == 0):
                view[0] = (view - 1)[0]
                view.data += strides[<int>axes[0]]
                view += 1
        if count:
            execute(f, job, count)
    finally:
        PyMem_Free(shape)
        c.NpyIter_Deallocate(iterator)
    return 0
