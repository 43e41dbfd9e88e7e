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


@cython.final
cdef class Program:
    """Steps over slots, which are the inputs, then the constants, then the registers.

    A step is (kernel, sources, addend, factor, divides, target, setting), as in fastact.h. Its
    setting is a pair of Parameters and their values, or None to take the call's.
    """

    cdef c.fa_program program
    cdef list constants, settings
    cdef dict numbers_by_types

    def __init__(self, int input_count, list constants, int register_count, list steps, results):
        cdef c.fa_program *p = &self.program
        cdef c.fa_step *step
        if p.steps or not len(results) <= c.FA_MAX_OUTPUTS:
            raise ValueError("a bad program: too many outputs, or built twice")
        self.constants, self.settings, self.numbers_by_types = constants, [], {}
        p.steps = <c.fa_step *>allocate(len(steps) * sizeof(c.fa_step))
        for kernel, sources, addend, factor, divides, target, setting in steps:
            step = &p.steps[p.step_count]
            step.kernel, step.target = ELEMENTWISE_KERNELS.get(kernel, c.FA_NONE), target
            step.sources = [*sources, *[c.FA_NONE] * (c.FA_MAX_ARITY - len(sources))]
            step.addend = c.FA_NONE if addend is None else addend
            step.factor = c.FA_NONE if factor is None else factor
            step.divides, step.parameters = divides, c.FA_NONE
            if setting is not None:
                step.parameters = len(constants) + c.FA_MAX_PARAMETERS * len(self.settings)
                self.settings.append(setting)
            p.step_count += 1
        for slot in results:
            p.results[p.output_count] = slot
            p.output_count += 1
        p.input_count, p.register_count = input_count, register_count
        p.constant_count = len(constants)
        p.number_count = len(constants) + c.FA_MAX_PARAMETERS * len(self.settings)
        cdef const char *fault = c.fa_check_program(p)
        if fault:
            raise ValueError(f"a bad program: {fault.decode()}")

    def __dealloc__(self):
        PyMem_Free(self.program.steps)

    cdef const double *numbers_for(self, const Types *chosen) except NULL:
        """A setting is checked and rounded anew for each pair of types."""
        cdef Py_ssize_t k, first = len(self.constants)
        key = chosen.own * FORMATS + chosen.computing
        cdef cnp.ndarray found = self.numbers_by_types.get(key)
        if found is None:
            found = np.empty(self.program.number_count)
            found[:first] = self.constants
            for k, (rules, values) in enumerate(self.settings):
                (<Parameters?>rules).parse_tuple(
                    values, chosen, <double *>found.data + first + c.FA_MAX_PARAMETERS * k
                )
            found = self.numbers_by_types.setdefault(key, found)
        return <double *>found.data


cdef void *allocate(size_t size) except NULL:
    cdef void *memory = PyMem_Malloc(size)
    if not memory:
        raise MemoryError
    return memory
