"""What an encoder knows of the user's classes before it has seen a label."""

from collections.abc import Sequence

import numpy as np

from petiole.core.classes import Role, role_of
from petiole.nets.numpy_ops import softmax


def prior_of(
    known: Sequence[str], names: Sequence[str], features: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """(C, K) map from (N, C) features, which end in the logits of the `known` classes, to those of `names`.

    A class that the encoder knows keeps its logit. Any other starts as what the encoder takes it for.
    """
    prior = np.zeros((features.shape[1], len(names)), np.float32)
    if not known:
        return prior
    for label, name in enumerate(names):
        same = np.array([_same_class(name, other) for other in known])
        own = features[labels == label, -len(known) :]
        prior[-len(known) :, label] = same / same.sum() if same.any() else softmax(own).mean(axis=0)
    return prior


def lacks_ground(known: Sequence[str], names: Sequence[str], prototypes: np.ndarray) -> bool:
    """Whether the encoder knows ground, and no class of the user's is named or mostly taken for it.

    Args:
        prototypes: (D, K, C) mean features of the classes, which end in the logits of the `known` ones.
    """
    ground = np.array([role_of(name) is Role.GROUND for name in known])
    if not ground.any() or Role.GROUND in map(role_of, names):
        return False
    taken_for = softmax(prototypes.mean(axis=0)[:, -len(known) :])
    return bool((taken_for[:, ground].sum(axis=1) < 0.5).all())


def _same_class(name: str, other: str) -> bool:
    role = role_of(name)
    return name.lower() == other.lower() if role is Role.ORGAN else role is role_of(other)
