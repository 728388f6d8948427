"""Ids of leaves, fruits and plants: positive integers, with 0 for none."""

import numpy as np


def new_numbers(ids: np.ndarray, positions: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The number, 1..K, of each id up to the highest, in the order of the mean of its (N,) positions.

    It is 0 for the id 0, and for any that does not occur. ``new_numbers(ids, heights)[ids]`` renumbers.
    """
    sizes = np.bincount(ids, weights, minlength=1)
    present = np.flatnonzero(sizes[1:]) + 1
    means = np.bincount(ids, positions if weights is None else positions * weights)[present] / sizes[present]
    numbers = np.zeros(len(sizes), np.int32)
    numbers[present[np.argsort(means)]] = np.arange(1, len(present) + 1)
    return numbers


def renumbered(ids: np.ndarray, new_ids: dict[int, int]) -> np.ndarray:
    """(N,) int32 ids with each replaced by its new one, or by 0 if it has none."""
    if not new_ids:
        return np.zeros(len(ids), np.int32)
    old, new = np.array(sorted(new_ids.items())).T
    place = np.searchsorted(old, ids).clip(max=len(old) - 1)
    return np.where(old[place] == ids, new[place], 0).astype(np.int32)


def along_the_row(xy: np.ndarray) -> np.ndarray:
    """(N,) positions of (N, 2) places along the axis on which they spread further. It orders plants."""
    return np.asarray(max(xy.T, key=np.ptp) if len(xy) else xy[:, 0])


def commonest(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(G,) the commonest of the values in each group from 0 to the highest; 0 for a group with none."""
    span = int(values.max(initial=0)) + 1
    pairs, counts = np.unique(groups.astype(np.int64) * span + values, return_counts=True)
    group, value = np.divmod(pairs[np.argsort(counts, kind="stable")], span)
    winners = np.zeros(groups.max(initial=0) + 1, values.dtype)
    winners[group] = value
    return winners
