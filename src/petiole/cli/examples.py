"""``petiole examples``."""

from pathlib import Path

from petiole.cli import options
from petiole.cli.console import say


def examples(output: options.OutputFolder = Path("examples")) -> None:
    """Write the simulated scans that the manual's walks use. Files that are there already stay."""
    from petiole.simulation.examples import write_examples

    say(f"The examples are in {write_examples(output)}")
    say(f"Try: petiole segment {output / 'plants'} -o out --units m")
