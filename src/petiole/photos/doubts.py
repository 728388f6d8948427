"""What is plainly wrong with a result from photos, in words for the user."""

from collections.abc import Iterator

import numpy as np

from petiole.core.classes import Role
from petiole.core.result import Segmentation
from petiole.geometry.graphs import subsample
from petiole.photos.framing import share_in_frame
from petiole.photos.scene import Scene

_SAMPLE = 5000
_WIDEST_GAP = 120  # Degrees. Beyond it, a side of the plant is seen only edge on.
_OUT_OF_FRAME = 0.2  # Of the plant's points.
_ONE_LEAF, _MANY_LEAVES = 0.5, 4  # A seedling's first leaf may be half of it, but no later one.
_UNSURE = 0.7  # The mean confidence of the plant's points.


def doubts(scene: Scene, result: Segmentation) -> Iterator[str]:
    """Each is a cause and what to do about it."""
    plant = scene.cloud.xyz[~scene.pot]
    plant, cameras = plant[subsample(len(plant), _SAMPLE)], [view.camera for view in scene.views]
    offsets = np.array([camera.centre for camera in cameras]) - plant.mean(axis=0)
    bearings = np.sort(np.degrees(np.arctan2(offsets[:, 1], offsets[:, 0])))
    if (gap := np.diff(bearings, append=bearings[0] + 360).max()) > _WIDEST_GAP:
        yield f"no photo was placed over {gap:.0f} degrees of the way round, so that side may lack leaves"
    if np.mean(share_in_frame(cameras, plant) < 0.5) > _OUT_OF_FRAME:
        yield "the plant runs out of the pictures, or is joined to what stands around it; give --crop"
    sizes = np.bincount(result.instances)[1:]
    if not sizes.any():
        yield "no leaf was found"
    elif sizes.max() > _ONE_LEAF * sizes.sum() and np.count_nonzero(sizes) >= _MANY_LEAVES:
        share = sizes.max() / sizes.sum()
        yield f"one leaf has {share:.0%} of the foliage, and may be several or the ground; check the report"
    if (
        result.model == "photos (default)"
        and result.confidence[~result.has_role(Role.GROUND)].mean() < _UNSURE
    ):
        yield "the model is unsure of the plant's organs; check the report"
