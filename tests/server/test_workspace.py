"""The workspace as the user's folder changes, and as a stored format."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import plant, scan

import petiole
from petiole.core.classes import LabelClass
from petiole.core.errors import FileError
from petiole.runtime.store import digest
from petiole.simulation import simple_plant
from petiole.workspace.glimpse import glimpse_of, save_glimpse
from petiole.workspace.labelling import has_labelling, save_labelling
from petiole.workspace.models import find_entry
from petiole.workspace.scan import Scan
from petiole.workspace.status import save_failure
from petiole.workspace.tasks.segmenting import label_scan
from petiole.workspace.view import load_view
from petiole.workspace.wording import in_words
from petiole.workspace.worker import silent


def contents(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_the_users_folder_is_listed_in_order_and_never_changed(start, tmp_path):
    for name in ("p10.ply", "p2.xyz", "day 2/p1.ply", ".hidden/x.ply", "colmap/sparse/points3D.txt"):
        scan(tmp_path / "scans" / name)
    (tmp_path / "scans" / "colmap" / "images").mkdir()
    before = contents(tmp_path / "scans")
    with start() as desk:
        assert list(desk.scans()) == ["day 2/p1.ply", "p2.xyz", "p10.ply"]
        key = desk.label("p10.ply")
        desk.correct(key, "merge", leaves=[1, 2])
        desk.ok("DELETE", f"scans/{key}")
        assert desk.scans()["p10.ply"]["labelling"] is None
    assert contents(tmp_path / "scans") == before


def test_corrections_follow_a_renamed_file_and_outlast_one_that_is_replaced_or_deleted(start, tmp_path):
    path = scan(tmp_path / "scans" / "a.ply")
    with start() as desk:
        key = desk.label("a.ply")
        desk.correct(key, "merge", leaves=[1, 2])
        corrected = desk.result(key).instances
        path = path.rename(path.with_name("b.ply"))
        os.utime(path, (1, 1))
        assert {name: one["id"] for name, one in desk.scans().items()} == {"b.ply": key}

        scan(path, seed=1)
        listed = {name: one["corrections"] for name, one in desk.scans().items()}
        assert listed == {"b (as corrected).ply": 1, "b.ply": 0}
    path.unlink()
    with start() as desk:
        assert list(desk.scans()) == ["b (as corrected).ply"]
        assert np.array_equal(desk.result(key).instances, corrected)
        assert np.array_equal(desk.result(key).cloud.xyz, plant(0).xyz)


def test_a_scale_that_was_picked_follows_a_file_that_has_no_labels_yet(start, tmp_path):
    path = scan(tmp_path / "scans" / "a.ply")
    with start() as desk:
        desk.ok("PATCH", f"scans/{desk.scans()['a.ply']['id']}", {"scale": 7, "units": "cm"})
        path.rename(path.with_name("b.ply"))
        assert {name: one["settings"]["scale"] for name, one in desk.scans().items()} == {"b.ply": 7}


def test_scans_take_the_names_of_their_files_when_those_are_swapped_or_put_back(start, tmp_path):
    a, b = (scan(tmp_path / "scans" / name, seed=seed) for seed, name in enumerate(["a.ply", "b.ply"]))
    with start() as desk:
        first, second = desk.label("a.ply"), desk.label("b.ply")
        for key in (first, second):
            desk.correct(key, "merge", leaves=[1, 2])
        away = a.rename(tmp_path / "away.ply")
        b.rename(a)
        away.rename(b)
        swapped = {"a.ply": second, "b.ply": first}
        assert {name: one["id"] for name, one in desk.scans().items()} == swapped
        a.rename(away)
        scan(a, seed=2)
        assert desk.scans()["a (as corrected).ply"]["id"] == second
        away.replace(a)
        assert {name: one["id"] for name, one in desk.scans().items()} == swapped


def test_following_files_of_one_size_reads_each_once(start, tmp_path, monkeypatch):
    paths = [scan(tmp_path / "scans" / f"{seed}.ply", seed=seed) for seed in range(5)]
    hashed = []
    monkeypatch.setattr("petiole.runtime.store.digest", lambda path: hashed.append(path) or digest(path))
    with start() as desk:
        keys = [desk.label(path.name) for path in paths]
        for path, other in zip(paths, paths[::-1], strict=True):
            path.rename(tmp_path / other.name)
        for path in paths:
            os.utime((tmp_path / path.name).rename(path), (1, 1))
        assert [one["id"] for one in desk.scans().values()] == keys[::-1]
    assert sorted(hashed) == paths


def test_labels_are_never_shown_on_other_points_and_wait_for_a_file_that_is_away(start, tmp_path):
    path = scan(tmp_path / "scans" / "a.ply")
    with start() as desk:
        key = desk.label("a.ply")
        path.rename(tmp_path / "away.ply")
        scan(path, seed=1)
        refused = desk.post(f"/api/scans/{key}/corrections", json={"tool": "merge", "leaves": [1, 2]})
        assert refused.status_code == 409 and "has changed on disk" in refused.text
        assert desk.scans()["a.ply"]["labelling"] is None
        (tmp_path / "away.ply").replace(path)
        assert {name: one["id"] for name, one in desk.scans().items()} == {"a.ply": key}


def test_a_workspace_of_format_1_opens_with_its_corrections(start, tmp_path):
    """It holds a simulated plant with a merge, a painted class of the user's, and an undone split."""
    shutil.copytree(Path(__file__).parent / "workspace-1", tmp_path / "workspace")
    with start() as desk:
        ((name, stored),) = desk.scans().items()
        assert (name, stored["units"], stored["corrections"]) == ("plant.ply", "m", 2)
        labels, result = desk.ok("GET", f"scans/{stored['id']}/labels"), desk.result(stored["id"])
        truth = result.cloud.fields
        assert np.array_equal(result.mask("pot"), truth["true_class"] == 1)
        assert labels["leaf_count"] == len(np.unique(truth["true_instance"][truth["true_class"] == 3])) - 1
        assert desk.ok("POST", f"scans/{stored['id']}/redo")["leaf_count"] == labels["leaf_count"] + 1


def test_a_workspace_that_release_0_3_0_made_opens_whole(start, tmp_path):
    """It serves a herb and an unsegmented scan, and has an uploaded tree. ``downloads`` are that release's.

    The herb has a merge, a painted class that was then removed, and an undone step with another class.
    """
    shutil.unpack_archive(Path(__file__).with_name("workspace-0.3.0.zip"), tmp_path)
    for _ in ("migrated", "as saved"):
        with start() as desk:
            herb, later, tree = desk.scans().values()
            kept = [
                (one["model"], one["units"], one["up"], one["corrections"]) for one in (herb, later, tree)
            ]
            assert kept == [("organs", "mm", "z", 2), (None, None, None, 0), ("wood", "m", None, 0)]
            assert tree["settings"]["model"] == "wood" and not (herb["outdated"] or tree["outdated"])
            for one, name in ((herb, "herb_segmented.ply"), (tree, "tree_segmented.laz")):
                before, result = petiole.read(tmp_path / "downloads" / name).fields, desk.result(one["id"])
                shared = before.keys() & result.output_fields.keys()
                assert result.field in shared
                assert all(np.array_equal(before[field], result.output_fields[field]) for field in shared)
                assert desk.ok("GET", f"scans/{one['id']}/labels")["plant_count"] >= (one is herb)
    with start() as desk:
        assert desk.ok("GET", f"scans/{tree['id']}/traits")["plants"][0]["height"] == pytest.approx(
            10, rel=0.1
        )
        assert desk.ok("POST", f"scans/{herb['id']}/redo")["undo"] == "paint tag"
        assert desk.ok("POST", "classes", {"name": "pod"})["value"] == 7


def test_tables_notes_and_earlier_outputs_in_the_folder_are_no_scans(start, tmp_path):
    folder = tmp_path / "scans"
    for name in ("a.ply", "b.txt", "a_segmented.ply", "out/a.ply", "out/elsewhere.ply"):
        scan(folder / name)
    inputs = [{"source": name, "output": name} for name in ("a.ply", "elsewhere.ply")]
    (folder / "out" / "run.json").write_text(json.dumps({"inputs": inputs}))
    (folder / "notes.txt").write_text("Sown on 3 May.\nPots of 10 12 14 cm\n")
    (folder / "weights.csv").write_text("pot,day,grams\n" + "1,2,3.5\n" * 40)
    with start() as desk:
        assert list(desk.scans()) == ["a.ply", "b.txt", "out/elsewhere.ply"]
        passed = ["a_segmented.ply", "notes.txt", "out/a.ply", "weights.csv"]
        assert desk.ok("GET", "workspace")["passed_over"] == passed


def test_photo_sets_true_sizes_and_downloads_in_the_folder_are_no_scans(start, tmp_path):
    folder = tmp_path / "scans"
    scans = ["day 1/a.laz", "pot/own.ply", "zip/pot.ply"]
    others = [
        "a_segmented (1).ply",
        "pot/fused.ply",
        "pot/truth/view.xyz",
        "truth/leaves.csv",
        "zip/day 1/a.ply",
    ]
    for name in (*scans, *others):
        scan(folder / name)
    (folder / "pot/sparse/0").mkdir(parents=True)
    (folder / "pot/sparse/0/points3D.bin").touch()
    inputs = [{"source": "day 1/a.laz", "output": "day 1/a.ply"}, {"source": "pot", "output": "pot.ply"}]
    (folder / "zip" / "run.json").write_text(json.dumps({"inputs": inputs}))
    with start() as desk:
        assert list(desk.scans()) == scans and desk.ok("GET", "workspace")["passed_over"] == others


def test_what_can_be_made_again_is_made_again_if_it_is_damaged(start, tmp_path):
    scan(tmp_path / "scans" / "a.ply")
    with start() as desk:
        key = desk.label("a.ply")
        before, cache = desk.ok("GET", f"scans/{key}/labels"), desk.workspace.scan(key).cache
        (tmp_path / "workspace" / "experiment").mkdir()
        for path in (*cache.iterdir(), cache / "traits.json", tmp_path / "workspace/experiment/outcome.json"):
            path.write_text("")
        assert desk.scans()["a.ply"]["error"] is None and desk.ok("GET", f"experiment/series/{key}") == []
        assert desk.ok("GET", f"scans/{key}/labels") == before


def test_a_newer_or_damaged_workspace_is_left_as_it_is(start, tmp_path):
    for name in ("a.ply", "b.ply"):
        scan(tmp_path / "scans" / name)
    with start() as desk:
        key = desk.label("a.ply")
        (tmp_path / "workspace" / "scans" / key / "corrections.json").write_text("{")
        assert "corrections.json is missing or damaged" in desk.scans()["a.ply"]["error"]
        assert desk.scans()["b.ply"]["error"] is None
        assert "correct a scan first" in desk.post("/api/teach", json={"name": "mine"}).text
        (tmp_path / "workspace" / "scans" / key / "labels.npz").write_text("{")
    os.utime(tmp_path / "scans" / "a.ply", (1, 1))
    with start() as desk:
        assert list(desk.scans()) == ["a.ply", "b.ply"]
    assert (tmp_path / "workspace" / "scans" / key / "labels.npz").read_text() == "{"
    index = tmp_path / "workspace" / "workspace.json"
    index.write_text(newer := json.dumps(json.loads(index.read_text()) | {"format_version": 4}))
    with pytest.raises(FileError, match="newer Petiole"), start():
        pass
    assert index.read_text() == newer


@pytest.mark.parametrize("name", ["a.laz", "a.csv", "text.ply"])
def test_a_glimpse_of_a_slow_file_has_its_own_points_from_all_through_it(tmp_path, name):
    xyz = np.column_stack([np.arange(160_000), np.random.default_rng(0).integers(0, 999, (160_000, 2))])
    one = Scan(tmp_path, None, name)
    if name == "text.ply":
        axes = "".join(f"property float {axis}\n" for axis in "xyz")
        header = f"ply\nformat ascii 1.0\nelement vertex {len(xyz)}\n{axes}end_header"
        np.savetxt(one.copy, xyz, "%d", header=header, comments="")
    else:
        petiole.write(petiole.Cloud(xyz), one.copy)
    save_glimpse(one, print)
    view, (drawn,) = load_view(glimpse_of(one), "xyz")
    seen = np.rint(drawn * view.scale + view.origin).astype(int)
    assert len(seen) < len(xyz) and np.ptp(seen[:, 0]) > 150_000 and np.array_equal(seen, xyz[seen[:, 0]])


def test_a_tree_is_cut_into_blades_only_if_it_is_segmented_alone_once_more(tmp_path, monkeypatch):
    monkeypatch.setattr("petiole.segmentation.parts.TREE", -1)  # Anything looks like a tree.
    one, model = Scan(tmp_path, None, "a.ply"), find_entry("organs").path
    petiole.write(plant(0, 500), one.copy)
    for source in ("model", "as before"):
        with pytest.raises(petiole.PetioleError, match="looks like a tree") as refusal:
            label_scan(one, model, source, silent)
        save_failure(one, str(refusal.value))
    assert in_words(str(refusal.value)).endswith("once more to insist")
    label_scan(one, model, "model", silent)
    assert has_labelling(one)


def test_every_id_and_table_of_a_result_is_kept(start, tmp_path):
    petiole.write(simple_plant(1, 3000), tmp_path / "scans" / "a.ply")
    with start() as desk:
        key = desk.label("a.ply")
        result = desk.result(key)
        boll = result.instances == 1
        classes = (*result.classes, LabelClass(9, "boll", "#ffffff"))
        labels = np.where(boll, 9, result.labels).astype(np.uint8)
        fitted = replace(result, classes=classes, labels=labels, unsure_plants=frozenset({1}))
        fitted = fitted.with_ids(boll_id=7 * boll.astype(np.int32), leaflet_id=result.instances * ~boll)
        save_labelling(desk.workspace.scan(key), fitted, {"command": "segment"})
        desk.correct(key, "merge", leaves=[2, 3])
    with start() as desk:
        kept = desk.result(key)
        assert np.array_equal(kept.ids["boll_id"], 7 * boll) and kept.unsure_plants == {1}
        assert [row["class"] for row in desk.ok("GET", f"scans/{key}/traits")["organs"]] == ["boll"]
