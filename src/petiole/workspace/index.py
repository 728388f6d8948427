"""The folder in which the app keeps its work, and the list of scans, settings and classes in it."""

import filecmp
import hashlib
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import uuid4

import platformdirs

from petiole import __version__
from petiole.core.classes import LabelClass
from petiole.core.errors import PetioleError
from petiole.runtime import store
from petiole.workspace.choices import Choices
from petiole.workspace.errors import ConflictError, NotFoundError
from petiole.workspace.experiment import Experiment
from petiole.workspace.folder import Contents, Folder, stamp
from petiole.workspace.labelling import has_labelling, load_labelling
from petiole.workspace.names import marked, tidy_name, unmarked, unused
from petiole.workspace.scan import Scan
from petiole.workspace.stored import Facts, read_json, write_json

INDEX = "workspace.json"
_STORED = ("name", "file", "stamp", "from_photos", "kept_model", "own")


def default_workspace(path: Path | None) -> Path:
    """A folder in the user's data directory, which is the same whenever the same `path` is served."""
    root = platformdirs.user_data_path("petiole", False) / "workspaces"
    if path is None:
        return root / "default"
    real = path.resolve()
    title = re.sub(r"[^\w-]", "_", real.name)[:40]
    return root / f"{title}-{hashlib.sha256(os.fsencode(real)).hexdigest()[:10]}"


class Workspace:
    """Only the server's process changes the list, and only while it holds `lock`.

    Attributes:
        choices: The settings for all scans.
        to_redo: By scan, the id of the labelling that a batch was asked to replace.
    """

    def __init__(self, root: Path, folder: Folder | None) -> None:
        self.root, self.folder, self.lock = root, folder, threading.RLock()
        stored = read_json(root / INDEX) if (root / INDEX).exists() else {"scans": {}, "classes": []}
        if "settings" not in stored:
            stored = _from_version_2(stored, root)
        self.choices = Choices(**stored["settings"])
        self.to_redo: dict[str, str] = stored["to_redo"]
        self._earlier: tuple[Choices, dict[str, Scan]] | None = None
        self._scans = {key: self._scan(key, **entry) for key, entry in stored["scans"].items()}
        self._missing: set[str] = set()
        self.classes = tuple(LabelClass(**label) for label in stored["classes"])
        self.contents = Contents()
        self._save()
        self.clean()
        self.look()

    @property
    def experiment(self) -> Experiment:
        return Experiment(self.root / "experiment")

    @property
    def temporary(self) -> Path:
        """The folder of what need not outlast the server."""
        return self.root / "tmp"

    def new_temporary(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.temporary))

    def clean(self) -> None:
        """Delete temporary files, what killed workers left half written, and other releases' caches."""
        shutil.rmtree(self.temporary, ignore_errors=True)
        self.temporary.mkdir(exist_ok=True)
        for path in self.root.glob("scans/**/.partial-*"):
            path.unlink()
        for folder in self.root.glob("scans/*/cache"):
            if not (folder / __version__).exists():
                shutil.rmtree(folder)

    def scans(self) -> list[Scan]:
        """By name, with numbers in their order."""

        def order(scan: Scan) -> str:
            return re.sub(r"\d+", lambda digits: digits[0].zfill(20), scan.name.casefold())

        with self.lock:
            return sorted((scan for key, scan in self._scans.items() if key not in self._missing), key=order)

    def scan(self, key: str) -> Scan:
        if key in self._missing or not (scan := self._scans.get(key)):
            raise NotFoundError("there is no such scan; it may have been removed")
        return scan

    def draft(self, name: str) -> Scan:
        """A scan among the temporary files, which joins the workspace once it is known to be sound."""
        return Scan(self.new_temporary(), self.folder, tidy_name(name), shared=self.choices)

    def add_once(self, draft: Scan) -> Scan:
        """The draft as a new scan, unless one has the same file name and content, in whichever folder."""
        name = PurePosixPath(draft.name).name
        with self.lock:
            for scan in self.scans():
                own = PurePosixPath(scan.name).name
                with suppress(PetioleError, OSError):
                    if name in (own, unmarked(own)) and filecmp.cmp(scan.source(), draft.copy, shallow=False):
                        return scan
            return self.add(draft)

    def add(self, draft: Scan) -> Scan:
        with self.lock:
            name = unused(draft.name, {scan.name for scan in self.scans()})
            scan = self._scan(uuid4().hex[:12], name=name, from_photos=draft.from_photos)
            scan.home.parent.mkdir(exist_ok=True)
            draft.home.rename(scan.home)
            return self._put(scan)

    def change(self, key: str, changes: Facts) -> Scan:
        """Give a scan settings of its own."""
        with self.lock:
            if not changes:
                return self.scan(key)
            self._earlier = None  # Undoing an earlier change for all would take this one with it.
            return self._put(self.scan(key).with_own(changes))

    def set_choices(self, choices: Choices, scans: Iterable[Scan]) -> None:
        """Change the settings for all scans, and the own settings of these, in one step."""
        with self.lock:
            before, after = dict(self._scans), self._scans | {scan.id: scan for scan in scans}
            if choices != self.choices or any(after[key].choices != before[key].choices for key in before):
                self._earlier = self.choices, before
                self.to_redo = {}  # From now on, the settings tell which labels are outdated.
            self._apply(choices, after)

    def undo_choices(self) -> None:
        """Take back the last `set_choices`."""
        with self.lock:
            if self._earlier is None:
                raise ConflictError("there is no change of settings to undo")
            self._apply(*self._earlier)
            self._earlier = None

    def set_to_redo(self, labellings: dict[str, str]) -> None:
        with self.lock:
            self.to_redo |= labellings
            self._save()

    def set_classes(self, classes: tuple[LabelClass, ...]) -> None:
        with self.lock:
            self.classes = classes
            self._save()

    def remove(self, key: str) -> None:
        """Forget a scan, its labels and its corrections. A file in the user's folder stays."""
        with self.lock:
            scan = self._scans.pop(self.scan(key).id)
            self._save()
            shutil.rmtree(scan.home, ignore_errors=True)

    def look(self) -> None:
        """Bring the list into line with the user's folder.

        A file that was renamed or touched keeps its labels. One that is gone, or has other content now,
        stays in the list if it was corrected; else its labels wait for its return.
        """
        contents = self.folder.contents(exclude=self.root) if self.folder else Contents()
        with self.lock:
            before, new = dict(self._scans), dict(contents.clouds)
            # Work that was done on a file stays in the list, even if the file is an earlier output.
            for scan in before.values():
                if self.folder and scan.file and scan.file in contents.others and has_labelling(scan):
                    new[scan.file] = contents.clouds[scan.file] = stamp(self.folder.find(scan.file))
            lost = []
            for scan in before.values():
                if scan.file and new.get(scan.file) == scan.stamp:
                    del new[scan.file]
                elif scan.file:
                    lost.append(scan)
            digest = cache(store.digest)  # Scans of as many points are often files of one size.
            away = [scan for scan in lost if not self._follow(scan, new, digest)]
            self._missing = {scan.id for scan in away if not scan.copy.exists()}
            for scan in away:
                if not (has_labelling(scan) or scan.copy.exists()):
                    shutil.rmtree(self._scans.pop(scan.id).home, ignore_errors=True)
            for file, its_stamp in new.items():
                key = uuid4().hex[:12]
                self._scans[key] = self._scan(key, name=tidy_name(file), file=file, stamp=its_stamp)
            self._name_after_files(contents)
            self.contents = contents
            if self._scans != before:
                self._save()

    def _follow(self, scan: Scan, new: dict[str, list[int]], digest: Callable[[Path], str]) -> bool:
        """Look for a lost scan among the `new` files, and take its file from them if it is there."""
        alike = [
            file
            for file, (size, _) in new.items()
            if scan.stamp and size == scan.stamp[0] and file.lower().endswith(scan.copy.suffix)
        ]
        if not (alike and self.folder):
            return False
        try:
            known = digest(scan.copy) if scan.copy.exists() else load_labelling(scan)[0].sha256
        except PetioleError:  # It has no labels, or they are damaged.
            return False
        for file in sorted(alike, key=lambda file: file != scan.file):
            with suppress(PetioleError, OSError):
                if digest(self.folder.find(file)) == known:
                    self._scans[scan.id] = replace(scan, file=file, stamp=new.pop(file))
                    return True
        return False

    def _name_after_files(self, contents: Contents) -> None:
        """Give scans the names of their files, with a mark where such a file has other content now."""
        listed, wanted = self.scans(), {}
        for scan in listed:
            if scan.file and scan.file in contents.clouds:
                name, is_current = tidy_name(scan.file), contents.clouds[scan.file] == scan.stamp
                wanted[scan.id] = name if is_current else marked(name, "as corrected")
        taken = {scan.name for scan in listed if scan.id not in wanted}
        for key, name in wanted.items():
            self._scans[key] = replace(self._scans[key], name=unused(name, taken))
            taken.add(self._scans[key].name)

    def _scan(self, key: str, **stored: Any) -> Scan:
        return Scan(self.root / "scans" / key, self.folder, **stored, shared=self.choices)

    def _apply(self, choices: Choices, settled: dict[str, Scan]) -> None:
        """Take the settings for all scans, and those that the `settled` ones have."""
        self.choices = choices
        for key, scan in self._scans.items():
            other = settled.get(key, scan)
            self._scans[key] = replace(scan, shared=choices, own=other.own, kept_model=other.kept_model)
        self._save()

    def _put(self, scan: Scan) -> Scan:
        self._scans[scan.id] = scan
        self._save()
        return scan

    def _save(self) -> None:
        scans = {key: {name: getattr(scan, name) for name in _STORED} for key, scan in self._scans.items()}
        index = {"settings": self.choices.model_dump(), "scans": scans, "to_redo": self.to_redo}
        write_json(self.root / INDEX, index | {"classes": list(map(asdict, self.classes))})


def _from_version_2(stored: Facts, root: Path) -> Facts:
    """Each scan had its units and up, and its labels told its model. They become settings of its own."""
    for key, entry in stored["scans"].items():
        own = {name: entry.pop(name) for name in ("units", "up")}
        with suppress(PetioleError):
            labelling = load_labelling(Scan(root / "scans" / key, None, entry["name"]))[0]
            entry["from_photos"] = labelling.run["command"] == "photos"
            own["model"] = labelling.repeatable and labelling.model != Choices().model and labelling.model
        entry["own"] = {name: value for name, value in own.items() if value}
    return stored | {"settings": {}, "to_redo": {}}
