"""Both methods with real weights, on a flat picture whose leaves are known."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from photo_support import ring
from scipy.spatial import KDTree

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.evaluation.metrics import leaf_scores
from petiole.geometry.graphs import group_means
from petiole.geometry.pairs import near_pairs
from petiole.photos import masks, organ_model, paper
from petiole.photos import sketch as sketching
from petiole.photos.guided import decide, gather
from petiole.photos.leaves import find_leaves
from petiole.photos.prompting import Testimony as Heard
from petiole.photos.sam import Sam
from petiole.photos.scene import Scene, View
from petiole.photos.settings import Settings
from petiole.photos.sketch import LEAF, SOIL, Sketch
from petiole.photos.work import silent
from petiole.photos.workflow import Photos
from petiole.runtime.store import Cache
from petiole.segmentation.classes import view_herbs
from petiole.segmentation.instances import Graph

COLOURS = np.array([(225, 225, 225), (40, 120, 35), (120, 185, 50), (60, 150, 70), (120, 120, 125)], np.uint8)


@pytest.fixture(scope="module")
def picture():
    """Two leaves that overlap, a long one and a grey scrap: the scene, each point's pixel, and its thing."""
    things = np.zeros((320, 320), np.uint8)
    ellipses = [((90, 90), (70, 45)), ((200, 110), (70, 45)), ((160, 220), (130, 22)), ((60, 285), (30, 20))]
    for number, (centre, axes) in enumerate(ellipses, 1):
        cv2.ellipse(things, centre, axes, 0, 0, 360, number, -1)
    camera, pixels = ring(size=(320, 320))[0], 4 * np.argwhere(things[::4, ::4])
    truth = things[tuple(pixels.T)].astype(int)
    normals = np.tile(np.float32([0, 0, -1]), (320, 320, 1))
    views = tuple(View(name, camera, COLOURS[things], np.float32(things > 0), normals) for name in "abc")
    xyz = camera.unproject(pixels[:, ::-1] + 0.5, np.ones(len(pixels)))
    cloud = Cloud(xyz, dict(zip(("red", "green", "blue"), COLOURS[truth].T, strict=True)))
    return Scene(views, cloud, 0 * xyz, np.zeros(len(xyz), bool)), pixels, truth


def sketch_of(picture, draft, links):
    """The sketch of a model that sees the leaves as `draft`, with these links within and between them."""
    scene, pixels, _ = picture
    nodes = np.column_stack([pixels / 4, np.zeros(len(pixels))])
    pairs, group = near_pairs(KDTree(nodes)), np.unique(draft, return_inverse=True)[1]
    links = np.where(draft[pairs[:, 0]] == draft[pairs[:, 1]], *links)
    leafy, count = np.eye(4)[np.full(len(nodes), LEAF)], len(nodes)
    votes, radii = group_means(nodes, group)[group], np.full(count, 4.0)
    graph = Graph(nodes, votes, radii, pairs, np.ones(len(pairs), bool), links)
    return Sketch(scene.colours, leafy, np.arange(count), graph)


def halved(picture, link):
    """A sketch whose long leaf is drafted as two halves with this link between them, and those halves."""
    _, pixels, truth = picture
    halves = (truth == 3) & (pixels[:, 1] < 160), (truth == 3) & (pixels[:, 1] >= 160)
    return sketch_of(picture, np.where(halves[0], 5, truth), (0.999, link)), halves


def test_sam_parts_leaves_that_shape_joins_and_joins_what_shape_cuts(picture, sam):
    scene, _, truth = picture
    sketch, _ = halved(picture, 0.5)
    sketch.graph.links[(np.sort(truth[sketch.graph.pairs]) == (1, 2)).all(axis=1)] = 0.66
    leaves = truth * (truth < 4)
    assert leaf_scores(leaves, decide(sketch, [])["leaves"]).coverage < 0.6

    answer = decide(sketch, gather(sam, scene, sketch, silent))
    scores = leaf_scores(leaves, answer["leaves"])
    assert scores.predicted_count == 3 and scores.coverage > 0.95
    assert (answer["classes"] == np.where(truth < 4, LEAF, -1)).all()


@pytest.mark.parametrize(
    ("link", "views", "are_stacked", "are_joined"),
    [(0.5, 2, False, True), (0.3, 5, False, False), (0.5, 1, False, False), (0.5, 5, True, False)],
)
def test_masks_join_only_linked_parts_that_do_not_lie_on_each_other(
    picture, link, views, are_stacked, are_joined
):
    sketch, (left, right) = halved(picture, link)
    if are_stacked:
        sketch.graph.votes[left] = sketch.graph.votes[right][0] + (0, 0, 3)
    one_mask = Heard(np.arange(len(left)), (left | right)[None], np.full(1, 0.9))
    leaves = decide(sketch, views * [one_mask])["leaves"]
    assert (leaves[left][0] == leaves[right][0]) == are_joined


@pytest.mark.parametrize(
    ("masks", "views", "link", "is_cut"),
    [("both", 2, 0.66, True), ("both", 1, 0.66, False), ("one", 5, 0.66, False), ("both", 5, 0.85, False)],
)
def test_a_leaf_is_cut_only_where_views_agree_on_two_things_and_shape_has_a_seam(
    picture, masks, views, link, is_cut
):
    sketch, (left, right) = halved(picture, link)
    inside = np.array([left, right] if masks == "both" else [left])
    heard = Heard(np.arange(len(left)), inside, np.full(len(inside), 0.9))
    leaves = decide(sketch, views * [heard])["leaves"]
    assert len(set(leaves[left])) == len(set(leaves[right])) == 1
    assert (leaves[left][0] != leaves[right][0]) == is_cut


def test_sam_is_not_asked_about_leaves_that_are_sure(picture):
    assert gather(None, picture[0], sketch_of(picture, picture[2], (0.999, 0.001)), silent) == []


def test_the_papers_method_numbers_leaves_from_below_and_keeps_each_views_masks(
    picture, sam, tmp_path, monkeypatch
):
    scene, _, truth = picture
    scene = replace(scene, views=scene.views[:1], pot=truth == 4)
    monkeypatch.setattr(paper, "leaf_masks", partial(masks.leaf_masks, grid=6))
    result = find_leaves(scene, "paper", sam, cache=Cache(tmp_path))
    assert [np.median(result.instances[truth == thing]) for thing in (3, 2, 1, 4)] == [1, 2, 3, 0]
    assert (result.mask("soil") == scene.pot).all() and (result.mask("leaf") == (result.instances > 0)).all()

    monkeypatch.delattr(Sam, "encode")
    assert (find_leaves(scene, "paper", cache=Cache(tmp_path)).instances == result.instances).all()


def test_leaves_are_found_again_when_the_organ_model_changes(picture, sam, tmp_path, monkeypatch):
    def state():
        find_leaves(picture[0], sam=sam, cache=Cache(tmp_path))
        return len(list(tmp_path.glob("leaves-*"))), Photos(Settings()).describe()

    sure = sketch_of(picture, picture[2], (0.999, 0.001))
    monkeypatch.setattr(Sketch, "of", lambda *_: sure)
    before = state()
    assert state() == before
    model = organ_model.organ_model()
    retrained = replace(model, tensors={name: values + 1 for name, values in model.tensors.items()})
    monkeypatch.setattr(organ_model, "find_model", lambda _: retrained)
    kept, described = state()
    assert kept == 2 and described != before[1]


def test_a_run_is_another_when_the_weights_in_sams_folder_change(tmp_path):
    task = Photos(Settings(sam=str(tmp_path)))
    (tmp_path / "model.safetensors").write_text("old")
    before = task.describe()
    assert task.describe() == before
    (tmp_path / "model.safetensors").write_text("newer")
    assert task.describe() != before


def test_a_broad_green_leaf_is_not_soil_once_the_pot_is_known(monkeypatch):
    def all_soil(*arguments):
        sites, site, probabilities, views = view_herbs(*arguments)
        return sites, site, np.eye(4)[np.full(len(probabilities), SOIL)], views

    monkeypatch.setattr(sketching, "view_herbs", all_soil)  # The rule is for when the network errs.
    flat = np.random.default_rng(0).uniform(-1, 1, (3000, 3)) * (1, 1, 0.002)
    green = flat[:, 0] > 0
    colours = np.where(green[:, None], (50, 140, 40), (110, 80, 50)).astype(np.uint8)
    cloud = Cloud(flat, dict(zip(("red", "green", "blue"), colours.T, strict=True)))
    scene, pot = Scene((), cloud, 0 * flat, np.zeros(3000, bool)), np.arange(3000) < 10
    assert (Sketch.of(scene).probabilities.argmax(axis=1) == SOIL).all()
    classes = Sketch.of(replace(scene, pot=pot)).probabilities.argmax(axis=1)
    assert np.array_equal(classes, np.where(green, LEAF, SOIL)[~pot])


def test_a_cloud_that_is_all_pot_is_refused(picture):
    with pytest.raises(CloudError, match="take more photos"):
        find_leaves(replace(picture[0], pot=picture[2] > 0))
