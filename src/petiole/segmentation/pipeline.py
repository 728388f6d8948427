"""From a cloud to its segmentation."""

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from petiole.core.classes import FRUIT_ID, LEAF_ID, PLANT_ID
from petiole.core.cloud import Cloud
from petiole.core.errors import UsageError
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.engine.fitted import classify
from petiole.engine.predictor import Predictor
from petiole.geometry.cleaning import selected
from petiole.geometry.voxels import Voxels
from petiole.io import CloudLike, as_cloud
from petiole.io.colours import unit_colours
from petiole.models.package import ModelPackage
from petiole.models.registry import ModelLike, find_model
from petiole.runtime.threads import without_blas_threads
from petiole.segmentation.confidence import calibrated
from petiole.segmentation.instances import find_organs
from petiole.segmentation.parts import Part, divide
from petiole.segmentation.plants import split_plants
from petiole.segmentation.subject import Subject
from petiole.segmentation.upright import choose_up, up_evidence
from petiole.segmentation.views import Views
from petiole.trees.labelling import segment_trees


@dataclass(frozen=True, eq=False)
class _Labelled:
    """Answers for the S sites of M points. The points of a site share them.

    Attributes:
        sites: (S, 3) centres in the cloud's units, the (M,) site of each point, and (S,) point counts.
        classes: (S,) indices.
        leaves, fruits: (S,) counting from 1; 0 is none.
    """

    sites: Voxels
    classes: np.ndarray
    confidence: np.ndarray
    leaves: np.ndarray
    fruits: np.ndarray
    voxel: float
    up_evidence: np.ndarray


@without_blas_threads()
def segment(
    cloud: CloudLike,
    model: ModelLike = "organs",
    *,
    up: str | None = None,
    voxel: float | None = None,
    device: str = "auto",
) -> Segmentation:
    """Label every point of a cloud, and number its leaves, fruits and plants.

    Args:
        cloud: A `Cloud`, a file, or an (N, 3) array, in any units and orientation.
        model: A model's name, its folder, or a loaded package.
        up: The signed axis that points up, such as ``"z"`` or ``"-y"``, which orders the leaves.
            By default it is found.
        voxel: The granularity, in the cloud's units. By default it is chosen from the data.
        device: ``auto``, ``cpu``, ``cuda`` or ``mps``.
    """
    if voxel is not None and not 0 < voxel < np.inf:
        raise UsageError(f"the voxel must be a positive size in the file's units, not {voxel}")
    upward = Up.given(up) if up else None
    package = find_model(model)
    predictor, spec = Predictor(package, device), package.spec
    cloud = as_cloud(cloud)
    if spec.trees:
        return segment_trees(cloud, predictor, upward, voxel)
    subject = Subject.of(cloud)

    parts = divide(predictor, subject.xyz, voxel)
    answers = [
        _label(package, predictor, part, cloud, selected(subject.rows, part.rows), upward, voxel)
        for part in parts
    ]
    whole = _joined([part.rows for part in parts], answers)
    upward, sites = upward or choose_up(whole.up_evidence), whole.sites
    heights = (sites.centres - sites.centres[0]) @ upward.vector
    leaves, fruits = (_numbered(organs, heights, sites.counts) for organs in (whole.leaves, whole.fruits))
    names = np.array([label.name for label in spec.classes])
    soil, stem = ((names == name)[whole.classes] for name in ("soil", "stem"))
    site_of = subject.spread(sites.inverse + 1)

    def spread(values: np.ndarray) -> np.ndarray:
        return np.insert(values, 0, 0)[site_of]

    return Segmentation(
        cloud=cloud,
        labels=spread(np.array([label.value for label in spec.classes], np.uint8)[whole.classes]),
        confidence=spread(whole.confidence.astype(np.float32)),
        ids={
            LEAF_ID: spread(leaves),
            PLANT_ID: spread(split_plants(sites.centres, soil, stem, leaves, upward)),
            FRUIT_ID: spread(fruits),
        },
        up=upward,
        classes=spec.classes,
        field=spec.output_field,
        voxel=whole.voxel,
        model=spec.name,
    )


def find_up(cloud: Cloud, device: str = "auto") -> Up:
    """The up direction of a cloud, as the bundled organ model sees it."""
    predictor = Predictor(find_model("organs"), device)
    parts = divide(predictor, Subject.of(cloud).xyz, None)
    return choose_up(np.mean([_up_evidence(Views(predictor, p.xyz), p) for p in parts], axis=0))


def _label(
    package: ModelPackage,
    predictor: Predictor,
    part: Part,
    cloud: Cloud,
    rows: np.ndarray,
    up: Up | None,
    voxel: float | None,
) -> _Labelled:
    """Label a part, which is these `rows` of the cloud. `up` and `voxel` are None unless they were given."""
    spec, views = package.spec, Views(predictor, part.xyz)
    chosen, evidence = part.voxel * part.frame.scale, np.zeros(1) if up else _up_evidence(views, part)
    if spec.few_shot:
        colours, ground = unit_colours(cloud[rows]), views.mask("soil")[views.sites.inverse].astype(float)
        xyz, up = cloud.xyz[rows] - part.frame.origin, up or choose_up(evidence)
        probabilities, voxel = classify(
            predictor, xyz, voxel or chosen, ground, pinned=bool(voxel), colours=colours, up=up
        )
        classes, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        # A head tells the points of one of the views' sites apart, so each is a site of its own.
        sites, seen_at = (
            Voxels(cloud.xyz[rows], np.arange(len(rows)), np.ones(len(rows))),
            views.sites.inverse,
        )
    else:
        classes, seen_at, voxel = views.classes, np.arange(len(views.sites)), chosen
        confidence = calibrated(views.probabilities[seen_at, classes], spec.temperature)
        centres = views.sites.centres @ (chosen * part.frame.axes.T) + part.frame.origin
        sites = replace(views.sites, centres=centres)

    def organs(name: str) -> np.ndarray:
        members = np.array([label.name == name and "instances" in spec.taught for label in spec.classes])[
            classes
        ]
        return find_organs(views, np.bincount(seen_at, sites.counts * members))[seen_at] * members

    return _Labelled(sites, classes, confidence, organs("leaf"), organs("fruit"), voxel, evidence)


def _up_evidence(views: Views, part: Part) -> np.ndarray:
    """The evidence for each direction of the cloud's own frame."""
    to_cloud = part.frame.axes.T
    return up_evidence(
        views.sites.centres @ to_cloud, views.mask("soil"), views.mask("stem"), views.up() @ to_cloud
    )


def _joined(rows: list[np.ndarray], answers: list[_Labelled]) -> _Labelled:
    """The answers for the parts with these rows as one, with the voxel of the median part."""
    if len(answers) == 1:
        return answers[0]
    inverse, start = np.zeros(sum(map(len, rows)), int), 0
    for own, answer in zip(rows, answers, strict=True):
        inverse[own], start = answer.sites.inverse + start, start + len(answer.sites)

    def numbered_on(organs: list[np.ndarray]) -> np.ndarray:
        starts = accumulate((own.max() for own in organs), initial=0)
        return np.concatenate([(own + first) * (own > 0) for own, first in zip(organs, starts, strict=False)])

    centres, counts = zip(*((answer.sites.centres, answer.sites.counts) for answer in answers), strict=True)
    return _Labelled(
        Voxels(np.concatenate(centres), inverse, np.concatenate(counts)),
        np.concatenate([answer.classes for answer in answers]),
        np.concatenate([answer.confidence for answer in answers]),
        numbered_on([answer.leaves for answer in answers]),
        numbered_on([answer.fruits for answer in answers]),
        float(np.median([answer.voxel for answer in answers])),
        np.mean([answer.up_evidence for answer in answers], axis=0),
    )


def _numbered(organs: np.ndarray, heights: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(S,) organs renumbered 1..N from the lowest centroid up; 0 stays none."""
    counts = np.bincount(organs, weights)
    present = np.flatnonzero(counts[1:]) + 1
    centroids = np.bincount(organs, heights * weights)[present] / counts[present]
    numbers = np.zeros(len(counts), np.int32)
    numbers[present[np.argsort(centroids)]] = np.arange(1, len(present) + 1)
    return numbers[organs]
