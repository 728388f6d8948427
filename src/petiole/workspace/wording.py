"""The library's messages name the options of the command line. The page has settings in their place."""

import re
from collections.abc import Mapping
from typing import Any

_SETTINGS = {
    "model": "Model",
    "units": "Units",
    "up": "Up",
    "grid": "Tray grid",
    "scale": "Scale",
    "crop": "Crop box",
    "intrinsics": "Depth camera",
    "columns": "Columns",
    "metadata": "Design table",
    "days": "Design table",
    "group-by": "Compare by",
    "circle": "For real sizes",
    "circle-diameter": "Size",
    "marker-size": "Size",
}
_OPTION = re.compile(r"(?<![^\s(])--([a-z][a-z-]*)(?![\w-]|\.\w)")
_COMMAND = re.compile(r"`petiole |(?<=\s)-o\b")
_FORMS = {
    "name": "letters, digits and plain signs, with no spaces in that of a model",
    "grid": "rows and columns, as in 4x6",
    "crop": "six numbers: two opposite corners",
    "intrinsics": "four numbers, of which the first two are above 0: FX, FY, CX, CY",
    "columns": "three titles or numbers",
}


def in_words(message: str) -> str:
    """A message with settings by their titles, less any advice that only the command line can follow."""

    def is_for_commands(clause: str) -> bool:
        return bool(_COMMAND.search(clause)) or any(name not in _SETTINGS for name in _OPTION.findall(clause))

    def title(option: re.Match[str]) -> str:
        return f"“{_SETTINGS[option[1]]}”" if option[1] in _SETTINGS else option[1].replace("-", " ")

    message = message.replace("insist with --model organs", "segment this scan once more to insist")
    message = re.sub(r"(?<=as in )--[a-z-]+ ", "", message)
    cause, *advice = re.split(r"(?=; |: give )", message)
    kept = "".join([cause, *(clause for clause in advice if not is_for_commands(clause))])
    return _OPTION.sub(title, kept).encode(errors="replace").decode()


def field_problem(problem: Mapping[str, Any]) -> str:
    """Why a request's field is wrong, from one of pydantic's errors."""
    name = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), "request")
    title = _SETTINGS.get(name.replace("_", "-"), name.replace("_", " "))
    if name in _FORMS and (name != "name" or problem["type"] == "string_pattern_mismatch"):
        return f"“{title}” takes {_FORMS[name]}"
    return f"“{title}” is not right: {problem['msg'].removeprefix('Value error, ').lower()}"
