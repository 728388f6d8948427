import polars as pl
import pytest
from commands import rows
from hypothesis import given
from hypothesis import strategies as st

from petiole.batch import Record
from petiole.batch.folder import ResultsFolder
from petiole.batch.summary import write_summary
from petiole.io.tables import write_csv


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "-e5", "-z.ply"])
def test_a_formula_is_marked_as_text_in_cells_and_titles(text, tmp_path):
    write_csv(pl.DataFrame({text: [text]}), tmp_path / "table.csv")
    assert rows(tmp_path / "table.csv") == [{f"'{text}": f"'{text}"}]


@pytest.mark.parametrize("value", ["-z", "-1.5", "+", "a=b", -0.1234567890123])
def test_axes_numbers_and_plain_text_are_unchanged(value, tmp_path):
    write_csv(pl.DataFrame({"cell": [value]}), tmp_path / "table.csv")
    assert rows(tmp_path / "table.csv") == [{"cell": str(value)}]


@given(text=st.text('ab=,;"\n\r é葉'))
def test_any_text_stays_one_cell(text, tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"
    write_csv(pl.DataFrame({"name": [text], "next": [1]}), path)
    assert [(row["name"].removeprefix("'"), row["next"]) for row in rows(path)] == [(text, "1")]


def test_every_table_with_rows_is_written_and_emptied_when_they_go(tmp_path):
    folder, run = ResultsFolder(tmp_path), {"petiole_version": "0", "model": None, "started": ""}
    tables = {
        "plants": [{"plant_id": 1, "boll_count": 2, "mean_nir": 0.5}],
        "organs": [{"plant_id": 1, "class": "boll", "mean_nir": 0.25}],
    }
    folder.keep(Record("a.ply", "a.ply", None, run, metadata={"line": "007"}).with_tables(tables))
    write_summary(folder, folder.records(), run)
    (plant,), (organ,) = rows(tmp_path / "plants.csv"), rows(tmp_path / "organs.csv")
    assert (plant["boll_count"], plant["mean_nir"]) == ("2", "0.5")
    assert [organ[name] for name in ("file", "class", "mean_nir", "line")] == ["a.ply", "boll", "0.25", "007"]
    assert not (tmp_path / "stems.csv").exists()

    write_summary(folder, [Record("a.ply", "a.ply", None, run)], run)
    assert rows(tmp_path / "organs.csv") == []
