"""What passes over the parts of a plot keep of it, so that it need not fit in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from petiole.core.classes import Role
from petiole.core.result import Segmentation
from petiole.geometry.graphs import groups
from petiole.geometry.picker import Picker
from petiole.runtime.threads import taken

POINT = np.dtype([("xyz", "<f4", 3), ("plant", "<i4"), ("label", "u1"), ("confidence", "<f4")])
MOST_PER_TREE = 1_000_000  # A denser tree is thinned at random, which changes none of its sizes.
PILE = 3_000_000  # The points of the trees that are in memory together.


@dataclass(frozen=True, eq=False)
class Tally:
    """A random sample of all points, and for each plant (0 for none) the (256,) count of each label."""

    sample: Segmentation
    counts: dict[int, np.ndarray]

    @classmethod
    def of(cls, parts: Iterable[Segmentation], count: int) -> "Tally":
        picker, picked = Picker(count), []
        counts = {0: np.zeros(256, np.int64)}
        for part in parts:
            picked.append(part.take(picker.next_rows(len(part.labels))))
            for plant, rows in groups(standing(part) + 1).items():
                counts[plant - 1] = counts.get(plant - 1, 0) + np.bincount(part.labels[rows], minlength=256)
        return cls(_joined(picked), dict(sorted(counts.items())))


def standing(part: Segmentation) -> np.ndarray:
    """(N,) the plant of each classified point that is not ground; else 0."""
    return np.asarray(part.plant_ids.clip(min=0) * ((part.labels > 0) & ~part.has_role(Role.GROUND)))


@dataclass(eq=False)
class Piles:
    """Points sorted by tree, in piles of several trees: in memory, or in the files of a `folder`."""

    tally: Tally
    folder: Path | None
    _held: dict[int, list[np.ndarray]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._plants = np.array(list(self.tally.counts))
        sizes = np.array([counts.sum() for counts in self.tally.counts.values()])
        sizes[0] = 0
        self._shares = MOST_PER_TREE / sizes.clip(min=MOST_PER_TREE)
        self._piles = 1 + sizes.clip(max=MOST_PER_TREE).cumsum() // PILE
        self._rng = np.random.default_rng(0)

    def add(self, part: Segmentation, xyz: np.ndarray) -> None:
        """Add a part's trees, with the (T, 3) upright points of all that is `standing`."""
        in_part = np.flatnonzero(standing(part))
        at = np.searchsorted(self._plants, part.plant_ids[in_part])
        kept = self._rng.random(len(at)) < self._shares[at]
        for pile, chosen in groups(self._piles[at] * kept).items():
            points, rows = np.empty(len(chosen), POINT), in_part[chosen]
            points["xyz"], points["plant"] = taken(xyz, chosen), part.plant_ids[rows]
            points["label"], points["confidence"] = part.labels[rows], part.confidence[rows]
            held = self._held.setdefault(pile, [])
            if self.folder:
                with (self.folder / str(pile)).open("ab") as file:
                    file.write(points.data)
            else:
                held.append(points)

    def trees(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each tree's id and its `POINT` records, by rising id."""
        for pile, held in sorted(self._held.items()):
            points = np.fromfile(self.folder / str(pile), POINT) if self.folder else np.concatenate(held)
            for plant, rows in groups(points["plant"]).items():
                yield plant, points.take(rows)


def _joined(parts: list[Segmentation]) -> Segmentation:
    return replace(
        parts[0],
        cloud=replace(parts[0].cloud, xyz=np.concatenate([part.cloud.xyz for part in parts])),
        labels=np.concatenate([part.labels for part in parts]),
        confidence=np.concatenate([part.confidence for part in parts]),
        ids={name: np.concatenate([part.ids[name] for part in parts]) for name in parts[0].ids},
    )
