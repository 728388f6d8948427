"""How a plant moved between two scans: turned, shifted, leant and grown as a whole, and bent in its parts."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from petiole.tracking.shoot import BASE, TIP, Shoot

TURNS = 18  # A guess is then within ten degrees, from where refining finds the rest.
MARK_WEIGHTS = np.array([1.0, 0.6, 0.3])  # A blade's base moves least and its tip most.
UPRIGHTNESS = 0.3  # How strongly up is held to up, against the leaves' pull.
OUTLIER = 0.2  # In plant radii, the distance at which a mark counts half.
NEIGHBOURHOOD = 0.5  # In plant radii, the distance over which leaves move together.
NEIGHBOURS = 12  # More would lie beyond the neighbourhood.
STIFFNESS = 0.5  # The weight, in neighbours, of staying put.


@dataclass(frozen=True, eq=False)
class Motion:
    """A (3, 3) rotation, the (3,) place where the foot lands, and the earlier scan's leaves, moved."""

    rotation: np.ndarray
    foot: np.ndarray
    leaves: np.ndarray

    @property
    def stillness(self) -> float:
        """1 if the plant was not turned, falling to 0 at about a quarter turn."""
        angle = np.arccos(np.clip((np.trace(self.rotation) - 1) / 2, -1, 1))
        return float(np.exp(-((angle / 0.7) ** 2)))


def first_guesses(before: Shoot, after: Shoot) -> list[Motion]:
    """Turns all the way round, each with the feet together and with the crowns together."""
    upright = Rotation.align_vectors(after.up, before.up)[0]
    turns = Rotation.from_rotvec(np.outer(np.arange(TURNS) * 2 * np.pi / TURNS, after.up))
    old, new = (shoot.leaves["marks"][:, BASE].mean(axis=0) for shoot in (before, after))
    return [
        _move(before, rotation, 1.0, foot)
        for rotation in (turns * upright).as_matrix()
        for foot in (new - rotation @ old, np.zeros(3))
    ]


def fit_motion(before: Shoot, after: Shoot, sources: np.ndarray) -> Motion:
    """The motion that best takes the earlier leaves in (N,) rows, where -1 is none, to the later ones."""
    new = np.flatnonzero(sources >= 0)
    old = sources[new]
    targets = after.leaves["marks"][new]
    rough = _fit_whole(before, after, old, new, np.tile(MARK_WEIGHTS, (len(old), 1)))
    misses = np.linalg.norm(targets - rough.leaves["marks"][old], axis=2) / (OUTLIER * after.radius)
    motion = _fit_whole(before, after, old, new, MARK_WEIGHTS / (1 + misses**2))

    # Each leaf follows its neighbours, never itself: a wrong link must not be its own evidence.
    marks = motion.leaves["marks"]
    nearest = np.arange(1, min(NEIGHBOURS, len(old)) + 1)
    distances, links = KDTree(marks[old, BASE]).query(marks[:, BASE], k=nearest)
    pull = np.exp(-distances / (NEIGHBOURHOOD * after.radius)) * (
        old[links] != np.arange(len(marks))[:, None]
    )
    pull /= pull.sum(axis=1, keepdims=True) + STIFFNESS
    shifts = (targets - marks[old])[:, :TIP].mean(axis=1)
    marks += np.einsum("lk,lkd->ld", pull, shifts[links])[:, None]
    return motion


def _fit_whole(before: Shoot, after: Shoot, old: np.ndarray, new: np.ndarray, weights: np.ndarray) -> Motion:
    """Kabsch's rotation for marks of (K, 3) weights, with up as one more pair of vectors."""
    share = weights.ravel() / weights.sum()
    source, target = before.leaves["marks"][old].reshape(-1, 3), after.leaves["marks"][new].reshape(-1, 3)
    start, end = share @ source, share @ target
    source, target = source - start, target - end
    small, large = (np.sqrt(share @ (x**2).sum(axis=1)) + 1e-6 * after.radius for x in (source, target))
    covariance = (target.T * share) @ source / (small * large) + UPRIGHTNESS * np.outer(after.up, before.up)
    left, _, right = np.linalg.svd(covariance)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    rotation = left @ right
    scale = np.sqrt(large / small)  # Half of the apparent growth, because old parts have stopped growing.
    return _move(before, rotation, scale, end - scale * rotation @ start)


def _move(shoot: Shoot, rotation: np.ndarray, scale: float, foot: np.ndarray) -> Motion:
    leaves = shoot.leaves.copy()
    leaves["marks"] = scale * leaves["marks"] @ rotation.T + foot
    leaves["normal"] = leaves["normal"] @ rotation.T
    return Motion(rotation, foot, leaves)
