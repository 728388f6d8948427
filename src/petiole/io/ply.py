"""PLY: the vertices of text and binary files in; binary little-endian out."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.core.field_names import SCALAR_PREFIX
from petiole.io import packing, ply_body
from petiole.io.colours import with_byte_colours, with_exact_colours
from petiole.io.fields import (
    AXES,
    COLOURS,
    NORMALS,
    distinct_names,
    pop_coordinates,
    with_usual_names,
)
from petiole.io.ply_header import TYPE_NAMES, Header, Property, read_header
from petiole.io.reading import Reading

_STANDARD = (*COLOURS, "alpha", *NORMALS)
_NOTES = "comment petiole_fields "
_NOTES_PER_LINE = 900  # Common readers refuse header lines of over 1,024 characters.
_ROWS_PER_BLOCK = 1 << 18


def read(path: Path, reading: Reading) -> Cloud:
    """The vertices of a cloud or a mesh."""
    header, columns = _read_vertices(path)
    xyz = pop_coordinates(columns)
    text = "".join(line.removeprefix(_NOTES) for line in header.remarks if line.startswith(_NOTES))
    notes, facts = packing.load_notes(text)
    fields = packing.unpack(with_usual_names(_without_prefixes(columns)), notes)
    remarks = [line for line in header.remarks if not line.startswith(_NOTES)]
    return Cloud(xyz, with_exact_colours(fields), header={"ply": remarks}, **facts)


def _read_vertices(path: Path) -> tuple[Header, dict[str, np.ndarray]]:
    with path.open("rb") as file:
        header = read_header(file)
        text = header.format == "ascii"
        for element in header.elements:
            if not element.count or not element.properties:
                continue
            if element.name.lower() in ("vertex", "vertices"):
                columns = (ply_body.read_text if text else ply_body.read_binary)(file, element)
                names = distinct_names(p.name for p in element.properties)
                return header, dict(zip(names, columns, strict=True))
            (ply_body.text_rows if text else ply_body.read_binary)(file, element)
    raise FileError("the file holds no points")


def _without_prefixes(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A prefix stays only where dropping it would give two fields one name."""
    bare = [name.removeprefix(SCALAR_PREFIX) for name in columns]
    names = [own if new in ("", *AXES, *columns) else new for own, new in zip(columns, bare, strict=True)]
    return dict(zip(names, columns.values(), strict=True))


def write(cloud: Cloud, path: Path) -> None:
    """Coordinates are ``double`` unless ``float`` holds every one exactly."""
    columns = dict(zip(AXES, packing.shortest_floats(cloud.xyz).T, strict=True))
    packed, notes = _pack(with_byte_colours(cloud.fields))
    columns |= {name if name in _STANDARD else SCALAR_PREFIX + name: v for name, v in packed.items()}
    properties = [_property(name, values) for name, values in columns.items()]
    lines = ["ply", "format binary_little_endian 1.0", *cloud.header.get("ply", ())]
    if (facts := packing.facts_of(cloud)) or notes:
        text = packing.dump_notes(notes, facts)
        lines += [_NOTES + text[i : i + _NOTES_PER_LINE] for i in range(0, len(text), _NOTES_PER_LINE)]
    lines += [f"element vertex {len(cloud)}", *map(_declaration, properties), "end_header", ""]
    with path.open("wb") as file:
        file.write("\n".join(lines).encode())
        for start in range(0, len(cloud), _ROWS_PER_BLOCK):
            block = [values[start : start + _ROWS_PER_BLOCK] for values in columns.values()]
            file.write(ply_body.binary_rows(block, properties).data)


def _pack(fields: Mapping[str, np.ndarray]) -> tuple[dict[str, np.ndarray], list[packing.Note]]:
    """Columns that PLY can hold, and notes for those that differ from their fields."""
    lists = {name: values for name, values in fields.items() if name == _spell(name) and _is_ply_list(values)}
    others = packing.spread_lists({name: values for name, values in fields.items() if name not in lists})
    columns, notes = packing.pack(others, TYPE_NAMES, _spell, taken={*AXES, *lists})
    return columns | lists, [note for note in notes if not note.needless]


def _spell(name: str) -> str:
    return re.sub(r"[^!-~]", "_", name.removeprefix(SCALAR_PREFIX))[:200] or "field"


def _is_ply_list(values: np.ndarray) -> bool:
    first = np.asarray(values[0]) if packing.is_list(values) and len(values) else None
    return first is not None and first.ndim == 1 and first.dtype.name in TYPE_NAMES


def _property(name: str, values: np.ndarray) -> Property:
    if not packing.is_list(values):
        return Property(name, values.dtype.newbyteorder("<"))
    length_type = np.dtype("u1" if max(map(len, values)) < 256 else "<u4")
    return Property(name, np.asarray(values[0]).dtype.newbyteorder("<"), length_type)


def _declaration(p: Property) -> str:
    length = "" if p.length_type is None else f"list {TYPE_NAMES[p.length_type.name]} "
    return f"property {length}{TYPE_NAMES[p.dtype.name]} {p.name}"
