"""Which series each scan of an experiment is in, and when it was made. What is ambiguous is refused."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import pairwise
from typing import Any, cast

from petiole.core.errors import UsageError
from petiole.tracking.dates import DAY, When, read_times
from petiole.tracking.names import (
    Named,
    are_numbered_plants,
    known_plant,
    natural,
    plant_names,
    read_names,
    running_numbers,
)

_ADVICE = "name the scans as in A_day4, or give --metadata with the columns file, plant and day"


@dataclass(frozen=True)
class Entry:
    """What is known of one scan.

    Attributes:
        name: Its path below the folder that holds all the scans, without the suffix.
        in_order: The user gave it by itself, and not as one of a folder's files.
        plant: From the user's table, as are `day` and `date`.
    """

    name: str
    in_order: bool = False
    plant: str | None = None
    day: str | None = None
    date: str | None = None


@dataclass(frozen=True)
class Slot:
    """A scan's series, its place in that from 1, and its time if that is known."""

    plant: str
    scan: int
    day: float | None = None
    date: str | None = None


def schedule(
    entries: Sequence[Entry],
    days: Sequence[When] | None = None,
    plants: Collection[str] = (),
    unnamed: str = "1",
) -> list[Slot]:
    """A slot for each scan.

    Args:
        days: The times of each series' scans, in order.
        plants: The names of plants that the user's table has rows for.
        unnamed: The name of a series whose scans give it none.
    """
    if len(entries) < 2:
        raise UsageError(f"tracking needs two or more scans, and there {'is 1' if entries else 'are 0'}")
    stated = _stated_times(entries)
    if stated and days is not None:
        raise UsageError("both the table and --days give the times of the scans; leave one of them out")
    named = read_names([entry.name for entry in entries], timed=bool(stated), order_only=days is not None)
    times = stated or named.times
    series = _series(entries, named, plants, is_timed=bool(times))
    given = None if days is None else _checked_days(days, series)
    is_measured = bool(stated or (times and not named.are_turns))
    start = _start(given or times)

    slots = {}
    for plant, members in series.items():
        keys = (
            [times[index] for index in members]
            if times
            else _turns([entries[i] for i in members], bool(given))
        )
        ordered = sorted(zip(keys, members, strict=True))
        _refuse_same_time(ordered, entries, named)
        for place, (key, index) in enumerate(ordered):
            when = given[place] if given else key if is_measured else None
            slots[index] = Slot(plant or unnamed, place + 1, *_day_and_date(when, start))
    return [slots[index] for index in range(len(entries))]


def _stated_times(entries: Sequence[Entry]) -> list[float] | list[datetime] | None:
    """The times in the user's table: its days, or else its dates."""
    columns = {"day": [entry.day for entry in entries], "date": [entry.date for entry in entries]}
    for title, cells in columns.items():
        if all(cells):
            return read_times([str(cell) for cell in cells], are_dates=title == "date")
    for title, cells in columns.items():
        if any(cells):
            lacking = next(entry.name for entry, cell in zip(entries, cells, strict=True) if not cell)
            raise UsageError(f"the table gives no {title} for {lacking}; add it, or leave that scan out")
    return None


def _series(
    entries: Sequence[Entry], named: Named, plants: Collection[str], is_timed: bool
) -> dict[str, list[int]]:
    """The rows of each series' scans, by its name."""
    known = {rest: known_plant(rest, plants) for rest in set(named.rests)}
    stated = [entry.plant or known[rest] for entry, rest in zip(entries, named.rests, strict=True)]
    folders = plant_names([rest.rpartition("/")[0] for rest in named.rests])
    own = plant_names(named.rests) if is_timed else folders
    if is_timed and len(set(own)) == len(own):  # Each name has something of its own, such as a serial number.
        is_one_series = named.times is None or running_numbers(
            [rest.rpartition("/")[2] for rest in named.rests]
        )
        own = (
            folders
            if is_one_series and (len(set(folders)) > 1 or not are_numbered_plants(named.rests))
            else own
        )
    if not is_timed and len(set(folders)) == len(folders):  # A folder for each scan.
        own = [""] * len(entries)
    if any(stated) and not all(stated) and not all(own):
        lacking = entries[stated.index(None)].name
        raise UsageError(f"the table gives no plant for {lacking}; add it, or leave that scan out")
    series = defaultdict(list)
    for index, (plant, name) in enumerate(zip(stated, own, strict=True)):
        series[plant or name].append(index)
    if len(series) == len(entries):
        raise UsageError(
            f"no two scans are of one plant: {entries[0].name} and {entries[1].name} differ; {_ADVICE}"
        )
    if not is_timed and not any(stated) and len(series) > 1:
        _refuse_crossed_numbers(list(series), entries)
    return {plant: series[plant] for plant in sorted(series, key=natural)}


def _refuse_crossed_numbers(folders: Sequence[str], entries: Sequence[Entry]) -> None:
    """In ``1/2.ply`` or ``scan1/2.ply``, either number may be the plant."""
    if all(re.fullmatch(r"(scan|session|run)?[-_ ]?\d+", folder, re.IGNORECASE) for folder in folders):
        raise UsageError(f"in {entries[0].name}, it is not clear which number is the plant; {_ADVICE}")


def _turns(entries: Sequence[Entry], has_days: bool) -> Sequence[float]:
    """Numbers that put one series in order, when nothing gives its times."""
    names = [entry.name for entry in entries]
    numbers = running_numbers(names)
    if numbers and not has_days and not entries[0].plant and are_numbered_plants(names):
        raise UsageError(f"{names[0]} and {names[1]} seem to be two plants; if they are one, give --days")
    if numbers:
        return numbers
    is_pattern = (
        len({re.sub(r"\d+", "0", name) for name in names}) == 1
    )  # A shell may have put them in order.
    if len(names) == 1 or (all(entry.in_order for entry in entries) and not is_pattern):
        return range(len(names))
    if has_days:
        places = {name: place for place, name in enumerate(sorted(names, key=natural))}
        return [places[name] for name in names]
    raise UsageError(
        f"nothing says whether {names[0]} and {names[1]} are one plant, or which came first; {_ADVICE}"
    )


def _checked_days(days: Sequence[When], series: dict[str, list[int]]) -> list[float] | list[datetime]:
    for plant, members in series.items():
        if len(members) != len(days):
            whose = f" of {plant}" if len(series) > 1 else ""
            raise UsageError(
                f"there are {len(members)} scans{whose}, so give {len(members)} days, not {len(days)}"
            )
    times = read_times(list(days))
    if any(later <= earlier for earlier, later in pairwise(cast("list[Any]", times))):
        raise UsageError("the days must increase, because the scans are taken in time order")
    return times


def _refuse_same_time(ordered: Sequence[tuple[Any, int]], entries: Sequence[Entry], named: Named) -> None:
    for (earlier, first), (later, second) in pairwise(ordered):
        both = f"{entries[first].name} and {entries[second].name}"
        if earlier == later:
            raise UsageError(f"{both} would be one plant at one time; leave one out, or {_ADVICE}")
        if second in named.bare_clocks and earlier.date() == later.date():
            raise UsageError(
                f"{both} may be two pots, or two times of day; write a time as in 2026-01-26T0930"
            )


def _start(times: Sequence[float | datetime] | None) -> datetime:
    """When day 0 began: at the experiment's first scan."""
    return min((when for when in times or () if isinstance(when, datetime)), default=datetime.min)


def _day_and_date(when: float | datetime | None, start: datetime) -> tuple[float | None, str | None]:
    if not isinstance(when, datetime):
        return when, None
    return round((when - start) / DAY, 5), str(when.date() if when.time() == time() else when)
