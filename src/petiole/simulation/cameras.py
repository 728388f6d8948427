"""Scanners that take a range image: depth cameras, and line scanners on a gantry.

Unlike a `Scanner`, they see in perspective, so near things get more points and cast wide shadows.
"""

import numpy as np
from scipy import ndimage

from petiole.simulation.parts import Surface, between
from petiole.simulation.sensors import ray_scene
from petiole.simulation.shapes import heading, ripple, unit

_EDGE = 4.0  # A step in range of this many pixels' widths is a silhouette.
_ASTRAY = 0.3  # A point this far from its surface, in grains, lies on nothing.
_MOST_BLUR, _LONGEST_VEIL = 0.06, 4.0  # In grains. Nobody would use a camera that melts leaves any further.
_TIME_OF_FLIGHT = (
    0.5  # The share of cameras whose light scatters, which melts a crown into one lumpy surface.
)


def range_images(
    rng: np.random.Generator, surface: Surface, subject: np.ndarray, grain: float, pixels: int, gantry: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N, 3) points of about this many pixels, the (N,) part of each, and (N,) whether it is a flying pixel.

    Args:
        subject: (M, 3) points of what the scanner is aimed at.
        grain: The size of a typical leaf.
    """
    scene, (low, high) = ray_scene(surface), np.quantile(subject, [0.01, 0.99], axis=0)
    centre, radius = (low + high) / 2, np.linalg.norm(high - low) / 2
    from_above = gantry or rng.random() < 0.75
    heads = 2 if rng.random() < (0.5 if gantry else 0.1) else 1
    azimuth, tilt = rng.uniform(0, 2 * np.pi), abs(rng.normal(0, 0.12)) + 0.25 * (heads - 1)
    elevation = np.pi / 2 - tilt if from_above else rng.uniform(0.1, 1.1)
    distance = radius * between(rng, (1.5, 6))
    breadth = max(0.55 * radius, (high - low)[:2].max() / 2) if from_above else radius
    field = breadth * between(rng, (0.9, 1.6) if gantry else (0.9, 2.3))
    side = int(np.sqrt(pixels / heads))
    across, down = np.meshgrid(*2 * [np.linspace(-field, field, side)])
    images = []
    for turn in azimuth + np.pi * np.arange(heads):
        back, left = heading(turn, elevation), heading(turn + np.pi / 2, 0.0)
        travel = down[..., None] * np.cross(back, left)
        targets = centre + across[..., None] * left + travel
        origins = centre + distance * back + travel * gantry
        rays = unit(targets - origins)
        hits = scene.run(*(v.reshape(-1, 3).astype(np.float32) for v in (origins, rays)), output=1)
        faces, ranges = hits["primID"].reshape(side, side), hits["tfar"].reshape(side, side).astype(float)
        facing = np.abs((surface.normals[faces] * rays).sum(axis=-1))
        seen = (faces >= 0) & (facing > rng.uniform(0.02, 0.3))
        ranges[faces < 0] = 3 * distance
        measured, seen = _measured(rng, ranges, seen, 2 * field / side, grain, precise=gantry)
        flying = np.abs(measured - ranges) > _ASTRAY * grain
        points = origins + rays * measured[..., None]
        images.append((points[seen], surface.owner[faces[seen]], flying[seen]))
    points, owner, flying = (np.concatenate(column) for column in zip(*images, strict=True))
    return points, owner, flying


def _measured(
    rng: np.random.Generator, ranges: np.ndarray, seen: np.ndarray, pixel: float, grain: float, precise: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The (H, W) ranges as a sensor reports them, and which pixels it reports at all."""
    place = np.moveaxis(np.indices(ranges.shape), 0, -1).astype(float)
    step = ndimage.maximum_filter(ranges, 3) - ndimage.minimum_filter(ranges, 3)
    silhouette = step > _EDGE * pixel
    if not precise and rng.random() < _TIME_OF_FLIGHT:
        bridged = min(pixel * between(rng, (35, 200)), _LONGEST_VEIL * grain)
        return _by_time_of_flight(rng, ranges, seen & (step < bridged), pixel, grain)
    if precise or rng.random() < 0.3:
        noise = rng.normal(0, pixel * between(rng, (0.01, 0.25)), ranges.shape)
        return ranges + noise, seen & ~(silhouette & (rng.random(ranges.shape) < rng.uniform(-0.7, 0.9)))
    # A pixel mixes the ranges around it. That rounds edges, and hangs a veil from each silhouette.
    blurred = ndimage.gaussian_filter(ranges, between(rng, (0.3, 1.8)))
    pull = (blurred - ranges) * rng.uniform(0.3, 1)
    filtered = np.abs(pull) > pixel * between(rng, (2, 25))
    measured = ranges + pull * (~filtered | (rng.random(ranges.shape) < 0.5))
    lost = filtered & (measured != ranges)
    dents = min(pixel * between(rng, (0.05, 1.0)), 0.06 * grain) * ripple(
        rng, place, between(rng, (6, 40)), 12
    )
    noise = min(pixel * between(rng, (0.05, 0.7)), 0.05 * grain) * rng.standard_normal(ranges.shape)
    dark = ripple(rng, place, between(rng, (15, 120)), 12) + 0.3 * ripple(rng, place, 6) > rng.uniform(0.7, 4)
    if rng.random() < 0.4:
        lost |= ndimage.binary_dilation(silhouette & (pull < 0), iterations=int(rng.integers(1, 3)))
    measured += dents + noise
    if rng.random() < 0.5:
        least_step = min(pixel * rng.uniform(0.2, 1), 0.08 * grain)
        measured = np.round(measured / least_step) * least_step
    return measured, seen & ~lost & ~dark


def _by_time_of_flight(
    rng: np.random.Generator, ranges: np.ndarray, seen: np.ndarray, pixel: float, grain: float
) -> tuple[np.ndarray, np.ndarray]:
    """As `_measured`, for a camera that has dropped the pixels at deep steps and bridges all the others."""
    patches, count = ndimage.label(seen)
    measured = ranges.copy()
    edge_blur = min(between(rng, (0.7, 2.4)), _MOST_BLUR * grain / pixel)
    glow = edge_blur * between(rng, (3, 7))
    scattered = rng.uniform(0.05, 0.6)
    for number, window in enumerate(ndimage.find_objects(patches, count), 1):
        inside, own = patches[window] == number, ranges[window]
        near, far = (
            ndimage.gaussian_filter(own * inside, blur, mode="constant")[inside]
            / ndimage.gaussian_filter(inside.astype(float), blur, mode="constant")[inside]
            for blur in (edge_blur, glow)
        )
        measured[window][inside] = near + (scattered * (far - near)).clip(-grain, grain)
    speckle = ndimage.gaussian_filter(rng.standard_normal(ranges.shape), rng.uniform(0.3, 1.0))
    measured += min(pixel * between(rng, (0.1, 1.2)), 0.06 * grain) * speckle
    return measured, seen
