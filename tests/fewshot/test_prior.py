from dataclasses import replace

import numpy as np
import pytest

import petiole
from petiole.evaluation.metrics import leaf_scores
from petiole.fewshot.head_training import cross_entropy, emphasis, gradients
from petiole.fewshot.priors import lacks_ground, prior_of
from petiole.models.few_shot_spec import Method
from petiole.nets.fitted_head import FittedHead
from petiole.nets.numpy_ops import Linear
from petiole.simulation import simple_plant
from petiole.simulation.herbs import herb
from petiole.simulation.parts import Organ, Surface
from petiole.simulation.simple import _HABIT

KNOWN = ("soil", "stem", "leaf", "fruit")


def with_petioles_as_leaf(seed):
    """A plant, labelled by someone for whom only the main axis is stem; and its petioles."""
    rng = np.random.default_rng(seed)
    parts = herb(rng, _HABIT)
    surface = Surface(parts)
    xyz, faces = surface.sample(rng, 6000, np.ones(len(surface.owner)))
    is_stem = np.array([part.organ == Organ.STEM for part in parts])[surface.owner[faces]]
    petioles = is_stem & np.array([part.compound > 0 for part in parts])[surface.owner[faces]]
    labels = np.where(is_stem & ~petioles, 2, 3)
    return petiole.Cloud(xyz + rng.normal(0, 1e-4, xyz.shape), {"true_class": labels}), petioles


def test_the_users_labels_overrule_what_the_network_knows():
    model = petiole.fit([with_petioles_as_leaf(seed)[0] for seed in (0, 1)], {2: "stem", 3: "leaf"})
    plant, petioles = with_petioles_as_leaf(2)
    assert petiole.segment(plant).mask("leaf")[petioles].mean() < 0.3
    fitted = petiole.segment(plant, model)
    assert fitted.mask("leaf")[petioles].mean() > 0.7
    assert fitted.mask("stem")[plant.fields["true_class"] == 2].mean() > 0.9


def test_only_frequent_corrections_of_a_sure_network_count_extra():
    labels, sure = np.repeat([0, 1], [70, 30]), np.tile([9.0, 0.0], (100, 1))
    weights = emphasis(np.append(labels, 1), np.vstack([sure, [0.0, 9.0]]))
    assert weights[99] > weights[0] > weights[100] == 1
    assert (emphasis(labels[:73], sure[:73]) == 1).all()
    assert (emphasis(labels, sure / 9) == 1).all() and (emphasis(labels, 0 * sure) == 1).all()


def test_an_unknown_class_starts_as_what_the_network_takes_it_for_and_the_others_keep_their_logits():
    logits = np.float32([[0, 9, 0, 0], [0, 0, 9, 0], [0, 0, 0, 9], [0, 0, 9, 0]])
    features = np.hstack([np.ones((4, 2), np.float32), logits])
    prior = prior_of(KNOWN, ["Stem", "leaf", "boll", "pot"], features, np.arange(4))
    assert not prior[:2].any()
    assert prior[2:] == pytest.approx(np.eye(4)[:, [1, 2, 3, 0]], abs=1e-3)


@pytest.mark.parametrize(("leaf_looks_like", "lacks"), [("leaf", True), ("soil", False)])
def test_no_soil_is_added_if_the_network_takes_the_users_leaves_for_it(leaf_looks_like, lacks):
    prototypes = 9 * np.eye(4)[None, [KNOWN.index("stem"), KNOWN.index(leaf_looks_like)]]
    assert lacks_ground(KNOWN, ["stem", "leaf"], prototypes) == lacks


@pytest.fixture(scope="module")
def without_soil():
    plant = simple_plant(0, 3000, soil=False)
    plant = plant.with_fields({"true_class": plant.fields["true_class"] - 1})
    return petiole.fit(plant, "1=stalk,2=leaf", method=Method(search="none"))


def test_a_model_fitted_without_soil_still_finds_it(without_soil):
    assert [(c.value, c.name) for c in without_soil.spec.classes] == [(1, "stalk"), (2, "leaf"), (3, "soil")]
    potted = simple_plant(1, 8000)
    result, truth = petiole.segment(potted, without_soil), potted.fields["true_class"]
    assert (result.mask("soil") == (truth == 1)).mean() > 0.97
    assert result.mask("leaf")[truth == 3].mean() > 0.95


def test_it_finds_no_soil_where_there_is_none(without_soil):
    assert petiole.segment(simple_plant(1, 3000, soil=False), without_soil).mask("soil").mean() < 0.01


def test_a_class_of_the_users_own_is_numbered_and_counted():
    model = petiole.fit(simple_plant(0, 3000, soil=False), "2=stem,3=bract", search="none")
    plant = simple_plant(1, 3000, soil=False)
    result, truth = petiole.segment(plant, model), plant.fields["true_instance"]
    assert leaf_scores(truth, result.to_cloud().fields["bract_id"]).f1 > 0.85
    assert petiole.measure(result).plants["bract_count"][0] == pytest.approx(truth.max(), abs=1)


def test_soil_under_another_name_stays_the_users_class():
    model = petiole.fit(simple_plant(0, 5000), "1=substrate,2=stem,3=leaf", method=Method(search="none"))
    assert [label.name for label in model.spec.classes] == ["substrate", "stem", "leaf"]


def test_the_heads_gradients_are_those_of_its_loss():
    rng = np.random.default_rng(0)
    layers = [Linear(rng.normal(size=shape), rng.normal(size=shape[1])) for shape in ((5, 7), (7, 3))]
    head = FittedHead(rng.normal(size=(5, 3)), np.zeros(5), np.ones(5), *layers)
    x, labels, weights = rng.normal(size=(40, 5)), rng.integers(3, size=40), rng.random(40)
    found = gradients(head, x, x @ head.prior, labels, weights, np.ones((40, 7)))
    values = [values for layer in layers for values in (layer.weight, layer.bias)]
    before = cross_entropy(replace(head)(x), labels, weights)
    for own, gradient in zip(values, found, strict=True):
        step = 1e-7 * rng.normal(size=own.shape)
        own += step
        change = cross_entropy(replace(head)(x), labels, weights) - before
        own -= step
        assert change == pytest.approx((gradient * step).sum(), rel=1e-3)
