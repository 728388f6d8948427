"""Starting from what COLMAP has done already."""

import shutil

import cv2
import numpy as np
import pytest
from photo_support import photo_of_marker, ring, save_turned
from PIL import Image
from scipy.spatial import KDTree

import petiole
from petiole.core.errors import CloudError, FileError
from petiole.photos import cleaning, cuda
from petiole.photos.colmap import Poses, pycolmap
from petiole.photos.framing import Ball
from petiole.photos.poses import recentred
from petiole.photos.reconstruction import reconstruct
from petiole.photos.settings import Settings
from petiole.photos.stereo import rank_neighbours
from petiole.photos.views import load_view
from petiole.photos.workspace import Workspace, read_map
from petiole.runtime.store import Cache
from petiole.simulation.photo_sets import read_truth


def scene_of(folder, warn=print):
    return reconstruct(Workspace.at(folder), Settings(), Cache(), warn=warn)[0]


def write_map(values, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    height, width, channels = values.shape
    path.write_bytes(
        f"{width}&{height}&{channels}&".encode() + values.transpose(2, 0, 1).astype("<f4").tobytes()
    )


def write_true_maps(turntable, index, root, name):
    truth = np.load(turntable / f"truth/view_{index:03d}.npz")
    write_map(truth["depth"][..., None], root / f"stereo/depth_maps/{name}.geometric.bin")
    write_map(truth["normals"] / 127, root / f"stereo/normal_maps/{name}.geometric.bin")


def share_of_leaves_found(scene, turntable):
    truth = petiole.read(turntable / "fused.ply")
    leaves = truth.xyz[truth.fields["true_class"] == 3]
    gaps = KDTree(scene.cloud.xyz[~scene.pot]).query(leaves)[0]
    return np.mean(gaps < 0.01 * np.ptp(truth.xyz, axis=0).max())


def assert_views_show_the_cloud(scene):
    """Points lie at the depth of the maps, face as the normals say, and have the photos' colours."""
    colours = np.column_stack([scene.cloud.fields[name] for name in ("red", "green", "blue")])
    for view in scene.views[::6]:
        at, rows, columns, depth = view.depth_camera.pixels(scene.cloud.xyz)
        seen = np.abs(view.depth[rows, columns] - depth) < 0.005 * depth
        assert seen.sum() > 0.25 * len(scene.cloud)
        normals = view.normals[rows, columns] @ view.camera.rotation
        assert np.median(np.abs((normals * scene.normals[at]).sum(axis=1))[seen]) > 0.95
        shown = cv2.resize(view.image, view.depth.shape[::-1])[rows, columns]
        assert np.median(np.abs(shown.astype(int) - colours[at])[seen]) < 10


@pytest.fixture
def copy(turntable, tmp_path):
    return shutil.copytree(turntable, tmp_path / "dense", ignore=shutil.ignore_patterns("truth"))


def test_depth_is_rendered_from_a_bare_cloud_and_photos_that_colmap_took_sideways_are_upright(
    turntable, copy
):
    petiole.write(petiole.Cloud(petiole.read(copy / "fused.ply").xyz), copy / "fused.ply")
    for path in (copy / "images").iterdir():
        save_turned(np.rot90(np.asarray(Image.open(path)), 3), path, 6)
    shutil.copy(copy / "images/view_000.jpg", copy / "images/extra.jpg")
    warnings = []
    scene = scene_of(copy.parent, warnings.append)
    assert scene.unregistered == ("extra.jpg",)
    assert warnings == ["1 of 21 photos were not registered: extra.jpg"]
    width, height = Image.open(turntable / "images/view_000.jpg").size
    assert scene.views[0].image.shape == (width, height, 3)
    assert share_of_leaves_found(scene, turntable) > 0.97
    assert_views_show_the_cloud(scene)


def test_depth_maps_are_fused_where_there_is_no_cloud(turntable, copy):
    (copy / "fused.ply").unlink()
    for index in range(20):
        write_true_maps(turntable, index, copy, f"view_{index:03d}.jpg")
    scene = scene_of(copy)
    depth = scene.views[3].depth
    assert (depth == np.load(turntable / "truth/view_003.npz")["depth"] * (depth > 0)).all()
    assert share_of_leaves_found(scene, turntable) > 0.95
    assert_views_show_the_cloud(scene)


def test_a_marker_or_a_circle_scales_the_cloud_and_the_views(turntable, copy, tmp_path):
    diameter, poses = read_truth(turntable).turntable_diameter, Poses.of(Workspace.at(copy).read_model())
    for name, camera in list(zip(poses.names, poses.cameras(), strict=True))[1::4]:
        marker = photo_of_marker(camera, cv2.aruco.DICT_4X4_50, diameter / 2)
        Image.fromarray(marker.image).save(copy / "images" / name)

    def scaled(**size):
        return reconstruct(Workspace.at(copy), Settings(**size), Cache(tmp_path / "cache"))[0]

    metres, marked = scaled(), scaled(marker_size=500 * diameter, units="mm")
    turned, rimmed = (
        scaled(circle_diameter=diameter, circle="turntable"),
        scaled(circle_diameter=1, circle="rim"),
    )
    assert (metres.cloud.unit, marked.cloud.unit, turned.cloud.unit) == (None, "mm", None)
    assert np.allclose(marked.cloud.xyz, 1000 * metres.cloud.xyz, rtol=0.02)
    assert np.allclose(marked.views[0].depth, 1000 * metres.views[0].depth, rtol=0.02)
    assert np.allclose(turned.cloud.xyz, metres.cloud.xyz, rtol=0.03)
    assert np.ptp(rimmed.cloud.xyz[rimmed.pot, 0]) == pytest.approx(1, rel=0.06)


def test_the_rim_never_stands_in_for_a_turntable_that_is_not_found(turntable, monkeypatch):
    monkeypatch.setattr(cleaning, "_turntable", lambda *_: np.nan)
    with pytest.raises(CloudError, match=r"no round turntable .* measure the pot's rim for --circle rim"):
        reconstruct(Workspace.at(turntable), Settings(circle_diameter=250, circle="turntable"), Cache())


def test_colmaps_stereo_gets_a_workspace_that_colmap_reads(turntable, monkeypatch):
    """The GPU's part is played by the true depth."""
    workspace = Workspace.at(turntable)
    poses = Poses.of(workspace.read_model()).only(range(5))
    cameras = poses.cameras()
    box, ball = (0, 0, cameras[0].width, cameras[0].height), Ball.framed_by(cameras, poses.points)
    views = [load_view(workspace, poses.names[i], poses.lens(i), cameras[i], box)[0] for i in range(5)]

    def stereo(root, options):
        pycolmap.MVSModel().read(root, "COLMAP")
        assert np.allclose(Poses.of(pycolmap.Reconstruction(root / "sparse")).matrices, poses.matrices)
        problems = (root / "stereo/patch-match.cfg").read_text().splitlines()
        for index, (name, sources) in enumerate(zip(problems[::2], problems[1::2], strict=True)):
            assert all((root / "images" / other).is_file() and other != name for other in sources.split(", "))
            write_true_maps(turntable, index, root, name)
        depth = np.load(turntable / "truth/view_000.npz")["depth"]
        assert options.depth_min < depth[depth > 0].min() < depth.max() < options.depth_max

    monkeypatch.setattr(pycolmap, "patch_match_stereo", stereo)
    found = cuda.colmap_stereo(views, rank_neighbours(cameras, ball), ball)
    assert (found[4].depth == np.load(turntable / "truth/view_004.npz")["depth"]).all()


def test_distortion_is_taken_out(tmp_path):
    camera = ring()[0]
    lens = pycolmap.Camera(
        model="OPENCV", width=480, height=640, params=[768, 768, 240, 320, 0.4, 0, 0.01, 0]
    )
    spot = np.array([[60.5, 80.5]])
    bent = lens.img_from_cam(np.append((spot - [240, 320]) / 768, 1)[None])[0]
    assert np.linalg.norm(bent - spot) > 10
    rows, columns = np.indices((1280, 960)) / 2 + 0.25  # The photo is larger than the model knows.
    photo = 255 * np.exp(-((columns - bent[0]) ** 2 + (rows - bent[1]) ** 2) / 8)
    Image.fromarray(photo.astype(np.uint8)).save(tmp_path / "a.png")
    view, _ = load_view(Workspace.at(tmp_path), "a.png", lens, camera, (20, 40, 400, 600))
    weights = view.image[..., 0] / view.image[..., 0].sum()
    found = [(weights * (place + 0.5)).sum() for place in np.indices(weights.shape)[::-1]]
    assert found == pytest.approx(view.camera.project(camera.unproject(spot, np.ones(1)))[0][0], abs=0.2)


def test_a_damaged_workspace_says_what_to_do(copy):
    write_map(np.ones((4, 4, 3)), copy / "stereo/normal_maps/view_000.jpg.geometric.bin")
    write_map(np.ones((4, 4, 2)), copy / "stereo/depth_maps/view_000.jpg.geometric.bin")
    with pytest.raises(FileError, match=r"geometric\.bin is damaged"):
        scene_of(copy)
    Image.new("RGB", (100, 20)).save(copy / "images/view_000.jpg")
    with pytest.raises(FileError, match=r"view_000\.jpg is 100 x 20 but its camera is"):
        scene_of(copy)
    (copy / "sparse/0/cameras.txt").unlink()
    with pytest.raises(FileError, match=r"model .* is damaged"):
        scene_of(copy)


def test_normals_are_read_as_colmap_shows_them(tmp_path):
    """Not as ``to_array`` does, which takes the channels for neighbours."""
    normals = np.eye(3)[np.random.default_rng(0).integers(3, size=(6, 9))]
    write_map(normals, tmp_path / "normals.bin")
    theirs = pycolmap.NormalMap()
    theirs.read(tmp_path / "normals.bin")
    shown = theirs.to_bitmap().to_array()
    assert (read_map(tmp_path / "normals.bin", 3).argmax(axis=-1)[shown[..., 0] < 50] == 0).all()
    assert (shown[..., 0] < 50).sum() == normals[..., 0].sum()


def test_a_real_dense_workspace_is_read_but_needs_its_photos(shared):
    root = shared / "data/photos/colmap-dense-layout"
    path, theirs = root / "stereo/depth_maps/frame30.jpg.geometric.bin", pycolmap.DepthMap()
    theirs.read(path)
    assert np.array_equal(read_map(path, 1)[..., 0], theirs.to_array(), equal_nan=True)
    with pytest.raises(FileError, match="workspace has no photos"):
        Workspace.at(root)


def test_cropped_photos_get_their_own_principal_points(shared):
    model = Workspace.at(shared / "data/photos/croton").read_model()
    assert recentred(model).compute_mean_reprojection_error() < 0.6 * model.compute_mean_reprojection_error()
