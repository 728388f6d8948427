"""Training the head on frozen features."""

from copy import deepcopy

import numpy as np

from petiole.engine.fitted.boundaries import class_sample
from petiole.nets.fitted_head import FittedHead
from petiole.nets.numpy_ops import Linear, softmax, warm_blas
from petiole.runtime.threads import in_threads

HELD_OUT = 0.2  # As in AGS-PlantSeg.
TRAINING_ROWS = 30_000  # The steps see each of so many about four times.
_BALANCE = 0.5  # Classes share the rows by this power of their sizes.
_HIDDEN = 256  # As in AGS-PlantSeg,
_DROPOUT = 0.3  # and so is this.
_BATCH = 512  # Large enough for quick matrix products,
_RATE = 2.5e-3  # and a rate that settles within the steps.
_DECAY = 0.02  # Strong, so that what a few plants do not show stays as the encoder has it.
_STEPS = 200  # More gained nothing.
_MOST_EPOCHS = 200  # For a few labels, which fill no batch.
_PATIENCE = 15  # Epochs without gain. With so few labels, they are single steps.
_SURE = 0.97  # Noisy labels seldom oppose an encoder that is this sure,
_DELIBERATE = 0.1  # and never for this share of a class.
_EMPHASIS = 18.0  # Enough to outweigh the weight decay.
_EVENNESS = 0.7  # A divided class's parts are evened out by this power. With more, the smaller spreads.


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
    """(N,) weights: more where the labels divide a class of the (N, K) `logits` by a convention of their own.

    The part that they leave in the class counts too, or the head would move all of it.
    """
    said, classes = logits.argmax(axis=1), logits.shape[1]
    pairs = (said * classes + labels)[softmax(logits).max(axis=1) > _SURE]
    table = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
    weights = np.ones((classes, classes), np.float32)
    for label, counts in enumerate(table):
        parts = counts > _DELIBERATE * counts.sum()
        if np.delete(parts, label).any():
            parts[label] = counts[label] > 0
            weights[label, parts] = _EMPHASIS * (counts[parts].mean() / counts[parts]) ** _EVENNESS
    return weights[said, labels]


def train_head(
    features: np.ndarray, labels: np.ndarray, held_out: np.ndarray, prior: np.ndarray
) -> FittedHead:
    """The head with the least loss on the `held_out` rows of (N, C) features. It is the same on every run."""
    rng = np.random.default_rng(0)
    warm_blas()
    head = _untrained(features, prior, rng)
    known = features @ prior
    weights = emphasis(labels, known)
    standardised = (features - head.mean) / head.spread
    train = np.flatnonzero(~held_out)
    check = np.flatnonzero(held_out) if held_out.any() else train
    epochs = int(np.clip(_STEPS * _BATCH // len(train), 1, _MOST_EPOCHS))
    batches = -(-len(train) // _BATCH)
    optimiser = _Adam([head.hidden, head.output], epochs * batches)
    # Dropout draws whole rows from these, which is far quicker than drawing every unit.
    masks = (rng.random((_BATCH, _HIDDEN)) >= _DROPOUT) * np.float32(1 / (1 - _DROPOUT))

    def of_rows(rows: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
        return gradients(head, standardised[rows], known[rows], labels[rows], weights[rows], masks[kept])

    best_head, best_loss, epochs_without_gain = head, np.inf, 0
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(train), batches):
            batch = np.stack([rows, rng.integers(len(masks), size=len(rows))])
            halves = in_threads(lambda half: of_rows(*half), np.array_split(batch, 2, axis=1))
            optimiser.step([(first + second) / 2 for first, second in zip(*halves, strict=True)])
        candidate = deepcopy(head)
        loss = cross_entropy(candidate(features.take(check, axis=0)), labels[check], weights[check])
        if loss < best_loss:
            best_head, best_loss, epochs_without_gain = candidate, loss, 0
        else:
            epochs_without_gain += 1
        if epochs_without_gain == _PATIENCE:
            break
    return best_head


def cross_entropy(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The mean weighted loss of (N, K) logits."""
    chances = softmax(logits)[np.arange(len(labels)), labels]
    return float(np.mean(-np.log(chances + 1e-30) * weights))


def gradients(
    head: FittedHead,
    x: np.ndarray,
    known: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    kept: np.ndarray,
) -> list[np.ndarray]:
    """Those of `cross_entropy` for the weights and biases of the two layers.

    Args:
        x: (B, C) standardised features.
        known: (B, K) the logits of the prior.
        kept: (B, H) the factors by which dropout scales the hidden units.
    """
    hidden = head.hidden(x)
    passed = kept * (hidden > 0)
    hidden *= passed
    errors = softmax(head.output(hidden) + known)
    errors[np.arange(len(labels)), labels] -= 1
    errors *= weights[:, None] / len(labels)
    hidden_errors = errors @ head.output.weight.T * passed
    return [x.T @ hidden_errors, hidden_errors.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)]


def _untrained(features: np.ndarray, prior: np.ndarray, rng: np.random.Generator) -> FittedHead:
    def layer(inputs: int, outputs: int) -> Linear:
        values = (rng.uniform(-1, 1, (inputs + 1, outputs)) / np.sqrt(inputs)).astype(np.float32)
        return Linear(values[:-1], values[-1])

    sample = features[:: len(features) // 10_000 + 1]
    spread = sample.std(axis=0)
    spread += 0.1 * spread.mean() + 1e-6  # A feature that hardly varies is not blown up.
    inputs, classes = prior.shape
    return FittedHead(prior, sample.mean(axis=0), spread, layer(inputs, _HIDDEN), layer(_HIDDEN, classes))


class _Adam:
    """Adam (Kingma and Ba 2015) with weight decay, in place.

    The rate falls to zero over the steps. Otherwise the last batches would decide where classes part.
    """

    def __init__(self, layers: list[Linear], steps: int) -> None:
        self._values = [np.asarray(values) for layer in layers for values in (layer.weight, layer.bias)]
        self._moments = [np.zeros((2, *values.shape), np.float32) for values in self._values]
        self._steps, self._done = steps, 0

    def step(self, gradients: list[np.ndarray]) -> None:
        rate = _RATE * (1 - self._done / self._steps)
        self._done += 1
        rate *= (1 - 0.999**self._done) ** 0.5 / (1 - 0.9**self._done)
        for values, gradient, (mean, square) in zip(self._values, gradients, self._moments, strict=True):
            gradient += _DECAY * values
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            values -= rate * mean / (np.sqrt(square) + 1e-9)
