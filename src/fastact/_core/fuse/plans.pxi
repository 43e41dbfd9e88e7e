# Running what _graphs/plans.py has planned: programs over numbered arrays.

cdef enum:
    MOST_NUMBERS = 8192

cdef struct Workspace:
    c.fa_array[c.FA_MAX_INPUTS + c.FA_MAX_OUTPUTS] views
    intptr_t[c.FA_MAX_INPUTS + c.FA_MAX_OUTPUTS][c.FA_MAX_DIMS] strides
    double[MOST_NUMBERS] numbers

MAX_ARRAYS_OF_A_KIND = min(<int>c.FA_MAX_INPUTS, <int>c.FA_MAX_OUTPUTS)


@cython.final
cdef class Pass:
    cdef readonly Program program
    cdef readonly int shape, computing, input_count, output_count
    cdef int[c.FA_MAX_INPUTS + c.FA_MAX_OUTPUTS] arrays
    cdef int[c.FA_MAX_OUTPUTS] formats, forms
    cdef list finished_with

    def __init__(self, Program program, shape, computing, inputs, outputs, list finished_with):
        """An output is an array's number, a format and a form."""
        cdef c.fa_program *p = &program.program
        if (len(inputs), len(outputs)) != (p.input_count, p.output_count):
            raise ValueError("a bad pass: its arrays are not its program's")
        if p.number_count > MOST_NUMBERS:
            raise ValueError("a bad pass: too many numbers")
        self.program, self.shape, self.computing = program, shape, computing
        self.input_count, self.output_count = len(inputs), len(outputs)
        self.finished_with = finished_with
        for k, array in enumerate(inputs):
            self.arrays[k] = array
        for k, output in enumerate(outputs):
            self.arrays[self.input_count + k], self.formats[k], self.forms[k] = output

    cdef inline int run(self, list arrays, list forms, const double *slots, Workspace *w) except -1:
        cdef Form walk = <Form>forms[self.shape]
        cdef cnp.ndarray array
        cdef int k, output, format
        for k in range(self.input_count + self.output_count):
            output, array = k - self.input_count, <cnp.ndarray>arrays[self.arrays[k]]
            if array is None:
                array = (<Form>forms[self.forms[output]]).allocate(self.formats[output])
                arrays[self.arrays[k]] = array
            format = format_of(array.descr)
            describe(&w.views[k], array, format, format if output < 0 else self.formats[output])
            broadcast_strides(w.strides[k], array, walk.ndim)
            w.views[k].strides = w.strides[k]
            if output >= 0 and size_of(array) != walk.size:
                w.views[k].reduced = True
                if not walk.size:
                    array.fill(0)

        cdef c.fa_call call
        call.ndim, call.shape, call.arrays, call.where = walk.ndim, walk.lengths, w.views, NULL
        call.computing, call.numbers = <c.fa_format>self.computing, w.numbers
        call.parameters = NO_PARAMETERS
        self.program.fill_in(w.numbers, slots)
        if walk.size and not compute(&call, &self.program.program, c.FA_NONE, walk.size):
            raise MemoryError("fuse: no memory for the working space")
        for k in self.finished_with:
            arrays[k] = None
        return 0


@cython.final
cdef class Plan(Cached):
    cdef readonly list passes
    cdef readonly int array_count

    def __init__(self, list passes, int array_count):
        self.passes, self.array_count = passes, array_count

    cdef int execute(self, list arrays, list forms, const double *slots, Workspace *w) except -1:
        """Fills in each array that is None."""
        cdef uint32_t mode = c.fa_enter_default_mode()
        try:
            for one in self.passes:
                (<Pass>one).run(arrays, forms, slots, w)
        finally:
            c.fa_restore_mode(mode)
        return 0

    def run(self, list given, list forms, bytes numbers):
        """`given` are the first of its arrays. Returns them all."""
        arrays = given + [None] * (self.array_count - len(given))
        cdef Page page = blank_page()
        memcpy(page.numbers, <const char *>numbers, len(numbers))
        self.execute(arrays, forms, page.numbers, &page.workspace)
        give_back(page)
        return arrays
