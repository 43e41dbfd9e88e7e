# What a pending value will be like as an array: its shape, and its order in memory. That order is
# the one NumPy would choose, since it decides whether a later reshape is a view.


@cython.final
@cython.no_gc
cdef class Form:
    cdef int ndim
    cdef int shape_number  # that of the page's first form with this shape
    cdef intptr_t size
    cdef bint is_in_c_order
    cdef uint64_t repeated  # a bit for each axis along which an array is broadcast
    cdef intptr_t[c.FA_MAX_DIMS] lengths
    cdef intptr_t[c.FA_MAX_DIMS] steps  # the strides in elements, unless it is in C's order

    @property
    def shape(self):
        return c.PyArray_IntTupleFromIntp(self.ndim, <cnp.npy_intp *>self.lengths)

    cdef Form copy(self):
        cdef Form other = Form.__new__(Form)
        other.ndim, other.shape_number, other.size = self.ndim, self.shape_number, self.size
        other.is_in_c_order, other.repeated = self.is_in_c_order, self.repeated
        other.lengths, other.steps = self.lengths, self.steps
        return other

    cdef inline bint has_shape(self, int ndim, const intptr_t *lengths) noexcept:
        if ndim != self.ndim:
            return False
        for k in range(ndim):
            if lengths[k] != self.lengths[k]:
                return False
        return True

    cdef inline bint has_order_of(self, Form other) noexcept:
        if self.repeated != other.repeated or self.is_in_c_order != other.is_in_c_order:
            return False
        cdef size_t size = 0 if self.is_in_c_order else self.ndim * sizeof(intptr_t)
        return not memcmp(self.steps, other.steps, size)

    cdef inline cnp.ndarray allocate(self, int format):
        cdef intptr_t *steps = NULL if self.is_in_c_order else self.steps
        return new_array(self.ndim, self.lengths, format, steps)

    cdef inline void become_that_of(self, cnp.ndarray array) noexcept:
        cdef intptr_t[c.FA_MAX_DIMS] strides
        cdef const intptr_t *voter = strides
        self.ndim, self.size, self.repeated, self.is_in_c_order = array.ndim, 1, 0, True
        for k in range(array.ndim):
            self.lengths[k] = array.shape[k]
            self.size *= array.shape[k]
        if not cnp.PyArray_IS_C_CONTIGUOUS(array):
            broadcast_strides(strides, array, self.ndim)
            self.is_in_c_order = not follow_memory(self.steps, self.ndim, self.lengths, &voter, 1)
            for k in range(self.ndim):
                self.repeated |= <uint64_t>(self.lengths[k] > 1 and not strides[k]) << k

    cdef bint become_result_of(self, PyObject **forms, int count, bint in_c_order) noexcept:
        """False if they do not broadcast."""
        cdef intptr_t[MOST_OPERANDS + 1][c.FA_MAX_DIMS] votes
        cdef const intptr_t *voters[MOST_OPERANDS + 1]
        cdef int k, axis
        cdef bint all_in_c_order = True
        self.ndim = self.repeated = 0
        for k in range(count):
            self.ndim = max(self.ndim, (<Form>forms[k]).ndim)
            all_in_c_order &= (<Form>forms[k]).is_in_c_order
        for axis in range(self.ndim):
            self.lengths[axis] = 1
        for k in range(count):
            if not self.take_in(<Form>forms[k], votes[k]):
                return False
            voters[k] = votes[k]
        self.size = element_count(self.ndim, self.lengths)
        self.is_in_c_order = in_c_order or all_in_c_order or not (
            follow_memory(self.steps, self.ndim, self.lengths, voters, count)
        )
        return self.size >= 0

    cdef bint take_in(self, Form operand, intptr_t *strides) noexcept:
        """Broadcasts the shape with the operand's, and gives strides that are in its order."""
        cdef int axis, own
        for axis in range(self.ndim):
            own, strides[axis] = axis - self.ndim + operand.ndim, 0
            if own < 0 or operand.lengths[own] == 1:
                continue
            if self.lengths[axis] not in (1, operand.lengths[own]):
                return False
            self.lengths[axis] = operand.lengths[own]
            strides[axis] = operand.step_along(own)
        return True

    cdef bint become_reshaped(self, Form source, uint64_t dropped, uint64_t added) noexcept:
        """Without some axes of length 1, and then with others. False if they are too many."""
        cdef intptr_t[c.FA_MAX_DIMS] strides
        cdef int own = 0, ndim = 0
        while True:
            while own < source.ndim and dropped >> own & 1:
                own += 1
            if own == source.ndim and (ndim == c.FA_MAX_DIMS or not added >> ndim):
                break
            if ndim == c.FA_MAX_DIMS:
                return False
            self.lengths[ndim], strides[ndim] = 1, 0
            if not added >> ndim & 1:
                self.lengths[ndim], strides[ndim] = source.lengths[own], source.step_along(own)
                own += 1
            ndim += 1
        self.settle(ndim, strides)
        return True

    cdef int become_rearranged(self, Form source, int ndim, tuple axes) except -1:
        """With these axes of the source, once that has been broadcast to so many."""
        cdef intptr_t[c.FA_MAX_DIMS] strides
        cdef int own
        for k in range(len(axes)):
            own = -1 if axes[k] is None else <int>axes[k] - ndim + source.ndim
            self.lengths[k] = 1 if own < 0 else source.lengths[own]
            strides[k] = 0 if own < 0 else source.step_along(own)
        self.settle(len(axes), strides)
        return 0

    cdef void become_rows_of(self, Form source, uint64_t axes) noexcept:
        """With one value for each row."""
        cdef intptr_t[c.FA_MAX_DIMS] strides
        for k in range(source.ndim):
            self.lengths[k] = 1 if axes >> k & 1 else source.lengths[k]
            strides[k] = 0 if axes >> k & 1 else source.step_along(k)
        self.settle(source.ndim, strides)

    cdef inline intptr_t step_along(self, int axis) noexcept:
        """Only its rank among the others means anything."""
        if self.lengths[axis] == 1 or self.repeated >> axis & 1:
            return 0
        return self.ndim - axis if self.is_in_c_order else self.steps[axis]

    cdef void settle(self, int ndim, const intptr_t *strides) noexcept:
        self.ndim, self.repeated, self.size = ndim, 0, element_count(ndim, self.lengths)
        self.is_in_c_order = not follow_memory(self.steps, ndim, self.lengths, &strides, 1)
