"""Training the head on frozen features."""

from copy import deepcopy

import numpy as np
import torch
from scipy.special import softmax
from torch.nn import functional

from petiole.fewshot.boundaries import class_sample
from petiole.nets.heads import FewShotHead

HELD_OUT = 0.2
TRAINING_ROWS = 30_000
_BALANCE = 0.5
_BATCH = 512
_RATE = 2e-3
_DECAY = 0.02
_EPOCHS = 200
_PATIENCE = 15
_STEPS = 250
_SURE = 0.97
_DELIBERATE = 0.1
_EMPHASIS = 5.0


def training_rows(xyz: np.ndarray, labels: np.ndarray, classes: int, count: int) -> np.ndarray:
    """About `count` labelled rows. Rare classes get more than their share, and none is left out."""
    sizes = np.array([np.count_nonzero(labels == label) for label in range(classes)])
    shares = sizes**_BALANCE / (sizes**_BALANCE).sum()
    quotas = (shares * count).astype(int) + 1
    return np.concatenate([class_sample(xyz, labels, label, quota) for label, quota in enumerate(quotas)])


def stratified_split(labels: np.ndarray) -> np.ndarray:
    """(N,) bool: a random fifth of each class, rounded down."""
    rng, held_out = np.random.default_rng(0), np.zeros(len(labels), bool)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        held_out[rng.choice(rows, int(HELD_OUT * len(rows)), replace=False)] = True
    return held_out


def emphasis(labels: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """(N,) weights: more for labels that overrule sure (N, K) `logits` too often to be noise."""
    said, classes = logits.argmax(axis=1), logits.shape[1]
    pairs = (said * classes + labels)[softmax(logits, axis=1).max(axis=1) > _SURE]
    table = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
    deliberate = (table > _DELIBERATE * table.sum(axis=1, keepdims=True)) & ~np.eye(classes, dtype=bool)
    return np.where(deliberate[said, labels], _EMPHASIS, 1).astype(np.float32)


def train_head(
    features: np.ndarray, labels: np.ndarray, held_out: np.ndarray, prior: np.ndarray
) -> FewShotHead:
    """The head with the least loss on the `held_out` rows of (N, C) features. It is the same on every run."""
    x, y = torch.from_numpy(features), torch.from_numpy(labels).long()
    train = torch.from_numpy(np.flatnonzero(~held_out))
    check = torch.from_numpy(np.flatnonzero(held_out)) if held_out.any() else train
    weights = torch.from_numpy(emphasis(labels, features @ prior))
    x_check = x[check]

    def loss_of(logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return (functional.cross_entropy(logits, y[rows], reduction="none") * weights[rows]).mean()

    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        head = FewShotHead(*prior.shape)
        head.prior.copy_(torch.from_numpy(prior))
        head.standardise(x)
        optimiser = torch.optim.Adam(head.parameters(), _RATE, weight_decay=_DECAY)
        best, least, stale = deepcopy(head), np.inf, 0
        epochs, batches = np.clip(_STEPS * _BATCH // len(train), 1, _EPOCHS), -(-len(train) // _BATCH)
        # At a constant rate, the last few batches would decide where the classes part.
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, int(epochs * batches))
        for _ in range(epochs):
            head.train()
            for batch in train[torch.randperm(len(train))].tensor_split(batches):
                optimiser.zero_grad()
                loss_of(head(x.index_select(0, batch)), batch).backward()
                optimiser.step()
                schedule.step()
            with torch.no_grad():
                loss = loss_of(head.eval()(x_check), check).item()
            best, least, stale = (deepcopy(head), loss, 0) if loss < least else (best, least, stale + 1)
            if stale == _PATIENCE:
                break
    return best.eval().requires_grad_(False)
