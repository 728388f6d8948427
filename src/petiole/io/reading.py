"""What a user says about a file that the file does not say itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError, UsageError

_FORMS = {"intrinsics": "FX,FY,CX,CY", "scale": "F", "crop": "X0,Y0,Z0,X1,Y1,Z1", "circle-diameter": "SIZE"}


@dataclass(frozen=True)
class Reading:
    """How to read a file. Each value may also be text, as it is typed after the option of its name.

    Attributes:
        columns: Those of x, y and z in a text table or an array, by title or by number from 1.
        intrinsics: FX, FY, CX and CY of a depth image, in pixels.
        scale: The coordinates times this are in the units that are given, or else in the file's.
        crop: Two opposite corners of a box, in the file's coordinates. Points outside it get no label.
        circle: ``rim`` or ``turntable``, which gives the scale once the cloud is labelled.
        circle_diameter: That circle's, in the units that are given.
    """

    columns: Sequence[str | int] | None = None
    intrinsics: Sequence[float] | str | None = None
    scale: float | str | None = None
    crop: Sequence[float] | str | None = None
    circle: str | None = None
    circle_diameter: float | str | None = None

    def __post_init__(self) -> None:
        if self.columns is not None:
            object.__setattr__(self, "columns", _columns(self.columns))
        if self.intrinsics is not None:
            object.__setattr__(self, "intrinsics", _numbers("intrinsics", self.intrinsics, positive=2))
        if self.scale is not None:
            object.__setattr__(self, "scale", _numbers("scale", self.scale, positive=1)[0])
        if self.crop is not None:
            object.__setattr__(self, "crop", _numbers("crop", self.crop))
        if self.circle_diameter is not None:
            (diameter,) = _numbers("circle-diameter", self.circle_diameter, positive=1)
            object.__setattr__(self, "circle_diameter", diameter)
        if self.circle not in (None, "rim", "turntable"):
            raise UsageError(f"--circle must be rim or turntable, not {self.circle!r}")
        if (self.circle is None) != (self.circle_diameter is None):
            raise UsageError("--circle (rim or turntable) and --circle-diameter go together; give both")
        if self.circle and self.scale:
            raise UsageError("give --scale or --circle, not both")

    def apply(self, cloud: Cloud) -> Cloud:
        """The cloud with this scale and crop. Its points and coordinates all stay."""
        if self.scale is not None:
            # In place of a scale that an output has noted, so that giving it again changes nothing.
            x, y, z = (float(self.scale) * (step / cloud.stretch[0]) for step in cloud.stretch)
            cloud = replace(cloud, stretch=(x, y, z))
        if self.crop is not None:
            low, high = np.sort(np.reshape(self.crop, (2, 3)), axis=0)
            cloud = cloud.excluding(~((cloud.xyz >= low) & (cloud.xyz <= high)).all(axis=1))
        return cloud

    def check_crop(self, cloud: Cloud) -> None:
        """Refuse a crop that leaves nothing of a whole cloud."""
        if self.crop is None or cloud.measured.any():
            return
        finite = cloud.xyz[np.isfinite(cloud.xyz).all(axis=1)]
        corners = [*finite.min(axis=0, initial=np.inf), *finite.max(axis=0, initial=-np.inf)]
        raise FileError(
            "no point lies inside --crop; the points span " + ",".join(f"{value:.9g}" for value in corners)
        )


def _parts(given: object) -> list[object]:
    if isinstance(given, str):
        return [part.strip() for part in given.split(",")]
    return np.ravel(np.array(given, dtype=object)).tolist()


def _columns(given: object) -> tuple[str, ...]:
    columns = tuple(map(str, _parts(given)))
    if len(columns) != 3 or len(set(columns) - {"", "0"}) != 3:
        raise UsageError(
            f"--columns takes three different titles or numbers from 1, as in 2,3,4, not {given!r}"
        )
    return columns


def _numbers(option: str, given: object, positive: int = 0) -> tuple[float, ...]:
    """The numbers of an option, of which the first few must be positive and finite."""
    form = _FORMS[option]
    try:
        numbers = tuple(float(str(part)) for part in _parts(given))
    except ValueError:
        numbers = ()
    complete = len(numbers) == len(form.split(",")) and not any(map(math.isnan, numbers))
    if not complete or (positive and (min(numbers[:positive]) <= 0 or not all(map(math.isfinite, numbers)))):
        above_zero = f" with {' and '.join(form.split(',')[:positive])} above 0," if positive else ""
        raise UsageError(f"--{option} takes {form} in numbers,{above_zero} not {given!r}")
    return numbers
