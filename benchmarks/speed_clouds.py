"""The simulated clouds that speed.py times. Importing this loads no library, as start-up is timed too."""

from dataclasses import replace
from pathlib import Path

import petiole

POINTS = 3_400_000
NAMES = [*(f"plant-{n}" for n in (10_000, 34_000, 340_000, 2_000_000, POINTS, 20_000_000)), "row", "tree"]


def made(folder: Path, name: str, suffix: str = ".ply") -> Path:
    """The file of one of the `NAMES`, which is made if it is not there."""
    path = folder / (name + suffix)
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        petiole.write(_cloud(folder, name) if suffix == ".ply" else petiole.read(made(folder, name)), path)
    return path


def _cloud(folder: Path, name: str) -> "petiole.Cloud":
    import numpy as np

    from petiole.geometry.graphs import subsample
    from petiole.geometry.voxels import point_spacing

    if name in ("tree", f"plant-{POINTS}"):
        return _simulated(name)
    if name == "row":
        plant = petiole.read(made(folder, "plant-34000"))
        copy, rows = np.divmod(np.arange(10 * len(plant)), len(plant))
        fields = {key: values[rows] for key, values in plant.fields.items()}
        leaves = fields["true_instance"]
        fields["true_instance"] = np.where(leaves > 0, leaves + copy * leaves.max(), 0).astype(np.int32)
        return petiole.Cloud(plant.xyz[rows] + np.outer(copy, [0.8, 0, 0]), fields)
    plant, count = petiole.read(made(folder, f"plant-{POINTS}")), int(name.removeprefix("plant-"))
    rows = subsample(POINTS, count) if count < POINTS else np.arange(count) * POINTS // count
    xyz = plant.xyz[rows]
    if count > POINTS:
        xyz += np.random.default_rng(0).normal(0, point_spacing(plant.xyz) / 4, xyz.shape)
    return petiole.Cloud(xyz, {key: values[rows] for key, values in plant.fields.items()})


def _simulated(name: str) -> "petiole.Cloud":
    import numpy as np

    from petiole.simulation.scans import Choices, simulate
    from petiole.simulation.trees import scans as trees

    if name == "tree":
        species = ["beech", "oak", "maple"]
        choices = trees.TreeChoices(species, surroundings=["none"], points=2_000_000, plants=1, foliage="on")
        return trees.simulate_trees(21, 0, choices).cloud
    cloud = simulate(3, 0, Choices(["tomato"], surroundings=["pot"], points=POINTS, plants=1)).cloud
    return replace(cloud, xyz=cloud.xyz / np.ptp(cloud.xyz[cloud.fields["true_class"] > 0, 2]))
