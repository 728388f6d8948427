"""Dividing a cloud into the parts that are labelled separately, each at its own granularity."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from petiole.core.errors import CloudError
from petiole.engine.predictor import Predictor
from petiole.geometry.cleaning import Frame, selected
from petiole.geometry.graphs import groups
from petiole.geometry.islands import find_islands
from petiole.geometry.voxels import point_spacing
from petiole.runtime.threads import in_threads, meanwhile
from petiole.segmentation.granularity import FINEST, Survey, survey

_FEWEST_POINTS = 300
_UNLIKE = 1.3
_NEARLY_ALL = 0.95


@dataclass(frozen=True, eq=False)
class Part:
    """M points: their (M,) rows, their (M, 3) places in their own `frame` in voxels, and the voxel in it."""

    rows: np.ndarray
    xyz: np.ndarray
    frame: Frame
    voxel: float


def divide(predictor: Predictor, xyz: np.ndarray, voxel: float | None) -> list[Part]:
    """The parts of (N, 3) distinct points: all of them, or free-standing plants that need unlike voxels."""
    everything = np.arange(len(xyz))
    if voxel is not None:
        return [_at_voxel(xyz, voxel)]

    with meanwhile(partial(find_islands, xyz, _FEWEST_POINTS)) as found:
        (whole, seen), islands = _surveyed(predictor, xyz, everything), found()
    *lesser, largest = sorted(groups(islands + 1).values(), key=len) if islands.any() else [everything]
    plants = [part for part, own in in_threads(partial(_surveyed, predictor, xyz), lesser) if own.whole_plant]
    if not plants:  # One plant beside mere fragments is not told apart from them.
        return [whole]
    if len(largest) > _NEARLY_ALL * len(xyz):
        part = replace(whole, rows=largest)
    else:
        part, seen = _surveyed(predictor, xyz, largest)
    plants += [part] if seen.whole_plant else []
    voxels = [part.voxel * part.frame.scale for part in plants]
    return _with_fragments(plants, xyz) if max(voxels) > _UNLIKE * min(voxels) else [whole]


def _surveyed(predictor: Predictor, xyz: np.ndarray, rows: np.ndarray) -> tuple[Part, Survey]:
    xyz = selected(xyz, rows)
    frame = Frame.of(xyz)
    local = frame.apply(xyz)
    seen = survey(predictor, local)
    local /= seen.voxel
    return Part(rows, local, frame, seen.voxel), seen


def _with_fragments(plants: list[Part], xyz: np.ndarray) -> list[Part]:
    """The plants, each with the points of no plant that lie nearest to it."""
    owners = np.full(len(xyz), -1)
    for number, plant in enumerate(plants):
        owners[plant.rows] = number
    if (loose := owners < 0).any():
        owners[loose] = owners[~loose][KDTree(xyz[~loose]).query(xyz[loose], eps=0.5)[1]]
    members = [np.flatnonzero(owners == number) for number in range(len(plants))]
    return [
        Part(rows, p.frame.apply(xyz[rows]) / p.voxel, p.frame, p.voxel)
        for rows, p in zip(members, plants, strict=True)
    ]


def _at_voxel(xyz: np.ndarray, voxel: float) -> Part:
    """All the points at the user's voxel. One that was meant in other units is refused."""
    frame = Frame.of(xyz)
    local = frame.apply(xyz)
    smallest, largest = FINEST * point_spacing(local) * frame.scale / 8, frame.scale / 2
    if not smallest <= voxel <= largest:
        raise CloudError(
            f"--voxel {voxel:g} does not suit this cloud: in its own units, "
            f"give a size from {smallest:.3g} to {largest:.3g}"
        )
    return Part(np.arange(len(xyz)), local / (voxel / frame.scale), frame, voxel / frame.scale)
