"""The network's answers and the ground filter's, joined in one segmentation."""

import numpy as np

from petiole.core.classes import PLANT_ID
from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.models.spec import ModelSpec
from petiole.trees.stand import Stand

ANSWER = np.dtype([("label", "u1"), ("confidence", "<f4")])
GROUND_CONFIDENCE = 0.99  # The filter gives no probability. This is about how often it is right.


def assemble(
    cloud: Cloud,
    ground: np.ndarray,
    trees: np.ndarray,
    answers: np.ndarray,
    spec: ModelSpec,
    up: Up,
    stand: Stand | None,
) -> Segmentation:
    """A cloud's result, from the (G,) rows of its ground, and the (T,) rows and answers of its trees."""
    labels, confidence = np.zeros(len(cloud), np.uint8), np.zeros(len(cloud), np.float32)
    labels[trees], confidence[trees] = answers["label"], answers["confidence"]
    plant_ids = np.zeros(len(cloud), np.int32)
    plant_ids[trees] = 1
    if value := next((label.value for label in spec.classes if label.name == "ground"), 0):
        labels[ground], confidence[ground] = value, GROUND_CONFIDENCE
        plant_ids[labels == value] = 0
    return Segmentation(
        cloud=cloud,
        labels=labels,
        confidence=confidence,
        ids={PLANT_ID: plant_ids},
        up=up,
        classes=spec.classes,
        field=spec.output_field,
        voxel=stand.voxel if stand else None,
        model=spec.name,
    )
