"""Every kind of call, with every container, against the same call on plain arrays.

An array is described by its axes: "rc" is rows by columns, "c" lies along the columns, and so on.
Labelled containers come with each operand but x shuffled, and x's labels are not sorted either.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from support import assert_same_bits, uniform

import fastact
from fastact import grad

# Equal lengths, so that nothing but the labels can tell the axes apart. "h" is half the columns.
LABELS = {"r": list("vzxwyu"), "c": list("dbfaec"), "h": list("dbf")}
DIMS = {"r": "row", "c": "column", "h": "column"}


class Case(NamedTuple):
    call: Callable
    operands: str  # the axes of each, x first; "?" marks bools, and "#" classes
    results: str = "rc"
    plain: bool = False  # gives ndarrays, whatever the container


LEAKY, SOFTMAX = fastact.get("leaky_relu", negative_slope=0.3), fastact.get("softmax")
ROTATE = fastact.fuse(lambda x, y, angle: (x * np.cos(angle) - y, y * np.sin(angle) + x))
DROPOUT = fastact.fuse(lambda x, keep, p=0.5: np.where(keep, x / p, 0))
CASES = {
    "gelu": Case(fastact.gelu, "rc"),
    "dtype": Case(lambda x: fastact.exp(x, dtype=np.float64), "rc"),
    "activation": Case(LEAKY, "rc"),
    "prelu": Case(fastact.prelu, "rc c"),
    "prelu on rows": Case(lambda x, w: fastact.prelu(x, w, 0), "rc r"),
    "add": Case(lambda x, y: fastact.add(x, y, "mish"), "rc rc"),
    "bias": Case(lambda x, y: fastact.subtract(x, y, "gelu_tanh"), "rc c"),
    "bias first": Case(lambda x, y: fastact.divide(y, x), "rc c"),
    "axis": Case(lambda x, y: fastact.multiply(x, y, LEAKY, axis=0), "rc r"),
    "number": Case(lambda x: fastact.subtract(0.1, x, "relu"), "rc"),
    "swiglu": Case(fastact.swiglu, "rc rc"),
    "glu": Case(fastact.glu, "rc", "rh"),
    "grad.silu": Case(lambda x, dy: grad.silu(dy, x), "rc rc"),
    "grad by column": Case(lambda x, dy: grad.elu(dy, x, 2.0), "rc c"),
    "from the result": Case(lambda y, dy: LEAKY.backward(dy, y=y), "rc rc"),
    "fuse as activation": Case(
        lambda x, y: fastact.add(x, y, fastact.fuse(lambda z: z**3)), "rc c"
    ),
    "fuse, one gradient": Case(lambda x, keep, dy: DROPOUT.grad(dy, x, keep), "rc c? rc"),
    "fuse, gradients": Case(
        lambda x, y, a, dy: ROTATE.grad((dy, 1.0), x, y, a), "rc rc c rc", "rc rc c", True
    ),
    "softmax": Case(lambda x, m: fastact.softmax(x, mask=m), "rc c?"),
    "columns": Case(lambda x, m: fastact.log_softmax(x, 0, mask=m), "rc rc"),
    "layer_norm": Case(fastact.layer_norm, "rc c c"),
    "rms_norm": Case(lambda x, w: fastact.rms_norm(x, w, dtype=np.float64), "rc c"),
    "logsumexp": Case(fastact.logsumexp, "rc", "r"),
    "logsumexp down": Case(lambda x: fastact.logsumexp(x, 0), "rc", "c"),
    "grad.softmax": Case(lambda x, dy, m: grad.softmax(dy, x, mask=m), "rc rc rc?"),
    "softmax from the result": Case(lambda y, dy: SOFTMAX.backward(dy, y=y), "rc rc"),
    "normalize": Case(lambda x: fastact.normalize(x, 0), "rc"),
    "cross_entropy": Case(fastact.cross_entropy, "rc r#", "r"),
    "grad.cross_entropy": Case(lambda x, t, dy: grad.cross_entropy(dy, x, t, 0), "rc c# c"),
    "grad.logsumexp": Case(lambda x, dy, m: grad.logsumexp(dy, x, mask=m), "rc r c"),
    "grad.layer_norm": Case(
        lambda x, w, b, dy: grad.layer_norm(dy, x, w, b), "rc c c rc", "rc c c", True
    ),
    "grad.add": Case(lambda x, y, dy: grad.add(dy, x, y, "relu"), "rc c rc", "rc c", True),
    "grad.multiply": Case(lambda x, y, dy: grad.multiply(dy, x, y), "rc rc rc", "rc rc", True),
    "grad on axis": Case(lambda x, y, dy: grad.divide(dy, x, y, axis=0), "rc r rc", "rc r", True),
    "grad.swiglu": Case(lambda x, y, dy: grad.swiglu(dy, x, y), "rc c c", "rc c", True),
    "grad.prelu": Case(lambda x, w, dy: grad.prelu(dy, x, w), "rc c rc", "rc c", True),
    "grad.glu": Case(lambda x, dy: grad.glu(dy, x), "rc rh", "rc", True),
}
ON_ROWS = ("softmax", "columns", "norm", "logsumexp", "entropy")


def plain_operands(case):
    for seed, axes in enumerate(case.operands.split()):
        values = uniform([len(LABELS[axis]) for axis in axes.rstrip("?#")], seed=seed)
        marked = {"?": values > -2, "#": abs(values).astype(int)}
        yield axes.rstrip("?#"), marked.get(axes[-1], values)


def shuffled(axes, values, seed):
    """The values and their labels in another order."""
    labels = []
    for k, axis in enumerate(axes):
        order = np.roll(np.arange(values.shape[k])[:: -1 if seed % 2 else 1], seed and seed + k)
        values = values.take(order, k)
        labels.append([LABELS[axis][j] for j in order])
    return values, labels


class Container:
    """Wraps operands, and turns a result back into an array in x's order."""

    def __init__(self, module):
        self.library = pytest.importorskip(module)

    def laid_like(self, axes, gradient, seed):
        return gradient


class Pandas(Container):
    def wrap(self, axes, values, seed):
        values, labels = shuffled(axes, values, seed)
        return (self.library.Series, self.library.DataFrame)[len(axes) - 1](values, *labels)

    def unwrap(self, axes, result):
        assert type(result) is (self.library.Series, self.library.DataFrame)[len(axes) - 1]
        assert [sorted(index) for index in result.axes] == [sorted(LABELS[a]) for a in axes]
        by_label = tuple(LABELS[axis] for axis in axes)
        return result.loc[by_label if len(axes) > 1 else by_label[0]].to_numpy()

    def laid_like(self, axes, gradient, seed):
        return shuffled(axes, gradient, seed)[0]


class Xarray(Container):
    def wrap(self, axes, values, seed):
        values, labels = shuffled(axes, values, seed)
        array = self.library.DataArray(values, list(zip(map(DIMS.get, axes), labels, strict=True)))
        return array.T if seed else array

    def unwrap(self, axes, result):
        assert type(result) is self.library.DataArray
        assert result.sizes == {DIMS[axis]: len(LABELS[axis]) for axis in axes}
        in_order = result.sel({DIMS[axis]: LABELS[axis] for axis in axes})
        return in_order.transpose(*map(DIMS.get, axes)).values

    def laid_like(self, axes, gradient, seed):
        return self.wrap(axes, gradient, seed).values


class LazyXarray(Xarray):
    def wrap(self, axes, values, seed):
        pytest.importorskip("dask.array")
        return super().wrap(axes, values, seed).chunk(2)

    def unwrap(self, axes, result):
        assert result.chunks
        return super().unwrap(axes, result)


class Dask(Container):
    def wrap(self, axes, values, seed):
        return self.library.from_array(values, 2 + seed)

    def unwrap(self, axes, result):
        assert type(result) is self.library.Array
        computed = result.compute(scheduler="synchronous")
        assert (computed.shape, computed.dtype) == (result.shape, result.dtype)
        return computed


class Masked(Container):
    def wrap(self, axes, values, seed):
        return self.library.array(values, mask=False)

    def unwrap(self, axes, result):
        assert type(result) is self.library.MaskedArray
        assert not result.mask.any()
        return result.data


class Torch(Container):
    def wrap(self, axes, values, seed):
        return self.library.tensor(values)

    def unwrap(self, axes, result):
        assert type(result) is np.ndarray
        return result


class Polars(Torch):
    def wrap(self, axes, values, seed):
        return (self.library.Series, self.library.DataFrame)[len(axes) - 1](
            values, **({"orient": "row"} if len(axes) > 1 else {})
        )


class Buffer(Torch):
    def wrap(self, axes, values, seed):
        return memoryview(values)


CONTAINERS = {
    "pandas": (Pandas, "pandas"),
    "xarray": (Xarray, "xarray"),
    "xarray on dask": (LazyXarray, "xarray"),
    "dask": (Dask, "dask.array"),
    "masked": (Masked, "numpy.ma"),
    "torch": (Torch, "torch"),
    "polars": (Polars, "polars"),
    "buffer": (Buffer, "builtins"),
}


@pytest.mark.parametrize("kind", CONTAINERS)
@pytest.mark.parametrize("name", CASES)
def test_a_container_gives_the_result_of_plain_arrays(name, kind):
    case, (cls, module) = CASES[name], CONTAINERS[kind]
    container, operands = cls(module), list(plain_operands(case))
    given = [container.wrap(axes, values, seed) for seed, (axes, values) in enumerate(operands)]
    if kind == "masked" and (case.plain or any(word in name for word in ON_ROWS)):
        with pytest.raises(TypeError, match="masked arrays are not supported"):
            case.call(*given)
        return
    results, expected = (
        result if isinstance(result, tuple) else (result,)
        for result in (case.call(*given), case.call(*(values for _, values in operands)))
    )
    for seed, (axes, got, wanted) in enumerate(
        zip(case.results.split(), results, expected, strict=True)
    ):
        if case.plain:
            assert type(got) is np.ndarray
            assert_same_bits(got, container.laid_like(axes, wanted, seed))
        else:
            assert_same_bits(container.unwrap(axes, got), wanted)


def test_every_kind_of_op_is_crossed():
    """So that a new kind cannot be left out."""
    called = []
    for case in CASES.values():
        unwrap = fastact._calls.unwrap
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(fastact._calls, "unwrap", lambda c, u=unwrap: called.append(c.op) or u(c))
            case.call(*(memoryview(values) for _, values in plain_operands(case)))
    every = [getattr(m, n) for m in (fastact, grad) for n in m.__all__]
    ops = [function._op for function in every if type(function) is type(fastact.relu)]

    def kind(op):
        return op.axis, bool(op.gradients_of), op.returns_tuple

    assert {kind(op) for op in ops if not op.delegate} <= set(map(kind, called))
