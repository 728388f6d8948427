"""Corrected links in a results folder: edits of ``track_id`` in its clouds and in ``growth.csv``.

Each scan's ids are noted beside its record. An id that differs from its note is an edit.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from petiole.batch.folder import ResultsFolder, write_text
from petiole.batch.records import Record
from petiole.core.errors import FileError, UsageError
from petiole.io.tables import read_table
from petiole.tracking.corrections import Mark, Marks, find_again, given_marks, with_edits
from petiole.tracking.survey import Leaf, Survey

FORMAT_VERSION = 1
MAX_ID = 2**31 - 1

TableIds = dict[str, dict[Leaf, int]]  # By file.


@dataclass(frozen=True)
class Note:
    """A scan's leaves as they were last numbered.

    Attributes:
        output_sha256: The digest of the output whose edits are among the marks already.
        retired: The ids that edits have replaced.
    """

    marks: list[Mark]
    output_sha256: str | None
    retired: list[int] = field(default_factory=list)


def read_note(folder: ResultsFolder, file: str) -> Note | None:
    path = _note_path(folder, file)
    if not path.exists():
        return None
    try:
        stored = json.loads(path.read_bytes())
        if stored.pop("format_version") != FORMAT_VERSION:
            raise UsageError(
                f"{folder.path} holds links of another version of Petiole; choose another with -o"
            )
        return Note(**stored | {"marks": [Mark(**mark) for mark in stored["marks"]]})
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise UsageError(f"{path} is damaged; delete it, or choose another folder with -o") from error


def write_note(folder: ResultsFolder, record: Record, marks: Marks, retired: Collection[int]) -> None:
    note = Note(list(marks.values()), _output_digest(record), sorted(retired))
    write_text(
        json.dumps({"format_version": FORMAT_VERSION, **asdict(note)}), _note_path(folder, record.file)
    )


def ids_in_table(folder: ResultsFolder, path: Path) -> TableIds:
    """The track ids in ``growth.csv``, if the user has edited it and it is still that table."""
    if not folder.has_written(path) or not path.is_file() or folder.is_as_written(path):
        return {}
    columns = ["file", "plant_id", "leaflet_id", "track_id"]
    try:
        table = read_table(path)
    except FileError as error:
        if "track_id" in path.read_text(errors="replace"):
            raise UsageError(f"{error}; mend or delete it") from error
        return {}
    if not set(columns) <= set(table.titles):
        return {}
    ids: TableIds = defaultdict(dict)
    for line, cells in table.rows.items():
        file, *numbers = (cells[table.titles.index(title)] for title in columns)
        numbers = [number.removesuffix(".0") for number in numbers]
        if not all(number.isdecimal() and 0 < int(number) <= MAX_ID for number in numbers):
            raise UsageError(
                f"{path}: line {line}: plant_id, leaflet_id and track_id must be whole numbers from 1"
            )
        plant, leaflet, track = map(int, numbers)
        ids[file][plant, leaflet] = track
    return ids


def corrected_marks(
    folder: ResultsFolder,
    records: Sequence[Record],
    surveys: Sequence[Survey],
    in_table: Sequence[Mapping[Leaf, int]],
) -> tuple[list[Marks], set[int]]:
    """The marks of one series' scans with the user's latest edits, and the ids that are retired."""
    scans, edits, retired = [], [], set()
    for record, survey, listed in zip(records, surveys, in_table, strict=True):
        note = read_note(folder, record.file)
        marks = find_again(note.marks, survey.blades) if note else given_marks(survey.blades)
        changed = _edits(marks, survey, listed, note.output_sha256 != _output_digest(record)) if note else {}
        scans.append(marks)
        edits.append(changed)
        retired |= {*(note.retired if note else ()), *(marks[leaf].track_id for leaf in changed)}
    return with_edits(scans, edits, [record.file for record in records]), retired


def _edits(marks: Marks, survey: Survey, listed: Mapping[Leaf, int], cloud_is_new: bool) -> dict[Leaf, int]:
    edits = {}
    for leaf, mark in marks.items():
        in_cloud = survey.blades[leaf].track_id if cloud_is_new else 0
        for track in (in_cloud, listed.get(mark.leaf)):
            if track and track != mark.track_id:
                edits[leaf] = track
    return edits


def _output_digest(record: Record) -> str | None:
    return record.output_sha256 or record.sha256


def _note_path(folder: ResultsFolder, file: str) -> Path:
    return folder.cache(file) / "links.json"
