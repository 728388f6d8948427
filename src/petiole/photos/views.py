"""Posed photos as pinhole views: undistorted, cropped and upright."""

import cv2
import numpy as np

from petiole.core.errors import FileError
from petiole.photos.colmap import pycolmap
from petiole.photos.images import read_header, read_photo, shrunk
from petiole.photos.scene import Camera, View
from petiole.photos.workspace import Workspace

SIZE = 1600  # The longest side of a view.
_STEP = 8  # Pixels between the places at which a lens is worked out.
_QUARTER_TURN = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]])


def load_view(
    workspace: Workspace,
    name: str,
    lens: pycolmap.Camera,
    camera: Camera,
    box: tuple[int, int, int, int],
    longest: int = SIZE,
    still: np.ndarray | None = None,
) -> tuple[View, int]:
    """The view, still without depth, of the part `box` of a camera's picture, and the turns that it lacks.

    It lacks some only in the user's own model, since COLMAP ignores EXIF rotation. `still` is upright.
    """
    path = workspace.images / name
    header, shape = read_header(path), camera.width / camera.height
    as_stored = bool(workspace.models) and _alike(header.stored_size, shape)
    size = header.stored_size if as_stored else header.size
    if not _alike(size, shape):
        raise FileError(
            f"the photo {name} is {size[0]} x {size[1]} but its camera is {camera.width} x {camera.height}; "
            "use the photos that the model was made from, or name the folder of photos alone"
        )
    part, detail = camera.cropped(*box), max(size) / max(camera.width, camera.height)
    width, height = shrunk((round(part.width * detail), round(part.height * detail)), longest)
    photo = read_photo(path, max(camera.width, camera.height) * width / part.width, upright=not as_stored)
    part = part.resized(width, height)
    stretch = np.divide(photo.shape[1::-1], (camera.width, camera.height))
    places = _distorted(lens, part, stretch)
    image = cv2.remap(photo, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
    turns = header.turns if as_stored else 0
    if still is not None:
        mask = cv2.resize(np.rot90(still, -turns).astype(np.uint8), photo.shape[1::-1])
        still = cv2.remap(mask, places, None, cv2.INTER_NEAREST) > 0
    no_depth = np.zeros((1, 1), np.float32), np.zeros((1, 1, 3), np.float32)
    return View(name, part, image, *no_depth, still), turns


def _distorted(lens: pycolmap.Camera, camera: Camera, stretch: np.ndarray) -> np.ndarray:
    """(H, W, 2) where a pinhole's pixels lie in a lens's picture, stretched. Most are interpolated."""
    columns, rows = camera.width // _STEP + 3, camera.height // _STEP + 3
    coarse = camera.cropped(-_STEP, -_STEP, (columns - 1) * _STEP, (rows - 1) * _STEP).resized(columns, rows)
    places = lens.img_from_cam(coarse.rays().reshape(-1, 3)).reshape(rows, columns, 2) * stretch - 0.5
    places = cv2.resize(places.astype(np.float32), None, None, _STEP, _STEP)
    return places[_STEP : _STEP + camera.height, _STEP : _STEP + camera.width]


def turned(view: View, turns: int) -> View:
    """The view after so many anticlockwise quarter turns of its picture."""
    if not turns:
        return view
    image, depth, normals = (
        np.rot90(picture, turns).copy() for picture in (view.image, view.depth, view.normals)
    )
    normals = normals @ np.linalg.matrix_power(_QUARTER_TURN, turns).T.astype(np.float32)
    return View(view.name, turned_camera(view.camera, turns), image, depth, normals)


def turned_camera(camera: Camera, turns: int) -> Camera:
    for _ in range(turns):
        (fx, _, cx), (_, fy, cy), _ = camera.matrix
        matrix = np.array([[fy, 0, cy], [0, fx, camera.width - cx], [0, 0, 1]])
        pose = _QUARTER_TURN @ camera.rotation, _QUARTER_TURN @ camera.translation
        camera = Camera(camera.height, camera.width, matrix, *pose)
    return camera


def _alike(size: tuple[int, int], shape: float) -> bool:
    return abs(size[0] / size[1] / shape - 1) < 0.01
