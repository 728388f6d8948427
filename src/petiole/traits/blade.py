"""The size and posture of one blade."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import QhullError

from petiole.traits.flattening import flatten
from petiole.traits.outline import Outline
from petiole.traits.sampling import Sample, sample_blade
from petiole.traits.sheet import Feet, Sheet
from petiole.traits.vectors import cross, inner, norms

SECTIONS = 32  # Cuts across a blade. Its width changes little from one to the next.
MARGIN_WEIGHTS = np.array([0.55, 0.78, -2.17, -3.01, 8.3])  # From recipes/blade_margin.py.
MOST_NOISE = 0.2  # In spacings. More noise than this is thickness, which does not widen a blade.
MOST_UNEVEN = 0.6  # In spacings, as for points at random. More comes from scan lines or two faces.
MESH_UNEVEN = 0.35  # In spacings. A mesh's vertices, which crowd its edge too, are more even than this.
USUAL_CROWDING = 0.5  # In spacings, as when the outermost points lie on the very edge.
MOST_CROWDING = 2.0  # In spacings. More comes from a scanner that dwelt on the margin.
TILT_CLASSES = 9  # Of ten degrees each.
_CUTS_APART = (np.arange(SECTIONS) - np.arange(SECTIONS)[:, None]) ** 2


@dataclass(frozen=True)
class Blade:
    """A measured blade. Vectors are (3,), and angles in degrees.

    Attributes:
        normal: The mean normal, on the upper side.
        surface_inclination: The mean tilt of its surface, weighted by area.
        tilt_shares: (TILT_CLASSES,) the share of its area in each class of tilt, from level to upright.
        midrib: (S, 3) the centre line from base to tip.
        completeness: The share of the area between its two edges that has points.
        asymmetry: How much of it is on one side of the midrib and not on the other, as a share.
        spacing: Between the points by which it was measured.
        spread: Of its points about the fitted surface.
        margin_areas: (5,) what each of the `MARGIN_WEIGHTS` was multiplied by, and added to the area.
    """

    area: float
    length: float
    width: float
    centroid: np.ndarray
    normal: np.ndarray
    surface_inclination: float
    tilt_shares: np.ndarray
    midrib: np.ndarray
    completeness: float
    asymmetry: float
    spacing: float
    spread: float
    margin_areas: np.ndarray

    @property
    def inclination(self) -> float:
        return float(tilt(self.normal))

    @property
    def curvature(self) -> float:
        """The angle through which the midrib bends. Waves, which bend it both ways, cancel."""
        quarters = np.diff(self.midrib[:: len(self.midrib) // 4], axis=0).T
        before, after = quarters[:, :-1], quarters[:, 1:]
        hinges = cross(before, after)
        angles = np.arctan2(norms(hinges), inner(before, after))
        turn = hinges @ (angles / (norms(hinges) + 1e-300))
        return float(np.degrees(norms(turn)) * 4 / 3)  # The quarters' middles span three quarters of it.


def measure_blade(xyz: np.ndarray, stalk: np.ndarray | None = None) -> Blade | None:
    """Measure (N, 3) points with z up; None if they are too few to show a surface.

    Args:
        stalk: (3,) a point at or near the base. It tells base from tip, and length from width.
    """
    sample = sample_blade(xyz)
    if sample is None:
        return None
    try:
        sheet, feet = flatten(sample.xyz)
        outline = Outline.around(feet.places)
    except (QhullError, np.linalg.LinAlgError):  # Flattened, the points lie on a line.
        return None

    shares = outline.shares
    patches = sample.axes @ feet.normals * shares
    areas, tilts, normal = norms(patches), tilt(patches), patches.sum(axis=1)
    smooth_area = areas.sum()
    weights = areas / smooth_area
    rises = outline.rises(feet.lifts)
    ripple = _ripple(outline, rises)
    signs = _margin_signs(outline, rises, sample)
    margin, perimeter = MARGIN_WEIGHTS @ signs, outline.perimeter

    base = None if stalk is None else feet.places[norms(sample.xyz - sample.to_local(stalk)).argmin()]
    sections = outline.sections(_axis(feet, shares, base), SECTIONS)
    midrib, length, width = _midrib_and_size(sheet, sections.midrib, sections.cuts)
    tilt_class = np.minimum(tilts * TILT_CLASSES / 90, TILT_CLASSES - 1).astype(int)
    return Blade(
        area=float(smooth_area * (1 + ripple) + margin * perimeter) * sample.scale**2,
        length=float(length + 2 * margin) * sample.scale,
        width=float(width * (1 + ripple) + 2 * margin) * sample.scale,
        centroid=sample.to_plant(feet.xyz @ weights),
        normal=normal / np.copysign(norms(normal), normal[2]),
        surface_inclination=float(weights @ tilts),
        tilt_shares=np.bincount(tilt_class, weights, TILT_CLASSES),
        midrib=sample.to_plant(midrib),
        completeness=min(1.0, float(outline.areas @ outline.seen / sections.area)),
        asymmetry=sections.asymmetry,
        spacing=outline.spacing * sample.scale,
        spread=feet.spread * sample.scale,
        margin_areas=signs * perimeter * sample.scale**2,
    )


def tilt(normals: np.ndarray) -> np.ndarray:
    """The angle in degrees, 0 to 90, between the horizontal and surfaces with these (3, ...) normals."""
    return np.degrees(np.arctan2(np.hypot(normals[0], normals[1]), np.abs(normals[2])))


def _margin_signs(outline: Outline, rises: np.ndarray, sample: Sample) -> np.ndarray:
    """(5,) lengths that tell how far the blade's true edge lies outside its outermost points.

    Uneven sampling and a ragged outline mean that a strip was missed. Noise throws points past the edge,
    the more so when they were chosen from many. Smoothing draws points into clumps, and the margin's
    inwards, where they crowd.
    """
    unevenness = outline.spacing - outline.usual_least(outline.sides)
    noise = outline.usual_least(rises)  # The least rise is to a neighbour on the same face.
    noise = min(noise, MOST_NOISE * outline.spacing)
    unevenness = min(unevenness, MOST_UNEVEN * outline.spacing)
    crowding = np.clip(outline.crowding(sample.counts) / outline.spacing, USUAL_CROWDING, MOST_CROWDING)
    retreat = (crowding - USUAL_CROWDING) * max(unevenness - MESH_UNEVEN * outline.spacing, 0)
    return np.array([unevenness, outline.raggedness, noise, noise * sample.left_out, retreat])


def _ripple(outline: Outline, rises: np.ndarray) -> float:
    """The share of area that creases and waves add, which are too fine for the sheet.

    Between neighbours, a slope's squared rise grows with the squared run, whereas that of noise or of two
    faces does not. The rate of that growth is half the mean squared slope, which is the added share.
    """
    near = outline.sides < 2 * outline.spacing
    if not near.any():
        return 0.0
    squared_runs = outline.sides[near] ** 2
    usual_run = squared_runs.mean()
    squared_rises = np.minimum(rises[near] ** 2, usual_run)  # Steeper ones are outliers.
    squared_runs -= usual_run
    evidence = squared_runs * (squared_rises - squared_rises.mean())
    error = np.sqrt(2 * evidence @ evidence)  # Each side is in two triangles.
    return float(max(evidence.sum() - error, 0) / (squared_runs @ squared_runs + 1e-12))


def _midrib_and_size(sheet: Sheet, midrib: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The (3, S) midrib in space, its length, and the length of the longest cut."""
    lines = sheet.at(np.concatenate([midrib, cuts.ravel()]))
    midrib, cuts = lines[:, : len(midrib)], lines[:, len(midrib) :].reshape(3, *cuts.shape)
    length = norms(midrib[:, 1:] - midrib[:, :-1]).sum()
    widths = norms(cuts[..., 1:] - cuts[..., :-1]).sum(axis=1)

    # A long blade's widths are smoothed, or chance would pick the greatest.
    sigma = min(2.0, 0.2 * length / widths.max())
    blur = np.exp(_CUTS_APART[: len(widths), : len(widths)] / (-2 * sigma**2))
    return midrib, length, (blur @ widths / blur.sum(axis=1)).max()


def _axis(feet: Feet, shares: np.ndarray, base: complex | None) -> complex:
    """The way from base to tip in the chart: a long blade's long axis, else from the stalk to the middle.

    Squaring a direction makes it an axis, the same both ways, so that the two can be added.
    """
    middle = shares @ feet.places / shares.sum()
    squares = (feet.places - middle) ** 2
    elongation = shares @ squares / (shares @ np.abs(squares))
    outward = 1.0 if base is None else np.exp(1j * np.angle(middle - base))
    pull_of_stalk = 0.0 if base is None else 0.05  # It wins where a blade is under 1.5 times as long as wide.
    axis = np.exp(0.5j * np.angle(elongation * abs(elongation) ** 2 + pull_of_stalk * outward**2))
    return complex(axis if (axis / outward).real >= 0 else -axis)
