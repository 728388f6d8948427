"""Masks and merging by both methods, in full and with the same SAM, on one simulated set.

python benchmarks/photo_speed.py work/flatrosette_0 [--views 8]

Take a plant that leaves doubts, such as a rosette of photo_leaves.py. Otherwise the default asks SAM nothing.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from photo_truth import Comparison, evenly, true_scene

from petiole.photos.leaves import find_leaves
from petiole.photos.sam import Sam


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--views", type=int, default=32, help="both methods get only so many, evenly spread")
    parser.add_argument("--sam")
    arguments = parser.parse_args()
    truth, sam = true_scene(arguments.set), Sam(arguments.sam)
    scene = replace(truth, views=evenly(truth.views, arguments.views))
    comparison, seconds = Comparison.of(truth, truth), {}
    sam.encode(scene.views[0].image)  # Neither method pays for loading it.
    for method in ("default", "paper"):
        start = time.process_time()
        leaves = find_leaves(scene, method, sam).instances[~scene.pot]
        seconds[method] = time.process_time() - start
        scores = ", ".join(f"{name} {value:.3g}" for name, value in comparison.on_cloud(leaves).items())
        print(f"{method}: {seconds[method]:.1f} core-seconds; {scores}", flush=True)
    print(f"The default is {seconds['paper'] / seconds['default']:.1f} times as fast.")


if __name__ == "__main__":
    main()
