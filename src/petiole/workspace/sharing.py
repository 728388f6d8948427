"""Changing the settings for all scans, and which scans then keep settings of their own."""

from collections.abc import Collection
from dataclasses import replace

from petiole.workspace.choices import Choices
from petiole.workspace.index import Workspace
from petiole.workspace.models import output_field
from petiole.workspace.scan import Scan
from petiole.workspace.status import scan_state


def share(
    workspace: Workspace, choices: Choices, givers: Collection[str] = (), overrule: bool = False
) -> None:
    """Make these the settings for all scans.

    A scan keeps its model if it was corrected, or if the new one would take a herb for a tree or the reverse.

    Args:
        givers: The scans whose own settings give way.
        overrule: They take the new model in any case.
    """
    field = output_field(choices.model)
    with workspace.lock:
        changed = []
        for scan in workspace.scans():
            state = scan_state(scan, workspace)
            own = _particular(scan) if scan.id in givers else scan.own
            is_protected = state.corrections or state.field != field
            kept = state.model if is_protected and not (overrule and scan.id in givers) else None
            changed.append(replace(scan, own={}, shared=choices, kept_model=kept).with_own(own))
        workspace.set_choices(choices, changed)


def _particular(scan: Scan) -> dict[str, object]:
    """The settings that are about one scan alone: what was picked in it, and what overrules its file."""
    names = ["scale", "crop", *(["units"] if scan.own.get("scale") or scan.file_units else [])]
    return {name: scan.own[name] for name in names if name in scan.own}
