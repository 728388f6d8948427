"""Colours, which files store as 0-1, 0-255 or 0-65535. A cloud keeps the file's values."""

import numpy as np

from petiole.core.cloud import Cloud
from petiole.io.fields import COLOURS


def unit_colours(cloud: Cloud) -> np.ndarray | None:
    """(N, 3) float32 red, green and blue from 0 to 1, or None if the cloud has no colour."""
    channels = [cloud.fields[name] for name in COLOURS if name in cloud.fields]
    if len(channels) < 3 or any(values.ndim != 1 or values.dtype.kind not in "iuf" for values in channels):
        return None
    rgb = np.nan_to_num(np.stack(channels, axis=1).astype(np.float32), posinf=0, neginf=0)
    brightest = rgb.max(initial=0)
    fractions = channels[0].dtype.kind == "f" and brightest < 2
    return np.clip(rgb / (1 if fractions else 255 if brightest <= 255 else 65535), 0, 1)
