"""The design table: reading a user's file, and giving it to the library as ``--metadata``."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from petiole.core.errors import PetioleError, UsageError
from petiole.io import bare_name
from petiole.workspace.errors import renaming
from petiole.workspace.experiment import Design, Experiment
from petiole.workspace.scan import Scan
from petiole.workspace.worker import Report

if TYPE_CHECKING:
    from petiole.batch import Record

TITLE = "the design table"


def read_design(path: Path, names: list[str], report: Report) -> Design:
    """A user's table about the scans with these names."""
    from petiole.io.tables import read_table

    known = {form for name in map(PurePosixPath, names) for form in (str(name), name.name, bare_name(name))}
    with renaming(path.parent):
        table = read_table(path, is_data=known.__contains__)
    return Design(titles=table.titles, rows=list(table.rows.values()))


def write_design(design: Design, path: Path, as_file: Callable[[str], str] = str) -> Path | None:
    """Write the design, if it says anything beside the names of files. `as_file` may change each cell."""
    import polars as pl

    from petiole.batch.joining import settings_in

    columns = {title: [as_file(row[k]) for row in design.rows] for k, title in enumerate(design.titles)}
    filled = {title: cells for title, cells in columns.items() if any(cells)}
    for title, cells in filled.items():
        if any(settings_in({title: cell}, "a scan") for cell in cells):  # The page would not show them.
            raise UsageError(f"“{title}” is a setting; give it under More settings, and not in {TITLE}")
    if len(filled) < 2:
        return None
    pl.DataFrame(filled).write_csv(path)
    return path


def with_design(
    records: list["Record"], scans: list[Scan], experiment: Experiment, folder: Path
) -> tuple[list["Record"], list[str], list[str]]:
    """The scans' records with the design's values, the columns to compare them by, and warnings."""
    from petiole.batch.metadata import read_metadata

    sources, path = [Path("/", scan.name) for scan in scans], folder / "design.csv"
    try:
        with renaming(path, TITLE):
            design = experiment.design()
            if not write_design(design, path):
                return records, [], []
            table = read_metadata(path, sources, has_grid=any(scan.choices.grid for scan in scans))
            found = list(map(table.find, sources))
    except PetioleError as error:
        return records, [], [f"the design's columns are left out: {error}"]
    joined, outcome = [], experiment.outcome()
    for record, scan, values in zip(records, scans, found, strict=True):
        of_plants = values.of_plants
        if visit := outcome.visit(scan):  # The design goes by the lasting numbers, as the page does.
            of_plants = of_plants | {str(own): of_plants.get(str(to), {}) for own, to in visit.plants.items()}
        joined.append(replace(record, metadata=values.of_file, plant_metadata=of_plants))
    lacking = [scan.name for scan, values in zip(scans, found, strict=True) if not values.names]
    return joined, design.group_by, [f"{TITLE} has no row for {name}" for name in lacking]
