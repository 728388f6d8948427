"""A folder of simulated scans with their truth tables, which an interrupted run can complete."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from petiole.errors import FileError, UsageError
from petiole.io import write
from petiole.io.atomic import atomic_path
from petiole.simulation.scans import Choices, require_extra, simulate, species_of
from petiole.simulation.truth import LeafTruth, PlantTruth, Truth
from petiole.tables import write_csv

_SCAN_COLUMNS = ("species", "sensor", "surroundings", "unit", "up")


def simulate_folder(
    folder: Path,
    count: int,
    seed: int = 0,
    choices: Choices | None = None,
    suffix: str = ".laz",
    advance: Callable[[], None] = lambda: None,
) -> int:
    """Write the first ``count`` scans of a seed's series, and the tables. Returns how many were new.

    Raises:
        UsageError: The folder holds other scans. Nothing is overwritten.
    """
    require_extra()
    choices = choices or Choices()
    paths = [folder / f"{species_of(seed, index, choices)}_{index:05d}{suffix}" for index in range(count)]
    _check_ours(folder, paths, seed, choices)
    made = 0
    for index, path in enumerate(paths):
        if not path.exists():
            scan = simulate(seed, index, choices)
            with atomic_path(_record(path)) as partial:
                partial.write_text(scan.truth.model_dump_json(), encoding="utf-8")
            write(scan.cloud, path)
            made += 1
        advance()
    truths = read_truths(folder)
    write_csv(
        _table(truths, "plants", [*_SCAN_COLUMNS, *PlantTruth.model_fields]), folder / "truth/plants.csv"
    )
    write_csv(_table(truths, "leaves", ["unit", *LeafTruth.model_fields]), folder / "truth/leaves.csv")
    return made


def read_truths(folder: Path) -> dict[str, Truth]:
    """The record of each scan in a folder, by the scan's name without its suffix."""
    truths = {}
    for path in sorted((folder / "truth").glob("*.json")):
        try:
            truths[path.stem] = Truth.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise FileError(f"{path}: damaged, or from another version; delete it and its scan") from error
    return truths


def _record(scan: Path) -> Path:
    return scan.parent / "truth" / f"{scan.stem}.json"


def _check_ours(folder: Path, paths: list[Path], seed: int, choices: Choices) -> None:
    truths = read_truths(folder)
    if any(truth.seed != seed or truth.choices != repr(choices) for truth in truths.values()):
        raise UsageError(f"{folder} holds scans made with another seed or other options; choose a new folder")
    tables = [] if truths else (folder / "truth").glob("*.csv")
    for path in [*paths, *tables]:
        if path.exists() and path.stem not in truths:
            raise UsageError(f"{path} is not from this simulation; move it, or choose a new folder")


def _table(truths: dict[str, Truth], organs: str, columns: list[str]) -> pl.DataFrame:
    records: list[dict[str, Any]] = [truth.model_dump() | {"scan": name} for name, truth in truths.items()]
    rows = [record | organ for record in records for organ in record[organs]]
    return pl.DataFrame({column: [row[column] for row in rows] for column in ["scan", *columns]})
