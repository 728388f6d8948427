"""The folder in which the app keeps its work, and the list of scans and classes in it."""

import hashlib
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import platformdirs

from petiole.core.classes import ORGAN_CLASSES, TREE_CLASSES, LabelClass, make_classes
from petiole.core.errors import PetioleError
from petiole.runtime import store
from petiole.segmentation.corrections import with_class
from petiole.server.errors import ConflictError, NotFoundError
from petiole.server.folder import Contents, Folder
from petiole.server.labelling import has_labelling, load_labelling
from petiole.server.names import marked, tidy_name, unused
from petiole.server.scan import Scan
from petiole.server.stored import read_json, write_json

INDEX = "workspace.json"
_STORED = ("name", "file", "stamp", "units", "up")
_USUAL_CLASSES = {label.name: label for label in (*TREE_CLASSES, *ORGAN_CLASSES)}


def default_workspace(path: Path | None) -> Path:
    """A folder in the user's data directory, which is the same whenever the same `path` is served."""
    root = platformdirs.user_data_path("petiole", False) / "workspaces"
    if path is None:
        return root / "default"
    real = path.resolve()
    title = re.sub(r"[^\w-]", "_", real.name)[:40]
    return root / f"{title}-{hashlib.sha256(os.fsencode(real)).hexdigest()[:10]}"


class Workspace:
    """Only the server's process changes the list, and only while it holds `lock`."""

    def __init__(self, root: Path, folder: Folder | None) -> None:
        self.root, self.folder, self.lock = root, folder, threading.RLock()
        stored = read_json(root / INDEX) if (root / INDEX).exists() else {"scans": {}, "classes": []}
        self._scans = {key: self._scan(key, **entry) for key, entry in stored["scans"].items()}
        self._missing: set[str] = set()
        self.classes = tuple(LabelClass(**label) for label in stored["classes"])
        self.contents = Contents()
        self._save()
        self.clean()
        self.look()

    @property
    def temporary(self) -> Path:
        """The folder of what need not outlast the server."""
        return self.root / "tmp"

    def new_temporary(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.temporary))

    def clean(self) -> None:
        """Delete temporary files, and what killed workers left half written."""
        shutil.rmtree(self.temporary, ignore_errors=True)
        self.temporary.mkdir(exist_ok=True)
        for path in self.root.glob("scans/**/.partial-*"):
            path.unlink()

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
        return Scan(self.new_temporary(), self.folder, tidy_name(name))

    def add(self, draft: Scan) -> Scan:
        with self.lock:
            scan = self._scan(uuid4().hex[:12], name=self._unused(draft.name), units=draft.units)
            scan.home.parent.mkdir(exist_ok=True)
            draft.home.rename(scan.home)
            return self._put(scan)

    def change(self, key: str, **settings: Any) -> Scan:
        with self.lock:
            return self._put(replace(self.scan(key), **settings)) if settings else self.scan(key)

    def remove(self, key: str) -> None:
        """Forget a scan, its labels and its corrections. A file in the user's folder stays."""
        with self.lock:
            scan = self._scans.pop(self.scan(key).id)
            self._save()
            shutil.rmtree(scan.home, ignore_errors=True)

    def add_class(self, name: str) -> LabelClass:
        """Offer one more class on every scan, so that it has one value and colour in all."""
        name = name.lower() if name.lower() in _USUAL_CLASSES else name
        with self.lock:
            if any(label.name.casefold() == name.casefold() for label in self.classes):
                raise ConflictError(f"there is a class {name!r} already")
            spare = [label.colour for label in make_classes({n: str(n) for n in range(256)})]
            colour = min(spare, key=[label.colour for label in self.classes].count)
            label = with_class((*ORGAN_CLASSES, *self.classes), LabelClass(1, name, colour))[-1]
            self.classes += (_USUAL_CLASSES.get(name, label),)
            self._save()
            return self.classes[-1]

    def remove_class(self, name: str) -> None:
        """Stop offering a class. Scans that were painted with it keep it."""
        with self.lock:
            if all(label.name != name for label in self.classes):
                raise NotFoundError(f"{name!r} is not a class that you added")
            self.classes = tuple(label for label in self.classes if label.name != name)
            self._save()

    def look(self) -> None:
        """Bring the list into line with the user's folder.

        A file that was renamed or touched keeps its labels. One that is gone, or has other content now,
        stays in the list if it was corrected; else its labels wait for its return.
        """
        contents = self.folder.contents(exclude=self.root) if self.folder else Contents()
        with self.lock:
            before, new = dict(self._scans), dict(contents.clouds)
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
            for file, stamp in new.items():
                key = uuid4().hex[:12]
                self._scans[key] = self._scan(key, name=tidy_name(file), file=file, stamp=stamp)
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
        listed, wanted = [scan for key, scan in self._scans.items() if key not in self._missing], {}
        for scan in listed:
            if scan.file and scan.file in contents.clouds:
                name, is_current = tidy_name(scan.file), contents.clouds[scan.file] == scan.stamp
                wanted[scan.id] = name if is_current else marked(name, "as corrected")
        taken = {scan.name for scan in listed if scan.id not in wanted}
        for key, name in wanted.items():
            self._scans[key] = replace(self._scans[key], name=unused(name, taken.__contains__))
            taken.add(self._scans[key].name)

    def _scan(self, key: str, **stored: Any) -> Scan:
        return Scan(self.root / "scans" / key, self.folder, **stored)

    def _put(self, scan: Scan) -> Scan:
        self._scans[scan.id] = scan
        self._save()
        return scan

    def _unused(self, name: str) -> str:
        taken = {scan.name for key, scan in self._scans.items() if key not in self._missing}
        return unused(name, taken.__contains__)

    def _save(self) -> None:
        scans = {key: {name: getattr(scan, name) for name in _STORED} for key, scan in self._scans.items()}
        write_json(self.root / INDEX, {"scans": scans, "classes": [asdict(label) for label in self.classes]})
