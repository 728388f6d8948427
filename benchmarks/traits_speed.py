"""CPU time of `measure` on labelled plants, rows and trays, beside another checkout's.

    python benchmarks/traits_speed.py [--baseline SRC] [--trays 100 1000] [SCAN...]

SRC is the src folder of the other checkout. Each SCAN has true_class and true_instance. Trays hold small
built plants; the baseline measures only the first.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import petiole
from petiole.traits import from_labels, measure

ROOT = Path(__file__).parents[1]
CLASSES = {1: "soil", 2: "stem", 3: "leaf", 4: "fruit", 5: "stem", 6: "stem", 7: "stem"}


def labelled(case: str) -> petiole.Segmentation:
    """A scan by its path, or a tray by its number of plants."""
    if not case.isdecimal():
        cloud = petiole.read(case)
        fields = {"label_field": "true_class", "instance_field": "true_instance"}
        return from_labels(
            cloud.with_fields({"plant_id": np.ones(len(cloud))}), classes=CLASSES, up="z", **fields
        )
    sys.path.append(str(ROOT / "tests"))
    from traits.shoots import shoot, taken, together

    places = [(300 * (pot % 40), 300 * (pot // 40), 0) for pot in range(int(case))]
    tray = together([taken(shoot(), slice(None, None, 6))] * len(places), places)
    return from_labels(tray.with_fields({"plant_id": tray.fields["true_plant"]}), up="z")


def seconds(case: str, source: Path) -> float:
    command = [sys.executable, __file__, "--time", case]
    settings = os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
    return float(subprocess.check_output(command, env=settings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scans", nargs="*")
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--trays", nargs="*", default=["100", "1000"])
    parser.add_argument("--time", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.time:
        result = labelled(arguments.time)
        measure(labelled("1"))  # The libraries' first calls are paid once in a batch, not for each scan.
        start = time.process_time()
        measure(result)
        print(time.process_time() - start)
        return
    for case in [*arguments.scans, *arguments.trays]:
        own = seconds(case, ROOT / "src")
        line = f"{Path(case).name:32} {own:6.2f} s"
        if case.isdecimal():
            line += f", {1000 * own / int(case):.0f} ms a plant"
        if arguments.baseline and case not in arguments.trays[1:]:
            line += f", {seconds(case, arguments.baseline) / own:.1f} times as fast as the baseline"
        print(line, flush=True)


if __name__ == "__main__":
    main()
