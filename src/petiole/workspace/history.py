"""A scan's corrections as they are stored: a list of steps, of which the last few may be undone."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import numpy as np

from petiole.core.classes import LabelClass
from petiole.geometry.numbering import commonest
from petiole.segmentation.corrections import Step
from petiole.workspace.errors import ConflictError
from petiole.workspace.labelling import load_labelling
from petiole.workspace.scan import Scan
from petiole.workspace.stored import read_arrays, read_json, write_arrays, write_json


class History:
    """`done` and `undone` hold the id and title of each step, and the next to change sides is last."""

    def __init__(self, scan: Scan) -> None:
        self._scan, self._index = scan, scan.home / "corrections.json"
        stored = read_json(self._index) if self._index.exists() else {"done": [], "undone": []}
        self.done: list[dict[str, str]] = stored["done"]
        self.undone: list[dict[str, str]] = stored["undone"]

    def steps(self, plants: np.ndarray | None = None) -> Iterator[Step]:
        """The steps that are in force, from the first.

        In format 1, a step changed the leaves of one number in all plants. Given the (N,) `plants` of labels
        in which they share numbers, those stay leaves of their own.
        """
        for entry in self.done:
            facts, (painted, pinned, pins) = read_arrays(self._file(entry), "painted", "pinned", "pins")
            label, rows = facts["label"] and LabelClass(**facts["label"]), pinned.cumsum()
            if plants is not None and "of_plants" not in facts:
                owners = np.where(plants[rows] > 0, plants[rows], commonest(pins, plants[rows])[pins])
                known = np.unique(plants)
                pins = (pins * len(known) + np.searchsorted(known, owners)).astype(np.int32)
            yield Step(entry["title"], label, painted.cumsum(), rows, pins, facts.get("of_plants", False))

    def classes(self) -> set[LabelClass]:
        """Those that any step paints, even if it is undone."""
        labels = (read_arrays(self._file(entry))[0]["label"] for entry in (*self.done, *self.undone))
        return {LabelClass(**label) for label in labels if label}

    def has(self, key: str) -> bool:
        return any(entry["id"] == key for entry in (*self.done, *self.undone))

    def add(self, step: Step, key: str) -> None:
        """Make a step the last one. Those that were undone are dropped."""
        self._scan.keep_copy()
        entry = {"id": key, "title": step.title}
        gaps = {name: np.diff(getattr(step, name), prepend=0) for name in ("painted", "pinned")}
        arrays = {name: values.astype(np.int32) for name, values in (gaps | {"pins": step.pins}).items()}
        facts = {"label": step.label and asdict(step.label), "of_plants": step.of_plants}
        write_arrays(self._file(entry), facts, arrays, compress=True)
        dropped, self.done, self.undone = self.undone, [*self.done, entry], []
        self._save()
        for old in dropped:
            self._file(old).unlink(missing_ok=True)

    def revision(self) -> str:
        """A text that differs whenever the corrected labels may."""
        return self._revision_after(self.done)

    def check(self, seen: str | None) -> None:
        """Another tab may have made a step, or a job new labels, since a page saw this revision."""
        if seen not in (None, self.revision()):
            raise ConflictError("the labels have changed meanwhile; look at them and try again")

    def move(self, verb: Literal["undo", "redo"], seen: str | None) -> None:
        """Undo or redo a step. A request that comes again, as its answer was lost, changes nothing more."""
        source, target = (self.done, self.undone) if verb == "undo" else (self.undone, self.done)
        if target and seen == self._revision_after(self.undone if verb == "undo" else self.done[:-1]):
            return
        self.check(seen)
        if not source:
            raise ConflictError(f"there is nothing to {verb}")
        target.append(source.pop())
        self._save()

    def _revision_after(self, steps: list[dict[str, str]]) -> str:
        return "-".join([load_labelling(self._scan)[0].id, *(entry["id"] for entry in steps[-1:])])

    def _save(self) -> None:
        write_json(self._index, {"done": self.done, "undone": self.undone})

    def _file(self, entry: dict[str, str]) -> Path:
        return self._scan.home / "corrections" / f"{entry['id']}.npz"
