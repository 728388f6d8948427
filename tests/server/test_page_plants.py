"""Trays, trees, experiments, scale and crop, and the inputs that are no plain clouds, in the page."""

from zipfile import ZipFile

import numpy as np
import pytest
import trimesh
from browser import CHROMIUM
from commands import rows, run
from pages import around, cells, drag, expected, keep_picture, measured, pixel_of, stage
from PIL import Image
from playwright.sync_api import expect
from serving import serving
from tracking.seedlings import seedling
from tracking.trays import tray
from woods import wood

import petiole

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")


def test_a_leaf_is_moved_to_its_plant_and_both_plants_follow_across_a_restart(page, tmp_path):
    cloud = tray(2, rows=1, columns=3, every=2)
    truth, stray = cloud.fields["true_plant"], cloud.fields["true_instance"] == 62
    right = cloud.with_fields({"plant_id": truth})
    areas = petiole.measure(right, "mm", up="z").plants["leaf_area"].to_list()
    with serving(tmp_path, token="secret") as app:
        scan = app.adopt(cloud.with_fields({"plant_id": np.where(stray, 2, truth)}), "tray.ply")
        app.ok("PATCH", "settings", {"units": "mm"})
        app.ok("POST", "scans", content=b"ply\n", params={"name": "z.ply", "check": False})
        reason = app.wait(app.ok("POST", "batches"))["error"]
        page.goto(app.address)
        measured(page)
        assert [row[:2] for row in cells(page, "#plant-table")] == [["1", "5"], ["2", "6"], ["3", "4"]]
        page.keyboard.press("p")
        page.mouse.click(*pixel_of(page, "leaves", cloud.fields["leaflet_id"][stray][0]))
        target = pixel_of(page, "plants", 3)
        keep_picture(page, "tray-move")
    page.mouse.click(*target)
    expect(page.locator("#saved")).to_have_text("1 not saved")
    with serving(tmp_path, token="secret", port=app.base_url.port) as app:
        expect(page.locator("#saved")).to_have_text("✓ Saved")
        expect(page.locator("#plant h3")).to_have_text("Plant 3")
        measured(page)
        keep_picture(page, "tray-moved")
        page.goto("data:,")
    with serving(tmp_path) as app:
        page.goto(app.address)
        measured(page)
        expect(page.locator("#scans .failed")).to_contain_text(reason.removeprefix("z.ply: "))
        listed = [[str(plant), "5", f"{1e4 * area:#.3g}"] for plant, area in enumerate(areas, 1)]
        assert [row[:3] for row in cells(page, "#plant-table")] == listed
        assert [row["leaf_area"] for row in app.ok("GET", f"scans/{scan}/traits")["plants"]] == pytest.approx(
            areas
        )
        page.goto("data:,")
    expected(page, "ERR_CONNECTION_REFUSED")


def test_leaves_that_share_a_number_are_chosen_and_moved_one_by_one(page, app):
    cloud = tray(2, rows=1, columns=2, every=2)
    ids = {"leaflet_id": cloud.fields["true_instance"] % 20, "plant_id": cloud.fields["true_plant"]}
    app.adopt(cloud.with_fields(ids), "ranks.ply")
    page.goto(app.address)
    measured(page)
    page.click("#plant-table tbody tr:nth-child(2)")
    page.click("#leaf-table tbody tr:nth-child(2)")
    expect(page.locator("#leaf h3")).to_have_text("Leaf 2")
    page.get_by_label("Belongs to").select_option("1")
    expect(page.locator("#leaf h3")).to_have_text("Leaf 6")
    measured(page)
    page.click("#plant-table tbody tr:nth-child(2)")
    assert [row[0] for row in cells(page, "#leaf-table")] == ["1", "3", "4", "5"]


def test_trees_are_chosen_merged_and_split_and_show_their_stems(page, app):
    cloud = wood(2)
    scan = app.adopt(
        petiole.Cloud(cloud.xyz, {"wood_class": cloud.fields["true_class"]}, unit="m"), "wood.ply"
    )
    page.goto(app.address)
    measured(page)
    expect(page.locator("#model")).to_have_value("wood")
    before = cells(page, "#plant-table")
    page.click("#colouring [value=plant]")
    page.click("#views [value=top]")
    first, second = (pixel_of(page, "plants", tree) for tree in (1, 2))
    page.mouse.click(*second)
    expect(page.locator("#plant h3")).to_have_text("Tree 2")
    dbh = app.ok("GET", f"scans/{scan}/traits")["plants"][1]["dbh"]
    expect(page.locator("#stem p")).to_have_text(f"{100 * dbh:.1f} cm across, 1.30 m up: breast height")
    page.locator("#stem").scroll_into_view_if_needed()
    keep_picture(page, "trees")
    page.keyboard.press("m")
    page.mouse.click(*first)
    expect(page.locator("#plant-table")).to_have_count(0)
    page.keyboard.press("s")
    left, top, width, height = stage(page)
    low, high = [left + 80, top + 5], [left + width - 5, top + height - 50]
    axis = np.abs(np.subtract(first, second)).argmax()
    (high if first[axis] < second[axis] else low)[axis] = np.mean([low[axis], high[axis]])
    drag(page, around(low, high))
    expect(page.locator("#plant-table tbody tr")).to_have_count(2)
    assert [row[1:3] for row in cells(page, "#plant-table")] == [row[1:3] for row in before[::-1]]


def test_an_experiment_from_upload_to_figure(page, app, tmp_path):
    for day in (0, 2, 4):
        petiole.write(tray(day, rows=1, columns=2, every=2), tmp_path / "scans" / f"tray_day{day}.ply")
    (tmp_path / "design.csv").write_text("plant_id;water\n1;dry\n2;damp\n")
    app.ok("PATCH", "settings", {"units": "mm", "up": "z"})
    page.goto(app.address)
    expect(page.locator("#welcome")).to_be_visible()
    page.set_input_files("#files", sorted((tmp_path / "scans").iterdir()))
    expect(page.locator("#scans li")).to_have_count(3)
    page.click("#open-experiment")
    page.fill("#grid", "1 x 2")
    page.keyboard.press("Tab")
    page.set_input_files("#table-file", tmp_path / "design.csv")
    page.get_by_label("water in row 2").fill("wet")
    page.keyboard.press("Tab")
    page.check("#groups input")
    keep_picture(page, "experiment-design")
    page.click("#track")
    expect(page.locator("#download-experiment")).to_be_enabled()  # Until then, older figures may be on show.
    with page.expect_download() as figure:
        page.get_by_role("link", name="Download leaf_area.svg").click()
    assert all(group in figure.value.path().read_text() for group in ("dry", "wet"))
    assert page.locator("#figures img").evaluate_all("all => all.every((image) => image.naturalWidth > 100)")
    keep_picture(page, "experiment-figures")
    with page.expect_download() as download:
        page.click("#download-experiment")
    ZipFile(download.value.path()).extractall(tmp_path / "app")
    (tmp_path / "design.csv").write_text("plant_id,water\n1,dry\n2,wet\n")
    options = ["--metadata", tmp_path / "design.csv", "--group-by", "water", "--grid", "1x2", "--jobs", 1]
    assert (
        run("track", tmp_path / "scans", *options, "--units", "mm", "--up", "z", "-o", tmp_path / "out") == 0
    )
    for name in ("growth.csv", "tracks.csv", "rates.csv", "summary.csv"):
        assert rows(tmp_path / "app" / name) == rows(tmp_path / "out" / name)

    page.click("#experiment [data-close]")
    measured(page)
    page.click("#plant-table tbody tr:nth-child(2)")
    page.click("#leaf-table tbody tr:nth-child(1)")
    first, second = (row[0] for row in cells(page, "#leaf-table")[:2])
    page.click("#days button:nth-child(3)")
    expect(page.locator("#scan-name")).to_have_text("tray_day4.ply")
    expect(page.locator("#plant h3")).to_have_text("Plant 2")
    expect(page.locator("#leaf h3")).to_have_text(f"Leaf {first}")
    measured(page)
    keep_picture(page, "experiment-leaf")
    days = page.locator("#leaf-days tbody tr")
    expect(days).to_have_count(3)
    history = cells(page, "#leaf-days")
    page.get_by_label("On other days it is").select_option(second)
    expect(page.locator("#leaf h3")).to_have_text(f"Leaf {second}")
    expect(days.first.locator("td").nth(2)).not_to_have_text(history[0][2])
    expect(days).to_have_count(3)
    relinked = cells(page, "#leaf-days")
    assert len(history) == 3 and relinked[2][2] == history[2][2] and relinked[0][2] != history[0][2]

    scan = app.scans()["tray_day2.ply"]["id"]
    region = {"kind": "brush", "centres": [app.drawn(scan)[0][0].tolist()], "radius": 1e-3}
    app.ok("POST", f"scans/{scan}/corrections", {"tool": "paint", "region": region, "label": None})
    assert not app.ok("GET", "experiment")["current"]
    app.run("experiment/track")
    page.reload()
    page.click("#plant-table tbody tr:nth-child(2)")
    page.click("#leaf-table tbody tr:nth-child(2)")
    assert cells(page, "#leaf-days")[2] == relinked[2]


def test_two_points_give_the_scale_and_a_box_crops(page, app):
    cloud = seedling(4)
    scan = app.adopt(cloud, "a.ply")
    page.goto(app.address)
    measured(page)
    height = app.ok("GET", f"scans/{scan}/traits")["plants"][0]["height"]
    page.keyboard.press("r")
    for leaf in (1, 2):
        page.mouse.click(*pixel_of(page, "leaves", leaf))
    span = float(page.inner_text("#span").split()[1])
    page.fill("#length", f"{2 * span}")
    keep_picture(page, "scale")
    page.keyboard.press("Enter")
    expect(page.locator("#units")).to_have_value("cm")
    scaled = app.ok("GET", f"scans/{scan}/traits")["plants"][0]["height"]
    assert scaled == pytest.approx(0.02 * height, rel=0.01)

    page.get_by_role("button", name="Crop", exact=True).click()
    top = page.get_by_label("Most z")
    whole = float(top.input_value())
    x, y = page.evaluate(
        """async () => {
          const { viewer } = await import("/page/viewer.js"), { state } = await import("/page/state.js");
          const [low, high] = state.box, { x, y } = viewer.canvas.getBoundingClientRect();
          const [u, v] = viewer.camera.pixelOf([(low[0] + high[0]) / 2, (low[1] + high[1]) / 2, high[2]]);
          return [x + u, y + v];
        }"""
    )
    drag(page, [(x, y), (x, y + 150)])
    cut = float(top.input_value())
    keep_picture(page, "crop")
    page.get_by_role("button", name="Crop to the box").click()
    expect(page.locator("#classes")).to_contain_text("not classified")
    outside = cloud.xyz[:, 2] > cut
    assert cut < 0.8 * whole and outside.any()
    assert np.array_equal(app.cloud(scan).fields["plant_organ"] == 0, outside)


def test_a_textured_mesh_and_a_depth_image_are_added(page, app, tmp_path):
    mesh = trimesh.creation.icosphere(1)
    texture = Image.new("RGB", (4, 4), (40, 160, 60))
    mesh.visual = trimesh.visual.TextureVisuals(np.random.default_rng(0).random((42, 2)), image=texture)
    (tmp_path / "in").mkdir()
    mesh.export(tmp_path / "in" / "ball.obj")
    Image.fromarray(np.full((30, 40), 900, np.uint16)).save(tmp_path / "in" / "depth.png")
    page.goto(app.address)
    expect(page.locator("#welcome")).to_be_visible()
    page.set_input_files("#folder", tmp_path / "in")
    expect(page.locator("#colouring [value=own]")).to_have_attribute("aria-pressed", "true")
    keep_picture(page, "mesh")
    page.click("#scans li:nth-child(2) .entry")
    expect(page.locator("#message")).to_contain_text("needs its camera: give “Depth camera”")
    page.click("#own-settings")
    page.fill("#settings [name=intrinsics]", "50 50 20")
    page.click("#save-settings")
    expect(page.locator("#settings .problem")).to_contain_text("“Depth camera” takes four numbers")
    keep_picture(page, "depth")
    page.fill("#settings [name=intrinsics]", "50, 50, 20, 15")
    page.click("#save-settings")
    expect(page.locator("#drawn")).to_have_text("1,200 points")
    expected(page, "422")


def test_a_video_is_offered_as_a_photo_job(page, app):
    page.goto(app.address)
    expect(page.locator("#welcome")).to_be_visible()
    page.set_input_files("#files", {"name": "walk.mov", "mimeType": "", "buffer": b"no video"})
    expect(page.locator("#photos [name=source]")).to_have_text("walk.mov (video)")
    keep_picture(page, "video")
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".notice")).to_contain_text("Reconstructing walk failed: the video is damaged")
