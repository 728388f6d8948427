"""``petiole track``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from petiole.cli import options
from petiole.cli.console import say

if TYPE_CHECKING:
    from petiole.tracking.growth import Growth


class Tracking:
    group_by: Annotated[
        str | None,
        Option(metavar="COLUMN,...", help="The columns of the metadata whose groups are compared."),
    ] = None
    days: Annotated[
        str | None,
        Option(metavar="DAY,...", help="The days or dates of a series, if no table or name has them."),
    ] = None
    format: Annotated[
        Literal["ply", "las", "laz", "txt"] | None,
        Option(help="The format of the tracked clouds. By default the input's, or else PLY."),
    ] = None
    voxel: options.Voxel = None
    label_field: Annotated[str, Option(metavar="FIELD", help="The field of the classes.")] = "plant_organ"
    instance_field: options.InstanceField = "leaflet_id"
    classes: options.Classes = None
    device: options.Device = "auto"


@options.taking(Tracking, options.OfScans)
def track(
    inputs: options.Inputs, output: options.OutputFolder, model: options.Model = None, **given: Any
) -> None:
    """Follow every plant and leaf of an experiment from scan to scan.

    \b
    Examples:
      petiole track scans/ -o out --units mm --metadata design.csv --group-by treatment
      petiole track tray/ -o out --grid 4x6
      petiole track monday.ply thursday.ply -o out --days 0,3

    Plants and times come from the table's columns plant and day or date, or from names such as A_day4 and
    A/2026-01-26. Writes a copy of each scan with the field track_id, growth.csv, summary.csv and figures,
    beside the tables and the report of `petiole segment`. To correct a link, edit track_id and run it again.
    """
    from petiole.batch.series import api
    from petiole.cli.batches import telling

    with telling("Tracking") as listener:
        growth = api.track(inputs, options.load_model(model), out=output, listener=listener, **given)
        if len(growth.plants):
            _tell(growth, output)


def _tell(growth: "Growth", folder: Path) -> None:
    from petiole.batch.series.running import TABLES
    from petiole.tracking.figures import FIGURES

    for (name,), rows in growth.plants.partition_by("plant", as_dict=True).items():
        scans, days = rows["scan"].n_unique(), rows["day"].drop_nulls()
        plants, leaves = len(growth.rates.filter(plant=name)), len(growth.tracks.filter(plant=name))
        doubtful = growth.leaves.filter(plant=name)["doubtful"].sum()
        span = f" from day {days[0]:g} to {days[-1]:g}" if len(days) else ""
        tray = f", {plants} plants" if plants > 1 else ""
        doubts = f"; doubtful links: {doubtful}" if doubtful else ""
        say(f"{name}: {scans} scans{span}{tray}, {leaves} leaves followed{doubts}")
    if growth.time != "day":
        say("The days are not known, so there are no growth rates; give --days or a table.")
    say("Growth: " + ", ".join(str(folder / name) for name in TABLES))
    say(f"Figures: {folder / FIGURES}")
