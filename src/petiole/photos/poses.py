"""Stage 1: where each photo was taken from."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from petiole.core.errors import CloudError
from petiole.geometry.graphs import unit
from petiole.photos import features, still
from petiole.photos.colmap import Poses, pycolmap
from petiole.photos.features import Features
from petiole.photos.images import Header, read_header, read_photo, shrunk
from petiole.photos.scene import Camera
from petiole.photos.work import Progress, each
from petiole.photos.workspace import FEWEST

_USUAL_FOCAL = 0.9  # In diagonals: a phone's main camera, or a little longer.
_LEAST_ARC = 10.0  # Degrees between the two views that differ most.
_MATCH_PIXELS = 2.0  # How far a match may lie from where a pair's geometry puts it.
_FEWEST_MATCHES = 15
_BUNCHED = (
    "the cameras are bunched in one place, so depth cannot be told: walk around the plant or turn it by "
    "about 10 degrees between photos; with a turntable, fix the camera and use a plain background"
)


def find_poses(folder: Path, names: Sequence[str], progress: Progress) -> Poses:
    """Structure from motion. Of several groups of photos that do not overlap, the largest is returned."""
    headers = [read_header(folder / name) for name in names]
    some = [read_photo(folder / name, still.SIZE) for name in names[: still.SAMPLE]]
    crowded = still.is_fixed_camera(some)
    size = features.affordable_size(some)

    def detect(name: str) -> Features:
        return features.detect(read_photo(folder / name, size), crowded)

    found = each("features", detect, names, progress)
    photos = features.moving(found)
    with TemporaryDirectory(prefix="petiole-") as scratch:
        path = Path(scratch, "features.db")
        with pycolmap.Database.open(path) as database:
            _write_photos(database, headers, photos, size)
            matched = _write_matches(database, photos, progress)
        progress("poses", 0, 1)
        models = pycolmap.incremental_mapping(path, scratch, scratch, _mapping_options()).values()
        progress("poses", 1, 1)
    best = max(models, key=lambda model: model.num_reg_images(), default=None)
    placed = best.num_reg_images() if best else 0
    if best and placed >= max(FEWEST, len(names) / 4):
        poses = Poses.of(recentred(best))
        return replace(poses, names=np.array(names)[poses.names.astype(int) - 1])
    if _show_no_depth(matched) or _nothing_moves(found, photos):
        raise CloudError(_BUNCHED)
    raise CloudError(
        f"only {placed} of the {len(names)} photos could be placed: they overlap too little, or are blurred; "
        "take a sharp photo about every 10 degrees around the plant, with all of it in each"
    )


def recentred(model: pycolmap.Reconstruction) -> pycolmap.Reconstruction:
    """The model with its principal points set free, if that fits clearly better, as for cropped photos.

    COLMAP keeps them in the middle of the picture, and the errors that remain are enough to ruin stereo.
    """
    if model.compute_mean_observations_per_reg_image() < 100:
        return model
    freed, config = pycolmap.Reconstruction(model), pycolmap.BundleAdjustmentConfig()
    for number in freed.reg_image_ids():
        config.add_image(number)
    config.fix_gauge(pycolmap.BundleAdjustmentGauge.TWO_CAMS_FROM_WORLD)
    options = pycolmap.BundleAdjustmentOptions(refine_principal_point=True, print_summary=False)
    options.ceres.loss_function_type = pycolmap.LossFunctionType.SOFT_L1
    solver = options.ceres.solver_options
    solver.max_num_iterations, solver.function_tolerance, solver.num_threads = 30, 1e-4, 1
    pycolmap.create_default_bundle_adjuster(options, config, freed).solve()
    freed.update_point_3d_errors()
    model.update_point_3d_errors()
    better = freed.compute_mean_reprojection_error() < 0.85 * model.compute_mean_reprojection_error()
    return freed if better else model


def check_spread(cameras: Sequence[Camera], subject: np.ndarray) -> None:
    """Raise unless the (3,) subject lies before the cameras, in directions that differ enough for stereo."""
    directions = unit(subject - np.array([camera.centre for camera in cameras]))
    ahead = np.median(np.einsum("vi,vi->v", directions, [camera.rotation[2] for camera in cameras]))
    if ahead < 0.5 or (directions @ directions.T).min() > math.cos(math.radians(_LEAST_ARC)):
        raise CloudError(_BUNCHED)


def _nothing_moves(found: Sequence[Features], moving: Sequence[Features]) -> bool:
    """Judged by the strongest features, since weak ones come and go with the sensor's noise."""
    moved = [np.isin(every.uv[:100, 0], some.uv[:, 0]) for every, some in zip(found, moving, strict=True)]
    return bool(sum(map(np.sum, moved)) < 0.25 * sum(map(len, moved)))


def _write_photos(
    database: pycolmap.Database, headers: Sequence[Header], photos: Sequence[Features], size: int
) -> None:
    """Enter the photos, named 1, 2, ..., and their lenses. Those of one size and zoom share one."""
    cropped = len({header.size for header in headers}) > max(4, len(headers) / 4)  # Then none is shared.
    kinds = [row if cropped else (h.size, h.turns, h.lens) for row, h in enumerate(headers)]
    lenses: dict[object, pycolmap.Camera] = {}
    for number, (header, photo, kind) in enumerate(zip(headers, photos, kinds, strict=True), 1):
        if kind not in lenses:
            width, height = shrunk(header.size, size)
            focal = (header.focal or _USUAL_FOCAL) * math.hypot(width, height)
            lens = pycolmap.Camera(
                model="SIMPLE_RADIAL", width=width, height=height, params=[focal, width / 2, height / 2, 0]
            )
            lens.has_prior_focal_length = header.focal is not None
            lens.camera_id = database.write_camera(lens)
            lenses[kind] = lens
        camera_id = lenses[kind].camera_id
        database.write_image(pycolmap.Image(name=str(number), camera_id=camera_id, image_id=number), True)
        database.write_keypoints(number, photo.uv.astype(np.float32))


def _write_matches(
    database: pycolmap.Database, photos: Sequence[Features], progress: Progress
) -> list[np.ndarray]:
    """Enter the matches that fit a pair's geometry. Returns the (2, M, 2) places of each pair's."""
    vectors = [photo.vectors() for photo in photos]

    def places(pair: tuple[int, int], matches: np.ndarray) -> np.ndarray:
        return np.stack([photos[photo].uv[rows] for photo, rows in zip(pair, matches.T, strict=True)])

    def verify(pair: tuple[int, int]) -> np.ndarray:
        """By OpenCV, whose search gives up on a wrong guess far sooner than COLMAP's."""
        matches = features.match(vectors[pair[0]], vectors[pair[1]])
        first, second = places(pair, matches)
        moved = np.linalg.norm(first - second, axis=1) > features.STILL_PIXELS
        if moved.sum() < _FEWEST_MATCHES:
            return matches[:0]
        _, fits = cv2.findFundamentalMat(
            first[moved], second[moved], cv2.USAC_DEFAULT, _MATCH_PIXELS, 0.999, 2000
        )
        return matches[:0] if fits is None else matches[moved][fits.ravel() > 0]

    pairs = features.choose_pairs(photos)
    verified = zip(pairs, each("matches", verify, pairs, progress), strict=True)
    kept = {pair: matches for pair, matches in verified if len(matches) >= _FEWEST_MATCHES}
    for (a, b), matches in kept.items():
        config = pycolmap.TwoViewGeometryConfiguration.UNCALIBRATED
        database.write_two_view_geometry(
            a + 1, b + 1, pycolmap.TwoViewGeometry(config=config, inlier_matches=matches)
        )
    return [places(pair, matches) for pair, matches in kept.items()]


def _show_no_depth(matched: Sequence[np.ndarray]) -> bool:
    """Whether most pairs overlap as flat pictures do, or as those that were taken from one place."""
    fits = (cv2.findHomography(first, second, cv2.RANSAC, _MATCH_PIXELS)[1] for first, second in matched)
    return sum(fit is not None and fit.mean() > 0.8 for fit in fits) > len(matched) / 2


def _mapping_options() -> pycolmap.IncrementalPipelineOptions:
    """One thread and a seed give the same poses each time. Adjustment is rarer than COLMAP would have it."""
    return pycolmap.IncrementalPipelineOptions(
        num_threads=1,
        random_seed=0,
        extract_colors=False,
        # Foliage keeps few features over three views, and one photo that is refused breaks the ring.
        mapper=pycolmap.IncrementalMapperOptions(abs_pose_min_num_inliers=_FEWEST_MATCHES),
        min_model_size=FEWEST,
        max_num_models=3,
        init_num_trials=30,
        ba_global_frames_ratio=1.5,
        ba_global_points_ratio=1.5,
        ba_global_max_refinements=2,
        ba_global_max_num_iterations=25,
        ba_global_function_tolerance=1e-4,
        ba_local_max_refinements=1,
        ba_local_max_num_iterations=8,
        ba_local_function_tolerance=1e-3,
    )
