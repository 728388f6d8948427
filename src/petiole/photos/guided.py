"""The default method: the organ model drafts the leaves, and SAM's masks settle what it doubts.

Both speak about the same thing, whether two places lie on one leaf, so their evidence is added as log odds.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit

from petiole.geometry.graphs import components, group_means, groups, subsample
from petiole.photos.lifting import Sighting, sight
from petiole.photos.masks import SATURATION
from petiole.photos.prompting import FEWEST_NODES, Testimony, question
from petiole.photos.sam import Sam
from petiole.photos.scene import Scene, View
from petiole.photos.sketch import FRUIT, LEAF, STEM, Sketch
from petiole.photos.work import Progress

MOST_VIEWS = 10
DOUBTFUL = 0.02
_SAMPLE = 100_000
_SETTLING = 0.6  # The share of a node's doubt that one look, straight on, removes.
_ENOUGH = 0.01  # A view must show this share of the foliage in doubt.
_ONE_LEAF = 0.75
_SUREST = 0.98  # No link of the model is so sure that masks cannot overrule it.
_SAME, _APART = 1.5, 0.75  # Log odds of a mask. It more often stops short of a leaf's edge than crosses it.
_REACH = 4.0


def guided_leaves(sam: Sam, scene: Scene, device: str, progress: Progress) -> dict[str, np.ndarray]:
    """The (N,) ``classes``, ``leaves``, ``fruits`` and ``confidence`` of the points that are not the pot."""
    sketch = Sketch.of(scene, device)
    return decide(sketch, gather(sam, scene, sketch, progress))


def gather(sam: Sam, scene: Scene, sketch: Sketch, progress: Progress) -> list[Testimony]:
    """Question the view that best shows what is still in doubt, until no view would add much."""
    xyz = scene.cloud.xyz[~scene.pot]
    sample = subsample(len(xyz), _SAMPLE)
    waiting = {view: _sight_nodes(view, xyz[sample], sketch.node[sample]) for view in scene.views}
    leafy = sketch.per_node(sketch.probabilities[:, LEAF]) > 0.5
    leaves = sketch.organs(leafy, sketch.graph.links)
    doubt = _doubt(sketch, leafy, leaves)
    leaves[leafy & (leaves == 0)] = leaves.max() + 1
    heard: list[Testimony] = []
    while waiting and len(heard) < MOST_VIEWS:
        progress("masks", len(heard), MOST_VIEWS)
        gains = {view: (doubt[s.rows] > DOUBTFUL) @ s.confidence for view, s in waiting.items()}
        view = max(gains, key=gains.__getitem__)
        if gains[view] <= _ENOUGH * leafy.sum():
            break
        seen = waiting.pop(view)
        heard.append(question(sam, view, seen, leaves[seen.rows], doubt[seen.rows] > DOUBTFUL))
        doubt[seen.rows] *= 1 - _SETTLING * seen.confidence
        for inside in heard[-1].inside:  # A mask that spans two leaves needs a second opinion.
            held = heard[-1].nodes[inside]
            if np.bincount(leaves[held]).max() < _ONE_LEAF * len(held):
                doubt[held] = doubt[held].clip(min=2 * DOUBTFUL)
    progress("masks", MOST_VIEWS, MOST_VIEWS)
    return heard


def decide(sketch: Sketch, heard: Sequence[Testimony]) -> dict[str, np.ndarray]:
    """The answer for each point, from the model's sketch and what SAM has said. A class of -1 is none."""
    classes = sketch.probabilities.argmax(axis=1)
    leaf, fruit = classes == LEAF, classes == FRUIT
    leafy = sketch.per_node(leaf) > 0
    leaves = sketch.organs(leafy, sketch.graph.links)
    if heard:
        leaves = sketch.organs(leafy, _informed_links(sketch, heard, leaves))
        leaves = _mended(leaves, heard, _are_stalked(sketch, leaves))
    fruits = sketch.organs(sketch.per_node(fruit) > 0, sketch.graph.links)
    leaves = leaf * _spread(sketch, leaves)
    litter = _is_litter(leaves, sketch.colours)
    return {
        "classes": np.where(litter, -1, classes),
        "leaves": leaves * ~litter,
        "fruits": fruit * _spread(sketch, fruits),
        "confidence": sketch.probabilities.max(axis=1) * ~litter,
    }


def _sight_nodes(view: View, xyz: np.ndarray, node: np.ndarray) -> Sighting:
    """The nodes that a view shows, each at the mean place of those of its points that it shows."""
    seen = sight(view, xyz)
    nodes, node = np.unique(node[seen.rows], return_inverse=True)
    means = group_means(np.column_stack([seen.places, seen.confidence]), node)
    return Sighting(nodes, means[:, :2], means[:, 2])


def _doubt(sketch: Sketch, leafy: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """(M,) how far the model's own links speak against the leaf of each node; 1 for foliage in no leaf."""
    inner = leafy[sketch.graph.pairs].all(axis=1)
    ends, links = leaves[sketch.graph.pairs[inner]], sketch.graph.links[inner]
    against = np.where(ends[:, 0] == ends[:, 1], 1 - links, links).repeat(2)
    sums, counts = (np.bincount(ends.ravel(), weights, leaves.max() + 1) for weights in (against, None))
    return np.where(leaves > 0, (sums / np.maximum(counts, 1))[leaves], leafy)


def _are_stalked(sketch: Sketch, leaves: np.ndarray) -> np.ndarray:
    """(L + 1,) bool: the leaves that reach a stem.

    Two such are two leaves, whatever the masks say: SAM misses the edge of a leaf that lies on another.
    """
    neighbours = sketch.graph.pairs[sketch.graph.near]
    on_stem = sketch.per_node(sketch.probabilities[:, STEM])[neighbours] > 0.5
    stalked = np.bincount(leaves[neighbours][on_stem[:, ::-1]], minlength=leaves.max() + 1) > 0
    stalked[0] = False
    return stalked


def _informed_links(sketch: Sketch, heard: Sequence[Testimony], draft: np.ndarray) -> np.ndarray:
    """(P,) links, raised by each view that has a pair in one mask and lowered by each that parts it."""
    odds = logit(sketch.graph.links.clip(1 - _SUREST, _SUREST))
    for testimony in heard:
        column = np.full(len(sketch.graph.nodes), -1)
        column[testimony.nodes] = np.arange(len(testimony.nodes))
        shown = np.flatnonzero((column[sketch.graph.pairs] >= 0).all(axis=1))
        first, second = (testimony.inside[:, ends] for ends in column[sketch.graph.pairs[shown]].T)
        votes = testimony.trust @ (_SAME * (first & second) - _APART * (first ^ second))
        odds[shown] += votes / np.maximum((first | second).sum(axis=0), 1)
    links, ends = expit(odds), draft[sketch.graph.pairs]
    two_leaves = (ends[:, 0] != ends[:, 1]) & _are_stalked(sketch, draft)[ends].all(axis=1)
    return np.where(two_leaves, np.minimum(links, sketch.graph.links), links)


def _mended(leaves: np.ndarray, heard: Sequence[Testimony], stalked: np.ndarray) -> np.ndarray:
    """(M,) leaves, joined where the masks of several views hold both. Links seldom cross a wide hole."""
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
        balance += together - 2 * np.maximum(apart, apart.T)
    np.fill_diagonal(balance, 0)
    loose = np.flatnonzero(
        ~stalked & (balance.max(axis=1) > 1)
    )  # Each joins one other, so it ties no two together.
    joined = components(len(balance), np.stack([loose, balance[loose].argmax(axis=1)]))
    return np.where(leaves > 0, joined[leaves], 0)


def _spread(sketch: Sketch, organs: np.ndarray) -> np.ndarray:
    """(N,) organs of the points, from those of the (M,) nodes. A scrap goes to the nearest within reach."""
    if organs.any():
        gaps, nearest = KDTree(sketch.graph.nodes[organs > 0]).query(sketch.graph.nodes)
        organs = np.where(gaps < _REACH, organs[organs > 0][nearest], 0)
    return np.asarray(organs[sketch.node])


def _is_litter(leaves: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """(N,) bool: the points of grey "leaves" on a plant of vivid ones, which are scraps of wall or table."""
    saturation = cv2.cvtColor(colours[None], cv2.COLOR_RGB2HSV)[0, :, 1]
    litter = np.zeros(len(leaves), bool)
    if leaves.any() and np.median(saturation[leaves > 0]) > 2 * SATURATION:
        for rows in groups(leaves).values():
            litter[rows] = np.quantile(saturation[rows], 0.75) < SATURATION
    return litter
