"""The names that users give their files. They are text, and become paths only through `portable`."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable
from itertools import chain, count
from pathlib import PurePosixPath

from petiole.core.errors import UsageError

_LONGEST_STEM = 200  # Bytes.


def tidy_name(name: str) -> str:
    """A path as valid text on one line that only leads down, with forward slashes."""
    parts = [part for part in re.split(r"[/\\]", name) if part.strip(". ")]
    if not parts:
        raise UsageError("the file needs a name")
    return "".join("\ufffd" if unicodedata.category(c) in ("Cc", "Cs") else c for c in "/".join(parts))


def portable(name: str) -> PurePosixPath:
    """A relative path for a name, which any system can make."""
    path = PurePosixPath(re.sub(r'[<>:"|?*]', "_", tidy_name(name)))
    parts = (*path.parts[:-1], path.stem)
    short = (part.encode()[:_LONGEST_STEM].decode(errors="ignore") for part in parts)
    return PurePosixPath("/".join(short) + path.suffix[:20])


def marked(name: str, mark: object) -> str:
    """The name with a mark in brackets before its suffix."""
    suffix = full_suffix(name)
    return f"{name.removesuffix(suffix)} ({mark}){suffix}"


def unmarked(name: str) -> str:
    """The name without the number that `unused` gave it."""
    suffix = full_suffix(name)
    return re.sub(r" \(\d+\)$", "", name.removesuffix(suffix)) + suffix


def unused(name: str, taken: Container[str], fold: Callable[[str], str] = str) -> str:
    """The name, or else the first of ``name (2).ply``, ``name (3).ply``... that is not taken."""
    return next(one for one in chain([name], (marked(name, k) for k in count(2))) if fold(one) not in taken)


def file_names(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """A `portable` path for each name. They differ even where letter case does not count."""
    files, taken = [], set(reserved)
    for name in names:
        files.append(unused(str(portable(name)), taken, str.casefold))
        taken.add(files[-1].casefold())
    return files


def full_suffix(name: str) -> str:
    """A name's suffix, with the one before it if it is ``.gz``."""
    suffixes = PurePosixPath(name).suffixes
    return "".join(suffixes[-2:] if name.lower().endswith(".gz") else suffixes[-1:])
