"""A scan's measurements, which are kept for as long as its labels and settings stay the same."""

from typing import Literal

from petiole.server.history import History
from petiole.server.scan import Scan
from petiole.server.stored import Facts, read_cached, write_json

Part = Literal["traits", "picture"]


def measuring_settings(scan: Scan) -> Facts:
    """The settings on which the measurements of given labels depend."""
    return scan.choices.model_dump(mode="json", exclude={"model", "up"})


def load_measured(scan: Scan, part: Part) -> Facts | None:
    """The rows of the tables, or what the report draws. None if they are out of date."""
    facts = read_cached(scan.cache / f"{part}.json")
    now = (History(scan).revision(), measuring_settings(scan))
    return facts if facts and (facts["revision"], facts["settings"]) == now else None


def save_measured(scan: Scan, part: Part, measured_revision: str, **facts: object) -> Facts:
    stored = {"revision": measured_revision, "settings": measuring_settings(scan), **facts}
    write_json(scan.cache / f"{part}.json", stored)
    return stored
