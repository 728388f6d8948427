"""Dates and days as people, scanners and spreadsheets write them. None is read by a guess."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import isfinite

import numpy as np

from petiole.core.errors import UsageError

When = float | str | date | timedelta | np.datetime64 | np.timedelta64

DAY = timedelta(days=1)
SPREADSHEET_EPOCH = datetime(1899, 12, 30)
LONGEST_SERIES = timedelta(days=366)  # Tells a two-digit year from a day of the month.

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_YEAR, _GAP = r"(?:19|20)\d\d", r"[-_./ ,]{0,2}"
_CLOCK = (
    r"(?:(?P<lead>[-_ T])(?P<hour>[01]\d|2[0-3]|\d(?=[:h]))(?P<colon>[-_.:h]?)(?P<minute>[0-5]\d)"
    r"(?:[-_.:m]?(?P<second>[0-5]\d)(?:\.\d+)?)?(?: ?(?P<half>[ap])m(?![a-z]))?(?P<zone>Z|[-+]\d\d:\d\d)?)?"
)
# Each way of writing a date, and the orders of year, month and day that it may mean.
_FORMS = [
    (re.compile(rf"(?<!\d){form}{_CLOCK}(?!\d)", re.IGNORECASE), orders)
    for form, orders in [
        (rf"(?P<a>{_YEAR})(?P<gap>[-_./])(?P<b>\d\d?)(?P=gap)(?P<c>\d\d?)", ("ymd",)),
        (rf"(?P<a>\d\d?)(?P<gap>[-_./])(?P<b>\d\d?)(?P=gap)(?P<c>{_YEAR})", ("dmy", "mdy")),
        (rf"(?P<a>{_YEAR}){_GAP}(?P<b>{_MONTH}){_GAP}(?P<c>\d\d?)", ("ymd",)),
        (rf"(?P<a>\d\d?)(?:st|nd|rd|th)?{_GAP}(?P<b>{_MONTH}){_GAP}(?P<c>{_YEAR})", ("dmy",)),
        (rf"(?P<a>{_MONTH}){_GAP}(?P<b>\d\d?)(?:st|nd|rd|th)?{_GAP}(?P<c>{_YEAR})", ("mdy",)),
        (rf"(?P<a>\d\d?){_GAP}(?P<b>{_MONTH}){_GAP}(?P<c>\d\d)", ("dmy",)),
        (rf"(?P<a>{_YEAR})(?P<b>0\d|1[0-2])(?P<c>[0-3]\d)", ("ymd",)),
        (rf"(?P<a>[0-3]\d)(?P<b>[0-3]\d)(?P<c>{_YEAR})", ("dmy", "mdy")),
        (r"(?P<a>\d\d?)(?P<gap>[./])(?P<b>\d\d?)(?P=gap)(?P<c>\d\d)", ("dmy", "mdy")),
        (r"(?P<a>\d\d)(?P<gap>-?)(?P<b>[0-3]\d)(?P=gap)(?P<c>\d\d)", ("ymd", "dmy", "mdy")),
    ]
]
_DAY_CELL = re.compile(
    r"(?:days?|d|da[sptig]|dpi)?[ _]?(-?\d+(?:[.,]\d+)?) ?(?:days?|d|da[sptig]|dpi)?", re.IGNORECASE
)


@dataclass(frozen=True)
class WrittenDate:
    """A date in a text.

    Attributes:
        readings: What it means in each order, such as ``dmy``, in which it is a date at all.
        bare_clock: Its time of day is four digits that could as well be a pot's number.
    """

    text: str
    readings: dict[str, datetime]
    short_year: bool = False
    bare_clock: bool = False


def find_date(text: str) -> WrittenDate | None:
    """The last date in a text, in the plainest of the forms that it has."""
    for pattern, orders in _FORMS:
        for match in reversed(list(pattern.finditer(text))):
            readings = {order: moment for order in orders if (moment := _moment(match, order))}
            if len(orders) == 1 and readings:  # It means the same however the other dates are read.
                readings = dict.fromkeys(("ymd", "dmy", "mdy"), readings[orders[0]])
            if readings:
                is_marked = match["lead"] in (None, "T") or match["second"] or match["colon"] in (":", "h")
                return WrittenDate(
                    match[0], readings, 4 not in (len(match["a"]), len(match["c"])), not is_marked
                )
    return None


def settle_dates(dates: Sequence[WrittenDate], *, order_only: bool = False) -> list[datetime]:
    """What dates mean, if only one order of day, month and year fits them all.

    Args:
        order_only: Several may fit, provided that they put the dates in the same order.
    """
    orders = [order for order in dates[0].readings if all(order in one.readings for one in dates)]
    if not orders:
        listed = ", ".join(dict.fromkeys(one.text for one in dates if len(one.readings) == 1))
        raise UsageError(
            f"some dates have the day first and others the month ({listed}); write them as 2026-01-26"
        )
    readings = [[one.readings[order] for one in dates] for order in orders]
    if any(one.short_year for one in dates):
        readings = [some for some in readings if max(some) - min(some) <= LONGEST_SERIES] or readings
    first, *others = readings
    for other in others:
        same_order = sorted(range(len(dates)), key=first.__getitem__) == sorted(
            range(len(dates)), key=other.__getitem__
        )
        if other != first and not (order_only and same_order):
            written, one, another = next(
                row for row in zip(dates, first, other, strict=True) if row[1] != row[2]
            )
            raise UsageError(
                f"the date {written.text} is ambiguous: it may be {one:%d %B %Y} or {another:%d %B %Y}; "
                "write the year first, as in 2026-01-26, or give days in a table"
            )
    return first


def read_times(times: Sequence[When], *, are_dates: bool = False) -> list[float] | list[datetime]:
    """Days as numbers, or else dates, from values or their text.

    Args:
        are_dates: A bare number is a spreadsheet's count of days, or a date without separators.
    """
    days = [None if are_dates else _as_day(time) for time in times]
    if known := [day for day in days if day is not None]:
        if len(known) == len(days):
            return known
        raise UsageError(f"{times[days.index(None)]!r} is not a number of days, as the other times are")
    return settle_dates([_as_date(time) for time in times])


def _as_day(time: When) -> float | None:
    if isinstance(time, date | np.datetime64):
        return None
    if isinstance(time, timedelta | np.timedelta64):
        time = float(np.timedelta64(time, "us") / np.timedelta64(1, "D"))
    if not isinstance(time, str):
        return float(time) if isfinite(time) else None
    match = _DAY_CELL.fullmatch(time.strip())
    is_date = match and len(match[1]) == len("20260126") and find_date(time)
    return float(match[1].replace(",", ".")) if match and not is_date else None


def _as_date(time: When) -> WrittenDate:
    text = str(time).strip()
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text):
        text = str(
            SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * DAY.total_seconds()))
        )
    if found := find_date(text):
        return found
    raise UsageError(f"{text!r} is neither a number of days nor a date with its year, such as 2026-01-26")


def _moment(match: re.Match[str], order: str) -> datetime | None:
    parts = dict(zip(order, match.group("a", "b", "c"), strict=True))
    year = int(parts["y"]) + (2000 if len(parts["y"]) == 2 else 0)
    month = int(parts["m"]) if parts["m"].isdigit() else 1 + _MONTHS.index(parts["m"][:3].lower())
    hour, minute, second = (int(match[name] or 0) for name in ("hour", "minute", "second"))
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    with suppress(ValueError):
        return datetime(year, month, int(parts["d"]), hour, minute, second)
    return None
