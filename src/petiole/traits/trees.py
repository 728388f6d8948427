"""The row of a tree or a plot. It takes two passes over parts, so a plot need not fit in memory."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.spatial import KDTree

from petiole.core.cloud import METRES_PER_UNIT, Unit
from petiole.core.errors import CloudError
from petiole.core.result import Segmentation
from petiole.geometry.graphs import groups
from petiole.traits import canopy
from petiole.traits.columns import LEAF_COLUMNS, PLANT_COLUMNS, Measurements, Row, tabulate
from petiole.traits.doubt import doubt
from petiole.traits.flags import UNSURE
from petiole.traits.plant import SPARSE_POINTS
from petiole.traits.tally import Tally, take
from petiole.traits.tree_columns import TREE_COLUMNS
from petiole.traits.treetops import heights_above, treetops

PLAUSIBLE_METRES = (0.2, 150.0)

Parts = Callable[[], Iterable[Segmentation]]


def measure_trees(result: Segmentation, stated: Unit | None) -> Measurements:
    """A row for each `plant_id`, of which `segment` gives a whole plot one."""
    rows = [_row(Tally.of([tree], len(tree.labels)), [tree], stated) for tree in _each_tree(result)]
    return _tables(rows)


def measure_plot(parts: Parts, count: int, stated: Unit | None) -> tuple[Measurements, Segmentation]:
    """The one row of `count` points that come in parts, and a random sample of them."""
    tally = Tally.of(parts(), count)
    if not tally.counts[1:].any():
        raise CloudError("no point has a value with a known class; say what the values mean with --classes")
    return _tables([_row(tally, parts(), stated)]), tally.sample


def _each_tree(result: Segmentation) -> Iterator[Segmentation]:
    """Each numbered tree, with the ground that is nearest to it."""
    members = groups(result.plant_ids)
    if len(members) < 2:
        yield result
        return
    level, ground = result.up.frame[:2].T, np.flatnonzero(result.mask("ground"))
    centres = np.array([result.cloud.xyz[rows].mean(axis=0) for rows in members.values()])
    shares = groups(KDTree(centres @ level).query(result.cloud.xyz[ground] @ level)[1] + 1)
    for number, rows in enumerate(members.values(), 1):
        yield take(result, np.append(rows, ground[shares.get(number, [])]))


def _row(tally: Tally, parts: Iterable[Segmentation], stated: Unit | None) -> Row:
    sample, ground = tally.sample, tally.points("ground")
    points, trees = int(tally.counts[1:].sum()) - ground, sample.plant_ids > 0
    row: Row = {
        "plant_id": sample.plant_ids.max(),
        "status": "ok",
        "unit": "m" if stated else "file",
        "up": sample.up.name,
        "up_source": sample.up.source,
        "voxel": sample.voxel,
        "points": points,
        **{f"points_{label.name}": tally.points(label.name) for label in sample.classes},
        "ground_share": ground / max(points + ground, 1),
    }
    if not trees.any():
        return row | {"doubt": 1.0, "flags": {"no_plant"}}
    for name in {"wood", "leaf"} & {label.name for label in sample.classes}:
        row[f"{name}_share"] = tally.points(name) / points
    row |= _sizes(sample, parts, METRES_PER_UNIT[stated] if stated else 1.0)
    if stated and "height" in row and not PLAUSIBLE_METRES[0] <= row["height"] <= PLAUSIBLE_METRES[1]:
        row["flags"].add("implausible_size")
    if tally.confidence is not None:
        row["confidence"] = tally.confidence
        row["doubt"] = doubt(sample.labels[trees], sample.confidence[trees], 0.0)
        row["flags"] |= {"low_confidence"} if tally.confidence < UNSURE else set()
    return row


def _sizes(sample: Segmentation, parts: Iterable[Segmentation], scale: float) -> Row:
    origin = sample.cloud.xyz[sample.plant_ids.argmax()]

    def upright(part: Segmentation, chosen: np.ndarray) -> np.ndarray:
        return np.asarray((part.cloud.xyz[chosen] - origin) @ part.up.frame.T * scale)

    trees, ground = upright(sample, sample.plant_ids > 0), upright(sample, sample.mask("ground"))
    if len(trees) < SPARSE_POINTS or not np.ptp(trees, axis=0).all():
        return {"flags": {"too_sparse"}}
    trees = trees[canopy.without_specks(trees)]
    tops = treetops(trees, (upright(part, part.plant_ids > 0) for part in parts))
    grounded = len(ground) >= canopy.SOIL_POINTS
    heights = heights_above(ground, tops) if grounded else tops[:, 2] - trees[:, 2].min()
    return {
        "height": heights.max(),
        "width": canopy.width(trees),
        "hull_volume": canopy.hull_volume(np.vstack([trees, tops])),
        "projected_area": canopy.projected_area(trees),
        "flags": set() if grounded else {"no_ground"},
    }


def _tables(rows: list[Row]) -> Measurements:
    counts = {name: TREE_COLUMNS["points_wood"] for name in rows[0] if name.startswith("points_")}
    return Measurements(tabulate(rows, PLANT_COLUMNS | TREE_COLUMNS | counts), tabulate([], LEAF_COLUMNS))
