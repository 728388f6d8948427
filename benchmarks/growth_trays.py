"""How many plants of simulated trays keep their ids, and how linking scales with the number of leaves.

    PYTHONPATH=tests python benchmarks/growth_trays.py [--end-to-end] [--trays 10]

A tray has 4 x 6 pots and is scanned on six days. Each pot is set down anew each day, up to 15% of the pitch
from its position along each axis, and is away with a chance of 10%. The whole tray is shifted by up to half a
pitch and turned by up to 5 degrees. A plant in a scan keeps its id if most of its points have the id that it
has most often, and that id is no other plant's; with the grid, if that is its position.
By default the labels and the parting are the true ones; --end-to-end takes those of the bundled model.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace

import numpy as np
from tracking.seedlings import bush, labelled
from tracking.trays import PITCH, tray

import petiole
from petiole.core.errors import CloudError
from petiole.tracking.grid import Grid
from petiole.tracking.places import find_stand, with_plant_ids
from petiole.tracking.shoot import describe
from petiole.tracking.tracker import follow
from petiole.tracking.trays import lasting_plant_ids

ROWS, COLUMNS, DAYS = 4, 6, 6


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
            dict(zip(scan.cloud.fields["true_instance"], links.relabel(scan.instances), strict=True))
            for scan, links in zip(scans, steps, strict=True)
        )
        right = np.mean([after[leaf] == track for leaf, track in before.items() if leaf])
        print(f"A turned bush of {leaves} leaves: {seconds:.2f} CPU-seconds, {right:.1%} of the links right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trays", type=int, default=10)
    parser.add_argument("--end-to-end", action="store_true")
    args = parser.parse_args()
    score_trays(args.trays, args.end_to_end)
    if not args.end_to_end:
        time_linking()


if __name__ == "__main__":
    main()
