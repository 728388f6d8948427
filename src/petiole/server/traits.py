"""A scan's measurements, which are kept for as long as its labels and units stay the same."""

from typing import Literal

from petiole.server.history import History, revision
from petiole.server.labelling import load_labelling
from petiole.server.scan import Scan
from petiole.server.stored import FORMAT_VERSION, Facts, read_json, write_json

Part = Literal["traits", "picture"]


def load_measured(scan: Scan, part: Part) -> Facts | None:
    """The rows of the tables, or what the report draws. None if they are out of date."""
    path = scan.cache / f"{part}-{FORMAT_VERSION}.json"
    if not path.exists():
        return None
    facts, now = read_json(path), revision(load_labelling(scan)[0], History(scan))
    return facts if (facts["revision"], facts["units"]) == (now, scan.units) else None


def save_measured(scan: Scan, part: Part, measured_revision: str, **facts: object) -> Facts:
    stored = {"revision": measured_revision, "units": scan.units, **facts}
    write_json(scan.cache / f"{part}-{FORMAT_VERSION}.json", stored)
    return stored
