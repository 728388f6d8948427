"""Simulated scans: their labels, their truth and their sensors."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from petiole.simulation.helios import helios_plant
from petiole.simulation.helios_species import HELIOS_SPECIES
from petiole.simulation.parts import Organ, Part, Surface
from petiole.simulation.scans import Choices, simulate
from petiole.simulation.sensors import SENSORS, STRAY, Scanner
from petiole.simulation.species import WEIGHTS

pytest.importorskip("pyhelios")
pytest.importorskip("embreex")


def scan_of(species, seed=0, sensor="laser", surroundings="none", points=3000, plants=1):
    choices = Choices([species], [], [sensor], [surroundings], points, plants)
    return simulate(seed, 0, choices)


@pytest.mark.parametrize("species", WEIGHTS)
def test_labels_and_truth_agree_in_every_species(species):
    scan = scan_of(species)
    fields, (plant,) = scan.cloud.fields, scan.truth.plants
    classes, leaves = fields["true_class"], fields["true_instance"]
    assert len(scan.cloud) == 3000 and np.isfinite(scan.cloud.xyz).all()
    assert Organ.STEM in classes and Organ.SOIL not in classes
    assert np.array_equal(leaves > 0, classes == Organ.LEAF)
    assert np.array_equal(fields["true_fruit"] > 0, classes == Organ.FRUIT)
    assert np.bincount(leaves)[1:].tolist() == [leaf.points for leaf in scan.truth.leaves]
    assert plant.leaves <= plant.leaflets == leaves.max()
    assert plant.leaflets or species == "asparagus"
    assert plant.height == pytest.approx(scan.cloud.xyz[classes > 0, 2].max(), rel=0.1)
    assert all(0 < leaf.area <= 1.3 * leaf.length * leaf.width for leaf in scan.truth.leaves)


@pytest.mark.parametrize("species", ["tomato", "maizeseedling"])
def test_a_seed_gives_the_same_scan_whatever_came_before(species):
    first, other, again = (scan_of(species, seed) for seed in (1, 2, 1))
    assert np.array_equal(first.cloud.xyz, again.cloud.xyz) and first.truth == again.truth
    assert not np.array_equal(first.cloud.xyz, other.cloud.xyz)


@pytest.mark.parametrize("species", ["maize", "sorghum", "wheat", "maizeseedling"])
def test_a_grass_stands_on_sheaths_that_are_stem(species):
    scan = scan_of(species)
    classes, heights = scan.cloud.fields["true_class"], scan.cloud.xyz[:, 2]
    at_foot = np.linalg.norm(scan.cloud.xyz, axis=1) < 0.03 * heights[classes > 0].max()
    assert (classes[at_foot] == Organ.STEM).mean() > 0.9


def test_leaflets_are_instances_that_share_a_leaf():
    (plant,) = scan_of("soybean", points=20_000).truth.plants
    assert 2 * plant.leaves <= plant.leaflets <= 3 * plant.leaves


def test_outlines_come_from_the_textures():
    parts = helios_plant(np.random.default_rng(0), HELIOS_SPECIES["tomato"])
    filled = [part.size.area / (part.size.length * part.size.width) for part in parts if part.size]
    assert 0.35 < np.median(filled) < 0.75  # Helios's own leaves are rectangles.


@pytest.mark.parametrize("species", ["tomato", "capsicum", "sorghum"])
def test_a_fruiting_plant_has_fruit(species):
    parts = helios_plant(np.random.default_rng(0), replace(HELIOS_SPECIES[species], fruiting=1))
    assert any(part.organ == Organ.FRUIT for part in parts)


@pytest.mark.parametrize("surroundings", ["pot", "soil", "tray", "bench"])
def test_each_plant_of_a_row_stands_on_the_ground(surroundings):
    scan = scan_of("sunflower", surroundings=surroundings, points=20_000, plants=3)
    xyz, classes, plants = scan.cloud.xyz, scan.cloud.fields["true_class"], scan.cloud.fields["true_plant"]
    ground = KDTree(xyz[classes == Organ.SOIL])
    assert not plants[classes == Organ.SOIL].any()
    assert [plant.plant_id for plant in scan.truth.plants] == [1, 2, 3]
    for plant in scan.truth.plants:
        stem = xyz[(plants == plant.plant_id) & (classes == Organ.STEM)]
        assert ground.query(stem)[0].min() < 0.05 * plant.height


def square(half, height):
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, -1], [1, 1], [-1, 1]]) * half
    return Part(np.column_stack([corners, np.full(6, height)]).reshape(2, 3, 3), Organ.LEAF)


def scanned(sensor, parts, seed=0):
    surface = Surface(parts)
    scanner = Scanner(np.random.default_rng(seed), SENSORS[sensor], surface, grain=1.0, grounded=False)
    return scanner.scan(4000, np.ones(len(surface.areas)))


def test_a_top_view_misses_what_lies_under_a_leaf():
    parts = [square(1, 0.3), square(0.7, 0.0)]
    assert 1 not in scanned("top", parts)[1]
    assert 1 in scanned("laser", parts)[1]


def test_phone_scans_are_thicker_than_laser_scans():
    def thickness(sensor):
        scans = [scanned(sensor, [square(1, 0.0)], seed) for seed in range(6)]
        return np.median([np.abs(xyz[owner != STRAY, 2]).mean() for xyz, owner in scans])

    assert thickness("phone") > 3 * thickness("laser")
