"""Large LAZ files are decoded by several threads, unless their table of chunks cannot be trusted."""

import struct

import laspy
import lazrs
import numpy as np
import pytest
from io_support import refusal

from petiole.core.cloud import Cloud
from petiole.io import read, write

XYZ = np.random.default_rng(0).integers(0, 999, (120_000, 3)).astype(float)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr("petiole.io.las_points.POINTS_PER_BLOCK", 70_000)
    monkeypatch.setattr("petiole.io.las_points.thread_count", lambda: 2)
    write(Cloud(XYZ), tmp_path / "a.laz")
    return tmp_path / "a.laz"


@pytest.fixture
def threaded(monkeypatch):
    """Grows whenever threads are set to work."""
    calls, real = [], lazrs.ParLasZipDecompressor
    monkeypatch.setattr(lazrs, "ParLasZipDecompressor", lambda *given: calls.append(1) or real(*given))
    return calls


def test_threads_give_the_same_points_and_keep_to_the_share_of_the_cores(path, threaded, monkeypatch):
    assert np.array_equal(read(path).xyz, XYZ) and len(threaded) == 1
    monkeypatch.setattr("petiole.io.las_points.thread_count", lambda: 1)
    assert np.array_equal(read(path).xyz, XYZ) and len(threaded) == 1


def test_a_table_with_wrong_sizes_is_not_followed(path, threaded):
    with laspy.open(path) as reader, path.open("rb+") as file:
        layout = lazrs.LazVlr(reader.header.vlrs.get("LasZipVlr")[0].record_data)
        file.seek(reader.header.offset_to_point_data)
        file.seek(int.from_bytes(file.read(8), "little"))
        lazrs.write_chunk_table(file, [(50_000, 2**30)] * 3, layout)
    assert np.array_equal(read(path).xyz, XYZ) and not threaded


def test_chunks_that_claim_billions_of_points_are_refused(path, threaded):
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 50_000), struct.pack("<I", 2**32 - 2), 1))
    assert "damaged" in refusal(path) and not threaded
