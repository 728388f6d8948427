"""The report: one HTML file that needs no network. The browser draws it from the data inside it."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from string import Template
from typing import Any

import polars as pl
import polars.selectors as cs

from petiole.report.maps import map_places
from petiole.report.picture import viewer_script
from petiole.report.samples import Sample, points_each
from petiole.report.timeline import timeline
from petiole.traits import FLAGS

_SCRIPTS = (
    "dom",
    "data",
    "points",
    "table",
    "columns",
    "plots",
    "figure",
    "growth",
    "maps",
    "cards",
    "page",
)
_OF_SECTIONS = ("file", "plant_id", "unit", "height", "breast", "diameter", "outline")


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
    *,
    tables: Mapping[str, pl.DataFrame] | None = None,
    group_by: Sequence[str] = (),
) -> str:
    """The page for the tables of a batch.

    Args:
        groups: The user's own columns of `plants`, by which plants can be compared.
        makers: What made the results, in words.
        tables: The batch's other tables by name, of which ``plots`` and ``stems`` are shown.
        group_by: The columns by which plants are compared at first.
    """
    plots, stems = ((tables or {}).get(name, pl.DataFrame()) for name in ("plots", "stems"))
    most = points_each(len(pictures))
    data = {
        "plants": _compact(plants),
        "leaves": _compact(pl.DataFrame([column for column in leaves if column.name not in groups])),
        "about": _compact(timeline(plants).hstack(map_places(plants)), figures=8),
        "plots": _compact(plots),
        "stems": _compact(stems.select(name for name in _OF_SECTIONS if name in stems.columns)),
        "pictures": [
            {"file": picture.file, "classes": picture.classes, **asdict(picture.sample.thinned(most))}
            for picture in pictures
        ],
        "groups": groups,
        "group_by": [title for title in group_by if title in plants.columns],
        "makers": makers,
        "flags": FLAGS,
    }
    script = "\n".join(['"use strict";', viewer_script(), *(_asset(f"{name}.js") for name in _SCRIPTS)])
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        script_digest=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return (files(__name__) / "assets" / name).read_text(encoding="utf-8")


def _compact(table: pl.DataFrame, figures: int = 5) -> dict[str, Any]:
    """A table's numbers to so many figures, with null where JSON has no number for them."""
    floats = cs.float()
    short = table.with_columns(pl.when(floats.is_finite()).then(floats.round_sig_figs(figures)))
    return {"columns": short.columns, "rows": short.rows()}
