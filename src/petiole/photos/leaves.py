"""From a cleaned scene to its segmentation, by either method."""

from functools import partial
from pathlib import Path

import numpy as np

from petiole.core.classes import FRUIT_ID, LEAF_ID, ORGAN_CLASSES, PLANT_ID
from petiole.core.errors import CloudError
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.geometry.numbering import new_numbers
from petiole.photos.guided import guided_leaves
from petiole.photos.organ_model import organ_digests
from petiole.photos.paper import paper_leaves
from petiole.photos.sam import Sam
from petiole.photos.scene import Scene
from petiole.photos.work import Progress, silent
from petiole.runtime.store import Cache
from petiole.segmentation.survey import FEWEST_POINTS

_VALUES = {label.name: label.value for label in ORGAN_CLASSES}


def find_leaves(
    scene: Scene,
    method: str = "default",
    sam: Sam | str | Path | None = None,
    device: str = "auto",
    cache: Cache = Cache(),  # noqa: B008 (it is frozen)
    progress: Progress = silent,
) -> Segmentation:
    """Label every point of a scene and number its leaves, by the ``default`` method or the ``paper``'s."""
    xyz = scene.cloud.xyz[~scene.pot]
    if len(xyz) < FEWEST_POINTS:
        raise CloudError(
            f"only {len(xyz)} points of the plant were reconstructed; take more photos, from nearer"
        )
    sam = sam if isinstance(sam, Sam) else Sam(sam, device)
    cache = cache.given(method, sam.identity)
    if method == "paper":
        merged = paper_leaves(sam, scene.views, xyz, cache, progress)
        leaves, fruits, confidence = (
            merged.groups,
            np.zeros_like(merged.groups),
            1 - np.exp(-merged.confidence) / 2,
        )
        labels = np.where(leaves > 0, _VALUES["leaf"], _VALUES["stem"])
    else:
        found = cache.given(organ_digests()).keep(
            "leaves", partial(guided_leaves, sam, scene, device, progress)
        )
        leaves, fruits, confidence = found["leaves"], found["fruits"], found["confidence"]
        labels = np.array([*_VALUES.values(), 0])[found["classes"]]

    def with_pot(values: np.ndarray, pot: float, dtype: type) -> np.ndarray:
        every: np.ndarray = np.full(len(scene.pot), pot, dtype)
        every[~scene.pot] = values
        return every

    return Segmentation(
        cloud=scene.cloud,
        labels=with_pot(labels, _VALUES["soil"], np.uint8),
        confidence=with_pot(confidence, 1, np.float32),
        ids={
            LEAF_ID: with_pot(new_numbers(leaves, xyz[:, 2])[leaves], 0, np.int32),
            PLANT_ID: with_pot(labels > _VALUES["soil"], 0, np.int32),
            FRUIT_ID: with_pot(new_numbers(fruits, xyz[:, 2])[fruits], 0, np.int32),
        },
        up=Up.given("z"),
        model=f"photos ({method})",
    )
