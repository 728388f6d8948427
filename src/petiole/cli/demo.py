"""``petiole demo``."""

from pathlib import Path

from petiole.cli import options
from petiole.cli.console import say


def demo(output: options.OutputFolder = Path("demo")) -> None:
    """Segment and measure a simulated plant. Needs no data and no network."""
    from petiole.batch.api import process
    from petiole.batch.folder import ResultsFolder
    from petiole.cli.batches import telling
    from petiole.io import write
    from petiole.simulation import simple_plant

    folder = ResultsFolder(output)
    folder.create()
    scan = folder.store / "demo_plant.ply"
    write(simple_plant(), scan)
    try:
        with telling("Segmenting") as listener:
            process(scan, output, units="m", up="z", listener=listener)
    finally:
        scan.unlink()
    say("")
    say(f"Open the report in a browser: {(output / 'report.html').absolute().as_uri()}")
    say("Then try your own scans: petiole segment SCAN_OR_FOLDER -o out")
