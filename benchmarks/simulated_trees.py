"""What folders of labelled tree scans hold, simulated or real, and a picture of some simulated ones.

python benchmarks/simulated_trees.py FOLDER... [--picture docs/images/simulated-trees.png]
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from petiole.io import read
from petiole.simulation.trees.scans import TreeChoices, TreeClass, simulate_trees

COLOURS = np.array(["k", "#8a4b1f", "#2e9e5b", "#999999", "k", "#e69f00"])
PICTURED = [
    ("spruce", "on", 1),
    ("pine", "on", 1),
    ("tropical", "on", 1),
    ("oak", "off", 1),
    ("beech", "on", 5),
]


def describe(folder: Path) -> None:
    counts, spacings = [], []
    for path in sorted(folder.glob("*.laz")):
        cloud = read(path)
        counts.append(np.bincount(cloud.fields["true_class"], minlength=len(COLOURS)))
        probes = cloud.xyz[:: len(cloud) // 1000 + 1]
        spacings.append(100 * np.median(KDTree(cloud.xyz, balanced_tree=False).query(probes, [2])[0]))
    wood, leaf, ground, either = np.array(counts)[:, list(TreeClass)].T
    print(f"{folder}: {len(counts)} scans, {np.sum(counts):,} points")
    print(f"  leaf-off: {np.mean(leaf == 0):.0%} of scans; with ground: {np.mean(ground > 0):.0%}")
    print(f"  wood or leaf: {either.sum() / np.sum(counts):.1%} of points")
    shares = (wood / (wood + leaf + either))[leaf > 0]
    for name, values in (("wood share, leaf-on", shares), ("cm to the nearest point", spacings)):
        print(f"  {name}: least, quartiles, most {np.percentile(values, [0, 25, 50, 75, 100]).round(2)}")


def draw(path: Path) -> None:
    figure = Figure(figsize=(10, 3), layout="constrained")
    for index, (species, foliage, trees) in enumerate(PICTURED):
        setting = "terrain" if trees > 1 else "none"
        cloud = simulate_trees(0, index, TreeChoices([species], [], [setting], 40_000, trees, foliage)).cloud
        order = np.argsort(-cloud.xyz[:, 1])
        axes = figure.add_subplot(1, len(PICTURED), index + 1)
        axes.scatter(
            *cloud.xyz[order, ::2].T, s=0.25, c=COLOURS[cloud.fields["true_class"][order]], linewidths=0
        )
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_title(f"{species}, leaf-{foliage}", fontsize=8)
        axes.set_axis_off()
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--picture", type=Path)
    arguments = parser.parse_args()
    for folder in arguments.folders:
        describe(folder)
    if arguments.picture:
        draw(arguments.picture)
