"""Ids that last through a series of scans."""

from dataclasses import dataclass, replace

import numpy as np

from petiole.core.errors import CloudError
from petiole.tracking.matching import match
from petiole.tracking.shoot import LEAF, Shoot

MEMORY = 3  # For how many scans running a leaf may be missed and still get its id back.
MAX_LEAVES = 1000
SURE = 0.8  # A link with less of the likelihood than this is doubtful.


@dataclass(frozen=True, eq=False)
class Links:
    """How one scan's L leaves follow from those before.

    Attributes:
        leaflet_ids: (L,) their ids in this scan.
        track_ids: (L,) their lasting ids.
        new: (L,) bool: seen for the first time.
        doubtful: (L,) bool: another reading of the two scans is nearly as likely.
        lost: How many leaves of the scan before are missing.
    """

    leaflet_ids: np.ndarray
    track_ids: np.ndarray
    new: np.ndarray
    doubtful: np.ndarray
    lost: int

    def relabel(self, instances: np.ndarray) -> np.ndarray:
        """(N,) int32 lasting ids for the scan's (N,) own; 0 is none."""
        lasting = dict(zip(self.leaflet_ids, self.track_ids, strict=True))
        ids, inverse = np.unique(instances, return_inverse=True)
        return np.array([lasting.get(leaf, 0) for leaf in ids], np.int32)[inverse]


class Tracker:
    """Takes scans in time order, and numbers leaves by first appearance, then from the lowest up.

    It holds a few numbers per leaf and no points, so a series may be of any length.
    """

    latest: Links

    def __init__(self) -> None:
        self._known = Shoot(np.zeros(0, LEAF), np.zeros(3), 0.0)
        self._count = 0
        self._stillness: list[float] = []

    def add(self, shoot: Shoot) -> Links:
        """Link the next scan's leaves to those seen before."""
        if len(shoot.leaves) > MAX_LEAVES:
            raise CloudError(
                f"the scan has {len(shoot.leaves)} leaves, and at most {MAX_LEAVES} can be tracked"
            )
        if self._count and len(shoot.leaves) and shoot.metric != self._known.metric:
            raise CloudError("some scans of the series state their units and others do not; give --units")
        best, agreement = match(self._known, shoot, self._steadiness())
        self._stillness.append(best.stillness)
        linked = best.sources >= 0
        seen = shoot.leaves.copy()
        seen["id"][linked] = best.moved["id"][best.sources[linked]]
        seen["id"][~linked] = self._count + 1 + np.arange((~linked).sum())
        self._count += int((~linked).sum())

        missed = np.delete(best.moved, best.sources[linked])
        missed["missed"] += 1
        leaves = np.concatenate([seen, missed[missed["missed"] <= MEMORY]])
        self._known = replace(shoot if len(seen) else self._known, leaves=leaves)
        lost = int((missed["missed"] == 1).sum())
        self.latest = Links(shoot.leaves["id"], seen["id"], ~linked, agreement < SURE, lost)
        return self.latest

    def _steadiness(self) -> float:
        """How still the pot has stood so far: one that was turned before will be turned again."""
        return float(np.mean(self._stillness or 1.0))
