"""Plant ids that last through a series: each plant is known by where it stands."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from petiole.tracking.assignment import assign, near_pairs
from petiole.tracking.grid import Grid
from petiole.tracking.places import Stand

REACH = 0.6  # In spacings between plants, the farthest that a pot may shift within its tray.
CANDIDATES = 4  # Earlier places that each plant is compared with: those around it.
SIZE_COST = 0.2  # At most, for a change in size, against a reward of 1 for a plant that has not moved.
MOVING_COST = 2.5  # In plants, for a move of the whole tray; a shift by one pot fits nearly as well.
MOVING_COST_PER_PLANT = 0.05  # In a large tray, chance alone gains more from a move.
TURNS = np.radians([-24, -12, 12, 24])  # A tray that is set down by hand.
ROUNDS = 4  # Of linking and aligning, from each first guess.


def lasting_plant_ids(stands: Sequence[Stand], grid: Grid | None = None) -> list[dict[int, int]]:
    """For each scan of a series, the lasting id of each of its plants.

    With a `grid`, each scan has been numbered on that by itself, provisionally.
    """
    if grid:
        return _on_grid(stands, grid)
    if _is_one_plant(stands):
        plant = next((int(stand.ids[stand.radii.argmax()]) for stand in stands if len(stand.ids)), 0)
        return [dict.fromkeys(stand.ids.tolist(), plant) for stand in stands]
    return _by_position(stands)[0]


def _is_one_plant(stands: Sequence[Stand]) -> bool:
    """Whether most scans show one plant, and the others only pieces within its reach."""
    parted = [stand for stand in stands if len(stand.ids) > 1]
    for stand in parted:
        largest = stand.radii.argmax()
        distances = np.linalg.norm(stand.feet - stand.feet[largest], axis=1)
        if (distances > 2 * stand.radii[largest]).any():
            return False
    return 2 * len(parted) <= len(stands)


def _by_position(stands: Sequence[Stand]) -> tuple[list[dict[int, int]], Stand]:
    """The ids, and every plant that was ever seen, where it would stand in the last scan."""
    ids, places, radii = np.zeros(0, int), np.zeros(0, complex), np.zeros(0)
    numberings = []
    for stand in stands:
        feet = _as_complex(stand.feet)
        sources, places = _register(places, radii, feet, stand.radii)
        old, is_new = sources[sources >= 0], sources < 0
        places[old] = (places[old] + feet[~is_new]) / 2  # A pot that was shifted may well be put back.
        radii[old] = stand.radii[~is_new]
        sources[is_new] = len(ids) + np.arange(is_new.sum())
        ids = np.append(ids, _unused(stand.ids[is_new], ids))
        places, radii = np.append(places, feet[is_new]), np.append(radii, stand.radii[is_new])
        numberings.append(dict(zip(stand.ids.tolist(), ids[sources].tolist(), strict=True)))
    return numberings, Stand(ids, _as_points(places), radii, np.zeros((0, 2)))


def _unused(wanted: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Newcomers keep the ids that they have, unless those are in use."""
    is_taken = np.isin(wanted, used)
    highest = np.append(used, wanted[~is_taken]).max(initial=0)
    return np.where(is_taken, highest + np.cumsum(is_taken), wanted)


def _on_grid(stands: Sequence[Stand], grid: Grid) -> list[dict[int, int]]:
    """A scan that does not show which of its outer lines are empty is laid over the nearest one that does."""
    loose = replace(grid, provisional=True)
    numberings = [dict(zip(stand.ids.tolist(), stand.ids.tolist(), strict=True)) for stand in stands]
    filled = [index for index, stand in enumerate(stands) if len(stand.ids)]
    unsettled = [i for i in filled if not grid.is_spanned(stands[i].ids) and not loose.fit(stands[i]).settled]
    if filled and unsettled == filled:
        numberings, everyone = _by_position(stands)
        positions = grid.ids(
            everyone, replace(grid, provisional=False).fit(everyone).positions(everyone.feet)
        )
        return [{own: positions[lasting] for own, lasting in numbering.items()} for numbering in numberings]
    for index in unsettled:
        nearest = min(set(filled) - set(unsettled), key=lambda other: abs(other - index))
        stand, centres = stands[index], _as_complex(loose.fit(stands[nearest]).centres())
        sources, _ = _register(
            centres, np.ones(len(centres)), _as_complex(stand.feet), np.ones(len(stand.ids))
        )
        numberings[index] = grid.ids(stand, sources + 1)
    return numberings


def _register(
    places: np.ndarray, radii: np.ndarray, feet: np.ndarray, new_radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(P,) the row of each foot's place, or -1; and the (K,) complex places, moved as the tray was."""
    if not len(places) or not len(feet):
        return np.full(len(feet), -1), places
    spacing = _spacing(places if len(places) >= len(feet) else feet)
    growth = np.median(new_radii) / (np.median(radii) or 1)
    readings = []
    for moved in _first_guesses(places, feet):
        for _ in range(ROUNDS):
            old, new = near_pairs(_as_points(moved), _as_points(feet), CANDIDATES)
            expected = growth * radii[old]
            unlike = np.abs(new_radii[new] - expected) / np.maximum(new_radii[new] + expected, 1e-300)
            costs = np.abs((feet[new] - moved[old]) / (REACH * spacing)) ** 2 - 1 + SIZE_COST * unlike
            sources = assign(old, new, costs, len(feet))
            shift = min(np.abs(moved - places).mean() / (REACH * spacing), 1) ** 2
            cost = costs[sources[new] == old].sum() + shift * (
                MOVING_COST + MOVING_COST_PER_PLANT * len(feet)
            )
            readings.append((cost, sources, moved))
            moved = _aligned(moved, moved[sources[sources >= 0]], feet[sources >= 0])
    _, sources, moved = min(readings, key=lambda reading: (not (reading[1] >= 0).any(), reading[0]))
    return sources, moved


def _first_guesses(places: np.ndarray, feet: np.ndarray) -> Iterator[np.ndarray]:
    """The places as they were, with each corner on that of the feet, and turned about their middle."""
    yield places
    for along, across in product((np.min, np.max), repeat=2):
        yield places + along(feet.real) - along(places.real) + 1j * (across(feet.imag) - across(places.imag))
    for turn in (0, *TURNS):
        yield (places - places.mean()) * np.exp(1j * turn) + feet.mean()


def _aligned(places: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The places, under the turn and shift that best take the sources to the targets."""
    if not len(sources):
        return places
    turn = np.angle(np.vdot(sources - sources.mean(), targets - targets.mean()))
    return np.asarray((places - sources.mean()) * np.exp(1j * turn) + targets.mean())


def _spacing(places: np.ndarray) -> float:
    """The usual distance between neighbours; infinite for a plant that stands alone."""
    points = _as_points(places)
    return float(np.quantile(KDTree(points).query(points, k=2)[0][:, 1], 0.6, method="higher")) or np.inf


def _as_complex(points: np.ndarray) -> np.ndarray:
    return np.asarray(points[:, 0] + 1j * points[:, 1])


def _as_points(places: np.ndarray) -> np.ndarray:
    return np.stack([places.real, places.imag], axis=1)
