"""The ufuncs of NumPy and SciPy that fuse knows. They are known by identity, never by name."""

import sys
from typing import Any

import numpy as np

from .._core import UFUNCS, Ufunc, learn_operators

SAME_NAME = (
    "sign floor ceil trunc square sqrt reciprocal exp expm1 log log1p log2 log10 sin cos tan"
)
SAME_NAME += " sinh cosh tanh add subtract multiply divide power maximum minimum logaddexp"
SAME_NAME += " exp2 cbrt hypot remainder fmod floor_divide copysign"
KERNELS = {name: name for name in SAME_NAME.split()}
KERNELS |= {f"arc{name}": f"a{name}" for name in "sin cos tan sinh cosh tanh tan2".split()}
KERNELS |= {"absolute": "abs", "fabs": "abs", "negative": "neg", "positive": "identity"}
KERNELS |= {"rint": "round"}
# Bools are held as 0 and 1.
ON_BOOLS = dict.fromkeys(["add", "maximum", "bitwise_or"], "maximum")
ON_BOOLS |= dict.fromkeys(["multiply", "minimum", "bitwise_and"], "multiply")
ON_BOOLS |= {"bitwise_xor": "not_equal"}
COMPARISONS = {name: (name, False) for name in ("less", "less_equal", "equal", "not_equal")}
COMPARISONS |= {"greater": ("less", True), "greater_equal": ("less_equal", True)}

SCIPYS = {n: n for n in "erf erfc erfinv logit ndtr ndtri entr xlogy xlog1py expm1 log1p".split()}
SCIPYS |= {
    n: n for n in "gammaln log_ndtr erfcx erfcinv betaln rel_entr cosm1 exp10 exp2 cbrt".split()
}
SCIPYS |= {"psi": "digamma", "expit": "sigmoid", "log_expit": "log_sigmoid"}


def known(ufunc: Any) -> Ufunc | None:
    """SciPy's are met only once the user has loaded them."""
    name = ufunc.__name__
    scipys: Any = getattr(sys.modules.get("scipy.special"), name, None)
    if name in SCIPYS and scipys is ufunc:
        return UFUNCS.setdefault(ufunc, Ufunc(ufunc.resolve_dtypes, ufunc.nin, SCIPYS[name]))
    return UFUNCS.get(ufunc)


def dtypes_of_where(types: tuple[Any, ...]) -> tuple[Any, ...]:
    branches = [kind() if isinstance(kind, type) else np.zeros(1, kind) for kind in types[:2]]
    return (np.where(True, *branches).dtype,) * 3


for name in KERNELS | ON_BOOLS:
    ufunc = getattr(np, name)
    UFUNCS[ufunc] = Ufunc(ufunc.resolve_dtypes, ufunc.nin, KERNELS.get(name), ON_BOOLS.get(name))
for name, (kernel, swaps) in COMPARISONS.items():
    ufunc = getattr(np, name)
    UFUNCS[ufunc] = Ufunc(ufunc.resolve_dtypes, 2, kernel, compares=True, swaps=swaps)
UFUNCS[np.where] = Ufunc(dtypes_of_where, 2, "where")
learn_operators()
