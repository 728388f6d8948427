"""``petiole evaluate``."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from petiole.cli import options
from petiole.cli.console import complain, progress, say, warn

if TYPE_CHECKING:
    from petiole.evaluation.files import Scored


def _field(help: str) -> Any:
    return Option(metavar="FIELD", help=help)


class Scoring:
    layout: options.Layout = None
    label_field: Annotated[str | None, _field("The true classes.  [default: true_class]")] = None
    instance_field: Annotated[str | None, _field("The true leaves.  [default: true_instance]")] = None
    plant_field: Annotated[str | None, _field("The true plants.  [default: true_plant]")] = None
    classes: options.Classes = None
    json: Annotated[
        Path | None, Option(metavar="FILE", dir_okay=False, help="Also save all scores here.")
    ] = None
    predicted_field: Annotated[str | None, _field("Score this field's classes, and run no model.")] = None
    predicted_instance_field: Annotated[str, _field("The leaves of --predicted-field.")] = "leaflet_id"
    predicted_classes: Annotated[
        str | None, Option(metavar="VALUE=NAME,...", help="What the values of --predicted-field mean.")
    ] = None
    up: options.UpAxis = None
    voxel: options.Voxel = None
    crop: options.Crop = None
    columns: options.Columns = None
    device: options.Device = "auto"
    jobs: options.Jobs = None


@options.taking(Scoring)
def evaluate(inputs: options.Inputs, model: options.Model = None, **given: Any) -> None:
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

        package = model if given["predicted_field"] else options.load_model(model)
        result = api.evaluate(inputs, package or "organs", on_scored=tell, warn=doubts.append, **given)
    if result.scores:
        for line in [*cloud_table(result.scores), "", *summary_lines(result.summary)]:
            say(line)
    for doubt in doubts:
        warn(doubt)
    if len(result.scores) < len(result.clouds):
        raise Exit(1)
