"""Choosing where a network runs. Only a GPU needs torch."""

import warnings
from functools import cache
from importlib.util import find_spec

from petiole.core.errors import UsageError
from petiole.core.extras import needs_extra

DEVICES = ("auto", "cpu", "cuda", "mps")


def choose_device(name: str = "auto") -> str:
    """The named device. ``auto`` is the CPU, the only one on which Petiole has been run."""
    if name not in DEVICES:
        raise UsageError(f"the device must be one of {', '.join(DEVICES)}, not {name!r}")
    if name in ("auto", "cpu"):
        return "cpu"
    if not find_spec("torch"):
        raise UsageError(needs_extra(f"--device {name}", "torch"))
    if fault := _fault(name):
        raise UsageError(f"the {name} device does not work here ({fault}); use --device cpu")
    return name


@cache
def _fault(kind: str) -> str | None:
    """Why a real kernel fails on this device. Torch calls a GPU available even with no kernels for it."""
    import torch

    if not getattr(torch, kind).is_available():
        return "torch finds none"
    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(8, 8, device=kind)
            total = (ones @ ones).amax(dim=1).sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return None if total == 64 else "it computes wrong results"
