"""Asking SAM about a cloud: one prompt for each doubtful leaf, in the few views that show those leaves best."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from petiole.geometry.graphs import groups
from petiole.photos.lifting import Sighting, Window, look_up
from petiole.photos.sam import Encoded, Sam
from petiole.photos.scene import View

_ROUNDS = 3
_FEWEST_NODES = 5
_TRUSTED = 0.4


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
        leaves, doubtful: (S,) their leaves so far, and whether those are in doubt.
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
        found, scores = _best_masks(sam, picture, places, prompts)
        inside, trust = np.vstack([inside, found]), np.append(trust, scores)
        open_ &= ~found.any(axis=0)
        open_[prompts] = False
    return Testimony(seen.rows[framed], inside[trust > _TRUSTED], trust[trust > _TRUSTED])


def _middles(places: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """For each of the (S,) leaves that shows enough of itself, the index of the place deepest inside it."""
    middles = []
    for rows in groups(leaves).values():
        if len(rows) >= _FEWEST_NODES:
            low, span = places[rows].min(axis=0), np.ptp(places[rows], axis=0).max() or 1
            own, around = (places[rows] - low) / span, (places[leaves != leaves[rows[0]]] - low) / span
            cover = [np.histogram2d(*p.T[::-1], 24, [[0, 1], [0, 1]])[0] for p in (own, around)]
            depth = gaussian_filter(cover[0] - cover[1], 2.5, mode="constant")
            middles.append(rows[look_up(depth, own).argmax()])
    return np.array(middles, int)


def _best_masks(
    sam: Sam, picture: Encoded, places: np.ndarray, prompts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which of (S, 2) places lie in the best mask of each prompt, (K, S), and the (K,) trust in those."""
    proposals = sam.propose(picture, places[prompts, None])
    trust = proposals.scores * proposals.stability
    best = proposals.logits[np.arange(len(prompts)), trust.argmax(axis=1)]
    at = (places[:, ::-1] * best.shape[1:] - 0.5).T
    return np.array([map_coordinates(m, at, order=1, mode="nearest") > 0 for m in best]), trust.max(axis=1)
