"""The tables of a tracked experiment. docs/growth.md defines every column."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
import polars.selectors as cs

from petiole.core.notebook import Tables
from petiole.report.timeline import round_days
from petiole.tracking.linking import ScanLinks
from petiole.tracking.schedule import Slot
from petiole.traits import LEAF_COLUMNS, OPTIONAL_COLUMNS, PLANT_COLUMNS

Row = dict[str, Any]

PLANT = ("plant", "plant_id")  # A series, and a plant in its scans.
PLANT_RATES = (
    "leaf_area_rate",
    "relative_leaf_area_rate",
    "height_rate",
    "new_leaves",
    "leaf_appearance_rate",
)
LEAF_RATES = ("area_rate", "length_rate", "relative_area_rate")
LINK_COLUMNS = {"track_id": pl.Int32, "doubtful": pl.Boolean}

_WHEN = {"plant": pl.String, "scan": pl.Int32, "day": pl.Float64, "file": pl.String}
_PLANT_COLUMNS = {**PLANT_COLUMNS, "new_leaves": pl.Int32}
_FIRST = (
    *PLANT,
    "track_id",
    "scan",
    "day",
    "file",
    "leaflet_id",
    "doubtful",
    "unit",
    "area",
    "length",
    "width",
)
_NO_TRAITS = r"^(plant_id|scan|day|voxel|base_[xyz]|confidence|doubt|points(_.*)?)$"
_OF_TRACKS = ("first_scan", "last_scan", "first_day", "last_day", "scans", "doubtful_scans", "phyllochron")

# No column of the user's can have one of these titles.
GROWTH_COLUMNS = frozenset(
    {"scan", "trait", "n", "mean", "se", *LINK_COLUMNS, *PLANT_RATES, *LEAF_RATES, *_OF_TRACKS}
)


@dataclass(frozen=True, eq=False)
class Visit:
    """One scan: its slot, its links, its rows of traits, and the user's values by plant id."""

    slot: Slot
    file: str | None
    links: ScanLinks
    plants: list[Row]
    leaves: list[Row]
    values: Mapping[int, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Growth(Tables):
    """Traits over time, as Polars tables with the user's columns last.

    Attributes:
        leaves: A row per leaf and scan, by plant, by ``track_id`` and then in time order.
        tracks: A row per leaf.
        plants: A row per plant and scan.
        rates: A row per plant.
        summary: A row per group, day and trait.
        group_by: The columns whose values make the groups.
    """

    leaves: pl.DataFrame
    tracks: pl.DataFrame
    plants: pl.DataFrame
    rates: pl.DataFrame
    summary: pl.DataFrame
    group_by: tuple[str, ...]

    @property
    def time(self) -> str:
        """The column that is the time axis: ``day`` if the days are known, or else ``scan``."""
        return "day" if "day" in self.summary.columns else "scan"


def tabulate_growth(visits: Sequence[Visit], group_by: Sequence[str] = ()) -> Growth:
    """The tables of the scans that were tracked. Those of each series are in time order."""
    titles = list(dict.fromkeys(title for visit in visits for own in visit.values.values() for title in own))
    titles += [title for title in group_by if title not in (*titles, *PLANT)]
    leaves = _table(
        [row for visit in visits for row in _leaf_rows(visit)], LINK_COLUMNS | LEAF_COLUMNS, titles
    )
    plants = _table([row for visit in visits for row in _plant_rows(visit)], _PLANT_COLUMNS, titles)
    leaves, plants = _with_leaf_rates(leaves), _with_plant_rates(plants, titles)
    tracks, rates = _tracks(leaves, titles), _rates(plants, titles)
    return Growth(leaves, tracks, plants, rates, _summary(plants, group_by), tuple(group_by))


def doubts(visits: Sequence[Visit]) -> Iterator[str]:
    """Warnings about scans that may not be what they were taken for."""
    lengths = Counter(visit.slot.plant for visit in visits)
    for visit in visits:
        name = visit.file or f"scan {visit.slot.scan}"
        unlike = [str(plant) for plant, links in visit.links.items() if links.unlike]
        if lengths[visit.slot.plant] == 1:
            yield f"{name} is the only scan of {visit.slot.plant}"
        if not any(len(links.track_ids) for links in visit.links.values()):
            yield f"{name}: the scan has no leaves"
        elif unlike:
            which = f" in plant_id {', '.join(unlike)}" if len(visit.links) > 1 else ""
            yield (
                f"{name}: the leaves{which} hardly match those of the scan before, so their links are marked "
                "doubtful; is it the same plant, at a later time, in the same units?"
            )


def present(plants: pl.DataFrame) -> pl.DataFrame:
    """The rows that are of a plant, and not of an empty pot."""
    return plants.filter(~pl.col("flags").fill_null("").str.contains("no_plant"))


def _shared(visit: Visit, plant_id: int) -> Row:
    slot = visit.slot
    when = {"plant": slot.plant, "scan": slot.scan, "day": slot.day, "file": visit.file}
    return {**visit.values.get(plant_id, {}), **when}


def _leaf_rows(visit: Visit) -> list[Row]:
    traits = {(row["plant_id"], row["leaflet_id"]): row for row in visit.leaves}
    rows = []
    for plant, links in visit.links.items():
        for (leaf, track), doubtful in zip(links.by_leaflet.items(), links.doubtful.tolist(), strict=True):
            link = {"plant_id": plant, "leaflet_id": leaf, "track_id": track, "doubtful": doubtful}
            rows.append(traits.get((plant, leaf), {}) | _shared(visit, plant) | link)
    return rows


def _plant_rows(visit: Visit) -> list[Row]:
    born = {plant: int(links.new.sum()) for plant, links in visit.links.items()}
    return [
        row | _shared(visit, row["plant_id"]) | {"new_leaves": born.get(row["plant_id"])}
        for row in visit.plants
    ]


def _table(rows: Sequence[Row], columns: Mapping[str, Any], titles: Sequence[str]) -> pl.DataFrame:
    """Rows with the usual columns, any others that were measured, and the user's."""
    others = dict.fromkeys(name for row in rows for name in row if name not in titles)
    types = _WHEN | dict(columns)
    types |= {name: OPTIONAL_COLUMNS.get(name) for name in others if name not in types}
    types |= dict.fromkeys(titles, pl.String)
    return pl.DataFrame(
        [pl.Series(name, [row.get(name) for row in rows], kind, strict=False) for name, kind in types.items()]
    )


def _with_leaf_rates(leaves: pl.DataFrame) -> pl.DataFrame:
    leaf = (*PLANT, "track_id")
    sizes = (pl.col("area"), pl.col("length"), pl.col("area").log())
    rates = {name: _per_day(size).over(leaf) for name, size in zip(LEAF_RATES, sizes, strict=True)}
    series = pl.col("plant").cast(pl.Enum(leaves["plant"].unique(maintain_order=True)))
    leaves = leaves.sort(series, "plant_id", "track_id", "scan").with_columns(**rates)
    return leaves.select(*_FIRST, *rates, pl.exclude(*_FIRST, *rates))


def _with_plant_rates(plants: pl.DataFrame, titles: Sequence[str]) -> pl.DataFrame:
    born = pl.col("new_leaves")
    # The leaves of a first scan came at unknown times.
    is_later = born.is_not_null().cum_sum().over(PLANT) > 1
    plants = plants.with_columns(
        leaf_area_rate=_per_day(pl.col("leaf_area")).over(PLANT),
        relative_leaf_area_rate=_per_day(pl.col("leaf_area").log()).over(PLANT),
        height_rate=_per_day(pl.col("height")).over(PLANT),
        new_leaves=pl.when(is_later).then(born),
        leaf_appearance_rate=_per_day(born.cum_sum().cast(pl.Float64)).over(PLANT),
    )
    last = (*PLANT_RATES, *titles)
    return plants[[*(name for name in plants.columns if name not in last), *last]]


def _per_day(size: pl.Expr) -> pl.Expr:
    """The change per day since the size was last measured."""
    measured = (pl.when(size.is_finite()).then(value) for value in (size, pl.col("day")))
    gain, days = (value - value.forward_fill().shift() for value in measured)
    return gain / days


def _slope(size: pl.Expr) -> pl.Expr:
    """The change per day of the straight line that best fits all the measured sizes."""
    day, size = (value.filter(size.is_finite()) for value in (pl.col("day"), size))
    offset = day - day.mean()
    return ((offset * size).sum() / (offset**2).sum()).fill_nan(None)


def _span() -> dict[str, pl.Expr]:
    return {"first_day": pl.min("day"), "last_day": pl.max("day"), "scans": pl.len()}


def _constant(titles: Sequence[str]) -> list[pl.Expr]:
    """The user's values that are the same in every row of a group."""
    return [
        pl.when(pl.col(title).n_unique() == 1).then(pl.col(title).first()).alias(title) for title in titles
    ]


def _tracks(leaves: pl.DataFrame, titles: Sequence[str]) -> pl.DataFrame:
    own = {
        "first_scan": pl.min("scan"),
        "last_scan": pl.max("scan"),
        **_span(),
        "doubtful_scans": pl.sum("doubtful"),
        "unit": pl.first("unit"),
        **{f"max_{name}": pl.max(name) for name in ("area", "length", "width")},
    }
    columns = [value.alias(name) for name, value in own.items()]
    return leaves.group_by(*PLANT, "track_id", maintain_order=True).agg(*columns, *_constant(titles))


def _rates(plants: pl.DataFrame, titles: Sequence[str]) -> pl.DataFrame:
    appearance = _slope(pl.col("new_leaves").fill_null(0).cum_sum().cast(pl.Float64))
    own = {
        **_span(),
        "unit": pl.first("unit"),
        "leaf_area_rate": _slope(pl.col("leaf_area")),
        "relative_leaf_area_rate": _slope(pl.col("leaf_area").log()),
        "height_rate": _slope(pl.col("height")),
        "leaf_appearance_rate": appearance,
        "phyllochron": pl.when(appearance > 0).then(1 / appearance),
    }
    columns = [value.alias(name) for name, value in own.items()]
    return present(plants).group_by(PLANT, maintain_order=True).agg(*columns, *_constant(titles))


def _summary(plants: pl.DataFrame, group_by: Sequence[str]) -> pl.DataFrame:
    time = "day" if plants["day"].count() else "scan"
    plants = present(plants.with_columns(round_days(plants)))
    traits = plants.select(cs.numeric() - cs.matches(_NO_TRAITS)).columns
    values = plants.unpivot(traits, index=[*group_by, time, "unit"], variable_name="trait", value_name="mean")
    value = pl.col("mean").cast(pl.Float64)
    keys = [*group_by, time, "trait", "unit"]
    table = values.drop_nulls("mean").group_by(keys, maintain_order=True)
    return table.agg(n=pl.len(), mean=value.mean(), se=value.std() / pl.len().sqrt()).sort(
        [*group_by, time], maintain_order=True
    )
