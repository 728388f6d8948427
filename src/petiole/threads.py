"""Sharing the work on one cloud among threads. NumPy, SciPy and torch let go of the interpreter's lock.

The work is cut in the same way however many threads there are, so their number never changes a result.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # More would only queue for the interpreter.
_BLOCK = 65_536
_NAME = "petiole-thread"


def thread_count() -> int:
    """The cores that this process may use, up to ``OMP_NUM_THREADS``. One within `in_threads`."""
    if threading.current_thread().name.startswith(_NAME):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    stated = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(stated) if stated.isdecimal() else cores, _MOST_THREADS))


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, a few items ahead of its reader."""
    threads = thread_count()
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads, _NAME)
    started: deque[Future[Result]] = deque()
    try:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > 2 * threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_blocks(work: Callable[[slice], Result], rows: int, size: int = _BLOCK) -> list[Result]:
    """The results of work on blocks of rows, each small enough to stay in the processor's cache."""
    blocks = [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
    return list(in_threads(work, blocks)) if len(blocks) > 1 else [work(slice(0, rows))]
