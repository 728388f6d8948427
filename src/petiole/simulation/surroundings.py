"""What a plant stands in and on: pots, trays, open soil and benches.

Only the sides that a scanner could see are built. The soil meets the stem at the origin.
"""

from collections.abc import Callable

import numpy as np

from petiole.simulation.parts import Organ, Part, Surface, between
from petiole.simulation.shapes import Pose, arc, footprint, heading, lathe, rings, ripple, triangulate


def _earth(rng: np.random.Generator, edge: np.ndarray, size: float, stem: np.ndarray) -> list[np.ndarray]:
    """Soil inside a (65, 2) edge, with swells, crumbs, clods and a mound at the (2,) stem."""
    grid = lathe(edge - stem, [(scale, 0.0) for scale in np.linspace(0, 1, 32) ** 1.3])
    flat = grid[..., :2]
    reach = min(size, np.abs(edge).max())
    roughness = reach * between(rng, (0.002, 0.03))
    mound = reach * rng.uniform(0, 0.2) * (rng.random() < 0.5)
    height = roughness * (ripple(rng, flat, reach) + 0.7 * ripple(rng, flat, reach / 5, waves=10))
    height += rng.normal(0, between(rng, (0.001, 0.015)), height.shape) * np.linalg.norm(flat, axis=-1)
    height[:, -1] = height[:, 0]
    height += mound * np.exp(-(flat**2).sum(axis=-1) / (reach * rng.uniform(0.1, 0.5)) ** 2)
    grid[..., 2] = height - height[0, 0]
    grid[..., :2] += stem
    return [triangulate(grid), clods(rng, grid[3:-1].reshape(-1, 3), reach)]


def clods(rng: np.random.Generator, sites: np.ndarray, reach: float) -> np.ndarray:
    """(T, 3, 3): lumps and pebbles on some of the (S, 3) sites."""
    count = round(between(rng, (8, 300))) * (rng.random() < 0.65)
    dome = arc(Pose(np.array([0, 0, -0.3]), 0.0, np.pi / 2), 1.2, steps=4)
    lump = triangulate(rings(dome, np.array([0.8, 1.0, 0.7, 0.0]), sides=5))
    scale = reach * between(rng, (0.012, 0.05)) * rng.lognormal(0, 0.4, (count, 1, 1, 1))
    squash = np.eye(3) + rng.normal(0, 0.2, (count, 1, 3, 3))
    return (scale * (lump @ squash) + rng.choice(sites, count)[:, None, None]).reshape(-1, 3, 3)


def _wall(rng: np.random.Generator, radius: float, depth: float, top: float) -> list[tuple[float, float]]:
    """A vessel's profile from under the soil, over the rim and down the outside."""
    lip = radius * (1 + between(rng, (0.02, 0.15)))
    collar = depth * between(rng, (0.02, 0.25))
    shoulder = rng.uniform(radius, lip) if rng.random() < 0.7 else lip
    foot, belly = radius * rng.uniform(0.55, 1.0), radius * rng.uniform(0, 0.25) * (rng.random() < 0.25)
    body = [
        (shoulder + (foot - shoulder) * t + belly * np.sin(np.pi * t), top - collar - (depth - collar) * t)
        for t in np.linspace(0, 1, 7)
    ]
    return [
        (0.98 * radius, -0.15 * min(depth, radius)),
        (radius, top),
        (lip, top),
        (lip, top - collar),
        *body,
    ]


def _vessel(
    rng: np.random.Generator, plan: np.ndarray, radius: float, depth: float, size: float
) -> list[np.ndarray]:
    """A filled pot or tray, perhaps on a saucer or a bench, or with its lower part cut off."""
    top = min(radius * between(rng, (0.03, 0.4)), 0.15 * size, 0.5 * depth)
    profile = _wall(rng, radius, depth, top)
    foot, floor = profile[-1]
    stem = rng.normal(0, 0.12 * radius, 2).clip(-0.3 * radius, 0.3 * radius)
    meshes = _earth(rng, plan * radius, size, stem)
    style = rng.random()
    if style < 0.2:
        profile = profile[: rng.integers(3, 8)]
    elif style < 0.35:
        profile += [(1.2 * foot, floor), (1.35 * foot, floor + 0.15 * depth), (1.3 * foot, floor)]
    elif style < 0.48:
        meshes.append(_bench(rng, plan * foot, floor))
    wall = lathe(plan, profile)
    wall[..., :2] *= 1 + between(rng, (0.001, 0.025)) * ripple(rng, wall, 1.5 * radius)[..., None]
    meshes.append(triangulate(wall))
    return [mesh - np.append(stem, 0) for mesh in meshes]


def _bench(rng: np.random.Generator, foot: np.ndarray, level: float) -> np.ndarray:
    """A turntable or a piece of table top under a vessel with this (65, 2) foot."""
    radius = np.linalg.norm(foot, axis=1).max() * rng.uniform(1.2, 2.2)
    edge = level - radius * between(rng, (0.005, 0.15))
    profile = [(0.0, level), (radius / 2, level), (radius, level), (radius, edge)]
    return triangulate(lathe(footprint(rng, rng.choice([2, 30])), profile))


def pot(rng: np.random.Generator, size: float, spread: float = 0.0) -> list[np.ndarray]:
    """A round or square pot for a plant of this size, wide enough for stems ``spread`` from the origin."""
    radius = size * between(rng, (0.1, 0.6)) + 1.5 * spread
    plan = footprint(rng, 2 if rng.random() < 0.7 else rng.uniform(5, 20))
    return _vessel(rng, plan, radius, radius * between(rng, (0.9, 2.8)), size)


def flowerpot(rng: np.random.Generator, radius: float) -> list[Part]:
    """The soil and the wall of a plain round pot."""
    circle = footprint(rng, 2) * radius
    profile = [(0.98, -0.2), (1.0, 0.15), (1.08, 0.15), (1.07, -0.15), (1.0, -0.15), (0.72, -1.5)]
    wall = triangulate(lathe(circle, np.array(profile) * (1, radius)))
    return [
        Part(np.concatenate(_earth(rng, circle, radius, np.zeros(2))), Organ.SOIL),
        Part(wall, Organ.SOIL),
    ]


def tray(rng: np.random.Generator, size: float, spread: float = 0.0) -> list[np.ndarray]:
    """A shallow oblong tray."""
    radius = size * between(rng, (0.25, 0.7)) + 1.2 * spread
    plan = footprint(rng, rng.uniform(8, 30), stretch=rng.uniform(1, 1.8))
    return _vessel(rng, plan, radius, radius * between(rng, (0.2, 0.8)), size)


def soil(rng: np.random.Generator, size: float, spread: float = 0.0) -> list[np.ndarray]:
    """A patch of open ground, cropped to a circle, a box or a ragged outline, and a little sloped."""
    edge = footprint(rng, rng.choice([2, 2, 30]), stretch=between(rng, (1, 1.6)))
    if rng.random() < 0.5:
        edge *= np.exp(0.15 * ripple(rng, edge, 3.0) + 0.04 * ripple(rng, edge, 0.6))[:, None]
    radius = size * between(rng, (0.15, 1.2)) + 1.4 * spread
    stem = rng.uniform(-0.3, 0.3, 2) * (radius - spread)
    meshes = [mesh - np.append(stem, 0) for mesh in _earth(rng, edge * radius, size, stem)]
    slope = rng.normal(0, 0.03, 2)
    for mesh in meshes:
        mesh[..., 2] += mesh[..., :2] @ slope
    return meshes


def bench(rng: np.random.Generator, size: float, spread: float = 0.0) -> list[np.ndarray]:
    """A bare table or turntable, as under a cut shoot."""
    return [_bench(rng, footprint(rng, 2) * (size * between(rng, (0.15, 0.5)) + spread), 0.0)]


BUILDERS: dict[str, Callable[[np.random.Generator, float, float], list[np.ndarray]]] = {
    "pot": pot,
    "soil": soil,
    "tray": tray,
    "bench": bench,
}
SHARES = {"pot": 0.5, "soil": 0.38, "tray": 0.08, "bench": 0.04}


def build(rng: np.random.Generator, kind: str, size: float, spread: float = 0.0) -> Part:
    """Surroundings of one kind for plants of this size, whose stems lie within ``spread`` of the origin."""
    return Part(np.concatenate(BUILDERS[kind](rng, size, spread)), Organ.SOIL)


def surround(
    rng: np.random.Generator,
    plant_xyz: np.ndarray,
    spacing: float,
    max_points: int,
    stem: np.ndarray | None = None,
) -> np.ndarray:
    """(M, 3) points of random surroundings for an (N, 3) plant that is z up, in any unit.

    They lie about ``spacing`` apart, or wider if that would take more than ``max_points``. The soil meets
    the plant's lowest points; give ``stem``, an (N,) mask, where leaves may hang lower than the stem's base.
    """
    upright = plant_xyz[stem] if stem is not None and stem.any() else plant_xyz
    lowest = upright[upright[:, 2] <= np.quantile(upright[:, 2], 0.01)]
    base = np.append(np.median(lowest[:, :2], axis=0), lowest[:, 2].min())
    size = max(float(max(np.ptp(axis) for axis in plant_xyz.T)), spacing)
    surface = Surface([build(rng, str(rng.choice(list(SHARES), p=list(SHARES.values()))), size)])
    count = min(int(surface.areas.sum() / spacing**2) + 1, max_points)
    points, faces = surface.sample(rng, count)
    normals = surface.normals.take(faces, axis=0)
    points += normals * rng.normal(0, spacing * rng.uniform(0.03, 0.4), (count, 1))
    return points[_scanned(rng, points, normals, size)] + base


def _scanned(rng: np.random.Generator, points: np.ndarray, normals: np.ndarray, size: float) -> np.ndarray:
    """(N,) bool: what is left by holes, and by a scanner that saw the walls from one side or not at all."""
    kept = ripple(rng, points, size * rng.uniform(0.15, 0.6)) < rng.uniform(0.7, 3.5)
    view = rng.random()
    if view < 0.3:
        near = points @ heading(rng.uniform(0, 2 * np.pi), 0.0) > 0
        kept &= (np.abs(normals[:, 2]) > 0.5) | (near & (view < 0.2))
    return kept
