import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from io_support import assert_same, plant, refusal

from petiole.core.cloud import Cloud
from petiole.io import Reading, read, write
from petiole.io import text as text_format


@pytest.fixture
def saved(tmp_path):
    def save(content, name="a.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@st.composite
def habits(draw):
    """The text of `plant()` with any mix of the ways in which people and programs save it."""
    separator = draw(st.sampled_from([" ", "   ", "\t", ";", ",", ", ", "|"]))
    mark = "." if "," in separator else draw(st.sampled_from(".,"))
    quote = draw(st.sampled_from(["", "", '"']))
    number = draw(st.sampled_from(["{}", "{:.6f}", "{:+.8e}"]))
    cloud = plant()
    rows = [
        [*(number.format(v).replace(".", mark) for v in point), *map(str, values)]
        for point, *values in zip(cloud.xyz.tolist(), *cloud.fields.values(), strict=True)
    ]
    end = draw(st.sampled_from(["", separator]))
    lines = [separator.join(quote + cell + quote for cell in row) + end for row in rows]
    for extra in draw(
        st.lists(st.sampled_from(["", "# second tray", "// moved by 1 2 3", '# pot, "6']), max_size=2)
    ):
        lines.insert(draw(st.integers(0, len(lines))), extra)
    names = draw(st.sampled_from(["x y z red green blue organ", "//X Y Z R G B organ", "#x y z r g b organ"]))
    title = draw(st.sampled_from([[], ["Tomato 3, scanned 2024-05-01", ""], ["# scanner 2; 0.1 mm"]]))
    count = draw(st.sampled_from([[], [str(len(rows))]]))
    newline = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    text = newline.join([*title, separator.join(names.split()), *count, *lines])
    return draw(st.sampled_from(["", "\ufeff"])) + text + newline * draw(st.integers(0, 2))


@settings(max_examples=60)
@given(habits(), st.sampled_from([200, 1 << 20]))
def test_any_mix_of_habits_gives_the_clean_result(tmp_path_factory, text, block):
    path = tmp_path_factory.mktemp("text") / "a.txt"
    path.write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_format, "_CHARACTERS_PER_BLOCK", block)
        assert_same(read(path), plant())


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2.5 3\n4 5 6.25",
        "  1.5   2.5\t3 \n  4.0   5.0\t6.25 # tip\n\x1a",
        "1,5 2,5 3\n4 5 6,25\n",
        "Plant 7\n2\n1.5;2.5;3\n;;\n4;5;6.25\n",
        "sep=;\nX (mm);Y (mm);Z (mm)\n1,5;2,5;3\n4;5;6,25\n",
        "z,x,y\nmm,mm,mm\n3,1.5,2.5\nz,x,y\n6.25,4,5\n",
        'Easting,Northing,Elevation\n"1,5","2,5",3\n4,5,"6,25"\n',
    ],
)
def test_small_files(saved, text):
    assert_same(read(saved(text)), Cloud([[1.5, 2.5, 3], [4, 5, 6.25]]))


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("//X;Y;Z;Rf;Gf;Bf\n1;2;3;0.5;0.25;1.0\n", {"red": 0.5, "green": 0.25, "blue": 1}),
        ("//X Y Z Scalar field Nx Ny Nz\n1 2 3 7 0 0 1\n", {"Scalar field": 7, "nx": 0, "ny": 0, "nz": 1}),
        ("1 2 3 200 90 40 0.6 0.8 0\n", {"red": 200, "green": 90, "blue": 40, "nx": 0.6, "ny": 0.8, "nz": 0}),
        ("1 2 3 2 1 0\n", {"column_4": 2, "column_5": 1, "column_6": 0}),
        ('id,x,y,z,note\n007,1,2,3,"a, ""b"""\n', {"id": "007", "note": 'a, "b"'}),
        ("x,y,z,time\n1,2,3,1700000000123456789\n", {"time": 1700000000123456789}),
    ],
)
def test_fields(saved, text, fields):
    cloud = read(saved(text))
    assert cloud.xyz.tolist() == [[1, 2, 3]]
    assert {name: values.tolist()[0] for name, values in cloud.fields.items()} == fields


def test_spaces_between_thousands(saved):
    assert read(saved("x;y;z\n1\u00a0505,5;2,5;3\n")).xyz.tolist() == [[1505.5, 2.5, 3]]


def test_points_without_a_position_keep_their_rows(saved):
    cloud = read(saved("x,y,z,label\n1,2,3,1\nnan,NaN,-nan,2\n,,,3\n#DIV/0!,NA,inf,\n4,5,6,5\n"))
    assert cloud.measured.tolist() == [True, False, False, False, True]
    np.testing.assert_array_equal(cloud.fields["label"], [1, 2, 3, np.nan, 5])


def test_pts_with_several_scans(saved):
    cloud = read(saved("2\n1 2 3 -90 1 2 3\n4 5 6 -80 1 2 3\n1\n7 8 9 -70 1 2 4\n", "a.pts"))
    assert list(cloud.fields) == ["intensity", "red", "green", "blue"]
    assert cloud.fields["intensity"].tolist() == [-90, -80, -70]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n \n", "empty"),
        ("x y z\n", "not a point cloud"),
        ("1.5 2.5\n3.5 4.5\n", "not a point cloud"),
        ("plant,day,area,mass\n1,2,3.5,4\n", "no columns are named x, y and z"),
        ("1 2 3\n4 5 6\n7 8", "line 3 has 2 values"),
        ("1 2 3\n4 5 6\n7 8 9 1\n", "line 3 has 4 values"),
        ("1 2 3\n" * 400 + "\n1 2 3x\n", "line 402: z is '3x'"),
        ("3\n1 2 3\n4 5 6\n", "promises 3 points"),
        ("1.125 2.125 3.125\n" * 30 + "1.125 2.125 3.1", "ends within a number"),
        (
            "x;y;z\n0.5;0.5;0.5\n1,234;0.5;0.5\n",
            "line 3: x is '1,234', which may have a decimal or a thousands",
        ),
        ("x;y;z;gain\n0,5;0,5;0,5;2.225\n", "line 2: gain is '2.225', which may have"),
        ('x,y,z,note\n1,2,3,a\n1,2,3,"b\n1,2,3,c\n', "line 3 has a quotation mark"),
        ("x,y,z\n1,5,2,5,3,25\n", "both columns and decimals"),
        ("".join(f"{i} 0.5 1.5 2.5\n" for i in range(12)), "an id or a time"),
        (bytes(range(256)), "save it as UTF-8"),
        (b"x,y,z,note\n" + b"1,2,3,a\n" * 9000 + b"1,2,3,H\xf6he\n", "line 9002 is not in the encoding"),
        ("ply\nformat ascii 1.0\n", "ending .ply"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_faults_and_ambiguities_are_named(saved, content, cause):
    assert cause in refusal(saved(content))


POINTS = np.random.default_rng(0).normal(scale=20, size=(40, 3)).round(3)
LEADING = {
    "id": [[1001 + i] for i in range(40)],
    "shuffled id": [[i * 7 % 40] for i in range(40)],
    "frame": [[3]] * 40,
    "time": [[round(0.013 * i, 3)] for i in range(40)],
    "shuffled time": [[i * 7 % 40 / 10] for i in range(40)],
    "row and column": [[i // 8, i % 8] for i in range(40)],
}


def table(*parts, titles=""):
    rows = ([value for part in row for value in part] for row in zip(*parts, strict=True))
    return titles + "".join(" ".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("colours", [[[]] * 40, [[200 - i, 90 + i, 40] for i in range(40)]])
@pytest.mark.parametrize("kind", LEADING)
def test_a_leading_id_or_time_is_never_x(saved, kind, colours):
    path = saved(table(LEADING[kind], POINTS, colours))
    assert "--columns" in refusal(path)
    first = len(LEADING[kind][0]) + 1
    np.testing.assert_array_equal(read(path, Reading(columns=range(first, first + 3))).xyz, POINTS)


def test_nor_is_it_before_whole_millimetres(saved):
    assert "--columns" in refusal(saved(table(LEADING["id"], POINTS.astype(int))))


@pytest.mark.parametrize("more", [[], [2], [200, 90, 40], [0.6, 0.8, 0.0], [200, 90, 40, 3]])
def test_points_in_the_order_of_x_are_no_riddle(saved, more):
    in_order = POINTS[POINTS[:, 0].argsort()]
    np.testing.assert_array_equal(read(saved(table(in_order, [more] * 40))).xyz, in_order)


@pytest.mark.parametrize("titles", ["time posX posY posZ", "# t x_mm y_mm z_mm", "t X (mm) Y (mm) Z (mm)"])
def test_titles_tell_the_axes_from_a_time(saved, titles):
    cloud = read(saved(table(LEADING["time"], POINTS, titles=titles + "\n")))
    np.testing.assert_array_equal(cloud.xyz, POINTS)


def test_columns_are_chosen_by_title(saved):
    path = saved("time,u,v,w (mm)\n0.5,1,2,3\n")
    assert "--columns" in refusal(path)
    cloud = read(path, Reading(columns="v,U,w"))
    assert cloud.xyz.tolist() == [[2, 1, 3]] and list(cloud.fields) == ["time"]
    assert "names no three of its columns" in refusal(path, Reading(columns="2,3,5"))


@pytest.mark.parametrize("titles", ["X (m),Y (m),Height (cm)", "x,y,z\nm,m,cm", "x_m,y_m,z_cm"])
def test_axes_in_unlike_units_are_taken_only_on_the_users_word(saved, titles):
    path = saved(f"{titles}\n1,2,300\n")
    assert "unlike units (m, m, cm); name" in refusal(path)
    cloud = read(path, Reading(columns="1,2,3"))
    assert (cloud.xyz.tolist(), cloud.true_xyz.tolist(), cloud.unit) == ([[1, 2, 300]], [[1, 2, 3]], "m")


def test_two_titles_for_one_axis_are_refused(saved):
    assert "same axis" in refusal(saved("x (px),y (px),x (m),y (m),z (m)\n1,2,3,4,5\n"))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8-sig"])
def test_excels_encodings(saved, encoding):
    cloud = read(saved("x\ty\tz\tHöhe\n1\t2\t3\t4\n".encode(encoding)))
    assert cloud.xyz.tolist() == [[1, 2, 3]] and list(cloud.fields) == ["Höhe"]


def test_a_spreadsheet_finds_no_formula_in_a_csv_file(tmp_path):
    write(Cloud([[-1, 2, 3]], {"=name": np.array(["@cell"], object)}), tmp_path / "a.csv")
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert rows == [["x", "y", "z", "'=name"], ["-1.0", "2.0", "3.0", "'@cell"]]
