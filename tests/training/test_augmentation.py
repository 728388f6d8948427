from dataclasses import replace

import numpy as np
import pytest

from petiole.training.augmentation import crumple
from petiole.training.specimen import Specimen


@pytest.fixture
def seedling():
    """A stem along z, and one flat leaf that starts at its top."""
    x, y = (grid.ravel() for grid in np.meshgrid(np.linspace(0, 5, 50), np.linspace(-1.5, 1.5, 31)))
    xyz = np.concatenate([np.linspace((0, 0, -5), (0, 0, 0), 50), np.stack([x, y, 0 * x], axis=1)])
    organs = np.repeat(np.int32([0, 1]), [50, len(x)])
    return Specimen(xyz.astype(np.float32), np.eye(2, dtype=bool)[organs], organs, 0.1, upright=True)


def test_crumpling_wrinkles_a_leaf_but_leaves_it_on_its_stem(seedling):
    before, leaf = seedling.xyz.copy(), seedling.organs == 1
    joint = np.linalg.norm(before, axis=1) < 1e-6
    roughness = []
    for seed in range(20):
        xyz = crumple(seedling, np.random.default_rng(seed)).xyz
        assert np.allclose(xyz[joint | ~leaf], before[joint | ~leaf], atol=1e-6)
        roughness.append(np.sqrt(np.linalg.eigvalsh(np.cov(xyz[leaf].T))[0]))
    assert 0.03 < np.median(roughness) < 0.3
    assert np.array_equal(seedling.xyz, before)


@pytest.mark.parametrize("organ", [0, 1])
def test_a_plant_without_leaves_or_without_a_stem_can_be_crumpled(seedling, organ):
    specimen = replace(seedling, organs=np.full_like(seedling.organs, organ))
    xyz = crumple(specimen, np.random.default_rng(0)).xyz
    assert np.isfinite(xyz).all() and np.array_equal(xyz, specimen.xyz) == (organ == 0)
