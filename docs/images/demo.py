"""Remake demo.png: the report that ``petiole segment`` writes for simulated plants. Needs Chromium.

PYTHONPATH=tests python docs/images/demo.py
"""

import sys
import tempfile
from pathlib import Path

from browser import chromium

import petiole
from petiole.cli import main
from petiole.simulation import simple_plant

PLANTS, SHOWN = 4, "simulated_2.ply"

with tempfile.TemporaryDirectory() as name:
    scans, results = Path(name, "scans"), Path(name, "out")
    for seed in range(PLANTS):
        petiole.write(simple_plant(seed, points=80_000), scans / f"simulated_{seed + 1}.ply")
    if status := main(["segment", str(scans), "-o", str(results), "--units", "m", "--up", "z"]):
        sys.exit(status)
    with chromium() as browser:
        page = browser.new_page(
            viewport={"width": 1410, "height": 800}, device_scale_factor=1.5, offline=True
        )
        page.goto((results / "report.html").as_uri())
        page.click(f"#plants >> text={SHOWN}")
        page.wait_for_selector("#viewer canvas:not([aria-busy])")
        page.screenshot(path=Path(__file__).with_suffix(".png"))
