"""A user's fields survive a run, and an earlier run's do not pile up."""

from dataclasses import replace

import numpy as np
import pytest
from io_support import labelled, plant

from petiole.core.classes import TREE_CLASSES, make_classes
from petiole.io import read, write

OUTPUTS = ["plant_organ", "leaflet_id", "label_confidence", "plant_id", "fruit_id"]
POTS = np.arange(50, dtype="i4") + 100


@pytest.mark.parametrize("suffix", [".ply", ".laz", ".txt", ".csv"])
@pytest.mark.parametrize("names", [OUTPUTS, ["plant_id"], ["Plant_ID", "plant_organ"]])
def test_own_fields_survive_any_number_of_runs(tmp_path, names, suffix):
    write(plant().with_fields(dict.fromkeys(names, POTS)), path := tmp_path / f"a{suffix}")
    for _ in range(2):
        write(labelled(read(path)), path)
        fields = read(path).fields
        assert set(fields) == {*plant().fields, *OUTPUTS, *(f"input_{name}" for name in names)}
        assert all(np.array_equal(fields[f"input_{name}"], POTS) for name in names)
        assert (fields["plant_id"] == 1).all() and (fields["plant_organ"] == 3).all()


def test_an_output_that_another_program_saved_is_still_an_earlier_run():
    output = labelled(plant()).to_cloud()
    resaved = {f"scalar_{name}": values.astype("f4") for name, values in output.fields.items()}
    again = labelled(replace(output, fields=resaved)).to_cloud()
    assert list(again.fields) == [*(f"scalar_{name}" for name in plant().fields), *OUTPUTS]


def test_the_tree_ids_beside_wood_labels_without_ids_are_the_users():
    confidence = np.full(50, 0.5, "f4")
    cloud = plant().with_fields({"plant_id": POTS, "wood_class": POTS % 2, "label_confidence": confidence})
    fields = labelled(cloud, field="wood_class", classes=TREE_CLASSES, ids={}).to_cloud().fields
    assert list(fields) == [*plant().fields, "input_plant_id", "wood_class", "label_confidence", "plant_id"]


def test_the_ids_of_a_users_class_are_an_output_too():
    cotton = make_classes({2: "stem", 3: "boll"})
    first = (
        labelled(plant().with_fields({"boll_id": POTS}), classes=cotton).with_ids(boll_id=POTS % 3).to_cloud()
    )
    assert np.array_equal(first.fields["input_boll_id"], POTS)
    assert list(labelled(first).to_cloud().fields) == [*plant().fields, "input_boll_id", *OUTPUTS]
