import json
from pathlib import Path

import numpy as np
import pytest
from commands import plant, run, scan

import petiole


def scores(*arguments, status=0):
    assert run("evaluate", *arguments, "--json", "scores.json") == status
    return json.loads(Path("scores.json").read_text())


def test_a_fitted_models_own_names_in_its_output_do_not_part_it_from_the_truth():
    cloud = petiole.read(scan("a.ply"))
    fields = {**cloud.fields, "plant_organ": cloud.fields["true_class"]}
    names = {"plant_organ": {1: "pot", 2: "stalk", 3: "leaf"}}
    petiole.write(petiole.Cloud(cloud.xyz, fields, classes=names), "b.ply")
    assert scores("b.ply", "--predicted-field", "plant_organ")["summary"]["classes"]["miou"] == 1


def test_a_model_scores_the_same_as_the_files_that_segment_writes():
    run("segment", scan("a.ply"), "-o", "out")
    model, files = scores("a.ply"), scores("out", "--predicted-field", "plant_organ")
    assert model["summary"] == files["summary"]
    assert (model["format_version"], model["model"]["name"], files["model"]) == (1, "organs", None)
    fields = petiole.read("out/a.ply").fields
    accuracy = np.mean(fields["plant_organ"] == fields["true_class"])
    assert model["summary"]["classes"]["accuracy"] == pytest.approx(accuracy)


def test_classes_are_matched_by_name_and_every_metric_is_printed(capsys):
    truth = plant().fields
    theirs = {"part": truth["true_class"] - 1, "blade": truth["true_instance"] * 3}
    petiole.write(plant().with_fields(theirs), "a.ply")
    fields = ["--predicted-field", "part", "--predicted-instance-field", "blade"]
    summary = scores("a.ply", *fields, "--predicted-classes", "0=soil,1=stem,2=leaf")["summary"]
    assert summary["classes"]["iou"] == {"soil": 1, "stem": 1, "leaf": 1}
    assert set(summary["leaves"].values()) == {1}
    printed = capsys.readouterr().out
    metrics = "IoU stem,mIoU,accuracy,boundaries,precision,recall,F1,coverage,AP50,AP75,R2,MAPE,RMSE"
    assert [name for name in metrics.split(",") if name not in printed] == []


def test_a_public_layout_is_read():
    truth = plant().fields
    label = np.where(truth["true_instance"] > 0, truth["true_instance"] + 1, truth["true_class"] - 1)
    np.savetxt("T01_a.txt", np.column_stack([plant().xyz, label]))
    labels = {name: truth[name] for name in ("true_class", "true_instance")}  # That layout has no colour.
    petiole.write(petiole.Cloud(plant().xyz, labels), "a.ply")
    assert scores("T01_a.txt", "--layout", "pheno4d-tomato")["summary"] == scores("a.ply")["summary"]


def test_a_cloud_without_labels_fails_alone(capsys):
    petiole.write(petiole.Cloud(plant().xyz), "bare.ply")
    saved = scores("bare.ply", scan("a.ply"), status=1)
    assert [cloud["status"] for cloud in saved["clouds"]] == ["failed", "ok"]
    assert saved["summary"]["clouds"] == 1
    assert "bare.ply: the cloud has no field 'true_class'" in capsys.readouterr().err


def test_a_class_that_the_model_lacks_is_named(capsys):
    assert scores(scan("a.ply"), "--classes", "2=stem,3=blade")["summary"]["classes"]["iou"]["blade"] == 0
    assert "'blade' scores 0" in capsys.readouterr().err


def test_json_without_a_name_does_not_replace_the_first_scan(capsys):
    before = scan("a.ply").read_bytes()
    assert run("evaluate", "--json", "a.ply", scan("b.ply")) == 2
    assert "holds no scores" in capsys.readouterr().err
    assert Path("a.ply").read_bytes() == before


def test_a_class_that_goes_unscored_for_want_of_a_name_gets_a_warning(capsys):
    truth = plant().fields["true_class"]
    petiole.write(plant().with_fields({"guess": truth, "from_0": np.where(truth == 1, 0, truth)}), "a.ply")
    scores("a.ply", "--predicted-field", "guess")
    assert not capsys.readouterr().err
    saved = scores("a.ply", "--predicted-field", "guess", "--label-field", "from_0")
    assert saved["clouds"][0]["unlabelled_share"] == pytest.approx(np.mean(truth == 1))
    assert "are not scored" in capsys.readouterr().err


def test_predicted_values_have_the_names_that_their_file_states():
    cloud = plant().with_fields({"plant_organ": 4 - plant().fields["true_class"]})
    names = {"plant_organ": {1: "leaf", 2: "stem", 3: "soil"}}
    petiole.write(petiole.Cloud(cloud.xyz, cloud.fields, classes=names), "a.ply")
    assert scores("a.ply", "--predicted-field", "plant_organ")["summary"]["classes"]["miou"] == 1


@pytest.mark.parametrize("has_classes", [True, False])
def test_plants_are_scored_like_leaves(has_classes, capsys):
    truth = np.repeat([1, 2, 3, -1], 100)
    fields = {
        "plant_organ": np.full(400, 3),
        "plant_id": np.repeat([7, 7, 7, 7, 8, 8, 9, 9], 50),
        "true_plant": truth,
    }
    fields["plant_id"][:20] = 8
    fields |= {"true_class": fields["plant_organ"]} if has_classes else {}
    petiole.write(petiole.Cloud(plant().xyz[:400], fields), "a.ply")
    plants = scores("a.ply", "--predicted-field", "plant_organ")["summary"]["plants"]
    coverage = (80 / 200 + 100 / 180 + 100 / 120) / 3
    assert plants == pytest.approx({"precision": 1, "recall": 2 / 3, "f1": 0.8, "coverage": coverage})
    assert "Plants: precision 1.000" in capsys.readouterr().out


def test_a_folder_with_a_file_for_each_organ_is_its_own_truth():
    classes = plant().fields["true_class"]
    for name, value in (("soil", 1), ("stem", 2), ("leaves", 3)):
        petiole.write(petiole.Cloud(plant().xyz[classes == value]), f"organs/{name}.ply")
    (cloud,) = scores("organs")["clouds"]
    assert cloud["points"] == len(classes) and list(cloud["classes"]["iou"]) == ["soil", "stem", "leaf"]
