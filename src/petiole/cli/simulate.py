"""``petiole simulate``."""

from typing import Annotated, Any, Literal

from typer import Option

from petiole.cli import options
from petiole.cli.console import progress, say


class Choices:
    seed: Annotated[int, Option(help="The same seed and options give the same scans.")] = 0
    species: Annotated[str, Option(metavar="NAME,...", help="Only these, as in maize,tomato.")] = ""
    exclude: Annotated[str, Option(metavar="NAME,...", help="Species to leave out.")] = ""
    sensor: Annotated[
        str,
        Option(
            metavar="NAME,...",
            help="Of laser, photogrammetry, phone, depth and top; for scenes, the first three, "
            "mesh, blobby, field, camera and gantry; for trees, tripod (the default), mobile and drone.",
        ),
    ] = ""
    surroundings: Annotated[
        str,
        Option(
            metavar="NAME,...",
            help="Of none, pot, soil, tray and bench; for scenes, single, rig, pots, tray, field, bare "
            "and empty; for trees, none and terrain.",
        ),
    ] = ""
    points: Annotated[int | None, Option(help="Points in each scan. By default it varies.")] = None
    plants: Annotated[
        int | None, Option(help="Plants in a row, or trees in a plot. By default mostly one.")
    ] = None
    format: Annotated[Literal["laz", "ply"], Option(help="The scans' format.")] = "laz"
    scenes: Annotated[
        bool, Option("--scenes", help="Whole scenes: trays, rows and rigs, with mature plants too.")
    ] = False
    trees: Annotated[bool, Option("--trees", help="Trees and vines, laser-scanned.")] = False
    foliage: Annotated[Literal["on", "off"] | None, Option(help="Trees: leaf-on or leaf-off.")] = None
    spacing: Annotated[float | None, Option(metavar="METRES", help="Trees: thin to this spacing.")] = None
    positions: Annotated[int | None, Option(help="Trees: scanner positions. By default 1 to 6.")] = None
    photos: Annotated[bool, Option("--photos", help="Turntable photos of each plant, not scans.")] = False
    views: Annotated[int, Option(help="With --photos: how many of each plant.")] = 32
    photo_size: Annotated[int, Option(help="With --photos: their long side.")] = 1024


@options.taking(Choices)
def simulate(
    output: options.OutputFolder,
    count: Annotated[int, Option("-n", "--count", help="How many scans.")] = 10,
    **given: Any,
) -> None:
    """Make scans of simulated plants or trees, with exact labels and true sizes.

    Whatever is not chosen varies from scan to scan. Run the same command again to finish an interrupted run.
    """
    from petiole.simulation import api

    with progress("Photographing" if given["photos"] else "Simulating", count) as advance:
        made = api.simulate(output, count, advance=advance, **given)
    if given["photos"]:
        say(f"Sets of photos in {output}: {made} new, {count - made} already there.")
    else:
        say(f"Scans in {output}: {made} new, {count - made} already there. True sizes: {output / 'truth'}")
