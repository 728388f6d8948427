"""A scan's corrections as they are stored: a list of steps, of which the last few may be undone."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from uuid import uuid4

import numpy as np

from petiole.core.classes import LabelClass
from petiole.server.errors import ConflictError
from petiole.server.scan import Scan
from petiole.server.stored import read_arrays, read_json, write_arrays, write_json


def _none() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Step:
    """One correction. It names rows of the whole cloud, so it holds for any model's labels.

    Attributes:
        title: What was done, in words.
        label: The class, known by its name, that the `painted` rows get. None makes them unclassified.
        pinned: The rows that are put into leaves of the user's own, whatever a model says.
        pins: The leaf of each of those rows, by an id from 1 that lasts from step to step.
    """

    title: str
    label: LabelClass | None = None
    painted: np.ndarray = field(default_factory=_none)
    pinned: np.ndarray = field(default_factory=_none)
    pins: np.ndarray = field(default_factory=_none)


class History:
    """`done` and `undone` hold the id and title of each step, and the next to change sides is last."""

    def __init__(self, scan: Scan) -> None:
        self._scan, self._index = scan, scan.home / "corrections.json"
        stored = read_json(self._index) if self._index.exists() else {"done": [], "undone": []}
        self.done: list[dict[str, str]] = stored["done"]
        self.undone: list[dict[str, str]] = stored["undone"]

    def steps(self) -> Iterator[Step]:
        """The steps that are in force, from the first."""
        for entry in self.done:
            facts, (painted, pinned, pins) = read_arrays(self._file(entry), "painted", "pinned", "pins")
            label = facts["label"] and LabelClass(**facts["label"])
            yield Step(entry["title"], label, painted.cumsum(), pinned.cumsum(), pins)

    def add(self, step: Step) -> None:
        """Make a step the last one. Those that were undone are dropped."""
        self._scan.keep_copy()
        entry = {"id": uuid4().hex, "title": step.title}
        gaps = {name: np.diff(getattr(step, name), prepend=0) for name in ("painted", "pinned")}
        arrays = {name: values.astype(np.int32) for name, values in (gaps | {"pins": step.pins}).items()}
        write_arrays(self._file(entry), {"label": step.label and asdict(step.label)}, arrays, compress=True)
        dropped, self.done, self.undone = self.undone, [*self.done, entry], []
        self._save()
        for old in dropped:
            self._file(old).unlink(missing_ok=True)

    def undo(self) -> None:
        self._move(self.done, self.undone, "undo")

    def redo(self) -> None:
        self._move(self.undone, self.done, "redo")

    def _move(self, source: list[dict[str, str]], target: list[dict[str, str]], verb: str) -> None:
        if not source:
            raise ConflictError(f"there is nothing to {verb}")
        target.append(source.pop())
        self._save()

    def _save(self) -> None:
        write_json(self._index, {"done": self.done, "undone": self.undone})

    def _file(self, entry: dict[str, str]) -> Path:
        return self._scan.home / "corrections" / f"{entry['id']}.npz"
