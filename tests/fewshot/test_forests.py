"""``fit`` and ``evaluate`` with a model of trees."""

import json

import numpy as np
import pytest
from commands import run

import petiole
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, UsageError
from petiole.models.few_shot_spec import Method

WOOD, LEAF, GROUND, EITHER = 1, 2, 3, 5


def tree(seed=0, ground=True):
    """A 10 m trunk under a ball of foliage, on sloping ground."""
    rng = np.random.default_rng(seed)
    turn, heights = rng.uniform(0, 2 * np.pi, 1500), rng.uniform(0, 7, 1500)
    trunk = np.column_stack([0.2 * np.cos(turn), 0.2 * np.sin(turn), heights])
    crown = rng.normal((0, 0, 8), 0.8, (2000, 3))
    floor = rng.uniform(-4, 4, (3000 * ground, 2)) @ [[1, 0, 0.15], [0, 1, 0]]
    labels = np.repeat([WOOD, LEAF, GROUND], [len(trunk), len(crown), len(floor)])
    xyz = np.vstack([trunk, crown, floor])
    return Cloud(xyz + rng.normal(0, 0.003, xyz.shape), {"true_class": labels.astype(np.uint8)})


def relabelled(cloud, values):
    return cloud.with_fields({"true_class": np.array(values, np.uint8)[cloud.fields["true_class"]]})


def test_a_fitted_model_writes_wood_class_with_the_user_s_values_and_finds_the_ground(tmp_path):
    values = [0, 20, 10, 30]
    petiole.write(relabelled(tree(), values), tmp_path / "labelled.laz")
    other = relabelled(tree(1), values)
    petiole.write(Cloud(other.xyz[:, [1, 2, 0]] * 100), tmp_path / "y-up-cm.ply")
    model, classes = tmp_path / "forest", "30=ground,10=leaf,20=wood"
    assert run("fit", tmp_path / "labelled.laz", "-o", model, "--classes", classes, "--encoder", "wood") == 0
    assert run("segment", tmp_path / "y-up-cm.ply", "-o", tmp_path / "out", "--model", model, "--up=y") == 0
    labels = petiole.read(tmp_path / "out/y-up-cm.ply").fields["wood_class"]
    for value in values[1:]:
        assert np.mean(labels[other.fields["true_class"] == value] == value) > 0.9


def test_classes_that_the_network_lacks_are_learnt_and_the_ground_takes_a_free_value():
    model = petiole.fit(relabelled(tree(ground=False), [0, 3, 4]), "3=bole,4=crown", encoder="wood")
    assert {label.name: label.value for label in model.spec.classes} == {"bole": 3, "crown": 4, "ground": 5}
    other = relabelled(tree(1), [0, 3, 4, 5])
    assert np.mean(petiole.segment(other, model).labels == other.fields["true_class"]) > 0.95


def test_labels_overrule_what_the_network_knows():
    model = petiole.fit(tree(ground=False), "1=leaf,2=wood", encoder="wood")
    other = tree(1, ground=False)
    assert np.mean(petiole.segment(other, model).labels == other.fields["true_class"]) > 0.9


def test_what_cannot_be_fitted_is_refused():
    with pytest.raises(UsageError, match="two classes beside the ground"):
        petiole.fit(tree(), "1=wood,3=ground", encoder="wood")
    with pytest.raises(UsageError, match="are for plants"):
        petiole.fit(tree(), "1=wood,2=leaf", encoder="wood", method=Method(search="full"))
    with pytest.raises(CloudError, match="name it ground"):
        petiole.fit(tree(), "1=wood,2=leaf,3=soil", encoder="wood")


def test_evaluate_reads_the_classes_of_trees_and_leaves_out_wood_or_leaf(tmp_path, capsys):
    cloud = tree()
    cloud.fields["true_class"][1500:2500] = EITHER
    petiole.write(cloud, tmp_path / "a.laz")
    run("segment", tmp_path / "a.laz", "-o", tmp_path / "out", "--model", "wood")
    capsys.readouterr()
    results = []
    for source in (
        [tmp_path / "a.laz", "--model", "wood"],
        [tmp_path / "out", "--predicted-field", "wood_class"],
    ):
        assert run("evaluate", *source, "--json", tmp_path / "scores.json") == 0
        results.append(json.loads((tmp_path / "scores.json").read_text())["clouds"][0])
    assert results[0]["classes"] == results[1]["classes"] and "warning" not in capsys.readouterr().err.lower()
    assert list(results[0]["classes"]["iou"]) == ["wood", "leaf", "ground"]
    assert (results[0]["points"], results[0]["unlabelled_share"]) == (len(cloud) - 1000, 0)
    assert results[0]["classes"]["iou"]["ground"] > 0.9


def test_a_fitted_model_gives_the_same_labels_in_tiles(tmp_path, monkeypatch):
    petiole.fit(tree(ground=False), "1=leaf,2=wood", tmp_path / "swapped", encoder="wood")
    trees = [tree(seed).xyz + np.array([8, 0, 1.2]) * seed for seed in range(3)]
    petiole.write(Cloud(np.vstack(trees)), tmp_path / "plot.laz")
    whole = petiole.segment(tmp_path / "plot.laz", tmp_path / "swapped").labels
    monkeypatch.setattr("petiole.batch.plots.MOST_IN_MEMORY", 1000)
    assert run("segment", tmp_path / "plot.laz", "-o", tmp_path / "out", "--model", tmp_path / "swapped") == 0
    tiled = petiole.read(tmp_path / "out/plot.laz").fields["wood_class"]
    assert np.mean(tiled == whole) > 0.99 and set(tiled) == {WOOD, LEAF, GROUND}
