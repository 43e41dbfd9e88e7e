"""fastact.special beside scipy.special, in float64. It also runs by itself."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.special
import timing
from page import replace_section, table, times

import fastact

SIZES = 10**6, 8
OF_PROBABILITIES = "logit ndtri entr log1p erfinv erfcinv digamma gammaln".split()
OF_TWO = "xlogy xlog1py betaln rel_entr".split()


def calls(size: int) -> Iterator[tuple[str, str, list[Any], dict[str, Any]]]:
    """A label, the function's name, and its arguments."""
    rng = np.random.default_rng(0)
    x, p, q = rng.standard_normal(size), *rng.uniform(0, 1, (2, size))
    for name in fastact.special.__all__:
        given = [p, q] if name in OF_TWO else [p if name in OF_PROBABILITIES else x]
        yield f"`{name}`", name, given, {}
    yield "`logsumexp(a, b=b)`", "logsumexp", [x], {"b": p}
    yield "The same with `return_sign`", "logsumexp", [x], {"b": p - 0.4, "return_sign": True}


def record() -> None:
    rows: dict[str, list[str]] = {}
    for size in SIZES:
        for label, name, given, named in calls(size):
            theirs, ours = (
                partial(getattr(module, name), *given, **named)
                for module in (scipy.special, fastact.special)
            )
            np.testing.assert_allclose(ours(), theirs(), 1e-12, 1e-14, err_msg=label)
            rows.setdefault(label, [label]).append(times(timing.median_ratio(theirs, ours)))
    replace_section("special", table(["Function", "On 10^6 values", "On 8"], rows.values()))


if __name__ == "__main__":
    timing.pin(1)
    record()
