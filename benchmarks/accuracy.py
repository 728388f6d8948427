"""Accuracy of a model on a folder of labelled clouds, by group and as the mean over groups.

    python benchmarks/accuracy.py data/plants/test --manifest data/manifest.csv

A group is a source and species in the manifest or, without one, a file name up to its first underscore.
Each cloud is first turned so that a random signed axis is up; "up" is the share for which it is found.
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import petiole
from petiole.core.up import AXES
from petiole.evaluation.scoring import CloudScores, score, summarise
from petiole.io.inputs import find_inputs
from petiole.io.labels import Layout, read_labels
from petiole.models.registry import find_model

TURNS = Rotation.create_group("O").as_matrix().round()
COLUMNS = ("mIoU", "leaf F1", "soil", "stem", "leaf", "fruit", "exact", "within 1", "ECE", "absent", "up")
Outcome = tuple[CloudScores, bool | None]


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("inputs", type=Path, nargs="+")
    parser.add_argument("--model", default="organs")
    parser.add_argument("--manifest", type=Path, help="a CSV table with file, source, species and up")
    parser.add_argument("--every", type=int, default=1, help="score every Nth cloud")
    parser.add_argument("--save", type=Path, help="a folder for the labelled clouds, not turned")
    arguments = parser.parse_args()
    lines = arguments.manifest.read_text(encoding="utf-8").splitlines() if arguments.manifest else []
    manifest = {Path(row["file"]).name: row for row in csv.DictReader(lines)}
    model, rng = find_model(arguments.model), np.random.default_rng(0)
    groups: dict[str, list[Outcome]] = defaultdict(list)
    for path in [item.path for item in find_inputs(arguments.inputs)][:: arguments.every]:
        cloud, turn, row = petiole.read(path), rng.choice(TURNS), manifest.get(path.name)
        result = petiole.segment(replace(cloud, xyz=cloud.xyz @ turn), model)
        true_up = AXES.get(row["up"] if row else "z")
        found = None if true_up is None else bool(np.allclose(result.up.vector, true_up @ turn))
        group = f"{row['source']} {row['species']}" if row else path.stem.partition("_")[0]
        groups[group].append((score(result, read_labels(cloud, Layout())), found))
        if arguments.save:
            petiole.write(replace(result, cloud=cloud).to_cloud(), arguments.save / path.name)
    print_table(groups)


if __name__ == "__main__":
    main()
