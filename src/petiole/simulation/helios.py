"""Plants grown by Helios, dressed as real scans are labelled: stalks and sheaths are stem."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from petiole.simulation import blades
from petiole.simulation.fruits import FruitKind, bearer
from petiole.simulation.grasses import GrassLeaf, culm
from petiole.simulation.helios_leaves import read_leaf
from petiole.simulation.helios_species import HeliosSpecies, draw_factors, vary
from petiole.simulation.parts import Organ, Part, between
from petiole.simulation.shapes import Pose, pipe, towards, unit

_MIDDLE = blades.COLUMNS // 2


def helios_plant(rng: np.random.Generator, species: HeliosSpecies) -> list[Part]:
    """A plant of random age and proportions, in metres, with its base at the origin."""
    from pyhelios import Context, PlantArchitecture

    with Context() as context, PlantArchitecture(context) as garden:
        context.seedRandomGenerator(int(rng.integers(2**31)))
        garden.disableMessages()
        fruiting = rng.random() < species.fruiting
        parts = _Dresser(rng, species, context, garden, _grow(rng, species, garden, fruiting)).parts()
    if fruiting and species.spare_fruit and all(part.organ != Organ.FRUIT for part in parts):
        parts += _spare_fruit(rng, parts, species.spare_fruit)
    return parts


def _spare_fruit(rng: np.random.Generator, parts: list[Part], kind: FruitKind) -> list[Part]:
    """A head on top of the main stem, or a few trusses among the leaves."""
    fruit = bearer(rng, kind, max((part.size.length for part in parts if part.size), default=0.05))
    if kind == "head":
        return fruit.truss(Pose(parts[0].triangles[-24:].mean(axis=(0, 1)), 0.0, np.pi / 2))
    joints = np.vstack(
        [part.triangles[:, 0] for part in parts if part.organ == Organ.STEM and not part.compound]
    )
    nodes = rng.choice(joints[joints[:, 2] >= np.quantile(joints[:, 2], 0.35)], rng.integers(2, 7))
    starts = [Pose(node, rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 0.8)) for node in nodes]
    return [part for start in starts for part in fruit.truss(start)]


def _grow(rng: np.random.Generator, species: HeliosSpecies, garden: Any, fruiting: bool) -> int:
    from pyhelios.types import vec3

    garden.loadPlantModelFromLibrary(species.model)
    factors = draw_factors(rng, species)
    for label in garden.listShootTypeLabels():
        garden.defineShootType(label, vary(garden.getCurrentShootParameters(label), factors))
    plant = int(garden.buildPlantInstanceFromLibrary(vec3(0, 0, 0), 0))
    days = rng.uniform(*(species.fruit_days if fruiting else species.days))
    if fruiting and not species.grass:
        # Fruit comes early, while the plant is small enough for a scanner to see into.
        garden.setPlantPhenologicalThresholds(plant, 0, 0.35 * days, 2, 2, 0.25 * days, 1000)
    garden.advanceTime(days)
    return plant


class _Dresser:
    """Turns one grown plant into parts."""

    def __init__(
        self, rng: np.random.Generator, species: HeliosSpecies, context: Any, garden: Any, plant: int
    ) -> None:
        self.rng, self.species, self.context, self.garden, self.plant = rng, species, context, garden, plant
        self.girth = between(rng, (0.8, 1.7))
        self.petiole_girth = between(rng, (0.65, 1.3))
        self.stalk = between(rng, species.stalk)
        self.crumple = between(rng, (0.005, 0.05))
        self.outline = str(rng.choice(species.outlines)) if species.outlines else None
        self.compounds = 0
        self.sheath = 0.0

    def parts(self) -> list[Part]:
        parts: list[Part] = []
        for shoot in self.garden.getAllShootIDs(self.plant):
            axis = np.array(self.garden.getShootInternodeVertices(self.plant, shoot))
            if len(axis) > 1:
                radii = np.array(self.garden.getShootInternodeRadii(self.plant, shoot))
                parts += (self._culm if self.species.grass else self._shoot)(shoot, axis, radii)
        heads = [part.moved(np.array([0, 0, self.sheath])) for part in self._flowers_and_fruit(parts)]
        return parts + heads

    def _mesh(self, thing: int) -> np.ndarray:
        primitives = self.context.getObjectPrimitiveUUIDs(thing)
        return self.context.getPrimitiveVertices(primitives)[0].reshape(-1, 3, 3).astype(float)

    def _flowers_and_fruit(self, foliage: list[Part]) -> Iterator[Part]:
        rice = self.species.model == "rice"
        for peduncle in self.garden.getPlantPeduncleObjectIDs(self.plant):
            yield Part(self._mesh(peduncle), Organ.STEM_OR_FRUIT if rice else Organ.STEM)
        for flower in self.garden.getPlantFlowerObjectIDs(self.plant):
            yield Part(self._mesh(flower), Organ.STEM_OR_FRUIT)
        meshes = [self._mesh(fruit) for fruit in self.garden.getPlantFruitObjectIDs(self.plant)]
        if rice and meshes:
            meshes = [np.concatenate(meshes)]  # The grains of a panicle count as one fruit.
        stem_top = foliage[0].triangles[..., 2].max() - self.sheath
        for mesh in meshes:
            tassel = self.species.model == "maize" and mesh[..., 2].min() > 0.9 * stem_top
            yield Part(mesh, Organ.STEM_OR_FRUIT if tassel else Organ.FRUIT)

    def _leaves(self, shoot: int) -> Iterator[tuple[tuple[int, int, int, int], list[int]]]:
        """Each petiole's address, as plant, shoot, node and petiole, with its blades."""
        for node in range(self.garden.getShootNodeCount(self.plant, shoot)):
            for petiole, leaves in enumerate(self.garden.getPhytomerLeafObjectIDs(self.plant, shoot, node)):
                if leaves:
                    yield (self.plant, shoot, node, petiole), leaves

    def _shoot(self, shoot: int, axis: np.ndarray, radii: np.ndarray) -> Iterator[Part]:
        yield Part(pipe(axis, radii * self.girth, sides=10), Organ.STEM)
        for address, leaves in self._leaves(shoot):
            if self.species.model == "asparagus":
                yield from (Part(self._mesh(needle), Organ.STEM_OR_LEAF) for needle in leaves)
                continue
            self.compounds += 1
            line = np.array([point.to_list() for point in self.garden.getPetioleVertices(*address)])
            girths = np.array(self.garden.getPetioleRadii(*address)) * self.petiole_girth
            yield Part(pipe(line, girths), Organ.STEM, compound=self.compounds)
            for index, leaf in enumerate(leaves):
                base = np.array(self.garden.getLeafBasePosition(*address, index).to_list())
                yield from self._leaflet(leaf, base, girths[-1])

    def _leaflet(self, leaf: int, base: np.ndarray, girth: float) -> Iterator[Part]:
        """A blade, moved out along its midrib to the end of a visible stalk."""
        sheet, inside = read_leaf(self.context, leaf, self.outline)
        length = float(np.linalg.norm(sheet[-1, _MIDDLE] - sheet[0, _MIDDLE]))
        reach = length * self.stalk * self.rng.uniform(0.7, 1.3)
        forward = unit(sheet[4, _MIDDLE] - sheet[0, _MIDDLE])
        rise = self.rng.uniform(0, 0.5) * np.array([0, 0, 1])
        line = base + reach * np.array([forward * t + rise * t * (1 - t / 2) for t in np.linspace(0, 1, 5)])
        radius = float(np.clip(0.8 * girth, 0.008 * length, 0.025 * length))
        yield Part(pipe(line, radius), Organ.STEM, compound=self.compounds)
        sheet = blades.crumple(self.rng, sheet, self.crumple)
        yield blades.stalked_blade(sheet, inside, line[-1], 0.8 * radius, self.compounds)

    def _culm(self, shoot: int, axis: np.ndarray, radii: np.ndarray) -> list[Part]:
        """A grass stem with sheaths. Unless it has flowered, its last leaves form a whorl."""
        sheets = [read_leaf(self.context, leaves[0])[0] for _, leaves in self._leaves(shoot)]
        if not sheets:
            return []
        whorl = 0 if self.garden.getPlantFruitObjectIDs(self.plant) else min(3, len(sheets) // 2)
        # Helios puts each blade at its node. A real one starts a sheath's length higher.
        longest = max(np.linalg.norm(sheet[-1, _MIDDLE] - sheet[0, _MIDDLE]) for sheet in sheets)
        self.sheath = self.sheath or float(longest * self.rng.uniform(0.12, 0.35))
        heights = np.append(0, np.linalg.norm(np.diff(axis, axis=0), axis=1).cumsum())
        leaves = []
        for index, sheet in enumerate(sheets):
            rolled = max(0, index + 1 + whorl - len(sheets)) / (whorl + 0.3)
            node = np.linalg.norm(axis - sheet[0, _MIDDLE], axis=1).argmin()
            rise = self.sheath * min(1, (index + 1) / (len(sheets) - whorl)) ** 0.7
            leaves.append(self._grass_leaf(sheet, heights[-1 if rolled else node] + rise, rolled))
        axis = np.vstack([axis[0], axis + np.array([0, 0, self.sheath])])
        radius = max(leaf.width for leaf in leaves) * 0.14 * self.girth
        self.compounds += len(leaves)
        return culm(self.rng, axis, radius, leaves, self.compounds - len(leaves) + 1)

    def _grass_leaf(self, sheet: np.ndarray, height: float, rolled: float) -> GrassLeaf:
        midrib = sheet[:, _MIDDLE]
        steps = np.diff(midrib, axis=0)
        base, tip = towards(midrib[0], steps[0]), towards(midrib[-1], steps[-1])
        return GrassLeaf(
            height=height,
            azimuth=towards(midrib[0], midrib[-1] - midrib[0]).azimuth + self.rng.normal(0, 0.2),
            length=float(np.linalg.norm(steps, axis=1).sum()),
            width=0.75 * float(np.linalg.norm(np.diff(sheet[blades.ROWS // 2], axis=0), axis=1).sum()),
            angle=(np.pi / 2 - base.elevation) * (1 - 0.8 * rolled),
            droop=(base.elevation - tip.elevation + self.rng.uniform(0, 1.2)) * (1 - 0.9 * rolled),
            rolled=rolled,
        )
