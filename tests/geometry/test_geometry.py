import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from petiole.engine.crops import cover
from petiole.geometry.cleaning import Frame, distinct_points
from petiole.geometry.hierarchy import build_hierarchy, concatenate
from petiole.geometry.islands import find_islands
from petiole.geometry.strays import far_strays
from petiole.geometry.voxels import point_spacing, ranks, size_for_count, voxelise

seeds = st.integers(0, 2**32 - 1)


def blob(seed, count=500):
    """Lopsided points, so that their principal axes are well defined."""
    return np.random.default_rng(seed).gamma(2, size=(count, 3)) * [6, 3, 1]


def sheet(seed, count):
    return np.random.default_rng(seed).random((count, 3)) * [1, 1, 0]


@given(seeds, st.floats(1e-9, 30))
def test_points_share_a_voxel_exactly_when_they_share_a_cell(seed, size):
    xyz = blob(seed, 150) - 5
    voxels, cells = voxelise(xyz, size), np.floor(xyz / size)
    assert np.array_equal(voxels.inverse[:, None] == voxels.inverse, (cells[:, None] == cells).all(axis=2))
    assert np.allclose(voxels.counts @ voxels.centres, xyz.sum(axis=0))


@given(seeds)
def test_voxels_do_not_depend_on_the_order_of_points(seed):
    xyz = blob(seed)
    assert np.allclose(voxelise(xyz, 2).centres, voxelise(xyz[::-1], 2).centres)


@pytest.mark.parametrize("count", [2_000, 300_000])
def test_spacing_is_the_side_of_each_points_share_of_the_surface(count):
    assert point_spacing(sheet(0, count)) == pytest.approx(count**-0.5, rel=0.06)


def test_a_voxel_size_is_found_for_a_wanted_count():
    xyz = sheet(0, 50_000)
    assert len(voxelise(xyz, size_for_count(xyz, 2000, 1e-6))) == pytest.approx(2000, rel=0.1)


@given(seeds, st.floats(1e-3, 1e3))
def test_the_frame_removes_units_position_and_orientation(seed, scale):
    xyz = blob(seed)
    moved = Rotation.random(random_state=seed).apply(xyz) * scale + [5e5, 4e6, 100]
    assert np.allclose(Frame.of(moved).apply(moved), Frame.of(xyz).apply(xyz), atol=1e-4)


@given(seeds)
def test_duplicates_map_to_their_first_occurrence(seed):
    xyz = np.random.default_rng(seed).integers(-2, 3, (200, 3)).astype(float)
    rows, inverse = distinct_points(xyz)
    assert np.array_equal(rows, np.sort(np.unique(xyz, axis=0, return_index=True)[1]))
    assert np.array_equal(xyz[rows][inverse], xyz)


@given(seeds, st.sampled_from([20, 1e3, 1e30, 1e300]))
def test_far_points_and_only_they_are_strays(seed, distance):
    far = distance * (1 + np.random.default_rng(seed).random((5, 3)))
    assert np.flatnonzero(far_strays(np.concatenate([far, sheet(seed, 2000)]))).tolist() == [0, 1, 2, 3, 4]


@given(seeds, st.integers(20, 600))
def test_every_point_lies_in_a_crop_with_all_that_is_within_the_margin(seed, size):
    xyz = blob(seed)
    near, served = cdist(xyz, xyz) < 1.5, np.zeros(len(xyz), bool)
    crops = list(cover(xyz, size, 1.5))
    assert len(crops) == (1 if len(xyz) <= size else 2 * np.ceil(len(xyz) / size / 2))
    for crop in crops:
        assert (crop.weights > 0).all()
        assert (crop.weights > 0.25).sum() <= size + 1
        served |= ~np.delete(near, crop.index, axis=1).any(axis=1)
    assert served.all()


@given(seeds, st.sampled_from([3, 10**4, 10**12, 2**62]), st.integers(1, 300))
def test_ranks_are_those_of_sorting(seed, span, count):
    rng = np.random.default_rng(seed)
    keys = rng.choice(rng.integers(span, size=count), 2 * count)
    assert np.array_equal(ranks(keys), np.unique(keys, return_inverse=True)[1])


@given(seeds, st.integers(1, 400))
def test_neighbours_are_the_nearest_within_the_radius(seed, count):
    xyz = blob(seed, count)
    hierarchy = build_hierarchy(xyz, 4, 8, 3.0)
    distances = cdist(xyz, xyz)
    for row, found in zip(distances, hierarchy.neighbours[0], strict=True):
        assert set(found) == {other for other in np.argsort(row)[:8] if row[other] < 3}
    for level, weights in enumerate(hierarchy.weights):
        assert hierarchy.pooled[level].max() < len(hierarchy.xyz[level])
        assert hierarchy.parents[level].max() < len(hierarchy.xyz[level + 1])
        assert np.allclose(weights.sum(axis=1), 1)


def test_joined_hierarchies_have_no_neighbours_in_each_other():
    first, second = (build_hierarchy(blob(seed, 100), 3, 8, 8.0) for seed in (0, 1))
    joined = concatenate([first, second])
    assert np.array_equal((joined.neighbours[0] >= 100).T, np.tile(np.arange(200) >= 100, (8, 1)))
    for name, level, into in (("neighbours", 2, 2), ("pooled", 1, 1), ("parents", 1, 2)):
        places = [own.xyz[into][getattr(own, name)[level]] for own in (first, second, joined)]
        assert np.array_equal(np.concatenate(places[:2]), places[2])


@given(seeds)
def test_islands_of_unlike_size_and_density_are_told_apart(seed):
    large, small = sheet(seed, 1500), 0.05 * sheet(seed, 1500) + [1.5, 0, 0]
    islands = find_islands(np.concatenate([large, small]), 0.005, 300)
    assert np.array_equal(islands == islands[0], np.arange(3000) < 1500)


def test_a_narrow_gap_makes_no_island():
    xyz = sheet(0, 5000)
    assert not find_islands(xyz[np.abs(xyz[:, 0] - 0.5) > 0.05], 0.005, 300).any()


def test_copies_and_strays_are_found_across_blocks():
    xyz = sheet(0, 150_000).astype(np.float32).astype(float)
    rows, inverse = distinct_points(np.concatenate([xyz, xyz[::7]]))
    assert np.array_equal(rows, np.arange(len(xyz)))
    assert np.array_equal(inverse[len(xyz) :], rows[::7])
    xyz[[5, 70_000, 149_999]] += [[1e30], [50], [-50]]
    assert np.flatnonzero(far_strays(xyz)).tolist() == [5, 70_000, 149_999]
