"""Small inputs that the few-shot and Utonia tests share."""

import numpy as np
from networks import random_package

from petiole.core.classes import make_classes
from petiole.core.cloud import Cloud
from petiole.models.spec import Architecture

TINY_UTONIA = {
    "in_channels": 9,
    "order": ("z", "hilbert-trans", "z-trans", "hilbert"),
    "stride": (2,),
    "enc_depths": (2, 1),
    "enc_channels": (24, 36),
    "enc_num_head": (2, 2),
    "enc_patch_size": (64, 64),
    "mlp_ratio": 2,
    "rope_base": 10,
}


def tiny_checkpoint(seed=0):
    """Random weights in the layout of Utonia's released file."""
    import torch

    from petiole.nets.utonia import Utonia, UtoniaConfig

    torch.manual_seed(seed)
    return {"config": dict(TINY_UTONIA), "state_dict": Utonia(UtoniaConfig(**TINY_UTONIA)).state_dict()}


def tiny_package(crop=16_000, channels=("xyz",)):
    """A small network with random weights. Its features still tell a rod from a sheet."""
    architecture = Architecture(widths=(24, 16), blocks=(1, 0), decoder_blocks=(0,))
    # It knows no ground: a random network would find some anywhere.
    classes = make_classes({1: "flower", 2: "stem", 3: "leaf", 4: "fruit"})
    names = tuple(label.name for label in classes)
    return random_package(
        crop,
        architecture=architecture,
        channels=channels,
        classes=classes,
        network_classes=names,
        taught=("up",),
    )


def lollipop(seed=0, points=1500, field="true_class"):
    """A rod (2), a disc beside it (3) and a solid cube on top (4), with seeded noise."""
    rng = np.random.default_rng(seed)
    labels = rng.choice([2, 3, 4], points, p=[0.2, 0.6, 0.2])
    u, angle = rng.random(points), rng.uniform(0, 2 * np.pi, points)
    rod = np.outer(2 * u, [0, 0, 1])
    disc = 0.6 * np.sqrt(u)[:, None] * np.column_stack([np.cos(angle), np.sin(angle), 0 * u]) + [0.6, 0, 1]
    cube = rng.uniform(-0.15, 0.15, (points, 3)) + np.array([0, 0, 2.15])
    xyz = np.choose(labels[:, None] - 2, [rod, disc, cube]) + rng.normal(0, 0.002, (points, 3))
    return Cloud(xyz, {field: labels})
