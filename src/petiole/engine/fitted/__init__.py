"""Labelling with a model made by ``fit``: adaptive granularity selection, as in AGS-PlantSeg."""

import numpy as np

from petiole.core.errors import ModelError
from petiole.core.up import Up
from petiole.engine.fitted.classifier import Classifier
from petiole.engine.fitted.encoders import Encoder, NetworkEncoder
from petiole.engine.predictor import Colours, Predictor
from petiole.models.few_shot_spec import PROTOTYPES, UtoniaReference


def classify(
    predictor: Predictor,
    xyz: np.ndarray,
    voxel: float,
    ground: np.ndarray,
    *,
    pinned: bool = False,
    colours: Colours = None,
    up: Up | None = None,
) -> tuple[np.ndarray, float]:
    """The (N, K) probabilities of the model's classes at (N, 3) distinct points, and the best voxel.

    Args:
        voxel: The one that the model's network chose, in the points' units. The search starts there.
        ground: (N,) the network's own probabilities of ground, for a model that was fitted without any.
        pinned: Whether to use that voxel alone.
        up: Only Utonia needs it. By default z.
    """
    fitted, name = predictor.spec.few_shot, predictor.spec.name
    if fitted is None or predictor.head is None:
        raise ModelError(f"the model {name} was not made by petiole fit")
    encoder = open_encoder(predictor, fitted.utonia)
    if encoder.features != fitted.features:
        raise ModelError(f"the head of {name} takes {fitted.features} features, not {encoder.features}")
    classifier = Classifier(encoder, predictor.head, predictor.package.tensors[PROTOTYPES], fitted.method)
    scan = encoder.scan(xyz, voxel, colours if fitted.utonia or fitted.colour else None, up)
    probabilities, voxels = classifier.predict(scan, voxel if pinned else None)
    if fitted.adds_ground:
        # Soil is all or nothing. As a share it would win wherever the head wavers between its classes.
        soil = ground > 0.5
        probabilities[soil] *= 1 - ground[soil, None]
        probabilities = np.column_stack([probabilities, ground * soil])
    return probabilities, voxels[0]


def open_encoder(predictor: Predictor, utonia: UtoniaReference | None) -> Encoder:
    """The referenced Utonia, or else the predictor's own network."""
    if utonia is None:
        return NetworkEncoder(predictor)
    from petiole.engine.fitted.utonia import UtoniaEncoder  # Imports torch.

    return UtoniaEncoder(utonia, predictor.device)
