"""The level of the soil at a plant's foot, among stakes, walls, benches and floors that share its class."""

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.graphs import subsample
from petiole.geometry.voxels import voxelise
from petiole.traits.canopy import SOIL_POINTS, SPARSE_POINTS
from petiole.traits.vectors import middle_value

CELLS_PER_PLANT = 30  # Cells make every surface count by its area, however densely it was scanned.
DEPTH_WEIGHT = 0.3  # A stem's hidden foot is straight below it, so what is under it is nearer than beside it.
CANDIDATES = 200  # Cells. If all of these are upright, as a pot's wall is, the soil was not seen.
NEIGHBOURS = 12
LEVEL = 0.28  # The vertical share of their variance: 0 on a floor, 0.5 on a wall, and 1 on a stake.
WITNESSES = 11  # Level cells that give the height. A small pot's soil has more.
SOLID = 0.25  # With fewer of their points nearer to each other than to the soil, specks are no plant.


class Soil:
    """All that is no plant, as (N, 3) points with z up, around plants of about this size."""

    def __init__(self, xyz: np.ndarray, plant_size: float) -> None:
        seen = len(xyz) >= SOIL_POINTS and plant_size > 0
        self._cells = voxelise(xyz, plant_size / CELLS_PER_PLANT).centres if seen else xyz[:0]
        self._tree = KDTree(self._cells * (1, 1, DEPTH_WEIGHT), balanced_tree=False)

    def level(self, foot: np.ndarray, reach: float, ceiling: float) -> float:
        """The height of the nearest level surface below a ceiling; NaN if none is in reach of a (3,) foot."""
        if not len(self._cells):
            return np.nan
        count = min(CANDIDATES, len(self._cells))
        near = np.atleast_1d(self._tree.query(foot * (1, 1, DEPTH_WEIGHT), count)[1])
        cells = self._cells[near]
        usable = (cells[:, 2] < ceiling) & (np.linalg.norm(cells - foot, axis=1) < reach)
        heights = cells[usable & _is_level(cells), 2][:WITNESSES]
        return middle_value(heights) if len(heights) else np.nan


def _is_level(cells: np.ndarray) -> np.ndarray:
    """(N,) bool: the (N, 3) cells whose neighbours lie beside them, and not above or below."""
    near = KDTree(cells).query(cells, range(1, min(NEIGHBOURS, len(cells)) + 1))[1]
    variances = cells[near.T].var(axis=0)
    return np.asarray(variances[:, 2] <= LEVEL * variances.sum(axis=1))


def are_specks(shoot: np.ndarray, soil: KDTree) -> bool:
    """Whether (N, 3) points labelled as plant are only a scatter among those of the soil."""
    if len(shoot) < SPARSE_POINTS:
        return True
    probes = shoot[subsample(len(shoot), 500)]
    to_shoot = KDTree(shoot).query(probes, [NEIGHBOURS])[0][:, 0]
    to_soil = soil.query(probes)[0]
    return bool(np.mean(to_shoot < to_soil) < SOLID)
