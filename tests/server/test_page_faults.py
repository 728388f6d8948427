"""Steps in the page that must neither lose work nor change numbers, also when the server is slow or down."""

import shutil
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
from browser import CHROMIUM
from commands import plant, rows
from pages import around, drag, expected, keep_picture, measured, pixel_of
from playwright.sync_api import expect
from tracking.seedlings import seedling
from woods import wood

import petiole
from petiole.models.registry import BUNDLED_ROOT

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")

SEEDLING = seedling(4)  # It has six leaves.
FAILED = "Failed to load resource"


def bare(seed):
    return petiole.Cloud(plant(seed, 500).xyz)


class Slow:
    """Holds back the requests to some addresses until they are let go."""

    def __init__(self, page, pattern):
        self.page, self.held, self.holding = page, [], True
        page.route(pattern, lambda route: self.held.append(route) if self.holding else route.continue_())

    def let_go(self):
        while not self.held:
            self.page.wait_for_timeout(20)
        self.holding = False
        for route in self.held:
            route.continue_()


def open_seedling(page, app):
    scan = app.adopt(SEEDLING, "a.ply")
    page.goto(app.address)
    measured(page)
    return scan


def segment_all(page, **settings):
    page.click("#segment-all")
    for name, value in settings.items():
        page.select_option(f"#settings [name={name}]", value)
    with page.expect_response("**/api/batches") as answer:
        page.click("#start-batch")
    return answer.value.json()


def finished(page, app, job):
    assert app.wait(job)["state"] == "done"
    expect(page.locator("#scans .working")).to_have_count(0)


def test_no_step_is_dropped_or_refused_while_another_is_being_saved(page, app):
    scan = open_seedling(page, app)
    page.keyboard.press("m")
    pixels = [pixel_of(page, "leaves", leaf) for leaf in range(1, 7)]
    slow = Slow(page, "**/corrections")
    for pixel in pixels:
        page.mouse.click(*pixel)
    for keys in ("Control+z", "Control+z", "Control+Shift+z"):
        page.keyboard.press(keys)
    slow.let_go()
    measured(page)
    leaves, before = app.cloud(scan).fields["leaflet_id"], SEEDLING.fields["leaflet_id"]
    merged = [leaves[before == leaf][0] for leaf in range(1, 7)]
    assert merged[0] == merged[1] != merged[2] == merged[3] and len(set(merged)) == 4
    expect(page.get_by_role("button", name="Redo")).to_be_enabled()
    expect(page.locator(".notice")).to_have_count(0)


@pytest.mark.parametrize("fault", ["down", "answer lost", "disk full", "other workspace"])
def test_a_stroke_that_cannot_be_saved_stays_and_is_saved_once_when_it_can_be(page, app, fault):
    scan = open_seedling(page, app)

    def fail(route):
        if not faults:
            return route.continue_()
        if fault == "disk full":
            return route.fulfill(status=500, json={"detail": "no space left"})
        if fault == "other workspace":
            return route.fulfill(status=404, json={"detail": "there is no such scan"})
        if fault == "answer lost":
            app.ok("POST", f"scans/{scan}/corrections", route.request.post_data_json)
        return route.abort()

    faults = [fault]
    page.route("**/corrections", fail)
    page.keyboard.press("b")
    drag(page, [pixel_of(page, "leaves", 1)] * 2)
    expect(page.locator("#saved")).to_have_text("1 not saved")
    expect(page.locator(".notice").last).to_contain_text("not saved yet")
    keep_picture(page, "unsaved")
    if fault == "down":
        page.reload()
        expect(page.locator("#saved")).to_have_text("1 not saved")
        expected(page, "beforeunload")
    faults.clear()
    expect(page.locator("#saved")).to_have_text("✓ Saved")
    expect(page.locator(".notice")).to_have_count(0)
    assert app.ok("GET", f"scans/{scan}")["corrections"] == 1
    expected(page, FAILED)


def test_a_design_that_cannot_be_saved_stays_in_the_page_and_gains_rows_for_new_scans(page, app):
    open_seedling(page, app)
    page.click("#open-experiment")
    page.route("**/design", lambda route: route.abort())
    page.get_by_label("treatment in row 1").fill("dry")
    page.keyboard.press("Tab")
    expect(page.locator("#experiment .problem")).to_contain_text("does not answer")
    page.click("#experiment [data-close]")
    page.unroute("**/design")
    petiole.write(bare(0), app.home / "b.ply")
    page.set_input_files("#files", app.home / "b.ply")
    expect(page.locator("#scans li")).to_have_count(2)
    page.click("#open-experiment")
    page.click("#list-scans")
    while len(design := app.ok("GET", "experiment")["design"]["rows"]) < 2:
        page.wait_for_timeout(50)
    assert design == [["a.ply", "", "", "dry"], ["b.ply", "", "", ""]]
    expected(page, FAILED)


def test_a_tools_key_changes_no_menu(page, app):
    scan = open_seedling(page, app)
    page.focus("#units")
    page.select_option("#units", "mm")
    page.keyboard.press("m")
    expect(page.get_by_role("button", name="Merge")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#plant dl")).to_contain_text("cm²")
    assert page.input_value("#units") == app.ok("GET", f"scans/{scan}")["units"] == "mm"


def test_settings_for_all_reach_every_scan_but_never_overrule_a_files_units(page, app):
    app.add(bare(0), "a.ply"), app.add(bare(1), "b.ply"), app.add(replace(bare(2), unit="m"), "c.ply")
    page.goto(app.address)
    for up in ("z", "y"):
        page.select_option("#up", up)
        finished(page, app, segment_all(page, units="mm"))
        table = rows(app.download("plants.csv"))
        assert {(row["up"], row["up_source"], row["unit"]) for row in table} == {(up, "given", "m")}
    assert [one["units"] for one in app.scans().values()] == ["mm", "mm", None]

    page.click("#all-settings")
    page.select_option("#settings [name=units]", "ft")
    page.click("#save-settings")
    expect(page.locator("#units")).to_have_value("ft")
    page.locator(".notice").get_by_role("button", name="Undo").click()
    expect(page.locator("#units")).to_have_value("mm")
    assert rows(app.download("plants.csv")) == table


def test_a_batch_is_one_job_that_outlasts_a_reload_and_is_continued_after_a_cancel(page, app):
    for number in range(4):
        app.add(bare(number), f"{number}.ply")
    page.goto(app.address)
    page.select_option("#units", "mm")
    for _ in ("at first", "again"):
        before, known = app.scans(), len(app.ok("GET", "jobs"))
        with app.paused():
            page.click("#segment-all")
            page.dblclick("#start-batch")
            expect(page.get_by_role("progressbar")).to_be_visible()
            (job,) = app.ok("GET", "jobs")[known:]
            assert job["total"] == 4 and app.ok("POST", "batches")["id"] == job["id"]
            page.reload()
            expect(page.locator("#scans .working")).to_have_count(4)
            keep_picture(page, "batch")
            page.get_by_role("button", name="Cancel").click()
            expect(page.get_by_role("progressbar")).to_have_count(0)
        assert [one["state"] for one in app.ok("GET", "jobs")[known:]] == ["cancelled"]
        app.run(f"scans/{before['0.ply']['id']}/segment")
        page.evaluate("dispatchEvent(new Event('focus'))")
        page.click("#scans li:nth-child(3) .entry")
        expect(page.locator("#segment-all")).to_have_text("Segment 3 remaining scans…")
        finished(page, app, segment_all(page))
        assert all(one["labelling"] != before[name]["labelling"] for name, one in app.scans().items())
        assert {row["unit"] for row in rows(app.download("plants.csv"))} == {"m"}


def test_each_failure_is_named_has_a_row_and_blocks_no_other_scan(page, app, tmp_path):
    good, damaged = (app.adopt(seedling(day), f"{name}.ply") for day, name in enumerate(["good", "damaged"]))
    (app.home / "workspace" / "scans" / damaged / "labels.npz").write_text("{")
    app.ok("POST", "scans", content=b"ply\n", params={"name": "cut.ply", "check": False})
    assert app.wait(app.ok("POST", "batches"))["error"]
    page.goto(f"{app.address}#{good}")
    expect(page.locator("#scans .failed")).to_have_count(2)
    files = [{"name": f"{n}.las", "mimeType": "", "buffer": b"no scan"} for n in range(5)]
    page.set_input_files("#files", files)
    expect(page.locator(".notice li")).to_contain_text([file["name"] for file in files])
    page.click("#open-downloads")
    keep_picture(page, "failures")
    with page.expect_download() as download:
        page.get_by_role("button", name="Everything").click()
    ZipFile(download.value.path()).extractall(tmp_path)
    table = {row["file"]: row for row in rows(tmp_path / "plants.csv")}
    assert [row["status"] for row in table.values()] == ["failed", "failed", "ok"]
    assert table["cut.ply"]["error"] == app.scans()["cut.ply"]["failure"] and (tmp_path / "good.ply").exists()
    page.set_input_files("#files", tmp_path / "good.ply")
    expect(page.locator(".notice.failed")).to_have_count(0)
    expected(page, FAILED)


def test_the_model_follows_the_open_scan_and_a_batch_takes_no_herb_for_a_tree(page, app):
    herb = app.add(bare(0), "herb.ply")
    app.add(petiole.Cloud(wood(1, 600).xyz), "tree.ply")
    app.run(f"scans/{herb}/segment")
    page.goto(app.address)
    page.click("#scans li:nth-child(2) .entry")
    page.select_option("#model", "wood")
    page.click("#segment-all")
    expect(page.locator("#exceptions")).to_contain_text("herb.ply: model organs")
    keep_picture(page, "settings")
    page.click("#start-batch")
    expect(page.locator("#scans li").last).to_contain_text("wood")
    page.click("#scans li:nth-child(1) .entry")
    expect(page.locator("#model")).to_have_value("organs")
    with page.expect_response("**/segment") as answer:
        page.click("#segment")
    finished(page, app, answer.value.json())
    assert [one["model"] for one in app.scans().values()] == ["organs", "wood"]


def test_a_folder_gives_its_scans_once_and_none_of_its_tables_notes_or_outputs(page, app, tmp_path):
    folder = tmp_path / "trial"
    for day in (1, 2):
        petiole.write(seedling(day), folder / f"day{day}" / "a.ply")
    (folder / "notes.txt").write_text("Watered on Monday.\n")
    (folder / "design.csv").write_text("file,treatment\na.ply,dry\n")
    shutil.copytree(folder / "day1", folder / "results")
    (folder / "results" / "plants.csv").write_text("file,plant_id,unit,height\n" + "a.ply,1,m,2\n" * 20)
    run = '{"petiole_version": "0.3.0", "inputs": [{"source": "a.ply", "output": "a.ply"}]}'
    (folder / "results" / "run.json").write_text(run)
    page.goto(app.address)
    expect(page.locator("#welcome")).to_be_visible()
    page.set_input_files("#folder", folder)
    expect(page.locator(".notice li")).to_have_count(5)  # With run.json.
    expect(page.locator("#scans li")).to_have_count(2)
    page.set_input_files("#folder", folder)
    expect(page.locator(".notice", has_text="2 scans were here already")).to_be_visible()
    keep_picture(page, "folder")
    assert list(app.scans()) == ["trial/day1/a.ply", "trial/day2/a.ply"]
    expected(page, "415")


def test_a_class_in_use_is_removed_only_on_request_and_no_other_takes_its_place(page, app):
    other = app.adopt(seedling(2), "b.ply")
    bud = app.ok("POST", "classes", {"name": "bud"})
    region = {"kind": "brush", "centres": [[0, 0, 0]], "radius": 0.5}
    app.ok("POST", f"scans/{other}/corrections", {"tool": "paint", "region": region, "label": "bud"})
    scan = open_seedling(page, app)
    page.get_by_role("button", name="Remove bud").click()
    expect(page.locator("#classes")).not_to_contain_text("bud")
    expected(page, "confirm bud was painted on 1 scan: b.ply")
    pod = app.ok("POST", "classes", {"name": "pod"})
    assert pod["colour"] != bud["colour"]
    for key in (scan, other):
        assert app.ok("GET", f"scans/{key}/labels")["classes"][-1].items() >= pod.items()
    app.ok("DELETE", "classes", params={"name": "pod"})


def test_split_leaves_hidden_leaves_alone(page, app):
    scan = open_seedling(page, app)
    x, y = pixel_of(page, "leaves", 1)
    page.get_by_role("button", name="Hide and protect leaf").click()
    page.keyboard.press("s")
    drag(page, around((x - 9, y - 9), (x + 9, y + 9)))
    expect(page.locator("#saved")).to_have_text("Not changed")
    assert app.ok("GET", f"scans/{scan}")["corrections"] == 0
    page.get_by_role("button", name="Show leaf").click()
    drag(page, around((x - 9, y - 9), (x + 9, y + 9)))
    expect(page.locator("#leaf-table tbody tr")).to_have_count(7)
    expect(page.locator(".notice")).to_have_count(0)
    expected(page, "422")


def test_a_model_whose_name_is_taken_is_imported_under_another(page, app):
    page.goto(app.address)
    page.click("#open-models")
    page.set_input_files("#model-folder", BUNDLED_ROOT / "wood")
    page.fill("#model-name", "my trees")
    page.keyboard.press("Enter")
    expect(page.locator("#models [role=alert]")).to_contain_text("cannot name a model")
    keep_picture(page, "import")
    page.fill("#model-name", "my-trees")
    page.keyboard.press("Enter")
    expect(page.locator("#model-list b").last).to_have_text("my-trees")
    app.ok("DELETE", "ml/models/my-trees")
    expected(page, "409", "422")


def test_a_wide_scan_starts_beside_the_tools_and_a_long_name_keeps_its_end(page, app):
    name = "greenhouse_" * 12 + "day_14.ply"
    app.add(petiole.Cloud(np.random.default_rng(0).random((900, 3)) * [60, 1, 1]), name)
    page.goto(app.address)
    expect(page.locator("#drawn")).to_have_text("900 points")
    left = page.evaluate(
        """async () => {
          const { viewer } = await import("/page/viewer.js");
          const columns = Array.from({ length: 900 }, (_, k) => viewer.camera.pixelOf(viewer.placeOf(k))[0]);
          return Math.min(...columns) + viewer.canvas.parentElement.getBoundingClientRect().x;
        }"""
    )
    tools, title = (page.locator(part).bounding_box() for part in ("#tools", "#scan-name"))
    assert left > tools["x"] + tools["width"]
    end = page.locator("#scan-name").evaluate(
        """({ firstChild: text }) => {
          const range = new Range();
          range.setStart(text, text.length - "day_14.ply".length);
          range.setEnd(text, text.length);
          return range.getBoundingClientRect().toJSON();
        }"""
    )
    assert title["x"] < end["left"] < end["right"] <= title["x"] + title["width"] + 1
    keep_picture(page, "wide")
