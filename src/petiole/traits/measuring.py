"""Measure every plant, leaf and organ of a segmentation."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from petiole.core.arguments import PathLike
from petiole.core.classes import Role
from petiole.core.cloud import METRES_PER_UNIT, Cloud, Unit
from petiole.core.errors import UsageError
from petiole.core.result import Segmentation
from petiole.core.surface import over_surface
from petiole.core.up import Up
from petiole.geometry.graphs import groups
from petiole.runtime.progress import steps
from petiole.runtime.threads import in_threads, without_blas_threads
from petiole.traits.appearance import fields_to_average, with_appearance
from petiole.traits.columns import LEAF_COLUMNS, ORGAN_COLUMNS, PLANT_COLUMNS, Measurements, tabulate
from petiole.traits.inventory import Boundary, Inventory
from petiole.traits.labelled import Direction, from_labels
from petiole.traits.plot import measure_plot
from petiole.traits.rows import no_plant_row, plant_rows
from petiole.traits.scene import Scene
from petiole.traits.trees import measure_trees


def measure(
    source: Segmentation | Cloud | PathLike,
    units: Unit | None = None,
    *,
    up: Direction | None = None,
    mean_of: str | Sequence[str] = (),
    boundary: Boundary | None = None,
    min_dbh: float | None = None,
    stem_map: PathLike | None = None,
) -> Measurements:
    """Traits of plants, leaves, organs and plots, as Polars tables. docs/traits.md defines them.

    Args:
        source: A result of ``segment``, or a cloud or file with the fields that ``segment`` writes.
            For other fields, pass it through ``petiole.traits.from_labels``.
        units: Those of the coordinates. Sizes are in metres if this or the file states them, and otherwise
            in the file's own units.
        up: The signed axis or the vector that points up. By default it is the segmentation's, or is found.
        mean_of: Fields of the cloud to average over each plant, leaf and organ, as ``mean_FIELD``.
        boundary: Of a plot of trees: its x, y and radius, or a table of its corners.
        min_dbh: In metres. Thinner trees keep their rows, but do not count in the stand.
        stem_map: A table of trees measured in the field, to match those found against.
    """
    if units is not None and units not in METRES_PER_UNIT:
        raise UsageError(f"units must be one of {', '.join(METRES_PER_UNIT)}, not {units!r}")
    if not isinstance(source, Segmentation | Cloud | str | os.PathLike):
        raise UsageError(
            f"measure takes one result, or one labelled cloud or file, not a {type(source).__name__}"
        )
    inventory = Inventory.read(boundary, min_dbh, stem_map)
    if not isinstance(source, Segmentation):
        source = from_labels(source, up=up)
    elif up is not None:
        source = replace(source, up=Up.given(up))
    return measure_result(source, units, [mean_of] if isinstance(mean_of, str) else mean_of, inventory)


@without_blas_threads()
def measure_result(
    source: Segmentation, units: Unit | None, mean_of: Sequence[str], inventory: Inventory | None
) -> Measurements:
    """`measure`, for arguments that are already read and checked."""
    source = over_surface(source)
    averaged = fields_to_average(source.cloud, mean_of)
    stated = units or source.cloud.unit
    if source.field == "wood_class":
        tables = measure_trees(source, stated, inventory)
    elif inventory:
        raise UsageError("--boundary, --min-dbh and --stem-map are for trees: use --model wood")
    else:
        tables = _measure_herbs(source, stated, averaged)
    return replace(tables, plants=_with_plant_appearance(tables.plants, source, averaged))


def _measure_herbs(
    result: Segmentation, stated: Unit | None, averaged: Mapping[str, np.ndarray]
) -> Measurements:
    scene = Scene(result, stated)
    each = in_threads(lambda plant_id: plant_rows(scene, plant_id), scene.shoots)
    measured = list(steps("Measuring plants", each, len(scene.shoots)))
    for rows, soil in zip(measured, scene.share_soil(), strict=True):
        rows.plant.update({f"points_{name}": count for name, count in soil.items()})
    own_columns: dict[str, pl.DataType] = {f"{name}_count": pl.Int32() for name in scene.counted}
    own_columns |= {f"points_{label.name}": pl.Int64() for label in result.classes}
    plants = tabulate([rows.plant for rows in measured] or [no_plant_row(scene)], PLANT_COLUMNS | own_columns)

    leaves = [leaf for rows in measured for leaf in rows.leaves]
    organs = [organ for rows in measured for organ in rows.organs]
    leaf_table, organ_table = (
        with_appearance(tabulate(parts, schema), [part["rows"] for part in parts], result.cloud, averaged)
        for parts, schema in ((leaves, LEAF_COLUMNS), (organs, ORGAN_COLUMNS))
    )
    return Measurements(plants, leaf_table, organ_table, measure_plot(plants, result, stated))


def _with_plant_appearance(
    plants: pl.DataFrame, result: Segmentation, averaged: Mapping[str, np.ndarray]
) -> pl.DataFrame:
    if not averaged and "red" not in result.cloud.fields:
        return plants
    shoots = groups(result.plant_ids * (result.cloud.measured & ~result.has_role(Role.GROUND)))
    parts = [shoots.get(plant_id, np.zeros(0, int)) for plant_id in plants["plant_id"]]
    return with_appearance(plants, parts, result.cloud, averaged, result.has_role(Role.LEAF))
