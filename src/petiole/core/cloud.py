"""A point cloud in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from petiole.core.errors import CloudError

Unit = Literal["m", "cm", "mm", "ft"]
ClassNames = Mapping[str, Mapping[int, str]]  # By field, then by value.
METRES_PER_UNIT: dict[Unit, float] = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points and their named fields, in the file's order and units.

    Attributes:
        xyz: (N, 3) float64. Rows that are not finite are kept.
        fields: (N,) arrays by name. Colour is ``red``, ``green`` and ``blue``.
        unit: The unit that the file's own coordinate system states, if it does.
        missed: (N,) bool, true where the file marks a point as a scanner's miss.
        header: What a reader keeps so that a writer can restore it, keyed by format.
        classes: What the values of a field of labels mean, where that is not the usual.
        stretch: The true length of one step along x, y and z, in `unit` or in the units that the user gives.
    """

    xyz: np.ndarray
    fields: Mapping[str, np.ndarray] = field(default_factory=dict)
    unit: Unit | None = None
    missed: np.ndarray | None = None
    header: Mapping[str, Any] = field(default_factory=dict)
    classes: ClassNames = field(default_factory=dict)
    stretch: tuple[float, float, float] = (1.0, 1.0, 1.0)

    def __post_init__(self) -> None:
        try:
            xyz = np.asarray(self.xyz, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise CloudError(f"coordinates must be numbers: {error}") from error
        if xyz.ndim != 2 or xyz.shape[1] != 3:
            raise CloudError(f"coordinates must have the shape (N, 3), not {xyz.shape}")
        object.__setattr__(self, "xyz", xyz)
        for name, values in self.fields.items():
            if len(values) != len(xyz):
                raise CloudError(f"field {name!r} has {len(values)} values for {len(xyz)} points")

    def __len__(self) -> int:
        return len(self.xyz)

    @property
    def true_xyz(self) -> np.ndarray:
        """(N, 3) coordinates in which lengths are true along every axis. Label and measure these."""
        return self.xyz if self.stretch == (1, 1, 1) else self.xyz * self.stretch

    @property
    def measured(self) -> np.ndarray:
        """(N,) bool: the points that have a real position."""
        x, y, z = np.isfinite(self.xyz).T
        finite = np.asarray(x & y & z)
        return finite if self.missed is None else finite & ~self.missed

    def with_fields(self, fields: Mapping[str, np.ndarray]) -> "Cloud":
        """A copy with these fields added, replacing any of the same name."""
        return replace(self, fields={**self.fields, **fields})
