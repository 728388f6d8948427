"""How quickly a report of 500 plants responds in Chromium. One folder's results are repeated to fill it.

PYTHONPATH=tests python benchmarks/report_browser.py RESULTS_DIR
"""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from browser import chromium

from petiole.batch.folder import ResultsFolder
from petiole.batch.summary import REPORT, write_summary

TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def time_page(report: Path) -> None:
    """Print the CPU time of the page's main thread for each thing that a reader does."""
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 860}, offline=True)
        page.set_default_timeout(0)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            page.evaluate(TWO_FRAMES)
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        actions: dict[str, Callable[[], object]] = {
            "Open": lambda: page.goto(report.as_uri()),
            "Sort the plants": lambda: page.click("#plants th >> text=Height"),
            "Choose a plant": lambda: page.locator("#plants tbody tr").nth(2).click(),
            "Turn it one step": lambda: page.press("#viewer canvas", "ArrowLeft"),
            "List all leaves": lambda: page.click("#leaf-scope [value=all]"),
            "Sort all leaves": lambda: page.click("#leaves th >> text=Area"),
        }
        for name, action in actions.items():
            before = busy()
            action()
            print(f"{name:18} {busy() - before:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--plants", type=int, default=500)
    arguments = parser.parse_args()
    single = cycle(record for record in ResultsFolder(arguments.results).records() if len(record.plants) == 1)
    records = [replace(next(single), file=f"plant_{index}.ply") for index in range(arguments.plants)]
    with tempfile.TemporaryDirectory() as name:
        write_summary(ResultsFolder(Path(name)), records, records[0].run)
        report = Path(name, REPORT)
        leaves = sum(len(record.leaves) for record in records)
        print(f"{len(records)} plants, {leaves} leaves, {report.stat().st_size / 1e6:.1f} MB")
        time_page(report)


if __name__ == "__main__":
    main()
