import numpy as np
import pytest
from traits.shoots import LEAF, SOIL, STEM, labelled, shoot, taken, together, tube

from petiole.traits import measure
from petiole.traits.canopy import projected_area

PLANT = shoot(soil=False)
TOP = PLANT.xyz[:, 2].max()


def box(low, high, count):
    return np.random.default_rng(count).uniform(low, high, (count, 3))


def among(plant, *things):
    return together([plant, labelled([(xyz, SOIL, 0) for xyz in things])], [0, 0])


ISLAND = box((-40, -40, -0.3), (40, 40, 0.3), 150)
BENCH = box((-400, -400, -110.3), (400, 400, -109.7), 60_000)
STAKE = np.vstack([tube(np.random.default_rng(n), (9, 0, 0), (20, 0, 450), 3) for n in range(5)])
WALL = box((-300, 20, -110), (300, 20.5, 600), 50_000)
POT = tube(np.random.default_rng(0), (0, 0, -110), (0, 0, -5), 45)


@pytest.mark.parametrize("things", [[BENCH], [STAKE], [WALL], [BENCH, STAKE, WALL, POT]])
@pytest.mark.parametrize("hidden_stem", [0, 60])
def test_heights_are_from_the_soil_at_the_foot(things, hidden_stem):
    seen = taken(PLANT, PLANT.xyz[:, 2] > hidden_stem)
    plant = measure(among(seen, ISLAND, *things), up="z").plants.row(0, named=True)
    assert (plant["base_z"], plant["height"]) == pytest.approx((0, TOP), abs=2)


@pytest.mark.parametrize("things", [[STAKE], [WALL], [POT, BENCH[np.hypot(*BENCH[:, :2].T) > 45]]])
def test_where_no_soil_is_seen_nothing_else_stands_in_for_it(things):
    plant = measure(among(PLANT, *things), up="z").plants.row(0, named=True)
    assert plant["height"] == pytest.approx(TOP, abs=8)


@pytest.mark.parametrize("clump", [1, 8])
def test_specks_among_the_soil_are_no_plant(clump):
    rng = np.random.default_rng(0)
    specks = np.repeat(rng.choice(BENCH, 300 // clump), clump, axis=0)
    specks += rng.normal(0, 1, specks.shape)
    cloud = among(labelled([(specks[:200], LEAF, 1), (specks[200:], STEM, 0)]), BENCH)
    tables = measure(cloud, up="z")
    assert tables.plants["plant_id", "flags"].rows() == [(0, "no_plant")]
    assert tables.leaves.is_empty()


def test_a_small_plant_on_a_wide_floor_is_no_speck():
    cloud = among(taken(PLANT, slice(None, None, 8)), BENCH + np.array([0, 0, 110]))
    assert measure(cloud, up="z").plants["blade_count"].to_list() == [4]


@pytest.mark.parametrize(("side", "gap"), [(1, 5), (8, 5), (8, 60)])
def test_projected_area_does_not_grow_with_the_plot(side, gap):
    crown = box((0, 0, 3), (2, 2, 3.1), 2000)
    plot = np.vstack([crown + np.array([gap * x, gap * y, 0]) for x in range(side) for y in range(side)])
    assert projected_area(plot) == pytest.approx(4 * side**2, 0.03)


@pytest.mark.parametrize(("rows", "columns"), [(3, 4), (1, 5)])
def test_a_plot_of_known_spacing(rows, columns):
    rng = np.random.default_rng(0)
    small = taken(PLANT, slice(None, None, 3))
    places = [rng.normal((300 * x, 500 * y, 0), (5, 5, 0)) for x in range(columns) for y in range(rows)]
    tray = together([small] * len(places), places)
    tables = measure(tray.with_fields({"plant_id": tray.fields["true_plant"]}), "mm", up="z")
    plot, plant = tables.plots.row(0, named=True), tables.plants.row(0, named=True)
    each = 0.3 * (0.5 if rows > 1 else plant["width"])
    assert plot["plants"] == len(places)
    assert [
        plot[name] for name in ("ground_area", "density", "height", "leaf_area_index", "cover")
    ] == pytest.approx(
        [len(places) * each, 1 / each, TOP / 1000, plant["leaf_area"] / each, plant["projected_area"] / each],
        0.06,
    )


def test_one_plant_is_no_plot():
    assert measure(PLANT, up="z").plots.is_empty()
