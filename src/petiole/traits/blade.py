"""The size and posture of one blade."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree, QhullError

from petiole.geometry.cleaning import distinct_points
from petiole.geometry.graphs import bridged_graph, components, near_edges, path_length, subsample, thin
from petiole.geometry.voxels import rms_radius
from petiole.traits.outline import Outline
from petiole.traits.sheet import Sheet, dot, flatten

FEWEST_POINTS = 10
MOST_POINTS = 1200
NODES = 160
SECTIONS = 32
SPECK = 0.08  # A loose piece with less than this share of the largest one's points is not part of the blade.


@dataclass(frozen=True)
class Blade:
    """A measured blade. Vectors are (3,), and angles in degrees.

    Attributes:
        normal: The mean normal, on the upper side.
        surface_inclination: The mean tilt of its surface, weighted by area.
        midrib: (S, 3) the centre line from base to tip.
        completeness: The share of the area between its two edges that has points.
        asymmetry: How much of it is on one side of the midrib and not on the other, as a share.
        spacing: Between its points.
        spread: Of its points about the fitted surface.
    """

    area: float
    length: float
    width: float
    centroid: np.ndarray
    normal: np.ndarray
    surface_inclination: float
    midrib: np.ndarray
    completeness: float
    asymmetry: float
    spacing: float
    spread: float

    @property
    def inclination(self) -> float:
        return float(tilt(self.normal))


def measure_blade(xyz: np.ndarray, stalk: np.ndarray | None = None) -> Blade | None:
    """Measure (N, 3) points with z up; None if they are too few to show a surface.

    Args:
        stalk: (3,) a point at or near the base. It tells base from tip, and length from width.
    """
    xyz = xyz[subsample(len(xyz), 8 * MOST_POINTS)]
    xyz = xyz[distinct_points(xyz)[0]]
    if len(xyz) < FEWEST_POINTS:
        return None
    xyz = xyz[subsample(len(xyz), MOST_POINTS)]
    centre, scale = xyz.mean(axis=0), rms_radius(xyz)
    if np.linalg.svd(xyz - centre, compute_uv=False)[1] < 1e-4 * scale * np.sqrt(len(xyz)):
        return None
    try:
        xyz, sheet, uv, spread = _lay_flat((xyz - centre) / scale)
        outline = Outline.around(uv)
    except (QhullError, np.linalg.LinAlgError):  # Flattened, the points lie on a line.
        return None

    position, by_u, by_v = sheet.at(outline.centres)
    patches = np.cross(by_u, by_v) * outline.areas[:, None]
    areas, normal = np.linalg.norm(patches, axis=1), patches.sum(axis=0)
    margin = _margin(xyz, sheet, outline)
    base = None if stalk is None else uv[np.linalg.norm(xyz - (stalk - centre) / scale, axis=1).argmin()]
    sections = outline.sections(_axis(outline, base), SECTIONS)
    midrib = sheet.at(sections.centre_line())[0]
    chords = sheet.at(sections.chords().reshape(-1, 2))[0].reshape(len(sections.along), -1, 3)
    return Blade(
        area=float(areas.sum() + margin * outline.perimeter) * scale**2,
        length=float(path_length(midrib) + 2 * margin) * scale,
        width=float(_greatest(path_length(chords), path_length(midrib)) + 2 * margin) * scale,
        centroid=areas @ position / areas.sum() * scale + centre,
        normal=normal / np.copysign(np.linalg.norm(normal), normal[2]),
        surface_inclination=float(areas @ tilt(patches) / areas.sum()),
        midrib=midrib * scale + centre,
        completeness=min(1.0, float(outline.areas[outline.seen].sum() / sections.area)),
        asymmetry=sections.asymmetry,
        spacing=outline.spacing * scale,
        spread=spread * scale,
    )


def tilt(normals: np.ndarray) -> np.ndarray:
    """The angle in degrees, 0 to 90, between the horizontal and surfaces with these (..., 3) normals."""
    return np.degrees(np.arctan2(np.hypot(normals[..., 0], normals[..., 1]), np.abs(normals[..., 2])))


def _lay_flat(xyz: np.ndarray) -> tuple[np.ndarray, Sheet, np.ndarray, float]:
    """The points less any loose specks, their sheet, their places on it and their spread about it."""
    nodes, cell, _ = thin(xyz, NODES)
    edges, lengths, _ = near_edges(nodes, 10)
    piece = components(len(nodes), edges)
    counts = np.bincount(piece[cell])
    kept = counts[piece[cell]] >= SPECK * counts.max()
    if FEWEST_POINTS <= kept.sum() < len(xyz):
        return _lay_flat(xyz[kept])
    graph = bridged_graph(nodes, edges, lengths, piece)
    return xyz, *flatten(xyz, nodes, cell, graph)


def _margin(xyz: np.ndarray, sheet: Sheet, outline: Outline) -> float:
    """How far the blade's true edge lies outside its outermost points.

    Uneven sampling and a ragged outline mean that a strip was missed; noise throws points past the edge.
    The weights are a least-error fit to analytic and simulated blades.
    """
    position, by_u, by_v = sheet.at(outline.uv)
    normals = np.cross(by_u, by_v)
    lift = dot(xyz - position, normals) / (np.linalg.norm(normals, axis=1) + 1e-12)
    gaps, near = KDTree(outline.uv).query(outline.uv, [2, 3, 4])
    noise = np.median(np.abs(lift[near] - lift[:, None]).min(axis=1))  # The least is on the same face.
    unevenness = outline.spacing - np.median(gaps[:, 0])
    return float(0.85 * unevenness + 0.6 * outline.raggedness - 1.45 * min(noise, 0.3 * outline.spacing))


def _greatest(widths: np.ndarray, length: np.ndarray) -> float:
    """The greatest of (S,) widths. A long blade's are smoothed, or chance would pick the greatest."""
    return float(gaussian_filter1d(widths, min(2.0, 0.2 * length / widths.max()), mode="nearest").max())


def _axis(outline: Outline, base: np.ndarray | None) -> complex:
    """The way from base to tip in the chart: a long blade's long axis, else from the stalk to the middle."""
    centres = outline.centres @ [1, 1j]
    middle = np.average(centres, weights=outline.areas)
    elongation = outline.areas @ (centres - middle) ** 2 / (outline.areas @ np.abs(centres - middle) ** 2)
    outward = 1.0 if base is None else np.exp(1j * np.angle(middle - complex(*base)))
    doubled = elongation * abs(elongation) ** 2 + (0 if base is None else 0.05 * outward**2)
    axis = np.exp(0.5j * np.angle(doubled))
    return complex(np.copysign(1, (axis / outward).real) * axis)
