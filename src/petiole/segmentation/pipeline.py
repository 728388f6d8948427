"""From a cloud to its segmentation: survey, classes, organs, plants."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import UsageError
from petiole.core.result import Segmentation
from petiole.core.rounding import refuse_rounded
from petiole.core.surface import label_surface, surface_points
from petiole.core.up import Up
from petiole.engine.predictor import Predictor
from petiole.io import CloudLike, as_cloud
from petiole.models.registry import ModelLike, find_model
from petiole.runtime.threads import without_blas_threads
from petiole.segmentation.assembly import assemble
from petiole.segmentation.classes import find_classes
from petiole.segmentation.instances import find_organs
from petiole.segmentation.parting import with_plants
from petiole.segmentation.parts import divide, refuse_trees
from petiole.segmentation.sites import LabelledPart
from petiole.segmentation.subject import Subject
from petiole.segmentation.survey import Survey
from petiole.segmentation.upright import choose_up


@without_blas_threads()
def segment(
    cloud: CloudLike,
    model: ModelLike | None = None,
    *,
    up: str | Sequence[float] | None = None,
    voxel: float | None = None,
    device: str = "auto",
) -> Segmentation:
    """Label every point of a cloud, and number its leaves, fruits and plants.

    Args:
        cloud: A `Cloud`, a file, or an (N, 3) array, in any units and orientation.
        model: A model's name, its folder, or a loaded package. By default it is ``organs``, and trees are
            refused; named, it takes whatever it is given.
        up: The signed axis that points up, such as ``"z"`` or ``"-y"``, which orders the leaves.
            By default it is found.
        voxel: The granularity, in the cloud's units. By default it is chosen from the data.
        device: ``auto``, ``cpu``, ``cuda`` or ``mps``.
    """
    if voxel is not None and not 0 < voxel < np.inf:
        raise UsageError(f"the voxel must be a positive size in the file's units, not {voxel}")
    given_up = None if up is None else Up.given(up)
    predictor, cloud = Predictor(find_model("organs" if model is None else model), device), as_cloud(cloud)
    label = partial(
        _segment_points,
        predictor,
        up=given_up or (cloud.up if predictor.spec.trees else None),
        voxel=voxel,
        herbs_only=model is None,
    )
    return label_surface(cloud, label)


def _segment_points(
    predictor: Predictor, cloud: Cloud, up: Up | None, voxel: float | None, herbs_only: bool
) -> Segmentation:
    spec = predictor.spec
    refuse_rounded(cloud)
    survey = Survey.of(lambda: [cloud], len(cloud), spec.trees, up, voxel)
    subject = Subject.of(cloud, survey)
    parts = divide(predictor, subject.points(cloud, spec), survey, voxel)
    if herbs_only:
        refuse_trees(parts)
    # A generator, so that only one part's views are held at a time.
    classified = (find_classes(predictor, part, survey.up) for part in parts)
    labelled = [replace(sites, ids=find_organs(spec, sites, views)) for sites, views in classified]
    del parts  # They hold a copy of every point.
    up = survey.up or agreed_up(labelled, cloud.up)
    labelled = [with_plants(predictor, sites, up, survey.stand, survey.terrain) for sites in labelled]
    return assemble(cloud, subject, labelled, spec, up)


@without_blas_threads()
def find_up(cloud: Cloud, device: str = "auto") -> Up:
    """The up direction of a cloud, as the bundled organ model sees it."""
    predictor = Predictor(find_model("organs"), device)
    cloud, _ = surface_points(cloud)
    survey = Survey.of(lambda: [cloud], len(cloud))
    parts = divide(predictor, Subject.of(cloud, survey).points(cloud, predictor.spec), survey, None)
    return agreed_up([find_classes(predictor, part, None)[0] for part in parts], cloud.up)


def agreed_up(parts: Sequence[LabelledPart], stated: Up | None = None) -> Up:
    """The direction that the parts' evidence favours, or the one that the file's format states."""
    evidence = [part.up_evidence for part in parts if part.up_evidence is not None]
    return choose_up(np.mean(evidence, axis=0), stated)
