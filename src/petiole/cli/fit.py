"""``petiole fit``."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from petiole.cli import options
from petiole.cli.console import progress, say

ModelFolder = Annotated[Path, Option("-o", "--output", metavar="MODEL_DIR", help="The folder for the model.")]
Classes = Annotated[
    str, Option(metavar="VALUE=NAME,...", help="The classes to learn. Others are unlabelled.")
]


class Fitting:
    label_field: Annotated[
        str | None, Option(metavar="FIELD", help="The labels.  [default: true_class, else plant_organ]")
    ] = None
    encoder: Annotated[
        str,
        Option(
            metavar="NAME|utonia|PATH",
            help="A model (wood for trees), the released Utonia (non-commercial), or a Utonia checkpoint.",
        ),
    ] = "organs"
    search: Annotated[
        Literal["quick", "full", "none"],
        Option(help="Try a few voxel sizes, the paper's whole sweep, or only the first."),
    ] = "quick"
    fixed_scale: Annotated[
        float | None,
        Option(metavar="S", help="Use one voxel, 0.01 / S of each plant's radius, and no search."),
    ] = None
    up: options.UpAxis = None
    columns: options.Columns = None
    crop: options.Crop = None
    device: options.Device = "auto"


@options.taking(Fitting)
def fit(inputs: options.Inputs, output: ModelFolder, classes: Classes, **given: Any) -> None:
    """Learn a new species or class from one to three labelled plants.

    \b
    Examples:
      petiole fit labelled/ -o cotton --classes 2=stem,3=leaf,4=boll
      petiole fit plant.ply -o rose --classes 1=stem,2=leaf --label-field Classification
      petiole fit trees/ -o forest --classes 1=wood,2=leaf --encoder wood
      petiole segment scans/ -o out --model cotton

    The plants may be labelled only in part. Leaves, fruit and classes of your own are numbered and measured.
    Soil is found even if you label none.
    """
    from petiole.fewshot import fitting
    from petiole.io.inputs import find_inputs

    paths = [item.path for item in find_inputs(inputs, organ_folders=given["label_field"] is None)]
    with progress("Fitting", len(paths) + 1) as advance:
        package = fitting.fit(paths, classes, output, advance=advance, **given)
    learnt = ", ".join(f"{label.value}={label.name}" for label in package.spec.learnt_classes)
    say(f"Learnt {learnt} from {len(paths)} {'cloud' if len(paths) == 1 else 'clouds'}.")
    say(f"The model is in {output}. Give that folder to petiole segment or evaluate as --model.")
