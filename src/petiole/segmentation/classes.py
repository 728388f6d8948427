"""The second step: the class of each site of a part."""

from dataclasses import replace

import numpy as np

from petiole.core.classes import Role
from petiole.core.up import Up
from petiole.engine import fitted
from petiole.engine.predictor import Predictor
from petiole.engine.tiles import deal, tile_margin
from petiole.engine.views import HERB_SCALES, TREE_SCALES, Views, with_role
from petiole.geometry.graphs import group_means
from petiole.geometry.points import Points
from petiole.geometry.voxels import FINEST
from petiole.models.spec import ModelSpec
from petiole.runtime.progress import steps
from petiole.segmentation.confidence import calibrated
from petiole.segmentation.false_soil import without_false_soil
from petiole.segmentation.glance import SCALE, Glance, glance_at_soil
from petiole.segmentation.palette import with_own_palette
from petiole.segmentation.parts import Part
from petiole.segmentation.sites import LabelledPart
from petiole.segmentation.sparse import sparse_surroundings
from petiole.segmentation.upright import choose_up, stand_evidence, up_evidence

USUAL_VIEWS = 2  # One alone costs up to 0.08 mIoU on hard scans.
FEW_SITES = 5000  # So sparse a plant gains 0.002 mIoU from a third view, which costs little.
MANY_SITES, DENSE = 200_000, 0.4  # So large a scan, with a spacing under this in voxels, needs only one.
MANY_POINTS, HEAD_SITE = 50_000, 0.3  # Of more points, a fitted head labels sites of this size in voxels.
POSTURE_REACH = 8  # Specks and floor beyond this many radii of a plant tell nothing of how it stands.
POSTURE_SITES = 100_000  # More tell nothing more of it.
SEVERAL_PLANTS = 1.5  # A cloud of so many radii of its plants has no posture of its own. One plant has 1.1.
WOOD_ODDS = 1.5  # Wood is the rarer class, so a missed twig costs its IoU more than a wrong leaf does.


def find_classes(predictor: Predictor, part: Part, up: Up | None) -> tuple[LabelledPart, Views | None]:
    """A part's sites with their classes, and the views that its organs can be found in."""
    spec = predictor.spec
    views, soil, evidence, voxel = None, None, None, part.frame.scale
    if spec.trees:
        sites, inverse, probabilities = _of_trees(predictor, part)
    else:
        sites, inverse, probabilities, views = view_herbs(
            predictor, part.points, part.views, part.spacing, part.beyond
        )
        soil = probabilities[:, with_role(spec, Role.GROUND)].sum(axis=1)
        evidence = None if up else _up_evidence(spec, part, sites, probabilities, views)

    if spec.few_shot and soil is not None:
        soil = soil[inverse]
        if evidence is not None:
            up = choose_up(evidence)
        assert up
        sites, inverse = part.points, np.arange(len(part.points))
        if len(sites) > MANY_POINTS and not spec.few_shot.utonia:  # Utonia thins them in its own way.
            sites, inverse = sites.thinned(HEAD_SITE)
        soil = group_means(soil[:, None], inverse)[:, 0]
        probabilities, voxel = _by_fitted_head(predictor, replace(part, points=sites), soil, up)

    values = np.array([label.value for label in spec.classes], np.uint8)
    labels = values[probabilities.argmax(axis=1)]
    confidence = calibrated(probabilities.max(axis=1), spec.temperature).astype(np.float32)
    found = LabelledPart(part.frame, sites, spec.classes, labels, {}, part.rows, inverse, confidence, voxel)
    return replace(found, soil=soil, up_evidence=evidence), views


def site_size(spec: ModelSpec, views: int | None) -> float:
    """The width of a site in voxels. Views on grids of their own need sites that are finer than these."""
    if spec.trees:
        return 1.0 if views == 1 else 0.25
    return 0.5


def view_herbs(
    predictor: Predictor,
    points: Points,
    count: int | None = None,
    spacing: float = 0.0,
    beyond: Points | None = None,
) -> tuple[Points, np.ndarray, np.ndarray, Views]:
    """The S sites of N points in voxels, each point's site, the sites' (S, K) probabilities, and the views.

    Surroundings that are too sparse to have a shape at this voxel are soil, and are left out of the views.
    Points `beyond` are only context for the coarse pass.
    """
    is_soil = with_role(predictor.spec, Role.GROUND)
    coarse = points.thinned(SCALE)
    sparse = sparse_surroundings(*coarse) & is_soil.any()
    dense = points[~sparse] if sparse.any() else points
    wide = Points.joined([dense, beyond]) if beyond else dense
    glance = glance_at_soil(predictor, wide, coarse if wide is points else wide.thinned(SCALE))
    glance = glance.of_first(len(dense)) if glance and beyond else glance
    sites, dense_site, probabilities, views = _view_dense(predictor, dense, glance, count, spacing)
    probabilities = with_own_palette(probabilities, sites.colours, is_soil)
    if not sparse.any():
        return sites, dense_site, probabilities, views
    inverse = len(sites) - 1 + np.cumsum(sparse)
    inverse[~sparse] = dense_site
    as_soil = np.tile(is_soil / is_soil.sum(), (int(sparse.sum()), 1))
    return Points.joined([sites, points[sparse]]), inverse, np.vstack([probabilities, as_soil]), views


def _view_dense(
    predictor: Predictor, points: Points, glance: Glance | None, count: int | None, spacing: float
) -> tuple[Points, np.ndarray, np.ndarray, Views]:
    """As `view_herbs`. In a large cloud, soil that is plain at a glance is left out of the views."""
    spec, size = predictor.spec, site_size(predictor.spec, count)
    if glance is None:
        sites, inverse = points.thinned(size)
        views = Views(predictor, sites, _herb_scales(spec, sites, count, spacing))
        return sites, inverse, without_false_soil(views.probabilities(), spec.network_classes), views
    near, sites, inverse, coarse_voxel = glance.sites(points, size)
    views = Views(predictor, near, _herb_scales(spec, near, count, spacing))
    return sites, inverse, glance.with_close_up(views.probabilities(), coarse_voxel, spec), views


def _herb_scales(spec: ModelSpec, sites: Points, count: int | None, spacing: float) -> list[float]:
    """The scales of `count` views, or of as many as are worth their time."""
    is_sparse, is_ample = len(sites) < FEW_SITES, len(sites) > MANY_SITES and 0 < spacing < DENSE
    only_numbers_leaves = spec.few_shot is not None
    count = count or max(1, USUAL_VIEWS + is_sparse - is_ample - only_numbers_leaves)
    return [1.0, *(max(scale, FINEST * spacing) for scale in HERB_SCALES[1:count])]


def _of_trees(predictor: Predictor, part: Part) -> tuple[Points, np.ndarray, np.ndarray]:
    """The S sites of a part, each point's site, and the (S, K) probabilities of the learnt classes."""
    spec, scales = predictor.spec, TREE_SCALES[: part.views]
    sites, inverse = part.points.thinned(site_size(spec, part.views))
    if part.tiled:
        probabilities = np.zeros((len(sites), len(spec.learnt_classes)), np.float32)
        tiles = list(deal(sites.xyz, tile_margin(spec)))
        for _, rows, own in steps("Labelling tiles", tiles, len(tiles)):
            if own.any():
                probabilities[rows[own]] = Views(predictor, sites[rows], scales).probabilities()[own]
    else:
        probabilities = Views(predictor, sites, scales).probabilities()
    if not spec.few_shot:
        probabilities[:, with_role(spec, Role.STEM)] *= WOOD_ODDS
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return sites, inverse, probabilities


def _by_fitted_head(predictor: Predictor, part: Part, ground: np.ndarray, up: Up) -> tuple[np.ndarray, float]:
    """(M, K) probabilities of the part's points, and the voxel that the head chose, in the cloud's units."""
    xyz = part.points.xyz @ part.frame.axes.T
    probabilities, voxel = fitted.classify(
        predictor, xyz, 1.0, ground, pinned=part.pinned, colours=part.points.colours, up=up
    )
    return probabilities, voxel * part.frame.scale


def _up_evidence(
    spec: ModelSpec, part: Part, sites: Points, probabilities: np.ndarray, views: Views
) -> np.ndarray:
    """The evidence for each direction of the cloud's own frame."""
    some = slice(None, None, 1 + len(sites) // POSTURE_SITES)
    sites, likeliest, to_cloud = sites[some], probabilities[some].argmax(axis=1), part.frame.axes.T
    soil, stem = (with_role(spec, role)[likeliest] for role in (Role.GROUND, Role.STEM))
    middle = np.median(sites.xyz[~soil] if not soil.all() else sites.xyz, axis=0)
    away = np.linalg.norm(sites.xyz - middle, axis=1)
    radius = float(np.median(away[~soil] if not soil.all() else away))
    if radius > SEVERAL_PLANTS * views.plant_radius():
        return stand_evidence(views.up() @ to_cloud)
    near = away <= POSTURE_REACH * radius
    return up_evidence(sites.xyz[near] @ to_cloud, soil[near], stem[near], views.up() @ to_cloud)
