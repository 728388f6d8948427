"""A LAS or LAZ file that is read, and copied with new fields, a part at a time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import laspy
import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.core.field_names import make_room
from petiole.io import las, ply, text
from petiole.io.atomic import atomic_path
from petiole.io.las_points import read_blocks, read_header
from petiole.io.misses import exclude_withheld, mark_misses
from petiole.io.packing import spread_lists
from petiole.io.reading import Reading


class LasStream:
    """A file's header, checked at once, and its points in parts of a given size."""

    def __init__(self, path: Path, part: int, reading: Reading | None = None) -> None:
        self.reading = reading or Reading()
        self.path, self.part, self.header = path, part, read_header(path)
        self.count: int = self.header.point_count

    @cached_property
    def empty(self) -> Cloud:
        """A cloud without points that has the file's fields, unit, stretch and names of classes."""
        return self._decode(np.zeros(0, self.header.point_format.dtype()))

    def clouds(self) -> Iterator[Cloud]:
        """The parts, as `petiole.read` would give them."""
        parts = (self._decode(points.array) for points in read_blocks(self.path, self.part))
        return (exclude_withheld(mark_misses(part)) for part in parts)

    def copy(self, path: Path, additions: Iterable[Cloud]) -> None:
        """Save the file, whole or not at all, with the fields and classes of a cloud for each part.

        They replace those of an earlier run. A user's own field of such a name stays, as ``input_NAME``.
        """
        suffix, additions = path.suffix.lower(), iter(additions)
        first, first_part = next(additions), next(self.clouds())
        kept = make_room(first_part, first.fields)
        names = {name: kept.get(name) for name in first_part.fields}
        with atomic_path(path) as temporary, temporary.open("wb+") as file:
            if suffix in (".las", ".laz"):
                header, columns = las.extended_header(self.header, names, self._noted(first))
                with las.writer_of(file, header, compress=suffix == ".laz") as writer:
                    self._copy_records(writer, columns, chain([first], additions))
            else:
                self._convert(file, names, chain([first], additions), path)

    def _noted(self, added: Cloud) -> Cloud:
        """Added fields and classes, in the file's unit and scale."""
        return replace(added, unit=added.unit or self.empty.unit, stretch=self.empty.stretch)

    def _decode(self, records: np.ndarray) -> Cloud:
        header = self.header
        points = laspy.ScaleAwarePointRecord(records, header.point_format, header.scales, header.offsets)
        return self.reading.apply(las.decode(header, points))

    def _copy_records(
        self, writer: laspy.LasWriter, columns: dict[str, str], additions: Iterable[Cloud]
    ) -> None:
        """The stored bytes of these columns are copied as they are, under their new names."""
        for old, added in zip(read_blocks(self.path, self.part), additions, strict=True):
            points = laspy.ScaleAwarePointRecord.zeros(len(old), header=writer.header)
            points.array[list(columns.values())] = old.array[list(columns)]
            for name, values in added.fields.items():
                points.array[name] = values
            writer.write_points(points)

    def _convert(
        self, file: BinaryIO, names: dict[str, str | None], additions: Iterable[Cloud], path: Path
    ) -> None:
        """Write each part as a file of its own would be written, and join their bodies under one header.

        Values decide which fields a file has, and their types. So each part is written behind the same few
        records that stand for the whole file, and these are cut off again.
        """
        writer, header_end = (ply, b"\nend_header\n") if path.suffix.lower() == ".ply" else (text, b"\n")
        scratch, lead = Path(file.name).with_stem(f"{Path(file.name).stem}-part"), self._telling_records()

        def written(records: np.ndarray, added: Cloud) -> tuple[bytes, bytes]:
            own = len(records) - len(lead)
            fields = {name: np.pad(values[:own], (len(lead), 0)) for name, values in added.fields.items()}
            cloud = self._decode(records)
            kept = {new: values for old, values in cloud.fields.items() if (new := names.get(old, old))}
            writer.write(replace(cloud, fields=kept | fields, classes=added.classes), scratch)
            head, _, body = scratch.read_bytes().partition(header_end)
            return re.sub(rb"(?m)^element vertex \d+$", b"element vertex %d" % self.count, head), body

        try:
            for points, added in zip(read_blocks(self.path, self.part), additions, strict=True):
                shared, before = written(lead, added)
                head, body = written(np.concatenate([lead, points.array]), added)
                if head != shared or not body.startswith(before):
                    raise FileError("its fields change their types along the file; write LAS or LAZ instead")
                file.writelines([b"" if file.tell() else head + header_end, body[len(before) :]])
        finally:
            scratch.unlink(missing_ok=True)

    def _telling_records(self) -> np.ndarray:
        found = np.zeros(0, self.header.point_format.dtype())
        for points in read_blocks(self.path, self.part):
            records = np.concatenate([found, points.array])
            cloud = self._decode(records)
            columns = [*cloud.xyz.T, *spread_lists(cloud.fields).values()]
            found = records[np.unique(np.concatenate(list(map(_telling_rows, columns))))]
        return found


def _telling_rows(values: np.ndarray) -> np.ndarray:
    """The rows of (N,) values that decide how all are stored: each word, or extreme and inexact numbers."""
    if values.dtype.kind not in "biuf":
        return np.unique(values.astype(np.dtypes.StringDType()), return_index=True)[1]
    with np.errstate(invalid="ignore", over="ignore"):
        casts = [values.astype(dtype).astype(values.dtype) for dtype in ("int64", "float32", "float64")]
    misfits = [(cast != values) & ~np.isnan(values) for cast in casts]
    if values.dtype == np.uint16:
        misfits.append(values % 257 > 0)  # No 8-bit colour that was stretched.
    return np.array([values.argmin(), values.argmax(), *map(np.argmax, misfits)])
