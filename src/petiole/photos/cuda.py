"""Stage 2 where pycolmap was built with CUDA: COLMAP's own stereo."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from petiole.core.errors import ModelError
from petiole.photos.colmap import pycolmap
from petiole.photos.framing import Ball
from petiole.photos.fusion import WITNESSES
from petiole.photos.scene import View
from petiole.photos.workspace import with_maps

_SIZE = 1200  # The longest side of a depth map.


def has_cuda_stereo(device: str) -> bool:
    """Whether pycolmap was built with CUDA, and the chosen device is such a GPU."""
    return pycolmap.has_cuda and device == "cuda"


def colmap_stereo(views: Sequence[View], neighbours: Sequence[Sequence[int]], ball: Ball) -> list[View]:
    """The views with depth and normals. Each is matched with its `neighbours`, which come best first."""
    distances = np.linalg.norm([view.camera.centre - ball.centre for view in views], axis=1)
    options = pycolmap.PatchMatchOptions(
        max_image_size=_SIZE,
        depth_min=max(distances.min() - ball.radius, 0.15 * distances.min()),
        depth_max=distances.max() + ball.radius,
    )
    with TemporaryDirectory(prefix="petiole-") as scratch:
        root = Path(scratch)
        _write_workspace(root, views, neighbours)
        try:
            pycolmap.patch_match_stereo(root, options=options)
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"COLMAP's stereo failed on the GPU ({error}); use --device cpu") from error
        return [
            with_maps(
                view, *(root / f"stereo/{of}_maps/{index}.png.geometric.bin" for of in ("depth", "normal"))
            )
            for index, view in enumerate(views)
        ]


def _write_workspace(root: Path, views: Sequence[View], neighbours: Sequence[Sequence[int]]) -> None:
    """A dense workspace with views named by number. Given depths and sources, it needs no points."""
    for name in ("images", "sparse", "stereo/depth_maps", "stereo/normal_maps", "stereo/consistency_graphs"):
        (root / name).mkdir(parents=True)
    model, problems = pycolmap.Reconstruction(), []
    for index, view in enumerate(views):
        camera, name = view.camera, f"{index}.png"
        (fx, _, cx), (_, fy, cy), _ = camera.matrix
        model.add_camera_with_trivial_rig(
            pycolmap.Camera(
                camera_id=index + 1,
                model="PINHOLE",
                width=camera.width,
                height=camera.height,
                params=[fx, fy, cx, cy],
            )
        )
        pose = pycolmap.Rigid3d(np.column_stack([camera.rotation, camera.translation]))
        model.add_image_with_trivial_frame(
            pycolmap.Image(name=name, camera_id=index + 1, image_id=index + 1), pose
        )
        Image.fromarray(view.image).save(root / "images" / name, compress_level=1)
        problems += [name, ", ".join(f"{other}.png" for other in neighbours[index][:WITNESSES])]
    model.write(root / "sparse")
    (root / "stereo" / "patch-match.cfg").write_text("\n".join(problems) + "\n")
