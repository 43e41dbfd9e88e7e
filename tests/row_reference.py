"""The row ops along the last axis, on float64 arrays or on object arrays of mpmath's numbers."""

from types import SimpleNamespace

import numpy as np
from precision import FLOAT64, mp, widened
from reference import IN_FLOAT64, IN_MPMATH

ON_MPMATH_ARRAYS = SimpleNamespace(
    **{name: np.frompyfunc(getattr(IN_MPMATH, name), 1, 1) for name in ("exp", "log1p", "sqrt")}
)


def exact_rows(formula, x, *others, **options):
    """Evaluate in an arithmetic that is precise enough for x's dtype."""
    arrays = [None if a is None else widened(a) for a in (x, *others)]
    if x.dtype == FLOAT64:
        arrays = [None if a is None else np.frompyfunc(mp.mpf, 1, 1)(a) for a in arrays]
    with np.errstate(all="ignore"):
        return formula(ON_MPMATH_ARRAYS if x.dtype == FLOAT64 else IN_FLOAT64, *arrays, **options)


def total(terms):
    return terms.sum(-1, keepdims=True)


def softmax(m, x):
    weights = m.exp(x - x.max(-1, keepdims=True))
    return weights / total(weights)


def log_softmax(m, x):
    gaps = x - x.max(-1, keepdims=True)
    others = m.exp(gaps)
    np.put_along_axis(others, x.argmax(-1)[..., None], 0, -1)
    return gaps - m.log1p(total(others))


def logsumexp(m, x):
    return x.max(-1) - log_softmax(m, x).max(-1)


def rms_norm(m, x, weight=None, eps=1e-6):
    y = x / m.sqrt(total(x * x) / x.shape[-1] + eps)
    return y if weight is None else y * weight


def layer_norm(m, x, weight=None, bias=None, eps=1e-5):
    x = x - x[..., :1]  # exact, and keeps a huge mean from costing the reference its digits
    y = rms_norm(m, x - total(x) / x.shape[-1], weight, eps)
    return y if bias is None else y + bias


def softmax_gradient(m, x, dy):
    """The gradient, and the sum of its terms' sizes."""
    y = softmax(m, x)
    return y * (dy - total(y * dy)), y * (abs(dy) + total(y * abs(dy)))


def log_softmax_gradient(m, x, dy):
    y = softmax(m, x)
    return dy - y * total(dy), abs(dy) + y * total(abs(dy))


def logsumexp_gradient(m, x, dy):
    return (dx := softmax(m, x) * dy[..., None]), abs(dx)


def normalize(m, x, eps=1e-12):
    return x / np.maximum(m.sqrt(total(x * x)), eps)


def normalize_gradient(m, x, dy, eps=1e-12):
    length = m.sqrt(total(x * x))
    y, divisor = normalize(m, x, eps) * (length >= eps), np.maximum(length, eps)
    return (dy - y * total(y * dy)) / divisor, (abs(dy) + abs(y) * total(abs(y * dy))) / divisor


def norm_gradients(m, x, dy, weight, eps, centred):
    """dx and the terms of dweight, each with the sizes of its terms. A standard value is exact to
    an ULP of 1 where the mean is taken off."""
    length, g = x.shape[-1], dy * weight
    if centred:
        x = x - x[..., :1]
        x = x - total(x) / length
    root = m.sqrt(total(x * x) / length + eps)
    z = x / root
    z_size = np.maximum(abs(z), 1 * centred)
    dx = g - centred * total(g) / length - z * total(g * z) / length
    size = abs(g) + centred * total(abs(g)) / length + z_size * total(abs(g) * z_size) / length
    return (dx / root, size / root), (dy * z, abs(dy) * z_size)


def shares(x, target, smoothing):
    """How much of the target each class has."""
    smoothing = (x.flat[0].__class__ if x.dtype == object else float)(smoothing)
    chosen = np.arange(x.shape[-1]) == np.asarray(target)[..., None]
    return np.where(chosen, 1 - smoothing, 0) + smoothing / x.shape[-1]


def cross_entropy(m, x, target, label_smoothing=0):
    weights = shares(x, target, label_smoothing)
    return -(np.where(weights > 0, log_softmax(m, x), 0) * weights).sum(-1)


def cross_entropy_gradient(m, x, dy, target, label_smoothing=0):
    y, weights = softmax(m, x), shares(x, target, label_smoothing)
    return (y - weights) * dy[..., None], (y + weights) * abs(dy)[..., None]
