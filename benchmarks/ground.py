"""The ground filter against the `true_class` of plots and trees, in which 3 is ground.

python benchmarks/ground.py FOLDER...
"""

import argparse
import time
from pathlib import Path

import numpy as np

import petiole
from petiole.geometry.graphs import subsample
from petiole.geometry.picker import SAMPLE_POINTS
from petiole.geometry.terrain import find_terrain
from petiole.io.inputs import find_inputs

GROUND = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    scores, precisions, false_ground = [], [], []
    print("| File | Points | Ground | Slope | IoU | Precision | CPU s |\n|---|---|---|---|---|---|---|")
    for item in find_inputs(parser.parse_args().paths):
        cloud = petiole.read(item.path)
        started = time.process_time()
        found = find_ground(cloud.xyz)
        seconds, classes = time.process_time() - started, cloud.fields["true_class"]
        found, true = found[classes > 0], classes[classes > 0] == GROUND
        if not true.any():
            false_ground.append(found.sum())
            continue
        scores.append((found & true).sum() / (found | true).sum())
        precisions.append((found & true).sum() / max(found.sum(), 1))
        degrees = slope(cloud.xyz[classes == GROUND])
        print(
            f"| {item.relative} | {len(cloud):,} | {true.mean():.0%} | {degrees:.0f}° "
            f"| {scores[-1]:.3f} | {precisions[-1]:.3f} | {seconds:.1f} |"
        )
    if scores:
        print(
            f"\n{len(scores)} with ground: mean IoU {np.mean(scores):.3f}, least {min(scores):.3f}, "
            f"mean precision {np.mean(precisions):.3f}"
        )
    if false_ground:
        print(f"{len(false_ground)} without ground: some was found in {np.count_nonzero(false_ground)}")


def find_ground(xyz: np.ndarray) -> np.ndarray:
    terrain = find_terrain(xyz[subsample(len(xyz), SAMPLE_POINTS)], lambda: [xyz])
    return terrain.is_ground(xyz) if terrain else np.zeros(len(xyz), bool)


def slope(xyz: np.ndarray) -> float:
    """Of the plane through the points, in degrees."""
    normal = np.linalg.eigh(np.cov(xyz.T))[1][:, 0]
    return float(np.degrees(np.arccos(abs(normal[2]))))


if __name__ == "__main__":
    main()
