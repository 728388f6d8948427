"""The training loop, with checkpoints that resume."""

import io
import time
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from scipy.stats import ortho_group
from torch.utils.data import DataLoader

from petiole.core.errors import ModelError, UsageError
from petiole.evaluation.metrics import class_scores
from petiole.io.atomic import PARTIAL, atomic_path
from petiole.models.package import NETWORK
from petiole.models.registry import find_model
from petiole.models.spec import ModelSpec
from petiole.nets.pointnext import PointNeXt
from petiole.training.batches import Batch, TrainingBatches, validation_batches
from petiole.training.config import TrainingConfig
from petiole.training.corpus import Holding
from petiole.training.losses import losses, total
from petiole.training.optimiser import make_optimisers, schedule
from petiole.training.ranks import Ranks

CHECKPOINT = "checkpoint.pt"
_CHECKPOINT_VERSION = 1
_BATCHES_IN_A_ROUND = 12  # So many others come between the echoes of a batch.
_SECONDS_BETWEEN_CHECKPOINTS = 120
_RANKS_APART = 10**8  # Each rank draws its batches and its dropout from a range of numbers of its own.


class Trainer:
    """A run's network, optimisers and history, restored from its checkpoint if it has one."""

    def __init__(self, config: TrainingConfig, corpus: list[Holding], device: str = "auto") -> None:
        self.config, self.corpus, self.ranks = config, corpus, Ranks.join(device)
        self.device = self.ranks.device
        torch.manual_seed(config.seed)
        saved = _read_checkpoint(config.output / CHECKPOINT)
        self.spec, network = _starting_network(config, saved and saved["network"])
        self.start = {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}
        self.network = network.to(self.device)
        self.optimisers = make_optimisers(
            self.network, config.learning_rate, config.weight_decay, getattr(torch, config.precision)
        )
        self.step = 0
        self.history: list[dict[str, float]] = []
        self.mean: dict[str, torch.Tensor] = {}
        if saved:
            self._restore(saved)
        if len(set(self.ranks.gather(zlib.crc32(repr((self.step, self._identity())).encode())))) > 1:
            raise UsageError(
                "the ranks see different settings, clouds or checkpoints; "
                f"these and {config.output} must be on a disk that all nodes have"
            )
        self.ranks.copy_from_leader(self.network.state_dict().values())

    @property
    def finished(self) -> bool:
        return self.step >= self.config.steps

    @property
    def weights(self) -> dict[str, torch.Tensor]:
        """The mean of the network's weights over the averaged steps or, before those, as they stand."""
        return self.mean or self.network.state_dict()

    @property
    def _offset(self) -> int:
        return self.ranks.number * _RANKS_APART

    def run(self, seconds: float = np.inf, on_step: Callable[["Trainer"], None] = lambda _: None) -> None:
        """Train to the last step, or for about this long, and leave a checkpoint."""
        if self.finished:
            return
        held_out = validation_batches(self.corpus, self.spec) if self.ranks.leads else []
        started = saved = time.monotonic()
        recent = []
        for batch in self._batches():
            recent.append(self._learn(batch))
            self.step += 1
            self._average()
            if self.step % self.config.validate_every == 0 or self.finished:
                loss = torch.stack(recent).mean().item()
                if not np.isfinite(loss):
                    raise ModelError(f"the loss is not finite at step {self.step}; lower learning_rate")
                self.history.append({"step": self.step, "loss": loss, **self._validate(held_out)})
                recent.clear()
            on_step(self)
            if any(self.ranks.gather(time.monotonic() - started > seconds)):
                break
            if time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save()
                saved = time.monotonic()
        self._save()
        self.ranks.gather(self.step)  # No rank ends before the checkpoint is there.

    def _batches(self) -> Iterator[Batch]:
        """The batch of each step from this one on. Batches are echoed in rounds, not back to back."""
        config, on_cuda = self.config, self.device.type == "cuda"
        length = _BATCHES_IN_A_ROUND * config.echoes
        steps = range(self.step, config.steps)
        numbers = [step // length * _BATCHES_IN_A_ROUND + step % _BATCHES_IN_A_ROUND for step in steps]
        dataset, order = (
            TrainingBatches(self.corpus, config, self.spec),
            [number + self._offset for number in dict.fromkeys(numbers)],
        )
        loader = iter(
            DataLoader(dataset, None, sampler=order, num_workers=config.workers, pin_memory=on_cuda)
        )
        kept: dict[int, Batch] = {}
        for step, number in zip(steps, numbers, strict=True):
            if step % length == 0:
                kept.clear()
            if number not in kept:
                kept[number] = next(loader).map(lambda tensor: tensor.to(self.device, non_blocking=on_cuda))
            turn, free = np.eye(3), 2 if config.trees else 3  # Trees stay upright.
            rng = np.random.default_rng([config.seed, step, 1])
            turn[:free, :free] = ortho_group.rvs(free, random_state=rng)
            yield kept[number].turned(
                torch.tensor(turn, dtype=torch.float32).to(self.device, non_blocking=on_cuda)
            )

    def _learn(self, batch: Batch) -> torch.Tensor:
        torch.manual_seed(self.config.seed * 1_000_003 + self.step + self._offset)
        self.network.train().zero_grad()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.config.precision == "bfloat16"):
            outputs = self.network(batch.pyramid, batch.colours)
        loss = total(losses(self.network, outputs, batch))
        loss.backward()
        self.ranks.average(
            [loss.detach(), *(p.grad for p in self.network.parameters() if p.grad is not None)]
        )
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 3.0)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self.config.learning_rate * schedule(self.step, self.config.steps)
            optimiser.step()
        return loss.detach()

    def _average(self) -> None:
        count = self.step - max(self.config.steps - self.config.averaged, 0)
        if count > 0:
            now, before = self.network.state_dict(), self.weights
            self.mean = {name: before[name].cpu().lerp(now[name].cpu(), 1 / count) for name in now}

    @torch.no_grad()
    def _validate(self, held_out: list[Batch]) -> dict[str, float]:
        """The loss, its terms and the voxels' mIoU on held-out clouds, as means over the sources."""
        self.network.eval()
        rows = []
        for stored in held_out:
            batch = stored.map(lambda tensor: tensor.to(self.device))
            outputs = self.network(batch.pyramid)
            terms = losses(self.network, outputs, batch)
            allowed, predicted = stored.targets.allowed.numpy(), outputs.logits.argmax(dim=1).cpu().numpy()
            labelled = allowed.any(axis=1)
            truth = np.where(allowed[np.arange(len(allowed)), predicted], predicted, allowed.argmax(axis=1))
            row: dict[str, torch.Tensor | float] = {
                "loss": total(terms),
                **terms,
                "miou": class_scores(truth[labelled], predicted[labelled]).miou,
            }
            rows.append({f"val_{name}": float(value) for name, value in row.items()})
        return {name: float(np.mean([row[name] for row in rows])) for name in (rows[0] if rows else ())}

    def _identity(self) -> dict[str, Any]:
        """What must be unchanged for a checkpoint to belong to this run."""
        points = [sum(map(len, holding.train)) for holding in self.corpus]
        return self.config.recipe() | {"the training data": points}

    def _save(self) -> None:
        if not self.ranks.leads:
            return
        state = {
            "version": _CHECKPOINT_VERSION,
            "identity": self._identity(),
            "step": self.step,
            "history": self.history,
            "network": self.network.state_dict(),
            "mean": self.mean,
            "optimisers": [optimiser.state_dict()["state"] for optimiser in self.optimisers],
        }
        for remains in self.config.output.glob(f"{PARTIAL}*.pt"):  # Of a run that was killed.
            remains.unlink()
        torch.save(state, content := io.BytesIO())  # Torch would report a full disk as a bug.
        with atomic_path(self.config.output / CHECKPOINT) as partial:
            partial.write_bytes(content.getbuffer())

    def _restore(self, state: dict[str, Any]) -> None:
        path = self.config.output / CHECKPOINT
        for key, value in self._identity().items():
            if state["identity"].get(key) != value:
                raise UsageError(
                    f"{key} has changed since {path} was saved; undo that, or choose another output"
                )
        self.step, self.history, self.mean = state["step"], state["history"], state.get("mean", {})
        self.network.load_state_dict(state["network"])
        for optimiser, kept in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(optimiser.state_dict() | {"state": kept})


def _read_checkpoint(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (UnpicklingError, RuntimeError, EOFError, OSError):
        state = None
    if not isinstance(state, dict) or state.get("version") != _CHECKPOINT_VERSION:
        raise UsageError(f"{path} is damaged, or not from this Petiole; move it, or choose another output")
    return state


def _starting_network(config: TrainingConfig, saved: Collection[str] | None) -> tuple[ModelSpec, PointNeXt]:
    """Random weights, or those of `start_from`. A class or a part that the old model lacks starts at random.

    The network also has the optional parts of the weights that it goes on from: a checkpoint's `saved` ones,
    or else those of `start_from`.
    """
    old = find_model(config.start_from) if config.start_from else None
    state = {
        name.removeprefix(NETWORK): torch.tensor(array).float()
        for name, array in (old.tensors if old else {}).items()
    }
    parts = {name.partition(".")[0] for name in saved or state}
    spec = config.model_copy(update=dict.fromkeys(parts & {"colour", "plants"}, True)).model_spec()
    network = PointNeXt(spec, config.dropout)
    if old is None:
        return spec, network
    if old.spec.architecture != config.architecture:
        raise UsageError(f"the architecture must be that of {old.spec.name}: {old.spec.architecture}")
    random, old_names = network.state_dict(), old.spec.network_classes
    for key in ("head.2.weight", "head.2.bias"):
        rows = [
            state[key][old_names.index(name)] if name in old_names else random[key][i]
            for i, name in enumerate(spec.network_classes)
        ]
        state[key] = torch.cat([torch.stack(rows), state[key][len(old_names) :]])
    network.load_state_dict({name: state.get(name, tensor) for name, tensor in random.items()})
    return spec, network
