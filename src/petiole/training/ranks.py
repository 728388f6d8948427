"""The processes of one training run under torchrun. Each takes its own batch, and all take the mean step."""

import atexit
import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

from petiole.core.errors import UsageError
from petiole.engine.devices import choose_device

_PATIENCE = timedelta(hours=2)  # The first rank validates alone, and a rank may prepare clouds for long.


@dataclass(frozen=True)
class Ranks:
    """This process's `number` among `count`, and its device. Alone, it exchanges nothing."""

    device: torch.device
    number: int = 0
    count: int = 1

    @classmethod
    def join(cls, device: str) -> "Ranks":
        """Meet the other processes, if torchrun started any. On CUDA each takes a GPU of its own."""
        if "LOCAL_RANK" not in os.environ or int(os.environ.get("WORLD_SIZE", 1)) < 2:
            return cls(torch.device(choose_device(device)))
        if device == "mps":
            raise UsageError("torchrun cannot share the mps device; train in one process, or on the CPU")
        on_cuda = device == "cuda" or (device == "auto" and torch.cuda.is_available())
        if on_cuda and torch.cuda.is_available():
            if int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > torch.cuda.device_count():
                raise UsageError(
                    "there are more processes than GPUs here; give torchrun --nproc-per-node gpu"
                )
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        chosen = choose_device("cuda" if on_cuda else "cpu" if device == "auto" else device)
        if not distributed.is_initialized():
            distributed.init_process_group("cpu:gloo,cuda:nccl" if on_cuda else "gloo", timeout=_PATIENCE)
            atexit.register(distributed.destroy_process_group)
        return cls(torch.device(chosen), distributed.get_rank(), distributed.get_world_size())

    @property
    def leads(self) -> bool:
        """Whether this is the one process that validates and writes."""
        return self.number == 0

    def average(self, tensors: Iterable[Tensor]) -> None:
        """Replace each tensor by its mean over the ranks, all in one exchange."""
        if self.count > 1:
            own = list(tensors)
            flat = torch.cat([tensor.flatten() for tensor in own]) / self.count
            distributed.all_reduce(flat)
            for tensor, mean in zip(own, flat.split([tensor.numel() for tensor in own]), strict=True):
                tensor.copy_(mean.view_as(tensor))

    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        for tensor in tensors if self.count > 1 else ():
            distributed.broadcast(tensor, 0)

    def gather(self, value: int) -> list[int]:
        """Every rank's value. No rank goes on before all have given theirs."""
        values = torch.zeros(self.count, dtype=torch.int64)
        values[self.number] = value
        if self.count > 1:
            distributed.all_reduce(values)
        return values.tolist()
