"""``petiole simulate``, as a function."""

from collections.abc import Callable, Iterable
from typing import Literal

from petiole.core.arguments import PathLike, as_path
from petiole.core.errors import UsageError
from petiole.simulation.folder import AnyChoices, simulate_folder
from petiole.simulation.photo_sets import simulate_photo_sets
from petiole.simulation.scans import Choices, check_names, check_range
from petiole.simulation.species import SCENE_WEIGHTS, WEIGHTS
from petiole.simulation.trees.forms import FORMS
from petiole.simulation.trees.scans import TreeChoices
from petiole.simulation.whole_scenes import SceneChoices

Names = str | Iterable[str]

_VIEW_LIMITS = (3, 360)
_PHOTO_SIZE_LIMITS = (128, 2048)


def simulate(
    out: PathLike,
    count: int = 10,
    *,
    seed: int = 0,
    species: Names = (),
    exclude: Names = (),
    sensor: Names = (),
    surroundings: Names = (),
    points: int | None = None,
    plants: int | None = None,
    format: Literal["laz", "ply"] = "laz",
    scenes: bool = False,
    trees: bool = False,
    foliage: Literal["on", "off"] | None = None,
    spacing: float | None = None,
    positions: int | None = None,
    photos: bool = False,
    views: int = 32,
    photo_size: int = 1024,
    advance: Callable[[], None] = lambda: None,
) -> int:
    """Fill a folder with simulated scans or photos, and their exact truth. Needs the extra ``simulate``.

    Whatever is not chosen varies from scan to scan. Calling it again finishes an interrupted run.

    Args:
        out: The folder.
        count: How many scans, or sets of photos.
        seed: The same seed and arguments give the same scans.
        species: Those to draw from, as in ``["maize", "tomato"]``.
        exclude: Species to leave out.
        sensor: Those to draw from.
        surroundings: Those to draw from.
        points: The number in each scan.
        plants: The number in a row, a scene or a plot.
        format: That of the scans.
        scenes: Make trays, rows and rigs, with mature plants too.
        trees: Make trees and vines, laser-scanned.
        foliage: Whether trees have leaves.
        spacing: Thin trees to this, in metres.
        positions: Of the scanner, among trees.
        photos: Make turntable photos of each plant, not scans.
        views: Photos of each plant.
        photo_size: Their long side, in pixels.
        advance: Called as each scan is done.

    Returns:
        How many were not there already.
    """
    if count < 1 or seed < 0:
        raise UsageError("--count must be at least 1, and --seed at least 0")
    check_names("format", [format], ("laz", "ply"))
    check_range("views", views, _VIEW_LIMITS)
    check_range("photo-size", photo_size, _PHOTO_SIZE_LIMITS)
    folder = as_path("out", out)
    wanted, unwanted, sensors, settings = map(_names, (species, exclude, sensor, surroundings))
    woody = set(wanted) & set(FORMS)
    if woody and set(wanted) & set(SCENE_WEIGHTS):
        raise UsageError("--species cannot mix trees with other plants: simulate each into its own folder")

    choices: AnyChoices
    if trees or woody:
        if photos or scenes:
            option = "--photos" if photos else "--scenes"
            raise UsageError(f"{option} is for plants: trees are always laser-scanned")
        choices = TreeChoices(
            wanted, unwanted, settings, points, plants, foliage, spacing, positions, sensors
        )
    elif (foliage, spacing, positions) != (None, None, None):
        raise UsageError("--foliage, --spacing and --positions are for trees: add --trees")
    elif scenes or set(wanted) & (set(SCENE_WEIGHTS) - set(WEIGHTS)):
        if photos:
            raise UsageError("--photos is for single young plants, not for scenes or mature species")
        choices = SceneChoices(wanted, unwanted, sensors, settings, points, plants)
    else:
        choices = Choices(wanted, unwanted, sensors, settings, points, plants)
        if photos:
            return simulate_photo_sets(folder, count, seed, choices, views, photo_size, advance)
    return simulate_folder(folder, count, seed, choices, f".{format}", advance)


def _names(given: Names) -> tuple[str, ...]:
    names = given.split(",") if isinstance(given, str) else given
    return tuple(sorted({name.strip().lower() for name in names} - {""}))
