"""How unlikely a link or a motion is, as a negative log-likelihood: a weighted sum of cues.

``recipes/links.py`` fits the weights and prints this table.
"""

from collections.abc import Mapping
from typing import Any

Weights = Mapping[str, float]

WEIGHTS: Weights = {
    "base_away": 0.35,
    "base_shift": 0.41,
    "swing": 2.06,
    "heading": 0.61,
    "rearing": 1.76,
    "large_twist": 0.99,
    "arch": 0.28,
    "shrinking": 0.34,
    "shortening": 0.76,
    "large_outline": 0.45,
    "unchanged": 0.41,
    "unchanged_in_time": -6.4,
    "unchanged_if_growing": 8.51,
    "small_growing": 3.95,
    "outgrowing": 0.47,
    "large_growing": -2.91,
    "low_growing": 3.75,
    "still_growing": -0.28,
    "new_share": -9.8,
    "new_share_in_time": 5.77,
    "new_size": -0.04,
    "new_crowding": 0.57,
    "new_level": 0.72,
    "new_upright": 1.6,
    "link": -2.57,
    "old_share": -0.37,
    "old_missed": 3.86,
    "lean": 0.46,
    "lift": 0.47,
    "slide": 0.83,
    "turn": 3.73,
}


def weighed(cues: Mapping[str, Any], weights: Weights) -> Any:
    """The cost of each link, or of a motion."""
    return sum(weights[name] * cue for name, cue in cues.items())
