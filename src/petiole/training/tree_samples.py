"""Training samples of trees, which are so large that a part is cut out before it is changed."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from petiole.core.classes import Role
from petiole.engine.crops import nearest_crop
from petiole.engine.views import with_role
from petiole.models.spec import ModelSpec
from petiole.segmentation.stand import FINEST
from petiole.training.augmentation import rescan
from petiole.training.config import Augmentation
from petiole.training.distortions import warp
from petiole.training.specimen import Specimen

_SPARSEST = 2_000  # Points to which a tree may be thinned, as it is at the far side of a plot.
_SPARSEST_BARE = 20_000  # A sparser crown without leaves would teach that any scatter is wood.
_LARGE = 80_000  # Points. A denser tree is drawn no more often.
_POINTS_A_VOXEL = 2  # A part has this many more points than a crop has voxels, as thinning follows.
_SMALLEST_CROP = 0.2  # Of a whole crop.


def tree_scene(
    trees: list[Specimen], chances: Augmentation, spec: ModelSpec, rng: Generator
) -> tuple[Specimen, float]:
    """A changed part of one of the trees, around the origin, and the voxel to see it at.

    Parts vary in size, as the blocks of a stand do.
    """
    sizes = np.sqrt([min(len(tree), _LARGE) for tree in trees])  # Or a sparse tree would be learned by heart.
    tree = trees[rng.choice(len(trees), p=sizes / sizes.sum())]
    leaf = with_role(spec, Role.LEAF)
    if rng.random() < chances.prune and len(rows := np.flatnonzero(tree.may_be(~leaf))) > 2000:
        bare = tree.take(rows)
        tree = replace(bare, allowed=bare.allowed & ~leaf)
    if rng.random() < chances.thin:
        sparsest = _SPARSEST if tree.may_be(leaf).any() else _SPARSEST_BARE
        share = np.exp(rng.uniform(np.log(min(sparsest / len(tree), 0.7)), 0))
        tree = replace(tree.take(rng.random(len(tree)) < share), spacing=tree.spacing / share**0.4)
    # Half of the crops are centred on wood, which is the rarer class.
    wood = np.flatnonzero(~tree.may_be(leaf))
    seed = rng.choice(wood) if len(wood) and rng.random() < 0.5 else rng.integers(len(tree))
    size = int(spec.geometry.crop * _SMALLEST_CROP ** rng.random())
    part = tree.take(nearest_crop(tree.xyz, tree.xyz[seed], _POINTS_A_VOXEL * size))
    part = replace(part, xyz=part.xyz - tree.xyz[seed])
    if rng.random() < chances.warp:
        part = warp(part, rng, strength=0.5)
    part = rescan(part, chances.model_copy(update={"thin": chances.thin / 3}), rng)
    voxel = max(1 / spec.geometry.leaf_size, FINEST * part.spacing)
    return part, voxel * 2 ** rng.uniform(-0.5, 1.1)
