"""What the names of scans say of their plants and times, as in ``A_day4`` or ``pot3/26.01.2026``."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from os.path import commonprefix

from petiole.core.errors import UsageError
from petiole.tracking.dates import find_date, settle_dates

_NUMBER = r"(\d+(?:\.\d+)?)"
_DAY_WORDS = r"(?:days?|da[sptig]|dpi|tag|jour|dia)"


def _marks(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.IGNORECASE) for pattern in patterns]


# A word may follow a small letter if it starts with a capital, as in plantDay4.
_START = r"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[a-z]{3})))"
_DAYS = _marks(rf"{_START}{_DAY_WORDS}[-_ ]?{_NUMBER}", rf"{_NUMBER}[-_ ]?{_DAY_WORDS}(?![a-z])")
_JOINED_DAYS = _marks(rf"(?<![a-z\d]){_NUMBER}{_DAY_WORDS}(?![a-z])")  # In 4dai_2, the day is 4.
_SHORT_DAYS = _marks(rf"(?<![a-z])d{_NUMBER}", rf"(?<![a-z\d]){_NUMBER}d(?![a-z\d])")
_WEEKS = _marks(rf"{_START}(?:weeks?|wk)[-_ ]?{_NUMBER}")
_HOURS = _marks(rf"(?<![a-z\d]){_NUMBER}(?:h|hrs?|hours?|hpi)(?![a-z\d])", rf"{_START}hours?[-_ ]?{_NUMBER}")
_TURNS = _marks(rf"(?<![a-z])(?:(?-i:t)|tp|time|timepoint|visit)[-_ ]?{_NUMBER}")
_NUMBERED_PLANT = re.compile(r"(?<![a-z])(p|plant|pot|tray|rep|replicate|plot)[-_ ]?$", re.IGNORECASE)


@dataclass(frozen=True)
class Named:
    """The time of each scan, if the names give any, and what is left of each name without it.

    Attributes:
        are_turns: The times only put the scans in order, as ``t1`` and ``t2`` do.
        bare_clocks: The scans whose time of day could as well be the number of a pot.
    """

    rests: list[str]
    times: list[float] | list[datetime] | None = None
    are_turns: bool = False
    bare_clocks: Collection[int] = ()


def read_names(names: Sequence[str], *, timed: bool = False, order_only: bool = False) -> Named:
    """Part names, which have folders but no suffix, into times and the rest.

    Args:
        timed: The times are known already, so the names only need to be rid of them.
        order_only: As for `settle_dates`.
    """
    dates = [find_date(name) for name in names]
    found = [date for date in dates if date]
    is_dated = len(found) == len(names)
    rests = (
        [name.replace(date.text, "_") for name, date in zip(names, found, strict=True)]
        if is_dated
        else list(names)
    )
    days, rests = _counted_days(rests)
    if timed:
        return Named(rests if days else _take(rests, _TURNS)[1])
    if days:
        return Named(rests, days)
    if is_dated and len({date.text for date in found}) > 1:
        bare = {index for index, date in enumerate(found) if date.bare_clock}
        return Named(rests, settle_dates(found, order_only=order_only), bare_clocks=bare)
    _refuse_partly_timed(names)
    turns, rests = _take(rests, _TURNS)
    return Named(rests, turns, are_turns=True)


def plant_names(rests: Sequence[str]) -> list[str]:
    """A name for each scan's plant: the folders and the file name in which the scans differ."""
    parts = [[_tidy(part) for part in rest.split("/")] for rest in rests]
    shared = set.intersection(*({part.casefold() for part in own} for own in parts))
    if len({"/".join(own).casefold() for own in parts}) == 1:
        shared = set()
    names = [
        "/".join(dict.fromkeys(part for part in own if part and part.casefold() not in shared))
        for own in parts
    ]
    spellings = {name.casefold(): name for name in sorted(names, reverse=True)}
    return [spellings[name.casefold()] for name in names]


def known_plant(rest: str, plants: Collection[str]) -> str | None:
    """The one of these plants whose name is, as whole words, the longest part of a scan's."""
    words = f" {_words(rest)} "
    found = sorted((plant for plant in plants if f" {_words(plant)} " in words), key=len, reverse=True)
    is_clear = found and all(_words(other) in _words(found[0]) for other in found)
    return found[0] if is_clear else None


def running_numbers(names: Sequence[str]) -> list[float] | None:
    """The number in each name, if the names differ in that one number and in nothing else."""
    pieces = [re.split(r"(\d+)", name.casefold()) for name in names]
    if len({len(own) for own in pieces}) > 1:
        return None
    varying = [place for place, column in enumerate(zip(*pieces, strict=True)) if len(set(column)) > 1]
    if len(varying) != 1 or varying[0] % 2 == 0:
        return None
    return [float(own[varying[0]]) for own in pieces]


def are_numbered_plants(names: Sequence[str]) -> bool:
    """Whether names first differ in a number that follows a word such as ``plant`` or ``pot``."""
    start = commonprefix(list(names))  # noqa: RUF071 (letter by letter is what is meant)
    return bool(_NUMBERED_PLANT.search(start.rstrip("0123456789")))


def natural(name: str) -> list[str | int]:
    """A sort key in which digits count as numbers, and letter case does not matter."""
    return [
        int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d+)", name.casefold()))
    ]


def _counted_days(names: list[str]) -> tuple[list[float] | None, list[str]]:
    """Weeks, days and hours added up, if they differ between the names; and the names without them."""
    total = [0.0] * len(names)
    for marks, days in (([*_JOINED_DAYS, *_DAYS, *_SHORT_DAYS], 1), (_WEEKS, 7), (_HOURS, 1 / 24)):
        numbers, rests = _take(names, marks)
        is_label = marks is _HOURS and len(set(total)) > 1  # In 16h_day4, the hours are a treatment.
        if numbers and not is_label:
            total, names = (
                [so_far + days * number for so_far, number in zip(total, numbers, strict=True)],
                rests,
            )
    return total if len(set(total)) > 1 else None, names


def _take(names: list[str], marks: Sequence[re.Pattern[str]]) -> tuple[list[float] | None, list[str]]:
    """The numbers at the first mark that every name has, and the names without that mark."""
    for mark in marks:
        found = [mark.findall(name) for name in names]
        if all(found):
            pairs = zip(names, found, strict=True)
            rests = [mark.sub(partial(_blank, float(own[-1])), name) for name, own in pairs]
            return [float(own[-1]) for own in found], rests
    return None, names


def _blank(number: float, match: re.Match[str]) -> str:
    return "_" if float(match[1]) == number else match[0]


def _refuse_partly_timed(names: Sequence[str]) -> None:
    timed = [
        name for name in names if _DAYS[0].search(name) or ((date := find_date(name)) and not date.short_year)
    ]
    if 0 < len(timed) < len(names):
        untimed = next(name for name in names if name not in timed)
        raise UsageError(
            f"the name {timed[0]} gives a time, and {untimed} does not; "
            "rename it, or give each scan's day in a table"
        )


def _tidy(part: str) -> str:
    return re.sub(r"[-_. ]*_[-_. ]*", "_", part).strip("-_. ")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))
