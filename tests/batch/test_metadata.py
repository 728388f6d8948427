import pytest

from petiole.batch.metadata import read_metadata
from petiole.core.errors import UsageError


@pytest.fixture
def values(tmp_path):
    def values(content, names=("a.ply", "b.ply")):
        path, sources = tmp_path / "design.csv", [tmp_path / name for name in names]
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = read_metadata(path, sources)
        return [found.of_plants or found.of_file or None for found in map(table.find, sources)]

    return values


@pytest.mark.parametrize(
    "content",
    [
        "file,line\na.ply,007\nb.ply,Köln\n",
        "\ufefffile;line\r\na;007\r\nb;Köln\r\n;\r\n",
        "line\tscan\n007\tA.PLY\nKöln\tb.ply",
        'Trial 3,\n\n"File name", "line"\n"a.ply", "007"\nb.ply , Köln \n',
        "file;line\na;007\nb;Köln\n".encode("cp1252"),
        "file\tline\na\t007\nb\tKöln\n".encode("utf-16"),
        ",line\nz,007\na,007\nb,Köln\n",
        "sep=;\nfile;line;\n.\\a.ply;007;\n./b.ply;Köln;\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(content, values):
    assert values(content) == [{"line": "007"}, {"line": "Köln"}]


def test_the_most_exact_name_wins(values):
    found = values("file,dose\na,0\nday2/a.ply,5\n", ["day1/a.ply", "day2/a.ply", "b.ply"])
    assert found == [{"dose": "0"}, {"dose": "5"}, None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,line\na,1\na,2\n", "lines 2 and 3"),
        ("file,line\nc,1\n", "no row names an input"),
        ("a,1\nb,2\n", "needs a title"),
        ("file,dose\na,1,5\n", "more cells"),
        ('file,line\na,"1\nb,2\n', "quotation mark"),
        ("mother,father\na,b\nb,a\n", "several columns"),
        ("plant_id,line\n1,wild\n1,mutant\n", "both name plant_id 1"),
        ("file,plant_id,line\na,A1,wild\na,A2,mutant\n", "number in its scan"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(content, cause, values):
    with pytest.raises(UsageError, match=cause):
        values(content)


def test_an_open_quotation_mark_in_a_long_table_is_named(values):
    with pytest.raises(UsageError, match="quotation mark"):
        values('file,line\na,"1\n' + "b,a long remark\n" * 10_000)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("file,line\nA,wild\nB/,mutant\n", ["A/day1.ply", "B/more/day1.ply"]),
        ("folder,line\nA,wild\nB,mutant\n", ["A/day1.ply", "B/day1.ply"]),
        ("Plant,line\nA,wild\nB,mutant\n", ["A/day1.ply", "B/day1.ply"]),
        ("plant,line\np1,wild\np1_b,mutant\n", ["p1_day4.ply", "p1_b_day4.ply.gz"]),
        ("plant,DAY,line\np1,1,wild\np1,4,mutant\n", ["p1_day1.ply", "p1_day04.ply"]),
        (
            "plant,date,line\nA,2026-01-26,wild\nA,2026-01-30,mutant\n",
            ["A/26.01.2026.ply", "A/30.01.2026.ply"],
        ),
        ("plant,plant_id,line\nA,101,wild\nB,102,mutant\n", ["A/day1.ply", "B/day1.ply"]),
        ("file,plant_id,line\na,17,wild\nb,18,mutant\n", ["a.ply", "b.ply"]),
        ("plant_id,line\np1,wild\np2,mutant\n", ["p1.ply", "p2.ply"]),
    ],
)
def test_a_row_may_be_about_a_folder_a_plant_or_a_plants_day(content, names, values):
    assert [found["line"] for found in values(content, names)] == ["wild", "mutant"]


def test_plant_id_maps_every_tray_or_the_one_that_a_row_names(values):
    tray = {"1": {"line": "wild"}, "2": {"line": "mutant"}}
    assert values("plant_id,line\n1,wild\n02,mutant\n") == [tray, tray]
    assert values("FILE,plant_id,line\na,1,wild\na,2,mutant\nb,1,x\n") == [tray, {"1": {"line": "x"}}]


def test_ids_that_could_be_files_or_positions_are_refused(values):
    with pytest.raises(UsageError, match="title it 'file'"):
        values("plant_id,line\n1,wild\n2,mutant\n", ["1.ply", "2.ply"])
