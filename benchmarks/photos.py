"""Leaves found in simulated photo sets, against their truth."""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import av
import cv2
import numpy as np
import polars as pl
from matplotlib.colors import hsv_to_rgb
from PIL import Image
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from typer import Argument

import petiole
from benchmarks import costs
from benchmarks.baselines import classical_leaves
from petiole.evaluation.metrics import count_scores, leaf_scores
from petiole.geometry.graphs import subsample
from petiole.photos.apart import reconstruct_apart
from petiole.photos.colmap import Poses
from petiole.photos.guided import decide, gather
from petiole.photos.leaves import find_leaves
from petiole.photos.lifting import DEPTH_TOLERANCE, look_up
from petiole.photos.paper import paper_leaves
from petiole.photos.sam import Encoded, Proposals, Sam
from petiole.photos.scene import Scene, View
from petiole.photos.settings import Settings
from petiole.photos.sketch import Sketch
from petiole.photos.work import silent
from petiole.photos.workspace import Workspace
from petiole.runtime.store import Cache
from petiole.simulation.flat_rosettes import FLAT_ROSETTE
from petiole.simulation.parts import Organ
from petiole.simulation.photo_sets import Recipe, photograph

BUD = 0.05  # Of the points of the plant's largest leaf.
SLIVER = 0.1  # Of a leaf's points.
SCORES = ["F1", "mIoU", "AP50", "AP75"]
ERRORS = ["over", "under", "missed", "overlapping"]

HEIGHT = 700
ORGANS = np.array([[0, 0, 0], [110, 80, 50], [255, 150, 0], [255, 255, 255], [255, 0, 0]])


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


class ThriftySam(Sam):
    """Answers only the prompts that fall on green."""

    def encode(self, image: np.ndarray) -> Encoded:
        self._green = image[..., 1] > 1.05 * image[..., ::2].max(axis=-1).astype(float) + 3
        return super().encode(image)

    def propose(self, picture: Encoded, points: np.ndarray) -> Proposals:
        wanted = points[look_up(self._green, points[:, 0])]
        nothing = Proposals(np.zeros((0, 3, *picture.extent[::-1] // 4), "f"), np.zeros((0, 3), "f"))
        return super().propose(picture, wanted) if len(wanted) else nothing


def by_default(sam: Sam, scene: Scene) -> Iterator[tuple[str, np.ndarray]]:
    """The default's leaves, and the organ model's alone."""
    sketch = Sketch.of(scene)
    heard = gather(sam, scene, sketch, silent)
    print(f"  the default used {len(heard)} views and {sum(len(t.trust) for t in heard)} masks", flush=True)
    yield "default", decide(sketch, heard)["leaves"]
    yield "default, without SAM", decide(sketch, [])["leaves"]


def by_paper(sam: Sam, scene: Scene, most: int, cache: Cache) -> Iterator[tuple[str, np.ndarray]]:
    xyz, views = scene.cloud.xyz[~scene.pot], evenly(scene.views, most)
    for count in (most >> halvings for halvings in range(most.bit_length())):
        found = paper_leaves(sam, evenly(views, count), xyz, cache.given("thrifty", sam.identity), silent)
        yield f"paper, {count} views", found.groups


def summary(method: str, plants: pl.DataFrame) -> dict[str, object]:
    row: dict[str, object] = {"method": method, **{name: plants[name].mean() for name in SCORES}}
    for label, suffix in (("", ""), (" no buds", " grown")):
        counts = count_scores(plants["true" + suffix].to_numpy(), plants["found" + suffix].to_numpy())
        row |= {f"MAPE{label}": counts.mape, f"RMSE{label}": counts.rmse, f"R2{label}": counts.r2}
    return row | {name: plants[name].sum() / plants["true"].sum() for name in ERRORS}


def photos(
    sets: Annotated[list[Path] | None, Argument()] = None,
    cache: Path | None = None,
    rosettes: int = 0,
    from_images: bool = False,
    methods: str = "default,paper,classical",
    paper_views: int = 32,
    views: int = 16,
) -> None:
    """Leaves of simulated photo sets by both methods and three classical ones, with the paper's analyses.

    Poses and depth are the true ones, unless --from-images. --cache keeps reconstructions and masks. The
    paper's method skips the prompts that fall on no green pixel, whose masks its filters would discard.
    --rosettes adds so many flat ones, which are made in --cache with --views photos each.
    """
    sets = list(sets or [])
    for index in range(rosettes):
        sets.append(cache / f"{FLAT_ROSETTE}_{index}")
        photograph(sets[-1], Recipe(seed=202, index=index, species=FLAT_ROSETTE, views=views, size=1024))
    sam, thrifty, rows = Sam(), ThriftySam(), defaultdict(list)
    for folder in sets:
        scene = truth = true_scene(folder)
        kept = Cache(cache).given(Workspace.at(folder).digest())
        if from_images:
            scene, kept = reconstruct_apart(Workspace.at(folder / "images"), Settings(), Cache(cache))
        comparison = Comparison.of(scene, truth)
        print(
            f"{folder.name}: {len(scene.views)} views; {comparison.lost:.1%} of leaf points not reconstructed"
        )
        answers = {
            "default": by_default(sam, scene),
            "paper": by_paper(thrifty, scene, paper_views, kept),
            "classical": classical_leaves(scene.cloud.xyz[~scene.pot]),
        }
        for name, leaves in (answer for method in methods.split(",") for answer in answers[method]):
            rows[name].append(comparison.on_cloud(leaves))
            if from_images and name in ("default", f"paper, {paper_views} views"):
                rows[f"{name}, on the true points"].append(comparison.on_truth(leaves))
    tables = {name: pl.DataFrame(plants) for name, plants in rows.items()}
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=220, float_precision=3, fmt_str_lengths=50):
        print(
            pl.DataFrame({"plant": [s.name for s in sets]} | {name: t["mIoU"] for name, t in tables.items()})
        )
        print(pl.DataFrame([summary(name, plants) for name, plants in tables.items()]))


def photo_speed(folder: Path, views: int = 32, model: str | None = None) -> None:
    """Masks and merging by both methods, in full and with the same SAM and views, on one simulated set.

    Take a plant that leaves doubts, such as a rosette of `photos`. Otherwise the default asks SAM nothing.
    """
    truth, sam = true_scene(folder), Sam(model)
    scene = replace(truth, views=evenly(truth.views, views))
    comparison, seconds = Comparison.of(truth, truth), {}
    sam.encode(scene.views[0].image)  # Neither method pays for loading it.
    for method in ("default", "paper"):
        start = time.process_time()
        leaves = find_leaves(scene, method, sam).instances[~scene.pot]
        seconds[method] = time.process_time() - start
        scores = ", ".join(f"{name} {value:.3g}" for name, value in comparison.on_cloud(leaves).items())
        print(f"{method}: {seconds[method]:.1f} core-seconds; {scores}", flush=True)
    print(f"The default is {seconds['paper'] / seconds['default']:.1f} times as fast.")


def video_speed(folder: Path, size: int = 1920) -> None:
    """The whole command on a minute of video at 30 frames a second, and on 60 of its frames as photos.

    FOLDER gets both, once. The camera makes 120 stops around a simulated plant, and shakes at each.
    """
    stops, video, stills = folder / "stops", folder / "walk.mp4", folder / "photos"
    if not video.exists():
        photograph(stops, Recipe(seed=202, index=0, species="capsicum", views=120, size=size))
        pictures = sorted((stops / "images").iterdir())
        stills.mkdir()
        for path in pictures[::2]:
            shutil.copy(path, stills)
        _film(pictures, video)
    for source in (stills, video):
        with TemporaryDirectory() as out:
            print(f"{source.name}: {costs.python('-m', 'petiole', 'photos', source, '-o', out)}", flush=True)


def _film(pictures: list[Path], video: Path) -> None:
    rng = np.random.default_rng(0)
    with av.open(video, "w") as container:
        width, height = Image.open(pictures[0]).size
        options = {"preset": "veryfast", "crf": "20"}
        stream = container.add_stream("libx264", 30, options, width=width, height=height)
        for picture in (np.asarray(Image.open(path)) for path in pictures):
            for _ in range(60 * 30 // len(pictures)):
                shaken = np.roll(picture, rng.integers(-1, 2, 2), axis=(0, 1))
                container.mux(stream.encode(av.VideoFrame.from_ndarray(shaken, "rgb24")))
        container.mux(stream.encode())


def painted(view: View, xyz: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The photo above the same with the nearest point's colour over each pixel."""
    camera = view.camera.resized(view.camera.width * HEIGHT // view.camera.height, HEIGHT)
    photo = cv2.resize(view.image, (camera.width, HEIGHT), interpolation=cv2.INTER_AREA)
    coarse = camera.resized(camera.width // 2, HEIGHT // 2)
    at, rows, columns, depth = coarse.pixels(xyz)
    order, paint = np.argsort(-depth), cv2.resize(photo, (coarse.width, coarse.height))
    paint[rows[order], columns[order]] = colours[at[order]]
    paint = cv2.resize(paint, (camera.width, HEIGHT), interpolation=cv2.INTER_NEAREST)
    return np.vstack([photo, cv2.addWeighted(photo, 0.35, paint, 0.65, 0)])


def overlay(folder: Path, picture: Path, kept: Path | None = None) -> None:
    """Lay the leaves of a folder of photos over some of them. --kept is where a run cached its stages."""
    scene, cache = reconstruct_apart(Workspace.at(folder), Settings(), Cache(kept), warn=print)
    result = find_leaves(scene, cache=cache)
    leaves = result.instances
    bright = 255 * hsv_to_rgb(np.column_stack([leaves * 0.618 % 1, 1 - leaves % 3 / 4, np.ones(len(leaves))]))
    colours = np.where(leaves[:, None] > 0, bright, ORGANS[result.labels])
    views = scene.views[:: len(scene.views) // 5 + 1]
    Image.fromarray(np.hstack([painted(view, scene.cloud.xyz, colours) for view in views])).save(picture)
    print(f"{len(scene.views)} views, {len(scene.cloud)} points, {leaves.max()} leaves")
