"""What the page's tools ask for, and making it a step of a scan's corrections."""

from typing import Annotated, Literal
from uuid import uuid4

import numpy as np
from pydantic import Field

from petiole.core.errors import UsageError
from petiole.models.spec import Settings
from petiole.segmentation.corrections import Step
from petiole.segmentation.editing import Canvas
from petiole.workspace.history import History
from petiole.workspace.index import Workspace
from petiole.workspace.regions import Region
from petiole.workspace.scan import Scan
from petiole.workspace.standing import Standing, recent_standing


class At(Settings):
    """The leaf or plant that has this drawn point. Unlike a number, it holds whatever steps come first."""

    point: int = Field(ge=0)


Which = int | At


def _at(which: At, ids: np.ndarray, drawn: np.ndarray) -> int:
    if which.point >= len(drawn) or not ids[drawn[which.point]]:
        raise UsageError("the leaf or plant that was chosen is no longer there")
    return int(ids[drawn[which.point]])


def _plant(which: Which, shown: Standing) -> int:
    return _at(which, shown.state.plants, shown.drawn) if isinstance(which, At) else which


def _leaf(which: Which, shown: Standing) -> int:
    if isinstance(which, At):
        return _at(which, shown.state.instances, shown.drawn)
    leaves = np.flatnonzero(shown.leaf_numbers == which)
    if len(leaves) != 1:
        raise UsageError(f"there is {'more than one' if len(leaves) else 'no'} leaf {which}")
    return int(leaves[0])


class _Edit(Settings):
    revision: str | None = Field(None, description="Refuse the edit unless the labels are still these.")
    id: str = Field(
        default_factory=lambda: uuid4().hex,
        pattern=r"^[0-9a-f]{32}$",
        description="An edit that is sent again with the same id is made only once.",
    )


class _Drawn(_Edit):
    spare: list[int] = Field([], description="The values of classes whose points must not change.")
    within: Which | None = Field(None, description="The only plant whose points may change.")

    def rows(self, region: Region, shown: Standing) -> np.ndarray:
        rows = region.rows(shown.positions)
        if self.within is not None:
            rows = rows[shown.state.plants[rows] == _plant(self.within, shown)]
        return rows[~np.isin(shown.state.labels[rows], self.spare)]


class Paint(_Drawn):
    """Give a class to the points in a region."""

    tool: Literal["paint"]
    region: Region
    label: str | None = Field(description="The name of the class. Null leaves the points unclassified.")
    leaf: Which | Literal["nearest", "new"] = Field("nearest", description="For the class `leaf`: which one.")

    def step(self, canvas: Canvas, shown: Standing) -> Step:
        leaf = self.leaf if isinstance(self.leaf, str) else _leaf(self.leaf, shown)
        return canvas.paint(self.rows(self.region, shown), self.label, leaf)


class Merge(_Edit):
    """Make one leaf of several, or one plant, which has the number of the first."""

    tool: Literal["merge"]
    leaves: list[Which] | None = Field(None, min_length=2)
    plants: list[Which] | None = Field(None, min_length=2)

    def step(self, canvas: Canvas, shown: Standing) -> Step:
        if self.leaves and not self.plants:
            return canvas.merge([_leaf(leaf, shown) for leaf in self.leaves])
        if self.plants and not self.leaves:
            return canvas.merge_plants([_plant(plant, shown) for plant in self.plants])
        raise UsageError("give either leaves or plants to merge")


class Split(_Drawn):
    """Make a leaf or a plant of its own from the part of one that is in a region."""

    tool: Literal["split"]
    region: Region
    of: Literal["leaf", "plant"] = "leaf"
    leaf: Which | None = Field(None, description="By default, the one that has most points in the region.")
    plant: Which | None = Field(None, description="Likewise.")

    def step(self, canvas: Canvas, shown: Standing) -> Step:
        rows = self.rows(self.region, shown)
        if self.of == "plant":
            return canvas.split_plant(rows, _plant(self.plant, shown) if self.plant else None)
        return canvas.split(rows, _leaf(self.leaf, shown) if self.leaf else None)


class Move(_Drawn):
    """Give a leaf, or what is in a region, to a plant. A leaf goes where most of it does."""

    tool: Literal["move"]
    leaf: Which | None = None
    region: Region | None = None
    plant: Which | Literal["new"]

    def step(self, canvas: Canvas, shown: Standing) -> Step:
        plant = None if self.plant == "new" else _plant(self.plant, shown)
        if self.region and not self.leaf:
            return canvas.move(self.rows(self.region, shown), plant)
        if self.leaf and not self.region:
            return canvas.move(np.flatnonzero(shown.state.instances == _leaf(self.leaf, shown)), plant)
        raise UsageError("give either a leaf or a region to move")


Edit = Annotated[Paint | Merge | Split | Move, Field(discriminator="tool")]


def make_edit(workspace: Workspace, scan: Scan, edit: Edit) -> None:
    if History(scan).has(edit.id):
        return
    shown = recent_standing(scan)
    shown.history.check(edit.revision)
    palette, numbered = shown.palette(workspace.classes), shown.labelling.field == "plant_organ"
    step = edit.step(Canvas(shown.positions, shown.state, palette, numbered), shown)
    if not len(step.painted) + len(step.pinned):
        raise UsageError("there are no points to change there")
    shown.history.add(step, edit.id)
