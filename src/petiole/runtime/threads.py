"""Sharing the work on one cloud among threads. NumPy, SciPy and torch let go of the interpreter's lock.

The work is cut in the same way however many threads there are, so their number never changes a result.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import ThreadpoolController

from petiole.runtime.workers import threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # More would only queue for the interpreter.
BLOCK = 65_536  # Rows. A few columns of them stay in the processor's cache.
_NAME = "petiole-thread"


def thread_count() -> int:
    """How many threads work may use: this process's share of the cores, or one within `in_threads`."""
    return 1 if threading.current_thread().name.startswith(_NAME) else min(threads(), _MOST_THREADS)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, a few items ahead of its reader. A lone item has all the threads for its own work."""
    count, items = thread_count(), iter(items)
    first = list(islice(items, min(count, 2)))
    items = chain(first, items)
    if len(first) < 2:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(count, _NAME)
    started: deque[Future[Result]] = deque()
    try:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > 2 * count:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Do work beside the block, or with one thread before it. Yields a function that waits for the result."""
    if thread_count() == 1:
        result = work()
        yield lambda: result
        return
    with ThreadPoolExecutor(1, _NAME) as pool:
        yield pool.submit(work).result


@contextmanager
def without_blas_threads() -> Iterator[None]:
    """Keep NumPy's matrix products to one thread. Ours are small, and its idle threads spin on the cores."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def in_blocks(work: Callable[[slice], Result], rows: int, size: int = BLOCK) -> list[Result]:
    """The results of work on blocks of rows, each small enough to stay in the processor's cache."""
    blocks = [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
    return list(in_threads(work, blocks)) if len(blocks) > 1 else [work(slice(0, rows))]


def filled(work: Callable[[slice], np.ndarray], rows: int, dtype: DTypeLike) -> np.ndarray:
    """The (rows,) array whose blocks are the results of the work."""
    values = np.empty(rows, dtype)
    in_blocks(lambda block: np.copyto(values[block], work(block), "unsafe"), rows)
    return values


def taken(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``values[rows]``, several times as fast, and stored by rows or by columns as the values are."""
    by_columns = values.flags.f_contiguous
    source = values.T if by_columns else np.ascontiguousarray(values)
    found = np.empty((len(rows), *values.shape[1:]), values.dtype, "F" if by_columns else "C")

    def fill(block: slice) -> None:
        found[block] = source.take(rows[block], axis=-1).T if by_columns else source.take(rows[block], axis=0)

    in_blocks(fill, len(rows))
    return found
