import pytest

from petiole.core.errors import FileError
from petiole.photos.colmap import Poses, pycolmap


def test_a_360_degree_camera_is_refused_with_the_cause(tmp_path):
    (tmp_path / "cameras.txt").write_text("1 EQUIRECTANGULAR 800 400 800 400\n")
    (tmp_path / "images.txt").write_text("1 1 0 0 0 0 0 0 1 a.jpg\n\n")
    (tmp_path / "points3D.txt").touch()
    with pytest.raises(FileError, match=r"360-degree camera \(EQUIRECTANGULAR\)"):
        Poses.of(pycolmap.Reconstruction(tmp_path))
