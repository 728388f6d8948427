"""``petiole simulate``."""

from typing import Annotated, Literal

from typer import Option

from petiole.cli import options
from petiole.cli.console import progress, say
from petiole.core.errors import UsageError


def _names(text: str) -> tuple[str, ...]:
    return tuple(sorted({name.strip().lower() for name in text.split(",")} - {""}))


def simulate(
    output: options.OutputFolder,
    count: Annotated[int, Option("-n", "--count", min=1, help="How many scans.")] = 10,
    seed: Annotated[int, Option(min=0, help="The same seed and options give the same scans.")] = 0,
    species: Annotated[str, Option(metavar="NAME,...", help="Only these, as in maize,tomato.")] = "",
    exclude: Annotated[str, Option(metavar="NAME,...", help="Species to leave out.")] = "",
    sensor: Annotated[
        str,
        Option(
            metavar="NAME,...",
            help="Of laser, photogrammetry, phone, depth and top; for scenes, the first three, "
            "mesh, blobby, field, camera and gantry.",
        ),
    ] = "",
    surroundings: Annotated[
        str,
        Option(
            metavar="NAME,...",
            help="Of none, pot, soil, tray and bench; for scenes, single, rig, pots, tray, field, bare "
            "and empty; for trees, none and terrain.",
        ),
    ] = "",
    points: Annotated[int | None, Option(help="Points in each scan. By default it varies.")] = None,
    plants: Annotated[
        int | None, Option(help="Plants in a row, or trees in a plot. By default mostly one.")
    ] = None,
    file_format: Annotated[Literal["laz", "ply"], Option("--format", help="The scans' format.")] = "laz",
    scenes: Annotated[
        bool, Option("--scenes", help="Whole scenes: trays, rows and rigs, with mature plants too.")
    ] = False,
    trees: Annotated[bool, Option("--trees", help="Trees and vines, laser-scanned from the ground.")] = False,
    foliage: Annotated[Literal["on", "off"] | None, Option(help="Trees: leaf-on or leaf-off.")] = None,
    spacing: Annotated[float | None, Option(metavar="METRES", help="Trees: thin to this spacing.")] = None,
    positions: Annotated[int | None, Option(help="Trees: scanner positions. By default 1 to 6.")] = None,
    photos: Annotated[
        bool, Option("--photos", help="Make turntable photos of each plant, not scans.")
    ] = False,
    views: Annotated[int, Option(min=3, max=360, help="With --photos: how many of each plant.")] = 32,
    photo_size: Annotated[int, Option(min=128, max=2048, help="With --photos: their long side.")] = 1024,
) -> None:
    """Make scans of simulated plants or trees, with exact labels and true sizes.

    Whatever is not chosen varies from scan to scan. Run the same command again to finish an interrupted run.
    """
    from petiole.simulation.folder import AnyChoices, simulate_folder
    from petiole.simulation.photo_sets import simulate_photo_sets
    from petiole.simulation.scans import Choices
    from petiole.simulation.species import SCENE_WEIGHTS, WEIGHTS
    from petiole.simulation.trees.forms import FORMS
    from petiole.simulation.trees.scans import TreeChoices
    from petiole.simulation.whole_scenes import SceneChoices

    wanted, unwanted, settings = _names(species), _names(exclude), _names(surroundings)
    choices: AnyChoices
    woody = set(wanted) & set(FORMS)
    if woody and set(wanted) & set(SCENE_WEIGHTS):
        raise UsageError("--species cannot mix trees with other plants: simulate each into its own folder")
    if trees or woody:
        if sensor or photos or scenes:
            option = "--sensor" if sensor else "--photos" if photos else "--scenes"
            raise UsageError(f"{option} is for plants: trees are always laser-scanned from the ground")
        choices = TreeChoices(wanted, unwanted, settings, points, plants, foliage, spacing, positions)
    elif (foliage, spacing, positions) != (None, None, None):
        raise UsageError("--foliage, --spacing and --positions are for trees: add --trees")
    elif scenes or set(wanted) & (set(SCENE_WEIGHTS) - set(WEIGHTS)):
        if photos:
            raise UsageError("--photos is for single young plants, not for scenes or mature species")
        choices = SceneChoices(wanted, unwanted, _names(sensor), settings, points, plants)
    else:
        choices = Choices(wanted, unwanted, _names(sensor), settings, points, plants)
    if photos and isinstance(choices, Choices):
        with progress("Photographing", count) as advance:
            made = simulate_photo_sets(output, count, seed, choices, views, photo_size, advance)
        say(f"Sets of photos in {output}: {made} new, {count - made} already there.")
        return
    with progress("Simulating", count) as advance:
        made = simulate_folder(output, count, seed, choices, f".{file_format}", advance)
    say(f"Scans in {output}: {made} new, {count - made} already there. True sizes: {output / 'truth'}")
