import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from traits import shoots
from traits.analytic import Leaf
from traits.shoots import FRUIT, LEAF, SOIL, STEM, labelled, shoot, taken, together

import petiole
from petiole import Cloud
from petiole.core.errors import CloudError, UsageError
from petiole.core.up import AXES, Up
from petiole.traits import COLUMNS, FLAGS, from_labels, measure
from petiole.traits.columns import COLOUR_COLUMNS
from petiole.traits.tree_columns import TREE_FLAGS

CLOUD = shoot(fruits=2)
ORGANS, IDS = CLOUD.fields["plant_organ"], CLOUD.fields["leaflet_id"]
BLADE_AREA = Leaf(**shoots.BLADE).truth()["area"]

# The columns that each flag may leave empty.
LEAF_ANGLES = "leaf_angle_mean leaf_angle_shares"
EXCUSES = {
    "plants": {
        "too_sparse": "height width hull_volume projected_area digital_biomass",
        "flat": "hull_volume",
        "no_stem": "stem_length stem_diameter internode_lengths internode_mean"
        " branch_count branch_angles branch_angle_mean",
        "no_diameter": "stem_diameter",
        "no_internodes": "internode_lengths internode_mean",
        "no_leaves": LEAF_ANGLES,
        "unmeasured_leaves": f"leaf_area digital_biomass {LEAF_ANGLES}",
    },
    "leaves": {
        "too_sparse": "area length width curvature inclination surface_inclination elevation azimuth"
        " completeness",
        "no_joint": "joint_x joint_y joint_z joint_height joint_angle rank petiole_length",
    },
    "organs": {"flat": "volume"},
}


def plant_of(cloud, units=None):
    return measure(cloud, units, up="z").plants.row(0, named=True)


def flags(row):
    return set(row["flags"].split(";")) - {""}


@pytest.fixture(scope="module")
def tables():
    return measure(CLOUD, up="z")


def test_a_plant_of_known_shape(tables):
    plant = tables.plants.row(0, named=True)
    assert plant["height"] == pytest.approx(CLOUD.xyz[:, 2].max(), abs=1)  # Not from the pot's rim or foot.
    assert plant["leaf_area"] == pytest.approx(4 * BLADE_AREA, 0.03)
    assert plant["stem_length"] == pytest.approx(shoots.NODES[-1], 0.03)
    assert plant["stem_diameter"] == pytest.approx(2 * shoots.RADIUS, 0.03)
    internodes = [float(length) for length in plant["internode_lengths"].split(";")]
    assert internodes == pytest.approx(np.diff(shoots.NODES), abs=4)
    assert (plant["blade_count"], plant["whole_leaf_count"], plant["fruit_count"]) == (4, 4, 2)
    assert [plant[f"points_{name}"] for name in ("soil", "stem", "leaf", "fruit")] == list(
        np.bincount(ORGANS)[1:]
    )
    assert plant["digital_biomass"] == pytest.approx(CLOUD.xyz[:, 2].max() * 4 * BLADE_AREA, 0.03)
    assert plant["branch_count"] == 0
    assert not flags(plant)


def test_leaves_of_known_place_and_posture(tables):
    leaves = tables.leaves
    assert leaves["rank"].to_list() == [1, 2, 3, 4]
    assert leaves["azimuth"].to_list() == pytest.approx(shoots.AZIMUTHS, abs=3)
    assert leaves["elevation"].to_list() == pytest.approx([shoots.PITCH - 12.5] * 4, abs=2)
    assert leaves["joint_height"].to_list() == pytest.approx(shoots.NODES, abs=4)
    assert leaves["joint_angle"].to_list() == pytest.approx([90 - shoots.PITCH] * 4, abs=6)
    inside_stem = shoots.RADIUS / np.cos(np.radians(shoots.PITCH))
    assert leaves["petiole_length"].to_list() == pytest.approx([shoots.PETIOLE - inside_stem] * 4, abs=3)
    assert leaves["curvature"].to_list() == pytest.approx([shoots.BLADE["bend"]] * 4, abs=3)
    centroids = [CLOUD.xyz[leaflet == IDS].mean(axis=0) for leaflet in leaves["leaflet_id"]]
    assert leaves["centroid_x", "centroid_y", "centroid_z"].to_numpy() == pytest.approx(
        np.array(centroids), abs=2
    )


def test_the_canopy_of_a_box_with_a_lid():
    xyz = np.random.default_rng(0).random((12_000, 3)) * (40, 30, 1)
    xyz[:, 2] = 20 * (xyz[:, 2] > 0.5)
    plant = plant_of(labelled([(xyz, LEAF, 0)]))
    measured = [plant[name] for name in ("width", "hull_volume", "projected_area", "height")]
    assert measured == pytest.approx([50, 24_000, 1_200, 20], 0.03)


def test_leaflets_belong_to_their_compound_leaf():
    leaves = measure(shoot(trifoliate=True), up="z").leaves
    assert leaves["whole_leaf_id"].to_list() == leaves["rank"].to_list() == list(np.repeat([1, 2, 3, 4], 3))
    assert leaves["joint_height"].to_list() == pytest.approx(np.repeat(shoots.NODES, 3), abs=5)
    to_first_leaflets = 2 * shoots.PETIOLE - 20 - shoots.RADIUS / np.cos(np.radians(shoots.PITCH))
    assert leaves["petiole_length"].to_list() == pytest.approx([to_first_leaflets] * 12, abs=6)


def test_a_stem_seen_from_one_side_keeps_its_diameter():
    half = taken(CLOUD, (ORGANS != STEM) | (CLOUD.xyz[:, 0] > 0))
    assert plant_of(half)["stem_diameter"] == pytest.approx(2 * shoots.RADIUS, 0.05)


def test_dust_in_the_air_adds_no_height(tables):
    dust = np.random.default_rng(0).normal((0, 0, 500), 30, (8, 3))
    dusty = together([CLOUD, labelled([(dust, STEM, 0)])], [0, 0])
    assert plant_of(dusty)["height"] == pytest.approx(tables.plants["height"][0], 0.01)


@pytest.mark.parametrize("axis", AXES)
def test_any_axis_may_be_up_and_positions_stay_in_the_files_coordinates(tables, axis):
    frame, origin = Up.given(axis).frame, np.array([5e5, 5e6, 100])
    turned = measure(replace(CLOUD, xyz=CLOUD.xyz @ frame + origin), up=axis)
    for column in ("area", "inclination", "azimuth", "height", "joint_height"):
        assert turned.leaves[column].to_list() == pytest.approx(tables.leaves[column].to_list(), 0.01)
    joints = [table.leaves["joint_x", "joint_y", "joint_z"].to_numpy() for table in (tables, turned)]
    assert joints[1] == pytest.approx(joints[0] @ frame + origin, abs=1)
    assert turned.plants["up", "up_source"].row(0) == (axis, "given")


def test_sizes_are_metric_only_when_the_units_are_stated(tables):
    plain = tables.plants.row(0, named=True)
    assert plain["unit"] == "file"
    for plant in (
        plant_of(CLOUD, "mm"),
        plant_of(replace(CLOUD, unit="mm")),
        plant_of(replace(CLOUD, unit="m"), "mm"),
    ):
        assert (plant["unit"], flags(plant)) == ("m", set())
        for column, power in (("height", 1), ("leaf_area", 2), ("hull_volume", 3)):
            assert plant[column] == pytest.approx(plain[column] / 1000**power, 1e-3)


@pytest.mark.parametrize(("scale", "units"), [(1, "m"), (1e-3, "mm")])
def test_implausible_units_are_flagged(scale, units):
    assert "implausible_size" in flags(plant_of(replace(CLOUD, xyz=CLOUD.xyz * scale), units))


def test_unknown_units_are_refused():
    with pytest.raises(UsageError, match="inch"):
        measure(CLOUD, "inch", up="z")


def test_a_blade_of_a_few_points_is_empty_and_flagged():
    result = measure(taken(CLOUD, (IDS != 2) | (np.cumsum(IDS == 2) <= 5)), up="z")
    leaf, plant = result.leaves.row(1, named=True), result.plants.row(0, named=True)
    assert (leaf["area"], leaf["length"], leaf["inclination"], leaf["points"]) == (None, None, None, 5)
    assert "too_sparse" in flags(leaf)
    assert "unmeasured_leaves" in flags(plant)
    assert plant["leaf_area"] == pytest.approx(3 * BLADE_AREA, 0.03)


def test_a_blade_with_its_middle_hidden_is_incomplete():
    hidden = (IDS == 1) & (np.linalg.norm(CLOUD.xyz - CLOUD.xyz[IDS == 1].mean(axis=0), axis=1) < 15)
    assert measure(taken(CLOUD, ~hidden), up="z").leaves["flags"].to_list() == ["incomplete", "", "", ""]


def test_leaves_without_stem_or_soil_have_no_stem_traits():
    result = measure(taken(CLOUD, ORGANS == LEAF), up="z")
    plant = result.plants.row(0, named=True)
    assert (plant["stem_length"], plant["stem_diameter"], plant["internode_lengths"]) == (None, None, None)
    assert flags(plant) == {"no_stem", "no_soil"}
    assert result.leaves["rank", "joint_angle", "flags"].unique().rows() == [(None, None, "no_joint")]


def test_leaves_without_ids_are_not_counted_as_none():
    plant = plant_of(Cloud(CLOUD.xyz, {"plant_organ": ORGANS}))
    assert (plant["leaf_area"], plant["blade_count"], plant["whole_leaf_count"]) == (None, None, None)
    assert "unnumbered_leaves" in flags(plant)


def test_bare_soil_gives_one_flagged_row():
    result = measure(taken(CLOUD, ORGANS == SOIL), up="z")
    assert result.plants["plant_id", "height", "flags"].rows() == [(0, None, "no_plant")]
    assert result.leaves.is_empty()


def test_each_plant_of_a_file_has_a_row_and_a_share_of_the_soil():
    small = shoot(1)
    cloud = together([CLOUD, replace(small, xyz=small.xyz / 2)], [(0, 0, 0), (400, 0, -20)])
    plants = measure(cloud, up="z").plants
    assert plants["leaf_area"].to_list() == pytest.approx([4 * BLADE_AREA, BLADE_AREA], 0.03)
    assert plants["height"][1] == pytest.approx(small.xyz[:, 2].max() / 2, abs=1)
    assert plants["points_soil"].sum() == (cloud.fields["plant_organ"] == SOIL).sum()


def test_doubt_rises_as_confidence_falls():
    rows = [plant_of(CLOUD.with_fields({"label_confidence": np.full(len(CLOUD), c)})) for c in (1, 0.9, 0.6)]
    assert pytest.approx(rows[0]["doubt"], abs=1e-6) == 0
    assert 0 < rows[1]["doubt"] < rows[2]["doubt"] < 1
    assert ["low_confidence" in flags(row) for row in rows] == [False, False, True]


def test_a_saved_result_measures_the_same(tables, tmp_path):
    petiole.write(from_labels(CLOUD, up="z").to_cloud(), tmp_path / "plant.ply")
    assert petiole.measure(tmp_path / "plant.ply", up="z").leaves.equals(tables.leaves)


def test_classes_are_found_by_name(tables):
    cloud = Cloud(CLOUD.xyz, {"organ": np.array([9, 0, 300, -1, 4])[ORGANS], "leaf": IDS})
    names = {0: "soil", 300: "stem", -1: "leaf", 4: "boll"}
    plant = measure(
        from_labels(cloud, label_field="organ", instance_field="leaf", classes=names, up="z")
    ).plants
    assert plant["boll_count"][0] == 2
    assert plant["leaf_area"][0] == tables.plants["leaf_area"][0]
    assert plant["points_boll", "fruit_count", "flags"].row(0) == (
        (ORGANS == FRUIT).sum(),
        None,
        "no_fruit_class",
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "no field 'plant_organ'"),
        ({"plant_organ": ORGANS / 3}, "not whole"),
        ({"plant_organ": ORGANS + 9}, "--classes"),
    ],
)
def test_unusable_labels_name_the_cause(fields, message):
    with pytest.raises(CloudError, match=message):
        measure(Cloud(CLOUD.xyz, fields), up="z")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=40)
@given(
    st.integers(0, 10_000), st.integers(2, 600), st.sampled_from(["plant", "noise", "plane", "line", "grid"])
)
def test_any_labels_give_finite_traits_or_the_flag_that_explains_each_gap(seed, count, shape):
    rng = np.random.default_rng(seed)
    cloud = taken(CLOUD, rng.choice(len(CLOUD), count))
    noise = rng.normal(size=(count, 3))
    xyz = {
        "plant": cloud.xyz,
        "noise": noise,
        "plane": noise * (1, 1, 0),
        "line": noise * (0, 0, 1),
        "grid": np.argwhere(np.ones((10, 10, 10))).astype(float)[rng.permutation(1000)[:count]],
    }[shape]
    xyz[0] = np.nan
    result = measure(replace(cloud, xyz=xyz), up="z")
    for kind, excuses in EXCUSES.items():
        table = result.tables()[kind]
        assert all(table[name].is_finite().all() for name in table.select(pl.col(pl.Float64)).columns)
        for row in table.to_dicts():
            assert flags(row) <= FLAGS.keys()
            excused = {"confidence", "voxel"}.union(*(excuses.get(flag, "").split() for flag in flags(row)))
            if row.get("branch_count") == 0:
                excused |= {"branch_angles", "branch_angle_mean"}
            empty = {name for name, value in row.items() if value is None}
            assert empty <= excused or "no_plant" in flags(row), flags(row)
            assert all((row.get(name) or 0) >= 0 for name in ("area", "length", "width", "stem_length"))


def test_the_manual_defines_every_column_and_flag():
    manual = (Path(__file__).parents[2] / "docs/traits.md").read_text("utf-8")
    columns = {name for table in ("plants", "leaves", "organs", "plots") for name in COLUMNS[table]}
    assert {*columns, *COLOUR_COLUMNS, *FLAGS.keys() - TREE_FLAGS.keys()} <= set(
        re.findall(r"`(\w+)`", manual)
    )


def test_a_plant_id_that_is_text_is_not_taken_for_a_label(tables):
    named = CLOUD.with_fields({"plant_id": np.full(len(CLOUD), "P01")})
    assert measure(from_labels(named, up="z")).leaves.equals(tables.leaves)


def test_a_doubtful_parting_is_flagged_on_its_plant_and_on_the_plot():
    result = from_labels(together([CLOUD, CLOUD], [(0, 0, 0), (400, 0, 0)]), up="z")
    tables = measure(replace(result, unsure_plants=frozenset({2})))
    assert tables.plants["flags"].to_list() == ["", "unsure_parting"]
    assert tables.plots["flags"][0] == "unsure_parting"


def test_sizes_are_true_where_the_axes_have_unlike_units(tables):
    stretch = (1.0, 1.0, 0.3048)
    stretched = measure(replace(CLOUD, xyz=CLOUD.xyz / stretch, stretch=stretch), up="z")
    assert stretched.leaves["area"].to_list() == pytest.approx(tables.leaves["area"].to_list(), 0.01)
    assert stretched.leaves["centroid_z"].to_numpy() == pytest.approx(
        tables.leaves["centroid_z"] / 0.3048, 0.01
    )


def test_rounded_coordinates_are_flagged_and_add_no_area():
    rng = np.random.default_rng(0)
    blades = [
        Leaf(**shoots.BLADE, azimuth=70 * n).sample(2000, seed=n) + 100 * rng.random(3) for n in range(4)
    ]
    cloud = labelled([(xyz, LEAF, n) for n, xyz in enumerate(blades, 1)]).with_fields(
        {"plant_id": np.ones(8000)}
    )
    cloud.xyz[:, :2] = 5 * np.rint(cloud.xyz[:, :2] / 5)
    plant = plant_of(cloud)
    assert plant["leaf_area"] == pytest.approx(4 * BLADE_AREA, 0.04)
    assert "rounded" in flags(plant)


def test_points_without_labels_are_refused_with_what_is_taken():
    with pytest.raises(UsageError, match="labelled cloud or file, not a ndarray"):
        measure(np.zeros((50, 3)))
