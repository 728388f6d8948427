import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from petiole.engine.tiles import TILE, deal


@given(st.integers(0, 1000), st.integers(0, 100))
def test_one_tile_owns_each_point_and_sees_all_that_is_within_its_margin(seed, margin):
    xyz = np.random.default_rng(seed).integers(-TILE, 2 * TILE, (3000, 3)).astype(float)
    owned = []
    for place, rows, own in deal(xyz, margin):
        inside = xyz[:, :2] - TILE * np.array(place)
        assert np.array_equal(
            rows, np.flatnonzero(((inside >= -margin) & (inside < TILE + margin)).all(axis=1))
        )
        assert (xyz[rows[own], :2] // TILE == place).all()
        owned.append(rows[own])
    assert np.array_equal(np.sort(np.concatenate(owned)), np.arange(len(xyz)))
