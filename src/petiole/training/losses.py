"""What training minimises."""

import torch
from torch import Tensor
from torch.nn import functional

from petiole.nets.network import Outputs
from petiole.nets.pointnext import PointNeXt
from petiole.training.batches import Batch

WEIGHTS = {
    "classes": 4.5,
    "offset": 1.0,
    "links": 3.0,
    "radius": 0.3,
    "size": 0.3,
    "up": 0.25,
    "plant_offset": 1.3,
    "plant_links": 2.5,
    "plant_radius": 0.2,
    "tree": 0.2,
}
_VERTICAL = 0.4  # Plants stand side by side, so a vote's error in height counts for only this share.
# The weight of one crop of several plants. A small batch often has none; its easy crops must not stand in.
_A_STAND = 3000.0
_NEXT_TO_NONE = 1e-6


def losses(network: PointNeXt, outputs: Outputs, batch: Batch) -> dict[str, Tensor]:
    """Each term of the loss, by the names in `WEIGHTS`."""
    targets, xyz, organ = batch.targets, batch.pyramid.xyz[0], outputs.organ
    on_organ = targets.weights * (targets.organs > 0)
    # In units of the organ's radius, a cotyledon and a maize blade count alike.
    miss = (organ.offset - targets.offset) / targets.log_radius.exp()[:, None]
    links = network.linker(organ.link_table(xyz), targets.pairs)
    labelled = targets.allowed.any(dim=1)
    terms = {
        "classes": _mean(set_loss(outputs.logits, targets.allowed), targets.weights * labelled),
        "offset": _mean(_length(miss), targets.organ_weights),
        "links": _link_loss(links, targets.pairs, targets.organs, targets.organ_weights),
        "radius": _mean((organ.log_radius - targets.log_radius).abs(), on_organ),
        "size": _mean((outputs.log_size - targets.log_size).abs(), on_organ),
        "up": _mean((outputs.up - targets.up).square().sum(dim=1), targets.weights * targets.up.any(dim=1)),
    }
    return terms | _plant_losses(network, outputs, batch)


def _plant_losses(network: PointNeXt, outputs: Outputs, batch: Batch) -> dict[str, Tensor]:
    targets, plant = batch.targets, outputs.plant
    if network.plants is None or plant is None or outputs.tree is None:
        return {}
    miss = (plant.offset - targets.plant_offset) / targets.plant_log_radius.exp()[:, None]
    miss = miss - (1 - _VERTICAL) * (miss * targets.up).sum(dim=1, keepdim=True) * targets.up
    links = network.plants.linker(plant.link_table(batch.pyramid.xyz[0]), targets.plant_pairs)
    is_tree = functional.binary_cross_entropy_with_logits(outputs.tree, targets.tree, reduction="none")
    on_plant = targets.tree_weights * (targets.plants > 0)
    return {
        "plant_offset": _mean(_length(miss), targets.plant_weights, _A_STAND),
        "plant_links": _link_loss(
            links, targets.plant_pairs, targets.plants, targets.plant_weights, _A_STAND
        ),
        "plant_radius": _mean((plant.log_radius - targets.plant_log_radius).abs(), on_plant),
        "tree": _mean(is_tree, targets.tree_weights),
    }


def total(terms: dict[str, Tensor]) -> Tensor:
    """The weighted sum of the terms."""
    return torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum()


def set_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """(N,) negative log probability of the allowed classes together: cross-entropy, if there is just one."""
    return logits.logsumexp(dim=1) - logits.masked_fill(~allowed, -1e4).logsumexp(dim=1)


def _link_loss(
    logits: Tensor, pairs: Tensor, ids: Tensor, weights: Tensor, least: float = _NEXT_TO_NONE
) -> Tensor:
    first, second = pairs.T
    same = (ids[first] == ids[second]).float()
    errors = functional.binary_cross_entropy_with_logits(logits, same, reduction="none")
    return _mean(errors, weights[first], least)


def _length(vectors: Tensor) -> Tensor:
    """(N,) lengths, rounded off near zero so that they have a gradient there."""
    return (vectors.square().sum(dim=1) + 1e-3).sqrt()


def _mean(values: Tensor, weights: Tensor, least: float = _NEXT_TO_NONE) -> Tensor:
    """The weighted mean, scaled down if the weights sum to less than `least`."""
    return (values * weights).sum() / weights.sum().clamp(min=least)
