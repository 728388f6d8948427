"""Pictures of clouds and results, for Python."""

import numpy as np

from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.io import CloudLike, as_cloud
from petiole.report.picture import page


def picture(source: Segmentation | CloudLike) -> str:
    """A page of HTML with a picture that turns, which needs no network. It is what a notebook shows.

    Args:
        source: A result; or a cloud, file or array, which stands with z up unless its format says otherwise.
    """
    if isinstance(source, Segmentation):
        return page(source)
    cloud = as_cloud(source)
    labels, confidence = np.zeros(len(cloud), np.uint8), np.full(len(cloud), np.nan, np.float32)
    return page(Segmentation(cloud, labels, confidence, ids={}, up=cloud.up or Up.given("z")))
