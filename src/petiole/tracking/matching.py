"""Which leaf of one scan is which of the next: try every turn, and refine links and motion alternately.

A leaf is compared only with its nearest few, so the time grows in step with the number of leaves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from petiole.tracking.assignment import assign, near_pairs
from petiole.tracking.costs import WEIGHTS, Weights, weighed
from petiole.tracking.cues import link_cues, motion_cues
from petiole.tracking.motion import Motion, first_guesses, fit_motion
from petiole.tracking.shoot import CENTRE, Shoot

ROUNDS = 6  # At most. The search ends once no reading is new.
CANDIDATES = 12  # Earlier leaves that each later one is compared with.
FIRST_SLACK = 4.0  # A guessed motion is rough, so the first links may cost this much more.
TEMPERATURE = 2.0  # The costs take a plant's leaves to be independent, and so are too sure of one reading.
LEAST_CHANCE = 0.2  # A link that is less likely than this is not worth making.
BEAM = 12  # The readings that are refined further after each round.


@dataclass(frozen=True, eq=False)
class Match:
    """Links between two shoots.

    Attributes:
        sources: (N,) for each later leaf, the row of the earlier one, or -1 if it is new.
        moved: The earlier leaves, where they should be in the later scan.
        shares: (N,) likelihood of each leaf's source, if all the other links are right.
        cost: Against that of no links at all. From `match`, it is the least of any reading.
        stillness: That of the motion.
    """

    sources: np.ndarray
    moved: np.ndarray
    shares: np.ndarray
    cost: float
    stillness: float = 1.0


@dataclass(frozen=True, eq=False)
class _Pairs:
    """The (P,) rows of earlier and of later leaves that may be one, and the (P,) costs of their links."""

    old: np.ndarray
    new: np.ndarray
    costs: np.ndarray


def match(
    before: Shoot, after: Shoot, steadiness: float, weights: Weights = WEIGHTS
) -> tuple[Match, np.ndarray]:
    """The match that is likely to have most links right, and how sure each source is: (N,) from 0 to 1.

    Where the leaves leave it open, a plant of high `steadiness` is taken not to have been turned.
    """
    if not len(before.leaves) or not len(after.leaves):
        return _no_links(before, after), np.ones(len(after.leaves))
    pairs = _readings_of_up(before, after)
    found = [candidate for pair in pairs for candidate in search(*pair, steadiness, weights)]
    costs = np.array([candidate.cost for candidate in found])
    sources = np.array([candidate.sources for candidate in found])
    shared_links = ((sources[:, None] == sources) & (sources >= 0)).sum(axis=2)
    likely_right = shared_links @ softmax(-costs / TEMPERATURE)
    best = found[np.argmax(likely_right - LEAST_CHANCE * (sources >= 0).sum(axis=1))]
    agreement = softmax(-costs) @ (sources == best.sources)
    return replace(best, cost=costs.min()), np.minimum(agreement, best.shares)


def search(before: Shoot, after: Shoot, steadiness: float, weights: Weights) -> Iterator[Match]:
    """Every distinct match met on the way down from each first guess, and the one with no links."""
    yield (unlinked := _no_links(before, after))
    seen = {unlinked.sources.tobytes()}
    count = len(after.leaves)
    guessed = _pairs(first_guesses(before, after), [], before, after, weights)
    proposals = [assign(pairs.old, pairs.new, pairs.costs - FIRST_SLACK, count) for pairs in guessed]
    for _ in range(ROUNDS):
        fresh = {key: sources for sources in proposals if (key := sources.tobytes()) not in seen}
        if not fresh:
            return
        seen.update(fresh)
        readings = list(fresh.values())
        motions = [fit_motion(before, after, sources) for sources in readings]
        priced = _pairs(motions, readings, before, after, weights)
        totals = []
        for sources, motion, pairs in zip(readings, motions, priced, strict=True):
            total = pairs.costs[sources[pairs.new] == pairs.old].sum()
            total += weighed(motion_cues(motion, before, after, steadiness), weights)
            totals.append(total)
            yield Match(sources, motion.leaves, _shares(sources, pairs), total, motion.stillness)
        best = (priced[index] for index in np.argsort(totals)[:BEAM])
        proposals = [assign(pairs.old, pairs.new, pairs.costs, count) for pairs in best]


def _no_links(before: Shoot, after: Shoot) -> Match:
    return Match(np.full(len(after.leaves), -1), before.leaves, np.ones(len(after.leaves)), 0.0)


def _readings_of_up(before: Shoot, after: Shoot) -> Iterator[tuple[Shoot, Shoot]]:
    """Where two scans disagree on up, both may be right, or one of them misjudged."""
    yield before, after
    if not np.allclose(before.up, after.up):
        yield before, replace(after, up=before.up)
        yield replace(before, up=after.up), after


def _pairs(
    motions: Sequence[Motion], readings: Sequence[np.ndarray], before: Shoot, after: Shoot, weights: Weights
) -> list[_Pairs]:
    """The candidate links under each motion. They include those of its reading, if it has one."""
    centres = after.leaves["marks"][:, CENTRE]
    rows = [near_pairs(motion.leaves["marks"][:, CENTRE], centres, CANDIDATES) for motion in motions]
    for (old, _), sources in zip(rows, readings, strict=False):
        candidates = old.reshape(len(sources), -1)
        lacking = (sources >= 0) & (candidates != sources[:, None]).all(axis=1)
        candidates[lacking, -1] = sources[lacking]
    # All motions at once, since most plants have so few leaves that NumPy's overhead is the whole cost.
    earlier = np.concatenate(
        [motion.leaves.take(old) for motion, (old, _) in zip(motions, rows, strict=True)]
    )
    later = after.leaves.take(np.concatenate([new for _, new in rows]))
    costs = weighed(link_cues(earlier, later, before, after), weights).reshape(len(motions), -1)
    return [_Pairs(old, new, own) for (old, new), own in zip(rows, costs, strict=True)]


def _shares(sources: np.ndarray, pairs: _Pairs) -> np.ndarray:
    """(N,) likelihood of each leaf's source, against being new or being an earlier leaf that is left over."""
    is_own = sources[pairs.new] == pairs.old
    taken = np.zeros(pairs.old.max() + 2, bool)
    taken[sources] = True
    odds = np.exp(-pairs.costs)
    own = np.bincount(pairs.new, odds * is_own) + (sources < 0)
    return np.asarray(own / (1 + np.bincount(pairs.new, odds * (is_own | ~taken[pairs.old]))))
