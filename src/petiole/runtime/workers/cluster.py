"""The workers of a dask scheduler. They may come and go, and each of their threads stands for one core."""

import ctypes
import os
import pickle
import platform
import socket
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import cache, lru_cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from petiole import __version__
from petiole.core.errors import PetioleError, UsageError
from petiole.core.extras import needs_extra
from petiole.runtime.workers.base import Pool, WorkerDied, answer
from petiole.runtime.workers.machine import thread_limits, threads

try:
    from distributed import Client, Future, KilledWorker
except ImportError as error:
    raise UsageError(needs_extra("--scheduler", "cluster")) from error

_CONNECT_SECONDS = 10  # A scheduler that is up answers far sooner.
_POLL_SECONDS = 2  # Each count of the workers is a request to the scheduler.
_BACKLOG = 1000  # An adaptive cluster grows only if it sees work waiting.
_MALLOC_MEGABYTES = {-1: 256, -2: 64, -3: 32}  # glibc's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD.


class Cluster(Pool):
    """The scheduler at `address`, with at most `jobs` items under way if that is not None."""

    remote = True

    def __init__(self, address: str, jobs: int | None, warn: Callable[[str], None]) -> None:
        super().__init__()
        self.address, self.jobs, self.warn = address, jobs, warn
        self._client: Any = None
        self._work = b""
        self._sent: Future | None = None
        self._futures: dict[int, Future] = {}
        self._finished: SimpleQueue[int] = SimpleQueue()
        self._slots, self._backlog, self._counted, self._told = 0, 0, 0.0, False

    def close(self) -> None:
        """Withdraw the work that has not started. The cluster stays up."""
        if self._client:
            self._client.close()
        self._client, self._sent, self._futures, self._finished = None, None, {}, SimpleQueue()

    def _begin(self, work: Callable[[Any], Any], count: int | None, memory: int) -> bool:
        self._client = self._client or self._connect()
        self._backlog = _BACKLOG if count else 2
        self._work, self._sent = pickle.dumps(work), None
        return True

    def _connect(self) -> Client:
        is_file = self.address.endswith(".json")
        if is_file and not Path(self.address).is_file():
            raise UsageError(f"there is no scheduler file {self.address}; has the scheduler started?")
        place: dict[str, Any] = {"scheduler_file" if is_file else "address": self.address}
        try:
            if not self.address.strip():  # Dask would start a cluster of its own.
                raise ValueError("the address is empty")
            return Client(**place, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, KeyError, RuntimeError) as error:
            raise UsageError(
                f"no dask scheduler answers at {self.address!r} ({error}); "
                "give its address, as in tcp://node1:8786, or its scheduler file"
            ) from error

    def _room(self) -> int:
        if time.monotonic() > self._counted + _POLL_SECONDS:
            try:
                self._slots, self._counted = sum(self._client.nthreads().values()), time.monotonic()
            except (OSError, AttributeError, RuntimeError) as error:
                raise self._lost() from error
            if not self._slots and not self._told:
                self.warn(f"the scheduler at {self.address} has no workers; waiting for some")
            self._told = not self._slots
        return self.jobs or 2 * self._slots + self._backlog

    def _submit(self, number: int, item: bytes) -> None:
        if self._client.status != "running":
            raise self._lost()
        if self._sent is None:  # A task, since scattered data would be lost with the worker that holds it.
            self._sent = self._client.submit(bytes, self._work, key=f"petiole-work-{uuid4().hex}")
        arguments = (__version__, list(map(str, self.shared)), self._sent, item)
        future = self._client.submit(_entrance(), *arguments, key=f"petiole-{uuid4().hex}", priority=-number)
        self._futures[number], finished = future, self._finished
        future.add_done_callback(lambda _: finished.put(number))

    def _collect(self) -> tuple[int, Any] | None:
        try:
            number = self._finished.get(timeout=_POLL_SECONDS)
            reply = self._futures.pop(number).result()
        except Empty:
            if self._client.status != "running":
                raise self._lost() from None
            return None
        except KilledWorker:
            self._sent = None  # Dask may have blamed that task too, and given it up.
            return number, WorkerDied()
        except (CancelledError, OSError) as error:
            raise self._lost() from error
        if isinstance(reply, str):
            raise UsageError(reply)
        return number, pickle.loads(reply)

    def _lost(self) -> PetioleError:
        return PetioleError(f"the scheduler at {self.address} is gone; what is done is kept for the next run")


def _entrance() -> Callable[..., bytes | str]:
    """The function that dask runs. Being local, it travels whole, so it works where Petiole is missing."""

    def petiole_task(version: str, *arguments: Any) -> bytes | str:
        """A pickled outcome, or the reason why this worker can do no work at all."""
        import socket
        import sys

        worker = f"the worker on {socket.gethostname()} ({sys.executable})"
        try:
            import petiole
        except ImportError:
            return f"{worker} has no Petiole; install version {version} there"
        if petiole.__version__ != version:
            return f"{worker} has Petiole {petiole.__version__}; install version {version} there"
        from petiole.runtime.workers.cluster import perform

        return perform(*arguments)

    return petiole_task


def perform(shared: Sequence[str], work: bytes, item: bytes) -> bytes | str:
    """Do one item on a worker."""
    for folder in shared:
        if not Path(folder).is_dir():
            return (
                f"the worker on {socket.gethostname()} cannot see {folder}; "
                "scans and results must be on a disk that all workers have, under the same path"
            )
    _settle_in()
    return answer(lambda: _load(work)(pickle.loads(item)))


_load = lru_cache(1)(pickle.loads)


@cache
def _settle_in() -> None:
    """Hold libraries to one core, unless the worker was given more; and reuse memory.

    Dask has glibc return freed memory to the system at once. Fetching it again for every layer of the
    network nearly doubles the time that a small cloud takes.
    """
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    for name, limit in thread_limits(threads()).items():
        os.environ.setdefault(name, limit)
    if platform.libc_ver()[0] == "glibc":
        for option, megabytes in _MALLOC_MEGABYTES.items():
            ctypes.CDLL(None).mallopt(option, megabytes << 20)
