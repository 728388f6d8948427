"""The main walk through the app, in a real browser."""

import shutil
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from browser import CHROMIUM
from commands import plant, rows
from pages import around, drag, look, stage
from playwright.sync_api import expect
from serving import serving

import petiole
from petiole.core.cloud import Cloud
from petiole.simulation.photo_sets import Recipe, photograph

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")

SECOND = "<img src=x onerror=alert(1)>.ply"
DROP = """async ([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
GREEN, ORANGE, BROWN, PINK = (46, 158, 91), (230, 159, 0), (140, 109, 79), (204, 121, 167)


def showing(page, screen, colour):
    """The (P, 2) pixels of the 3D view that have a colour, however it is shaded, from the top down."""
    left, top, width, height = stage(page)
    view = screen[top : top + height, left : left + width]
    hue = view / np.maximum(view.sum(axis=2, keepdims=True), 1) - np.array(colour) / sum(colour)
    return np.argwhere(np.abs(hue).max(axis=2) < 0.01)[:, ::-1] + [left, top]


def middle(pixels):
    return pixels[np.linalg.norm(pixels - pixels.mean(axis=0), axis=1).argmin()].tolist()


def count(page, name):
    return page.locator(f"#classes li:has(span:text-is('{name}')) small")


def test_upload_segment_correct_reload_teach_apply_and_download(page, tmp_path):
    first, second = (Cloud(plant(seed, 9000).xyz) for seed in (1, 2))
    petiole.write(first, tmp_path / "first.ply")
    petiole.write(second, tmp_path / "second.ply")
    with serving(tmp_path) as app:
        page.goto(app.address)
        expect(page.get_by_text("Drop 3D scans of plants here")).to_be_visible()
        look(page, "1-welcome")
        page.set_input_files("#files", tmp_path / "first.ply")
        expect(page.locator("#drawn")).to_have_text("9,000 points")
        look(page, "2-uploaded")

        page.select_option("#units", "m")
        page.click("#segment")
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("progressbar")).to_have_count(0)
        assert [job["state"] for job in app.ok("GET", "jobs")] == ["cancelled"]
        page.click("#segment")
        expect(page.get_by_role("progressbar")).to_be_visible()
        look(page, "3-segmenting")
        leaves = page.locator("#traits tbody tr")
        expect(leaves).not_to_have_count(0)
        blades, screen = leaves.count(), look(page, "4-segmented")

        third, fourth = (showing(page, screen, colour) for colour in ((242, 177, 52), (226, 102, 92)))
        page.mouse.click(*middle(fourth))
        expect(page.locator("#leaf h3")).to_have_text("Leaf 4")
        traits = app.ok("GET", f"scans/{app.scans()['first.ply']['id']}/traits")
        expect(page.locator("#leaf dd").first).to_have_text(f"{1e4 * traits['leaves'][3]['area']:#.3g} cm²")
        look(page, "5-leaf")

        page.get_by_role("button", name="Split").click()
        drag(page, around(fourth.min(axis=0) - 9, (middle(fourth)[0], fourth[:, 1].max() + 9)))
        expect(leaves).to_have_count(blades + 1)
        look(page, "6-split")
        page.get_by_role("button", name="Merge").click()
        page.mouse.click(*middle(third))
        page.mouse.click(*middle(fourth[fourth[:, 0] > middle(fourth)[0]]))
        expect(leaves).to_have_count(blades)
        for _ in range(2):
            page.keyboard.press("Control+z")
        expect(page.get_by_role("button", name="Undo")).to_be_disabled()

        page.fill("#new-class input", "pot")
        page.keyboard.press("Enter")
        expect(count(page, "pot")).to_have_text("0")
        soil = showing(page, look(page, "7-class"), BROWN)
        drag(page, [middle(soil), np.add(middle(soil), (20, 10))])
        expect(count(page, "pot")).not_to_have_text("0")
        brushed = showing(page, look(page, "8-brushed"), PINK)
        assert len(brushed) > 300 and np.linalg.norm(brushed - middle(soil), axis=1).max() < 60
        for name in ("stem", "leaf"):
            page.get_by_role("button", name=f"Hide and protect {name}").click()
        page.get_by_role("button", name="Lasso").click()
        left, top, width, height = stage(page)
        drag(page, around((left + 5, top + height - 5), (left + width - 5, top + 5)))
        expect(count(page, "soil")).to_have_text("0")
        painted = count(page, "pot").inner_text()

        page.reload()
        page.click("#colouring [value=class]")
        expect(count(page, "pot")).to_have_text(painted)
        screen = look(page, "9-reloaded")
        assert all(len(showing(page, screen, colour)) > 1000 for colour in (GREEN, ORANGE, PINK))

        page.evaluate(DROP, [SECOND, list((tmp_path / "second.ply").read_bytes())])
        expect(page.locator("#scan-name")).to_have_text(SECOND)
        page.click("#open-teach")
        page.fill("#teach [name=title]", "potted")
        look(page, "10-teach")
        page.click("#teach .primary")
        expect(page.locator("#scans li").first).to_contain_text("potted")
        expect(leaves).not_to_have_count(0)
        assert len(showing(page, look(page, "11-applied"), PINK)) > 1000

        page.click("#open-downloads")
        look(page, "12-download")
        with page.expect_download() as download:
            page.get_by_role("button", name="Everything").click()
        ZipFile(download.value.path()).extractall(tmp_path / "out")

        page.goto(app.address.replace("/?", "/docs?"))
        expect(page.get_by_text("/api/segment/wood").first).to_be_visible()
        routes = app.get("/openapi.json").json()["paths"]
        assert {"/api/ml/models", "/api/ml/device", "/api/segment/organs"} <= routes.keys()

    taught, corrected = rows(tmp_path / "out" / "plants.csv")
    assert (corrected["file"], corrected["unit"]) == ("first.ply", "m")
    assert f"{int(corrected['points_pot']):,}" == painted and taught["file"] == SECOND
    labels = petiole.read(tmp_path / "out" / taught["output"]).fields["plant_organ"]
    assert np.mean(labels == np.array([0, 5, 2, 3])[plant(2, 9000).fields["true_class"]]) > 0.9
    assert np.array_equal(labels, petiole.segment(second, tmp_path / "models" / "potted").labels)
    assert (tmp_path / "out" / "report.html").is_file()


def test_a_tab_follows_the_steps_of_another_and_undoes_none_that_it_has_not_shown(page, tmp_path):
    shutil.copytree(Path(__file__).parent / "workspace-1", tmp_path / "workspace")
    with serving(tmp_path) as app:
        scan = f"scans/{app.scans()['plant.ply']['id']}"

        def paint_all_instead(label):
            region = {"kind": "brush", "centres": [[0, 0, 0]], "radius": 99}
            app.ok("POST", f"{scan}/undo")
            app.ok("POST", f"{scan}/corrections", {"tool": "paint", "region": region, "label": label})

        tab = page.context.new_page()  # Not `page`, to which the refusal would be an error.
        tab.goto(app.address)
        undo, busy = tab.get_by_role("button", name="Undo"), tab.locator("#traits[aria-busy=true]")
        expect(tab.locator("#traits tbody tr")).not_to_have_count(0)
        paint_all_instead("fruit")
        tab.evaluate("dispatchEvent(new Event('focus'))")
        expect(undo).to_have_attribute("title", "Undo paint fruit (Ctrl+Z)")
        expect(busy).to_have_count(0)
        listed = app.ok("GET", scan)
        tab.route(f"**/api/{scan}", lambda route: route.fulfill(json=listed))  # It stays behind.
        paint_all_instead("stem")
        undo.click()
        expect(tab.locator(".notice")).to_contain_text("changed meanwhile")
        tab.unroute(f"**/api/{scan}")
        expect(undo).to_have_attribute("title", "Undo paint stem (Ctrl+Z)")
        undo.evaluate("button => { button.click(); button.click(); }")
        expect(undo).to_be_disabled()
        tab.close()


def test_once_a_step_shows_the_page_can_be_left_without_a_warning(page, tmp_path):
    shutil.copytree(Path(__file__).parent / "workspace-1", tmp_path / "workspace")
    with serving(tmp_path) as app:
        page.goto(app.address)
        expect(page.locator("#traits tbody tr")).not_to_have_count(0)
        page.route("**/api/scans/*", lambda _: None)  # The scan's entry in the list never comes.
        undo = page.get_by_role("button", name="Undo")
        before = undo.get_attribute("title")
        undo.click()
        expect(undo).not_to_have_attribute("title", before)
        page.goto("data:,")


def test_a_folder_of_photos_becomes_a_scan_with_leaves(page, tmp_path):
    folder = tmp_path / "trial" / "seedling"
    photograph(folder, Recipe(seed=5, index=0, species="maizeseedling", views=6, size=320))
    before = sorted(folder.rglob("*"))
    with serving(tmp_path, folder.parent) as app:
        page.goto(app.address)
        expect(page.locator("#source")).to_contain_text("trial")
        page.get_by_role("button", name="Photos…").click()
        page.select_option("#photos [name=source]", label="seedling (6 photos)")
        page.get_by_role("button", name="Start").click()
        assert "is ready" in page.locator(".notice").inner_text()
        expect(page.locator("#scan-name")).to_have_text("seedling.ply")
        expect(page.locator("#traits tbody tr")).not_to_have_count(0)
        look(page, "photos")
        assert app.cloud(app.scans()["seedling.ply"]["id"]).fields["leaflet_id"].max() >= 2
    assert sorted(folder.rglob("*")) == before
