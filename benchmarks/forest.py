"""The forest inventory on real, planted and simulated plots, with Sylva beside it.

python benchmarks/forest.py DATA [--simulated FOLDER] [--sylva PYTHON] [--only parting|dbh|heights]

DATA holds forests/ and trees/. PYTHON is that of an environment with `sylva-rs`. Times are CPU seconds.
"""

import argparse
import csv
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from forest_plots import planted

import petiole
from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.evaluation.metrics import LeafScores, instance_ious, leaf_scores
from petiole.geometry.graphs import groups
from petiole.geometry.voxels import voxelise
from petiole.segmentation import trees
from petiole.traits import Measurements

VOXEL, SHORTEST = 0.1, 3.0  # Metres: trees are scored on a point to a voxel, without lower segments.
SPACINGS = (6, 4.5, 9)  # Metres between the planted trees, whose crowns are 5 to 16 m wide.
TALLEST = {"one_plot_mobile": 31.6, "one_plot_drone": 31.6, "one_plot_airborne": 31.6, "hills_airborne": 21.0}
OTHERS = ("sparse_floor", "plantation", "low_vegetation_airborne", "palm")
TERRAIN = 2  # In `true_part`.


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


def sylva(python: Path, xyz: np.ndarray, has_ground: bool) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "points.npy"), Path(folder, "result.npz")
        np.save(source, xyz - xyz.min(axis=0))
        script = Path(__file__).with_name("forest_sylva.py")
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
            other = sylva(python, cloud.xyz, whole.result.mask("ground").any())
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
            errors["Sylva"].append(100 * sylva(python, cloud.xyz, False)["dbh"] - true)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--simulated", type=Path)
    parser.add_argument("--sylva", type=Path)
    parser.add_argument("--only", choices=["parting", "dbh", "heights"])
    options = parser.parse_args()
    run(petiole.read(next(iter(diameters(options.data))))[::20])  # So that imports are not timed.
    if options.only in (None, "parting"):
        parting(options.data, options.simulated, options.sylva)
    if options.only in (None, "dbh"):
        dbh(options.data, options.sylva)
    if options.only in (None, "heights"):
        heights(options.data)


if __name__ == "__main__":
    main()
