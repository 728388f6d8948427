"""Plots put together from real trees, whose ids, feet and heights are therefore known."""

from pathlib import Path

import numpy as np

import petiole
from petiole.core.cloud import Cloud
from petiole.geometry.rotations import turn_about_z

SLOPE = 0.2
GROUND_POINTS = 60  # To the square metre.


def planted(paths: list[Path], spacing: float, seed: int, side: int = 4) -> Cloud:
    """Rows of trees, turned at random, about `spacing` metres apart on a slope, with `true_plant`."""
    rng = np.random.default_rng(seed)
    trees = [on_its_foot(petiole.read(path).xyz) for path in paths]
    places = (np.argwhere(np.ones((side, side))) + rng.uniform(-0.3, 0.3, (side**2, 2))) * spacing
    parts = []
    for place, choice in zip(places, rng.permutation(side**2) % len(trees), strict=True):
        parts.append(trees[choice] @ turn_about_z(rng.uniform(0, 2 * np.pi)) + [*place, SLOPE * place[0]])
    xy = rng.uniform(-spacing, side * spacing, (int(GROUND_POINTS * ((side + 1) * spacing) ** 2), 2))
    ground = np.column_stack([xy, rng.normal(SLOPE * xy[:, 0], 0.01)])
    ids = np.repeat(np.arange(len(parts) + 1), [len(part) for part in (ground, *parts)])
    return Cloud(np.vstack([ground, *parts]), {"true_plant": ids}, unit="m")


def on_its_foot(xyz: np.ndarray) -> np.ndarray:
    """A tree, moved so that the bottom of its stem is at the origin."""
    lowest = xyz[:, 2].min()
    return xyz - [*np.median(xyz[xyz[:, 2] < lowest + 1, :2], axis=0), lowest]
