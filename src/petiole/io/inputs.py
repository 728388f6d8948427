"""From the files and folders that a user names to the clouds to work on."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from petiole.core.errors import FileError
from petiole.io import read
from petiole.io.formats import is_readable
from petiole.io.organ_folders import has_labels, organ_files

_OWN_TABLE = re.compile(r"(plants|leaves|organs|stems|plots|(field_)?trees|growth|tracks|summary|rates)\.csv")
_OWN_TITLES = re.compile(
    rb"file,plant_id,unit,|(?!.*,x,y,z\b)(\W*(file|scan|track_id|plant)\b|.*\btrait,unit,)"
)


@dataclass(frozen=True)
class Input:
    """A file to read, and its place below the folder that was named (for a named file, its name)."""

    path: Path
    relative: Path


def find_inputs(
    paths: Iterable[str | os.PathLike[str]],
    exclude: str | os.PathLike[str] | None = None,
    on_excluded: Callable[[Path], None] = lambda folder: None,
    on_passed_over: Callable[[Path], None] = lambda file: None,
    organ_folders: bool = False,
) -> list[Input]:
    """The named files, and the clouds in and below the named folders, each once.

    Arguments keep their order and each folder's files are sorted. Hidden files, Petiole's own tables and
    the `exclude` folder are passed over unless they are named themselves. A missing path or a folder without
    clouds stays in the list, so that it fails when it is read and is reported like any other bad input.

    Args:
        on_excluded: Is told where the search met the `exclude` folder.
        on_passed_over: Is told of each file that was left out as no cloud.
        organ_folders: Whether a folder of unlabelled organs, a file each, is one input.
    """
    found: dict[str, Input] = {}
    for path in map(Path, paths):
        clouds = []
        for file in sorted(_files_below(path, exclude, on_excluded)) if path.is_dir() else []:
            if file.is_dir() or is_cloud(file):
                clouds.append(file)
            elif not (file.name.startswith(".") or _is_own_table(file) or file.match("figures/*.svg")):
                on_passed_over(file)
        if organ_folders:
            plants = set(filter(_is_one_plant, {file.parent for file in clouds}))
            clouds = list(dict.fromkeys(file.parent if file.parent in plants else file for file in clouds))
        name = path.resolve().name if path.is_dir() else path.name
        inputs = [Input(file, Path(name) if file == path else file.relative_to(path)) for file in clouds]
        for item in inputs or [Input(path, Path(name))]:
            found.setdefault(os.path.realpath(item.path), item)
    return list(found.values())


def _is_one_plant(folder: Path) -> bool:
    try:
        files = organ_files(folder)
        return bool(files) and not has_labels(read(min(files, key=lambda file: file.stat().st_size)))
    except FileError:  # Reading the plant will say why.
        return True
    except OSError:
        return False


def _files_below(
    root: Path, exclude: str | os.PathLike[str] | None, on_excluded: Callable[[Path], None]
) -> Iterator[Path]:
    """Links are followed, but no folder is entered twice. An unreadable folder is yielded itself."""
    excluded = None if exclude is None else os.path.realpath(exclude)
    closed = {os.path.realpath(root), excluded}
    failures: list[OSError] = []
    for folder, children, names in os.walk(root, onerror=failures.append, followlinks=True):
        real = {os.path.realpath(Path(folder, name)): name for name in children if not name.startswith(".")}
        children[:] = sorted(name for target, name in real.items() if target not in closed)
        closed.update(real)
        if excluded in real:
            on_excluded(Path(folder, real[excluded]))
        yield from (Path(folder, name) for name in names)
    yield from (Path(error.filename) for error in failures if Path(error.filename) != root)


def is_cloud(path: Path) -> bool:
    return not path.name.startswith(".") and is_readable(path) and not _is_own_table(path)


def _is_own_table(path: Path) -> bool:
    """The name is not enough, since a scan of plants may well be called ``plants.csv``."""
    if not _OWN_TABLE.fullmatch(path.name) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _OWN_TITLES.match(file.readline(4096)) is not None
