"""One scan of a workspace: where its files are, and its settings."""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from petiole import __version__
from petiole.core.cloud import Cloud, Unit
from petiole.io import Reading, read
from petiole.io.atomic import atomic_path
from petiole.runtime.store import digest_of
from petiole.workspace.choices import Choices
from petiole.workspace.errors import ConflictError, renaming
from petiole.workspace.folder import Folder, stamp
from petiole.workspace.names import full_suffix
from petiole.workspace.sorting import companions
from petiole.workspace.stored import Facts, read_cached


@dataclass(frozen=True)
class Scan:
    """A point cloud that the app knows. Workers are sent these.

    Attributes:
        home: Its own folder in the workspace, which is named by its id.
        folder: The user's folder, if one is served.
        name: What the page and the tables call it. It is never used as a path.
        file: Its path in the user's folder; None if the workspace alone has it.
        stamp: That file's size and time.
        from_photos: Its coordinates are the app's own making, so settings for all scans say nothing of them.
        kept_model: The model that it keeps in place of the one for all scans, which does not suit it.
        own: The settings that the user gave this scan alone, by name.
        shared: The settings for all scans.
    """

    home: Path
    folder: Folder | None
    name: str
    file: str | None = None
    stamp: list[int] | None = None
    from_photos: bool = False
    kept_model: str | None = None
    own: Facts = field(default_factory=dict)
    shared: Choices = field(default_factory=Choices)

    @property
    def id(self) -> str:
        return self.home.name

    @property
    def copy(self) -> Path:
        """The workspace's own copy, which uploads and corrected scans have."""
        return self.home / f"source{full_suffix(self.name).lower()}"

    @property
    def cache(self) -> Path:
        """The folder of what can be made again. Another release may read or measure the file otherwise."""
        return self.home / "cache" / __version__

    @property
    def view_file(self) -> Path:
        """There is one for each way of reading the file."""
        return self.cache / f"view-{digest_of(*self._layout)[:8]}.npz"

    @property
    def has_view(self) -> bool:
        return read_cached(self.view_file) is not None

    @property
    def file_units(self) -> Unit | None:
        """Those that the file states, once it has been opened."""
        return (read_cached(self.view_file) or {}).get("unit")

    @property
    def choices(self) -> Choices:
        """The settings in force."""
        return Choices(**self._inherited | self.own)

    def with_own(self, changes: Facts) -> Self:
        """The scan with these settings. One that is as for all scans follows those from then on."""
        own, inherited = self.own | changes, self._inherited
        # Units belong to the scale beside them, and may overrule a file that has not been opened yet.
        holds_units = own.get("units") and (own.get("scale") or not self.has_view)
        kept = [name for name in own if own[name] != inherited[name] or (name == "units" and holds_units)]
        return replace(self, own={name: own[name] for name in kept})

    def source(self) -> Path:
        """The file to read."""
        if self.copy.exists() or not (self.folder and self.file):
            return self.copy
        path = self.folder.find(self.file)
        if stamp(path) != self.stamp:
            raise ConflictError(f"{self.name} has changed on disk; reload the page")
        return path

    def read(self) -> Cloud:
        """The whole cloud, neither scaled nor cropped."""
        path = self.source()
        with renaming(path, self.name):
            return read(path, Reading(*self._layout))

    def keep_copy(self) -> None:
        """Corrections name points by their rows, so they need the file as it is now for good."""
        if not self.copy.exists():
            for companion in companions(self.source()):
                shutil.copyfile(companion, self.home / companion.name)
            with atomic_path(self.copy) as temporary:
                shutil.copyfile(self.source(), temporary)

    @property
    def _inherited(self) -> Facts:
        """The settings for all scans. Their units and scale never overrule a file that states its units."""
        shared = Choices() if self.from_photos else self.shared
        stated = {"units": None, "scale": None} if self.file_units else {}
        return shared.model_dump(mode="json") | stated | {"model": self.kept_model or self.shared.model}

    @property
    def _layout(self) -> list[Any]:
        """The columns and the intrinsics, on which the points themselves depend."""
        return [self.own.get(name, getattr(self.shared, name)) for name in ("columns", "intrinsics")]
