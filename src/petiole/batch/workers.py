"""One function over many items, in this process or in several."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from petiole.errors import PetioleError

Item = TypeVar("Item")
Result = TypeVar("Result")

DIED = "the process working on it was killed, perhaps for lack of memory; try fewer --jobs"


def work_through(
    work: Callable[[Item], Result], items: Sequence[Item], processes: int = 1
) -> Iterator[tuple[Item, Result | Exception]]:
    """Each item with its result, or the error that it raised, as soon as it is done.

    With several processes, `work` must be picklable. A process that dies fails only its own item.
    """
    processes = min(processes, len(items))
    if processes > 1:
        yield from _in_processes(work, items, processes)
    else:
        yield from ((item, _attempt(work, item)) for item in items)


def explain(error: Exception, path: os.PathLike[str]) -> str:
    """Why the file at a path failed, in one line of valid text that does not repeat the path."""
    if isinstance(error, PetioleError | OSError):
        reason = str(error).removeprefix(f"{path}: ")
    elif isinstance(error, MemoryError):
        reason = "there is not enough memory for this cloud"
    else:
        reason = f"a bug in Petiole, please report it: {type(error).__name__}: {error}"
    return " ".join(reason.split()).encode(errors="replace").decode()


def _attempt(work: Callable[[Item], Result], item: Item) -> Result | Exception:
    try:
        return work(item)
    except Exception as error:
        return error


def _in_processes(
    work: Callable[[Item], Result], items: Sequence[Item], processes: int
) -> Iterator[tuple[Item, Result | Exception]]:
    """Each process is a pool of its own, since one death breaks a whole pool."""
    waiting = list(reversed(items))
    running: dict[Future[Result], tuple[Item, ProcessPoolExecutor]] = {}

    def new_worker() -> ProcessPoolExecutor:
        threads = max(1, _cores() // processes)
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare, (threads,))

    def employ(worker: ProcessPoolExecutor) -> None:
        item = waiting.pop()
        running[worker.submit(work, item)] = item, worker

    try:
        for _ in range(processes):
            employ(new_worker())
        while running:
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            item, worker = running.pop(future)
            died = isinstance(future.exception(), BrokenProcessPool)
            if waiting:
                employ(new_worker() if died else worker)
            else:
                worker.shutdown(wait=False)
            yield item, PetioleError(DIED) if died else _attempt(Future.result, future)
    finally:
        for _, worker in running.values():
            worker.shutdown(cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _prepare(threads: int) -> None:
    """Give a worker its share of the cores before torch loads, and end it if its parent is killed."""
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))

    def follow(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, args=[multiprocessing.parent_process()], daemon=True).start()
