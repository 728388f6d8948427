"""How unlikely a link or a motion is, as a negative log-likelihood. Every length enters as a ratio.

The weights were chosen on the training and validation series of benchmarks/tracking.py. Penalties grow
slowly, because any one leaf may droop or be cut short.
"""

import numpy as np
from scipy.spatial.distance import cdist

from petiole.tracking.motion import Motion
from petiole.tracking.shoot import BASE, CENTRE, TIP, Shoot


def link_costs(old: np.ndarray, after: Shoot) -> np.ndarray:
    """(O, N) cost of linking each moved `old` leaf to each new one, less that of leaving both unlinked."""
    new = after.leaves
    born = 6.0 * _relative_size(new)  # Leaves are born small.
    lost = np.where(old["missed"], -1.0, 2.0 * _relative_size(old))
    return _place_costs(old, after) + _shape_costs(old, new) - 6.0 - born - lost[:, None]


def motion_cost(motion: Motion, before: Shoot, after: Shoot) -> float:
    """The cost of leaning, of moving the foot, and of turning at all. It settles what the leaves cannot."""
    lean = 1 - motion.rotation @ before.up @ after.up
    angle = np.arccos(np.clip((np.trace(motion.rotation) - 1) / 2, -1, 1))
    turn = 1 - np.exp(-((angle / 0.7) ** 2))
    return float(1.5 * lean + 1.7 * _penalty(np.linalg.norm(motion.foot) / after.radius, 0.3) + 1.5 * turn)


def _place_costs(old: np.ndarray, after: Shoot) -> np.ndarray:
    """(O, N) for lying elsewhere, and for pointing or facing another way."""
    new = after.leaves
    size = np.sqrt(np.outer(_size(old), _size(new)))
    base, centre = (cdist(old["marks"][:, mark], new["marks"][:, mark]) for mark in (BASE, CENTRE))
    was, now = _heading(old, after.up), _heading(new, after.up)
    swing = np.outer(np.linalg.norm(was, axis=1), np.linalg.norm(now, axis=1)) - was @ now.T
    twist = 1 - np.abs(old["normal"] @ new["normal"].T)
    return np.asarray(
        1.0 * _penalty(base / size, 2) + 0.4 * _penalty(centre / size, 2) + 4.3 * swing + 1.7 * twist
    )


def _shape_costs(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(O, N) for shrinking or leaping in size, and for changing in outline or in curve."""
    longer, wider = np.log(new["spread"].T[:, None, :] / old["spread"].T[:, :, None])
    growth = (longer + wider) / 2
    shrinking = 2.6 * _penalty(np.minimum(growth, 0), 0.1) + 1.9 * _penalty(np.minimum(longer, 0), 0.1)
    outline = _penalty(longer - wider, 0.05) * _relative_size(old)[:, None] ** 2  # Young leaves unfold.
    curve = _penalty(cdist(_arch(old), _arch(new)), 0.3)
    return np.asarray(shrinking + 0.2 * np.maximum(growth, 0) ** 2 + 0.6 * outline + 1.1 * curve)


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
