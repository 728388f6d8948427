"""``petiole evaluate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from petiole.cli import options
from petiole.cli.console import complain, progress, say, warn
from petiole.core.classes import parse_classes
from petiole.core.errors import UsageError

if TYPE_CHECKING:
    from petiole.evaluation.files import Task, Truth

_MUCH_UNLABELLED = 0.05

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
    from petiole.batch import Segment, Traits
    from petiole.evaluation.files import check_scores_path, choose_truth
    from petiole.io import Reading
    from petiole.io.inputs import find_inputs

    task: Task
    reading = Reading(columns=columns, crop=crop)
    if predicted_field:
        if model != "organs" or voxel is not None:
            raise UsageError("--predicted-field runs no model, so it takes neither --model nor --voxel")
        names = parse_classes(predicted_classes) if predicted_classes else None
        # No score depends on up.
        task = Traits(predicted_field, predicted_instance_field, names, up="z", reading=reading)
    elif predicted_classes or predicted_instance_field != "leaflet_id":
        raise UsageError("to score existing labels, name their classes with --predicted-field too")
    else:
        task = Segment(options.load_model(model), up=up, voxel=voxel, device=device, reading=reading)
    true_names = parse_classes(classes) if classes else None
    truth = choose_truth(task, layout, label_field, instance_field, true_names, plant_field)
    paths = [item.path for item in find_inputs(inputs, organ_folders=not (label_field or layout))]
    if json:
        check_scores_path(json)
    _score_and_tell(paths, task, truth, jobs, json)


def _score_and_tell(
    paths: list[Path], task: "Task", truth: "Truth", jobs: int | None, json: Path | None
) -> None:
    from petiole.evaluation.files import score_files, summarise_files, write_scores
    from petiole.evaluation.text import cloud_table, summary_lines

    done = {}
    with progress("Evaluating", len(paths)) as advance:
        for file in score_files(paths, task, truth, jobs):
            done[file.path] = file
            if file.error:
                complain(f"{file.path}: {file.error}")
            advance()
    files = [done[path] for path in paths]
    summary = summarise_files(files)
    if scored := {str(file.path): file.scores for file in files if file.scores}:
        for line in [*cloud_table(scored), "", *summary_lines(summary)]:
            say(line)
    for name in dict.fromkeys(name for scores in scored.values() for name in scores.unknown_classes):
        warn(f"the true class {name!r} scores 0, as the predicted labels have no such class; see --classes")
    if gaps := [file for file, scores in scored.items() if scores.unlabelled_share > _MUCH_UNLABELLED]:
        warn(
            f"in {len(gaps)} of {len(scored)} clouds, such as {gaps[0]}, over {_MUCH_UNLABELLED:.0%} of the "
            f"points are not scored, as their {truth.layout.label_field} has no name; see --classes"
        )
    if json:
        write_scores(files, task, truth, json)
    if len(scored) < len(files):
        raise Exit(1)
