"""The tools that correct labels: from what the user picked and the labels as they stand, to a step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from petiole.core.classes import LabelClass, Role
from petiole.core.errors import UsageError
from petiole.segmentation.corrections import Corrected, Step, nearest_ids, undivided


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
        part = _part(self.state.instances, rows, leaf, "leaf")
        return self._moved(Step("split a leaf"), part, self._new_leaf)

    def move(self, rows: np.ndarray, plant: int | None) -> Step:
        """Give to a plant, or to a new one, those of these rows that are in any."""
        self._check_plants(*([] if plant is None else [plant]))
        return self._replanted("move to another plant", rows[self.state.plants[rows] > 0], plant)

    def merge_plants(self, plants: Sequence[int]) -> Step:
        """Make one plant of several, with the number of the first."""
        self._check_plants(*plants)
        return self._replanted("merge plants", np.flatnonzero(np.isin(self.state.plants, plants)), plants[0])

    def split_plant(self, rows: np.ndarray, plant: int | None) -> Step:
        """Make a new plant of what a plant has in these rows. By default, the one with most there."""
        self._check_plants(*([] if plant is None else [plant]))
        return self._replanted("split a plant", _part(self.state.plants, rows, plant, "plant"), None)

    def _check_plants(self, *plants: int) -> None:
        if missing := [plant for plant in plants if plant <= 0 or not (self.state.plants == plant).any()]:
            raise UsageError(f"there is no plant {missing[0]}")

    def _replanted(self, title: str, rows: np.ndarray, plant: int | None) -> Step:
        """The step that gives these rows to a plant. Each plant that gains or loses is pinned whole."""
        state = self.state
        after = state.plants.copy()
        after[rows] = plant or state.plants.max() + 1
        after = undivided(after, state.instances)
        changed = after != state.plants
        if not changed.any() and (state.plants[rows] != plant).any():
            raise UsageError("a leaf goes whole to one plant; draw around most of it, or split it first")
        touched = np.union1d(state.plants[changed], after[changed])
        # A grid may have renumbered the plants that were pinned before, so those are pinned anew too.
        is_pinned = np.isin(after, touched) | ((state.plant_pins > 0) & (after > 0) & changed.any())
        pinned = np.flatnonzero(is_pinned & (after != state.plant_pins))
        return Step(title, pinned=pinned, pins=after[pinned], of_plants=True)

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
        leaves = self.state.instances[rows]
        lacking = leaves == 0
        leaves[lacking] = nearest_ids(self.state.instances, self.positions, rows[lacking], self._new_leaf)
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


def _part(ids: np.ndarray, rows: np.ndarray, chosen: int | None, kind: str) -> np.ndarray:
    """Those of the rows that are in the chosen leaf or plant, or else in the one that they cut most of."""
    found, inside = np.unique(ids[rows], return_counts=True)
    for number in [chosen] if chosen else found[np.argsort(-inside, kind="stable")]:
        part = rows[ids[rows] == number]
        if number and 0 < len(part) < np.count_nonzero(ids == number):
            return np.asarray(part)
    which = f"{kind} {chosen}" if chosen else f"a {kind}"
    raise UsageError(f"to split {which}, draw around a part of it that shows, and leave the rest outside")
