"""Trunks and limbs, from Helios."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from petiole.simulation.parts import between
from petiole.simulation.shapes import heading
from petiole.simulation.trees.forms import Grown, Library, Preset
from petiole.simulation.trees.skeleton import Skeleton

_STEP = 1 / 90
_SIDES = 3
_SCALE = 10.0
# Only the axes are used. From a textured tube Helios would drop the triangles at the tip.
_BARE_TUBES = {"Leaves": 0, "nSegSplits": [0] * 4, "WoodFile": "none", "RatioPower": 0.2}


def scaffold(rng: np.random.Generator, source: Preset | Library | Grown) -> Skeleton:
    """A tree's main stems, one unit high."""
    from pyhelios import Context

    with Context() as context:
        lines = _grown(rng, context, source) if isinstance(source, Grown) else _built(rng, context, source)
    height = max(line[:, 2].max() for line in lines)
    return Skeleton.of([line / height for line in lines], _STEP)


def _grown(rng: np.random.Generator, context: Any, source: Grown) -> list[np.ndarray]:
    from pyhelios import PlantArchitecture
    from pyhelios.types import vec3

    context.seedRandomGenerator(int(rng.integers(2**31)))
    with PlantArchitecture(context) as garden:
        garden.disableMessages()
        garden.loadPlantModelFromLibrary(source.model)
        plant = garden.buildPlantInstanceFromLibrary(vec3(0, 0, 0), 0)
        garden.advanceTime(rng.uniform(*source.days))
        lines = [garden.getShootInternodeVertices(plant, shoot) for shoot in garden.getAllShootIDs(plant)]
    return [np.array(line) for line in lines if len(line) > 1]


def _built(rng: np.random.Generator, context: Any, source: Preset | Library) -> list[np.ndarray]:
    from pyhelios import WeberPennTree

    with _silenced(), WeberPennTree(context) as builder:
        builder.seedRandomGenerator(int(rng.integers(2**31)))
        builder.setBranchRecursionLevel(3)
        builder.setTrunkSegmentResolution(_SIDES)
        builder.setBranchSegmentResolution(_SIDES)
        library = builder.getTreeParameters(source.name if isinstance(source, Library) else "Walnut")

        def stems(changes: dict[str, Any]) -> list[np.ndarray]:
            builder.setTreeParameters("tree", replace(library, **_BARE_TUBES, **changes))
            tree = builder.buildTree("tree")
            trunk = _axes(context, builder.getTrunkUUIDs(tree))[0]
            # Helios ends some trunks back at the origin, and lists a branch before the limb that bears it.
            return [trunk[: trunk[:, 2].argmax() + 1], *_axes(context, builder.getBranchUUIDs(tree))[::-1]]

        return stems(_thinned(rng, library)) if isinstance(source, Library) else _forked(rng, source, stems)


def _thinned(rng: np.random.Generator, library: Any) -> dict[str, Any]:
    """Fewer branches than in the library, where they stand in for twigs too."""
    limbs = min(library.nBranches[1], 70 / (library.BaseSplits + 1)) * rng.uniform(0.6, 1)
    counts = [max(round(limbs), 8), int(rng.integers(5, 10))]
    return {"nBranches": [0, *counts, 0], "nCurveRes": [*counts, 3, 0], "Levels": 3}


def _forked(
    rng: np.random.Generator, preset: Preset, stems: Callable[[dict[str, Any]], list[np.ndarray]]
) -> list[np.ndarray]:
    """A tree whose further leaders are small trees of its kind, set on its bole and spread apart."""
    leaders = 1 + int(rng.choice(preset.forks))
    bole, azimuth = rng.uniform(*preset.bole), rng.uniform(0, 2 * np.pi)
    limbs, reach = between(rng, preset.limbs) / leaders**0.6, between(rng, preset.reach) / leaders**0.25
    spread = np.tan(np.radians(rng.uniform(*preset.fork_angle))) * (leaders > 1)
    lines = []
    for leader in range(leaders):
        foot = bole * rng.uniform(0.8, 1.05) if leader else 0.0
        length = (1 - foot) * rng.uniform(0.75, 1) if leader else 1.0
        bare = rng.uniform(0.25, 0.45) if leader else bole + 0.2 * (1 - bole) * (leaders > 1)
        fork = foot or bole * 1.05
        outward = heading(azimuth + 2 * np.pi * (leader + rng.uniform(0, 0.4)) / leaders, 0.0)
        outward *= spread * (1 - fork) * (rng.uniform(0.6, 1.1) if leader else rng.uniform(0.1, 0.8))
        for line in stems(_parameters(rng, preset, bare, limbs, reach / length)):
            placed = line * length / _SCALE + (0, 0, foot)
            rise = ((placed[:, 2:] - fork) / (1 - fork)).clip(0, 1)
            lines.append(placed + outward * rise * (1.4 - 0.4 * rise))
    return lines


def _parameters(
    rng: np.random.Generator, preset: Preset, bole: float, limbs: float, reach: float
) -> dict[str, Any]:
    # Helios puts a whole number of children on each segment of a stem, counting those of the bole too.
    per_segment, branches = 1 + int(limbs / 30), round(between(rng, preset.branches))
    segments = round(max(limbs / per_segment, 7) / (1 - bole))
    return {
        "Shape": int(rng.choice(preset.crowns)),
        "Scale": _SCALE,
        "BaseSize": bole,
        "nCurveRes": [segments, branches, 3, 0],
        "nBranches": [0, per_segment * segments, branches, 0],
        "nLength": [1, reach, rng.uniform(0.35, 0.55), 0],
        "nLengthV": [0, 0.2 * reach, 0.1, 0],
        "nDownAngle": [0, rng.uniform(*preset.angle), rng.uniform(35, 60), 0],
        "nDownAngleV": [0, rng.uniform(6, 20), 15, 0],
        "nCurve": [0, rng.uniform(*preset.curve), rng.uniform(-30, 10), 0],
    }


def _axes(context: Any, triangles: list[int]) -> list[np.ndarray]:
    """The (n, 3) axis of each tube. Helios gives two triangles to a side, one segment after another."""
    corners = context.getPrimitiveVertices(triangles)[0].reshape(-1, _SIDES, 2, 3, 3).astype(float)
    starts, ends = corners[:, :, 0, 0].mean(axis=1), corners[:, :, 1, 1].mean(axis=1)
    breaks = 1 + np.flatnonzero(np.linalg.norm(starts[1:] - ends[:-1], axis=1) > 1e-4)
    firsts = starts[np.append(0, breaks)]
    lines = [np.vstack(line) for line in zip(firsts, np.split(ends, breaks), strict=True)]
    return [line for line in lines if np.isfinite(line).all()]


@contextmanager
def _silenced() -> Iterator[None]:
    """Discard what native code prints: the generator has no switch for its messages."""
    saved = os.dup(1)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
