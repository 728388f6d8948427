"""The work folder of one plot. What is finished in it survives a kill, and is not done again."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from petiole.core.cloud import Cloud
from petiole.geometry.graphs import groups
from petiole.io.atomic import atomic_path
from petiole.tiling import arrays
from petiole.tiling.arrays import XYZ
from petiole.tiling.tiles import Place, Tile, deal
from petiole.trees.answers import ANSWER
from petiole.trees.stand import Stand
from petiole.trees.survey import Survey

FORMAT_VERSION = 1
_OWNER = np.dtype("<i4")  # The number of a point's tile, from 1, or one of these:
_NONE, _GROUND = 0, -1


@dataclass(frozen=True)
class Cut:
    """A plot's stand, and its tiles in the order of their numbers, with how many points each owns."""

    stand: Stand | None
    tiles: dict[Tile, int]

    def unfinished(self) -> list[Tile]:
        """The tiles without answers, the largest first, so that no worker is left with one at the end."""
        left = [tile for tile, count in self.tiles.items() if arrays.length(tile.answers, ANSWER) != count]
        return sorted(left, key=self.tiles.__getitem__, reverse=True)


@dataclass(frozen=True)
class Workspace:
    """A folder for the work on one content with one model and settings, all of which the `key` stands for."""

    folder: Path
    key: str

    @property
    def _points(self) -> Path:
        return self.folder / "plot.points"

    @property
    def _owners(self) -> Path:
        return self.folder / "plot.owners"

    @property
    def _index(self) -> Path:
        return self.folder / "plot.json"

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def fill(self, parts: Iterable[Cloud]) -> None:
        """Start afresh with the coordinates of these parts."""
        self.remove()
        self.folder.mkdir(parents=True)
        for part in parts:
            arrays.append(self._points, np.where(part.measured[:, None], part.xyz, np.nan))

    def parts(self) -> Iterator[Cloud]:
        """The points in the input's order and coordinates. Those without a position are NaN."""
        return map(Cloud, arrays.read_in_parts(self._points, XYZ))

    def cut(self, parts: Iterable[Cloud], survey: Survey) -> Cut:
        """Deal the points of `parts` to their tiles, and note that this is done."""
        numbers: dict[Place, int] = {}
        counts: dict[Place, int] = {}
        for part in parts:
            ground, trees, xyz = survey.divide(part)
            owners = np.full(len(part), _NONE, _OWNER)
            owners[ground] = _GROUND
            for place, rows, own in deal(xyz, survey.stand) if survey.stand else ():
                arrays.append(Tile(self.folder, place).points, xyz[rows])
                owners[trees[rows[own]]] = numbers.setdefault(place, len(numbers) + 1)
                counts[place] = counts.get(place, 0) + int(own.sum())
            arrays.append(self._owners, owners)
        index = {
            "format_version": FORMAT_VERSION,
            "key": self.key,
            "stand": survey.stand and asdict(survey.stand),
            "tiles": list(counts.items()),
            "sizes": {path.name: path.stat().st_size for path in self.folder.iterdir()},
        }
        with atomic_path(self._index) as temporary:
            temporary.write_text(json.dumps(index), encoding="utf-8")
        return self._as_cut(index)

    def earlier_cut(self) -> Cut | None:
        """The cut that an earlier run made for the same key, if all its files are whole."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            index = json.loads(self._index.read_bytes())
            if (index["format_version"], index["key"]) == (FORMAT_VERSION, self.key) and all(
                (self.folder / name).stat().st_size == size for name, size in index["sizes"].items()
            ):
                return self._as_cut(index)
        return None

    def answered(self, cut: Cut) -> Iterator[tuple[Cloud, np.ndarray, np.ndarray, np.ndarray]]:
        """Each part, with the rows of its ground, and the rows and answers of its trees."""
        tiles, taken = list(cut.tiles), dict.fromkeys(cut.tiles, 0)
        for part, owners in zip(self.parts(), arrays.read_in_parts(self._owners, _OWNER), strict=True):
            answers = np.zeros(len(part), ANSWER)
            for number, rows in groups(owners).items():
                tile = tiles[number - 1]
                answers[rows] = arrays.read_part(tile.answers, ANSWER, taken[tile], len(rows))
                taken[tile] += len(rows)
            trees = np.flatnonzero(owners > 0)
            yield part, np.flatnonzero(owners == _GROUND), trees, answers[trees]

    def _as_cut(self, index: dict[str, Any]) -> Cut:
        stand = index["stand"] and Stand(**index["stand"] | {"origin": tuple(index["stand"]["origin"])})
        tiles = {Tile(self.folder, (x, y)): count for (x, y), count in index["tiles"]}
        return Cut(stand, tiles)
