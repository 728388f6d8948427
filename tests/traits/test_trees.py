"""The rows of trees and plots."""

import numpy as np
import pytest
from commands import TRUE_LABELS, rows, run, scan
from woods import GROUND, LEAF, WOOD, wood

import petiole
from petiole.core.cloud import Cloud


def labelled(cloud, **fields):
    return Cloud(cloud.xyz, {"wood_class": cloud.fields["true_class"], **fields})


def row_of(cloud, units="m", **settings):
    (row,) = petiole.measure(cloud, units, **settings).plants.to_dicts()
    return row


def test_a_plot_on_a_slope_has_the_height_of_its_trees_and_its_shares():
    tables = petiole.measure(labelled(wood(trees=6, slope=0.7)), "m")
    (row,) = tables.plants.to_dicts()
    assert row["height"] == pytest.approx(10, abs=0.2)
    assert (row["points"], row["points_wood"], row["points_ground"]) == (18_000, 6000, 18_000)
    assert [row[f"{name}_share"] for name in ("wood", "leaf", "ground")] == pytest.approx(
        [1 / 3, 2 / 3, 1 / 2]
    )
    assert row["projected_area"] == pytest.approx(6 * np.pi * 2.5**2, rel=0.2)
    assert (row["flags"], row["up"], row["blade_count"], row["stem_length"]) == ("", "z", None, None)
    assert tables.leaves.is_empty()


def test_units_and_the_up_axis_are_followed():
    cloud = labelled(wood(trees=1))
    lying = Cloud(cloud.xyz[:, [0, 2, 1]] / 0.3048, cloud.fields)
    assert row_of(lying, "ft", up="y")["height"] == pytest.approx(10, abs=0.2)
    assert row_of(lying, None, up="y")["height"] == pytest.approx(10 / 0.3048, rel=0.02)
    assert row_of(cloud, "mm")["flags"] == "implausible_size"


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
