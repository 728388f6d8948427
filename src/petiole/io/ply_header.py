"""The header of a PLY file."""

from codecs import BOM_UTF8
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from petiole.core.errors import FileError
from petiole.io.limits import check_size

TYPE_NAMES = {
    "int8": "char", "uint8": "uchar", "int16": "short", "uint16": "ushort",
    "int32": "int", "uint32": "uint", "float32": "float", "float64": "double",
}  # fmt: skip
# The standard has no 64-bit integers, but some programs write them.
_TYPES = {name: name for name in (*TYPE_NAMES, "int64", "uint64")} | {v: k for k, v in TYPE_NAMES.items()}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_LONGEST_LINE = 1 << 16
CR_ALONE = "its lines end in a carriage return alone; save it with Unix or Windows line ends"


@dataclass(frozen=True)
class Property:
    """A column. It holds lists if `length_type`, the type of each list's length, is set."""

    name: str
    dtype: np.dtype
    length_type: np.dtype | None = None


@dataclass(frozen=True)
class Element:
    """A table, such as the vertices or the faces."""

    name: str
    count: int
    properties: list[Property] = field(default_factory=list)


@dataclass
class Header:
    """`remarks` are the whole ``comment`` and ``obj_info`` lines."""

    format: str = ""
    elements: list[Element] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def read_header(file: BinaryIO) -> Header:
    """Parse the header, leaving the file at the first byte after it."""
    first = file.readline(_LONGEST_LINE).removeprefix(BOM_UTF8).strip().lower()
    if first.startswith(b"ply\r"):
        raise FileError(CR_ALONE)
    if first != b"ply":
        raise FileError("not a PLY file: its first line is not 'ply'")
    header = Header()
    while raw := file.readline(_LONGEST_LINE):
        line = raw.decode(errors="replace").strip()
        if line == "end_header":
            return header
        try:
            _add_line(header, line)
        except (KeyError, IndexError, ValueError) as error:
            if not raw.endswith(b"\n"):
                break
            raise FileError(f"the PLY header has a line that is not understood: {line[:60]!r}") from error
        check_size(fields=len(header.elements[-1].properties) if header.elements else 0)
    raise FileError("the file is truncated: its PLY header has no end")


def _add_line(header: Header, line: str) -> None:
    def dtype(name: str) -> np.dtype:
        return np.dtype(_TYPES[name]).newbyteorder(_BYTE_ORDERS[header.format])  # type: ignore[arg-type]

    match line.split():
        case []:
            pass
        case ["format", name, *_] if name in _BYTE_ORDERS and not header.format:
            header.format = name
        case ["comment" | "obj_info", *_]:
            header.remarks.append(line)
        case ["element", name, count] if count.isdecimal():
            header.elements.append(Element(name, int(count)))
        case ["property", "list", length, item, *name] if name and dtype(length).kind in "iu":
            header.elements[-1].properties.append(Property(" ".join(name), dtype(item), dtype(length)))
        case ["property", kind, *name] if name:
            header.elements[-1].properties.append(Property(" ".join(name), dtype(kind)))
        case _:
            raise ValueError(line)
