"""The choices that a user makes for a folder of photos."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from petiole.core.cloud import Unit
from petiole.core.errors import UsageError
from petiole.io import Reading

Method = Literal["default", "paper"]
RoundThing = Literal["turntable", "rim"]
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mts", ".m2ts")


@dataclass(frozen=True)
class Settings:
    """As the options of ``petiole photos``.

    Attributes:
        circle: What has the `circle_diameter`. It is never guessed, as a wrong guess would spoil every size.
        units: The unit of the stated size, and so of the cloud.
        sam: A Hub name or a folder. None is SAM 2.1 tiny.
        crop: Two opposite corners of the box that holds the plant, in the coordinates of the result.
    """

    method: Method = "default"
    circle_diameter: float | None = None
    circle: RoundThing | None = None
    marker_size: float | None = None
    units: Unit | None = None
    sam: str | None = None
    device: str = "auto"
    crop: Sequence[float] | str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "crop", Reading(crop=self.crop).crop)
        choices = {"method": get_args(Method), "circle": get_args(RoundThing), "units": get_args(Unit)}
        for name, allowed in choices.items():
            value = getattr(self, name)
            if value not in allowed and (value is not None or name == "method"):
                raise UsageError(f"--{name} must be one of {', '.join(allowed)}, not {value!r}")
        for name, size in (("--circle-diameter", self.circle_diameter), ("--marker-size", self.marker_size)):
            if size is not None and not 0 < size < math.inf:
                raise UsageError(f"{name} must be a positive size, not {size:g}")
        if self.circle_diameter and self.marker_size:
            raise UsageError("give --circle-diameter or --marker-size, not both")
        if self.circle and not self.circle_diameter:
            raise UsageError("--circle says what has the --circle-diameter, so give that too")
        if self.circle_diameter and not self.circle:
            raise UsageError("say what has the --circle-diameter: add --circle turntable or --circle rim")

    @property
    def unit(self) -> Unit | None:
        """The unit of the cloud. Photos have no scale, so `units` alone says nothing."""
        return self.units if self.circle_diameter or self.marker_size else None
