"""Labelled plants of known architecture, in millimetres with z up and the foot at the origin."""

import numpy as np
from traits.analytic import Leaf

from petiole import Cloud

SOIL, STEM, LEAF, FRUIT = 1, 2, 3, 4
NODES = (80.0, 140.0, 190.0, 250.0)
AZIMUTHS = (20.0, 160.0, 290.0, 70.0)
RADIUS, PETIOLE, PITCH = 4.0, 45.0, 35.0
BLADE = {"length": 70.0, "width": 36.0, "pitch": PITCH, "bend": 25.0}


def heading(azimuth, pitch):
    azimuth, pitch = np.radians([azimuth, pitch])
    return np.array([np.cos(azimuth) * np.cos(pitch), np.sin(azimuth) * np.cos(pitch), np.sin(pitch)])


def tube(rng, start, end, radius):
    span = np.subtract(end, start)
    count = int(2.5 * radius * np.linalg.norm(span))
    turn = rng.uniform(0, 2 * np.pi, count)
    around = np.column_stack([np.cos(turn), np.sin(turn)]) @ np.linalg.svd(span[None])[2][1:]
    return start + np.outer(rng.random(count), span) + radius * around


def ball(rng, centre, radius, count=700):
    directions = rng.normal(size=(count, 3))
    return centre + radius * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def labelled(parts):
    """A cloud from (points, class, leaf id) parts."""
    counts = [len(xyz) for xyz, _, _ in parts]
    xyz, classes, ids = zip(*parts, strict=True)
    return Cloud(
        np.vstack(xyz), {"plant_organ": np.repeat(classes, counts), "leaflet_id": np.repeat(ids, counts)}
    )


def shoot(seed=0, *, trifoliate=False, soil=True, fruits=0):
    """A straight stem with a leaf at each of ``NODES``."""
    rng = np.random.default_rng(seed)
    parts = [(tube(rng, (0, 0, 0), (0, 0, NODES[-1]), RADIUS), STEM, 0)]
    leaflet = 0
    for height, azimuth in zip(NODES, AZIMUTHS, strict=True):
        node, outward = np.array([0, 0, height]), heading(azimuth, PITCH)
        end = node + PETIOLE * (2 if trifoliate else 1) * outward
        parts.append((tube(rng, node + RADIUS * outward, end, 1.5), STEM, 0))
        bases = [(end, azimuth, PITCH)]
        for side in (-80, 80) if trifoliate else ():
            fork = end - 20 * outward
            bases.append((fork + 6 * heading(azimuth + side, 10), azimuth + side, 10))
            parts.append((tube(rng, fork, bases[-1][0], 1.0), STEM, 0))
        for base, way, pitch in bases:
            leaflet += 1
            blade = Leaf(**BLADE | {"pitch": pitch}, azimuth=way)
            parts.append((base + blade.sample(600, noise=0.05, seed=seed + leaflet), LEAF, leaflet))
    parts += [(ball(rng, (-17, 0, 40 + 45 * index), 12), FRUIT, 0) for index in range(fruits)]
    if soil:
        parts.append((rng.uniform((-60, -60, -0.3), (60, 60, 0.3), (2000, 3)), SOIL, 0))
        parts.append((tube(rng, (0, 0, -90), (0, 0, 8), 70)[::10], SOIL, 0))
    return labelled(parts)


def taken(cloud, rows):
    return Cloud(cloud.xyz[rows], {name: values[rows] for name, values in cloud.fields.items()})


def together(clouds, places, renumber=True):
    """Several plants in one cloud, with the field ``true_plant``."""
    parts = []
    for index, (cloud, place) in enumerate(zip(clouds, places, strict=True)):
        ids = cloud.fields["leaflet_id"]
        parts.append(
            (cloud.xyz + place, cloud.fields["plant_organ"], (ids + 100 * index * renumber) * (ids > 0))
        )
    xyz, classes, ids = map(np.concatenate, zip(*parts, strict=True))
    plants = np.repeat(np.arange(len(clouds)) + 1, list(map(len, clouds))) * (classes != SOIL)
    return Cloud(xyz, {"plant_organ": classes, "leaflet_id": ids, "true_plant": plants})
