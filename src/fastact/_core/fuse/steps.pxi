# From an operation on stand-ins to steps on their tape. Each function here gives None for what it
# cannot fuse, and the caller then hands that over.

cdef int NOT_EQUAL = ELEMENTWISE_KERNELS["not_equal"], MULTIPLY = ELEMENTWISE_KERNELS["multiply"]
cdef int DIVIDE = ELEMENTWISE_KERNELS["divide"], POWER = ELEMENTWISE_KERNELS["power"]
cdef int SQUARE = ELEMENTWISE_KERNELS["square"], SQRT = ELEMENTWISE_KERNELS["sqrt"]
cdef int RECIPROCAL = ELEMENTWISE_KERNELS["reciprocal"], CHOOSE = ELEMENTWISE_KERNELS["where"]
cdef int MAXIMUM = ELEMENTWISE_KERNELS["maximum"], MINIMUM = ELEMENTWISE_KERNELS["minimum"]
cdef double EXACT_IN_FLOAT32 = 2.0 ** 24
cdef object FLOAT64_SCALAR = np.float64

UFUNCS = {}  # each Ufunc, by NumPy's or SciPy's own object
cdef dict KNOWN_UFUNCS = UFUNCS


@cython.final
cdef class Ufunc:
    """One of NumPy's or SciPy's that is a single kernel. Its dtypes are its own to choose."""

    cdef object resolve_dtypes
    cdef int arity, kernel, on_bools
    cdef bint compares, swaps
    cdef bint jumps  # so that the last bit of a number may make all the difference
    cdef int8_t[TYPES][TYPES] loops  # by the operands' types, each plus 2; 0 until it is needed

    def __init__(self, resolve_dtypes, arity, kernel, on_bools=None, compares=False, swaps=False):
        self.resolve_dtypes, self.arity = resolve_dtypes, arity
        self.compares, self.swaps = compares, swaps
        self.jumps = compares or kernel in ("remainder", "fmod", "floor_divide")
        self.kernel = ELEMENTWISE_KERNELS.get(kernel, NOWHERE)
        self.on_bools = ELEMENTWISE_KERNELS.get(kernel if compares else on_bools, NOWHERE)

    cdef inline int loop_for(self, int first, int second) except -2:
        """The format to which NumPy would bring the operands."""
        if not self.loops[first][second]:
            self.loops[first][second] = self.resolve(first, second) + 2
        return self.loops[first][second] - 2

    cdef int resolve(self, int first, int second) except -2:
        types = [*DTYPES, int, float]
        operands = types[first], types[second]
        try:
            *given, result = self.resolve_dtypes((*operands[:self.arity], None))
        except TypeError:
            return UNSUPPORTED
        formats = {format_of(dtype) for dtype in (given if self.compares else [*given, result])}
        return formats.pop() if len(formats) == 1 else UNSUPPORTED


cdef inline Tape tape_among(a, b):
    """A gradient's tape goes first, since a value that leaves it is lost to the gradient."""
    cdef Tape first = (<StandIn>a)._tape if type(a) is StandIn else None
    if type(b) is StandIn and (first is None or (<StandIn>b)._tape.journal is not None):
        return (<StandIn>b)._tape
    return first


cdef inline void begin(Step *step, int entry, int format, int computing, int count) noexcept:
    step.entry, step.format, step.computing, step.count = entry, format, computing, count
    step.parameters, step.in_c_order, step.gives_scalars, step.is_view = NULL, False, True, False


cdef inline bint may_be_inexact(const Operand *operand) noexcept:
    """Whether an array of integers might not survive in float64."""
    return operand.array and operand.type in (c.FA_INT64, c.FA_UINT64)


cdef inline bint fits_a_long(const Operand *operand) noexcept:
    """NumPy may refuse a number that does not."""
    return operand.array or fabs(operand.number) < 2.0 ** 31


cdef bint can_compare_as_floats(const Operand *x, const Operand *y) noexcept:
    return fits_a_long(x) and fits_a_long(y) and not (may_be_inexact(x) and may_be_inexact(y))


cdef object apply_ufunc(Tape tape, Ufunc ufunc, a, b, out):
    cdef Step step
    cdef Operand *x = &step.operands[ufunc.swaps]
    cdef Operand *y = &step.operands[not ufunc.swaps] if ufunc.arity == 2 else x
    if not (tape.read_operand(x, a) and (x == y or tape.read_operand(y, b))):
        return None
    cdef int loop = ufunc.loop_for(x.type, y.type)
    if is_float(loop) and ufunc.kernel != NOWHERE:
        begin(&step, ufunc.kernel, loop, computing_format(loop), ufunc.arity)
    elif loop == c.FA_BOOL and ufunc.on_bools != NOWHERE:
        begin(&step, ufunc.on_bools, loop, EITHER, ufunc.arity)
    elif ufunc.compares and loop != UNSUPPORTED and can_compare_as_floats(x, y):
        begin(&step, ufunc.kernel, loop, c.FA_FLOAT64, ufunc.arity)
    else:
        return None
    if ufunc.compares:
        step.format = c.FA_BOOL
    if ufunc.jumps and is_float(loop):
        round_number(x, loop)
        round_number(y, loop)
    if out is not None and not can_take(out, step.format):
        return None
    if step.entry == POWER and not y.array and y.number == 0.5:  # as NumPy has it, even for -inf
        step.entry, step.count = SQRT, 1
    return written(record_simplified(tape, &step, out), out)


cdef inline object written(StandIn result, out):
    return result if out is None or result is None else out


cdef bint can_take(out, int format) except -1:
    """The rule of ufuncs for `out`, as far as a step can follow it."""
    if type(out) is not StandIn and not cnp.PyArray_CheckExact(out):
        return False
    cdef int own = (<StandIn>out).format if type(out) is StandIn else format_of(out.dtype)
    if own == format or own == UNSUPPORTED:
        return own == format
    return np.can_cast(DTYPES[format], DTYPES[own], "same_kind")


cdef inline void round_number(Operand *operand, int format) noexcept:
    cdef uint32_t mode
    if not operand.array:
        mode = c.fa_enter_default_mode()
        operand.number = c.fa_round_to(<c.fa_format>format, operand.number)
        c.fa_restore_mode(mode)


cdef inline StandIn record_simplified(Tape tape, Step *step, out):
    """Some numbers make for cheaper kernels, with the same bits and shorter derivatives."""
    cdef Operand *y = &step.operands[1]
    cdef int exponent
    if step.entry == DIVIDE and not y.array and is_ordinary(y.number):
        if fabs(frexp(y.number, &exponent)) == 0.5:
            step.entry, y.number = MULTIPLY, 1 / y.number
    elif step.entry == POWER and not y.array and y.number in (2, -1):
        step.entry, step.count = SQUARE if y.number == 2 else RECIPROCAL, 1
    elif step.entry == POWER and not y.array and y.number == 1:
        step.entry, step.count = ELEMENTWISE_KERNELS["identity"], 1
    elif step.entry == POWER and not y.array and y.number == 3:
        return record_cube(tape, step, out)
    return tape.record(step, out)


cdef StandIn record_cube(Tape tape, Step *step, out):
    cdef Step squaring = step[0]
    squaring.entry, squaring.format, squaring.count = SQUARE, step.computing, 1
    square = tape.record(&squaring, None)
    if square is None:
        return None
    step.entry, step.operands[1] = MULTIPLY, step.operands[0]
    tape.read_operand(&step.operands[0], square)
    return tape.record(step, out)


cdef inline bint is_small_integer(const Operand *operand, double limit) noexcept:
    return operand.type == c.FA_BOOL or (
        not operand.array and fabs(operand.number) < limit and operand.number == <int>operand.number
    )


cdef bint can_cast(const Operand *operand, int format) except -1:
    """Integers pass through floats, and NumPy checks a number against an integer dtype."""
    if is_float(format):
        return True
    if format == c.FA_BOOL:
        return operand.type != WEAK_INT or fits_a_long(operand)
    if not operand.array:
        return operand.number >= 0 and is_small_integer(operand, 128)
    if is_float(operand.type) or operand.type == WEAK_FLOAT:
        return True
    return not may_be_inexact(operand) and promote(operand.type, format) == format


cdef object cast(Tape tape, value, int format, out, like, bint in_c_order):
    """Into `out`, or into a new array of the shape and order of `like`, or else of its own."""
    cdef Step step
    cdef Operand *x = &step.operands[0]
    begin(&step, CAST, format, EITHER, 1 + (like is not None))
    step.in_c_order, step.gives_scalars = in_c_order, False
    if format == UNSUPPORTED or not tape.read_operand(x, value) or not can_cast(x, format):
        return None
    if like is not None and not tape.read_operand(&step.operands[1], like):
        return None
    if is_float(format):
        round_number(x, format)
    elif format == c.FA_BOOL and not x.array:
        x.number = x.number != 0
    return written(tape.record(&step, out), out)


cdef object choose(Tape tape, Ufunc where, condition, a, b):
    cdef Step step
    cdef Operand *given = step.operands
    if not (tape.read_operand(&given[0], condition) and tape.read_operand(&given[1], a)):
        return None
    if not tape.read_operand(&given[2], b):
        return None
    cdef int format = where.loop_for(given[1].type, given[2].type)
    cdef double limit = EXACT_IN_FLOAT32 if format in (c.FA_INT32, c.FA_INT64) else 0
    if not is_float(format) and not (
        is_small_integer(&given[1], limit) and is_small_integer(&given[2], limit)
    ):
        return None
    if not given[0].array:
        given[0].number = given[0].number != 0
    elif given[0].type != c.FA_BOOL:
        condition = cast(tape, condition, c.FA_BOOL, None, None, False)
        if not tape.read_operand(&given[0], condition):
            return None
    begin(&step, CHOOSE, format, <int>computing_format(format) if is_float(format) else EITHER, 3)
    step.gives_scalars = False
    return tape.record(&step, None)


def record_ufunc(Tape tape, Ufunc ufunc, a, b, out=None):
    return apply_ufunc(tape, ufunc, a, b, out)


def record_where(Tape tape, condition, a, b):
    return choose(tape, KNOWN_UFUNCS[np.where], condition, a, b)


def record_cast(Tape tape, value, cnp.dtype dtype, *, out=None, like=None, in_c_order=False):
    is_plain = dtype.isnative and dtype.metadata is None or out is not None
    return cast(tape, value, format_of(dtype), out, like, in_c_order) if is_plain else None


def record_clip(StandIn x, double low, double high):
    """For floats between ordered numbers. fastact's own clip would round those to 16 bits."""
    cdef Step step
    cdef double[c.FA_MAX_PARAMETERS] bounds = [low or 0.0, high or 0.0, 0]  # never -0
    begin(&step, ELEMENTWISE_KERNELS["clip"], x.format, computing_format(x.format), 1)
    step.parameters = bounds
    return x._tape.record(&step, None) if x._tape.read_operand(step.operands, x) else None


cdef object record_call(Function f, PyObject **arguments, out):
    """One of fastact's own elementwise functions, with a stand-in among its arrays."""
    cdef list values = list(tuple_of(arguments + OPERANDS, f.operand_count))
    cdef Tape tape = None
    for value in [*values, out]:
        if type(value) is StandIn and (tape is None or (<StandIn>value)._tape.journal is not None):
            tape = (<StandIn>value)._tape
    if tape is None or not f.can_be_recorded or <object>arguments[WHERE] is not True:
        return None

    cdef Operand operand
    cdef int promoted = UNSUPPORTED
    for k in range(f.operand_count):
        if not tape.read_operand(&operand, values[k]):
            return None
        if f.roles[k] == DATA and operand.type < WEAK_INT and type(values[k]) is not bool:
            promoted = operand.type if promoted < 0 else promote(promoted, operand.type)
    if <object>arguments[AXIS] is not None or not f.keeps_shapes:
        values[1] = fusion.placed(f._op, *values, <object>arguments[AXIS])
    if isinstance(<object>arguments[ACTIVATION], FusedCall):
        return None
    cdef Types types
    cdef double[c.FA_MAX_PARAMETERS] parameters
    choose_types(&types, f.name, promoted, <object>arguments[DTYPE])
    cdef Program program = read_parameters(f, &types, parameters, arguments)
    if out is not None and not can_take(out, types.result):
        return None
    return repeat_steps(tape, program.steps, values, &types, parameters, out)


cdef object repeat_steps(Tape tape, list steps, list values, Types *types, double *given, out):
    """Only the last step rounds, and only that writes."""
    cdef Step step
    cdef double[c.FA_MAX_PARAMETERS] fixed
    cdef int k, kernel
    cdef list sources
    cdef bint is_last, narrows = types.result != types.wider or out is not None and (
        types.result != <int>types.computing
    )
    for k in range(len(steps)):
        kernel, sources, setting = <tuple>steps[k]
        if kernel == NOWHERE:
            values.append(setting)
            continue
        is_last = k == len(steps) - 1 and not narrows
        begin(&step, kernel, types.result if is_last else types.computing, types.computing, 0)
        for source in sources:
            if not tape.read_operand(&step.operands[step.count], values[<int>source]):
                return None
            step.count += 1
        if setting is None:
            step.parameters = given
        elif setting:
            fixed = (*setting, 0, 0)[:c.FA_MAX_PARAMETERS]
            step.parameters = fixed
        values.append(record_simplified(tape, &step, out if is_last else None))
    result = values[len(values) - 1]
    if result is None or not narrows:
        return written(result, out)
    if out is None or format_of(out.dtype) != types.result:
        scalar, result = result._is_scalar, cast(tape, result, types.result, None, None, False)
        result._is_scalar = scalar
    return result if out is None else cast(tape, result, format_of(out.dtype), out, None, False)
