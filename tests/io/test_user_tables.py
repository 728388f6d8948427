import zipfile

import pytest

from petiole.core.errors import FileError
from petiole.io.tables import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UnicodeWarning")
SCANS = {"p10", "p12", "bob"}


@pytest.fixture
def table(tmp_path):
    def read(content, name="design.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, SCANS.__contains__)

    return read


@pytest.mark.parametrize(
    ("content", "titles"),
    [
        ("pot,genotype,treatment,\np09,wild,dry,died\np10,wild,dry,\np12,mut,wet,\n", ["pot", "column_4"]),
        (",genotype,treatment\np09,wild,dry\np10,wild,dry\np12,mut,wet\n", ["column_1"]),
        (",genotype,treatment,\np09,a,b,c\np10,d,e,f\np12,g,h,i\n", ["column_1", "column_4"]),
        ("name,genotype,treatment,\nann,a,b,died\nbob,c,d,\neve,e,f,\n", ["name", "column_4"]),
        ("Trial 3,,\nBy:,Ann,2024\n\npot,genotype,treatment\np09,a,b\np10,c,d\np12,e,f\n", ["pot"]),
        ("Trial 3;2026;Ann\npot;genotype;treatment\np09;a;b\np10;c;d\np12;e;f\n", ["pot"]),
        ("Plant;Maize\nfile;genotype;treatment\np09;a;1,5\np10;c;2,5\np12;e;3\n", ["file"]),
    ],
)
def test_a_row_of_values_is_never_the_header(table, content, titles):
    found = table(content)
    assert found.titles == [titles[0], "genotype", "treatment", *titles[1:]]
    assert [len(cells) for cells in found.rows.values()] == [len(found.titles)] * 3


@pytest.mark.parametrize("content", ["p09,a\np10,b\n", "ann,wild\nbob,wild\n", "p10,a\n", "", "file\np10\n"])
def test_a_table_without_titles_is_refused(table, content):
    with pytest.raises(FileError, match="needs a title"):
        table(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["Müller", "25 °C", "é", "5 µM ± 1", "Señor\u2019s"])
def test_the_encodings_that_excel_saves(table, encoding, word):
    assert table(f"file\tnote\r\np10\t{word}\r\n".encode(encoding)).rows == {2: ["p10", word]}


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Łódź", "cp1250"), ("sucho řepka", "cp1250"), ("засуха", "cp1251"), ("野生型", "gbk")],
)
def test_the_code_pages_of_other_languages(table, word, encoding):
    with pytest.warns(UnicodeWarning, match=word.split()[-1]):
        found = table(f"file;genotype;treatment\r\np10;{word};dry\r\np12;wild;wet\r\n".encode(encoding))
    assert found.rows[2] == ["p10", word, "dry"]


def test_a_word_that_fits_several_code_pages_is_shown_as_it_was_read(table):
    with pytest.warns(UnicodeWarning, match="save it as UTF-8") as told:
        found = table("file,line\np10,Dvořák\n".encode("cp1250"))
    assert found.rows[2][1] in str(told[0].message)


def test_an_accent_is_the_same_however_it_is_stored(table):
    assert table("file,line\np10,e\u0301\np12,\u00e9\n").rows == {2: ["p10", "é"], 3: ["p12", "é"]}


def workbook(path, sheets):
    """The least that is an XLSX file. Whole numbers above 40,000 are shown as dates."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c s="{int(value > 40_000)}"><v>{value}</v></c>'

    with zipfile.ZipFile(path, "w") as book:
        names = "".join(f'<sheet name="s{i}" sheetId="{i + 1}" r:id="r{i}"/>' for i in range(len(sheets)))
        book.writestr(
            "xl/workbook.xml", f'<workbook {main} xmlns:r="{links}"><sheets>{names}</sheets></workbook>'
        )
        targets = "".join(
            f'<Relationship Id="r{i}" Type="{links}/worksheet" Target="worksheets/s{i}.xml"/>'
            for i in range(len(sheets))
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{targets}</Relationships>")
        root = f'<Relationship Id="r" Type="{links}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        formats = '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'
        book.writestr("xl/styles.xml", f"<styleSheet {main}>{formats}</styleSheet>")
        for i, rows in enumerate(sheets):
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(
                f"xl/worksheets/s{i}.xml", f"<worksheet {main}><sheetData>{data}</sheetData></worksheet>"
            )
    return path


def test_a_workbook_gives_the_sheet_that_names_the_scans(tmp_path):
    design = [
        ["Trial 3"],
        ["file", "line", "dose", "date"],
        ["p10", "007", 2, 45_300],
        ["p12", 8, 0.1, 45_301],
    ]
    path = workbook(tmp_path / "design.xlsx", [[], [["read", "me"], ["by", "Ann"]], design])
    found = read_table(path, SCANS.__contains__)
    assert found.titles == ["file", "line", "dose", "date"]
    assert found.rows == {3: ["p10", "007", "2", "2024-01-09"], 4: ["p12", "8", "0.1", "2024-01-10"]}


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("file,dose\np10,1,5\n", "a.csv", "line 2 has more cells"),
        ('file,line\np10,"1\np12,2\n', "a.csv", "line 2 has a quotation mark"),
        ("no workbook", "a.xlsx", "workbook is damaged"),
        ("x" * 20_000_001, "a.csv", "at most 20 MB"),
    ],
    ids=range(4),
)
def test_faults_are_named(table, content, name, cause):
    with pytest.raises(FileError, match=cause):
        table(content, name)
