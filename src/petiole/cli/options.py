"""The arguments and options that several commands share, as parameter types."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from petiole.cli.console import warn
from petiole.core.errors import ModelError, UsageError

if TYPE_CHECKING:
    from petiole.models.package import ModelPackage

Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Point clouds, or folders of them.")]
OutputFolder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder for the results.")]
Model = Annotated[
    str,
    Option("--model", metavar="NAME|PATH", help="A name from `petiole models list`, or a model's folder."),
]
Units = Annotated[
    Literal["m", "cm", "mm", "ft"] | None,
    Option(
        "--units", help="The units of the coordinates. Without them, measurements are in the file's units."
    ),
]
UpAxis = Annotated[
    Literal["z", "-z", "y", "-y", "x", "-x"] | None,
    Option("--up", help="The axis that points up. By default it is found from the plant."),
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
    Option("--metadata", metavar="CSV", help="Your own table, such as genotypes, to join on the file name."),
]


def load_model(model: str) -> "ModelPackage":
    """The package that ``--model`` names. One that cannot be loaded is wrong usage."""
    from petiole.models.package import SPEC_FILE
    from petiole.models.registry import find_model

    try:
        package = find_model(model)
    except ModelError as error:
        raise UsageError(str(error)) from error
    if package.path and Path(model, SPEC_FILE).is_file() and not package.path.samefile(model):
        warn(f"--model {model} is the one in {package.path}; for the folder here, write ./{model}")
    return package
