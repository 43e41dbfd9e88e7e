"""glibc's vector math, as a C compiler calls it from a plain loop."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

FORMULAS = {
    op: f"{op}(x)" for op in "exp log tanh erf log1p sin tan asin atan sinh sqrt".split()
} | {
    "sigmoid": "1 / (1 + exp(-x))",
    "silu": "x / (1 + exp(-x))",
    "gelu": "x / 2 * (1 + erf(x * (T)0.7071067811865476))",
    "gelu_tanh": "x / (1 + exp(x * ((T)-1.5957691216057308 - (T)0.07135481627260025 * x * x)))",
    "elu": "fmax(x, (T)0) + expm1(fmin(x, (T)0))",
    "softplus": "log1p(exp(x))",
    "mish": "x * tanh(log1p(exp(x)))",
    "rsqrt": "1 / sqrt(x)",
}
TYPES = {"float32": "float", "float64": "double"}


@cache
def library() -> ctypes.CDLL:
    loops = (
        f"#define T {kind}\n"
        f"void {op}_{dtype}(const T *restrict from, T *restrict to, long count) {{\n"
        f"    for (long i = 0; i < count; i++) {{ T x = from[i]; to[i] = {formula}; }}\n"
        "}\n#undef T\n"
        for op, formula in FORMULAS.items()
        for dtype, kind in TYPES.items()
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "loops.c").write_text("#include <tgmath.h>\n" + "".join(loops))
        for command in (
            "cc -O3 -ffast-math -march=native -fPIC -c loops.c",
            # Linking with -ffast-math would turn flush-to-zero on for the whole process.
            "cc -shared loops.o -o loops.so -lm",
        ):
            subprocess.run(command.split(), cwd=folder, check=True)
        return ctypes.CDLL(f"{folder}/loops.so")
