"""AGS-PlantSeg from end to end: learn from a few labelled scans, then label others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from petiole.fewshot.encoders import Encoder
from petiole.fewshot.head_training import TRAINING_ROWS, stratified_split, train_head, training_rows
from petiole.fewshot.looks import Look, look
from petiole.fewshot.scans import START_SCALE, Scan
from petiole.fewshot.scores import aggregate
from petiole.fewshot.selection import Example, prototype_dictionary, select_by_labels, select_by_predictions
from petiole.models.few_shot_spec import Method
from petiole.nets.heads import FewShotHead


@dataclass(frozen=True, eq=False)
class Classifier:
    """A frozen encoder, a head on its device, and a (D, K, C) prototype dictionary."""

    encoder: Encoder
    head: FewShotHead
    dictionary: np.ndarray
    method: Method

    @classmethod
    def learn(
        cls,
        encoder: Encoder,
        examples: Sequence[Example],
        names: Sequence[str],
        method: Method,
        advance: Callable[[], None] = lambda: None,
    ) -> "Classifier":
        """Choose each example's granularities and train the head on them. `advance` follows each example."""
        classes = len(names)
        entries: list[np.ndarray] = []
        samples: list[tuple[np.ndarray, ...]] = []
        for number, given in enumerate(examples):
            example = Example(given.scan.under(method), given.labels)
            chosen = select_by_labels(encoder, example, classes, method)
            entries += chosen.values()
            turns = 2 * example.scan.turns - 1  # A head gains more from variety than a prediction does.
            count = TRAINING_ROWS // (len(examples) * len(chosen) * turns)
            rows = training_rows(example.scan.xyz, example.labels, classes, count)
            labels = example.labels[rows]
            held_out = stratified_split(labels)
            for scale, turn in product(chosen, range(turns)):
                # With the same turns for all plants, the head would learn which way their stems point.
                own_turn = turn + number * turns
                scan = example.scan.distorted(len(samples)) if turn else example.scan
                samples.append((look(encoder, scan, scale, own_turn, rows).features, labels, held_out))
            advance()
        features, labels, held_out = map(np.concatenate, zip(*samples, strict=True))
        head = train_head(features, labels, held_out, encoder.prior(names))
        return cls(encoder, head.to(encoder.device), prototype_dictionary(entries), method)

    def predict(self, scan: Scan, voxel: float | None = None) -> tuple[np.ndarray, list[float]]:
        """(N, K) probabilities, and the voxels behind them. Voxels are in the file's units."""
        scan = scan.under(self.method, voxel)
        first_looks = self._choose(scan)
        answers = []
        for scale, first in first_looks.items():
            turns = range(1 if first else 0, scan.turns)
            looks = [first] if first else []
            looks += [look(self.encoder, scan, scale, turn, head=self.head) for turn in turns]
            answers.append(np.mean([seen.at(scan.xyz) for seen in looks], axis=0))
        voxels = [scan.voxel(scale) * scan.radius for scale in first_looks]
        return aggregate(answers, self.method.weigh_by_confidence), voxels

    def _choose(self, scan: Scan) -> dict[float, Look | None]:
        """The chosen scales, each with the search's look at it if that took in the whole scan."""
        if len(scan.scales(self.method)) == 1:
            return {START_SCALE: None}
        sample = scan.sample()
        chosen = select_by_predictions(self.encoder, sample, self.head, self.dictionary, self.method)
        return {scale: seen if sample is scan else None for scale, seen in chosen.items()}
