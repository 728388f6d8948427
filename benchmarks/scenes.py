"""How well whole scenes are labelled, and their plants told apart."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from typer import Argument

import petiole
from petiole.core.classes import Role
from petiole.core.up import Up
from petiole.evaluation.metrics import class_scores, leaf_scores
from petiole.geometry.rotations import turn_about_z
from petiole.geometry.voxels import rms_radius
from petiole.simulation.whole_scenes import SceneChoices, simulate_scene

FOOT_REACH = 0.25  # Metres from a listed stem.
FLOORS = (1, 3, 6, 15)  # How far each reaches, in sizes of the plant. All have the same points.
FLOOR_POINTS = 20_000
ROW_PITCHES = (0.6, 0.35)
ROW_SPECIES = ("trackplant_tomato", "trackplant_tobacco", "trackplant_sorghum", "soybeanmvs")
ROOMS = 100
STEM = 2
COPIES = 10  # Of a depth frame, each trimmed on one side and thinned.
TRIMMED = 0.15  # The most of its points that the side takes.


def scans_with_y_up(folder: Path) -> list[Path]:
    return sorted([*folder.glob("plantnet_*"), *folder.glob("trackplant_*")])


def tray(folder: Path, count: int, overlapping: bool, seed: int = 0) -> petiole.Cloud:
    """Plants on a square grid: a tenth wider than the widest of them, or narrower than 30% of them."""
    rng = np.random.default_rng(seed)
    paths = scans_with_y_up(folder)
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


def sown(paths: list[Path], pitch: float) -> petiole.Cloud:
    """Two rows of six of the largest plants, at one size, with their feet `pitch` crown widths apart."""
    rng, plants = np.random.default_rng(0), []
    for cloud in map(petiole.read, paths):
        xyz = cloud.xyz @ Up.given("y").frame.T
        stem = xyz[cloud.fields["true_class"] == STEM]
        plants.append(xyz - stem[stem[:, 2].argsort()[:10]].mean(axis=0))
    plants = [xyz / rms_radius(xyz) for xyz in sorted(plants, key=rms_radius)[-8:]]
    width = np.median([np.ptp(xyz[:, :2], axis=0).max() for xyz in plants])
    placed = [
        plants[i % len(plants)] @ turn_about_z(rng.uniform(0, 7)) * rng.lognormal(0, 0.12)
        + width * np.array([pitch * (i % 6 + rng.normal(0, 0.12)), i // 6, 0])
        for i in range(12)
    ]
    return petiole.Cloud(np.vstack(placed), {"true_plant": np.repeat(np.arange(1, 13), [*map(len, placed)])})


def rows(folder: Path, model: str) -> Iterator[str]:
    for pitch, name in product(ROW_PITCHES, ROW_SPECIES):
        result = petiole.segment(sown(sorted(folder.glob(f"{name}_*")), pitch), model)
        yield (
            f"12 of {name}, {pitch} widths apart: {result.plant_ids.max()} found, "
            f"F1 {plant_f1(result):.2f}, {len(result.unsure_plants)} unsure"
        )


def real(folder: Path, model: str) -> Iterator[str]:
    result = petiole.segment(folder / "maize_rows.laz", model)
    feet = petiole.measure(result).plants.select("base_x", "base_y").drop_nulls().to_numpy()
    stems = np.loadtxt(folder / "maize_rows_stems.csv", delimiter=",", skiprows=1)
    near = cdist(feet, stems) < FOOT_REACH
    f1 = 2 * near[linear_sum_assignment(near, maximize=True)].sum() / (result.plant_ids.max() + len(stems))
    yield f"maize_rows: {result.plant_ids.max()} plants of {len(stems)}, F1 {f1:.3f}, up {result.up.name}"
    for path in sorted(folder.glob("topview_*")):
        cloud = petiole.read(path)
        result = petiole.segment(cloud, model)
        iou = plant_iou(result)
        yield f"{path.stem}: IoU {iou:.3f}, {result.plant_ids.max()} plants, up {result.up.name}"
        copies = [petiole.segment(trimmed_and_thinned(cloud, 100 + seed), model) for seed in range(COPIES)]
        ious = [plant_iou(copy) for copy in copies]
        lone = sum(copy.plant_ids.max() == 1 for copy in copies)
        yield f"  {COPIES} copies: IoU {np.mean(ious):.3f}, at least {min(ious):.3f}; one plant in {lone}"


def trimmed_and_thinned(cloud: petiole.Cloud, seed: int) -> petiole.Cloud:
    """A turn would change nothing, as a cloud is seen along its principal axes. Trimming moves them."""
    rng = np.random.default_rng(seed)
    across = cloud.xyz @ turn_about_z(rng.uniform(0, 2 * np.pi))[0]
    is_inside = across > np.quantile(across, rng.uniform(0, TRIMMED))
    return cloud[is_inside & (rng.random(len(cloud)) < rng.uniform(0.4, 1))]


def plant_iou(result: petiole.Segmentation) -> float:
    truth, found = result.cloud.fields["true_plant"] > 0, (result.labels > 0) & ~result.has_role(Role.GROUND)
    return float((truth & found).sum() / (truth | found).sum())


def floors(folder: Path, model: str) -> Iterator[str]:
    rng, scores = np.random.default_rng(0), defaultdict(list)
    for path in scans_with_y_up(folder)[::4]:
        cloud = petiole.read(path)
        xyz, truth = cloud.xyz @ Up.given("y").frame.T, cloud.fields["true_class"]
        for reach in (0, *FLOORS):
            floor = rng.uniform(-1, 1, (FLOOR_POINTS * bool(reach), 3)) * [reach, reach, 0.003]
            floor = xyz[xyz[:, 2].argmin()] + floor * np.ptp(xyz, axis=0).max()
            found = petiole.segment(np.vstack([xyz, floor]), model)[
                np.arange(len(xyz) + len(floor)) < len(xyz)
            ]
            miou = class_scores(truth[truth > 0], found.labels[truth > 0]).miou
            f1 = leaf_scores(cloud.fields["true_instance"], found.instances).f1
            scores[reach].append((miou, f1, found.has_role(Role.GROUND).mean()))
    for reach, rows in scores.items():
        (miou, f1, lost), worst = np.mean(rows, axis=0), np.max(rows, axis=0)[2]
        name = f"{len(rows)} plants " + (f"on a floor of {2 * reach} sizes" if reach else "alone")
        yield f"{name}: mIoU {miou:.3f}, leaf F1 {f1:.3f}, called soil {lost:.1%}, at worst {worst:.1%}"


def simulated(_: Path, model: str) -> Iterator[str]:
    for layout in ("single", "pots", "tray", "field", "bare"):
        scans = [simulate_scene(100, index, SceneChoices(surroundings=[layout])) for index in range(8)]
        results = [petiole.segment(scan.cloud, model) for scan in scans]
        yield f"{layout}: plant F1 {np.mean([plant_f1(result) for result in results]):.3f}"


def rooms(_: Path, model: str) -> Iterator[str]:
    scans = (simulate_scene(500, index, SceneChoices(surroundings=["empty"])) for index in range(ROOMS))
    yield f"a plant in {sum(petiole.segment(scan.cloud, model).plant_ids.any() for scan in scans)} of {ROOMS}"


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


def scenes(
    part: Literal["trays", "rows", "floors", "real", "simulated", "rooms", "growth"],
    folder: Annotated[Path, Argument()] = Path(),
    model: str = "organs",
) -> None:
    """How well whole scenes are labelled and their plants told apart.

    `trays` lays out the folder's plantnet and trackplant scans, which are in mm with y up, and `growth` times
    ten times as many of them. `rows` sows them and soybeans so close that their crowns merge.
    `floors` stands every fourth on bare floors, ever wider and sparser.
    `real` takes maize rows and depth frames, and `simulated` and the plantless `rooms` need no folder.
    """
    parts = {one.__name__: one for one in (trays, rows, floors, real, simulated, rooms, growth)}
    for line in parts[part](folder, model):
        print(line, flush=True)
