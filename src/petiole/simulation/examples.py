"""The small scans and tables that the manual's walks use. They need no extra. Lengths are in metres."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation

from petiole.core.cloud import COLOURS, Cloud
from petiole.io import write
from petiole.io.joining import joined
from petiole.io.tables import write_csv
from petiole.simulation.parts import Organ
from petiole.simulation.simple import simple_plant

_PITCH = 0.4  # Between pots, at which the plants just stay apart.
_BENCH_LEVEL = -0.083  # The underside of a pot.
_BENCH_GREY = 150
_GROWTH_PER_DAY = {"watered": 0.07, "dry": 0.035}  # Relative, of lengths.
_FIRST_SIZE = 0.65  # Of the shoot on day 0, so that it does not outgrow its pot.
_TREE_SPACING = 5.5  # Metres.
_SLOPE = 0.15


def write_examples(out: str | os.PathLike[str] = "examples") -> Path:
    """Write simulated scans of plants, a tray, an experiment and a forest plot, with their tables.

    Files that are already in the folder are left as they are.

    Returns:
        The folder.
    """
    folder = Path(out).expanduser()
    for name, content in _examples():
        if (folder / name).exists():
            continue
        if isinstance(content, Cloud):
            write(content, folder / name)
        else:
            write_csv(content, folder / name)
    return folder


def _examples() -> Iterator[tuple[str, Cloud | pl.DataFrame]]:
    plants = {f"plant_{number}": simple_plant(number, points=12_000) for number in range(1, 5)}
    for name, plant in plants.items():
        yield f"plants/{name}.ply", plant
    yield "genotypes.csv", pl.DataFrame({"file": list(plants), "genotype": ["wild", "mutant"] * 2})

    yield "tray.laz", tray(rows=2, columns=3)
    yield "tray_map.csv", pl.DataFrame({"plant_id": range(1, 7), "line": list("ABCABC")})

    treatments = {"A": "watered", "B": "watered", "C": "dry", "D": "dry"}
    for seed, (name, treatment) in enumerate(treatments.items()):
        for day, scan in growth_series((0, 4, 8), _GROWTH_PER_DAY[treatment], seed):
            yield f"growth/{name}_day{day}.ply", scan
    yield "design.csv", pl.DataFrame({"plant": list(treatments), "treatment": list(treatments.values())})

    potted = simple_plant(points=30_000)
    y_up = Rotation.from_euler("x", -90, degrees=True)
    yield "capture.ply", replace(potted, xyz=7.3 * y_up.apply(potted.xyz))  # As from a phone: no scale.

    plot, trees = forest(rows=3, columns=3)
    yield "forest.laz", plot
    yield "field_trees.csv", trees


def tray(rows: int, columns: int, seed: int = 0, points: int = 6000) -> Cloud:
    """Potted plants of so many points each, on a bench. The first stands at the origin, and z is up."""
    rng = np.random.default_rng(seed)
    parts = []
    for row, column in np.ndindex(rows, columns):
        plant = simple_plant(int(rng.integers(2**31)), points)
        parts.append(replace(plant, xyz=plant.xyz + _PITCH * np.array([column, row, 0])))
    count = rows * columns * points // 4
    across = _PITCH * (rng.uniform(0, (columns, rows), (count, 2)) - 0.5)
    fields = dict.fromkeys(COLOURS, np.full(count, _BENCH_GREY, np.uint8))
    fields |= {"true_class": np.full(count, Organ.SOIL, np.uint8), "true_instance": np.zeros(count, np.int32)}
    bench = Cloud(np.column_stack([across, np.full(count, _BENCH_LEVEL)]), fields)
    whole = joined([*parts, bench])
    return replace(whole, xyz=whole.xyz.round(5))


def growth_series(
    days: Iterable[int], rate: float, seed: int = 0, points: int = 5000
) -> Iterator[tuple[int, Cloud]]:
    """Each day's scan of a plant whose lengths grow at this relative rate. Its pot is turned between days."""
    rng, plant = np.random.default_rng(seed), simple_plant(seed, points)
    is_shoot = plant.fields["true_class"] != Organ.SOIL
    for day in days:
        size = np.where(is_shoot, _FIRST_SIZE * np.exp(rate * day), 1)
        turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi))
        yield day, replace(plant, xyz=turn.apply(size[:, None] * plant.xyz))


def forest(rows: int, columns: int, seed: int = 0, points: int = 6000) -> tuple[Cloud, pl.DataFrame]:
    """Conifers of so many points each on a slope around the origin, and a table of their true sizes."""
    rng = np.random.default_rng(seed)
    count, size = rows * columns, np.array([columns, rows])
    places = np.indices((columns, rows)).reshape(2, -1).T - (size - 1) / 2
    feet = _TREE_SPACING * (places + rng.uniform(-0.2, 0.2, places.shape))
    heights = rng.uniform(9, 15, count)
    diameters = heights * rng.uniform(0.016, 0.026, count)
    trees = [
        _conifer(rng, height, diameter, points) + np.array([x, y, _SLOPE * x])
        for (x, y), height, diameter in zip(feet, heights, diameters, strict=True)
    ]
    ground = _TREE_SPACING * (size + 1) * rng.uniform(-0.5, 0.5, (count * points // 3, 2))
    xyz = np.vstack([*trees, np.column_stack([ground, _SLOPE * ground[:, 0]])])
    truth = {"x": feet[:, 0], "y": feet[:, 1], "dbh": diameters, "height": heights}
    table = pl.DataFrame(truth).select(pl.all().round(3)).with_row_index("tree", offset=1)
    return Cloud((xyz + rng.normal(0, 0.004, xyz.shape)).round(3)), table


def _conifer(rng: np.random.Generator, height: float, dbh: float, points: int) -> np.ndarray:
    """(N, 3) points of a tapering trunk, and of sprays of needles that shorten towards the top."""
    on_trunk, in_crown, sprays = points // 3, points - points // 3, 90
    level = height * rng.random(on_trunk) ** 1.5  # A scanner on the ground sees most of the foot.
    radius = dbh / 2 * (height - level) / (height - 1.3)
    bark = radius * np.exp(2j * np.pi * rng.random(on_trunk))
    trunk = np.column_stack([bark.real, bark.imag, level])

    spray = rng.integers(sprays, size=in_crown)
    start = height * np.linspace(0.4, 0.98, sprays)[spray]
    reach = 0.27 * (height - start) * np.sqrt(rng.random(in_crown))
    outward = reach * np.exp(2j * np.pi * rng.random(sprays))[spray]
    needles = np.column_stack([outward.real, outward.imag, start - 0.25 * reach])
    return np.vstack([trunk, needles + rng.normal(0, 0.1, needles.shape)])
