"""Meshes: reading them, keeping their faces, and labelling and measuring their surface."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from io_support import labelled, refusal
from PIL import Image
from plyfile import PlyData

from petiole.core.cloud import Cloud
from petiole.core.surface import label_surface, surface_points
from petiole.io import limits, read, write
from petiole.traits import from_labels, measure

SQUARE = np.array([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
HALVES = np.array([[0, 1, 2], [0, 2, 3]])
GREEN, YELLOW = (20, 160, 40), (220, 200, 30)
TEXTURED_OBJ = (
    "mtllib a.mtl\n"
    + "".join(f"v {x} {y} {z}\nvt {x} {y}\n" for x, y, z in SQUARE)
    + "usemtl leaf\nf 1/1 2/2 3/3 4/4\n"
)
PLY_HEAD = "ply\nformat ascii 1.0\n{}element vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
PLY_FACES = (
    "element face 1\nproperty list uchar int vertex_indices\n{}end_header\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def atlas():
    """Green, with the top quarter yellow."""
    return Image.fromarray(np.array([[YELLOW] * 8] * 2 + [[GREEN] * 8] * 6, np.uint8))


def area(cloud):
    return trimesh.Trimesh(cloud.xyz, cloud.faces, process=False).area


@pytest.mark.parametrize("name", ["a.obj", "a.glb", "a.stl", "a.ply"])
def test_the_output_of_a_mesh_keeps_its_faces(name):
    ball = trimesh.creation.icosphere(2)
    ball.export(name)
    write(labelled(read(name)), "out.ply")
    theirs, ours = trimesh.load("out.ply", process=False), read("out.ply")
    assert (len(theirs.vertices), len(theirs.faces)) == (len(ball.vertices), len(ball.faces))
    assert theirs.area == pytest.approx(ball.area, rel=1e-5) and area(ours) == pytest.approx(theirs.area)
    assert (ours.unit, ours.up and ours.up.name) == (("m", "y") if name == "a.glb" else (None, None))
    Path(name).write_bytes(Path(name).read_bytes()[: 40 if name == "a.obj" else -70])
    refusal(name)


def test_a_scenes_parts_are_where_it_puts_them():
    scene, part = trimesh.Scene(), trimesh.Trimesh(SQUARE, HALVES, vertex_colors=[GREEN] * 4)
    scene.add_geometry(part, geom_name="leaf")
    scene.graph.update(
        "copy", geometry="leaf", matrix=trimesh.transformations.scale_and_translate(2, [0, 0, 5])
    )
    scene.export("a.glb")
    cloud = read("a.glb")
    assert (area(cloud), cloud.xyz.max(axis=0).tolist()) == (5, [2, 2, 5])
    assert (cloud.fields["green"] == 160).all()


def test_polygons_and_their_properties_are_written_as_they_came():
    Path("a.ply").write_text(PLY_HEAD.format("") + PLY_FACES.format("property uchar tag\n") + "4 0 1 2 3 7\n")
    write(labelled(cloud := read("a.ply")), "b.ply")
    assert cloud.faces.tolist() == HALVES.tolist()
    (corners, tag), *others = PlyData.read("b.ply")["face"].data
    assert (corners.tolist(), tag, others) == ([0, 1, 2, 3], 7, [])
    write(cloud[np.array([True, False, True, True])], "c.ply")
    assert read("c.ply").faces.tolist() == [[0, 1, 2]]


def test_wrong_faces_and_too_many_are_refused(monkeypatch):
    Path("a.ply").write_text(PLY_HEAD.format("") + PLY_FACES.format("") + "3 1 2 4\n")
    Path("a.obj").write_text(TEXTURED_OBJ)
    assert "no vertex" in refusal("a.ply")
    monkeypatch.setattr(limits, "MOST_FACES", 0)
    assert all("more faces than the limit" in refusal(name) for name in ("a.ply", "a.obj"))


@pytest.mark.parametrize("name", ["a.obj", "a.glb", "a.ply"])
def test_the_surface_has_the_colours_of_its_texture(name):
    atlas().save("leaf map.png")
    Path("a.obj").write_text(TEXTURED_OBJ)
    Path("a.mtl").write_text("newmtl leaf\nmap_Kd C:\\scans\\leaf map.png\n")
    visual = trimesh.visual.TextureVisuals(SQUARE[:, :2], image=atlas())
    trimesh.Trimesh(SQUARE, HALVES, visual=visual).export("a.glb")
    head = PLY_HEAD.format("comment TextureFile leaf map.png\n")
    faces = PLY_FACES.format("property list uchar float texcoord\n")
    Path("a.ply").write_text(head + faces + "4 0 1 2 3 8 0 0 1 0 1 1 0 1\n")
    mesh = read(name)
    for cloud in (mesh, surface_points(mesh)[0]):
        assert np.array_equal(cloud.fields["red"], np.where(cloud.xyz[:, 1] > 0.75, YELLOW[0], GREEN[0]))


@pytest.mark.parametrize("reference", ["../outside.png", "{}/outside.png", "link.png"])
def test_a_mesh_reads_nothing_outside_its_folder(tmp_path, reference):
    atlas().save("outside.png")
    (folder := tmp_path / "scan").mkdir()
    (folder / "link.png").symlink_to(tmp_path / "outside.png")
    (folder / "a.obj").write_text(TEXTURED_OBJ)
    (folder / "a.mtl").write_text(f"newmtl leaf\nmap_Kd {reference.format(tmp_path)}\n")
    assert not read(folder / "a.obj").fields


def blade(steps, thickness=0.0):
    """A bent, pointed leaf and its one-sided area. With a thickness it is closed, and has two sides."""
    along, across = np.meshgrid(
        np.linspace(0, 1, 2 * steps + 1), np.linspace(-1, 1, steps + 1), indexing="ij"
    )
    xyz = np.stack([6 * along, 1.5 * np.sin(np.pi * along) * across, 2 * along - 3 * along**2], axis=-1)
    cells = np.arange(along.size).reshape(along.shape)[:-1, :-1].reshape(-1, 1)
    faces = np.vstack(
        [cells + np.array(corners) for corners in ([0, 1, steps + 2], [0, steps + 2, steps + 1])]
    )
    sheet = Cloud(xyz.reshape(-1, 3), faces=faces)
    if not thickness:
        return sheet, area(sheet)
    lift = np.outer(thickness * np.sin(np.pi * along) * (1 - across**2), [0, 0, 0.5])
    sides = np.vstack([sheet.xyz + lift, sheet.xyz - lift])
    return Cloud(sides, faces=np.vstack([faces, faces[:, ::-1] + len(sheet)])), area(sheet)


@pytest.mark.parametrize(("steps", "thickness"), [(2, 0), (60, 0), (4, 0.1), (60, 0.1)])
def test_leaf_area_is_one_sided_however_the_mesh_is_made(steps, thickness):
    mesh, true_area = blade(steps, thickness)
    ones = np.ones(len(mesh), int)
    result = from_labels(mesh.with_fields({"plant_organ": 3 * ones, "leaflet_id": ones}), up="z")
    assert measure(result).leaves["area"].to_list() == [pytest.approx(true_area, rel=0.04)]


def test_the_surface_is_labelled_and_the_vertices_take_its_labels():
    floor = 1000 * SQUARE - [500, 500, 1]
    mesh, _ = blade(10)
    scene = Cloud(np.vstack([mesh.xyz, floor]), faces=np.vstack([mesh.faces, HALVES + len(mesh)]))

    def by_height(points):
        is_leaf = np.abs(points.xyz[:, 2] + 1) > 1e-9
        assert is_leaf.sum() > 20_000, "a floor of two triangles must not take the samples"
        return labelled(points, labels=np.where(is_leaf, 3, 1), ids={"leaflet_id": 5 * is_leaf})

    result = label_surface(scene, by_height)
    assert result.cloud is scene and result.labels.tolist() == [3] * len(mesh) + [1] * 4
    assert result.instances.tolist() == [1] * len(mesh) + [0] * 4


def test_a_few_faces_do_not_make_a_scan_a_mesh():
    scan = Cloud(np.random.default_rng(0).random((100, 3)), faces=HALVES)
    assert surface_points(scan)[0] is scan
    assert len(surface_points(scan[:4])[0]) > 1000
