"""Coordinates that were rounded to a grid, as by float32 far from the origin or by too few decimals."""

import numpy as np

from petiole.geometry.voxels import rms_radius, voxelise

PROBES = 5000  # Enough points to show the step.
REPEATS = 4  # Rounded coordinates share each value among more points than this.
COARSE = 0.12  # Of a blade's root mean square radius. Finer steps add under 2% to its area.
OVERHANG = 0.18  # Of a usual cell's points. Dropping emptier cells leaves analytic blades their true area.


def rounding_step(xyz: np.ndarray) -> float:
    """The coarsest step to which any axis of (N, 3) points in the file's axes is rounded; 0 if none is."""
    steps = [0.0]
    for values in xyz.T:
        gaps = np.diff(np.unique(values))
        if 8 <= len(gaps) < len(xyz) / REPEATS:
            in_steps = gaps / gaps.min()
            if np.abs(in_steps - np.rint(in_steps)).max() < 0.1:
                steps.append(gaps.min())
    return float(max(steps))


def is_coarse(step: float, xyz: np.ndarray) -> bool:
    """Whether rounding to this step changes the sizes of a blade of (N, 3) points."""
    return step > 0 and step > COARSE * rms_radius(xyz)


def without_overhang(xyz: np.ndarray, step: float) -> np.ndarray:
    """A rounded blade's (N, 3) points, in the file's axes, as one for each cell that is mostly on the blade.

    Rounding throws the points of the margin out to the middle of cells that the blade only just enters.
    """
    cells = voxelise(xyz - xyz[0] + step / 2, step)
    usual = np.average(cells.counts, weights=cells.counts)
    return np.asarray(cells.centres[cells.counts > OVERHANG * usual] + xyz[0] - step / 2)
