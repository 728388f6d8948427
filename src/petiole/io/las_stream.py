"""A LAS or LAZ file that is read, and copied with new fields, a part at a time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import laspy

from petiole.cloud import Cloud
from petiole.errors import FileError
from petiole.io import las, ply, text
from petiole.io.atomic import atomic_path
from petiole.io.las_points import read_blocks, read_header
from petiole.io.misses import mark_misses


class LasStream:
    """A file's header, checked at once, and its points in parts of a given size."""

    def __init__(self, path: Path, part: int) -> None:
        self.path, self.part, self.header = path, part, read_header(path)
        self.count: int = self.header.point_count

    @cached_property
    def empty(self) -> Cloud:
        """A cloud without points that has the file's fields, unit and names of classes."""
        return las.decode(self.header, laspy.ScaleAwarePointRecord.zeros(0, header=self.header))

    def clouds(self) -> Iterator[Cloud]:
        """The parts, as `petiole.read` would give them."""
        return map(mark_misses, self._decoded())

    def copy(self, path: Path, additions: Iterable[Cloud]) -> None:
        """Save the file, whole or not at all, with the fields and classes of a cloud for each part."""
        suffix = path.suffix.lower()
        with atomic_path(path) as temporary, temporary.open("wb+") as file:
            if suffix in (".las", ".laz"):
                self._copy_records(file, iter(additions), compress=suffix == ".laz")
            else:
                self._convert(file, additions, path)

    def _decoded(self) -> Iterator[Cloud]:
        return (las.decode(self.header, points) for points in read_blocks(self.path, self.part))

    def _copy_records(self, file: BinaryIO, additions: Iterator[Cloud], compress: bool) -> None:
        """The stored bytes of every other dimension are copied as they are."""
        first = next(additions)
        header = las.extended_header(self.header, first)
        copied = set(header.point_format.dtype().names) - set(first.fields)
        kept = [name for name in self.header.point_format.dtype().names if las.storable(name) in copied]
        with las.writer_of(file, header, compress) as writer:
            for old, added in zip(read_blocks(self.path, self.part), chain([first], additions), strict=True):
                points = laspy.ScaleAwarePointRecord.zeros(len(old), header=header)
                points.array[list(map(las.storable, kept))] = old.array[kept]
                for name, values in added.fields.items():
                    points.array[name] = values
                writer.write_points(points)

    def _convert(self, file: BinaryIO, additions: Iterable[Cloud], path: Path) -> None:
        """Write each part as a file of its own would be written, and join their bodies under one header."""
        writer, header_end = (ply, b"\nend_header\n") if path.suffix.lower() == ".ply" else (text, b"\n")
        scratch, shared = Path(file.name).with_stem(f"{Path(file.name).stem}-part"), None
        try:
            for cloud, added in zip(self._decoded(), additions, strict=True):
                writer.write(replace(cloud.with_fields(added.fields), classes=added.classes), scratch)
                head, _, body = scratch.read_bytes().partition(header_end)
                head = re.sub(rb"(?m)^element vertex \d+$", b"element vertex %d" % self.count, head)
                if shared is None:
                    file.write((shared := head) + header_end)
                if head != shared:
                    raise FileError("its fields change their types along the file; write LAS or LAZ instead")
                file.write(body)
        finally:
            scratch.unlink(missing_ok=True)
