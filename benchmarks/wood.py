"""Leaf and wood: a model beside a geometric method and boosted trees, on labelled trees in metres with z up.

python benchmarks/wood.py TEST... [--train FOLDER] [--leaf-off FILE] [--model M] [--support INPUT...]

The baselines learn from --train, or are left out. --support adds the model fitted on those trees.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Memory
from wood_baselines import Boosted, Geometric, Labelled

import petiole
from petiole.evaluation.metrics import boundary_band, class_scores
from petiole.io.inputs import find_inputs
from petiole.models.package import ModelPackage
from petiole.models.registry import find_model

WOOD, LEAF, GROUND = 1, 2, 3
BAND = 0.02
Method = Callable[[np.ndarray], tuple[np.ndarray, float]]
"""From (N, 3) points to their (N,) classes, and the CPU seconds that it took."""


def labelled(path: Path) -> Labelled:
    cloud = petiole.read(path)
    known = np.isin(cloud.fields["true_class"], (WOOD, LEAF))
    return cloud.xyz[known], cloud.fields["true_class"][known] == WOOD


def by_baseline(baseline: Geometric | Boosted, xyz: np.ndarray) -> tuple[np.ndarray, float]:
    start = time.process_time()
    return np.where(baseline.wood(xyz), WOOD, LEAF), time.process_time() - start


def by_model(package: ModelPackage, xyz: np.ndarray) -> tuple[np.ndarray, float]:
    start = time.process_time()
    return petiole.segment(xyz, package).labels, time.process_time() - start


def trained(kind: type[Geometric] | type[Boosted], trees: Sequence[Labelled]) -> Geometric | Boosted:
    return kind.fit(trees)


def methods(arguments: argparse.Namespace) -> dict[str, Method]:
    chosen: dict[str, Method] = {}
    if arguments.train:
        cache = Memory(arguments.cache, verbose=0).cache
        trees = [labelled(item.path) for item in find_inputs([arguments.train])]
        for name, kind in (("geometric", Geometric), ("boosted trees", Boosted)):
            chosen[name] = partial(cache(by_baseline), cache(trained)(kind, trees))
    if arguments.model != "none":
        package = find_model(arguments.model)
        chosen[package.spec.name] = partial(by_model, package)
        if arguments.support:
            start = time.process_time()
            fitted = petiole.fit(arguments.support, {WOOD: "wood", LEAF: "leaf"}, encoder=package)
            print(f"Fitting took {time.process_time() - start:.0f} CPU s.")
            chosen["fitted"] = partial(by_model, fitted)
    return chosen


def tree_scores(path: Path, chosen: dict[str, Method]) -> dict[str, list[float]]:
    """By method: mIoU, mIoU without the band, wood IoU and CPU seconds. Partial labels are not scored."""
    cloud = petiole.read(path)
    known = np.isin(cloud.fields["true_class"], (WOOD, LEAF, GROUND))
    truth = cloud.fields["true_class"][known]
    inner = ~boundary_band(cloud.xyz[known], truth, BAND)
    scores = {}
    for name, method in chosen.items():
        labels, seconds = method(cloud.xyz)
        whole, off_band = class_scores(truth, labels[known]), class_scores(truth[inner], labels[known][inner])
        scores[name] = [whole.miou, off_band.miou, whole.iou[WOOD], seconds]
    return scores


def table(title: str, columns: Sequence[str], rows: dict[str, np.ndarray], form: str) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(format(value, form) for value in values)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", nargs="+", type=Path)
    parser.add_argument("--train", type=Path, help="Labelled trees for the baselines.")
    parser.add_argument("--leaf-off", type=Path, help="A tree that is all wood.")
    parser.add_argument("--model", default="wood", help="A model of trees, or none.")
    parser.add_argument("--support", nargs="+", type=Path, help="Labelled trees to fit the model on.")
    parser.add_argument("--cache", type=Path, help="Keeps the baselines, their labels and their times.")
    arguments = parser.parse_args()
    chosen, paths = methods(arguments), [item.path for item in find_inputs(arguments.test)]
    trees = [tree_scores(path, chosen) for path in paths]
    titles = ("mIoU, all points", "mIoU, without the 2 cm band", "Wood IoU", "CPU seconds")
    for index, title in enumerate(titles):
        rows = {name: [tree[name][index] for tree in trees] for name in chosen}
        means = {name: np.append(values, np.mean(values)) for name, values in rows.items()}
        table(title, [*(path.stem for path in paths), "mean"], means, ".1f" if "CPU" in title else ".3f")
    if arguments.leaf_off:
        xyz = petiole.read(arguments.leaf_off).xyz
        recall = {name: np.array([np.mean(method(xyz)[0] == WOOD)]) for name, method in chosen.items()}
        table("Wood recall", [arguments.leaf_off.stem], recall, ".3f")


if __name__ == "__main__":
    main()
