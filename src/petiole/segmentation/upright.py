"""Which way is up, judged from a labelled plant's posture.

Stems start at the bottom, soil lies under the plant, and blades face the sky, but each cue fails for some
habit. A very small network, fitted by recipes/upright.py, weighs them for each candidate direction.
"""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from petiole.core.up import AXES, Up
from petiole.segmentation.judges import bundled, judge

_SAMPLE = 1000  # More points change the cues by less than the noise that the judge was fitted with.
_FEWEST = 10  # Fewer points have no posture.
_VOTE = 6.0  # The log odds that a sure vote of the organ network adds.
_MARGIN = 7.0  # Plants lean, and most files have an axis up, so another direction needs these log odds more.
_STAND_VOTE = 40.0  # The margin is then passed at 35 degrees from every axis.
_STATED_MARGIN = 10.0  # Many programs write z-up scans into glTF, so a plant may plainly overrule its format.


def choose_up(evidence: np.ndarray, stated: Up | None = None) -> Up:
    """The `stated` direction or else the best signed axis, unless another has far more `evidence`."""
    if stated and evidence.max() - evidence[(candidates() @ stated.vector).argmax()] < _STATED_MARGIN:
        return stated
    axis, best = evidence[: len(AXES)].argmax(), evidence.argmax()
    if evidence[best] - evidence[axis] < _MARGIN:
        return Up(list(AXES.values())[axis], "found")
    directions = candidates()
    mean = (np.exp(evidence - evidence[best]) * (directions @ directions[best] > 0.7)) @ directions
    x, y, z = (mean / np.linalg.norm(mean)).tolist()
    return Up((x, y, z), "free")


def up_evidence(xyz: np.ndarray, soil: np.ndarray, stem: np.ndarray, vote: np.ndarray) -> np.ndarray:
    """(D,) log likelihood that each of the `candidates` is up.

    Args:
        xyz: (N, 3) points, of which those that are neither (N,) `soil` nor `stem` count as foliage.
        vote: (3,) the organ network's own estimate, whose length is its certainty.
    """
    directions = candidates()
    evidence = _VOTE * directions @ vote
    if (~soil).sum() >= _FEWEST:
        evidence += judge(describe(xyz, soil, stem, directions), bundled("upright"))
    return np.asarray(evidence)


def stand_evidence(vote: np.ndarray) -> np.ndarray:
    """As `up_evidence` for a tray or a row, whose plants lean every way, so that their mean vote is sure."""
    return np.asarray(_STAND_VOTE * candidates() @ vote / max(np.linalg.norm(vote), 0.3))


@cache
def candidates() -> np.ndarray:
    """(D, 3) the signed axes, then directions spread evenly over the sphere."""
    rank = np.arange(150) + 0.5
    z, angle = 1 - 2 * rank / len(rank), rank * np.pi * (3 - np.sqrt(5))
    spiral = np.stack([np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z], axis=1)
    return np.concatenate([list(AXES.values()), spiral])


def describe(xyz: np.ndarray, soil: np.ndarray, stem: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(D, F) how the plant would stand if each of (D, 3) directions were up. No feature has a unit."""
    rng = np.random.default_rng(0)
    plant, ground = (rng.permutation(np.flatnonzero(mask))[:_SAMPLE] for mask in (~soil, soil))
    centre = xyz[plant].mean(axis=0)
    scale = np.sqrt(xyz[plant].var(axis=0).sum()) or 1.0
    points, stem, ground = (xyz[plant] - centre) / scale, stem[plant], (xyz[ground] - centre) / scale
    points, ground, directions = (values.astype(np.float32) for values in (points, ground, directions))
    heights = (directions @ points.T).T  # Stored by columns, along which it is reduced.
    asides = np.sqrt(((points**2).sum(axis=1)[:, None] - heights**2).clip(0))
    low, high = np.quantile(np.sort(heights, axis=0), [0.003, 0.997], axis=0).astype(np.float32)
    features = [heights.std(axis=0), (heights**2 * heights).mean(axis=0), low, high]
    for depth in (0.04, 0.2):
        for distance in (heights - low, high - heights):
            features += _layer(np.exp(-(distance / depth).clip(0, 30)), points, stem, directions)
    for members, axis in ((stem, 2), (~stem, 0)):
        features += _organ(points[members], heights[members], asides[members], axis, directions)
    features += _hanging(points[~stem], points[stem], directions) + _ground(ground, heights, directions)
    return np.stack(np.broadcast_arrays(*features), axis=1).astype(np.float32)


def _layer(
    weights: np.ndarray, points: np.ndarray, stem: np.ndarray, directions: np.ndarray
) -> list[np.ndarray]:
    """Of the bottom or top, given as (N, D) weights: its bulk, share of stem, offset and width."""
    bulk = weights.sum(axis=0)
    centres = (weights.T @ points) / bulk[:, None]
    offset = np.linalg.norm(np.cross(centres, directions), axis=1)
    spread = (points**2).sum(axis=1) @ weights / bulk - (centres**2).sum(axis=1)
    return [np.log(bulk / len(points)) / 3, stem @ weights / bulk, offset, np.sqrt(spread.clip(0))]


def _organ(
    points: np.ndarray, heights: np.ndarray, asides: np.ndarray, axis: int, directions: np.ndarray
) -> list[np.ndarray]:
    """Presence, height, width, flare, and how a local axis (0 the normal, 2 the length) meets up."""
    if len(points) < _FEWEST:
        return [np.zeros(1)] * 7
    local = _local_axes(points)[:, :, axis]
    along = local @ directions.T
    outward = (local * points).sum(axis=1)[:, None] - along * heights
    flare = ((heights - heights.mean(axis=0)) * asides).mean(axis=0)
    means = (heights, asides, along**2, (along**2) ** 2, 3 * along * outward)
    return [np.ones(1), 3 * flare, *(values.mean(axis=0) for values in means)]


def _hanging(foliage: np.ndarray, stem: np.ndarray, directions: np.ndarray) -> list[np.ndarray]:
    """Whether foliage lies above the stem that is nearest to it."""
    if min(len(foliage), len(stem)) < _FEWEST:
        return [np.zeros(1)]
    away = foliage - stem[KDTree(stem).query(foliage)[1]]
    return [directions @ away.sum(axis=0) / (np.linalg.norm(away, axis=1).sum() + 1e-9)]


def _ground(ground: np.ndarray, heights: np.ndarray, directions: np.ndarray) -> list[np.ndarray]:
    """Presence, bearing and levelness of the soil, and the share of the plant that is above it."""
    if len(ground) < max(_FEWEST, 0.05 * len(heights)):
        return [np.zeros(1)] * 5
    centre, along = ground.mean(axis=0), _local_axes(ground)[:, :, 0] @ directions.T
    above = (heights > np.quantile(ground @ directions.T, 0.9, axis=0)).mean(axis=0)
    bearing = directions @ centre / (np.linalg.norm(centre) + 0.1)
    return [np.ones(1), bearing, above, (along**2).mean(axis=0), (((along**2) ** 2) ** 2).mean(axis=0)]


def _local_axes(points: np.ndarray) -> np.ndarray:
    """(N, 3, 3) principal axes of each point's neighbours, as columns from the thinnest to the longest."""
    around = points[KDTree(points).query(points, min(16, len(points)))[1]]
    around -= around.mean(axis=1, keepdims=True)
    return np.asarray(np.linalg.eigh(around.swapaxes(1, 2) @ around)[1])
