"""One function over many items: in this process, in several, or on a dask cluster.

Imports neither NumPy nor torch.
"""

from collections.abc import Callable

from petiole.runtime.workers.base import Workers
from petiole.runtime.workers.machine import threads
from petiole.runtime.workers.processes import Processes

__all__ = ["Workers", "open_workers", "threads"]


def open_workers(
    jobs: int | None = None, scheduler: str | None = None, warn: Callable[[str], None] = lambda text: None
) -> Workers:
    """Workers for a ``with`` block. Nothing is started or connected to until there is work.

    Args:
        jobs: How many items to work on at once. By default as many as the cores and the memory allow.
        scheduler: The address of a dask scheduler, or its scheduler file.
    """
    if scheduler is None:
        return Processes(jobs)
    from petiole.runtime.workers.cluster import Cluster

    return Cluster(scheduler, jobs, warn)
