import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from petiole.core.errors import UsageError
from petiole.io import read
from petiole.simulation import blades
from petiole.simulation.cameras import range_images
from petiole.simulation.clutter import sheet
from petiole.simulation.folder import read_truths, simulate_folder
from petiole.simulation.parts import Organ, Part, Surface, area_vectors
from petiole.simulation.species import grow
from petiole.simulation.whole_scenes import SceneChoices, simulate_scene


def scene(layout, sensor="laser", plants=4, species="seedling", index=0):
    choices = SceneChoices([species], sensors=[sensor], surroundings=[layout], plants=plants, points=8000)
    return simulate_scene(5, index, choices)


@pytest.mark.parametrize("layout", ["pots", "tray", "field", "bare"])
def test_every_leaf_belongs_to_one_plant_and_no_soil_to_any(layout):
    fields = scene(layout).cloud.fields
    plants, leaves = fields["true_plant"], fields["true_instance"]
    assert {1, 2, 3, 4} <= set(plants)
    assert not plants[fields["true_class"] == Organ.SOIL].any()
    assert plants[fields["true_class"] == Organ.LEAF].all()
    assert all(len(set(plants[leaves == leaf])) == 1 for leaf in set(leaves) - {0})


def test_an_empty_scene_is_all_soil():
    for index in range(3):
        scan = scene("empty", index=index)
        assert set(scan.cloud.fields["true_class"]) <= {Organ.SOIL, Organ.UNLABELLED}
        assert scan.truth.plants == []


def test_a_gantry_sees_a_floor_but_for_the_shadow_of_a_leaf():
    rng = np.random.default_rng(0)
    floor, leaf = Part(sheet(rng, 4, 4), Organ.SOIL), Part(sheet(rng, 1, 1) + np.eye(3)[2] / 5, Organ.LEAF)
    aim = Surface([floor]).sample(rng, 100)[0]
    xyz, owner, _ = range_images(rng, Surface([floor, leaf]), aim, 1.0, 20_000, gantry=True)
    under_the_leaf = np.abs(xyz[:, :2]).max(axis=1) < 0.3
    assert set(owner[under_the_leaf]) == {1}
    assert np.median(xyz[under_the_leaf, 2]) == pytest.approx(0.2, abs=0.01)
    assert np.median(xyz[owner == 0, 2]) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    "species", ["earedcereal", "headedsorghum", "boltingarabidopsis", "boltingrapeseed", "raceme"]
)
def test_ears_and_siliques_are_fruit_above_the_leaves(species):
    parts = grow(np.random.default_rng(1), species, 100)
    fruit, leaf = (
        np.concatenate([part.triangles for part in parts if part.organ == organ])[..., 2]
        for organ in (Organ.FRUIT, Organ.LEAF)
    )
    assert fruit.mean() > leaf.mean()


@pytest.mark.parametrize("species", ["raceme", "boltingarabidopsis"])
def test_stalks_bear_leaves_well_above_the_rosette(species):
    def highest_leaf(seed):
        parts = grow(np.random.default_rng(seed), species, 100)
        top = max(part.triangles[..., 2].max() for part in parts)
        return max((part.triangles[..., 2].mean() / top for part in parts if part.size), default=0)

    assert np.mean([highest_leaf(seed) > 0.2 for seed in range(20)]) > 0.5


def test_maize_ears_range_from_slender_and_erect_to_full_and_leaning():
    grown = [grow(np.random.default_rng(seed), "tallmaize", 100) for seed in range(30)]
    ears = [part for parts in grown for part in [p for p in parts if p.organ == Organ.FRUIT][1:]]
    shapes = [np.linalg.eigh(np.cov(ear.triangles.reshape(-1, 3).T)) for ear in ears]
    girths = [np.sqrt(spreads[1] / spreads[2]) for spreads, _ in shapes]
    tilts = [np.degrees(np.arccos(abs(axes[2, 2]))) for _, axes in shapes]
    assert max(girths) > 2 * min(girths)
    assert min(tilts) < 10 and max(tilts) > 25


def test_a_swollen_blade_is_a_closed_body_with_the_size_of_its_sheet():
    flat = np.dstack([blades.ALONG, 0.5 * blades.ACROSS, 0 * blades.ALONG])
    inside = blades.outline(np.random.default_rng(0), "entire")
    thin, thick = (blades.swollen_blade(flat, inside, swelling, 1) for swelling in (0, 0.04))
    assert thick.size == thin.size
    assert np.ptp(thick.triangles[..., 2]) == pytest.approx(0.08)
    assert area_vectors(thick.triangles).sum(axis=0) == pytest.approx(0, abs=0.01 * thin.size.area)


@pytest.mark.parametrize("species", ["baresoybean", "barecotton"])
def test_bare_plants_have_no_leaves(species):
    organs = {part.organ for part in grow(np.random.default_rng(1), species, 100)}
    assert Organ.STEM in organs
    assert not organs & {Organ.LEAF, Organ.STEM_OR_LEAF}


def test_leaves_are_mostly_greener_than_their_surroundings():
    def greener(fields):
        green = fields["green"] / (fields["red"].astype(float) + fields["blue"])
        return green[fields["true_class"] == Organ.LEAF].mean() > green[fields["true_class"] == 1].mean()

    assert sum(greener(scene("pots", plants=1, index=index).cloud.fields) for index in range(8)) >= 6


def test_a_folder_holds_the_seeds_scenes_and_their_truth(tmp_path):
    choices = SceneChoices(["seedling"], sensors=["laser"], surroundings=["tray"], plants=4, points=8000)
    simulate_folder(tmp_path, 1, 5, choices)
    assert np.allclose(read(tmp_path / "seedling_00000.laz").xyz, scene("tray").cloud.xyz, atol=1e-4)
    assert len(read_truths(tmp_path)["seedling_00000"].plants) == 4


def test_an_unknown_layout_is_refused():
    with pytest.raises(UsageError, match="unknown surroundings 'pot'"):
        SceneChoices(surroundings=["pot"])


def test_a_rig_holds_one_plant_however_many_shoots_it_has():
    scans = [scene("rig", "mesh", plants=1, index=index) for index in range(4)]
    assert all(set(scan.cloud.fields["true_plant"]) == {0, 1} for scan in scans)
    assert max(len(scan.truth.leaves) for scan in scans) > 9  # A seedling's shoot has at most seven.


def test_a_turned_blade_knows_its_new_tilt():
    blade = next(part for part in grow(np.random.default_rng(0), "seedling", 10) if part.size)
    normal = area_vectors(blade.triangles).sum(axis=0)
    level = Rotation.align_vectors([0, 0, 1], normal)[0].as_matrix().T
    assert blade.size.inclination > 1
    assert blade.turned(level).size.inclination == pytest.approx(0, abs=1e-3)
