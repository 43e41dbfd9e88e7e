"""Builds the extension: common code once, and the kernels once per back end and precision."""

import os
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNEL_SOURCES = ["csrc/kernels.c", "csrc/row_kernels.c"]
# A back end's flags reach its own kernels and nothing else.
BACKEND_FLAGS = {
    "avx512": {
        "unix": ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma", "-mf16c"],
        "msvc": ["/arch:AVX512"],
    },
    "avx2": {"unix": ["-mavx2", "-mfma", "-mf16c", "-mtune=znver2"], "msvc": ["/arch:AVX2"]},
    "neon": {"unix": []},
    "portable": {"unix": [], "msvc": []},
}
COMMON_FLAGS = {
    "unix": ["-std=c11", "-O3", "-g0", "-fvisibility=hidden"],
    "msvc": ["/std:c11", "/experimental:c11atomics", "/fp:precise"],
}
# Equal bits need every rounding to be the one that the source asks for.
KERNEL_FLAGS = {
    "unix": ["-O2", "-fno-fast-math", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"],
    "msvc": [],
}
# These keep a vec's registers interleaved, and spill fewer of them.
GCC_KERNEL_FLAGS = (
    "-fno-tree-ter -fschedule-insns -fsched-pressure --param=sched-pressure-algorithm=2".split()
)


def target() -> str:
    """In a cross build this is not the machine at hand. A universal build is cut to one CPU."""
    name = sysconfig.get_platform()
    if name.endswith("universal2"):
        return os.environ.setdefault("ARCHFLAGS", f"-arch {os.uname().machine}")
    return name


def backends_for(platform: str) -> list[str]:
    """Mirrors dispatch.c."""
    if platform.endswith(("x86_64", "amd64")):
        return ["avx512", "avx2", "portable"]
    if platform.endswith(("aarch64", "arm64")) and not platform.startswith("win"):
        return ["neon", "portable"]
    return ["portable"]


BACKENDS = backends_for(target())


class BuildWithKernels(build_ext):
    def compile_kernels(self, variant: tuple[str, str, int]) -> str:
        source, backend, bits = variant
        kind = "msvc" if self.compiler.compiler_type == "msvc" else "unix"
        flags = [*COMMON_FLAGS[kind], *KERNEL_FLAGS[kind], *BACKEND_FLAGS[backend][kind]]
        if kind == "unix" and self.is_gcc():
            flags += GCC_KERNEL_FLAGS
        (built,) = self.compiler.compile(
            [source],
            output_dir=f"{self.build_temp}/{backend}_{bits}",
            macros=[("FA_BACKEND", backend), ("FA_BITS", str(bits))],
            extra_postargs=flags,
        )
        return str(built)

    def is_gcc(self) -> bool:
        version = subprocess.check_output([*self.compiler.compiler_so, "--version"], text=True)
        return "Free Software Foundation" in version

    def build_extension(self, ext: Extension) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        variants = list(product(KERNEL_SOURCES, BACKENDS, (32, 64)))
        # MSVC's driver sets itself up on first use, which is not safe from several threads.
        with ThreadPoolExecutor(1 if msvc else os.cpu_count()) as pool:
            ext.extra_objects = list(pool.map(self.compile_kernels, variants))
        ext.extra_compile_args = COMMON_FLAGS["msvc" if msvc else "unix"]
        ext.extra_link_args = [] if msvc else ["-pthread", "-lm"]
        super().build_extension(ext)


if __name__ == "__main__":
    core = Extension(
        "fastact._core",
        [
            "src/fastact/_core/module.pyx",
            *sorted(p.as_posix() for p in Path("csrc/runtime").glob("*.c")),
        ],
        depends=[p.as_posix() for p in Path("csrc").rglob("*.*")],
        include_dirs=["csrc", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"), ("NDEBUG", None)],
    )
    setup(
        ext_modules=cythonize(core, build_dir="build/cython", include_path=["src/fastact/_core"]),
        cmdclass={"build_ext": BuildWithKernels},
    )
