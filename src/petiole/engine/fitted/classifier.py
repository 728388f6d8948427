"""AGS-PlantSeg's prediction: choose a scan's granularities, and weigh their answers."""

from dataclasses import dataclass, replace

import numpy as np

from petiole.engine.fitted.boundaries import SAMPLE, boundary_reach, even_sample, on_boundary
from petiole.engine.fitted.encoders import Encoder
from petiole.engine.fitted.looks import Look, look
from petiole.engine.fitted.scans import START_SCALE, Scan
from petiole.engine.fitted.scores import aggregate, inference_scores, summarise, top_granularities
from petiole.models.few_shot_spec import Method
from petiole.nets.fitted_head import FittedHead


@dataclass(frozen=True, eq=False)
class Classifier:
    """A frozen encoder, a head, and a (D, K, C) prototype dictionary."""

    encoder: Encoder
    head: FittedHead
    dictionary: np.ndarray
    method: Method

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
        """Equations 8-13: the chosen scales, each with the search's look if that took in the whole scan."""
        scales = scan.scales(self.method)
        if len(scales) == 1:
            return {START_SCALE: None}
        sample = scan.sample()
        rows = even_sample(sample.xyz, SAMPLE)
        probes, every = sample.xyz[rows], np.arange(len(rows))
        reach, classes = boundary_reach(probes, every), self.dictionary.shape[1]
        looks, summaries = [], []
        for scale in scales:
            seen = look(self.encoder, sample, scale, 0, rows, self.head)
            labels = seen.at(probes).argmax(axis=1)
            boundary = on_boundary(probes, labels, every, reach)
            summaries.append(
                summarise(seen.features, labels, boundary, classes, self.method.filter_boundaries)
            )
            looks.append(replace(seen, features=np.zeros(0)) if sample is scan else None)
        chosen = winners(inference_scores(summaries, self.dictionary), scales, self.method)
        return {scales[index]: looks[index] for index in chosen}


def winners(table: np.ndarray, scales: list[float], method: Method) -> list[int]:
    """The rows that (G, 1 + K) scores choose. A plant of one class has no scores, and keeps the start."""
    best = top_granularities(table if method.boundary_scores else table[:, :1])
    start = scales.index(START_SCALE)
    return best if best and (start in best or not method.keep_start) else [*best, start]
