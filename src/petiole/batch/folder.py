"""A results folder. It remembers each input's results and which files are its own, so that none is lost.

A file is written to the folder's staging area, and moved into place only by the run that holds the folder.
Whatever stops a writer, its remains are in that one place, and the next run clears them away.
"""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from uuid import uuid4

from petiole.batch.lock import busy, locked
from petiole.batch.records import FORMAT_VERSION, Record, restore_record
from petiole.core.errors import FileError, UsageError
from petiole.io import read, write
from petiole.io.atomic import PARTIAL, atomic_path, writing
from petiole.runtime.store import digest


@dataclass(frozen=True)
class ResultsFolder:
    """Names are paths below `path`, with forward slashes."""

    path: Path

    @property
    def store(self) -> Path:
        """The hidden folder of records and of the digests of written files."""
        return self.path / ".petiole"

    @property
    def staging(self) -> Path:
        return self.store.absolute() / "staging"

    def cache(self, file: str) -> Path:
        """A place for an input's intermediate results, which outlasts a run."""
        return self._entry(file, ".cache").absolute()

    def create(self) -> None:
        try:
            self.store.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot write results to {self.path}: {error.strerror}") from error

    @contextmanager
    def held(self, state: object) -> Iterator[None]:
        """Be the only run that writes here, provided that none has since the folder was in this `state`."""
        self.create()
        with locked(self.store / "lock", self.path):
            if self.state() != state:
                raise busy(self.path)
            self._sweep()
            try:
                yield
            finally:
                self._sweep()

    def state(self) -> object:
        """A value that changes whenever a record does."""
        with suppress(FileNotFoundError):
            return {path.name: path.stat().st_mtime_ns for path in self._record_files()}
        return None

    def records(self) -> list[Record]:
        """The results of every input so far, by name."""
        return sorted(map(self._load, self._record_files()), key=lambda record: record.file)

    def record(self, file: str) -> Record | None:
        path = self._entry(file, ".json")
        return self._load(path) if path.exists() else None

    def keep(self, record: Record) -> None:
        """Store a record, in place of any with the same name."""
        place = self.path_to(Path(record.source))
        stored = {"format_version": FORMAT_VERSION, "place": place, **vars(record)}
        stored["samples"] = list(map(vars, record.samples))
        self._note(json.dumps(stored), self._entry(record.file, ".json"))

    def path_to(self, path: Path) -> str:
        """The way from here to a file, which stays the same when a project is moved as a whole."""
        try:
            return Path(os.path.relpath(path, self.path)).as_posix()
        except ValueError:  # On another drive.
            return path.as_posix()

    def rename(self, record: Record, file: str, output: str | None) -> Record:
        """Give a record, its cache and its output other names, which no other record has."""
        if record.output and output and output != record.output:
            old, new = self.path / record.output, self.path / output
            with writing(new):
                if old.is_file():
                    if new.exists() and not new.samefile(old) and not self.is_as_written(new):
                        new.rename(_backup_name(new))
                    _move(old, new)
            with suppress(FileNotFoundError):
                self._entry(record.output, ".sha256").replace(self._entry(output, ".sha256"))
        with suppress(OSError):
            self.cache(record.file).rename(self.cache(file))
        renamed = replace(record, file=file, output=output)
        # In this order a kill between the two costs some work, and never counts a scan twice.
        self._entry(record.file, ".json").unlink()
        self.keep(renamed)
        return renamed

    def forget(self, file: str) -> None:
        self._entry(file, ".json").unlink(missing_ok=True)
        shutil.rmtree(self.cache(file), ignore_errors=True)

    def has_written(self, path: Path) -> bool:
        """Whether a run into this folder wrote the file at this path, even if it was edited since."""
        return bool(self._digests_at(path))

    def is_as_written(self, path: Path) -> bool:
        """Whether the file at this path is just as a run into this folder left it."""
        return bool(digests := self._digests_at(path)) and digest(path) in digests

    def has_written_content(self, path: Path, sha256: str) -> bool:
        """As `is_as_written`, for a file whose digest is known."""
        return sha256 in self._digests_at(path)

    def stage(self, name: str) -> Path:
        """A new path at which to write a file that is to get this name."""
        return self.staging / (uuid4().hex + Path(name).suffix)

    def write(self, name: str, save: Callable[[Path], None]) -> str | None:
        """Save a file and `adopt` it."""
        staged = self.stage(name)
        try:
            save(staged)
        except FileError as error:
            raise FileError(str(error).replace(str(staged), str(self.path / name))) from error
        return self.adopt(staged, name, digest(staged))

    def amend(self, record: Record, staged: Path) -> Record:
        """Replace a record's output by the same labels with other ids. Keeps and returns the new record."""
        name, sha256 = str(record.output), digest(staged)
        path = self.path / name
        if record.is_correction:  # Its digest is not noted as the folder's own, so no run overwrites it.
            with writing(path):
                _move(staged, path)
            record = replace(record, sha256=sha256)
        elif record.origin:
            self.adopt(staged, name, sha256)
            record = replace(record, sha256=sha256, origin=record.origin | {"output_sha256": sha256})
        else:
            self.adopt(staged, name, sha256)
            record = replace(record, output_sha256=sha256)
        self.keep(record)
        return record

    def take_correction(self, copy: Path, name: str) -> str | None:
        """Put a corrected copy in the place of an output. Returns the new name of what was there."""
        path, staged, kept = self.path / name, self.stage(name), None
        with writing(path):
            if copy.suffix.lower() == path.suffix.lower():
                self.staging.mkdir(exist_ok=True)
                shutil.copyfile(copy, staged)
            else:
                write(read(copy), staged)
            if path.is_file() and digest(path) != digest(staged):
                kept = path.rename(_backup_name(path)).name
            _move(staged, path)
        return kept

    def adopt(self, staged: Path, name: str, sha256: str) -> str | None:
        """Move a file into place. If one is there that is not as a run left it, keep that and say so."""
        path, warning = self.path / name, None
        with writing(path):
            old = digest(path) if path.is_file() else None
            if old and old != sha256 and old not in self._digests(name):
                kept, old = path.rename(_backup_name(path)).name, None
                warning = f"{path} was edited, or not written by Petiole; its old content is kept as {kept}"
            # Both are its own, so that a kill between these two steps leaves nothing that looks edited.
            self._note(f"{sha256} {old or ''}".strip(), self._entry(name, ".sha256"))
            _move(staged, path)
        return warning

    def _digests_at(self, path: Path) -> list[str]:
        file, root = Path(os.path.realpath(path)), Path(os.path.realpath(self.path))
        return self._digests(file.relative_to(root).as_posix()) if file.is_relative_to(root) else []

    def _digests(self, name: str) -> list[str]:
        stamp = self._entry(name, ".sha256")
        return stamp.read_text().split() if stamp.exists() else []

    def _note(self, text: str, path: Path) -> None:
        try:
            write_text(text, path)
        except FileError as error:
            raise FileError(str(error).replace(str(path), str(self.path))) from error

    def _sweep(self) -> None:
        shutil.rmtree(self.staging, ignore_errors=True)
        for partial in self.store.rglob(f"{PARTIAL}*"):
            partial.unlink(missing_ok=True)

    def _record_files(self) -> Iterator[Path]:
        return self.store.glob("[!.]*.json")

    def _entry(self, name: str, suffix: str) -> Path:
        return self.store / (hashlib.sha256(os.fsencode(name)).hexdigest()[:24] + suffix)

    def _whereabouts(self, source: str, place: str | None) -> str:
        """Where a scan is now: where it was, unless it has moved along with this folder."""
        if place is None:
            return source
        places = (source, os.path.normpath(self.path.absolute() / place))
        # That of a deleted scan is where its folder is.
        return max(places, key=lambda one: (os.path.lexists(one), os.path.lexists(Path(one).parent)))

    def _load(self, path: Path) -> Record:
        try:
            stored = json.loads(path.read_bytes())
            stored["source"] = self._whereabouts(stored["source"], stored.pop("place", None))
            record = restore_record(stored)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise UsageError(f"{path} is damaged; delete it, or choose another folder with -o") from error
        if record is None:
            raise UsageError(
                f"{self.path} holds results of another version of Petiole; choose another with -o"
            )
        return record


def write_text(text: str, path: Path) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _backup_name(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.bak{number}") for number in chain([""], map(str, count(2))))
    return next(name for name in names if not os.path.lexists(name))


def _move(staged: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        staged.replace(path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with atomic_path(path) as temporary:  # The sub-folder is a link to another disk.
            shutil.move(staged, temporary)
