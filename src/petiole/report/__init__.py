"""The report: one HTML file that needs no network. The browser draws it from the data inside it."""

import hashlib
import json
import math
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from string import Template
from typing import Any

import polars as pl

from petiole.report.samples import Sample, points_each
from petiole.traits import FLAGS

_SCRIPTS = ("dom", "data", "points", "painter", "viewer", "table", "columns", "plots", "page")


@dataclass(frozen=True)
class Picture:
    """A plant's sample, its file, and the value, name and colour of each class."""

    file: str
    classes: list[dict[str, Any]]
    sample: Sample


def render_report(
    plants: pl.DataFrame,
    leaves: pl.DataFrame,
    pictures: Sequence[Picture],
    groups: Sequence[str] = (),
    makers: Sequence[str] = (),
) -> str:
    """The page for the tables of a batch.

    Args:
        groups: The user's own columns of `plants`, by which plants can be compared.
        makers: What made the results, in words.
    """
    most = points_each(len(pictures))
    data = {
        "plants": _compact(plants),
        "leaves": _compact(pl.DataFrame([column for column in leaves if column.name not in groups])),
        "pictures": [
            {"file": picture.file, "classes": picture.classes, **asdict(picture.sample.thinned(most))}
            for picture in pictures
        ],
        "groups": groups,
        "makers": makers,
        "flags": FLAGS,
    }
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        script_digest=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return (files(__name__) / "assets" / name).read_text(encoding="utf-8")


def _compact(table: pl.DataFrame) -> dict[str, Any]:
    return {"columns": table.columns, "rows": [list(map(_short, row)) for row in table.rows()]}


def _short(cell: Any) -> Any:
    """A number to five figures, or null if JSON has no number for it."""
    if not isinstance(cell, float):
        return cell
    return float(f"{cell:.5g}") if math.isfinite(cell) else None
