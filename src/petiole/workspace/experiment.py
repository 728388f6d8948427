"""A workspace's experiment: its design, and what tracking last made of its scans."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field, model_validator

from petiole.core.errors import PetioleError
from petiole.models.spec import Settings
from petiole.runtime.store import digest_of
from petiole.workspace.history import History
from petiole.workspace.scan import Scan
from petiole.workspace.stored import read_cached, read_json, write_json


class Design(Settings):
    """The table that `petiole track` takes as `--metadata`, and its columns for `--group-by`."""

    titles: list[str] = Field(default_factory=list)
    rows: list[list[str]] = Field(default_factory=list)
    group_by: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _is_a_table(self) -> "Design":
        if len(set(self.titles) - {""}) != len(self.titles):
            raise ValueError("each column needs a title of its own")
        if any(len(row) != len(self.titles) for row in self.rows):
            raise ValueError("each row needs a cell for each title")
        return self


class TrackedLeaf(BaseModel):
    plant_id: int
    leaflet_id: int
    track_id: int
    doubtful: bool
    area: float | None
    unit: str | None


class Visit(BaseModel):
    """A scan as it was tracked."""

    scan: str
    file: str = Field(description="Its name in the tables.")
    version: str = Field(description="Stands for its labels and settings then.")
    series: str
    place: int = Field(description="In its series, from 1.")
    day: float | None
    plants: dict[int, int] = Field(description="The lasting id of each of the scan's plants.")
    leaves: list[TrackedLeaf]


class Outcome(BaseModel):
    inputs: str = Field("", description="Stands for the design and the scans that were tracked.")
    visits: list[Visit] = []
    figures: list[str] = []
    warnings: list[str] = []

    def visit(self, scan: Scan) -> Visit | None:
        """A scan as it was tracked, unless it has changed since."""
        with suppress(PetioleError):  # Its labels may be gone or damaged.
            return next(
                (one for one in self.visits if one.scan == scan.id and one.version == version_of(scan)), None
            )
        return None


@dataclass(frozen=True)
class Experiment:
    """Its files lie in `home`. Corrected links are kept in `results`, as in any results folder."""

    home: Path

    @property
    def results(self) -> Path:
        return self.home / "results"

    def design(self) -> Design:
        path = self.home / "design.json"
        return Design(**read_json(path)) if path.exists() else Design()

    def save_design(self, design: Design) -> None:
        write_json(self.home / "design.json", design.model_dump())

    def outcome(self) -> Outcome:
        return Outcome(**read_cached(self.home / "outcome.json") or {})

    def save_outcome(self, outcome: Outcome) -> None:
        write_json(self.home / "outcome.json", outcome.model_dump())


def version_of(scan: Scan) -> str:
    """A text that differs whenever a scan's labels or measurements may."""
    return digest_of(History(scan).revision(), scan.choices.of_measuring)


def inputs_of(design: Design, scans: list[Scan]) -> str:
    return digest_of(design.model_dump(), [(scan.name, version_of(scan)) for scan in scans])
