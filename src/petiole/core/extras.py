"""The optional parts of an install."""

from collections.abc import Callable
from typing import NoReturn

from petiole.core.errors import UsageError


def needs_extra(what: str, extra: str) -> str:
    """The message for something that a plain install cannot do."""
    return f'{what} needs an extra: install Petiole again with it, as in pip install ".[{extra}]" in a clone'


def refusing(what: str, extra: str) -> Callable[..., NoReturn]:
    """What stands in for a function whose extra is missing, so that only calling it fails."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise UsageError(needs_extra(what, extra))

    return refuse
