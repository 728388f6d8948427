"""Phytograph's recipe on Petiole's engine and threads: float32, a fixed voxel, crops of 24,000, inner 70%."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.engine.predictor import Predictor
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.voxels import voxelise
from petiole.models.registry import find_model
from petiole.runtime.threads import in_threads
from petiole.segmentation.instances import vote_modes

CROP = 24_000
INNER = 0.7
SMALLEST_LEAF = 20


def crops(xyz: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows and weights of the voxels that are nearest to each next uncovered one."""
    tree, covered = quick_tree(xyz), np.zeros(len(xyz), bool)
    while not covered[seed := covered.argmin()]:
        distance, rows = tree.query(xyz[seed], min(CROP, len(xyz)))
        covered[rows[: int(INNER * CROP)]] = True
        order = np.argsort(rows)
        yield rows[order], 1.01 - distance[order] / distance[-1]


def segment_literally(cloud: Cloud, model: str, voxel: float) -> Segmentation:
    """Classes, and leaves by mean shift of the votes, for an upright cloud in metres."""
    package = find_model(model)
    geometry = package.spec.geometry.model_copy(update={"crop": CROP})  # So that the engine cuts no further.
    predictor = Predictor(
        replace(package, spec=package.spec.model_copy(update={"geometry": geometry})), "cpu"
    )
    spec, voxels = predictor.spec, voxelise(cloud.xyz, voxel)
    xyz = voxels.centres / voxel

    def answer(crop: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        rows, weights = crop
        out = predictor.predict(xyz[rows])
        votes = [out.organ.offset, out.organ.log_radius] if out.organ else [np.zeros((len(rows), 4))]
        return rows, np.column_stack([out.probabilities, *votes, np.ones(len(rows))]) * weights[:, None]

    sums = np.zeros((len(xyz), len(spec.network_classes) + 5))
    for rows, values in in_threads(answer, crops(xyz)):
        sums[rows] += values
    probabilities, offset, log_radius, _ = np.split(sums / sums[:, -1:], [-5, -2, -1], axis=1)
    leaves = np.zeros(len(xyz), np.int32)
    if "instances" in spec.taught:
        leaf = predictor.class_mask(probabilities, "leaf")
        modes = vote_modes((xyz + offset)[leaf], np.exp(log_radius[leaf, 0]))
        leaves[leaf] = (modes + 1) * (np.bincount(modes) >= SMALLEST_LEAF)[modes]
    values = {label.name: label.value for label in spec.classes}
    labels = np.array([values[name] for name in spec.network_classes], np.uint8)[probabilities.argmax(axis=1)]
    labels, leaves, confidence = (
        known[voxels.inverse] for known in (labels, leaves, probabilities.max(axis=1))
    )
    return Segmentation(
        cloud,
        labels,
        confidence,
        {"leaflet_id": leaves},
        Up.given("z"),
        spec.classes,
        spec.output_field,
        voxel,
    )
