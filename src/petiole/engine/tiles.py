"""Tiles: the columns of a fixed grid, each with a margin. What one holds depends on nothing far from it."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from petiole.geometry.floor import column_keys
from petiole.geometry.graphs import groups
from petiole.geometry.voxels import ranks
from petiole.models.spec import ModelSpec

TILE = 512
"""The width of a tile, in voxels."""

CLASS_MARGIN = 16  # The voxels of context that a class needs.
ORGAN_MARGIN = 32  # A leaf is only numbered by a tile that sees much of it.
CONTEXT_MARGIN = 160  # For a coarse pass. With 96, the cloth of a real rig is a plant where a tile ends.

Place = tuple[int, int]


def tile_margin(spec: ModelSpec) -> int:
    """How far a model's tiles see beyond their sides, in voxels."""
    return ORGAN_MARGIN if "instances" in spec.taught else CLASS_MARGIN


def tile_reach(spec: ModelSpec) -> int:
    """The same, with what only the coarse pass of a model of herbs sees."""
    return tile_margin(spec) if spec.trees else CONTEXT_MARGIN


def deal(xyz: np.ndarray, margin: float) -> Iterator[tuple[Place, np.ndarray, np.ndarray]]:
    """Each tile that sees some (N, 3) upright points in voxels: its place, the rows, and which it owns."""
    first, last = (np.floor((xyz[:, :2] + reach) / TILE) for reach in (-margin, margin))
    steps = np.array(list(product((0, 1), repeat=2)))
    further_x, further_y = (last > first).T
    rows, step = np.nonzero(
        np.stack([np.ones(len(xyz), bool), further_y, further_x, further_x & further_y], 1)
    )
    places = first[rows] + steps[step]
    for at in groups(ranks(column_keys(places)) + 1).values():
        x, y = places[at[0]].astype(int).tolist()
        yield (x, y), rows[at], within(xyz[rows[at]], (x, y))


def within(xyz: np.ndarray, place: Place, width: int = 1, margin: float = 0) -> np.ndarray:
    """(N,) bool: the points in the square of `width` tiles that starts at a place, or in its margin."""
    x, y = xyz[:, 0] - place[0] * TILE, xyz[:, 1] - place[1] * TILE
    return np.asarray((np.minimum(x, y) >= -margin) & (np.maximum(x, y) < width * TILE + margin))
