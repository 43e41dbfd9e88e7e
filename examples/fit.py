"""A maximum-likelihood fit of three Gaussians to a million points, by scipy.optimize.minimize.

With fastact, the likelihood is all there is to write. In NumPy alone, its gradient is needed too.
"""

import math
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

import fastact

Array = NDArray[Any]
SHARES, MEANS, WIDTHS = [0.5, 0.3, 0.2], [-2.0, 0.5, 3.0], [0.8, 0.5, 1.2]
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


@fastact.fuse
def surprise(theta: Array, x: Array) -> Any:
    """The mean of the negative log-likelihood."""
    logits, means, log_widths = theta.reshape(3, -1, 1)
    z = (x - means) * np.exp(-log_widths)
    log_densities = (fastact.log_softmax(logits, 0) - log_widths) - 0.5 * z**2
    return LOG_ROOT_TWO_PI - np.mean(fastact.logsumexp(log_densities, 0))


def by_hand(theta: Array, x: Array) -> tuple[float, Array]:
    """The same, and its gradient."""
    logits, means, log_widths = theta.reshape(3, -1, 1)
    log_shares, precisions = logits - np.logaddexp.reduce(logits), np.exp(-log_widths)
    z = (x - means) * precisions
    squares = z**2
    beliefs = (log_shares - log_widths) - 0.5 * squares
    peaks = beliefs.max(0)
    beliefs -= peaks
    totals = np.exp(beliefs, out=beliefs).sum(0)
    beliefs /= totals
    shares = beliefs.mean(1)
    gradient = [
        np.exp(log_shares[:, 0]) - shares,
        -np.einsum("ij,ij->i", beliefs, z) * precisions[:, 0] / x.size,
        shares - np.einsum("ij,ij->i", beliefs, squares) / x.size,
    ]
    return LOG_ROOT_TWO_PI - np.mean(np.log(totals) + peaks), np.concatenate(gradient)


def timed_fit(objective: Any, x: Array) -> tuple[Any, float]:
    start = time.perf_counter()
    found = minimize(objective, [0, 0, 0, -1, 0, 1, 0, 0, 0], (x,), "L-BFGS-B", jac=True)
    return found, time.perf_counter() - start


def main() -> None:
    rng = np.random.default_rng(0)
    sources = rng.choice(3, 10**6, p=SHARES)
    x = rng.normal(np.take(MEANS, sources), np.take(WIDTHS, sources))

    print(f"Fitting {x.size:,} points, best of 3:")
    for threads in sorted({1, fastact.get_num_threads()}):
        with threadpool_limits(threads):
            fits = [timed_fit(f, x) for f in [by_hand, surprise.value_and_grad] * 3]
        (plain, before), (fused, after) = (min(fits[k::2], key=lambda fit: fit[1]) for k in (0, 1))
        times = f"NumPy {before:.2f} s ({plain.nfev} calls), fastact {after:.2f} s ({fused.nfev})"
        print(f"  {threads} thread(s): {times}, {before / after:.2f}x")

    logits, means, log_widths = fused.x.reshape(3, -1)
    estimates = {"shares": fastact.softmax(logits), "means": means, "widths": np.exp(log_widths)}
    print(*(f"{name}: {values.round(3)}" for name, values in estimates.items()), sep="; ")
    np.testing.assert_allclose(fused.x, plain.x, atol=1e-4)
    np.testing.assert_allclose([*estimates.values()], [SHARES, MEANS, WIDTHS], atol=0.02)


if __name__ == "__main__":
    main()
