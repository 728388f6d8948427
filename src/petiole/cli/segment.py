"""``petiole segment``."""

from typing import Annotated, Literal

from typer import Option

from petiole.cli import options

Format = Annotated[
    Literal["ply", "las", "laz", "txt", "plantcloudfit"] | None,
    Option("--format", help="The format of the labelled clouds. By default the input's, or else PLY."),
]


def segment(
    inputs: options.Inputs,
    output: options.OutputFolder,
    model: options.ModelIfAny = None,
    units: options.Units = None,
    up: options.UpAxis = None,
    format: Format = None,
    voxel: options.Voxel = None,
    scale: options.Scale = None,
    circle: options.Circle = None,
    circle_diameter: options.CircleDiameter = None,
    crop: options.Crop = None,
    columns: options.Columns = None,
    intrinsics: options.Intrinsics = None,
    grid: options.Grid = None,
    mean_of: options.MeanOf = None,
    boundary: options.Boundary = None,
    min_dbh: options.MinDbh = None,
    stem_map: options.StemMap = None,
    gis: options.Gis = False,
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
    from petiole.batch.api import process
    from petiole.cli.batches import telling

    with telling("Segmenting") as listener:
        process(
            inputs,
            output,
            model=None if model is None else options.load_model(model),
            units=units,
            up=up,
            format=format,
            voxel=voxel,
            device=device,
            scale=scale,
            circle=circle,
            circle_diameter=circle_diameter,
            crop=crop,
            columns=columns,
            intrinsics=intrinsics,
            grid=grid,
            mean_of=mean_of,
            boundary=boundary,
            min_dbh=min_dbh,
            stem_map=stem_map,
            gis=gis,
            metadata=metadata,
            jobs=jobs,
            scheduler=scheduler,
            listener=listener,
        )
