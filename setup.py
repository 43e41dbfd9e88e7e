"""Builds the extension: common code once, and the kernels once per back end and precision."""

import os
import re
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNEL_SOURCES = ["csrc/kernels.c", "csrc/row_kernels.c"]

# In these tables, a list applies if every word of its key is true of the compiler.
COMMON_FLAGS = {
    "unix": ["-std=c11", "-O3", "-g0", "-fvisibility=hidden"],
    # With /GL, the linker may move one back end's instructions into another's code.
    "msvc": ["/std:c11", "/experimental:c11atomics", "/fp:precise", "/GL-"],
    "mingw": ["-DMS_WIN64"],  # which Python's headers define only for MSVC
}
KERNEL_FLAGS = {
    # Equal bits need every rounding to be the one that the source asks for.
    "unix": ["-O2", "-fno-fast-math", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"],
}
# These keep a vec's registers interleaved, and spill fewer. On x86 `portable` gains nothing.
SCHEDULING = [
    "-fno-tree-ter",
    "-fschedule-insns",
    "-fsched-pressure",
    "--param=sched-pressure-algorithm=2",
]
# MinGW's gcc does not align the stack for AVX, and its unwind tables cannot describe AVX-512.
MINGW_AVX = ["-Wa,-muse-unaligned-vector-move", "-fno-asynchronous-unwind-tables"]
# A back end's flags reach its own kernels and nothing else.
BACKEND_FLAGS = {
    "avx512": {
        "unix": ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma", "-mf16c"],
        "msvc": ["/arch:AVX512"],
        "gcc": SCHEDULING,
        "mingw gcc": MINGW_AVX,
    },
    "avx2": {
        "unix": ["-mavx2", "-mfma", "-mf16c", "-mtune=znver2"],
        "msvc": ["/arch:AVX2"],
        "gcc": SCHEDULING,
        "mingw gcc": MINGW_AVX,
    },
    "neon": {"gcc": SCHEDULING},
    "portable": {},
}

if sysconfig.get_platform().endswith("universal2"):  # each CPU needs a build of its own
    os.environ.setdefault("ARCHFLAGS", f"-arch {os.uname().machine}")
if os.environ.get("ARCHFLAGS", "").count("-arch") > 1:
    raise SystemExit("fastact is built for one CPU at a time: give ARCHFLAGS a single -arch")


def flags_for(facts: set[str], *tables: dict[str, list[str]]) -> list[str]:
    lists = (flags for table in tables for key, flags in table.items() if facts >= {*key.split()})
    return [flag for flags in lists for flag in flags]


class BuildWithKernels(build_ext):
    def ask_the_compiler(self) -> set[str]:
        """What it is, and the back ends of its target, which need not be the machine at hand."""
        source, msvc = ["csrc/target.c"], self.compiler.compiler_type == "msvc"
        (answer,) = self.compiler.object_filenames(source, output_dir=self.build_temp)
        only_preprocess = ["/P", f"/Fi{answer}"] if msvc else ["-E", "-w"]
        self.compiler.compile(source, self.build_temp, extra_postargs=only_preprocess)
        facts = re.findall(r"\bfact_(\w+)", Path(answer).read_text("latin-1"))
        return {"msvc" if msvc else "unix", *facts}

    def build_extension(self, ext: Extension) -> None:
        facts = self.ask_the_compiler()

        def compile_kernels(variant: tuple[str, str, int]) -> str:
            source, backend, bits = variant
            (built,) = self.compiler.compile(
                [source],
                output_dir=f"{self.build_temp}/{backend}_{bits}",
                macros=[("FA_BACKEND", backend), ("FA_BITS", str(bits))],
                extra_postargs=flags_for(facts, COMMON_FLAGS, KERNEL_FLAGS, BACKEND_FLAGS[backend]),
            )
            return str(built)

        backends = [backend for backend in BACKEND_FLAGS if backend in facts]
        # MSVC's driver sets itself up on first use, which must not be from several threads. The
        # question above has seen to that.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            variants = product(KERNEL_SOURCES, backends, (32, 64))
            ext.extra_objects = list(pool.map(compile_kernels, variants))
        ext.extra_compile_args = flags_for(facts, COMMON_FLAGS)
        if "unix" in facts:
            ext.extra_link_args = ["-static-libgcc"] if "mingw" in facts else ["-pthread", "-lm"]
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
