# Arguments of the right dtype and shape that are refused all the same, for what they hold or for
# how they lie in memory.


cdef inline c.fa_values values_of(cnp.ndarray array):
    cdef c.fa_values values
    cdef int format = format_of(array.descr)
    describe(&values.array, array, format, format)
    values.array.strides = <intptr_t *>array.strides
    values.ndim, values.shape = array.ndim, <intptr_t *>array.shape
    return values


cdef inline bint is_quick_to_read(cnp.ndarray array) noexcept:
    return size_of(array) < NOT_WORTH_THE_GIL // 1000  # a nanosecond for each


cpdef check_classes(str op, cnp.ndarray target, size_t count, double rounded, ignored):
    cdef c.fa_values classes = values_of(target)
    cdef uint64_t bits = PyLong_AsUnsignedLongLongMask(operator.index(ignored))
    cdef size_t index
    cdef bint found
    if is_quick_to_read(target):
        found = c.fa_find_stray_class(&classes, count, rounded, bits, &index)
    else:
        with nogil:
            found = c.fa_find_stray_class(&classes, count, rounded, bits, &index)
    if found:
        stray = int(target.flat[index])
        raise IndexError(f"{op}: target {stray} is out of bounds for {count} classes")


cpdef int check_mask(str op, cnp.ndarray mask) except -1:
    """Returns what it holds, as an fa_mask_content."""
    if not is_float(format_of(mask.descr)):
        return c.FA_TERMS
    cdef c.fa_values values = values_of(mask)
    cdef c.fa_mask_content content
    if is_quick_to_read(mask):
        content = c.fa_survey_mask(&values)
    else:
        with nogil:
            content = c.fa_survey_mask(&values)
    if content == c.FA_BOTH_FLAGS:
        raise ValueError(
            f"{op}: a mask of floats that holds only 0s and 1s is ambiguous. To keep the entries "
            "where it is 1, pass mask > 0. To add it to the logits, add it to x"
        )
    return content


cpdef check_weight(str op, weight, tuple x_shape):
    """torch's norms take the shape of a row where fastact's take the weight."""
    if type(weight) is int:
        lengths = (weight,)
    elif cnp.PyArray_CheckExact(weight) and cnp.PyArray_ISINTEGER(<cnp.ndarray>weight):
        if weight.ndim > 1 or not 0 < weight.size <= len(x_shape):
            return
        lengths = tuple(weight.ravel().tolist())
    else:
        return
    if lengths == x_shape[max(len(x_shape) - len(lengths), 0):]:
        raise TypeError(
            f"{op}: the weight {lengths} is the end of x's shape, like torch's normalized_shape. "
            "Leave it out, and name the axes with axis=. If it is a weight, give it as floats"
        )


cpdef check_own_places(str op, cnp.ndarray out):
    """Only a layout that no slice has gets its addresses listed."""
    if has_own_places(out):
        return
    axes = [(out.strides[k], out.shape[k]) for k in range(out.ndim) if out.shape[k] > 1]
    if all([stride for stride, _ in axes]):
        starts = sum(np.ix_(*[stride * np.arange(length) for stride, length in axes]))
        if np.diff(np.sort(starts, None)).min() >= cnp.PyArray_ITEMSIZE(out):
            return
    raise ValueError(f"{op}: out's elements share memory")
