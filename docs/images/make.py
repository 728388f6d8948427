"""Remake the pictures of the README and the walks, from what Petiole makes of its examples. Needs Chromium.

PYTHONPATH=tests python docs/images/make.py FOLDER

The examples and their results are kept in FOLDER for the next run.
"""

import io
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import chromium
from PIL import Image
from playwright.sync_api import Browser, Locator, Page
from serving import serving

import petiole

HERE = Path(__file__).parent
WINDOW = {"width": 1360, "height": 780}
PATIENCE = 300_000  # Milliseconds, for a busy machine.


def save(shown: Page | Locator, name: str) -> None:
    Image.open(io.BytesIO(shown.screenshot())).save(HERE / f"{name}.webp", quality=80, method=6)


def report(browser: Browser, results: Path) -> Page:
    page = browser.new_page(viewport=WINDOW, device_scale_factor=1.25, offline=True)
    page.set_default_timeout(PATIENCE)
    page.goto((results / "report.html").as_uri())
    page.wait_for_selector("#viewer canvas[aria-busy=false]")
    return page


def picture(browser: Browser, result: petiole.Segmentation, colouring: str, name: str) -> None:
    page = browser.new_page(viewport={"width": 720, "height": 500}, offline=True)
    page.set_default_timeout(PATIENCE)
    page.set_content(petiole.picture(result))
    page.select_option("select", colouring)
    page.wait_for_selector("canvas[aria-busy=false]")
    save(page, name)


def reports(browser: Browser, work: Path) -> None:
    examples = petiole.write_examples(work / "examples")
    petiole.process(examples / "plants", work / "first", units="m", metadata=examples / "genotypes.csv")
    page = report(browser, work / "first")
    save(page, "report")
    save(page.locator("#plant-plots"), "batch")

    petiole.process(examples / "tray.laz", work / "tray", units="m")
    picture(browser, petiole.from_labels(work / "tray/tray.laz", up="z"), "plant", "tray")

    petiole.process(examples / "capture.ply", work / "phone", circle="rim", circle_diameter=119, units="mm")
    save(report(browser, work / "phone").locator("#viewer"), "capture")

    petiole.process(examples / "forest.laz", work / "forest", model="wood", units="m")
    save(report(browser, work / "forest").locator("#map figure").first, "stem-map")

    design = examples / "design.csv"
    petiole.track(examples / "growth", out=work / "growth", units="m", metadata=design, group_by="treatment")
    shutil.copy(work / "growth/figures/leaf_area.svg", HERE / "growth.svg")


def app(browser: Browser) -> None:
    with TemporaryDirectory() as name, serving(Path(name)) as server:
        page = browser.new_page(viewport=WINDOW, device_scale_factor=1.25)
        page.set_default_timeout(PATIENCE)
        page.goto(server.address)
        page.click("#example")
        page.click("#segment-all")
        page.click("#start-batch")
        page.wait_for_selector("#scans li:last-child:has-text('leaves')")
        page.wait_for_selector("#traits table")
        page.click("#colouring [value=leaf]")
        page.wait_for_selector("#points[aria-busy=false]")
        save(page, "app")


if __name__ == "__main__":
    with chromium() as opened:
        reports(opened, Path(sys.argv[1]).absolute())
        app(opened)
