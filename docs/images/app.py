"""Remake app.png: the page of ``petiole serve`` with simulated plants. Needs Chromium.

PYTHONPATH=tests python docs/images/app.py
"""

import tempfile
from pathlib import Path

from browser import chromium
from serving import serving

with tempfile.TemporaryDirectory() as name, serving(Path(name)) as app, chromium() as browser:
    page = browser.new_page(viewport={"width": 1410, "height": 800}, device_scale_factor=1.5)
    page.set_default_timeout(0)
    page.goto(app.address)
    page.click("#example")
    page.click("#segment-all")
    page.wait_for_selector("#scans li:last-child:has-text('leaves')")
    page.wait_for_selector("#traits table")
    page.click("#tools [value=lasso]")
    page.select_option("#paint", label="leaf: the nearest")
    page.click("#colouring [value=leaf]")
    page.wait_for_selector("#points[aria-busy=false]")
    page.screenshot(path=Path(__file__).with_suffix(".png"))
