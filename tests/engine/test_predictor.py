import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from networks import random_package, sheet

from petiole.core.errors import ModelError, UsageError
from petiole.engine import backends, devices
from petiole.engine.crops import HERB_CROP, TREE_CROP, crops_of
from petiole.engine.predictor import Predictor
from petiole.geometry.voxels import voxelise
from petiole.models.registry import find_model
from petiole.models.spec import Geometry
from petiole.segmentation.granularity import choose_voxel
from petiole.simulation import simple_plant

XYZ, COLOURS = sheet(1500)
PAIRS = np.random.default_rng(0).integers(len(XYZ), size=(5000, 2))


@pytest.fixture(scope="module")
def predictor():
    return Predictor(random_package(crop=256), "cpu")


def test_black_is_the_same_as_no_colour_and_any_other_counts(predictor):
    plain, black, coloured = predictor.predict_each([XYZ] * 3, [None, 0 * COLOURS, COLOURS])
    assert np.array_equal(black.probabilities, plain.probabilities)
    assert np.abs(coloured.probabilities - plain.probabilities).max() > 0.01


def test_a_model_without_a_colour_input_ignores_colour():
    blind = Predictor(random_package(channels=("xyz",)), "cpu")
    assert np.array_equal(blind.classify(XYZ, COLOURS), blind.classify(XYZ))


def test_plants_have_votes_and_links_of_their_own(predictor):
    prediction = predictor.predict(XYZ)
    assert prediction.plant.offset.shape == prediction.organ.offset.shape == XYZ.shape
    assert not np.allclose(prediction.plant.offset, prediction.organ.offset)
    assert ((prediction.tree > 0) & (prediction.tree < 1)).all()
    organ, plant = predictor.links(prediction, PAIRS), predictor.links(prediction, PAIRS, "plant")
    together = np.any([np.isin(PAIRS, crop.index).all(axis=1) for crop, _ in prediction.organ.link_tables], 0)
    assert 0 < together.mean() < 1
    assert (organ[~together] == 0.5).all() and (plant[~together] == 0.5).all()
    assert np.abs(organ - plant)[together].mean() > 0.01
    assert predictor.links(prediction, PAIRS[:, ::-1], "plant") == pytest.approx(plant, abs=1e-5)
    assert predictor.links(prediction, PAIRS[:0]).shape == (0,)


def test_what_a_model_was_not_taught_is_none():
    predictor = Predictor(random_package(taught=("instances",)), "cpu")
    prediction = predictor.predict(XYZ)
    assert prediction.plant is None and prediction.tree is None
    with pytest.raises(ModelError, match="not taught to tell plants apart"):
        predictor.links(prediction, PAIRS, "plant")


@pytest.mark.parametrize("count", [1, 2, 17])
def test_a_few_voxels_are_answered(predictor, count):
    assert predictor.predict(XYZ[:count]).probabilities.sum(axis=1) == pytest.approx(np.ones(count))


def test_crops_agree_with_one_pass():
    package, xyz = find_model("organs"), simple_plant(0, 20_000).xyz
    whole = Predictor(package, "cpu")
    voxel = choose_voxel(whole, xyz)
    xyz = voxelise(xyz, voxel).centres / voxel
    geometry = package.spec.geometry.model_copy(update={"crop": len(xyz) // 4 + 1})
    cut = Predictor(replace(package, spec=package.spec.model_copy(update={"geometry": geometry})), "cpu")
    prediction = cut.predict(xyz)
    assert len(prediction.organ.link_tables) == 2
    at_once = whole.classify(xyz).argmax(axis=1)
    assert np.mean(prediction.probabilities.argmax(axis=1) == at_once) > 0.98
    for crop, _ in prediction.organ.link_tables:
        agree = whole.classify(xyz[crop.index]).argmax(axis=1) == at_once[crop.index]
        assert np.average(agree, weights=crop.weights) > 0.98


@pytest.mark.parametrize("name", ["organs", "wood"])
def test_however_dense_a_cloud_the_network_is_given_crops_of_bounded_size(name):
    spec, rng = find_model(name).spec, np.random.default_rng(0)
    spec = spec.model_copy(update={"geometry": Geometry(crop=300)})
    clump = np.unique(np.floor(rng.normal(50, 20, (20_000, 3))), axis=0) + rng.random(3)
    xyz = np.vstack([rng.uniform(-100, 900, (1500, 3)), clump + rng.normal(0, 0.1, clump.shape)])
    inner = [crop.index[crop.weights >= 0.25] for crop in crops_of(xyz, spec)]
    assert np.array_equal(np.unique(np.concatenate(inner)), np.arange(len(xyz)))
    assert max(map(len, inner)) <= 300 * (TREE_CROP if spec.trees else HERB_CROP)


def test_a_network_is_loaded_once_and_again_only_if_its_weights_change(monkeypatch):
    built, build = [], backends.numpy_network
    monkeypatch.setattr(backends, "_loaded", {})
    monkeypatch.setattr(backends, "numpy_network", lambda package: built.append(package) or build(package))
    package = random_package()
    before = Predictor(package, "cpu").classify(XYZ[:99])
    Predictor(random_package(), "cpu")
    assert len(built) == 1
    package.tensors["network.head.2.bias"][0] += 1
    assert (Predictor(package, "cpu").classify(XYZ[:99])[:, 0] > before[:, 0]).all()


def test_a_bundled_package_is_read_once_and_cannot_be_changed():
    package = find_model("organs")
    assert find_model("organs") is package
    with pytest.raises(ValueError, match="read-only"):
        package.tensors["network.head.2.bias"][0] += 1


def test_a_gpu_without_torch_names_the_extra(monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: None)
    assert devices.choose_device("auto") == "cpu"
    with pytest.raises(UsageError, match=r'--device cuda needs an extra.*"\.\[torch\]"'):
        devices.choose_device("cuda")


def test_fitting_segmenting_and_measuring_import_no_torch():
    code = """
import sys, petiole
from petiole.simulation import simple_plant
plant = simple_plant(0, 1500)
model = petiole.fit(plant, "2=stem,3=leaf", device="cpu")
petiole.measure(petiole.segment(plant, model, device="cpu"))
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
