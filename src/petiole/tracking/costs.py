"""How unlikely a link or a motion is, as a negative log-likelihood. Every length enters as a ratio.

The weights are rounded from a fit to the true links of the training and validation series, also with leaves
and days left out, and of simulated seedlings. Penalties grow slowly, because any one leaf may droop or be
cut short.
"""

import numpy as np
from scipy.spatial.distance import cdist

from petiole.tracking.motion import Motion
from petiole.tracking.shoot import BASE, CENTRE, TIP, Shoot


def link_costs(motion: Motion, before: Shoot, after: Shoot) -> np.ndarray:
    """(O, N) cost of linking each earlier leaf, moved, to each later one, less that of leaving both alone."""
    old, new = motion.leaves, after.leaves
    born = 7.2 * _relative_size(new)  # Leaves are born small.
    lost = np.where(old["missed"], -3.0, 1.6 * _relative_size(old))
    changes = _place_costs(old, after) + _rise_costs(before, after) + _shape_costs(old, new)
    return np.asarray(changes + _growth_costs(old, new) - 6.5 - born - lost[:, None])


def motion_cost(motion: Motion, before: Shoot, after: Shoot, steadiness: float) -> float:
    """The cost of leaning, of lifting the foot, and of turning a pot whose `steadiness` is from 0 to 1."""
    lean = 1 - motion.rotation @ before.up @ after.up
    turn = steadiness * (1 - motion.stillness)
    return float(1.4 * lean + 0.9 * _penalty(motion.foot @ after.up / after.radius, 0.1) + 3.6 * turn)


def _place_costs(old: np.ndarray, after: Shoot) -> np.ndarray:
    """(O, N) for lying elsewhere, and for pointing or facing another way."""
    new = after.leaves
    away = cdist(old["marks"][:, CENTRE], new["marks"][:, CENTRE]) / np.sqrt(np.outer(_size(old), _size(new)))
    was, now = _heading(old, after.up), _heading(new, after.up)
    swing = np.outer(np.linalg.norm(was, axis=1), np.linalg.norm(now, axis=1)) - was @ now.T
    twist = 1 - np.abs(old["normal"] @ new["normal"].T)
    return np.asarray(
        1.2 * _penalty(away, 2) + 1.5 * swing + 0.8 * _penalty(cdist(was, now), 0.2) + 1.6 * twist
    )


def _rise_costs(before: Shoot, after: Shoot) -> np.ndarray:
    """(O, N) for climbing the stem. On a spiral, each leaf comes to look like the one below it did."""
    was, now = (shoot.leaves["marks"][:, BASE] @ shoot.up for shoot in (before, after))
    return 0.6 * _penalty(np.maximum(now - was[:, None], 0) / after.radius, 0.1)


def _shape_costs(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(O, N) for changing in outline or in curve."""
    longer, wider = _stretch(old, new)
    outline = _penalty(longer - wider, 0.05) * _relative_size(old)[:, None] ** 2  # Young leaves unfold.
    return np.asarray(0.6 * outline + 1.0 * _penalty(cdist(_arch(old), _arch(new)), 0.3))


def _growth_costs(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(O, N) for shrinking, less a reward for a small leaf that grows."""
    longer, wider = _stretch(old, new)
    growth = (longer + wider) / 2
    shrinking = _penalty(np.minimum(growth, 0), 0.1) + _penalty(np.minimum(longer, 0), 0.1)
    return np.asarray(1.9 * shrinking - 6.7 * np.clip(growth, 0, 0.3) * (1 - _relative_size(old))[:, None])


def _stretch(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(2, O, N) logarithms of the ratios of length and of width."""
    return np.asarray(np.log(new["spread"].T[:, None, :] / old["spread"].T[:, :, None]))


def _penalty(value: np.ndarray | np.floating, scale: float) -> np.ndarray:
    return np.asarray(np.log1p((value / scale) ** 2))


def _size(leaves: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(leaves["spread"].prod(axis=1)))


def _relative_size(leaves: np.ndarray) -> np.ndarray:
    size = _size(leaves)
    return np.asarray(size / size.max())


def _heading(leaves: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(L, 3) level part of the unit vector from base to tip. An upright leaf has no heading."""
    along = leaves["marks"][:, TIP] - leaves["marks"][:, BASE]
    along /= np.maximum(np.linalg.norm(along, axis=1), leaves["spread"][:, 0])[:, None]
    return np.asarray(along - np.outer(along @ up, up))


def _arch(leaves: np.ndarray) -> np.ndarray:
    """(L, 3) offset of the centre from midway between base and tip, relative to the blade's length."""
    marks = leaves["marks"]
    return np.asarray((marks[:, CENTRE] - (marks[:, BASE] + marks[:, TIP]) / 2) / leaves["spread"][:, :1])
