"""Rosettes whose leaves lie on each other, too closely for shape to part them. They are only photographed."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates, maximum_filter

from petiole.simulation.habits import Habit
from petiole.simulation.herbs import herb
from petiole.simulation.parts import Organ, Part

FLAT_ROSETTE = "flatrosette"
_HABIT = Habit(
    (0.02, 0.04), (8, 14), ("spoon", "entire"), aspect=(0.55, 0.75), petiole=(0.1, 0.3), bare=(0.06, 0.1),
    internode=(0.002, 0.004), elevation=(0.0, 0.08), droop=(0.0, 0.05), cup=(-0.1, 0.0),
    crumple=(0.002, 0.005),
)  # fmt: skip
_CELLS = 48  # Across the map of the leaves' heights.
_GAP = 0.005  # Of the plant's width: about the thickness of a leaf with its midrib.


def flat_rosette(rng: np.random.Generator) -> list[Part]:
    """In metres. Each leaf is draped over the older ones."""
    parts = herb(rng, _HABIT)
    reach = 1.05 * max(np.abs(part.triangles[..., :2]).max() for part in parts)
    top, lifts = np.full((_CELLS, _CELLS), -np.inf), {}

    def places(part: Part) -> np.ndarray:
        """(2, T, 3) where its corners are on the map."""
        return np.moveaxis((part.triangles[..., :2] / reach + 1) / 2 * (_CELLS - 1), -1, 0)

    for blade in (part for part in parts if part.organ == Organ.LEAF):
        cells, heights = tuple(places(blade).round().astype(int)), blade.triangles[..., 2]
        needed = np.zeros(top.shape)
        np.maximum.at(needed, cells, top[cells] + 2 * reach * _GAP - heights)
        lifts[blade.compound] = gaussian_filter(maximum_filter(needed, 7), 1.5)
        np.maximum.at(top, cells, heights + lifts[blade.compound][cells])

    def draped(part: Part) -> Part:
        triangles = part.triangles.copy()
        if part.compound in lifts:
            triangles[..., 2] += map_coordinates(lifts[part.compound], places(part), order=1)
        return replace(part, triangles=triangles, plant=1)

    return [draped(part) for part in parts]
