"""``petiole segment``."""

from typing import Annotated, Literal

from typer import Option

from petiole.cli import options
from petiole.cli.batches import run_and_tell

Format = Annotated[
    Literal["ply", "las", "laz", "txt", "plantcloudfit"] | None,
    Option("--format", help="The format of the labelled clouds. By default the input's, or else PLY."),
]


def segment(
    inputs: options.Inputs,
    output: options.OutputFolder,
    model: options.Model = "organs",
    units: options.Units = None,
    up: options.UpAxis = None,
    format: Format = None,
    voxel: options.Voxel = None,
    metadata: options.Metadata = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Label every point, and number and measure every leaf.

    \b
    Examples:
      petiole segment plant.ply -o out
      petiole segment scans/ -o out --units mm --metadata genotypes.csv

    Writes a labelled copy of each scan, plants.csv, leaves.csv and report.html. Results of other scans
    that are already in DIR are kept, and scans that are finished there are skipped.
    """
    from petiole.batch import Segment, plan_batch

    task = Segment(options.load_model(model), units, up, format, voxel, device)
    run_and_tell(plan_batch(inputs, output, task, metadata), "Segmenting", jobs, scheduler)
