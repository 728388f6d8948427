"""Asking SAM about a cloud: one prompt for each doubtful leaf that a view shows."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from petiole.geometry.graphs import groups
from petiole.photos.lifting import Sighting, Window, look_up
from petiole.photos.sam import Proposals, Sam
from petiole.photos.scene import View

_ROUNDS = 2
FEWEST_NODES = 5
_TRUSTED = 0.4
_SOLID = 0.75
_LEAFY = 0.7


@dataclass(frozen=True, eq=False)
class Testimony:
    """What K masks of one view say about the S nodes that it shows.

    Attributes:
        nodes: (S,).
        inside: (K, S) bool.
        trust: (K,) from 0 to 1.
    """

    nodes: np.ndarray
    inside: np.ndarray
    trust: np.ndarray


def question(sam: Sam, view: View, seen: Sighting, leaves: np.ndarray, doubtful: np.ndarray) -> Testimony:
    """Prompt in the middle of each doubtful leaf, and again wherever the masks leave a part of one uncovered.

    Args:
        seen: The S nodes that the view shows.
        leaves, doubtful: (S,) their leaves so far (0 is no foliage), and whether those are in doubt.
    """
    window = Window.around(view, seen.places[doubtful])
    places = window.within(view, seen.places)
    framed = ((places >= 0) & (places < 1)).all(axis=1)
    places, leaves, open_ = places[framed], leaves[framed], doubtful[framed]
    picture = sam.encode(window.cut(view))
    inside, trust = np.zeros((0, len(places)), bool), np.zeros(0)
    for _ in range(_ROUNDS):
        prompts = _middles(places, np.where(open_, leaves, 0))
        if not len(prompts):
            break
        found, scores = _best_masks(sam.propose(picture, places[prompts, None]), places, leaves > 0)
        inside, trust = np.vstack([inside, found]), np.append(trust, scores)
        open_ &= ~found.any(axis=0)
        open_[prompts] = False
    return Testimony(seen.rows[framed], inside[trust > 0], trust[trust > 0])


def _middles(places: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """For each of the (S,) leaves that shows enough of itself, the index of the place deepest inside it."""
    middles = []
    for rows in groups(leaves).values():
        if len(rows) >= FEWEST_NODES:
            low, span = places[rows].min(axis=0), np.ptp(places[rows], axis=0).max() or 1
            own, around = (places[rows] - low) / span, (places[leaves != leaves[rows[0]]] - low) / span
            cover = [np.histogramdd(p[:, ::-1], 24, [(0, 1), (0, 1)])[0] for p in (own, around)]
            depth = gaussian_filter(cover[0] - cover[1], 2.5, mode="constant")
            middles.append(rows[look_up(depth, own).argmax()])
    return np.array(middles, int)


def _best_masks(proposals: Proposals, places: np.ndarray, leafy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of (S, 2) places lie in the best mask of each of K prompts, (K, S), and the (K,) trust in those.

    SAM is often surest of a whole shoot. Such a mask is branched, or holds much that is no foliage.
    """
    at = (places[:, ::-1] * proposals.logits.shape[2:] - 0.5).T
    inside, trust = np.zeros((len(proposals.scores), len(places)), bool), np.zeros(len(proposals.scores))
    for (prompt, choice), score in np.ndenumerate(proposals.scores * proposals.stability):
        logits = proposals.logits[prompt, choice]
        if score > max(trust[prompt], _TRUSTED) and _solidity(logits) > _SOLID:
            held = map_coordinates(logits, at, order=1, mode="nearest") > 0
            if leafy[held].sum() > _LEAFY * held.sum():
                inside[prompt], trust[prompt] = held, score
    return inside, trust


def _solidity(logits: np.ndarray) -> float:
    """A mask's share of its convex hull. Unlike the paper's circle, this suits a long leaf."""
    mask = (cv2.resize(logits, None, None, 2, 2) > 0).astype(np.uint8)
    if not mask.any():
        return 0.0
    hull = cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(cv2.findNonZero(mask)), 1)
    return float(mask.sum() / hull.sum())
