"""Work that takes time. Each lane runs one job at a time, in a worker of its own."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import Any, Literal
from uuid import uuid4

from petiole.core.errors import PetioleError
from petiole.workspace.errors import NotFoundError, WorkerError
from petiole.workspace.worker import CancelledError, Task, Worker

Kind = Literal["segment", "teach", "photos", "track", "open", "glimpse", "check", "measure", "download"]
State = Literal["queued", "running", "done", "failed", "cancelled"]

# So that a scan can be opened, corrected and measured while a long job runs.
_LANES: tuple[tuple[Kind, ...], ...] = (
    ("segment", "teach", "photos", "track"),
    ("open",),
    ("glimpse", "check"),
    ("measure",),
    ("download",),
)
_LINGER = 2.0  # Seconds that a large worker waits for another job before it gives back its memory.
_WARM_BYTES = 500_000_000  # One with its libraries and a model, after small scans, holds less.
_WARM_SECONDS = 600.0
_REMEMBERED = 1000

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Job:
    """A task, and how it is getting on.

    Attributes:
        scan: The id of the scan that it works on, with these `settings`.
        waiting: Those of the scans that it has yet to begin, of its `total`.
        progress: The share that is done, if that is known.
    """

    kind: Kind
    title: str
    scan: str | None = None
    waiting: list[str] = field(default_factory=list)
    total: int = 0
    settings: object = None
    id: str = field(default_factory=lambda: uuid4().hex[:12])
    state: State = "queued"
    stage: str = "Waiting"
    progress: float | None = None
    result: Any = None
    error: PetioleError | None = None
    started: float | None = None
    ended: float | None = None
    cancelled: Event = field(default_factory=Event)
    over: Event = field(default_factory=Event)

    @property
    def seconds(self) -> float:
        """For how long it has run."""
        return (self.ended or time.monotonic()) - self.started if self.started else 0.0

    def report(self, stage: str, progress: float | None) -> None:
        self.stage, self.progress = stage, progress

    def end(self, error: PetioleError | None = None) -> None:
        self.error, self.ended = error and error.with_traceback(None), time.monotonic()
        self.state = "cancelled" if isinstance(error, CancelledError) else "failed" if error else "done"
        self.report(self.state.capitalize(), None if error else 1.0)
        self.over.set()


Run = Callable[[Task], Any]
Work = Callable[[Run], Any]
"""Runs in the server, has any number of tasks run in the worker, and returns the job's result."""
_Queue = SimpleQueue[tuple[Job, Work] | None]


class Jobs:
    """Every job since the server started, but for the oldest."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = Lock()
        self._queues: dict[tuple[Kind, ...], _Queue] = {lane: SimpleQueue() for lane in _LANES}
        self._threads = [Thread(target=self._serve, args=[one], daemon=True) for one in self._queues.values()]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Job, task: Task) -> Job:
        return self.start(job, lambda run: run(task))

    def start(self, job: Job, work: Work) -> Job:
        with self._lock:
            for old in [old for old in self._jobs.values() if old.over.is_set()][:-_REMEMBERED]:
                del self._jobs[old.id]
            self._jobs[job.id] = job
        next(queue for lane, queue in self._queues.items() if job.kind in lane).put((job, work))
        return job

    def all(self) -> list[Job]:
        with self._lock:
            return list(self._jobs.values())

    def active(self, kind: Kind) -> list[Job]:
        """The jobs of a kind that are queued or running."""
        return [job for job in self.all() if job.kind == kind and not job.over.is_set()]

    def find(self, key: str) -> Job:
        if job := self._jobs.get(key):
            return job
        raise NotFoundError("there is no such job")

    def forget(self, job: Job) -> None:
        with self._lock:
            self._jobs.pop(job.id, None)

    def cancel(self, jobs: list[Job]) -> None:
        """Returns once none of the jobs runs."""
        with self._lock:
            for job in jobs:
                job.cancelled.set()
                if job.state == "queued":
                    job.end(CancelledError("the job was cancelled"))
        for job in jobs:
            job.over.wait()

    def close(self) -> None:
        self.cancel(self.all())
        for queue in self._queues.values():
            queue.put(None)
        for thread in self._threads:
            thread.join()

    def _serve(self, queue: _Queue) -> None:
        worker = Worker()
        while order := _next_order(queue, worker):
            self._run(worker, *order)
            del order  # A task may hold a whole request.
        worker.stop()

    def _run(self, worker: Worker, job: Job, work: Work) -> None:
        with self._lock:
            if job.state != "queued":
                return
            job.state, job.stage, job.started = "running", "Starting", time.monotonic()
        try:
            job.result = work(lambda task: worker.run(task, job.report, job.cancelled))
        except PetioleError as error:
            job.end(error)
        except Exception as error:
            log.exception("%s failed", job.title)
            job.end(WorkerError(f"{type(error).__name__}: {error}"))
        else:
            job.end()


def _next_order(queue: _Queue, worker: Worker) -> tuple[Job, Work] | None:
    """Wait for work. Meanwhile a large worker soon ends, and a small one is kept warm for a while."""
    with suppress(Empty):
        return queue.get(timeout=_LINGER)
    worker.stop_if_larger(_WARM_BYTES)
    with suppress(Empty):
        return queue.get(timeout=_WARM_SECONDS)
    worker.stop()
    return queue.get()
