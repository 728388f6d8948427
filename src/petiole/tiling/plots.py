"""Labelling a plot that does not fit in memory: read, survey, cut, label the tiles, write."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from petiole import __version__
from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.io.las_stream import LasStream
from petiole.models.package import ModelPackage
from petiole.runtime.workers import Workers
from petiole.tiling import Progress, arrays
from petiole.tiling.tiles import label_tile
from petiole.tiling.workspace import Cut, Workspace
from petiole.trees.answers import assemble
from petiole.trees.survey import Survey

TILE_MEMORY = 1_500_000_000


@dataclass(frozen=True, eq=False)
class LabelledPlot:
    """A plot whose labels lie in a work folder."""

    source: LasStream
    package: ModelPackage
    up: Up
    workspace: Workspace
    cut: Cut

    def parts(self) -> Iterator[Segmentation]:
        """The labels and coordinates, a part at a time and in the file's order."""
        for part, ground, trees, answers in self.workspace.answered(self.cut):
            cloud = replace(part, classes=self.source.empty.classes)
            yield assemble(cloud, ground, trees, answers, self.package.spec, self.up, self.cut.stand)

    def write(self, path: Path, progress: Progress = lambda *_: None) -> None:
        """Save the source with the output fields, in the format that the suffix names."""
        added = (part.to_cloud() for part in self.parts())
        self.source.copy(path, _told(added, "Writing", self.source, progress))


def label_plot(
    path: Path,
    package: ModelPackage,
    work: Path,
    *,
    up: str | None = None,
    voxel: float | None = None,
    device: str = "auto",
    workers: Workers | None = None,
    progress: Progress = lambda *_: None,
) -> LabelledPlot:
    """Label a LAS or LAZ file as `petiole.segment` would, going on from what an earlier call left in `work`.

    Args:
        work: A folder that all `workers` can reach. Its sub-folder ``tiles`` may go once the result is used.
    """
    source, upward = LasStream(path, arrays.PART), Up.given(up or "z")
    workspace = Workspace(work.absolute() / "tiles", _key(path, package, upward, voxel))
    cut = workspace.earlier_cut() or _cut(source, workspace, package, upward, voxel, progress)
    if cut.stand:
        left, total = cut.unfinished(), sum(map(bool, cut.tiles.values()))
        label = partial(label_tile, package=package, stand=cut.stand, device=device)
        progress("Labelling tiles", total - len(left), total)
        labelled = (workers or Workers()).map(label, left, memory=TILE_MEMORY)
        for done, _ in enumerate(labelled, total - len(left) + 1):
            progress("Labelling tiles", done, total)
    return LabelledPlot(source, package, upward, workspace, cut)


def _cut(
    source: LasStream,
    workspace: Workspace,
    package: ModelPackage,
    up: Up,
    voxel: float | None,
    progress: Progress,
) -> Cut:
    def parts(stage: str) -> Iterator[Cloud]:
        return _told(workspace.parts(), stage, source, progress)

    try:
        workspace.fill(_told(source.clouds(), "Reading", source, progress))
        survey = Survey.of(partial(parts, "Surveying"), source.count, package.spec, up, voxel)
        return workspace.cut(parts("Cutting tiles"), survey)
    except BaseException as error:
        workspace.remove()  # Nothing in it can be used again.
        if isinstance(error, OSError):
            raise FileError(f"cannot keep the tiles in {workspace.folder}: {error.strerror}") from error
        raise


def _told(parts: Iterable[Cloud], stage: str, source: LasStream, progress: Progress) -> Iterator[Cloud]:
    total = -(-source.count // source.part)
    progress(stage, 0, total)
    for done, part in enumerate(parts, 1):
        yield part
        progress(stage, done, total)


def _key(path: Path, package: ModelPackage, up: Up, voxel: float | None) -> str:
    """A digest of all that the labels depend on."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(repr((__version__, package.spec.model_dump_json(), up.name, voxel)).encode())
    for name in sorted(package.tensors):
        digest.update(package.tensors[name].tobytes())
    return digest.hexdigest()
