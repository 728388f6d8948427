"""Real labelled plants, set out and scanned in ways that the real data lacks.

    python benchmarks/conditions.py data/plants/test/trackplant_* --up y --every 3

The plants are real and the conditions simulated. Lengths are in units of the plant's typical leaf size.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

import petiole
from petiole.core.up import AXES, Up
from petiole.evaluation.scoring import score, summarise
from petiole.geometry.voxels import point_spacing
from petiole.io.labels import Layout, read_labels
from petiole.models.registry import find_model
from petiole.simulation import surroundings
from petiole.simulation.parts import Organ, Part, Surface
from petiole.training.specimen import organ_shapes


@dataclass(frozen=True)
class Scene:
    """(N, 3) points with z up and the stem's base at the origin, their labels, and the plant's measures."""

    xyz: np.ndarray
    classes: np.ndarray
    leaves: np.ndarray
    size: float
    spacing: float

    @classmethod
    def read(cls, path: str, up: str) -> "Scene":
        cloud = petiole.read(path)
        classes, leaves = (cloud.fields[name].astype(int) for name in ("true_class", "true_instance"))
        xyz = cloud.xyz @ Up.given(up).frame.T
        stem = xyz[classes == Organ.STEM]
        xyz = (xyz - stem[stem[:, 2].argmin()]) / np.median(organ_shapes(xyz, leaves)[2][leaves[leaves > 0]])
        return cls(xyz, classes, leaves, np.ptp(xyz, axis=0).max(), point_spacing(xyz))

    def take(self, rows: np.ndarray, xyz: np.ndarray | None = None) -> "Scene":
        """These points, perhaps moved to `xyz`."""
        xyz = self.xyz[rows] if xyz is None else xyz
        return replace(self, xyz=xyz, classes=self.classes[rows], leaves=self.leaves[rows])

    def with_soil(self, xyz: np.ndarray) -> "Scene":
        classes, leaves = np.full(len(xyz), Organ.SOIL), np.zeros(len(xyz), int)
        return replace(
            self,
            xyz=np.concatenate([self.xyz, xyz]),
            classes=np.append(self.classes, classes),
            leaves=np.append(self.leaves, leaves),
        )

    def board(self, width: float, depth: float, rng: Generator) -> np.ndarray:
        """(M, 3) points of a level rectangle about the origin."""
        count = min(int(width * depth / self.spacing**2), 30_000)
        plan = rng.uniform(-0.5, 0.5, (count, 2)) * [width, depth]
        return np.column_stack([plan, rng.normal(0, self.spacing / 10, count)])


def potted(scene: Scene, rng: Generator) -> Scene:
    surface = Surface([Part(np.concatenate(surroundings.pot(rng, scene.size)), Organ.SOIL)])
    return scene.with_soil(surface.sample(rng, min(int(surface.areas.sum() / scene.spacing**2), 25_000))[0])


def before_a_wall(scene: Scene, rng: Generator) -> Scene:
    scene = potted(scene, rng)
    width, floor = 2 * np.ptp(scene.xyz, axis=0).max(), scene.xyz[:, 2].min()
    behind = np.array([0, 1.3 * scene.xyz[:, 1].max(), floor + 0.3 * width])
    wall = scene.board(width, 0.6 * width, rng)[:, [0, 2, 1]] + behind
    return scene.with_soil(scene.board(width, width, rng) + np.array([0, 0, floor])).with_soil(wall)


def drooping(scene: Scene, rng: Generator) -> Scene:
    reach = np.hypot(*scene.xyz[:, :2].T)
    radius = np.quantile(reach, 0.98) / 1.7
    plan = scene.xyz[:, :2] * np.sinc(reach / radius / np.pi)[:, None]
    heights = scene.xyz[:, 2] - radius * (1 - np.cos(reach / radius))
    return potted(replace(scene, xyz=np.column_stack([plan, heights])), rng)


def tagged(scene: Scene, rng: Generator) -> Scene:
    strip = scene.board(0.06 * scene.size, 0.3 * scene.size, rng)[:, [0, 2, 1]]
    return potted(scene, rng).with_soil(strip + scene.size * np.array([0, 0.1, 0.15]))


def among_markers(scene: Scene, rng: Generator) -> Scene:
    scene = scene.with_soil(scene.board(2 * scene.size, 2 * scene.size, rng))
    for angle, norm in ((0, 2), (2, np.inf), (4, np.inf)):
        radius = scene.size * rng.uniform(0.08, 0.15)
        shell = rng.normal(size=(int(14 * (radius / scene.spacing) ** 2), 3))
        shell /= np.linalg.norm(shell, norm, axis=1, keepdims=True)
        place = np.array([0.75 * scene.size * np.cos(angle), 0.75 * scene.size * np.sin(angle), radius])
        scene = scene.with_soil(radius * shell[shell[:, 2] > -0.9] + place)
    return scene


def lone_leaf(scene: Scene, rng: Generator) -> Scene:
    return scene.take(scene.leaves == np.bincount(scene.leaves)[1:].argmax() + 1)


def on_a_table(scene: Scene, rng: Generator) -> Scene:
    rows, laid, edge = [], [], 0.0
    for number in [n for n in np.argsort(-np.bincount(scene.leaves)) if n and n in scene.leaves][:4]:
        rows.append(np.flatnonzero(scene.leaves == number))
        blade = scene.xyz[rows[-1]] - scene.xyz[rows[-1]].mean(axis=0)
        blade = blade @ np.linalg.svd(blade, full_matrices=False)[2].T
        laid.append(blade + np.array([0, edge - blade[:, 1].min(), 0.05 - blade[:, 2].min()]))
        edge = laid[-1][:, 1].max() + 1
    scene = scene.take(np.concatenate(rows), np.concatenate(laid) - [0, edge / 2, 0])
    return scene.with_soil(scene.board(np.ptp(scene.xyz[:, 0]) + 4, edge + 4, rng))


def carved(scene: Scene, rng: Generator) -> Scene:
    step, around = max(0.7 * scene.spacing, 0.07), np.mgrid[-3:4, -3:4, -3:4].reshape(3, -1).T
    cells = np.unique(np.round(scene.xyz / step), axis=0)
    grid = step * np.unique((cells[:, None] + around).reshape(-1, 3), axis=0)
    distance, nearest = KDTree(scene.xyz).query(grid)
    return scene.take(nearest[distance < 2.2 * step], grid[distance < 2.2 * step])


def doubled(scene: Scene, rng: Generator) -> Scene:
    shift = rng.normal(size=3)
    ghost = scene.xyz + 0.35 * shift / np.linalg.norm(shift)
    return scene.take(np.tile(np.arange(len(ghost)), 2), np.concatenate([scene.xyz, ghost]))


def in_lines(scene: Scene, rng: Generator) -> Scene:
    rows, gap = np.tile(np.arange(len(scene.xyz)), 3), 2.5 * scene.spacing
    xyz = scene.xyz[rows] + rng.normal(0, scene.spacing / 4, (len(rows), 3))
    xyz[:, 0] = gap * np.round(xyz[:, 0] / gap)
    return scene.take(rows, xyz)


CONDITIONS = {
    "As scanned": lambda scene, _: scene,
    "In a pot on a floor, before a wall": before_a_wall,
    "Drooping, in a pot": drooping,
    "Solid voxels, as from space carving": carved,
    "Two copies, slightly misaligned": doubled,
    "With a tag in the pot": tagged,
    "With a ball and two cubes for scale": among_markers,
    "In scan lines": in_lines,
    "One cut leaf": lone_leaf,
    "Four cut leaves on a table": on_a_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", help="bare plants with true_class and true_instance")
    parser.add_argument("--up", choices=AXES, default="z")
    parser.add_argument("--every", type=int, default=1, help="take every Nth plant")
    parser.add_argument("--model", default="organs")
    arguments = parser.parse_args()
    plants = [Scene.read(path, arguments.up) for path in arguments.files[:: arguments.every]]
    model = find_model(arguments.model)
    print(f"| {len(plants)} plants | mIoU | Leaf F1 | Count exact |\n|---|---|---|---|")
    for name, change in CONDITIONS.items():
        scores = []
        for seed, plant in enumerate(plants):
            scene = change(plant, np.random.default_rng(seed))
            cloud = petiole.Cloud(scene.xyz, {"true_class": scene.classes, "true_instance": scene.leaves})
            scores.append(score(petiole.segment(cloud, model), read_labels(cloud, Layout())))
        found = summarise(scores)
        print(f"| {name} | {found.classes.miou:.3f} | {found.leaves['f1']:.3f} | {found.counts.exact:.0%} |")


if __name__ == "__main__":
    main()
