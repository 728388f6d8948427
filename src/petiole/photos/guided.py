"""The default method: the organ model drafts the leaves, and SAM's masks settle what it doubts.

Both speak about the same thing, whether two places lie on one leaf, so their evidence is added as log odds.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit

from petiole.geometry.graphs import group_means, subsample
from petiole.photos.lifting import Sighting, sight
from petiole.photos.prompting import Testimony, question
from petiole.photos.sam import Sam
from petiole.photos.scene import View
from petiole.photos.sketch import FRUIT, LEAF, Sketch
from petiole.photos.work import Progress

MOST_VIEWS = 12
DOUBTFUL = 0.02
_SAMPLE = 100_000
_SETTLING = 0.6
_ENOUGH = 0.01
_SUREST = 0.98
_SAME, _APART = 1.5, 0.75
_REACH = 4.0


def guided_leaves(
    sam: Sam, views: Sequence[View], xyz: np.ndarray, device: str, progress: Progress
) -> dict[str, np.ndarray]:
    """The (N,) ``classes``, ``leaves`` and ``confidence`` of a plant's (N, 3) points."""
    sketch = Sketch.of(xyz, device)
    return decide(sketch, gather(sam, views, xyz, sketch, progress))


def gather(
    sam: Sam, views: Sequence[View], xyz: np.ndarray, sketch: Sketch, progress: Progress
) -> list[Testimony]:
    """Question the view that best shows what is still in doubt, until no view would add much."""
    waiting = {view: _sight_nodes(view, xyz, sketch) for view in views}
    leafy = sketch.per_node(sketch.probabilities[:, LEAF]) > 0.5
    leaves = sketch.organs(leafy, sketch.links)
    doubt = _doubt(sketch, leafy, leaves)
    leaves[leafy & (leaves == 0)] = leaves.max() + 1
    heard: list[Testimony] = []
    while waiting and len(heard) < MOST_VIEWS:
        progress("Masks", len(heard), MOST_VIEWS)
        gains = {view: (doubt[s.rows] > DOUBTFUL) @ s.confidence for view, s in waiting.items()}
        view = max(gains, key=gains.__getitem__)
        if gains[view] <= _ENOUGH * leafy.sum():
            break
        seen = waiting.pop(view)
        heard.append(question(sam, view, seen, leaves[seen.rows], doubt[seen.rows] > DOUBTFUL))
        doubt[seen.rows] *= 1 - _SETTLING * seen.confidence
    progress("Masks", MOST_VIEWS, MOST_VIEWS)
    return heard


def decide(sketch: Sketch, heard: Sequence[Testimony]) -> dict[str, np.ndarray]:
    """The answer for each of the (N, 3) points, from the model's sketch and what SAM has said."""
    classes = sketch.probabilities.argmax(axis=1)
    return {
        "classes": classes,
        "leaves": _numbers(sketch, classes == LEAF, _informed_links(sketch, heard)),
        "fruits": _numbers(sketch, classes == FRUIT, sketch.links),
        "confidence": sketch.probabilities.max(axis=1),
    }


def _numbers(sketch: Sketch, members: np.ndarray, links: np.ndarray) -> np.ndarray:
    """(N,) organs of the (N,) members of a class. The points of a scrap go to the nearest organ within reach."""
    organs = sketch.organs(sketch.per_node(members) > 0, links)
    if organs.any():
        gaps, nearest = KDTree(sketch.nodes[organs > 0]).query(sketch.nodes)
        organs = np.where(gaps < _REACH, organs[organs > 0][nearest], 0)
    return np.where(members, organs[sketch.node], 0)


def _informed_links(sketch: Sketch, heard: Sequence[Testimony]) -> np.ndarray:
    """(P,) the model's links, raised by each view that has a pair in one mask and lowered by each that parts it."""
    odds = logit(sketch.links.clip(1 - _SUREST, _SUREST))
    for testimony in heard:
        column = np.full(len(sketch.nodes), -1)
        column[testimony.nodes] = np.arange(len(testimony.nodes))
        shown = np.flatnonzero((column[sketch.pairs] >= 0).all(axis=1))
        first, second = (testimony.inside[:, ends] for ends in column[sketch.pairs[shown]].T)
        votes = testimony.trust @ (_SAME * (first & second) - _APART * (first ^ second))
        odds[shown] += votes / np.maximum((first | second).sum(axis=0), 1)
    return np.asarray(expit(odds))


def _doubt(sketch: Sketch, leafy: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """(M,) how far the model's own links speak against the leaf of each node; 1 for foliage in no leaf."""
    inner = leafy[sketch.pairs].all(axis=1)
    ends, links = leaves[sketch.pairs[inner]], sketch.links[inner]
    against = np.where(ends[:, 0] == ends[:, 1], 1 - links, links).repeat(2)
    sums, counts = (np.bincount(ends.ravel(), weights, leaves.max() + 1) for weights in (against, None))
    return np.where(leaves > 0, (sums / np.maximum(counts, 1))[leaves], leafy)


def _sight_nodes(view: View, xyz: np.ndarray, sketch: Sketch) -> Sighting:
    """The nodes that a view shows, each at the mean place of those of its points that it shows."""
    sample = subsample(len(xyz), _SAMPLE)
    seen = sight(view, xyz[sample])
    nodes, node = np.unique(sketch.node[sample[seen.rows]], return_inverse=True)
    means = group_means(np.column_stack([seen.places, seen.confidence]), node)
    return Sighting(nodes, means[:, :2], means[:, 2])
