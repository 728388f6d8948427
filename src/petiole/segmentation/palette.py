"""Settling doubtful soil by the colours that the same scan has where there is no doubt.

The network knows only simulated colours. But whatever a scan's lighting, its own plain leaves and plain
surroundings show what each looks like. Where they look alike, or there is no colour, nothing changes.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

LEVELS = 16  # Of each channel's square root, which parts dark colours as finely as bright ones.
BLUR = 0.8  # In levels, about a camera's noise.
PLAIN = 0.95  # The least probability of a site that shows its class's colours.
FEWEST = 200  # Fewer such sites are no sample of a class.
RARE = 1e-4  # A colour with a smaller share of its class is as good as unknown there.
MOST_ODDS = 18.0  # So colour alone cannot overturn what is plain.


def with_own_palette(
    probabilities: np.ndarray, colours: np.ndarray | None, is_soil: np.ndarray
) -> np.ndarray:
    """(S, K) probabilities, with the odds of soil multiplied by those that the (S, 3) colours give."""
    if colours is None:
        return probabilities
    is_plain = probabilities > PLAIN
    is_shown = is_plain.sum(axis=0) >= FEWEST
    if not (is_shown[is_soil].any() and is_shown[~is_soil].any()):
        return probabilities
    shape = (LEVELS,) * 3
    shade = np.ravel_multi_index(tuple((np.sqrt(colours.T) * LEVELS).astype(int)), shape, mode="clip")

    def shares(plain: np.ndarray) -> np.ndarray:
        counts = np.bincount(shade[plain], minlength=LEVELS**3).reshape(shape)
        return np.asarray(gaussian_filter(counts / counts.sum(), BLUR).ravel())

    palettes = np.array([shares(plain) for plain in is_plain.T[is_shown]]) + RARE
    # A brown stem is few of a plant's sites, so each class has a palette of its own.
    odds = palettes[is_soil[is_shown]].max(axis=0) / palettes[~is_soil[is_shown]].max(axis=0)
    weighted = probabilities * np.where(is_soil, odds.clip(1 / MOST_ODDS, MOST_ODDS)[shade, None], 1)
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True), probabilities.dtype)
