# Recognising plain arrays, and describing them to C.

cdef enum:
    NOT_PLAIN = -1

cdef int bfloat16_type_number = -1  # known only once ml_dtypes has registered it


cdef inline int format_of(cnp.dtype dtype) except -2:
    global bfloat16_type_number
    cdef int number = dtype.type_num
    if number == cnp.NPY_FLOAT32:
        return c.FA_FLOAT32
    if number == cnp.NPY_FLOAT64:
        return c.FA_FLOAT64
    if number == cnp.NPY_FLOAT16:
        return c.FA_FLOAT16
    if number == cnp.NPY_BOOL:
        return c.FA_BOOL
    if number != bfloat16_type_number and cnp.PyTypeNum_ISUSERDEF(number):
        if (<object>dtype).name == "bfloat16":
            bfloat16_type_number = number
    return c.FA_BFLOAT16 if number == bfloat16_type_number else NOT_PLAIN


cdef inline int plain_format(array) except -2:
    if not cnp.PyArray_CheckExact(array) or not cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>array):
        return NOT_PLAIN
    return format_of((<cnp.ndarray>array).descr)


cdef inline bint is_float(int format) noexcept:
    return format != NOT_PLAIN and format != c.FA_BOOL


cdef inline bint computes_with(int format, int result) noexcept:
    return is_float(format) and (format == c.FA_FLOAT64) == (result == c.FA_FLOAT64)


cdef inline bint accepts_output(out, int format) except -1:
    return out is None or plain_format(out) == format and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>out)


cdef inline cnp.ndarray empty_like(cnp.ndarray array):
    return c.PyArray_NewLikeArray(array, cnp.NPY_KEEPORDER, NULL, 0)


cdef inline c.fa_array view_of(cnp.ndarray array, int format) noexcept:
    return c.fa_array(
        array.data, <c.fa_format>format, array.ndim,
        <intptr_t *>array.shape, <intptr_t *>array.strides,
    )


cdef inline bint pairs_off(cnp.ndarray array, cnp.ndarray out) noexcept:
    """Whether two arrays are one block each, in the same order, and are the same or apart."""
    cdef int blocks = cnp.NPY_ARRAY_C_CONTIGUOUS | cnp.NPY_ARRAY_F_CONTIGUOUS
    if not cnp.PyArray_FLAGS(array) & cnp.PyArray_FLAGS(out) & blocks:
        return False
    if array is out:
        return True
    cdef intptr_t size = cnp.PyArray_NBYTES(out), gap = <intptr_t>array.data - <intptr_t>out.data
    return cnp.PyArray_SAMESHAPE(array, out) and (gap >= size or gap <= -size or gap == 0)


cdef class Alignment:
    """Inputs and an output over one index space, in memory order.

    NumPy's iterator does the broadcasting, allocates, and copies around an overlap. Only its
    description of the operands is used; the C library does the walking, so that threads can.
    """

    cdef c.NpyIter *iterator
    cdef c.fa_array[c.FA_MAX_OPERANDS] views
    cdef intptr_t[c.FA_MAX_DIMS] shape, out_shape
    cdef intptr_t[c.FA_MAX_OPERANDS][c.FA_MAX_DIMS] strides
    cdef object out

    def __dealloc__(self):
        if self.iterator:
            self.finish()

    cdef int finish(self) except -1:
        """Write back the copy of an overlapping output, if there is one."""
        cdef c.NpyIter *iterator = self.iterator
        self.iterator = NULL
        return c.NpyIter_Deallocate(iterator)

    cdef bint align(self, tuple inputs, out, cnp.dtype dtype, int row_axis, bint reduces) except -1:
        """False if the shapes do not fit. A `row_axis` other than -1 comes last in the views."""
        cdef int count = len(inputs), k, axis, ndim
        cdef cnp.PyArrayObject *arrays[c.FA_MAX_OPERANDS]
        cdef cnp.PyArray_Descr *dtypes[c.FA_MAX_OPERANDS]
        cdef cnp.npy_uint32[c.FA_MAX_OPERANDS] usage
        cdef cnp.npy_intp[c.FA_MAX_OPERANDS] along
        cdef cnp.npy_intp[c.FA_MAX_DIMS] extents
        cdef cnp.npy_uint32 flags = (
            c.NPY_ITER_ZEROSIZE_OK | c.NPY_ITER_COPY_IF_OVERLAP | c.NPY_ITER_DONT_NEGATE_STRIDES
        )
        for k in range(count):
            arrays[k], dtypes[k] = <cnp.PyArrayObject *>inputs[k], NULL
            usage[k] = c.NPY_ITER_READONLY | c.NPY_ITER_OVERLAP_ASSUME_ELEMENTWISE
        arrays[count] = NULL if out is None else <cnp.PyArrayObject *>out
        dtypes[count] = <cnp.PyArray_Descr *>dtype
        usage[count] = c.NPY_ITER_READWRITE if reduces else (
            c.NPY_ITER_WRITEONLY | c.NPY_ITER_ALLOCATE | c.NPY_ITER_NO_BROADCAST
            | c.NPY_ITER_OVERLAP_ASSUME_ELEMENTWISE
        )
        if row_axis >= 0:
            flags |= c.NPY_ITER_MULTI_INDEX | (c.NPY_ITER_REDUCE_OK if reduces else 0)
            usage[0] |= c.NPY_ITER_NO_BROADCAST
        try:
            self.iterator = c.iterate(
                count + 1, arrays, flags, cnp.NPY_KEEPORDER, cnp.NPY_NO_CASTING, usage, dtypes
            )
        except ValueError:
            return False
        self.out = <object>c.NpyIter_GetOperandArray(self.iterator)[count] if out is None else out

        if row_axis >= 0:
            for k in range(count + 1):
                along[k] = c.NpyIter_GetAxisStrideArray(self.iterator, row_axis)[k]
            c.NpyIter_RemoveAxis(self.iterator, row_axis)
            c.NpyIter_RemoveMultiIndex(self.iterator)
        ndim = c.NpyIter_GetNDim(self.iterator)
        c.NpyIter_GetShape(self.iterator, extents)
        for axis in range(ndim):  # the iterator counts from the innermost
            self.shape[ndim - 1 - axis] = self.out_shape[ndim - 1 - axis] = extents[axis]
            for k in range(count + 1):
                self.strides[k][ndim - 1 - axis] = (
                    c.NpyIter_GetAxisStrideArray(self.iterator, axis)[k]
                )
        if row_axis >= 0:
            self.shape[ndim] = (<cnp.ndarray>inputs[0]).shape[row_axis]
            self.out_shape[ndim] = 1 if reduces else self.shape[ndim]
            for k in range(count + 1):
                self.strides[k][ndim] = along[k]
            ndim += 1
        for k in range(count + 1):
            self.views[k] = c.fa_array(
                c.NpyIter_GetInitialDataPtrArray(self.iterator)[k],
                <c.fa_format>plain_format(inputs[k] if k < count else self.out),
                ndim,
                &self.shape[0],
                &self.strides[k][0],
            )
        self.views[count].shape = &self.out_shape[0]
        return True
