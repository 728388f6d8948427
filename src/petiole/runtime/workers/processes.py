"""Worker processes on this machine, each with its share of the cores."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from multiprocessing.connection import Connection, wait
from typing import Any

from petiole.runtime.workers.base import Pool, WorkerDied, answer
from petiole.runtime.workers.machine import cores, free_memory, thread_limits, threads

_LIBRARY_BYTES = 400_000_000  # What a process holds before it has any work.
_LARGE_BYTES = 500_000_000
_SMALL_ITEMS_EACH = 6  # Fewer do not repay the seconds that a process takes to start.
_MOST_ON_A_GPU = 4  # Each takes half a gigabyte of its memory.


class Processes(Pool):
    """`jobs` processes or, if that is None, as many as the cores, the memory and the work justify."""

    def __init__(self, jobs: int | None = None) -> None:
        super().__init__()
        self.jobs = jobs
        self._size, self._work = 0, b""
        self._idle: list[_Child] = []
        self._busy: dict[int, _Child] = {}

    def close(self) -> None:
        for child in [*self._idle, *self._busy.values()]:
            child.end()
        self._idle, self._busy = [], {}

    def _begin(self, work: Callable[[Any], Any], count: int | None, memory: int) -> bool:
        size = min(self.jobs, count or self.jobs) if self.jobs else default_jobs(count, memory)
        if size != self._size:
            self.close()
        # Work that may run out of memory gets a process even if it is the only one, so that the run survives.
        apart = size > 1 or (not self.jobs and memory >= _LARGE_BYTES and memory > free_memory())
        self._size, self._work = size, pickle.dumps(work) if apart else b""
        return apart

    def _room(self) -> int:
        return self._size

    def _submit(self, number: int, item: bytes) -> None:
        share = max(1, min(threads(), cores() // self._size))
        self._busy[number] = self._idle.pop() if self._idle else _Child(share)
        self._busy[number].send(self._work, item)

    def _collect(self) -> tuple[int, Any] | None:
        ready = wait([child.pipe for child in self._busy.values()], timeout=1)
        number = next((number for number, child in self._busy.items() if child.pipe in ready), None)
        if number is None:
            return None
        try:
            outcome = self._busy[number].pipe.recv_bytes()
        except (EOFError, OSError):
            self._busy.pop(number).end()
            return number, WorkerDied()
        self._idle.append(self._busy.pop(number))
        return number, pickle.loads(outcome)


def default_jobs(count: int | None, memory: int) -> int:
    """How many processes suit `count` items, if that is known, which each need up to `memory` bytes."""
    most = cores()
    if count is not None:
        most = min(most, count if memory >= _LARGE_BYTES else count // _SMALL_ITEMS_EACH)
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        most = min(most, _MOST_ON_A_GPU)
    return max(1, min(most, free_memory() // (_LIBRARY_BYTES + memory))) if most > 1 else 1


class _Child:
    """One process, and the pipe to it."""

    def __init__(self, share: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=[far_end], daemon=True)
        self.work = b""
        with _environment(thread_limits(share)), far_end:
            self.process.start()

    def send(self, work: bytes, item: bytes) -> None:
        with suppress(OSError):  # If it has died, reading the pipe will tell.
            self.pipe.send((None if work is self.work else work, item))
        self.work = work

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)


def _serve(pipe: Connection) -> None:
    """A worker's life. Ctrl-C is its parent's business, and it ends at once if its parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow, args=[multiprocessing.parent_process()], daemon=True).start()
    load, work = lru_cache(1)(pickle.loads), b""
    with suppress(EOFError, OSError):
        while True:
            new_work, item = pipe.recv()
            work = new_work or work
            pipe.send_bytes(answer(lambda: load(work)(pickle.loads(item))))  # noqa: B023 (called at once)


def _follow(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    os._exit(1)
