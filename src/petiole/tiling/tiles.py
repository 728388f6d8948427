"""Tiles: the columns of the stand's grid of blocks, each with a margin, as files and as units of work."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from petiole.geometry.floor import column_keys, cube_keys
from petiole.geometry.graphs import groups
from petiole.geometry.voxels import group_sums
from petiole.io.atomic import atomic_path
from petiole.models.package import ModelPackage
from petiole.tiling.arrays import XYZ, read_in_parts
from petiole.trees.blocks import BLOCK, MARGIN
from petiole.trees.stand import Stand

Place = tuple[int, int]
_SITES_PER_VOXEL = 8  # Along each axis, where several views have grids of their own.


@dataclass(frozen=True)
class Tile:
    """The tile at a place on the grid of blocks, in a work folder."""

    folder: Path
    place: Place

    @property
    def points(self) -> Path:
        """Its upright points and those of its margin, in the order of the input."""
        return self.folder / "tile_{}_{}.points".format(*self.place)

    @property
    def answers(self) -> Path:
        """The answers for its own points, in that order. The file is there once the tile is done."""
        return self.points.with_suffix(".answers")


def deal(xyz: np.ndarray, stand: Stand) -> Iterator[tuple[Place, np.ndarray, np.ndarray]]:
    """Each tile that sees any of (N, 3) upright points: its place, those rows in order, and which it owns."""
    voxels = _in_voxels(xyz, stand)[:, :2]
    own, low, high = (np.floor((voxels + reach) / BLOCK) for reach in (0, -MARGIN, MARGIN))
    steps = np.array(list(product((0, 1), repeat=2)))
    rows, step = np.nonzero(((high - low)[:, None] >= steps).all(axis=2))
    places = low[rows] + steps[step]
    for at in groups(np.unique(column_keys(places), return_inverse=True)[1] + 1).values():
        x, y = places[at[0]]
        yield (int(x), int(y)), rows[at], (own[rows[at]] == (x, y)).all(axis=1)


def label_tile(tile: Tile, package: ModelPackage, stand: Stand, device: str) -> None:
    """Write a tile's answers. Memory grows with its occupied voxels, however many points lie in them."""
    from petiole.engine.predictor import Predictor
    from petiole.trees.labelling import classify

    fineness = 1 if stand.views == 1 else _SITES_PER_VOXEL
    corner = np.array([*tile.place, 0]) * BLOCK

    def locate(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        voxels = np.floor(_in_voxels(xyz, stand) * fineness) - corner * fineness
        return cube_keys(voxels), ((voxels[:, :2] >= 0) & (voxels[:, :2] < BLOCK * fineness)).all(axis=1)

    keys, sums = np.zeros(0, np.int64), np.zeros((0, 5))
    for xyz in read_in_parts(tile.points, XYZ):
        new, own = locate(xyz)
        keys, site = np.unique(np.append(keys, new), return_inverse=True)
        sums = group_sums(site, np.vstack([sums, np.column_stack([xyz, np.ones(len(xyz)), own])]))
    answers = classify(Predictor(package, device), sums[:, :3] / sums[:, 3:4], stand, sums[:, 4] > 0)
    with atomic_path(tile.answers) as temporary, temporary.open("wb") as file:
        for xyz in read_in_parts(tile.points, XYZ):
            sites, own = locate(xyz)
            file.write(answers[np.searchsorted(keys, sites[own])].data)


def _in_voxels(xyz: np.ndarray, stand: Stand) -> np.ndarray:
    return np.asarray((xyz - stand.origin) / stand.voxel)
