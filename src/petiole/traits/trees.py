"""The inventory of a tree or a plot. It takes two passes over parts, so a plot need not fit in memory."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial import KDTree

from petiole.core.classes import PLANT_ID, Role
from petiole.core.cloud import Unit
from petiole.core.errors import CloudError
from petiole.core.result import Segmentation
from petiole.geometry.cleaning import selected
from petiole.geometry.surfaces import Surfaces
from petiole.geometry.voxels import transformed
from petiole.runtime.progress import steps
from petiole.segmentation.stand import stand_height
from petiole.segmentation.tree_shapes import USUAL_UP, find_tree_up, is_herb
from petiole.segmentation.trees import split_trees
from petiole.traits.columns import PLANT_COLUMNS, PLOT_COLUMNS, Measurements, Row, tabulate
from petiole.traits.doubt import doubt
from petiole.traits.flags import UNSURE
from petiole.traits.forest.site import Site
from petiole.traits.forest.tally import Piles, Tally, standing
from petiole.traits.forest.tree import measure_tree
from petiole.traits.inventory import Inventory
from petiole.traits.tree_columns import (
    FIELD_TREE_COLUMNS,
    MATCH_COLUMNS,
    STAND_COLUMNS,
    STEM_COLUMNS,
    TREE_COLUMNS,
)

PLAUSIBLE_METRES = (0.2, 150.0)  # From a seedling to well over the tallest tree known.
LOWEST_TREE = 1.0  # Metres. The wood model has seen nothing lower than a vine.
TALLEST_HERB = 5.0  # Metres. A taller plant with such large leaves is a palm.

Parts = Callable[[], Iterable[Segmentation]]


def measure_trees(
    result: Segmentation, stated: Unit | None, inventory: Inventory | None = None
) -> Measurements:
    """A row for each `plant_id`, and the stand's. A result without that field is first parted into trees."""
    result = with_trees(result)
    return _measured(lambda: [result], Tally.of([result], len(result.labels)), stated, inventory, None)


def with_trees(result: Segmentation) -> Segmentation:
    """Labels of trees, stood upright and parted if they have no `plant_id`."""
    result = _upright(result)
    return result if PLANT_ID in result.ids else _parted(result)


def measure_plot(
    parts: Parts,
    count: int,
    stated: Unit | None,
    inventory: Inventory | None = None,
    work: Path | None = None,
) -> tuple[Measurements, Segmentation]:
    """As `measure_trees` for `count` points that come in parts; and a random sample of them.

    Args:
        work: A folder in which to sort the points by tree. Without one they are held in memory.
    """
    tally = Tally.of(parts(), count)
    if not any(counts[1:].any() for counts in tally.counts.values()):
        raise CloudError("no point has a value with a known class; say what the values mean with --classes")
    tally = replace(tally, sample=_upright(tally.sample))
    if PLANT_ID not in tally.sample.ids:
        return _unparted(parts, tally, stated), tally.sample
    if work:
        work.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=work) if work else nullcontext() as folder:
        return _measured(parts, tally, stated, inventory, Path(folder) if folder else None), tally.sample


def _upright(result: Segmentation) -> Segmentation:
    """Labels that were read from a file may not say which way is up."""
    if result.model or result.up != USUAL_UP:
        return result
    return replace(result, up=find_tree_up(result.cloud.true_xyz[result.labels > 0]))


def _measured(
    parts: Parts, tally: Tally, stated: Unit | None, inventory: Inventory | None, folder: Path | None
) -> Measurements:
    from petiole.traits.forest import stand, stem_map  # Herbs need not wait for shapely.

    inventory, sample = inventory or Inventory(), tally.sample
    if not stated and (inventory.min_dbh or inventory.field_trees):
        raise CloudError("--min-dbh and --stem-map are in metres, and the file states no units: give --units")
    if len(tally.counts) < 2 or not sample.labels.any():
        row = _counts(sample, tally.counts[0], _ground_points(tally), stated)
        return _plants_only(row | {"plant_id": 0, "doubt": 1.0, "flags": {"no_plant"}})
    site, piles = Site.of(sample, stated), Piles(tally, folder)
    surfaces = _surfaces(parts, sample, site, piles)
    rows, sections = _trees(piles, surfaces, site, stated)
    land = stand.Land.of(surfaces, site, inventory)
    stand.place_trees(rows, land, surfaces, inventory.min_dbh)
    plots = [stand.stand_row(rows, land, site.unit)] if len(rows) > 1 or inventory != Inventory() else []
    field_trees: list[Row] = []
    if inventory.field_trees:
        field_trees, errors = stem_map.match_trees(rows, inventory.field_trees, land, site)
        plots[0] |= errors
    plot_columns = {
        n: kind for n, kind in STAND_COLUMNS.items() if inventory.field_trees or n not in MATCH_COLUMNS
    }
    return replace(
        _plants_only(*rows),
        plots=tabulate(plots, PLOT_COLUMNS | plot_columns),
        stems=tabulate(sections, STEM_COLUMNS),
        field_trees=tabulate(field_trees, FIELD_TREE_COLUMNS),
    )


def _surfaces(parts: Parts, sample: Segmentation, site: Site, piles: Piles | None = None) -> Surfaces:
    """The plot's ground and canopy. On the way, its trees are added to the `piles`."""

    def upright(part: Segmentation, points: np.ndarray) -> np.ndarray:
        return transformed(selected(part.cloud.xyz, np.flatnonzero(points)), site.origin, site.matrix)

    def chunks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for part in parts():
            plants = upright(part, standing(part) > 0 if piles else _above_ground(part))
            if piles:
                piles.add(part, plants)
            yield upright(part, part.has_role(Role.GROUND)), plants

    return Surfaces.of(site.upright(sample.cloud.xyz[sample.labels > 0]), chunks())


def _trees(piles: Piles, surfaces: Surfaces, site: Site, stated: Unit | None) -> tuple[list[Row], list[Row]]:
    """The rows of the trees, and of their stems' sections."""
    tally, sample = piles.tally, piles.tally.sample
    woody = [label.value for label in sample.classes if label.role is Role.STEM]
    plants = site.upright(sample.cloud.xyz[standing(sample) > 0])
    flags = set() if _may_be_trees(plants, stated) else {"not_a_tree"}
    rows, sections = [], []
    for plant, points in steps("Measuring trees", piles.trees(), len(tally.counts) - 1):
        row, own = measure_tree(
            points["xyz"].astype(float), np.isin(points["label"], woody), surfaces, bool(stated)
        )
        row |= {"plant_id": plant, **_position("base_", site.in_file(row["base"]))}
        row["flags"] |= flags | ({"unsure_parting"} if plant in sample.unsure_plants else set())
        if stated and not PLAUSIBLE_METRES[0] <= row["height"] <= PLAUSIBLE_METRES[1]:
            row["flags"].add("implausible_size")
        _add_confidence(row, points["label"], points["confidence"])
        rows.append(row)
        sections += [
            s | {"plant_id": plant, "unit": site.unit} | _position("", site.in_file(s["centre"])) for s in own
        ]
    for row, ground in zip(rows, _ground_shares(tally, site, rows), strict=True):
        row |= _counts(sample, tally.counts[row["plant_id"]], ground, stated)
    return rows, sections


def _may_be_trees(plants: np.ndarray, stated: Unit | None) -> bool:
    """By their height in metres where that settles it, and else by the shape of the (N, 3) upright points."""
    height = np.ptp(plants[:, 2]) if stated and len(plants) else np.nan
    if PLAUSIBLE_METRES[0] <= height < LOWEST_TREE:
        return False
    return bool(TALLEST_HERB < height <= PLAUSIBLE_METRES[1]) or not is_herb(plants)


def _position(prefix: str, xyz: np.ndarray) -> Row:
    return {prefix + axis: value for axis, value in zip("xyz", xyz, strict=True)}


def _add_confidence(row: Row, labels: np.ndarray, confidence: np.ndarray) -> None:
    if np.isfinite(confidence).any():
        row |= {"confidence": np.nanmean(confidence, dtype=float), "doubt": doubt(labels, confidence, 0.0)}
        row["flags"] |= {"low_confidence"} if row["confidence"] < UNSURE else set()


def _counts(sample: Segmentation, counts: np.ndarray, ground: int, stated: Unit | None) -> Row:
    """The columns from the settings, a tree's (256,) count of each label, and its share of ground."""
    row: Row = {"status": "ok", "unit": "m" if stated else "file", "voxel": sample.voxel}
    row |= {"up": sample.up.name, "up_source": sample.up.source}
    by_name: dict[str, int] = {}
    for label in sample.classes:
        if label.role is not Role.GROUND:
            by_name[label.name] = by_name.get(label.name, 0) + int(counts[label.value])
    points = sum(by_name.values())
    row |= {f"points_{name}": count for name, count in by_name.items()}
    row |= {f"{name}_share": by_name[name] / points for name in by_name.keys() & {"wood", "leaf"} if points}
    return row | {"points": points, "points_ground": ground, "ground_share": ground / max(points + ground, 1)}


def _ground_points(tally: Tally) -> int:
    return int(sum(tally.counts[0][c.value] for c in tally.sample.classes if c.role is Role.GROUND))


def _ground_shares(tally: Tally, site: Site, rows: list[Row]) -> list[int]:
    """How many points of ground each tree has: those that are nearest to its foot."""
    ground = site.upright(tally.sample.cloud.xyz[tally.sample.has_role(Role.GROUND)])
    nearest = KDTree([row["base"][:2] for row in rows]).query(ground[:, :2])[1]
    sampled = np.bincount(nearest, minlength=len(rows)).cumsum()
    return list(np.diff(sampled * _ground_points(tally) // max(len(ground), 1), prepend=0))


def _plants_only(*rows: Row) -> Measurements:
    counts = {name: TREE_COLUMNS["points_wood"] for name in rows[0] if name.startswith("points_")}
    return Measurements(plants=tabulate(rows, PLANT_COLUMNS | TREE_COLUMNS | counts))


def _above_ground(part: Segmentation) -> np.ndarray:
    return np.asarray((part.labels > 0) & ~part.has_role(Role.GROUND))


def _parted(result: Segmentation) -> Segmentation:
    """Labels from elsewhere, with their trees numbered."""
    ids, above = np.zeros(len(result.labels), np.int32), _above_ground(result)
    if above.any():
        site = Site.of(result, None)
        xyz, surfaces = site.upright(result.cloud.xyz[above]), _surfaces(lambda: [result], result, site)
        heights = surfaces.heights(xyz) if len(surfaces.ground) else None
        ids[above] = split_trees(xyz, result.has_role(Role.STEM)[above], heights, stand_height(xyz)).ids
    return result.with_ids(**{PLANT_ID: ids})


def _unparted(parts: Parts, tally: Tally, stated: Unit | None) -> Measurements:
    """One row for a streamed plot whose trees have no numbers, with the greatest height of its canopy."""
    sample, site = tally.sample, Site.of(tally.sample, stated)
    row = _counts(sample, tally.counts[0], _ground_points(tally), stated)
    row |= {"plant_id": 1, "flags": {"not_parted"}}
    surfaces = _surfaces(parts, sample, site)
    filled = np.isfinite(surfaces.canopy)
    if filled.any() and len(surfaces.ground):
        row["height"] = (surfaces.canopy[filled] - surfaces.level(surfaces.centres(filled))).max()
    _add_confidence(row, sample.labels[_above_ground(sample)], sample.confidence[_above_ground(sample)])
    return _plants_only(row)
