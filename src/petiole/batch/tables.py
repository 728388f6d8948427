"""The tables of a results folder, made from its records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from petiole.batch.consistency import model_names
from petiole.batch.records import Record, Row
from petiole.traits import COLUMNS, OPTIONAL_COLUMNS

ALWAYS_WRITTEN = ("plants", "leaves")
_OF_PLANTS = ("output", "error")
OWN_COLUMNS = frozenset({"file", "model", *_OF_PLANTS, *OPTIONAL_COLUMNS}.union(*COLUMNS.values()))


def make_tables(records: Sequence[Record]) -> dict[str, pl.DataFrame]:
    """Every table of `Measurements` by its name, with each row's file first and the user's columns last."""
    titles = user_columns(records)
    with_models = list(zip(records, model_names(records), strict=True))
    tables = {}
    for name, fixed in COLUMNS.items():
        optional = {own: OPTIONAL_COLUMNS.get(own) for own in _measured(name, records) if own not in fixed}
        texts = ["model", *(_OF_PLANTS if name == "plants" else ()), *titles.values()]
        types: dict[str, Any] = {"file": pl.String, **fixed, **optional, **dict.fromkeys(texts, pl.String)}
        rows = [row for one, model in with_models for row in _rows(name, one, model, titles)]
        columns = {column: [row.get(column) for row in rows] for column in types}
        tables[name] = pl.DataFrame(columns, schema=types, strict=False)
    return tables


def user_columns(records: Sequence[Record]) -> dict[str, str]:
    """The column for each title of the user's own. One that Petiole also uses gets the prefix ``meta_``."""
    taken = OWN_COLUMNS.union(*(_measured(name, records) for name in COLUMNS))
    values = (one for record in records for one in (record.metadata, *record.plant_metadata.values()))
    return {title: f"meta_{title}" if title in taken else title for one in values for title in one}


def user_values(record: Record, plant_id: int | None) -> dict[str, str]:
    """The user's own values for one plant of a record, by title."""
    of_plant = record.plant_metadata.get(str(plant_id), {})
    return record.metadata | {title: cell for title, cell in of_plant.items() if cell}


def _measured(name: str, records: Sequence[Record]) -> list[str]:
    """The columns that some record has in a table."""
    rows = (row for record in records for row in record.tables.get(name, ()))
    return list(dict.fromkeys(column for row in rows for column in row))


def _rows(name: str, record: Record, model: str | None, titles: Mapping[str, str]) -> Iterator[Row]:
    """A record's rows of one table. A failed input has a row among the plants."""
    shared: Row = {"file": record.file, "model": model}
    rows = record.tables.get(name, [])
    if name == "plants":
        shared |= {"status": record.status, "error": record.error, "output": record.output if rows else None}
        rows = rows or [{}]
    for row in rows:
        values = user_values(record, row.get("plant_id"))
        yield {titles[title]: cell for title, cell in values.items()} | shared | row
