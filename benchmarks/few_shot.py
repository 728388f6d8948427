"""Fitted models, by the tables of AGS-PlantSeg."""

import glob
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.baselines import fit_trees, local_geometry
from benchmarks.scenes import tray
from petiole.core.classes import parse_classes
from petiole.core.cloud import Cloud
from petiole.engine.fitted import open_encoder
from petiole.engine.fitted.boundaries import UNLABELLED
from petiole.engine.fitted.encoders import Encoder, Encoding
from petiole.engine.fitted.scans import Scan
from petiole.engine.predictor import Predictor
from petiole.evaluation.metrics import class_scores
from petiole.fewshot.fitting import find_encoder
from petiole.fewshot.labelled import LabelledPlant
from petiole.fewshot.learning import Example, learn
from petiole.io import read
from petiole.io.inputs import find_inputs
from petiole.io.labels import Labels, Layout, read_labels
from petiole.models.few_shot_spec import Method
from petiole.runtime.threads import without_blas_threads

FIXED_SCALES = {"network": (0.35, 0.5, 0.7, 1, 1.4, 2, 2.8), "utonia": (1, 2, 3, 4, 5, 6, 7)}
DEFAULT, ONE_SHOT, FULL_SPLIT, TREES = "few-shot, adaptive", "one-shot", "full split", "boosted trees"
TRAY_PLANTS = 16
TITLES = {
    "1": "Tables 1 and 2: supervision",
    "3": "Table 3: fixed granularity",
    "4": "Table 4: components",
    "search": "Search",
}


class Remembering:
    """An encoder that keeps its answers while there is room, as many rows ask for the same ones."""

    def __init__(self, encoder: Encoder, room: float = 8e8) -> None:
        self.features, self.known, self.needs_colour = encoder.features, encoder.known, encoder.needs_colour
        self.scan, self._encoder, self._room = encoder.scan, encoder, room
        self.kept: dict[tuple[float, ...], Encoding] = {}

    def encode(self, scan: Scan, voxel: float, turn: int) -> Encoding:
        key = (len(scan.xyz), scan.colour is None, *scan.xyz[0], voxel, turn)
        if key in self.kept:
            return self.kept[key]
        encoding = self._encoder.encode(scan, voxel, turn)
        if 4 * self.features * sum(len(e.centres) for e in [encoding, *self.kept.values()]) < self._room:
            self.kept[key] = encoding = replace(encoding, pieces=list(encoding.pieces))
        return encoding


def read_set(text: str, classes: Sequence[str], most: int | None = None) -> Iterator[LabelledPlant]:
    pattern, preset, codes = [*text.split("@"), "", ""][:3]
    layout = Layout.model_validate(
        {"preset": preset or "petiole"} | ({"classes": parse_classes(codes)} if codes else {})
    )
    items = find_inputs(sorted(glob.glob(pattern)) or [pattern])  # noqa: PTH207
    for item in items[:: -(-len(items) // (most or len(items)))]:
        cloud = read(item.path)
        yield labelled(cloud, read_labels(cloud, layout, item.path), classes)


def tray_set(folder: Path, classes: Sequence[str], count: int) -> Iterator[LabelledPlant]:
    for seed in range(count):
        cloud = tray(folder, TRAY_PLANTS, overlapping=False, seed=seed)
        yield labelled(cloud, read_labels(cloud, Layout(instance_field=None)), classes)


def labelled(cloud: Cloud, truth: Labels, classes: Sequence[str]) -> LabelledPlant:
    index = [classes.index(s[0]) if len(s) == 1 and s[0] in classes else UNLABELLED for s in truth.sets]
    labels = np.array([*index, UNLABELLED])[truth.codes]
    keep = truth.keep & cloud.measured & ((labels != UNLABELLED) | ~truth.may_be("soil"))
    return LabelledPlant.of(cloud[keep], labels[keep])


def table_methods(fixed_scales: Sequence[float]) -> dict[str, dict[str, Method]]:
    def ablation(filtered: bool, scored: bool) -> Method:
        return Method(
            filter_boundaries=filtered, boundary_scores=scored, weigh_by_confidence=False, keep_start=False
        )

    return {
        "1": {},
        "3": {f"scale {scale:g}": Method(fixed_scale=scale) for scale in fixed_scales},
        "4": {
            "no component": ablation(False, False),
            "boundary filter": ablation(True, False),
            "boundary scores": ablation(False, True),
            "filter and scores": ablation(True, True),
            "all three, as in the paper": Method(keep_start=False),
        },
        "search": {"start only": Method(search="none"), "full sweep": Method(search="full")},
    }


def print_table(title: str, rows: Sequence[str], scores: dict[str, dict[str, list]]) -> None:
    sets = list(scores[DEFAULT])
    print(f"\n{title}\n\n| | {' | '.join(sets)} | Mean |\n|{'---|' * (len(sets) + 2)}")
    for row in rows:
        means = [np.mean(scores[row][name], axis=0) for name in sets]
        cells = ["{:.3f} / {:.3f}".format(*mean) for mean in [*means, np.mean(means, axis=0)]]
        print(f"| {row} | {' | '.join(cells)} |")


@without_blas_threads()
def few_shot(
    support: str,
    test: list[str],
    full: str | None = None,
    trays: Path | None = None,
    classes: str = "stem,leaf",
    tables: str = ",".join(TITLES),
    scales: str = "",
    most: int | None = None,
    encoder: str = "organs",
    colour: bool = False,
    device: str = "auto",
) -> None:
    """Tables 1-4 of AGS-PlantSeg, and the quick search against the full sweep, for any labelled clouds.

    SUPPORT, each TEST and --full, a whole training split, are sets: PATTERN[@LAYOUT[@CODES]], that is a file,
    folder or wildcard; a label layout such as planest3d; and what its codes mean, such as 0=stem,1=leaf.
    Soil is removed unless it is among the classes. Points of any other class stay in the cloud, and are not
    scored. Cells are accuracy / mIoU, each a mean over a set's clouds, or over --most of them.
    --trays adds a column for trays of that folder's plants.
    """
    names = classes.split(",")
    package, utonia = find_encoder(encoder)
    predictor = Predictor(package, device)
    remembering = Remembering(
        open_encoder(predictor, utonia and utonia.model_copy(update={"colour": colour}))
    )

    def scan_of(plant: LabelledPlant) -> Scan:
        return plant.scan(predictor, remembering, colour)

    def examples_of(plants: Iterable[LabelledPlant]) -> list[Example]:
        return [plant.example(scan_of(plant)) for plant in plants]

    methods = table_methods(
        [float(scale) for scale in scales.split(",") if scale]
        or FIXED_SCALES["utonia" if utonia else "network"]
    )
    few = list(read_set(support, names))
    examples = examples_of(few)

    def learnt(examples: list, method: Method) -> Callable[[LabelledPlant, Scan], np.ndarray]:
        classifier = learn(remembering, examples, names, method)
        return lambda plant, scan: classifier.predict(scan)[0].argmax(axis=1)

    rows = {table: list(methods[table]) for table in tables.split(",") if table}
    labellers = [(DEFAULT, learnt(examples, Method()))]
    if "1" in rows:
        trees = fit_trees(few)
        labellers.append((TREES, lambda plant, scan: trees.predict(local_geometry(plant.cloud.xyz))))
        labellers += [(ONE_SHOT, learnt([example], Method())) for example in examples]
        if full:
            labellers.append((FULL_SPLIT, learnt(examples_of(read_set(full, names)), Method())))
        rows["1"] = [TREES, ONE_SHOT, *([FULL_SPLIT] if full else [])]
    for table in sorted(rows, key="3".__eq__):  # No other row uses the fixed scales' answers.
        labellers += [(row, learnt(examples, method)) for row, method in methods[table].items()]

    scores: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    columns = {
        "/".join(Path(text.partition("@")[0]).parts[-2:]): read_set(text, names, most) for text in test
    }
    if trays:
        columns["trays"] = tray_set(trays, names, most or 3)
    for column, plants in columns.items():
        for plant in plants:
            remembering.kept.clear()
            scan, known = scan_of(plant), plant.labels != UNLABELLED
            for row, label in labellers:
                result = class_scores(plant.labels[known], label(plant, scan)[known])
                scores[row][column].append((result.accuracy, result.miou))
        print(f"{column}: {len(scores[DEFAULT][column])} clouds", flush=True)
    for table, titles in rows.items():
        print_table(TITLES[table], [*titles, DEFAULT], scores)
    if not rows:
        print_table("The default method", [DEFAULT], scores)
    print(f"\n{time.process_time():.0f} CPU seconds")
