"""Choosing the back end and the number of threads, at import and afterwards."""

import contextlib
import math
import operator
import os
from itertools import product
from pathlib import Path

from . import _core
from ._functions.docs import public

_AVAILABLE = _core.backend_names()
_backend = os.environ.get("FASTACT_BACKEND") or _AVAILABLE[0]


@public
def backends() -> list[str]:
    """The back ends that this CPU can run, best first.

    Returns
    -------
    list of str
        Those of "avx512", "avx2", "neon" and "portable" that apply.

    Examples
    --------
    >>> set(fastact.backends()) <= {"avx512", "avx2", "neon", "portable"}
    True
    """
    return list(_AVAILABLE)


@public
def backend() -> str:
    """The back end in use: the best one, unless FASTACT_BACKEND named another at import.

    Returns
    -------
    str

    Examples
    --------
    >>> fastact.backend() in fastact.backends()
    True
    """
    return _backend


@public
def get_num_threads() -> int:
    """The most threads that a call may use, counting the caller's.

    It starts as FASTACT_NUM_THREADS, else OMP_NUM_THREADS, else the number of CPUs that
    affinity and the cgroup quota allow.

    Returns
    -------
    int

    Examples
    --------
    >>> fastact.get_num_threads() >= 1
    True
    """
    return _core.get_num_threads()


@public
def set_num_threads(n: int) -> None:
    """Limit the threads that a call may use, for the whole process. No result depends on it.

    Parameters
    ----------
    n : int
        At least 1; anything above 1024 counts as 1024.

    Examples
    --------
    >>> before = fastact.get_num_threads()
    >>> fastact.set_num_threads(1)
    >>> fastact.set_num_threads(before)
    """
    if operator.index(n) < 1:
        raise ValueError(f"set_num_threads: n must be at least 1, not {n}")
    _core.set_num_threads(min(n, _core.MAX_THREADS))


def use_backend(name: str) -> None:
    """Switch back ends. After import this is for tests and tools, with no call in progress."""
    global _backend
    if name not in _AVAILABLE:
        raise ImportError(
            f"FASTACT_BACKEND={name!r} is not a back end that this CPU can run; "
            f"the choices are: {', '.join(_AVAILABLE)}"
        )
    _core.use_backend(name)
    _backend = name


def cpu_hierarchies(mounts: Path, controllers: str) -> list[Path]:
    """Version 1 has one for each set of controllers, which its folder may list in any order."""
    if not controllers:
        return [mounts]
    folders = mounts.glob("*") if "cpu" in controllers.split(",") else ()
    return [folder for folder in folders if "cpu" in folder.name.split(",")]


def cgroup_quota(root: Path = Path("/")) -> float:
    """The tightest quota, in CPUs, on this process's control groups and their ancestors."""
    quota = math.inf
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            hierarchies = cpu_hierarchies(root / "sys/fs/cgroup", controllers)
            for hierarchy, group in product(hierarchies, (Path(path), *Path(path).parents)):
                folder = hierarchy / group.relative_to("/")
                with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
                    allowed, period = " ".join((folder / f).read_text() for f in files).split()
                    if int(allowed) > 0:
                        quota = min(quota, int(allowed) / int(period))
    return quota


def default_threads() -> int:
    own = os.environ.get("FASTACT_NUM_THREADS", "").strip()
    if own and not (own.isdecimal() and int(own)):
        raise ImportError(f"FASTACT_NUM_THREADS={own!r} is not a positive integer")
    # OpenMP's variable may list nested levels, and a bad one is not ours to refuse.
    wanted = own or os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if wanted.isdecimal() and int(wanted):
        return int(wanted)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cpus or 1, cgroup_quota()))


use_backend(_backend)
set_num_threads(default_threads())
with contextlib.suppress(ImportError):
    from . import _threadpoolctl  # noqa: F401
