"""Labelling a plot that does not fit in memory: survey, cut, label the tiles, part the regions, write."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from petiole import __version__
from petiole.core.classes import PLANT_ID, Role
from petiole.core.cloud import Cloud, Unit
from petiole.core.errors import FileError
from petiole.core.result import Segmentation
from petiole.core.rounding import refuse_rounded
from petiole.core.up import Up
from petiole.engine.predictor import Predictor
from petiole.engine.tiles import Place, tile_reach
from petiole.geometry.numbering import along_the_row
from petiole.geometry.picker import SAMPLE_POINTS
from petiole.io import Reading
from petiole.io.las_stream import LasStream
from petiole.models.package import ModelPackage
from petiole.runtime.progress import Progress
from petiole.runtime.store import digest, digest_of
from petiole.runtime.workers import Workers
from petiole.segmentation.assembly import as_result
from petiole.segmentation.parting import plant_margin
from petiole.segmentation.sites import EVEN_ODDS
from petiole.segmentation.survey import Survey
from petiole.tiling import arrays
from petiole.tiling.fields import with_stand
from petiole.tiling.nodes import Nodes, whole_file_numbers
from petiole.tiling.regions import Region, part_region, plan_regions
from petiole.tiling.tiles import SHRED, Labeller, Tile, label_tile
from petiole.tiling.workspace import Cut, Workspace

Item = TypeVar("Item")

WORKER_MEMORY = 1_500_000_000  # Bytes, for a full tile or region.


@dataclass(frozen=True, eq=False)
class LabelledPlot:
    """A plot whose labels lie in a work folder.

    Attributes:
        plants: For each tile, the whole-file number of each plant id of its region.
        organs: For each field, the numbers of the organs that are left without the shreds, with 0.
    """

    source: LasStream
    package: ModelPackage
    workspace: Workspace
    cut: Cut
    plants: dict[Tile, np.ndarray]
    unsure_plants: frozenset[int]
    organs: Sequence[np.ndarray] = ()

    def parts(self, with_fields: bool = False) -> Iterator[Segmentation]:
        """The labels and coordinates, a part at a time and in the file's order. Ids are whole-file ids.

        Args:
            with_fields: Read the file again for its own fields.
        """
        spec, stand, empty = self.package.spec, self.cut.stand, self.source.empty
        names = [*spec.organ_fields, PLANT_ID]
        bare = (replace(p, fields={}, unit=empty.unit, classes=empty.classes) for p in self._pieces())
        clouds = self.source.clouds() if with_fields else bare
        for cloud, (ground, answers, owned) in zip(clouds, self.workspace.answered(self.cut), strict=True):
            ids = np.zeros((len(names), len(cloud)), np.int32)
            labels, confidence = answers["label"].copy(), answers["confidence"].copy()
            for tile, rows in owned.items():
                *organs, plants = np.load(tile.ids, mmap_mode="r")[answers["node"][rows]].T
                ids[:, rows] = [*map(np.searchsorted, self.organs, organs), self.plants[tile][plants.clip(0)]]
                if len(shreds := rows[plants == SHRED]):
                    labels[shreds] = next(label.value for label in spec.classes if label.role is Role.GROUND)
                    confidence[shreds] = EVEN_ODDS
            named, voxel = dict(zip(names, ids, strict=True)), stand.voxel if stand else None
            yield as_result(
                cloud, labels, confidence, named, ground, spec, self.cut.up, voxel, self.unsure_plants
            )

    def write(self, path: Path) -> None:
        """Save the source with the output fields, in the format that the suffix names."""
        write_plot(self.source, self.parts(), path)

    def _pieces(self) -> Iterator[Cloud]:
        return self.workspace.pieces(self.source.empty.stretch)


def write_plot(
    source: LasStream,
    parts: Iterable[Segmentation],
    path: Path,
    progress: Progress = lambda *_: None,
    unit: Unit | None = None,
) -> None:
    """Save the source with the output fields of its parts, and any `unit`."""
    added = (replace(part.to_cloud(), unit=unit) for part in parts)
    source.copy(path, _told(added, "Writing", source, progress))


def label_plot(
    path: Path,
    package: ModelPackage,
    work: Path,
    *,
    up: str | Sequence[float] | None = None,
    voxel: float | None = None,
    device: str = "auto",
    reading: Reading | None = None,
    workers: Workers | None = None,
    progress: Progress = lambda *_: None,
) -> LabelledPlot:
    """Label a LAS or LAZ file as `petiole.segment` would, going on from what an earlier call left in `work`.

    Args:
        work: A folder that all `workers` can reach. Its sub-folder ``tiles`` may go once the result is used.
    """
    source = LasStream(path, arrays.PART, reading)
    given_up = None if up is None else Up.given(up)
    workspace = Workspace(work.absolute() / "tiles", _key(path, package, given_up, voxel, source.reading))
    cut = workspace.earlier_cut() or _cut(source, workspace, package, given_up, voxel, device, progress)
    tiles = [tile for tile, count in cut.tiles.items() if count]
    if cut.stand is None:
        return LabelledPlot(source, package, workspace, cut, {}, frozenset())
    labeller = Labeller(package, device, cut.stand, cut.up, pinned=voxel is not None)

    def share_out(stage: str, task: Callable[..., None], left: Sequence[Item], total: int) -> None:
        progress(stage, total - len(left), total)
        finished = (workers or Workers()).map(partial(task, labeller=labeller), left, memory=WORKER_MEMORY)
        for done, _ in enumerate(finished, total - len(left) + 1):
            progress(stage, done, total)

    share_out("Labelling tiles", label_tile, cut.unfinished(), len(tiles))
    organs = _number_organs(tiles, len(package.spec.organ_fields))
    regions = plan_regions(organs, plant_margin(package.spec, cut.stand), workspace.terrain)
    unfinished = [region for region in regions.values() if not region.nodes.exists()]
    share_out("Parting plants", part_region, unfinished, len(regions))
    return LabelledPlot(source, package, workspace, cut, *_number_plants(regions), _organs_left(tiles))


def _cut(
    source: LasStream,
    workspace: Workspace,
    package: ModelPackage,
    up: Up | None,
    voxel: float | None,
    device: str,
    progress: Progress,
) -> Cut:
    def pieces(stage: str = "Surveying") -> Iterator[Cloud]:
        return _told(workspace.pieces(source.empty.stretch), stage, source, progress)

    try:
        workspace.fill(_told(source.clouds(), "Reading", source, progress))
        step = source.count // SAMPLE_POINTS + 1
        sample = np.concatenate([piece.xyz[::step].copy() for piece in pieces()])
        refuse_rounded(Cloud(sample, stretch=source.empty.stretch))
        survey = Survey.of(pieces, source.count, package.spec.trees, up, voxel)
        if not package.spec.trees:
            survey = with_stand(Predictor(package, device), pieces, source.count, survey, voxel)
        return workspace.cut(pieces("Cutting tiles"), survey, tile_reach(package.spec))
    except BaseException as error:
        workspace.remove()  # Nothing in it can be used again.
        if isinstance(error, OSError):
            raise FileError(f"cannot keep the tiles in {workspace.folder}: {error.strerror}") from error
        raise


def _number_organs(tiles: list[Tile], fields: int) -> dict[Tile, list[np.ndarray]]:
    """For each tile and field, the whole-file number of each of its organs, from the lowest up."""
    windows = {tile.place: tile.nodes for tile in tiles}
    numbers = [whole_file_numbers(windows, column, lambda xyz: xyz[:, 2]) for column in range(fields)]
    return {tile: [of_field[tile.place] for of_field in numbers] for tile in tiles}


def _organs_left(tiles: list[Tile]) -> list[np.ndarray]:
    """For each field, 0 and the numbers of the organs that the tiles still have, in order."""
    own = ([np.unique(numbers) for numbers in np.load(tile.ids).T[:-1]] for tile in tiles)
    return [np.unique(np.concatenate([[0], *of_field])) for of_field in zip(*own, strict=True)]


def _number_plants(regions: dict[Place, Region]) -> tuple[dict[Tile, np.ndarray], frozenset[int]]:
    """For each tile, the whole-file numbers of its region's plants, along the row; and those in doubt."""
    windows = {place: region.nodes for place, region in regions.items()}
    numbers = whole_file_numbers(windows, 0, lambda xyz: along_the_row(xyz[:, :2]))
    plants: dict[Tile, np.ndarray] = {}
    unsure: set[int] = set()
    for place, region in regions.items():
        plants |= dict.fromkeys(filter(region.owns, region.seen), numbers[place])
        nodes = Nodes.load(region.nodes)
        unsure.update(numbers[place][np.unique(nodes.ids[nodes.own & nodes.unsure])].tolist())
    return plants, frozenset(unsure)


def _told(parts: Iterable[Cloud], stage: str, source: LasStream, progress: Progress) -> Iterator[Cloud]:
    total = -(-source.count // source.part)
    progress(stage, 0, total)
    for done, part in enumerate(parts, 1):
        yield part
        progress(stage, done, total)


def _key(path: Path, package: ModelPackage, *settings: object) -> str:
    """A digest of all that the labels depend on."""
    spec = package.spec.model_dump_json()
    return digest_of(__version__, digest(path), spec, package.digest(), repr(settings))
