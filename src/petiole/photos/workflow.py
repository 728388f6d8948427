"""From a folder of photos to labelled leaves: the five stages in order, alone or as a batch's task."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from petiole.batch import Job, Task, plan_folders
from petiole.batch.api import Listener, as_tables, execute
from petiole.batch.jobs import identity
from petiole.core.arguments import PathLike, as_path, as_paths
from petiole.core.cloud import Unit
from petiole.core.errors import FileError, UsageError
from petiole.core.extras import needs_extra
from petiole.core.result import Segmentation
from petiole.photos.organ_model import organ_digests
from petiole.photos.settings import Method, RoundThing, Settings
from petiole.photos.work import Progress, silent
from petiole.runtime.store import Cache, digest
from petiole.traits import Measurements

_EXTRA = ("av", "cv2", "numba", "pillow_heif", "pycolmap", "torch", "transformers")
_PEAK_BYTES = 4 * 2**30


def from_photos(
    folder: str | os.PathLike[str],
    *,
    method: Method = "default",
    circle_diameter: float | None = None,
    circle: RoundThing | None = None,
    marker_size: float | None = None,
    units: Unit | None = None,
    sam: str | os.PathLike[str] | None = None,
    device: str = "auto",
    crop: str | Sequence[float] | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
    warn: Callable[[str], None] = warnings.warn,
) -> Segmentation:
    """Reconstruct the plant in a folder of photos, a COLMAP workspace or a video, and number its leaves.

    The result's cloud is coloured and has z up. The settings are the options of ``petiole photos``.

    Args:
        cache: A folder in which each stage keeps its result, so that a second call resumes.
        progress: Called with a stage's name, and its steps done and in all.
        warn: Called with what the user should know, such as the photos that were not registered.
    """
    settings = Settings(
        method, circle_diameter, circle, marker_size, units, os.fspath(sam) if sam else None, device, crop
    )
    return Photos(settings, progress).segment(Path(folder), Path(cache) if cache else None, warn)


def process_photos(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    metadata: PathLike | None = None,
    scheduler: str | None = None,
    listener: Listener | None = None,
    **settings: Any,
) -> Measurements:
    """Reconstruct plants into a results folder, as ``petiole photos`` does, and return its tables.

    Args:
        inputs: For each plant, a folder of photos, a COLMAP workspace or a video.
        settings: ``method``, ``circle``, ``crop`` and the other settings of `from_photos`.
    """
    if unknown := settings.keys() - Settings.__annotations__.keys():
        raise UsageError(f"there is no option {min(unknown)!r}")
    sam, output = settings.pop("sam", None), as_path("out", out)
    listener = listener or Listener()
    progress = silent if scheduler else listener.on_progress
    task = Photos(Settings(sam=os.fspath(sam) if sam else None, **settings), progress)
    table = None if metadata is None else as_path("metadata", metadata)
    plan = plan_folders(without_results(as_paths("inputs", inputs), output), output, task, table)
    return as_tables(execute(plan, 1, scheduler, listener))


def without_results(folders: Sequence[Path], output: Path) -> Sequence[Path]:
    """The folders but for a results folder without photos, which ``pots/*/`` names on a second run."""
    from petiole.photos.workspace import Workspace

    others = [folder for folder in folders if identity(folder) != identity(output)]
    if 0 < len(others) < len(folders):
        try:
            Workspace.at(output)
        except FileError:
            return others
    return folders


@dataclass(frozen=True)
class Photos(Task):
    """Make a labelled cloud of each folder of photos."""

    shaping: ClassVar[tuple[str, ...]] = ("circle", "circle_diameter", "marker_size", "units", "crop")

    settings: Settings
    progress: Progress = silent

    def __post_init__(self) -> None:
        if not all(map(find_spec, _EXTRA)):
            raise UsageError(needs_extra("working from photos", "photos"))
        object.__setattr__(self, "units", self.settings.unit)

    def describe(self) -> dict[str, Any]:
        from petiole.photos.sam import DEFAULT_MODEL, stamp

        sam = self.settings.sam
        model: dict[str, object] = {"name": sam or DEFAULT_MODEL}
        if sam and Path(sam).is_dir():
            model["stamp"] = stamp(Path(sam))
        if self.settings.method == "default":
            model["organs"] = organ_digests()
        return {"command": "photos", "model": model, "settings": asdict(self.settings)}

    def check(self) -> None:
        from petiole.engine.devices import choose_device

        choose_device(self.settings.device)

    def digest(self, path: Path) -> str:
        from petiole.photos.workspace import Workspace, video_at

        return digest(video) if (video := video_at(path)) else Workspace.at(path).digest()

    def memory(self, path: Path) -> int:
        return _PEAK_BYTES

    def load(self, job: Job, cache: Path, warn: Callable[[str], None]) -> Segmentation:
        return self.segment(job.path, cache, warn)

    def segment(self, folder: Path, cache: Path | None, warn: Callable[[str], None]) -> Segmentation:
        """What can fail quickly is tried first: the photos, and then the model."""
        from petiole.engine.devices import choose_device
        from petiole.photos.apart import reconstruct_apart
        from petiole.photos.doubts import doubts
        from petiole.photos.leaves import find_leaves
        from petiole.photos.sam import check_model
        from petiole.photos.workspace import open_workspace

        settings = self.settings
        if settings.units and not settings.unit:
            warn("photos have no scale, so --units is ignored; add --circle-diameter or --marker-size")
        if not settings.units and (settings.circle_diameter or settings.marker_size):
            warn("sizes are in the unit of the size that you gave; name it with --units for metres")
        with open_workspace(folder, self.progress) as workspace:
            workspace.check_photos()
            settings = replace(settings, device=choose_device(settings.device))
            check_model(settings.sam)
            scene, kept = reconstruct_apart(workspace, settings, Cache(cache), self.progress, warn)
        result = find_leaves(scene, settings.method, settings.sam, settings.device, kept, self.progress)
        for doubt in doubts(scene, result):
            warn(f"the result is doubtful: {doubt}")
        return result
