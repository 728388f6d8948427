"""Measuring a field of herbs that does not fit in memory: its plants are sorted into piles on disk."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from petiole.core.classes import Role
from petiole.core.cloud import METRES_PER_UNIT, Cloud, Unit
from petiole.core.result import Segmentation
from petiole.geometry.graphs import groups, subsample
from petiole.geometry.picker import Picker
from petiole.geometry.voxels import group_sums
from petiole.traits.canopy import projected_area
from petiole.traits.columns import Measurements
from petiole.traits.measuring import measure
from petiole.traits.plot import COVER_POINTS, measure_plot

PILE = 3_000_000  # The points of the plants that are in memory together, with their soil.
FEWEST_SOIL = 1_000_000  # Soil is thinned to as many points as the plants have, but not below this.


def measure_field(
    parts: Callable[[], Iterable[Segmentation]],
    count: int,
    stated: Unit | None,
    mean_of: Sequence[str],
    work: Path,
) -> tuple[Measurements, Segmentation]:
    """As `measure` for `count` points that come in parts with whole-file ids; and a random sample of them."""
    census = _Census.of(parts(), count)
    if not census.sizes.any():
        return measure(census.sample, stated), census.sample
    with TemporaryDirectory(dir=work) as folder:
        found, covered = [], 0.0
        for path in census.sorted_into(Path(folder), parts()):
            pile = _joined(list(_unpickled(path)))
            found.append(measure(pile, stated, mean_of=mean_of))
            covered += _covered_area(pile, stated)

    def table(name: str) -> pl.DataFrame:
        return pl.concat([getattr(pile, name) for pile in found], how="diagonal_relaxed")

    soil_columns = {f"points_{label.name}" for label in census.sample.classes if label.role is Role.GROUND}
    plants = table("plants").with_columns(pl.col(name) * census.soil_step for name in soil_columns)
    numbered = plants.filter(pl.col("plant_id") > 0)  # A pile of specks has a row that says "no plant".
    plants = numbered if len(numbered) else plants.head(1)
    # The sample of a large field is too sparse to show how much of it the plants cover.
    cover = (covered / pl.col("ground_area")).clip(upper_bound=1)
    plots = measure_plot(plants, census.sample, stated).with_columns(cover=cover)
    return Measurements(plants, table("leaves"), table("organs"), plots), census.sample


@dataclass(frozen=True, eq=False)
class _Census:
    """A random sample of a field, the number of its soil's points, and for each id from 0:

    Attributes:
        sizes: (P,) how many points the plant has; none for the id 0.
        sums: (P, 2) the sum of their places, seen from above.
    """

    sample: Segmentation
    soil: int
    sizes: np.ndarray
    sums: np.ndarray

    @classmethod
    def of(cls, parts: Iterable[Segmentation], count: int) -> "_Census":
        picker, picked, soil, sums = Picker(count), [], 0, np.zeros((1, 3))
        for part in parts:
            picked.append(part.take(picker.next_rows(len(part.labels))))
            soil += int(part.has_role(Role.GROUND).sum())
            rows = np.flatnonzero(part.plant_ids)
            own = np.column_stack([_from_above(part, rows), np.ones(len(rows))])
            sums = group_sums(np.append(np.arange(len(sums)), part.plant_ids[rows]), np.vstack([sums, own]))
        return cls(_joined(picked), soil, sums[:, 2], sums[:, :2])

    @property
    def soil_step(self) -> int:
        """One in this many points of the soil is kept."""
        return 1 + self.soil // max(int(self.sizes.sum()), FEWEST_SOIL)

    def sorted_into(self, folder: Path, parts: Iterable[Segmentation]) -> list[Path]:
        """Write each plant, with the soil that is nearest to it, to a pile. Returns these in order."""
        plants = np.flatnonzero(self.sizes)
        centres = KDTree(self.sums[plants] / self.sizes[plants, None])
        with_soil = self.sizes * (1 + self.soil / self.soil_step / self.sizes.sum())
        pile_of = np.where(self.sizes > 0, 1 + with_soil.cumsum() // PILE, 0).astype(int)
        for part in parts:
            piles = pile_of[part.plant_ids]
            soil = np.flatnonzero(part.has_role(Role.GROUND))[:: self.soil_step]
            piles[soil] = pile_of[plants[centres.query(_from_above(part, soil))[1]]]
            for pile, rows in groups(piles).items():
                with (folder / str(pile)).open("ab") as file:
                    pickle.dump(replace(part.take(rows), cloud=replace(part.cloud, header={})[rows]), file)
        return [folder / str(pile) for pile in np.unique(pile_of[plants])]


def _covered_area(pile: Segmentation, stated: Unit | None) -> float:
    rows = np.flatnonzero(pile.plant_ids)
    xyz = pile.cloud.true_xyz[rows[subsample(len(rows), COVER_POINTS)]]
    return projected_area((xyz - xyz[0]) @ pile.up.frame.T * (METRES_PER_UNIT[stated] if stated else 1))


def _from_above(part: Segmentation, rows: np.ndarray) -> np.ndarray:
    return np.asarray((part.cloud.xyz[rows] * part.cloud.stretch) @ part.up.frame[:2].T)


def _unpickled(path: Path) -> Iterator[Segmentation]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def _joined(parts: list[Segmentation]) -> Segmentation:
    first = parts[0].cloud
    xyz = np.concatenate([part.cloud.xyz for part in parts])
    shared = [name for name in first.fields if all(name in part.cloud.fields for part in parts)]
    fields = {name: np.concatenate([part.cloud.fields[name] for part in parts]) for name in shared}
    return replace(
        parts[0],
        cloud=Cloud(xyz, fields, first.unit, classes=first.classes, stretch=first.stretch),
        labels=np.concatenate([part.labels for part in parts]),
        confidence=np.concatenate([part.confidence for part in parts]),
        ids={name: np.concatenate([part.ids[name] for part in parts]) for name in parts[0].ids},
    )
