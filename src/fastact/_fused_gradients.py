"""The gradients that belong to no family."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._dtypes import result_dtype
from ._fused import ActivationLike, gelu_step
from ._gradients import published
from ._operands import as_array, as_operand, check_broadcasts_to, check_output, destination
from ._ops import DEFAULT_STEPS, IDENTITY, Step, as_step
from ._pairs import gradients, halves, prelu_pair, promoted_pair

FOR_GATE, FOR_VALUE = "{}_grad(multiply(dy, y), x)", "multiply({}(x), dy)"
PRELU_FOR_X = "prelu_grad_x(dy, x, y)"


def gated_gradients(op: str, dy: Any, gate: Any, value: Any, step: Step) -> tuple[Any, Any]:
    pair = promoted_pair(op, gate, value, names="gate value")
    return gradients(op, dy, pair, step, (FOR_GATE, FOR_VALUE))


def gated(
    dy: ArrayLike, gate: ArrayLike, value: ArrayLike, activation: ActivationLike = "silu"
) -> tuple[Any, Any]:
    return gated_gradients("grad.gated", dy, gate, value, as_step("grad.gated", activation))


def swiglu(dy: ArrayLike, gate: ArrayLike, value: ArrayLike) -> tuple[Any, Any]:
    return gated_gradients("grad.swiglu", dy, gate, value, DEFAULT_STEPS["silu"])


def geglu(
    dy: ArrayLike, gate: ArrayLike, value: ArrayLike, approximate: str = "none"
) -> tuple[Any, Any]:
    return gated_gradients("grad.geglu", dy, gate, value, gelu_step(approximate))


def prelu(
    dy: ArrayLike, x: ArrayLike, /, weight: ArrayLike, axis: int | None = None
) -> tuple[Any, Any]:
    pair = prelu_pair("grad.prelu", x, weight, axis)
    return gradients("grad.prelu", dy, pair, IDENTITY, (PRELU_FOR_X, "prelu_grad_weight(dy, x)"))


def prelu_for_x(dy: ArrayLike, x: ArrayLike, weight: ArrayLike, axis: int | None, out: Any) -> Any:
    op = "prelu.backward"
    pair, dy = prelu_pair(op, x, weight, axis), as_operand(op, dy)
    check_broadcasts_to(op, "dy", dy.shape, "x", pair.x.shape)
    return IDENTITY.work(op, PRELU_FOR_X).run((pair.x, pair.y, dy), pair.dtype, out)


def glu(dy: ArrayLike, x: ArrayLike, axis: int = -1, *, out: Any = None) -> Any:
    op, sigmoid = "grad.glu", DEFAULT_STEPS["sigmoid"]
    x, dy = as_array(op, x), as_array(op, dy)
    value, gate = halves(op, x, axis)
    dtype = result_dtype(op, x)
    check_broadcasts_to(op, "dy", dy.shape, "the result", value.shape)
    with destination(op, out) as target, np.errstate(all="ignore"):
        if target is not None:
            check_output(op, target, x.shape, dtype)
        # Each half of the gradient needs both halves of x, so neither may overwrite it.
        direct = target is not None and target.shape == x.shape
        direct = direct and not any(np.may_share_memory(target, array) for array in (x, dy))
        dx = np.asarray(target) if direct else np.empty_like(x, dtype)
        d_value, d_gate = halves(op, dx, axis)
        sigmoid.work(op, FOR_VALUE).run((gate, dy), dtype, d_value)
        sigmoid.work(op, FOR_GATE).run((gate, value, dy), dtype, d_gate)
        if target is not None and not direct:
            target[...] = dx
    return dx if out is None else out


published(gated, "gated", "gate, value, activation", '1.0, [0.5, -1.0], [2.0, 3.0], "relu"', True)
published(swiglu, "swiglu", "gate, value", "1.0, [0.5, -1.0], [2.0, 3.0]", True)
published(geglu, "geglu", "gate, value, approximate", "1.0, [0.5, -1.0], [2.0, 3.0]", True)
published(prelu, "prelu", "x, weight, axis", "1.0, [[-1.0, 2.0], [-3.0, -4.0]], [0.1, 0.2]", True)
published(glu, "glu", "x, axis", "[1.0], [2.0, 0.0]", False)
