from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial import KDTree

from petiole.models.registry import find_model
from petiole.training.augmentation import augment
from petiole.training.colouring import crop_colours
from petiole.training.config import Augmentation
from petiole.training.distortions import close_whorl, crumple, detach, is_grass, lean, widen_collars
from petiole.training.overhang import overhang
from petiole.training.samples import draw_view
from petiole.training.scanning import fray_soil, from_above, lines, smear
from petiole.training.specimen import Specimen
from petiole.training.staging import add_props, cut_leaves, defoliate, drape, pot

CLASSES = ("stem", "leaf", "soil")
STEM, LEAF, SOIL = np.eye(3, dtype=bool)


@pytest.fixture
def seedling():
    """A stem along z, and one flat leaf that starts at its top."""
    x, y = (grid.ravel() for grid in np.meshgrid(np.linspace(0, 5, 50), np.linspace(-1.5, 1.5, 31)))
    xyz = np.concatenate([np.linspace((0, 0, -5), (0, 0, 0), 50), np.stack([x, y, 0 * x], axis=1)])
    organs = np.repeat(np.int32([0, 1]), [50, len(x)])
    allowed, black = np.eye(3, dtype=bool)[organs], np.zeros(xyz.shape, np.float16)
    return Specimen(xyz.astype(np.float32), allowed, organs, np.ones_like(organs), black, 0.1, upright=True)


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


def test_a_lowered_leaf_rests_on_its_pot_and_may_hang_below_the_rim(seedling):
    before, hangs = seedling.xyz.copy(), []
    for seed in range(20):
        scene = overhang(seedling, SOIL, LEAF, np.random.default_rng(seed))
        blade, vessel = scene.xyz[scene.may_be(LEAF)], scene.xyz[scene.may_be(SOIL)]
        over_soil = np.hypot(blade[:, 0], blade[:, 1]) < 0.1 * np.ptp(vessel[:, 0])
        assert (blade[over_soil, 2] > -0.3).all()
        hangs.append(blade[:, 2].min() < 0)
    assert 0.2 < np.mean(hangs) < 1
    assert np.array_equal(seedling.xyz, before)
    assert overhang(scene, SOIL, LEAF, np.random.default_rng(0)) is scene


def test_a_leaning_plant_keeps_its_foot_and_its_level_leaves(seedling):
    for seed in range(10):
        moved = lean(seedling, np.random.default_rng(seed)).xyz - seedling.xyz
        assert not moved[0].any() and not moved[:, 2].any()
        assert 0.49 < np.linalg.norm(moved[-1]) < 3.51


def test_closing_a_whorl_gives_the_stem_only_what_continues_it(seedling):
    angles, heights = np.random.default_rng(0).uniform((0, -5), (2 * np.pi, 5), (2000, 2)).T
    tube = np.column_stack([0.2 * np.cos(angles), 0.2 * np.sin(angles), heights])
    grass = seedling.take(seedling.organs > 0).plus(tube[heights < 0], STEM).plus(tube[heights >= 0], LEAF)
    grass = replace(grass, organs=grass.may_be(LEAF).astype(np.int32))
    closed = close_whorl(grass, STEM, LEAF, np.random.default_rng(0))
    stem = closed.xyz[closed.may_be(STEM)]
    assert 1 < stem[:, 2].max() < 2.75 and np.hypot(stem[:, 0], stem[:, 1]).max() < 0.75
    assert np.array_equal(closed.organs == 0, closed.may_be(STEM))
    tassel = replace(grass, allowed=grass.allowed & ~LEAF)
    assert close_whorl(tassel, STEM, LEAF, np.random.default_rng(0)) is tassel


def test_a_collar_takes_only_the_foot_of_a_blade(seedling):
    stalk, blade = np.linspace([0, 0, -2], [0, 0, 2], 400), np.linspace([0, 0, 0], [3, 0, 0], 300)
    grass = seedling.take(np.zeros(len(seedling), bool)).plus(stalk, STEM).plus(blade, LEAF)
    grass = replace(grass, organs=grass.may_be(LEAF).astype(np.int32))
    widened = widen_collars(grass, STEM, np.random.default_rng(0))
    assert 0.19 < widened.xyz[widened.may_be(STEM), 0].max() < 0.55
    assert np.array_equal(widened.organs == 0, widened.may_be(STEM))


@pytest.mark.parametrize("spacing", [0.02, 0.3])
def test_a_grass_gets_wide_collars_only_with_a_skin_however_sparse_it_is(seedling, spacing):
    grass = replace(seedling, spacing=spacing).plus(np.linspace((0, 0, -5), (0, 0, 0), 200), STEM)
    only_skin = Augmentation(**dict.fromkeys(Augmentation.model_fields, 0) | {"skin": 1})
    for seed in range(5):
        skinned = augment(lambda: grass, only_skin, CLASSES, np.random.default_rng(seed))
        assert np.ptp(skinned.xyz[skinned.may_be(LEAF), 2]) > 0.07
        assert skinned.xyz[skinned.may_be(STEM), 0].max() > 0.2
    bare = grass.take(grass.organs == 0)
    assert augment(lambda: bare, only_skin, CLASSES, np.random.default_rng(0)) is bare


@pytest.mark.parametrize(("width", "expected"), [(0.15, True), (0.5, False)])
def test_a_seedling_with_oval_leaves_is_no_grass(seedling, width, expected):
    blade = replace(seedling, xyz=seedling.xyz * [1, width, 1]).take(seedling.organs > 0)
    plant = blade.plus(np.linspace((0, 0, -5), (0, 0, 0), 200), STEM)
    for _ in range(5):
        plant = plant.beside(blade)
    assert is_grass(plant, STEM) == expected


def test_a_cloth_is_soil_and_hides_nothing_of_a_plant(seedling):
    floor = np.random.default_rng(0).uniform((-20, -20, -5), (20, 20, -5), (5000, 3))
    for seed in range(5):
        draped = drape(seedling.plus(floor, SOIL), SOIL, np.random.default_rng(seed))
        assert np.array_equal(draped.xyz[~draped.may_be(SOIL)], seedling.xyz)
        assert np.ptp(draped.xyz[draped.may_be(SOIL), 2]) > 0.5


def test_a_cloth_may_hide_all_of_a_scene_without_plants(seedling):
    speck = seedling.take(np.arange(0)).plus(np.zeros((1, 3)), SOIL)
    draped = [drape(speck, SOIL, np.random.default_rng(seed)) for seed in range(10)]
    assert any(scene.xyz.any(axis=1).all() for scene in draped)


def test_colour_seldom_tells_stem_from_leaf():
    xyz, kinds = np.random.default_rng(0).uniform(0, 60, (2000, 3)), np.repeat([2, 3], 1000)
    own, itself = np.repeat([[0.5, 0.2, 0.1], [0.1, 0.5, 0.1]], 1000, axis=0), np.arange(2000)[:, None]
    told = 0
    for seed in range(40):
        colours = crop_colours(xyz, own, kinds, kinds, itself, np.random.default_rng(seed))
        told += np.abs(colours[:1000].mean(axis=0) - colours[1000:].mean(axis=0)).max() > 0.05
    assert 0 < told < 16


def test_smearing_moves_points_along_one_direction(seedling):
    spreads = np.linalg.svd(smear(seedling, np.random.default_rng(0)).xyz - seedling.xyz, compute_uv=False)
    assert spreads[0] > 1 and spreads[1] < 1e-3


def test_detaching_takes_only_the_foot_of_a_blade(seedling):
    for seed in range(10):
        detached = detach(seedling, np.random.default_rng(seed), STEM)
        blade = detached.xyz[detached.organs == 1]
        assert np.count_nonzero(detached.organs == 0) == 50
        assert 0.1 < np.linalg.norm(blade, axis=1).min() < 1
        assert len(detached) > 0.9 * len(seedling)


def test_soil_is_taken_away_only_at_the_scale_at_which_plants_are_parted(seedling):
    pair = seedling.beside(replace(seedling, xyz=seedling.xyz + np.array([0, 6, 0])))
    scene = replace(pair, spacing=0.01).plus(np.random.default_rng(0).uniform(-9, 9, (500, 3)), SOIL)
    spec, rng = find_model("organs").spec, np.random.default_rng(0)
    views = [draw_view(scene, spec, rng) for _ in range(60)]
    radius = np.sqrt(seedling.xyz.var(axis=0).sum())
    radii = [radius / voxel for shown, voxel in views if not shown.may_be(SOIL).any()]
    assert 15 < len(radii) < 45
    assert min(radii) > 4.9 and max(radii) < 22.1


def test_props_are_soil_and_keep_clear_of_the_plant(seedling):
    added = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        potted = pot(seedling, SOIL, STEM, rng)
        staged = add_props(potted, SOIL, rng)
        props = staged.take(np.arange(len(potted), len(staged)))
        assert np.array_equal(staged.xyz[: len(potted)], potted.xyz)
        assert (props.allowed == SOIL).all() and not props.organs.any()
        touching = KDTree(potted.xyz[~potted.may_be(SOIL)]).query(props.xyz)[0] < 0.3
        assert touching.sum() <= 0.03 * len(props)
        added += len(props) > 0
    assert added >= 10


def test_a_bare_plant_gets_no_props(seedling):
    assert add_props(seedling, SOIL, np.random.default_rng(0)) is seedling


def test_cut_leaves_stay_whole_and_lie_apart_above_their_table(seedling):
    tables = 0
    for seed in range(20):
        cut = cut_leaves(seedling, SOIL, LEAF, np.random.default_rng(seed))
        leaves = [cut.xyz[cut.organs == number] for number in np.setdiff1d(cut.organs, 0)]
        assert {len(leaf) for leaf in leaves} == {seedling.organs.sum()}
        assert all(first[:, 1].max() < second[:, 1].min() for first, second in pairwise(leaves))
        assert cut.may_be(STEM).sum() < 20 * len(leaves)
        if cut.upright:
            tables += 1
            assert (
                abs(np.median(cut.xyz[cut.may_be(SOIL), 2])) < 0.01 and cut.xyz[cut.organs > 0, 2].min() >= 0
            )
        else:
            assert len(leaves) == 1 and not cut.may_be(SOIL).any()
    assert 0 < tables < 20


def test_scan_lines_move_each_point_a_little_onto_few_planes(seedling):
    shift = lines(seedling, np.random.default_rng(0)).xyz - seedling.xyz
    normal = np.linalg.svd(shift, full_matrices=False)[2][0]
    levels = np.sort((seedling.xyz + shift) @ normal)
    assert np.linalg.norm(shift, axis=1).max() <= 1.25 * seedling.spacing
    assert 3 < (np.diff(levels) > 1e-3).sum() < 80


@pytest.mark.parametrize("classes", [CLASSES, ("stem", "leaf", "fruit"), ("stalk", "blade", "soil")])
def test_every_change_at_once_leaves_a_sound_specimen_whatever_the_classes(seedling, classes):
    chances = Augmentation(**dict.fromkeys(Augmentation.model_fields, 0.6))
    for seed in range(10):
        changed = augment(lambda: seedling, chances, classes, np.random.default_rng(seed))
        assert len(changed) >= 100 and np.isfinite(changed.xyz).all()
        assert changed.may_be(LEAF)[changed.organs > 0].all()
        assert "soil" in classes or not changed.may_be(SOIL).any()


def test_from_above_a_pot_hides_the_bench_under_it(seedling):
    disc = np.random.default_rng(0).uniform(-2, 2, (4000, 3)) * [1, 1, 0] + [-3, 0, -3]
    seen = from_above(seedling.plus(disc, SOIL), SOIL, np.random.default_rng(0))
    on_bench = seen.xyz[seen.may_be(SOIL) & (seen.xyz[:, 2] < -4.5)]
    assert len(on_bench) > 100 and seen.may_be(LEAF).mean() > 0.1
    assert not (np.abs(on_bench[:, :2] - [-3, 0]).max(axis=1) < 1.3).any()


def test_potted_plants_sometimes_stand_on_a_floor_that_is_far_wider(seedling):
    chances = Augmentation(**dict.fromkeys(Augmentation.model_fields, 0) | {"surroundings": 1, "props": 1})
    scenes = [augment(lambda: seedling, chances, CLASSES, np.random.default_rng(seed)) for seed in range(20)]
    floored = [scene for scene in scenes if np.ptp(scene.xyz[:, 0]) > 25]
    assert 2 <= len(floored) <= 12
    assert all(scene.may_be(SOIL)[scene.plants == 0].all() for scene in floored)


def test_fraying_tears_the_surroundings_and_leaves_the_plant(seedling):
    scene = seedling.plus(np.random.default_rng(0).uniform(-30, 30, (5000, 3)) * [1, 1, 0], SOIL)
    frayed = [fray_soil(scene, SOIL, np.random.default_rng(seed)) for seed in range(20)]
    assert all(np.array_equal(each.xyz[~each.may_be(SOIL)], seedling.xyz) for each in frayed)
    assert all(each.xyz[each.may_be(SOIL), 2].any() for each in frayed)
    assert min(map(len, frayed)) < 0.95 * len(scene)


def test_a_plant_is_stripped_only_if_enough_stem_is_left(seedling):
    rng = np.random.default_rng(0)
    assert defoliate(seedling, LEAF, rng) is seedling
    bare = defoliate(seedling.take(np.tile(np.arange(len(seedling)), 20)), LEAF, rng)
    assert len(bare) == 1000 and bare.may_be(STEM).all()
