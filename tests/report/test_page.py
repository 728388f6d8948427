"""The report, in a real browser."""

import re
from dataclasses import asdict, replace
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from browser import CHROMIUM, chromium
from commands import measure, plant, rows, run, scan
from PIL import Image
from playwright.sync_api import expect
from woods import wood

import petiole
from petiole.batch import Record
from petiole.batch.folder import ResultsFolder
from petiole.batch.summary import write_summary
from petiole.report import picture
from petiole.report.samples import sample_plants
from petiole.traits.labelled import from_labels

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
PATIENCE = 120_000  # milliseconds, for a busy machine
expect.set_options(timeout=PATIENCE)

RUN = {"petiole_version": "0", "model": None, "started": ""}
PLANTS, LEAVES, VIEWER = "#plants tbody tr", "#leaves tbody tr", "#viewer canvas"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a folder's report offline, and fails the test on any script error or request."""
    page, problems = browser.new_page(offline=True, viewport={"width": 1200, "height": 760}), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url.endswith("report.html") or problems.append(request.url))

    def visit(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield visit
    page.close()
    assert problems == []


@pytest.fixture(scope="module")
def record():
    result = from_labels(plant(0, 6000), label_field="true_class", instance_field="true_instance", up="z")
    result = replace(result, confidence=np.where(result.mask("stem"), 0.4, 1.0))
    tables = petiole.measure(result, "m")
    plants, leaves = tables.plants.to_dicts(), tables.leaves.to_dicts()
    classes = [asdict(label) for label in result.classes]
    return Record(
        "", "", None, RUN, plants=plants, leaves=leaves, samples=sample_plants(result), classes=classes
    )


def varied(record, file, line="", **traits):
    return replace(record, file=file, plants=[record.plants[0] | traits], metadata={"line": line})


@pytest.fixture(scope="module")
def trial(record, tmp_path_factory):
    records = [
        varied(record, "p1.ply", "wild", doubt=0.1, height=0.9),
        varied(record, "p2.ply", "wild", doubt=0.7, height=None),
        varied(record, "p10.ply", "dwarf", doubt=0.3, height=1.1),
        Record("z.ply", "", None, RUN, error="the file is empty"),
    ]
    folder = tmp_path_factory.mktemp("trial")
    write_summary(ResultsFolder(folder), records, RUN)
    return folder


def names(page):
    return page.locator(f"{PLANTS} b").all_text_contents()


def pixels(page, canvas=VIEWER):
    """(H, W, 3): the viewer, once it has come to rest."""
    expect(page.locator(canvas)).not_to_have_attribute("aria-busy", "true")
    return np.asarray(Image.open(BytesIO(page.locator(canvas).screenshot())).convert("RGB"), int)


def coloured(image, colour):
    """(H, W) bool: where a colour shows, in any light."""
    cosine = image @ colour / np.linalg.norm(colour) / np.linalg.norm(image, axis=2).clip(1)
    return cosine > 0.999


def test_failures_come_first_then_the_doubtful_and_any_column_sorts(visit, trial):
    page = visit(trial)
    assert names(page) == ["z.ply", "p2.ply", "p10.ply", "p1.ply"]
    expect(page.locator(PLANTS).first).to_contain_text("the file is empty")
    expect(page.locator("#plant-name")).to_have_text("p2.ply")
    page.click("#plants th >> text=File")
    assert names(page) == ["p1.ply", "p2.ply", "p10.ply", "z.ply"]
    for measured in (["p10.ply", "p1.ply"], ["p1.ply", "p10.ply"]):
        page.click("#plants th >> text=Height")
        assert names(page) == [*measured, "p2.ply", "z.ply"]


def test_the_plant_is_coloured_by_organ_leaf_or_confidence_and_turns(visit, trial):
    page, seen = visit(trial), {}
    for mode in ("class", "confidence", "leaf"):
        page.click(f"#colouring [value={mode}]")
        seen[mode] = pixels(page)
    stem, doubtful = coloured(seen["class"], [230, 159, 0]), coloured(seen["confidence"], [194, 40, 31])
    assert stem.sum() > 500 and (stem & doubtful).sum() > 0.8 * stem.sum()
    fourth = [226, 102, 92]
    assert coloured(seen["leaf"], fourth).sum() > 300 > 10 * coloured(seen["class"], fourth).sum()

    box = page.locator(VIEWER).bounding_box()
    page.mouse.move(box["x"] + 50, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 200)
    page.mouse.up()
    assert (coloured(pixels(page), fourth) & coloured(seen["leaf"], fourth)).sum() < 150
    page.click("#views >> text=Reset")
    assert (coloured(pixels(page), fourth) == coloured(seen["leaf"], fourth)).all()


def test_the_picture_for_a_notebook_stands_alone(visit, tmp_path):
    result = from_labels(plant(0, 6000), label_field="true_class", instance_field="true_instance", up="z")
    (tmp_path / "report.html").write_text(picture.page(result), encoding="utf-8")
    page = visit(tmp_path)
    assert coloured(pixels(page, "canvas"), [226, 102, 92]).sum() > 300
    page.select_option("select", "class")
    assert coloured(pixels(page, "canvas"), [230, 159, 0]).sum() > 500


def test_a_click_on_a_leaf_finds_its_row(visit, trial, record):
    page = visit(trial)
    y, x = np.median(np.argwhere(coloured(pixels(page), [226, 102, 92])), axis=0)
    page.click(VIEWER, position={"x": x, "y": y})
    leaf, area = page.locator(f"{LEAVES}[aria-current] td").all_text_contents()[:2]
    assert (leaf, float(area)) == ("4", pytest.approx(record.leaves[3]["area"] * 1e4, rel=0.01))


def test_plots_compare_groups_follow_the_filter_and_lead_to_plants(visit, trial):
    page = visit(trial)
    areas = page.locator("#plant-plots figure").first
    assert areas.locator("g > text").all_text_contents() == ["dwarf", "wild"]
    areas.locator("circle").first.click()
    expect(page.locator("#plant-name")).to_have_text("p10.ply")
    page.fill("#search", "WILD")
    assert (names(page), areas.locator("circle").count()) == (["p2.ply", "p1.ply"], 2)
    page.fill("#search", "no such plant")
    for part in (VIEWER, "#facts", "#leaves", "#plant-plots"):
        expect(page.locator(part)).to_be_hidden()


def test_units_are_never_mixed_in_a_plot(visit, record, tmp_path):
    records = [varied(record, f"{index}.ply", unit=unit) for index, unit in enumerate(["m", "m", "file"])]
    write_summary(ResultsFolder(tmp_path), records, RUN)
    page = visit(tmp_path)
    expect(page.locator("#plant-plots .note")).to_contain_text("2 plants; 1 in other units left out")
    expect(page.locator(PLANTS).last).to_contain_text("file units²")


def test_500_plants_are_all_listed_and_drawn_as_they_come_into_sight(visit, record, tmp_path):
    write_summary(ResultsFolder(tmp_path), [varied(record, f"{index}.ply") for index in range(500)], RUN)
    assert (tmp_path / "report.html").stat().st_size < 20e6
    page = visit(tmp_path)
    assert page.locator(f"{PLANTS} canvas").count() == 500
    last = page.locator(f"{PLANTS} canvas").last
    expect(last).to_have_attribute("width", "1")
    last.click()
    expect(last).to_have_attribute("width", "128")
    expect(page.locator("#plant-name")).to_have_text("499.ply")
    page.click("text=All plants")
    expect(page.locator("#leaf-note")).to_have_text(f"{500 * len(record.leaves):,} blades")
    page.click("#leaves .more")
    assert page.locator(LEAVES).count() == 400


def test_names_stay_text(visit, tmp_path):
    file, text = "<u>a & $data.ply", "</script><u>x</u><!--"
    (tmp_path / "design.csv").write_text(f"file,{text}\n{file},{text}\n")
    options = ["--metadata", tmp_path / "design.csv", "--classes", f"1={text},2=stem,3=leaf"]
    assert measure(scan(tmp_path / file), "-o", tmp_path / "out", *options) == 0
    page = visit(tmp_path / "out")
    assert names(page) == [file]
    for part in ("#legend", "#plants thead", PLANTS):
        expect(page.locator(part)).to_contain_text(text)
    assert page.locator("u").count() == 0
    assert page.locator(LEAVES).count() == len(rows(tmp_path / "out/leaves.csv"))


def test_bare_soil_is_shown_without_plots(visit, tmp_path):
    measure(scan(tmp_path / "a.ply"), "-o", tmp_path / "out", "--classes", "1=soil")
    page = visit(tmp_path / "out")
    expect(page.locator("#remarks")).to_contain_text("nothing but soil")
    assert coloured(pixels(page), [140, 109, 79]).sum() > 500
    expect(page.locator("#leaf-plots")).to_be_hidden()


def test_a_run_in_which_everything_failed_still_has_a_report(visit, tmp_path):
    assert measure(tmp_path / "absent.ply", "-o", tmp_path) == 1
    expect(visit(tmp_path).locator("#no-picture")).to_contain_text("no such file")


def test_a_report_of_trees_shows_metres_and_shares_and_nothing_of_leaves(visit, tmp_path):
    for trees in (1, 2):
        cloud = wood(trees)
        petiole.write(
            cloud.with_fields({"wood_class": cloud.fields["true_class"]}), tmp_path / f"{trees}.ply"
        )
    assert run("traits", tmp_path, "-o", tmp_path / "out", "--units", "m") == 0
    page = visit(tmp_path / "out")
    expect(page.locator("#facts")).to_contain_text(
        re.compile(r"Height(9\.9|10\.)\d* mDBH3(4\.[5-9]|5\.[01]) cm.*Wood33\.3 %")
    )
    expect(page.locator("#legend")).to_have_text("woodleafground")
    expect(page.locator("#leaves")).to_be_hidden()
    expect(page.locator("#totals")).to_have_text("Files2Trees3")


def test_a_click_finds_a_leaf_far_down_a_long_table(visit, record, tmp_path):
    others = [record.leaves[0] | {"leaflet_id": number} for number in range(100, 1000)]
    write_summary(
        ResultsFolder(tmp_path), [replace(varied(record, "a.ply"), leaves=others + record.leaves)], RUN
    )
    page = visit(tmp_path)
    y, x = np.median(np.argwhere(coloured(pixels(page), [226, 102, 92])), axis=0)
    page.click(VIEWER, position={"x": x, "y": y})
    expect(page.locator(f"{LEAVES}[aria-current] td").first).to_have_text("4")
    expect(page.locator(f"{LEAVES}[aria-current]")).to_be_in_viewport()


@pytest.fixture(scope="module")
def experiment(record, tmp_path_factory):
    """A tray of 2 x 3 far from the origin, on three days. Position 2 is empty, and odd positions are wet."""

    def scan_of(day):
        plants = [
            record.plants[0]
            | {
                "plant_id": n,
                "leaf_area": n * day * 1e-4,
                "base_x": 5e5 + (n - 1) % 3,
                "base_y": 6e6 + (n - 1) // 3,
            }
            for n in (1, 3, 4, 5, 6)
        ]
        plants.append({"plant_id": 2, "unit": "m", "up": "z", "blade_count": 0, "flags": "no_plant"})
        leaves = [leaf | {"track_id": 50 + leaf["leaflet_id"], "doubtful": False} for leaf in record.leaves]
        water = {str(n): {"water": "wet" if n % 2 else "dry"} for n in range(1, 7)}
        when = {"plant": "tray", "day": str(day)}
        return replace(
            record, file=f"{day}.ply", plants=plants, leaves=leaves, metadata=when, plant_metadata=water
        )

    folder = tmp_path_factory.mktemp("experiment")
    write_summary(ResultsFolder(folder), [scan_of(day) for day in (1, 10, 2)], RUN)
    return folder


def test_an_experiment_counts_plants_and_compares_groups_by_day(visit, experiment, record):
    page = visit(experiment)
    expect(page.locator("#totals")).to_have_text(f"Scans3Plants5Leaf blades{len(record.leaves)}")
    expect(page.locator("#plant-plots .note")).to_contain_text("5 plants on day 1")
    assert page.locator("#by-day tr").last.locator("th, td").all_text_contents() == [
        "wet",
        "3 ± 1.15 (3)",
        "6 ± 2.31 (3)",
        "30 ± 11.5 (3)",
    ]


def test_the_time_axis_stays_with_the_plant_and_its_leaf(visit, experiment):
    page = visit(experiment)
    page.locator(LEAVES).nth(1).click()
    page.locator("#day").fill("2")
    expect(page.locator("#plant-name")).to_have_text("10.ply, plant 1")
    expect(page.locator(f"{LEAVES}[aria-current] td").first).to_have_text("52")


def test_the_map_shows_each_position_where_it_is_in_the_colour_of_a_trait(visit, experiment):
    page = visit(experiment)
    figure = page.locator("#map figure").first
    pots = {
        pot.locator("text").text_content(): pot.locator("circle") for pot in figure.locator(".place").all()
    }
    x, y = ({n: float(pot.get_attribute(axis)) for n, pot in pots.items()} for axis in ("cx", "cy"))
    assert x["1"] < x["2"] == pytest.approx(x["5"]) and y["1"] == pytest.approx(y["2"]) and y["2"] > y["5"]
    assert [pots[n].get_attribute("fill") for n in "126"] == ["rgb(68,1,84)", "white", "rgb(253,231,37)"]
    figure.locator("select").select_option("water")
    assert pots["3"].get_attribute("fill") == pots["5"].get_attribute("fill")
    figure.locator(".place", has_text="plant 6").click()
    expect(page.locator("#plant-name")).to_have_text("1.ply, plant 6")


def test_a_plot_is_saved_as_svg_that_stands_alone(visit, experiment):
    page = visit(experiment)
    with page.expect_download() as saved:
        page.locator("#growth .save").nth(1).click()
    assert saved.value.suggested_filename == "leaf_area_cm.svg"
    plot = ElementTree.parse(saved.value.path()).getroot()
    assert {"wet", "dry", "Leaf area (cm²)"} <= set(plot.itertext())
    curves = [part for part in plot.iter() if "curve" in part.get("class", "")]
    assert {part.get("stroke") for part in curves} == {"rgb(0, 114, 178)", "rgb(213, 94, 0)"}
    assert {part.get("fill") for part in curves} == {"none"}
