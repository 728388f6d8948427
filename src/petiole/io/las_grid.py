"""The grid of 32-bit integers on which LAS stores coordinates."""

from dataclasses import dataclass

import numpy as np

_LARGEST = 2**31 - 1
_COARSEST_SCALE = 1e-3
_NO_POSITION = 1e30  # Some programs mark a missing point with the largest float.
_RUINOUS_STEP = 1e-3  # As a share of the size of the cloud's bulk.


@dataclass(frozen=True)
class Grid:
    """A coordinate is ``integer * scale + offset``. Both are (3,).

    Attributes:
        decimal: Undo the rounding error of that sum, so that 0.3 comes back as 0.3 to the last bit.
    """

    scales: np.ndarray
    offsets: np.ndarray
    decimal: bool = True

    def coordinates(self, nodes: np.ndarray) -> np.ndarray:
        """(N, 3) float64 positions of nodes."""
        xyz = nodes * self.scales + self.offsets
        if not self.decimal:
            return xyz
        rounded = xyz.round(-round(np.log10(np.abs(self.scales).min())))
        return np.where(np.abs(rounded - xyz) < 1e-3 * self.scales, rounded, xyz)

    def integers(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N, 3) int32 nearest nodes, and (N,) bool for the points within reach. The others get node 0."""
        nodes = np.rint((xyz - self.offsets) / self.scales)
        reached = np.asarray(((nodes >= -_LARGEST - 1) & (nodes <= _LARGEST)).all(axis=1))
        nodes[~reached] = 0
        return nodes.astype(np.int32), reached

    def holds(self, xyz: np.ndarray) -> bool:
        """Whether every point lies exactly on a node."""
        for part in (xyz[:1000], xyz):  # The first points nearly always tell.
            nodes, reached = self.integers(part)
            if not reached.all() or not np.array_equal(self.coordinates(nodes), part):
                return False
        return True


def choose_grid(xyz: np.ndarray, original: Grid | None = None) -> tuple[Grid, bool]:
    """A grid for the points, and whether it keeps all of them at full precision.

    That is the original grid, else the coarsest decimal one, if the points lie on it. Otherwise it is the
    finest that spans them, leaving out only points so remote that spanning them would flatten the rest.
    """
    finite = xyz[(np.abs(xyz) < _NO_POSITION).all(axis=1)]
    complete = len(finite) == len(xyz)
    if original is not None and original.holds(finite):
        return original, complete
    if not len(finite):
        return Grid(np.full(3, _COARSEST_SCALE), np.zeros(3)), complete
    grids = _spanning_grids(finite)
    if exact := next((grid for grid in grids if grid.holds(finite)), None):
        return exact, complete
    low, high = np.quantile(finite, [0.1, 0.9], axis=0, method="nearest")
    bulk, step = (high - low).max(), grids[-1].scales[0]
    if 0 < bulk * _RUINOUS_STEP < step:
        near = np.abs(finite - low).max(axis=1) <= bulk / _RUINOUS_STEP
        return _spanning_grids(finite[near])[-1], False
    return grids[-1], False


def _spanning_grids(xyz: np.ndarray) -> list[Grid]:
    """The decimal grids that reach every point, from coarse to fine."""
    low, high = xyz.min(axis=0), xyz.max(axis=0)
    middle = low / 2 + high / 2
    reach = max((high / 2 - low / 2).max() * 1.01 / _LARGEST, np.spacing(np.abs(middle).max()), 1e-30)
    finest = int(np.ceil(np.log10(reach)))
    coarsest = max(finest, round(np.log10(_COARSEST_SCALE)))
    return [
        Grid(np.full(3, float(f"1e{power}")), np.array([round(float(m), -power - 6) for m in middle]) + 0.0)
        for power in range(coarsest, finest - 1, -1)
    ]
