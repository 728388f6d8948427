"""What training minimises."""

import torch
from torch import Tensor
from torch.nn import functional

from petiole.nets.pointnext import Outputs, PointNeXt
from petiole.training.batches import Batch

WEIGHTS = {"classes": 2.0, "offset": 1.0, "links": 3.0, "radius": 0.3, "size": 0.3, "up": 0.15}


def losses(network: PointNeXt, outputs: Outputs, batch: Batch) -> dict[str, Tensor]:
    """Each term of the loss, by the names in `WEIGHTS`."""
    targets = batch.targets
    on_organ = targets.weights * (targets.organs > 0)
    # In units of the organ's radius, a cotyledon and a maize blade count alike.
    miss = (outputs.organ.offset - targets.offset) / targets.log_radius.exp()[:, None]
    first, second = targets.pairs.T
    same = (targets.organs[first] == targets.organs[second]).float()
    links = network.linker(outputs.organ.link_table(batch.pyramid.xyz[0]), targets.pairs)
    return {
        "classes": _mean(
            set_loss(outputs.logits, targets.allowed), targets.weights * targets.allowed.any(dim=1)
        ),
        "offset": _mean((miss.square().sum(dim=1) + 1e-3).sqrt(), on_organ),
        "links": _mean(
            functional.binary_cross_entropy_with_logits(links, same, reduction="none"), targets.weights[first]
        ),
        "radius": _mean((outputs.organ.log_radius - targets.log_radius).abs(), on_organ),
        "size": _mean((outputs.log_size - targets.log_size).abs(), on_organ),
        "up": _mean((outputs.up - targets.up).square().sum(dim=1), targets.weights * targets.up.any(dim=1)),
    }


def total(terms: dict[str, Tensor]) -> Tensor:
    """The weighted sum of the terms."""
    return torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum()


def set_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """(N,) negative log probability of the allowed classes together: cross-entropy, if there is just one."""
    return logits.logsumexp(dim=1) - logits.masked_fill(~allowed, -1e4).logsumexp(dim=1)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)
