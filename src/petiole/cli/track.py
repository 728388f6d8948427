"""``petiole track``."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from petiole.cli import options
from petiole.cli.console import complain, ending_tidily, progress, say, warn
from petiole.core.classes import parse_classes
from petiole.core.errors import UsageError

if TYPE_CHECKING:
    from petiole.batch import Job, Record
    from petiole.tracking.growth import Visit
    from petiole.tracking.running import SeriesPlan

Days = Annotated[
    str | None,
    Option("--days", metavar="DAY,...", help="The day of each scan, as in 0,2,4.5. Growth rates need them."),
]
Format = Annotated[
    Literal["ply", "las", "laz", "txt"] | None,
    Option("--format", help="The format of the tracked clouds. By default the input's, or else PLY."),
]


def track(
    inputs: options.Inputs,
    output: options.OutputFolder,
    days: Days = None,
    units: options.Units = None,
    up: options.UpAxis = None,
    format: Format = None,
    model: options.Model = "organs",
    voxel: options.Voxel = None,
    device: options.Device = "auto",
    label_field: options.LabelField = "plant_organ",
    instance_field: options.InstanceField = "leaflet_id",
    classes: options.Classes = None,
) -> None:
    """Follow each leaf of one plant from scan to scan.

    \b
    Examples:
      petiole track plant7/ -o growth7 --units mm --days 0,2,4,7
      petiole track monday.ply thursday.ply -o growth

    Files are taken in the order given, and a folder's files by name, with day2 before day10. Scans without
    labels are segmented first. Writes a copy of each scan with the field track_id, growth.csv, tracks.csv
    and growth.png, beside the tables and the report of `petiole segment`.
    """
    from petiole.tracking.running import plan_series
    from petiole.tracking.task import Track

    names = parse_classes(classes) if classes else None
    task = Track(
        options.load_model(model), units, up, format, voxel, device, label_field, instance_field, names
    )
    _run_and_tell(plan_series(inputs, output, task, None if days is None else _parse_days(days)))


def _parse_days(text: str) -> list[float]:
    try:
        return [float(day) for day in text.split(",")]
    except ValueError:
        raise UsageError(f"--days takes a number for each scan, as in 0,2,4.5, not {text!r}") from None


def _run_and_tell(plan: "SeriesPlan") -> None:
    from petiole.tracking.running import CURVES, GROWTH, TRACKS, run_series

    folder, scans = plan.batch.folder.path, len(plan.batch.jobs)
    for warning in plan.batch.warnings:
        warn(warning)
    with ending_tidily(), progress("Tracking", scans) as advance:

        def tell(job: "Job", record: "Record", visit: "Visit | None") -> None:
            if visit:
                say(f"{visit.scan}. {job.file} -> {folder / str(job.output)}: {_counts(visit)}")
            else:
                complain(f"{job.path}: {record.error}")
            advance()

        visits = run_series(plan, tell, warn)

    say(f"{len(visits)} of {scans} scans tracked.")
    if any(plant["unit"] == "file" for visit in visits for plant in visit.plants):
        say("Sizes are in the files' own units; give --units for metres.")
    if visits:
        say(f"Tables: {folder / GROWTH}, {folder / TRACKS}")
        say(f"Curves: {folder / CURVES}")
    if len(visits) < scans:
        raise typer.Exit(1)


def _counts(visit: "Visit") -> str:
    links = visit.links
    leaves = f"{len(links.new)} {'leaf' if len(links.new) == 1 else 'leaves'}"
    changes = {"new": links.new.sum(), "missing": links.lost, "doubtful": links.doubtful.sum()}
    return ", ".join([leaves, *(f"{count} {name}" for name, count in changes.items() if count)])
