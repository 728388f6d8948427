"""PLY: clouds, meshes and splats. Text and binary files in; binary little-endian out."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.core.field_names import SCALAR_PREFIX
from petiole.io import packing, ply_body
from petiole.io.colours import with_byte_colours, with_exact_colours
from petiole.io.fields import AXES, COLOURS, NORMALS, distinct_names, pop_coordinates, with_usual_names
from petiole.io.limits import check_size
from petiole.io.ply_faces import TEXTURE_REMARK, face_columns, with_faces
from petiole.io.ply_header import TYPE_NAMES, Header, Property, read_header
from petiole.io.reading import Reading
from petiole.io.splats import splat_fields

_STANDARD = (*COLOURS, "alpha", *NORMALS)
_KINDS = {"vertex": "vertex", "vertices": "vertex", "face": "face"}
_NOTES = "comment petiole_fields "
_NOTES_PER_LINE = 900  # Common readers refuse header lines of over 1,024 characters.
_ROWS_PER_BLOCK = 1 << 15  # They stay in the processor's cache while each column is put in.


def read(path: Path, reading: Reading) -> Cloud:
    """The vertices, and any faces."""
    header, columns, faces = _read_elements(path)
    xyz = pop_coordinates(columns)
    text = "".join(line.removeprefix(_NOTES) for line in header.remarks if line.startswith(_NOTES))
    notes, facts = packing.load_notes(text)
    fields = packing.unpack(with_usual_names(_without_prefixes(columns)), notes)
    remarks = [line for line in header.remarks if not line.lower().startswith((_NOTES, TEXTURE_REMARK))]
    cloud = Cloud(xyz, with_exact_colours(fields), header={"ply": remarks}, **facts)
    return with_faces(cloud, faces, header.remarks, path.parent)


def _read_elements(path: Path) -> tuple[Header, dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The header, and the columns of the vertices and of the faces."""
    tables: dict[str, dict[str, np.ndarray]] = {}
    with path.open("rb") as file:
        header = read_header(file)
        is_text = header.format == "ascii"
        elements = [element for element in header.elements if element.count and element.properties]
        kinds = [_KINDS.get(element.name.lower(), "") for element in elements]
        if "chunk" in (element.name for element in elements) and "vertex" in kinds:
            raise FileError("these are compressed splats; export them as plain PLY, or as .splat")
        check_size(faces=sum(e.count for e, kind in zip(elements, kinds, strict=True) if kind == "face"))
        for element, kind in zip(elements, kinds, strict=True):
            if tables.keys() == set(kinds) - {""}:
                break
            if kind and kind not in tables:
                columns = (ply_body.read_text if is_text else ply_body.read_binary)(file, element)
                names = distinct_names(p.name for p in element.properties)
                tables[kind] = dict(zip(names, columns, strict=True))
            else:
                (ply_body.text_rows if is_text else ply_body.read_binary)(file, element)
    if "vertex" not in tables:
        raise FileError("the file holds no points")
    return header, tables["vertex"], tables.get("face", {})


def _without_prefixes(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A prefix stays only where dropping it would give two fields one name."""
    bare = [name.removeprefix(SCALAR_PREFIX) for name in columns]
    names = [own if new in ("", *AXES, *columns) else new for own, new in zip(columns, bare, strict=True)]
    return dict(zip(names, columns.values(), strict=True))


def write(cloud: Cloud, path: Path) -> None:
    """Coordinates are ``double`` unless ``float`` holds every one exactly."""
    columns = dict(zip(AXES, packing.shortest_floats(cloud.xyz).T, strict=True))
    packed, notes = _pack(with_byte_colours(cloud.fields))
    unprefixed = {*_STANDARD, *splat_fields(cloud.fields)}
    columns |= {name if name in unprefixed else SCALAR_PREFIX + name: v for name, v in packed.items()}
    tables = {"vertex": columns} | ({"face": faces} if (faces := face_columns(cloud)) else {})
    lines = ["ply", "format binary_little_endian 1.0", *cloud.header.get("ply", ())]
    if (facts := packing.facts_of(cloud)) or notes:
        text = packing.dump_notes(notes, facts)
        lines += [_NOTES + text[i : i + _NOTES_PER_LINE] for i in range(0, len(text), _NOTES_PER_LINE)]
    properties = {kind: [_property(*column) for column in table.items()] for kind, table in tables.items()}
    counts = {kind: len(next(iter(table.values()))) for kind, table in tables.items()}
    for kind in tables:
        lines += [f"element {kind} {counts[kind]}", *map(_declaration, properties[kind])]
    with path.open("wb") as file:
        file.write("\n".join([*lines, "end_header", ""]).encode())
        for kind, table in tables.items():
            for start in range(0, counts[kind], _ROWS_PER_BLOCK):
                block = [values[start : start + _ROWS_PER_BLOCK] for values in table.values()]
                file.write(ply_body.binary_rows(block, properties[kind]).data)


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
    longest = values.shape[1] if values.ndim > 1 else max(map(len, values))
    length_type = np.dtype("u1" if longest < 256 else "<u4")
    return Property(name, np.asarray(values[0]).dtype.newbyteorder("<"), length_type)


def _declaration(p: Property) -> str:
    length = "" if p.length_type is None else f"list {TYPE_NAMES[p.length_type.name]} "
    return f"property {length}{TYPE_NAMES[p.dtype.name]} {p.name}"
