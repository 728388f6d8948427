"""The arguments of public functions, from what people pass to what the code takes."""

import os
from collections.abc import Callable, Iterable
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
Hints = dict[str, Any]  # Annotations, by the name of their argument.

_ANY_NAME = "**"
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


class CallError(UsageError, TypeError):
    """An argument is missing, unknown, or of the wrong type."""


def naming_arguments(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The function, with errors that name its arguments: in place of flags, and if one is wrong.

    Types are looked at only after a failure, so that nothing is refused that would have worked.
    """
    hints = _hints(function)

    @wraps(function)
    def reworded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        given = _by_name(function, hints, args, kwargs)
        try:
            return function(*args, **kwargs)
        except PetioleError as error:
            error.args = (as_arguments(str(error)),)
            raise
        except (TypeError, AttributeError, ValueError) as error:
            for name, value in given.items():
                if fault := _misfit(value, hints.get(name, object)):
                    raise CallError(f"{name} takes {fault}") from error
            raise

    return reworded


def _by_name(function: Callable[..., object], hints: Hints, args: tuple, kwargs: dict) -> dict[str, Any]:
    """The arguments of a call, if they are the function's."""
    if _ANY_NAME not in hints and (unknown := kwargs.keys() - hints.keys()):
        raise CallError(f"{function.__name__} has no option {min(unknown)!r}; it takes {', '.join(hints)}")
    try:
        return signature(function).bind(*args, **kwargs).arguments | kwargs
    except TypeError as error:
        raise CallError(f"{function.__name__}: {error}") from None


def _misfit(value: object, hint: Any) -> str | None:
    """What an annotation asks for and what it was given, if a value or an item of a list does not fit."""
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kinds = {member: _class_of(member) for member in members}
    fitting = [member for member, kind in kinds.items() if isinstance(value, _KIN.get(kind, kind))]
    if not fitting:
        wanted = " or ".join(dict.fromkeys(_WORDS.get(kind, kind.__name__) for kind in kinds.values()))
        return f"{wanted}, not {type(value).__name__}"
    if isinstance(value, list) and len(fitting) == 1 and get_args(fitting[0]):
        item_faults = (_misfit(item, get_args(fitting[0])[0]) for item in value)
        return next((f"a list of {fault}" for fault in item_faults if fault), None)
    return None


def _hints(function: Callable[..., object]) -> Hints:
    """The annotation of each argument, also of those in ``**options: Unpack[...]``."""
    hints: Hints = {}
    for name, parameter in signature(function).parameters.items():
        if get_origin(parameter.annotation) is Unpack:
            hints |= get_args(parameter.annotation)[0].__annotations__
        else:
            hints[_ANY_NAME if parameter.kind is parameter.VAR_KEYWORD else name] = parameter.annotation
    return hints


def _class_of(hint: Any) -> type:
    """The class that an annotation allows, whatever that may hold."""
    origin = get_origin(hint) or hint
    if origin is Literal:
        return type(get_args(hint)[0])
    is_plain = isinstance(origin, type) and not getattr(origin, "_is_protocol", origin is Any)
    return origin if is_plain else object
