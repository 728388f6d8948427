"""Labelling a cloud with a package made by ``fit``."""

from collections.abc import Mapping

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import ModelError
from petiole.core.up import Up
from petiole.engine.predictor import Predictor
from petiole.fewshot.classifier import Classifier
from petiole.fewshot.encoders import open_encoder
from petiole.models.few_shot_spec import PROTOTYPES
from petiole.models.package import ModelPackage


def classify(
    package: ModelPackage,
    predictor: Predictor,
    xyz: np.ndarray,
    voxel: float | None = None,
    *,
    up: Up | None = None,
    fields: Mapping[str, np.ndarray] | None = None,
    start: float | None = None,
) -> tuple[np.ndarray, float]:
    """The (N, K) class probabilities of (N, 3) distinct points, and the voxel of the best interior score.

    Args:
        predictor: The package's network and head, which all parts of a cloud share.
        voxel: The one granularity to use, in the points' units. By default several are chosen.
        up: The up direction, which only Utonia needs. By default z.
        fields: The points' fields, of which Utonia may need the colour.
        start: The voxel that the package's own network chooses, if that is known already.
    """
    classifier = _classifier(package, predictor)
    scan = classifier.encoder.scan(Cloud(xyz, fields or {}), up, voxel or start)
    probabilities, voxels = classifier.predict(scan, voxel)
    return probabilities, voxels[0]


def _classifier(package: ModelPackage, predictor: Predictor) -> Classifier:
    spec, name = package.spec.few_shot, package.spec.name
    if spec is None or predictor.head is None:
        raise ModelError(f"the model {name} was not made by petiole fit")
    encoder = open_encoder(predictor, spec.utonia)
    if encoder.features != spec.features:
        raise ModelError(f"the head of {name} takes {spec.features} features, not {encoder.features}")
    return Classifier(encoder, predictor.head, package.tensors[PROTOTYPES], spec.method)
