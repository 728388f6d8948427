"""A scan as the page sees it: its points about the origin, and the sample of them that is drawn."""

from dataclasses import asdict, dataclass

import numpy as np

from petiole.core.cloud import Cloud, Unit
from petiole.core.surface import surface_points
from petiole.core.up import AXES
from petiole.geometry.voxels import point_spacing
from petiole.io.colours import unit_colours
from petiole.io.fields import COLOURS, field_name
from petiole.workspace.scan import Scan
from petiole.workspace.stored import read_arrays, write_arrays

MOST_DRAWN = 500_000
_FARTHEST = 1e4


@dataclass(frozen=True)
class View:
    """View coordinates are `(xyz - origin) / scale`, which 32 bits can hold.

    Attributes:
        points: How many the whole cloud has.
        drawn: How many are drawn. They are in random order, so any first part is a sample too.
        spacing: Between drawn points, in view coordinates.
        coloured: Whether the file has colours.
        unit: The one that the file states.
        up: The axis that its format has up.
        stretch: The true length of a step along each of the file's axes.
        label_field: The field in which the file has labels that Petiole wrote.
    """

    points: int
    drawn: int
    origin: list[float]
    scale: float
    spacing: float
    coloured: bool
    unit: Unit | None
    up: str | None
    stretch: list[float]
    label_field: str | None


def load_view(scan: Scan, *names: str) -> tuple[View, list[np.ndarray]]:
    """The view, and those of these arrays that are named.

    ``positions`` is (N, 3) float32, and NaN where a point has no place. ``rows`` are the (D,) drawn points,
    ``xyz`` their (D, 3) positions and ``rgb`` their (D, 3) uint8 colours. A mesh is drawn as points all
    over its faces, each with the row of the nearest vertex.
    """
    facts, arrays = read_arrays(scan.view_file, *names)
    return View(**facts), arrays


def save_view(scan: Scan, cloud: Cloud) -> None:
    surface, vertices = surface_points(cloud)
    rng, measured = np.random.default_rng(0), surface.measured
    shown = rng.choice(np.flatnonzero(measured), min(measured.sum(), MOST_DRAWN), replace=False)
    sample = surface.xyz[shown[:20_000]] if len(shown) else np.zeros((1, 3))
    origin = np.median(sample, axis=0)
    scale = float(np.median(np.abs(sample - origin).max(axis=1))) or 1.0
    positions = np.empty(cloud.xyz.shape, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):  # Scanners mark misses with huge numbers.
        np.subtract(cloud.xyz, origin, out=positions)
        positions /= scale
    measured = cloud.measured
    for axis in positions.T:
        measured = measured & (np.abs(axis) < _FARTHEST)
    positions[np.flatnonzero(~measured)] = np.nan
    rows = shown if isinstance(vertices, slice) else vertices[shown]
    shown, rows = shown[measured[rows]], rows[measured[rows]]

    xyz = ((surface.xyz[shown] - origin) / scale).astype(np.float32)
    colours_of = {name: surface.fields[name][shown] for name in surface.fields.keys() & COLOURS}
    rgb = unit_colours(Cloud(xyz, colours_of))
    coloured = rgb is not None and bool(rgb.any())
    spacing = point_spacing(xyz) if len(xyz) > 1 else 0.0
    label_field = next((name for name in ("plant_organ", "wood_class") if field_name(cloud, name)), None)
    up = cloud.up.name if cloud.up and cloud.up.name in AXES else None
    stated = (cloud.unit, up, list(cloud.stretch), label_field)
    view = View(len(cloud), len(rows), origin.tolist(), scale, spacing, coloured, *stated)
    colours = np.rint(255 * (np.zeros_like(xyz) if rgb is None else rgb)).astype(np.uint8)
    arrays = {"positions": positions, "rows": rows, "xyz": xyz, "rgb": colours}
    write_arrays(scan.view_file, asdict(view), arrays)
