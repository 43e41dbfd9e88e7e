# Laying a call's arrays out for C, by the answer of _calls/shapes.py.
#
# That answer depends only on which lengths are 0, 1 or equal to one another. So it is kept by this
# pattern, in which a length stands as its place among the call's distinct lengths.

cdef enum:
    ABSENT = 255  # in place of an array's number of axes
    NO_AXIS = -1
    ARRAY_BYTES = 1 + 2 * 64  # in a pattern, at most


cdef struct Pattern:
    intptr_t[2 + MAX_ARRAYS * 64] lengths
    int length_count, size
    uint8_t[MAX_ARRAYS * ARRAY_BYTES + 128] text


cdef struct Shape:
    int ndim
    uint16_t[c.FA_MAX_DIMS] lengths  # as places in a Pattern


@cython.final
@cython.no_gc
cdef class Layout(Cached):
    cdef Shape walk  # the shape in which the arrays meet
    cdef uint64_t row_axes
    cdef int8_t[MAX_ARRAYS][c.FA_MAX_DIMS] own_axes  # for each array, by the walk's axis
    cdef Shape[MAX_OUTPUTS] results
    cdef bint[MAX_OUTPUTS] reduced
    cdef bint outs_fit  # if not, one is larger than a result that cannot be repeated as it is made


cdef inline int place_of(Pattern *pattern, intptr_t length) noexcept:
    cdef int place = 0
    pattern.lengths[pattern.length_count] = length
    while pattern.lengths[place] != length:
        place += 1
    pattern.length_count += place == pattern.length_count
    return place


cdef inline void write_byte(Pattern *pattern, int byte) noexcept:
    pattern.text[pattern.size] = <uint8_t>byte
    pattern.size += 1


cdef inline void write_shape(Pattern *pattern, PyObject *array) noexcept:
    if not is_array(array):
        write_byte(pattern, ABSENT if array == <PyObject *>None else 0)
        return
    write_byte(pattern, (<cnp.ndarray>array).ndim)
    for k in range((<cnp.ndarray>array).ndim):
        place = place_of(pattern, (<cnp.ndarray>array).shape[k])
        if place >= 128:
            write_byte(pattern, 128 + place // 128)
        write_byte(pattern, place % 128)


cdef inline int write_axis(Pattern *pattern, axis) except -1:
    """Whatever lies beyond any array's axes is written alike. shapes.py refuses it."""
    write_byte(pattern, 0 if axis is None else 1 if type(axis) is int else 2)
    if type(axis) is int:
        write_axis_number(pattern, axis)
    elif axis is not None:
        write_byte(pattern, min(len(<tuple>axis), 65))
        for one in (<tuple>axis)[:65]:
            write_axis_number(pattern, one)
    return 0


cdef inline void write_axis_number(Pattern *pattern, axis) noexcept:
    cdef int overflow = 0
    cdef long number = 100 if axis is ... else c.PyLong_AsLongAndOverflow(axis, &overflow)
    write_byte(pattern, 101 if overflow or axis is not ... and not -64 <= number < 64 else number)


cdef inline Layout layout_of(Function f, Job *job, Pattern *pattern, axis, bint keepdims):
    pattern.lengths[0], pattern.lengths[1], pattern.length_count, pattern.size = 0, 1, 2, 0
    write_byte(pattern, job.array_count)
    for k in range(job.array_count):
        write_shape(pattern, job.given[k])
    write_axis(pattern, axis)
    write_byte(pattern, keepdims)
    memset(pattern.text + pattern.size, 0, 8)
    pattern.size = (pattern.size + 7) & ~7
    found = f.layouts.get(pattern.text, pattern.size)
    return <Layout>found if found is not None else new_layout(f, job, pattern, axis, keepdims)


cdef int set_shape(Shape *shape, Pattern *pattern, lengths) except -1:
    shape.ndim = len(lengths)
    for k, length in enumerate(lengths):
        shape.lengths[k] = place_of(pattern, length)
    return 0


cdef Layout new_layout(Function f, Job *job, Pattern *pattern, axis, bint keepdims):
    shapes = [None if a is None else np.shape(a) for a in tuple_of(job.given, job.array_count)]
    walk = f.helpers.walk_of(f._op, shapes, axis, keepdims)
    cdef Layout layout = Layout.__new__(Layout)
    set_shape(&layout.walk, pattern, walk.shape)
    layout.row_axes, layout.outs_fit = sum([1 << axis for axis in walk.row_axes]), walk.outs_fit
    for k, own_axes in enumerate(walk.own_axes):
        for j, own in enumerate(own_axes):
            layout.own_axes[k][j] = NO_AXIS if own is None else own
    for k in range(f.output_count):
        set_shape(&layout.results[k], pattern, walk.results[k] or ())
        layout.reduced[k] = walk.reduced[k]
    return f.layouts.put((<char *>pattern.text)[:pattern.size], layout)


cdef inline void lay_out(Job *job, Layout layout, int k, int format, int rounding) noexcept:
    cdef cnp.ndarray array = <cnp.ndarray>job.given[k]
    describe(&job.arrays[k], array, format, rounding)
    for axis in range(layout.walk.ndim):
        own = layout.own_axes[k][axis]
        job.strides[k][axis] = 0 if own == NO_AXIS else array.strides[own]


cdef inline void lay_out_number(Job *job, int k, double *number, int format) noexcept:
    describe_number(&job.arrays[k], number, format)
    for axis in range(job.call.ndim):
        job.strides[k][axis] = 0


cdef inline cnp.ndarray new_result(Function f, Job *job, Layout layout, Pattern *pattern, int k):
    """In the memory order of the operand that it is like, or else of them all."""
    cdef intptr_t[c.FA_MAX_DIMS] shape, steps
    cdef intptr_t[MAX_OPERANDS][c.FA_MAX_DIMS] votes
    cdef const intptr_t *voters[MAX_OPERANDS]
    cdef int j, axis, count = 0, ndim = layout.results[k].ndim, format = output_format(f, job, k)
    cdef int leader
    for axis in range(ndim):
        shape[axis] = pattern.lengths[layout.results[k].lengths[axis]]
    if ndim < 2 or job.is_in_c_order:
        return new_array(ndim, shape, format, NULL)
    leader = 0 if f.row_kernel != c.FA_NONE and f.gradient_of[k] == c.FA_NONE else f.gradient_of[k]
    for j in range(f.operand_count):
        if is_array(job.given[j]) and leader in (j, c.FA_NONE):
            memset(votes[count], 0, ndim * sizeof(intptr_t))
            for axis in range(layout.walk.ndim):
                own = layout.own_axes[f.operand_count + k][axis]
                if own != NO_AXIS:
                    votes[count][own] = job.strides[j][axis]
            voters[count] = votes[count]
            count += 1
    follow_memory(steps, ndim, shape, voters, count)
    return new_array(ndim, shape, format, steps)


cdef inline bint can_write_directly(Function f, Job *job, Layout layout, int output) except -1:
    """A sum, and a row op's weight's gradient, are written while there are inputs still to read."""
    cdef int k = f.operand_count + output
    cdef cnp.ndarray out = <cnp.ndarray>job.given[k]
    cdef bint in_step = not (layout.reduced[output] or output and f.row_kernel != c.FA_NONE)
    if f.row_kernel != c.FA_NONE or layout.reduced[output]:
        check_own_places(f.name, out)
    if not (layout.outs_fit and is_float(format_of(out.descr))):
        return False
    lay_out(job, layout, k, format_of(out.descr), output_format(f, job, output))
    for j in range(job.array_count):
        if j == k or not is_array(job.given[j]):
            continue
        if in_step and j < f.operand_count and coincide(
            <cnp.ndarray>job.given[j], job.strides[j], out, job.strides[k], layout.walk.ndim
        ):
            continue
        if may_overlap(<cnp.ndarray>job.given[j], out):
            return False
    return True


cdef inline object run_on_arrays(Function f, Job *job, PyObject **arguments):
    cdef Pattern pattern
    cdef int format = 0
    cdef intptr_t[c.FA_MAX_DIMS] shape
    cdef double scalar  # a lone scalar result needs no array
    cdef int k, place
    axis = as_axis(f.name, <object>arguments[AXIS])
    cdef Layout layout = layout_of(f, job, &pattern, axis, <object>arguments[KEEPDIMS])
    for k in range(layout.walk.ndim):
        shape[k] = pattern.lengths[layout.walk.lengths[k]]
    cdef intptr_t count = element_count(layout.walk.ndim, shape)
    if count < 0:
        raise ValueError(f"{f.name}: the operands broadcast to too many elements")
    job.call.ndim, job.call.shape, job.call.row_axes = layout.walk.ndim, shape, layout.row_axes
    job.call.where, job.is_in_c_order = NULL, True

    for k in range(job.array_count):
        job.arrays[k].data, job.arrays[k].strides, job.arrays[k].local = NULL, job.strides[k], 0
    for k in range(f.operand_count):
        if is_array(job.given[k]):
            lay_out(job, layout, k, job.formats[k], job.formats[k])
            job.is_in_c_order &= cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>job.given[k])
        elif job.given[k] != <PyObject *>None:
            lay_out_number(job, k, &job.numbers[k], c.FA_FLOAT64)
        if f.roles[k] == TARGET:
            ignored = <object>arguments[PARAMETERS + 1]
            classes = shape[(<object>layout.row_axes).bit_length() - 1]
            check_classes(f.name, <cnp.ndarray>job.given[k], classes, job.parameters[1], ignored)
    if job.where:
        lay_out(job, layout, job.array_count - 1, c.FA_BOOL, c.FA_BOOL)
        job.call.where = &job.arrays[job.array_count - 1]
    cdef bint directly = True
    for k in range(f.output_count):
        if job.outs[k] != <PyObject *>None:
            directly &= can_write_directly(f, job, layout, k)
    if not directly:
        return through_a_copy(f, job, arguments)

    result, results = None, [] if f.returns_tuple else None
    for k in range(f.output_count):
        place, format, result = f.operand_count + k, output_format(f, job, k), <object>job.outs[k]
        if result is None and not (layout.results[k].ndim or f.returns_tuple) and count:
            lay_out_number(job, place, &scalar, format)
        elif result is None and not is_absent(f, job, k):
            result = new_result(f, job, layout, &pattern, k)
            job.given[place] = <PyObject *>result
            lay_out(job, layout, place, format, format)
        job.arrays[place].reduced = layout.reduced[k]
        if layout.reduced[k] and not count:
            result.fill(f._op.of_nothing)
        if f.returns_tuple:
            results.append(result)
    if count:
        execute(f, job, count)
    if f.returns_tuple:
        return finished(f, job.outs, results)
    if result is None:
        return c.PyArray_Scalar(&scalar, <cnp.dtype>DTYPES[format], NULL)
    return as_result(job.outs[0], result)


cdef inline object run_one_block(Function f, PyObject *x, PyObject *out):
    """`f(x)` or `f(x, out=x)` on a block of floats, or the same into a block of its own. This, the
    commonest call, has nothing to decide, and takes half the time. None for any other."""
    if not is_array(x) or not (<cnp.ndarray>x).ndim:
        return None
    cdef cnp.ndarray array = <cnp.ndarray>x, result
    cdef int format = format_of(array.descr)
    cdef intptr_t count = size_of(array), size = cnp.PyArray_ITEMSIZE(array)
    if not (is_float(format) and count and cnp.PyArray_FLAGS(array) & BOTH_ORDERS):
        return None
    if not out and cnp.PyArray_IS_C_CONTIGUOUS(array):
        result = new_array(array.ndim, <intptr_t *>array.shape, format, NULL)
    elif not out:
        result = cnp.PyArray_EMPTY(array.ndim, array.shape, array.descr.type_num, True)
    elif is_array(out) and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>out) and (
        out == x or is_alike_and_apart(array, <cnp.ndarray>out)
    ):
        result = <cnp.ndarray>out
    else:
        return None
    cdef Job job
    describe(&job.arrays[0], array, format, format)
    describe(&job.arrays[1], result, format, format)
    job.arrays[0].strides = job.arrays[1].strides = &size
    job.call.ndim, job.call.shape, job.call.where = 1, &count, NULL
    job.call.computing, job.call.parameters = computing_format(format), f.default_parameters[format]
    job.program, job.call.numbers = &f.program.program, f.program.numbers
    cdef uint32_t mode = c.fa_enter_default_mode()
    try:
        execute(f, &job, count)
    finally:
        c.fa_restore_mode(mode)
    return result


cdef inline bint is_alike_and_apart(cnp.ndarray x, cnp.ndarray out) except -1:
    if cnp.PyArray_DESCR(x) != cnp.PyArray_DESCR(out) or x.ndim != out.ndim:
        return False
    for k in range(x.ndim):
        if x.shape[k] != out.shape[k] or x.strides[k] != out.strides[k]:
            return False
    return not may_overlap(x, out)
