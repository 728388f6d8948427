"""``petiole evaluate``."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from petiole.cli import options
from petiole.cli.console import complain, progress, say, warn

if TYPE_CHECKING:
    from petiole.evaluation.files import Scored

Preset = Annotated[
    str | None, Option("--layout", metavar="PRESET", help="A public data set's labels, as in pheno4d-tomato.")
]
TrueField = Annotated[str | None, Option(metavar="FIELD", help="The true classes.  [default: true_class]")]
TrueLeaves = Annotated[str | None, Option(metavar="FIELD", help="The true leaves.  [default: true_instance]")]
TruePlants = Annotated[str | None, Option(metavar="FIELD", help="The true plants.  [default: true_plant]")]
PredictedField = Annotated[
    str | None, Option(metavar="FIELD", help="Score the classes in this field, and run no model.")
]
PredictedLeaves = Annotated[str, Option(metavar="FIELD", help="The leaves that go with --predicted-field.")]
PredictedClasses = Annotated[
    str | None, Option(metavar="VALUE=NAME,...", help="What the values of --predicted-field mean.")
]
JsonFile = Annotated[Path | None, Option(metavar="FILE", dir_okay=False, help="Also save all scores here.")]


def evaluate(
    inputs: options.Inputs,
    model: options.Model = "organs",
    layout: Preset = None,
    label_field: TrueField = None,
    instance_field: TrueLeaves = None,
    plant_field: TruePlants = None,
    classes: options.Classes = None,
    json: JsonFile = None,
    predicted_field: PredictedField = None,
    predicted_instance_field: PredictedLeaves = "leaflet_id",
    predicted_classes: PredictedClasses = None,
    up: options.UpAxis = None,
    voxel: options.Voxel = None,
    crop: options.Crop = None,
    columns: options.Columns = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
) -> None:
    """Score a model, or existing labels, against true labels.

    \b
    Examples:
      petiole evaluate labelled/ --json scores.json
      petiole evaluate plant.ply --label-field organ --classes 0=stem,1=leaf --model my-model
      petiole evaluate trees/ --model wood
      petiole evaluate out/ --predicted-field plant_organ
    """
    from petiole.evaluation import api
    from petiole.evaluation.text import cloud_table, summary_lines

    doubts: list[str] = []
    with ExitStack() as shown:

        @cache
        def bar(total: int) -> Callable[[], None]:
            return shown.enter_context(progress("Evaluating", total))

        def tell(file: "Scored", total: int) -> None:
            if file.error:
                complain(f"{file.path}: {file.error}")
            bar(total)()

        result = api.evaluate(
            inputs,
            model if predicted_field else options.load_model(model),
            layout=layout,
            label_field=label_field,
            instance_field=instance_field,
            plant_field=plant_field,
            classes=classes,
            json=json,
            predicted_field=predicted_field,
            predicted_instance_field=predicted_instance_field,
            predicted_classes=predicted_classes,
            up=up,
            voxel=voxel,
            crop=crop,
            columns=columns,
            device=device,
            jobs=jobs,
            on_scored=tell,
            warn=doubts.append,
        )
    if result.scores:
        for line in [*cloud_table(result.scores), "", *summary_lines(result.summary)]:
            say(line)
    for doubt in doubts:
        warn(doubt)
    if len(result.scores) < len(result.clouds):
        raise Exit(1)
