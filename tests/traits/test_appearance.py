import colorsys

import numpy as np
import pytest
from traits.shoots import FRUIT, LEAF, shoot

from petiole.core.errors import CloudError
from petiole.traits import measure
from petiole.traits.appearance import hue

CLOUD = shoot(fruits=1)
CLASSES, IDS = CLOUD.fields["plant_organ"], CLOUD.fields["leaflet_id"]
GREEN, YELLOW, RED, BROWN = (50, 130, 40), (200, 190, 50), (200, 20, 20), (120, 80, 40)
RGB = np.select(
    [IDS[:, None] == 1, CLASSES[:, None] == LEAF, CLASSES[:, None] == FRUIT], [YELLOW, GREEN, RED], BROWN
)


def painted(rgb, **others):
    return CLOUD.with_fields(dict(zip(("red", "green", "blue"), rgb.T, strict=True)) | others)


@pytest.mark.parametrize(("factor", "kind"), [(1, np.uint8), (257, np.uint16), (1 / 255, np.float32)])
def test_colours_at_any_depth(factor, kind):
    tables = measure(
        painted((RGB * factor).astype(kind), NIR=np.full(len(CLOUD), 200 * factor, kind)), up="z"
    )
    leaves = tables.leaves
    assert leaves["red", "green", "blue"].to_numpy() == pytest.approx(
        np.array([YELLOW, *[GREEN] * 3]), abs=0.01
    )
    assert leaves["hue"][:2].to_list() == pytest.approx([56, 113.33], abs=0.01)
    assert leaves["green_index", "ndvi"].row(1) == pytest.approx((170 / 350, 150 / 250), 1e-4)
    assert leaves["yellowed_share"].to_list() == [1, 0, 0, 0]
    assert tables.plants["yellowed_share"][0] == pytest.approx(0.25, abs=0.01)  # Brown stems do not count.
    assert tables.organs["red", "hue"].row(0) == pytest.approx((200, 0), abs=0.01)


def test_points_that_were_never_painted_do_not_darken_a_leaf():
    rgb = RGB * (np.arange(len(RGB)) % 3 > 0)[:, None]
    assert measure(painted(rgb), up="z").leaves["green"][1] == pytest.approx(GREEN[1], abs=0.01)


def test_empty_channels_give_no_columns():
    assert "hue" not in measure(painted(0 * RGB), up="z").plants.columns
    assert "ndvi" not in measure(painted(RGB, nir=np.zeros(len(RGB))), up="z").leaves.columns


def test_hue_is_that_of_hsv():
    rgb = np.random.default_rng(0).random((200, 3))
    assert hue(*rgb.T) == pytest.approx([360 * colorsys.rgb_to_hsv(*colour)[0] for colour in rgb])


def test_the_mean_of_any_field_passes_over_its_gaps():
    heat = np.where(np.arange(len(IDS)) % 5, 20.0 + IDS, np.nan)
    tables = measure(CLOUD.with_fields({"scalar_Heat": heat}), up="z", mean_of=["heat"])
    assert tables.leaves["mean_heat"].to_list() == [21, 22, 23, 24]
    assert tables.organs["mean_heat"].to_list() == [20]
    assert tables.plants["mean_heat"][0] == pytest.approx(np.nanmean(heat[CLASSES > 1]))


@pytest.mark.parametrize(
    ("name", "message"), [("heat", "its fields are plant_organ"), ("tag", "not a number")]
)
def test_a_field_without_a_mean_is_refused(name, message):
    with pytest.raises(CloudError, match=message):
        measure(CLOUD.with_fields({"tag": np.full(len(IDS), "a")}), up="z", mean_of=[name])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_bare_soil_has_no_plant_colour():
    cloud = painted(RGB, heat=np.ones(len(RGB)))[CLASSES == 1]
    assert measure(cloud, up="z", mean_of="heat").plants["flags", "mean_heat"].rows() == [("no_plant", None)]
