"""What a folder holds: photos alone, or a COLMAP workspace with some of the work done."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from petiole.core.errors import CloudError, FileError
from petiole.geometry.graphs import unit
from petiole.io import read
from petiole.photos.fusion import Points, surface_normals, thinned
from petiole.photos.images import SUFFIXES, find_photos, natural_order, read_header
from petiole.photos.scene import View, resampled
from petiole.photos.settings import VIDEO_SUFFIXES
from petiole.photos.work import Progress, silent
from petiole.runtime.store import digest, digest_of

if TYPE_CHECKING:
    import pycolmap

FEWEST = 5  # Photos.
_PARTS = ("cameras", "images", "points3D")


@dataclass(frozen=True)
class Workspace:
    """A folder that the user named.

    Attributes:
        root: That folder, or the dense workspace in it.
        images: The folder of the photos, whose names are `photos`.
        models: Folders of sparse models.
    """

    root: Path
    images: Path
    photos: tuple[str, ...]
    models: tuple[Path, ...]

    @classmethod
    def at(cls, folder: Path) -> "Workspace":
        if not folder.is_dir():
            raise FileError(f"{folder} is not a folder or a video; name the folder of one plant's photos")
        dense = (path for path in (folder / "dense", folder / "dense" / "0") if (path / "images").is_dir())
        root = next((path for path in dense if _models(path)), folder)
        models, images = _models(root), root / "images"
        if not images.is_dir() or (not models and find_photos(root)):
            images = root
        photos = find_photos(images)
        if models and images != root:  # COLMAP also reads sub-folders.
            below = (path for path in images.glob("*/**/[!.]*") if path.suffix.lower() in SUFFIXES)
            photos += sorted((path.relative_to(images).as_posix() for path in below), key=natural_order)
        if models and not photos:
            raise FileError(f"the COLMAP workspace has no photos; put them in {root / 'images'}")
        if not photos:
            raise FileError(
                "there are no JPEG, PNG or HEIC photos in the folder; name each plant's own folder of photos"
            )
        return cls(root, images, tuple(photos), models)

    @property
    def cloud(self) -> Path | None:
        """The dense cloud, if there is one."""
        path = self.root / "fused.ply"
        return path if self.models and path.is_file() else None

    def maps(self, name: str) -> tuple[Path, Path] | None:
        """A photo's depth map and normal map, if there are any. Geometric ones are the better."""
        for kind in ("geometric", "photometric") if self.models else ():
            depth, normals = (
                self.root / "stereo" / f"{of}_maps" / f"{name}.{kind}.bin" for of in ("depth", "normal")
            )
            if depth.is_file() and normals.is_file():
                return depth, normals
        return None

    def check_photos(self) -> None:
        """Raise if there are too few photos, or one is not a picture."""
        if len(self.photos) < FEWEST:
            raise FileError(
                f"there are too few photos ({len(self.photos)}); at least {FEWEST} are needed, and about 30 "
                "from all around the plant are best"
            )
        for name in self.photos:
            read_header(self.images / name)

    def digest(self) -> str:
        """Changes with the name or content of any file that is used, and with nothing else."""
        files = [self.images / name for name in self.photos]
        files += [path for model in self.models for path in sorted(model.iterdir()) if path.stem in _PARTS]
        files += [path for name in self.photos for path in self.maps(name) or ()]
        files += [self.cloud] if self.cloud else []
        try:
            listed = [(path.relative_to(self.root).parts, digest(path)) for path in files]
        except OSError as error:
            raise FileError(f"cannot read {error.filename}: {error.strerror}") from error
        return digest_of(listed)

    def read_model(self) -> "pycolmap.Reconstruction":
        """The sparse model with the most photos. Only this loads pycolmap, which must not meet torch."""
        from petiole.photos.colmap import pycolmap

        try:
            return max(map(pycolmap.Reconstruction, self.models), key=lambda model: model.num_reg_images())
        except (ValueError, IndexError, RuntimeError, MemoryError) as error:
            raise FileError(
                f"the COLMAP model in {self.root / 'sparse'} is damaged; export it again, or name the folder "
                "of photos alone"
            ) from error


def video_at(path: Path) -> Path | None:
    """The video that a path names: itself, or the only one in a folder without photos."""
    if not path.is_dir():
        return path if path.suffix.lower() in VIDEO_SUFFIXES and path.is_file() else None
    if find_photos(path) or (path / "images").is_dir() or (path / "dense").is_dir():
        return None
    videos = [file for file in path.glob("[!.]*") if file.suffix.lower() in VIDEO_SUFFIXES]
    if len(videos) > 1:
        raise FileError(f"the folder holds {len(videos)} videos; name each of them, as one plant")
    return videos[0] if videos else None


@contextmanager
def open_workspace(path: Path, progress: Progress = silent) -> Iterator[Workspace]:
    """The workspace of a folder, or that of a video's frames for as long as the block runs."""
    if (video := video_at(path)) is None:
        yield Workspace.at(path)
        return
    from petiole.photos.video import save_frames  # Loads FFmpeg.

    with TemporaryDirectory(prefix="petiole-") as frames:
        save_frames(video, Path(frames), progress)
        yield Workspace.at(Path(frames))


def read_points(path: Path) -> Points:
    """A dense cloud, without its colours. Normals are estimated if it has none."""
    cloud = read(path)
    if cloud.measured.sum() < 100:
        raise CloudError(
            f"{path} has almost no points; move it away, and a cloud will be made from the photos"
        )
    normals = np.column_stack([cloud.fields.get(name, np.zeros(len(cloud))) for name in ("nx", "ny", "nz")])
    normals = unit(np.nan_to_num(normals.astype(float))).astype(np.float32)
    points = thinned(Points(cloud.xyz, normals, np.zeros((len(cloud), 3), np.uint8))[cloud.measured])
    return points if points.normals.any() else replace(points, normals=surface_normals(points.xyz))


def with_maps(view: View, depth_path: Path, normal_path: Path) -> View:
    """The view with COLMAP's maps of it, thinned to no more pixels than it has."""
    depth, normals = read_map(depth_path, 1)[..., 0], read_map(normal_path, 3)
    if depth.shape != normals.shape[:2]:
        raise FileError(f"{depth_path} and its normal map differ in size; run COLMAP's stereo again")
    shape = np.minimum(depth.shape, view.image.shape[:2]).tolist()
    depth, normals = resampled(depth, shape), resampled(normals, shape)
    with np.errstate(all="ignore"):  # A GPU that failed leaves any bits at all.
        lengths = np.linalg.norm(normals, axis=-1)
    known = np.isfinite(depth) & (depth > 0) & (np.abs(lengths - 1) < 0.05)
    return replace(view, depth=np.where(known, depth, 0), normals=np.where(known[..., None], normals, 0))


def read_map(path: Path, channels: int) -> np.ndarray:
    """(H, W, C) float32 from COLMAP's ``W&H&C&`` and then one channel after another."""
    try:
        width, height, _, values = path.read_bytes().split(b"&", 3)
        return np.frombuffer(values, "<f4").reshape(channels, int(height), int(width)).transpose(1, 2, 0)
    except ValueError as error:
        raise FileError(f"{path} is damaged; move it away, or run COLMAP's stereo again") from error


def _models(root: Path) -> tuple[Path, ...]:
    folders = [root / "sparse", *sorted(root.glob("sparse/*"))]
    return tuple(
        path for path in folders if (path / "images.bin").is_file() or (path / "images.txt").is_file()
    )
