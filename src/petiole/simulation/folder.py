"""A folder of simulated scans with their truth tables, which an interrupted run can complete."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from pydantic import ValidationError

from petiole.core.errors import FileError, UsageError
from petiole.io import write
from petiole.io.atomic import atomic_path
from petiole.io.tables import write_csv
from petiole.simulation.scans import Choices, Scan, require_extra, simulate, species_of
from petiole.simulation.trees.scans import TreeChoices, TreeScan, simulate_trees, tree_species_of
from petiole.simulation.truth import LeafTruth, PlantTruth, Record, StandTruth, TreeTruth, Truth
from petiole.simulation.whole_scenes import SceneChoices, simulate_scene

_SCAN_COLUMNS = ("species", "sensor", "surroundings", "unit", "up")
_STAND_COLUMNS = ("sensor", "surroundings", "positions", "spacing", "unit", "up")
AnyChoices = Choices | TreeChoices
_R = TypeVar("_R", bound=Record)


def simulate_folder(
    folder: Path,
    count: int,
    seed: int = 0,
    choices: AnyChoices | None = None,
    suffix: str = ".laz",
    advance: Callable[[], None] = lambda: None,
) -> int:
    """Write the first ``count`` scans of a seed's series, and the tables. Returns how many were new.

    Raises:
        UsageError: The folder holds other scans. Nothing is overwritten.
    """
    require_extra()
    choices = choices or Choices()
    paths = [folder / f"{_species(seed, index, choices)}_{index:05d}{suffix}" for index in range(count)]
    _check_ours(folder, paths, seed, choices)
    made = 0
    for index, path in enumerate(paths):
        if not path.exists():
            scan = simulate_any(seed, index, choices)
            with atomic_path(_record(path)) as partial:
                partial.write_text(scan.truth.model_dump_json(), encoding="utf-8")
            write(scan.cloud, path)
            made += 1
        advance()
    (_write_tree_table if isinstance(choices, TreeChoices) else _write_plant_tables)(folder)
    return made


def simulate_any(seed: int, index: int, choices: AnyChoices) -> Scan | TreeScan:
    """One scan of the kind that the choices are for."""
    if isinstance(choices, SceneChoices):
        return simulate_scene(seed, index, choices)
    if isinstance(choices, TreeChoices):
        return simulate_trees(seed, index, choices)
    return simulate(seed, index, choices)


def _species(seed: int, index: int, choices: AnyChoices) -> str:
    if isinstance(choices, Choices):
        return species_of(seed, index, choices)
    return tree_species_of(seed, index, choices)


def _write_tree_table(folder: Path) -> None:
    table = _table(_read(folder, StandTruth), "trees", [*_STAND_COLUMNS, *TreeTruth.model_fields])
    write_csv(table, folder / "truth/trees.csv")


def _write_plant_tables(folder: Path) -> None:
    truths = read_truths(folder)
    write_csv(
        _table(truths, "plants", [*_SCAN_COLUMNS, *PlantTruth.model_fields]), folder / "truth/plants.csv"
    )
    write_csv(_table(truths, "leaves", ["unit", *LeafTruth.model_fields]), folder / "truth/leaves.csv")


def read_truths(folder: Path) -> dict[str, Truth]:
    """The record of each scan of plants in a folder, by the scan's name without its suffix."""
    return _read(folder, Truth)


def _read(folder: Path, kind: type[_R]) -> dict[str, _R]:
    truths = {}
    for path in sorted((folder / "truth").glob("*.json")):
        try:
            truths[path.stem] = kind.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise FileError(f"{path}: damaged, or from another version; delete it and its scan") from error
    return truths


def _record(scan: Path) -> Path:
    return scan.parent / "truth" / f"{scan.stem}.json"


def _check_ours(folder: Path, paths: list[Path], seed: int, choices: AnyChoices) -> None:
    truths = _read(folder, Record)
    if any(truth.seed != seed or truth.choices != repr(choices) for truth in truths.values()):
        raise UsageError(f"{folder} holds scans made with another seed or other options; choose a new folder")
    tables = [] if truths else (folder / "truth").glob("*.csv")
    for path in [*paths, *tables]:
        if path.exists() and path.stem not in truths:
            raise UsageError(f"{path} is not from this simulation; move it, or choose a new folder")


def _table(truths: Mapping[str, Record], organs: str, columns: list[str]) -> pl.DataFrame:
    records: list[dict[str, Any]] = [truth.model_dump() | {"scan": name} for name, truth in truths.items()]
    rows = [record | organ for record in records for organ in record[organs]]
    return pl.DataFrame({column: [row[column] for row in rows] for column in ["scan", *columns]})
