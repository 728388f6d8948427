"""Photos that a folder holds twice. A copy would confirm each of its original's errors in depth."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from petiole.photos.images import read_photo
from petiole.runtime.store import digest

_SIDE = 64
_TOLERANCE = 24  # Grey levels. Another encoder and colour profile change fewer.


def find_copies(folder: Path, names: Sequence[str]) -> np.ndarray:
    """(N,) bool: the photos that repeat an earlier one, byte for byte or under its name in another format.

    Looks alone do not decide, since a small plant on a turntable changes little from photo to photo.
    """
    digests, by_stem, copies = set(), defaultdict[str, list[Path]](list), np.zeros(len(names), bool)
    for row, path in enumerate(folder / name for name in names):
        content, namesakes = digest(path), by_stem[path.stem.casefold()]
        copies[row] = content in digests or any(_look_alike(path, other) for other in namesakes)
        digests.add(content)
        namesakes.append(path)
    return copies


def _look_alike(first: Path, second: Path) -> bool:
    return bool(cv2.absdiff(_thumbnail(first), _thumbnail(second)).max() < _TOLERANCE)


def _thumbnail(path: Path) -> np.ndarray:
    grey = cv2.cvtColor(read_photo(path, 16 * _SIDE), cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
