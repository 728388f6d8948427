"""Leaves of simulated photo sets, by both methods and by three classical ones, with the paper's analyses.

    petiole simulate --photos -o sets -n 8 --seed 202
    python benchmarks/photo_leaves.py sets/* --cache work                  # true poses and depth
    python benchmarks/photo_leaves.py sets/* --cache work --from-images
    python benchmarks/photo_leaves.py --rosettes 4 --cache work --methods default

The paper's method costs 25 seconds a view, so here it skips the prompts that fall on no green pixel, whose
masks its filters or the cut-off pot would discard. photo_speed.py runs it in full.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from photo_classics import classical_leaves
from photo_truth import Comparison, evenly, true_scene

from petiole.evaluation.metrics import count_scores
from petiole.photos.apart import reconstruct_apart
from petiole.photos.guided import decide, gather
from petiole.photos.lifting import look_up
from petiole.photos.paper import paper_leaves
from petiole.photos.sam import Encoded, Proposals, Sam
from petiole.photos.scene import Scene
from petiole.photos.settings import Settings
from petiole.photos.sketch import Sketch
from petiole.photos.work import silent
from petiole.photos.workspace import Workspace
from petiole.runtime.store import Cache
from petiole.simulation.photo_sets import Recipe, photograph
from petiole.simulation.turntable import FLAT_ROSETTE

SCORES = ["F1", "mIoU", "AP50", "AP75"]
ERRORS = ["over", "under", "missed", "overlapping"]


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
    """The default's leaves, and what they were after its first few views."""
    sketch = Sketch.of(scene)
    heard = gather(sam, scene, sketch, silent)
    print(f"  the default used {len(heard)} views and {sum(len(t.trust) for t in heard)} masks", flush=True)
    yield "default", decide(sketch, heard)["leaves"]
    for count in (0, 1, 2, 4):
        yield f"default, at most {count} views", decide(sketch, heard[:count])["leaves"]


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", type=Path)
    parser.add_argument("--cache", type=Path, help="keeps reconstructions and the paper's masks")
    parser.add_argument("--from-images", action="store_true", help="use nothing but the photos")
    parser.add_argument("--methods", nargs="+", default=["default", "paper", "classical"])
    parser.add_argument("--paper-views", type=int, default=32, help="evenly spread")
    parser.add_argument("--rosettes", type=int, default=0, help="add so many flat ones, made in --cache")
    arguments = parser.parse_args()
    for index in range(arguments.rosettes):
        arguments.sets.append(arguments.cache / f"{FLAT_ROSETTE}_{index}")
        photograph(
            arguments.sets[-1], Recipe(seed=202, index=index, species=FLAT_ROSETTE, views=16, size=1024)
        )
    sam, thrifty, rows = Sam(), ThriftySam(), defaultdict(list)
    for folder in arguments.sets:
        scene = truth = true_scene(folder)
        cache = Cache(arguments.cache).given(Workspace.at(folder).digest())
        if arguments.from_images:
            scene, cache = reconstruct_apart(
                Workspace.at(folder / "images"), Settings(), Cache(arguments.cache)
            )
        comparison = Comparison.of(scene, truth)
        print(
            f"{folder.name}: {len(scene.views)} views; {comparison.lost:.1%} of leaf points not reconstructed"
        )
        methods = {
            "default": by_default(sam, scene),
            "paper": by_paper(thrifty, scene, arguments.paper_views, cache),
            "classical": classical_leaves(scene.cloud.xyz[~scene.pot]),
        }
        for name, leaves in (answer for method in arguments.methods for answer in methods[method]):
            rows[name].append({"plant": folder.name, **comparison.on_cloud(leaves)})
            if arguments.from_images and name in ("default", f"paper, {arguments.paper_views} views"):
                rows[f"{name}, on the true points"].append(
                    {"plant": folder.name, **comparison.on_truth(leaves)}
                )
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=220, float_precision=3, fmt_str_lengths=50):
        print(pl.DataFrame(next(iter(rows.values()))))
        print(pl.DataFrame([summary(name, pl.DataFrame(plants)) for name, plants in rows.items()]))


if __name__ == "__main__":
    main()
