"""What masks may change in the organ model's leaves: they part one or join two, and only if views agree."""

from collections.abc import Sequence

import numpy as np

from petiole.geometry.graphs import components, groups
from petiole.photos.prompting import FEWEST_NODES, Testimony, is_cut
from petiole.segmentation.instances import Graph

_AGREED = 1.0  # Of trust, summed over views. One view alone never has so much.
_SAME_CUT = 0.6  # How closely another mask must follow a cut, from 0 to 1.
_SEAMLESS = 0.95  # The model's mean link across a cut above which it is a fold, a vein or a shadow.
_SMOOTHING_ROUNDS = 20


def parted(leaves: np.ndarray, heard: Sequence[Testimony], graph: Graph) -> np.ndarray:
    """(M,) leaves, cut where the masks of several views have an edge and the model's links allow one."""
    leaves, waiting = leaves.copy(), list(groups(leaves).values())
    while waiting:
        rows = waiting.pop()
        sides = _agreed_sides([(testimony.sides(rows), testimony.trust) for testimony in heard])
        if sides is None:
            continue
        own = graph.among(np.isin(np.arange(len(leaves)), rows))
        inside = _smoothed(sides, own) > 0
        across = own.near & (inside[own.pairs[:, 0]] != inside[own.pairs[:, 1]])
        has_seam = own.links[across].sum() <= _SEAMLESS * across.sum()
        if is_cut(inside - 0.5) and has_seam:
            leaves[rows[inside]] = leaves.max() + 1
            waiting += [rows[inside], rows[~inside]]
    return leaves


def joined(leaves: np.ndarray, heard: Sequence[Testimony], at_stem: np.ndarray) -> np.ndarray:
    """(M,) leaves, joined where the masks of several views hold both.

    Args:
        at_stem: (M,) bool. Two leaves with stalks stay two: SAM misses the edge of one that lies on another.
    """
    balance = np.zeros((leaves.max() + 1,) * 2)
    for testimony in heard:
        members = leaves[testimony.nodes]
        sizes = np.bincount(members, minlength=len(balance))
        shown = (sizes >= FEWEST_NODES) & (np.arange(len(sizes)) > 0)
        together, apart = np.zeros((2, *balance.shape))
        for inside, trust in zip(testimony.inside, testimony.trust, strict=True):
            counts = np.bincount(members[inside], minlength=len(sizes))
            held, left = shown & (counts > 0.5 * sizes), shown & (counts < 0.2 * sizes)
            for table, others in ((together, held), (apart, left)):
                table[np.ix_(held, others)] = table[np.ix_(held, others)].clip(min=trust)
        apart = np.maximum(apart, apart.T)
        balance += np.where(together > apart, together, -2 * apart)  # A view's surest mask speaks for it.
    np.fill_diagonal(balance, 0)
    stalked = np.bincount(leaves, at_stem) > 0
    loose = np.flatnonzero(~stalked & (balance.max(axis=1) > _AGREED))
    partners = balance[loose].argmax(axis=1)  # One each, so that none ties two stalked leaves together.
    return np.where(leaves > 0, components(len(balance), np.stack([loose, partners]))[leaves], 0)


def _agreed_sides(views: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray | None:
    """(R,) votes for the two sides of the cut through a leaf that most views show; None if too few show any.

    Args:
        views: For each, its masks' (K, R) `Testimony.sides` and (K,) trust.
    """
    sides, trust = (np.concatenate(column) for column in zip(*views, strict=True))
    view = np.repeat(np.arange(len(views)), [len(masks) for masks, _ in views])
    cuts = is_cut(sides)
    if not cuts.any():
        return None
    sides, trust, view = sides[cuts], trust[cuts], view[cuts]
    # From -1 to 1: a mask's mean side within another, against that outside it. At -1 it holds the other part.
    halves = sides.clip(min=0), (-sides).clip(min=0)
    within, outside = (half @ sides.T / (half @ np.abs(sides).T).clip(FEWEST_NODES) for half in halves)
    likeness = (within - outside) / 2
    weights = np.where(np.abs(likeness) > _SAME_CUT, likeness * trust, 0)
    support = sum(np.abs(weights[:, view == number]).max(axis=1) for number in np.unique(view))
    support *= weights.min(axis=1) < 0  # A part that no mask holds is only in shade.
    best = np.argmax(support)
    return weights[best] @ sides if np.max(support) > _AGREED else None


def _smoothed(votes: np.ndarray, graph: Graph) -> np.ndarray:
    """(R,) votes spread along the links, so that hidden nodes go with those that they are tied to."""
    pairs, links = graph.pairs[graph.near], graph.links[graph.near] ** 4  # Only sure links carry far.
    ends, others, links = pairs.ravel(), pairs[:, ::-1].ravel(), links.repeat(2)
    weight, spread = np.abs(votes) + np.bincount(ends, links, len(votes)) + 1e-9, np.sign(votes)
    for _ in range(_SMOOTHING_ROUNDS):
        spread = (votes + np.bincount(ends, links * spread[others], len(votes))) / weight
    return np.asarray(spread)
