"""A tray's positions as plant ids: ``--grid ROWSxCOLUMNS``."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from petiole.core.errors import CloudError, UsageError
from petiole.core.result import Segmentation
from petiole.tracking.lattice import Lattice, fit_lattice
from petiole.tracking.places import Stand, find_stand, with_plant_ids

MAX_POSITIONS = 10_000  # More are a slip of the keyboard.
OFF_CENTRE = 0.38  # In pitches. Farther from the middle of a position, a plant may be the next one's.
MAX_ASTRAY = 0.25  # The share of plants that may be off their positions, or outside the tray.
CLEARLY_BETTER = 5.5  # In the lattice's cost: more than one stray plant explains.
CLEARLY_BETTER_SHARE = 0.75  # In a large tray a few strays do, so the cost must also fall to this share.
SPECK = 0.15  # A plant with less than this share of the median radius does not show where the pots are.

_SCAN_COLUMNS = ("status", "unit", "up", "up_source", "voxel")  # The same in every row of a scan.


@dataclass(frozen=True)
class Grid:
    """Position 1 is at the least x and y, and they count along x first. With y up, read z for y.

    Attributes:
        provisional: Accept a scan that does not show which rows or columns are empty. Others will settle it.
    """

    rows: int
    columns: int
    provisional: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        """The grid of ``--grid``, as in ``4x6``."""
        match = re.fullmatch(r"\s*(\d{1,9})\s*[x\u00d7]\s*(\d{1,9})\s*", text, re.IGNORECASE)
        if not match or not 0 < int(match[1]) * int(match[2]) <= MAX_POSITIONS:
            raise UsageError(
                f"--grid takes ROWSxCOLUMNS, as in 4x6, with 1 to {MAX_POSITIONS:,} positions; not {text!r}"
            )
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}"

    @property
    def size(self) -> int:
        return self.rows * self.columns

    def number(self, result: Segmentation) -> Segmentation:
        """The result with each plant's position as its id.

        All that grows in one position is one plant. Plants outside the tray follow the last position.
        """
        stand = find_stand(result)
        if not len(stand.ids):
            return result
        return with_plant_ids(result, self.ids(stand, self.fit(stand).positions(stand.feet)))

    def ids(self, stand: Stand, positions: np.ndarray) -> dict[int, int]:
        """The new id of each plant, from its (P,) position, which is 0 outside the tray."""
        outside = positions == 0
        ids = np.where(outside, self.size + np.cumsum(outside), positions)
        return dict(zip(stand.ids.tolist(), ids.tolist(), strict=True))

    def is_spanned(self, ids: np.ndarray) -> bool:
        """Whether there are plants in the first and the last row and column, by their (P,) positions."""
        rows, columns = np.divmod(ids[ids <= self.size] - 1, self.columns)
        return bool(len(rows)) and (np.ptp(rows), np.ptp(columns)) == (self.rows - 1, self.columns - 1)

    def fit(self, stand: Stand) -> Lattice:
        """Where the positions are under a stand of one or more plants."""
        feet = stand.feet[stand.radii >= SPECK * np.median(stand.radii)]
        lattice = fit_lattice(feet, stand.soil, self.rows, self.columns)
        if self.size == 1:
            return lattice
        self._refuse_misfit(lattice, feet, stand.soil)
        if not (lattice.settled or self.provisional):
            line = "row" if lattice.columns.settled else "column"
            raise CloudError(
                f"an outer {line} of --grid {self} has no plant, and no pots show on which side it is; "
                f"give only the {line}s from the first plant to the last"
            )
        return lattice

    def with_empty_positions(self, plants: pl.DataFrame) -> pl.DataFrame:
        """A scan's table of plants, with a row flagged ``no_plant`` for each position that has none."""
        present = plants.filter(pl.col("plant_id") > 0)
        empty = np.setdiff1d(np.arange(1, self.size + 1), present["plant_id"].to_numpy())
        counts = {name: pl.lit(0) for name in ("blade_count", "points") if name in plants.columns}
        rows = pl.DataFrame({"plant_id": empty}).join(
            plants.head(1).select(name for name in _SCAN_COLUMNS if name in plants.columns), how="cross"
        )
        rows = rows.with_columns(flags=pl.lit("no_plant"), **counts)
        rows = rows.cast({name: plants.schema[name] for name in rows.columns})
        return pl.concat([present, rows], how="diagonal").sort("plant_id")

    def _refuse_misfit(self, lattice: Lattice, feet: np.ndarray, soil: np.ndarray) -> None:
        steps, positions = lattice.steps(feet), lattice.positions(feet)
        astray = (np.abs(steps - np.rint(steps)) > OFF_CENTRE).any(axis=1) | (positions == 0)
        if not astray.any() and len(np.unique(positions)) == len(feet):
            return
        slips = [(self.columns, self.rows), (self.rows + 1, self.columns), (self.rows, self.columns + 1)]
        costs = {shape: fit_lattice(feet, soil, *shape).cost for shape in slips}
        rows, columns = min(costs, key=costs.__getitem__)
        if costs[rows, columns] < min(lattice.cost - CLEARLY_BETTER, CLEARLY_BETTER_SHARE * lattice.cost):
            raise CloudError(
                f"the plants do not stand as --grid {self}, but more like {rows}x{columns}; "
                "columns are counted along x"
            )
        if astray.mean() > MAX_ASTRAY:
            raise CloudError(
                f"{astray.sum()} of the {len(feet)} plants stand on no position of --grid {self}; "
                "check the numbers of rows and columns, and --up"
            )
