"""The app, with a large cloud in a real browser."""

import tempfile
import time
from pathlib import Path

import numpy as np
from browser import chromium
from pages import keep_picture
from playwright.sync_api import Page, expect
from serving import App, serving

import petiole
from petiole.io.fields import COLOURS
from petiole.simulation import simple_plant

PLANT_POINTS, SMALL_POINTS = 250_000, 20_000

# Notes when the browser has sent the last byte.
STOPWATCH = """() => {
  const send = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (data) {
    this.upload.addEventListener("load", () => (window.uploaded = performance.now()));
    send.call(this, data);
  };
}"""
# The seconds from then until a frame is presented with part of the cloud, or with all that is drawn.
SHOWN = """async ([name, whole]) => {
  const $ = (id) => document.getElementById(id);
  const glimpse = () => $("message").textContent.includes("glimpse");
  const loaded = () => ($("drawn").textContent || (!whole && glimpse())) && !$("points").hidden;
  const rests = () => !whole || $("points").ariaBusy === "false";
  const drawn = () => $("scan-name").textContent === name && loaded() && rests();
  while (!drawn()) await new Promise((done) => setTimeout(done, 30));
  await new Promise(requestAnimationFrame);
  return (performance.now() - window.uploaded) / 1000;
}"""
# The milliseconds of a frame while the cloud turns.
TURNING = """async () => {
  const { viewer } = await import("/page/viewer.js"), start = performance.now(), frames = 20;
  for (let frame = 0; frame < frames; frame++) {
    viewer.camera.turn(0.05, 0);
    viewer.redraw({ moving: true });
    await new Promise(requestAnimationFrame);
  }
  return (performance.now() - start) / frames;
}"""


def tray(points: int) -> petiole.Cloud:
    """Copies of a simulated plant with their true labels, in a scanner's order and to a tenth of a mm."""
    plant, copies = simple_plant(0, PLANT_POINTS), np.arange(-(-points // PLANT_POINTS))
    order = np.lexsort([plant.xyz[:, 0], plant.xyz[:, 2].round(3)])
    places = 0.4 * np.column_stack([copies % 5, copies // 5, 0 * copies])
    leaves = plant.fields["true_instance"][order].astype(np.int32)
    fields = {name: np.tile(plant.fields[name][order], len(copies)) for name in COLOURS}
    fields["plant_organ"] = np.tile(plant.fields["true_class"][order], len(copies))
    fields["leaflet_id"] = ((leaves + leaves.max() * copies[:, None]) * (leaves > 0)).ravel()
    fields["plant_id"] = np.repeat(copies + 1, PLANT_POINTS).astype(np.uint8)
    xyz = (plant.xyz[order] + places[:, None]).reshape(-1, 3).round(4)
    return petiole.Cloud(xyz[:points], {name: values[:points] for name, values in fields.items()})


def idle_megabytes(app: App) -> str:
    """The resident memory of the server and all its processes, once its large workers have gone."""
    time.sleep(3)
    processes = [app.process, *app.process.children(recursive=True)]
    return f"{sum(process.memory_info().rss for process in processes) / 1e6:.0f} MB"


def time_display(page: Page, path: Path) -> None:
    page.set_input_files("#files", path)
    first, whole = (page.evaluate(SHOWN, [path.name, whole]) for whole in (False, True))
    size = f"{path.stat().st_size / 1e6:.0f} MB"
    print(f"{path.name}, {size}: a first picture {first:.1f} s after its upload, and the whole {whole:.1f} s")


def time_small_scans(app: App) -> None:
    """The first finds the workers cold, and the second warm."""
    for seed, order in enumerate(["first", "second"]):
        path = app.home / f"{order}.ply"
        petiole.write(petiole.Cloud(simple_plant(seed, SMALL_POINTS).xyz), path)
        time.sleep(3)
        cpu, start = cpu_seconds(app), time.perf_counter()
        job = app.ok("POST", f"scans/{app.upload(path)}/segment")
        app.wait(job, lambda job: job["stage"] in ("Measuring", "Done"))
        labelled = time.perf_counter() - start
        app.wait(job, lambda job: job["state"] == "done")
        measured, cpu = time.perf_counter() - start, cpu_seconds(app) - cpu
        print(f"The {order} small scan: labelled in {labelled:.2f} s, measured in {measured:.2f} s", end=" ")
        print(f"({cpu:.2f} s of CPU)")


def cpu_seconds(app: App) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in [app.process, *app.workers()])


def time_cancel(app: App, scan: str) -> None:
    job = app.ok("POST", f"scans/{scan}/segment")
    app.wait(job, lambda job: job["stage"].startswith("Labelling"))
    answers = []
    for route in ["ml/models", "scans", "jobs"] * 7:
        answers.append(app.get(f"/api/{route}").raise_for_status().elapsed.total_seconds())
        time.sleep(0.05)
    print(f"The slowest of {len(answers)} answers while a job runs: {1000 * max(answers):.0f} ms")
    workers, start = app.workers(), time.perf_counter()
    megabytes = max(worker.memory_info().rss for worker in workers) / 1e6
    assert app.ok("POST", f"jobs/{job['id']}/cancel")["state"] == "cancelled"
    seconds = time.perf_counter() - start
    assert not all(worker.is_running() for worker in workers)
    print(f"Cancel, until a worker of {megabytes:.0f} MB is gone: {seconds:.2f} s")


def time_correction(app: App, scan: str) -> None:
    app.ok("PATCH", f"scans/{scan}", {"up": "z"})
    job = app.wait(app.ok("POST", f"scans/{scan}/adopt"), lambda job: job["stage"] == "Measuring")
    app.ok("POST", f"jobs/{job['id']}/cancel")  # The labels are saved by now.
    region = {"kind": "brush", "centres": [[0, 0, 0]], "radius": 0.5}
    edits = [{"tool": "paint", "region": region, "label": "fruit"}, {"tool": "merge", "leaves": [1, 2]}]
    answers = [app.post(f"/api/scans/{scan}/corrections", json=edit).raise_for_status() for edit in edits]
    print(f"The slower of two corrections: {max(one.elapsed.total_seconds() for one in answers):.1f} s")


def app(folder: Path, points: int = 5_000_000, formats: str = "ply,laz,xyz") -> None:
    """How quickly the app shows a large cloud and cancels a job, and how much memory it holds when idle.

    The cloud is simulated, and kept in FOLDER for the next run. With --formats '' only small scans are timed.
    """
    paths = [folder / f"tray_{points}.{suffix}" for suffix in formats.split(",") if suffix]
    for path in paths:
        if not path.exists():
            petiole.write(tray(points), path)
    with tempfile.TemporaryDirectory() as name, serving(Path(name)) as app:
        time_small_scans(app)
        print(f"Idle, with warm workers: {idle_megabytes(app)}")
    if not paths:
        return
    with tempfile.TemporaryDirectory() as name, serving(Path(name)) as app:
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 860})
            page.set_default_timeout(0)
            page.goto(app.address)
            expect(page.locator("#welcome")).to_be_visible(timeout=0)
            page.evaluate(STOPWATCH)
            print(f"Idle at the start: {idle_megabytes(app)}")
            for path in paths:
                time_display(page, path)
            keep_picture(page, "large")
            print(f"A frame while it turns: {page.evaluate(TURNING):.0f} ms")
        scan = app.scans()[paths[0].name]["id"]
        time_cancel(app, scan)
        time_correction(app, scan)
        print(f"Just after the corrections: {idle_megabytes(app)}")
