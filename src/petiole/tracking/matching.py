"""Which leaf of one scan is which of the next: try every turn, and refine links and motion alternately."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from petiole.tracking.costs import link_costs, motion_cost
from petiole.tracking.motion import first_guesses, fit_motion
from petiole.tracking.shoot import Shoot

ROUNDS = 6
FIRST_SLACK = 4.0  # A guessed motion is rough, so the first links may cost this much more.


@dataclass(frozen=True, eq=False)
class Match:
    """Links between two shoots.

    Attributes:
        sources: (N,) for each later leaf, the row of the earlier one, or -1 if it is new.
        moved: The earlier leaves, where they should be in the later scan.
        shares: (N,) likelihood of each leaf's source, if all the other links are right.
        stillness: That of the motion.
    """

    sources: np.ndarray
    moved: np.ndarray
    shares: np.ndarray
    cost: float
    stillness: float = 1.0


def match(before: Shoot, after: Shoot, steadiness: float) -> tuple[Match, np.ndarray]:
    """The best match, and how sure each later leaf's source is: (N,) from 0 to 1.

    Where the leaves leave it open, a plant of high `steadiness` is taken not to have been turned.
    """
    if not len(before.leaves) or not len(after.leaves):
        return _no_links(before, after), np.ones(len(after.leaves))
    found = [candidate for pair in _readings_of_up(before, after) for candidate in _search(*pair, steadiness)]
    best = min(found, key=lambda candidate: candidate.cost)
    likelihoods = softmax([-candidate.cost for candidate in found])
    agreement = likelihoods @ np.array([candidate.sources == best.sources for candidate in found])
    return best, np.minimum(agreement, best.shares)


def _no_links(before: Shoot, after: Shoot) -> Match:
    return Match(np.full(len(after.leaves), -1), before.leaves, np.ones(len(after.leaves)), 0.0)


def _readings_of_up(before: Shoot, after: Shoot) -> Iterator[tuple[Shoot, Shoot]]:
    """Where two scans disagree on up, both may be right, or one of them misjudged."""
    yield before, after
    if not np.allclose(before.up, after.up):
        yield before, replace(after, up=before.up)
        yield replace(before, up=after.up), after


def _search(before: Shoot, after: Shoot, steadiness: float) -> Iterator[Match]:
    """Every distinct match met on the way down from each first guess, and the one with no links."""
    yield (unlinked := _no_links(before, after))
    seen = {unlinked.sources.tobytes()}
    for guess in first_guesses(before, after):
        sources = _assign(link_costs(guess, before, after) - FIRST_SLACK)
        for _ in range(ROUNDS):
            if sources.tobytes() in seen:
                break
            seen.add(sources.tobytes())
            new = np.flatnonzero(sources >= 0)
            motion = fit_motion(before, after, sources[new], new)
            costs = link_costs(motion, before, after)
            total = costs[sources[new], new].sum() + motion_cost(motion, before, after, steadiness)
            yield Match(sources, motion.leaves, _shares(sources, costs), total, motion.stillness)
            sources = _assign(costs)


def _assign(costs: np.ndarray) -> np.ndarray:
    """(N,) the row linked to each column, or -1, for the least total of (O, N) costs."""
    rows, columns = linear_sum_assignment(np.minimum(costs, 0))
    sources = np.full(costs.shape[1], -1)
    sources[columns] = np.where(costs[rows, columns] < 0, rows, -1)
    return sources


def _shares(sources: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """(N,) likelihood of each leaf's source, against being new or being an earlier leaf that is left over."""
    leaves = np.arange(len(sources))
    choices = np.vstack([costs, np.zeros(len(leaves))])  # Row -1 is for being new.
    own = choices[sources, leaves]
    choices[sources[sources >= 0]] = np.inf
    choices[sources, leaves] = own
    return np.asarray(softmax(-choices, axis=0)[sources, leaves])
