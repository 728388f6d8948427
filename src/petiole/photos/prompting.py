"""Asking SAM about a cloud: two prompts for each doubtful leaf that a view shows."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from petiole.geometry.graphs import group_means, groups
from petiole.photos.lifting import Sighting, Window, look_up
from petiole.photos.sam import Proposals, Sam
from petiole.photos.scene import View

FEWEST_NODES = 5  # Fewer show too little of a leaf to judge it.
_TRUSTED = 0.4  # A mask's least score times its stability.
_SOLID = 0.75  # The share of its convex hull that a mask of one leaf fills.
_SLIVER = 0.2  # Of a leaf. A mask that leaves out less has only stopped short of its edge or its shaded base.
_OWN = 0.7  # The share of it that lies on the leaf which it speaks about.
_LEAFY = 0.7  # The share of it that is foliage.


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

    def sides(self, nodes: np.ndarray) -> np.ndarray:
        """(K, R) for R nodes: 1 within a mask, -1 outside it, and 0 if it says nothing of the node.

        It says nothing of hidden nodes, nor of any if it lies mostly on others.
        """
        _, asked, shown = np.intersect1d(nodes, self.nodes, assume_unique=True, return_indices=True)
        sides = np.zeros((len(self.trust), len(nodes)), np.float32)
        sides[:, asked] = np.where(self.inside[:, shown], 1, -1)
        is_theirs = (sides > 0).sum(axis=1) > _OWN * self.inside.sum(axis=1)
        return sides * is_theirs[:, None]


def question(sam: Sam, view: View, seen: Sighting, leaves: np.ndarray, asked: np.ndarray) -> Testimony:
    """Prompt in the left and the right half of some leaves, either of which may be a leaf of its own.

    If a mask then holds only a part of one, prompt in the rest.

    Args:
        seen: The S nodes that the view shows.
        leaves, asked: (S,) their leaves so far (0 is no foliage), and whether to ask about those.
    """
    window = Window.around(view, seen.places[asked])
    places = window.within(view, seen.places)
    framed = ((places >= 0) & (places < 1)).all(axis=1)
    places, leaves, asked = places[framed], leaves[framed], asked[framed]
    shown = np.unique(leaves, return_inverse=True)[1]
    is_right = places[:, 0] > group_means(places, shown)[shown, 0]
    picture, nodes = sam.encode(window.cut(view)), seen.rows[framed]
    heard = Testimony(nodes, np.zeros((0, len(nodes)), bool), np.zeros(0))

    def with_masks_of(parts: np.ndarray) -> Testimony:
        prompts = _middles(places, parts)
        if not len(prompts):
            return heard
        inside, trust = _leaf_masks(sam.propose(picture, places[prompts, None]), places, leaves > 0)
        return Testimony(nodes, np.vstack([heard.inside, inside]), np.append(heard.trust, trust))

    heard = with_masks_of(asked * (2 * leaves + is_right))
    return with_masks_of(_remainders(heard, asked * leaves))


def is_cut(sides: np.ndarray) -> np.ndarray:
    """(...) bool for the (..., R) sides of a leaf's nodes: whether each side has enough for a leaf."""
    inside, outside = (sides > 0).sum(axis=-1), (sides < 0).sum(axis=-1)
    return np.asarray(
        np.minimum(inside, outside) > np.maximum(_SLIVER * (inside + outside), 2 * FEWEST_NODES)
    )


def _remainders(heard: Testimony, leaves: np.ndarray) -> np.ndarray:
    """(S,) leaves, where masks cut through them and leave a part out; 0 elsewhere."""
    remainders = np.zeros_like(leaves)
    for leaf, rows in groups(leaves).items():
        sides = heard.sides(heard.nodes[rows])
        cuts = sides[is_cut(sides)]
        if len(cuts) and is_cut(covered := cuts.max(axis=0)):
            remainders[rows[covered < 0]] = leaf
    return remainders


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


def _leaf_masks(proposals: Proposals, places: np.ndarray, leafy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of (S, 2) places lie in each of the K masks that may be one leaf, (K, S), and the (K,) trust.

    SAM is often surest of a whole shoot. Such a mask is branched, or holds much that is no foliage.
    """
    trust = proposals.scores * proposals.stability
    logits, trust = proposals.logits[trust > _TRUSTED], trust[trust > _TRUSTED]
    at = (places[:, ::-1] * logits.shape[1:] - 0.5).T
    inside = np.zeros((len(trust), len(places)), bool)
    for held, mask in zip(inside, logits, strict=True):
        if _solidity(mask) > _SOLID:
            held[:] = map_coordinates(mask, at, order=1, mode="nearest") > 0
    kept = (inside & leafy).sum(axis=1) > _LEAFY * inside.sum(axis=1)
    return inside[kept], trust[kept]


def _solidity(logits: np.ndarray) -> float:
    """A mask's share of its convex hull. Unlike the paper's circle, this suits a long leaf."""
    mask = (cv2.resize(logits, None, None, 2, 2) > 0).astype(np.uint8)
    if not mask.any():
        return 0.0
    hull = cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(cv2.findNonZero(mask)), 1)
    return float(mask.sum() / hull.sum())
