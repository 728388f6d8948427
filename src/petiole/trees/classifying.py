"""Running a tree model's network over a stand, block by block."""

import numpy as np

from petiole.engine.predictor import Predictor, side_by_side
from petiole.geometry.rotations import turn_about_z
from petiole.geometry.voxels import voxelise
from petiole.nets.heads import point_features
from petiole.nets.inputs import Pyramid
from petiole.nets.pointnext import Outputs
from petiole.trees.blocks import Block, blocks
from petiole.trees.stand import Stand

_SCALES = (1.0, 0.7, 0.85, 0.6, 1.1, 1.25)
_WOOD_ODDS = 1.5  # Wood is the rarer class, so a missed twig costs its IoU more than a wrong leaf does.
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def class_probabilities(
    predictor: Predictor, xyz: np.ndarray, stand: Stand, core: np.ndarray | None = None
) -> np.ndarray:
    """(N, K) probabilities of the model's learnt classes, for (N, 3) upright points without ground.

    Points outside the (N,) `core` mask are context, and may be left at zero.
    """
    xyz = (xyz - stand.origin) / stand.voxel
    probabilities = np.zeros((len(xyz), len(predictor.spec.learnt_classes)), np.float32)

    def look(turn: tuple[Block, int]) -> tuple[np.ndarray, np.ndarray]:
        block, number = turn
        return block.rows[block.inner], _seen(predictor, xyz.take(block.rows, axis=0), number)[block.inner]

    turns = ((block, number) for block in blocks(xyz, core) for number in range(stand.views))
    for rows, seen in side_by_side(look, turns):
        probabilities[rows] += seen / stand.views
    return probabilities


def view(predictor: Predictor, xyz: np.ndarray, number: int) -> tuple[np.ndarray, Pyramid, Outputs]:
    """The (M,) voxel of each of (M, 3) points given in voxels, and the network's input and outputs.

    Each view has a grid and a heading of its own.
    """
    voxels = voxelise(xyz @ (turn_about_z(number * _GOLDEN_ANGLE) / _SCALES[number]), 1.0)
    return voxels.inverse, *predictor.run(voxels.centres)


def _seen(predictor: Predictor, xyz: np.ndarray, number: int) -> np.ndarray:
    """(M, K) probabilities in one view: the network's, or those of the head that was fitted on it."""
    voxels, pyramid, outputs = view(predictor, xyz, number)
    if predictor.head:
        logits = predictor.head(point_features(pyramid, outputs))
    else:
        favour = [np.log(_WOOD_ODDS) * (name == "wood") for name in predictor.spec.network_classes]
        logits = outputs.logits + outputs.logits.new_tensor(favour)
    return np.asarray(logits.softmax(dim=1).cpu().numpy()[voxels])
