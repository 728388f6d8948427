"""How far a scan has got: its labels, whether they suit its settings, its measurements, or why it failed."""

from typing import Literal

from pydantic import BaseModel, Field

from petiole.core.cloud import Unit
from petiole.core.errors import FileError
from petiole.workspace.choices import Choices
from petiole.workspace.history import History
from petiole.workspace.index import Workspace
from petiole.workspace.labelling import Labelling, has_labelling, load_labelling
from petiole.workspace.scan import Scan
from petiole.workspace.stored import Facts, read_cached, write_json
from petiole.workspace.wording import in_words

# By the command that labels, the settings that it needs. The others apply at once to any labels.
_NEEDED = {"segment": ("up", "crop", "intrinsics", "columns"), "traits": ("up",)}


class ScanState(BaseModel):
    id: str
    name: str
    units: Unit | None
    up: str | None
    settings: Choices = Field(description="Those in force: its own, and else those for all scans.")
    own: list[str] = Field(description="The settings that it has of its own.")
    file_units: Unit | None = Field(default=None, description="Known once it has been opened.")
    in_folder: bool = Field(description="Whether it is a file in PATH.")
    from_photos: bool
    labelling: str | None = Field(default=None, description="Null until it is segmented, and new each time.")
    model: str | None = Field(default=None, description="Null for labels from photos or from its file.")
    field: str | None = None
    outdated: bool = Field(default=False, description="Its labels have other settings, or were to be redone.")
    corrections: int = 0
    revision: str | None = Field(default=None, description="Changes whenever its labels do.")
    blades: int | None = Field(default=None, description="Known if it was measured as it stands.")
    plants: int | None = None
    failure: str | None = Field(default=None, description="Why it failed with these settings.")
    error: str | None = Field(default=None, description="Why its stored results cannot be read.")

    @property
    def remains(self) -> bool:
        """Whether a batch has yet to do it."""
        return not (self.error or self.failure) and (self.outdated or not self.labelling)


def scan_state(scan: Scan, workspace: Workspace) -> ScanState:
    choices = scan.choices
    state = ScanState(
        id=scan.id,
        name=scan.name,
        units=choices.units,
        up=choices.up,
        settings=choices,
        own=list(scan.own),
        file_units=scan.file_units,
        from_photos=scan.from_photos,
        in_folder=workspace.contents.clouds.get(scan.file or "", []) == scan.stamp,
    )
    try:
        if has_labelling(scan):
            labelling, history = load_labelling(scan)[0], History(scan)
            state.labelling, state.field = labelling.id, labelling.field
            state.model = labelling.model if labelling.repeatable else None
            state.corrections, state.revision = len(history.done), history.revision()
            state.outdated = _differs(labelling, choices) or workspace.to_redo.get(scan.id) == labelling.id
            if traits := load_measured(scan, "traits"):
                state.blades = len(traits["tables"]["leaves"])
                found = [row for row in traits["tables"]["plants"] if row["plant_id"] and row["points"]]
                state.plants = len(found)
        if reason := load_failure(scan):
            state.failure = in_words(reason)
    except FileError as error:
        state.error = str(error)
    return state


def load_measured(scan: Scan, part: Literal["traits", "picture"]) -> Facts | None:
    """The rows of the tables, or what the report draws. None if the labels or settings have changed since."""
    facts = read_cached(scan.cache / f"{part}.json")
    now = (History(scan).revision(), scan.choices.of_measuring)
    return facts if facts and (facts["revision"], facts["settings"]) == now else None


def save_failure(scan: Scan, reason: str | None) -> None:
    """Note why a scan failed, or that it did not."""
    if reason:
        write_json(scan.home / "failure.json", {"reason": reason, "of": _attempt(scan)})
    else:
        (scan.home / "failure.json").unlink(missing_ok=True)


def load_failure(scan: Scan) -> str | None:
    """Why a scan failed, unless its settings or labels have changed since."""
    stored = read_cached(scan.home / "failure.json")
    return stored["reason"] if stored and stored["of"] == _attempt(scan) else None


def _attempt(scan: Scan) -> Facts:
    labels = History(scan).revision() if has_labelling(scan) else None
    return {"settings": scan.choices.model_dump(mode="json"), "revision": labels}


def _differs(labelling: Labelling, choices: Choices) -> bool:
    if labelling.repeatable and labelling.model != choices.model:
        return True
    used, wanted = labelling.run.get("settings", {}), choices.model_dump(mode="json")
    return any(used.get(name) != wanted[name] for name in _NEEDED.get(labelling.run["command"], ()))
