"""Stages 1 to 3: from a folder to a clean, upright plant and its posed views."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, FileError
from petiole.photos import still
from petiole.photos.cleaning import Cleaned, clean
from petiole.photos.colmap import Poses
from petiole.photos.copies import find_copies
from petiole.photos.cuda import has_cuda_stereo
from petiole.photos.dense import densify
from petiole.photos.framing import Ball
from petiole.photos.images import read_photo
from petiole.photos.markers import Sightings, marker_side, sight_markers
from petiole.photos.poses import check_spread, find_poses, recentred
from petiole.photos.scene import Scene, View
from petiole.photos.settings import RoundThing, Settings
from petiole.photos.views import load_view, turned, turned_camera
from petiole.photos.work import Progress, each, silent
from petiole.photos.workspace import FEWEST, Workspace
from petiole.runtime.store import Arrays, Cache
from petiole.runtime.threads import in_threads

MOST_PHOTOS = 120
_MARKER_SIZE = 2400  # The longest side at which markers are looked for.


def reconstruct(
    workspace: Workspace,
    settings: Settings,
    cache: Cache,
    progress: Progress = silent,
    warn: Callable[[str], None] = silent,
) -> tuple[Scene, Cache]:
    """The scene, and the cache for whatever is made from it."""
    cache = cache.given(workspace.digest())
    poses, unregistered = _poses(workspace, cache, progress, warn)
    cameras = poses.cameras()
    ball = Ball.framed_by(cameras, poses.points)
    check_spread(cameras, ball.centre)
    scale = 1.0
    if settings.marker_size:
        scale = settings.marker_size / _marker_side(workspace, poses, cache, progress)

    paths = [workspace.images / str(name) for name in poses.names]
    read_small = partial(read_photo, longest=still.SIZE)
    is_fixed = still.is_fixed_camera(list(in_threads(read_small, paths[: still.SAMPLE])))
    small = list(in_threads(read_small, paths)) if is_fixed else []

    def load(index: int) -> tuple[View, int]:
        camera = cameras[index]
        whole = workspace.maps(poses.names[index])
        box = (0, 0, camera.width, camera.height) if whole else ball.box(camera)
        background = still.still_background(small[index], small) if small else None
        return load_view(workspace, str(poses.names[index]), poses.lens(index), camera, box, still=background)

    views, turns = zip(*each("photos", load, range(len(poses)), progress), strict=True)
    cache = cache.given(has_cuda_stereo(settings.device))
    dense, points = densify(views, workspace, ball, settings.device, cache, progress)
    upright = [turned_camera(camera, count) for camera, count in zip(cameras, turns, strict=True)]
    cache = cache.given(settings.method)

    def cleaned_within(box: np.ndarray | None) -> Cleaned:
        paper = settings.method == "paper"
        return Cleaned(**cache.keep("clean", lambda: asdict(clean(points, dense, upright, ball, paper, box))))

    if settings.circle or not settings.crop:
        cleaned = cleaned_within(None)
    if settings.circle and settings.circle_diameter:
        scale = settings.circle_diameter / _diameter(cleaned, settings.circle)
    if settings.crop:
        box = np.sort(np.reshape(settings.crop, (2, 3)), axis=0) / scale
        cache = cache.given(box.tolist())
        cleaned = cleaned_within(box)

    points, rotation = points[cleaned.rows], cleaned.rotation
    colours = dict(zip(("red", "green", "blue"), points.colours.T.copy(), strict=True))
    scene = Scene(
        tuple(_moved(turned(view, count), rotation, scale) for view, count in zip(dense, turns, strict=True)),
        Cloud(scale * points.xyz @ rotation.T, colours, settings.unit),
        (points.normals @ rotation.T).astype(np.float32),
        cleaned.pot,
        unregistered,
    )
    return scene, cache


def _poses(
    workspace: Workspace, cache: Cache, progress: Progress, warn: Callable[[str], None]
) -> tuple[Poses, tuple[str, ...]]:
    """The poses of the photos that will be used, and the names of those that have none."""
    tried = workspace.photos if workspace.models else _distinct(workspace, cache, warn)
    if len(tried) > MOST_PHOTOS:
        warn(f"of the {len(tried)} photos, {MOST_PHOTOS} are used, evenly spread by name")
    if not workspace.models:
        tried = [tried[index] for index in _spread(len(tried))]

    def solve() -> Arrays:
        if not workspace.models:
            return find_poses(workspace.images, tried, progress).arrays()
        model = workspace.read_model()
        settled = workspace.cloud or any(map(workspace.maps, tried))
        return Poses.of(model if settled else recentred(model)).arrays()

    poses = Poses(**cache.keep("poses", solve))
    present = np.flatnonzero(np.isin(poses.names, tried))
    if len(present) < FEWEST:
        raise FileError(
            f"only {len(present)} of the model's {len(poses)} photos are in {workspace.images}; put them "
            "there under the names that COLMAP knew, or name the folder of photos alone"
        )
    if absent := [str(name) for name in poses.names if name not in tried]:
        warn(f"photos of the model that are not in {workspace.images}: {', '.join(absent)}")
    unregistered = tuple(name for name in tried if name not in poses.names)
    if unregistered:
        warn(f"{len(unregistered)} of {len(tried)} photos were not registered: {', '.join(unregistered)}")
    return poses.only(present[_spread(len(present))].tolist()), unregistered


def _distinct(workspace: Workspace, cache: Cache, warn: Callable[[str], None]) -> Sequence[str]:
    """The names of the photos that are no copies of others."""
    names = np.array(workspace.photos)
    copies = cache.keep("copies", lambda: {"rows": find_copies(workspace.images, workspace.photos)})["rows"]
    distinct: list[str] = names[~copies].tolist()
    if len(distinct) < FEWEST:
        raise FileError(
            f"there are too few photos ({len(distinct)}), as the rest are copies of them; "
            "take about 30 from all around the plant"
        )
    if copies.any():
        warn(f"copies of other photos are left out: {', '.join(names[copies])}")
    return distinct


def _spread(count: int) -> Sequence[int]:
    return np.linspace(0, count - 1, min(count, MOST_PHOTOS)).round().astype(int).tolist()


def _marker_side(workspace: Workspace, poses: Poses, cache: Cache, progress: Progress) -> float:
    cameras = poses.cameras()

    def sight(index: int) -> Sightings:
        camera, name = cameras[index], str(poses.names[index])
        box = 0, 0, camera.width, camera.height
        return sight_markers(load_view(workspace, name, poses.lens(index), camera, box, _MARKER_SIZE)[0])

    def measure() -> Arrays:
        return {"side": np.array(marker_side(each("markers", sight, range(len(poses)), progress)))}

    return float(cache.keep("marker", measure)["side"])


def _diameter(cleaned: Cleaned, circle: RoundThing) -> float:
    """That of the circle which the user measured, in the cameras' frame. The other never stands in for it."""
    found = {"turntable": float(cleaned.turntable), "rim": float(cleaned.rim)}
    if np.isfinite(found[circle]):
        return found[circle]
    words = {"turntable": "turntable", "rim": "pot's rim"}
    others = (
        f"measure the {words[name]} for --circle {name}, " for name in found if np.isfinite(found[name])
    )
    raise CloudError(
        f"no round {words[circle]} was found; it needs some texture, and half its edge in view; "
        f"{''.join(others)}use --marker-size, or leave out the size"
    )


def _moved(view: View, rotation: np.ndarray, scale: float) -> View:
    return replace(
        view, camera=view.camera.moved(rotation, np.zeros(3), scale), depth=view.depth * np.float32(scale)
    )
