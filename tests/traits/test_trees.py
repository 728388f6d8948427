"""The rows of trees and plots."""

import re
from pathlib import Path

import numpy as np
import pytest
from commands import TRUE_LABELS, rows, run, scan
from polars.testing import assert_frame_equal
from scipy.spatial import ConvexHull
from woods import GROUND, LEAF, WOOD, level, numbered, tree, wood

import petiole
from petiole.core.cloud import Cloud
from petiole.core.errors import PetioleError
from petiole.simulation.simple import simple_plant
from petiole.traits import from_labels
from petiole.traits.forest import tally
from petiole.traits.tree_columns import (
    FIELD_TREE_COLUMNS,
    STAND_COLUMNS,
    STEM_COLUMNS,
    TREE_COLUMNS,
    TREE_FLAGS,
)
from petiole.traits.trees import measure_plot


def labelled(cloud, **fields):
    return Cloud(cloud.xyz, {"wood_class": cloud.fields["true_class"], **fields})


def row_of(cloud, units="m", **settings):
    (row,) = petiole.measure(cloud, units, **settings).plants.to_dicts()
    return row


def test_the_hull_of_a_dense_crown_is_that_of_all_its_points():
    xyz, classes = tree(np.random.default_rng(0), 60_000)
    row = row_of(Cloud(xyz, {"wood_class": classes, "plant_id": np.ones(len(xyz), int)}))
    assert row["hull_volume"] == pytest.approx(
        ConvexHull(xyz[xyz[:, 2] <= row["height"] + row["base_z"] + 1e-5]).volume
    )


def test_each_tree_on_a_slope_has_its_foot_sizes_and_shares():
    tables = petiole.measure(numbered(wood(trees=6, slope=0.7)), "m")
    for number, row in enumerate(tables.plants.to_dicts()):
        foot = 7.0 * np.array(divmod(number, 2))
        assert [row[f"base_{axis}"] for axis in "xyz"] == pytest.approx([*foot, level(foot, 0.7)], abs=0.1)
        assert (row["height"], row["crown_base"]) == pytest.approx((10, 4), abs=0.25)
        assert (row["dbh"], row["dbh_residual"]) == pytest.approx((0.4 * 0.87, 0), abs=0.01)
        assert row["dbh_arc"] == 360 and row["lean"] < 1
        assert row["stem_volume"] == pytest.approx(np.pi * 0.2**2 * 10 / 3, rel=0.1)
        assert (row["crown_area"], row["projected_area"]) == pytest.approx([np.pi * 2.5**2] * 2, rel=0.2)
        assert row["crown_volume"] == pytest.approx(np.pi * 2.5**2 * 6 / 3, rel=0.2)
        assert (row["points"], row["points_wood"], row["wood_share"]) == (3000, 1000, pytest.approx(1 / 3))
        assert (row["flags"], row["up"], row["blade_count"]) == ("", "z", None)
    assert number == 5 and tables.plants["points_ground"].sum() == 18_000
    assert tables.leaves.is_empty()
    stem = tables.stems.filter(plant_id=1)
    assert stem["diameter"].to_list() == pytest.approx(list(0.4 - 0.04 * stem["height"]), abs=0.012)
    assert stem.filter("breast")["height"].to_list() == [1.3] and len(stem) > 6


def stem_on_ground(change, slope=0.0):
    """A tree whose (N, 3) points went through `change`, which may drop some, on its ground."""
    xyz, classes = tree(np.random.default_rng(0), 30_000)
    changed = change(np.column_stack([xyz, classes]))
    xy = np.random.default_rng(1).uniform(-4, 9, (20_000, 2))
    points = np.vstack([changed, np.column_stack([xy, slope * xy[:, 0], np.full(len(xy), GROUND)])])
    return Cloud(
        points[:, :3], {"wood_class": points[:, 3].astype(np.uint8), "plant_id": np.ones(len(points), int)}
    )


def test_a_leaning_stem_is_measured_square_to_itself_and_its_height_from_its_foot():
    cos, sin = np.cos(np.radians(35)), np.sin(np.radians(35))
    tilt = np.array([[cos, 0, -sin, 0], [0, 1, 0, 0], [sin, 0, cos, 0], [0, 0, 0, 1]])
    row = row_of(stem_on_ground(lambda points: points @ tilt, slope=-0.4))
    assert row["dbh"] == pytest.approx(0.348, abs=0.005)
    assert row["lean"] == pytest.approx(35, abs=1)
    assert row["height"] == pytest.approx(10 * cos, abs=0.15)


@pytest.mark.parametrize(("seen", "dbh"), [(180, 0.348), (50, None)])
def test_half_a_stem_gives_its_dbh_and_a_sliver_gives_none(seen, dbh):
    def one_side(points):
        return points[
            (np.abs(np.degrees(np.arctan2(points[:, 1], points[:, 0]))) < seen / 2) | (points[:, 3] == LEAF)
        ]

    row = row_of(stem_on_ground(one_side))
    if dbh:
        assert (row["dbh"], row["dbh_arc"]) == (pytest.approx(dbh, abs=0.005), pytest.approx(seen, abs=8))
    else:
        assert (row["dbh"], row["flags"]) == (None, "no_dbh")


def test_twigs_at_breast_height_add_nothing_and_a_hidden_stretch_is_bridged():
    twigs = np.random.default_rng(2).uniform([0.1, -0.5, 1.1, WOOD], [0.9, 0.5, 1.5, WOOD], (300, 4))
    assert row_of(stem_on_ground(lambda points: np.vstack([points, twigs])))["dbh"] == pytest.approx(
        0.348, abs=0.005
    )
    row = row_of(stem_on_ground(lambda points: points[np.abs(points[:, 2] - 1.3) > 0.55]))
    assert (row["dbh"], row["flags"]) == (pytest.approx(0.348, abs=0.01), "interpolated_dbh")


def test_a_log_that_lies_down_the_slope_from_a_butt_is_not_taken_for_the_stem():
    rng = np.random.default_rng(2)
    along, angle = rng.uniform(0.4, 4, 12_000), rng.uniform(0, np.pi, 12_000)
    log = np.column_stack([along, 0.5 + 0.15 * np.cos(angle), 0.9 - 0.6 * along + 0.15 * np.sin(angle)])
    log = np.column_stack([log, np.full(len(log), WOOD)])
    row = row_of(stem_on_ground(lambda points: np.vstack([points, log]), slope=-0.5))
    assert row["dbh"] == pytest.approx(0.348, abs=0.005)
    assert (row["base_x"], row["height"]) == pytest.approx((0, 10), abs=0.1)


def test_a_crown_without_a_stem_stands_under_its_top():
    row = row_of(stem_on_ground(lambda points: points[points[:, 3] == LEAF], slope=0.3))
    assert (row["flags"], row["dbh"], row["lean"], row["stem_volume"]) == ("no_dbh;no_stem", None, None, None)
    assert (row["base_x"], row["height"]) == pytest.approx((0, 10), abs=0.05)


def test_unknown_units_leave_the_dbh_empty_and_the_rest_in_the_files_units():
    cloud = numbered(wood(trees=1))
    row = row_of(Cloud(cloud.xyz * 100, cloud.fields), None)
    assert (row["dbh"], row["flags"]) == (None, "no_units")
    assert row["stem_volume"] == pytest.approx(np.pi * 20**2 * 1000 / 3, rel=0.1)


def test_the_stand_counts_the_trees_within_the_boundary_and_over_the_least_dbh(tmp_path):
    cloud = numbered(wood(trees=6))
    thin = (cloud.fields["plant_id"] == 1) & (cloud.fields["wood_class"] == WOOD)
    cloud.xyz[thin, :2] /= 2
    (tmp_path / "corners.csv").write_text("X;Y\n-3;-3\n8,5;-3\n8,5;10\n-3;10\n")
    tables = petiole.measure(cloud, "m", boundary=tmp_path / "corners.csv", min_dbh=0.2)
    assert tables.plants["in_stand"].to_list() == [False, True, True, True, False, False]
    assert tables.plants["flags"].to_list() == ["", "", "edge", "edge", "outside", "outside"]
    (plot,) = tables.plots.to_dicts()
    hectares = 11.5 * 13 / 10_000
    assert (plot["plants"], plot["stems_per_ha"], plot["flags"]) == (3, pytest.approx(3 / hectares), "")
    assert plot["basal_area_per_ha"] == pytest.approx(3 * np.pi * 0.174**2 / hectares, rel=0.03)
    assert (plot["quadratic_mean_dbh"], plot["dominant_height"]) == pytest.approx((0.348, 10), rel=0.02)
    crowns_within = 3.72 * tables.plants["crown_area"].mean()  # The boundary cuts 14% off two.
    assert plot["cover"] == pytest.approx(crowns_within / 149.5, rel=0.05)
    round_plot = petiole.measure(cloud, "m", boundary=(7, 7, 3)).plots
    assert round_plot.select("plants", "ground_area").row(0) == (1, pytest.approx(9 * np.pi, rel=1e-4))


def test_a_stem_map_is_matched_one_to_one(tmp_path):
    (tmp_path / "map.csv").write_text(
        "tag,x,y,dbh_cm,height\na,0.3,0,33.8,10.5\nb,1,0,12,\nc,7,7,NA,10.5\nd,-1,8,9,4\nfar,90,90,30,20\n"
    )
    tables = petiole.measure(numbered(wood()), "m", boundary="3.5,3.5,7", stem_map=tmp_path / "map.csv")
    assert tables.field_trees.select("tree", "plant_id").rows() == [
        ("a", 1),
        ("b", None),
        ("c", 4),
        ("d", None),
    ]
    (plot,) = tables.plots.to_dicts()
    assert (plot["field_trees"], plot["field_matched"], plot["field_extra"]) == (4, 2, 2)
    assert (plot["dbh_bias"], plot["height_bias"]) == (
        pytest.approx(0.01, abs=0.004),
        pytest.approx(-0.5, abs=0.1),
    )


@pytest.mark.parametrize(
    ("options", "table", "message"),
    [
        ({"min_dbh": 7}, "", "in metres"),
        ({"boundary": "1,2"}, "", "X,Y,RADIUS"),
        ({"boundary": "900,900,5"}, "", "outside this cloud"),
        ({"boundary": "TABLE"}, "x,y\n0,0\n5,5\n5,0\n0,5\n", "in their order"),
        ({"stem_map": "TABLE"}, "x,y,dbh\n0,0,35\n", "dbh_cm"),
        ({"stem_map": "TABLE"}, "east,north\n0,0\n", "columns x and y"),
        ({"stem_map": "TABLE"}, "x,y\n500,500\n", "no tree of"),
    ],
)
def test_rules_that_cannot_be_meant_are_refused(tmp_path, options, table, message):
    (tmp_path / "table.csv").write_text(table)
    options = {name: tmp_path / "table.csv" if value == "TABLE" else value for name, value in options.items()}
    with pytest.raises(PetioleError, match=message):
        petiole.measure(numbered(wood(trees=1)), "m", **options)


def test_a_plot_in_parts_and_piles_on_disk_has_the_tables_of_the_whole(tmp_path, monkeypatch):
    result = from_labels(numbered(wood()))
    whole = petiole.measure(result, "m")
    monkeypatch.setattr(tally, "PILE", 5000)
    parts = [result.take(rows) for rows in np.array_split(np.arange(len(result.labels)), 5)]
    streamed, _ = measure_plot(lambda: parts, len(result.labels), "m", work=tmp_path)
    for name, table in whole.tables().items():
        assert_frame_equal(streamed.tables()[name], table)
    assert not list(tmp_path.iterdir())


def test_trees_without_numbers_are_stood_up_and_parted_first():
    cloud = labelled(wood())
    plants = petiole.measure(Cloud(cloud.xyz[:, [1, 2, 0]], cloud.fields), "m").plants
    assert plants["dbh"].to_list() == pytest.approx([0.348] * 4, abs=0.01)
    assert plants.select("up", "up_source").row(0) == ("y", "found")


def test_a_herb_is_flagged_in_any_units():
    herb = simple_plant()
    fields = {"wood_class": np.full(len(herb), LEAF), "plant_id": np.ones(len(herb), int)}
    assert "not_a_tree" in row_of(Cloud(herb.xyz * 70, fields), None, up="z")["flags"]


def test_a_plant_with_large_leaves_is_a_tree_if_it_is_known_to_be_tall():
    xyz = simple_plant().xyz
    fields = {"wood_class": np.full(len(xyz), LEAF), "plant_id": np.ones(len(xyz), int)}
    maize, palm = (Cloud(xyz * height / np.ptp(xyz[:, 2]), fields) for height in (2.5, 12))
    assert "not_a_tree" in row_of(maize, "m", up="z")["flags"]
    assert "not_a_tree" not in row_of(palm, "m", up="z")["flags"]


def test_units_and_the_up_axis_are_followed():
    cloud = labelled(wood(trees=1))
    lying = Cloud(cloud.xyz[:, [0, 2, 1]] / 0.3048, cloud.fields)
    assert row_of(lying, "ft", up="y")["height"] == pytest.approx(10, abs=0.2)
    assert row_of(lying, None, up="y")["height"] == pytest.approx(10 / 0.3048, rel=0.02)
    assert row_of(cloud, "mm")["flags"].startswith("implausible_size")


def test_a_bird_adds_no_height():
    cloud = wood(trees=1)
    xyz, classes = np.vstack([cloud.xyz, [[1, 0, 14]]]), np.append(cloud.fields["true_class"], LEAF)
    assert row_of(Cloud(xyz, {"wood_class": classes}))["height"] == pytest.approx(10, abs=0.2)


def test_without_ground_the_height_is_from_the_lowest_point():
    cloud = wood(trees=1)
    classes = cloud.fields["true_class"]
    row = row_of(Cloud(cloud.xyz, {"wood_class": np.where(classes == GROUND, 0, WOOD)}))
    assert (row["height"], row["flags"], row["wood_share"]) == (pytest.approx(10, abs=0.1), "no_ground", 1)


def test_bare_ground_has_a_row_that_says_so():
    cloud = wood(trees=1)
    row = row_of(Cloud(cloud.xyz, {"wood_class": np.full(len(cloud), GROUND)}))
    assert (row["plant_id"], row["flags"], row["ground_share"], row["height"]) == (0, "no_plant", 1, None)


def test_numbered_trees_get_a_row_each():
    cloud = wood(trees=2)
    plants = petiole.measure(labelled(cloud, plant_id=np.where(cloud.xyz[:, 1] < 3.5, 4, 9))).plants
    assert plants["plant_id"].to_list() == [4, 9]
    assert plants["height"].to_list() == pytest.approx([10, 10], abs=0.2)
    assert plants["points_ground"].sum() == 6000


def test_labels_of_two_models_in_one_cloud_are_not_chosen_between(tmp_path):
    tree = wood(trees=1)
    petiole.write(labelled(tree, plant_organ=np.full(len(tree), 3, np.uint8)), tmp_path / "a.ply")
    assert run("traits", tmp_path / "a.ply", "-o", tmp_path / "out") != 0
    assert "both plant_organ and wood_class" in rows(tmp_path / "out" / "plants.csv")[0]["error"]
    assert run("traits", tmp_path / "a.ply", "-o", tmp_path / "out", "--label-field", "wood_class") == 0
    assert float(rows(tmp_path / "out" / "plants.csv")[0]["wood_share"]) == pytest.approx(1 / 3)


def test_the_command_takes_wood_class_or_a_class_named_wood_and_herbs_keep_their_columns(tmp_path):
    petiole.write(labelled(wood(trees=1)), tmp_path / "a.ply")
    petiole.write(wood(trees=1), tmp_path / "b.laz")
    out = tmp_path / "out"
    assert run("traits", scan(tmp_path / "herb.ply"), "-o", out, *TRUE_LABELS) == 0
    assert "wood_share" not in rows(out / "plants.csv")[0]
    assert run("traits", tmp_path / "a.ply", "-o", out) == 0
    named = ["--label-field", "true_class", "--classes", "1=wood,2=leaf,3=ground"]
    assert run("traits", tmp_path / "b.laz", "-o", out, *named) == 0
    first, second, herb = rows(out / "plants.csv")
    assert float(first["wood_share"]) == float(second["wood_share"]) == pytest.approx(1 / 3)
    assert herb["wood_share"] == "" and int(herb["blade_count"]) > 0


def test_the_manual_defines_every_column_and_flag_of_trees():
    manual = (Path(__file__).parents[2] / "docs/inventory.md").read_text("utf-8")
    tables = (TREE_COLUMNS, STAND_COLUMNS, STEM_COLUMNS, FIELD_TREE_COLUMNS, TREE_FLAGS)
    assert {name for table in tables for name in table} <= set(re.findall(r"`(\w+)`", manual))
