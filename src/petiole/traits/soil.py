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
NEIGHBOURS = 12  # Enough to fit a plane to, and to tell a patch from a speck.
LEVEL = np.cos(np.radians(45))  # Soil slides off anything steeper.
RINGED = 6  # Of eight directions. A stake blocks one or two, and a wall four.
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
        is_level = _is_level(cells)
        witnesses = cells[usable & is_level][:WITNESSES] - foot
        if not len(witnesses) or _is_beyond_a_pot(witnesses, cells[~is_level] - foot):
            return np.nan
        return float(foot[2] + middle_value(witnesses[:, 2]))


def _is_level(cells: np.ndarray) -> np.ndarray:
    """(N,) bool: the (N, 3) cells where the surface faces up."""
    around = cells[KDTree(cells).query(cells, range(1, min(NEIGHBOURS, len(cells)) + 1))[1]]
    around -= around.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(around.transpose(0, 2, 1) @ around)[1][:, :, 0]
    return np.asarray(np.abs(normals[:, 2]) > LEVEL)


def _is_beyond_a_pot(surface: np.ndarray, upright: np.ndarray) -> bool:
    """Whether a level surface lies low down outside a ring of walls. Both are (N, 3) from the foot."""
    depth, distance = middle_value(surface[:, 2]), middle_value(np.hypot(*surface[:, :2].T))
    is_between = (upright[:, 2] > depth / 2) & (upright[:, 2] < 0) & (np.hypot(*upright[:, :2].T) < distance)
    x, y, _ = upright[is_between].T
    octants = np.floor(np.arctan2(y, x) * 4 / np.pi)
    return len(np.unique(octants)) >= RINGED


def are_specks(shoot: np.ndarray, soil: KDTree) -> bool:
    """Whether (N, 3) points labelled as plant are only a scatter among those of the soil."""
    if len(shoot) < SPARSE_POINTS:
        return True
    probes = shoot[subsample(len(shoot), 500)]
    to_shoot = KDTree(shoot).query(probes, [NEIGHBOURS])[0][:, 0]
    to_soil = soil.query(probes)[0]
    return bool(np.mean(to_shoot < to_soil) < SOLID)
