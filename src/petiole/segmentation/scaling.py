"""The scale of a labelled scan, from the diameter of the pot's rim or of the turntable under it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from petiole.core.classes import Role
from petiole.core.errors import CloudError
from petiole.core.result import Segmentation
from petiole.core.surface import over_surface
from petiole.geometry.graphs import subsample
from petiole.geometry.rims import Circle, outline_circle
from petiole.io.reading import Reading

_MOST_POINTS = 200_000  # Of the ground. They leave thousands on a rim.
_SECTORS = 36  # A stake or a label is the top of only one or two.
_REACH_STEP = 1.35  # Under 2, so that every circle falls in the outer half of some reach.
_LEVEL_DEPTH = 0.05  # Of the reach. It takes in a lip, but not the table under a turntable.
_POT_HEIGHT = 0.2  # Of a circle's radius. Soil is never heaped this far above a rim.
_POT_SHARE = 0.05  # Of the ground inside a circle. A stake or a label has fewer points.
_NAMES = {"rim": "round rim of a pot", "turntable": "round, level turntable"}


def scaled_by_circle(result: Segmentation, reading: Reading) -> Segmentation:
    """The result at the scale that the reading's circle gives. Without a circle it is unchanged."""
    if reading.circle is None or reading.circle_diameter is None:
        return result
    ground = _ground_around_foot(over_surface(result))
    circle = next((own for own in _circles(ground) if _kind(own, ground) == reading.circle), None)
    if circle is None:
        raise CloudError(
            f"no {_NAMES[reading.circle]} was found around the plant; half of its edge must be in the scan, "
            "and inside any --crop. Or give --scale"
        )
    factor = float(reading.circle_diameter) / (2 * circle.radius)
    cloud = Reading(scale=factor * result.cloud.stretch[0]).apply(result.cloud)
    return replace(result, cloud=cloud, voxel=result.voxel and result.voxel * factor)


def _ground_around_foot(result: Segmentation) -> np.ndarray:
    """(G, 3) the points that are no plant, upright, with the foot of the largest plant at the origin."""
    if not result.plant_ids.any():
        raise CloudError("there is no plant, around which to look for the circle")
    largest = result.plant_ids == np.bincount(result.plant_ids)[1:].argmax() + 1
    stem = largest & result.has_role(Role.STEM)
    plant, ground = (
        result.cloud.true_xyz[rows[subsample(len(rows), _MOST_POINTS)]] @ result.up.frame.T
        for rows in map(np.flatnonzero, (stem if stem.any() else largest, result.has_role(Role.GROUND)))
    )
    foot = np.median(plant[plant[:, 2] <= np.quantile(plant[:, 2], 0.1)], axis=0)
    return np.asarray(ground - foot)


def _circles(ground: np.ndarray) -> Iterator[Circle]:
    """The round edges about the origin, from the smallest out. Each is the top of the ground in some ring."""
    distance = np.linalg.norm(ground[:, :2], axis=1)
    if not distance.any():
        return
    sector = np.floor(np.arctan2(ground[:, 1], ground[:, 0]) / (2 * np.pi) * _SECTORS).astype(int) % _SECTORS
    reach = np.quantile(distance[distance > 0], 0.01)
    while reach < 2 * distance.max():
        reach *= _REACH_STEP
        ring = (distance > reach / 2) & (distance < reach)
        if not ring.any():
            continue
        tops = np.full(_SECTORS, -np.inf)
        np.maximum.at(tops, sector[ring], ground[ring, 2])
        top = np.median(tops[np.isfinite(tops)])
        circle = outline_circle(
            ground[(distance < reach) & (np.abs(ground[:, 2] - top) < _LEVEL_DEPTH * reach)]
        )
        if circle is None:
            continue
        offset = np.linalg.norm(circle.centre[:2])
        # Where the ground goes on, the reach itself cuts a circle out of it.
        if offset < circle.radius and offset + circle.radius < 0.93 * reach:
            yield circle


def _kind(circle: Circle, ground: np.ndarray) -> str:
    """A turntable has a pot standing on it. Anything else that is round is the pot."""
    inside = ground[np.linalg.norm(ground[:, :2] - circle.centre[:2], axis=1) < circle.radius]
    is_above = inside[:, 2] > circle.centre[2] + _POT_HEIGHT * circle.radius
    return "turntable" if is_above.mean() > _POT_SHARE else "rim"
