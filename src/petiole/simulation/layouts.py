"""Whole scenes: plants in pots on a bench, in a tray or in field rows, with whatever stands around them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from petiole.geometry.rotations import turn_about_z
from petiole.simulation import clutter, surroundings
from petiole.simulation.herbs import GOLDEN_ANGLE
from petiole.simulation.parts import Organ, Part, Surface, between
from petiole.simulation.shapes import ripple, triangulate
from petiole.simulation.species import grow

LAYOUTS = {"single": 0.2, "rig": 0.13, "pots": 0.17, "tray": 0.09, "field": 0.15, "bare": 0.21, "empty": 0.05}
_CLUTTERED = {
    "single": 0.3,
    "rig": 1.0,
    "pots": 0.4,
    "tray": 0.3,
    "field": 0.1,
}  # The shares with surroundings.
_BLADES = 330  # In a whole scene. More would leave each too few of a scan's points.
_SOWN = 3  # Plants that are grown anew; the others are turned and scaled copies of them.
_RAISED = 0.55  # The share of the scenes with surroundings in which the floor is far below the pots.
_BUSHY = {"rig": 0.55, "single": 0.1, "pots": 0.1}  # The shares in which a plant has several shoots.
_FURNITURE_ALONE = 0.5  # Of scenes without plants. With no walls near, a chair is much like two leaves.
_WEEDS = ("seedling", "arabidopsis", "rosette", "sorghumseedling")


@dataclass(frozen=True, eq=False)
class _Stand:
    """Plants with their feet at (P, 3) `sites`, the least `gap` between two, and a usual one's size."""

    parts: list[Part]
    sites: np.ndarray
    gap: float
    width: float
    height: float

    @property
    def extent(self) -> np.ndarray:
        """(2,) the sides of the ground that they stand on."""
        return np.asarray(np.ptp(self.sites[:, :2], axis=0) + self.gap)


def lay_out(
    rng: np.random.Generator, layout: str, species: Callable[[], str], plants: int | None = None
) -> list[Part]:
    """The parts of a scene. `species` is asked for each plant that is grown."""
    if layout == "empty":
        return _without_plants(rng)
    is_lone = layout in ("single", "rig")
    count = plants or (1 if is_lone else round(between(rng, (2, 20))))
    is_bushy = rng.random() < _BUSHY.get(layout, 0)

    def plant(most_blades: int) -> list[Part]:
        parts = grow(rng, species(), most_blades)
        return _bush(rng, parts, 2 * most_blades) if is_bushy else parts

    stand = _plant(rng, plant, count, exact=bool(plants), in_rows=layout in ("field", "bare"))
    ground = _GROUNDS[layout](rng, stand)
    if rng.random() < (0.3 if is_lone else 0.08):
        ground += [clutter.support(rng, stand.height, stand.width).moved(site) for site in stand.sites]
    if ground and rng.random() < _CLUTTERED.get(layout, 0):
        ground += _surroundings(rng, stand, ground)
    return stand.parts + ground


def _plant(
    rng: np.random.Generator, plant: Callable[[int], list[Part]], count: int, exact: bool, in_rows: bool
) -> _Stand:
    """About `count` plants of mixed sizes on a grid, anywhere from far apart to deeply overlapping."""
    most_blades = round(min(_BLADES / 2, max(2 * _BLADES / count, 30)))
    sown = [plant(most_blades) for _ in range(min(count, _SOWN))]
    if not exact:
        blades = np.mean([_blades(parts) for parts in sown])
        count = min(count, max(_SOWN, int(_BLADES / (blades + 1))))
    sizes = np.array([_width_and_height(parts) for parts in sown])
    likeness = (sizes[0].max() / sizes.max(axis=1)) ** 0.8
    width, height = (sizes * likeness[:, None]).mean(axis=0)
    is_tall = height > 1.2 * width
    gap = width * between(rng, (0.2, 1.2) if is_tall and in_rows else (0.5, 1.6))
    sites = _grid(rng, count, gap, max(gap, width * between(rng, (0.6, 1.8))) if in_rows else gap)
    unevenness, parts = between(rng, (0.05, 0.45)) * (count > 1), []
    for number, site in enumerate(sites):
        factor = likeness[number % len(sown)] * np.exp(np.clip(rng.normal(0, unevenness), -1, 0.5))
        parts += _placed(rng, sown[number % len(sown)], site, factor, number + 1)
    return _Stand(parts, sites, gap, width, height)


def _blades(plant: list[Part]) -> int:
    return sum(bool(part.size) for part in plant)


def _bush(rng: np.random.Generator, shoot: list[Part], most_blades: int) -> list[Part]:
    """One plant of several such shoots, which lean out from a common foot and close into a dome."""
    count = min(int(rng.integers(3, 9)), max(2, most_blades // (_blades(shoot) + 1)))
    splay, parts = rng.uniform(0.1, 0.7), []
    for number in range(count):
        lean = Rotation.from_rotvec([splay * np.sqrt(number / count), 0, 0]).as_matrix()
        pose = turn_about_z(rng.uniform(0, 2 * np.pi)) @ lean @ turn_about_z(number * GOLDEN_ANGLE)
        factor = rng.uniform(0.7, 1)
        for part in shoot:
            compound = part.compound and part.compound * count + number
            parts.append(replace(part.scaled(factor).turned(pose), compound=compound))
    return parts


def _width_and_height(plant: list[Part]) -> tuple[float, float]:
    corners = np.concatenate([part.triangles[:, 0] for part in plant])
    height = float(corners[:, 2].max())
    return max(2 * float(np.quantile(np.hypot(*corners[:, :2].T), 0.93)), 0.15 * height), height


def _grid(rng: np.random.Generator, count: int, along: float, across: float) -> np.ndarray:
    """(count, 3) sites around the origin, a little out of line."""
    per_row = int(np.ceil(count / rng.integers(1, int(np.sqrt(count)) + 2)))
    row, column = np.divmod(np.arange(count), per_row)
    plan = np.column_stack([column * along, row * across])
    plan += rng.normal(0, along * rng.uniform(0, 0.13), plan.shape)
    return np.column_stack([plan - (plan.min(axis=0) + plan.max(axis=0)) / 2, np.zeros(count)])


def _placed(
    rng: np.random.Generator, plant: list[Part], site: np.ndarray, factor: float, number: int
) -> list[Part]:
    turn = turn_about_z(rng.uniform(0, 2 * np.pi))
    scaled = (part.scaled(factor) for part in plant)
    return [replace(part, triangles=part.triangles @ turn + site, plant=number) for part in scaled]


def _alone(rng: np.random.Generator, stand: _Stand) -> list[Part]:
    is_leafless = not any(part.size for part in stand.parts)  # Such plants are mostly cut to be scanned.
    if rng.random() < (0.7 if is_leafless else 0.3):
        return []
    kind = str(rng.choice(["pot", "soil", "tray"], p=[0.72, 0.2, 0.08]))
    return [surroundings.build(rng, kind, np.sqrt(stand.width * max(stand.width, stand.height)))]


def _small_pot(rng: np.random.Generator, stand: _Stand) -> list[Part]:
    """A pot that the plant mostly hides from above."""
    return [surroundings.build(rng, "pot", stand.width * between(rng, (0.3, 0.9)))]


def _pots(rng: np.random.Generator, stand: _Stand) -> list[Part]:
    """Pots of one make, as large as fit, mostly on a bench."""
    pot = surroundings.build(rng, "pot", stand.width)
    widest = np.ptp(pot.triangles[..., :2], axis=(0, 1)).max()
    pot = pot.scaled(min(stand.gap * rng.uniform(0.6, 0.98), 1.3 * stand.width) / widest)
    pots = [pot.moved(site) for site in stand.sites]
    if rng.random() < 0.3:
        pots.append(pot.moved(stand.sites[0] - [stand.gap, 0, 0]))  # Its plant has died.
    return pots + ([_floor(rng, stand.extent, _lowest(pots))] if rng.random() < 0.75 else [])


def _tray(rng: np.random.Generator, stand: _Stand) -> list[Part]:
    """Soil in a shallow box, perhaps divided into cells."""
    depth, rim = stand.gap * between(rng, (0.3, 1.2)), stand.gap * between(rng, (0.02, 0.15))
    walls = [clutter.box([*stand.extent, depth + rim], lid=False) - [0, 0, depth]]
    if rng.random() < 0.6:
        cell = clutter.box([0.92 * stand.gap, 0.92 * stand.gap, 2 * rim], lid=False)
        walls += [cell + site - [0, 0, rim] for site in stand.sites]
    tray = [_earth(rng, stand.extent, stand.gap), Part(np.concatenate(walls), Organ.SOIL)]
    return tray + ([_floor(rng, stand.extent, _lowest(tray))] if rng.random() < 0.4 else [])


def _field(rng: np.random.Generator, stand: _Stand) -> list[Part]:
    """Open soil, perhaps with weeds, which are plants of their own."""
    extent = stand.extent + stand.width * rng.uniform(0, 1)
    parts = [_earth(rng, extent, min(stand.width, 2 * stand.height))]
    if rng.random() < 0.35:
        weed = grow(rng, str(rng.choice(_WEEDS)), 8)
        factor = stand.width / max(_width_and_height(weed))
        for number in len(stand.sites) + 1 + np.arange(rng.integers(1, 9)):
            site = np.append(extent * rng.uniform(-0.45, 0.45, 2), 0)
            parts += _placed(rng, weed, site, factor * between(rng, (0.1, 0.35)), int(number))
    return parts


_GROUNDS: dict[str, Callable[[np.random.Generator, _Stand], list[Part]]] = {
    "single": _alone,
    "rig": _small_pot,
    "pots": _pots,
    "tray": _tray,
    "field": _field,
    "bare": lambda rng, stand: [],
}


def _earth(rng: np.random.Generator, extent: np.ndarray, size: float) -> Part:
    """A rectangle of soil at about z = 0, with swells and clods to suit plants of this size."""
    plan = np.stack(np.meshgrid(*(np.linspace(-0.5, 0.5, 110) * side for side in extent)), axis=-1)
    height = size * between(rng, (0.003, 0.025)) * ripple(rng, plan, size * between(rng, (0.5, 2)))
    height += size * between(rng, (0.001, 0.012)) * ripple(rng, plan, size * between(rng, (0.06, 0.25)), 16)
    grid = np.dstack([plan, height])
    clods = surroundings.clods(rng, grid.reshape(-1, 3), size)
    return Part(np.concatenate([triangulate(grid), clods]), Organ.SOIL)


def _lowest(parts: list[Part]) -> float:
    return float(min(part.triangles[..., 2].min() for part in parts))


def _floor(rng: np.random.Generator, extent: np.ndarray, level: float) -> Part:
    width, depth = extent + extent.min() * between(rng, (0.1, 1.2))
    folds = between(rng, (0.001, 0.008)) * (rng.random() < 0.25)
    return Part(clutter.sheet(rng, width, depth, folds) + np.array([0, 0, level]), Organ.SOIL)


def _surroundings(rng: np.random.Generator, stand: _Stand, ground: list[Part]) -> list[Part]:
    """A floor, perhaps a rig or a room, and loose things."""
    floor = _lowest(ground)
    if rng.random() < _RAISED:  # On a stand, which hides under the plants.
        floor -= max(stand.height, stand.width) * between(rng, (0.15, 1.5))
    size = max(stand.height - floor, stand.width) * between(rng, (0.7, 1.6))
    width = stand.extent.max() + stand.width + size * between(rng, (0.2, 1.5))
    parts = clutter.enclosure(rng, width, 1.5 * size, floor) if rng.random() < 0.55 else []
    parts += [_floor(rng, np.full(2, 1.5 * width), floor)] if rng.random() < 0.8 else []
    if rng.random() < 0.3:
        parts += clutter.tub(rng, stand.extent.max() + stand.width * rng.uniform(0.2, 1.5), floor)
    foliage = Surface(stand.parts).sample(rng, 1500)[0]
    return parts + clutter.scatter(
        rng, round(between(rng, (3, 40))), size, foliage, floor, min(size, 1.3 * stand.width)
    )


def _without_plants(rng: np.random.Generator) -> list[Part]:
    if rng.random() < _FURNITURE_ALONE:
        return clutter.furnishing(rng, 0.5)
    things = clutter.scatter(rng, round(between(rng, (2, 25))), 0.5, np.array([[0, 0, -1.0]]), 0.0, 0.5)
    things += clutter.furnishing(rng, 0.5) if rng.random() < 0.6 else []
    room = clutter.enclosure(rng, between(rng, (1.2, 3)), 1.2, 0.0) if rng.random() < 0.6 else []
    if rng.random() < 0.25:
        room.append(_earth(rng, np.full(2, between(rng, (0.5, 2))), 0.4))
    return things + room
