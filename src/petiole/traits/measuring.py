"""Measure every plant and leaf of a segmentation."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from petiole.core.classes import Role
from petiole.core.cloud import METRES_PER_UNIT, Cloud, Unit
from petiole.core.errors import UsageError
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.geometry.graphs import groups, subsample
from petiole.io import read
from petiole.runtime.threads import without_blas_threads
from petiole.traits.columns import LEAF_COLUMNS, PLANT_COLUMNS, Measurements, Row, tabulate
from petiole.traits.doubt import doubt
from petiole.traits.flags import UNSURE
from petiole.traits.inventory import Inventory
from petiole.traits.labelled import from_labels
from petiole.traits.plant import Plant, measure_plant
from petiole.traits.trees import measure_trees

MOST_POINTS = 300_000
PLAUSIBLE_METRES = (0.004, 10.0)
UNNUMBERED = 0.05


@without_blas_threads()
def measure(
    source: Segmentation | Cloud | str | os.PathLike[str],
    units: Unit | None = None,
    *,
    up: str | None = None,
    mean_of: Sequence[str] = (),
    inventory: Inventory | None = None,
) -> Measurements:
    """Traits per plant and per leaf, as two Polars tables. docs/traits.md defines them.

    Args:
        source: A result of ``segment``, or a cloud or file with the fields that ``segment`` writes.
            For other fields, pass it through ``petiole.traits.from_labels``.
        units: Those of the coordinates. Sizes are in metres if this or the file states them, and otherwise
            in the file's own units.
        up: The signed axis that points up. By default it is the segmentation's, or is found.
        mean_of: Fields of the cloud to average over each plant and leaf, as ``mean_FIELD``.
        inventory: For trees, the plot's boundary, its least DBH and a stem map.
    """
    if units is not None and units not in METRES_PER_UNIT:
        raise UsageError(f"units must be one of {', '.join(METRES_PER_UNIT)}, not {units!r}")
    if not isinstance(source, Segmentation):
        source = from_labels(source if isinstance(source, Cloud) else read(source), up=up)
    elif up:
        source = replace(source, up=Up.given(up))
    stated = units or source.cloud.unit
    if source.field == "wood_class":
        return measure_trees(source, stated, inventory)
    if inventory:
        raise UsageError("--boundary, --min-dbh and --stem-map are for trees: use --model wood")
    scene = _Scene(source, stated, mean_of)
    measured = [scene.rows(plant_id) for plant_id in scene.members]
    plants = [plant for plant, _ in measured] or [scene.no_plant()]
    leaves = [leaf for _, rows in measured for leaf in rows]
    means = dict.fromkeys(scene.averaged, pl.Float64())
    schema = dict(PLANT_COLUMNS) | {f"points_{name}": pl.Int64() for name in scene.masks}
    schema |= {f"{name}_count": pl.Int32() for name in scene.counted}
    return Measurements(tabulate(plants, schema | means), tabulate(leaves, LEAF_COLUMNS | means))


class _Scene:
    """A segmentation, stood upright and scaled to the unit of the results."""

    def __init__(self, result: Segmentation, stated: Unit | None, mean_of: Sequence[str]) -> None:
        self.xyz = result.cloud.true_xyz
        self.averaged = {f"mean_{name}": _numbers(result.cloud, name) for name in mean_of}
        self.counted = {c.name: c.id_field for c in result.classes if c.role is Role.ORGAN}
        self.leaf, self.stem = result.has_role(Role.LEAF), result.has_role(Role.STEM)
        self.result = result
        self.unit, self.scale = ("m", METRES_PER_UNIT[stated]) if stated else ("file", 1.0)
        usable = result.cloud.measured & (result.labels > 0)
        self.origin = self.xyz[usable.argmax()] if usable.any() else np.zeros(3)
        self.masks = {label.name: result.mask(label.name) & usable for label in result.classes}
        soil = result.has_role(Role.GROUND) & usable
        self.members = groups(result.plant_ids * (usable & ~soil))
        self.soil_points, self.soil = int(soil.sum()), self._upright(np.flatnonzero(soil))
        self.soil_shares = self._share_soil()

    def rows(self, plant_id: int) -> tuple[Row, list[Row]]:
        """A plant's row, and its leaves' rows."""
        rows = self.members[plant_id]
        foliage = rows[self.leaf[rows]]
        blades = {leaflet: foliage[at] for leaflet, at in groups(self.result.instances[foliage]).items()}
        stem = rows[self.stem[rows]]
        clouds = {leaflet: self._upright(at) for leaflet, at in blades.items()}
        row, leaves = measure_plant(Plant(self._upright(rows), self._upright(stem), self.soil, clouds))
        for leaf, at in zip(leaves, blades.values(), strict=True):
            leaf |= self._common(plant_id, at, leaf, "centroid", "joint")
        row |= self._common(plant_id, rows, row, "base") | self._settings()
        row |= {f"points_{name}": mask[rows].sum() for name, mask in self.masks.items()}
        if "soil" in self.masks:
            row["points_soil"] = self.soil_shares[plant_id]
        _add_leaf_totals(row, leaves, len(foliage))
        for name, id_field in self.counted.items():
            if id_field in self.result.ids:
                row[f"{name}_count"] = len(groups(self.result.ids[id_field][self._of_class(rows, name)]))
        if plant_id in self.result.unsure_plants:
            row["flags"].add("unsure_parting")
        if "fruit" not in self.masks:
            row["flags"].add("no_fruit_class")
        size = max(row.get("height", np.nan), row.get("width", np.nan))
        if self.unit == "m" and (size < PLAUSIBLE_METRES[0] or size > PLAUSIBLE_METRES[1]):
            row["flags"].add("implausible_size")
        if self.result.up.source == "free":
            row["flags"].add("free_up")
        flagged = float(np.mean([bool(leaf["flags"]) for leaf in leaves] or [True]))
        row["doubt"] = doubt(self.result.labels[rows], self.result.confidence[rows], flagged)
        return row, leaves

    def no_plant(self) -> Row:
        """The row of a cloud that holds nothing but soil, so that its file still shows in the table."""
        counts = {"points": 0, "points_soil": self.soil_points}
        return (
            self._settings()
            | counts
            | {"plant_id": 0, "unit": self.unit, "doubt": 1.0, "flags": {"no_plant"}}
        )

    def _upright(self, rows: np.ndarray) -> np.ndarray:
        xyz = self.xyz.take(rows[subsample(len(rows), MOST_POINTS)], axis=0)
        return (xyz - self.origin) @ self.result.up.frame.T * self.scale

    def _of_class(self, rows: np.ndarray, name: str) -> np.ndarray:
        return rows[self.masks[name][rows]] if name in self.masks else rows[:0]

    def _share_soil(self) -> dict[int, int]:
        """How many soil points each plant has: those that are nearest to it, seen from above."""
        if len(self.members) < 2 or not self.soil_points:
            return dict.fromkeys(self.members, self.soil_points)
        centres = [self._upright(rows)[:, :2].mean(axis=0) for rows in self.members.values()]
        counts = np.bincount(KDTree(centres).query(self.soil[:, :2])[1], minlength=len(centres))
        shares = np.diff(counts.cumsum() * self.soil_points // len(self.soil), prepend=0)
        return dict(zip(self.members, shares.tolist(), strict=True))

    def _settings(self) -> Row:
        up = self.result.up
        return {"status": "ok", "up": up.name, "up_source": up.source, "voxel": self.result.voxel}

    def _common(self, plant_id: int, rows: np.ndarray, traits: Row, *positions: str) -> Row:
        """The columns that plants and leaves share, with the named positions in the file's coordinates."""
        confidence = self.result.confidence[rows]
        known = confidence[np.isfinite(confidence)]
        row: Row = {"plant_id": plant_id, "unit": self.unit, "points": len(rows)}
        row |= {name: np.nanmean(values[rows]) for name, values in self.averaged.items()}
        if len(known):
            row["confidence"] = known.mean(dtype=float)
            row["flags"] = traits["flags"] | ({"low_confidence"} if row["confidence"] < UNSURE else set())
        for name in traits.keys() & positions:
            xyz = (traits[name] / self.scale @ self.result.up.frame + self.origin) / self.result.cloud.stretch
            row |= {f"{name}_{axis}": value for axis, value in zip("xyz", xyz, strict=True)}
        return row


def _numbers(cloud: Cloud, name: str) -> np.ndarray:
    if name not in cloud.fields:
        raise UsageError(
            f"--mean-of: the cloud has no field {name!r} (its fields: {', '.join(cloud.fields)})"
        )
    return cloud.fields[name]


def _add_leaf_totals(row: Row, leaves: list[Row], leaf_points: int) -> None:
    """Sum a plant's leaves into its row, with flags for whatever the sum leaves out."""
    areas = [leaf["area"] for leaf in leaves if "area" in leaf]
    row["blade_count"] = len(leaves)
    if areas or not leaf_points:
        row["leaf_area"] = float(sum(areas))
    if leaf_points and not leaves:
        row["blade_count"] = row["whole_leaf_count"] = None
    if sum(leaf["points"] for leaf in leaves) < (1 - UNNUMBERED) * leaf_points:
        row["flags"].add("unnumbered_leaves")
    if len(areas) < len(leaves):
        row["flags"].add("unmeasured_leaves")
    if sum(leaf["area"] for leaf in leaves if "incomplete" in leaf["flags"]) > sum(areas) / 4:
        row["flags"].add("incomplete_leaves")
