"""PointNeXt's building blocks (Qian et al. 2022), made of gathers, matrix products and maxima."""

from functools import partial

from petiole.nets.ops import Array, Layer, Ops


def mlp(ops: Ops, name: str, inputs: int, hidden: int, outputs: int) -> tuple[Layer, ...]:
    """The layers of a perceptron with one hidden layer."""
    return ops.linear(f"{name}.0", inputs, hidden), ops.gelu, ops.linear(f"{name}.2", hidden, outputs)


class Grouping:
    """The maximum over neighbours j of ``W f_j + U (p_j - p_i)``.

    That is PointNeXt's grouping layer. Being linear, it is applied to each point before the gather,
    not to each of the point's many copies after it.
    """

    def __init__(self, ops: Ops, name: str, inputs: int, outputs: int, *before: Layer) -> None:
        self._ops = ops
        self._features = ops.chain(*before, ops.linear(f"{name}.features", inputs, outputs, bias=False))
        self._position = ops.parameter(f"{name}.position", (3, outputs), spread=0.1)

    def messages(self, x: Array, xyz: Array) -> Array:
        """``W f_j + U p_j`` for each point."""
        return self._ops.by_rows(self._message, x, xyz)

    def pooled(self, messages: Array, centres: Array, neighbours: Array) -> Array:
        """The result at (M, 3) centres with (M, K) neighbours."""
        return self._ops.add_product(self._ops.neighbour_max(messages, neighbours), -centres, self._position)

    def _message(self, x: Array, xyz: Array) -> Array:
        return self._ops.add_product(self._features(x), xyz, self._position)


class InvResMLP:
    """Residual grouping, then a residual inverted bottleneck."""

    def __init__(self, ops: Ops, name: str, width: int) -> None:
        self._ops = ops
        grouping_norm = ops.norm(f"{name}.grouping_norm", width)
        mlp_norm = ops.norm(f"{name}.mlp_norm", width)
        self._grouping = Grouping(ops, f"{name}.grouping", width, width, grouping_norm)
        self._gain = ops.parameter(f"{name}.gain", (width,), mean=0.5)
        bottleneck = mlp(ops, f"{name}.mlp", width, 2 * width, width)
        self._mlp = ops.chain(mlp_norm, *bottleneck, ops.dropout(f"{name}.drop"))

    def __call__(self, x: Array, xyz: Array, neighbours: Array) -> Array:
        messages = self._grouping.messages(x, xyz)
        return self._ops.by_rows(partial(self._updated, messages), x, xyz, neighbours)

    def _updated(self, messages: Array, x: Array, xyz: Array, neighbours: Array) -> Array:
        x = x + self._gain * self._grouping.pooled(messages, xyz, neighbours)
        return x + self._mlp(x)


class Stage:
    """The blocks of one level."""

    def __init__(self, ops: Ops, name: str, width: int, depth: int) -> None:
        self._ops = ops
        self._blocks = [InvResMLP(ops, f"{name}.blocks.{number}", width) for number in range(depth)]
        self._norm = ops.norm(f"{name}.norm", width)

    def __call__(self, x: Array, xyz: Array, neighbours: Array) -> Array:
        for block in self._blocks:
            x = block(x, xyz, neighbours)
        return self._ops.by_rows(self._norm, x)
