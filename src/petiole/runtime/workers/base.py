"""What all workers offer, and the loop that keeps several of them busy."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

from petiole.core.errors import PetioleError

Item = TypeVar("Item")
Result = TypeVar("Result")


class WorkerDied(PetioleError):
    """The process that had an item ended without an answer."""

    def __init__(self, *_: object) -> None:
        super().__init__("the process working on it was killed each time, perhaps for lack of memory")


class Workers:
    """Work in this process. Subclasses work elsewhere, so `work`, items and results must be picklable.

    An item whose process dies is run again, so work must be safe to repeat. Paths in it must be absolute.

    Attributes:
        shared: Folders that the work needs. A worker on another machine checks that it sees them.
    """

    remote = False

    def __init__(self) -> None:
        self.shared: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop all work and let go of the workers."""

    def attempts(
        self, work: Callable[[Item], Result], items: Iterable[Item], *, memory: int = 0
    ) -> Iterator[tuple[Item, Result | Exception]]:
        """Each item with its result, or the error that it raised, as soon as it is done.

        Args:
            work: Sent to each worker once, so it may be large.
            items: An iterator is read only a little ahead of the work.
            memory: The bytes that one item may need, which limit the default number of processes.
        """
        return ((item, outcome) for _, item, outcome in self._numbered(work, items, memory))

    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item], *, memory: int = 0
    ) -> Iterator[Result]:
        """As `attempts`, but the results alone, in the items' order. The first error is raised."""
        early: dict[int, Result] = {}
        due = 0
        for number, _, outcome in self._numbered(work, items, memory):
            if isinstance(outcome, Exception):
                raise outcome
            early[number] = outcome
            while due in early:
                yield early.pop(due)
                due += 1

    def _numbered(
        self, work: Callable[[Item], Result], items: Iterable[Item], memory: int
    ) -> Iterator[tuple[int, Item, Result | Exception]]:
        for number, item in enumerate(items):
            yield number, item, attempt(partial(work, item))


class Pool(Workers, ABC):
    """Workers in other processes. They get and give pickles, and know an item by its number."""

    @abstractmethod
    def _begin(self, work: Callable[[Any], Any], count: int | None, memory: int) -> bool:
        """Get ready for `count` items, if that is known. False if they are better done in this process."""

    @abstractmethod
    def _room(self) -> int:
        """How many items may be under way at once."""

    @abstractmethod
    def _submit(self, number: int, item: bytes) -> None:
        """Start an item."""

    @abstractmethod
    def _collect(self) -> tuple[int, Any] | None:
        """The number and outcome of a finished item, or None if there is none for a while."""

    def _numbered(
        self, work: Callable[[Item], Result], items: Iterable[Item], memory: int
    ) -> Iterator[tuple[int, Item, Result | Exception]]:
        count = len(items) if isinstance(items, Sized) else None
        if count == 0 or not self._begin(work, count, memory):
            yield from super()._numbered(work, items, memory)
            return
        waiting = enumerate(items)
        running: dict[int, Item] = {}
        orphans: dict[int, Item] = {}  # Their workers died. Each runs once more, alone, with all the memory.
        last_chance = None

        def start_more() -> None:
            nonlocal last_chance
            batch = []
            if orphans and not running:
                last_chance = min(orphans)
                batch = [(last_chance, orphans.pop(last_chance))]
            elif not orphans and last_chance not in running:
                batch = list(islice(waiting, max(self._room() - len(running), 0)))
            for number, item in batch:
                running[number] = item
                self._submit(number, pickle.dumps(item))

        try:
            start_more()
            while running:
                if (finished := self._collect()) is None:
                    start_more()
                    continue
                number, outcome = finished
                item = running.pop(number)
                if orphaned := isinstance(outcome, WorkerDied) and number != last_chance:
                    orphans[number] = item
                start_more()
                if not orphaned:
                    yield number, item, outcome
        finally:
            if running:
                self.close()


def attempt(call: Callable[[], Result]) -> Result | Exception:
    """The result of a call, or its error."""
    try:
        return call()
    except Exception as error:
        return error
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as panic:  # Libraries written in Rust raise one.
        return RuntimeError(f"{type(panic).__name__}: {panic}")


def answer(call: Callable[[], object]) -> bytes:
    """The pickled outcome of a call. An error that would not survive the journey goes as its text."""
    outcome = attempt(lambda: pickle.dumps(call()))
    if isinstance(outcome, bytes):
        return outcome
    copy = attempt(lambda: pickle.loads(pickle.dumps(outcome)))
    whole = type(copy) is type(outcome) and str(copy) == str(outcome)
    if isinstance(outcome, MemoryError):
        return pickle.dumps(MemoryError())
    return pickle.dumps(outcome if whole else RuntimeError(f"{type(outcome).__name__}: {outcome}"))
