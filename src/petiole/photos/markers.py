"""Printed ArUco markers, whose side gives the scale."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from petiole.core.errors import CloudError
from petiole.photos.scene import Camera, View

# The smaller dictionaries of each kind are the first markers of these.
_DICTIONARIES = ("4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL", "APRILTAG_36h11")
_FEWEST_VIEWS = 3
_PIXELS = 4.0  # How far a corner may lie from where it should.

Sighting = tuple[Camera, np.ndarray]  # With the (4, 2) corners.
Sightings = dict[tuple[int, int], Sighting]  # By dictionary and number.


def sight_markers(view: View) -> Sightings:
    """The markers in a view."""
    aruco = cv2.aruco
    parameters = aruco.DetectorParameters()
    parameters.cornerRefinementMethod = aruco.CORNER_REFINE_SUBPIX
    dictionaries = [aruco.getPredefinedDictionary(getattr(aruco, f"DICT_{name}")) for name in _DICTIONARIES]
    detector = aruco.ArucoDetector(dictionaries, parameters)
    corners, numbers, _, kinds = detector.detectMarkersMultiDict(cv2.cvtColor(view.image, cv2.COLOR_RGB2GRAY))
    if not corners:
        return {}
    found = zip(np.ravel(kinds), np.ravel(numbers), corners, strict=True)
    return {(int(kind), int(number)): (view.camera, uv.reshape(4, 2) + 0.5) for kind, number, uv in found}


def marker_side(views: Sequence[Sightings]) -> float:
    """The side of the markers' black square, in the cameras' frame."""
    markers = defaultdict(list)
    for sightings in views:
        for marker, sighting in sightings.items():
            markers[marker].append(sighting)
    seen = [sightings for sightings in markers.values() if len(sightings) >= _FEWEST_VIEWS]
    if not seen:
        raise CloudError(
            f"no ArUco marker is whole and sharp in {_FEWEST_VIEWS} photos; lay a larger one beside the pot, "
            "or use --circle-diameter, or leave out --marker-size"
        )
    sides = [side for sightings in seen if (side := _side(sightings))]
    if not sides:
        raise CloudError(
            "the ArUco marker does not keep its place beside the plant; lay it flat, on the turntable "
            "if there is one, and use no two copies of a marker"
        )
    if max(sides) > 1.1 * min(sides):
        raise CloudError(
            "the photos show ArUco markers of different sizes; cover all but those of --marker-size"
        )
    return float(np.median(sides))


def _side(sightings: list[Sighting]) -> float | None:
    """A marker's side, leaving out the worst views one by one. None unless half agree on a square."""
    fewest = max(_FEWEST_VIEWS, len(sightings) / 2)
    while len(sightings) >= fewest:
        corners = np.array([_triangulate(sightings, corner) for corner in range(4)])
        errors = [np.abs(camera.project(corners)[0] - uv).max() for camera, uv in sightings]
        if max(errors) < _PIXELS:
            sides, diagonals = (np.linalg.norm(corners - np.roll(corners, by, 0), axis=1) for by in (1, 2))
            lengths = np.append(sides, diagonals / np.sqrt(2))
            return float(lengths.mean()) if np.ptp(lengths) < 0.1 * lengths.mean() else None
        sightings = [one for one, error in zip(sightings, errors, strict=True) if error < max(errors)]
    return None


def _triangulate(sightings: Sequence[Sighting], corner: int) -> np.ndarray:
    rows = []
    for camera, uv in sightings:
        projection = camera.matrix @ np.column_stack([camera.rotation, camera.translation])
        rows += list(np.outer(uv[corner], projection[2]) - projection[:2])
    system = np.array(rows)
    return np.linalg.lstsq(system[:, :3], -system[:, 3])[0]
