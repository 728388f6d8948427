"""Work on many photos at once, and word of how far it is."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from petiole.runtime.threads import in_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]  # The stage, how many of its steps are done, and of how many.


def silent(*_: object) -> None:
    """Tell no one."""


def each(
    stage: str, work: Callable[[Item], Result], items: Sequence[Item], progress: Progress
) -> list[Result]:
    """The results of the work on each item, in order."""
    results: list[Result] = []
    progress(stage, 0, len(items))
    for result in in_threads(work, items):
        results.append(result)
        progress(stage, len(results), len(items))
    return results
