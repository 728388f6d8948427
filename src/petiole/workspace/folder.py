"""The user's folder, PATH. It is only ever read, and no name or link leads out of it."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath

from petiole.io import READABLE, format_suffix
from petiole.photos.settings import VIDEO_SUFFIXES
from petiole.workspace.errors import NotFoundError, OutsideError
from petiole.workspace.sorting import Run, by_products, is_scan

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".heic", ".heif")
FEWEST_PHOTOS = 5


@dataclass
class Contents:
    """What a folder holds, by path below it.

    Attributes:
        clouds: The `stamp` of each point cloud.
        photos: How many photos each folder of them has.
        videos: Each is of one plant, as a folder of photos is.
        outside: The links that were passed over because they lead elsewhere.
        others: The files that are named like scans, but are tables, notes or `by_products`.
    """

    clouds: dict[str, list[int]] = field(default_factory=dict)
    photos: dict[str, int] = field(default_factory=dict)
    videos: list[str] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Folder:
    """A folder, or a single file, at an absolute `path`."""

    path: Path

    def find(self, name: str) -> Path:
        """The file or folder at a path below this one."""
        path = self._base / name
        if "\0" in name or not self._holds(path):
            raise OutsideError(f"{name} is outside the folder that is served")
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises if a name is too long)
            raise NotFoundError(f"there is no {name} in {self._base}")
        return path

    def find_tree(self, name: str) -> Path:
        """The folder at a path below this one, for code that follows every link in it."""
        top = self.find(name)
        for path in top.rglob("*"):
            if path.is_symlink() and not self._holds(path, top if path.is_dir() else self.path):
                raise OutsideError(f"{self._name(path)} is a link to another place; copy it there instead")
        return top

    def contents(self, exclude: Path) -> Contents:
        """Look through all but hidden folders and `exclude`."""
        found = Contents()
        runs: dict[str, Run] = {}
        everything = []
        if self.path.is_file():
            found.clouds[self.path.name] = stamp(self.path)
        for parent, children, files in os.walk(self.path):
            children[:] = [name for name in children if name[0] != "." and Path(parent, name) != exclude]
            photos = 0
            for path in (Path(parent, name) for name in [*children, *files] if name[0] != "."):
                everything.append(self._name(path))
                if path.is_symlink() and not self._holds(path):
                    found.outside.append(self._name(path))
                elif path.is_file() and _is_scan(path, *stamp(path)):
                    found.clouds[self._name(path)] = stamp(path)
                elif path.suffix.lower() in PHOTO_SUFFIXES:
                    photos += 1
                elif path.suffix.lower() in VIDEO_SUFFIXES:
                    found.videos.append(self._name(path))
                elif path.name == "run.json":
                    with suppress(OSError, ValueError):
                        runs[self._name(path)] = Run.model_validate_json(path.read_bytes())
                elif format_suffix(path) in READABLE:
                    found.others.append(self._name(path))
            if photos >= FEWEST_PHOTOS:
                found.photos[self._name(Path(parent))] = photos
        for name in by_products(found.clouds, everything, runs):
            del found.clouds[name]
            found.others.append(name)
        for name, photos in list(found.photos.items()):
            workspace = PurePosixPath(name).parent  # Of COLMAP, whose work need not be done again.
            if PurePosixPath(name).name == "images" and (self.path / workspace / "sparse").is_dir():
                found.photos[str(workspace)] = photos
        return found

    @property
    def _base(self) -> Path:
        return self.path.parent if self.path.is_file() else self.path

    def _name(self, path: Path) -> str:
        return path.relative_to(self._base).as_posix()

    def _holds(self, path: Path, top: Path | None = None) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(top or self.path))


@lru_cache(100_000)
def _is_scan(path: Path, size: int, time: int) -> bool:
    return is_scan(path)


def stamp(path: Path) -> list[int]:
    """A file's size and the time of its last change."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
