"""Coordinates that were rounded so coarsely that the plant is lost."""

from dataclasses import replace

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError

FEWEST_STEPS = 40  # Across the cloud. With fewer, a step is wider than stems and the gaps between leaves.
_FEWEST_POINTS = 100
_SAMPLE = 20_000


def refuse_rounded(cloud: Cloud) -> None:
    """Refuse a cloud that is only a few steps across, through float32 or too few decimals."""
    sample = replace(cloud, fields={}, faces=None)[:: len(cloud) // _SAMPLE + 1]
    xyz = sample.xyz[sample.measured]
    if len(xyz) < _FEWEST_POINTS:
        return
    size = (np.ptp(xyz, axis=0) * cloud.stretch).max()
    for axis, values, stretch in zip("xyz", xyz.T, cloud.stretch, strict=True):
        levels = np.unique(values)
        if len(levels) > FEWEST_STEPS:
            continue
        cause = f"{axis} has only {len(levels)} distinct value{'s' * (len(levels) > 1)}"
        if _float32_step(levels) * stretch * FEWEST_STEPS > size > 0:
            raise CloudError(
                f"{cause}: it was rounded to 32-bit floats far from the origin; export the scan again "
                "as LAS or with doubles, or shifted to the origin"
            )
        is_coarse = len(levels) > 1 and np.diff(levels).min() * stretch * FEWEST_STEPS > size
        # Points on a lattice, as from voxels, do not repeat. Rounded ones do.
        if is_coarse and cloud.faces is None and len(np.unique(xyz, axis=0)) < len(xyz) / 2:
            raise CloudError(f"{cause}: the points were rounded; export the scan again with more decimals")


def _float32_step(values: np.ndarray) -> float:
    """The step between 32-bit floats among these values; 0 if they are not all such floats."""
    with np.errstate(over="ignore"):
        short = values.astype(np.float32)
    return float(np.spacing(np.abs(short).min())) if (short == values).all() else 0.0
