"""What each tool of the page does: from a request and the labels as they stand, to a step."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.spatial import KDTree

from petiole.core.classes import LabelClass
from petiole.core.errors import UsageError
from petiole.models.spec import Settings
from petiole.server.corrected import Corrected
from petiole.server.history import Step
from petiole.server.regions import Region

_ANCHORS = 50_000


@dataclass(frozen=True, eq=False)
class Canvas:
    """What an edit works on.

    Attributes:
        positions: (N, 3) in view coordinates.
        palette: The classes that can be painted, with the values that they have or would get.
        numbered: Whether leaves are told apart, as they are not in trees.
    """

    positions: np.ndarray
    state: Corrected
    palette: tuple[LabelClass, ...]
    numbered: bool

    def find_class(self, name: str) -> LabelClass:
        for label in self.palette:
            if label.name == name:
                return label
        raise UsageError(f"there is no class {name!r}; add it first")

    def check_leaves(self, *leaves: int) -> None:
        if not self.numbered:
            raise UsageError("the leaves of trees are not numbered")
        if missing := [leaf for leaf in leaves if not 0 < leaf < len(self.state.leaf_pins)]:
            raise UsageError(f"there is no leaf {missing[0]}")

    @property
    def new_leaf(self) -> int:
        """A number that no leaf has."""
        return len(self.state.leaf_pins)

    def nearest_leaves(self, rows: np.ndarray) -> np.ndarray:
        """The leaf of each row or, if it has none, the nearest. That is a new one if there is no other."""
        leaves, anchors = self.state.instances[rows], np.flatnonzero(self.state.instances)
        anchors = anchors[:: len(anchors) // _ANCHORS + 1]
        if not len(anchors):
            return np.full_like(leaves, self.new_leaf)
        tree, lacking = KDTree(self.positions[anchors]), leaves == 0
        leaves[lacking] = self.state.instances[anchors[tree.query(self.positions[rows[lacking]], eps=0.2)[1]]]
        return leaves

    def moved(self, step: Step, rows: np.ndarray, leaves: np.ndarray | int) -> Step:
        """The step, with these rows given to these leaves. Each leaf that gains or loses is pinned whole."""
        before, after = self.state.instances, self.state.instances.copy()
        after[rows] = leaves
        changed = rows[before[rows] != after[rows]]
        touched = np.setdiff1d(np.union1d(before[changed], after[changed]), [0])
        ids = np.zeros(self.new_leaf + 1, np.int32)
        fresh = self.state.pins.max() + 1 + np.arange(len(touched))
        own = np.append(self.state.leaf_pins, 0)[touched]
        ids[touched] = np.where(own > 0, own, fresh)
        pins = ids[after]
        pinned = np.flatnonzero((pins > 0) & (pins != self.state.pins))
        return replace(step, pinned=pinned, pins=pins[pinned])


class _Edit(Settings):
    revision: str | None = Field(None, description="Refuse the edit unless the labels are still these.")


class Paint(_Edit):
    """Give a class to the points in a region."""

    tool: Literal["paint"]
    region: Region
    label: str | None = Field(description="The name of the class. Null leaves the points unclassified.")
    leaf: int | Literal["nearest", "new"] = Field("nearest", description="For the class `leaf`: which one.")
    spare: list[int] = Field([], description="The values of classes whose points must not change.")

    def step(self, canvas: Canvas) -> Step:
        label = None if self.label is None else canvas.find_class(self.label)
        rows = self.region.rows(canvas.positions)
        rows = rows[~np.isin(canvas.state.labels[rows], self.spare)]
        step = Step(f"paint {label.name}" if label else "erase", label, rows)
        if self.label != "leaf" or not canvas.numbered:
            return step
        if isinstance(self.leaf, int):
            canvas.check_leaves(self.leaf)
            return canvas.moved(step, rows, self.leaf)
        return canvas.moved(
            step, rows, canvas.new_leaf if self.leaf == "new" else canvas.nearest_leaves(rows)
        )


class Merge(_Edit):
    """Make one leaf of several."""

    tool: Literal["merge"]
    leaves: list[int] = Field(min_length=2)

    def step(self, canvas: Canvas) -> Step:
        canvas.check_leaves(*self.leaves)
        rows = np.flatnonzero(np.isin(canvas.state.instances, self.leaves))
        return canvas.moved(Step("merge leaves"), rows, self.leaves[0])


class Split(_Edit):
    """Make a leaf of its own from the part of a leaf that is in a region."""

    tool: Literal["split"]
    region: Region
    leaf: int | None = Field(None, description="By default, the one that has most points in the region.")

    def step(self, canvas: Canvas) -> Step:
        canvas.check_leaves(*filter(None, [self.leaf]))
        leaves, rows = canvas.state.instances, self.region.rows(canvas.positions)
        inside, sizes = np.bincount(leaves[rows], minlength=canvas.new_leaf), np.bincount(leaves)
        cut = np.where(inside < sizes, inside, 0)
        cut[0] = 0
        leaf = self.leaf or int(cut.argmax())
        if not cut[leaf]:
            which = f"leaf {leaf}" if leaf else "a leaf"
            raise UsageError(f"to split {which}, draw around a part of it, and leave the rest outside")
        return canvas.moved(Step("split a leaf"), rows[leaves[rows] == leaf], canvas.new_leaf)


Edit = Annotated[Paint | Merge | Split, Field(discriminator="tool")]
