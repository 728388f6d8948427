"""Plants in flower or fruit, and plants that have shed their leaves.

Ears, tassels, panicles, pods and siliques are fruit.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from petiole.simulation import blades
from petiole.simulation.grasses import GrassLeaf, culm
from petiole.simulation.habits import HABITS, MATURE_HABITS
from petiole.simulation.herbs import GOLDEN_ANGLE, herb
from petiole.simulation.parts import Organ, Part, Span, between
from petiole.simulation.shapes import Curve, Pose, arc, heading, rings, ripple, triangulate, tube

_POD = np.array([0.5, 0.9, 1, 1, 1, 1, 1, 1, 0.9, 0.3])  # Its girth, from pedicel to tip.
_WILTED = 0.6  # The share of racemes whose stalk leaves have wilted.
_CUT = 0.35  # The share of racemes that are scanned without their rosette.


def tall_maize(rng: np.random.Generator) -> list[Part]:
    """Maize from its last leaves in the whorl to harvest; most have a tassel, and many an ear."""
    height, blade = between(rng, (1.0, 2.8)), between(rng, (0.5, 1.0))
    radius, count = between(rng, (0.009, 0.019)), int(rng.integers(7, 18))
    axis = _stalk(rng, np.zeros(3), height, rng.normal(0, 0.04))
    in_whorl = int(rng.integers(2, 5)) if rng.random() < 0.35 else 0
    leaves = _two_ranks(rng, count, height, blade, blade * between(rng, (0.08, 0.17)), in_whorl)
    parts = culm(rng, axis.points, radius, leaves, first_compound=1)
    if not in_whorl or rng.random() < 0.3:
        parts += _tassel(rng, axis.at(1), between(rng, (0.2, 0.45)), radius)
    for leaf in leaves[count // 2 - 1 :][: 0 if in_whorl else rng.choice([0, 1, 1, 2])]:
        parts.append(_maize_ear(rng, axis.at(leaf.height / height).point, leaf.azimuth, radius))
    return parts


def eared_cereal(rng: np.random.Generator) -> list[Part]:
    """Wheat, barley or rice: tillers that end in an ear, with or without awns."""
    height, blade = between(rng, (0.35, 1.0)), between(rng, (0.16, 0.35))
    width, ear = blade * between(rng, (0.04, 0.08)), between(rng, (0.06, 0.13))
    awn, nodding = ear * rng.uniform(0.4, 1) * (rng.random() < 0.4), between(rng, (0.05, 1.8))
    spread = rng.uniform(0.08, 0.35)
    parts: list[Part] = []
    for _ in range(round(between(rng, (1, 9)))):
        tall, radius = height * rng.uniform(0.7, 1), width * rng.uniform(0.13, 0.22)
        axis = _stalk(rng, np.append(rng.normal(0, 0.008, 2), 0), tall, rng.uniform(0, spread))
        leaves = _two_ranks(rng, int(rng.integers(2, 5)), tall, blade, width, in_whorl=0)
        parts += culm(rng, axis.points, radius, leaves, first_compound=len(parts) + 1)
        peduncle = arc(axis.at(1), tall * rng.uniform(0.03, 0.3), nodding * rng.uniform(0.3, 1))
        parts.append(Part(tube(peduncle, 0.7 * radius, 0.6 * radius), Organ.STEM))
        tip = peduncle.at(1)
        body = [_ear(rng, tip, ear * rng.uniform(0.8, 1.1), rng.uniform(0.06, 0.12), lumpiness=0.2)]
        if awn:
            body += _bristles(rng, arc(tip, ear), awn, 0.0004, count=14, spread=0.25)
        parts.append(Part(np.concatenate(body), Organ.FRUIT))
    return parts


def headed_sorghum(rng: np.random.Generator) -> list[Part]:
    """Sorghum or millet under one dense panicle."""
    height, blade = between(rng, (0.7, 2.2)), between(rng, (0.4, 0.8))
    radius, axis = between(rng, (0.007, 0.014)), _stalk(rng, np.zeros(3), height, rng.normal(0, 0.05))
    leaves = _two_ranks(rng, int(rng.integers(6, 13)), height, blade, blade * rng.uniform(0.07, 0.12), 0)
    peduncle = arc(axis.at(1), between(rng, (0.04, 0.25)))
    head = _ear(rng, peduncle.at(1), between(rng, (0.15, 0.3)), rng.uniform(0.07, 0.22), lumpiness=0.2)
    neck = Part(tube(peduncle, 0.6 * radius, 0.5 * radius), Organ.STEM)
    return [*culm(rng, axis.points, radius, leaves, first_compound=1), neck, Part(head, Organ.FRUIT)]


def bolting(rng: np.random.Generator, habit: str) -> list[Part]:
    """A rosette of this habit, with racemes of siliques over it."""
    parts = herb(rng, HABITS[habit])
    blade = max(part.size.length for part in parts if part.size)
    small = habit == "arabidopsis"
    height = blade * between(rng, (4, 12) if small else (3, 7))
    radius, silique = height * between(rng, (0.002, 0.006)), height * between(rng, (0.04, 0.09))
    main = _stalk(rng, np.zeros(3), height, rng.normal(0, 0.12))
    shoots = [(main, height)]
    for _ in range(rng.integers(0, 6)):
        node = main.at(rng.uniform(0, 0.55))
        length = (height - node.point[2]) * rng.uniform(0.5, 0.9)
        start = Pose(node.point, rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 1.0))
        shoots.append((arc(start, length, -rng.uniform(0.3, 0.9), rng.normal(0, 0.3), 13), length))
    for shoot, length in shoots:
        parts.append(Part(tube(shoot, radius, 0.5 * radius), Organ.STEM))
        nodes = np.linspace(rng.uniform(0.25, 0.55), 1, round(length / silique * rng.uniform(0.6, 1.3)))
        parts += _siliques(rng, shoot, nodes, silique, radius, 0.35, (0.1, 0.9))
        under = nodes[0] * rng.uniform(0.2, 1, rng.integers(4))
        parts += _stalk_leaves(rng, shoot, under, blade * between(rng, (0.35, 0.9)), 0.0, len(parts))
    return parts


def raceme(rng: np.random.Generator) -> list[Part]:
    """Arabidopsis with one young stalk, as photos give it: stalk, pedicels and siliques are equally thick.

    It has leaves on the stalk, which photos give as thick, and may be cut off among or above them.
    """
    rosette = herb(rng, HABITS["arabidopsis"])
    height = max(part.size.length for part in rosette if part.size) * between(rng, (5, 13))
    is_cut = rng.random() < _CUT
    bare = rng.uniform(0.12, 0.35) if is_cut else rng.uniform(0.35, 0.6)
    silique = (1 - bare) * height * between(rng, (0.11, 0.22))
    radius, stalk = (
        silique * between(rng, (0.035, 0.14)),
        _stalk(rng, np.zeros(3), height, rng.normal(0, 0.15)),
    )
    crowded = 1 - (1 - bare) * np.linspace(1, 0, rng.integers(12, 28)) ** rng.uniform(1.2, 3)
    parts = [Part(tube(stalk, radius, 0.7 * radius), Organ.STEM)]
    parts += _siliques(rng, stalk, crowded, silique, 0.8 * radius, rng.uniform(0.6, 1), (0.4, 1.0))
    under = bare * rng.uniform(0.45, 1, rng.integers(0 if is_cut else 2, 5))
    length = silique * between(rng, (0.9, 2.0))
    if rng.random() < _WILTED:
        parts += _wilted_leaves(rng, stalk, under, length, radius, len(rosette))
    else:
        swelling = radius * rng.uniform(0.3, 1.1) * (rng.random() < 0.75)
        parts += _stalk_leaves(rng, stalk, under, length, swelling, len(rosette))
    return parts if is_cut else rosette + parts


def leafless(rng: np.random.Generator, habit: str) -> list[Part]:
    """A plant after leaf fall, perhaps with its fruit picked too, and perhaps with some petioles left."""
    parts, picked = herb(rng, MATURE_HABITS[habit]), rng.random() < 0.65
    stalks_left = rng.uniform(0.1, 0.8) * (rng.random() < 0.45)
    kept = rng.random(len(parts) + 1) < stalks_left
    kept[0] = True
    return [
        replace(part, compound=0)
        for part in parts
        if kept[part.compound] and not part.size and (part.organ == Organ.STEM or not picked)
    ]


def _stalk(rng: np.random.Generator, foot: np.ndarray, height: float, lean: float) -> Curve:
    start = Pose(foot, rng.uniform(0, 2 * np.pi), np.pi / 2 - lean)
    return arc(start, height, rng.normal(0, 0.04 + 0.6 * abs(lean)), steps=13)


def _two_ranks(
    rng: np.random.Generator, count: int, height: float, length: float, width: float, in_whorl: int
) -> list[GrassLeaf]:
    """Leaves on alternate sides of a grown stalk: the longest at mid height, and the lowest perhaps shed."""
    azimuth, scatter = rng.uniform(0, 2 * np.pi), rng.uniform(0.1, 0.6)
    angle, droop, lowest = rng.uniform(0.1, 0.85), rng.uniform(0.2, 2.4), rng.uniform(0.08, 0.35)
    crowding = rng.uniform(0.6, 1.1)  # Under 1, the upper internodes have not yet stretched.
    leaves = []
    for index in range(count):
        rank = index / max(count - 1, 1)
        rolled = max(0.0, (index - (count - in_whorl) + 0.7) / max(in_whorl, 1))
        size = (1 - 1.8 * (rank - 0.5) ** 2) * rng.uniform(0.8, 1.1)
        leaf = GrassLeaf(
            height=height * (1 if rolled else lowest + (0.98 - lowest) * rank**crowding),
            azimuth=azimuth + np.pi * index + rng.normal(0, scatter),
            length=length * size,
            width=width * size**0.5,
            angle=angle * rng.uniform(0.6, 1.3) * (1.2 - 0.5 * rank) * (1 - 0.8 * rolled),
            droop=droop * rng.uniform(0.3, 1.5) * size * (1 - 0.8 * rolled),
            rolled=rolled,
        )
        leaves.append(leaf)
    return leaves


def _ear(
    rng: np.random.Generator, start: Pose, length: float, girth: float, lumpiness: float = 0.05
) -> np.ndarray:
    """(T, 3, 3): a spindle whose greatest radius is `girth` times its length."""
    along = np.linspace(0, 1, 25)
    axis = arc(start, length, rng.normal(0, 0.2), steps=len(along))
    profile = (4 * along * (1 - along)) ** rng.uniform(0.25, 0.6) * (1.1 - 0.3 * along)
    grid = rings(axis, girth * length * profile, sides=10, flatness=rng.uniform(1, 1.3))
    swell = lumpiness * ripple(rng, grid, 2 * girth * length)
    return triangulate(grid + (grid - axis.points[:, None]) * swell[..., None])


def _maize_ear(rng: np.random.Generator, node: np.ndarray, azimuth: float, stalk_radius: float) -> Part:
    """At silking it is slender, and lies along the stalk. As it fills, it may lean out."""
    filled = rng.random()
    elevation = rng.uniform(1.33 - 0.5 * filled, 1.47 - 0.1 * filled)
    start = Pose(node + stalk_radius * heading(azimuth, 0.0), azimuth, elevation)
    return Part(_ear(rng, start, between(rng, (0.18, 0.36)), 0.05 + 0.09 * filled), Organ.FRUIT)


def _bristles(
    rng: np.random.Generator, axis: Curve, length: float, radius: float, count: int, spread: float
) -> list[np.ndarray]:
    """Thin branches that leave an axis at about the angle `spread`."""
    branches = []
    for _ in range(count):
        node = axis.at(rng.random())
        start = Pose(node.point, rng.uniform(0, 2 * np.pi), node.elevation - spread * rng.uniform(0.4, 1.5))
        branch = arc(start, length * rng.uniform(0.6, 1.1), spread * rng.uniform(0, 1.5), steps=5)
        branches.append(tube(branch, radius, 0.7 * radius))
    return branches


def _tassel(rng: np.random.Generator, top: Pose, length: float, stalk_radius: float) -> list[Part]:
    peduncle = arc(top, length * between(rng, (0.05, 0.5)))
    foot, radius = peduncle.at(1), between(rng, (0.002, 0.006))
    spike = tube(arc(foot, length, rng.normal(0, 0.15)), 1.3 * radius, radius)
    count, spread = round(between(rng, (1, 16))), between(rng, (0.15, 0.9))
    branches = _bristles(rng, arc(foot, 0.35 * length), 0.6 * length, radius, count, spread)
    return [
        Part(tube(peduncle, 0.55 * stalk_radius, 0.35 * stalk_radius), Organ.STEM),
        Part(np.concatenate([spike, *branches]), Organ.FRUIT),
    ]


def _siliques(
    rng: np.random.Generator,
    shoot: Curve,
    nodes: np.ndarray,
    length: float,
    radius: float,
    slimness: float,
    elevations: Span,
) -> list[Part]:
    """Pods in a spiral, at these shares of a shoot's length. The youngest are the shortest.

    Their pedicels have `slimness` times the radius.
    """
    elevation, girth, parts = rng.uniform(*elevations), radius * rng.uniform(0.7, 1.4), []
    for index, along in enumerate(nodes):
        start = Pose(shoot.at(along).point, index * GOLDEN_ANGLE, elevation + rng.normal(0, 0.15))
        size = length * rng.uniform(0.8, 1.1) * min(1, 0.3 + 5 * (1 - along))
        pedicel = arc(start, size * rng.uniform(0.35, 0.7), steps=2)
        bend = heading(start.azimuth, start.elevation + rng.uniform(0, 0.5))
        tip = Pose(pedicel.points[-1], start.azimuth, float(np.arcsin(bend[2])))
        pod = rings(arc(tip, size, rng.normal(-0.2, 0.25), steps=len(_POD)), girth * _POD, 6)
        parts.append(Part(tube(pedicel, slimness * radius, slimness * radius), Organ.STEM_OR_FRUIT))
        parts.append(Part(triangulate(pod), Organ.FRUIT))
    return parts


def _stalk_leaves(
    rng: np.random.Generator, shoot: Curve, nodes: np.ndarray, length: float, swelling: float, first: int
) -> list[Part]:
    """Blades without petioles at these shares of a shoot's length, from erect to drooping.

    Each face stands `swelling` off the blade. They are numbered from `first` as compounds.
    """
    posture = blades.Posture(rng.uniform(0, 1.6), rng.uniform(-1.3, 0.6), rng.uniform(0, 0.4))
    elevation, aspect, leaves = rng.uniform(-1.1, 0.9), between(rng, (0.25, 0.6)), []
    for index, along in enumerate(nodes):
        start = Pose(shoot.at(along).point, rng.uniform(0, 2 * np.pi), elevation + rng.normal(0, 0.25))
        size = length * rng.uniform(0.7, 1.15)
        sheet = blades.broad_sheet(rng, start, size, aspect * size, posture)
        sheet, inside = blades.crumple(rng, sheet, between(rng, (0.01, 0.1))), blades.outline(rng, "entire")
        leaves.append(blades.swollen_blade(sheet, inside, swelling, first + index))
    return leaves


def _wilted_leaves(
    rng: np.random.Generator, stalk: Curve, nodes: np.ndarray, length: float, radius: float, first: int
) -> list[Part]:
    """Rolled blades that hang along a stalk of this radius, each under a bud. Photos show them as lumps."""
    posture, parts = blades.Posture(0.0, rng.uniform(-0.8, 0.8), 0.0), []
    for index, along in enumerate(nodes):
        start = Pose(stalk.at(along).point, rng.uniform(0, 2 * np.pi), -rng.uniform(0.75, 1.4))
        size = length * rng.uniform(0.75, 1.15)
        width = np.clip(radius * between(rng, (3.5, 8)), 0.22 * size, 0.55 * size)
        sheet, inside = blades.broad_sheet(rng, start, size, width, posture), blades.outline(rng, "spoon")
        sheet = blades.crumple(rng, sheet, between(rng, (0.01, 0.06)))
        parts.append(blades.swollen_blade(sheet, inside, width * rng.uniform(0.15, 0.42), first + index))
        bud = arc(replace(start, elevation=rng.uniform(0.6, 1.3)), size * rng.uniform(0.1, 0.6), -0.4)
        parts.append(Part(tube(bud, 0.8 * radius, 0.7 * radius), Organ.STEM))
    return parts


MATURE_SPECIES: dict[str, Callable[[np.random.Generator], list[Part]]] = {
    "tallmaize": tall_maize,
    "earedcereal": eared_cereal,
    "headedsorghum": headed_sorghum,
    "boltingarabidopsis": lambda rng: bolting(rng, "arabidopsis"),
    "boltingrapeseed": lambda rng: bolting(rng, "rapeseed"),
    "raceme": raceme,
    "baresoybean": lambda rng: leafless(rng, "poddedsoybean"),
    "barecotton": lambda rng: leafless(rng, "bollcotton"),
}
