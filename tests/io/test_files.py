import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from io_support import plant, refusal

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.io import READABLE, read, write
from petiole.io.atomic import atomic_path
from petiole.io.colours import unit_colours
from petiole.io.inputs import find_inputs


@pytest.mark.parametrize("suffix", sorted(READABLE))
def test_missing_empty_and_foreign_files_get_one_line(tmp_path, suffix):
    if suffix == ".e57":
        pytest.importorskip("pye57")
    path = tmp_path / f"a{suffix}"
    assert "no such file" in refusal(path)
    path.touch()
    assert refusal(path) == "the file is empty"
    for content in (b"Dear Ann,\nthe scans follow.\n", np.random.default_rng(0).bytes(3000)):
        path.write_bytes(content)
        assert "not " in refusal(path)


@pytest.mark.parametrize("suffix", [".ply", ".las", ".laz", ".pts"])
@given(share=st.floats(0.05, 0.9))
def test_a_truncated_file_is_never_taken_for_a_whole_one(tmp_path_factory, suffix, share):
    path = tmp_path_factory.mktemp("cut") / f"a{suffix}"
    write(plant(), path)
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    assert "truncated" in refusal(path)


@pytest.mark.parametrize("suffix", [".ply", ".las", ".csv"])
@given(changes=st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, suffix, changes):
    path = tmp_path_factory.mktemp("damaged") / f"a{suffix}"
    write(plant(5), path)
    content = bytearray(path.read_bytes())
    for share, byte in changes:
        content[int(share * len(content))] = byte
    path.write_bytes(content)
    try:
        assert 0 < len(read(path)) <= 7
    except FileError:
        assert refusal(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.las"
    write(plant(), path)
    before = path.read_bytes()
    with pytest.raises(FileError, match="write PLY instead"):
        write(Cloud(np.eye(3), {"spectrum": np.zeros((3, 400))}), path)
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


def test_unwritable_places_and_formats_are_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FileError, match="is a file, not a folder"):
        write(plant(), tmp_path / "file/a.ply")
    with pytest.raises(FileError, match="must end in"):
        write(plant(), tmp_path / "a.e57")


@pytest.mark.parametrize(("zeros", "missed"), [(1, 0), (20, 20)])
def test_many_rows_of_zeros_are_misses(tmp_path, zeros, missed):
    (tmp_path / "a.xyz").write_text("1 2 3\n4 5 6\n" + "0 0 0\n" * zeros)
    cloud = read(tmp_path / "a.xyz")
    assert (len(cloud), (~cloud.measured).sum()) == (2 + zeros, missed)


@pytest.mark.parametrize("channel", [[0, 0.2, 1.0], [0, 51, 255], [0, 13107, 65535]])
def test_colours_of_any_range_come_as_fractions(channel):
    cloud = Cloud(np.eye(3), dict.fromkeys(("red", "green", "blue"), np.array(channel)))
    np.testing.assert_allclose(unit_colours(cloud)[:, 0], [0, 0.2, 1])


def test_folders_give_their_clouds_once_in_order(tmp_path):
    for name in ("b.PLY", "day/a.xyz", "out/b.ply", ".partial.ply", "photo.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_inputs([tmp_path, tmp_path / "b.PLY", tmp_path / "gone.las"], exclude=tmp_path / "out")
    assert [item.relative.as_posix() for item in found] == ["b.PLY", "day/a.xyz", "gone.las"]


def test_ply_and_laz_need_no_other_libraries(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys("polars pyproj pypcd4 pye57 pydantic scipy torch".split()))
from petiole.io import read, write
write(read(sys.argv[1]), sys.argv[2])
print(len(read(sys.argv[2])))
"""
    write(plant(), tmp_path / "a.ply")
    command = [sys.executable, "-c", script, tmp_path / "a.ply", tmp_path / "a.laz"]
    assert subprocess.check_output(command, text=True).strip() == "50"


def test_a_scan_with_the_name_of_a_table_is_found_and_the_tables_are_not(tmp_path):
    write(plant(), tmp_path / "plants.csv")
    (tmp_path / "leaves.csv").write_text('\ufeff"file";"plant_id"\n', encoding="utf-8")
    (tmp_path / "growth.csv").write_text("track_id,scan\n")
    assert [item.path.name for item in find_inputs([tmp_path])] == ["plants.csv"]
