"""How unlikely a link or a motion is, as a negative log-likelihood: a weighted sum of cues.

``recipes/tracking.py`` fits the weights and prints this table.
"""

from collections.abc import Mapping
from typing import Any

Weights = Mapping[str, float]

WEIGHTS: Weights = {
    "centre_away": 0.3,
    "base_away": 0.45,
    "base_shift": 0.3,
    "centre_shift": 0.3,
    "swing": 1.38,
    "heading": 0.62,
    "rearing": 0.8,
    "large_twist": 1.66,
    "arch": 0.27,
    "shrinking": 0.21,
    "shortening": 0.82,
    "large_outline": 0.56,
    "unchanged": 0.3,
    "unchanged_in_time": -5.35,
    "unchanged_if_growing": 4.49,
    "small_growing": 1.51,
    "outgrowing": 2,
    "large_growing": -2.72,
    "low_growing": 5.67,
    "still_growing": -0.69,
    "new_share": -9.74,
    "new_share_in_time": 2.61,
    "new_size": 0.35,
    "new_crowding": 4.0,
    "new_level": 1.01,
    "new_upright": 1.98,
    "link": -3.8,
    "old_share": -0.85,
    "old_missed": 2.89,
    "lean": 0.42,
    "lift": 0.5,
    "slide": 0.78,
    "turn": 3.84,
}


def weighed(cues: Mapping[str, Any], weights: Weights) -> Any:
    """The cost of each link, or of a motion."""
    return sum(weights.get(name, 0) * cue for name, cue in cues.items())
