"""Choosing where a network runs."""

import warnings
from functools import cache

import torch

from petiole.core.errors import UsageError

DEVICES = ("auto", "cpu", "cuda", "mps")


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The named device or, for ``auto``, the first of CUDA, MPS and the CPU that works."""
    name = name.type if isinstance(name, torch.device) else name
    if name not in DEVICES:
        raise UsageError(f"the device must be one of {', '.join(DEVICES)}, not {name!r}")
    if name == "auto":
        return torch.device(next(kind for kind in ("cuda", "mps", "cpu") if not _fault(kind)))
    if fault := _fault(name):
        raise UsageError(f"the {name} device does not work here ({fault}); use --device cpu")
    return torch.device(name)


@cache
def _fault(kind: str) -> str | None:
    """Why a real kernel fails on this device. Torch calls a GPU available even with no kernels for it."""
    if not getattr(torch, kind).is_available():
        return "torch finds none"
    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(8, 8, device=kind)
            total = (ones @ ones).amax(dim=1).sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return None if total == 64 else "it computes wrong results"
