"""Parts of a plant that pass for soil: a rough leaf, or a large fruit seen from close by."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from petiole.core.classes import Role, role_of
from petiole.geometry.graphs import group_means

_PLAIN = 0.9  # A probability that a rough leaf does not reach.
_FEW = 0.02  # Of true soil, a larger share than this is plain.
_SMALL = 0.15  # A larger share of the sites is soil, however weakly.
_POTTED = 0.15  # An island with a larger share of plain soil has a pot.


def without_false_soil(probabilities: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """(S, K) probabilities of the classes, with soil ruled out if there is little of it and none is plain.

    A rough leaf can look like soil, but never plainly so. Where a scan has soil, most of it is plain.
    """
    is_soil = np.array([role_of(name) is Role.GROUND for name in classes])
    soil = probabilities[is_soil[probabilities.argmax(axis=1)]].max(axis=1)
    if not 0 < len(soil) < _SMALL * len(probabilities) or np.mean(soil > _PLAIN) > _FEW:
        return probabilities
    return _ruled_out(probabilities, is_soil)


def without_soil_on_islands(
    probabilities: np.ndarray, close: np.ndarray, islands: np.ndarray, is_soil: np.ndarray
) -> np.ndarray:
    """(S, K) probabilities, with only plain soil left on those of the (S,) `islands` that are mostly plant.

    Seen from above, a crown floats over the bench, and its side that is nearest to the rig is taken for it.

    Args:
        close: (S, K) the probabilities of the close views alone, which say what is plain.
    """
    soil, is_plain = probabilities[:, is_soil].sum(axis=1), close[:, is_soil].sum(axis=1) > _PLAIN
    cues = np.column_stack([logit(soil.clip(1e-4, 1 - 1e-4)), is_plain])
    island = np.unique(islands, return_inverse=True)[1]
    log_odds, plain_share = group_means(cues, island).T
    is_false = ((log_odds < 0) & (plain_share < _POTTED))[island] & (islands > 0) & (soil > 0.5) & ~is_plain
    mended, doubt = probabilities.copy(), expit(log_odds)[island[is_false], None]
    as_plant = _ruled_out(probabilities[is_false], is_soil)
    mended[is_false] = (1 - doubt) * as_plant + doubt * is_soil / is_soil.sum()
    return mended


def _ruled_out(probabilities: np.ndarray, is_soil: np.ndarray) -> np.ndarray:
    others = np.where(is_soil, 0, probabilities + 1e-9)
    return np.asarray(others / others.sum(axis=1, keepdims=True))


def with_large_fruit(close: np.ndarray, afar: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """(S, K) probabilities from `close` by, with soil turned to fruit where that is plain from `afar`.

    A fruit that is far larger than the leaves fills a close view, and looks like the wall of a pot.
    """
    roles = [role_of(name) for name in classes]
    if not {Role.GROUND, Role.ORGAN} <= set(roles):
        return close
    soil, fruit = roles.index(Role.GROUND), roles.index(Role.ORGAN)
    moved, mended = close[:, soil] * (afar[:, fruit] > _PLAIN), close.copy()
    mended[:, soil] -= moved
    mended[:, fruit] += moved
    return mended
