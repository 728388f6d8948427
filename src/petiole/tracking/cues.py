"""The cues by which a link between two leaves, or a motion of the plant, is judged.

Every length enters as a ratio. Penalties grow slowly, because any one leaf may droop or be cut short.
The number in each is the change at which it sets in. The weights in `costs.py` are fitted on top of them.
"""

import numpy as np

from petiole.tracking.motion import Motion
from petiole.tracking.shoot import BASE, CENTRE, TIP, Shoot, sizes
from petiole.traits.vectors import dot

Cues = dict[str, np.ndarray]

SAME_SIZE = 0.08  # How much the logarithm of a full-grown leaf's size varies between scans.


def pace(before: Shoot, after: Shoot) -> float:
    """The logarithm of the whole plant's growth, as a length. It stands in for the time between two scans."""
    seen = before.leaves[before.leaves["missed"] == 0]
    areas = (np.sum(sizes(leaves) ** 2) for leaves in (after.leaves, seen if len(seen) else before.leaves))
    return float(np.clip(np.log(np.divide(*areas)) / 2, 0, 1))


def link_cues(old: np.ndarray, new: np.ndarray, before: Shoot, after: Shoot) -> Cues:
    """(P,) cues for pairs of an earlier leaf, moved, and a later one. A link spares a birth and a loss."""
    step = pace(before, after)
    return {
        **_place_cues(old, new, after, step),
        **_growth_cues(old, new, step),
        **_birth_cues(new, before, after, step),
        "link": np.ones(len(old)),
        "old_share": old["share"] * (old["missed"] == 0),
        "old_missed": 1.0 * (old["missed"] > 0),
    }


def motion_cues(motion: Motion, before: Shoot, after: Shoot, steadiness: float) -> dict[str, float]:
    """For leaning, for lifting the foot, and for turning a pot whose `steadiness` is from 0 to 1."""
    return {
        "lean": float(1 - motion.rotation @ before.up @ after.up),
        "lift": float(_penalty(motion.foot @ after.up / after.radius, 0.1)),
        "slide": float(_penalty(np.linalg.norm(np.cross(motion.foot, after.up)) / after.radius, 0.3)),
        "turn": steadiness * (1 - motion.stillness),
    }


def _place_cues(old: np.ndarray, new: np.ndarray, after: Shoot, step: float) -> Cues:
    """For lying elsewhere, and for pointing or facing another way."""
    away = _length(new["marks"][:, BASE] - old["marks"][:, BASE])
    was, now = _direction(old), _direction(new)
    rise = (now - was) @ after.up
    was, now = (along - np.outer(along @ after.up, after.up) for along in (was, now))  # Upright: no heading.
    swing = _length(was) * _length(now) - dot(was, now)
    twist = 1 - np.abs(dot(old["normal"], new["normal"]))
    return {
        "base_away": _penalty(away / np.sqrt(sizes(old) * sizes(new)), 1),
        "base_shift": _penalty(away / after.radius, 0.2 + step),
        "swing": swing,
        "heading": _penalty(_length(now - was), 0.2),
        "rearing": np.maximum(rise, 0),
        "large_twist": twist * old["share"],
        "arch": _penalty(_length(_arch(old) - _arch(new)), 0.3),
    }


def _growth_cues(old: np.ndarray, new: np.ndarray, step: float) -> Cues:
    """Young leaves grow and unfold, old ones keep their size and outline, and none shrinks."""
    longer, wider = np.log(new["spread"] / old["spread"]).T
    growth = (longer + wider) / 2
    gain = np.maximum(growth, 0)
    unchanged = np.exp(-(longer**2 + wider**2) / (2 * SAME_SIZE**2))
    return {
        "shrinking": _penalty(np.minimum(growth, 0), 0.1),
        "shortening": _penalty(np.minimum(longer, 0), 0.1),
        "large_outline": _penalty(longer - wider, 0.05) * old["share"] ** 2,
        "unchanged": unchanged,
        "unchanged_in_time": unchanged * step,
        "unchanged_if_growing": unchanged * step * old["growing"],
        "small_growing": np.minimum(gain, 0.3) * (1 - old["share"]),
        "outgrowing": np.maximum(gain - 0.3 - 3 * step, 0),
        "large_growing": np.minimum(gain, 0.5 + step) * old["share"],
        "low_growing": np.minimum(gain, 0.5) * (1 - old["level"]),
        "still_growing": np.minimum(gain / (0.1 + step), 1) * old["growing"],
    }


def _birth_cues(new: np.ndarray, before: Shoot, after: Shoot, step: float) -> Cues:
    """Leaves are born small and upright, at the top of the plant; or are a piece of a larger one."""
    return {
        "new_share": new["share"],
        "new_share_in_time": new["share"] * step,
        "new_size": np.minimum(sizes(new) / np.median(sizes(before.leaves)), 2),
        "new_crowding": new["crowding"],
        "new_level": new["level"],
        "new_upright": _direction(new) @ after.up,
    }


def _penalty(value: np.ndarray | np.floating, scale: float) -> np.ndarray:
    return np.asarray(np.log1p((value / scale) ** 2))


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def _direction(leaves: np.ndarray) -> np.ndarray:
    """(L, 3) unit vector from base to tip; shorter where the two are too near to show a direction."""
    along = leaves["marks"][:, TIP] - leaves["marks"][:, BASE]
    return np.asarray(along / np.maximum(_length(along), leaves["spread"][:, 0])[:, None])


def _arch(leaves: np.ndarray) -> np.ndarray:
    """(L, 3) offset of the centre from midway between base and tip, relative to the blade's length."""
    marks = leaves["marks"]
    return np.asarray((marks[:, CENTRE] - (marks[:, BASE] + marks[:, TIP]) / 2) / leaves["spread"][:, :1])
