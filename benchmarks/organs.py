"""How well herbs are labelled: single plants, and one scan that is disturbed."""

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
