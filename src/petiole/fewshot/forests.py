"""A head for a model of trees, trained on what its network makes of them when it labels them."""

from collections.abc import Callable, Sequence

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.core.up import Up
from petiole.engine.crops import Blend, crops_of
from petiole.engine.fitted.boundaries import UNLABELLED
from petiole.engine.predictor import Predictor
from petiole.engine.views import TREE_SCALES, Grid
from petiole.fewshot.head_training import TRAINING_ROWS, stratified_split, train_head, training_rows
from petiole.fewshot.labelled import FEWEST_LABELS, LabelledPlant
from petiole.fewshot.priors import prior_of
from petiole.geometry.points import Points
from petiole.nets.fitted_head import FittedHead, feature_count
from petiole.segmentation.stand import Stand
from petiole.segmentation.survey import Survey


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
    """The (T,) rows that the network would label, their (T, 3) points in voxels, and their stand."""
    survey = Survey.of(lambda: [cloud], len(cloud), predictor.spec.trees, up)
    trees = np.flatnonzero(survey.divide(cloud)[1])
    xyz = cloud.true_xyz[trees]
    return trees, survey.stand.frame(up).apply(xyz) if survey.stand else xyz, survey.stand


def _features(predictor: Predictor, xyz: np.ndarray, stand: Stand, rows: np.ndarray) -> np.ndarray:
    """(Q, C) features of the (Q,) rows, which are shared out among the stand's views."""
    features = np.zeros((len(rows), feature_count(predictor.spec)), np.float32)
    for number, scale in enumerate(TREE_SCALES[: min(stand.views, len(rows))]):
        grid, share = Grid.of(Points(xyz), scale, number, predictor.spec), slice(number, None, stand.views)
        voxels = grid.inverse[rows[share]]
        blend = Blend(len(grid.voxels), voxels)
        for crop in crops_of(grid.voxels.xyz, predictor.spec):
            if np.isin(voxels, crop.index).any():
                blend.add(crop, predictor.features(grid.voxels.xyz[crop.index]))
        features[share] = blend.means()
    return features
