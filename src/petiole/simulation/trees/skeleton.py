"""The axes of a tree's stems, as nodes that each hang from an earlier one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

_CANDIDATE_PARENTS = 64


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Node 0 is the foot, at the origin, and its own parent. Changing a step moves all that grows from it.

    Attributes:
        parent: (N,) index of an earlier node.
        steps: (N, 3) from the parent to the node.
        stem: (N,) shared by the nodes of one unbranched axis. The trunk is 0.
        along: (N,) how far along its stem a node lies, up to 1.
        alive: (N,) bool, false for wood that bears nothing.
    """

    parent: np.ndarray
    steps: np.ndarray
    stem: np.ndarray
    along: np.ndarray
    alive: np.ndarray

    @classmethod
    def of(cls, lines: Sequence[np.ndarray], step: float) -> "Skeleton":
        """Join (n, 3) lines, each to the nearest earlier one, with nodes at most ``step`` apart."""
        lines = [_resampled(line, step) for line in lines]
        counts = np.array([1, *(len(line) - 1 for line in lines)])
        xyz = np.vstack([lines[0][0], *(line[1:] for line in lines)])
        firsts = counts.cumsum()[:-1]
        _, near = KDTree(xyz).query([line[0] for line in lines], min(_CANDIDATE_PARENTS, len(xyz)))
        earlier = near < firsts[:, None]
        parent = np.maximum(np.arange(len(xyz)) - 1, 0)
        parent[firsts] = near[np.arange(len(lines)), earlier.argmax(axis=1)] * earlier.any(axis=1)
        joined = cls(
            parent,
            steps=np.vstack([np.zeros(3), *(np.diff(line, axis=0) for line in lines)]),
            stem=np.repeat([0, *range(len(lines))], counts),
            along=np.concatenate([[0], *(np.arange(1, count + 1) / count for count in counts[1:])]),
            alive=np.ones(len(xyz), bool),
        )
        return joined.without(np.isin(np.arange(len(xyz)), firsts[~earlier.any(axis=1)]))

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def xyz(self) -> np.ndarray:
        """(N, 3) positions."""
        return self.from_foot(self.steps)

    @cached_property
    def lengths(self) -> np.ndarray:
        """(N,) lengths of the steps."""
        return np.linalg.norm(self.steps, axis=1)

    @cached_property
    def carried(self) -> np.ndarray:
        """(N,) length of each node's step and of all that grows from it."""
        total, ancestor = self.lengths, self.parent
        while ancestor.any():
            total, ancestor = total + np.bincount(ancestor, total, len(self)), ancestor[ancestor]
        return np.append(self.lengths.sum(), total[1:])

    @property
    def starts(self) -> np.ndarray:
        """(N,) bool: the first node of each stem but the trunk."""
        return np.asarray(self.stem != self.stem[self.parent])

    def from_foot(self, values: np.ndarray) -> np.ndarray:
        """(N, ...) sums of values along the way from the foot, whose own must be zero."""
        ancestor = self.parent
        while ancestor.any():
            values, ancestor = values + values[ancestor], ancestor[ancestor]
        return values

    def scaled(self, factor: np.ndarray | float) -> "Skeleton":
        return replace(self, steps=self.steps * factor)

    def without(self, cut: np.ndarray) -> "Skeleton":
        """What is left when the (N,) marked nodes fall, with all that they carry."""
        kept = self.from_foot(cut.astype(int)) == 0
        parent = (kept.cumsum() - 1)[self.parent[kept]]
        return Skeleton(parent, self.steps[kept], self.stem[kept], self.along[kept], self.alive[kept])

    def with_stems(self, bases: np.ndarray, steps: np.ndarray, alive: bool = True) -> "Skeleton":
        """This with new stems of (S, n, 3) steps, which grow from (S,) nodes."""
        count, nodes = steps.shape[:2]
        parent = len(self) - 1 + np.arange(count * nodes).reshape(count, nodes)
        parent[:, 0] = bases
        return Skeleton(
            np.append(self.parent, parent),
            np.vstack([self.steps, steps.reshape(-1, 3)]),
            np.append(self.stem, self.stem.max() + 1 + np.arange(count).repeat(nodes)),
            np.append(self.along, np.tile(np.arange(1, nodes + 1) / nodes, count)),
            np.append(self.alive, np.full(count * nodes, alive)),
        )


def _resampled(line: np.ndarray, step: float) -> np.ndarray:
    knots = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
    wanted = np.linspace(0, knots[-1], 2 + int(knots[-1] / step))
    return np.column_stack([np.interp(wanted, knots, column) for column in line.T])
