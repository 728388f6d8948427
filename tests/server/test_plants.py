"""Correcting which plant is which."""

from base64 import b64decode

import numpy as np
import pytest
from commands import rows, run
from tracking.trays import PITCH, tray

import petiole
from petiole.workspace.stored import write_arrays, write_json

CLOUD = tray(2, rows=1, columns=3)
TRUE_PLANTS, LEAVES = CLOUD.fields["true_plant"], CLOUD.fields["true_instance"]
CLOUD = CLOUD.with_fields({"true_class": CLOUD.fields["plant_organ"], "plant_id": TRUE_PLANTS})
X = CLOUD.xyz[:, 0]
TALL = (-99, 999)


@pytest.fixture
def desk(start, tmp_path):
    petiole.write(CLOUD, tmp_path / "scans" / "a.ply")
    with start() as desk:
        yield desk


def shown_plants(desk, scan):
    """The plant of each point as the page gets it, once it is seen to be that of the results."""
    shown = np.frombuffer(b64decode(desk.ok("GET", f"scans/{scan}/labels")["plants"]), "<i4")
    view, plants = desk.ok("GET", f"scans/{scan}/view"), desk.result(scan).plant_ids
    order = np.argsort(desk.drawn(scan)[0][:, 0] * view["scale"], kind="stable")
    assert np.array_equal(np.bincount(shown), np.bincount(plants))
    assert np.mean(shown[order] == plants[np.argsort(X)]) > 0.99
    return plants


def test_plants_are_merged_split_and_given_leaves_while_the_others_keep_their_numbers(desk):
    scan = desk.label("a.ply")
    desk.correct(scan, "merge", plants=[2, 1])
    assert np.array_equal(shown_plants(desk, scan), np.maximum(TRUE_PLANTS, 2))
    desk.correct(scan, "split", of="plant", region=desk.box(scan, x=(-PITCH, PITCH / 2), z=TALL))
    parted = np.where(TRUE_PLANTS == 1, 4, TRUE_PLANTS)
    assert np.array_equal(shown_plants(desk, scan), parted)
    leaf = int(desk.result(scan).instances[LEAVES == 62][0])
    desk.correct(scan, "move", leaf=leaf, plant=2)
    assert np.array_equal(shown_plants(desk, scan), np.where(LEAVES == 62, 2, parted))
    for _ in range(3):
        desk.ok("POST", f"scans/{scan}/undo")
    assert np.array_equal(shown_plants(desk, scan), TRUE_PLANTS)


def test_a_selection_takes_each_leaf_whole_or_not_at_all(desk):
    scan, edge = desk.label("a.ply"), 2 * PITCH - 15
    desk.correct(scan, "move", region=desk.box(scan, x=(1.5 * PITCH, edge), z=TALL), plant=2)
    inside = (TRUE_PLANTS == 3) & (edge > X)
    mostly = [leaf for leaf in np.unique(LEAVES)[1:] if inside[leaf == LEAVES].mean() > 0.5]
    moved = np.where(LEAVES > 0, np.isin(LEAVES, mostly), inside)
    assert mostly and (moved != inside).any()
    assert np.array_equal(shown_plants(desk, scan), np.where(moved, 2, TRUE_PLANTS))


def test_corrected_plants_outlast_labels_that_number_them_otherwise(desk):
    scan = desk.label("a.ply")
    desk.correct(scan, "merge", plants=[1, 2])
    desk.label("a.ply", plant_id=4 - TRUE_PLANTS)
    plants = shown_plants(desk, scan)
    assert set(plants[TRUE_PLANTS < 3]) == {1} and len(set(plants[TRUE_PLANTS == 3]) - {1}) == 1


def test_a_grid_numbers_the_plants_by_position_and_the_tools_go_by_those_numbers(desk):
    scan = desk.label("a.ply", plant_id=np.array([0, 7, 3, 5])[TRUE_PLANTS])
    desk.ok("PATCH", "settings", {"grid": "1x3"})
    assert np.array_equal(shown_plants(desk, scan), TRUE_PLANTS)
    leaf = int(desk.result(scan).instances[LEAVES == 22][0])
    desk.correct(scan, "move", leaf=leaf, plant=3)
    assert np.array_equal(shown_plants(desk, scan), np.where(LEAVES == 22, 3, TRUE_PLANTS))


def test_an_edit_that_is_sent_twice_is_made_once_and_tools_spare_what_is_hidden(desk):
    scan = desk.label("a.ply")
    for _ in range(2):
        assert desk.correct(scan, "merge", plants=[1, 2], id="a" * 32)["corrections"] == 1
    half = desk.box(scan, x=(-PITCH, np.median(X[LEAVES == 22])), z=TALL)
    for hiding in ({"spare": [3]}, {"within": 3}):
        refused = desk.post(
            f"/api/scans/{scan}/corrections", json={"tool": "split", "region": half, **hiding}
        )
        assert refused.status_code == 422
    assert desk.correct(scan, "split", region=half)["corrections"] == 2


def test_a_files_own_leaf_numbers_stay_although_each_plant_starts_from_one(app, tmp_path):
    ranks = LEAVES % 20 * (LEAVES > 0)
    scan = app.adopt(CLOUD.with_fields({"leaflet_id": ranks}), "ranks.ply")
    assert run("traits", app.home / "uploads" / "ranks.ply", "--up", "z", "-o", tmp_path) == 0
    assert app.download("leaves.csv").read_bytes() == (tmp_path / "leaves.csv").read_bytes()
    correct = f"/api/scans/{scan}/corrections"
    assert "more than one leaf 1" in app.post(correct, json={"tool": "merge", "leaves": [1, 2]}).text

    xyz, _, shown = app.drawn(scan)
    point = int(np.where(shown == 2, xyz[:, 0], -np.inf).argmax())  # In the last plant.
    app.post(correct, json={"tool": "move", "leaf": {"point": point}, "plant": 1}).raise_for_status()
    moved, written = LEAVES == 62, app.cloud(scan).fields
    assert np.array_equal(written["leaflet_id"], np.where(moved, ranks.max() + 1, ranks))
    assert np.array_equal(written["plant_id"], np.where(moved, 1, TRUE_PLANTS))


def test_plants_that_shared_leaf_numbers_in_format_1_keep_their_leaves(desk):
    ranks = LEAVES % 20
    scan = desk.label("a.ply", true_instance=ranks)
    home, merged = desk.workspace.scan(scan).home, np.flatnonzero(np.isin(ranks, [1, 2]))
    arrays = {"painted": merged[:0], "pinned": np.diff(merged, prepend=0), "pins": np.ones(len(merged), "i4")}
    write_arrays(home / "corrections" / "step.npz", {"label": None}, arrays)
    write_json(home / "corrections.json", {"done": [{"id": "step", "title": "merge leaves"}], "undone": []})
    result = desk.result(scan)
    assert np.array_equal(result.plant_ids, TRUE_PLANTS)
    assert [len(set(result.instances[plant == TRUE_PLANTS]) - {0}) for plant in (1, 2, 3)] == [4, 4, 4]


def test_the_design_joins_every_download_and_one_that_cannot_blocks_none(app):
    app.adopt(CLOUD, "tray.ply")
    app.ok(
        "PUT", "experiment/design", {"titles": ["plant_id", "water"], "rows": [["1", "dry"], ["3", "wet"]]}
    )
    assert [row["water"] for row in rows(app.download("plants.csv"))] == ["dry", "", "wet"]
    for titles, reason in ((["file", "water"], "no row names an input"), (["file", "scale"], "is a setting")):
        app.ok("PUT", "experiment/design", {"titles": titles, "rows": [["other.ply", "2"]]})
        (warning,) = app.run("downloads", {"what": "plants.csv"})["warnings"]
        assert reason in warning and str(app.home) not in warning
