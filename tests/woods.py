"""Small woods of built shapes, whose ground and heights are known exactly. Lengths are in metres."""

import numpy as np

from petiole.core.cloud import Cloud

WOOD, LEAF, GROUND = 1, 2, 3


def level(xy, slope):
    """The height of a rolling slope."""
    return slope * xy[..., 0] + 0.3 * np.sin(xy[..., 1] / 2) + 0.05 * np.sin(2 * xy[..., 0])


def tree(rng, points, height=10.0, crown_base=0.4):
    """A trunk and a cone of foliage at the origin: (N, 3) points and their classes."""
    wood, leaf = points // 3, points - points // 3
    angle, along = rng.uniform(0, 2 * np.pi, wood), rng.uniform(0, 0.9, wood)
    radius = 0.02 * (1 - along)
    trunk = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), along])
    angle, down = rng.uniform(0, 2 * np.pi, leaf), np.append(0, rng.uniform(0, 1, leaf - 1) ** 0.5)
    radius = 0.25 * down * rng.uniform(0, 1, leaf) ** 0.5
    crown = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), 1 - down * (1 - crown_base)])
    return height * np.vstack([trunk, crown]), np.repeat([WOOD, LEAF], [wood, leaf])


def wood(trees=4, points=3000, slope=0.4, seed=0, ground=None, margin=4.0):
    """Two rows of trees, 10 m tall and 7 m apart, on a slope. The points are in random order."""
    rng = np.random.default_rng(seed)
    feet = np.array([(7.0 * (number // 2), 7.0 * (number % 2)) for number in range(trees)])
    parts = [tree(rng, points) for _ in feet]
    parts = [(xyz + np.append(at, level(at, slope)), own) for at, (xyz, own) in zip(feet, parts, strict=True)]
    xy = rng.uniform(-margin, feet.max(axis=0) + margin, (ground or trees * points, 2))
    parts.append((np.column_stack([xy, rng.normal(level(xy, slope), 0.005)]), np.full(len(xy), GROUND)))
    xyz, classes = map(np.concatenate, zip(*parts, strict=True))
    order = rng.permutation(len(xyz))
    return Cloud(xyz[order].round(3), {"true_class": classes[order].astype(np.uint8)})


def numbered(cloud):
    """A `wood` with its true classes in ``wood_class``, and each point's nearest foot in ``plant_id``."""
    classes = cloud.fields["true_class"]
    column, row = np.rint(cloud.xyz[:, :2] / 7).astype(int).T
    return Cloud(cloud.xyz, {"wood_class": classes, "plant_id": (1 + 2 * column + row) * (classes != GROUND)})
