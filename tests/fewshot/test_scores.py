from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import cosine

from petiole.engine.fitted import scores
from petiole.engine.fitted.boundaries import BOUNDARY_SHARE, UNLABELLED, boundary_reach, on_boundary
from petiole.fewshot.head_training import stratified_split
from petiole.fewshot.learning import prototype_dictionary

seeds = st.integers(0, 10_000)


def labelled_features(seed, classes):
    """Features, labels and a boundary mask in which every class has interior and boundary points."""
    labels, boundary = np.arange(60) % classes, np.arange(60) < 20
    rng = np.random.default_rng(seed)
    return rng.normal(size=(60, 6)) + rng.normal(size=(classes, 6))[labels], labels, boundary


def mean_distance(features, prototype):
    return np.mean([cosine(row, prototype) for row in features])


@given(seeds, st.integers(2, 5))
def test_training_scores_are_equations_1_to_6(seed, classes):
    features, labels, boundary = labelled_features(seed, classes)
    interiors = [features[(labels == c) & ~boundary] for c in range(classes)]
    prototypes = [rows.mean(axis=0) for rows in interiors]
    inter = np.mean([cosine(p, q) for p, q in combinations(prototypes, 2)])
    intra = np.mean(list(map(mean_distance, interiors, prototypes)))
    edges = [1 - mean_distance(features[(labels == c) & boundary], prototypes[c]) for c in range(classes)]
    found = scores.training_scores(scores.summarise(features, labels, boundary, classes))
    assert found == pytest.approx([inter / (intra + scores.EPSILON), *edges])


@given(seeds, st.integers(2, 5))
def test_inference_scores_are_equations_8_to_12(seed, classes):
    features, labels, boundary = labelled_features(seed, classes)
    dictionary = np.random.default_rng(seed + 1).normal(size=(3, classes, 6))

    def distances(mask):
        parts = [features[(labels == c) & mask] for c in range(classes)]
        return np.array([list(map(mean_distance, parts, entry)) for entry in dictionary])

    expected = [(1 - distances(~boundary).mean(axis=1)).max(), *(1 - distances(boundary)).max(axis=0)]
    found = scores.inference_scores([scores.summarise(features, labels, boundary, classes)], dictionary)
    assert found[0] == pytest.approx(expected)


def test_without_the_filter_prototypes_use_every_point():
    features, labels, boundary = labelled_features(0, 2)
    summary = scores.summarise(features, labels, boundary, 2, filtered=False)
    assert summary.prototypes[1] == pytest.approx(features[labels == 1].mean(axis=0))


def test_a_class_without_interior_is_used_whole_and_one_without_boundary_has_no_say():
    features, labels, _ = labelled_features(0, 2)
    summary = scores.summarise(features, labels, labels == 0, 2)
    assert summary.prototypes[0] == pytest.approx(features[labels == 0].mean(axis=0))
    assert np.isnan(scores.training_scores(summary)).tolist() == [False, False, True]


@given(seeds, st.integers(2, 5), st.integers(1, 22))
def test_a_granularity_does_not_win_by_losing_its_worst_class(seed, classes, losers):
    features, labels, boundary = labelled_features(seed, classes)
    whole = scores.summarise(features, labels, boundary, classes)
    dictionary = whole.prototypes[None].copy()
    dictionary[0, 0] *= -1
    rest = labels != 0
    lossy = scores.summarise(features[rest], labels[rest], boundary[rest], classes)
    table = scores.inference_scores([lossy] * losers + [whole], dictionary)
    assert table[-1, 0] > table[0, 0]
    assert scores.top_granularities(table[:, :2]) == [losers]


def test_each_score_chooses_its_best_granularity_once():
    table = np.array([[0.1, 0.9, np.nan, np.nan], [0.5, 0.2, 0.3, np.nan], [0.2, np.nan, 0.1, np.nan]])
    assert scores.top_granularities(table) == [1, 0]


def test_the_surer_granularity_weighs_more():
    answers = [np.array([[0.9, 0.1]]), np.array([[0.4, 0.6]])]
    assert scores.aggregate(answers)[0] == pytest.approx([0.7, 0.3])
    assert scores.aggregate(answers, by_confidence=False)[0] == pytest.approx([0.65, 0.35])


def test_an_entry_that_lacks_a_class_borrows_it():
    entries = [np.array([[1.0], [np.nan]]), np.array([[2.0], [4.0]]), np.array([[3.0], [6.0]])]
    assert prototype_dictionary(entries)[:, :, 0].tolist() == [[1, 5], [2, 4], [3, 6]]


@pytest.mark.parametrize(("points", "agreement"), [(2000, 1), (20_000, 0.98)])
def test_boundaries_are_those_of_a_neighbour_table(points, agreement):
    xyz = np.random.default_rng(0).random((points, 3)) * [1, 1, 0.02]
    labels, rows = (3 * xyz[:, 0]).astype(int), np.arange(0, points, 5)
    table = KDTree(xyz).query(xyz[rows], round(points * BOUNDARY_SHARE) + 1)[1]
    expected = (labels[table] != labels[rows, None]).any(axis=1)
    assert expected.mean() > 0.08
    assert (on_boundary(xyz, labels, rows, boundary_reach(xyz, rows)) == expected).mean() >= agreement


def test_the_edge_of_a_painted_patch_is_no_boundary():
    xyz = np.random.default_rng(0).random((2000, 3))
    labels = np.where(xyz[:, 0] < 0.5, 0, UNLABELLED)
    rows = np.flatnonzero(labels == 0)
    assert not on_boundary(xyz, labels, rows, boundary_reach(xyz, rows)).any()


def test_a_fifth_of_each_class_is_held_out():
    labels = np.repeat([0, 1, 2], [1000, 50, 4])
    assert np.bincount(labels, stratified_split(labels)).tolist() == [200, 10, 0]
