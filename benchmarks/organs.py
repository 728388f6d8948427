"""How well herbs are labelled: single plants, whole scenes, and one scan that is disturbed."""

import csv
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from typer import Argument

import petiole
from petiole.core.classes import Role
from petiole.core.up import AXES, Up
from petiole.evaluation.metrics import class_scores, leaf_scores
from petiole.evaluation.scoring import CloudScores, score, summarise
from petiole.geometry.rotations import turn_about_z
from petiole.io.inputs import find_inputs
from petiole.io.labels import Layout, read_labels
from petiole.models.registry import find_model
from petiole.simulation.whole_scenes import SceneChoices, simulate_scene

TURNS = Rotation.create_group("O").as_matrix().round()
COLUMNS = ("mIoU", "leaf F1", "soil", "stem", "leaf", "fruit", "exact", "within 1", "ECE", "absent", "up")
Outcome = tuple[CloudScores, bool | None]
FOOT_REACH = 0.25  # Metres from a listed stem.


def figures(outcomes: list[Outcome]) -> dict[str, float]:
    """The columns that these clouds have. "absent" is the share of points given a class that is absent."""
    summary = summarise([scores for scores, _ in outcomes])
    row = {"ECE": summary.calibration_error, "absent": summary.absent_class_share}
    if summary.classes:
        row |= {"mIoU": summary.classes.miou, **summary.classes.iou}
    if summary.leaves and summary.counts:
        counts = summary.counts
        row |= {"leaf F1": summary.leaves["f1"], "exact": counts.exact, "within 1": counts.within_one}
    if ups := [found for _, found in outcomes if found is not None]:
        row["up"] = float(np.mean(ups))
    return {name: value for name, value in row.items() if value is not None}


def print_table(groups: dict[str, list[Outcome]]) -> None:
    rows = {f"{name} | {len(outcomes)}": figures(outcomes) for name, outcomes in sorted(groups.items())}
    everything = [outcome for outcomes in groups.values() for outcome in outcomes]
    pooled = figures(everything)
    columns = [name for name in COLUMNS if name in pooled]
    means = {name: np.mean([row[name] for row in rows.values() if name in row]) for name in columns}
    rows |= {"mean of groups | ": means, f"all clouds | {len(everything)}": pooled}
    print("| group | clouds |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 2))
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(f"{row[c]:.3f}" if c in row else "" for c in columns), "|")


def organs(
    inputs: list[Path],
    model: str = "organs",
    manifest: Path | None = None,
    every: int = 1,
    save: Path | None = None,
    fruit_as_stem: bool = False,
) -> None:
    """Accuracy on labelled clouds, by group and as the mean over groups.

    A group is a source and species in the manifest or, without one, a file name up to its first underscore.
    Each cloud is first turned so that a random signed axis is up; "up" is the share for which it is found.
    --every scores every Nth cloud, and --save keeps the labelled clouds, not turned.
    --fruit-as-stem suits sets whose tassels and pods are labelled stem.
    """
    lines = manifest.read_text(encoding="utf-8").splitlines() if manifest else []
    listed = {Path(row["file"]).name: row for row in csv.DictReader(lines)}
    package, rng = find_model(model), np.random.default_rng(0)
    groups: dict[str, list[Outcome]] = defaultdict(list)
    for path in [item.path for item in find_inputs(inputs)][::every]:
        cloud, turn, row = petiole.read(path), rng.choice(TURNS), listed.get(path.name)
        result = petiole.segment(replace(cloud, xyz=cloud.xyz @ turn), package)
        if fruit_as_stem:
            stem = next(label.value for label in result.classes if label.name == "stem")
            result = replace(result, labels=np.where(result.mask("fruit"), stem, result.labels))
        true_up = AXES.get(row["up"] if row else "z")
        found = None if true_up is None else bool(np.allclose(result.up.vector, true_up @ turn))
        group = f"{row['source']} {row['species']}" if row else path.stem.partition("_")[0]
        groups[group].append((score(result, read_labels(cloud, Layout())), found))
        if save:
            petiole.write(replace(result, cloud=cloud).to_cloud(), save / path.name)
    print_table(groups)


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


def scenes(
    part: Literal["trays", "real", "simulated", "growth"],
    folder: Annotated[Path, Argument()] = Path(),
    model: str = "organs",
) -> None:
    """How well whole scenes are labelled and their plants told apart.

    `trays` lays out the folder's plantnet and trackplant scans, which are in mm with y up, and `growth` times
    ten times as many of them. `real` takes maize rows and depth frames, and `simulated` needs no folder.
    """
    parts = {one.__name__: one for one in (trays, real, simulated, growth)}
    for line in parts[part](folder, model):
        print(line, flush=True)


def stability(scan: Path, model: str = "organs", draws: int = 5) -> None:
    """How much of a scan's labelling survives other units, a turn, and the loss of nine points in ten."""
    xyz, rng = petiole.read(scan).xyz, np.random.default_rng(0)
    base, everything = petiole.segment(xyz, model), np.arange(len(xyz))
    variants = [("1/1000, at UTM coordinates", everything, xyz / 1000 + [500_000, 5_400_000, 100])]
    for _ in range(draws):
        tenth = rng.choice(len(xyz), len(xyz) // 10, replace=False)
        turned = Rotation.from_quat(rng.normal(size=4)).apply(xyz)
        variants += [("turned", everything, turned), ("a tenth", tenth, xyz[tenth])]
    print(f"As it is: {len(xyz)} points, {base.instances.max()} leaves")
    for name, rows, points in sorted(variants, key=lambda variant: variant[0]):
        result = petiole.segment(points, model)
        same = np.mean(result.labels == base.labels[rows])
        print(f"{name}: {same:.2%} same class, {result.instances.max()} leaves")
