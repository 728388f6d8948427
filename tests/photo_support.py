"""Cameras and pictures for the tests of photos."""

import cv2
import numpy as np
from PIL import ExifTags, Image

from petiole.geometry.graphs import unit
from petiole.photos.scene import Camera, View


def ring(count=12, distance=1.0, height=0.7, target=0.2, arc=360, size=(480, 640)):
    """Level cameras that circle the z axis and look at a height on it."""
    cameras = []
    for angle in np.radians(np.linspace(0, arc, count, endpoint=False)):
        centre = np.array([distance * np.cos(angle), distance * np.sin(angle), height])
        forward = unit(np.array([0, 0, target]) - centre)
        right = unit(np.cross(forward, [0, 0, 1]))
        rotation = np.array([right, np.cross(forward, right), forward])
        matrix = np.array([[1.2 * size[1], 0, size[0] / 2], [0, 1.2 * size[1], size[1] / 2], [0, 0, 1]])
        cameras.append(Camera(*size, matrix, rotation, -rotation @ centre))
    return cameras


def plain_view(camera, grey=230):
    image = np.full((camera.height, camera.width, 3), grey, np.uint8)
    return View("plain", camera, image, np.zeros((1, 1), np.float32), np.zeros((1, 1, 3), np.float32))


def save_turned(image, path, orientation):
    """Save an upright picture as a camera does that was held another way up."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = np.rot90(image, {1: 0, 3: 2, 6: 1, 8: 3}[orientation])
    Image.fromarray(stored).save(path, exif=exif.tobytes(), quality=95)


def photo_of_marker(camera, dictionary, side):
    """The view of a marker that lies on the floor beside the axis."""
    marker = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(dictionary), 7, 168)
    corners = np.array([[0, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]]) * side
    edges = np.float32([[0, 0], [168, 0], [168, 168], [0, 168]]) - 0.5
    warp = cv2.getPerspectiveTransform(edges, np.float32(camera.project(corners)[0] - 0.5))
    view = plain_view(camera)
    view.image[:] = cv2.warpPerspective(marker, warp, (camera.width, camera.height), borderValue=255)[
        ..., None
    ]
    return view
