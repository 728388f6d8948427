"""``petiole traits``."""

from petiole.cli import options
from petiole.cli.batches import run_and_tell
from petiole.core.classes import parse_classes


def traits(
    inputs: options.Inputs,
    output: options.OutputFolder,
    label_field: options.LabelFieldIfAny = None,
    instance_field: options.InstanceField = "leaflet_id",
    classes: options.Classes = None,
    units: options.Units = None,
    up: options.UpAxis = None,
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
    """
    from petiole.batch import Traits, plan_batch

    task = Traits(label_field, instance_field, parse_classes(classes) if classes else None, units, up)
    run_and_tell(plan_batch(inputs, output, task, metadata), "Measuring", jobs, scheduler)
