"""From images to labelled leaves, with real SAM weights, and what users are told when that cannot be done."""

import shutil
import subprocess
import sys
from functools import partial

import cv2
import numpy as np
import pytest
from commands import plant, rows, run
from PIL import Image
from scipy.spatial import KDTree

import petiole
from petiole.core.errors import CloudError, FileError
from petiole.evaluation.metrics import leaf_scores
from petiole.photos import apart, leaves, masks, paper, reconstruction, stereo, workflow
from petiole.photos.colmap import Poses
from petiole.photos.features import choose_pairs, detect, moving
from petiole.photos.reconstruction import reconstruct
from petiole.photos.settings import Settings
from petiole.photos.workspace import Workspace
from petiole.runtime.store import Cache
from petiole.simulation.photo_sets import read_truth
from petiole.traits.labelled import from_labels


def folder_of(path, pictures):
    path.mkdir()
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(path / f"{number}.png")
    return path


def noise(seed, shape=(120, 160, 3)):
    return cv2.resize(np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8), None, fx=3, fy=3)


@pytest.fixture
def in_this_process(monkeypatch):
    """Reconstruct where a test's patches reach."""
    monkeypatch.setattr(apart, "reconstruct_apart", reconstruct)


def test_pycolmap_and_torch_never_share_a_process(turntable):
    code = f"""
import pickle, sys
import petiole
from petiole.photos import doubts, leaves
from petiole.runtime.workers.child import Child

def before_the_end(child, end=Child.end):
    modules = child.call(pickle.dumps(eval), pickle.dumps("list(__import__('sys').modules)"))
    end(child)
    assert "pycolmap" in modules and "torch" not in modules

Child.end, stages = before_the_end, set()
leaves.find_leaves, doubts.doubts = lambda scene, *others: scene, lambda *_: ()
scene = petiole.from_photos({str(turntable)!r}, progress=lambda stage, *counts: stages.add(stage))
assert len(scene.views) == 20 and "photos" in stages
assert "pycolmap" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.usefixtures("in_this_process")
def test_photos_alone_give_measured_leaves_and_a_stopped_run_resumes(
    turntable, tmp_path, monkeypatch, capsys
):
    photos, out = shutil.copytree(turntable / "images", tmp_path / "plant ü"), tmp_path / "out"
    Image.fromarray(noise(0)).save(photos / "label.heic")
    Image.open(photos / "view_003.jpg").save(photos / "view_003.PNG")
    truth = read_truth(turntable)
    command = (
        "photos",
        photos,
        "-o",
        out,
        "--circle",
        "turntable",
        "--circle-diameter",
        1000 * truth.turntable_diameter,
        "--units",
        "mm",
    )
    matched, with_depth = [], stereo.Stereo.with_depth

    def stop_halfway(matcher, index):
        if index == 10 and not stopped:
            raise KeyboardInterrupt
        matched.append(index)
        return with_depth(matcher, index)

    monkeypatch.setattr(stereo.Stereo, "with_depth", stop_halfway)
    stopped = False
    assert run(*command) == 130
    monkeypatch.delattr(reconstruction, "find_poses")
    stopped = True
    assert run(*command) == 0
    assert sorted(matched) == list(range(20))
    assert "copies of other photos are left out: view_003.jpg" in (out / "run.json").read_text()
    assert "1 of 21 photos were not registered: label.heic" in capsys.readouterr().err
    assert "not registered: label.heic" in (out / "run.json").read_text()

    cloud, real = petiole.read(out / "plant.ply"), petiole.read(turntable / "fused.ply")
    leaf = cloud.fields["plant_organ"] == 3
    assert cloud.fields["green"][leaf].mean() > 1.3 * cloud.fields["red"][leaf].mean()
    assert {1, 3} <= set(cloud.fields["plant_organ"]) and cloud.fields["leaflet_id"][leaf].max() > 1
    heights = [
        np.ptp(np.quantile(xyz[:, 2], [0.05, 0.95]))
        for xyz in (cloud.xyz[leaf], real.xyz[real.fields["true_class"] == 3])
    ]
    assert heights[0] == pytest.approx(1000 * heights[1], rel=0.15)
    (found,) = rows(out / "plants.csv")
    assert (found["file"], found["status"], found["unit"]) == ("plant ü", "ok", "m")
    lengths = sorted(float(row["length"]) for row in rows(out / "leaves.csv"))
    assert abs(len(lengths) - len(truth.leaves)) <= 1
    errors = np.abs(np.divide.outer(lengths, [leaf.length for leaf in truth.leaves]) - 1).min(axis=1)
    assert (errors < 0.1).sum() >= 3  # The other two blades cross, and may be taken for one.
    assert (out / "report.html").is_file()

    # The poses and depths are kept, so they can be held against the truth at no cost.
    scene, _ = reconstruct(Workspace.at(photos), Settings(), Cache(next(out.rglob("poses-*.npz")).parent))
    found = np.array([view.camera.centre for view in scene.views])
    centres = np.array([camera.centre for camera in Poses.of(Workspace.at(turntable).read_model()).cameras()])
    move, scale = cv2.estimateAffine3D(found, centres, force_rotation=True)
    assert move[2, 2] > 0.999
    gaps, nearest = KDTree(real.xyz).query(scale * scene.cloud.xyz @ move[:, :3].T + move[:, 3])
    assert np.quantile(gaps, 0.9) < 0.015 * np.ptp(real.xyz, axis=0).max()
    assert leaf_scores(real.fields["true_instance"][nearest], cloud.fields["leaflet_id"]).f1 > 0.7


@pytest.mark.usefixtures("in_this_process")
def test_the_papers_method_runs_from_the_command_line(turntable, tmp_path, monkeypatch):
    """On three views, with a twenty-eighth of its prompts."""
    monkeypatch.setattr(reconstruction, "MOST_PHOTOS", 3)
    monkeypatch.setattr(paper, "leaf_masks", partial(masks.leaf_masks, grid=6))
    monkeypatch.delattr(leaves, "guided_leaves")
    assert run("photos", turntable, "-o", tmp_path, "--method", "paper") == 0
    cloud, real = petiole.read(tmp_path / "plant.ply"), petiole.read(turntable / "fused.ply")
    truth = real.fields["true_class"][KDTree(real.xyz).query(cloud.xyz)[1]]
    assert set(cloud.fields["plant_organ"]) == {2, 3} and np.mean(truth == 1) < 0.05
    assert np.mean(truth[cloud.fields["leaflet_id"] > 0] == 3) > 0.7
    assert len(rows(tmp_path / "leaves.csv")) == cloud.fields["leaflet_id"].max() > 0
    assert len(list(tmp_path.rglob("masks-*.npz"))) == 3


def test_each_folder_gets_a_sub_folder_and_a_failed_one_a_row(turntable, tmp_path, capsys):
    few = folder_of(tmp_path / "few", map(noise, range(3)))
    broken = folder_of(tmp_path / "broken", map(noise, range(6)))
    (broken / "4.png").write_text("not a picture")
    (empty := tmp_path / "empty").mkdir()
    assert (
        run(
            "photos",
            turntable,
            few,
            broken,
            empty,
            tmp_path / "absent",
            "-o",
            tmp_path / "out",
            "--units",
            "m",
        )
        == 1
    )
    plants = {row["file"]: row for row in rows(tmp_path / "out/plants.csv")}
    assert (plants["seedling"]["output"], plants["seedling"]["unit"]) == ("seedling/plant.ply", "file")
    assert (tmp_path / "out/seedling/plant.ply").is_file()
    assert "too few photos (3); at least 5" in plants["few"]["error"]
    assert "cannot read the photo 4.png" in plants["broken"]["error"]
    assert "no JPEG, PNG or HEIC photos" in plants["empty"]["error"]
    assert "not a folder or a video" in plants["absent"]["error"]
    assert "--units is ignored" in capsys.readouterr().err


def test_namesakes_stay_apart_and_a_rerun_keeps_a_correction_and_passes_over_its_results(
    tmp_path, monkeypatch
):
    labelled = from_labels(plant(), label_field="true_class", instance_field="true_instance", up="z")
    monkeypatch.setattr(workflow.Photos, "segment", lambda *_: labelled)
    folders, out = [tmp_path / "may/pot 1", tmp_path / "june/pot 1"], tmp_path / "june/out"
    for seed, folder in enumerate(folders):
        folder.parent.mkdir()
        folder_of(folder, [noise(seed)])
    assert run("photos", *folders, "-o", out) == 0
    (out / "may/pot 1/plant.ply").write_text("corrected")
    assert run("photos", *folders, out, "-o", out) == 0
    assert [row["output"] for row in rows(out / "plants.csv")] == [
        "june/pot 1/plant.ply",
        "may/pot 1/plant.ply",
    ]
    assert (out / "may/pot 1/plant.ply.bak").read_text() == "corrected"
    assert workflow.without_results(folders, folders[0]) == folders


def test_photos_that_do_not_overlap_are_refused(tmp_path):
    with pytest.raises(CloudError, match="only 0 of the 6 photos could be placed"):
        petiole.from_photos(folder_of(tmp_path / "a", map(noise, range(6))))


@pytest.mark.parametrize("shake", [0, 6])
def test_photos_from_one_place_are_refused(turntable, tmp_path, shake):
    photo = np.asarray(Image.open(turntable / "images/view_000.jpg"))
    noisy = np.random.default_rng(0).normal(photo, 3, (6, *photo.shape)).clip(0, 255).astype(np.uint8)
    pictures = (np.roll(picture, shake * step, axis=1) for step, picture in enumerate(noisy))
    with pytest.raises(CloudError, match="bunched"):
        petiole.from_photos(folder_of(tmp_path / "a", pictures))


def test_copies_do_not_count_as_photos(tmp_path):
    with pytest.raises(FileError, match=r"too few photos \(3\), as the rest are copies"):
        petiole.from_photos(folder_of(tmp_path / "a", map(noise, 2 * [0, 1, 2])))


def test_a_busy_still_background_is_ignored_and_names_need_no_order(turntable):
    order = np.random.default_rng(0).permutation(20)
    pictures, backgrounds = [], []
    for index in order:
        photo = np.asarray(Image.open(turntable / f"images/view_{index:03d}.jpg"))
        backgrounds.append(np.load(turntable / f"truth/view_{index:03d}.npz")["depth"] == 0)
        pictures.append(np.where(backgrounds[-1][..., None], cv2.resize(noise(0), photo.shape[1::-1]), photo))
    found = list(map(detect, pictures))
    kept = moving(found)
    far = cv2.erode(backgrounds[0].astype(np.uint8), np.ones((15, 15)))
    before, after = (far[*photos[0].uv.astype(int).T[::-1]].mean() for photos in (found, kept))
    assert before > 0.5 and after < 0.1
    pairs = {frozenset(order[list(pair)]) for pair in choose_pairs(kept)}
    assert all(frozenset((index, (index + 1) % 20)) in pairs for index in range(20))


def test_a_model_that_cannot_be_had_stops_the_run_before_the_long_stages(
    turntable, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(apart, "reconstruct_apart", None)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert run("photos", turntable, "-o", tmp_path, "--sam", "facebook/sam-vit-huge") == 1
    assert "--sam" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        ["--circle", "rim", "--circle-diameter", 0],
        ["--circle-diameter", 250],
        ["--marker-size", "nan"],
        ["--circle", "rim"],
        ["--circle", "rim", "--circle-diameter", 1, "--marker-size", 1],
    ],
)
def test_wrong_sizes_are_wrong_usage(tmp_path, options):
    assert run("photos", tmp_path, "-o", tmp_path / "out", *options) == 2
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(workflow, "find_spec", lambda name: name != "pycolmap")
    assert run("photos", tmp_path, "-o", tmp_path / "out") == 2
    assert 'pip install ".[photos]"' in capsys.readouterr().err


def test_a_kept_result_is_used_only_for_the_same_inputs_and_only_if_it_is_whole(tmp_path):
    def value(cache, new):
        return cache.keep("stage", lambda: {"value": np.array(new)})["value"]

    photos = folder_of(tmp_path / "photos", map(noise, range(2)))
    first = Cache(tmp_path).given(Workspace.at(photos).digest())
    assert (value(first, 1), value(first, 2)) == (1, 1)
    (kept,) = tmp_path.glob("*.npz")
    kept.write_bytes(kept.read_bytes()[:-30])
    assert value(first, 3) == 3
    assert value(first.given("another setting"), 4) == 4
    Image.fromarray(noise(9)).save(photos / "1.png")
    assert value(Cache(tmp_path).given(Workspace.at(photos).digest()), 5) == 5
