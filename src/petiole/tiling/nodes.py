"""Nodes: a labelled tile, thinned. Plants are found on them, and ids are matched across seams by them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from petiole.engine.tiles import Place
from petiole.geometry.graphs import components
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.numbering import commonest, new_numbers
from petiole.geometry.points import Points
from petiole.geometry.voxels import bounds, group_sums
from petiole.tiling import arrays

SAME_PLACE = 1.0  # Two windows' nodes within this many voxels stand for the same points.
SHARED = 0.5  # Matching instances share this much of what the lesser has where both windows see.
_LATER_NEIGHBOURS = ((0, 1), (1, -1), (1, 0), (1, 1))


@dataclass(frozen=True, eq=False)
class Nodes:
    """The M nodes of a window, which is a tile or a region of tiles, with its margin.

    Attributes:
        points: In the voxels of the plot's grid, with colours and counts.
        labels: (M,) class values.
        ids: (M, F) int32 for each of F fields. They count within the window, and 0 is none.
        soil: (M,) the probability that the network gives to soil, in a model of herbs.
        sites: (M,) how many of a tile's sites each stands for.
        own: (M,) bool: not in the margin.
        unsure: (M,) bool: on a plant whose parting is in doubt.
    """

    points: Points
    labels: np.ndarray
    ids: np.ndarray
    soil: np.ndarray
    sites: np.ndarray
    own: np.ndarray
    unsure: np.ndarray

    def save(self, path: Path) -> None:
        others = {name: values for name, values in vars(self).items() if name != "points"}
        arrays.save(path, **vars(self.points), **others)

    @classmethod
    def load(cls, path: Path) -> "Nodes":
        stored = arrays.load(path)
        return cls(Points(stored.pop("xyz"), stored.pop("colours"), stored.pop("counts")), **stored)


def whole_file_numbers(
    windows: Mapping[Place, Path], column: int, order: Callable[[np.ndarray], np.ndarray]
) -> dict[Place, np.ndarray]:
    """For each window, the whole-file number of each of its ids in one column, from 0 to the highest.

    Args:
        windows: Files of nodes. Neighbours differ by one in their places. Two are held at a time.
        order: From the (I, 3) centroids of the instances to the (I,) positions that they are numbered by.
    """
    sizes: list[np.ndarray] = [np.zeros(1)]
    sums = [np.zeros((1, 3))]
    starts, total = {}, 0
    for place, path in windows.items():
        nodes = Nodes.load(path)
        ids, weights = nodes.ids[:, column], nodes.points.weights * nodes.own
        sizes.append(np.bincount(ids, weights)[1:])
        sums.append(group_sums(ids, nodes.points.xyz, weights)[1:])
        starts[place], total = total, total + len(sizes[-1])

    edges = [np.zeros((0, 2), int)]
    for first, second, matches in _seams(windows, column):
        edges.append(matches + np.array([starts[first], starts[second]]))
    instance = components(total + 1, np.concatenate(edges).T)  # The id 0 is alone, and so is instance 0.

    size = np.concatenate(sizes)
    owned = np.flatnonzero(size)  # What a window has only in its margin, and no other window has, is nothing.
    centroids = np.concatenate(sums)[owned] / size[owned, None]
    numbers = np.zeros(total + 1, np.int32)
    found = new_numbers(instance[owned], order(centroids), size[owned])
    numbers[: len(found)] = found
    return {
        place: numbers[np.append(0, instance[start + 1 : start + 1 + len(own)])]
        for (place, start), own in zip(starts.items(), sizes[1:], strict=True)
    }


def _seams(windows: Mapping[Place, Path], column: int) -> Iterator[tuple[Place, Place, np.ndarray]]:
    """Each pair of neighbouring windows, and the (P, 2) ids that are the same instance in both."""

    def counted(place: Place) -> tuple[np.ndarray, np.ndarray]:
        nodes = Nodes.load(windows[place])
        ids = nodes.ids[:, column]
        return nodes.points.xyz[ids > 0], ids[ids > 0]

    for x, y in windows:
        here = counted((x, y))
        for step_x, step_y in _LATER_NEIGHBOURS:
            if (other := (x + step_x, y + step_y)) in windows:
                yield (x, y), other, same_instances(*here, *counted(other))


def same_instances(
    xyz: np.ndarray, ids: np.ndarray, other_xyz: np.ndarray, other_ids: np.ndarray
) -> np.ndarray:
    """(P, 2) positive ids of two windows' nodes that are each other's best match where both windows see."""
    if not len(xyz) or not len(other_xyz):
        return np.zeros((0, 2), int)
    here, there = _in_box_of(xyz, other_xyz), _in_box_of(other_xyz, xyz)
    gaps, nearest = quick_tree(other_xyz[there]).query(xyz[here], distance_upper_bound=SAME_PLACE)
    seen_twice = np.isfinite(gaps)
    first, second = ids[here][seen_twice], other_ids[there][nearest[seen_twice]]
    agree = (commonest(first, second)[first] == second) & (commonest(second, first)[second] == first)
    lesser = np.minimum(np.bincount(first)[first], np.bincount(second)[second])
    matched = agree & (np.bincount(first, agree)[first] >= SHARED * lesser)
    return np.unique(np.column_stack([first[matched], second[matched]]), axis=0)


def _in_box_of(xyz: np.ndarray, others: np.ndarray) -> np.ndarray:
    low, high = bounds(others)
    return np.flatnonzero(((xyz >= low - SAME_PLACE) & (xyz <= high + SAME_PLACE)).all(axis=1))
