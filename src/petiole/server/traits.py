"""A scan's measurements, which are kept for as long as its labels and settings stay the same."""

from typing import Literal

from petiole import __version__
from petiole.server.history import History, revision
from petiole.server.labelling import load_labelling
from petiole.server.scan import Scan
from petiole.server.stored import Facts, read_json, write_json

Part = Literal["traits", "picture"]


def measuring_settings(scan: Scan) -> Facts:
    """The settings on which the measurements of given labels depend."""
    return scan.choices.model_dump(mode="json", exclude={"model", "up"})


def load_measured(scan: Scan, part: Part) -> Facts | None:
    """The rows of the tables, or what the report draws. None if they are out of date."""
    path = scan.cache / f"{part}-{__version__}.json"
    if not path.exists():
        return None
    facts, now = read_json(path), revision(load_labelling(scan)[0], History(scan))
    return facts if (facts["revision"], facts["settings"]) == (now, measuring_settings(scan)) else None


def save_measured(scan: Scan, part: Part, measured_revision: str, **facts: object) -> Facts:
    stored = {"revision": measured_revision, "settings": measuring_settings(scan), **facts}
    write_json(scan.cache / f"{part}-{__version__}.json", stored)
    return stored
