# Every rule about dtypes: which are taken, how they promote, and what a call computes in.

cpdef enum Role:
    DATA = 1  # sets the result's dtype and shape, together with the other data
    WEIGHT  # these three take on the data's
    MASK  # bools or floats
    DY
    TARGET  # integers: a class for each row

cpdef enum Format:  # fastact.h's
    FLOAT16, BFLOAT16, FLOAT32, FLOAT64, BOOL
    INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, KEEP

cdef enum:
    UNSUPPORTED = -1
    FORMATS = 13

# By format. bfloat16 and its type number are known only once an array of it has been seen.
cdef list DTYPES = [
    name and np.dtype(name) for name in ("f2", None, *"f4 f8 ? i1 i2 i4 i8 u1 u2 u4 u8".split())
]
cdef int bfloat16_type_number = -1
cdef int[FORMATS][FORMATS] promotions  # each plus 1, or 0 until it is needed


cdef inline int format_of(cnp.dtype dtype) except -2:
    cdef int number = dtype.type_num
    if number == cnp.NPY_FLOAT32:
        return c.FA_FLOAT32
    if number == cnp.NPY_FLOAT64:
        return c.FA_FLOAT64
    return c.FA_BFLOAT16 if number == bfloat16_type_number else rarer_format_of(dtype)


cdef int rarer_format_of(cnp.dtype dtype) except -2:
    """By kind and size, so that a longdouble of 8 bytes is a float64 like any other."""
    global bfloat16_type_number
    cdef int number = dtype.type_num, size = dtype.itemsize
    if cnp.PyTypeNum_ISFLOAT(number) and size <= 8:
        return c.FA_FLOAT64 if size == 8 else c.FA_FLOAT16
    if cnp.PyTypeNum_ISINTEGER(number):
        first = <int>(c.FA_INT8 if cnp.PyTypeNum_ISSIGNED(number) else c.FA_UINT8)
        return first + (3 if size == 8 else size >> 1)
    if cnp.PyTypeNum_ISUSERDEF(number) and (<object>dtype).name == "bfloat16":
        DTYPES[<int>c.FA_BFLOAT16] = np.dtype((<object>dtype).type)
        bfloat16_type_number = number
        return c.FA_BFLOAT16
    return c.FA_BOOL if number == cnp.NPY_BOOL else UNSUPPORTED


cdef inline bint is_float(int format) noexcept:
    return 0 <= format <= c.FA_FLOAT64


cdef inline int as_float(int format) noexcept:
    return format if is_float(format) else c.FA_FLOAT64


cdef inline c.fa_format computing_format(int format) noexcept:
    return c.FA_FLOAT64 if format == c.FA_FLOAT64 else c.FA_FLOAT32


cdef inline int promote(int first, int second) except -1:
    """As np.add does it; np.result_type knows no answer for float16 with bfloat16."""
    if first == second:
        return first
    if not promotions[first][second]:
        dtypes = np.add.resolve_dtypes((DTYPES[first], DTYPES[second], None))
        promotions[first][second] = format_of(dtypes[2]) + 1
    return promotions[first][second] - 1


cdef int operand_format(str op, dtype, Role role) except -1:
    cdef int format = format_of(dtype) if cnp.PyArray_DescrCheck(dtype) else UNSUPPORTED
    if role == TARGET and format < c.FA_INT8:
        raise TypeError(f"{op}: target must hold integer classes, not {dtype}")
    if format == UNSUPPORTED:
        raise TypeError(
            f"{op}: dtype {dtype} is not supported; "
            "use float16, bfloat16, float32, float64, integers or bools"
        )
    if role != MASK or is_float(format):
        return format
    if format == c.FA_BOOL:
        return c.FA_KEEP
    raise TypeError(
        f"{op}: a mask of dtype {dtype} is ambiguous; use bools (True keeps an entry) "
        "or floats (added to it)"
    )


cdef int result_format(str op, dtype) except -1:
    if isinstance(dtype, str) and dtype == "bfloat16":
        from fastact._extras import require
        require("ml_dtypes", "bfloat16")
    try:
        found = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        found = None
    if found is None or not is_float(format_of(found)) or not found.isnative:
        raise TypeError(
            f"{op}: dtype must be float16, bfloat16, float32 or float64, "
            f"not {described(dtype) if found is None else found}"
        )
    return format_of(found)


cdef struct Types:
    int own  # the data's, as a float: bounds are rounded to it
    int result
    int wider  # of those two: a Python number among the data is rounded to it
    c.fa_format computing


cdef inline int choose_types(Types *chosen, str op, int promoted, dtype) except -1:
    """`promoted` is that of the data other than Python numbers, or UNSUPPORTED if there is none."""
    chosen.own = as_float(promoted)
    chosen.result = chosen.own if dtype is None else result_format(op, dtype)
    chosen.wider = promote(chosen.own, chosen.result)
    chosen.computing = computing_format(chosen.wider)
    return 0


cdef inline bint is_number(value) noexcept:
    return type(value) is float or type(value) is int or type(value) is bool


cpdef cnp.ndarray as_array(value):
    """Any array-like. A list of floats is float64, whatever their own types."""
    if type(value) is int and value.bit_length() > 63:
        value = float(value)
    cdef cnp.ndarray array = cnp.PyArray_FROM_OF(value, cnp.NPY_ARRAY_ENSUREARRAY)
    if isinstance(value, (list, tuple)) and 0 <= format_of(array.descr) < c.FA_FLOAT64:
        return array.astype(np.float64)
    return array


def common_dtype(str op, dtypes, Role role=DATA):
    """The native dtype to which these promote, provided that an operand may have them."""
    cdef int format = UNSUPPORTED
    for dtype in dtypes:
        operand_format(op, dtype, role)
        format = format_of(dtype) if format == UNSUPPORTED else promote(format, format_of(dtype))
    return DTYPES[<int>c.FA_FLOAT64 if format == UNSUPPORTED else format]


def dtype_for(int format):
    return DTYPES[format]


def float_dtype(str op, dtype):
    """One of the four dtypes of results, from whatever names it."""
    return DTYPES[result_format(op, dtype)]


def check_cast(str op, result, out):
    """The rule of ufuncs for the dtype of `out`."""
    if not np.can_cast(result, out, "same_kind"):
        raise TypeError(f"{op}: cannot cast a {result} result to out's dtype {out}")
