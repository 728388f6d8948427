"""Files that are too large, or claim to be, are refused by their headers."""

import struct
import tracemalloc

import pytest
from io_support import plant, refusal

from petiole.io import limits, read, write

XYZ = "property float x\nproperty float y\nproperty float z\n"
PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {0}\nHEIGHT 1\nPOINTS {0}\nDATA "
CLAIMS = [
    ("a.ply", "ply\nformat binary_little_endian 1.0\nelement vertex {0}\n" + XYZ + "end_header\n"),
    ("a.ply", "ply\nformat ascii 1.0\nelement vertex {0}\n" + XYZ + "end_header\n"),
    *(("a.pcd", PCD + data + "\n") for data in ("ascii", "binary", "binary_compressed")),
    ("a.pts", "{0}\n"),
]


@pytest.mark.parametrize("count", [4_000_000, 10**15])
@pytest.mark.parametrize(("name", "header"), CLAIMS)
def test_a_header_that_claims_too_many_points_is_refused_before_they_are_read(tmp_path, name, header, count):
    path = tmp_path / name
    path.write_text(header.format(count) + "1.5 2.5 3.5\n" * 500_000)
    refusal(path)  # Loads the format's libraries.
    tracemalloc.start()
    try:
        assert f"promises {count:,}" in refusal(path)
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 5
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_so_is_that_of_a_las_file(tmp_path, name):
    write(plant(), path := tmp_path / name)
    content = bytearray(path.read_bytes())
    struct.pack_into("<Q", content, 247, 10**12)
    path.write_bytes(content)
    assert "promises 1,000,000,000,000 points" in refusal(path)


@pytest.mark.parametrize("name", ["a.ply", "a.laz", "a.xyz", "a.pts"])
def test_a_cloud_is_read_up_to_the_limits_and_no_further(tmp_path, name, monkeypatch):
    write(plant(50), path := tmp_path / name)
    for limit, most in (("MOST_POINTS", 50), ("MOST_BYTES", path.stat().st_size)):
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, most)
            assert len(read(path)) == 50
            patch.setattr(limits, limit, most - 1)
            assert "the limit of" in refusal(path)


def test_too_many_fields_are_refused(tmp_path):
    header = "ply\nformat ascii 1.0\nelement vertex 1\n" + XYZ + "property uchar band\n" * 10_000
    for name, text in (("a.ply", header), ("a.xyz", "1 " * 10_001), ("a.csv", "1," * 10_001)):
        (tmp_path / name).write_text(text)
        assert "more than 10,000 values" in refusal(tmp_path / name)
