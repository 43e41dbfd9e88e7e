# How arrays lie in memory: describing them to C, ordering a new one's axes, and overlap.

cdef int BOTH_ORDERS = cnp.NPY_ARRAY_C_CONTIGUOUS | cnp.NPY_ARRAY_F_CONTIGUOUS


cdef inline bint is_array(PyObject *operand) noexcept:
    return cnp.PyArray_CheckExact(<object>operand)


cdef inline void describe(c.fa_array *view, cnp.ndarray array, int format, int rounding) noexcept:
    view.data, view.format, view.rounding = array.data, <c.fa_format>format, <c.fa_format>rounding
    view.swapped = cnp.PyArray_ISBYTESWAPPED(array)
    view.misaligned, view.reduced, view.local = not cnp.PyArray_ISALIGNED(array), False, 0


cdef inline void describe_number(c.fa_array *view, double *number, int format) noexcept:
    view.data, view.format, view.rounding = <char *>number, <c.fa_format>format, <c.fa_format>format
    view.swapped = view.misaligned = view.reduced = view.local = 0


cdef inline tuple shape_of(cnp.ndarray array):
    return c.PyArray_IntTupleFromIntp(array.ndim, array.shape)


cdef inline intptr_t size_of(cnp.ndarray array) noexcept:
    """PyArray_SIZE is a call into NumPy."""
    cdef intptr_t size = 1
    for k in range(array.ndim):
        size *= array.shape[k]
    return size


cdef inline intptr_t element_count(int ndim, const intptr_t *shape) noexcept:
    """-1 if no array could have that many."""
    cdef double rough = 1
    cdef size_t count = 1
    for k in range(ndim):
        count *= <size_t>shape[k]
        rough *= shape[k]
    return -1 if rough >= <double>PY_SSIZE_T_MAX else <intptr_t>count


cdef inline void broadcast_strides(intptr_t *strides, cnp.ndarray array, int ndim) noexcept:
    cdef int k, own
    for k in range(ndim):
        own = k - ndim + array.ndim
        strides[k] = array.strides[own] if own >= 0 and array.shape[own] != 1 else 0


cdef inline cnp.ndarray new_array(int ndim, const intptr_t *shape, int format, intptr_t *steps):
    """`steps` are its strides in elements, or NULL for C's order."""
    cdef cnp.npy_intp[c.FA_MAX_DIMS] strides
    cdef PyObject *dtype = PySequence_Fast_ITEMS(DTYPES)[format]
    for k in range(ndim if steps else 0):
        strides[k] = steps[k] * (<cnp.dtype>dtype).itemsize
    Py_INCREF(<object>dtype)
    return <cnp.ndarray>c.PyArray_NewFromDescr(
        &c.PyArray_Type, <cnp.PyArray_Descr *>dtype, ndim, <cnp.npy_intp *>shape,
        &strides[0] if steps else NULL, NULL, 0, NULL,
    )


cdef int votes_inside(int axis, int other, const intptr_t **strides, int count) noexcept:
    """1 if each array that steps along both axes has the first further inside, -1 if any has not,
    and 0 if none has a say."""
    cdef int verdict = 0
    for k in range(count):
        if strides[k][axis] and strides[k][other]:
            if distance(strides[k][axis]) >= distance(strides[k][other]):
                return -1
            verdict = 1
    return verdict


cdef bint follow_memory(
    intptr_t *steps, int ndim, const intptr_t *shape, const intptr_t **strides, int count
) noexcept:
    """The steps that a ufunc gives the result of arrays with these strides. False if that is C's
    order."""
    cdef int[c.FA_MAX_DIMS] outward
    cdef int k, place, axis, verdict
    cdef bint moved = False
    for k in range(ndim):
        axis, place = ndim - 1 - k, k
        for j in range(k - 1, -1, -1):
            verdict = votes_inside(axis, outward[j], strides, count)
            if verdict < 0:
                break
            place = j if verdict else place
        for j in range(k, place, -1):
            outward[j] = outward[j - 1]
        outward[place], moved = axis, moved or place < k
    cdef size_t step = 1
    for k in range(ndim):
        steps[outward[k]] = <intptr_t>step
        step *= <size_t>shape[outward[k]]
    return moved


cdef inline intptr_t distance(intptr_t stride) noexcept:
    return -stride if stride < 0 else stride


cdef inline (char *, char *) bounds_of(cnp.ndarray array) noexcept:
    cdef char *low = array.data
    cdef char *high = array.data + cnp.PyArray_ITEMSIZE(array)
    for k in range(array.ndim):
        if not array.shape[k]:
            return array.data, array.data
        if array.strides[k] < 0:
            low += array.strides[k] * (array.shape[k] - 1)
        else:
            high += array.strides[k] * (array.shape[k] - 1)
    return low, high


cdef inline bint may_overlap(cnp.ndarray first, cnp.ndarray second) except -1:
    """NumPy is asked only about those that are interleaved in some unusual way."""
    cdef (char *, char *) a = bounds_of(first), b = bounds_of(second)
    if a[1] <= b[0] or b[1] <= a[0] or a[0] == a[1] or b[0] == b[1]:
        return False
    if cnp.PyArray_FLAGS(first) & BOTH_ORDERS and cnp.PyArray_FLAGS(second) & BOTH_ORDERS:
        return True
    # As with two columns: modulo what divides all the strides, each has bytes of its own.
    cdef intptr_t period = common_period(second, common_period(first, 0))
    cdef intptr_t gap = (second.data - first.data) % period if period else 0
    if cnp.PyArray_ITEMSIZE(first) <= gap <= period - cnp.PyArray_ITEMSIZE(second):
        return False
    return np.may_share_memory(first, second, 1000)


cdef intptr_t common_period(cnp.ndarray array, intptr_t period) noexcept:
    """The greatest common divisor of this and the strides."""
    cdef intptr_t other
    for k in range(array.ndim):
        other = distance(array.strides[k]) if array.shape[k] > 1 else 0
        while other:
            period, other = other, period % other
    return period


cpdef bint has_own_places(cnp.ndarray array) noexcept:
    """True if each axis steps over all that the finer ones span, as in any slice of an array."""
    cdef intptr_t span
    if cnp.PyArray_FLAGS(array) & BOTH_ORDERS:
        return True
    for k in range(array.ndim):
        span = cnp.PyArray_ITEMSIZE(array)
        for j in range(array.ndim):
            if j != k and distance(array.strides[j]) <= distance(array.strides[k]):
                span += distance(array.strides[j]) * (array.shape[j] - 1)
        if array.shape[k] > 1 and distance(array.strides[k]) < span:
            return False
    return True


cdef inline bint coincide(
    cnp.ndarray array, const intptr_t *strides, cnp.ndarray out, const intptr_t *out_strides,
    int ndim,
) noexcept:
    """Whether each element of `out` is the other's own, as a walk with these strides meets them.
    Such an `out` may be written as the other is read."""
    if array.data != out.data or cnp.PyArray_ITEMSIZE(array) != cnp.PyArray_ITEMSIZE(out):
        return False
    for k in range(ndim):
        if strides[k] != out_strides[k]:
            return False
    return has_own_places(out)


cpdef bint can_write_while_reading(cnp.ndarray out, cnp.ndarray array) except -1:
    """For an elementwise walk over out's shape."""
    cdef intptr_t[2][c.FA_MAX_DIMS] strides
    broadcast_strides(strides[0], array, out.ndim)
    broadcast_strides(strides[1], out, out.ndim)
    if array.ndim <= out.ndim and coincide(array, strides[0], out, strides[1], out.ndim):
        return True
    return not may_overlap(array, out)
