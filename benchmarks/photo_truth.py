"""The truth of simulated photo sets, and scores against it. Used by photo_leaves.py and photo_speed.py."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import petiole
from petiole.evaluation.metrics import leaf_scores
from petiole.geometry.graphs import subsample
from petiole.photos.colmap import Poses
from petiole.photos.lifting import DEPTH_TOLERANCE
from petiole.photos.scene import Scene, View
from petiole.photos.workspace import Workspace
from petiole.simulation.parts import Organ

BUD = 0.05  # Of the points of the plant's largest leaf.
SLIVER = 0.1  # Of a leaf's points.


def true_scene(folder: Path) -> Scene:
    """A set with its true poses, depth and cloud. The pot and the turntable are marked by the truth too."""
    poses, views = Poses.of(Workspace.at(folder).read_model()), []
    for name, camera in zip(poses.names, poses.cameras(), strict=True):
        truth = np.load((folder / "truth" / name).with_suffix(".npz"))
        image = np.asarray(Image.open(folder / "images" / name))
        views.append(View(str(name), camera, image, truth["depth"], truth["normals"] / np.float32(127)))
    cloud = petiole.read(folder / "fused.ply")
    normals = np.column_stack([cloud.fields[name] for name in ("nx", "ny", "nz")])
    return Scene(tuple(views), cloud, normals, cloud.fields["true_class"] == Organ.SOIL)


def evenly(views: tuple[View, ...], count: int) -> tuple[View, ...]:
    """At most `count` of the views, evenly spread."""
    return tuple(views[i] for i in np.unique(np.arange(count) * len(views) // count))


@dataclass(frozen=True, eq=False)
class Comparison:
    """N points of a plant, as they were reconstructed, beside the T true ones.

    Attributes:
        classes, leaves: (T,) the truth.
        to_truth: (N,) the nearest true point, or -1 if none is within the depth test's tolerance.
        from_truth: (T,) likewise.
    """

    classes: np.ndarray
    leaves: np.ndarray
    to_truth: np.ndarray
    from_truth: np.ndarray

    @classmethod
    def of(cls, scene: Scene, truth: Scene) -> "Comparison":
        """Bring the points of a scene that are not its pot into the true frame, by cameras and then ICP."""
        cameras = {view.name: view.camera.centre for view in truth.views}
        ours, theirs = np.array([(v.camera.centre, cameras[v.name]) for v in scene.views]).swapaxes(0, 1)
        xyz, real = _fitted(ours, theirs, scene.cloud.xyz), truth.cloud.xyz
        tree, sample = KDTree(real), subsample(len(xyz), 5000)
        for _ in range(10):  # Cameras alone leave the error of the focal length in the scale.
            gaps, nearest = tree.query(xyz[sample])
            close = gaps <= np.quantile(gaps, 0.9)
            xyz = _fitted(xyz[sample[close]], real[nearest[close]], xyz)
        xyz = xyz[~scene.pot]
        reach = DEPTH_TOLERANCE * np.linalg.norm(theirs - xyz.mean(axis=0), axis=1).mean()
        fields = truth.cloud.fields
        return cls(
            fields["true_class"], fields["true_instance"], _near(xyz, real, reach), _near(real, xyz, reach)
        )

    @property
    def lost(self) -> float:
        """The share of the true leaf points that were never reconstructed."""
        return float(np.mean(self.from_truth[self.leaves > 0] < 0))

    def on_cloud(self, leaves: np.ndarray) -> dict[str, float]:
        """Scores of (N,) leaves on their own points. One near no surface is no leaf; lost leaves count."""
        classes, truth = (np.append(values, 0)[self.to_truth] for values in (self.classes, self.leaves))
        absent = np.setdiff1d(self.leaves[self.leaves > 0], truth)
        sure = classes != Organ.STEM_OR_LEAF
        return scores(np.append(truth[sure], absent), np.append(leaves[sure], 0 * absent))

    def on_truth(self, leaves: np.ndarray) -> dict[str, float]:
        """Scores on the true points, where one that was never reconstructed is missed."""
        sure = self.classes != Organ.STEM_OR_LEAF
        return scores(self.leaves[sure], np.append(leaves, 0)[self.from_truth][sure])


def scores(truth: np.ndarray, found: np.ndarray) -> dict[str, float]:
    """The paper's scores of (N,) leaves. For F1, a point is right if it is in its true leaf's one partner."""
    table = np.zeros((truth.max() + 1, found.max() + 1))
    np.add.at(table, (truth, found), 1)
    sizes, found_sizes, shared = table.sum(axis=1)[1:], table.sum(axis=0)[1:], table[1:, 1:]
    right, leaf = shared[linear_sum_assignment(shared, maximize=True)].sum(), leaf_scores(truth, found)
    return {
        "F1": 2 * right / (sizes.sum() + found_sizes.sum()),
        "mIoU": leaf.coverage,
        "AP50": leaf.ap50,
        "AP75": leaf.ap75,
        "true": leaf.true_count,
        "found": leaf.predicted_count,
        "true grown": np.sum(sizes > BUD * sizes.max()),
        "found grown": np.sum(found_sizes > BUD * found_sizes.max(initial=0)),
        **_errors(table[1:][sizes > 0], table.sum(axis=0)),
    }


def _errors(table: np.ndarray, found_sizes: np.ndarray) -> dict[str, float]:
    """How many true leaves show each of the four errors, from their (T, 1 + P) points in each found leaf."""
    shares = table / table.sum(axis=1, keepdims=True)
    missed, main = (
        shares[:, 0] > 0.5,
        np.append(np.zeros((len(table), 1)), table[:, 1:], axis=1).argmax(axis=1),
    )
    parts, owned = shares[:, 1:] > SLIVER, (table > 0.5 * found_sizes)[:, 1:]
    under = ~missed & (np.bincount(main, ~missed)[main] > 1)
    return {
        "over": np.sum((parts & owned).sum(axis=1) > 1),
        "under": under.sum(),
        "missed": missed.sum(),
        "overlapping": np.sum(~missed & ~under & (parts & ~owned & owned.any(axis=0)).any(axis=1)),
    }


def _fitted(ours: np.ndarray, theirs: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    """(N, 3) points after the turn, shift and scale that take (M, 3) places of ours to theirs."""
    a, b = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
    turn, scale = Rotation.align_vectors(b, a)[0], np.linalg.norm(b) / np.linalg.norm(a)
    return scale * turn.apply(xyz - ours.mean(axis=0)) + theirs.mean(axis=0)


def _near(points: np.ndarray, others: np.ndarray, reach: float) -> np.ndarray:
    gaps, nearest = KDTree(others).query(points, distance_upper_bound=reach)
    return np.where(np.isfinite(gaps), nearest, -1)
