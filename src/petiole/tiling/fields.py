"""The grid of a field of herbs. The network chooses it from as much of the field as fits in memory."""

from dataclasses import replace

import numpy as np

from petiole.engine.predictor import Predictor
from petiole.geometry.points import Points
from petiole.geometry.voxels import FINEST, point_spacing
from petiole.runtime.threads import without_blas_threads
from petiole.segmentation.classes import USUAL_VIEWS, find_classes
from petiole.segmentation.parts import Part, divide
from petiole.segmentation.pipeline import agreed_up
from petiole.segmentation.stand import Stand, stand_height
from petiole.segmentation.subject import Subject
from petiole.segmentation.survey import Pieces, Survey

WINDOW = 1_000_000  # The points that the network judges a field by.
AMPLE = 2  # A voxel under this many times the finest may have been set by the thinning, not by the leaves.


@without_blas_threads()
def with_stand(
    predictor: Predictor, pieces: Pieces, count: int, survey: Survey, voxel: float | None
) -> Survey:
    """The survey, with up and the grid: from the whole field thinned, or else from its middle as it is."""
    share = min(1, WINDOW / count)
    thinned = _gathered(predictor, pieces, survey, share, np.zeros(3), np.inf)
    chosen = voxel or _median_voxel(parts := divide(predictor, thinned, survey, None))
    if share < 1 and chosen < AMPLE * FINEST * point_spacing(thinned.xyz):
        middle = thinned.xyz[np.linalg.norm(thinned.xyz - np.median(thinned.xyz, axis=0), axis=1).argmin()]
        radius = np.quantile(np.linalg.norm(thinned.xyz - middle, axis=1), share)
        parts = divide(predictor, _gathered(predictor, pieces, survey, 1, middle, radius), survey, voxel)
    elif voxel:
        parts = divide(predictor, thinned, survey, voxel)

    up = survey.up or agreed_up([find_classes(predictor, part, None)[0] for part in parts])
    upright = thinned.xyz @ up.frame.T
    origin = tuple(upright.min(axis=0).tolist())
    return replace(
        survey, up=up, stand=Stand(origin, _median_voxel(parts), stand_height(upright), USUAL_VIEWS)
    )


def _gathered(
    predictor: Predictor, pieces: Pieces, survey: Survey, share: float, centre: np.ndarray, radius: float
) -> Points:
    """A random share of the subject's points within a radius of a centre."""
    rng, kept = np.random.default_rng(0), []
    for piece in pieces():
        near = np.linalg.norm(piece.true_xyz - centre, axis=1) <= radius
        picked = piece[near & (rng.random(len(piece)) < share)]
        kept.append(Subject.of(picked, survey).points(picked, predictor.spec))
    return Points.joined(kept)


def _median_voxel(parts: list[Part]) -> float:
    return float(np.median([part.frame.scale for part in parts]))
