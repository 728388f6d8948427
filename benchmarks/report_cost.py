"""What ``petiole segment`` costs on a scan, and how much of that is traits and the report. Needs Unix.

python benchmarks/report_cost.py data/formats/tomato_cloudcompare.ply
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

LABELS_ONLY = """
import sys, petiole, petiole.cli
petiole.cli.spare_collections()
petiole.write(petiole.segment(sys.argv[1]).to_cloud(), sys.argv[2])
"""
RSS_UNITS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


def cost(*arguments: str | Path) -> tuple[float, float, float]:
    """The seconds, CPU seconds and peak megabytes of a new Python process."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / RSS_UNITS_PER_MB


def stage_costs(scan: Path, folder: Path) -> tuple[float, float]:
    """The CPU seconds of the labels alone and with traits and report, as for each further scan of a batch."""
    import petiole
    from petiole.batch import Segment, plan_batch, run_batch
    from petiole.models.registry import find_model

    model = find_model("organs")
    plan = plan_batch([scan], Path(tempfile.mkdtemp(dir=folder)), Segment(model, format="ply"))
    start = time.process_time()
    petiole.write(petiole.segment(scan, model).to_cloud(), folder / "labels.ply")
    middle = time.process_time()
    run_batch(plan)
    return middle - start, time.process_time() - middle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    scan, repeats = arguments.scan, range(arguments.repeats)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        alone = ("-c", LABELS_ONLY, scan, folder / "labels.ply")
        command = ("-m", "petiole", "segment", scan, "--format", "ply", "-o")  # A used folder would skip it.
        costs = [[cost(*alone), cost(*command, folder / str(number))] for number in repeats]
        labels, whole = np.median(costs, axis=0)
        stage_costs(scan, folder)  # Loads the libraries.
        warm_labels, warm_whole = np.median([stage_costs(scan, folder) for _ in repeats], axis=0)

    print(f"Medians of {len(repeats)} runs, in turn")
    print("Read, label and write:  {:5.2f} s, {:5.2f} CPU s, {:4.0f} MB".format(*labels))
    print("The whole command:      {:5.2f} s, {:5.2f} CPU s, {:4.0f} MB".format(*whole))
    print(
        f"Traits and report add {whole[0] / labels[0] - 1:.0%} ({whole[1] / labels[1] - 1:.0%} of CPU time)"
    )
    print(
        f"With the libraries loaded, they add {warm_whole / warm_labels - 1:.0%} to {warm_labels:.2f} CPU s"
    )


if __name__ == "__main__":
    main()
