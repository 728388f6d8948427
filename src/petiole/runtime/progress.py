"""Word of how far a long loop has come, for whoever started the work."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Progress = Callable[[str, int, int], None]
"""Takes the name of a stage, how much of it is done, and how much there is."""

QUIET_SECONDS = 5  # A shorter loop needs no word.
_listeners: ContextVar[list[Progress]] = ContextVar("listeners")


@contextmanager
def reporting(progress: Progress) -> Iterator[None]:
    """A block in which this thread's long `steps` are told to `progress`."""
    token = _listeners.set([progress])
    try:
        yield
    finally:
        _listeners.reset(token)


def steps(stage: str, items: Iterable[Item], total: int) -> Iterator[Item]:
    """The `total` items of a loop. It takes the listener while it runs, so that loops within it are quiet."""
    listeners, start = _listeners.get([]), time.monotonic()
    taken = [listeners.pop()] if listeners and total > 1 else []
    try:
        for done, item in enumerate(items, 1):
            yield item
            if taken and time.monotonic() - start > QUIET_SECONDS:
                taken[0](stage, done, total)
    finally:
        listeners += taken
