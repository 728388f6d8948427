"""The paper's incremental merging of the groups that single views make of a cloud (its section 2.5)."""

from dataclasses import dataclass

import numpy as np

UNMATCHED = 0.5
MATCH = 0.5


@dataclass(frozen=True, eq=False)
class Grouping:
    """The (N,) group of each point, from 1, and its (N,) confidence. Both are 0 for a point in no group."""

    groups: np.ndarray
    confidence: np.ndarray

    @classmethod
    def empty(cls, count: int) -> "Grouping":
        return cls(np.zeros(count, np.int32), np.zeros(count))

    def mean_confidence(self) -> np.ndarray:
        """(G + 1,) of each group: equation 4."""
        return np.bincount(self.groups, self.confidence) / np.maximum(np.bincount(self.groups), 1)


def merge(x: Grouping, y: Grouping) -> Grouping:
    """The groups so far, `x`, with those of one more view, `y`. Each group of the view is one of three cases.

    New: most of its points had no group. It is added as it is.
    Matching: it and an old group are mostly the same points. They become one, and their confidences add.
    Conflicting: points that two groups claim go to the one of higher mean confidence, by equation 5.
    """
    shape = x.groups.max(initial=0) + 1, y.groups.max(initial=0) + 1
    table = np.bincount(x.groups * shape[1] + y.groups, minlength=shape[0] * shape[1]).reshape(shape)
    new = table[0] > UNMATCHED * table.sum(axis=0)
    # The overlap ratios count the points that both have grouped, as a view shows only a part of a leaf.
    table[0] = table[:, 0] = 0
    matching = (table > MATCH * table.sum(axis=1, keepdims=True)) & (table > MATCH * table.sum(axis=0)) & ~new
    names = np.where(matching.any(axis=0), table.argmax(axis=0), shape[0] - 1 + np.arange(shape[1]))
    claim = np.where(y.groups > 0, names[y.groups], 0)

    fresh = (claim > 0) & (new[y.groups] | (x.groups == 0))
    agreed = (claim > 0) & (claim == x.groups)
    contested = (claim > 0) & ~fresh & ~agreed
    won = contested & (y.mean_confidence()[y.groups] >= x.mean_confidence()[x.groups])
    confidence = np.select(
        [fresh, agreed, contested],
        [y.confidence, x.confidence + y.confidence, np.abs(x.confidence - y.confidence)],
        x.confidence,
    )
    return Grouping(np.where(fresh | won, claim, x.groups), confidence)
