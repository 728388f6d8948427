"""A results folder. It remembers each input's results and which files are its own, so that none is lost."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import chain, count
from pathlib import Path

from petiole.batch.records import Record
from petiole.errors import UsageError
from petiole.io.atomic import atomic_path
from petiole.report.samples import Sample

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ResultsFolder:
    """Names are paths below `path`, with forward slashes."""

    path: Path

    @property
    def store(self) -> Path:
        """The hidden folder of records and of the digests of written files."""
        return self.path / ".petiole"

    def create(self) -> None:
        try:
            self.store.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot write results to {self.path}: {error.strerror}") from error

    def records(self) -> list[Record]:
        """The results of every input so far, by name."""
        return sorted(map(self._load, self.store.glob("[!.]*.json")), key=lambda record: record.file)

    def keep(self, record: Record) -> None:
        """Store a record, in place of any with the same name."""
        stored = {"format_version": FORMAT_VERSION, **asdict(record)}
        write_text(json.dumps(stored), self._entry(record.file, ".json"))

    def forget(self, file: str) -> None:
        self._entry(file, ".json").unlink(missing_ok=True)

    def has_written(self, path: Path) -> bool:
        """Whether a run into this folder wrote the file at this path, even if it was edited since."""
        file, root = Path(os.path.realpath(path)), Path(os.path.realpath(self.path))
        return (
            file.is_relative_to(root) and self._entry(file.relative_to(root).as_posix(), ".sha256").exists()
        )

    def write(self, name: str, save: Callable[[Path], None]) -> str | None:
        """Save a file. If it replaces one that is not as a run left it, keep a copy and return a warning."""
        path, stamp = self.path / name, self._entry(name, ".sha256")
        warning = None
        if path.is_file() and not (stamp.exists() and stamp.read_text() == digest(path)):
            copy = _keep_copy(path)
            warning = f"{path} was edited, or not written by Petiole; its old content is kept as {copy.name}"
        save(path)
        write_text(digest(path), stamp)
        return warning

    def _entry(self, name: str, suffix: str) -> Path:
        return self.store / (hashlib.sha256(os.fsencode(name)).hexdigest()[:24] + suffix)

    def _load(self, path: Path) -> Record:
        try:
            stored = json.loads(path.read_bytes())
            if stored.pop("format_version") == FORMAT_VERSION:
                return Record(**stored | {"samples": [Sample(**sample) for sample in stored["samples"]]})
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f"{path} is damaged; delete it, or choose another folder with -o") from error
        raise UsageError(f"{self.path} holds results of another version of Petiole; choose another with -o")


def digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_text(text: str, path: Path) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _keep_copy(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.bak{number}") for number in chain([""], map(str, count(2))))
    copy = next(name for name in names if not os.path.lexists(name))
    with atomic_path(copy) as temporary:
        shutil.copyfile(path, temporary)
    return copy
