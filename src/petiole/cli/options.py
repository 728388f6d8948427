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
Model = Annotated[
    str | None,
    Option(metavar="NAME|PATH", help="A name from `petiole models list`, or a folder.  [default: organs]"),
]
UpAxis = Annotated[
    str | None,
    Option(metavar="AXIS|X,Y,Z", help="What points up, as in z or --up=-y. By default it is found."),
]
CircleDiameter = Annotated[
    float | None, Option(metavar="SIZE", help="The diameter of the turntable or of the pot's rim.")
]
Circle = Annotated[
    Literal["turntable", "rim"] | None,
    Option(help="Which of the two you measured. Needed with --circle-diameter."),
]
Crop = Annotated[
    str | None,
    Option(metavar="X0,Y0,Z0,X1,Y1,Z1", help="Label only this box. Points outside are kept, as class 0."),
]
Columns = Annotated[
    str | None, Option(metavar="X,Y,Z", help="The coordinates in a text file, by title or by number from 1.")
]
Voxel = Annotated[
    float | None, Option(metavar="SIZE", help="The resolution, in the file's units. By default it is chosen.")
]
Device = Annotated[Literal["auto", "cpu", "cuda", "mps"], Option(help="Where the network runs.")]
_JOBS = "How many files or tiles to work on at once. By default as many as the cores and memory allow."
Jobs = Annotated[int | None, Option("--jobs", "-j", metavar="N", min=1, help=_JOBS)]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on the dask cluster with this address or scheduler file."),
]
InstanceField = Annotated[str, Option(metavar="FIELD", help="The field of each point's leaf number.")]
Classes = Annotated[
    str | None, Option(metavar="VALUE=NAME,...", help="What the labels mean, as in 1=soil,2=stem,3=leaf.")
]
Layout = Annotated[
    str | None, Option(metavar="NAME", help="A public data set's labels, as in pheno4d-tomato.")
]
Metadata = Annotated[
    Path | None,
    Option(metavar="TABLE", help="Your own columns, such as genotypes, by file, folder or plant."),
]


class OfScans:
    """The options of every command that measures scans into a results folder."""

    units: Annotated[
        Literal["m", "cm", "mm", "ft"] | None,
        Option(help="The units of the coordinates. Without them, measurements are in the file's units."),
    ] = None
    up: UpAxis = None
    scale: Annotated[float | None, Option(metavar="F", help="The coordinates times F are in --units.")] = None
    circle: Circle = None
    circle_diameter: CircleDiameter = None
    crop: Crop = None
    columns: Columns = None
    intrinsics: Annotated[
        str | None, Option(metavar="FX,FY,CX,CY", help="The camera of a depth image, in pixels.")
    ] = None
    grid: Annotated[
        str | None,
        Option(metavar="ROWSxCOLUMNS", help="A tray's positions, by which its plants are numbered."),
    ] = None
    mean_of: Annotated[
        list[str] | None,
        Option(metavar="FIELD", help="Add this field's mean for each leaf and plant. May be repeated."),
    ] = None
    gis: Annotated[
        bool, Option("--gis", help="Also write terrain and canopy as GeoTIFF, and plants as a GeoPackage.")
    ] = False
    metadata: Metadata = None
    jobs: Jobs = None
    scheduler: Scheduler = None


class OfForests:
    """The rules of a forest plot's inventory."""

    boundary: Annotated[
        str | None,
        Option(metavar="X,Y,RADIUS|TABLE", help="A forest plot's circle, or its corners as x and y."),
    ] = None
    min_dbh: Annotated[
        float | None, Option(metavar="METRES", help="Count only trees this thick in the stand.")
    ] = None
    stem_map: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Trees measured in the field, to match: x, y, and dbh or height."),
    ] = None


def taking(*groups: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these groups of options, which it receives as keywords and passes on."""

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


def load_model(model: str | None) -> "ModelPackage | None":
    """The package that ``--model`` names, with a warning if a folder here has that name too."""
    if model is None:
        return None
    from petiole.batch import options
    from petiole.models.package import SPEC_FILE

    package = options.load_model(model)
    if package.path and Path(model, SPEC_FILE).is_file() and not package.path.samefile(model):
        warn(f"--model {model} is the one in {package.path}; for the folder here, write ./{model}")
    return package
