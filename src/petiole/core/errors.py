"""The errors that users see. Each message is one line that names the cause and, if there is one, the fix.

Messages name the options of the command line. The public functions reword those as arguments.
"""

import os
import re

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?![\w=]|[.,]\d)"
_LIST = r"\w+(?:[,=]\w+)+|\d+x\d+|ROWSxCOLUMNS"
_CHOICES = "wood|organs|cpu|cuda|mps|turntable|rim|plantcloudfit|ply|las|laz|txt|mm|cm|m|ft"
_OPTION = re.compile(
    rf"(?<![^\s(])(?:--([a-z][a-z-]*)|-o)(?![\w-]|\.\w)(?: ({_NUMBER})| ({_LIST}|{_CHOICES})\b)?"
)


class PetioleError(Exception):
    """Something that the user can put right. Any other exception is a bug."""


class UsageError(PetioleError):
    """An option, argument or configuration is wrong. The command line exits with status 2."""


class FileError(PetioleError):
    """A file cannot be read or written."""


class CloudError(PetioleError):
    """A cloud was read, but does not hold what the task needs."""


class ModelError(PetioleError):
    """A model is missing, invalid or cannot run."""


def explain(error: Exception, path: os.PathLike[str]) -> str:
    """Why the file at a path failed, in one line of valid text that does not repeat the path."""
    if isinstance(error, PetioleError | OSError):
        reason = str(error).removeprefix(f"{path}: ")
    elif isinstance(error, MemoryError):
        reason = "there is not enough memory for this cloud"
    else:
        reason = f"a bug in Petiole, please report it: {type(error).__name__}: {error}"
    return " ".join(reason.split()).encode(errors="replace").decode()


def as_arguments(message: str) -> str:
    """A message for Python: ``--label-field`` is ``label_field=``, and ``--model wood`` ``model='wood'``."""

    def argument(option: re.Match[str]) -> str:
        name, number, text = option.groups()
        return f"{(name or 'out').replace('-', '_')}={number or (repr(text) if text else '')}"

    return _OPTION.sub(argument, message)
