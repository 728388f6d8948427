"""``petiole segment``."""

from typing import Annotated, Any, Literal

from typer import Option

from petiole.cli import options


class Labelling:
    format: Annotated[
        Literal["ply", "las", "laz", "txt", "plantcloudfit"] | None,
        Option(help="The format of the labelled clouds. By default the input's, or else PLY."),
    ] = None
    voxel: options.Voxel = None
    device: options.Device = "auto"


@options.taking(Labelling, options.OfScans, options.OfForests)
def segment(
    inputs: options.Inputs, output: options.OutputFolder, model: options.Model = None, **given: Any
) -> None:
    """Label every point, and number and measure every leaf.

    \b
    Examples:
      petiole segment plant.ply -o out
      petiole segment scans/ -o out --units mm --metadata genotypes.csv

    Writes a labelled copy of each scan, plants.csv, leaves.csv and report.html. Results of other scans
    that are already in DIR are kept, and scans that are finished there are skipped.
    """
    from petiole.batch.api import process
    from petiole.cli.batches import telling

    with telling("Segmenting") as listener:
        process(inputs, output, model=options.load_model(model), listener=listener, **given)
