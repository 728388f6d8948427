"""What a folder of simulated scans holds, what more of them cost, and a picture of some.

python benchmarks/simulation.py FOLDER [--picture docs/images/simulation.png]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from petiole.core.classes import ORGAN_CLASSES
from petiole.core.cloud import Cloud
from petiole.io import read
from petiole.simulation.folder import read_truths
from petiole.simulation.grasses import GRASS_HABITS
from petiole.simulation.helios_species import HELIOS_SPECIES
from petiole.simulation.parts import Organ
from petiole.simulation.scans import Choices, simulate

GRASSES = {*GRASS_HABITS, *(name for name, species in HELIOS_SPECIES.items() if species.grass)}
VISIBLE_FRUIT_POINTS = 50
TIMED_SCANS = 40
PICTURED = [
    ("maizeseedling", "laser", "soil"),
    ("tomatoseedling", "laser", "none"),
    ("cotton", "photogrammetry", "none"),
    ("beet", "phone", "pot"),
    ("cherrytomato", "photogrammetry", "none"),
]


def describe(folder: Path) -> None:
    truths, paths = read_truths(folder), sorted(folder.glob("*.laz"))
    counts = np.array([np.bincount(read(path).fields["true_class"], minlength=len(Organ)) for path in paths])
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    species = [truth.species for truth in truths.values()]
    print(f"{len(paths)} scans of {len(set(species))} species, {counts.sum():,} points, {megabytes:.0f} MB")
    shares = {
        "grasses": [name in GRASSES for name in species],
        "visible fruit": counts[:, Organ.FRUIT] >= VISIBLE_FRUIT_POINTS,
        "surroundings": counts[:, Organ.SOIL] > 0,
        "several plants": [len(truth.plants) > 1 for truth in truths.values()],
    }
    for name, flags in shares.items():
        print(f"{name}: {np.mean(flags):.0%} of scans")
    print(f"partial labels: {counts[:, Organ.STEM_OR_LEAF :].sum() / counts.sum():.1%} of points")


def cost() -> None:
    start = time.process_time()
    for index in range(TIMED_SCANS):
        simulate(0, index)
    print(f"{(time.process_time() - start) / TIMED_SCANS:.2f} CPU seconds a scan, over {TIMED_SCANS} scans")


def colours(cloud: Cloud) -> np.ndarray:
    """(N, 3): the classes' colours, with a shade for each blade and grey for other labels."""
    palette = np.full((len(Organ), 3), 0.6)
    for organ in ORGAN_CLASSES:
        palette[organ.value] = to_rgb(organ.colour)
    shades = 1 + 0.45 * np.sin(2.4 * cloud.fields["true_instance"])
    return (palette[cloud.fields["true_class"]] * shades[:, None]).clip(0, 1)


def draw(path: Path) -> None:
    figure = Figure(figsize=(10, 2.6), layout="constrained")
    for index, (species, sensor, surroundings) in enumerate(PICTURED):
        cloud = simulate(0, index, Choices([species], [], [sensor], [surroundings], plants=1)).cloud
        x, y, z = cloud.xyz.T
        order = np.argsort(-y)
        axes = figure.add_subplot(1, len(PICTURED), index + 1)
        axes.scatter(x[order], (z + 0.3 * y)[order], s=0.6, c=colours(cloud)[order], linewidths=0)
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_title(f"{species}, {sensor}", fontsize=8)
        axes.set_axis_off()
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--picture", type=Path)
    arguments = parser.parse_args()
    describe(arguments.folder)
    cost()
    if arguments.picture:
        draw(arguments.picture)
