"""Seedlings, rosettes and other broad-leaved plants from simple shapes."""

from dataclasses import replace

import numpy as np

from petiole.simulation import blades
from petiole.simulation.fruits import bearer
from petiole.simulation.habits import Habit
from petiole.simulation.parts import Organ, Part, between
from petiole.simulation.shapes import Curve, Pose, arc, heading, rings, ripple, towards, triangulate, tube

GOLDEN_ANGLE = 2.39996


def herb(rng: np.random.Generator, habit: Habit) -> list[Part]:
    """A random plant of this habit, in metres, with its base at the origin."""
    return _Herb(rng, habit).grow()


class _Herb:
    """One plant's proportions, and the parts that have been built so far."""

    def __init__(self, rng: np.random.Generator, habit: Habit) -> None:
        self.rng, self.habit = rng, habit
        self.parts: list[Part] = []
        self.length = between(rng, habit.blade)
        self.margin = habit.margins[rng.integers(len(habit.margins))]
        radial = self.margin in ("heart", "palmate")
        self.aspect = max(between(rng, habit.aspect), 0.7 * radial)
        self.petiole = between(rng, habit.petiole)
        self.internode = self.length * between(rng, habit.internode)
        self.stalk = between(rng, habit.stalk)
        self.flatness = rng.uniform(1, 1.8 if habit.internode[1] < 0.05 else 1.2)
        self.posture = blades.Posture(
            rng.uniform(*habit.droop), rng.uniform(*habit.cup), rng.uniform(0, 0.45)
        )
        self.crumple = between(rng, habit.crumple)
        self.lift = rng.normal(0, 0.15)
        self.hinge = rng.uniform(0, 0.9) if habit.elevation[1] < 1.2 else rng.uniform(0, 0.35)
        self.opposite = rng.random() < habit.opposite
        self.bearer = bearer(rng, habit.fruit, self.length) if rng.random() < habit.fruiting else None
        self.cropping = rng.uniform(*habit.cropping)
        self.zigzag = between(rng, (0.02, 0.3))
        self.flare = rng.uniform(1.1, 2.0)

    def grow(self) -> list[Part]:
        rng, habit = self.rng, self.habit
        nodes = int(rng.integers(habit.nodes[0], habit.nodes[1] + 1))
        bare, radius = self.length * between(rng, habit.bare), self.length * between(rng, habit.stem)
        radius *= min(1, 0.55 + 0.1 * nodes)
        start = Pose(np.array([0, 0, -radius]), rng.uniform(0, 2 * np.pi), np.pi / 2 + rng.normal(0, 0.1))
        stem, first = self._shoot(start, -(-nodes // (1 + self.opposite)), bare + radius, radius, 1.0)
        if nodes == 0 or rng.random() < habit.cotyledons:
            self._cotyledons(stem.at(first * (1 if nodes < 3 else rng.uniform(0.6, 1))))
        if habit.crown:
            girth = self.length * habit.crown * nodes / habit.nodes[1] * np.array([0.8, 1, 0.95, 0.7, 0.1])
            taproot = rings(arc(start, bare + radius, steps=5), girth, sides=12)
            self.parts.append(Part(triangulate(taproot), Organ.SOIL_OR_STEM))
        return self.parts

    def _add(self, triangles: np.ndarray, compound: int = 0) -> None:
        self.parts.append(Part(triangles, Organ.STEM, compound=compound))

    def _shoot(
        self, start: Pose, nodes: int, bare: float, radius: float, vigour: float
    ) -> tuple[Curve, float]:
        """Add a stem and all that it bears. Returns the stem, and how far along its first node is."""
        rng = self.rng
        youth = rng.uniform(1.0, 2.0) + 0.12 * nodes
        grown = 1 - np.exp(-(((nodes - 1 - np.arange(nodes) + rng.uniform(0.35, 1.3)) / youth) ** 1.3) * 1.8)
        heights = bare + np.cumsum(
            np.append(0, self.internode * grown[1:] * rng.uniform(0.7, 1.3, len(grown[1:])))
        )
        along = np.linspace(0, 1, 49)
        wobble = rng.uniform(0.02, 0.12) * ripple(rng, along[:, None], 0.6)
        wobble += self.zigzag * rng.normal(0, 0.7, nodes + 2)[np.searchsorted(heights, along * heights[-1])]
        rising = (start.elevation - np.pi / 2) * rng.uniform(0.2, 0.8) + rng.normal(0, 0.12)
        stem = arc(start, heights[-1], rising * along + wobble, rng.normal(0, 0.5), len(along))
        tip = max(radius * rng.uniform(0.4, 0.9), 0.8 * self.stalk * self.length * vigour)
        knots = np.exp(-(((along[:, None] * heights[-1] - heights) / (2.5 * radius)) ** 2)).max(axis=1)
        girth = (radius + (tip - radius) * along) * (1 + rng.uniform(0, 0.35) * knots)
        self._add(triangulate(rings(stem, np.append(girth[:-1], 0.3 * tip), sides=10)))
        azimuth = rng.uniform(0, 2 * np.pi)
        for node in range(nodes):
            rank = (node + 0.5) / nodes
            azimuth += (np.pi / 2 if self.opposite else GOLDEN_ANGLE) + rng.normal(0, 0.2)
            point = stem.at(heights[node] / heights[-1]).point
            scale = vigour * grown[node] * min(1, 0.6 + 0.17 * node) * rng.uniform(0.85, 1.1)
            for turn in (0, np.pi)[: 1 + self.opposite]:
                elevation = np.interp(rank, (0, 1), self.habit.elevation) + self.lift + rng.normal(0, 0.17)
                self._leaf(Pose(point, azimuth + turn, float(np.clip(elevation, 0.05, 1.5))), scale, node)
            self._axil(
                Pose(point, azimuth + rng.normal(0, 0.5), rng.uniform(0.5, 1.1)), nodes - node, radius, vigour
            )
        return stem, bare / heights[-1]

    def _axil(self, start: Pose, nodes_above: int, radius: float, vigour: float) -> None:
        """Perhaps add a branch or fruit where a leaf meets the stem."""
        rng = self.rng
        if vigour == 1 and nodes_above > 2 and rng.random() < self.habit.branching:
            nodes = int(rng.integers(2, min(nodes_above, 6) + 1))
            self._shoot(start, nodes, 1.5 * self.internode, 0.6 * radius, rng.uniform(0.6, 0.95))
        elif self.bearer and start.point[2] > self.length and rng.random() < self.cropping:
            away = replace(start, azimuth=start.azimuth + rng.uniform(1, 5), elevation=rng.uniform(0.2, 0.8))
            self.parts += self.bearer.truss(away)

    def _cotyledons(self, node: Pose) -> None:
        rng = self.rng
        length, aspect = (
            self.length * rng.uniform(0.45, 1.3 if self.habit.pairs[0] else 1.0),
            between(rng, (0.16, 0.4 if self.habit.pairs[0] else 0.9)),
        )
        inside = blades.outline(rng, "entire")
        posture = blades.Posture(rng.uniform(0, 1.2), rng.uniform(-0.5, 0.5), rng.uniform(0, 0.3))
        reach, radius = length * rng.uniform(0.1, 0.45), self.stalk * self.length * 0.8
        for turn in (0, np.pi + rng.normal(0, 0.2)):
            start = Pose(node.point, node.azimuth + turn, rng.uniform(0.2, 1.0))
            stalk = arc(start, reach, rng.uniform(0, 0.5))
            compound = len(self.parts)
            self._add(tube(stalk, radius, 0.8 * radius), compound)
            sheet = blades.broad_sheet(rng, stalk.at(1), length, length * aspect, posture)
            self.parts.append(blades.stalked_blade(sheet, inside, stalk.points[-1], 0.6 * radius, compound))

    def _leaf(self, start: Pose, scale: float, node: int) -> None:
        """Add a petiole with one blade, or with a rachis and leaflets."""
        rng = self.rng
        length, compound = self.length * scale, len(self.parts)
        radius = self.stalk * self.length * scale**0.6
        pairs = int(rng.choice(self.habit.pairs))
        if self.habit.cotyledons:  # A seedling's first leaves have fewer leaflets.
            pairs = min(pairs, 1 + node // 2)
        petiole, gap = (
            length * self.petiole * rng.uniform(0.75, 1.25) * scale**0.3,
            length * rng.uniform(*self.habit.rachis),
        )
        reach = petiole + gap * max(pairs - self.habit.gathered, 0)
        droop = rng.uniform(-0.1, 0.6) + 0.2 * min(pairs, 4)
        if start.point[2] < 0.4 * reach:
            droop = min(droop, start.elevation)
        stalk = arc(start, reach, droop, rng.normal(0, 0.3), steps=13)
        girth = np.linspace(1.1, 0.55 if pairs else 0.85, 13) + (self.flare - 1) * 0.4 ** np.arange(13)
        self._add(triangulate(rings(stalk, radius * girth, flatness=self.flatness)), compound)
        tip = stalk.at(1)
        hinge = self.hinge * rng.uniform(0.3, 1.3) * min(scale, 1) * (0.3 if pairs else 1)
        self._leaflet(replace(tip, elevation=tip.elevation - hinge), length, radius * 0.7, compound)
        for pair in range(pairs):
            size = length * rng.uniform(0.7, 0.95) * 0.85 ** min(pairs - 1 - pair, 2)
            self._pair(stalk, (petiole + gap * pair) / reach, size, 0.5 * radius, compound)
            if pair and self.margin == "lobed" and rng.random() < 0.4:
                self._pair(stalk, (petiole + gap * (pair - 0.5)) / reach, 0.35 * size, 0.3 * radius, compound)

    def _pair(self, rachis: Curve, fraction: float, length: float, radius: float, compound: int) -> None:
        """Add a leaflet, on a stalk of its own, to either side of a rachis."""
        rng = self.rng
        reach = length * between(rng, (0.05, 0.3))
        for side in (-1, 1):
            at = rachis.at(fraction + rng.normal(0, 0.02))
            spread = rng.uniform(0.95, 1.5)
            outward = heading(at.azimuth + side * np.pi / 2, rng.normal(0.05, 0.25))
            direction = np.cos(spread) * heading(at.azimuth, at.elevation) + np.sin(spread) * outward
            stalk = arc(towards(at.point, direction), reach, rng.uniform(0, 0.3), steps=3)
            self._add(tube(stalk, radius, 0.9 * radius), compound)
            self._leaflet(stalk.at(1), length * rng.uniform(0.85, 1.1), 0.8 * radius, compound)

    def _leaflet(self, start: Pose, length: float, radius: float, compound: int) -> None:
        rng = self.rng
        youth = max(0.0, 1 - 2 * length / self.length)
        posture = replace(self.posture, fold=self.posture.fold + 0.6 * youth)
        sheet = blades.broad_sheet(
            rng, start, length, length * self.aspect * rng.uniform(0.85, 1.15), posture
        )
        sheet = blades.crumple(rng, sheet, self.crumple)
        inside = blades.outline(rng, self.margin)
        self.parts.append(blades.stalked_blade(sheet, inside, start.point, radius, compound))
