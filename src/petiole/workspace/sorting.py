"""Which files of a user's folder are scans, and which are tables, notes, outputs or parts of meshes."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from petiole.core.errors import FileError
from petiole.io import READABLE, bare_name, format_suffix
from petiole.io.inputs import is_cloud

COMPANION_SUFFIXES = (".mtl", ".bin", ".png", ".jpg", ".jpeg")
MESH_SUFFIXES = (".obj", ".gltf", ".ply")  # Those that may refer to other files.
_HEAD_BYTES = 200_000
_FEWEST_LINES = 10
_MOST_TABLE_LINES = 1000  # A longer file without x, y and z is more likely a scan whose columns need naming.
_POSES = re.compile(r"(.*/|)sparse/(?:[^/]+/)?points3D\.(?:bin|txt)")
_OF_PHOTO_SET = re.compile(r"(sparse|stereo|dense|truth)/.*|fused\.ply|meshed-\w+\.ply")
_DOWNLOAD = re.compile(r"(.*)_segmented ?(?:\(\d+\))?")  # A browser numbers a file that it saves again.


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


def by_products(scans: Collection[str], files: Collection[str], runs: Mapping[str, Run]) -> set[str]:
    """Those of a folder's `scans` that are parts of a photo set, true sizes, rasters or labelled copies.

    All are paths below the folder. `files` are all that it holds, and `runs` are by their file's path.
    """
    photo_sets = {match[1] for match in map(_POSES.fullmatch, files) if match}
    results = {PurePosixPath(place).parent: run for place, run in runs.items()}
    sources = {
        folder / item.output: bare_name(PurePosixPath(item.source))
        for folder, run in results.items()
        for one in (run, *run.earlier_runs)
        for item in one.inputs
        if item.output and format_suffix(PurePosixPath(item.source)) in READABLE
    }
    originals = {bare_name(path) for path in map(PurePosixPath, scans) if path not in sources}
    inputs = set(sources.values())

    def is_raster(path: PurePosixPath) -> bool:
        return (
            path.suffix == ".tif" and path.stem not in inputs and not results.keys().isdisjoint(path.parents)
        )

    def is_by_product(name: str) -> bool:
        path = PurePosixPath(name)
        download = _DOWNLOAD.fullmatch(bare_name(path))
        return (
            sources.get(path, download and download[1]) in originals
            or any(name.startswith(top) and _OF_PHOTO_SET.fullmatch(name, len(top)) for top in photo_sets)
            or path.match("truth/*.csv")
            or is_raster(path)
        )

    return set(filter(is_by_product, scans))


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
