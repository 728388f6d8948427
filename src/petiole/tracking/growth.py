"""The tables of a tracked series. docs/growth.md defines every column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from petiole.tracking.tracker import Links
from petiole.traits import LEAF_COLUMNS, PLANT_COLUMNS

Row = dict[str, Any]

_WHEN = {"scan": pl.Int32, "day": pl.Float64, "file": pl.String}
_LEAF_COLUMNS = {"track_id": pl.Int32, "doubtful": pl.Boolean, **LEAF_COLUMNS}
_FIRST = ("track_id", *_WHEN, "leaflet_id", "doubtful", "unit", "area", "length", "width")


@dataclass(frozen=True, eq=False)
class Visit:
    """What is kept of one scan: its place in the series, from 1, its links and its rows of traits."""

    scan: int
    day: float | None
    file: str | None
    links: Links
    plants: list[Row]
    leaves: list[Row]


@dataclass(frozen=True, eq=False)
class Growth:
    """Traits over time.

    Attributes:
        leaves: A row per leaf and scan, by ``track_id`` and then in time order.
        tracks: A row per leaf.
        plants: A row per plant and scan.
    """

    leaves: pl.DataFrame
    tracks: pl.DataFrame
    plants: pl.DataFrame


def tabulate_growth(visits: Sequence[Visit]) -> Growth:
    """The tables of the scans that were tracked."""
    leaves = _table([row for visit in visits for row in _leaf_rows(visit)], _LEAF_COLUMNS)
    plants = _table([_when(visit) | row for visit in visits for row in visit.plants], PLANT_COLUMNS)
    leaves = leaves.sort("track_id", "scan")
    rates = {
        "area_rate": _per_day(pl.col("area")),
        "length_rate": _per_day(pl.col("length")),
        "relative_area_rate": _per_day(pl.col("area").log()),
    }
    leaves = leaves.with_columns(**rates).select(*_FIRST, *rates, pl.exclude(*_FIRST, *rates))
    return Growth(leaves, _tracks(leaves), plants)


def _when(visit: Visit) -> Row:
    return {name: getattr(visit, name) for name in _WHEN}


def _leaf_rows(visit: Visit) -> list[Row]:
    traits = {row["leaflet_id"]: row for row in visit.leaves}
    columns = (
        visit.links.leaflet_ids.tolist(),
        visit.links.track_ids.tolist(),
        visit.links.doubtful.tolist(),
    )
    return [
        traits.get(leaf, {}) | _when(visit) | {"leaflet_id": leaf, "track_id": track, "doubtful": doubtful}
        for leaf, track, doubtful in zip(*columns, strict=True)
    ]


def _table(rows: Sequence[Row], columns: Mapping[str, Any]) -> pl.DataFrame:
    return pl.from_dicts(rows, {**_WHEN, **columns})


def _per_day(size: pl.Expr) -> pl.Expr:
    """The change per day since the leaf was last measured."""
    day = pl.when(size.is_finite()).then(pl.col("day"))
    gain, days = (
        value - value.forward_fill().shift() for value in (pl.when(size.is_finite()).then(size), day)
    )
    return (gain / days).over("track_id")


def _tracks(leaves: pl.DataFrame) -> pl.DataFrame:
    return leaves.group_by("track_id", maintain_order=True).agg(
        first_scan=pl.min("scan"),
        last_scan=pl.max("scan"),
        first_day=pl.min("day"),
        last_day=pl.max("day"),
        scans=pl.len(),
        doubtful_scans=pl.sum("doubtful"),
        unit=pl.first("unit"),
        max_area=pl.max("area"),
        max_length=pl.max("length"),
        max_width=pl.max("width"),
    )
