"""A forest plot of any size as LAZ, written with little memory: one simulated scan, repeated over a hillside.

python benchmarks/large_plot.py PLOT.laz --points 50000000 [--block BLOCK.laz]
"""

import argparse
from pathlib import Path

import laspy
import numpy as np

import petiole
from petiole.core.cloud import Cloud
from petiole.simulation.trees.scans import TreeChoices, simulate_trees

BLOCK_POINTS = 1_250_000
CORNER = (500_000.0, 5_400_000.0, 300.0)


def scanned_block(path: Path | None = None, seed: int = 41) -> Cloud:
    """A square of mixed forest with its ground. It is kept at `path`, and read from there the next time."""
    if path and path.exists():
        return petiole.read(path)
    choices = TreeChoices(["beech", "oak", "spruce"], [], ["terrain"], BLOCK_POINTS, 12, "on", positions=6)
    cloud = simulate_trees(seed, 0, choices).cloud
    if path:
        petiole.write(cloud, path)
    return cloud


def write_plot(path: Path, block: Cloud, points: int) -> None:
    """Whole blocks, about this many points in all. Neighbours are mirror images, so their ground meets."""
    count = max(1, round(points / len(block)))
    columns = max(side for side in range(1, int(np.sqrt(count)) + 1) if count % side == 0)
    ground = block.xyz[block.fields["true_class"] == 3, :2]
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.add_extra_dim(laspy.ExtraBytesParams("true_class", "u1"))
    header.scales, header.offsets = np.full(3, 0.001), np.array(CORNER)
    with laspy.open(path, "w", header=header) as writer:
        for number in range(count):
            place = np.array(divmod(number, columns))
            x, y = (block.xyz[:, :2] * (-1) ** place + place * np.ptp(ground, axis=0)).T
            z = block.xyz[:, 2] + 0.12 * x + 3 * np.sin(y / 35) * np.cos(x / 50)
            record = laspy.ScaleAwarePointRecord.zeros(len(block), header=header)
            record.x, record.y, record.z = x + CORNER[0], y + CORNER[1], z + CORNER[2]
            record.true_class = block.fields["true_class"]
            writer.write_points(record)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", type=Path)
    parser.add_argument("--points", type=int, default=5_000_000)
    parser.add_argument("--block", type=Path, help="Keeps the scanned block between runs.")
    arguments = parser.parse_args()
    write_plot(arguments.plot, scanned_block(arguments.block), arguments.points)
