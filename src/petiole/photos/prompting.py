"""Asking SAM about a cloud: a prompt in each piece of the doubtful leaves that a view shows."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from petiole.geometry.graphs import groups
from petiole.photos.lifting import Sighting, Window, look_up
from petiole.photos.sam import Proposals, Sam
from petiole.photos.scene import View

FEWEST_NODES = 5  # Fewer show too little of a leaf to judge it.
_MOST_PROMPTS = 28  # In one view. They then cost as much as its encoding.
_TRUSTED = 0.4  # A mask's least score times its stability.
_SOLID = 0.75  # The share of its convex hull that a mask of one leaf fills.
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

    def among(self, members: np.ndarray) -> "Testimony":
        """With the nodes under an (M,) mask numbered from 0, and all others by the next number."""
        numbers = np.where(members, np.cumsum(members) - 1, members.sum())
        return replace(self, nodes=numbers[self.nodes])


def question(sam: Sam, view: View, seen: Sighting, pieces: np.ndarray, asked: np.ndarray) -> Testimony:
    """Prompt in the largest pieces that are asked about, each of which may be a leaf of its own.

    Args:
        seen: The S nodes that the view shows.
        pieces, asked: (S,) their pieces of foliage (0 is none), and whether to ask about those.
    """
    window = Window.around(view, seen.places[asked])
    places = window.within(view, seen.places)
    framed = ((places >= 0) & (places < 1)).all(axis=1)
    places, pieces, asked = places[framed], pieces[framed], asked[framed]
    largest = np.argsort(-np.bincount(pieces, asked))[:_MOST_PROMPTS]
    prompts = _middles(places, pieces * (asked & np.isin(pieces, largest)))
    if not len(prompts):
        return Testimony(seen.rows, np.zeros((0, len(seen.rows)), bool), np.zeros(0))
    proposals = sam.propose(sam.encode(window.cut(view)), places[prompts, None])
    return Testimony(seen.rows[framed], *_leaf_masks(proposals, places, pieces > 0))


def _middles(places: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """For each of the (S,) leaves that shows enough of itself, the index of the place deepest inside it."""
    middles = []
    for rows in groups(leaves).values():
        if len(rows) >= 2 * FEWEST_NODES:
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
