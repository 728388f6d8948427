"""A process that runs tasks for the server, and can be killed at any moment."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from petiole.core.errors import PetioleError
from petiole.server.errors import ConflictError, WorkerError

Report = Callable[[str, float | None], None]
"""Takes the present stage in words, and the share of the task that is done if that is known."""
Task = Callable[[Report], Any]

_GLANCE = 0.05


class CancelledError(ConflictError):
    """The task was stopped on request."""


class Worker:
    """The process starts with the first task, and again with the first after it was stopped or died."""

    def __init__(self) -> None:
        self._process: multiprocessing.process.BaseProcess | None = None

    def run(self, task: Task, report: Report, cancelled: threading.Event) -> Any:
        """What a picklable task returns. Whatever goes wrong is raised as a `PetioleError`."""
        if not (self._process and self._process.is_alive()):
            self._start()
        try:
            self._connection.send(task)
            while not cancelled.is_set():
                if self._connection.poll(_GLANCE):
                    match self._connection.recv():
                        case "progress", stage, share:
                            report(stage, share)
                        case "failed", error:
                            raise error
                        case "done", result:
                            return result
        except (EOFError, OSError) as error:
            raise WorkerError(_cause_of_death(self.stop(patience=1))) from error
        self.stop()
        raise CancelledError("the job was cancelled")

    def stop(self, patience: float = 0) -> int | None:
        """Kill the process and any that it started, unless it ends within `patience`. Returns its status."""
        process, self._process = self._process, None
        if process is None:
            return None
        process.join(patience)
        if process.is_alive():
            _kill_children(process.pid)
            process.kill()
            process.join()
        self._connection.close()
        return process.exitcode

    def _start(self) -> None:
        self.stop()
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=[theirs], name="petiole-worker")
        self._process.start()
        theirs.close()


def _work(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then stops its workers.
    threading.Thread(target=_end_with_server, daemon=True).start()
    sending = threading.Lock()

    def report(stage: str, share: float | None) -> None:
        with sending:
            connection.send(("progress", stage, share))

    with suppress(EOFError, OSError):
        while True:
            connection.send(_outcome(connection.recv(), report))


def _outcome(task: Task, report: Report) -> tuple[str, Any]:
    try:
        return "done", task(report)
    except PetioleError as error:
        return "failed", error
    except Exception as error:
        from petiole.batch.processing import explain

        return "failed", WorkerError(explain(error, Path()))


def _end_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        _kill_children(os.getpid())
        os._exit(1)


def _kill_children(pid: int | None) -> None:
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()


def _cause_of_death(status: int | None) -> str:
    if status is None or status >= 0:
        return f"the worker crashed with exit status {status}"
    if signal.Signals(-status).name == "SIGKILL":
        return "the worker was killed, perhaps for lack of memory"
    return f"the worker crashed: {signal.strsignal(-status)}"
