"""The files that sum up a results folder: its tables, the report and the settings of its runs."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from petiole.batch.folder import ResultsFolder, write_text
from petiole.batch.records import Record
from petiole.batch.tables import ALWAYS_WRITTEN, make_tables, metadata_titles
from petiole.io.tables import write_csv
from petiole.report import Picture, render_report
from petiole.traits import COLUMNS

PLANTS, LEAVES, REPORT, RUN = SUMMARY_FILES = ("plants.csv", "leaves.csv", "report.html", "run.json")
RESERVED_NAMES = (*(f"{name}.csv" for name in COLUMNS), REPORT, RUN)
RUN_FORMAT_VERSION = 1


def write_summary(folder: ResultsFolder, records: Sequence[Record], run: dict[str, Any]) -> list[str]:
    """Write the summary files after a run. Returns warnings about any of the user's that they replaced."""
    tables = make_tables(records)
    pictures = [
        Picture(record.file, record.classes, sample) for record in records for sample in record.samples
    ]
    report = render_report(
        tables["plants"], tables["leaves"], pictures, metadata_titles(records), _makers(records)
    )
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
    runs = (record.run for record in records)
    sources = ((run, f"the model {run['model']['name']}" if run["model"] else "given labels") for run in runs)
    return sorted({f"Petiole {run['petiole_version']} with {source}" for run, source in sources})


def _history(records: Sequence[Record], run: dict[str, Any]) -> dict[str, Any]:
    """This run, then the earlier ones that still have results here, each with its inputs."""
    runs: dict[str, dict[str, Any]] = {run["started"]: run | {"inputs": []}}
    for record in records:
        names = ("file", "source", "sha256", "output", "status", "error", "warnings")
        entry = {name: getattr(record, name) for name in names}
        runs.setdefault(record.run["started"], record.run | {"inputs": []})["inputs"].append(entry)
    latest = runs.pop(run["started"])
    return {"format_version": RUN_FORMAT_VERSION, **latest, "earlier_runs": [runs[at] for at in sorted(runs)]}
