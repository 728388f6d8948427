"""Fit the weights of src/petiole/tracking/costs.py, and print them.

    petiole segment DATA/plants/train/trackplant_* DATA/plants/val/trackplant_* -o segmented
    PYTHONPATH=.:tests python recipes/links.py DATA segmented

The examples are the steps of the training series, at one to six days apart: with the model's leaves, and with
the true ones turned, pruned and split; and of simulated seedlings and bushes. The weights make each step's
true links likelier than the other readings that the search meets, by a margin for each wrong leaf. The
strength of the weight decay is chosen on the validation series, of which no example is fitted.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation
from tracking.seedlings import bush, labelled, seedling

from benchmarks.tracking import Series, find_outputs, find_series, segmented_scans, true_scans
from petiole.core.result import Segmentation
from petiole.evaluation.metrics import instance_ious
from petiole.tracking.costs import WEIGHTS, Weights
from petiole.tracking.cues import link_cues, motion_cues
from petiole.tracking.matching import Match, search
from petiole.tracking.motion import fit_motion
from petiole.tracking.shoot import Shoot, describe, ranked
from petiole.tracking.tracker import Tracker

DECAYS = (0.1, 0.3, 1.0, 3.0)
MARGIN = 0.7  # For each wrong leaf.
RIVALS = 12  # Of each kind, for one step: from the search, and near the truth.
LEAST_IOU = 0.25  # With less, a leaf that the model found stands for no true leaf.
# Every other cue grows without bound as two leaves differ, and must cost more on plants unlike these too.
MAY_REWARD = ("link", "old_", "new_", "unchanged", "small_growing", "still_growing", "large_growing")
NO_TRUE_LEAF = 10_000


@dataclass(frozen=True)
class Step:
    """Two scans, and the (N,) true sources of the later leaves."""

    before: Shoot
    after: Shoot
    steadiness: float
    truth: np.ndarray


def with_true_ids(scan: Segmentation, rng: np.random.Generator) -> Shoot:
    """The shoot, with the id of the true leaf that each of its leaves is, or else with one of its own."""
    shoot, truth = describe(scan), scan.cloud.fields["true_instance"].astype(int)
    true_ids, own_ids = np.unique(truth[truth > 0]), np.unique(scan.instances[scan.instances > 0])
    ious = instance_ious(truth, scan.instances)
    best = (ious > LEAST_IOU) & (ious == ious.max(axis=0)) & (ious == ious.max(axis=1, keepdims=True))
    names = {own_ids[column]: true_ids[row] for row, column in np.argwhere(best)}
    shoot.leaves["id"] = [names.get(leaf, rng.integers(NO_TRUE_LEAF, 2**31)) for leaf in shoot.leaves["id"]]
    return shoot


def split(scan: Segmentation, rng: np.random.Generator) -> Segmentation:
    """The scan, perhaps with the end of one leaf taken for another, as models do on older plants."""
    if rng.random() > 0.15:
        return scan
    rows = np.flatnonzero(scan.instances == rng.choice(scan.instances[scan.instances > 0]))
    along = scan.cloud.xyz[rows] @ rng.normal(size=3)
    ids = scan.instances.copy()
    ids[rows[along > np.quantile(along, rng.uniform(0.6, 0.9))]] = ids.max() + 1
    return scan.with_ids(leaflet_id=ids)


def disturbed(shoots: list[Shoot], rng: np.random.Generator) -> list[Shoot]:
    """A series whose pot may be turned, and whose leaves may be cut off or hidden for a scan."""
    turning, cut, changed = rng.random() < 0.5, [], []
    for shoot in shoots:
        leaves = shoot.leaves[~np.isin(shoot.leaves["id"], cut)]
        if changed and len(leaves) > 3 and rng.random() < 0.15:
            gone = rng.choice([leaves["id"].min(), rng.choice(leaves["id"])])
            cut += [gone] * (rng.random() < 0.7)
            leaves = leaves[leaves["id"] != gone]
        rotation = Rotation.from_rotvec(turning * rng.uniform(0, 2 * np.pi) * shoot.up).as_matrix()
        leaves["marks"], leaves["normal"] = leaves["marks"] @ rotation.T, leaves["normal"] @ rotation.T
        changed.append(replace(shoot, leaves=ranked(leaves, shoot.up)))
    return changed


def real_series(every: list[Series], segmented: Path, rng: np.random.Generator) -> Iterator[list[Shoot]]:
    outputs = find_outputs([segmented])
    for series in every:
        true = [with_true_ids(split(scan, rng), rng) for scan in true_scans(series)]
        found = [with_true_ids(scan, rng) for scan in segmented_scans(series, outputs)]
        for step in (1, 2, 4, 6):
            choices = series.at_steps(step)
            for places in (choices[index] for index in rng.permutation(len(choices))[:2]):
                if step > 1:
                    yield [found[place] for place in places]
                yield disturbed([true[place] for place in places], rng)


def simulated_series(rng: np.random.Generator) -> Iterator[list[Shoot]]:
    for seed in range(2000, 2024):
        days = rng.integers(4) + rng.choice([1, 2, 4]) * np.arange(4)
        leaves = rng.integers(12, 40)
        for scans in (
            [seedling(day, seed=seed) for day in days],
            [bush(day, leaves, seed=seed) for day in days],
        ):
            yield disturbed([with_true_ids(split(labelled(scan), rng), rng) for scan in scans], rng)


def pruned_seedlings(rng: np.random.Generator) -> Iterator[list[Shoot]]:
    """Seedlings that lose any two leaves as new ones come. The real series have few such losses."""
    for seed in range(3000, 3016):
        day = rng.integers(2, 6)
        shoots = [with_true_ids(labelled(seedling(day + later, seed=seed)), rng) for later in (0, 2, 4)]
        for _ in range(4):
            cut = rng.choice(shoots[0].leaves["id"], 2)
            kept = (replace(one, leaves=one.leaves[~np.isin(one.leaves["id"], cut)]) for one in shoots[1:])
            yield disturbed([shoots[0], *kept], rng)


def steps_of(shoots: list[Shoot]) -> Iterator[Step]:
    """Each step, with what a tracker that had made no mistake so far would know."""
    tracker, tracks = Tracker(), {}
    for shoot in shoots:
        before, leaves = tracker.known, shoot.leaves["id"].tolist()
        rows = {track: row for row, track in enumerate(before.leaves["id"].tolist())}
        truth = np.array([rows.get(tracks.get(leaf), -1) for leaf in leaves], int)
        right = Match(truth, before.leaves, np.ones(len(truth)), 0.0)
        if (truth >= 0).any():
            yield Step(before, shoot, tracker.steadiness, truth)
            motion = fit_motion(before, shoot, truth)
            right = replace(right, moved=motion.leaves, stillness=motion.stillness)
        tracks |= tracker.accept(shoot, right).by_leaflet


def cues_of(step: Step, sources: np.ndarray) -> dict[str, float]:
    """The sum of each cue over a reading that has some links."""
    motion, linked = fit_motion(step.before, step.after, sources), sources >= 0
    cues = link_cues(motion.leaves[sources[linked]], step.after.leaves[linked], step.before, step.after)
    sums = {name: float(values.sum()) for name, values in cues.items()}
    return sums | motion_cues(motion, step.before, step.after, step.steadiness)


def rivals(step: Step, weights: Weights, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The best readings of the search, and the truth with one leaf given another source or none."""
    found = sorted(search(step.before, step.after, step.steadiness, weights), key=lambda match: match.cost)
    yield from (match.sources for match in found[:RIVALS])
    for _ in range(RIVALS):
        sources, leaf = step.truth.copy(), rng.integers(len(step.truth))
        other = rng.integers(len(step.before.leaves)) if rng.random() < 0.6 else -1
        if other >= 0:
            sources[sources == other] = sources[leaf]
        sources[leaf] = other
        yield sources


class Pool:
    """For each step, the cues of the readings met so far. The first is the true one."""

    def __init__(self, series: Iterator[list[Shoot]]) -> None:
        self.steps = [step for shoots in series for step in steps_of(shoots)]
        self.names = list(cues_of(self.steps[0], self.steps[0].truth))
        self.readings: list[dict[bytes, list[float]]] = [{} for _ in self.steps]

    def extend(self, weights: Weights, rng: np.random.Generator) -> None:
        for step, readings in zip(self.steps, self.readings, strict=True):
            for sources in (step.truth, *rivals(step, weights, rng)):
                if sources.tobytes() not in readings and (sources >= 0).any():
                    wrong = (sources != step.truth).sum()
                    readings[sources.tobytes()] = [wrong, *cues_of(step, sources).values()]

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(R,) wrong leaves and (R, C) cues of all readings, and (S,) the first row of each step."""
        table = np.array([row for readings in self.readings for row in readings.values()])
        counts = [len(readings) for readings in self.readings]
        return table[:, 0], table[:, 1:], np.cumsum([0, *counts[:-1]])


def loss(
    weights: np.ndarray, wrong: np.ndarray, cues: np.ndarray, starts: np.ndarray
) -> tuple[float, np.ndarray]:
    """The negative log-likelihood of the true readings, with the margin, and its gradient."""
    scores = MARGIN * wrong - cues @ weights
    totals = np.logaddexp.reduceat(scores, starts)
    likelihoods = np.exp(scores - np.repeat(totals, np.diff(starts, append=len(scores))))
    return float((totals - scores[starts]).sum()), cues[starts].sum(axis=0) - likelihoods @ cues


def fit(names: list[str], arrays: tuple[np.ndarray, ...], decay: float) -> np.ndarray:
    def decayed(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(weights, *arrays)
        return value + decay * weights @ weights / 2, gradient + decay * weights

    bounds = [(None if name.startswith(MAY_REWARD) else 0, None) for name in names]
    return minimize(decayed, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("segmented", type=Path)
    parser.add_argument("--rounds", type=int, default=2, help="of searching for rivals and fitting")
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    real = real_series(find_series(args.data, ["train"]), args.segmented, rng)
    train = Pool(iter([*real, *simulated_series(rng), *pruned_seedlings(rng)]))
    val = Pool(real_series(find_series(args.data, ["val"]), args.segmented, rng))
    weights = WEIGHTS
    for _ in range(args.rounds):
        for pool in (train, val):
            pool.extend(weights, rng)
        fits = {decay: fit(train.names, train.arrays(), decay) for decay in DECAYS}
        losses = {decay: round(loss(fitted, *val.arrays())[0], 1) for decay, fitted in fits.items()}
        print(f"# {len(train.steps)} steps; the validation loss by weight decay is {losses}", flush=True)
        weights = dict(zip(train.names, fits[min(losses, key=losses.get)].round(2).tolist(), strict=True))
    print(
        "WEIGHTS: Weights = {", *(f'    "{name}": {value},' for name, value in weights.items()), "}", sep="\n"
    )


if __name__ == "__main__":
    main()
