"""The tables of a results folder, made from its records."""

from collections.abc import Sequence

import polars as pl

from petiole.batch.records import Record, Row
from petiole.traits import COLUMNS, OPTIONAL_COLUMNS

ALWAYS_WRITTEN = ("plants", "leaves")
_LAST_OF_PLANTS = ("output", "error")
OWN_COLUMNS = frozenset({"file", *_LAST_OF_PLANTS, *OPTIONAL_COLUMNS}.union(*COLUMNS.values()))


def make_tables(records: Sequence[Record]) -> dict[str, pl.DataFrame]:
    """Every table of `Measurements` by its name, with each row's file first and the user's columns last."""
    titles = metadata_titles(records)
    return {name: _table(name, records, titles) for name in COLUMNS}


def metadata_titles(records: Sequence[Record]) -> list[str]:
    """The titles of the user's own columns."""
    return list(dict.fromkeys(title for record in records for title in record.metadata))


def _table(name: str, records: Sequence[Record], titles: Sequence[str]) -> pl.DataFrame:
    rows = [row for record in records for row in _rows(name, record)]
    measured = dict.fromkeys(key for record in records for row in record.tables.get(name, ()) for key in row)
    types = {"file": pl.String, **COLUMNS[name]}
    types |= {column: OPTIONAL_COLUMNS.get(column) for column in measured if column not in types}
    types |= dict.fromkeys([*(_LAST_OF_PLANTS if name == "plants" else ()), *titles], pl.String)
    return pl.DataFrame(
        [
            pl.Series(column, [row.get(column) for row in rows], kind, strict=False)
            for column, kind in types.items()
        ]
    )


def _rows(name: str, record: Record) -> list[Row]:
    """A record's rows of one table. A failed input has a row among the plants."""
    shared = {**record.metadata, "file": record.file}
    if name != "plants":
        return [shared | row for row in record.tables.get(name, ())]
    shared |= {"status": record.status, "error": record.error}
    return [shared | plant | {"output": record.output} for plant in record.plants] or [shared]
