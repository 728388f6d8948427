import numpy as np
import pytest
from scipy.spatial import KDTree

from petiole.geometry.hierarchy import build_hierarchy
from petiole.geometry.voxels import size_for_count, voxelise
from petiole.simulation import simple_plant


def plant(rng):
    xyz = simple_plant(0, 30_000).xyz
    voxel = size_for_count(xyz, 6000, 0)
    return voxelise(xyz, voxel).centres / voxel


def foliage(rng):
    return voxelise(rng.normal(0, 7, (8000, 3)), 1.0).centres


def wall_in_haze(rng):
    wall = rng.uniform(0, [50, 50, 0.1], (9000, 3))
    return voxelise(np.vstack([wall, rng.uniform(-100, 150, (3000, 3))]), 1.0).centres


@pytest.mark.parametrize("neighbours", [4, 16, 32])
@pytest.mark.parametrize("make", [plant, foliage, wall_in_haze])
def test_the_neighbours_of_a_large_crop_are_those_of_a_k_d_tree_but_for_a_few(make, neighbours):
    xyz = make(np.random.default_rng(0))
    hierarchy = build_hierarchy(xyz, 4, neighbours, 8.0)
    found = hierarchy.neighbours[0]
    distance, exact = KDTree(xyz).query(xyz, neighbours, distance_upper_bound=8.0)
    assert np.array_equal(found[:, 0], np.arange(len(xyz)))
    assert np.linalg.norm(xyz[found] - xyz[:, None], axis=2).max() < 8.001
    assert (exact[:, :, None] == found[:, None]).any(axis=2)[np.isfinite(distance)].mean() > 0.99
    coarse = hierarchy.xyz[1]
    assert (hierarchy.parents[0] == KDTree(coarse).query(xyz, 3)[1]).mean() > 0.99
    to_pooled = np.linalg.norm(xyz[hierarchy.pooled[0][:, 0]] - coarse, axis=1)
    assert to_pooled == pytest.approx(KDTree(xyz).query(coarse)[0], abs=1e-3)
