# Register programs, in the form that the C library checks and runs.


cdef dict kernels_by_name(const c.fa_kernel_info *info):
    cdef int index = 0
    kernels = {}
    while info[index].name:
        kernels[info[index].name.decode()] = index
        index += 1
    return kernels


cdef set links():
    cdef const c.fa_link_info *link = c.fa_links
    found = set()
    while link.arity:
        found.add((c.fa_elementwise_info[link.kernel].name.decode(), link.position))
        link += 1
    return found


LINKS, MAX_LINKS, PREVIOUS = links(), c.FA_MAX_LINKS, c.FA_PREVIOUS
ELEMENTWISE_KERNELS = kernels_by_name(c.fa_elementwise_info)
ROW_KERNELS = kernels_by_name(c.fa_row_info)
COSTLY_KERNELS = {
    name for name, k in ELEMENTWISE_KERNELS.items() if c.fa_elementwise_info[k].cost >= c.FA_COSTLY
}
PLAIN_KERNELS = {
    name for name, k in ELEMENTWISE_KERNELS.items() if c.fa_elementwise_info[k].traits & c.FA_PLAIN
}


@cython.final
cdef class Program:
    """Steps over slots, which are the inputs, then the constants, then the registers.

    A step is (kernel, sources, addend, factor, divides, target, setting), as in fastact.h. Its
    setting is its parameters, or None to take the call's. A parameter or a constant is a float,
    or a Slot for a number that comes with each call.
    """

    cdef c.fa_program program
    cdef double *numbers
    cdef int *slots  # for each number, or FA_NONE
    cdef readonly int step_count  # as they were before any were merged
    cdef public list steps  # of the formula, for a tape to repeat

    def __init__(self, int input_count, list constants, int register_count, list steps, results):
        cdef c.fa_program *p = &self.program
        cdef c.fa_step *step
        if p.steps or not len(results) <= c.FA_MAX_OUTPUTS:
            raise ValueError("a bad program: too many outputs, or built twice")
        numbers, settings = list(constants), {}
        p.steps = <c.fa_step *>allocate(len(steps) * sizeof(c.fa_step))
        for kernel, sources, addend, factor, divides, target, setting in steps:
            step = &p.steps[p.step_count]
            step.kernel, step.target = ELEMENTWISE_KERNELS.get(kernel, c.FA_NONE), target
            step.sources = [*sources, *[c.FA_NONE] * (c.FA_MAX_ARITY - len(sources))]
            step.addend = c.FA_NONE if addend is None else addend
            step.factor = c.FA_NONE if factor is None else factor
            step.divides, step.parameters = divides, c.FA_NONE
            if setting is not None:
                step.parameters = settings.setdefault(repr(setting), len(numbers))
                if step.parameters == len(numbers):
                    numbers += [*setting, *[0.0] * (c.FA_MAX_PARAMETERS - len(setting))]
            p.step_count += 1
            self.step_count += 1 + ("product" in kernel)
            self.step_count += (addend is not None) + (factor is not None)
        for slot in results:
            p.results[p.output_count] = slot
            p.output_count += 1
        p.input_count, p.register_count = input_count, register_count
        p.constant_count, p.number_count = len(constants), len(numbers)
        self.numbers = <double *>allocate(len(numbers) * (sizeof(double) + sizeof(int)))
        self.slots = <int *>(self.numbers + p.number_count)
        for k, number in enumerate(numbers):
            self.slots[k] = getattr(number, "position", c.FA_NONE)
            self.numbers[k] = number if self.slots[k] == c.FA_NONE else 0
        cdef const char *fault = c.fa_check_program(p)
        if fault:
            raise ValueError(f"a bad program: {fault.decode()}")

    def __dealloc__(self):
        PyMem_Free(self.program.steps)
        PyMem_Free(self.numbers)

    cdef inline void fill_in(self, double *numbers, const double *given) noexcept:
        for k in range(self.program.number_count):
            numbers[k] = self.numbers[k] if self.slots[k] == c.FA_NONE else given[self.slots[k]]


cdef void *allocate(size_t size) except NULL:
    cdef void *memory = PyMem_Malloc(size)
    if not memory:
        raise MemoryError
    return memory
