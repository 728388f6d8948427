"""``petiole demo``."""

from pathlib import Path

from petiole.cli import options
from petiole.cli.batches import run_and_tell
from petiole.cli.console import say


def demo(output: options.OutputFolder = Path("demo")) -> None:
    """Segment and measure a simulated plant. Needs no data and no network."""
    from petiole.batch import Segment, plan_batch
    from petiole.batch.folder import ResultsFolder
    from petiole.io import write
    from petiole.simulation import simple_plant

    task, folder = Segment(options.load_model("organs"), units="m", up="z"), ResultsFolder(output)
    folder.create()
    scan = folder.store / "demo_plant.ply"
    write(simple_plant(), scan)
    try:
        run_and_tell(plan_batch([scan], output, task), "Segmenting")
    finally:
        scan.unlink()
    say("")
    say(f"Open the report in a browser: {(output / 'report.html').absolute().as_uri()}")
    say("Then try your own scans: petiole segment SCAN_OR_FOLDER -o out")
