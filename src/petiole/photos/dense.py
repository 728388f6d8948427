"""Stage 2: a depth map for every view and one cloud, from whatever the workspace lacks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache as once

import numpy as np

from petiole.geometry.voxels import point_spacing
from petiole.photos import fusion, stereo
from petiole.photos.cuda import colmap_stereo, has_cuda_stereo
from petiole.photos.framing import Ball
from petiole.photos.fusion import Points
from petiole.photos.scene import View
from petiole.photos.work import Progress, each
from petiole.photos.workspace import Workspace, read_points, with_maps
from petiole.runtime.store import Arrays, Cache


def densify(
    views: Sequence[View], workspace: Workspace, ball: Ball, device: str, cache: Cache, progress: Progress
) -> tuple[list[View], Points]:
    """The views with depth and normals, and the cloud."""
    maps = [workspace.maps(view.name) for view in views]
    views = [with_maps(view, *paths) if paths else view for view, paths in zip(views, maps, strict=True)]
    lacking = [index for index, paths in enumerate(maps) if not paths]
    if workspace.cloud:
        points = read_points(workspace.cloud)
        spacing = point_spacing(points.xyz)
        rendered = each(
            "depth", lambda i: fusion.with_rendered_depth(views[i], points, spacing), lacking, progress
        )
        views = _replaced(views, lacking, rendered)
        return views, fusion.as_seen(views, points)

    ranks = stereo.rank_neighbours([view.camera for view in views], ball)
    if lacking:
        views = _replaced(views, lacking, _stereo(views, lacking, ranks, ball, device, cache, progress))

    def check(index: int) -> np.ndarray:
        view, witnesses = views[index], [views[other] for other in ranks[index][: fusion.WITNESSES]]
        return fusion.consistent(view, witnesses) & ~view.still_at(view.depth.shape)

    def check_all() -> Arrays:
        return {
            str(i): np.packbits(kept)
            for i, kept in enumerate(each("checks", check, range(len(views)), progress))
        }

    checks = cache.keep("checks", check_all)
    views = [_only(view, _unpacked(checks[str(index)], view.depth.shape)) for index, view in enumerate(views)]
    return views, Points(**cache.keep("cloud", lambda: fusion.thinned(fusion.fuse(views)).arrays()))


def _stereo(
    views: Sequence[View],
    wanted: Sequence[int],
    ranks: Sequence[Sequence[int]],
    ball: Ball,
    device: str,
    cache: Cache,
    progress: Progress,
) -> list[View]:
    """The wanted views with depth. Each is kept as soon as it is done."""
    on_cpu = stereo.Stereo(views, ranks, ball)
    on_gpu = once(lambda: colmap_stereo(views, ranks, ball))

    def match(index: int) -> View:
        return on_gpu()[index] if has_cuda_stereo(device) else on_cpu.with_depth(index)

    def kept(index: int) -> View:
        stored = cache.given(views[index].name).keep("depth", lambda: _stored(match(index)))
        known = _unpacked(stored["known"], tuple(stored["shape"]))
        depth, normals = np.zeros(known.shape, np.float32), np.zeros((*known.shape, 3), np.float32)
        depth[known], normals[known] = stored["depth"], stored["normals"]
        return replace(views[index], depth=depth, normals=normals)

    if has_cuda_stereo(device):  # It does all views at once, so threads would each start it.
        return [kept(index) for index in wanted]
    return each("depth", kept, wanted, progress)


def _stored(view: View) -> Arrays:
    known = view.depth > 0
    values = {"depth": view.depth[known], "normals": view.normals[known].astype(np.float16)}
    return {"shape": np.array(known.shape), "known": np.packbits(known), **values}


def _unpacked(bits: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.unpackbits(bits, count=shape[0] * shape[1]).reshape(shape).astype(bool)


def _only(view: View, kept: np.ndarray) -> View:
    return replace(view, depth=view.depth * kept, normals=view.normals * kept[..., None])


def _replaced(views: Sequence[View], indices: Sequence[int], others: Sequence[View]) -> list[View]:
    new = dict(zip(indices, others, strict=True))
    return [new.get(index, view) for index, view in enumerate(views)]
