"""The settings with which a scan is read, labelled and measured. Each is an option of the command."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from petiole.core.cloud import Unit
from petiole.io import Reading
from petiole.models.spec import Settings

Axis = Literal["z", "-z", "y", "-y", "x", "-x"]
Positive = Annotated[float, Field(gt=0)]
Box = tuple[float, float, float, float, float, float]
Camera = tuple[Positive, Positive, float, float]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Choices(Settings):
    model: str = "organs"
    units: Unit | None = None
    up: Axis | None = None
    grid: str | None = Field(default=None, pattern=r"^[1-9]\d?x[1-9]\d?$", description="`ROWSxCOLUMNS`.")
    scale: Positive | None = Field(default=None, description="The coordinates times this are in `units`.")
    crop: Box | None = Field(default=None, description="Two opposite corners, in the file's coordinates.")
    intrinsics: Camera | None = Field(default=None, description="FX, FY, CX and CY of a depth image.")
    columns: tuple[Title, Title, Title] | None = Field(default=None, description="Of x, y and z in text.")

    @property
    def of_measuring(self) -> dict[str, Any]:
        """Those on which the measurements of given labels depend."""
        return self.model_dump(mode="json", exclude={"model", "up"})

    @property
    def reading(self) -> Reading:
        return Reading(columns=self.columns, intrinsics=self.intrinsics, scale=self.scale, crop=self.crop)
