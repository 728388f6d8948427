"""The links of whole series: each plant by itself, and then one numbering for all the leaves of a tray."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from petiole.core.errors import CloudError
from petiole.geometry.numbering import renumbered
from petiole.tracking.shoot import Shoot
from petiole.tracking.survey import Leaf, Survey
from petiole.tracking.tracker import Links, follow

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
ScanLinks = dict[int, Links]  # By plant_id.


@dataclass(frozen=True)
class Series:
    """The scans of one plant or tray in time order, with lasting plant ids.

    Attributes:
        fixed: For each scan, the track ids that a person has settled.
        retired: Ids that a correction has set free. No other leaf gets them, so the rest keep theirs.
    """

    name: str
    surveys: Sequence[Survey]
    fixed: Sequence[Mapping[Leaf, int]]
    retired: Collection[int] = ()


@dataclass(frozen=True)
class _Plant:
    """One plant's shoots and fixed ids, in the scans that show it."""

    series: str
    plant_id: int
    scans: list[int]
    shoots: list[Shoot]
    fixed: list[dict[int, int]]


def link_series(every: Sequence[Series], mapper: Mapper = map) -> list[list[ScanLinks]]:
    """For each series, the links of each scan. The `mapper` may spread the plants over workers."""
    plants = [_plants(series) for series in every]
    followed = iter(list(mapper(_follow, [plant for own in plants for plant in own])))
    found = []
    for series, own in zip(every, plants, strict=True):
        scans: list[ScanLinks] = [{} for _ in series.surveys]
        for plant in own:
            for scan, links in zip(plant.scans, next(followed), strict=True):
                scans[scan][plant.plant_id] = links
        found.append(_numbered(scans, series))
    return found


def track_ids(scan: ScanLinks) -> dict[Leaf, int]:
    """The lasting id of each leaf of a scan."""
    return {(plant, leaf): track for plant, links in scan.items() for leaf, track in links.by_leaflet.items()}


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Start the message of any `CloudError` with the scan or the series that it is about."""
    try:
        yield
    except CloudError as error:
        raise CloudError(f"{subject}: {error}") from error


def _plants(series: Series) -> list[_Plant]:
    plants: dict[int, _Plant] = {}
    for scan, (survey, fixed) in enumerate(zip(series.surveys, series.fixed, strict=True)):
        for plant_id, shoot in survey.shoots.items():
            plant = plants.setdefault(plant_id, _Plant(series.name, plant_id, [], [], []))
            plant.scans.append(scan)
            plant.shoots.append(shoot)
            leaves = [leaf for leaf in shoot.leaves["id"].tolist() if (plant_id, leaf) in fixed]
            plant.fixed.append({leaf: fixed[plant_id, leaf] for leaf in leaves})
    return [plants[plant_id] for plant_id in sorted(plants)]


def _follow(plant: _Plant) -> list[Links]:
    with naming(plant.series):
        return follow(plant.shoots, plant.fixed)


def _numbered(scans: list[ScanLinks], series: Series) -> list[ScanLinks]:
    """Each leaf with the id that is fixed for it in any scan, or else the next in order of appearance."""
    names: dict[int, dict[int, int]] = {plant: {} for scan in scans for plant in scan}
    for scan, fixed in zip(scans, series.fixed, strict=True):
        for leaf, track in track_ids(scan).items():
            if leaf in fixed:
                names[leaf[0]][track] = fixed[leaf]
    taken = {*series.retired, *(name for own in names.values() for name in own.values())}
    free = (number for number in count(1) if number not in taken)
    for scan in scans:
        for (plant, _), track in track_ids(scan).items():
            if track not in names[plant]:
                names[plant][track] = next(free)
    return [
        {
            plant: replace(links, track_ids=renumbered(links.track_ids, names[plant]))
            for plant, links in scan.items()
        }
        for scan in scans
    ]
