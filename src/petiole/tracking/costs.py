"""How unlikely a link or a motion is, as a negative log-likelihood: a weighted sum of cues.

``recipes/links.py`` fits the weights and prints this table.
"""

from collections.abc import Mapping
from typing import Any

Weights = Mapping[str, float]

WEIGHTS: Weights = {
    "base_away": 0.32,
    "base_shift": 0.52,
    "swing": 2.2,
    "heading": 0.61,
    "rearing": 1.69,
    "large_twist": 1.0,
    "arch": 0.3,
    "shrinking": 0.39,
    "shortening": 0.85,
    "large_outline": 0.47,
    "unchanged": 1.59,
    "unchanged_in_time": -8.5,
    "unchanged_if_growing": 8.02,
    "small_growing": 3.8,
    "outgrowing": 0.53,
    "large_growing": -3.31,
    "low_growing": 4.12,
    "still_growing": -0.17,
    "new_share": -9.66,
    "new_share_in_time": 6.06,
    "new_size": -0.14,
    "new_crowding": 0.43,
    "new_level": 0.99,
    "new_upright": 1.64,
    "link": -2.8,
    "old_share": -0.34,
    "old_missed": 4.26,
    "lean": 0.34,
    "lift": 0.51,
    "slide": 0.85,
    "turn": 3.68,
}


def weighed(cues: Mapping[str, Any], weights: Weights) -> Any:
    """The cost of each link, or of a motion."""
    return sum(weights[name] * cue for name, cue in cues.items())
