"""The files that sum up a results folder: its tables, the report and the settings of its runs."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from petiole.batch.consistency import model_names
from petiole.batch.folder import ResultsFolder, write_text
from petiole.batch.records import Record
from petiole.batch.tables import ALWAYS_WRITTEN, make_tables, user_columns
from petiole.io.tables import write_csv
from petiole.report import Picture, render_report
from petiole.traits import COLUMNS

REPORT, RUN = "report.html", "run.json"
RESERVED_NAMES = (*(f"{name}.csv" for name in COLUMNS), REPORT, RUN)
RUN_FORMAT_VERSION = 1
_OF_INPUTS = ("file", "source", "sha256", "output", "status", "error", "warnings", "settings")
_ROOT = re.compile(r"/|[A-Za-z]:[\\/]|\\\\")
_FOLDERS_IN_TEXT = re.compile(rf"(?<![^\s'\"(])(?:{_ROOT.pattern})(?:[^\s\\/][^\\/:;'\"]*[\\/])+")


def write_summary(folder: ResultsFolder, records: Sequence[Record], run: dict[str, Any]) -> list[str]:
    """Write the summary files after a run. Returns warnings about any of the user's that they replaced."""
    tables = make_tables(records)
    pictures = [
        Picture(record.file, record.classes, sample) for record in records for sample in record.samples
    ]
    groups = list(user_columns(records).values())
    plants, leaves = tables["plants"], tables["leaves"]
    makers, group_by = _makers(records), run.get("group_by", ())
    report = render_report(plants, leaves, pictures, groups, makers, tables=tables, group_by=group_by)
    savers: dict[str, Callable[[Path], None]] = {
        f"{name}.csv": partial(write_csv, table)
        for name, table in tables.items()
        if name in ALWAYS_WRITTEN or len(table) or folder.has_written(folder.path / f"{name}.csv")
    }
    savers |= {
        REPORT: partial(write_text, report),
        RUN: partial(write_text, json.dumps(_history(records, run), indent=2) + "\n"),
    }
    return [warning for name, save in savers.items() if (warning := folder.write(name, save))]


def _makers(records: Sequence[Record]) -> list[str]:
    """What made the results, in words."""
    makers = set()
    for record, model in zip(records, model_names(records), strict=True):
        if record.plants:
            labels = f"the model {model}" if model else "given labels"
            makers.add(f"Petiole {record.run['petiole_version']} with {labels}")
    return sorted(makers)


def _history(records: Sequence[Record], run: dict[str, Any]) -> dict[str, Any]:
    """This run, then the earlier ones that still have results here, each with its inputs."""
    runs: dict[str, dict[str, Any]] = {run["started"]: _shareable(run) | {"inputs": []}}
    for record in records:
        if record.run["started"] not in runs:
            runs[record.run["started"]] = _shareable(record.run) | {"inputs": []}
        entry = {name: getattr(record, name) for name in _OF_INPUTS}
        runs[record.run["started"]]["inputs"].append(_shareable(entry))
    latest = runs.pop(run["started"])
    return {"format_version": RUN_FORMAT_VERSION, **latest, "earlier_runs": [runs[at] for at in sorted(runs)]}


def _shareable(value: Any) -> Any:
    """A value with only the last name of each absolute path, since those tell of the user's computer."""
    if isinstance(value, dict):
        return {key: _shareable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_shareable, value))
    if isinstance(value, str):
        is_path = _ROOT.match(value) and ": " not in value  # An error may start with one.
        return PureWindowsPath(value).name if is_path else _FOLDERS_IN_TEXT.sub("", value)
    return value
