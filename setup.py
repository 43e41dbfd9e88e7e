"""Builds the extension: common code once, and the kernels once per back end and precision."""

import os
import re
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from hashlib import sha256
from itertools import product
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNEL_SOURCES = [f"csrc/{kind}/kernels.c" for kind in ("elementwise", "rows", "moves")]
KERNEL_SOURCES += [f"csrc/elementwise/{name}.c" for name in ("chain", "cubics")]

# In these tables, a list applies if every word of its key is true of the compiler, or is the
# folder or the name of the source.
COMMON_FLAGS = {
    # Equal bits need every rounding to be the one that the source asks for.
    "unix": [
        "-std=c11",
        "-O3",
        "-g0",
        "-fvisibility=hidden",
        "-fno-fast-math",
        "-ffp-contract=off",
    ],
    # With /GL, the linker may move one back end's instructions into another's code.
    "msvc": ["/std:c11", "/experimental:c11atomics", "/fp:precise", "/GL-"],
    "unix _core": ["-O2"],  # -O3 would only make Cython's code larger
    "mingw": ["-DMS_WIN64"],  # which Python's headers define only for MSVC
}
KERNEL_FLAGS = {
    "unix": ["-O2", "-fno-math-errno", "-fno-trapping-math"],
    "unix moves": ["-O3"],
    "gcc chain": ["-fno-gcse", "-fno-crossjumping"],  # which would merge the links' jumps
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
# For wider registers, compilers choose shuffles across the halves, which are slow.
NARROW = ["-mprefer-vector-width=128"]
# A back end's flags reach its own kernels and nothing else.
BACKEND_FLAGS = {
    "avx512": {
        "unix": ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma", "-mf16c"],
        "msvc": ["/arch:AVX512"],
        "gcc kernels": SCHEDULING,
        "unix moves": NARROW,
        "mingw gcc": MINGW_AVX,
    },
    "avx2": {
        "unix": ["-mavx2", "-mfma", "-mf16c", "-mtune=znver2"],
        "msvc": ["/arch:AVX2"],
        "gcc kernels": SCHEDULING,
        "unix moves": NARROW,
        "mingw gcc": MINGW_AVX,
    },
    "neon": {"gcc kernels": SCHEDULING},
    "portable": {},
}

if sysconfig.get_platform().endswith("universal2"):  # each CPU needs a build of its own
    os.environ.setdefault("ARCHFLAGS", f"-arch {os.uname().machine}")
if os.environ.get("ARCHFLAGS", "").count("-arch") > 1:
    raise SystemExit("fastact is built for one CPU at a time: give ARCHFLAGS a single -arch")


def flags_for(facts: set[str], *tables: dict[str, list[str]]) -> list[str]:
    lists = (flags for table in tables for key, flags in table.items() if facts >= {*key.split()})
    return [flag for flags in lists for flag in flags]


def words_of(source: str) -> set[str]:
    return {Path(source).parent.name, Path(source).stem}


class BuildWithKernels(build_ext):
    def compile(self, source: str, folder: Path, flags: list[str]) -> Path:
        (built,) = self.compiler.compile([source], str(folder), extra_postargs=flags)
        return Path(built)

    def preprocessed(self, source: str, folder: Path, flags: list[str]) -> str:
        (answer,) = self.compiler.object_filenames([source], output_dir=str(folder / "text"))
        msvc = self.compiler.compiler_type == "msvc"
        only_preprocess = ["/P", f"/Fi{answer}"] if msvc else ["-E", "-w"]
        return self.compile(source, folder / "text", flags + only_preprocess).read_text("latin-1")

    def object_for(self, source: str, folder: Path, flags: list[str]) -> str:
        """Compiled anew only if the command has changed, or any text that the compiler reads."""
        command = getattr(self.compiler, "compiler_so", []) + flags
        digest = sha256(repr((command, self.preprocessed(source, folder, flags))).encode()).digest()
        (built,) = self.compiler.object_filenames([source], output_dir=str(folder))
        stamp = Path(f"{built}.stamp")
        if not (stamp.exists() and stamp.read_bytes() == digest and Path(built).exists()):
            stamp.unlink(missing_ok=True)
            self.compile(source, folder, flags)
            stamp.write_bytes(digest)
        return str(built)

    def ask_the_compiler(self, folder: Path) -> set[str]:
        """What it is, and the back ends of its target, which need not be the machine at hand."""
        facts = re.findall(r"\bfact_(\w+)", self.preprocessed("csrc/target.c", folder, []))
        return {"msvc" if self.compiler.compiler_type == "msvc" else "unix", *facts}

    def build_extension(self, ext: Extension) -> None:
        # Not build_temp, which an editable install makes anew each time.
        objects = Path("build/objects", self.plat_name)
        facts = self.ask_the_compiler(objects)
        backends = [backend for backend in BACKEND_FLAGS if backend in facts]
        own = [*(f"-I{folder}" for folder in ext.include_dirs), "-DNDEBUG"]
        own.append("-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION")
        if only := os.environ.get("FASTACT_ONLY_BACKEND"):
            if only not in backends:
                raise SystemExit(f"FASTACT_ONLY_BACKEND={only} is none of {', '.join(backends)}")
            backends = [only]
            own.append(f"-DFA_ONLY_BACKEND={only}")

        jobs = [
            (source, objects, own + flags_for(facts | words_of(source), COMMON_FLAGS))
            for source in ext.sources
        ]
        for source, backend, bits in product(KERNEL_SOURCES, backends, (32, 64)):
            tables = COMMON_FLAGS, KERNEL_FLAGS, BACKEND_FLAGS[backend]
            flags = flags_for(facts | words_of(source), *tables)
            flags += [f"-DFA_BACKEND={backend}", f"-DFA_BITS={bits}"]
            jobs.append((source, objects / f"{backend}_{bits}", flags))
        # MSVC's driver sets itself up on first use, which must not be from several threads. The
        # question above has seen to that.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            built = list(pool.map(lambda job: self.object_for(*job), jobs))

        only_to_link = copy(ext)
        only_to_link.sources, only_to_link.extra_objects, self.force = [], built, True
        if "unix" in facts:
            mingw = "mingw" in facts
            only_to_link.extra_link_args = ["-static-libgcc"] if mingw else ["-pthread", "-lm"]
        super().build_extension(only_to_link)


if __name__ == "__main__":
    core = Extension(
        "fastact._core",
        [
            "src/fastact/_core/module.pyx",
            *sorted(p.as_posix() for p in Path("csrc/runtime").glob("*.c")),
        ],
        include_dirs=["csrc", numpy.get_include()],
    )
    setup(
        ext_modules=cythonize(core, build_dir="build/cython", include_path=["src/fastact/_core"]),
        cmdclass={"build_ext": BuildWithKernels},
    )
