import numpy as np
import pytest
from photo_support import plain_view, ring

from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.photos.doubts import doubts
from petiole.photos.scene import Scene

EVEN = np.arange(1000) % 5 + 1


def told(leaves=EVEN, arc=360, width=0.1, confidence=0.95):
    cloud = Cloud(np.random.default_rng(0).uniform(-1, 1, (1000, 3)) * (width, width, 0.1) + (0, 0, 0.2))
    scene = Scene(tuple(map(plain_view, ring(arc=arc))), cloud, 0 * cloud.xyz, np.zeros(1000, bool))
    result = Segmentation(
        cloud=cloud,
        labels=np.full(1000, 3, np.uint8),
        confidence=np.full(1000, confidence, np.float32),
        ids={"leaflet_id": leaves},
        up=Up.given("z"),
        model="photos (default)",
    )
    return list(doubts(scene, result))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"arc": 180}, "195 degrees"),
        ({"width": 1}, "--crop"),
        ({"leaves": 0 * EVEN}, "no leaf"),
        ({"leaves": np.where(np.arange(1000) < 500, 1, EVEN)}, "one leaf has 60%"),
        ({"confidence": 0.5}, "unsure"),
    ],
)
def test_each_plain_fault_is_told_and_a_good_result_is_not_doubted(fault, words):
    (doubt,) = told(**fault)
    assert words in doubt and not told()
