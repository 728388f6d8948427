"""Time and memory of `petiole segment --model wood` on a small and a large plot, and what tiles change.

python benchmarks/plot.py SMALL.laz LARGE.laz WORK_FOLDER

large_plot.py makes the plots. The small one is labelled twice: whole, and in tiles as the large one is.
"""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import laspy
import numpy as np
import psutil

from petiole.batch.plots import MOST_IN_MEMORY
from petiole.evaluation.metrics import leaf_scores

COMMAND = """
import sys, petiole.batch.plots, petiole.cli
petiole.batch.plots.MOST_IN_MEMORY = int(sys.argv[1])
sys.exit(petiole.cli.main(sys.argv[2:]))
"""


def segment(path: Path, out: Path, most_in_memory: int) -> tuple[float, int]:
    """The seconds, and the most resident bytes of all the command's processes together."""
    arguments = [str(most_in_memory), "segment", str(path), "--model", "wood", "-o", str(out)]
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-c", COMMAND, *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        time.sleep(0.1)
    if not (out / path.name).exists():
        sys.exit(f"{path} failed")
    return time.perf_counter() - started, peak


def fields(path: Path) -> np.ndarray:
    """(3, N) the found class, the found tree and the true class."""
    with laspy.open(path) as reader:
        parts = reader.chunk_iterator(1 << 20)
        return np.hstack([[part.wood_class, part.plant_id, part.true_class] for part in parts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("small", "large", "work"):
        parser.add_argument(name, type=Path)
    small, large, work = vars(parser.parse_args()).values()
    runs = {"small, whole": (small, 10**12), "small, tiled": (small, 0), "large": (large, MOST_IN_MEMORY)}
    labels, trees, costs = {}, {}, {}
    print("| Plot | Points | Seconds | µs a point | Peak GB | Ground IoU |\n|---|---|---|---|---|---|")
    for name, (path, most_in_memory) in runs.items():
        with TemporaryDirectory(dir=work) as out:
            seconds, peak = segment(path, Path(out), most_in_memory)
            labels[name], trees[name], true = fields(Path(out, path.name))
        found, ground, costs[name] = labels[name] == 3, true == 3, 1e6 * seconds / len(true)
        print(
            f"| {name} | {len(true):,} | {seconds:.0f} | {costs[name]:.2f} | {peak / 1e9:.2f} "
            f"| {(found & ground).sum() / (found | ground).sum():.3f} |",
            flush=True,
        )
    for name in ("small, whole", "small, tiled"):
        print(f"Time a point, large over {name}: {costs['large'] / costs[name]:.2f}")
    print(f"Tiled and whole agree on {(labels['small, whole'] == labels['small, tiled']).mean():.3%}")
    print(f"Their trees' mean IoU: {leaf_scores(trees['small, whole'], trees['small, tiled']).coverage:.3f}")


if __name__ == "__main__":
    main()
