"""The smallest files that show what fuzzing found (``tests/io/fuzz.py``), and their near relatives."""

import laspy
import numpy as np
import pytest
from io_support import assert_same, plant, refusal

from petiole.io import read, write


def las_with(path, old, new):
    """A LAS file with a record before and one after its points, and some of its bytes replaced."""
    write(plant(), path)
    data = laspy.read(path)
    data.vlrs.append(laspy.VLR("maker", 1, "Hoehe", b"before"))
    data.evlrs.append(laspy.VLR("maker", 2, "Hoehe", b"after"))
    data.header.system_identifier = "Hoehe"
    data.write(path)
    path.write_bytes(path.read_bytes().replace(old, new))
    return path


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_a_las_header_with_text_that_is_not_ascii_can_be_written_back(tmp_path, suffix):
    word = "Höhe".encode()
    write(read(las_with(tmp_path / "a.las", b"Hoehe", word)), copy := tmp_path / f"b{suffix}")
    assert_same(read(copy), plant())
    assert copy.read_bytes().count(word) == 2 and laspy.read(copy).evlrs[0].record_data == b"after"


def test_a_field_with_a_colon_in_its_name_goes_to_las_and_back(tmp_path):
    theirs = read(las_with(tmp_path / "a.las", b"organ", b"or:an"))
    for cloud in (theirs, plant().with_fields({"las:class": np.arange(50)})):
        write(cloud, tmp_path / "b.las")
        assert_same(read(tmp_path / "b.las"), cloud)


def test_a_las_field_without_a_name_is_refused(tmp_path):
    assert "no name" in refusal(las_with(tmp_path / "a.las", b"organ\0", bytes(6)))


def test_a_pcd_header_with_two_lists_of_fields_is_refused(tmp_path):
    header = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nFIELDS x y\nWIDTH 1\nHEIGHT 1\nPOINTS 1\nDATA binary\n"
    (tmp_path / "a.pcd").write_text(header + "abcd" * 3)
    assert "header is damaged" in refusal(tmp_path / "a.pcd")


def test_notes_nested_without_end_are_refused(tmp_path):
    write(plant(), path := tmp_path / "a.ply")
    notes = b"comment petiole_fields " + b"[" * 50_000 + b"\n"
    path.write_bytes(path.read_bytes().replace(b"element vertex", notes + b"element vertex"))
    assert "notes on its fields are damaged" in refusal(path)


@pytest.mark.parametrize(
    ("name", "text"), [("a.ply", "ply\rformat ascii 1.0\r"), ("a.pcd", "FIELDS x y z\rDATA ascii\r1 2 3\r")]
)
def test_line_ends_of_an_old_mac_are_named(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert "carriage return" in refusal(tmp_path / name)
