"""``petiole traits``."""

from typing import Annotated, Any

from typer import Option

from petiole.cli import options


class Labels:
    label_field: Annotated[
        str | None,
        Option(
            metavar="FIELD", help="The field of each point's class.  [default: plant_organ or wood_class]"
        ),
    ] = None
    instance_field: options.InstanceField = "leaflet_id"
    classes: options.Classes = None
    layout: options.Layout = None


@options.taking(Labels, options.OfScans, options.OfForests)
def traits(inputs: options.Inputs, output: options.OutputFolder, **given: Any) -> None:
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
        process_labelled(inputs, output, listener=listener, **given)
