"""The classes that the user adds. Each has one value and one colour on every scan."""

from collections import defaultdict
from collections.abc import Iterator
from colorsys import hsv_to_rgb
from contextlib import suppress
from itertools import chain, count

from petiole.core.classes import ORGAN_CLASSES, TREE_CLASSES, LabelClass, make_classes
from petiole.core.errors import FileError
from petiole.segmentation.corrections import with_class
from petiole.workspace.errors import ConflictError, NotFoundError
from petiole.workspace.history import History
from petiole.workspace.index import Workspace
from petiole.workspace.labelling import has_labelling, load_labelling

_USUAL = {label.name: label for label in (*TREE_CLASSES, *ORGAN_CLASSES)}
_GOLDEN_TURN = 0.381966  # Hues that are this far apart never repeat.


def add_class(workspace: Workspace, name: str) -> LabelClass:
    """Offer one more class on every scan. One that some scan still has comes back as it was."""
    name = name.lower() if name.lower() in _USUAL else name
    with workspace.lock:
        if any(label.name.casefold() == name.casefold() for label in workspace.classes):
            raise ConflictError(f"there is a class {name!r} already")
        known = (*_USUAL.values(), *workspace.classes, *_painted(workspace), *_of_models(workspace))
        label = next((label for label in known if label.name.casefold() == name.casefold()), None)
        if label is None:
            colour = next(one for one in _colours() if all(one != label.colour for label in known))
            label = with_class(known, LabelClass(1, name, colour))[-1]
        workspace.set_classes((*workspace.classes, label))
        return label


def remove_class(workspace: Workspace, name: str) -> None:
    """Stop offering a class. Scans that were painted with it keep it."""
    with workspace.lock:
        if all(label.name != name for label in workspace.classes):
            raise NotFoundError(f"{name!r} is not a class that you added")
        workspace.set_classes(tuple(label for label in workspace.classes if label.name != name))


def painted_with(workspace: Workspace, name: str) -> list[str]:
    """The names of the scans on which a class was painted."""
    return [scan for label, scans in _painted(workspace).items() if label.name == name for scan in scans]


def _painted(workspace: Workspace) -> dict[LabelClass, list[str]]:
    found: dict[LabelClass, list[str]] = defaultdict(list)
    for scan in workspace.scans():
        with suppress(FileError):
            for label in History(scan).classes():
                found[label].append(scan.name)
    return found


def _of_models(workspace: Workspace) -> Iterator[LabelClass]:
    for scan in filter(has_labelling, workspace.scans()):
        with suppress(FileError):
            yield from load_labelling(scan)[0].classes


def _colours() -> Iterator[str]:
    spare = [label.colour for label in make_classes({n: str(n) for n in range(256)})]
    hues = (hsv_to_rgb(n * _GOLDEN_TURN % 1, 0.55, 0.8) for n in count(1))
    return chain(spare, ("#" + bytes(round(255 * part) for part in rgb).hex() for rgb in hues))
