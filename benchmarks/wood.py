"""Wood and leaf: a model beside a geometric method and boosted trees."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Memory

import petiole
from benchmarks.baselines import Boosted, Geometric, Labelled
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


def methods(
    train: Path | None, model: str, support: list[Path] | None, kept: Path | None
) -> dict[str, Method]:
    chosen: dict[str, Method] = {}
    if train:
        cache = Memory(kept, verbose=0).cache
        trees = [labelled(item.path) for item in find_inputs([train])]
        for name, kind in (("geometric", Geometric), ("boosted trees", Boosted)):
            chosen[name] = partial(cache(by_baseline), cache(trained)(kind, trees))
    if model != "none":
        package = find_model(model)
        chosen[package.spec.name] = partial(by_model, package)
        if support:
            start = time.process_time()
            fitted = petiole.fit(support, {WOOD: "wood", LEAF: "leaf"}, encoder=package)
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


def wood(
    test: list[Path],
    train: Path | None = None,
    leaf_off: Path | None = None,
    model: str = "wood",
    support: list[Path] | None = None,
    cache: Path | None = None,
) -> None:
    """Wood and leaf of labelled trees, in metres with z up.

    The baselines learn from --train, or are left out, and --cache keeps their work. --leaf-off is a tree that
    is all wood. --support adds the model fitted on those trees, and --model none runs no model.
    """
    chosen, paths = methods(train, model, support, cache), [item.path for item in find_inputs(test)]
    trees = [tree_scores(path, chosen) for path in paths]
    titles = ("mIoU, all points", "mIoU, without the 2 cm band", "Wood IoU", "CPU seconds")
    for index, title in enumerate(titles):
        rows = {name: [tree[name][index] for tree in trees] for name in chosen}
        means = {name: np.append(values, np.mean(values)) for name, values in rows.items()}
        table(title, [*(path.stem for path in paths), "mean"], means, ".1f" if "CPU" in title else ".3f")
    if leaf_off:
        xyz = petiole.read(leaf_off).xyz
        recall = {name: np.array([np.mean(method(xyz)[0] == WOOD)]) for name, method in chosen.items()}
        table("Wood recall", [leaf_off.stem], recall, ".3f")
