"""An experiment's design: each scan's series and time, the user's values, and the groups to compare."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from petiole.batch.metadata import Cells, Metadata, Values, cell
from petiole.batch.tables import OWN_COLUMNS
from petiole.core.errors import UsageError
from petiole.io import bare_name
from petiole.tracking.dates import When
from petiole.tracking.growth import GROWTH_COLUMNS, PLANT, Row, Visit
from petiole.tracking.linking import ScanLinks
from petiole.tracking.names import natural
from petiole.tracking.schedule import Entry, Slot, schedule

_OF_SLOTS = ("plant", "day")


@dataclass(frozen=True)
class Scan:
    """A scan's row among the inputs, its slot, and the user's values but for those that the slot holds."""

    row: int
    slot: Slot
    values: Values

    @property
    def metadata(self) -> Cells:
        """The values of the whole scan, for the tables of a batch."""
        day = {} if self.slot.day is None else {"day": f"{self.slot.day:.10g}"}
        return {"plant": self.slot.plant, **day, **self.values.of_file}

    def visit(self, file: str | None, links: ScanLinks, plants: list[Row], leaves: list[Row]) -> Visit:
        """The scan with its links and its rows of traits."""
        values = {row["plant_id"]: self._columns(row["plant_id"]) for row in plants}
        return Visit(self.slot, file, links, plants, leaves, values)

    def _columns(self, plant_id: int) -> Cells:
        """The values of one plant, by their column in the tables of growth."""
        own = {title: text for title, text in self.values.of_plants.get(str(plant_id), {}).items() if text}
        return {_column(title): text for title, text in (self.values.of_file | own).items()}


@dataclass(frozen=True)
class Design:
    """The scans of each series in time order, and the columns whose values make the groups."""

    series: list[list[Scan]]
    group_by: list[str]

    def __iter__(self) -> Iterator[Scan]:
        return (scan for scans in self.series for scan in scans)


def plan_design(
    entries: Sequence[Entry],
    sources: Sequence[Path],
    table: Metadata | None,
    days: Sequence[When] | None,
    group_by: str | Sequence[str] | None,
    kept: Sequence[Values] = (),
) -> Design:
    """The design of scans, of which the `sources` are absolute paths, or none if they are no files.

    Args:
        kept: Each scan's values from an earlier run, which stand if there is no table.
    """
    values = [table.find(source) for source in sources] if table else [Values()] * len(entries)
    stated = [
        replace(
            entry,
            plant=cell(own.of_file, "plant"),
            day=cell(own.of_file, "day"),
            date=cell(own.of_file, "date"),
        )
        for entry, own in zip(entries, values, strict=True)
    ]
    plants = {row.name for row in table.rows} if table and table.by_plant else set()
    slots = schedule(stated, days, plants, _common_folder(sources).name or "1")
    if table:
        values = [
            own if own.names else table.find(source, slot.plant)
            for own, source, slot in zip(values, sources, slots, strict=True)
        ]
    series: dict[str, list[Scan]] = {}
    for row, slot in sorted(enumerate(slots), key=lambda pair: (natural(pair[1].plant), pair[1].scan)):
        own = values[row] if table or not kept else kept[row]
        series.setdefault(slot.plant, []).append(Scan(row, slot, _without_slot(own, slot)))
    return Design(
        list(series.values()), _groups(group_by, [scan.values for scans in series.values() for scan in scans])
    )


def entries_of(sources: Sequence[Path], given: Sequence[Path]) -> list[Entry]:
    """Entries for the scans at these absolute paths, of which the user has `given` some by name."""
    depth, by_name = len(_common_folder(sources).parts), {os.path.realpath(path) for path in given}
    return [
        Entry(
            "/".join([*source.parent.parts[depth:], bare_name(source)]), os.path.realpath(source) in by_name
        )
        for source in sources
    ]


def _common_folder(sources: Sequence[Path]) -> Path:
    return Path(*os.path.commonprefix([source.parent.parts for source in sources]))  # noqa: RUF071


def _without_slot(values: Values, slot: Slot) -> Values:
    """In the map of a tray, ``plant`` may be the user's name for each plant, and is then kept."""

    def others(cells: Mapping[str, str]) -> Cells:
        return {title: text for title, text in cells.items() if title.casefold() not in _OF_SLOTS}

    def named(cells: Mapping[str, str]) -> Cells:
        name = cell(cells, "plant")
        return {"meta_plant": name} if name and name != slot.plant else {}

    date = {"date": slot.date} if slot.date and not cell(values.of_file, "date") else {}
    of_plants = {plant: named(cells) | others(cells) for plant, cells in values.of_plants.items()}
    return replace(values, of_file=date | others(values.of_file), of_plants=of_plants)


def _column(title: str) -> str:
    return f"meta_{title}" if title in OWN_COLUMNS or title in GROWTH_COLUMNS else title


def _groups(wanted: str | Sequence[str] | None, values: Sequence[Values]) -> list[str]:
    """The columns that ``--group-by`` names, in any letter case."""
    titles = dict.fromkeys(
        title for own in values for cells in (own.of_file, *own.of_plants.values()) for title in cells
    )
    columns = {name: name for name in PLANT} | {title.casefold(): _column(title) for title in titles}
    if isinstance(wanted, str):
        wanted = [wanted] if wanted.casefold() in columns else wanted.split(",")
    names = [" ".join(name.split()) for name in wanted or ()]
    for name in names:
        if name.casefold() not in columns:
            known = (
                f"the metadata has {', '.join(titles)}"
                if titles
                else "give a table that has it with --metadata"
            )
            raise UsageError(f"there is no column {name!r} to group by; {known}")
    return list(dict.fromkeys(columns[name.casefold()] for name in names))
