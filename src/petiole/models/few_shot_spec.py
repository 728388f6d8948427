"""What a package made by ``fit`` states beyond an ordinary one."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

PROTOTYPES = "few_shot.prototypes"
HEAD = "few_shot.head."


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Method(_Strict):
    """How granularities are chosen and combined. Three switches are those of AGS-PlantSeg's ablation.

    Attributes:
        search: ``quick`` tries a few granularities, ``full`` the whole sweep, ``none`` only the start.
        fixed_scale: Choose nothing: the voxel is 0.01 / scale on the plant normalised to the unit sphere.
        filter_boundaries: Leave boundary points out of the prototypes.
        boundary_scores: Let each class's boundary score choose a granularity too.
        weigh_by_confidence: Weigh each granularity's answer by its confidence, not equally.
        keep_start: Use the start of the search beside what the scores choose. The paper does not.
    """

    search: Literal["quick", "full", "none"] = "quick"
    fixed_scale: float | None = Field(default=None, gt=0, le=1000)
    filter_boundaries: bool = True
    boundary_scores: bool = True
    weigh_by_confidence: bool = True
    keep_start: bool = True


class UtoniaReference(_Strict):
    """The checkpoint that a head was fitted on (the released one if ``path`` is None), and its input."""

    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    path: str | None = None
    colour: bool = False


class FewShotSpec(_Strict):
    """A head and a prototype dictionary on a frozen encoder.

    Attributes:
        utonia: The encoder; None for the package's own network.
        features: The encoder's features per point.
        hidden: The width of the head's hidden layer.
        entries: The entries of the prototype dictionary. A model of trees has none.
        colour: Whether the package's own network is given a scan's colour, as it was in fitting.
        adds_ground: Whether the last class is ground that the head never saw, and the network finds.
    """

    method: Method = Method()
    utonia: UtoniaReference | None = None
    features: int = Field(gt=0)
    hidden: int = Field(gt=0)
    entries: int = Field(ge=0)
    colour: bool = False
    adds_ground: bool = False

    def tensor_shapes(self, classes: int) -> dict[str, tuple[int, ...]]:
        """The name and shape of every tensor that the package must hold, for this many classes."""
        head = {
            "prior": (self.features, classes),
            "mean": (self.features,),
            "spread": (self.features,),
            "hidden.weight": (self.hidden, self.features),
            "hidden.bias": (self.hidden,),
            "output.weight": (classes, self.hidden),
            "output.bias": (classes,),
        }
        shapes = {HEAD + name: shape for name, shape in head.items()}
        return {PROTOTYPES: (self.entries, classes, self.features), **shapes}
