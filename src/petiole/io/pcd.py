"""PCD, the Point Cloud Library's format: text, binary and compressed."""

import os
import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pypcd4 import Encoding, MetaData, PointCloud

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.core.field_names import unused_name
from petiole.io import ply_body
from petiole.io.fields import pop_coordinates, with_usual_names
from petiole.io.limits import check_size
from petiole.io.packing import cast_exactly
from petiole.io.ply_header import CR_ALONE, Element, Property
from petiole.io.reading import Reading

_PADDING = "#$%&~~"  # How pypcd4's name for the filler field "_" starts.
_BEST_LZF_RATIO = 90


def read(path: Path, reading: Reading) -> Cloud:
    """Points with NaN coordinates are the scanner's misses. The viewpoint does not move the points."""
    with path.open("rb") as file:
        header = _read_header(file)
        if not header.points:
            raise FileError("the file holds no points")
        columns = _read_columns(file, header)
    fields = _group_columns(columns, header)
    xyz = pop_coordinates(fields)
    missed = np.asarray(np.isnan(xyz).any(axis=1))
    return Cloud(xyz, with_usual_names(_unpack_colour(fields)), missed=missed if missed.any() else None)


def _read_header(file: BinaryIO) -> MetaData:
    lines: list[str] = []
    while (line := file.readline(1 << 16)) and len(lines) < 1000:
        lines.append(line.decode("utf-8-sig", errors="replace").strip())
        if lines[-1].startswith("DATA"):
            break
    else:
        if lines and "\rDATA" in lines[0]:
            raise FileError(CR_ALONE)
        raise FileError("not a PCD file, or truncated: no DATA line ends its header")
    # Older files may lack COUNT, and differ in nothing else that matters here.
    names = next((line.split()[1:] for line in lines if line.startswith("FIELDS")), [])
    try:
        header = MetaData.parse_header(["COUNT" + " 1" * len(names), *lines, "VERSION 0.7"])
        if not len(names) == len(header.fields) == len(header.size) == len(header.type) == len(header.count):
            raise ValueError("the lists differ in length")
        check_size(fields=sum(header.count))
        header.build_dtype()
    except (ValueError, KeyError, IndexError) as error:
        raise FileError(
            "the PCD header is damaged: check its FIELDS, SIZE, TYPE, COUNT and POINTS"
        ) from error
    return header


def _read_columns(file: BinaryIO, header: MetaData) -> list[np.ndarray]:
    """One (N,) array for each value of a point. Uncompressed rows are laid out as in PLY."""
    dtype = header.build_dtype()
    names = dtype.names or ()
    table = Element("point", header.points, [Property(name, dtype[name]) for name in names])
    if header.data == Encoding.ASCII:
        return ply_body.read_text(file, table)
    if header.data == Encoding.BINARY:
        return ply_body.read_binary(file, table)
    packed, size = struct.unpack("<II", file.read(8).ljust(8, b"\xff"))
    present = packed <= os.fstat(file.fileno()).st_size - file.tell()
    if not present or size != header.points * dtype.itemsize or size > packed * _BEST_LZF_RATIO:
        raise FileError(f"the file is truncated or damaged: its header promises {header.points:,} points")
    file.seek(0)
    try:
        rows = PointCloud.from_fileobj(file).pc_data  # type: ignore[arg-type]
    except (ValueError, TypeError, RuntimeError) as error:
        raise FileError("the PCD file is damaged: its points cannot be decompressed") from error
    return [rows[name].copy() for name in rows.dtype.names or ()]


def _group_columns(columns: list[np.ndarray], header: MetaData) -> dict[str, np.ndarray]:
    """A field with several values becomes one (N, K) array."""
    fields: dict[str, np.ndarray] = {}
    for name, count, end in zip(header.fields, header.count, np.cumsum(header.count), strict=True):
        own = columns[end - count : end]
        if count == 1:
            values = own[0]
        elif header.data in (Encoding.ASCII, Encoding.BINARY):
            values = np.stack(own, axis=1)
        else:  # The compressed block keeps a point's K values together; pypcd4 cuts it into K columns.
            values = np.concatenate(own).reshape(-1, count)
        if name in ("rgb", "rgba") and values.dtype.kind == "f" and header.data == Encoding.ASCII:
            values = _packed_colour(values)
        if not name.startswith(_PADDING):
            fields[unused_name(name, fields)] = values
    return fields


def _packed_colour(values: np.ndarray) -> np.ndarray:
    """In text, a colour declared as a float is that float's digits or, from newer PCL, its bits."""
    bits = cast_exactly(values, "uint32")
    return values.astype(np.float32) if bits is None else bits


def _unpack_colour(fields: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """PCL packs a colour's bytes into one 32-bit value, which it may declare to be a float."""
    unpacked: dict[str, np.ndarray] = {}
    for name, values in fields.items():
        if name in ("rgb", "rgba") and values.ndim == 1 and values.itemsize == 4 and "red" not in fields:
            shifts = {"red": 16, "green": 8, "blue": 0} | ({"alpha": 24} if name == "rgba" else {})
            bits = values.view(np.uint32)
            unpacked |= {channel: (bits >> shift).astype(np.uint8) for channel, shift in shifts.items()}
        else:
            unpacked[name] = values
    return unpacked
