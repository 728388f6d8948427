from dataclasses import replace

import numpy as np
import pytest
from fewshot.plants import lollipop, tiny_package
from scipy.special import softmax

from petiole.engine.crops import Crop
from petiole.engine.fitted.encoders import Encoding, NetworkEncoder
from petiole.engine.fitted.looks import look
from petiole.engine.fitted.scans import Scan
from petiole.engine.predictor import Predictor
from petiole.fewshot.learning import Example, learn, select_by_labels
from petiole.models.few_shot_spec import Method

XYZ = np.random.default_rng(0).uniform(-0.5, 0.5, (600, 3))
LABELS = (XYZ[:, 0] > 0).astype(int)
ROWS = np.arange(len(XYZ))


class Focused:
    """An encoder whose features tell the two halves of a scan apart best at the voxel `sharpest`."""

    features, known, needs_colour = 8, (), False

    def __init__(self, sharpest):
        self.sharpest, self.encoded = sharpest, []

    def encode(self, scan, voxel, turn):
        self.encoded.append(len(scan.xyz))
        noise = np.random.default_rng(turn).normal(size=(len(scan.xyz), 8))
        features = np.eye(8)[(scan.xyz[:, 0] > 0).astype(int)] + noise * abs(np.log(voxel / self.sharpest))
        whole = Crop(np.arange(len(scan.xyz)), np.ones(len(scan.xyz), np.float32))
        return Encoding(scan.xyz, [(whole, features.astype(np.float32))])


@pytest.fixture(scope="module")
def scan():
    return Scan(XYZ, None, radius=10.0, start=0.03)


@pytest.fixture(scope="module")
def classifier(scan):
    return learn(Focused(scan.voxel(3)), [Example(scan, LABELS)], ["a", "b"], Method(keep_start=False))


def test_the_full_sweep_is_the_papers_and_the_default_is_cheaper(scan):
    assert scan.scales(Method(search="full")) == np.arange(1, 12.1, 0.5).tolist()
    assert 1 < len(scan.scales(Method())) < 8


def test_no_voxel_finer_than_the_points_is_tried(scan):
    assert max(replace(scan, finest=scan.voxel(5)).scales(Method(search="full"))) == 5


@pytest.mark.parametrize("scale", [1, 3.5, 11])
def test_labels_choose_the_granularity_that_separates_the_classes(scan, scale):
    chosen = select_by_labels(
        Focused(scan.voxel(scale)), Example(scan, LABELS), ROWS, 2, Method(search="full", keep_start=False)
    )
    assert list(chosen) == [scale]
    assert chosen[scale].prototypes == pytest.approx(np.eye(8)[:2])


def test_by_default_the_start_is_used_too(scan):
    assert list(select_by_labels(Focused(scan.voxel(2)), Example(scan, LABELS), ROWS, 2, Method())) == [2, 4]


def test_a_plant_of_one_class_keeps_the_start(scan):
    assert list(
        select_by_labels(Focused(1), Example(scan, 0 * LABELS), ROWS, 2, Method(keep_start=False))
    ) == [4]


def test_predictions_choose_another_granularity_for_another_plant(scan, classifier):
    probabilities, voxels = replace(classifier, encoder=Focused(scan.voxel(2))).predict(scan)
    assert voxels == [pytest.approx(0.6)]
    assert np.array_equal(probabilities.argmax(axis=1), LABELS)


def test_a_given_voxel_or_a_fixed_scale_is_the_only_one_used(scan, classifier):
    assert classifier.predict(scan, 0.123)[1] == [pytest.approx(0.123)]
    assert replace(classifier, method=Method(fixed_scale=2)).predict(scan)[1] == [pytest.approx(0.05)]


def test_a_tray_is_judged_on_crops_and_labelled_whole(scan, classifier):
    encoder, tray = Focused(scan.voxel(2)), replace(scan, plants=3)
    probabilities, voxels = replace(classifier, encoder=encoder).predict(tray)
    assert max(encoder.encoded[: len(tray.scales(Method()))]) <= len(XYZ) / 3
    assert voxels == [pytest.approx(0.6)]
    assert np.array_equal(probabilities.argmax(axis=1), LABELS)


def test_overlapping_crops_blend_into_one_answer():
    encoder = NetworkEncoder(Predictor(tiny_package(crop=256), "cpu"))
    scan = replace(encoder.scan(lollipop(points=4000).xyz, 0.1), start=0.004)
    assert len(list(encoder.encode(scan, scan.start, 0).pieces)) > 1
    seen = look(encoder, scan, 4, 0, np.arange(len(scan.xyz)), lambda features: features[:, -4:])
    nearest = seen.probabilities[seen.tree.query(scan.xyz / seen.voxel)[1]]
    assert nearest == pytest.approx(softmax(seen.features[:, -4:], axis=1), abs=0.02)
    assert seen.at(scan.xyz).sum(axis=1) == pytest.approx(1, abs=1e-5)
