"""Which files of a user's folder are scans, and which are tables, notes, outputs or parts of meshes."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from petiole.core.errors import FileError
from petiole.io import bare_name
from petiole.io.inputs import is_cloud

COMPANION_SUFFIXES = (".mtl", ".bin", ".png", ".jpg", ".jpeg")
MESH_SUFFIXES = (".obj", ".gltf", ".ply")  # Those that may refer to other files.
_HEAD_BYTES = 200_000
_FEWEST_LINES = 10
_MOST_TABLE_LINES = 1000  # A longer file without x, y and z is more likely a scan whose columns need naming.


class _Input(BaseModel):
    source: str
    output: str | None = None


class Run(BaseModel):
    """What matters here of the ``run.json`` of a results folder."""

    inputs: list[_Input] = []
    earlier_runs: list["Run"] = []


def is_scan(path: Path) -> bool:
    """Whether a file has a known format, and is no note, table or photo."""
    if not is_cloud(path):
        return False
    if path.suffix.lower() not in (".txt", ".csv"):
        return True
    from petiole.io.delimited import open_text
    from petiole.io.text_header import find_header

    lines: list[str] = []
    try:
        with open_text(path) as file:
            lines = file.read(_HEAD_BYTES).splitlines()
        find_header("\n".join(lines[:_MOST_TABLE_LINES]), None)
    except FileError:
        return len(lines) > _MOST_TABLE_LINES
    except OSError:  # Opening the scan will say why.
        return True
    return len(lines) >= _FEWEST_LINES


def earlier_outputs(files: Collection[str], runs: Mapping[str, Run]) -> set[str]:
    """Those of the files that are labelled copies of others among them. `runs` are by their file's path."""
    paths = [PurePosixPath(file) for file in files]
    sources = {
        PurePosixPath(place).parent / item.output: item.source
        for place, run in runs.items()
        for one in (run, *run.earlier_runs)
        for item in one.inputs
        if item.output
    }
    originals = [path for path in paths if path not in sources]
    names, downloads = (
        {path.name for path in originals},
        {f"{bare_name(path)}_segmented" for path in originals},
    )
    return {str(path) for path in paths if sources.get(path) in names or bare_name(path) in downloads}


def companions(mesh: Path) -> Iterator[Path]:
    """The materials, textures and buffers that a mesh names, in its folder or one below."""
    if mesh.suffix.lower() not in MESH_SUFFIXES:
        return
    near = [*mesh.parent.glob("*"), *mesh.parent.glob("*/*")]
    others = [path for path in near if path.suffix.lower() in COMPANION_SUFFIXES and not path.is_symlink()]
    with mesh.open("rb") as file:
        text = file.read(-1 if mesh.suffix.lower() == ".gltf" else _HEAD_BYTES)
    for path in sorted(others, key=lambda path: path.suffix.lower() != ".mtl"):
        if path.is_file() and path.name.encode(errors="replace") in text:
            text += path.read_bytes() if path.suffix.lower() == ".mtl" else b""
            yield path
