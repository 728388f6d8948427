"""``petiole train``."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from petiole.cli.console import progress, say
from petiole.cli.options import Device
from petiole.core.errors import UsageError
from petiole.core.extras import needs_extra

if TYPE_CHECKING:
    from petiole.training.trainer import Trainer


def train(
    config: Annotated[Path, Argument(metavar="CONFIG.yaml", help="The run's settings.")],
    device: Device = "auto",
    stop_after: Annotated[
        float | None, Option(min=0, metavar="MINUTES", help="Stop after this long. Run it again to go on.")
    ] = None,
) -> None:
    """Train a model on labelled clouds. A run that was stopped resumes.

    \b
    Examples:
      petiole train my-plants.yaml
      petiole train recipes/organs.yaml --stop-after 60
      torchrun --standalone --nproc-per-node gpu -m petiole train my-plants.yaml
    """
    if not find_spec("torch"):
        raise UsageError(needs_extra("training", "torch"))
    from petiole.training.config import load_config

    settings = load_config(config)
    from petiole.training.run import train as run

    if "LOCAL_RANK" in os.environ and os.environ.get("RANK", "0") != "0":  # The first rank speaks for all.
        run(settings, device=device, minutes=stop_after)
        return
    say("Preparing the clouds.")
    with progress("Training", settings.steps) as advance:
        shown = 0

        def show(trainer: "Trainer") -> None:
            nonlocal shown
            for _ in range(shown, trainer.step):
                advance()
            shown = trainer.step
            if trainer.history and (row := trainer.history[-1])["step"] == trainer.step:
                scores = [f"{key} {row[key]:.3f}" for key in ("loss", "val_loss", "val_miou") if key in row]
                say(f"Step {trainer.step} of {settings.steps}: {', '.join(scores)}")

        package = run(settings, device=device, minutes=stop_after, on_step=show)
    if package is None:
        say(f"Stopped at step {shown} of {settings.steps}. The same command goes on from there.")
        return
    for name, value in package.spec.metrics.items():
        say(f"{name}: {value:.3f}")
    say(f"The model is in {package.path}. Give that folder to --model, or to `petiole models import`.")
