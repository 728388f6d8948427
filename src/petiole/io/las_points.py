"""The point records of a LAS or LAZ file, with its sizes checked before any memory is claimed."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import laspy
import lazrs
import numpy as np

from petiole.core.errors import FileError
from petiole.io.limits import check_size
from petiole.runtime.threads import thread_count

POINTS_PER_BLOCK = 1 << 20
_SHORTEST_HEADER = 227
_VLR_SIZE, _EVLR_SIZE = 54, 60


def read_points(path: Path) -> tuple[laspy.LasHeader, laspy.ScaleAwarePointRecord]:
    """The header and all points."""
    header = read_header(path)
    check_size(points=header.point_count)
    # In blocks, because only decompressing shows whether a LAZ file has all the points that it claims.
    with opened(path) as reader:
        if thread_count() > 1 and header.point_count > POINTS_PER_BLOCK and _has_sound_chunks(header, path):
            reader.laz_backend = laspy.LazBackend.LazrsParallel
        points = np.concatenate([block.array for block in reader.chunk_iterator(POINTS_PER_BLOCK)])
    return header, laspy.ScaleAwarePointRecord(points, header.point_format, header.scales, header.offsets)


def read_header(path: Path) -> laspy.LasHeader:
    """The header, if the file has room for the points that it promises."""
    with opened(path) as reader:
        return reader.header


def read_blocks(path: Path, points: int = POINTS_PER_BLOCK) -> Iterator[laspy.ScaleAwarePointRecord]:
    """All points, so many at a time."""
    with opened(path) as reader:
        yield from reader.chunk_iterator(points)


@contextmanager
def opened(path: Path) -> Iterator[laspy.LasReader]:
    """A reader of a file whose sizes are sound. Whatever goes wrong in the block is a `FileError`."""
    _check_records(path)
    try:
        with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs) as reader:
            _check_points(reader.header, path)
            yield reader
    except (FileError, OSError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in lazrs is no Exception.
        raise FileError(f"the LAS file is truncated or damaged ({error})") from error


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
        if start[25] < 4:  # Only version 1.4 has records after the points.
            return
        position, extended = struct.unpack_from("<QI", start.ljust(375, b"\0"), 235)
        for _ in range(extended):
            file.seek(min(position + 20, size))
            position += _EVLR_SIZE + int.from_bytes(file.read(8), "little")
            if position > size:
                raise FileError("the file is truncated: the records after its points are cut off")


def _check_points(header: laspy.LasHeader, path: Path) -> None:
    if not header.point_count:
        raise FileError("the file holds no points")
    if not (np.isfinite([*header.scales, *header.offsets]).all() and header.scales.all()):
        raise FileError("the LAS header is damaged: its scales and offsets give no coordinates")
    if not all(header.point_format.extra_dimension_names):
        raise FileError("the LAS header is damaged: an extra field has no name")
    if header.are_points_compressed:
        room, holds = _compressed_room(header, path), "has room for"
    else:
        end = header.start_of_first_evlr if header.number_of_evlrs else path.stat().st_size
        room, holds = (end - header.offset_to_point_data) // header.point_format.size, "holds"
    if header.point_count > room:
        promise = f"its header promises {header.point_count:,} points"
        raise FileError(f"the file is truncated: {promise}, but it {holds} {room:,}")


def _chunk_table_offset(header: laspy.LasHeader, file: BinaryIO) -> int:
    file.seek(header.offset_to_point_data)
    return int.from_bytes(file.read(8), "little", signed=True)


def _chunk_layout(header: laspy.LasHeader) -> lazrs.LazVlr:
    return lazrs.LazVlr(header.vlrs.get("LasZipVlr")[0].record_data)


def _has_sound_chunks(header: laspy.LasHeader, path: Path) -> bool:
    """Whether this is LAZ that threads can share. They claim the memory that its table of chunks asks for."""
    if not header.are_points_compressed:
        return False
    with path.open("rb") as file:
        table = _chunk_table_offset(header, file)
        if table <= header.offset_to_point_data:
            return False
        file.seek(header.offset_to_point_data)
        try:
            chunks = lazrs.read_chunk_table(file, _chunk_layout(header))
        except lazrs.LazrsError:
            return False
    points, sizes = zip(*chunks, strict=True)
    return bool(max(points) <= POINTS_PER_BLOCK and sum(sizes) == table - header.offset_to_point_data - 8)


def _compressed_room(header: laspy.LasHeader, path: Path) -> int:
    """The most points that the chunks of a LAZ file can hold, by the table that follows them."""
    size = path.stat().st_size
    with path.open("rb") as file:
        table, layout = _chunk_table_offset(header, file), _chunk_layout(header)
        if table <= header.offset_to_point_data:  # A writer that cannot seek leaves the table's place open.
            return int(size // header.point_format.size * layout.chunk_size())
        file.seek(min(table + 4, size))
        chunks = int.from_bytes(file.read(4), "little")
        if not 0 < chunks <= size // header.point_format.size:
            raise FileError("the file is truncated or damaged: the table after its points is missing")
        if not layout.uses_variable_size_chunks():
            return int(chunks * layout.chunk_size())
        file.seek(header.offset_to_point_data)
        return sum(points for points, _ in lazrs.read_chunk_table(file, layout))
