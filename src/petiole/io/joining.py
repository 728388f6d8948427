"""Several scans or parts as one cloud."""

from collections.abc import Sequence

import numpy as np

from petiole.core.cloud import COLOURS, Cloud
from petiole.io.fields import narrowed
from petiole.io.limits import check_size
from petiole.io.packing import spread_lists


def joined(parts: Sequence[Cloud]) -> Cloud:
    """The points, fields and faces of the parts. Where one lacks a field, its points are black or NaN."""
    sizes = [len(part) for part in parts]
    check_size(points=sum(sizes))
    tables = [spread_lists(part.fields) for part in parts]
    fields = {}
    for name in dict.fromkeys(name for table in tables for name in table):
        filler = np.uint8(0) if name in COLOURS else np.float32("nan")
        own = zip(tables, sizes, strict=True)
        fields[name] = np.concatenate([table.get(name, np.broadcast_to(filler, size)) for table, size in own])
    starts = np.cumsum(sizes) - sizes
    faces = [part.faces + start for part, start in zip(parts, starts, strict=True) if part.faces is not None]
    return Cloud(
        np.concatenate([part.xyz for part in parts]),
        fields,
        missed=_joined_marks([part.missed for part in parts], sizes),
        excluded=_joined_marks([part.excluded for part in parts], sizes),
        faces=np.concatenate(faces) if len(faces) == len(parts) else None,
    )


def joined_scans(scans: dict[int, Cloud]) -> Cloud:
    """A scanner's scans by their index, which ``scan_index`` holds if there are several."""
    cloud = joined(list(scans.values()))
    if len(scans) == 1:
        return cloud
    indices = np.repeat(list(scans), [len(scan) for scan in scans.values()])
    return cloud.with_fields({"scan_index": narrowed(indices)})


def _joined_marks(marks: Sequence[np.ndarray | None], sizes: Sequence[int]) -> np.ndarray | None:
    if all(own is None for own in marks):
        return None
    pairs = zip(marks, sizes, strict=True)
    return np.concatenate([np.zeros(size, bool) if own is None else own for own, size in pairs])
