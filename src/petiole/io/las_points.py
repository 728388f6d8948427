"""The point records of a LAS or LAZ file, with its sizes checked before any memory is claimed."""

import struct
from pathlib import Path

import laspy
import numpy as np

from petiole.errors import FileError

_POINTS_PER_BLOCK = 1 << 20
_SHORTEST_HEADER = 227
_VLR_SIZE, _EVLR_SIZE = 54, 60


def read_points(path: Path) -> tuple[laspy.LasHeader, laspy.ScaleAwarePointRecord]:
    """The header and all points."""
    _check_records(path)
    try:
        with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs) as reader:
            header = reader.header
            _check_points(header, path.stat().st_size)
            # In blocks, because only decompressing shows whether a LAZ file has the points that it claims.
            blocks = [block.array for block in reader.chunk_iterator(_POINTS_PER_BLOCK)]
    except (FileError, OSError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in lazrs is no Exception.
        raise FileError(f"the LAS file is truncated or damaged ({error})") from error
    points = np.concatenate(blocks)
    return header, laspy.ScaleAwarePointRecord(points, header.point_format, header.scales, header.offsets)


def _check_records(path: Path) -> None:
    """laspy trusts the numbers of records, and would take hours over billions that are not there."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(375)
        if not start.startswith(b"LASF"):
            raise FileError("not a LAS or LAZ file: it does not start with 'LASF'")
        if len(start) < _SHORTEST_HEADER:
            raise FileError("the file is truncated: its LAS header has no end")
        first_point, records = struct.unpack_from("<II", start, 96)
        if not records * _VLR_SIZE <= first_point <= size:
            raise FileError(
                "the file is truncated or damaged: its header promises records that are not there"
            )
        position, extended = (
            struct.unpack_from("<QI", start.ljust(375, b"\0"), 235) if start[25] >= 4 else (0, 0)
        )
        for _ in range(extended):
            file.seek(min(position + 20, size))
            position += _EVLR_SIZE + int.from_bytes(file.read(8), "little")
            if position > size:
                raise FileError("the file is truncated: the records after its points are cut off")


def _check_points(header: laspy.LasHeader, size: int) -> None:
    if not header.point_count:
        raise FileError("the file holds no points")
    if not (np.isfinite([*header.scales, *header.offsets]).all() and header.scales.all()):
        raise FileError("the LAS header is damaged: its scales and offsets give no coordinates")
    end = header.start_of_first_evlr if header.number_of_evlrs else size
    room = (end - header.offset_to_point_data) // header.point_format.size
    if not header.are_points_compressed and header.point_count > room:
        raise FileError(
            f"the file is truncated: its header promises {header.point_count:,} points, but it holds {room:,}"
        )
