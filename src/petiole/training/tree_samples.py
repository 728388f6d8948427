"""Training samples of trees. They stay upright, and are cut out before they are changed, as trees are large."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from petiole.geometry.crops import nearest_crop
from petiole.geometry.voxels import point_spacing
from petiole.models.spec import ModelSpec
from petiole.training.augmentation import rescan, warp
from petiole.training.config import Augmentation
from petiole.training.specimen import Specimen
from petiole.trees.stand import FINEST

_SPARSEST = 10_000
_POINTS_A_VOXEL = 4


def tree_scene(
    tree: Specimen, chances: Augmentation, spec: ModelSpec, rng: Generator
) -> tuple[Specimen, float]:
    """A changed part of a tree, a little larger than a crop, and the voxel to see it at."""
    leaf = np.array(spec.network_classes) == "leaf"
    if rng.random() < chances.prune and len(bare := tree.take(tree.allowed[:, ~leaf].any(axis=1))) > 2000:
        tree = replace(bare, allowed=bare.allowed & ~leaf)
    if rng.random() < chances.thin:
        share = np.exp(rng.uniform(np.log(min(_SPARSEST / len(tree), 0.7)), 0))
        tree = tree.take(rng.random(len(tree)) < share)
    # Half of the crops are centred on wood, which is the rarer class.
    wood = np.flatnonzero(~tree.allowed[:, leaf].any(axis=1))
    seed = rng.choice(wood) if len(wood) and rng.random() < 0.5 else rng.integers(len(tree))
    part = tree.take(nearest_crop(tree.xyz, tree.xyz[seed], _POINTS_A_VOXEL * spec.geometry.crop))
    part = replace(part, xyz=part.xyz - tree.xyz[seed], spacing=point_spacing(part.xyz))
    if rng.random() < chances.warp:
        part = warp(part, rng, strength=0.5)
    part = rescan(part, chances.model_copy(update={"thin": chances.thin / 3}), rng)
    voxel = max(1 / spec.geometry.leaf_size, FINEST * part.spacing)
    return part, voxel * 2 ** rng.uniform(-0.5, 1.1)
