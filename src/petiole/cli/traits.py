"""``petiole traits``."""

from typing import Annotated

from typer import Option

from petiole.cli import options

Layout = Annotated[
    str | None,
    Option("--layout", metavar="NAME", help="The labels of a public data set, as in `petiole evaluate`."),
]


def traits(
    inputs: options.Inputs,
    output: options.OutputFolder,
    label_field: options.LabelFieldIfAny = None,
    instance_field: options.InstanceField = "leaflet_id",
    classes: options.Classes = None,
    layout: Layout = None,
    units: options.Units = None,
    up: options.UpAxis = None,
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
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Measure clouds that were labelled or corrected elsewhere.

    \b
    Examples:
      petiole traits corrected/ -o out --units mm
      petiole traits plant.ply -o out --label-field organ --instance-field leaf --classes 0=stem,1=leaf

    Writes plants.csv, leaves.csv and report.html. Results of other clouds that are already in DIR are kept.
    A corrected output takes the units and the up direction of its scan, and replaces its rows.
    """
    from petiole.batch.api import process_labelled
    from petiole.cli.batches import telling

    with telling("Measuring") as listener:
        process_labelled(
            inputs,
            output,
            label_field=label_field,
            instance_field=instance_field,
            classes=classes,
            layout=layout,
            units=units,
            up=up,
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
