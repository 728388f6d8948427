"""PTX, Leica's text format: scans that are each a grid of points below a pose."""

from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from petiole.core.cloud import COLOURS, Cloud
from petiole.core.errors import FileError
from petiole.io.columns import with_byte_channels
from petiole.io.delimited import WHITESPACE, split_plain
from petiole.io.joining import joined_scans
from petiole.io.limits import check_size
from petiole.io.reading import Reading

_FIELDS = {3: (), 4: ("intensity",), 7: ("intensity", *COLOURS)}
_HEAD_LINES = 10
_ROWS_PER_BLOCK = 1 << 18


def read(path: Path, reading: Reading) -> Cloud:
    """Every scan is moved by its pose. Rows of ``0 0 0`` are the scanner's misses."""
    scans: dict[int, Cloud] = {}
    with path.open("rb") as file:
        while head := _lines(file, _HEAD_LINES):
            count, pose = _parse_head(head, len(scans))
            if count * len("0 0 0") > path.stat().st_size - file.tell():
                raise FileError(f"the file is truncated: a scan's header promises {count:,} points")
            check_size(points=count + sum(map(len, scans.values())))
            scans[len(scans)] = _scan(_read_rows(file, count), pose)
    if not scans:
        raise FileError("the file is empty")
    return joined_scans(scans)


def _lines(file: BinaryIO, count: int) -> list[bytes]:
    return list(islice((line for line in file if not line.isspace()), count))


def _parse_head(lines: list[bytes], index: int) -> tuple[int, np.ndarray]:
    """The number of points, and the (4, 4) matrix that multiplies a row ``x y z 1``."""
    try:
        columns, rows = int(lines[0].removeprefix(b"\xef\xbb\xbf")), int(lines[1])
        pose = np.array([line.split() for line in lines[6:]], float).reshape(4, 4)
        if min(columns, rows) < 1 or not np.isfinite(pose).all():
            raise ValueError("no grid or no pose")
    except (ValueError, IndexError) as error:
        raise FileError(f"not a PTX file: scan {index + 1} does not start with its size and pose") from error
    return columns * rows, pose


def _read_rows(file: BinaryIO, count: int) -> np.ndarray:
    """(count, K) numbers. Some programs give a miss no colour, so short rows end in zeros."""
    blocks = []
    for start in range(0, count, _ROWS_PER_BLOCK):
        wanted = min(_ROWS_PER_BLOCK, count - start)
        lines = _lines(file, wanted)
        if len(lines) < wanted:
            raise FileError(f"the file is truncated: a scan's header promises {count:,} points")
        blocks.append(_numbers(b"".join(lines)))
    width = max(block.shape[1] for block in blocks)
    return np.concatenate([np.pad(block, [(0, 0), (0, width - block.shape[1])]) for block in blocks])


def _numbers(text: bytes) -> np.ndarray:
    damaged = FileError("the PTX file is truncated or damaged: its points must be rows of 3, 4 or 7 numbers")
    table = split_plain(text.decode(errors="replace").replace("\r", ""), WHITESPACE, max(_FIELDS) + 1)
    if table is None:
        raise damaged
    width = sum(column.null_count() < len(column) for column in table)
    numbers = table[:, :width].fill_null("0").cast(pl.Float64, strict=False)
    rows = numbers.to_numpy()
    is_short = table.to_series(width - 1).is_null().to_numpy()
    if width not in _FIELDS or any(column.has_nulls() for column in numbers) or rows[is_short, :3].any():
        raise damaged
    return rows


def _scan(rows: np.ndarray, pose: np.ndarray) -> Cloud:
    fields = with_byte_channels(dict(zip(_FIELDS[rows.shape[1]], rows.T[3:].copy(), strict=True)))
    missed = np.asarray(~rows[:, :3].any(axis=1))
    return Cloud(rows[:, :3] @ pose[:3, :3] + pose[3, :3], fields, missed=missed)
