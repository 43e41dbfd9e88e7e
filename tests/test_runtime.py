"""Choosing the back end and the number of threads."""

import importlib
import os
import sys
import sysconfig

import pytest
from support import run_python

import fastact
from fastact._runtime import cgroup_quota


def test_import_picks_the_best_back_end_that_the_cpu_has(request):
    """NumPy's own detection is the witness."""
    detected = importlib.import_module("numpy._core._multiarray_umath").__cpu_features__
    features = {name for name, present in detected.items() if present}
    needs = {
        "avx512": {"AVX512F", "AVX512DQ", "AVX512BW", "AVX512VL"},
        "avx2": {"AVX2", "FMA3", "F16C"},
        "neon": {"ASIMD"},
        "portable": set(),
    }
    if sys.platform == "darwin":  # see csrc/runtime/backends.h
        del needs["avx512"]
    if sys.maxsize < 2**32:  # a 32-bit process, perhaps on a 64-bit CPU
        needs = {"portable": set()}
    if only := os.environ.get("FASTACT_ONLY_BACKEND"):
        needs = {only: needs[only]}
    expected = [name for name, wanted in needs.items() if wanted <= features]
    assert fastact.backends() == expected
    picked = run_python("import fastact; print(fastact.backend())")
    assert picked == expected[0] == (request.config.getoption("backend") or picked)


@pytest.mark.parametrize("name", ["avx512", "avx2", "neon", "portable", "AVX2 ", "gpu"])
def test_forcing_a_back_end(name):
    code = "import fastact; print(fastact.backend(), fastact.relu6(9))"
    printed = run_python(code, FASTACT_BACKEND=name)
    if name in fastact.backends():
        assert printed == f"{name} 6.0"
    else:
        assert f"ImportError: FASTACT_BACKEND={name!r}" in printed
        assert printed.endswith(", ".join(fastact.backends()))


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"FASTACT_NUM_THREADS": "5", "OMP_NUM_THREADS": "7"}, "5"),
        ({"FASTACT_NUM_THREADS": "", "OMP_NUM_THREADS": "7,2"}, "7"),
        ({"FASTACT_NUM_THREADS": "9" * 30}, "1024"),
        ({"FASTACT_NUM_THREADS": "0"}, "FASTACT_NUM_THREADS='0' is not a positive integer"),
        ({"FASTACT_NUM_THREADS": "two"}, "FASTACT_NUM_THREADS='two' is not a positive integer"),
    ],
    ids=str,
)
def test_the_thread_count_from_the_environment(environment, expected):
    printed = run_python("import fastact; print(fastact.get_num_threads())", **environment)
    assert printed.rpartition("ImportError: ")[2] == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no affinity here")
def test_the_default_follows_affinity():
    code = """
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import fastact
        print(fastact.get_num_threads())
    """
    assert run_python(code) == "1"


@pytest.mark.skipif(os.name == "nt", reason="paths are POSIX's")
@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/a/b", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "max 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, float("inf")),
        *(
            (
                f"3:{listed}:/docker/x",
                {f"{mount}/cpu.cfs_quota_us": "300000", f"{mount}/cpu.cfs_period_us": "100000"},
                3,
            )
            for listed in ("cpu,cpuacct", "cpuacct,cpu")
            for mount in ("cpu,cpuacct", "cpuacct,cpu", "cpu")
        ),
        (
            "3:cpu:/",
            {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"},
            float("inf"),
        ),
    ],
)
def test_the_cgroup_quota(tmp_path, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cgroup_quota(tmp_path) == expected


def test_set_num_threads():
    fastact.set_num_threads(3)
    for bad, error in ((0, ValueError), (-1, ValueError), (1.5, TypeError), (None, TypeError)):
        with pytest.raises(error):
            fastact.set_num_threads(bad)
    assert fastact.get_num_threads() == 3


def test_threadpoolctl_sees_and_limits_the_pool():
    threadpoolctl = pytest.importorskip("threadpoolctl")
    fastact.set_num_threads(3)
    (pool,) = (p for p in threadpoolctl.threadpool_info() if p["user_api"] == "fastact")
    assert (pool["num_threads"], pool["version"]) == (3, fastact.__version__)
    with threadpoolctl.threadpool_limits(1):
        assert fastact.get_num_threads() == 1
    assert fastact.get_num_threads() == 3


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="not free-threaded")
def test_the_gil_stays_off():
    assert not sys._is_gil_enabled()


def test_only_the_contracts_names_are_public():
    for module, extra in ((fastact, {"onnx"}), (fastact.grad, set()), (fastact.special, set())):
        assert {name for name in vars(module) if name[0] != "_"} - extra == set(module.__all__)
