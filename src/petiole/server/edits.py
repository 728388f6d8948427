"""The requests that the page's tools send."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from petiole.models.spec import Settings
from petiole.segmentation.corrections import Step
from petiole.segmentation.editing import Canvas
from petiole.server.regions import Region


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
        rows = self.region.rows(canvas.positions)
        return canvas.paint(rows[~np.isin(canvas.state.labels[rows], self.spare)], self.label, self.leaf)


class Merge(_Edit):
    """Make one leaf of several."""

    tool: Literal["merge"]
    leaves: list[int] = Field(min_length=2)

    def step(self, canvas: Canvas) -> Step:
        return canvas.merge(self.leaves)


class Split(_Edit):
    """Make a leaf of its own from the part of a leaf that is in a region."""

    tool: Literal["split"]
    region: Region
    leaf: int | None = Field(None, description="By default, the one that has most points in the region.")

    def step(self, canvas: Canvas) -> Step:
        return canvas.split(self.region.rows(canvas.positions), self.leaf)


Edit = Annotated[Paint | Merge | Split, Field(discriminator="tool")]
