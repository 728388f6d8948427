"""Stage 3: from everything that was reconstructed to one upright plant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from petiole.core.errors import CloudError
from petiole.geometry.graphs import group_means
from petiole.geometry.rims import outline_circle
from petiole.geometry.voxels import point_spacing, size_for_count, voxelise
from petiole.photos.backdrop import Plane, find_cover, find_planes
from petiole.photos.colours import commonness, is_green
from petiole.photos.framing import Ball, rough_up, share_in_frame
from petiole.photos.fusion import Points
from petiole.photos.pots import find_pot
from petiole.photos.scene import Camera, View
from petiole.photos.silhouettes import in_halo
from petiole.photos.subject import find_foliage, find_subject, pieces

_CELLS = 40_000  # Shapes are judged on about so many cells.
_FEWEST = 200
_Z = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Cleaned:
    """What is kept of a cloud.

    Attributes:
        rows: (M,) the points of the plant, and of its pot unless that was cut away.
        pot: (M,) bool.
        rotation: (3, 3) the least turn that makes z up.
        turntable: Its diameter in the cloud's units, or NaN if there is none. So too the pot's `rim`.
    """

    rows: np.ndarray
    pot: np.ndarray
    rotation: np.ndarray
    turntable: np.ndarray
    rim: np.ndarray


def clean(
    points: Points,
    views: Sequence[View],
    cameras: Sequence[Camera],
    ball: Ball,
    paper: bool,
    box: np.ndarray | None = None,
) -> Cleaned:
    """Take away the backdrop, other plants, fringes and strays.

    Args:
        cameras: Those of the whole photos, upright, whereas `views` may be cropped.
        paper: Cut off all below the pot's rim, and filter by colour and density at any cost to the plant.
        box: (2, 3) the least and greatest corners, upright, of what the user says is the plant.
    """
    near = np.linalg.norm(points.xyz - ball.centre, axis=1) < 1.5 * ball.radius
    rows = _enough(np.flatnonzero(near & ~_phantoms(points, views)))
    xyz, colours = points.xyz[rows], points.colours[rows]
    cell = size_for_count(xyz, _CELLS, 1.5 * point_spacing(xyz))
    cells = voxelise(xyz, cell)
    shades = group_means(colours, cells.inverse).astype(np.uint8)
    up = rough_up(cameras)
    planes = find_planes(cells.centres, shades, cell, cameras, ball, up)
    floors = [plane for plane in planes if plane.is_level(up)]
    rotation = Rotation.align_vectors(_Z, floors[0].normal if floors else up)[0].as_matrix()
    turntable = _turntable(xyz, floors, cell, cameras, ball, rotation)

    free = np.ones(len(cells), bool)
    for plane in planes:
        free &= ~plane.claims(cells.centres, shades, cell)
    upright_ball = Ball(rotation @ ball.centre, ball.radius)
    if box is None:
        free &= ~find_cover(
            cells.centres @ rotation.T, shades, share_in_frame(cameras, cells.centres), cell, upright_ball
        )
    else:
        boxed = ((xyz @ rotation.T >= box[0]) & (xyz @ rotation.T <= box[1])).all(axis=1)
        free[cells.inverse[~boxed]] = False
        if free.sum() < _FEWEST:
            raise CloudError(
                "almost no point lies inside --crop; take its corners from plant.ply of a run without it"
            )
    at = _enough(np.flatnonzero(free))
    centres, framed = cells.centres[at] @ rotation.T, share_in_frame(cameras, cells.centres[at])
    leafy = find_foliage(centres, shades[at], framed)
    own = find_subject(centres, leafy, framed, cell, upright_ball) if box is None else np.ones(len(at), bool)
    pot = find_pot(centres[own], leafy[own], cell)

    inside = _enough(np.flatnonzero(np.isin(cells.inverse, at[own])))
    rows, xyz, colours = rows[inside], xyz[inside] @ rotation.T, colours[inside]
    foliage = np.isin(cells.inverse[inside], at[leafy])
    potted = pot.holds(xyz, foliage, cell) if pot else np.zeros(len(xyz), bool)
    gaps = KDTree(xyz).query(xyz, range(2, 14))[0]
    sparseness = gaps.mean(axis=1)
    dense = sparseness < sparseness.mean() + 2 * sparseness.std()
    rim = outline_circle(xyz[potted & dense & (xyz[:, 2] > pot.top - 0.2 * pot.radius)]) if pot else None

    pale = _pale(colours, _backdrop_colours(views, points.xyz[rows]), colours[~potted])
    if paper:
        kept = dense & ~pale & (xyz[:, 2] > (pot.top + cell if pot else -np.inf))
    else:  # A sparse run of points is a stalk, so only those that stand alone go.
        kept = gaps[:, 2] < 4 * np.median(gaps[:, 2])
        for floor in (floor for floor in floors if not floor.green):  # A turntable's raised edge.
            kept &= foliage | potted | (floor.heights(xyz @ rotation) > 6 * cell)
        kept &= ~pale | potted | _flowers(xyz, pale & ~potted & kept, foliage & ~pale, cell)
        kept &= potted | ~in_halo(views, points.xyz[rows])
    _enough(np.flatnonzero(kept & ~potted))
    return Cleaned(
        rows[kept], potted[kept], rotation, np.array(turntable), np.array(2 * rim.radius if rim else np.nan)
    )


def _turntable(
    xyz: np.ndarray,
    floors: Sequence[Plane],
    cell: float,
    cameras: Sequence[Camera],
    ball: Ball,
    rotation: np.ndarray,
) -> float:
    """The diameter of the first round floor. Where the pictures or the search end, any floor looks round."""
    for floor in floors:
        flat = xyz[np.abs(floor.heights(xyz)) < 0.7 * cell] @ rotation.T
        cells = voxelise(flat, cell)
        piece = pieces(cells.centres, cell)
        circle = outline_circle(flat[(np.bincount(piece) > 0.05 * len(piece))[piece][cells.inverse]])
        if circle:
            beyond = circle.points(1.04) @ rotation
            searched = np.linalg.norm(beyond - ball.centre, axis=1) < ball.radius
            if np.mean(share_in_frame(cameras, beyond) * searched) > 0.4:
                return 2 * circle.radius
    return np.nan


def _phantoms(points: Points, views: Sequence[View]) -> np.ndarray:
    """(N,) bool: a still background, which stereo takes for a thing on the turntable's axis.

    Such a point has a colour of the pictures' margins, which its pixel has in most other photos too.
    """
    views = views[:: len(views) // 10 + 1]
    margins = [edge for view in views for edge in (view.image[[0, -1], ::4], view.image[::4, [0, -1]])]
    usual = commonness(points.colours, np.vstack([edge.reshape(-1, 3) for edge in margins])) > 0.002
    doubted = np.flatnonzero(usual & ~is_green(points.colours, vivid=True))
    xyz, colours = points.xyz[doubted], points.colours[doubted].astype(np.int16)
    alike, pose = np.zeros(len(xyz)), views[0].camera
    for view in views:
        at, rows, columns, _ = replace(
            view.camera, rotation=pose.rotation, translation=pose.translation
        ).pixels(xyz)
        alike[at] += np.abs(view.image[rows, columns] - colours[at]).max(axis=1) < 20
    return np.isin(np.arange(len(points)), doubted[alike > 0.6 * len(views)])


def _pale(colours: np.ndarray, backdrop: np.ndarray, plant: np.ndarray) -> np.ndarray:
    """(N,) bool: the colours that are the backdrop's rather than the plant's, or mixed mostly from it."""
    if not len(backdrop) or not len(plant):
        return np.zeros(len(colours), bool)
    behind, own = (np.linalg.norm(colours - np.median(of, axis=0), axis=1) for of in (backdrop, plant))
    foreign = commonness(colours, backdrop) > commonness(colours, plant) + 1e-3
    return np.asarray((foreign | (behind < own)) & ~is_green(colours, vivid=True))


def _flowers(xyz: np.ndarray, pale: np.ndarray, leaves: np.ndarray, cell: float) -> np.ndarray:
    """(N,) bool: the pale points that are the plant's, being a sizeable patch and no fringe of a leaf."""
    patch = pale.copy()
    patch[pale] = np.isinf(KDTree(xyz[leaves]).query(xyz[pale], distance_upper_bound=2.5 * cell)[0])
    piece = pieces(xyz[patch], 0.5 * cell)
    patch[patch] = np.bincount(piece)[piece] > 0.01 * leaves.sum()
    return patch


def _backdrop_colours(views: Sequence[View], xyz: np.ndarray) -> np.ndarray:
    """(M, 3) a sample of the pixels that lie beside the subject's (N, 3) points."""
    samples = []
    for view in views[:: len(views) // 12 + 1]:
        size = max(1, view.camera.width // 8), max(1, view.camera.height // 8)
        covered = np.zeros(size[::-1], np.uint8)
        covered[view.camera.resized(*size).pixels(xyz)[1:3]] = 1
        near, wider = (cv2.dilate(covered, np.ones((side, side), np.uint8)) for side in (3, 13))
        samples.append(cv2.resize(view.image, size, interpolation=cv2.INTER_NEAREST)[wider > near])
    return np.concatenate(samples)


def _enough(rows: np.ndarray) -> np.ndarray:
    if len(rows) < _FEWEST:
        raise CloudError(
            "almost nothing of a plant was reconstructed; take sharp photos in even light and still air, "
            "about 10 degrees apart, with the plant in the middle and filling the picture"
        )
    return rows
