# Running what _graphs/plans.py has planned: passes of stages, over numbered arrays.

MAX_ARRAYS_OF_A_KIND = min(<int>c.FA_MAX_INPUTS, <int>c.FA_MAX_OUTPUTS)
MAX_STAGES, MAX_LOCALS = c.FA_MAX_STAGES, c.FA_MAX_LOCALS


cdef struct Port:  # _graphs/plans.py explains the fields
    int array, local, format, form
    bint per_row
    int8_t[c.FA_MAX_DIMS] axes


@cython.final
cdef class Workspace:
    """For the description of a pass."""

    cdef char *memory
    cdef size_t size

    cdef inline char *with_room_for(self, size_t size) except NULL:
        if size > self.size:
            PyMem_Free(self.memory)
            self.memory, self.size = NULL, 0
            self.memory, self.size = <char *>allocate(2 * size), 2 * size
        return self.memory

    def __dealloc__(self):
        PyMem_Free(self.memory)


@cython.final
cdef class Stage:
    cdef readonly Program program  # None for a row op
    cdef readonly int computing
    cdef int row_kernel, port_count, input_count, number_count
    cdef uint64_t row_axes
    cdef bint per_row
    cdef Port *ports
    cdef double[c.FA_MAX_PARAMETERS] parameters
    cdef int[c.FA_MAX_PARAMETERS] slots

    def __init__(self, work, computing, inputs, outputs, bint per_row, row_axes=(), setting=()):
        """`work` is a Program or the name of a row op."""
        cdef Port *port
        if type(work) is Program:
            self.program, self.number_count = work, (<Program>work).program.number_count
            counts = self.program.program.input_count, self.program.program.output_count
        else:
            self.row_kernel, self.number_count = ROW_KERNELS[work], c.FA_MAX_PARAMETERS
            counts = c.fa_row_info[self.row_kernel].arity, 1
        if (len(inputs), len(outputs)) != counts or self.port_count:
            raise ValueError("a bad stage: its arrays are not those of its work")
        self.computing, self.per_row, self.input_count = computing, per_row, len(inputs)
        self.row_axes = sum([1 << axis for axis in row_axes])
        for k, number in enumerate((*setting, 0, 0, 0)[:c.FA_MAX_PARAMETERS]):
            self.slots[k] = getattr(number, "position", c.FA_NONE)
            self.parameters[k] = number if self.slots[k] == c.FA_NONE else 0
        self.ports = <Port *>allocate((len(inputs) + len(outputs)) * sizeof(Port))
        for given in (*inputs, *outputs):
            port = &self.ports[self.port_count]
            port.array, port.local, port.format, port.form, port.per_row, axes = given
            for k in range(c.FA_MAX_DIMS):
                port.axes[k] = k + 1 if axes is None else axes[k] if k < len(axes) else 0
            self.port_count += 1

    def __dealloc__(self):
        PyMem_Free(self.ports)

    cdef inline size_t bytes_for(self, int ndim) noexcept:
        cdef size_t for_an_array = sizeof(c.fa_array) + ndim * sizeof(intptr_t)
        return (self.number_count * sizeof(double) + self.port_count * for_an_array + 7) & ~7

    cdef inline int describe(
        self, c.fa_stage *stage, char *memory, list arrays, list forms, const double *slots
    ) except -1:
        """The call has its shape already. Outputs that do not exist yet are made."""
        cdef c.fa_call *call = &stage.call
        cdef double *numbers = <double *>memory
        cdef c.fa_array *views = <c.fa_array *>(numbers + self.number_count)
        cdef intptr_t *strides = <intptr_t *>(views + self.port_count)
        cdef Port *port
        for k in range(self.port_count):
            port = &self.ports[k]
            if port.array == c.FA_NONE:
                describe_number(&views[k], NULL, port.format)
                views[k].local = port.local
            else:
                if arrays[port.array] is None:
                    arrays[port.array] = (<Form>forms[port.form]).allocate(port.format)
                describe_port(&views[k], strides, call.ndim, port, <cnp.ndarray>arrays[port.array])
                strides += call.ndim
            views[k].reduced = port.per_row
        call.arrays, call.where, call.computing = views, NULL, <c.fa_format>self.computing
        if self.program is not None:
            self.program.fill_in(numbers, slots)
            call.numbers, call.parameters = numbers, NO_PARAMETERS
            stage.program = &self.program.program
            stage.wanted = <uint32_t>((<uint64_t>1 << stage.program.output_count) - 1)
            return 0
        for k in range(c.FA_MAX_PARAMETERS):
            numbers[k] = self.parameters[k] if self.slots[k] == c.FA_NONE else slots[self.slots[k]]
        call.parameters, call.row_axes, call.row_outputs = numbers, self.row_axes, 1
        stage.program, stage.row_kernel = NULL, self.row_kernel
        return 0


cdef inline int describe_port(
    c.fa_array *view, intptr_t *strides, int ndim, const Port *port, cnp.ndarray array
) except -1:
    cdef int own, format = format_of(array.descr)
    if port.format == c.FA_KEEP:
        format = c.FA_KEEP
    describe(view, array, format, format if port.format == c.FA_NONE else port.format)
    for k in range(ndim):
        own = array.ndim - port.axes[k]
        is_walked = 0 <= own < array.ndim and array.shape[own] != 1
        strides[ndim - 1 - k] = array.strides[own] if is_walked else 0
    view.strides = strides
    return 0


@cython.final
cdef class Pass:
    cdef readonly list stages
    cdef readonly int shape, read_count, written_count
    cdef readonly bint reads_once  # only its first stage reads any array but the local ones
    cdef uint64_t whole_axes
    cdef size_t cost
    cdef list finished_with

    def __init__(self, list stages, shape, whole_axes, list finished_with):
        cdef Stage stage
        if not 0 < len(stages) <= c.FA_MAX_STAGES:
            raise ValueError("a bad pass: too few or too many stages")
        self.stages, self.shape, self.finished_with = stages, shape, finished_with
        self.whole_axes = sum([1 << axis for axis in whole_axes])
        read, written = set(), {c.FA_NONE}
        self.reads_once = True
        for stage in stages:
            for k in range(stage.input_count if stage is not stages[0] else 0):
                self.reads_once &= stage.ports[k].array == c.FA_NONE
            for k in range(stage.port_count):
                if stage.ports[k].array not in written:
                    (read if k < stage.input_count else written).add(stage.ports[k].array)
            program = stage.program
            self.cost += c.FA_COSTLY if program is None else program.program.cost
        self.read_count, self.written_count = len(read), len(written) - 1

    cdef inline int run(self, list arrays, list forms, const double *slots, Workspace w) except -1:
        cdef Form walk = <Form>forms[self.shape]
        cdef c.fa_stage[c.FA_MAX_STAGES] stages
        cdef intptr_t[c.FA_MAX_DIMS] of_rows
        cdef Stage stage = None
        cdef int k, count = len(self.stages)
        cdef size_t size = 0
        for k in range(count):
            size += (<Stage>self.stages[k]).bytes_for(walk.ndim)
        for k in range(walk.ndim):
            of_rows[k] = 1 if self.whole_axes >> k & 1 else walk.lengths[k]
        cdef char *memory = w.with_room_for(size)
        for k in range(count):
            stage = <Stage>self.stages[k]
            stages[k].call.ndim = walk.ndim
            stages[k].call.shape = &of_rows[0] if stage.per_row else &walk.lengths[0]
            stage.describe(&stages[k], memory, arrays, forms, slots)
            memory += stage.bytes_for(walk.ndim)

        cdef c.fa_pass whole = c.fa_pass(
            walk.ndim, &walk.lengths[0], self.whole_axes, &stages[0], count
        )
        if not walk.size:
            if stage.program is None:  # a gradient's sum of no terms, alone in its pass
                arrays[stage.ports[stage.input_count].array].fill(0)
        elif not compute_pass(&whole, walk.size * <double>self.cost):
            raise MemoryError("fuse: no memory for the working space")
        for k in self.finished_with:
            arrays[k] = None
        return 0


cdef inline bint compute_pass(const c.fa_pass *whole, double cost) noexcept:
    if cost < NOT_WORTH_THE_GIL:
        return c.fa_run_pass(whole)
    with nogil:
        return c.fa_run_pass(whole)


@cython.final
cdef class Plan(Cached):
    cdef readonly list passes
    cdef readonly int array_count

    def __init__(self, list passes, int array_count):
        self.passes, self.array_count = passes, array_count

    cdef int execute(self, list arrays, list forms, const double *slots, Workspace w) except -1:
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
        self.execute(arrays, forms, page.numbers, page.workspace)
        give_back(page)
        return arrays
