"""Clouds for the tests of files, and what it means for two to be the same."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.io import read

NUMBER_TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
NAMES = [
    "intensity", "classification", "gps_time", "return_number", "plant_organ", "Scalar field", "höhe",
    "a_name_that_is_longer_than_the_thirty_two_bytes_of_las", "a_name_that_is_longer_than_the_thirty_two",
    "a,b;c", 'say "x"', "=1+1", "#tag", "nx",
]  # fmt: skip
WORDS = [
    "leaf",
    "two words",
    "a,b",
    'a "b"',
    "Blätter",
    "=SUM(A1)",
    "'=x",
    "# no remark",
    "two\nlines",
    "007",
]


@st.composite
def coordinates(draw, count):
    """Any float64 at all, float32, or decimals near a seedling's or a map's origin."""
    shape = (count, 3)
    kind = draw(st.sampled_from(["f8", "f4", "decimal"]))
    if kind != "decimal":
        return draw(hnp.arrays(kind, shape))
    steps = draw(hnp.arrays("i8", shape, elements=st.integers(-(10**6), 10**6)))
    per_unit = 10 ** draw(st.integers(0, 7))
    return (steps + draw(st.sampled_from([0, 5_429_145])) * per_unit) / per_unit


@st.composite
def clouds(draw):
    count = draw(st.integers(1, 12))
    names = draw(st.lists(st.sampled_from(NAMES), unique=True, max_size=5))
    fields = {name: draw(hnp.arrays(st.sampled_from(NUMBER_TYPES), count)) for name in names}
    if colour_type := draw(st.sampled_from([None, "u1", "u2"])):
        fields |= {name: draw(hnp.arrays(colour_type, count)) for name in ("red", "green", "blue")}
    if draw(st.booleans()):
        fields["note"] = np.array(draw(st.lists(st.sampled_from(WORDS), min_size=count, max_size=count)), "O")
    missed = draw(st.none() | hnp.arrays(bool, count).filter(np.any))
    return Cloud(draw(coordinates(count)), fields, draw(st.sampled_from([None, "m", "mm"])), missed)


def plant(count=50):
    """A small cloud with colours and labels."""
    rng = np.random.default_rng(0)
    fields = {name: rng.integers(0, 256, count, "u1") for name in ("red", "green", "blue")}
    return Cloud(rng.normal(size=(count, 3)).round(4), fields | {"organ": rng.integers(1, 4, count, "u1")})


def labelled(cloud, **changes):
    """A model's result in which every point is leaf 1 of plant 1."""
    ones = np.ones(len(cloud), np.int32)
    ids = {"leaflet_id": ones, "plant_id": ones}
    confidence = np.full(len(cloud), 0.75, "f4")
    return replace(
        Segmentation(cloud, 3 * ones.astype("u1"), confidence, ids, Up.given("z"), model="m"), **changes
    )


def assert_same(found, expected, types=True):
    np.testing.assert_array_equal(found.xyz, expected.xyz)
    assert set(found.fields) == set(expected.fields)
    for name, values in expected.fields.items():
        np.testing.assert_array_equal(found.fields[name], values, err_msg=name)
        assert not types or found.fields[name].dtype == values.dtype, name


def refusal(path, reading=None):
    """The cause that reading gives, which must be one line after the path."""
    with pytest.raises(FileError) as caught:
        read(path, reading)
    message = str(caught.value)
    assert message.startswith(f"{path}: ") and message.isprintable()
    return message.removeprefix(f"{path}: ")
