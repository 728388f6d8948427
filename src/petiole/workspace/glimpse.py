"""Bits from all through a file that is slow to read, to look at until the whole has been read."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import PetioleError
from petiole.io import read
from petiole.workspace.scan import Scan
from petiole.workspace.view import save_view
from petiole.workspace.worker import Report

LEAST_BYTES = 8_000_000
_TEXT = (".xyz", ".txt", ".csv", ".asc", ".pts")
_HEAD_LINES, _PLACES, _LINES_EACH = 100, 30_000, 4
_CHUNK, _CHUNKS, _POINTS_EACH = 50_000, 100, 2_000  # LAZ can only be entered at the start of a chunk.


def glimpse_of(scan: Scan) -> Scan:
    """The scan whose view is a glimpse of this one."""
    return replace(scan, home=scan.cache / "glimpse", file=None)


def is_slow(path: Path) -> bool:
    with path.open("rb") as file:
        known = path.suffix.lower() in (".laz", *_TEXT) or b"\nformat ascii" in file.read(20)
    return known and path.stat().st_size >= LEAST_BYTES


def save_glimpse(scan: Scan, report: Report) -> None:
    """Save nothing if the bits make no sense: reading the whole file will tell what is wrong, if anything."""
    path, glimpse = scan.source(), glimpse_of(scan)
    with suppress(PetioleError):
        save_view(glimpse, _of_laz(path) if path.suffix.lower() == ".laz" else _of_text(path, glimpse.copy))


def _of_laz(path: Path) -> Cloud:
    import laspy

    from petiole.io.las import decode
    from petiole.io.las_points import opened

    with opened(path) as reader:
        header, bits = reader.header, []
        step = _CHUNK * (header.point_count // (_CHUNK * _CHUNKS + 1) + 1)
        for start in range(0, header.point_count, step):
            reader.seek(start)
            bits.append(reader.read_points(_POINTS_EACH).array)
    layout = (header.point_format, header.scales, header.offsets)
    return decode(header, laspy.ScaleAwarePointRecord(np.concatenate(bits), *layout))


def _of_text(path: Path, excerpt: Path) -> Cloud:
    with path.open("rb") as file:
        lines = [file.readline() for _ in range(_HEAD_LINES)]
        for place in np.linspace(file.tell(), path.stat().st_size, _PLACES, endpoint=False, dtype=int):
            file.seek(place)
            lines += [file.readline() for _ in range(1 + _LINES_EACH)][1:]
    head, end, rows = b"".join(lines).partition(b"end_header")
    head = re.sub(rb"element vertex \d+", b"element vertex %d" % (rows.count(b"\n") - 1), head)
    excerpt.parent.mkdir(parents=True, exist_ok=True)
    excerpt.write_bytes(head + end + rows)
    try:
        return read(excerpt)
    finally:
        excerpt.unlink()
