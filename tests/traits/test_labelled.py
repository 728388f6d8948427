"""Labels that were made elsewhere."""

from pathlib import Path

import laspy
import numpy as np
import pytest
from commands import plant

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.io import read, write
from petiole.io.inputs import find_inputs
from petiole.traits import from_labels

PLANT = plant()
CLASSES, LEAVES = PLANT.fields["true_class"], PLANT.fields["true_instance"]
ONE_COLUMN = np.where(LEAVES > 0, LEAVES + 1, CLASSES - 1)


def labelled(**fields):
    return Cloud(PLANT.xyz, {"plant_organ": CLASSES, "leaflet_id": LEAVES, **fields})


def test_a_layout_gives_classes_and_leaves_from_one_column():
    result = from_labels(Cloud(PLANT.xyz, {"column_4": ONE_COLUMN}), layout="pheno4d-tomato", up="z")
    assert np.array_equal(result.labels, CLASSES) and np.array_equal(result.instances, LEAVES)
    assert list(result.cloud.fields) == ["column_4"]


def test_values_that_have_no_class_are_named():
    told, names = [], {0: "soil", 1: "stem", 2: "leaf"}
    from_labels(labelled(part=ONE_COLUMN), label_field="part", classes=names, up="z", on_unlisted=told.append)
    assert len(told) == 1 and f"{(ONE_COLUMN > 2).sum():,} of" in told[0] and "'part': 3, 4" in told[0]
    from_labels(labelled(plant_organ=CLASSES * (CLASSES > 1)), up="z", on_unlisted=told.append)
    assert len(told) == 1


@pytest.mark.parametrize(("value", "confidence"), [(0.5, 0.5), (85, np.nan), (-1, np.nan), ("high", np.nan)])
def test_a_confidence_lies_between_0_and_1(value, confidence):
    result = from_labels(labelled(label_confidence=np.full(len(PLANT), value)), up="z")
    np.testing.assert_array_equal(result.confidence, confidence)


def test_the_ids_of_a_users_class_are_kept():
    result = from_labels(
        labelled(scalar_boll_id=LEAVES * 2.0), classes={1: "pot", 2: "stem", 3: "boll"}, up="z"
    )
    assert np.array_equal(result.ids["boll_id"], 2 * LEAVES) and not result.plant_ids[CLASSES == 1].any()


def test_what_is_in_no_tree_stays_so():
    ids = np.arange(len(PLANT)) % 3
    result = from_labels(Cloud(PLANT.xyz, {"wood_class": np.ones(len(PLANT)), "plant_id": ids}), up="z")
    assert np.array_equal(result.plant_ids, ids)


def test_a_noise_class_that_the_user_names_is_a_label(tmp_path):
    las = laspy.LasData(laspy.LasHeader(point_format=6))
    las.header.scales = [1e-5] * 3
    las.xyz, las.classification = PLANT.xyz, CLASSES + 4
    las.write(tmp_path / "a.las")
    names = {5: "soil", 6: "stem", 7: "leaf"}
    result = from_labels(read(tmp_path / "a.las"), label_field="classification", classes=names, up="z")
    assert np.array_equal(result.mask("leaf"), CLASSES == 3)


@pytest.mark.parametrize(
    ("rounded", "cause"),
    [
        (lambda xyz: (15 * xyz + [476_000, 5_429_000, 0]).astype("f4"), "y has only .* 32-bit floats"),
        (lambda xyz: (xyz / 5 + [0, 5_429_000, 0]).astype("f4"), "y has only 1 distinct value:"),
        (lambda xyz: (xyz / 7).round(2), "more decimals"),
    ],
)
def test_a_plant_that_is_lost_in_rounding_is_refused(rounded, cause):
    one_metre = (PLANT.xyz - PLANT.xyz.mean(axis=0)) / np.ptp(PLANT.xyz, axis=0).max()
    with pytest.raises(CloudError, match=cause):
        from_labels(Cloud(rounded(one_metre), labelled().fields), up="z")
    assert from_labels(Cloud((one_metre + 40_000).astype("f4"), labelled().fields), up="z").labels.all()


def organ_folder(folder, name="{}.ply"):
    organs = {"Soil": CLASSES == 1, "stem": CLASSES == 2} | {
        f"leaf{i}": i == LEAVES for i in set(LEAVES) - {0}
    }
    for organ, points in organs.items():
        write(Cloud(PLANT.xyz)[points], folder / name.format(organ))


@pytest.mark.parametrize("name", ["{}.ply", "Pot3_{}.txt", "{} - Cloud.laz"])
def test_a_folder_with_a_file_for_each_organ_is_one_plant(tmp_path, name):
    organ_folder(tmp_path / "day1" / "a", name)
    (found,) = find_inputs([tmp_path], organ_folders=True)
    assert (
        found.relative == Path("day1/a")
        and find_inputs([found.path], organ_folders=True)[0].relative.name == "a"
    )
    result = from_labels(read(found.path), up="z")
    assert np.array_equal(np.bincount(result.labels), np.bincount(CLASSES))
    assert np.array_equal(np.bincount(result.instances), np.bincount(LEAVES))


@pytest.mark.parametrize(
    "names",
    [["pot1", "pot2"], ["leaf_day1", "leaf_day2"], ["a_stem", "a_leaf1", "b_leaf2"], ["leaf1", "whole"]],
)
def test_other_folders_are_not(tmp_path, names):
    for name in names:
        write(Cloud(np.eye(3)), tmp_path / f"{name}.ply")
    assert len(find_inputs([tmp_path], organ_folders=True)) == len(names)


def test_nor_is_one_of_labelled_scans(tmp_path):
    for name in ("leaf1.ply", "leaf2.ply"):
        write(labelled(), tmp_path / name)
    assert len(find_inputs([tmp_path], organ_folders=True)) == 2
