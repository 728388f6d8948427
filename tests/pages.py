"""Working the app's page as a user does. `PETIOLE_SCREENSHOTS=FOLDER` keeps a picture of each step."""

import os
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect
from serving import PATIENCE

expect.set_options(timeout=1000 * PATIENCE)

# A pixel at which a leaf or plant shows, well inside it.
_PIXEL_OF = """async ([kind, number]) => {
  const { viewer } = await import("/page/viewer.js"), { state } = await import("/page/state.js");
  const ids = state.labels[kind], { x, y } = viewer.canvas.getBoundingClientRect();
  const pixels = [...ids.keys()].filter((point) => ids[point] === number)
    .map((point) => viewer.camera.pixelOf(viewer.placeOf(point)).map(Math.round));
  const shows = ([u, v]) => [-2, 0, 2].every((by) => ids[viewer.pointAt([u + by, v - by])] === number);
  const [u, v] = pixels.find(shows);
  return [x + u, y + v];
}"""


@contextmanager
def watched_page(window):
    """A page whose script errors, requests to elsewhere and unexpected questions fail the test.

    Its `problems` have those and its console's errors, of which a test removes the ones that it caused.
    """
    page = window.new_page()
    page.set_default_timeout(1000 * PATIENCE)
    page.problems = problems = []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("dialog", lambda dialog: (problems.append(f"{dialog.type} {dialog.message}"), dialog.accept()))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    local = ("http://127.0.0.1:", "data:")
    page.on("request", lambda request: request.url.startswith(local) or problems.append(request.url))
    try:
        yield page
    finally:
        page.close()
    assert problems == [], problems


def expected(page, *texts):
    """Take from the page's problems those that have one of these texts, each of which must occur."""
    assert all(any(text in problem for problem in page.problems) for text in texts), page.problems
    page.problems[:] = [problem for problem in page.problems if not any(text in problem for text in texts)]


def at_rest(page):
    expect(page.locator("#saved")).not_to_have_text("Saving…")
    expect(page.locator("#points")).to_have_attribute("aria-busy", "false")


def measured(page):
    at_rest(page)
    expect(page.locator("#traits")).to_have_attribute("aria-busy", "false")


def look(page, step):
    """The (H, W, 3) screen once it is drawn."""
    at_rest(page)
    folder = os.environ.get("PETIOLE_SCREENSHOTS")
    picture = page.screenshot(path=folder and Path(folder, f"{step}.png"))
    return np.asarray(Image.open(BytesIO(picture)).convert("RGB"), float)


def keep_picture(page, step):
    if os.environ.get("PETIOLE_SCREENSHOTS"):
        look(page, step)


def pixel_of(page, kind, number):
    """Where one of the `leaves` or `plants` shows."""
    at_rest(page)
    return page.evaluate(_PIXEL_OF, [kind, int(number)])


def stage(page):
    box = page.locator("#stage").bounding_box()
    return [int(box[key]) for key in ("x", "y", "width", "height")]


def drag(page, path):
    page.mouse.move(*map(float, path[0]))
    page.mouse.down()
    for place in path[1:]:
        page.mouse.move(*map(float, place))
    page.mouse.up()


def around(low, high):
    return [low, (high[0], low[1]), high, (low[0], high[1])]


def cells(page, table):
    """The texts of a table's rows, read in one go, as the page may replace them between two calls."""
    read = (
        "rows => [...document.querySelectorAll(rows)].map(row => [...row.cells].map(cell => cell.innerText))"
    )
    return page.evaluate(read, f"{table} tbody tr")
