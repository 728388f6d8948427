"""The forest inventory and the ground filter, on real, planted and simulated plots."""

import csv
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from unittest.mock import patch

import numpy as np

import petiole
from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.evaluation.metrics import LeafScores, instance_ious, leaf_scores
from petiole.geometry.graphs import groups, subsample
from petiole.geometry.picker import SAMPLE_POINTS
from petiole.geometry.rotations import turn_about_z
from petiole.geometry.terrain import find_terrain
from petiole.geometry.voxels import voxelise
from petiole.io.inputs import find_inputs
from petiole.segmentation import trees
from petiole.traits import Measurements

SLOPE = 0.2
GROUND_POINTS = 60  # To the square metre.
VOXEL, SHORTEST = 0.1, 3.0  # Metres: trees are scored on a point to a voxel, without lower segments.
SPACINGS = (6, 4.5, 9)  # Metres between the planted trees, whose crowns are 5 to 16 m wide.
TALLEST = {"one_plot_mobile": 31.6, "one_plot_drone": 31.6, "one_plot_airborne": 31.6, "hills_airborne": 21.0}
OTHERS = ("sparse_floor", "plantation", "low_vegetation_airborne", "palm")
TERRAIN = 2  # In `true_part`.
GROUND = 3


def planted(paths: list[Path], spacing: float, seed: int, side: int = 4) -> Cloud:
    """Rows of trees, turned at random, about `spacing` metres apart on a slope, with `true_plant`."""
    rng = np.random.default_rng(seed)
    trees = [on_its_foot(petiole.read(path).xyz) for path in paths]
    places = (np.argwhere(np.ones((side, side))) + rng.uniform(-0.3, 0.3, (side**2, 2))) * spacing
    parts = []
    for place, choice in zip(places, rng.permutation(side**2) % len(trees), strict=True):
        parts.append(trees[choice] @ turn_about_z(rng.uniform(0, 2 * np.pi)) + [*place, SLOPE * place[0]])
    xy = rng.uniform(-spacing, side * spacing, (int(GROUND_POINTS * ((side + 1) * spacing) ** 2), 2))
    ground = np.column_stack([xy, rng.normal(SLOPE * xy[:, 0], 0.01)])
    ids = np.repeat(np.arange(len(parts) + 1), [len(part) for part in (ground, *parts)])
    return Cloud(np.vstack([ground, *parts]), {"true_plant": ids}, unit="m")


def on_its_foot(xyz: np.ndarray) -> np.ndarray:
    """A tree, moved so that the bottom of its stem is at the origin."""
    lowest = xyz[:, 2].min()
    return xyz - [*np.median(xyz[xyz[:, 2] < lowest + 1, :2], axis=0), lowest]


@dataclass
class Run:
    result: Segmentation
    tables: Measurements
    labelling: float
    inventory: float


def run(cloud: Cloud, stem_map: Path | None = None) -> Run:
    split_trees, parting = trees.split_trees, []

    def timed(*arguments: Any) -> trees.Trees:
        started = time.process_time()
        found = split_trees(*arguments)
        parting.append(time.process_time() - started)
        return found

    started = time.process_time()
    with patch.object(trees, "split_trees", timed):
        result = petiole.segment(cloud, "wood")
    labelling = time.process_time() - started - sum(parting)
    tables = petiole.measure(result, "m", stem_map=stem_map)
    return Run(result, tables, labelling, time.process_time() - started - labelling)


def by_sylva(python: Path, xyz: np.ndarray, has_ground: bool) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "points.npy"), Path(folder, "result.npz")
        np.save(source, xyz - xyz.min(axis=0))
        script = Path(__file__).with_name("sylva_trees.py")
        subprocess.run([python, script, source, target, "ground" if has_ground else "level"], check=True)
        return dict(np.load(target))


def tree_scores(cloud: Cloud, ids: np.ndarray) -> LeafScores:
    rows = np.unique(voxelise(cloud.xyz, VOXEL).inverse, return_index=True)[1]

    def tall(numbers: np.ndarray) -> np.ndarray:
        kept = [
            number for number, at in groups(numbers).items() if np.ptp(cloud.xyz[rows[at], 2]) >= SHORTEST
        ]
        return numbers * np.isin(numbers, kept)

    return leaf_scores(tall(cloud.fields["true_plant"][rows].astype(int)), tall(ids[rows]))


def diameters(data: Path) -> dict[Path, float]:
    with (data / "trees" / "diameters.csv").open() as file:
        return {data / "trees" / row["file"]: float(row["scan_dbh_cm"]) for row in csv.DictReader(file)}


def numbered_plots(data: Path, simulated: Path | None) -> Iterator[tuple[str, Cloud]]:
    for name in ("broadleaf_slope", "pines"):
        yield name, petiole.read(data / "forests" / f"{name}.laz")
    for seed, spacing in enumerate(SPACINGS):
        yield f"Real trees, {spacing} m apart", planted(list(diameters(data)), spacing, seed)
    for path in sorted(simulated.glob("*.laz")) if simulated else []:
        yield f"Simulated {path.stem}", petiole.read(path)


def parting(data: Path, simulated: Path | None, python: Path | None) -> None:
    print(
        "| Plot | F1, coverage | At a quarter | Labelling, s | Trees and stems, s | Sylva: F1, coverage; s |"
    )
    print("|---|---|---|---|---|---|")
    for name, cloud in numbered_plots(data, simulated):
        quarter = cloud[np.random.default_rng(0).random(len(cloud)) < 0.25]
        whole = run(cloud)
        scores = (
            tree_scores(cloud, whole.result.plant_ids),
            tree_scores(quarter, run(quarter).result.plant_ids),
        )
        cells = [
            *(f"{s.f1:.2f}, {s.coverage:.3f}" for s in scores),
            f"{whole.labelling:.1f}",
            f"{whole.inventory:.1f}",
        ]
        if python:
            other = by_sylva(python, cloud.xyz, whole.result.mask("ground").any())
            score = tree_scores(cloud, other["ids"])
            cells.append(f"{score.f1:.2f}, {score.coverage:.3f}; {other['seconds']:.1f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def dbh(data: Path, python: Path | None) -> None:
    errors: dict[str, list[float]] = {"Petiole": [], "Sylva": []}
    for path, true in diameters(data).items():
        cloud = petiole.read(path)
        found = run(cloud).tables.plants["dbh"].to_numpy()
        errors["Petiole"].append(100 * found[0] - true if len(found) == 1 else np.nan)
        if python:
            errors["Sylva"].append(100 * by_sylva(python, cloud.xyz, False)["dbh"] - true)
    for tool, own in errors.items():
        if own:
            print(f"{tool}: DBH of {np.isfinite(own).sum()} of {len(own)} trees, RMSE {rms(own):.1f} cm")


def heights(data: Path) -> None:
    forests = data / "forests"
    errors = height_errors(petiole.read(forests / "broadleaf_slope.laz"))
    print(f"broadleaf_slope: height RMSE {rms(errors):.2f} m")
    for name in (*TALLEST, *OTHERS):
        done = run(petiole.read(forests / f"{name}.laz"))
        plants, known = done.tables.plants, f" (known: {TALLEST[name]})" if name in TALLEST else ""
        print(
            f"{name}: {done.result.mask('ground').mean():.1%} ground, {len(plants)} trees, "
            f"{plants['dbh'].count()} with DBH, tallest {plants['height'].max():.1f} m{known}; "
            f"{done.labelling:.1f} + {done.inventory:.1f} s",
            flush=True,
        )
    stem_map = forests / "chablais_field.csv"
    tables = run(petiole.read(forests / "chablais_airborne.laz"), stem_map).tables
    plot, tall = (
        tables.plots.to_dicts()[0],
        tables.field_trees.filter(tables.field_trees["field_height"] > 15),
    )
    print(
        f"Chablais: {plot['field_matched']} of {plot['field_trees']} field trees found, and "
        f"{plot['field_extra']} others; {tall['plant_id'].count()} of the {len(tall)} over 15 m; "
        f"height bias {plot['height_bias']:.2f} m, RMSE {plot['height_rmse']:.2f} m"
    )


def height_errors(cloud: Cloud) -> list[float]:
    """For each true tree, against the height of its top over the true terrain nearest to its lowest point."""
    done, true = run(cloud), cloud.fields["true_plant"].astype(int)
    terrain = cloud.xyz[cloud.fields["true_part"] == TERRAIN]
    matches = instance_ious(true, done.result.plant_ids).argmax(axis=1)
    errors = []
    for rows, match in zip(groups(true).values(), matches, strict=True):
        xyz = cloud.xyz[rows]
        near = np.argsort(np.linalg.norm(terrain[:, :2] - xyz[xyz[:, 2].argmin(), :2], axis=1))[:10]
        errors.append(
            done.tables.plants["height"][int(match)] - (xyz[:, 2].max() - np.median(terrain[near, 2]))
        )
    return errors


def rms(errors: list[float]) -> float:
    return float(np.sqrt(np.nanmean(np.square(errors))))


def forest(
    data: Path,
    simulated: Path | None = None,
    sylva: Path | None = None,
    only: Literal["parting", "dbh", "heights"] | None = None,
) -> None:
    """Parting, DBH and heights of the trees in DATA/forests and DATA/trees. Times are CPU seconds.

    --simulated adds a folder of plots, and --sylva is the Python of an environment with `sylva-rs`.
    """
    run(petiole.read(next(iter(diameters(data))))[::20])  # So that imports are not timed.
    if only in (None, "parting"):
        parting(data, simulated, sylva)
    if only in (None, "dbh"):
        dbh(data, sylva)
    if only in (None, "heights"):
        heights(data)


def ground(paths: list[Path]) -> None:
    """The ground filter against the `true_class` of plots and trees, in which 3 is ground."""
    scores, precisions, false_ground = [], [], []
    print("| File | Points | Ground | Slope | IoU | Precision | CPU s |\n|---|---|---|---|---|---|---|")
    for item in find_inputs(paths):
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
