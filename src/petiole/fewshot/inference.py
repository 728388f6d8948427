"""Labelling a cloud with a package made by ``fit``."""

from collections.abc import Mapping

import numpy as np
import torch

from petiole.cloud import Cloud
from petiole.errors import ModelError
from petiole.fewshot.classifier import Classifier
from petiole.fewshot.encoders import open_encoder
from petiole.models.few_shot_spec import HEAD, PROTOTYPES
from petiole.models.package import ModelPackage
from petiole.nets.heads import FewShotHead
from petiole.up import Up


def classify(
    package: ModelPackage,
    xyz: np.ndarray,
    device: str | torch.device = "auto",
    voxel: float | None = None,
    *,
    up: Up | None = None,
    fields: Mapping[str, np.ndarray] | None = None,
    start: float | None = None,
) -> tuple[np.ndarray, float]:
    """The (N, K) class probabilities of (N, 3) distinct points, and the voxel of the best interior score.

    Args:
        voxel: The one granularity to use, in the points' units. By default several are chosen.
        up: The up direction, which only Utonia needs. By default z.
        fields: The points' fields, of which Utonia may need the colour.
        start: The voxel that the package's own network chooses, if that is known already.
    """
    classifier = load_classifier(package, device)
    scan = classifier.encoder.scan(Cloud(xyz, fields or {}), up, voxel or start)
    probabilities, voxels = classifier.predict(scan, voxel)
    return probabilities, voxels[0]


def load_classifier(package: ModelPackage, device: str | torch.device = "auto") -> Classifier:
    """The few-shot part of a package, ready to run."""
    spec, name = package.spec.few_shot, package.spec.name
    if spec is None:
        raise ModelError(f"the model {name} was not made by petiole fit")
    encoder = open_encoder(package, spec.utonia, device)
    if encoder.features != spec.features:
        raise ModelError(f"the head of {name} takes {spec.features} features, not {encoder.features}")
    with torch.device("meta"):
        head = FewShotHead(spec.features, len(package.spec.classes), spec.hidden)
    weights = {key: torch.tensor(package.tensors[HEAD + key]).float() for key in head.state_dict()}
    head.load_state_dict(weights, assign=True)
    head.to(encoder.device).eval().requires_grad_(False)
    return Classifier(encoder, head, package.tensors[PROTOTYPES], spec.method)
