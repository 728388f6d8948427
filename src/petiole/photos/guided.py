"""The default method: the organ model drafts the leaves, and SAM's masks settle what it doubts."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.graphs import group_means, groups, subsample
from petiole.photos.lifting import Sighting, sight
from petiole.photos.masks import SATURATION
from petiole.photos.prompting import FEWEST_NODES, Testimony, question
from petiole.photos.sam import Sam
from petiole.photos.scene import Scene, View
from petiole.photos.sketch import FRUIT, LEAF, Sketch
from petiole.photos.verdicts import in_doubt, leaves_by_masks, sure_pieces
from petiole.photos.work import Progress

MOST_VIEWS = 6
_BYSTANDER = 0.1  # The doubt of the other leaves. SAM does worse on a crop of the doubtful ones alone.
_MOST_ASKED = 14  # Leaves in one view. Most are in two pieces.
_SAMPLE = 100_000
_SETTLING = 0.3  # The share of a node's doubt that one look, straight on, removes.
_REACH = 4.0  # Voxels from a scrap to the organ that takes it.


def guided_leaves(sam: Sam, scene: Scene, device: str, progress: Progress) -> dict[str, np.ndarray]:
    """The (N,) ``classes``, ``leaves``, ``fruits`` and ``confidence`` of the points that are not the pot."""
    sketch = Sketch.of(scene, device)
    return decide(sketch, gather(sam, scene, sketch, progress))


def gather(sam: Sam, scene: Scene, sketch: Sketch, progress: Progress) -> list[Testimony]:
    """Question the view that best shows what is still in doubt, until no view would add much."""
    leafy = _foliage(sketch)
    leaves, doubt, pieces = sketch.organs(leafy), np.zeros(len(leafy)), np.zeros(len(leafy), int)
    if leaves.any():
        doubt[leafy] = in_doubt(sketch.graph.among(leafy), leaves[leafy])
    if not doubt.any():
        return []
    doubt = np.maximum(doubt, _BYSTANDER * (leaves > 0))
    pieces[leafy] = sure_pieces(sketch.graph.among(leafy)) + 1
    xyz = scene.cloud.xyz[~scene.pot]
    sample = subsample(len(xyz), _SAMPLE)
    waiting = {view: _sight_nodes(view, xyz[sample], sketch.node[sample]) for view in scene.views}
    heard: list[Testimony] = []
    while waiting and len(heard) < MOST_VIEWS:
        progress("masks", len(heard), MOST_VIEWS)
        gains = {view: _gains(seen, leaves, doubt) for view, seen in waiting.items()}
        view = max(gains, key=lambda view: gains[view].sum())
        if not gains[view].any():
            break
        seen = waiting.pop(view)
        asked = gains[view][leaves[seen.rows]] > 0
        heard.append(question(sam, view, seen, pieces[seen.rows], asked))
        doubt[seen.rows] *= 1 - _SETTLING * seen.confidence * asked
    progress("masks", MOST_VIEWS, MOST_VIEWS)
    return heard


def decide(sketch: Sketch, heard: Sequence[Testimony]) -> dict[str, np.ndarray]:
    """The answer for each point, from the model's sketch and what SAM has said. A class of -1 is none."""
    classes = sketch.probabilities.argmax(axis=1)
    leaf, fruit = classes == LEAF, classes == FRUIT
    leaves = _leaves(sketch, _foliage(sketch), heard)
    fruits = sketch.organs(sketch.per_node(fruit) > 0)
    leaves = leaf * _spread(sketch, leaves)
    litter = _is_litter(leaves, sketch.colours)
    return {
        "classes": np.where(litter, -1, classes),
        "leaves": leaves * ~litter,
        "fruits": fruit * _spread(sketch, fruits),
        "confidence": sketch.probabilities.max(axis=1) * ~litter,
    }


def _foliage(sketch: Sketch) -> np.ndarray:
    """(M,) bool: the nodes that hold a point of a leaf."""
    return sketch.per_node(sketch.probabilities.argmax(axis=1) == LEAF) > 0


def _leaves(sketch: Sketch, leafy: np.ndarray, heard: Sequence[Testimony]) -> np.ndarray:
    """(M,) leaves, from 1, among the (M,) `leafy` nodes; 0 for scraps and the rest."""
    if not heard or not leafy.any():
        return sketch.organs(leafy)
    leaves, about_foliage = np.zeros(len(leafy), np.int32), [testimony.among(leafy) for testimony in heard]
    leaves[leafy] = leaves_by_masks(sketch.graph.among(leafy), about_foliage)
    return leaves


def _sight_nodes(view: View, xyz: np.ndarray, node: np.ndarray) -> Sighting:
    """The nodes that a view shows, each at the mean place of those of its points that it shows."""
    seen = sight(view, xyz)
    nodes, node = np.unique(node[seen.rows], return_inverse=True)
    means = group_means(np.column_stack([seen.places, seen.confidence]), node)
    return Sighting(nodes, means[:, :2], means[:, 2])


def _gains(seen: Sighting, leaves: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """(L + 1,) how much doubt a view shows of each leaf; 0 for all but those most worth asking about."""
    shown, count = leaves[seen.rows], leaves.max() + 1
    gains = np.bincount(shown, doubt[seen.rows] * seen.confidence, count)
    gains[np.bincount(shown, minlength=count) < 2 * FEWEST_NODES] = 0
    gains[np.argsort(-gains)[_MOST_ASKED:]] = 0
    return gains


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
