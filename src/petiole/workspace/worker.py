"""A process that runs tasks for the server, and can be killed at any moment."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any

from petiole.core.errors import PetioleError, explain
from petiole.runtime.workers.base import WorkerDied
from petiole.runtime.workers.child import Child, tell_parent
from petiole.workspace.errors import ConflictError, WorkerError

Report = Callable[[str, float | None], None]
"""Takes the present stage in words, and the share of the task that is done if that is known."""
Task = Callable[[Report], Any]


def silent(stage: str, share: float | None) -> None:
    """The `Report` for one scan among many, whose stages are not worth telling."""


class CancelledError(ConflictError):
    """The task was stopped on request."""


class Worker:
    """The process starts with the first task, and again with the first after it was stopped or died."""

    def __init__(self) -> None:
        self._child: Child | None = None

    def run(self, task: Task, report: Report, cancelled: Event) -> Any:
        """What a picklable task returns. Whatever goes wrong is raised as a `PetioleError`."""
        if not (self._child and self._child.is_alive):
            self._child = Child()
        outcome = self._child.call(pickle.dumps(task), pickle.dumps(tell_parent), report, cancelled)
        if isinstance(outcome, WorkerDied) and cancelled.is_set():
            raise CancelledError("the job was cancelled")
        if isinstance(outcome, WorkerDied):
            raise WorkerError(f"the worker {self._child.cause_of_death}")
        if isinstance(outcome, Exception):
            raise outcome if isinstance(outcome, PetioleError) else WorkerError(explain(outcome, Path()))
        return outcome

    def stop_if_larger(self, limit: int) -> None:
        """Kill the process if it holds more than so many bytes."""
        with suppress(PetioleError):
            if self._child and self._child.is_alive and self.run(_resident, silent, Event()) > limit:
                self.stop()

    def stop(self) -> None:
        """Kill the process, and any that it started."""
        if self._child:
            self._child.end()


def _resident(report: Report) -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)
