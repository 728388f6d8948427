"""The work folder of one plot. What is finished in it survives a kill, and is not done again."""

import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from petiole.core.cloud import COLOURS, Cloud
from petiole.core.up import Up
from petiole.engine.tiles import Place, deal
from petiole.geometry.graphs import groups
from petiole.io.atomic import atomic_path
from petiole.io.colours import unit_colours
from petiole.segmentation.stand import Stand
from petiole.segmentation.survey import LAS_GROUND, Survey, marked_ground
from petiole.tiling import arrays
from petiole.tiling.tiles import ANSWER, POINT, Tile

FORMAT_VERSION = 4
_RECORD = np.dtype([*POINT.descr, ("classification", "u1")])
_OWNER = np.dtype("<i4")  # The number of a point's tile, from 1, or one of these:
_NONE, _GROUND = 0, -1


@dataclass(frozen=True)
class Cut:
    """A plot's up and stand, and its tiles in the order of their numbers, with how many points each owns."""

    up: Up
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
    def terrain(self) -> Path:
        """It is there if the plot has any."""
        return self.folder / "plot.terrain"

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

    def fill(self, pieces: Iterable[Cloud]) -> None:
        """Start afresh with what labelling needs of these pieces."""
        self.remove()
        self.folder.mkdir(parents=True)
        for piece in pieces:
            records = np.zeros(len(piece), _RECORD)
            records["xyz"] = np.where(piece.measured[:, None], piece.xyz, np.nan)
            records["classification"] = LAS_GROUND * marked_ground(piece)
            if (colours := unit_colours(piece)) is not None:
                records["colour"] = np.rint(255 * colours)
            arrays.append(self._points, records)

    def pieces(self, stretch: tuple[float, float, float]) -> Iterator[Cloud]:
        """The points in the input's order and coordinates. Those without a position are NaN."""
        for records in arrays.read_in_parts(self._points, _RECORD):
            fields = dict(zip(COLOURS, records["colour"].T, strict=True))
            fields["classification"] = records["classification"]
            yield Cloud(np.ascontiguousarray(records["xyz"]), fields, stretch=stretch)

    def cut(self, pieces: Iterable[Cloud], survey: Survey, margin: int) -> Cut:
        """Deal the points of the `pieces` to their tiles, and note that this is done."""
        assert survey.up
        numbers: dict[Place, int] = {}
        counts: Counter[Place] = Counter()
        for piece in pieces:
            ground, standing = survey.divide(piece)
            owners = np.where(ground, _GROUND, _NONE).astype(_OWNER)
            if survey.stand:
                rows = np.flatnonzero(standing)
                points = np.empty(len(rows), POINT)
                points["xyz"] = survey.stand.frame(survey.up).apply(piece.true_xyz.take(rows, axis=0))
                points["colour"] = np.column_stack([piece.fields[name][rows] for name in COLOURS])
                for place, seen, own in deal(points["xyz"], margin):
                    arrays.append(Tile(self.folder, place).points, points[seen])
                    owners[rows[seen[own]]] = numbers.setdefault(place, len(numbers) + 1)
                    counts[place] += int(own.sum())
            arrays.append(self._owners, owners)
        if survey.terrain:
            arrays.save(self.terrain, **vars(survey.terrain))
        index = {
            "format_version": FORMAT_VERSION,
            "key": self.key,
            "up": asdict(survey.up),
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

    def answered(self, cut: Cut) -> Iterator[tuple[np.ndarray, np.ndarray, dict[Tile, np.ndarray]]]:
        """For each piece: the (N,) mask of its ground, its (N,) answers, and the rows that each tile owns."""
        tiles, taken = list(cut.tiles), dict.fromkeys(cut.tiles, 0)
        for owners in arrays.read_in_parts(self._owners, _OWNER):
            answers = np.zeros(len(owners), ANSWER)
            owned = {tiles[number - 1]: rows for number, rows in groups(owners).items()}
            for tile, rows in owned.items():
                answers[rows] = arrays.read_part(tile.answers, ANSWER, taken[tile], len(rows))
                taken[tile] += len(rows)
            yield owners == _GROUND, answers, owned

    def _as_cut(self, index: dict[str, Any]) -> Cut:
        up = Up(tuple(index["up"]["vector"]), index["up"]["source"])
        stand = index["stand"] and Stand(**index["stand"] | {"origin": tuple(index["stand"]["origin"])})
        return Cut(up, stand, {Tile(self.folder, (x, y)): count for (x, y), count in index["tiles"]})
