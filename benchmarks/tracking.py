"""How well leaves and the plants of trays keep their ids over time."""

import csv
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from tracking.seedlings import bush, labelled
from tracking.trays import PITCH, tray

import petiole
from petiole.core.errors import CloudError
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.evaluation.metrics import instance_ious
from petiole.geometry.numbering import renumbered
from petiole.io import read
from petiole.tracking.grid import Grid
from petiole.tracking.places import find_stand, with_plant_ids
from petiole.tracking.shoot import describe
from petiole.tracking.tracker import follow
from petiole.tracking.trays import lasting_plant_ids
from petiole.traits.labelled import from_labels

SOURCES = ("trackplant", "pheno4d")
STEPS = (2, 4)

Scans = list[Segmentation]
Tracks = list[tuple[np.ndarray, set[int]]]  # For each scan, its (N,) track ids and those that are doubtful.
Outputs = dict[str, tuple[Path, Up]]
Disturbance = Callable[[Scans, np.random.Generator], Scans]
ROWS, COLUMNS, DAYS = 4, 6, 6


@dataclass(frozen=True)
class Series:
    """One plant's scans in time order, its known up axis, and the row of the results that it counts in."""

    group: str
    up: str
    paths: list[Path]
    days: list[int]

    def at_steps(self, step: int) -> list[list[int]]:
        """The places of the scans in each of the series that have one every `step` days."""
        starts = ([i for i, day in enumerate(self.days) if day % step == start] for start in range(step))
        return [places for places in starts if len(places) > 1]


def find_series(data: Path, splits: Sequence[str]) -> list[Series]:
    plants = defaultdict(list)
    with (data / "manifest.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["source"] in SOURCES and Path(row["file"]).parent.name in splits:
                plants[f"{row['source']} {row['species']}", row["up"], row["plant"]].append(row)
    found = []
    for (group, up, _), rows in sorted(plants.items()):
        rows.sort(key=lambda row: int(row["day"]))
        found.append(
            Series(group, up, [data / row["file"] for row in rows], [int(row["day"]) for row in rows])
        )
    return found


def true_scans(series: Series) -> Scans:
    fields = {"label_field": "true_class", "instance_field": "true_instance"}
    return [from_labels(read(path), **fields, up=series.up) for path in series.paths]


def tracked(scans: Scans) -> Tracks:
    steps = zip(scans, follow([describe(scan) for scan in scans]), strict=True)
    return [
        (renumbered(scan.instances, links.by_leaflet), set(links.track_ids[links.doubtful]))
        for scan, links in steps
    ]


def nearest_centroids(scans: Scans) -> Tracks:
    """The baseline: the pairing of least total distance between centroids, in centred scans."""
    results, known, places, count = [], np.zeros(0, int), np.zeros((0, 3)), 0
    for scan in scans:
        xyz, ids = scan.cloud.xyz - scan.cloud.xyz.mean(axis=0), np.unique(scan.instances[scan.instances > 0])
        centroids = np.array([xyz[scan.instances == leaf].mean(axis=0) for leaf in ids]).reshape(-1, 3)
        old, new = linear_sum_assignment(cdist(places, centroids))
        lasting = np.zeros(scan.instances.max() + 1, int)
        lasting[ids] = count + 1 + np.arange(len(ids))
        lasting[ids[new]] = known[old]
        results.append((lasting[scan.instances], set()))
        known, places, count = lasting[ids], centroids, count + len(ids)
    return results


def turned(scans: Scans, rng: np.random.Generator) -> Scans:
    """Every pot turned by any angle, and set down up to a plant's width away."""

    def turn(scan: Segmentation) -> Segmentation:
        rotation = Rotation.from_rotvec(rng.uniform(0, 2 * np.pi) * np.array(scan.up.vector))
        xyz = rotation.apply(scan.cloud.xyz) + rng.uniform(-1, 1, 3) * np.ptp(scan.cloud.xyz, axis=0)
        return replace(scan, cloud=replace(scan.cloud, xyz=xyz))

    return [turn(scan) for scan in scans]


def pruned(scans: Scans, rng: np.random.Generator) -> Scans:
    """At every other step, a plant with three leaves or more loses one for good: its oldest, or any."""
    lost: list[int] = []
    for step, (before, after) in enumerate(pairwise(scans)):
        present = np.setdiff1d(np.intersect1d(before.instances, after.instances), [0, *lost])
        if step % 2 and len(present) >= 3:
            lost.append(rng.choice([present.min(), rng.choice(present)]))
        scans = [*scans[: step + 1], _without(after, lost), *scans[step + 2 :]]
    return scans


def _without(scan: Segmentation, leaves: Sequence[int]) -> Segmentation:
    kept = ~np.isin(scan.instances, leaves)
    cloud = scan.cloud.with_fields({"true_instance": scan.cloud.fields["true_instance"] * kept})
    return replace(scan, cloud=cloud, labels=scan.labels * kept).with_ids(leaflet_id=scan.instances * kept)


DISTURBANCES: dict[str, Disturbance] = {
    "turned pots": turned,
    "lost leaves": pruned,
    "both": lambda scans, rng: turned(pruned(scans, rng), rng),
}


def count_links(scans: Scans, tracks: Tracks) -> Counter[str]:
    """The number of `links`, of those whose leaf is `found` in both scans, and of those that are `right`.

    Of the links that were not called doubtful, there are `sure` found ones and `sure_right` right ones.
    """
    counts: Counter[str] = Counter()
    leaves = [_tracks_of_true_leaves(scan, ids) for scan, (ids, _) in zip(scans, tracks, strict=True)]
    for (before, after), (_, doubtful) in zip(pairwise(leaves), tracks[1:], strict=True):
        for leaf in before.keys() & after.keys():
            found = int(before[leaf] > 0 and after[leaf] > 0)
            right, sure = int(found and before[leaf] == after[leaf]), int(after[leaf] not in doubtful)
            counts.update(links=1, found=found, right=right, sure=found * sure, sure_right=right * sure)
    return counts


def _not_doubtful(counts: Counter[str]) -> Counter[str]:
    return Counter(links=counts["sure"], right=counts["sure_right"])


def _tracks_of_true_leaves(scan: Segmentation, tracks: np.ndarray) -> dict[int, int]:
    """The track id of each true leaf; 0 if it was not found."""
    truth = scan.cloud.fields["true_instance"].astype(int)
    leaves, ids = np.unique(truth[truth > 0]), np.unique(tracks[tracks > 0])
    rows, columns = np.nonzero(instance_ious(truth, tracks) >= 0.5)
    return dict.fromkeys(leaves, 0) | dict(zip(leaves[rows], ids[columns], strict=True))


def at_steps(series: Series, scans: Scans) -> Iterator[tuple[str, Counter[str]]]:
    for step in STEPS:
        counts: Counter[str] = Counter()
        for places in series.at_steps(step):
            some = [scans[place] for place in places]
            counts += count_links(some, tracked(some))
        yield f"{step} days", counts


def from_truth(series: Series, repeats: int, rng: np.random.Generator) -> Iterator[tuple[str, Counter[str]]]:
    scans = true_scans(series)
    yield "nearest centroids", count_links(scans, nearest_centroids(scans))
    yield "as scanned", (counts := count_links(scans, tracked(scans)))
    yield "not doubtful", _not_doubtful(counts)
    yield from at_steps(series, scans)
    for name, disturb in DISTURBANCES.items():
        for _ in range(repeats):
            disturbed = disturb(scans, rng)
            yield name, count_links(disturbed, tracked(disturbed))


def find_outputs(folders: Sequence[Path]) -> Outputs:
    """By the scan's name, the cloud that `petiole segment` wrote and the up direction that it used."""
    outputs = {}
    for folder in folders:
        with (folder / "plants.csv").open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                if row["output"]:
                    outputs[Path(row["file"]).stem] = folder / row["output"], Up.given(row["up"])
    return outputs


def segmented_scans(series: Series, outputs: Outputs) -> Scans:
    if lacking := [path.name for path in series.paths if path.stem not in outputs]:
        raise SystemExit(f"the segmented folders have no result for {', '.join(lacking)}")
    results = [outputs[path.stem] for path in series.paths]
    return [replace(from_labels(read(path), up=series.up), up=up) for path, up in results]


def end_to_end(series: Series, outputs: Outputs) -> Iterator[tuple[str, Counter[str]]]:
    scans = segmented_scans(series, outputs)
    counts = count_links(scans, tracked(scans))
    yield "end to end", counts
    yield "of those found twice", Counter(links=counts["found"], right=counts["right"])
    yield "and not doubtful", _not_doubtful(counts)
    yield from at_steps(series, scans)


def print_table(totals: dict[str, dict[str, Counter[str]]]) -> None:
    titles = list(totals["all"])
    print("| Series | " + " | ".join(titles) + " |\n" + "|---" * (len(titles) + 1) + "|")
    for group in sorted(totals, key=lambda group: (group == "all", group)):
        counts = [totals[group][title] for title in titles]
        cells = [f"{c['right'] / max(c['links'], 1):.1%} ({c['right']}/{c['links']})" for c in counts]
        print(f"| {group} | " + " | ".join(cells) + " |")


def links(data: Path, splits: str = "val", segmented: list[Path] | None = None, repeats: int = 3) -> None:
    """Links between the true leaves of the series in DATA/manifest.csv, also two and four days apart.

    By default the true leaves are tracked: as scanned, and then disturbed so many times. With --segmented,
    a folder that `petiole segment` wrote for the same scans, it is end to end. A link is right if each scan
    has a leaf that overlaps the true one at IoU 0.5 or more, and those two have the same track id.
    """
    outputs = find_outputs(segmented or [])
    rng = np.random.default_rng(0)
    totals: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    every = find_series(data, splits.split(","))
    if not every:
        raise SystemExit(f"there are no series in {splits}")
    for series in every:
        scores = end_to_end(series, outputs) if segmented else from_truth(series, repeats, rng)
        for title, counts in scores:
            totals[series.group][title] += counts
            totals["all"][title] += counts
    print_table(totals)
    scans = sum(len(series.paths) for series in every)
    print(f"\n{len(every)} plants, {scans} scans, {time.process_time():.0f} s of CPU time")


def scans_of(seed: int, every: int) -> list[petiole.Cloud]:
    rng = np.random.default_rng(seed)
    return [
        tray(
            day,
            ROWS,
            COLUMNS,
            empty=1 + np.flatnonzero(rng.random(ROWS * COLUMNS) < 0.1),
            jitter=0.15,
            pots=True,
            turn=rng.uniform(-5, 5),
            shift=np.append(rng.uniform(-0.5, 0.5, 2) * PITCH, 0),
            every=every,
            seed=seed,
        )
        for day in range(DAYS)
    ]


def kept_ids(results: list[petiole.Segmentation], grid: Grid | None) -> int:
    """How many plants keep their id, summed over the scans. A series that is refused keeps none."""
    try:
        results = [grid.number(result) for result in results] if grid else results
        numberings = lasting_plant_ids(list(map(find_stand, results)), grid)
    except CloudError as error:
        print(f"Refused: {error}")
        return 0
    seen: Counter[tuple[int, int]] = Counter()
    for result in map(with_plant_ids, results, numberings):
        truth = result.cloud.fields["true_plant"]
        for position in np.unique(truth[truth > 0]):
            seen[position, np.bincount(result.plant_ids[truth == position]).argmax()] += 1
    if grid:
        return sum(count for (position, plant), count in seen.items() if position == plant)
    usual: dict[int, int] = {}
    for (position, plant), _ in seen.most_common():
        if plant and position not in usual and plant not in usual.values():
            usual[position] = plant
    return sum(seen[pair] for pair in usual.items())


def score_trays(trays: int, end_to_end: bool) -> None:
    totals: Counter[str] = Counter()
    for seed in range(trays):
        clouds = scans_of(seed, every=1 if end_to_end else 10)
        if end_to_end:
            results = [replace(petiole.segment(cloud.xyz), cloud=cloud) for cloud in clouds]
        else:
            results = list(map(labelled, clouds))
        totals["plants"] += sum(len(np.unique(cloud.fields["true_plant"])) - 1 for cloud in clouds)
        totals["without a grid"] += kept_ids(results, None)
        totals["with --grid"] += kept_ids(results, Grid(ROWS, COLUMNS, provisional=True))
    plants = totals.pop("plants", 0)
    for name, kept in totals.items():
        print(f"Plants that keep their id, {name}: {kept / plants:.1%} ({kept}/{plants})")


def time_linking() -> None:
    for leaves in (10, 100, 1000):
        scans = [labelled(bush(day, leaves, turn=50 * day)) for day in (0, 2)]
        start = time.process_time()
        steps = follow([describe(scan) for scan in scans])
        seconds = time.process_time() - start
        before, after = (
            dict(
                zip(
                    scan.cloud.fields["true_instance"],
                    renumbered(scan.instances, links.by_leaflet),
                    strict=True,
                )
            )
            for scan, links in zip(scans, steps, strict=True)
        )
        right = np.mean([after[leaf] == track for leaf, track in before.items() if leaf])
        print(f"A turned bush of {leaves} leaves: {seconds:.2f} CPU-seconds, {right:.1%} of the links right")


def trays(count: int = 10, end_to_end: bool = False) -> None:
    """How many plants of simulated trays keep their ids, and how linking scales with the number of leaves.

    A tray has 4 x 6 pots and is scanned on six days. Each pot is set down anew each day, up to 15% of the
    pitch from its position along each axis, and is away with a chance of 10%. The whole tray is shifted by up
    to half a pitch and turned by up to 5 degrees. A plant in a scan keeps its id if most of its points have
    the id that it has most often, and that id is no other plant's; with the grid, if that is its position.
    The labels and the parting are the true ones, or with --end-to-end those of the bundled model.
    """
    score_trays(count, end_to_end)
    if not end_to_end:
        time_linking()
