"""Clean-up and scale, on scenes whose every part is known."""

import cv2
import numpy as np
import pytest
from photo_support import photo_of_marker, plain_view, ring
from scipy.spatial.transform import Rotation

from petiole.core.errors import CloudError
from petiole.geometry.rims import outline_circle
from petiole.photos.cleaning import clean
from petiole.photos.framing import Ball, rough_up
from petiole.photos.fusion import Points
from petiole.photos.markers import marker_side, sight_markers
from petiole.photos.silhouettes import in_halo, unmixed
from petiole.photos.still import still_background
from petiole.photos.views import turned_camera

GREEN, PURPLE, TERRACOTTA, SOIL, GREY = (50, 120, 40), (90, 30, 90), (190, 95, 60), (80, 60, 45), (150,) * 3
TILT = Rotation.from_euler("xyz", [70, 20, -40], degrees=True).as_matrix()
DENSITY = 60_000  # Points to a square metre.


def surface(rng, area, place):
    return np.column_stack(np.broadcast_arrays(*place(*rng.random((2, int(area * DENSITY))))))


def disc(rng, radius, height):
    return cone(rng, np.pi * radius**2, lambda t: (radius * np.sqrt(t), height))


def cone(rng, area, profile):
    def place(t, turn):
        radius, height = profile(t)
        return radius * np.cos(2 * np.pi * turn), radius * np.sin(2 * np.pi * turn), height

    return surface(rng, area, place)


def potted_plant(rng, leaf=GREEN, pot=TERRACOTTA):
    """Parts by name. The rim is 0.16 across, and one long leaf hangs down past it."""

    def blade(turn, height, droop):
        flat = surface(rng, 0.012, lambda t, s: (0.2 * t, 0.04 * (s - 0.5), height + 0.15 * t - droop * t**2))
        return flat @ Rotation.from_euler("z", turn).as_matrix()

    return {
        "pot": (cone(rng, 0.05, lambda t: (0.06 + 0.02 * t, 0.12 * t)), pot),
        "soil": (disc(rng, 0.078, 0.11), SOIL),
        "stem": (cone(rng, 0.008, lambda t: (0.004, 0.11 + 0.25 * t)), (110, 80, 50)),
        "leaves": (np.vstack([blade(2.4 * n, 0.24 + 0.03 * n, 0.12) for n in range(1, 5)]), leaf),
        "hanging": (blade(0, 0.2, 0.3), leaf),
    }


def cleaned(parts, cameras, paper=False, box=None):
    """The clean-up of a tilted scene, and the shares of each part that are kept as plant and as pot."""
    xyz = np.vstack([points for points, _ in parts.values()])
    xyz = (xyz + np.random.default_rng(1).normal(0, 0.0004, xyz.shape)) @ TILT.T
    names = np.concatenate([[name] * len(points) for name, (points, _) in parts.items()])
    colours = np.vstack([[colour] * len(points) for points, colour in parts.values()]).astype(np.uint8)
    cameras = [camera.moved(TILT, np.zeros(3), 1) for camera in cameras]
    ball = Ball.framed_by(cameras, np.zeros((0, 3)))
    points = Points(xyz, np.zeros_like(xyz), colours)[np.linalg.norm(xyz - ball.centre, axis=1) < ball.radius]
    names = names[np.linalg.norm(xyz - ball.centre, axis=1) < ball.radius]
    result = clean(points, list(map(plain_view, cameras)), cameras, ball, paper, box)
    plant, pot = (
        {name: (names[result.rows[kept]] == name).sum() / (names == name).sum() for name in parts}
        for kept in (~result.pot, result.pot)
    )
    return result, plant, pot


@pytest.mark.parametrize(("leaf", "pot"), [(GREEN, TERRACOTTA), (PURPLE, TERRACOTTA), (GREEN, (30, 90, 50))])
def test_the_plant_stays_whole_and_its_pot_is_no_part_of_it(leaf, pot):
    rng = np.random.default_rng(0)
    parts = potted_plant(rng, leaf, pot) | {"turntable": (disc(rng, 0.2, 0), GREY)}
    result, plant, potted = cleaned(parts, ring())
    assert min(plant["leaves"], plant["hanging"], plant["stem"]) > 0.93
    assert max(plant["pot"], plant["soil"], plant["turntable"] + potted["turntable"]) < 0.03
    assert potted["soil"] > 0.9
    assert (result.rotation @ TILT)[2, 2] > np.cos(np.radians(0.5))
    assert (result.turntable, result.rim) == pytest.approx((0.4, 0.16), rel=0.015)


def test_floor_wall_and_a_second_plant_go_and_an_endless_floor_is_no_turntable():
    rng = np.random.default_rng(0)
    other = {
        f"other {name}": (xyz + np.array([-0.45, 0, 0]), c) for name, (xyz, c) in potted_plant(rng).items()
    }
    other["other hanging"] = other["other leaves"]
    room = {
        "floor": (surface(rng, 1.0, lambda s, t: (1.4 * s - 0.7, t - 0.25, 0)), GREY),
        "wall": (surface(rng, 0.8, lambda s, t: (1.4 * s - 0.7, -0.25, 0.7 * t)), (230,) * 3),
    }
    result, plant, potted = cleaned(potted_plant(rng) | other | room, ring(arc=180))
    assert min(plant["leaves"], plant["hanging"]) > 0.95
    assert max(plant[name] + potted[name] for name in other | room) < 0.01
    assert np.isnan(result.turntable)
    assert result.rim == pytest.approx(0.16, rel=0.015)


@pytest.mark.parametrize(("relief", "slope"), [(0.04, 0), (0.1, 0.1)])
def test_a_plant_is_parted_from_the_green_cover_that_it_stands_in(relief, slope):
    rng = np.random.default_rng(0)
    plant = {name: part for name, part in potted_plant(rng).items() if name in ("stem", "leaves")}
    clover = (rng.random((1500, 1, 3)) - (0.5, 0.5, 1)) * (1.4, 1.4, relief) + (0, 0, 0.17)
    cover = (clover + (rng.random((40, 3)) - 0.5) * (0.035, 0.035, 0.004)).reshape(-1, 3)
    cover[:, 2] += slope * cover[:, 0]
    _, kept, _ = cleaned(plant | {"cover": (cover, (70, 140, 50))}, ring(target=0.27))
    assert kept["leaves"] > 0.95 and kept["stem"] > 0.6 and kept["cover"] < 0.002


def test_a_box_overrules_which_plant_is_taken():
    rng = np.random.default_rng(0)
    other = {f"other {name}": (xyz * 0.6 + (-0.38, 0, 0), c) for name, (xyz, c) in potted_plant(rng).items()}
    parts = potted_plant(rng) | other
    turn = cleaned(parts, ring())[0].rotation @ TILT
    xyz = np.vstack([points for points, _ in other.values()]) @ turn.T
    _, kept, _ = cleaned(parts, ring(), box=np.array([xyz.min(axis=0) - 0.005, xyz.max(axis=0) + 0.005]))
    assert kept["other leaves"] > 0.9 and kept["leaves"] < 0.02 and kept["stem"] == 0


@pytest.mark.parametrize("moves", [False, True])
def test_a_textured_background_is_known_by_keeping_its_place_but_a_stem_on_the_axis_is_not(moves):
    rng = np.random.default_rng(0)
    wall = cv2.resize(rng.integers(60, 200, (40, 80, 1), np.uint8), None, fx=3, fy=3)[..., None].repeat(3, 2)
    photos = [wall[:, 9 * turn * moves :][:, :120] + np.uint8(turn) for turn in range(8)]
    for turn, photo in enumerate(photos):
        photo[30:90, 58:63] = GREEN
        photo[20:30, 20 + 10 * turn : 30 + 10 * turn] = 130
    still = still_background(photos[0], photos)
    if moves:
        assert still is None
    else:
        assert still[92:, 50:70].all() and not still[32:88, 58:63].any() and not still[22:28, 22:28].any()


@pytest.mark.parametrize("backdrop", [25, 230])
def test_the_halo_of_backdrop_around_a_thin_stalk_is_found(backdrop):
    rng = np.random.default_rng(0)
    stalk, halo = (cone(rng, n * 0.01, lambda t, r=r: (r, 0.1 + 0.2 * t)) for n, r in ((9, 0.003), (1, 0.01)))
    views = [plain_view(camera, backdrop) for camera in ring()]
    for view in views:
        view.image[view.camera.pixels(stalk)[1:3]] = GREEN
    found = in_halo(views, np.vstack([stalk, halo]))
    assert not found[: len(stalk)].any() and found[len(stalk) :].all()


@pytest.mark.parametrize("backdrop", [25, 240])
def test_a_blurred_stalk_keeps_its_own_colour(backdrop):
    sharp = np.full((60, 60, 3), backdrop, np.uint8)
    sharp[10:50, 29:32] = GREEN
    blurred = cv2.GaussianBlur(sharp, (0, 0), 0.7)
    errors = [
        np.abs(picture[20:40, 28:33].astype(int) - GREEN).mean() for picture in (blurred, unmixed(blurred))
    ]
    assert errors[1] < 0.4 * errors[0]


def test_the_papers_clean_up_cuts_at_the_rim_and_filters_by_colour():
    rng = np.random.default_rng(0)
    parts = potted_plant(rng) | {"turntable": (disc(rng, 0.2, 0), GREY)}
    parts["fringe"] = (parts["leaves"][0][::30] + 0.002, (230,) * 3)
    result, plant, _ = cleaned(parts, ring(), paper=True)
    assert not result.pot.any()
    assert plant["pot"] == plant["soil"] == plant["fringe"] == 0
    assert plant["hanging"] < 0.9 < plant["leaves"]


def test_a_square_is_no_circle():
    square = np.random.default_rng(0).random((20_000, 3)) * [1, 1, 0]
    assert outline_circle(square) is None
    assert outline_circle(square[np.hypot(*(square[:, :2] - 0.5).T) < 0.4]).radius == pytest.approx(0.4, 0.01)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("arc", [180, 360])
def test_up_is_found_from_photos_that_lie_on_their_side(turns, arc):
    cameras = [turned_camera(camera, turns).moved(TILT, np.zeros(3), 1) for camera in ring(arc=arc)]
    assert rough_up(cameras) @ TILT[:, 2] > 0.995


@pytest.mark.parametrize(
    "dictionary", [cv2.aruco.DICT_4X4_50, cv2.aruco.DICT_6X6_250, cv2.aruco.DICT_ARUCO_ORIGINAL]
)
def test_a_marker_gives_its_side(dictionary):
    views = [photo_of_marker(camera, dictionary, 0.15) for camera in ring(6)]
    assert marker_side(list(map(sight_markers, views))) == pytest.approx(0.15, rel=0.01)


def test_a_marker_that_is_missing_or_beside_the_turntable_gives_no_scale():
    cameras = ring(6)
    with pytest.raises(CloudError, match="no ArUco marker"):
        marker_side([sight_markers(plain_view(camera)) for camera in cameras])
    ((marker, (_, uv)),) = sight_markers(photo_of_marker(cameras[0], cv2.aruco.DICT_4X4_50, 0.15)).items()
    with pytest.raises(CloudError, match="on the turntable"):
        marker_side([{marker: (camera, uv)} for camera in cameras])
