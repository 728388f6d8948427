"""Whole `petiole segment` commands on small scans, where start-up counts, beside another checkout.

python benchmarks/commands.py PATH/TO/RELEASE/src
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import petiole
from petiole.simulation import simple_plant


def seconds(source: Path, scans: Path, out: Path) -> tuple[float, float]:
    """The CPU and wall time of one command, its workers included."""
    environment = os.environ | {
        "PYTHONPATH": str(source),
        "PYTHONPYCACHEPREFIX": str(out.parent / "compiled"),
    }
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-m", "petiole", "segment", str(scans), "-o", str(out)]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the src folder of the other checkout")
    parser.add_argument("--files", type=int, default=50)
    parser.add_argument("--points", type=int, default=8000)
    options = parser.parse_args()
    sources = {"other": options.other, "this": Path(petiole.__file__).parents[1]}
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for seed in range(options.files):
            petiole.write(simple_plant(seed, options.points), work / "scans" / f"{seed}.ply")
        for label, source in sources.items():  # Compiles the modules, as an install does.
            seconds(source, work / "scans/0.ply", work / f"first-{label}")

        print("| Files | CPU s, other | this | Ratio | Wall s, other | this | Ratio |\n" + "|---" * 7 + "|")
        for count, scans in ((1, work / "scans/0.ply"), (options.files, work / "scans")):
            times = [seconds(source, scans, work / f"{label}-{count}") for label, source in sources.items()]
            cells = [f"{old:.1f} | {new:.1f} | {old / new:.2f}" for old, new in zip(*times, strict=True)]
            print(f"| {count} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
