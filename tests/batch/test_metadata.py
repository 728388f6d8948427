import pytest

from petiole.batch.metadata import read_metadata
from petiole.core.errors import UsageError


@pytest.fixture
def values(tmp_path):
    def values(content, names=("a.ply", "b.ply")):
        path, sources = tmp_path / "design.csv", [tmp_path / name for name in names]
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = read_metadata(path, sources)
        return [row and row.values for row in map(table.find, sources)]

    return values


@pytest.mark.parametrize(
    "content",
    [
        "file,line\na.ply,007\nb.ply,Köln\n",
        "\ufefffile;line\r\na;007\r\nb;Köln\r\n;\r\n",
        "line\tscan\n007\tA.PLY\nKöln\tb.ply",
        'Trial 3,\n\n"File name", "line"\n"a.ply", "007"\nb.ply , Köln \n',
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
        ("file,line\na,Köln\n".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(content, cause, values):
    with pytest.raises(UsageError, match=cause):
        values(content)


def test_an_open_quotation_mark_in_a_long_table_is_named(values):
    with pytest.raises(UsageError, match="quotation mark"):
        values('file,line\na,"1\n' + "b,a long remark\n" * 10_000)
