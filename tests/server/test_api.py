"""A running server, with the real models in real workers."""

import shutil
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest
import safetensors.numpy
from commands import plant, rows, run
from serving import serving
from woods import wood

import petiole
from petiole.models.registry import BUNDLED_ROOT

CLOUDS = {"organs": lambda: petiole.Cloud(plant(0, 3000).xyz), "wood": lambda: wood(trees=1, points=4000)}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    home = tmp_path_factory.mktemp("api")
    for model, cloud in CLOUDS.items():
        petiole.write(cloud(), home / "scans" / f"{model}.ply")
    with serving(home, home / "scans") as app:
        yield app


def is_working(job):
    return job["stage"].startswith(("Starting the model", "Labelling"))


def end_workers(app):
    for worker in app.workers():
        with suppress(psutil.NoSuchProcess):
            worker.kill()
            while worker.status() != psutil.STATUS_ZOMBIE or worker.num_threads() > 1:
                time.sleep(0.02)


def test_inline_points_and_jobs_give_what_the_command_line_writes(app, tmp_path):
    for model in CLOUDS:
        assert (
            run(
                "segment",
                app.home / "scans" / f"{model}.ply",
                "--model",
                model,
                "--units",
                "m",
                "-o",
                tmp_path / model,
            )
            == 0
        )
    scans = {model: app.scans()[f"{model}.ply"]["id"] for model in CLOUDS}
    for model, cloud in CLOUDS.items():
        written = petiole.read(tmp_path / model / f"{model}.ply").fields
        answer = app.ok("POST", f"segment/{model}", {"points": cloud().xyz.tolist()})
        outputs = written.keys() - cloud().fields.keys()
        assert len(outputs) >= 2 and all(np.array_equal(answer[name], written[name]) for name in outputs)
        app.run(f"scans/{scans[model]}/segment", {"model": model, "units": "m"})
    for model, scan in scans.items():
        for what, name in (("cloud", f"{model}.ply"), ("leaves.csv", "leaves.csv")):
            assert app.download(what, scans=[scan]).read_bytes() == (tmp_path / model / name).read_bytes()


def test_the_units_for_all_never_overrule_those_that_a_file_states(app):
    heights = {}
    app.ok("PATCH", "settings", {"units": "cm"})
    for unit in ("m", None):
        scan = app.add(replace(plant(0), unit=unit), "units.ply")
        app.run(f"scans/{scan}/segment")
        assert app.ok("GET", f"scans/{scan}")["units"] == (None if unit else "cm")
        heights[unit] = app.ok("GET", f"scans/{scan}/traits")["plants"][0]["height"]
        app.ok("DELETE", f"scans/{scan}")
    assert heights["m"] == pytest.approx(100 * heights[None], rel=0.01)
    assert app.ok("POST", "settings/undo")["units"] is None


def test_a_scan_with_scale_and_crop_gives_what_the_command_line_writes(app, tmp_path):
    scan, crop = app.add(petiole.Cloud(plant(0).xyz), "a.ply"), [-1, -1, -0.02, 1, 1, 0.2]
    app.run(f"scans/{scan}/segment", {"scale": 250, "units": "mm", "crop": crop})
    options = ["--scale", 250, "--units", "mm", f"--crop={','.join(map(str, crop))}"]
    assert run("segment", app.home / "uploads" / "a.ply", *options, "-o", tmp_path) == 0
    for what, name in (("cloud", "a.ply"), ("leaves.csv", "leaves.csv")):
        assert app.download(what, scans=[scan]).read_bytes() == (tmp_path / name).read_bytes()
    (command,), (served,) = rows(tmp_path / "plants.csv"), rows(app.download("plants.csv", scans=[scan]))
    assert served == command | {"output": ""}
    app.ok("DELETE", f"scans/{scan}")


def test_the_worker_stays_warm_between_scans(app):
    scan = app.scans()["organs.ply"]["id"]
    app.run(f"scans/{scan}/segment")
    workers = app.workers()
    time.sleep(2.5)  # A large one would be gone by now.
    app.run(f"scans/{scan}/segment")
    assert workers and app.workers() == workers


def test_a_corrected_tree_teaches_a_model_for_trees_only(app):
    scan = app.scans()["wood.ply"]["id"]
    app.run(f"scans/{scan}/segment", {"model": "wood"})
    app.ok("POST", "classes", {"name": "nest"})
    xyz = app.drawn(scan)[0]
    top = {"kind": "brush", "centres": [xyz[xyz[:, 2].argmax()].tolist()], "radius": 0.5}
    speck = top | {"radius": 1e-4}
    app.ok("POST", f"scans/{scan}/corrections", {"tool": "paint", "region": speck, "label": "nest"})
    refused = app.wait(app.ok("POST", "teach", {"name": "nests"}))
    assert "nest needs 5 points, and has 1" in refused["error"]
    app.ok("POST", f"scans/{scan}/corrections", {"tool": "paint", "region": top, "label": "nest"})
    app.run(f"scans/{app.scans()['organs.ply']['id']}/segment")
    assert app.run("teach", {"name": "nests"}) == {"model": "nests", "jobs": []}
    model = app.ok("GET", "ml/models")[-1]
    assert model["output_field"] == "wood_class"
    assert {label["name"] for label in model["classes"]} == {"wood", "leaf", "nest", "ground"}
    app.ok("DELETE", "ml/models/nests")


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (b'{"points": [[1, 2]]}', 422, "points.0.2"),
        (b'{"points": []}', 422, "at least 1 item"),
        (b"[1,", 422, "Invalid JSON"),
        (b'{"points": [[1, 2, 3]], "model": "wood"}', 422, "use the other route"),
        (b'{"points": [[1, 2, 3]], "model": "/"}', 404, "no model named"),
        (b'{"points": [[1, 2, null]]}', 422, "too few points"),
    ],
)
def test_bad_points_get_their_reason(app, body, status, reason):
    response = app.post("/api/segment/organs", content=body)
    assert response.status_code == status and reason in response.json()["detail"]


def test_a_model_is_checked_before_it_is_imported(app):
    folder = shutil.copytree(BUNDLED_ROOT / "organs", app.home / "scans" / "mine")
    spec, weights = (
        (folder / "model.json").read_bytes(),
        safetensors.numpy.load_file(folder / "weights.safetensors"),
    )

    def attempt(name, tensors):
        files = [("files", ("model.json", spec)), ("files", ("weights.safetensors", tensors))]
        return app.post("/api/ml/models/import", files=files, data={"name": name})

    assert app.ok("GET", "ml/device")["device"] in ("cpu", "cuda", "mps")
    assert attempt("a", b"not weights").json()["detail"].startswith("weights.safetensors cannot be read")
    assert "is missing" in attempt("a", safetensors.numpy.save(dict(list(weights.items())[1:]))).text
    assert "cannot name a model" in attempt("../a", safetensors.numpy.save(weights)).text
    assert attempt("organs", safetensors.numpy.save(weights)).status_code == 409
    assert attempt("a", safetensors.numpy.save(weights)).status_code == 201
    app.ok("POST", "ml/models/import", data={"folder": "mine", "name": "b"})
    app.ok("DELETE", "ml/models/a")
    models = {model["name"]: model for model in app.ok("GET", "ml/models")}
    assert list(models) == ["organs", "wood", "b"] and models["b"]["classes"] == models["organs"]["classes"]


def test_cancel_kills_the_worker_a_crash_fails_its_job_and_the_server_goes_on(app):
    end_workers(app)
    scan, other = (app.scans()[name] for name in ("organs.ply", "wood.ply"))
    first, second = (app.ok("POST", f"scans/{one['id']}/segment") for one in (scan, other))
    app.wait(first, is_working)
    (worker,) = app.workers()
    worker.suspend()
    assert app.ok("GET", "ml/models") and app.ok("GET", f"jobs/{second['id']}")["state"] == "queued"
    assert app.ok("POST", f"jobs/{first['id']}/cancel")["state"] == "cancelled"
    assert not worker.is_running()

    app.wait(second, is_working)
    app.workers()[0].kill()
    crashed = app.wait(second)
    assert crashed["state"] == "failed" and crashed["error"].startswith("the worker")
    assert app.scans()["organs.ply"] == scan
    assert app.scans()["wood.ply"] == other | {"failure": crashed["error"]}


def test_a_photo_job_says_why_it_failed(app):
    files = [("files", (f"../{number}.jpg", b"not a photo")) for number in range(5)]
    job = app.wait(app.ok("POST", "photos", files=files))
    assert job["state"] == "failed" and "0.jpg" in job["error"] and str(app.home) not in job["error"]
    job = app.wait(app.ok("POST", "photos", files={"files": ("walk.MP4", b"no video")}))
    assert job["title"] == "Reconstructing walk" and "the video is damaged" in job["error"]
    for half in ({"circle": "rim"}, {"circle_diameter": 12}):
        assert app.post("/api/photos", files=files, data=half).status_code == 422


@pytest.mark.skipif(sys.platform != "linux", reason="needs the list of a process's libraries")
def test_torch_never_came_into_the_server_and_its_workers_end_with_it(app):
    libraries = " ".join(part.path for part in app.process.memory_maps())
    assert "numpy" in libraries and "torch" not in libraries
    end_workers(app)  # A warm one would be past the stage at once.
    app.wait(app.ok("POST", f"scans/{app.scans()['organs.ply']['id']}/segment"), is_working)
    workers = app.workers()
    app.process.kill()
    app.process.wait()
    _, alive = psutil.wait_procs(workers, timeout=20)
    assert workers and all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
