"""A training run, from its configuration to its package."""

import os
from collections.abc import Callable

import numpy as np

from petiole.core.errors import UsageError
from petiole.models.package import WEIGHTS_FILE, ModelPackage, save_package
from petiole.training.config import TrainingConfig, load_config
from petiole.training.corpus import load_corpus
from petiole.training.curve import write_curve
from petiole.training.export import assessed, package_of
from petiole.training.trainer import CHECKPOINT, Trainer

MODEL_FOLDER = "model"


def train(
    config: TrainingConfig | str | os.PathLike[str],
    *,
    device: str = "auto",
    minutes: float | None = None,
    on_step: Callable[[Trainer], None] = lambda _: None,
) -> ModelPackage | None:
    """Train a model, going on from the run's checkpoint if there is one.

    Under torchrun, every rank calls this, and the first alone calls `on_step` and writes.

    Args:
        config: A configuration, or its YAML file.
        minutes: Stop after about this long. Calling again resumes.
        on_step: Called after each step.

    Returns:
        The package, which is saved in ``model`` under the run's output; None if the run was stopped early,
        and on the other ranks.
    """
    config = config if isinstance(config, TrainingConfig) else load_config(config)
    folder = config.output / MODEL_FOLDER
    if (folder / WEIGHTS_FILE).exists() and not (config.output / CHECKPOINT).exists():
        raise UsageError(
            f"{folder} holds a model that this run would replace; move it, or choose another output"
        )
    trainer = Trainer(config, load_corpus(config), device)

    def after_step(trainer: Trainer) -> None:
        if not trainer.ranks.leads:
            return
        if trainer.history and trainer.history[-1]["step"] == trainer.step:
            write_curve(trainer.history, config.output)
        on_step(trainer)

    trainer.run(np.inf if minutes is None else 60 * minutes, after_step)
    if not (trainer.finished and trainer.ranks.leads):
        return None
    return save_package(assessed(package_of(trainer), trainer.corpus, trainer.device.type), folder)
