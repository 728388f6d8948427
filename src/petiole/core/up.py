"""The up direction of a cloud."""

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
    def given(cls, axis: str) -> "Up":
        """The signed axis that the user named."""
        if axis not in AXES:
            raise UsageError(f"up must be one of {', '.join(AXES)}, not {axis!r}")
        return cls(AXES[axis], "given")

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
