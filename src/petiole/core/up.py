"""The up direction of a cloud."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from petiole.core.errors import UsageError

AXES = {
    "z": (0.0, 0.0, 1.0),
    "-z": (0.0, 0.0, -1.0),
    "y": (0.0, 1.0, 0.0),
    "-y": (0.0, -1.0, 0.0),
    "x": (1.0, 0.0, 0.0),
    "-x": (-1.0, 0.0, 0.0),
}


@dataclass(frozen=True)
class Up:
    """A unit vector, and whether it was given, found as a file axis, or fits no axis."""

    vector: tuple[float, float, float]
    source: Literal["given", "found", "free"]

    @classmethod
    def given(cls, direction: str | Sequence[float]) -> "Up":
        """A signed axis, or a vector of any length: three numbers, ``"X,Y,Z"``, or the `name` of one."""
        if isinstance(direction, str) and direction in AXES:
            return cls(AXES[direction], "given")
        parts = direction.strip("()").replace(",", " ").split() if isinstance(direction, str) else direction
        try:
            vector = np.array(parts, float).reshape(3)
        except (TypeError, ValueError):
            vector = np.zeros(3)
        length = np.linalg.norm(vector)
        if not 0 < length < np.inf:
            raise UsageError(f"up must be one of {', '.join(AXES)}, or a vector X,Y,Z, not {direction!r}")
        x, y, z = (vector / length + 0.0).tolist()  # Adding zero leaves no -0.0.
        return cls((x, y, z), "given")

    @property
    def name(self) -> str:
        """The signed axis, or the vector's components if there is none."""
        names = [name for name, vector in AXES.items() if vector == self.vector]
        return names[0] if names else "({:.3f} {:.3f} {:.3f})".format(*self.vector)

    @property
    def frame(self) -> np.ndarray:
        """(3, 3) rotation: ``xyz @ frame.T`` has z up, and keeps the file's x (its y if x is up)."""
        up = np.array(self.vector)
        first = np.eye(3)[0 if abs(up[0]) < 0.9 else 1]
        first = first - (first @ up) * up
        first /= np.linalg.norm(first)
        return np.stack([first, np.cross(up, first), up])
