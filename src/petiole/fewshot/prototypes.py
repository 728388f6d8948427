"""Prototypes for a trained package, and the voxel that they choose. Its own classes stand in for a head."""

from collections.abc import Iterable

import numpy as np

from petiole.core.cloud import Cloud
from petiole.engine.predictor import Predictor
from petiole.fewshot.encoders import NetworkEncoder
from petiole.fewshot.labelled import LabelledPlant
from petiole.fewshot.selection import prototype_dictionary, select_by_labels, select_by_predictions
from petiole.models.few_shot_spec import Method
from petiole.models.package import ModelPackage

_METHOD = Method(search="full", boundary_scores=False, keep_start=False)


def package_prototypes(
    package: ModelPackage, plants: Iterable[LabelledPlant], device: str = "auto"
) -> np.ndarray:
    """(D, K, C): each plant's prototypes at its most discriminating granularity.

    Labels count the network's classes from 0.
    """
    encoder, classes = NetworkEncoder(Predictor(package, device)), len(package.spec.network_classes)
    chosen = (select_by_labels(encoder, plant.example(encoder), classes, _METHOD) for plant in plants)
    return prototype_dictionary([entry for entries in chosen for entry in entries.values()])


def voxel_by_prototypes(
    package: ModelPackage,
    dictionary: np.ndarray,
    xyz: np.ndarray,
    start: float | None = None,
    device: str = "auto",
) -> float:
    """The voxel around `start` with the best interior score on sample crops of (N, 3) distinct points."""
    encoder, classes = NetworkEncoder(Predictor(package, device)), len(package.spec.network_classes)
    sample = encoder.scan(Cloud(xyz), None, start).sample()
    (scale,) = select_by_predictions(encoder, sample, lambda x: x[:, -classes:], dictionary, _METHOD)
    return sample.voxel(scale) * sample.radius
