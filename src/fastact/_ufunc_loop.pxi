# A program as a real ufunc, which brings casting, where= and the container protocols.

cdef struct LoopData:
    c.fa_program program
    int parameter_count
    c.fa_format[c.FA_MAX_OPERANDS] formats


cdef void ufunc_loop(
    char **data, cnp.npy_intp *count, cnp.npy_intp *strides, void *context
) noexcept nogil:
    cdef LoopData *loop = <LoopData *>context
    cdef int inputs = loop.program.input_count, last = inputs + loop.parameter_count, k
    cdef double[c.FA_MAX_PARAMETERS] parameters
    cdef c.fa_array[c.FA_MAX_INPUTS] views
    cdef c.fa_array out = c.fa_array(
        data[last], loop.formats[inputs], 1, <intptr_t *>count, <intptr_t *>&strides[last]
    )
    cdef bint in_order = False
    cdef intptr_t gap
    if not count[0]:
        return
    for k in range(c.FA_MAX_PARAMETERS):
        parameters[k] = (<double *>data[inputs + k])[0] if k < loop.parameter_count else 0
    for k in range(inputs):
        views[k] = c.fa_array(data[k], loop.formats[k], 1, out.shape, <intptr_t *>&strides[k])
        # NumPy makes no copy of an input that runs ahead of the output.
        gap = llabs(<intptr_t>data[k] - <intptr_t>out.data)
        if (gap or strides[k] != strides[last]) and gap < count[0] * llabs(strides[last]):
            in_order = True
    c.fa_map(&loop.program, parameters, views, &out, in_order)
    c.PyUFunc_clearfperr()  # or NumPy would turn the flags into warnings


cdef class Loop:
    """What a ufunc points into. It has a single loop, so NumPy never has a choice of type."""

    cdef LoopData data
    cdef void *context
    cdef cnp.PyUFuncGenericFunction function
    cdef char[c.FA_MAX_OPERANDS + c.FA_MAX_PARAMETERS] types
    cdef bytes name


cdef list loops = []  # ufuncs are never freed


def new_ufunc(str name, Program program, list dtypes):
    """`dtypes` lists the inputs, a float64 for each parameter, and the output."""
    cdef Loop loop = Loop()
    cdef int[c.FA_MAX_OPERANDS + c.FA_MAX_PARAMETERS] numbers
    cdef int inputs = program.program.input_count, last = len(dtypes) - 1
    operands = [*dtypes[:inputs], dtypes[last]]
    cdef int result = format_of(dtypes[last])
    if not 0 <= last - inputs <= c.FA_MAX_PARAMETERS or not all(
        [computes_with(format_of(dtype), result) for dtype in operands]
    ):
        raise ValueError(f"no kernel for {name}")
    loops.append(loop)
    loop.name, loop.context = name.encode(), &loop.data
    loop.function = <cnp.PyUFuncGenericFunction>ufunc_loop
    loop.data.program, loop.data.parameter_count = program.program, last - inputs
    for k, dtype in enumerate(operands):
        loop.data.formats[k] = <c.fa_format>format_of(dtype)
    for k, dtype in enumerate(dtypes):
        numbers[k] = dtype.num
        loop.types[k] = <char>numbers[k]

    cdef bint builtin = all([dtype.num != bfloat16_type_number for dtype in dtypes])
    ufunc = cnp.PyUFunc_FromFuncAndData(
        &loop.function, &loop.context, loop.types, builtin, last, 1, cnp.PyUFunc_None,
        loop.name, "", 0,
    )
    if not builtin:
        cnp.PyUFunc_RegisterLoopForType(
            ufunc, bfloat16_type_number, loop.function, numbers, loop.context
        )
    return ufunc
