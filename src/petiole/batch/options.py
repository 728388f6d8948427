"""The options that ``segment``, ``traits`` and ``track`` share, from plain values to a task's settings."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Literal, TypedDict, Unpack

from petiole.core.arguments import PathLike
from petiole.core.errors import FileError, ModelError, UsageError
from petiole.io import Reading
from petiole.models.package import ModelPackage
from petiole.models.registry import ModelLike, find_model
from petiole.tracking.grid import Grid
from petiole.traits.inventory import Inventory

DEFAULT_MODEL = "organs"


class CloudOptions(TypedDict, total=False):
    """Each may also be text, as it is typed on the command line.

    Attributes:
        columns: Those of x, y and z in a text file, by title or by number from 1.
        intrinsics: FX, FY, CX and CY of a depth image.
        scale: The coordinates times this are in the units that are given.
        circle: ``rim`` or ``turntable``, whose `circle_diameter` gives the scale.
        crop: X0, Y0, Z0, X1, Y1 and Z1 of a box. Points outside it are kept, as class 0.
        grid: A tray's rows and columns, as in ``"4x6"``. Plants are then numbered by position.
        mean_of: Fields whose mean is wanted for each leaf and plant.
        boundary: That of a forest plot: X, Y and RADIUS, or a table of its corners.
        min_dbh: The least DBH, in metres, of the trees that count in the stand.
        stem_map: A table of trees that were measured in the field, to match against.
        gis: Whether to write terrain and canopy height as GeoTIFF, and the plants as a GeoPackage.
    """

    columns: str | Sequence[str | int] | None
    intrinsics: str | Sequence[float] | None
    scale: float | None
    circle: Literal["rim", "turntable"] | None
    circle_diameter: float | None
    crop: str | Sequence[float] | None
    grid: str | tuple[int, int] | None
    mean_of: str | Sequence[str] | None
    boundary: PathLike | tuple[float, float, float] | None
    min_dbh: float | None
    stem_map: PathLike | None
    gis: bool


def cloud_settings(**options: Unpack[CloudOptions]) -> dict[str, Any]:
    """The keyword arguments that give a `CloudTask` these options."""
    of_reading: dict[str, Any] = {field.name: options.get(field.name) for field in fields(Reading)}
    grid, mean_of = options.get("grid"), options.get("mean_of") or ()
    if grid is not None and not isinstance(grid, str):
        grid = "x".join(map(str, grid))
    try:
        inventory = Inventory.read(options.get("boundary"), options.get("min_dbh"), options.get("stem_map"))
    except FileError as error:
        raise UsageError(str(error)) from error
    return {
        "inventory": inventory,
        "gis": options.get("gis", False),
        "reading": Reading(**of_reading),
        "grid": None if grid is None else Grid.parse(grid),
        "mean_of": (mean_of,) if isinstance(mean_of, str) else tuple(mean_of),
    }


def load_model(model: ModelLike | None) -> ModelPackage:
    """The package that the user named, or the default. One that cannot be loaded is wrong usage."""
    try:
        return find_model(DEFAULT_MODEL if model is None else model)
    except ModelError as error:
        raise UsageError(str(error)) from error
