"""Which fields of a cloud are an earlier run's, and which are the user's own and must be kept."""

from collections.abc import Collection
from itertools import count

import numpy as np

from petiole.core.cloud import Cloud

LABEL_FIELDS = ("plant_organ", "wood_class")
CONFIDENCE = "label_confidence"
SCALAR_PREFIX = "scalar_"
INPUT_PREFIX = "input_"


def plain_name(name: str) -> str:
    """A field's name without what other programs change: letter case, ``scalar_``, and spaces."""
    name = name.casefold()
    while name.startswith(SCALAR_PREFIX):
        name = name.removeprefix(SCALAR_PREFIX)
    return name.replace(" ", "_")


def unused_name(name: str, taken: Collection[str]) -> str:
    """`name`, or else the first of ``name_2``, ``name_3``... that is not taken."""
    if name not in taken:
        return name
    return next(numbered for n in count(2) if (numbered := f"{name}_{n}") not in taken)


def is_numeric(values: np.ndarray) -> bool:
    """Whether a field holds one number for each point, and no text or lists."""
    return values.ndim == 1 and values.dtype.kind in "iuf"


def is_confidence(values: np.ndarray) -> bool:
    """Whether a field holds probabilities, perhaps with gaps."""
    return is_numeric(values) and not ((values < 0) | (values > 1)).any()


def make_room(cloud: Cloud, written: Collection[str]) -> dict[str, str]:
    """The name that each field keeps when those `written` are added. An earlier run's fields get none."""
    needed = set(map(plain_name, written))
    replaced = set(needed)
    for label_field in needed.intersection(LABEL_FIELDS):
        replaced |= {plain_name(f"{name}_id") for name in cloud.classes.get(label_field, {}).values()}
    earlier = _earlier_run(cloud, replaced)
    names: dict[str, str] = {}
    for name in cloud.fields:
        if plain_name(name) in needed and name not in earlier:
            names[name] = unused_name(INPUT_PREFIX + name, {*cloud.fields, *names.values()})
        elif name not in earlier:
            names[name] = name
    return names


def _earlier_run(cloud: Cloud, among: Collection[str]) -> set[str]:
    """Those of these fields that a model wrote: its labels, and what follows them if that has a confidence.

    Names, order and values are all that is left of an output that CloudCompare has saved again.
    """
    names, plain = list(cloud.fields), list(map(plain_name, cloud.fields))
    start = next((index for index, name in enumerate(plain) if name in LABEL_FIELDS), len(names))
    run = dict(zip(plain[start:], names[start:], strict=True))
    if CONFIDENCE not in run or not is_confidence(cloud.fields[run[CONFIDENCE]]):
        return set()
    # A field of the user's that was set aside shows that the one with its name is a model's.
    set_aside = {name for name, own in zip(names, plain, strict=True) if INPUT_PREFIX + own in plain}
    return {name for name in {*run.values(), *set_aside} if plain_name(name) in among}
