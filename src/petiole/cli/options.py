"""The arguments and options that several commands share, as parameter types."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from petiole.cli.console import warn

if TYPE_CHECKING:
    from petiole.models.package import ModelPackage

Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Point clouds, or folders of them.")]
OutputFolder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder for the results.")]
_MODEL = "A name from `petiole models list`, or a model's folder."
Model = Annotated[str, Option("--model", metavar="NAME|PATH", help=_MODEL)]
ModelIfAny = Annotated[
    str | None,
    Option("--model", metavar="NAME|PATH", help=f"{_MODEL}  [default: organs]"),
]
Units = Annotated[
    Literal["m", "cm", "mm", "ft"] | None,
    Option(
        "--units", help="The units of the coordinates. Without them, measurements are in the file's units."
    ),
]
UpAxis = Annotated[
    str | None,
    Option("--up", metavar="AXIS|X,Y,Z", help="What points up, as in z or --up=-y. By default it is found."),
]
Scale = Annotated[
    float | None, Option("--scale", metavar="F", help="The coordinates times F are in --units.")
]
CircleDiameter = Annotated[
    float | None,
    Option("--circle-diameter", metavar="SIZE", help="The diameter of the turntable or of the pot's rim."),
]
Circle = Annotated[
    Literal["turntable", "rim"] | None,
    Option("--circle", help="Which of the two you measured. Needed with --circle-diameter."),
]
Crop = Annotated[
    str | None,
    Option(
        "--crop",
        metavar="X0,Y0,Z0,X1,Y1,Z1",
        help="Label only this box. Points outside are kept, as class 0.",
    ),
]
Columns = Annotated[
    str | None,
    Option(
        "--columns", metavar="X,Y,Z", help="The coordinates in a text file, by title or by number from 1."
    ),
]
Intrinsics = Annotated[
    str | None, Option("--intrinsics", metavar="FX,FY,CX,CY", help="The camera of a depth image, in pixels.")
]
Grid = Annotated[
    str | None,
    Option("--grid", metavar="ROWSxCOLUMNS", help="A tray's positions, by which its plants are numbered."),
]
Boundary = Annotated[
    str | None,
    Option(
        "--boundary", metavar="X,Y,RADIUS|TABLE", help="A forest plot's circle, or its corners as x and y."
    ),
]
MinDbh = Annotated[
    float | None, Option("--min-dbh", metavar="METRES", help="Count only trees this thick in the stand.")
]
StemMap = Annotated[
    Path | None,
    Option(
        "--stem-map", metavar="TABLE", help="Trees measured in the field, to match: x, y, and dbh or height."
    ),
]
Gis = Annotated[
    bool, Option("--gis", help="Also write terrain and canopy height as GeoTIFF, and plants as a GeoPackage.")
]
MeanOf = Annotated[
    list[str] | None,
    Option(
        "--mean-of", metavar="FIELD", help="Add this field's mean for each leaf and plant. May be repeated."
    ),
]
Voxel = Annotated[
    float | None,
    Option("--voxel", metavar="SIZE", help="The granularity, in the file's units. By default it is chosen."),
]
Device = Annotated[Literal["auto", "cpu", "cuda", "mps"], Option("--device", help="Where the network runs.")]
Jobs = Annotated[
    int | None,
    Option(
        "--jobs",
        "-j",
        metavar="N",
        min=1,
        help="How many files or tiles to work on at once. By default as many as the cores and memory allow.",
    ),
]
Scheduler = Annotated[
    str | None,
    Option(
        "--scheduler", metavar="ADDRESS", help="Work on the dask cluster with this address or scheduler file."
    ),
]
_LABEL_FIELD = "The field of each point's class."
LabelField = Annotated[str, Option("--label-field", metavar="FIELD", help=_LABEL_FIELD)]
LabelFieldIfAny = Annotated[
    str | None,
    Option("--label-field", metavar="FIELD", help=f"{_LABEL_FIELD}  [default: plant_organ or wood_class]"),
]
InstanceField = Annotated[
    str, Option("--instance-field", metavar="FIELD", help="The field of each point's leaf number.")
]
Classes = Annotated[
    str | None,
    Option("--classes", metavar="VALUE=NAME,...", help="What the labels mean, as in 1=soil,2=stem,3=leaf."),
]
Metadata = Annotated[
    Path | None,
    Option(
        "--metadata", metavar="TABLE", help="Your own columns, such as genotypes, by file, folder or plant."
    ),
]


class OfScans:
    """The options of every command that measures scans into a results folder."""

    units: Units = None
    up: UpAxis = None
    scale: Scale = None
    circle: Circle = None
    circle_diameter: CircleDiameter = None
    crop: Crop = None
    columns: Columns = None
    intrinsics: Intrinsics = None
    grid: Grid = None
    mean_of: MeanOf = None
    gis: Gis = False
    metadata: Metadata = None
    jobs: Jobs = None
    scheduler: Scheduler = None


class OfForests:
    """The rules of a forest plot's inventory."""

    boundary: Boundary = None
    min_dbh: MinDbh = None
    stem_map: StemMap = None


def taking(*groups: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these groups of options, which it receives as ``**shared``."""

    def extend(command: Callable[..., None]) -> Callable[..., None]:
        own = [one for one in signature(command).parameters.values() if one.kind != Parameter.VAR_KEYWORD]
        shared = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=getattr(group, name), annotation=kind)
            for group in groups
            for name, kind in group.__annotations__.items()
        ]
        vars(command)["__signature__"] = Signature([*own, *shared])
        return command

    return extend


def load_model(model: str | None) -> "ModelPackage":
    """The package that ``--model`` names, with a warning if a folder here has that name too."""
    from petiole.batch import options
    from petiole.models.package import SPEC_FILE

    package = options.load_model(model)
    if model and package.path and Path(model, SPEC_FILE).is_file() and not package.path.samefile(model):
        warn(f"--model {model} is the one in {package.path}; for the folder here, write ./{model}")
    return package
