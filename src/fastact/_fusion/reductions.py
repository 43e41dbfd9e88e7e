"""NumPy's reductions as steps. Each takes NumPy's arguments with a stand-in first, and gives None
for a call that it cannot do."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core import StandIn, is_real_scalar, record_cast, record_reshape, record_rows
from .._graphs.pages import COUNT
from .handovers import is_real, now

BOOL, INDEX, FLOAT32, FLOAT64 = map(np.dtype, (bool, np.intp, np.float32, np.float64))


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "fV"


def widened(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """In which floats of this dtype are computed."""
    return FLOAT32 if is_float(dtype) and dtype.itemsize <= 4 else FLOAT64


@functools.lru_cache(1024, typed=True)
def checked(function: Any, ndim: int, own: np.dtype[Any], axis: Any) -> tuple[tuple[int, ...], Any]:
    """The axes from the front, and the result's dtype. NumPy raises what it would."""
    dtype = np.asarray(function(np.ones((1,) * ndim, own), axis=axis)).dtype
    if axis is None or not ndim:
        return tuple(range(ndim)), dtype
    return tuple(sorted(k % ndim for k in (axis if type(axis) is tuple else [axis]))), dtype


def as_plain(axis: Any) -> Any:
    if isinstance(axis, tuple):
        return tuple(map(as_plain, axis))
    return now(axis) if type(axis) is StandIn else axis


class Rows(NamedTuple):
    """How a call reduces its array."""

    axes: tuple[int, ...]
    dtype: np.dtype[Any]  # of its result
    lengths: tuple[int, ...]

    @property
    def length(self) -> int:
        return math.prod(self.lengths[axis] for axis in self.axes)

    def reduce(self, kernel: str, x: StandIn, dtype: Any = None, *parameters: float) -> Any:
        """The result keeps the axes. With no values it is 0, or for a variance NaN."""
        dtype = self.dtype if dtype is None else dtype
        if 0 in self.lengths:
            shape = [1 if axis in self.axes else n for axis, n in enumerate(self.lengths)]
            return x._tape.adopt(np.full(shape, math.nan if kernel == "variance" else 0, dtype))
        computing = None if x.dtype == BOOL else widened(x.dtype)
        return record_rows(
            x._tape, kernel, (x,), self.axes, dtype, computing, reduces=True, parameters=parameters
        )

    def count(self, x: StandIn) -> Any:
        """Of a row's elements, as a float."""
        return (
            self.reduce(COUNT, x, widened(x.dtype)) if x._tape.is_symbolic else float(self.length)
        )


Formula = Callable[..., Any]  # from x, its Rows and any options to a result that keeps the axes


def can_be_written(out: Any) -> bool:
    memory = out._array if type(out) is StandIn else out
    is_array = isinstance(out, np.ndarray) and is_real(out) and out.dtype.isnative
    return is_array and (memory is None or memory.flags.writeable)


def can_fuse(x: StandIn, axis: Any, out: Any, keepdims: Any, dtype: Any) -> bool:
    return (
        is_real(x)
        and (axis is None or isinstance(axis, int | np.integer | tuple))
        and (out is None or (not x._is_scalar and can_be_written(out)))
        and isinstance(keepdims, int | np.bool_)
        and (dtype is None or (is_float(np.dtype(dtype)) and np.dtype(dtype).isnative))
    )


def reduction(
    function: Any,
    formula: Formula,
    x: StandIn,
    axis: Any,
    out: Any,
    keepdims: Any,
    *options: Any,
    dtype: Any = None,
) -> Any:
    """`function` is NumPy's. With a `dtype`, it works on x in that."""
    axis = as_plain(axis)
    if not can_fuse(x, axis, out, keepdims, dtype):
        return None
    lengths = x._lengths
    if 0 in lengths and formula in NEED_A_VALUE:
        function(np.empty(lengths, x.dtype), axis=axis)
    rows = Rows(*checked(function, len(lengths), x.dtype, axis), lengths)
    if dtype is not None:
        if (x := record_cast(x._tape, x, np.dtype(dtype))) is None:
            return None
        rows = rows._replace(dtype=x.dtype)
    if x._array is not None and not (is_float(x.dtype) or is_float(rows.dtype)):
        x._tape.flush(only_for_stores=True)  # with nothing to fuse, NumPy is quicker on integers
        result = x._tape.adopt(np.array(function(x._array, axis=axis, keepdims=True)))
    elif (result := formula(x, rows, *options)) is None:
        return None
    result = result if result.dtype == rows.dtype else result.astype(rows.dtype)
    return written(without_axes(result, () if keepdims else rows.axes), out)


def without_axes(x: StandIn, axes: tuple[int, ...]) -> Any:
    """Drops these axes of length 1 from a result that nothing else refers to."""
    if x._array is not None and not x._has_gradient:
        x._array = x._array.squeeze(axes).copy("K")
    elif axes:
        return record_reshape(x, axes, (), False)
    x._is_scalar = not x.ndim
    return x


def as_number(x: StandIn) -> Any:
    """A scalar is computed at once unless it has a gradient: much code insists on a true one."""
    if not x._is_scalar or x._has_gradient or x._tape.is_symbolic:
        return x
    x._tape.compute(x, True)
    return x._value()


def written(result: StandIn, out: Any) -> Any:
    """NumPy would also compute in the dtype of an `out` that is unlike the result."""
    if out is None:
        return as_number(result)
    if (out.shape, out.dtype) != (result.shape, result.dtype):
        return None
    return record_cast(result._tape, result, out.dtype, out=out)


def total(x: StandIn, rows: Rows) -> Any:
    """Integers pass through float64, and must come out exact."""
    if x.dtype.kind in "iu" and not is_float(rows.dtype) and rows.length << 8 * x.itemsize > 2**53:
        return None
    return rows.reduce("sum", x)


def wide_total(x: StandIn, rows: Rows) -> Any:
    return rows.reduce("sum", x, INDEX if x.dtype == BOOL else widened(x.dtype))


def mean(x: StandIn, rows: Rows) -> Any:
    return wide_total(x, rows) / rows.count(x)


def without_nans(x: StandIn) -> Any:
    """NumPy does not know that bfloat16 has any."""
    return np.where(x == x, x, np.zeros((), x.dtype)) if x.dtype.kind == "f" else x


def nan_mean(x: Any, rows: Rows) -> Any:
    if x.dtype.kind != "f":
        return mean(x, rows)
    return wide_total(without_nans(x), rows) / wide_total(x == x, rows).astype(widened(x.dtype))


def variance(x: StandIn, rows: Rows, ddof: Any) -> Any:
    if type(ddof) is StandIn or not is_real_scalar(ddof):
        return None
    x = x.astype(FLOAT64) if x.dtype == BOOL else x
    result = rows.reduce("variance", x, widened(x.dtype), rows.length)
    if not ddof:
        return result
    count, ddof = rows.count(x), float(ddof)
    if type(count) is StandIn:
        return result * (count / np.maximum(count - ddof, 0))
    return result * (count / (count - ddof) if count > ddof else math.inf)


def root(x: Any) -> Any:
    """With a gradient of 0 at 0, as torch gives a norm and a deviation."""
    if x is None or not x._has_gradient:
        return x if x is None else np.sqrt(x)
    return np.where(x == 0, 0, np.sqrt(x))


def extreme(kernel: str) -> Formula:
    """Integers of 64 bits would not survive float64."""
    return lambda x, rows: (
        None if x.dtype.kind in "iu" and x.itemsize > 4 else rows.reduce(kernel, x)
    )


largest, smallest, place_of_largest, place_of_smallest = map(
    extreme, "max min argmax argmin".split()
)


def spread(x: StandIn, rows: Rows) -> Any:
    return largest(x, rows) - smallest(x, rows) if is_float(x.dtype) else None


NEED_A_VALUE = (largest, smallest, place_of_largest, place_of_smallest, spread)


def truths(x: Any) -> Any:
    return x if x.dtype == BOOL else x != 0


def all_of(x: StandIn, rows: Rows) -> Any:
    """With no values it is True, which is the opposite of what `reduce` gives."""
    return ~rows.reduce("max", x) if 0 in rows.lengths else rows.reduce("min", truths(x))


def norm(x: Any, rows: Rows, order: Any) -> Any:
    x = x if x.dtype == widened(x.dtype) else x.astype(widened(x.dtype))
    if order in (None, 2):
        return root(rows.reduce("sum", x * x, x.dtype))
    if order == 0:
        return wide_total(x != 0, rows)
    if order == 1 or math.isinf(order):
        return rows.reduce("sum" if order == 1 else "max" if order > 0 else "min", abs(x), x.dtype)
    powers = rows.reduce("sum", abs(x) ** float(order), x.dtype)
    return np.where(powers == 0, 0 if order > 0 else math.inf, powers ** (1 / float(order)))


def with_dtype(function: Any, formula: Formula) -> Callable[..., Any]:
    def reduce(
        x: StandIn, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> Any:
        return reduction(function, formula, x, axis, out, keepdims, dtype=dtype)

    return reduce


def without_dtype(function: Any, formula: Formula) -> Callable[..., Any]:
    def reduce(x: StandIn, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        return reduction(function, formula, x, axis, out, keepdims)

    return reduce


def with_ddof(function: Any, formula: Formula) -> Callable[..., Any]:
    def reduce(
        x: StandIn,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
        *,
        correction: Any = None,
    ) -> Any:
        if correction is not None and ddof:
            return None
        return reduction(function, formula, x, axis, out, keepdims, correction or ddof, dtype=dtype)

    return reduce


COUNTS_IN_PYTHON = not isinstance(np.count_nonzero(np.ones(1)), np.generic)  # before NumPy 2.3


def count_nonzero(x: StandIn, axis: Any = None, *, keepdims: Any = False) -> Any:
    result = reduction(
        np.count_nonzero, lambda x, rows: total(truths(x), rows), x, axis, None, keepdims
    )
    is_int = COUNTS_IN_PYTHON and axis is None and not (keepdims or x._tape.is_symbolic)
    return operator.index(result) if is_int and result is not None else result


def vector_norm(x: StandIn, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Any:
    if ord is not None and (type(ord) is StandIn or not is_real_scalar(ord)):
        return None
    if x.dtype.kind == "V" or (0 in x._lengths and ord is not None and math.isinf(ord)):
        return None
    return reduction(np.mean, norm, x, axis, None, keepdims, ord)


def linalg_norm(x: StandIn, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    """Of vectors, or of matrices as if they were."""
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if count == 2 and (ord is None or (isinstance(ord, str) and ord == "fro")):
        ord = None
    elif count != 1 and not (axis is None and ord is None):
        return None
    return vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)


METHODS: dict[str, Callable[..., Any]] = {
    "sum": with_dtype(np.sum, total),
    "mean": with_dtype(np.mean, mean),
    "var": with_ddof(np.var, variance),
    "std": with_ddof(np.std, lambda *given: root(variance(*given))),
    "max": without_dtype(np.max, largest),
    "min": without_dtype(np.min, smallest),
    "argmax": without_dtype(np.argmax, place_of_largest),
    "argmin": without_dtype(np.argmin, place_of_smallest),
    "any": without_dtype(np.any, lambda x, rows: rows.reduce("max", truths(x))),
    "all": without_dtype(np.all, all_of),
}
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): method for name, method in METHODS.items()},
    np.amax: METHODS["max"],
    np.amin: METHODS["min"],
    np.ptp: without_dtype(np.ptp, spread),
    np.nansum: with_dtype(np.sum, lambda x, rows: total(without_nans(x), rows)),
    np.nanmean: with_dtype(np.mean, nan_mean),
    np.count_nonzero: count_nonzero,
    np.linalg.norm: linalg_norm,
}
if hasattr(np.linalg, "vector_norm"):
    FUNCTIONS[np.linalg.vector_norm] = vector_norm
# What each of these ufuncs' `reduce` is.
OF_UFUNCS: dict[Any, str] = {np.add: "sum", np.maximum: "max", np.minimum: "min"}
OF_UFUNCS |= {np.logical_or: "any", np.logical_and: "all"}
