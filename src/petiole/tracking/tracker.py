"""Ids that last through a series of scans of one plant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from petiole.core.errors import CloudError
from petiole.tracking.costs import WEIGHTS, Weights
from petiole.tracking.cues import SAME_SIZE, pace
from petiole.tracking.matching import Match, match
from petiole.tracking.shoot import LEAF, Shoot, sizes

MEMORY = 3  # For how many scans running a leaf may be missed and still get its id back.
MAX_LEAVES = 5000  # More are no single herb.
SURE = 0.8  # A link with less of the likelihood than this is doubtful.
MOST_SHRINKAGE = 0.5  # Of the leaf area between two scans. Wilting and pruning seldom take more.
MOST_GROWTH = 300.0  # Of the leaf area between two scans. More is another unit of length.
WEAKEST_LINKS = 1.0  # The log-likelihood ratio for each leaf under which two scans are unlike.


@dataclass(frozen=True, eq=False)
class Links:
    """How one scan's L leaves follow from those before.

    Attributes:
        leaflet_ids: (L,) their ids in this scan.
        track_ids: (L,) their lasting ids.
        new: (L,) bool: seen for the first time.
        doubtful: (L,) bool: another reading of the two scans is nearly as likely.
        unlike: Whether the scan hardly shows the same plant as the one before.
    """

    leaflet_ids: np.ndarray
    track_ids: np.ndarray
    new: np.ndarray
    doubtful: np.ndarray
    unlike: bool = False

    @property
    def by_leaflet(self) -> dict[int, int]:
        return dict(zip(self.leaflet_ids.tolist(), self.track_ids.tolist(), strict=True))


def follow(shoots: Sequence[Shoot], fixed: Sequence[Mapping[int, int]] = ()) -> list[Links]:
    """The links of one plant's scans, in time order. Its leaves count from 1, whatever ids are fixed.

    Args:
        fixed: For each scan, the lasting ids that a person has settled, by leaflet id.
    """
    tracker = Tracker()
    return [tracker.add(shoot, own) for shoot, own in zip(shoots, fixed or [{}] * len(shoots), strict=True)]


class Tracker:
    """Takes scans in time order, and numbers leaves by first appearance, then from the lowest up.

    It holds a few numbers per leaf and no points, so a series may be of any length.

    Attributes:
        known: The leaves that are remembered, under their numbers.
    """

    def __init__(self, weights: Weights = WEIGHTS) -> None:
        self.known = Shoot(np.zeros(0, LEAF), np.zeros(3), 0.0)
        self._count = 0
        self._names: dict[int, int] = {}  # For some of the numbers, the id that a person gave the leaf.
        self._weights = weights
        self._stillness: list[float] = []

    @property
    def steadiness(self) -> float:
        """How still the pot has stood so far: one that was turned before will be turned again."""
        return float(np.mean(self._stillness or 1.0))

    def add(self, shoot: Shoot, fixed: Mapping[int, int] | None = None) -> Links:
        """Link the next scan's leaves to those seen before, but for those whose ids are `fixed`."""
        if len(shoot.leaves) > MAX_LEAVES:
            raise CloudError(f"a plant has {len(shoot.leaves)} leaves; at most {MAX_LEAVES} can be tracked")
        if self._count and len(shoot.leaves) and shoot.metric != self.known.metric:
            raise CloudError("some scans of the series state their units and others do not; give --units")
        best, agreement = match(self.known, shoot, self.steadiness, self._weights)
        unlike = self._is_unlike(shoot, best)
        fixed = fixed or {}
        sources = self._corrected(shoot, best.sources, fixed)
        ended = np.setdiff1d(best.sources, [-1, *sources])  # A person unlinked them: none is just hidden.
        best.moved["missed"][ended] = MEMORY
        links = self.accept(shoot, replace(best, sources=sources))
        self._names |= {track: fixed[leaf] for leaf, track in links.by_leaflet.items() if leaf in fixed}
        doubtful = ((agreement < SURE) | unlike) & ~np.isin(links.leaflet_ids, list(fixed))
        return replace(links, doubtful=doubtful, unlike=unlike)

    def accept(self, shoot: Shoot, best: Match) -> Links:
        """Remember the next scan's leaves, with these links."""
        self._stillness.append(best.stillness)
        linked = best.sources >= 0
        earlier = best.moved[best.sources[linked]]
        seen = shoot.leaves.copy()
        seen["id"][linked] = earlier["id"]
        seen["id"][~linked] = self._count + 1 + np.arange((~linked).sum())
        self._count += int((~linked).sum())
        if linked.any():
            seen["growing"] = 1.0
            growth = np.log(sizes(seen[linked]) / sizes(earlier))
            seen["growing"][linked] = _vigour(earlier, growth, pace(self.known, shoot))

        missed = np.delete(best.moved, best.sources[linked])
        missed["missed"] += 1
        leaves = np.concatenate([seen, missed[missed["missed"] <= MEMORY]])
        self.known = replace(shoot if len(seen) else self.known, leaves=leaves)
        return Links(shoot.leaves["id"], seen["id"], ~linked, np.zeros(len(seen), bool))

    def _corrected(self, shoot: Shoot, sources: np.ndarray, fixed: Mapping[int, int]) -> np.ndarray:
        """(N,) sources that agree with the fixed ids. A leaf that gives up its source gets the other's."""
        names = [self._names.get(track) for track in self.known.leaves["id"].tolist()]
        rows = {name: row for row, name in reversed(list(enumerate(names))) if name}
        sources = sources.copy()
        leaves = enumerate(shoot.leaves["id"].tolist())
        settled = [(leaf, fixed[leaflet]) for leaf, leaflet in leaves if leaflet in fixed]
        for leaf, name in settled:
            if name in rows:
                sources[sources == rows[name]] = sources[leaf]
                sources[leaf] = rows[name]
        for leaf, name in settled:
            if name not in rows and sources[leaf] >= 0 and names[sources[leaf]]:
                sources[leaf] = -1
        return sources

    def _is_unlike(self, shoot: Shoot, best: Match) -> bool:
        last = self.known.leaves[self.known.leaves["missed"] == 0]
        if not len(last) or not len(shoot.leaves):
            return False
        growth = np.sum(sizes(shoot.leaves) ** 2) / np.sum(sizes(last) ** 2)
        evidence = -best.cost / min(len(last), len(shoot.leaves))
        return bool(not MOST_SHRINKAGE < growth < MOST_GROWTH or evidence < WEAKEST_LINKS)


def _vigour(earlier: np.ndarray, growth: np.ndarray, step: float) -> np.ndarray:
    """(L,) how growing leaves are, from 0 to 1, after this (L,) logarithmic growth.

    A step in which the whole plant hardly grew tells little, and leaves the earlier verdict.
    """
    telling = min(step / (2 * SAME_SIZE), 1)
    return np.asarray(
        telling * np.clip(growth / (SAME_SIZE + step), 0, 1) + (1 - telling) * earlier["growing"]
    )
