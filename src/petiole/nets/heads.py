"""What the network says about instances: each voxel's votes, and links between pairs of voxels."""

from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from petiole.nets.ops import Array, Ops

EMBEDDING = 16  # It is fixed by the weights of every package,
_PLANT_WIDTH = 64  # and so is this.
_PLANT_UNIT = 16.0  # Voxels in one unit of the head's offset: about a typical plant's radius.


@dataclass(frozen=True, eq=False)
class Votes:
    """What each of N voxels says about the instance that it lies on. Lengths are in voxels.

    Attributes:
        offset: (N, 3) from the voxel to the centroid of its organ or plant.
        log_radius: (N,) of the instance's root mean square radius.
        embedding: (N, 16), alike within an instance. It compares only within one crop.
    """

    offset: Array
    log_radius: Array
    embedding: Array
    ops: Ops = field(repr=False)

    @classmethod
    def of(cls, ops: Ops, offset: Array, radius: Array, embedding: Array, unit: float) -> "Votes":
        return cls(offset * unit, radius[:, 0].clip(-4, 4) + 2, embedding, ops)

    def link_table(self, xyz: Array) -> Array:
        """(N, 23): all that a `Linker` needs to know of the voxels at (N, 3) `xyz`."""
        votes, log_radius = self.ops.detached(xyz + self.offset), self.ops.detached(self.log_radius)
        return self.ops.xp.concatenate([self.embedding, xyz, votes, log_radius[:, None]], axis=1)


class Linker:
    """(P,) logits that the two voxels of each of (P, 2) pairs of a link table lie on the same instance."""

    def __init__(self, ops: Ops, name: str) -> None:
        self._ops = ops
        hidden, output = ops.linear(f"{name}.0", EMBEDDING + 5, 32), ops.linear(f"{name}.2", 32, 1)
        self._mlp = ops.chain(hidden, ops.relu, output)

    def __call__(self, table: Array, pairs: Array) -> Array:
        ops, xp = self._ops, self._ops.xp
        first, second = ops.take(table, pairs[:, 0]), ops.take(table, pairs[:, 1])
        differences = ops.transposed(first - second)
        embedding, apart, votes_apart, radii_apart = (differences[s] for s in _slices(EMBEDDING, 3, 3, 1))
        scale = xp.minimum(first[:, -1], second[:, -1])[None]
        log_apart, log_votes_apart = self._log_length(apart), self._log_length(votes_apart)
        cues = [abs(embedding), log_apart, log_votes_apart, log_votes_apart - scale, abs(radii_apart), scale]
        return self._mlp(xp.concatenate(cues).T)[:, 0]

    def _log_length(self, vectors: Array) -> Array:
        xp = self._ops.xp
        return xp.log(xp.sqrt((vectors * vectors).sum(0) + 1e-12) + 0.3)[None]


class PlantHead:
    """Votes for each voxel's plant. The two finest levels feed it, as the finest is busy with organs."""

    def __init__(self, ops: Ops, name: str, fine: int, coarse: int) -> None:
        self._ops, self._sizes = ops, (3, 1, EMBEDDING, 1)
        self._fine = ops.chain(ops.linear(f"{name}.fine", fine, _PLANT_WIDTH))
        self._coarse = ops.chain(ops.linear(f"{name}.coarse", coarse, _PLANT_WIDTH))
        self._output = ops.chain(ops.gelu, ops.linear(f"{name}.output.1", _PLANT_WIDTH, sum(self._sizes)))
        self.linker = Linker(ops, f"{name}.linker")

    def __call__(self, fine: Array, coarse: Array, parents: Array, weights: Array) -> tuple[Votes, Array]:
        """The votes, and the (N,) logits that each voxel lies on a tree."""
        above = self._ops.interpolate(self._coarse(coarse), parents, weights)
        output = self._ops.by_rows(self._of_rows, fine, above)
        offset, radius, embedding, tree = split_columns(output, *self._sizes)
        return Votes.of(self._ops, offset, radius, embedding, _PLANT_UNIT), tree[:, 0]

    def _of_rows(self, fine: Array, above: Array) -> Array:
        return self._output(self._fine(fine) + above)


def split_columns(x: Array, *sizes: int) -> list[Array]:
    """The columns of a matrix in groups of these sizes."""
    return [x[:, columns] for columns in _slices(*sizes)]


def _slices(*sizes: int) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]
