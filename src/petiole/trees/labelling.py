"""Labelling trees: a whole cloud that fits in memory, and the steps that a streamed plot shares with it."""

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.engine.predictor import Predictor
from petiole.segmentation.confidence import calibrated
from petiole.trees.answers import ANSWER, assemble
from petiole.trees.classifying import class_probabilities
from petiole.trees.stand import Stand
from petiole.trees.survey import Survey


def segment_trees(cloud: Cloud, predictor: Predictor, up: Up | None, voxel: float | None) -> Segmentation:
    """Label the wood, leaves and ground of a cloud, in which z is up unless `up` says otherwise."""
    survey = Survey.of(lambda: [cloud], len(cloud), predictor.spec, up or Up.given("z"), voxel)
    ground, trees, xyz = survey.divide(cloud)
    answers = classify(predictor, xyz, survey.stand) if survey.stand else np.zeros(0, ANSWER)
    return assemble(cloud, ground, trees, answers, predictor.spec, survey.up, survey.stand)


def classify(
    predictor: Predictor, xyz: np.ndarray, stand: Stand, core: np.ndarray | None = None
) -> np.ndarray:
    """(N,) `ANSWER` records for (N, 3) upright points without ground, or for those under the `core` mask."""
    spec = predictor.spec
    probabilities = class_probabilities(predictor, xyz, stand, core)
    answers = np.empty(len(xyz), ANSWER)
    answers["label"] = np.array([label.value for label in spec.classes])[probabilities.argmax(axis=1)]
    answers["confidence"] = calibrated(probabilities.max(axis=1), spec.temperature)
    return answers
