"""LAS and LAZ. A cloud that was read from one is written back with its header, records and grid."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import laspy
import lazrs
import numpy as np
from laspy.header import Version
from laspy.point.dims import VERSION_TO_POINT_FMT, DimensionInfo
from laspy.vlrs.known import ExtraBytesStruct

from petiole.core.cloud import Cloud, Unit
from petiole.core.errors import FileError
from petiole.core.field_names import INPUT_PREFIX, unused_name
from petiole.io import packing
from petiole.io.colours import unit_colours
from petiole.io.fields import AXES, COLOURS
from petiole.io.las_crs import stated_lengths
from petiole.io.las_grid import Grid, choose_grid
from petiole.io.las_points import read_header, read_points
from petiole.io.reading import Reading

_INTEGER_AXES = ("X", "Y", "Z")
_EXACT_AXES = ("exact_x", "exact_y", "exact_z")
_EXTRA_TYPES = (*(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)), "float32", "float64")
_MOST_EXTRA_DIMENSIONS = 341  # Their descriptions, of 192 bytes each, must fit in one record.
_FROM_ONE = ("return_number", "number_of_returns")  # Without a field these are 1, and the others 0.
_SOFTWARE = "Petiole"
_NOTES_ID = "petiole"
_NOTES_PER_RECORD = 65_000


def read(path: Path, reading: Reading) -> Cloud:
    return decode(*read_points(path))


def stated_unit(path: Path) -> Unit | None:
    header = read_header(path)
    return (_stated(header) | packing.load_notes(_notes_text(header))[1])["unit"]


def decode(header: laspy.LasHeader, points: laspy.ScaleAwarePointRecord) -> Cloud:
    """Standard and extra dimensions are fields, under laspy's names."""
    names = [name for name in header.point_format.dimension_names if name not in _INTEGER_AXES]
    columns = {name: np.array(points[name]) for name in names}
    grid = _grid(header)
    xyz = grid.coordinates(np.stack([points.array[axis] for axis in _INTEGER_AXES], axis=1))
    if all(name in columns and columns[name].ndim == 1 for name in _EXACT_AXES):
        exact = np.stack([columns.pop(name) for name in _EXACT_AXES], axis=1, dtype=np.float64)
        nodes, reached = grid.integers(exact)
        unmoved = np.abs(grid.coordinates(nodes) - xyz) <= 2 * header.scales
        xyz = np.where(unmoved.all(axis=1, keepdims=True) | ~reached[:, None], exact, xyz)
    text = _notes_text(header)
    notes, facts = packing.load_notes(text)
    if text:
        _drop_filler(columns, notes, header.point_format)
    return Cloud(xyz, packing.unpack(columns, notes), header={"las": header}, **(_stated(header) | facts))


def _stated(header: laspy.LasHeader) -> dict[str, Any]:
    unit, stretch = stated_lengths(header)
    return {"unit": unit, "stretch": stretch}


def _notes_text(header: laspy.LasHeader) -> bytes:
    return b"".join(vlr.record_data for vlr in header.vlrs if vlr.user_id == _NOTES_ID)


def _add_notes(header: laspy.LasHeader, text: str) -> None:
    for start in range(0, len(text), _NOTES_PER_RECORD):
        part = text[start : start + _NOTES_PER_RECORD]
        header.vlrs.append(laspy.VLR(_NOTES_ID, 1, "Fields", part.encode()))


def _grid(header: laspy.LasHeader) -> Grid:
    """Other programs' files give the same coordinates here as in those programs."""
    return Grid(header.scales, header.offsets, decimal=header.generating_software == _SOFTWARE)


def _drop_filler(
    columns: dict[str, np.ndarray], notes: list[packing.Note], layout: laspy.PointFormat
) -> None:
    """Remove the standard dimensions that `write` had no field for, unless they were filled since."""
    noted = {column for note in notes for column in note.columns}
    stored_elsewhere = {note.name for note in notes if note.columns[:1] != [note.name]}
    for name in set(layout.standard_dimension_names) - noted - set(_INTEGER_AXES):
        if (name in COLOURS and name in stored_elsewhere) or (columns[name] == (name in _FROM_ONE)).all():
            del columns[name]


def write(cloud: Cloud, path: Path) -> None:
    """A field goes to the dimension of its name if that holds it exactly, and else to extra bytes."""
    colours = unit_colours(cloud)
    header = _starting_header(cloud, coloured=colours is not None)
    original = _grid(header) if "las" in cloud.header else None
    grid, exact = choose_grid(cloud.xyz, original)
    if grid is not original:
        header.scales, header.offsets, header.generating_software = grid.scales, grid.offsets, _SOFTWARE
    beside = {} if exact else dict(zip(_EXACT_AXES, packing.shortest_floats(cloud.xyz).T, strict=True))
    columns = _lay_out(header, cloud, beside)

    points = laspy.ScaleAwarePointRecord.zeros(len(cloud), header=header)
    nodes, reached = grid.integers(cloud.xyz)
    if reached.any():
        nodes[~reached] = nodes[reached.argmax()]
    defaults = dict(zip(_INTEGER_AXES, nodes.T, strict=True))
    defaults |= dict.fromkeys(_FROM_ONE, np.ones(len(cloud), np.uint8))
    if colours is not None and "red" in header.point_format.standard_dimension_names:
        defaults |= zip(COLOURS, np.rint(colours * 65535).astype(np.uint16).T, strict=True)
    for name, values in (defaults | columns).items():
        _store(points, name, values)
    with path.open("wb+") as file, writer_of(file, header, path.suffix.lower() == ".laz") as writer:
        writer.write_points(points)


@contextmanager
def writer_of(file: BinaryIO, header: laspy.LasHeader, compress: bool) -> Iterator[laspy.LasWriter]:
    """A writer of points, which adds the records that follow them. Header text need not be ASCII."""
    for extra in _extra_bytes(header):
        if extra.data_type:  # laspy would state the first point's value as the least and the greatest.
            extra.options &= ~(extra.MIN_BIT_MASK | extra.MAX_BIT_MASK)
    try:
        with laspy.LasWriter(file, header, compress, closefd=False, encoding_errors="replace") as writer:
            yield writer
            if header.version.minor >= 4 and header.evlrs:
                writer.write_evlrs(laspy.vlrs.vlrlist.VLRList(map(_described_in_ascii, header.evlrs)))
    except lazrs.LazrsError as error:  # It hides the OSError of a write that failed.
        raise OSError(f"is the disk full? ({error})") from error


def _described_in_ascii(record: laspy.VLR) -> laspy.VLR:
    """laspy writes no other text after the points. It gives such text as bytes."""
    if isinstance(record.description, str):
        return record
    description = re.sub(rb"[^ -~]", b"?", record.description).decode()
    return laspy.VLR(record.user_id, record.record_id, description, record.record_data_bytes())


def _store(points: laspy.ScaleAwarePointRecord, name: str, values: np.ndarray) -> None:
    """Set a dimension to its stored, unscaled values. Flags that share a byte need laspy's help."""
    (points.array if name in points.array.dtype.names else points)[name] = values


def _starting_header(cloud: Cloud, coloured: bool) -> laspy.LasHeader:
    if "las" not in cloud.header:
        header = laspy.LasHeader(version="1.4", point_format=7 if coloured else 6)
        header.global_encoding.wkt = True
        return header
    original = cloud.header["las"]
    own = set(original.point_format.extra_dimension_names)
    added = cloud.fields.keys() - own
    set_aside = {name: INPUT_PREFIX + name for name in own if INPUT_PREFIX + name in added}
    return _reusable(original, {old: new for old, new in set_aside.items() if _spell(new) == new})


def extended_header(
    original: laspy.LasHeader, renamed: Mapping[str, str | None], added: Cloud
) -> tuple[laspy.LasHeader, dict[str, str]]:
    """The header for a copy of a file's records with a cloud's numeric fields, and where each column goes.

    Args:
        renamed: The new name of each field that gets one; None for a field that is dropped.
    """
    text = _notes_text(original)
    notes, _ = packing.load_notes(text)
    if not text:  # Beside notes, a standard dimension without one may be taken for filler.
        notes = [packing.Note(name, [name]) for name in original.point_format.standard_dimension_names][3:]
    noted = {column for note in notes for column in note.columns}
    extra = list(original.point_format.extra_dimension_names)
    notes += [packing.Note(name, [name]) for name in extra if name not in noted]

    columns = {name: name for name in original.point_format.dtype().names}
    kept = []
    for note in notes:
        name = renamed.get(note.name, note.name)
        for column in set(note.columns).intersection(extra):
            del columns[column]
            if name:  # NumPy hands over no table with a colon in a name.
                wanted = _spell(column if name == note.name else name)
                columns[column] = unused_name(wanted, {*columns.values(), *added.fields})
        if name:
            kept.append(replace(note, name=name, columns=[columns.get(old, old) for old in note.columns]))

    header = _reusable(original, columns, dropped=[name for name in extra if name not in columns])
    header.add_extra_dims([laspy.ExtraBytesParams(name, v.dtype.name) for name, v in added.fields.items()])
    facts = _unstated(header, added)
    if text or facts or not all(note.needless for note in kept):
        _add_notes(header, packing.dump_notes(kept, facts))
    return header, columns


def _reusable(
    original: laspy.LasHeader, renamed: Mapping[str, str], dropped: Collection[str] = ()
) -> laspy.LasHeader:
    """A copy of a header that can be written, with some extra dimensions renamed or dropped."""
    header = deepcopy(original)
    # A COPC index describes the old file's bytes, and the old notes its fields.
    for records in (header.vlrs, header.evlrs or []):
        records[:] = [vlr for vlr in records if vlr.user_id not in ("copc", _NOTES_ID)]
    # laspy writes no version 1.0, nor a point format that is newer than its file.
    header.version = next(
        version
        for name, formats in VERSION_TO_POINT_FMT.items()
        if (version := Version.from_str(name)) >= original.version and header.point_format.id in formats
    )
    no_data = {extra.format_name(): extra.no_data for extra in _extra_bytes(original) if extra.data_type}
    header.point_format.dimensions[:] = [
        own._replace(name=renamed.get(own.name, own.name), no_data=no_data.get(own.name))
        for own in header.point_format.dimensions
        if own.name not in dropped
    ]
    return header


def _extra_bytes(header: laspy.LasHeader) -> list[ExtraBytesStruct]:
    return [extra for vlr in header.vlrs.get("ExtraBytesVlr") for extra in vlr.extra_bytes_structs]


def _unstated(header: laspy.LasHeader, cloud: Cloud) -> dict[str, Any]:
    """The facts about a cloud that the header's coordinate system does not give."""
    stated = _stated(header)
    return {name: value for name, value in packing.facts_of(cloud).items() if value != stated.get(name)}


def _lay_out(header: laspy.LasHeader, cloud: Cloud, exact: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Give the header its extra dimensions and notes, and return the values to store in each dimension."""
    layout = header.point_format
    columns, notes = _fit_dimensions(layout, cloud.fields, from_las="las" in cloud.header)
    rest = packing.spread_lists({name: v for name, v in cloud.fields.items() if name not in columns})
    taken = {*layout.standard_dimension_names, *layout.dtype().names, *AXES, *_EXACT_AXES, *columns}
    taken -= set(layout.extra_dimension_names) - {*columns, *_EXACT_AXES}
    extra, extra_notes = packing.pack(rest, _EXTRA_TYPES, _spell, taken)
    extra |= exact
    header.remove_extra_dims([name for name in layout.extra_dimension_names if name not in columns])
    if len(extra) + len(list(layout.extra_dimension_names)) > _MOST_EXTRA_DIMENSIONS:
        raise FileError(f"LAS holds at most {_MOST_EXTRA_DIMENSIONS} extra fields; write PLY instead")
    header.add_extra_dims([laspy.ExtraBytesParams(name, v.dtype.name) for name, v in extra.items()])

    notes += extra_notes
    filled = columns.keys() >= set(layout.standard_dimension_names) - set(_INTEGER_AXES)
    facts = _unstated(header, cloud)
    if facts or not filled or not all(note.needless for note in notes):
        _add_notes(header, packing.dump_notes(notes, facts))
    return columns | extra


def _fit_dimensions(
    layout: laspy.PointFormat, fields: Mapping[str, np.ndarray], from_las: bool
) -> tuple[dict[str, np.ndarray], list[packing.Note]]:
    """Stored values and notes for the fields that the header's own dimensions hold exactly."""
    columns, notes = {}, []
    channels = [fields[name] for name in COLOURS if name in fields]
    whole = all(values.dtype.kind in "iu" for values in channels)
    eight_bit = whole and all(
        packing.cast_exactly(values, "uint8") is not None and not (from_las and values.dtype == np.uint16)
        for values in channels
    )
    for dimension in layout.dimensions:
        name, values = dimension.name, fields.get(dimension.name)
        if values is None or name in (*_INTEGER_AXES, *_EXACT_AXES) or ":" in name:
            continue
        is_colour = name in COLOURS and dimension.is_standard
        if (is_colour and not whole) or (stored := _as_stored(values, dimension)) is None:
            continue
        note = packing.Note(name, [name])
        if is_colour and eight_bit:
            stored, note = packing.stretch_colour(name, values)
        elif stored.dtype != values.dtype and not dimension.is_scaled:
            if not dimension.is_standard:
                continue
            note = packing.Note(name, [name], dtype=values.dtype.name)
        columns[name] = stored
        notes.append(note)
    return columns, notes


def _as_stored(values: np.ndarray, dimension: DimensionInfo) -> np.ndarray | None:
    """The values as the dimension stores them, or None if it cannot do so exactly."""
    dtype = np.dtype(np.uint8) if dimension.dtype is None else dimension.dtype
    if values.dtype.kind not in "biuf" or values.shape[1:] != dtype.shape:
        return None
    if dimension.is_scaled:
        raw = (values - dimension.offsets) / dimension.scales
        stored = (raw if dtype.base.kind == "f" else np.rint(raw)).astype(dtype.base)
        same = np.array_equal(stored * dimension.scales + dimension.offsets, values, equal_nan=True)
        return stored if same else None
    stored = packing.cast_exactly(values, dtype.base)
    too_wide = stored is not None and dimension.dtype is None and stored.max(initial=0) > dimension.max
    return None if too_wide else stored


def _spell(name: str) -> str:
    """At most 32 ASCII characters. A longer name leaves room for a number that tells it from its like."""
    plain = re.sub(r"[^ -~]|:", "_", name).strip() or "field"
    return plain if plain == name and len(plain) <= 32 else plain[:28]
