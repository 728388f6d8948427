"""Track ids that a person has set, and how they outlast later runs.

An edit settles its leaf, and confirms that plant's other ids in the same scan and in those before it. Later
scans are linked again from there. Leaves are known by their place, so edits also outlast new labels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from petiole.core.errors import UsageError
from petiole.tracking.survey import Blade, Leaf

SAME_PLACE = 0.5  # In a leaf's radii, how far new labels may move its centre.

State = Literal["linked", "confirmed", "edited"]


@dataclass(frozen=True)
class Mark:
    """A leaf of one scan with the id that it was last given, and whether a person settled that."""

    plant_id: int
    leaflet_id: int
    centre: Sequence[float]
    radius: float
    track_id: int
    state: State = "linked"

    @property
    def leaf(self) -> Leaf:
        return self.plant_id, self.leaflet_id


Marks = dict[Leaf, Mark]


def marks_of(blades: Mapping[Leaf, Blade], tracks: Mapping[Leaf, int], settled: Marks) -> Marks:
    """Marks for the leaves that have these ids. Those that were `settled` stay so."""
    return {
        leaf: Mark(
            *leaf,
            blade.centre,
            blade.radius,
            tracks[leaf],
            settled[leaf].state if leaf in settled else "linked",
        )
        for leaf, blade in blades.items()
        if leaf in tracks
    }


def given_marks(blades: Mapping[Leaf, Blade]) -> Marks:
    """The ids that a scan brings, confirmed. Of a plant's leaves that share one, the largest keeps it."""
    by_size = sorted(blades, key=lambda leaf: blades[leaf].radius)
    holders = {(leaf[0], blades[leaf].track_id): leaf for leaf in by_size if blades[leaf].track_id}
    marks = marks_of(blades, {leaf: track for (_, track), leaf in holders.items()}, {})
    return {leaf: replace(mark, state="confirmed") for leaf, mark in marks.items()}


def find_again(marks: Sequence[Mark], blades: Mapping[Leaf, Blade]) -> Marks:
    """Earlier marks, by the leaves that are now in their places."""
    if not marks or not blades:
        return {}
    leaves = list(blades)
    distances, nearest = KDTree([blade.centre for blade in blades.values()]).query(
        [mark.centre for mark in marks]
    )
    near = [row for row in np.argsort(-distances) if distances[row] <= SAME_PLACE * marks[row].radius]
    return {leaves[nearest[row]]: marks[row] for row in near}


def with_edits(
    scans: Sequence[Marks], edits: Sequence[Mapping[Leaf, int]], files: Sequence[str]
) -> list[Marks]:
    """The marks of a series' scans, after these changes of id in each."""
    last_edited = {plant: scan for scan, own in enumerate(edits) for plant, _ in own}

    def changed(scan: int, leaf: Leaf, mark: Mark) -> Mark:
        if leaf in edits[scan]:
            return replace(mark, track_id=edits[scan][leaf], state="edited")
        if leaf[0] not in last_edited or mark.state == "edited":
            return mark
        return replace(mark, state="confirmed" if scan <= last_edited[leaf[0]] else "linked")

    edited = [
        {leaf: changed(scan, leaf, mark) for leaf, mark in own.items()} for scan, own in enumerate(scans)
    ]
    for marks, own, file in zip(edited, edits, files, strict=True):
        if own:
            _refuse_shared_ids(marks, own, file)
    return edited


def fixed_ids(marks: Marks) -> dict[Leaf, int]:
    """The ids that linking must keep."""
    return {leaf: mark.track_id for leaf, mark in marks.items() if mark.state != "linked"}


def _refuse_shared_ids(marks: Marks, edits: Mapping[Leaf, int], file: str) -> None:
    holders: dict[tuple[int, int], Leaf] = {}
    for leaf, mark in marks.items():
        other = holders.setdefault((leaf[0], mark.track_id), leaf)
        if other != leaf and (leaf in edits or other in edits):
            raise UsageError(
                f"in {file}, the leaves {other[1]} and {leaf[1]} now both have track_id {mark.track_id}; "
                "give the other one another id too, or make them one leaf by giving them one leaflet_id"
            )
