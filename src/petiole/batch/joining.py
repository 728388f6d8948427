"""The user's own values for each input of a results folder, and the settings that are among them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from petiole.batch.consistency import listed
from petiole.batch.folder import ResultsFolder
from petiole.batch.jobs import Job
from petiole.batch.metadata import Metadata, Values, cell, read_metadata
from petiole.batch.records import Record
from petiole.core.errors import UsageError
from petiole.io import Reading

_NUMBERS = re.compile(r"[-+.,;\s\deE]*\d[-+.,;\s\deE]*")


def join_metadata(
    path: Path | None, jobs: Sequence[Job], earlier: Sequence[Record], folder: ResultsFolder, has_grid: bool
) -> tuple[dict[str, Values], list[str]]:
    """The values of every job and of each other input that the table changes, by name; and warnings.

    Without a table, inputs keep their values. With one, only those of other runs and other tables do.
    """
    if path is None:
        return _kept(jobs, earlier)
    replaced = {job.replaces for job in jobs}
    others = [record for record in earlier if record.file not in replaced]
    everything: list[Job | Record] = [*jobs, *others]
    table = read_metadata(path, [Path(item.source) for item in everything], has_grid)
    place = folder.path_to(path)
    joined = {item.file: replace(table.find(Path(item.source)), table=place) for item in everything}
    for record in others:
        from_this_table = record.metadata_from in (place, str(path.absolute()))
        if not joined[record.file].names and not from_this_table:
            del joined[record.file]
    return joined, list(mismatches(table, jobs, joined))


def settings_in(values: Mapping[str, str], file: str) -> dict[str, Any]:
    """The ``scale`` and ``crop`` among a file's values. Words, as in a crop ``maize``, are only values."""
    texts = {name: text for name in ("scale", "crop") if _NUMBERS.fullmatch(text := cell(values, name) or "")}
    if "scale" in texts:
        texts["scale"] = texts["scale"].replace(",", ".")
    if "crop" in texts:
        texts["crop"] = re.sub(r"\s*[,;]\s*|\s+", ",", texts["crop"])
    try:
        reading = Reading(**texts)
    except UsageError as error:
        raise UsageError(f"in the metadata of {file}, the column {str(error).removeprefix('--')}") from error
    return {name: getattr(reading, name) for name in texts}


def _kept(jobs: Sequence[Job], earlier: Sequence[Record]) -> tuple[dict[str, Values], list[str]]:
    stored = {one.file: Values(one.metadata, one.plant_metadata, table=one.metadata_from) for one in earlier}
    values = {job.file: stored.get(job.replaces or "", Values()) for job in jobs}
    renamed = [job.file for job in jobs if job.replaces != job.file and values[job.file].of_file]
    advice = f"the metadata of {listed(renamed)} is that of an earlier name; to join it anew, give --metadata"
    return values, [advice] if renamed else []


def mismatches(table: Metadata, jobs: Sequence[Job], joined: Mapping[str, Values]) -> Iterator[str]:
    if lacking := [job.file for job in jobs if not joined[job.file].names]:
        yield f"{table.path} has no row for {listed(lacking)}"
    used = {name for values in joined.values() for name in values.names}
    if unused := list(dict.fromkeys(row.name for row in table.rows if row.name not in used)):
        kind = "plants" if table.by_plant else "files"
        yield f"{table.path} names {kind} that are not among the inputs: {listed(unused)}"
