from dataclasses import replace

import numpy as np
import pytest

import petiole
from petiole.fewshot.head_training import cross_entropy, emphasis, gradients
from petiole.nets.fitted_head import FittedHead
from petiole.nets.numpy_ops import Linear
from petiole.simulation import simple_plant


def with_petioles_as_leaf(seed):
    """A plant, labelled by someone for whom only the main axis is stem; and its petioles."""
    plant = simple_plant(seed, 6000, soil=False)
    xyz, labels = plant.xyz, plant.fields["true_class"].copy()
    petioles = (labels == 2) & (np.hypot(xyz[:, 0], xyz[:, 1]) > 0.015)
    labels[petioles] = 3
    return plant.with_fields({"true_class": labels}), petioles


def test_the_users_labels_overrule_what_the_network_knows():
    model = petiole.fit([with_petioles_as_leaf(seed)[0] for seed in (0, 1)], {2: "stem", 3: "leaf"})
    plant, petioles = with_petioles_as_leaf(2)
    assert petiole.segment(plant).mask("leaf")[petioles].mean() < 0.3
    fitted = petiole.segment(plant, model)
    assert fitted.mask("leaf")[petioles].mean() > 0.7
    assert fitted.mask("stem")[plant.fields["true_class"] == 2].mean() > 0.4


def test_only_frequent_corrections_of_a_sure_network_count_extra():
    labels, sure = np.repeat([0, 1], [70, 30]), np.tile([9.0, 0.0], (100, 1))
    assert np.array_equal(emphasis(labels, sure) > 1, labels == 1)
    assert (emphasis(labels[:73], sure[:73]) == 1).all()
    assert (emphasis(labels, sure / 9) == 1).all() and (emphasis(labels, 0 * sure) == 1).all()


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
