"""Running a tree model's network over a stand, block by block."""

import numpy as np

from petiole.engine.predictor import Predictor
from petiole.geometry.rotations import turn_about_z
from petiole.geometry.voxels import Voxels, voxelise
from petiole.runtime.threads import in_threads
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
    for rows, seen in in_threads(look, turns):
        probabilities[rows] += seen / stand.views
    return probabilities


def view(xyz: np.ndarray, number: int) -> Voxels:
    """The voxels of (M, 3) points given in voxels. Each view has a grid and a heading of its own."""
    return voxelise(xyz @ (turn_about_z(number * _GOLDEN_ANGLE) / _SCALES[number]), 1.0)


def _seen(predictor: Predictor, xyz: np.ndarray, number: int) -> np.ndarray:
    """(M, K) probabilities in one view: the network's, or those of the head that was fitted on it."""
    voxels = view(xyz, number)
    odds = predictor.classify(voxels.centres)
    if not predictor.head:
        odds = odds * [_WOOD_ODDS if name == "wood" else 1 for name in predictor.spec.network_classes]
    return np.asarray((odds / odds.sum(axis=1, keepdims=True))[voxels.inverse])
