"""One scan of a workspace, and where its files are."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from petiole.core.cloud import Cloud, Unit
from petiole.core.errors import FileError
from petiole.io import read
from petiole.io.atomic import atomic_path
from petiole.server.errors import ConflictError
from petiole.server.folder import Folder, stamp
from petiole.server.names import full_suffix


@dataclass(frozen=True)
class Scan:
    """A point cloud that the app knows. Workers are sent these.

    Attributes:
        home: Its own folder in the workspace, which is named by its id.
        folder: The user's folder, if one is served.
        name: What the page and the tables call it. It is never used as a path.
        file: Its path in the user's folder; None if the workspace alone has it.
        stamp: That file's size and time.
        units: As the user stated them.
        up: The signed axis, if the user stated it.
    """

    home: Path
    folder: Folder | None
    name: str
    file: str | None = None
    stamp: list[int] | None = None
    units: Unit | None = None
    up: str | None = None

    @property
    def id(self) -> str:
        return self.home.name

    @property
    def copy(self) -> Path:
        """The workspace's own copy, which uploads and corrected scans have."""
        return self.home / f"source{full_suffix(self.name).lower()}"

    @property
    def cache(self) -> Path:
        """The folder of what can be made again."""
        return self.home / "cache"

    def source(self) -> Path:
        """The file to read."""
        if self.copy.exists() or not (self.folder and self.file):
            return self.copy
        path = self.folder.find(self.file)
        if stamp(path) != self.stamp:
            raise ConflictError(f"{self.name} has changed on disk; reload the page")
        return path

    def read(self) -> Cloud:
        path = self.source()
        try:
            return read(path)
        except FileError as error:
            raise FileError(str(error).replace(str(path), self.name)) from error

    def keep_copy(self) -> None:
        """Corrections name points by their rows, so they need the file as it is now for good."""
        if not self.copy.exists():
            with atomic_path(self.copy) as temporary:
                shutil.copyfile(self.source(), temporary)
