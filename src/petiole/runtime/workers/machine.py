"""The cores and memory that this process may use. Under Slurm or in a container, not all that it sees."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
)
_MEMBERSHIP = Path("/proc/self/cgroup")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


@cache
def cores() -> int:
    """How many cores this process and its children may keep busy."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    granted = [-(-quota // period) for quota, period in quotas]
    return min(seen, _setting("SLURM_CPUS_ON_NODE") or seen, *granted)


def threads() -> int:
    """How many threads this process may use: in a worker, its share of the cores."""
    return min(cores(), _setting("OMP_NUM_THREADS") or cores())


def thread_limits(count: int) -> dict[str, str]:
    """The environment that holds every library to this many threads, if it is set before they load."""
    return dict.fromkeys(_THREAD_LIMITS, str(count))


def free_memory() -> int:
    """The bytes that new processes can take."""
    import psutil

    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    own = psutil.Process().memory_info().rss
    return int(min([psutil.virtual_memory().available, *(limit - own for (limit,) in limits)]))


def _setting(name: str) -> int:
    """A count from the environment; 0 if there is none."""
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else 0


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for each of this process's Linux control groups that sets a limit.

    Version 2 of control groups has no controller names.
    """
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        own = PurePosixPath(group.lstrip("/"))
        for level in (own, *own.parents) if controller in controllers.split(",") else ():
            with suppress(OSError):
                folder = _CONTROL_GROUPS / controller / level
                words = [word for file in files for word in (folder / file).read_text().split()]
                if words and all(map(str.isdecimal, words)):
                    yield list(map(int, words))
