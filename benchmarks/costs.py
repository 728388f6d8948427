"""What work costs, in time and memory, with all the processes that it starts."""

import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event, Thread

import psutil

_INTERVAL = 0.1  # Seconds between looks. A process's last moments can be missed.


@dataclass
class Cost:
    seconds: float = 0.0
    core_seconds: float = 0.0
    megabytes: float = 0.0

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.core_seconds:.1f} core-s, {self.megabytes:.0f} MB"


@contextmanager
def watching(root: psutil.Process) -> Iterator[Cost]:
    """Fills in what a process and its descendants spend meanwhile, and the peak of their resident memory."""
    cost, used, ended = Cost(), {}, Event()

    def look() -> None:
        resident = 0
        with suppress(psutil.NoSuchProcess):
            for process in [root, *root.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    used[process.pid] = sum(process.cpu_times()[:2])
                    resident += process.memory_info().rss
        cost.megabytes = max(cost.megabytes, resident / 1e6)

    def keep_looking() -> None:
        while not ended.wait(_INTERVAL):
            look()
        if root == psutil.Process():
            cost.core_seconds -= time.thread_time()  # Watching is no part of the work.

    look()
    before, start = sum(used.values()), time.perf_counter()
    watcher = Thread(target=keep_looking)
    watcher.start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - start
        ended.set()
        watcher.join()
    look()
    cost.core_seconds += sum(used.values()) - before


def python(*arguments: object, environment: Mapping[str, str] | None = None) -> Cost:
    """The cost of Python with these arguments. If it fails, so does the benchmark."""
    command = [sys.executable, *map(str, arguments)]
    process = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    with watching(process) as cost:
        _, errors = process.communicate()
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{errors.decode()}")
    return cost
