"""Segment Anything through transformers: SAM 2, SAM or HQ-SAM, by its name on the Hub or its folder.

Pictures are prepared here, because the processors of transformers need torchvision.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from petiole.core.errors import ModelError
from petiole.runtime.store import digest_of

if TYPE_CHECKING:
    import torch

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"
SAM2_SIZE = 448
"""The side of SAM 2's input. Its own is 1,024, but we crop to the plant. Its windows tile this exactly."""

_CLASSES = {"sam2": "Sam2Model", "sam2_video": "Sam2Model", "sam": "SamModel", "sam_hq": "SamHQModel"}
_MEAN, _DEVIATION = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)
_PROMPTS_AT_ONCE = 4  # More fall out of the processor's cache, and run slower.


def check_model(name: str | Path | None = None) -> Path:
    """The folder of a model, which is downloaded if need be. It is not loaded.

    Raises:
        ModelError: It cannot be had, or is not a Segment Anything model.
    """
    folder = Path(name) if name and Path(name).is_dir() else _download(str(name or DEFAULT_MODEL))
    _class_name(folder)
    if not _weights(folder):
        raise ModelError(f"{folder} has no .safetensors weights; save the model there with save_pretrained")
    return folder


def stamp(folder: Path) -> str:
    """A digest of where a model's files are and when they were written. They are too large to read."""
    files = [file for file in (folder / "config.json", *_weights(folder)) if file.is_file()]
    listed = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return digest_of(listed)


@dataclass(frozen=True, eq=False)
class Proposals:
    """SAM's masks: (..., h, w) logits that cover the picture coarsely, and (...) forecasts of their IoU."""

    logits: np.ndarray
    scores: np.ndarray

    @property
    def stability(self) -> np.ndarray:
        """(...) the IoU between each mask cut a little higher and a little lower."""
        inner, outer = (np.count_nonzero(self.logits > level, axis=(-2, -1)) for level in (1, -1))
        return np.asarray(inner / np.maximum(outer, 1))


@dataclass(frozen=True, eq=False)
class Encoded:
    """A picture's embeddings, and the (2,) width and height that it has in the model's input."""

    embeddings: dict[str, Any]
    extent: np.ndarray


class Sam:
    """A model on a device. It is loaded on first use, so a run that finds its masks kept never loads it."""

    def __init__(self, name: str | Path | None = None, device: str = "auto", size: int = SAM2_SIZE) -> None:
        self.folder, self._device, self._size = check_model(name), device, size
        self._class = _class_name(self.folder)

    @property
    def identity(self) -> list[object]:
        """What changes if the model does, for the key of a cache."""
        return [self._size, stamp(self.folder)]

    def encode(self, image: np.ndarray) -> Encoded:
        """The costly look at an (H, W, 3) uint8 picture. SAM 2 stretches it to a square; SAM pads it."""
        import torch

        model, side = self._model, self._side
        size = np.array(image.shape[1::-1])
        extent = np.full(2, side) if self._class == "Sam2Model" else np.ceil(size * side / size.max() / 4) * 4
        width, height = extent = extent.astype(int)
        filtering = cv2.INTER_AREA if size.min() > side else cv2.INTER_LINEAR
        canvas = np.zeros((side, side, 3), np.float32)
        canvas[:height, :width] = (
            cv2.resize(image, (width, height), None, 0, 0, filtering) - _MEAN
        ) / _DEVIATION
        pixels = torch.from_numpy(canvas).permute(2, 0, 1)[None].to(model.device, model.vision_encoder.dtype)
        with torch.inference_mode(), torch.autocast("cpu", enabled=pixels.dtype == torch.bfloat16):
            found = model.get_image_embeddings(pixels)
        names = ["image_embeddings", "intermediate_embeddings"]
        parts = found if self._class == "SamHQModel" else [found]
        return Encoded({name: _as_float(part) for name, part in zip(names, parts, strict=False)}, extent)

    def propose(self, picture: Encoded, points: np.ndarray) -> Proposals:
        """(P, 3) masks for (P, K, 2) prompts, each of K places on one thing, as shares of the picture."""
        import torch

        prompts = torch.from_numpy(points * picture.extent - 0.5).float().to(self._model.device)
        width, height = picture.extent // 4
        with torch.inference_mode():
            answers = [
                self._model(**picture.embeddings, input_points=batch[None], multimask_output=True)
                for batch in prompts.split(_PROMPTS_AT_ONCE)
            ]
        return Proposals(
            torch.cat([answer.pred_masks[0, ..., :height, :width] for answer in answers]).cpu().numpy(),
            torch.cat([answer.iou_scores[0] for answer in answers]).cpu().numpy(),
        )

    @property
    def _side(self) -> int:
        return int(self._model.config.prompt_encoder_config.image_size)

    @cached_property
    def _model(self) -> Any:
        import torch
        import transformers

        from petiole.engine.devices import choose_device

        device, kind = choose_device(self._device), getattr(transformers, self._class)
        try:
            with _quiet():
                config = kind.config_class.from_pretrained(self.folder)
                if self._class == "Sam2Model":
                    config.prompt_encoder_config.image_size = self._size
                    config.vision_config.backbone_feature_sizes = [[self._size // n] * 2 for n in (4, 8, 16)]
                model, report = kind.from_pretrained(
                    self.folder,
                    config=config,
                    dtype=torch.float32,
                    use_safetensors=True,
                    output_loading_info=True,
                )
        except Exception as error:  # What transformers and safetensors raise shares no base class.
            raise ModelError(f"cannot load the model in {self.folder}: {error}".partition("\n")[0]) from error
        if report["missing_keys"]:
            raise ModelError(
                f"the weights in {self.folder} lack {min(report['missing_keys'])}; fetch them again"
            )
        if device == "cpu" and torch.cpu._is_avx512_bf16_supported():
            model.vision_encoder.bfloat16()
        return model.to(device).eval()


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    patterns = ["config.json", "*.safetensors", "*.safetensors.index.json"]
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        if (folder / "config.json").exists() and _weights(folder):
            return folder
    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # The client's transports share no base class.
        raise ModelError(
            f"the model {name} is not a folder, and cannot be downloaded from the Hugging Face Hub "
            f"({type(error).__name__}); check its name and the connection, or copy its config.json and "
            "model.safetensors from another machine and give their folder as --sam"
        ) from error


def _weights(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.safetensors"))


def _class_name(folder: Path) -> str:
    try:
        return _CLASSES[json.loads((folder / "config.json").read_bytes())["model_type"]]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ModelError(
            f"{folder} has no config.json of SAM 2, SAM or HQ-SAM; give --sam a model such as {DEFAULT_MODEL}"
        ) from error


def _as_float(tensors: "torch.Tensor | list[torch.Tensor]") -> "torch.Tensor | list[torch.Tensor]":
    return [t.float() for t in tensors] if isinstance(tensors, list | tuple) else tensors.float()


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the progress bar of transformers, or its warning that SAM 2's parts for video go unused."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
