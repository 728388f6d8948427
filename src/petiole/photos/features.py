"""Features of photos, without those of a still background, and their matches in the pairs worth matching."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree

from petiole.photos.colours import busy_share

_LONGEST_SIDE = 900
_BUSY_PIXELS = 200_000  # That are not blank. They hold several times as many features as are kept.
_FOUND, _KEPT, _SKIMMED = 3000, 2000, 500
_PARTNERS = 6
_WITNESSES = 12
STILL_PIXELS = 1.5


@dataclass(frozen=True, eq=False)
class Features:
    """(F, 2) positions, (F,) sizes and (F, 128) uint8 SIFT descriptors, the strongest first."""

    uv: np.ndarray
    sizes: np.ndarray
    descriptors: np.ndarray

    def __len__(self) -> int:
        return len(self.uv)

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(self.uv[rows], self.sizes[rows], self.descriptors[rows])

    def vectors(self) -> np.ndarray:
        """(F, 128) RootSIFT, of length one."""
        values = self.descriptors.astype(np.float32)
        return np.asarray(np.sqrt(values / values.sum(axis=1, keepdims=True).clip(1)))


def affordable_size(photos: Sequence[np.ndarray]) -> int:
    """The longest side at which to find features, judged by some of the (H, W, 3) photos at any size."""
    shape = np.median([max(photo.shape[:2]) / min(photo.shape[:2]) for photo in photos])
    return min(_LONGEST_SIDE, round(np.sqrt(shape * _BUSY_PIXELS / busy_share(photos))))


def detect(image: np.ndarray, crowded: bool = True) -> Features:
    """The features of an (H, W, 3) photo. The threshold is low because leaves have little contrast.

    Args:
        crowded: Whether a still background may have most of the strongest, so that more are needed.
    """
    sift = cv2.SIFT.create(
        2 * _FOUND if crowded else _FOUND, contrastThreshold=0.008, enable_precise_upscale=True
    )
    points, descriptors = sift.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None)
    if not points:
        return Features(np.zeros((0, 2)), np.zeros(0), np.zeros((0, 128), np.uint8))
    u, v, size, angle, response = np.array([(*p.pt, p.size, p.angle, p.response) for p in points]).T
    found = Features(np.column_stack([u, v]) + 0.5, size, descriptors.astype(np.uint8))
    return found[np.lexsort([angle, u, v, -response * np.sqrt(size)])]


def moving(photos: Sequence[Features]) -> list[Features]:
    """Each photo's strongest features, but for those that look the same at the same place in several others.

    Before a turntable those are the background, which would say that the camera never moved.
    """
    trees = [KDTree(photo.uv) for photo in photos]
    kept = []
    for index, photo in enumerate(photos):
        others = sorted(range(len(photos)), key=lambda other: abs(other - index))[1 : _WITNESSES + 1]
        witnesses = np.zeros(len(photo), int)
        for other in others:
            near = trees[index].sparse_distance_matrix(trees[other], STILL_PIXELS, output_type="ndarray")
            alike = (photo[near["i"]].vectors() * photos[other][near["j"]].vectors()).sum(axis=1) > 0.95
            witnesses[np.unique(near["i"][alike])] += 1
        kept.append(photo[np.flatnonzero(witnesses < max(2, len(others) // 3))[:_KEPT]])
    return kept


def choose_pairs(photos: Sequence[Features]) -> list[tuple[int, int]]:
    """The pairs that seem to overlap most, judged by a few features; names need not be in any order.

    Each photo gets its best partners and its neighbours by name. Spanning trees tie clusters of near copies
    to the rest.
    """
    count = len(photos)
    skimmed = [photo.vectors()[:_SKIMMED].copy() for photo in photos]
    shared = np.zeros((count, count))
    for first, second in combinations(range(count), 2):
        shared[first, second] = shared[second, first] = len(match(skimmed[first], skimmed[second]))
    chosen = np.eye(count, k=1, dtype=bool)
    np.put_along_axis(chosen, np.argsort(-shared, axis=1, kind="stable")[:, :_PARTNERS], True, axis=1)
    for _ in range(2):
        chosen |= minimum_spanning_tree(~(chosen | chosen.T) / (1 + shared)).toarray() > 0
    return [(int(first), int(second)) for first, second in np.argwhere(np.triu(chosen | chosen.T, 1))]


def match(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(M, 2) rows of two sets of unit vectors that are each other's nearest, and clearly so."""
    if min(len(first), len(second)) < 2:
        return np.zeros((0, 2), np.uint32)
    likeness = first @ second.T
    rows, nearest = np.arange(len(first)), likeness.argmax(axis=1)
    best = likeness[rows, nearest]
    mutual = best >= likeness.max(axis=0)[nearest]
    likeness[rows, nearest] = 0
    clear = 1 - best < 0.85**2 * (1 - likeness.max(axis=1))
    return np.column_stack([rows, nearest])[mutual & clear & (best > 0.75)].astype(np.uint32)
