"""A head for a model of trees, trained on what its network makes of them when it labels them."""

from collections.abc import Callable, Sequence

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.core.up import Up
from petiole.engine.fitted.boundaries import UNLABELLED
from petiole.engine.predictor import Predictor
from petiole.fewshot.head_training import TRAINING_ROWS, stratified_split, train_head, training_rows
from petiole.fewshot.labelled import FEWEST_LABELS, LabelledPlant
from petiole.fewshot.priors import prior_of
from petiole.nets.fitted_head import FittedHead, feature_count
from petiole.trees.blocks import blocks
from petiole.trees.classifying import view
from petiole.trees.stand import Stand
from petiole.trees.survey import Survey


def learn_trees(
    predictor: Predictor,
    plants: Sequence[LabelledPlant],
    names: Sequence[str],
    up: Up,
    advance: Callable[[], None] = lambda: None,
) -> FittedHead:
    """The head for these classes, from what stands above the ground. `advance` follows each cloud."""
    samples, counts = [], np.zeros(len(names), int)
    for plant in plants:
        trees, xyz, stand = _above_ground(plant.cloud, predictor, up)
        labels = plant.labels[trees]
        if stand and (labels != UNLABELLED).any():
            counts += np.bincount(labels[labels != UNLABELLED], minlength=len(names))
            rows = training_rows(xyz, labels, len(names), TRAINING_ROWS // len(plants))
            samples.append((_features(predictor, xyz, stand, rows), labels[rows]))
        advance()
    for name, count in zip(names, counts, strict=True):
        if count < FEWEST_LABELS:
            raise CloudError(
                f"the class {name!r} needs {FEWEST_LABELS} points above the ground, and has {count}; "
                "if it is the ground, name it ground"
            )
    features, labels = map(np.concatenate, zip(*samples, strict=True))
    prior = prior_of(predictor.spec.network_classes, names, features, labels)
    return train_head(features, labels, stratified_split(labels), prior)


def _above_ground(cloud: Cloud, predictor: Predictor, up: Up) -> tuple[np.ndarray, np.ndarray, Stand | None]:
    """The (T,) rows that the network would label, their (T, 3) upright points, and their stand."""
    survey = Survey.of(lambda: [cloud], len(cloud), predictor.spec, up, None)
    _, trees, xyz = survey.divide(cloud)
    return trees, xyz, survey.stand


def _features(predictor: Predictor, xyz: np.ndarray, stand: Stand, rows: np.ndarray) -> np.ndarray:
    """(Q, C) features of the (Q,) rows, which are shared out among the stand's views."""
    xyz = (xyz - stand.origin) / stand.voxel
    places = np.full(len(xyz), -1)
    places[rows] = np.arange(len(rows))
    features = np.zeros((len(rows), feature_count(predictor.spec)), np.float32)
    for block in blocks(xyz, places >= 0):
        own = np.where(block.inner, places[block.rows], -1)
        for number in range(stand.views):
            wanted = (own >= 0) & (own % stand.views == number)
            voxels = view(xyz[block.rows], number)
            features[own[wanted]] = predictor.features(voxels.centres)[voxels.inverse[wanted]]
    return features
