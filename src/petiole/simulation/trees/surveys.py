"""A laser scanner: what it sees of a stand from tripods, on a walk or from a drone, and how it errs."""

from dataclasses import dataclass

import numpy as np

from petiole.simulation.parts import Organ, Span, Surface, between
from petiole.simulation.shapes import heading, ripple, unit
from petiole.simulation.trees.stands import Stand

_BATCH = 500_000
_PILOT = 4_000
_PILOT_STEP = 0.01  # Radians.
_TRIPOD = 1.6
_CLEARANCE = 0.002
_PULSE = 0.6


@dataclass(frozen=True)
class Platform:
    """What carries a scanner, and the ranges of its errors in metres.

    Attributes:
        noise: Along the beam.
        drift: How badly its positions are aligned, around trees of 25 m.
        beam: Its width where it meets the trees.
        positions: How many stand in for its path; None for a few tripods.
        altitude: Over the ground, in heights of the stand; None for that of a person.
    """

    noise: Span
    drift: Span
    beam: float
    positions: int | None = None
    altitude: Span | None = None


PLATFORMS = {
    "tripod": Platform(noise=(0.0015, 0.008), drift=(0.001, 0.008), beam=0.006),
    "mobile": Platform(noise=(0.008, 0.03), drift=(0.004, 0.02), beam=0.025, positions=12),
    "drone": Platform(noise=(0.01, 0.04), drift=(0.01, 0.04), beam=0.06, positions=9, altitude=(1.5, 3.0)),
}


@dataclass(frozen=True, eq=False)
class Returns:
    """(N, 3) points, with the (N,) triangle that each lies on and the (N,) position that saw it."""

    xyz: np.ndarray
    faces: np.ndarray
    views: np.ndarray

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, rows: np.ndarray) -> "Returns":
        return Returns(self.xyz[rows], self.faces[rows], self.views[rows])

    @classmethod
    def joined(cls, batches: "list[Returns]") -> "Returns":
        columns = zip(*((batch.xyz, batch.faces, batch.views) for batch in batches), strict=True)
        return cls(*(np.concatenate(column) for column in columns))


class Survey:
    """One stand, scanned from several positions.

    Args:
        falloff: Points thin out as the range to this power: 2 in a raw scan, less in an evened one.

    Attributes:
        organs: (T,) of the surface's triangles.
        seen_area: About how much surface the positions see between them.
    """

    def __init__(
        self, rng: np.random.Generator, stand: Stand, positions: int, falloff: float, sensor: str = "tripod"
    ) -> None:
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        self.rng, self.surface, self.scene = rng, Surface(stand.parts), EmbreeScene()
        TriangleMesh(self.scene, self.surface.triangles)
        self.organs = np.array([part.organ for part in stand.parts], np.uint8)[self.surface.owner]
        self.stand, self.height = stand, max(tree.height for tree in stand.trees)
        self.grounded = bool((self.organs == Organ.SOIL).any())
        self.platform = PLATFORMS[sensor]
        altitude = self.platform.altitude
        self.positions = self._flight(positions, altitude) if altitude else self._positions(positions)

        shade = rng.uniform(0, 1.3) if len(stand.trees) == 1 else 0.0
        self.weights = [self._weights(position, falloff, shade) for position in self.positions]
        pilots = [self._visible(view, _PILOT) for view in range(positions)]
        self.rates = np.array([len(pilot) for pilot in pilots]) / _PILOT
        self.totals = np.array([self.surface.areas @ weights for weights in self.weights], float)
        areas = [(1 / self.weights[view][pilot.faces]).sum() for view, pilot in enumerate(pilots)]
        self.seen_area = float(np.mean(areas * self.totals) / _PILOT * np.sqrt(positions))

    def _weights(self, position: np.ndarray, falloff: float, shade: float) -> np.ndarray:
        """(T,) how densely a position would cover each triangle, if nothing stood between them."""
        corners = self.surface.triangles[:, 0]
        sight = position - corners
        ranges = np.sqrt(np.einsum("tx,tx->t", sight, sight)).clip(0.1 * self.height)
        facing = np.abs(np.einsum("tx,tx->t", sight, self.surface.normals)) / ranges
        weights = (facing + 0.05) * ranges**-falloff
        if shade:  # The neighbours of a tree that was cut from its forest still cast their shadows on it.
            shadows = ripple(self.rng, sight / ranges[:, None], 0.25) - corners[:, 2] / self.height
            weights *= (1 + shade * (shadows + 0.4)).clip(0.03, 1)
        return weights

    def _positions(self, count: int) -> np.ndarray:
        """(count, 3): round a single tree, or among those of a plot."""
        rng, stand = self.rng, self.stand
        azimuths = (
            rng.uniform(0, 2 * np.pi) + 2 * np.pi * (np.arange(count) + 0.6 * rng.random(count)) / count
        )
        if len(stand.trees) == 1:
            reaches = 1.5 + self.height * rng.uniform(0.25, 0.6) * rng.uniform(0.6, 1.4, (count, 8))
        else:
            reaches = stand.half_width * rng.uniform(0.1, 1.3, (count, 8))
        tried = reaches[..., None] * heading(azimuths, 0.0)[:, None, :2]
        room = np.linalg.norm(tried[:, :, None] - stand.feet[:, :2], axis=3).min(axis=2)
        places = tried[np.arange(count), room.clip(max=2).argmax(axis=1)]
        edge = places.clip(-stand.half_width, stand.half_width)
        # Past the edge, the ground keeps the plot's mean slope.
        slope = (stand.terrain(edge) - stand.terrain(-edge)) / 2
        beyond = np.linalg.norm(places, axis=1) / np.linalg.norm(edge, axis=1) - 1
        return np.column_stack([places, stand.terrain(edge) + slope * beyond + _TRIPOD]).astype(np.float32)

    def _flight(self, count: int, altitude: Span) -> np.ndarray:
        """(count, 3) over the canopy, from where the stand is seen at up to about 45° from the vertical."""
        height = self.height * self.rng.uniform(*altitude)
        places = self.rng.uniform(-0.7, 0.7, (count, 2)) * height
        level = np.full(count, self.stand.terrain.values.max() + height)
        return np.column_stack([places, level]).astype(np.float32)

    def _visible(self, view: int, tries: int) -> Returns:
        xyz, faces = self.surface.sample(self.rng, tries, self.weights[view].astype(float))
        xyz = xyz.astype(np.float32)
        sight = self.positions[view] - xyz
        ranges = np.linalg.norm(sight, axis=1)
        sight /= ranges[:, None]
        seen = self.scene.run(xyz + _CLEARANCE * sight, sight, dists=ranges, query="OCCLUDED") == -1
        if self.grounded:
            seen &= np.abs(xyz[:, :2]).max(axis=1) <= self.stand.half_width
        seen &= (self.organs[faces] == Organ.SOIL) | self._above_ground(xyz)
        return Returns(xyz[seen], faces[seen], np.full(seen.sum(), view, np.uint8))

    def _above_ground(self, xyz: np.ndarray) -> np.ndarray:
        above = xyz[:, 2] > self.stand.terrain.values.max()
        low = xyz[~above]
        edge = self.stand.half_width
        above[~above] = low[:, 2] > self.stand.terrain(low[:, :2].clip(-edge, edge))
        return above

    def returns(self, count: int) -> Returns:
        """``count`` points that a position sees, in random order and without error."""
        batches, yields = [], self.rates * self.totals
        for view, wanted in enumerate(self.rng.multinomial(count, yields / yields.sum())):
            rate, found = self.rates[view], 0
            while found < wanted:
                batch = self._visible(view, min(_BATCH, int(1.1 * (wanted - found) / rate) + 100))
                batches.append(batch[self.rng.permutation(len(batch))[: wanted - found]])
                found += len(batches[-1])
        return Returns.joined(batches)[self.rng.permutation(count)]

    def swept(self, count: int) -> Returns:
        """``count`` points of a lone tree in the rows and columns of a tripod's beams, without error."""
        step = _PILOT_STEP * np.sqrt(max(len(self._raster(_PILOT_STEP)), 1) / count)
        while len(returns := self._raster(step)) < count:
            step *= 0.98 * np.sqrt(max(len(returns), 1) / count)
        return returns[self.rng.permutation(len(returns))[:count]]

    def _raster(self, step: float) -> Returns:
        """What the beams meet that leave each position `step` radians apart."""
        corners, batches = self.surface.triangles[::10, 0], []
        for view, position in enumerate(self.positions):
            x, y, z = unit(corners - position).T
            ahead = np.arctan2(-position[1], -position[0])
            aside = np.angle((x + 1j * y) * np.exp(-1j * ahead))
            azimuths = ahead + np.arange(aside.min(), aside.max(), step)
            elevations = np.arange(np.arcsin(z.min()), np.arcsin(z.max()), step)
            beams = heading(*np.meshgrid(azimuths, elevations)).reshape(-1, 3).astype(np.float32)
            met = self.scene.run(np.tile(position, (len(beams), 1)), beams, output=1)
            rows = np.flatnonzero(met["primID"] >= 0)
            xyz = position + beams[rows] * met["tfar"][rows, None]
            seen = Returns(xyz, met["primID"][rows], np.full(len(rows), view, np.uint8))
            batches.append(seen[self._above_ground(xyz)])
        return Returns.joined(batches)

    def measured(self, returns: Returns) -> np.ndarray:
        """(N, 3): the points with range noise, mixed pixels, wind, and each position slightly misaligned."""
        rng, scale = self.rng, np.sqrt(self.height / 25)
        xyz = returns.xyz.astype(float)
        away = unit(xyz - self.positions[returns.views])
        soft = np.isin(self.organs[returns.faces], (Organ.LEAF, Organ.STEM_OR_LEAF))
        errors = rng.normal(0, between(rng, self.platform.noise), len(xyz)) + self._mixed(returns.xyz, away)
        xyz += away * errors[:, None]
        drifts = rng.normal(0, scale * between(rng, self.platform.drift), (len(self.positions), 3))
        xyz += drifts[returns.views]
        wind = scale * between(rng, (0.002, 0.05))
        sway = wind * ((xyz[:, 2] - self.stand.terrain.values.max()).clip(0) / self.height) ** 2
        for view in range(len(self.positions)):
            rows = np.flatnonzero(returns.views == view)
            for axis in (0, 1):
                xyz[rows, axis] += sway[rows] * ripple(rng, xyz[rows], 0.25 * self.height)
        xyz[soft] += away[soft] * rng.normal(0, 0.002 + 0.35 * wind, (soft.sum(), 1))  # Leaves flutter.
        return xyz

    def _mixed(self, xyz: np.ndarray, away: np.ndarray) -> np.ndarray:
        """(N,) range errors, where part of the beam passes an edge and meets something close behind."""
        rng, beam, errors = self.rng, self.platform.beam, np.zeros(len(xyz))
        chosen = np.flatnonzero(rng.random(len(xyz)) < between(rng, (0.02, 0.4)))
        aside = beam * unit(np.cross(away[chosen], rng.normal(size=(len(chosen), 3))))
        origins = (xyz[chosen] + aside - 3 * beam * away[chosen]).astype(np.float32)
        behind = self.scene.run(origins, away[chosen].astype(np.float32), query="DISTANCE") - 3 * beam
        errors[chosen] = np.where(behind < _PULSE, behind, 0) * rng.random(len(chosen)) ** 2
        return errors
