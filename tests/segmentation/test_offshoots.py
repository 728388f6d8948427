import numpy as np
import pytest

import petiole
from petiole.core.classes import LEAF_ID
from petiole.core.up import Up
from petiole.geometry.cleaning import Frame
from petiole.geometry.points import Points
from petiole.geometry.rotations import turn_about_z
from petiole.models.registry import find_model
from petiole.segmentation.offshoots import with_offshoots_joined
from petiole.segmentation.sites import Sites

SOIL, STEM, LEAF = 1, 2, 3
FAR_BELOW = (0, 0, -200)


def plants_left(place, whole=False, soil=None, count=200, trailing=0, shred=0):
    """Of a crown 100 wide, whose lowest point is at 0, and a clump 10 wide, with soil centred at `soil`."""
    rng = np.random.default_rng(0)
    crown = rng.uniform((-50, -50, 0), (50, 50, 60), (20_000, 3))
    clump = place + rng.uniform((-5, -5, 0), (5, 5, 10), (count, 3))
    clump[:trailing, 2] = np.linspace(0, place[2], trailing)
    clump[:shred] = FAR_BELOW
    ground = np.zeros((0, 3)) if soil is None else soil + rng.uniform(-10, 10, (1000, 3)) * [1, 1, 0]
    xyz, plants = np.r_[crown, clump, ground], np.repeat([1, 2, 0], [len(crown), count, len(ground)])
    labels = np.where(plants > 0, LEAF, SOIL).astype(np.uint8)
    labels[len(crown) :][: whole * count // 4] = STEM
    leaves = (2 * plants + np.arange(len(xyz)) % 2) * (labels == LEAF)
    frame, classes = Frame(np.zeros(3), np.eye(3), 1.0), find_model("organs").spec.classes
    sites = Sites(frame, Points(xyz), classes, labels, {LEAF_ID: leaves})
    return with_offshoots_joined(sites, plants, Up.given("z")).max()


@pytest.mark.parametrize(
    "clump",
    [
        {"place": (70, 0, 50)},
        {"place": (54, 0, 50), "whole": True},
        {"place": (20, 0, 0), "soil": FAR_BELOW},
        {"place": (54, 0, 50), "count": 5000},
        {"place": (54, 0, 50), "count": 5000, "trailing": 300},
        {"place": (54, 0, 50), "soil": FAR_BELOW, "shred": 5},
    ],
    ids=[
        "a tip adrift",
        "a side shoot",
        "a crown's underside from above",
        "a large clump",
        "trailing pixels",
        "with a shred of the bench",
    ],
)
def test_an_offshoot_joins_its_plant(clump):
    assert plants_left(**clump) == 1


@pytest.mark.parametrize(
    "clump",
    [
        {"place": (20, 0, 0)},
        {"place": (54, 0, 50), "soil": (54, 0, 50)},
        {"place": (70, 0, 50), "whole": True},
        {"place": (70, 0, 0), "soil": FAR_BELOW},
        {"place": (95, 0, 50)},
        {"place": (54, 0, 50), "count": 5000, "whole": True},
    ],
    ids=["under a crown", "in a tall pot", "on a shelf", "beside a crown", "far off", "not small"],
)
def test_a_small_plant_stays_one(clump):
    assert plants_left(**clump) == 2


@pytest.mark.parametrize("name", ["grapevine", "weeping_fig"])
@pytest.mark.parametrize("seed", range(3))
def test_a_real_plant_from_above_is_one_however_the_camera_is_turned(shared, name, seed):
    cloud, rng = petiole.read(shared / f"data/scenes/topview_{name}.laz"), np.random.default_rng(seed)
    cloud = cloud[rng.random(len(cloud)) < 0.85]
    turned = petiole.Cloud(cloud.xyz @ turn_about_z(rng.uniform(0, 7)), cloud.fields)
    assert petiole.segment(turned).plant_ids.max() == 1
