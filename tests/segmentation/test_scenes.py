"""The bundled model on built scenes: trays, surroundings, and scans with no herb in them."""

from dataclasses import replace

import numpy as np
import pytest

import petiole
from petiole.core.errors import CloudError
from petiole.core.up import Up
from petiole.engine.predictor import Predictor
from petiole.evaluation.metrics import leaf_scores
from petiole.models.registry import find_model
from petiole.segmentation.granularity import choose_voxel
from petiole.simulation import simple_plant
from petiole.simulation.clutter import box, furnishing
from petiole.simulation.parts import Organ, Part, Surface
from petiole.simulation.shapes import unit
from petiole.simulation.trees.scans import TreeChoices, simulate_trees
from petiole.simulation.whole_scenes import SceneChoices, simulate_scene

PLANT = simple_plant(1, 9000)  # It has no bud so small that it is found or missed by chance.


def tray(columns, rows, pitch, sizes=(1,)):
    """Bare plants on a grid whose pitch is in widths of the largest; and each point's plant."""
    plants = [simple_plant(seed, 1500, soil=False).xyz for seed in range(4)]
    width = max(np.ptp(xyz[:, :2], axis=0).max() for xyz in plants) * max(sizes)
    places = [pitch * width * np.array([x, y, 0]) for x in range(columns) for y in range(rows)]
    placed = [plants[i % 4] * sizes[i % len(sizes)] + place for i, place in enumerate(places)]
    return np.concatenate(placed), np.repeat(np.arange(len(placed)) + 1, [len(xyz) for xyz in placed])


def test_plants_of_unlike_sizes_that_stand_apart_are_all_found():
    xyz, truth = tray(5, 3, 1.2, sizes=(1, 0.3, 0.55))
    result = petiole.segment(xyz)
    assert (result.plant_ids.max(), leaf_scores(truth, result.plant_ids).f1) == (15, 1)
    assert result.up.name == "z"


def test_a_row_of_overlapping_plants_is_numbered_in_order_and_shares_no_leaf():
    xyz, truth = tray(8, 1, 0.7)
    result = petiole.segment(xyz)
    assert result.up.name == "z"
    assert np.mean(result.plant_ids == truth) > 0.9
    for leaf in range(1, result.instances.max() + 1):
        assert len(set(result.plant_ids[result.instances == leaf])) == 1


def test_a_thicket_is_flagged_and_a_lone_plant_is_not():
    assert petiole.segment(tray(3, 2, 0.25)[0]).unsure_plants
    assert not petiole.segment(PLANT).unsure_plants


@pytest.mark.parametrize("surroundings", ["sky", "floor"])
def test_sparse_surroundings_are_soil_and_change_nothing(surroundings):
    rng = np.random.default_rng(0)
    size, bottom = np.ptp(PLANT.xyz, axis=0).max(), PLANT.xyz[:, 2].min()
    if surroundings == "sky":
        far = 12 * size * unit(rng.normal(size=(10_000, 3)))
    else:
        far = np.column_stack([rng.uniform(-15 * size, 15 * size, (15_000, 2)), np.full(15_000, bottom)])
    alone, among = petiole.segment(PLANT.xyz), petiole.segment(np.vstack([PLANT.xyz, far]))
    assert np.mean(among.labels[len(PLANT) :] == 1) > 0.995
    assert np.mean(among.labels[: len(PLANT)] == alone.labels) > 0.97
    assert (among.plant_ids.max(), among.instances.max()) == (1, PLANT.fields["true_instance"].max())


def on_a_floor(xyz, reach, count=20_000):
    """A plant with its lowest point on a floor, which reaches so many of its sizes each way."""
    rng, size = np.random.default_rng(0), np.ptp(xyz, axis=0).max()
    floor = np.column_stack([rng.uniform(-reach, reach, (count, 2)), rng.normal(0, 0.002, count)])
    return np.vstack([xyz, xyz[xyz[:, 2].argmin()] + size * floor])


def bare(species, index=0):
    choices = SceneChoices([species], [], ["laser"], ["bare"], points=6000, plants=1)
    cloud = simulate_scene(400, index, choices).cloud
    return cloud.xyz[cloud.fields["true_plant"] > 0]


@pytest.mark.parametrize("reach", [1, 3, 5, 6, 7, 10])
def test_a_plant_on_a_bare_floor_is_whole_however_sparse_the_floor(reach):
    xyz = simple_plant(1, 4000, soil=False).xyz
    result = petiole.segment(on_a_floor(xyz, reach))
    assert result.mask("soil")[: len(xyz)].mean() < 0.02
    assert result.mask("soil")[len(xyz) :].mean() > 0.995
    assert (result.plant_ids.max(), result.instances.max()) == (1, petiole.segment(xyz).instances.max())


@pytest.mark.parametrize("species", ["sorghumseedling", "baresoybean"])
def test_a_floor_does_not_set_the_voxel(species):
    xyz = bare(species)
    assert petiole.segment(on_a_floor(xyz, 1)).voxel == pytest.approx(petiole.segment(xyz).voxel, rel=0.4)


def test_a_plant_that_is_likelier_soil_from_afar_still_sets_the_voxel():
    class Doubter(Predictor):
        is_first_look = True

        def predict(self, xyz, colours=None):
            found = super().predict(xyz, colours)
            if self.is_first_look:
                found.probabilities[:] = 0.4 * found.probabilities + [0.6, 0, 0, 0]
            self.is_first_look = False
            return found

    plant, model = simple_plant(7, 4000, soil=False).xyz, find_model("organs")
    floor = np.random.default_rng(0).uniform((-1, -1, 0), (9, 9, 0.005), (600_000, 3)) * np.ptp(plant[:, 2])
    scene = np.vstack([plant, floor + plant[plant[:, 2].argmin()]])
    assert choose_voxel(Doubter(model), scene) == pytest.approx(
        choose_voxel(Predictor(model), scene), rel=0.3
    )


def test_leafless_plants_beside_a_leafy_one_are_plants():
    plants = [simple_plant(1, 4000, soil=False).xyz, *(bare("baresoybean", index) for index in range(3))]
    plants = [(xyz - xyz[xyz[:, 2].argmin()]) / np.ptp(xyz[:, 2]) for xyz in plants]
    result = petiole.segment(np.vstack([xyz + np.array([1.2 * x, 0, 0]) for x, xyz in enumerate(plants)]))
    truth = np.repeat([1, 2, 3, 4], [len(xyz) for xyz in plants])
    assert leaf_scores(truth, result.plant_ids).f1 == 1


def test_a_fog_of_points_is_no_plant():
    result = petiole.segment(np.random.default_rng(0).random((4000, 3)))
    assert "no_plant" in petiole.measure(result).plants["flags"][0]


def test_colour_is_used_and_no_colour_does_harm():
    plain = petiole.segment(PLANT.xyz)
    grey = PLANT.with_fields(dict.fromkeys(("red", "green", "blue"), np.full(len(PLANT), 200, np.uint8)))
    for cloud in (PLANT, grey):
        result = petiole.segment(cloud)
        assert not np.array_equal(result.confidence, plain.confidence)
        assert np.mean(result.labels == plain.labels) > 0.98


def test_a_tree_is_refused_unless_the_model_of_herbs_is_named():
    tree = simulate_trees(50, 0, TreeChoices(points=6000, plants=1, foliage="on")).cloud
    with pytest.raises(CloudError, match="model='wood'"):
        petiole.segment(tree)
    assert petiole.segment(tree, "organs").labels.any()


def test_a_plant_overrules_the_up_of_its_format_only_when_it_plainly_stands_otherwise():
    assert petiole.segment(replace(PLANT, up=Up.given("x"))).up.name == "z"
    assert petiole.segment(replace(PLANT, up=Up.given("z"))).up.source == "given"


def test_a_stake_sets_no_height():
    rng, plant = np.random.default_rng(0), PLANT.xyz[PLANT.fields["true_class"] > 1]
    foot, height = plant[plant[:, 2].argmin()], np.ptp(plant[:, 2])
    turn, along = rng.uniform(0, 2 * np.pi, 2500), rng.uniform(0, 1.7, 2500)
    stake = foot + height * np.column_stack([0.09 + 0.015 * np.cos(turn), 0.015 * np.sin(turn), along])
    alone, staked = (
        petiole.measure(petiole.segment(xyz)).plants for xyz in (PLANT.xyz, np.r_[PLANT.xyz, stake])
    )
    assert staked["height"].to_list() == pytest.approx(alone["height"].to_list(), rel=0.05)


def test_pots_from_above_keep_their_soil_and_their_thin_plants():
    choices = SceneChoices(["maizeseedling"], [], ["gantry"], ["pots"], points=200_000, plants=6)
    cloud = simulate_scene(300, 3, choices).cloud
    result, is_plant = petiole.segment(cloud), cloud.fields["true_class"] > 1
    assert np.mean(result.labels[is_plant] > 1) > 0.85
    assert np.mean(is_plant[result.labels > 1]) > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_a_card_is_soil_alone_and_beside_a_plant(seed):
    rng, height = np.random.default_rng(seed), np.ptp(PLANT.xyz[:, 2])
    foot = np.append(PLANT.xyz[:, :2].mean(axis=0), PLANT.xyz[:, 2].min())
    along, across = rng.uniform(0.08, 0.2) * rng.uniform(-1, 1, (2, 1500))
    tilt = rng.uniform(0, 1.5)
    card = np.column_stack([0.8 + 1.4 * along, across * np.cos(tilt), 0.4 + across * np.sin(tilt)])
    floor = rng.uniform(-1.5, 1.5, (15_000, 3)) * [1, 1, 0]
    scene = foot + height * rng.normal(np.r_[card, floor], 0.001)
    assert not petiole.segment(scene).plant_ids.any()
    result = petiole.segment(np.r_[scene, PLANT.xyz])
    assert result.mask("soil")[: len(card)].all()
    assert (result.plant_ids.max(), result.instances.max()) == (1, petiole.segment(PLANT).instances.max())


def test_a_furnished_room_is_no_plant():
    rng = np.random.default_rng(1)
    room = Surface([Part(box([5, 4, 2.5]), Organ.SOIL), *furnishing(rng, 0.7)])
    assert not petiole.segment(room.sample(rng, 30_000)[0]).plant_ids.any()


@pytest.mark.parametrize("name", ["areca_palm", "grapevine"])
def test_a_real_plant_in_a_rig_is_one_plant_from_above(shared, name):
    result = petiole.segment(shared / f"data/scenes/topview_{name}.laz")
    truth, found = result.cloud.fields["true_plant"] > 0, result.plant_ids > 0
    assert result.plant_ids.max() == 1
    assert (truth & found).sum() > 0.9 * (truth | found).sum()


@pytest.mark.parametrize(
    ("name", "plants", "leaves", "area", "height"),
    [
        ("pot_from_above", 1, 6, 86.2e-4, 0.163),
        ("four_pots_from_above", 4, 4, 29.4e-4, 0.115),
        ("stake", 1, 6, 86.2e-4, 0.163),
        ("sky_shell", 1, 6, 86.2e-4, 0.163),
    ],
)
def test_a_built_seedling_is_measured_whatever_surrounds_it(shared, name, plants, leaves, area, height):
    rows = petiole.measure(petiole.segment(shared / f"cases/scenes/{name}.ply")).plants
    assert rows["blade_count"].to_list() == plants * [leaves]
    assert rows["leaf_area"].to_list() == pytest.approx(plants * [area], rel=0.1)
    assert rows["height"].to_list() == pytest.approx(plants * [height], rel=0.05)


@pytest.mark.parametrize(
    ("name", "leaves"), [("wide_sparse_floor.laz", 8), ("room.ply", 0), ("noise.ply", 0)]
)
def test_floors_rooms_and_noise_add_no_leaf(shared, name, leaves):
    result = petiole.segment(shared / "cases/scenes" / name)
    assert (result.instances.max(), result.plant_ids.max()) == (leaves, leaves > 0)


def test_wheat_that_is_scanned_in_pieces_is_one_plant_with_leaves_over_its_rim(shared):
    result = petiole.segment(shared / "data/scenes/wheat_planteye.ply")
    brightness = np.mean([result.cloud.fields[name] for name in ("red", "green", "blue")], axis=0)
    is_low, is_plant = result.cloud.xyz[:, 2] < 700, result.labels > 1
    assert result.plant_ids.max() == 1
    assert is_plant[is_low & (brightness > 150)].mean() < 0.02  # The rim is white, but for its edges.
    assert is_plant[is_low & (brightness < 70)].mean() > 0.65


def test_a_thick_stalk_with_small_leaves_keeps_its_stem_and_its_siliques(shared):
    result = petiole.segment(shared / "data/captures/arabidopsis_mesh.ply")
    heights = result.cloud.xyz @ result.up.vector
    assert min(result.mask("stem").mean(), result.mask("fruit").mean()) > 0.25
    assert result.instances.max() == 2
    assert np.mean(heights[result.mask("leaf")] < np.quantile(heights, 1 / 3)) > 0.95
