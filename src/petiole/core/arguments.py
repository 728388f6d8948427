"""The arguments of public functions, from what people pass to what the code takes."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from inspect import signature
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, Unpack, get_args, get_origin

from petiole.core.errors import PetioleError, UsageError, as_arguments

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
PathLike = str | os.PathLike[str]

_KIN: dict[type, type] = {float: Real, int: Integral}  # NumPy's numbers too.
_WORDS: dict[type, str] = {NoneType: "None", os.PathLike: "Path"}


def as_path(argument: str, value: object) -> Path:
    """The value of the argument of this name, as a path."""
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"{argument} takes the path of a file or folder, not a {type(value).__name__}")
    return Path(value).expanduser()


def as_paths(argument: str, value: object) -> list[Path]:
    """One path or several, as a list."""
    given = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not given:
        raise UsageError(f"{argument} names no file or folder")
    return [as_path(argument, item) for item in given]


def naming_arguments(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The function, with errors that name its arguments: in place of flags, and if one has a wrong type.

    Types are looked at only after a failure, so that nothing is refused that would have worked.
    """

    @wraps(function)
    def reworded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        given = signature(function).bind(*args, **kwargs)
        try:
            return function(*args, **kwargs)
        except PetioleError as error:
            error.args = (as_arguments(str(error)),)
            raise
        except (TypeError, AttributeError) as error:
            hints = _hints(function)
            for name, value in (given.arguments | kwargs).items():
                kinds = list(_classes(hints.get(name, object)))
                if not isinstance(value, tuple(_KIN.get(kind, kind) for kind in kinds)):
                    wanted = " or ".join(dict.fromkeys(_WORDS.get(kind, kind.__name__) for kind in kinds))
                    raise UsageError(f"{name} takes {wanted}, not {type(value).__name__}") from error
            raise

    return reworded


def _hints(function: Callable[..., object]) -> dict[str, Any]:
    """The annotation of each argument, also of those in ``**options: Unpack[...]``."""
    hints: dict[str, Any] = {}
    for name, parameter in signature(function).parameters.items():
        hint = parameter.annotation
        hints |= get_args(hint)[0].__annotations__ if get_origin(hint) is Unpack else {name: hint}
    return hints


def _classes(hint: Any) -> Iterator[type]:
    """The classes that an annotation allows, whatever they may hold."""
    origin = get_origin(hint) or hint
    if origin in (Union, UnionType):
        for member in get_args(hint):
            yield from _classes(member)
    elif origin is Literal:
        yield from map(type, get_args(hint))
    else:
        is_plain = isinstance(origin, type) and not getattr(origin, "_is_protocol", origin is Any)
        yield origin if is_plain else object
