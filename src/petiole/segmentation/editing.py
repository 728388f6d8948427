"""The tools that correct labels: from what the user picked and the labels as they stand, to a step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from petiole.core.classes import LabelClass, Role
from petiole.core.errors import UsageError
from petiole.segmentation.corrections import Corrected, Step

ANCHORS = 50_000  # Points of the leaves, which are plenty to tell the nearest leaf by.


@dataclass(frozen=True, eq=False)
class Canvas:
    """What the tools work on.

    Attributes:
        positions: (N, 3) in any coordinates.
        palette: The classes that can be painted, with the values that they have or would get.
        numbered: Whether leaves are told apart, as they are not in trees.
    """

    positions: np.ndarray
    state: Corrected
    palette: tuple[LabelClass, ...]
    numbered: bool

    def paint(self, rows: np.ndarray, name: str | None, leaf: int | Literal["nearest", "new"]) -> Step:
        """Give these rows a class, or none. `leaf` says which leaf they join, if it is that of leaves."""
        label = None if name is None else self._find_class(name)
        step = Step(f"paint {label.name}" if label else "erase", label, rows)
        if not (label and label.role is Role.LEAF and self.numbered):
            return step
        if isinstance(leaf, int):
            self._check_leaves(leaf)
            return self._moved(step, rows, leaf)
        return self._moved(step, rows, self._new_leaf if leaf == "new" else self._nearest_leaves(rows))

    def merge(self, leaves: Sequence[int]) -> Step:
        """Make one leaf of several."""
        self._check_leaves(*leaves)
        rows = np.flatnonzero(np.isin(self.state.instances, leaves))
        return self._moved(Step("merge leaves"), rows, leaves[0])

    def split(self, rows: np.ndarray, leaf: int | None) -> Step:
        """Make a new leaf of what a leaf has in these rows. By default it is the one that has most there."""
        self._check_leaves(*filter(None, [leaf]))
        leaves = self.state.instances
        inside, sizes = np.bincount(leaves[rows], minlength=self._new_leaf), np.bincount(leaves)
        cut = np.where(inside < sizes, inside, 0)
        cut[0] = 0
        leaf = leaf or int(cut.argmax())
        if not cut[leaf]:
            which = f"leaf {leaf}" if leaf else "a leaf"
            raise UsageError(f"to split {which}, draw around a part of it, and leave the rest outside")
        return self._moved(Step("split a leaf"), rows[leaves[rows] == leaf], self._new_leaf)

    def _find_class(self, name: str) -> LabelClass:
        for label in self.palette:
            if label.name == name:
                return label
        raise UsageError(f"there is no class {name!r}; add it first")

    def _check_leaves(self, *leaves: int) -> None:
        if not self.numbered:
            raise UsageError("the leaves of trees are not numbered")
        if missing := [leaf for leaf in leaves if not 0 < leaf < len(self.state.leaf_pins)]:
            raise UsageError(f"there is no leaf {missing[0]}")

    @property
    def _new_leaf(self) -> int:
        """A number that no leaf has."""
        return len(self.state.leaf_pins)

    def _nearest_leaves(self, rows: np.ndarray) -> np.ndarray:
        """The leaf of each row or, if it has none, the nearest. That is a new one if there is no other."""
        leaves, anchors = self.state.instances[rows], np.flatnonzero(self.state.instances)
        anchors = anchors[:: len(anchors) // ANCHORS + 1]
        if not len(anchors):
            return np.full_like(leaves, self._new_leaf)
        tree, lacking = KDTree(self.positions[anchors]), leaves == 0
        leaves[lacking] = self.state.instances[anchors[tree.query(self.positions[rows[lacking]], eps=0.2)[1]]]
        return leaves

    def _moved(self, step: Step, rows: np.ndarray, leaves: np.ndarray | int) -> Step:
        """The step, with these rows given to these leaves. Each leaf that gains or loses is pinned whole."""
        before, after = self.state.instances, self.state.instances.copy()
        after[rows] = leaves
        changed = rows[before[rows] != after[rows]]
        touched = np.setdiff1d(np.union1d(before[changed], after[changed]), [0])
        ids = np.zeros(self._new_leaf + 1, np.int32)
        fresh = self.state.pins.max() + 1 + np.arange(len(touched))
        own = np.append(self.state.leaf_pins, 0)[touched]
        ids[touched] = np.where(own > 0, own, fresh)
        pins = ids[after]
        pinned = np.flatnonzero((pins > 0) & (pins != self.state.pins))
        return replace(step, pinned=pinned, pins=pins[pinned])
