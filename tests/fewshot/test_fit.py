import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from fewshot.plants import lollipop, tiny_checkpoint, tiny_package
from scipy.spatial.transform import Rotation

import petiole
from petiole.cli import main
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, ModelError, UsageError
from petiole.engine.fitted.boundaries import UNLABELLED
from petiole.fewshot.labelled import LabelledPlant
from petiole.models.few_shot_spec import Method
from petiole.models.package import load_package, save_package
from petiole.simulation.simple import simple_plant

CLASSES = "2=stem,3=leaf,4=boll"


def fit(inputs, classes=CLASSES, *args, **options):
    return petiole.fit(inputs, classes, *args, **{"encoder": tiny_package(), "device": "cpu", **options})


def accuracy(model, cloud, **options):
    return (petiole.segment(cloud, model, **options).labels == cloud.fields["true_class"]).mean()


@pytest.fixture(scope="module")
def fitted():
    return fit([lollipop(0), lollipop(1)])


def test_a_class_of_the_users_own_is_learnt(fitted):
    result = petiole.segment(cloud := lollipop(9), fitted)
    assert (result.labels == cloud.fields["true_class"]).mean() > 0.9
    assert result.mask("boll").sum() == pytest.approx(300, abs=60)


def test_units_position_and_orientation_change_no_label(fitted):
    xyz = lollipop(9).xyz
    moved = 1000 * Rotation.from_euler("xyz", [1, 2, 3]).apply(xyz) + 5e6
    first, second = petiole.segment(xyz, fitted), petiole.segment(moved, fitted)
    assert (first.labels == second.labels).mean() > 0.995
    assert second.voxel == pytest.approx(1000 * first.voxel)


def test_a_given_voxel_is_used_and_reported(fitted):
    assert petiole.segment(lollipop(9), fitted, voxel=0.05).voxel == pytest.approx(0.05)


def test_a_result_is_learnt_with_its_own_labels_and_the_commands_options():
    cloud = lollipop()
    result = petiole.from_labels(cloud, label_field="true_class", up="z")
    swapped = replace(result, labels=np.uint8([0, 1, 3, 2, 4])[result.labels])
    model = fit(swapped, "3=stem,2=leaf,4=boll", search="none", up=np.array([0, 0, 1.0]))
    assert model.spec.few_shot.method == Method(search="none")
    assert (petiole.segment(cloud, model).labels == swapped.labels).mean() > 0.9


def test_fitting_is_repeatable(fitted):
    again = fit([lollipop(0), lollipop(1)])
    assert all(np.array_equal(tensor, again.tensors[name]) for name, tensor in fitted.tensors.items())


def painted(seed):
    """A lollipop whose disc has a diseased half (5), which only its colour shows."""
    cloud = lollipop(seed)
    labels = cloud.fields["true_class"]
    sick = (labels == 3) & (cloud.xyz[:, 1] > 0)
    red, green, blue = np.where(sick[:, None], [200, 60, 30], [40, 160, 50]).astype(np.uint8).T
    return cloud.with_fields({"true_class": labels + 2 * sick, "red": red, "green": green, "blue": blue})


def test_colour_is_used_when_the_labelled_plants_have_it_and_may_be_missing_later():
    model = fit(painted(0), CLASSES + ",5=lesion", encoder=tiny_package(channels=("xyz", "rgb")))
    cloud = painted(9)
    assert model.spec.few_shot.colour
    assert accuracy(model, cloud) > 0.85
    on_disc = np.isin(petiole.segment(cloud.xyz, model).labels, [3, 5])
    assert (on_disc == np.isin(cloud.fields["true_class"], [3, 5])).mean() > 0.9


def test_patches_painted_in_cloudcompare_are_enough(tmp_path):
    cloud = lollipop()
    painted = np.where(cloud.xyz[:, 1] > 0, cloud.fields["true_class"], np.nan).astype(np.float32)
    painted[::7] = 99
    petiole.write(Cloud(cloud.xyz, {"My_labels": painted}), tmp_path / "plant.ply")
    assert accuracy(fit(tmp_path, label_field="my labels"), lollipop(9)) > 0.85


def test_a_folder_of_organs_is_one_labelled_plant_and_a_crop_leaves_points_out(tmp_path):
    cloud = lollipop()
    for name, value in (("stem", 2), ("leaf1", 3), ("fruit1", 4)):
        petiole.write(Cloud(cloud.xyz[cloud.fields["true_class"] == value]), tmp_path / "a" / f"{name}.ply")
    assert accuracy(fit(tmp_path / "a", "2=stem,3=leaf,4=fruit"), lollipop(9)) > 0.85
    with pytest.raises(CloudError, match=r"'fruit' \(4\) has no points"):
        fit(tmp_path / "a", "2=stem,3=leaf,4=fruit", crop="-2,-2,-1,2,2,1.9")


def test_a_labelled_segment_merged_with_its_unlabelled_original_keeps_its_labels():
    xyz = lollipop().xyz
    plant = LabelledPlant.of(Cloud(np.vstack([xyz, xyz[:50]])), np.repeat([UNLABELLED, 1], [len(xyz), 50]))
    assert np.flatnonzero(plant.labels == 1).tolist() == list(range(50))


def test_values_may_share_a_name_and_zero_gets_a_value_that_outputs_can_hold(caplog):
    cloud = lollipop()
    model = fit(Cloud(cloud.xyz, {"plant_organ": cloud.fields["true_class"] - 2}), "0=stem,1=rest,2=rest")
    assert [(label.value, label.name) for label in model.spec.classes] == [(2, "stem"), (1, "rest")]
    assert "'stem' will be written as 2" in caplog.text
    assert (petiole.segment(cloud, model).mask("stem") == (cloud.fields["true_class"] == 2)).mean() > 0.9


def test_a_class_may_be_labelled_on_only_one_plant():
    cloud = lollipop(1)
    leaf_only = cloud.with_fields({"true_class": 3 * (cloud.fields["true_class"] == 3)})
    assert accuracy(fit([lollipop(), leaf_only]), lollipop(9)) > 0.85


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"label_field": "organ"}, CloudError, "cloud 1: .* no field 'organ'; its fields are true_class"),
        ({"inputs": lollipop(field="sf")}, CloudError, "label_field=; its fields are sf"),
        ({"classes": "2=stem,7=flower"}, CloudError, r"'flower' \(7\) has no points; the labels are 2, 3, 4"),
        (
            {"classes": "8=a,9=b"},
            CloudError,
            "no point has a value from classes=; 'true_class' holds 2, 3, 4",
        ),
        ({"classes": "2=stem,3=stem"}, UsageError, "from 2 to 255 classes"),
        ({"inputs": lollipop(points=20)}, CloudError, "too few points"),
        ({"fixed_scale": 0}, UsageError, "fixed_scale=: input should be greater than 0"),
        ({"inputs": []}, UsageError, "nothing to fit"),
        ({"encoder": "resnet"}, UsageError, "encoder= takes .* 'resnet'"),
    ],
)
def test_bad_input_is_named(options, error, message):
    with pytest.raises(error, match=message):
        fit(**{"inputs": lollipop(), **options})


def test_a_trained_model_is_never_replaced(tmp_path):
    save_package(tiny_package(), tmp_path)
    with pytest.raises(UsageError, match="holds a trained model"):
        fit(lollipop(), CLASSES, tmp_path)


def test_a_damaged_head_is_named(fitted, tmp_path):
    saved = save_package(fitted, tmp_path)
    spec = json.loads((saved.path / "model.json").read_text())
    spec["few_shot"]["hidden"] = 8
    (saved.path / "model.json").write_text(json.dumps(spec))
    with pytest.raises(ModelError, match=r"few_shot\.head\.hidden\.weight"):
        load_package(tmp_path)


def test_the_commands_fit_a_model_that_outlives_its_encoder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_package(tiny_package(), "base")
    petiole.write(lollipop(), "labelled/a.laz")
    petiole.write(cloud := lollipop(9), "b.ply")
    assert main(["fit", "labelled", "-o", "my model", "--classes", CLASSES, "--encoder", "base"]) == 0
    assert "2=stem, 3=leaf, 4=boll from 1 cloud" in capsys.readouterr().out
    shutil.rmtree("base")
    assert main(["segment", "b.ply", "-o", "out", "--model", "my model"]) == 0
    assert (petiole.read("out/b.ply").fields["plant_organ"] == cloud.fields["true_class"]).mean() > 0.9
    assert main(["evaluate", "b.ply", "--model", "my model", "--classes", CLASSES, "--json", "s.json"]) == 0
    assert json.loads((tmp_path / "s.json").read_text())["summary"]["classes"]["iou"]["boll"] > 0.7
    assert main(["fit", "labelled", "-o", "other", "--classes", CLASSES, "--fixed-scale", "0"]) == 2


def test_a_model_fitted_on_the_bundled_encoder_numbers_leaves_whatever_their_value():
    support, query = (simple_plant(seed, 3000, soil=False) for seed in (0, 1))
    support = Cloud(support.xyz, {"true_class": 10 * support.fields["true_class"]})
    result = petiole.segment(query, petiole.fit(support, "20=stalk,30=leaf", method=Method(search="none")))
    assert (result.labels == 10 * query.fields["true_class"]).mean() > 0.9
    assert result.instances.max() == pytest.approx(query.fields["true_instance"].max(), abs=2)
    assert not result.instances[result.labels != 30].any()


def test_utonia_is_fitted_warned_of_and_checked(tmp_path, monkeypatch, caplog):
    torch = pytest.importorskip("torch")
    checkpoint, moved = tmp_path / "utonia.pth", tmp_path / "moved.pth"
    torch.save(tiny_checkpoint(), checkpoint)
    monkeypatch.delenv("PETIOLE_UTONIA", raising=False)
    model = fit(lollipop(), encoder=checkpoint, up="z", method=Method(fixed_scale=0.2))
    assert "non-commercial" in caplog.text
    assert model.spec.provenance.licence == "CC-BY-NC-4.0"
    cloud = lollipop(9, 600)
    checkpoint.rename(moved)
    with pytest.raises(ModelError, match="is gone; give its new path in PETIOLE_UTONIA"):
        petiole.segment(cloud, model)
    monkeypatch.setenv("PETIOLE_UTONIA", str(moved))
    assert accuracy(model, cloud, up="z") > 0.8
    torch.save(tiny_checkpoint(seed=1), checkpoint)
    with pytest.raises(ModelError, match="not the Utonia checkpoint that this model was fitted on"):
        petiole.segment(cloud, model)


def test_another_programs_weights_are_never_replaced(tmp_path):
    (tmp_path / "weights.safetensors").write_bytes(b"theirs")
    with pytest.raises(UsageError, match="another program"):
        fit(lollipop(), CLASSES, tmp_path)
