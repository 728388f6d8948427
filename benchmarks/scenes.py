"""How well whole scenes are labelled and their plants told apart.

    python benchmarks/scenes.py trays data/plants/test     # real plants, laid out as trays
    python benchmarks/scenes.py real data/scenes           # maize rows and depth frames from above
    python benchmarks/scenes.py simulated                  # scenes that no run trained on
    python benchmarks/scenes.py growth data/plants/test    # the time of ten times the plants

A tray's plants are the plantnet and trackplant scans of all species and ages, which are in mm with y up.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import petiole
from petiole.core.classes import Role
from petiole.core.up import Up
from petiole.evaluation.metrics import class_scores, leaf_scores
from petiole.geometry.rotations import turn_about_z
from petiole.simulation.whole_scenes import SceneChoices, simulate_scene

FOOT_REACH = 0.25  # Metres from a listed stem.


def tray(folder: Path, count: int, overlapping: bool, seed: int = 0) -> petiole.Cloud:
    """Plants on a square grid: a tenth wider than the widest of them, or narrower than 30% of them."""
    rng = np.random.default_rng(seed)
    paths = sorted([*folder.glob("plantnet_*"), *folder.glob("trackplant_*")])
    clouds = [petiole.read(paths[i]) for i in np.resize(rng.permutation(len(paths)), count)]
    plants = [cloud.xyz @ Up.given("y").frame.T @ turn_about_z(rng.uniform(0, 7)) for cloud in clouds]
    plants = [xyz - [*(xyz.min(axis=0) + xyz.max(axis=0))[:2] / 2, xyz[:, 2].min()] for xyz in plants]
    widths = [np.ptp(xyz[:, :2], axis=0).max() for xyz in plants]
    pitch = np.quantile(widths, 0.7) if overlapping else 1.1 * max(widths)
    side = int(np.ceil(np.sqrt(count)))
    xyz = np.concatenate([xyz + pitch * np.array([i % side, i // side, 0]) for i, xyz in enumerate(plants)])
    fields = {
        "true_class": np.concatenate([cloud.fields["true_class"] for cloud in clouds]),
        "true_plant": np.repeat(np.arange(1, count + 1), list(map(len, plants))),
    }
    return petiole.Cloud(xyz, fields)


def plant_f1(result: petiole.Segmentation) -> float:
    return leaf_scores(result.cloud.fields["true_plant"], result.plant_ids).f1


def trays(folder: Path, model: str) -> Iterator[str]:
    for name, count, overlapping, seeds in (("apart", 200, False, 1), ("overlapping", 36, True, 3)):
        for seed in range(seeds):
            result = petiole.segment(tray(folder, count, overlapping, seed), model)
            truth = result.cloud.fields["true_class"]
            miou = class_scores(truth[truth > 0], result.labels[truth > 0]).miou
            yield (
                f"{count} plants, {name}: {result.plant_ids.max()} found, F1 {plant_f1(result):.3f}, "
                f"{len(result.unsure_plants)} unsure, mIoU {miou:.3f}, up {result.up.name}"
            )


def real(folder: Path, model: str) -> Iterator[str]:
    result = petiole.segment(folder / "maize_rows.laz", model)
    feet = petiole.measure(result).plants.select("base_x", "base_y").drop_nulls().to_numpy()
    stems = np.loadtxt(folder / "maize_rows_stems.csv", delimiter=",", skiprows=1)
    near = cdist(feet, stems) < FOOT_REACH
    f1 = 2 * near[linear_sum_assignment(near, maximize=True)].sum() / (result.plant_ids.max() + len(stems))
    yield f"maize_rows: {result.plant_ids.max()} plants of {len(stems)}, F1 {f1:.3f}, up {result.up.name}"
    for path in sorted(folder.glob("topview_*")):
        result = petiole.segment(path, model)
        truth, found = (
            result.cloud.fields["true_plant"] > 0,
            (result.labels > 0) & ~result.has_role(Role.GROUND),
        )
        iou = (truth & found).sum() / (truth | found).sum()
        yield f"{path.stem}: IoU {iou:.3f}, {result.plant_ids.max()} plants, up {result.up.name}"


def simulated(_: Path, model: str) -> Iterator[str]:
    for layout in ("single", "pots", "tray", "field", "bare", "empty"):
        scans = [simulate_scene(100, index, SceneChoices(surroundings=[layout])) for index in range(8)]
        results = [petiole.segment(scan.cloud, model) for scan in scans]
        if layout == "empty":
            yield f"empty: no plant in {np.mean([not result.plant_ids.any() for result in results]):.0%}"
        else:
            yield f"{layout}: plant F1 {np.mean([plant_f1(result) for result in results]):.3f}"


def growth(folder: Path, model: str) -> Iterator[str]:
    petiole.segment(tray(folder, 4, False), model)  # Loads the network.
    for overlapping in (False, True):
        seconds = []
        for count in (25, 250):
            cloud, start = tray(folder, count, overlapping), time.process_time()
            petiole.measure(petiole.segment(cloud, model))
            seconds.append(time.process_time() - start)
        few, many = seconds
        yield f"overlapping {overlapping}: {few:.1f} and {many:.1f} core-seconds, {many / few:.1f} times"


def main() -> None:
    parts = {part.__name__: part for part in (trays, real, simulated, growth)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--model", default="organs")
    arguments = parser.parse_args()
    for line in parts[arguments.part](arguments.folder, arguments.model):
        print(line, flush=True)


if __name__ == "__main__":
    main()
