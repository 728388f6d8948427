"""Corrections: what each tool does to the whole cloud, and that nothing loses them."""

import numpy as np
import pytest
from commands import plant
from matplotlib.path import Path as Polygon

import petiole
from petiole.workspace.regions import Brush, Lasso

CLOUD = plant(0, 6000)
X, _, Z = CLOUD.xyz.T
CLASSES, LEAVES = (
    CLOUD.fields["true_class"],
    CLOUD.fields["true_instance"] * (CLOUD.fields["true_class"] == 3),
)


@pytest.fixture
def desk(start, tmp_path, monkeypatch):
    monkeypatch.setattr("petiole.workspace.view.MOST_DRAWN", 500)
    petiole.write(CLOUD, tmp_path / "scans" / "a.ply")
    with start() as desk:
        yield desk


def same_parts(a, b):
    """Whether two numberings divide the points alike, and leave the same ones out."""
    return len({*zip(a, b, strict=True)}) == len({*a}) == len({*b}) and np.array_equal(a > 0, b > 0)


def assert_numbered_upward(result):
    heights = [Z[result.instances == leaf].mean() for leaf in range(1, result.instances.max() + 1)]
    assert np.all(np.diff(heights) > 0)
    assert np.array_equal(result.instances > 0, result.mask("leaf"))


def gap(values):
    """A value near the median that is far from any, so that an outline through it cuts no point."""
    middle = np.sort(values)[len(values) * 2 // 5 : len(values) * 3 // 5]
    widest = np.diff(middle).argmax()
    return middle[widest : widest + 2].mean()


def cut(desk, scan, leaf, numbers=LEAVES):
    """A lasso around one side of a leaf, and that side's points."""
    own = numbers == leaf
    middle = gap(X[own])
    return desk.box(scan, x=(middle, X[own].max() + 0.001)), own & (middle < X)


@pytest.mark.parametrize("seed", range(5))
def test_regions_hold_the_points_that_plain_geometry_gives(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(5000, 3)).astype(np.float32)
    points[::50] = np.nan
    centres, projection, corners = rng.normal(size=(6, 3)), rng.normal(size=(2, 4)), rng.normal(0, 2, (15, 2))
    outline = corners[np.argsort(np.arctan2(*corners.T))][:: (-1) ** seed]

    balls = Brush(kind="brush", centres=centres.tolist(), radius=0.6).rows(points)
    assert np.array_equal(
        balls, np.flatnonzero((np.linalg.norm(points[:, None] - centres, axis=2) < 0.6).any(1))
    )
    rows = Lasso(kind="lasso", projection=projection.tolist(), outline=outline.tolist()).rows(points)
    inside = np.flatnonzero(Polygon(outline).contains_points(points @ projection[:, :3].T + projection[:, 3]))
    assert len(inside) > 100 and np.array_equal(rows, inside)


def test_paint_reaches_undrawn_points_and_spares_hidden_classes(desk):
    scan, low = desk.label("a.ply"), gap(Z)
    desk.ok("POST", "classes", {"name": "Boll"})
    answer = desk.correct(
        scan, "paint", region=desk.box(scan, x=(-0.3, 0.3), z=(low, 0.35)), label="Boll", spare=[2]
    )

    result, expected = desk.result(scan), (low < Z) & (CLASSES != 2)
    assert len(desk.drawn(scan)[1]) == 500 < expected.sum() == answer["classes"][-1]["points"]
    assert np.array_equal(result.mask("Boll"), expected)
    assert np.array_equal(result.labels[~expected], CLASSES[~expected])
    assert (result.confidence[expected] == 1).all() and (result.plant_ids[expected] == 1).all()
    assert petiole.measure(result).plants["points_Boll"].item() == expected.sum()


def test_points_painted_as_leaf_join_the_nearest_a_chosen_or_a_new_leaf(desk):
    truth = desk.result(desk.label("a.ply")).instances
    _, side = cut(desk, desk.scans()["a.ply"]["id"], 4, truth)
    tip = side & (np.quantile(X[truth == 4], 0.85) < X)
    scan = desk.label("a.ply", true_class=np.where(tip, 4, CLASSES))
    everything = {"region": desk.box(scan), "label": "leaf", "spare": [1, 2, 3]}
    for leaf, joined in (("nearest", 4), (2, 2), ("new", 99)):
        desk.correct(scan, "paint", leaf=leaf, **everything)
        assert same_parts(desk.result(scan).instances, np.where(tip, joined, truth))
        assert_numbered_upward(desk.result(scan))
        desk.ok("POST", f"scans/{scan}/undo")


def test_merging_and_splitting_change_only_their_leaves_and_can_be_undone_and_redone(desk):
    scan = desk.label("a.ply")
    states = [desk.result(scan).instances]
    region, side = cut(desk, scan, 4, states[0])
    desk.correct(scan, "split", region=region, leaf=4)
    states.append(desk.result(scan).instances)
    assert same_parts(states[1], np.where(side, 99, states[0]))
    desk.correct(scan, "merge", leaves=[1, 3])
    states.append(desk.result(scan).instances)
    assert same_parts(states[2], np.where(states[1] == 3, 1, states[1]))
    assert_numbered_upward(desk.result(scan))

    for action, state in (("undo", 1), ("undo", 0), ("redo", 1), ("redo", 2)):
        desk.ok("POST", f"scans/{scan}/{action}")
        assert np.array_equal(desk.result(scan).instances, states[state])
    assert desk.post(f"/api/scans/{scan}/redo").status_code == 409


def test_corrections_outlast_a_restart_and_other_labels(desk, start):
    scan = desk.label("a.ply")
    numbers = desk.result(scan).instances
    desk.correct(scan, "merge", leaves=[1, 2])
    desk.correct(scan, "paint", region=desk.box(scan, x=(-0.3, 0.3), z=(-0.2, -0.03)), label="fruit")
    before = desk.result(scan)
    with start() as again:
        assert np.array_equal(again.result(scan).labels, before.labels)

        # Another model numbers the leaves otherwise, cuts one of the merged ones, and adds a fringe to it.
        stem = np.flatnonzero(CLASSES == 2)[:5]
        other, classes = (
            np.where((numbers == 1) & (np.arange(len(X)) % 2 == 0), 50, 20 - numbers),
            CLASSES.copy(),
        )
        other[stem], classes[stem] = 19, 3
        again.label("a.ply", true_class=classes, true_instance=other)
        expected = before.instances.copy()
        expected[stem] = expected[numbers == 1][0]
        assert same_parts(again.result(scan).instances, expected)
        assert np.array_equal(again.result(scan).mask("fruit"), before.mask("fruit"))
        assert again.ok("POST", f"scans/{scan}/undo")["undo"] == "merge leaves"
        assert not again.result(scan).mask("fruit").any()


def test_a_tab_that_is_behind_cannot_undo_or_redo_the_step_of_another(desk):
    scan = desk.label("a.ply")
    seen = desk.correct(scan, "merge", leaves=[1, 2])["revision"]
    desk.ok("POST", f"scans/{scan}/undo", params={"revision": seen})
    other = desk.correct(scan, "merge", leaves=[2, 3])["revision"]
    assert desk.post(f"/api/scans/{scan}/undo", params={"revision": seen}).status_code == 409
    assert desk.scans()["a.ply"]["revision"] == other != seen
    desk.ok("POST", f"scans/{scan}/undo")
    assert desk.post(f"/api/scans/{scan}/redo", params={"revision": seen}).status_code == 409
    assert desk.scans()["a.ply"]["corrections"] == 0


def test_an_undo_or_redo_that_is_sent_again_is_made_once(desk):
    scan = desk.label("a.ply")
    for _ in range(2):
        seen = desk.correct(scan, "merge", leaves=[1, 2])["revision"]
    for verb, left in (("undo", 1), ("undo", 0), ("redo", 1)):
        answers = [desk.ok("POST", f"scans/{scan}/{verb}", params={"revision": seen}) for _ in range(2)]
        assert [answer["corrections"] for answer in answers] == [left, left]
        seen = answers[0]["revision"]


def test_no_tool_changes_what_the_crop_hides(desk):
    scan, top = desk.label("a.ply"), gap(Z)
    desk.ok("PATCH", f"scans/{scan}", {"crop": [-9, -9, -9, 9, 9, top]})
    desk.correct(scan, "paint", region=desk.box(scan), label="fruit")
    desk.ok("PATCH", f"scans/{scan}", {"crop": None})
    assert np.array_equal(desk.result(scan).labels, np.where(top > Z, 4, CLASSES))


def test_an_edit_that_cannot_be_made_says_why_and_leaves_no_step(desk):
    scan = desk.label("a.ply")
    everything, nothing = desk.box(scan), desk.box(scan, x=(5, 6))
    refusals = [
        ({"tool": "merge", "leaves": [1, 77]}, 422, "there is no leaf 77"),
        ({"tool": "merge", "leaves": [1, 2], "revision": "old"}, 409, "changed meanwhile"),
        ({"tool": "split", "region": everything}, 422, "leave the rest outside"),
        ({"tool": "paint", "region": nothing, "label": "stem"}, 422, "no points"),
        ({"tool": "paint", "region": nothing, "label": "leaf"}, 422, "no points"),
        ({"tool": "paint", "region": everything, "label": "tuber"}, 422, "no class 'tuber'"),
        ({"tool": "paint", "region": everything | {"outline": []}, "label": "stem"}, 422, "outline"),
    ]
    for edit, status, reason in refusals:
        response = desk.post(f"/api/scans/{scan}/corrections", json=edit)
        assert (response.status_code, reason in response.json()["detail"]) == (status, True), response.text
    assert desk.scans()["a.ply"]["corrections"] == 0


def test_a_scan_can_be_erased_whole_and_a_removed_class_stays_where_it_was_painted(desk):
    scan = desk.label("a.ply")
    desk.ok("POST", "classes", {"name": "a/b <i>"})
    desk.correct(scan, "paint", region=desk.box(scan), label="a/b <i>", spare=[2, 3])
    desk.ok("DELETE", "classes", params={"name": "a/b <i>"})
    assert np.array_equal(desk.result(scan).mask("a/b <i>"), CLASSES == 1)
    assert desk.correct(scan, "paint", region=desk.box(scan), label=None)["unclassified"] == len(CLOUD)
    assert not desk.result(scan).plant_ids.any()
