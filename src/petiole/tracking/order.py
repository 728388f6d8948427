"""The order of a series' files, and their days."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import isfinite
from pathlib import Path

from petiole.core.errors import UsageError
from petiole.io.inputs import find_inputs


def in_time_order(paths: Iterable[Path], exclude: Path | None = None) -> list[Path]:
    """The scans: arguments in the order given, and each folder's files by name, with day2 before day10."""
    found: dict[str, Path] = {}
    for path in paths:
        for item in sorted(find_inputs([path], exclude), key=lambda item: _natural(item.relative)):
            found.setdefault(os.path.realpath(item.path), item.path)
    return list(found.values())


def order_warnings(paths: Sequence[Path]) -> Iterator[str]:
    """A warning if names that differ only in their numbers count down, as after a shell's ``day*.ply``."""
    for first, second in pairwise(paths):
        alike = re.split(r"\d+", str(first)) == re.split(r"\d+", str(second))
        if alike and _natural(first) > _natural(second):
            yield (
                f"{first} is taken as earlier than {second}, because it was given first; "
                "name their folder instead to have them sorted by number"
            )
            return


def checked_days(days: Sequence[float] | None, scans: int) -> list[float | None]:
    """A day for each scan, or None for each if none were given."""
    if scans < 2:
        raise UsageError(
            f"tracking needs two or more scans of one plant, and there {'is 1' if scans else 'are 0'}"
        )
    if days is None:
        return [None] * scans
    if len(days) != scans:
        raise UsageError(f"there are {scans} scans, so give {scans} days, not {len(days)}")
    if not all(map(isfinite, days)) or any(later <= earlier for earlier, later in pairwise(days)):
        raise UsageError("the days must be numbers that increase, because the scans are taken in time order")
    return [float(day) for day in days]


def _natural(path: Path) -> list[list[str | int]]:
    """A sort key in which digits count as numbers, and neither letter case nor the format matters."""
    pieces = (re.split(r"(\d+)", part.casefold()) for part in (*path.parent.parts, path.stem))
    return [[int(piece) if index % 2 else piece for index, piece in enumerate(part)] for part in pieces]
