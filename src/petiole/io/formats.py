"""Which format a file's name stands for."""

import re
from pathlib import Path, PurePath

MODULES = {
    ".ply": "ply",
    **dict.fromkeys((".las", ".laz"), "las"),
    **dict.fromkeys((".xyz", ".txt", ".csv", ".asc", ".pts"), "text"),
    ".pcd": "pcd",
    ".e57": "e57",
    ".ptx": "ptx",
    **dict.fromkeys((".npy", ".npz"), "arrays"),
    **dict.fromkeys((".obj", ".glb", ".gltf", ".stl"), "meshes"),
    ".splat": "splats",
    **dict.fromkeys((".png", ".tif", ".tiff"), "depth"),
}
READABLE = frozenset(MODULES)
WRITABLE = frozenset(suffix for suffix, module in MODULES.items() if module in ("ply", "las", "text"))


def format_suffix(path: PurePath) -> str:
    """The suffix that names a file's format, in lower case: ``.ply`` for ``scan.PLY`` and ``scan.ply.gz``."""
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def bare_name(path: PurePath) -> str:
    """A file's name without what tells its format: ``scan`` for ``scan.ply.gz`` and ``scan.copc.laz``."""
    return re.sub(r"(?i)(?<=.)(\.copc)?\.[^.]+?(\.gz)?$", "", path.name)


def output_suffix(path: PurePath) -> str:
    """The suffix for a file's labelled copy: its own, if other programs can read labels from that format."""
    suffix = format_suffix(path)
    return suffix if suffix in WRITABLE - {".pts"} else ".ply"  # The columns of PTS are fixed.


def is_readable(path: Path) -> bool:
    """Whether a file has a known format. An image must be one of depths, and no photo or texture."""
    if MODULES.get(format_suffix(path)) != "depth":
        return format_suffix(path) in READABLE
    from petiole.io.depth import is_depth_image  # Loads Pillow.

    return is_depth_image(path)
