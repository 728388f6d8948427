"""The one definition of Petiole's network, after PointNeXt (Qian et al. 2022). It needs no torch."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from petiole.geometry.hierarchy import Hierarchy, build_hierarchy
from petiole.models.spec import ModelSpec
from petiole.nets.blocks import Grouping, Stage, mlp
from petiole.nets.heads import EMBEDDING, Linker, PlantHead, Votes, split_columns
from petiole.nets.ops import Array, Ops
from petiole.nets.shapes import SHAPE_CHANNELS, local_shapes

_ORGAN_UNIT = 8.0  # Voxels in one unit of the head's offset: about a typical organ's radius.


@dataclass(frozen=True, eq=False)
class Outputs:
    """What the network says about each of N voxels.

    Attributes:
        logits: (N, classes).
        organ: Its votes for its leaf or fruit.
        log_size: (N,) of the geometric mean of that organ's spreads along and across, which follows its area.
        up: (N, 3), of length near 1 where the network is sure.
        features: The decoder's (M, width) features at each level, from fine to coarse.
        plant: Its votes for its plant, if the network was taught plants.
        tree: (N,) logits that it lies on a tree, likewise.
    """

    logits: Array
    organ: Votes
    log_size: Array
    up: Array
    features: list[Array]
    plant: Votes | None = None
    tree: Array | None = None


def crop_hierarchy(xyz: np.ndarray, spec: ModelSpec) -> Hierarchy:
    """What the network sees of a crop of (N, 3) points in voxels, in training and in inference alike."""
    depth, geometry = len(spec.architecture.widths), spec.geometry
    return build_hierarchy(xyz - xyz.mean(axis=0), depth, geometry.neighbours, geometry.radius)


class Network:
    """A stem, set-abstraction stages of InvResMLP blocks, a feature-propagation decoder, and heads.

    Training checkpoints number the weights in the order in which they are made here.
    """

    def __init__(self, ops: Ops, spec: ModelSpec) -> None:
        architecture, widths = spec.architecture, spec.architecture.widths
        steps = list(enumerate(pairwise(widths)))

        def stages(name: str, depths: tuple[int, ...]) -> list[Stage]:
            return [Stage(ops, f"{name}.{level}", widths[level], depth) for level, depth in enumerate(depths)]

        self.ops = ops
        self._stems = [
            ops.chain(*mlp(ops, f"stems.{level}", SHAPE_CHANNELS, 64, width))
            for level, width in enumerate(widths)
        ]
        self._abstractions = [Grouping(ops, f"abstractions.{i}", fine, coarse) for i, (fine, coarse) in steps]
        self._encoder = stages("encoder", architecture.blocks)
        self._propagations = [
            ops.chain(ops.linear(f"propagations.{i}", coarse, fine)) for i, (fine, coarse) in steps
        ]
        self._decoder = stages("decoder", architecture.decoder_blocks)
        self._head_sizes = (len(spec.network_classes), 3, 1, 1, 3, EMBEDDING)
        self._head = ops.chain(*mlp(ops, "head", widths[0], 2 * widths[0], sum(self._head_sizes)))
        self.linker = Linker(ops, "linker")
        self._colour = ColourStem(ops, "colour", widths[0]) if "rgb" in spec.channels else None
        self.plants = PlantHead(ops, "plants", widths[0], widths[1]) if "plants" in spec.taught else None

    def __call__(self, inputs: Hierarchy, colours: Array | None = None) -> Outputs:
        """`colours` are (N, 3) red, green and blue from 0 to 1. Black stands for no colour."""
        features = self.features(inputs, colours)
        output = self.ops.by_rows(self._head, features[0])
        logits, offset, radius, size, up, embedding = split_columns(output, *self._head_sizes)
        organ = Votes.of(self.ops, offset, radius, embedding, _ORGAN_UNIT)
        plant, tree = None, None
        if self.plants:
            plant, tree = self.plants(features[0], features[1], inputs.parents[0], inputs.weights[0])
        return Outputs(logits, organ, size[:, 0] + 2, up, features, plant, tree)

    def features(self, inputs: Hierarchy, colours: Array | None = None) -> list[Array]:
        """The decoder's (M, width) features at each level, from fine to coarse."""
        ops = self.ops
        positions = [xyz / 2**level for level, xyz in enumerate(inputs.xyz)]
        shapes = local_shapes(ops, positions, inputs.neighbours)
        features: list[Array] = []
        for level, (xyz, neighbours) in enumerate(zip(positions, inputs.neighbours, strict=True)):
            x = ops.by_rows(self._stems[level], shapes[level])
            if level:
                grouping = self._abstractions[level - 1]
                messages = grouping.messages(features[-1], positions[level - 1] / 2)
                x = ops.by_rows(partial(_with_pooled, grouping, messages), x, xyz, inputs.pooled[level - 1])
            elif self._colour and colours is not None:
                x = ops.by_rows(self._colour, x, colours)
            features.append(self._encoder[level](x, xyz, neighbours))
        for level in reversed(range(len(self._decoder))):
            above = self._propagations[level](features[level + 1])
            x = features[level] + ops.interpolate(above, inputs.parents[level], inputs.weights[level])
            features[level] = self._decoder[level](x, positions[level], inputs.neighbours[level])
        return features

    def logits(self, finest: Array) -> Array:
        """(N, classes) from the finest level's features, where nothing else is wanted."""
        return self.ops.by_rows(lambda x: self._head(x)[:, : self._head_sizes[0]], finest)


class ColourStem:
    """Adds features of brightness and hue. They are zero for black, so no colour is the same as no input."""

    def __init__(self, ops: Ops, name: str, width: int) -> None:
        self._ops = ops
        self._mlp = ops.chain(*mlp(ops, f"{name}.mlp", 4, 16, width))

    def __call__(self, x: Array, colours: Array) -> Array:
        brightness = colours.sum(1)[:, None]
        # The hue of a dark point is mostly noise, so it is drawn towards grey.
        hue = 8 * (colours - brightness / 3) / (brightness + 0.1)
        cues = self._ops.xp.concatenate([brightness - 1.2, hue], axis=1)
        return x + self._mlp(cues) * (brightness > 0)


def _with_pooled(grouping: Grouping, messages: Array, x: Array, xyz: Array, pooled: Array) -> Array:
    return x + grouping.pooled(messages, xyz, pooled)
