"""Points with what goes along with them wherever they are picked, moved or thinned."""

from dataclasses import dataclass, replace

import numpy as np

from petiole.geometry.voxels import cells_of, group_sums
from petiole.runtime.threads import taken


@dataclass(frozen=True, eq=False)
class Points:
    """(N, 3) places, their (N, 3) float32 colours from 0 to 1, and the (N,) points that each stands for."""

    xyz: np.ndarray
    colours: np.ndarray | None = None
    counts: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, rows: np.ndarray | slice) -> "Points":
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)
        colours, counts = (
            None if own is None else _rows_of(own, rows) for own in (self.colours, self.counts)
        )
        return Points(_rows_of(self.xyz, rows), colours, counts)

    @property
    def weights(self) -> np.ndarray:
        """(N,) `counts`, or ones."""
        return np.ones(len(self)) if self.counts is None else self.counts

    @property
    def solid(self) -> np.ndarray:
        """(N,) bool: the voxels that are not haze, with a point or two where others have 50 times more."""
        return np.asarray(self.weights > min(2, 0.02 * np.average(self.weights, weights=self.weights)))

    def at(self, xyz: np.ndarray) -> "Points":
        """The same points in other coordinates."""
        return replace(self, xyz=xyz)

    def thinned(self, size: float) -> tuple["Points", np.ndarray]:
        """The mean of the points in each cube of this size, and the (N,) cube of each point."""
        cube = cells_of(self.xyz, size)
        return self.means(cube), cube

    def means(self, groups: np.ndarray) -> "Points":
        """The mean of each of the (N,) groups, which count from 0 without a gap."""
        counts = np.bincount(groups, self.counts)

        def mean(values: np.ndarray) -> np.ndarray:
            return np.asarray(group_sums(groups, values, self.counts) / counts[:, None], values.dtype)

        return Points(mean(self.xyz), None if self.colours is None else mean(self.colours), counts)

    @classmethod
    def joined(cls, parts: list["Points"]) -> "Points":
        """Several lots of points as one. Either all have colours or none."""
        colours = [part.colours for part in parts if part.colours is not None]
        return cls(
            np.concatenate([part.xyz for part in parts]),
            np.concatenate(colours) if colours else None,
            np.concatenate([part.weights for part in parts]),
        )


def _rows_of(values: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    return values[rows] if isinstance(rows, slice) else taken(values, rows)
