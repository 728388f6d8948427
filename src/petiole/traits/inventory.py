"""What a forester knows of a plot: its boundary, the least DBH that counts, and trees measured by hand."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, nan
from pathlib import Path

from petiole.core.arguments import PathLike
from petiole.core.errors import FileError, UsageError

THICKEST = 12.0  # Metres. No tree is thicker, so a larger diameter is in another unit.
LARGEST_MIN_DBH = 1.0  # Metres. A larger one was meant in centimetres.
_DBH_COLUMNS = {"dbh": 1.0, "dbh_m": 1.0, "dbh_cm": 0.01, "dbh_mm": 0.001, "dbh_in": 0.0254}
_HEIGHT_COLUMNS = {"height": 1.0, "height_m": 1.0, "height_ft": 0.3048}
_NAME_COLUMNS = ("tree", "tree_id", "id", "tag")

Boundary = PathLike | Sequence[float]
_Columns = dict[str, list[str]]


@dataclass(frozen=True)
class FieldTree:
    """A tree of a stem map: its place in the cloud's coordinates, and its sizes in metres or NaN."""

    name: str
    x: float
    y: float
    dbh: float = nan
    height: float = nan


@dataclass(frozen=True)
class Inventory:
    """The rules of a plot's inventory. Places are in the cloud's two level coordinates.

    Attributes:
        circle: The x, y and radius of a round plot.
        corners: The x and y of each corner of any other, in their order around it.
        min_dbh: In metres. Thinner trees keep their rows, but do not count in the stand.
        field_trees: A stem map to match the trees against.
    """

    circle: tuple[float, float, float] | None = None
    corners: tuple[tuple[float, float], ...] = ()
    min_dbh: float | None = None
    field_trees: tuple[FieldTree, ...] = ()

    def __post_init__(self) -> None:
        if self.min_dbh is not None and not 0 <= self.min_dbh <= LARGEST_MIN_DBH:
            raise UsageError(f"--min-dbh is in metres, from 0 to 1, such as 0.07; not {self.min_dbh:g}")
        if self.circle and not (all(map(isfinite, self.circle)) and self.circle[2] > 0):
            raise UsageError("--boundary X,Y,RADIUS needs a positive radius")
        if self.corners:
            from shapely import Polygon

            if len(self.corners) < 3 or not Polygon(self.corners).is_valid:
                raise UsageError("--boundary needs three corners or more, in their order around the plot")

    @classmethod
    def read(
        cls, boundary: Boundary | None = None, min_dbh: float | None = None, stem_map: PathLike | None = None
    ) -> "Inventory | None":
        """The inventory that the options of these names describe; None if none is given.

        Args:
            boundary: ``X,Y,RADIUS`` as text or numbers, or a table of corners with the columns x and y.
            stem_map: A table with the columns x and y, and any of ``dbh_cm`` and ``height``.
        """
        if boundary is None and min_dbh is None and stem_map is None:
            return None
        circle = None
        corners: tuple[tuple[float, float], ...] = ()
        if boundary is not None and not isinstance(boundary, str | os.PathLike):
            circle = _circle(",".join(map(str, boundary)))
        elif boundary is not None and Path(boundary).is_file():
            corners = _places(_table(boundary), boundary)
        elif boundary is not None:
            circle = _circle(str(boundary))
        return cls(circle, corners, min_dbh, () if stem_map is None else _field_trees(stem_map))


def _circle(text: str) -> tuple[float, float, float]:
    try:
        x, y, radius = map(float, text.split(","))
    except ValueError:
        raise UsageError(
            f"--boundary takes X,Y,RADIUS or a table of corners, and {text!r} is neither"
        ) from None
    return x, y, radius


def _field_trees(path: PathLike) -> tuple[FieldTree, ...]:
    table = _table(path)
    places = _places(table, path)
    diameters, heights = _metres(table, _DBH_COLUMNS, path), _metres(table, _HEIGHT_COLUMNS, path)
    if any(diameter > THICKEST for diameter in diameters):
        raise FileError(f"{path}: the diameters are not in metres; name the column dbh_cm, dbh_mm or dbh_in")
    names = next((table[name] for name in _NAME_COLUMNS if name in table), range(1, len(places) + 1))
    rows = zip(names, places, diameters, heights, strict=True)
    return tuple(FieldTree(str(name), x, y, dbh, height) for name, (x, y), dbh, height in rows)


def _table(path: PathLike) -> _Columns:
    from petiole.io.tables import read_table

    table = read_table(Path(path))
    return {title.lower(): [row[at] for row in table.rows.values()] for at, title in enumerate(table.titles)}


def _places(table: _Columns, path: PathLike) -> tuple[tuple[float, float], ...]:
    if not {"x", "y"} <= set(table):
        raise FileError(f"{path} needs the columns x and y, and has {', '.join(table)}")
    places = tuple(zip(_numbers(table, "x", path), _numbers(table, "y", path), strict=True))
    if not places or not all(isfinite(x + y) for x, y in places):
        raise FileError(f"{path} needs rows, each with an x and a y")
    return places


def _metres(table: _Columns, scales: dict[str, float], path: PathLike) -> list[float]:
    """The first of these columns that the table has, times its scale; NaN if it has none."""
    name = next((name for name in scales if name in table), None)
    if name is None:
        return [nan] * len(table["x"])
    return [value * scales[name] for value in _numbers(table, name, path)]


def _numbers(table: _Columns, name: str, path: PathLike) -> list[float]:
    try:
        return [nan if cell in ("", "NA") else float(cell.replace(",", ".")) for cell in table[name]]
    except ValueError as error:
        raise FileError(f"{path}: the column {name} must hold numbers: {error}") from error
