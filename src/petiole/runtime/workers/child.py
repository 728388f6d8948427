"""A process that does work for this one, and can be killed at any moment."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any

from petiole.runtime.workers.base import WorkerDied, answer

_POLL_SECONDS = 0.05  # How long a cancelled call may go on.
_starting = threading.Lock()
_sending = threading.Lock()
_to_parent: Connection | None = None


class Child:
    """One process, started with these environment variables, and the pipe to it. It ends with its parent."""

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=[far_end], daemon=True)
        self._work = b""
        with _starting, _environment(environment or {}), _without_main_script(), far_end:
            self._process.start()

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def call(
        self,
        work: bytes,
        item: bytes,
        on_message: Callable[..., None] = lambda *message: None,
        cancelled: threading.Event | None = None,
    ) -> Any:
        """What a pickled function returns or raises for a pickled item. The same function is sent only once.

        If the process dies or the call is `cancelled`, the process is ended and the outcome is `WorkerDied`.

        Args:
            on_message: Gets the arguments of each call of `tell_parent` in the work.
        """
        with suppress(EOFError, OSError):
            self._pipe.send((None if work is self._work else work, item))
            self._work = work
            while not (cancelled and cancelled.is_set()):
                if self._pipe.poll(_POLL_SECONDS):
                    reply = self._pipe.recv()
                    if isinstance(reply, bytes):
                        return pickle.loads(reply)
                    on_message(*reply)
        self.end(patience=0 if cancelled and cancelled.is_set() else 1)
        return WorkerDied()

    def end(self, patience: float = 0) -> None:
        """Kill the process and any that it started, unless it ends within so many seconds."""
        self._process.join(patience)
        if self.is_alive:
            _kill_descendants(self._process.pid)
            self._process.kill()
            self._process.join()
        self._pipe.close()

    @property
    def cause_of_death(self) -> str:
        status = self._process.exitcode
        if status is None or status >= 0:
            return f"crashed with exit status {status}"
        if signal.Signals(-status).name == "SIGKILL":
            return "was killed, perhaps for lack of memory"
        return f"crashed: {signal.strsignal(-status)}"


def tell_parent(*message: object) -> None:
    """Send a message, such as the progress, from the work of a `Child` to its caller."""
    assert _to_parent
    with _sending:
        _to_parent.send(message)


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


@contextmanager
def _without_main_script() -> Iterator[None]:
    """A new process would run the user's script again, and with it any call that starts processes."""
    script = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script


def _serve(pipe: Connection) -> None:
    """A child's life. Ctrl-C is its parent's business."""
    global _to_parent
    _to_parent = pipe
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)  # As in the command: the libraries' objects are no garbage.
    multiprocessing.current_process().daemon = False  # It may have children of its own.
    threading.Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()
    load, work = lru_cache(1)(pickle.loads), b""
    with suppress(EOFError, OSError):
        while True:
            new_work, item = pipe.recv()
            work = new_work or work
            pipe.send(answer(lambda: load(work)(pickle.loads(item))))  # noqa: B023 (called at once)


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    _kill_descendants(os.getpid())
    os._exit(1)


def _kill_descendants(pid: int | None) -> None:
    import psutil

    with suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                descendant.kill()
