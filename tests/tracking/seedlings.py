"""A plant that grows: flat elliptic leaves on a spiral, whose true numbers and areas are known."""

import numpy as np
from scipy.spatial.transform import Rotation

from petiole.core.cloud import Cloud
from petiole.traits.labelled import from_labels

ASPECT = 0.5


def leaf_length(leaf, day):
    """Leaves 1 to 4 are there on day 0, and one more comes every other day."""
    age = day - 2 * (leaf - 4)
    return 0.0 if age < 0 else 60 / (1 + np.exp(-(age - 3) / 4))


def leaf_area(leaf, day):
    return np.pi / 4 * ASPECT * leaf_length(leaf, day) ** 2


def seedling(day, *, seed=0, turn=0.0, shift=(0, 0, 0), without=()):
    """A labelled scan in mm, z up. `leaflet_id` is shuffled, and `true_instance` is the same on every day."""
    habit, rng = np.random.default_rng(seed), np.random.default_rng([seed, day])
    leaves = [leaf for leaf in range(1, 100) if leaf_length(leaf, day)]
    parts, truth = [_stalk(rng, np.zeros(3), np.array([0, 0, 20 + 12 * len(leaves)]), 400)], [0]
    for leaf in leaves:
        azimuth, elevation = 2.4 * leaf + habit.normal(0, 0.2), habit.uniform(0.2, 0.7)
        pose = Rotation.from_euler("yz", np.array([-elevation, azimuth]) + rng.normal(0, 0.08, 2))
        length, node = leaf_length(leaf, day), np.array([0, 0, 20 + 12 * leaf])
        base = node + pose.apply([0.4 * length, 0, 0])
        if leaf not in without:
            parts += [_stalk(rng, node, base, 40), base + pose.apply(_blade(rng, length))]
            truth += [0, leaf]
    truth = np.repeat(truth, [len(part) for part in parts]).astype(np.int32)
    return _scan(np.concatenate(parts), truth, rng, turn, shift)


def _scan(xyz, truth, rng, turn, shift=(0, 0, 0)):
    fields = {
        "plant_organ": np.where(truth, 3, 2).astype(np.uint8),
        "leaflet_id": np.append(0, 1 + rng.permutation(truth.max())).astype(np.int32)[truth],
        "plant_id": np.ones(len(xyz), np.int32),
        "true_instance": truth,
    }
    return Cloud(Rotation.from_euler("z", turn, degrees=True).apply(xyz) + shift, fields)


def labelled(cloud, up="z"):
    return from_labels(cloud, up=up)


def tracks_by_leaf(clouds, tracks=None):
    """For each true leaf, the set of track ids that its points get anywhere in the series."""
    found = {}
    for cloud, ids in zip(clouds, tracks or [cloud.fields["track_id"] for cloud in clouds], strict=True):
        for leaf, track in np.unique(np.stack([cloud.fields["true_instance"], ids], axis=1), axis=0).tolist():
            found.setdefault(leaf, set()).add(track)
    return found


def keeps_ids(found):
    """Whether each true leaf has one track id, which no other has."""
    return all(len(ids) == 1 for ids in found.values()) and len(set.union(*found.values())) == len(found)


def each_its_own(leaves):
    """What `tracks_by_leaf` gives if leaves 1..N are tracked without fault and the stem has no id."""
    return {leaf: {leaf} for leaf in range(leaves + 1)}


def _stalk(rng, start, end, points):
    return start + np.outer(np.linspace(0, 1, points), end - start) + rng.normal(0, 0.4, (points, 3))


def _blade(rng, length, points=500):
    index = np.arange(points)
    disc = np.sqrt((index + 0.5) / points) * np.exp(2.39996j * index + 1j * rng.uniform(0, 7))
    return length / 2 * np.stack([1 + disc.real, ASPECT * disc.imag, rng.normal(0, 0.002, points)], axis=1)


def bush(day, leaves, *, seed=0, turn=0.0, points=40):
    """A labelled scan of a dome of up to this many leaves, which all grow and sway."""
    habit, rng = np.random.default_rng(seed), np.random.default_rng([seed, day])
    outward = habit.normal(size=(leaves, 3))
    outward[:, 2] = np.abs(outward[:, 2])
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    depth = habit.uniform(0.1, 1, leaves) ** (1 / 3)
    age = day + 40 * (1 - depth) + habit.normal(0, 4, leaves)  # The youngest are outermost.
    lengths = habit.uniform(40, 70, leaves) / (1 + np.exp(-(age - 3) / 4))
    bases = outward * (depth * 35 * leaves ** (1 / 3) * (1 + 0.015 * day))[:, None] + [0, 0, 60]
    angles = habit.normal(0, 0.5, (leaves, 3)) + rng.normal(0, 0.12, (leaves, 3))
    angles[:, 2] += np.arctan2(outward[:, 1], outward[:, 0])
    poses = Rotation.from_euler("xyz", angles)
    there = np.flatnonzero(age > -1)
    crown = np.array([0, 0, 60.0])
    stems = [_stalk(rng, np.zeros(3), crown, 60), *(_stalk(rng, crown, bases[leaf], 20) for leaf in there)]
    blades = [
        bases[i] + rng.normal(0, 3, 3) + poses[int(i)].apply(_blade(rng, lengths[i], points)) for i in there
    ]
    truth = np.append(np.zeros(sum(map(len, stems))), np.repeat(there + 1, points)).astype(np.int32)
    return _scan(np.concatenate([*stems, *blades]), truth, rng, turn)
