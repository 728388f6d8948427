"""A point cloud in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from petiole.core.errors import CloudError
from petiole.core.notebook import Pictured
from petiole.core.texture import Texture
from petiole.core.up import Up

Unit = Literal["m", "cm", "mm", "ft"]
ClassNames = Mapping[str, Mapping[int, str]]  # By field, then by value.
COLOURS = ("red", "green", "blue")
METRES_PER_UNIT: dict[Unit, float] = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
_HOW_TO_CHOOSE = "choose points as in cloud[mask], by a mask, a slice or rows; a field is cloud.fields[name]"


@dataclass(frozen=True, eq=False)
class Cloud(Pictured):
    """Points and their named fields, in the file's order and units.

    Attributes:
        xyz: (N, 3) float64. Rows that are not finite are kept.
        fields: (N,) arrays by name. Colour is ``red``, ``green`` and ``blue``.
        unit: The unit that the file's own coordinate system states, if it does.
        missed: (N,) bool, true where the file marks a point as a scanner's miss.
        header: What a reader keeps so that a writer can restore it, keyed by format.
        classes: What the values of a field of labels mean, where that is not the usual.
        stretch: The true length of one step along x, y and z, in `unit` or in the units that the user gives.
        excluded: (N,) bool, true for real points that get no label: withheld, noise, transparent or cropped.
        faces: (F, 3) rows of the corners of a mesh's triangles; None for bare points.
        texture: A mesh's colours between its vertices.
        up: The direction that the format says is up, if it does.
    """

    xyz: np.ndarray
    fields: Mapping[str, np.ndarray] = field(default_factory=dict)
    unit: Unit | None = None
    missed: np.ndarray | None = None
    header: Mapping[str, Any] = field(default_factory=dict)
    classes: ClassNames = field(default_factory=dict)
    stretch: tuple[float, float, float] = (1.0, 1.0, 1.0)
    excluded: np.ndarray | None = None
    faces: np.ndarray | None = None
    texture: Texture | None = None
    up: Up | None = None

    __iter__ = None  # It is indexed like an array, but is one cloud and no sequence of them.

    def __post_init__(self) -> None:
        try:
            xyz = np.asarray(self.xyz, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise CloudError(f"coordinates must be numbers: {error}") from error
        if xyz.ndim != 2 or xyz.shape[1] != 3:
            raise CloudError(f"coordinates must have the shape (N, 3), not {xyz.shape}")
        if self.unit not in (None, *METRES_PER_UNIT):
            raise CloudError(f"the unit must be one of {', '.join(METRES_PER_UNIT)}, not {self.unit!r}")
        if not hasattr(self.fields, "items"):
            raise CloudError("give fields by name, as in Cloud(xyz, {'intensity': values})")
        object.__setattr__(self, "xyz", xyz)
        object.__setattr__(self, "fields", {name: np.asanyarray(one) for name, one in self.fields.items()})
        for name, values in self.fields.items():
            if values.shape[:1] != (len(xyz),):
                count = len(np.atleast_1d(values))
                raise CloudError(f"field {name!r} has {count} values for {len(xyz)} points")

    def __repr__(self) -> str:
        mesh = "" if self.faces is None else f" and {len(self.faces):,} faces"
        unit = f" in {self.unit}" if self.unit else ""
        return f"<Cloud of {len(self):,} points{mesh}{unit}; fields: {', '.join(self.fields) or 'none'}>"

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, rows: np.ndarray | slice | list[int]) -> "Cloud":
        """The points that a mask, a slice or row numbers choose, with the faces that lie among them."""
        try:
            xyz = self.xyz[rows]
        except IndexError as error:
            raise CloudError(f"{_HOW_TO_CHOOSE}; this cloud has {len(self):,} points") from error
        if xyz.ndim != 2 or isinstance(rows, tuple):
            raise CloudError(_HOW_TO_CHOOSE)
        return replace(
            self,
            xyz=xyz,
            fields={name: values[rows] for name, values in self.fields.items()},
            missed=None if self.missed is None else self.missed[rows],
            excluded=None if self.excluded is None else self.excluded[rows],
            faces=self._faces_among(rows),
            texture=None,
        )

    @property
    def true_xyz(self) -> np.ndarray:
        """(N, 3) coordinates in which lengths are true along every axis. Label and measure these."""
        return self.xyz if self.stretch == (1, 1, 1) else self.xyz * self.stretch

    @property
    def measured(self) -> np.ndarray:
        """(N,) bool: the points to label and measure. They have a real position, and are not excluded."""
        x, y, z = np.isfinite(self.xyz).T
        usable = np.asarray(x & y & z)
        for marked in (self.missed, self.excluded):
            if marked is not None:
                usable &= ~marked
        return usable

    def excluding(self, points: np.ndarray) -> "Cloud":
        """A copy in which the points of this (N,) mask are excluded too."""
        if not points.any():
            return self
        return replace(self, excluded=points if self.excluded is None else points | self.excluded)

    def with_fields(self, fields: Mapping[str, np.ndarray]) -> "Cloud":
        """A copy with these fields added, replacing any of the same name."""
        return replace(self, fields={**self.fields, **fields})

    def _faces_among(self, rows: np.ndarray | slice | list[int]) -> np.ndarray | None:
        if self.faces is None:
            return None
        chosen = np.arange(len(self))[rows]
        new_rows = np.full(len(self), -1)
        new_rows[chosen] = np.arange(len(chosen))
        faces = new_rows[self.faces]
        whole = (faces >= 0).all(axis=1)
        return faces[whole] if whole.any() else None
