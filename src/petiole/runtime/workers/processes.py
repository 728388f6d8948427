"""Worker processes on this machine, each with its share of the cores."""

import pickle
import sys
import threading
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from petiole.runtime.workers.base import Pool, attempt
from petiole.runtime.workers.child import Child
from petiole.runtime.workers.machine import cores, free_memory, thread_limits, threads

_LIBRARY_BYTES = 400_000_000  # What a process holds before it has any work.
_LARGE_BYTES = 500_000_000  # An item that needs this much is worth a process of its own.
_SMALL_ITEMS_EACH = 3  # A process takes about as long to start as one small scan takes.
_MOST_ON_A_GPU = 4  # Each takes half a gigabyte of its memory.


class Processes(Pool):
    """`jobs` processes or, if that is None, as many as the cores, the memory and the work justify.

    A thread waits for each, since Windows cannot wait for more than 63 pipes at once.
    """

    def __init__(self, jobs: int | None = None) -> None:
        super().__init__()
        self.jobs = jobs
        self._size, self._work = 0, b""
        self._idle: list[Child] = []
        self._busy: dict[int, tuple[Child, threading.Thread]] = {}
        self._finished: SimpleQueue[tuple[int, Any]] = SimpleQueue()
        self._closing = threading.Event()

    def close(self) -> None:
        self._closing.set()
        for _, waiter in self._busy.values():
            waiter.join()
        for child in [*self._idle, *(child for child, _ in self._busy.values())]:
            child.end()
        self._idle, self._busy, self._finished = [], {}, SimpleQueue()
        self._closing.clear()

    def _begin(self, work: Callable[[Any], Any], count: int | None, memory: int) -> bool:
        size = min(self.jobs, count or self.jobs) if self.jobs else default_jobs(count, memory)
        if size == 1 and memory < _LARGE_BYTES:
            return False  # Any idle processes stay, for the run's next step.
        if size != self._size:
            self.close()
        # Work that may run out of memory gets a process even if it is the only one, so that the run survives.
        apart = size > 1 or (not self.jobs and memory > free_memory())
        self._size, self._work = size, pickle.dumps(work) if apart else b""
        return apart

    def _room(self) -> int:
        return self._size

    def _submit(self, number: int, item: bytes) -> None:
        share = max(1, min(threads(), cores() // self._size))
        child = self._idle.pop() if self._idle else Child(thread_limits(share))
        call = partial(child.call, self._work, item, cancelled=self._closing)
        waiter = threading.Thread(target=lambda: self._finished.put((number, attempt(call))), daemon=True)
        waiter.start()
        self._busy[number] = child, waiter

    def _collect(self) -> tuple[int, Any] | None:
        try:
            number, outcome = self._finished.get(timeout=1)
        except Empty:
            return None
        child, _ = self._busy.pop(number)
        if child.is_alive:
            self._idle.append(child)
        return number, outcome


def default_jobs(count: int | None, memory: int) -> int:
    """How many processes suit `count` items, if that is known, which each need up to `memory` bytes."""
    most = cores()
    if count is not None:
        most = min(most, count if memory >= _LARGE_BYTES else count // _SMALL_ITEMS_EACH)
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        most = min(most, _MOST_ON_A_GPU)
    return max(1, min(most, free_memory() // (_LIBRARY_BYTES + memory))) if most > 1 else 1
