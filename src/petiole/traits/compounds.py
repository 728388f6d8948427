"""Which blades are leaflets of the same whole leaf.

A rachis with leaflets and a twig with simple leaves differ only in proportions, so no single rule parts them.
A very small network, fitted to simulated plants by recipes/compound_leaves.py, judges each pair of blades.
"""

from functools import cache
from importlib.resources import files

import numpy as np
from safetensors.numpy import load
from scipy.spatial import KDTree

from petiole.geometry.axes import principal_axes
from petiole.geometry.graphs import subsample, unit
from petiole.traits.skeleton import Skeleton, last_shared
from petiole.traits.vectors import dot

WEIGHTS = "compounds.v1.safetensors"
PARTNERS = 12  # The nearest blades that each is compared with. Farther leaflets join through these.


def whole_leaves(
    skeleton: Skeleton, blades: list[np.ndarray], seats: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """(L,) the whole leaf of each blade, numbered from 0. The arguments are those of ``describe_pairs``."""
    if len(blades) < 2:
        return np.zeros(len(blades), int)
    pairs, features = describe_pairs(skeleton, blades, seats, places)
    return join(len(blades), pairs, log_odds(features, _weights()))


def describe_pairs(
    skeleton: Skeleton, blades: list[np.ndarray], seats: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(2, P) pairs of nearby blades, the one nearer the foot first, and (P, F) features that have no unit.

    Args:
        blades: Two or more (N, 3) clouds with z up.
        seats, places: From ``Skeleton.seats``.
    """
    near = KDTree(places).query(places, min(PARTNERS + 1, len(blades)))[1]
    pairs = np.unique(np.sort([np.indices(near.shape)[0].ravel(), near.ravel()], axis=0), axis=1)
    pairs = pairs[:, pairs[0] != pairs[1]]
    way = skeleton.way[seats]
    a, b = pairs = np.where(way[pairs[0]] <= way[pairs[1]], pairs, pairs[::-1])

    centres, normals, spreads = map(np.array, zip(*map(_pose, blades), strict=True))
    spreads = np.maximum(spreads, skeleton.step / 20)
    sizes, slimness = np.linalg.norm(spreads, axis=1), spreads[:, 1] / spreads[:, 0]
    usual, pointing = np.average(sizes, weights=sizes), unit(centres - places)
    size = np.sqrt(usual * np.maximum(sizes[a], sizes[b]))

    paths = [skeleton.path(seat) for seat in seats]
    borne = np.bincount(np.concatenate(paths), minlength=len(skeleton.xyz))
    trunk = skeleton.heaviest_path(borne)
    girth = skeleton.mean_below(skeleton.radius, 3) + skeleton.step / 50
    heading = unit(skeleton.xyz - skeleton.xyz[skeleton.ancestors(4)])
    fork = np.array([last_shared(paths[i], paths[j]) for i, j in pairs.T])
    leaves_trunk = np.array([last_shared(path, trunk) for path in paths])
    first_fork = np.array([path[max(0, (borne[path] > 1).sum() - 1)] for path in paths])
    own_stalk = way - skeleton.way[first_fork]
    outward, from_fork = (places - skeleton.xyz[0]) * (1, 1, 0), centres[pairs] - skeleton.xyz[fork]
    between = unit(centres[b] - centres[a])

    lengths = [
        *(way[pairs] - skeleton.way[fork]),
        *own_stalk[pairs],
        *(way - skeleton.way[leaves_trunk])[pairs],
        *np.linalg.norm(outward, axis=1)[pairs],
        *np.linalg.norm(places - skeleton.xyz[seats], axis=1)[pairs],
        *np.linalg.norm(from_fork, axis=2),
        *sizes[pairs],
        skeleton.way[fork],
        skeleton.beyond[fork],
        np.maximum(skeleton.way[fork] - skeleton.way[leaves_trunk[a]], 0),
        np.linalg.norm((skeleton.xyz[fork] - skeleton.xyz[0])[:, :2], axis=1),
        np.linalg.norm(places[a] - places[b], axis=1),
        np.linalg.norm(centres[a] - centres[b], axis=1),
        np.abs(places[a, 2] - places[b, 2]),
        *np.broadcast_arrays(usual, skeleton.step, *np.quantile(own_stalk, [0.3, 0.7]), size)[:-1],
    ]
    ratios = [
        girth[fork] / size,
        girth[fork] / np.quantile(girth[trunk], 0.8),
        *(girth[seats][pairs] / girth[fork]),
        *slimness[pairs],
        borne[fork],
        borne[fork] / len(blades),
        np.full(len(a), np.median(slimness)),
    ]
    cosines = [
        heading[fork, 2],
        *pointing[pairs, 2],
        *np.abs(normals[pairs, 2]),
        *(dot(pointing[side], unit(outward[side])) for side in pairs),
        *(dot(pointing[side], heading[fork]) for side in pairs),
        *(dot(pointing[side], between) for side in pairs),
        *(np.abs(dot(normals[side], between)) for side in pairs),
        *(np.abs(dot(normals[side], heading[fork])) for side in pairs),
        np.abs(dot(normals[a], normals[b])),
        dot(pointing[a], pointing[b]),
        dot(unit(outward[a]), unit(outward[b])),
        dot(*unit(from_fork)),
    ]
    return pairs, np.vstack([np.log(lengths / size + 0.1), np.log(ratios), cosines]).T


def log_odds(features: np.ndarray, weights: dict[str, np.ndarray]) -> np.ndarray:
    """(P,) how much likelier it is that a pair shares a leaf than not, as a logarithm."""
    for layer in range(len(weights) // 2):
        inputs = np.maximum(features, 0) if layer else features
        features = inputs @ weights[f"weight{layer}"] + weights[f"bias{layer}"]
    return features[:, 0]


def join(count: int, pairs: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """(count,) groups. The two with the best evidence merge, for as long as any is in favour."""
    group, evidence = np.arange(count), np.tanh(odds / 2)
    while True:
        low, high = np.sort(group[pairs], axis=0)
        links, link = np.unique(low * count + high, return_inverse=True)
        support = np.bincount(link, evidence * (low != high)) / np.sqrt(np.bincount(link))
        if support.max() <= 0:
            return np.unique(group, return_inverse=True)[1]
        kept, merged = divmod(links[support.argmax()], count)
        group[group == merged] = kept


def _pose(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A blade's (3,) centre and normal, and its (2,) spread along and across."""
    xyz = xyz.take(subsample(len(xyz), 500), axis=0)
    centre = xyz.mean(axis=0)
    spreads, axes = principal_axes((xyz - centre).T)
    return centre, axes[:, 2], spreads[:2]


@cache
def _weights() -> dict[str, np.ndarray]:
    return load((files(__package__) / WEIGHTS).read_bytes())
