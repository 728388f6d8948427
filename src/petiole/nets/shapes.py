"""The local shape around each point of a hierarchy: the network's only view of geometry, beside offsets."""

from itertools import accumulate, pairwise, product

from petiole.nets.ops import Array, Ops

SHAPE_CHANNELS = 46
_ENTRIES = list(product(range(3), repeat=2))


def local_shapes(ops: Ops, positions: list[Array], neighbours: list[Array]) -> list[Array]:
    """(M, SHAPE_CHANNELS) for each level: moments of each point's neighbours, and of their nearer half."""
    xp, starts = ops.xp, list(accumulate(map(len, positions), initial=0))
    axes = ops.transposed(xp.concatenate(positions))
    tables = [table + start for table, start in zip(neighbours, starts, strict=False)]
    index = ops.transposed(xp.concatenate(tables))
    count, half = len(index), len(index) // 2

    def means(values: Array) -> Array:
        nearer = values[:half].sum(0)
        return xp.stack([(nearer + values[half:].sum(0)) / count, nearer / half])

    with ops.full_precision(axes):
        offsets = [ops.take(axis, index) - axis for axis in axes]
        mean = [means(offset) for offset in offsets]
        upper = {(i, j): means(offsets[i] * offsets[j]) - mean[i] * mean[j] for i, j in _ENTRIES if i <= j}
        covariance = xp.stack([upper[min(i, j), max(i, j)] for i, j in _ENTRIES])
        moments = _moments(ops, xp.stack(mean), covariance.reshape(3, 3, 2, -1))
    shapes = xp.concatenate([moments[:, 0], moments[:, 1]]).T
    return [shapes[start:stop] for start, stop in pairwise(starts)]


def _moments(ops: Ops, mean: Array, covariance: Array) -> Array:
    """(23, ...) description of (3, ...) mean offsets and (3, 3, ...) covariances, without eigenvectors.

    The covariance's adjugate, scaled to unit trace, is the projector onto the normal of a flat patch.
    The factors and shifts bring each channel near to a mean of 0 and a spread of 1.
    """
    xp = ops.xp
    trace = _trace(covariance) + 1e-3
    c, mean = covariance / trace, mean / xp.sqrt(trace)
    minors = [c[i - 2, j - 2] * c[i - 1, j - 1] - c[i - 2, j - 1] * c[i - 1, j - 2] for i, j in _ENTRIES]
    adjugate = xp.stack(minors).reshape(c.shape)
    flatness = ops.relu(_trace(adjugate)) + 1e-4
    volume = ops.relu((adjugate[0] * c[0]).sum(0))
    normal = adjugate / flatness
    bulge = (normal * mean).sum(1)
    scalars = [
        0.5 * xp.log(trace) - 0.7,
        6 * xp.sqrt(flatness) - 2.5,
        6 * xp.sqrt(volume / flatness) - 1,
        2 * xp.sqrt((mean * mean).sum(0)) - 0.5,
        4 * xp.sqrt(abs((bulge * mean).sum(0))) - 0.5,
    ]
    return xp.concatenate([2 * mean, 4 * bulge, _upper(ops, c), _upper(ops, normal), xp.stack(scalars)])


def _trace(matrix: Array) -> Array:
    return matrix[0, 0] + matrix[1, 1] + matrix[2, 2]


def _upper(ops: Ops, matrix: Array) -> Array:
    """(6, ...) distinct entries of (3, 3, ...) symmetric matrices of unit trace, centred and scaled."""
    diagonal = ops.xp.stack([matrix[i, i] for i in range(3)]) - 1 / 3
    return 3 * ops.xp.concatenate([diagonal, matrix[0, 1:], matrix[1, 2:]])
