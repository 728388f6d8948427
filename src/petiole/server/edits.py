"""The requests that the page's tools send."""

from typing import Annotated, Literal
from uuid import uuid4

import numpy as np
from pydantic import Field

from petiole.core.errors import UsageError
from petiole.models.spec import Settings
from petiole.segmentation.corrections import Step
from petiole.segmentation.editing import Canvas
from petiole.server.regions import Region


class At(Settings):
    """The leaf or plant that has this drawn point. Unlike a number, it holds whatever steps come first."""

    point: int = Field(ge=0)


Which = int | At


def _number(which: Which, numbers: np.ndarray, drawn: np.ndarray) -> int:
    """A leaf's or a plant's number, among the (N,) `numbers` of all points."""
    if isinstance(which, int):
        return which
    if which.point >= len(drawn) or not numbers[drawn[which.point]]:
        raise UsageError("the leaf or plant that was chosen is no longer there")
    return int(numbers[drawn[which.point]])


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

    def rows(self, region: Region, canvas: Canvas, drawn: np.ndarray) -> np.ndarray:
        state, rows = canvas.state, region.rows(canvas.positions)
        if self.within is not None:
            rows = rows[state.plants[rows] == _number(self.within, state.plants, drawn)]
        return rows[~np.isin(state.labels[rows], self.spare)]


class Paint(_Drawn):
    """Give a class to the points in a region."""

    tool: Literal["paint"]
    region: Region
    label: str | None = Field(description="The name of the class. Null leaves the points unclassified.")
    leaf: Which | Literal["nearest", "new"] = Field("nearest", description="For the class `leaf`: which one.")

    def step(self, canvas: Canvas, drawn: np.ndarray) -> Step:
        leaf = self.leaf if isinstance(self.leaf, str) else _number(self.leaf, canvas.state.instances, drawn)
        return canvas.paint(self.rows(self.region, canvas, drawn), self.label, leaf)


class Merge(_Edit):
    """Make one leaf of several."""

    tool: Literal["merge"]
    leaves: list[Which] = Field(min_length=2)

    def step(self, canvas: Canvas, drawn: np.ndarray) -> Step:
        return canvas.merge([_number(leaf, canvas.state.instances, drawn) for leaf in self.leaves])


class Split(_Drawn):
    """Make a leaf of its own from the part of a leaf that is in a region."""

    tool: Literal["split"]
    region: Region
    leaf: Which | None = Field(None, description="By default, the one that has most points in the region.")

    def step(self, canvas: Canvas, drawn: np.ndarray) -> Step:
        leaf = None if self.leaf is None else _number(self.leaf, canvas.state.instances, drawn)
        return canvas.split(self.rows(self.region, canvas, drawn), leaf)


class Move(_Drawn):
    """Give a leaf, or what is in a region, to a plant. A leaf goes where most of it does."""

    tool: Literal["move"]
    leaf: Which | None = None
    region: Region | None = None
    plant: Which | Literal["new"]

    def step(self, canvas: Canvas, drawn: np.ndarray) -> Step:
        state = canvas.state
        if self.region and self.leaf is None:
            rows = self.rows(self.region, canvas, drawn)
        elif self.leaf is not None and not self.region:
            rows = canvas.rows_of_leaf(_number(self.leaf, state.instances, drawn))
        else:
            raise UsageError("give either a leaf or a region to move")
        return canvas.move(rows, None if self.plant == "new" else _number(self.plant, state.plants, drawn))


class MergePlants(_Edit):
    """Make one plant of several. It has the number of the first."""

    tool: Literal["merge_plants"]
    plants: list[Which] = Field(min_length=2)

    def step(self, canvas: Canvas, drawn: np.ndarray) -> Step:
        return canvas.merge_plants([_number(plant, canvas.state.plants, drawn) for plant in self.plants])


class SplitPlant(_Drawn):
    """Make a plant of its own from the part of a plant that is in a region."""

    tool: Literal["split_plant"]
    region: Region
    plant: Which | None = Field(None, description="By default, the one that has most points in the region.")

    def step(self, canvas: Canvas, drawn: np.ndarray) -> Step:
        plant = None if self.plant is None else _number(self.plant, canvas.state.plants, drawn)
        return canvas.split_plant(self.rows(self.region, canvas, drawn), plant)


Edit = Annotated[Paint | Merge | Split | Move | MergePlants | SplitPlant, Field(discriminator="tool")]
