"""Finding and loading Utonia's weights. Loading never runs code from the file."""

import pickle
from pathlib import Path

import torch
from pydantic import ValidationError

from petiole.core.errors import ModelError
from petiole.nets.utonia import Utonia, UtoniaConfig
from petiole.runtime.store import digest

REPOSITORY, FILE = "Pointcept/Utonia", "utonia.pth"
NOTICE = "Utonia's released weights are for non-commercial use only (CC BY-NC 4.0)"
_UNUSED = "embedding.mask_token"


def released_checkpoint() -> Path:
    """The released file, from the Hugging Face cache or else the Hub."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(REPOSITORY, FILE))
    except Exception as error:  # The client's transports share no base class.
        raise ModelError(
            f"cannot download {FILE} from {REPOSITORY} on the Hugging Face Hub ({type(error).__name__}); "
            "fetch it on another machine, and give its path as --encoder or in PETIOLE_UTONIA"
        ) from error


def checksum(path: Path) -> str:
    """The SHA-256 of a checkpoint."""
    try:
        return digest(path)
    except OSError as error:
        raise ModelError(f"cannot read the Utonia checkpoint {path}: {error.strerror}") from error


def load_utonia(path: Path) -> Utonia:
    """The network in a checkpoint file, on the CPU."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, LookupError, ValueError, pickle.UnpicklingError) as error:
        raise ModelError(f"{path} is not a Utonia checkpoint: it cannot be read as plain tensors") from error
    try:
        return from_checkpoint(checkpoint)
    except ModelError as error:
        raise ModelError(f"{path} is not a Utonia checkpoint: {error}") from error


def from_checkpoint(checkpoint: object) -> Utonia:
    """The network for a dict of ``config`` and ``state_dict``. Every tensor must be there, and fit."""
    if not (isinstance(checkpoint, dict) and isinstance(checkpoint.get("state_dict"), dict)):
        raise ModelError("it has no state_dict")
    try:
        config = UtoniaConfig.model_validate(checkpoint.get("config"))
    except ValidationError as error:
        first = error.errors()[0]
        raise ModelError(f"{'.'.join(map(str, ['config', *first['loc']]))}: {first['msg']}") from error
    with torch.device("meta"):
        network = Utonia(config)
    weights = {name: tensor for name, tensor in checkpoint["state_dict"].items() if name != _UNUSED}
    expected = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    for name in {**expected, **weights}:
        shape = tuple(weights[name].shape) if torch.is_tensor(weights.get(name)) else None
        if shape is None or shape != expected.get(name):
            raise ModelError(f"tensor {name} is {shape or 'absent'}, not {expected.get(name, 'absent')}")
    network.load_state_dict({name: tensor.float() for name, tensor in weights.items()}, assign=True)
    return network.fold().eval()
