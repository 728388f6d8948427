"""A trained network as a package: weights, provenance, calibration and scores on the held-out clouds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from petiole import __version__
from petiole.core.result import Segmentation
from petiole.evaluation.scoring import CloudScores, score, summarise
from petiole.io import read
from petiole.io.labels import Labels, read_labels
from petiole.models.package import NETWORK, ModelPackage
from petiole.models.spec import DataCredit, Provenance
from petiole.segmentation.confidence import fit_temperature
from petiole.segmentation.pipeline import segment
from petiole.training.corpus import Holding
from petiole.training.trainer import Trainer

_SCORED_PER_SOURCE = 16  # Held-out clouds, each of which is segmented in full.


def package_of(trainer: Trainer) -> ModelPackage:
    """The network as it stands, in half precision."""
    config, specimens = trainer.config, [s for holding in trainer.corpus for s in holding.train]
    upright = not config.trees and any(s.upright for s in specimens)
    taught = {"instances": any(s.organs.any() for s in specimens), "up": upright}
    taught["plants"] = "plants" in trainer.spec.taught
    taught["trees"] = taught["plants"] and any(s.is_tree for s in specimens)
    data = tuple(
        DataCredit(name=h.source.name, clouds=len(h.train), credit=h.source.credit, terms=h.source.terms)
        for h in trainer.corpus
    )
    spec = trainer.spec.model_copy(
        update={
            "taught": tuple(head for head, learned in taught.items() if learned),
            "provenance": Provenance(
                petiole_version=__version__, licence=config.licence, data=data, recipe=config.recipe()
            ),
        }
    )
    weights = {name: tensor.cpu().numpy().copy() for name, tensor in trainer.weights.items()}
    for name, start in trainer.start.items():
        weights[name] += config.retained * (start - weights[name])
    for name, odds in config.odds.items():
        weights["head.2.bias"][spec.network_classes.index(name)] += np.log(odds)
    return ModelPackage(spec, {NETWORK + name: array.astype(np.float16) for name, array in weights.items()})


def assessed(package: ModelPackage, corpus: list[Holding], device: str) -> ModelPackage:
    """The package with its temperature and metrics, from segmenting held-out clouds as a user would."""
    metrics: dict[str, float] = {}
    outcomes = []
    for holding in corpus:
        if holding.source.are_trees:
            continue
        scores: list[CloudScores] = []
        for result, labels in _held_out(package, holding, device):
            scores.append(score(result, labels))
            outcomes.append(_outcome(result, labels, holding))
        summary = summarise(scores)
        if summary.classes and len(summary.classes.iou) > 1:  # Partial labels may leave one class to score.
            metrics[f"val/{holding.source.name}/miou"] = round(summary.classes.miou, 4)
        if summary.leaves:
            metrics[f"val/{holding.source.name}/leaf_f1"] = round(summary.leaves["f1"], 4)
    temperature = fit_temperature(*np.concatenate(outcomes, axis=1)) if outcomes else 1.0
    spec = package.spec.model_copy(update={"temperature": round(temperature, 3), "metrics": metrics})
    return replace(package, spec=spec)


def _held_out(package: ModelPackage, holding: Holding, device: str) -> Iterator[tuple[Segmentation, Labels]]:
    paths = holding.val_paths
    for path in paths[:: len(paths) // (_SCORED_PER_SOURCE + 1) + 1]:
        cloud = read(path)
        yield segment(cloud, package, device=device), read_labels(cloud, holding.source.layout, path)


def _outcome(result: Segmentation, labels: Labels, holding: Holding) -> np.ndarray:
    """(3, M) confidence, rightness and weight of some labelled points. A source weighs as in training."""
    right = np.any([result.mask(label.name) & labels.may_be(label.name) for label in result.classes], axis=0)
    rows = np.flatnonzero((labels.codes >= 0) & (result.labels > 0))
    rows = rows[:: len(rows) // 20_000 + 1]
    weight = holding.source.weight / min(len(holding.val_paths), _SCORED_PER_SOURCE) / max(len(rows), 1)
    return np.stack([result.confidence[rows], right[rows], np.full(len(rows), weight)])
