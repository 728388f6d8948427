"""The kinds of tree that can be simulated, as ranges from which each tree is drawn."""

from dataclasses import dataclass
from enum import IntEnum

from petiole.simulation.parts import Span


class Crown(IntEnum):
    """How the limbs' lengths change with height: the ``Shape`` of Weber and Penn (1995)."""

    CONICAL = 0
    SPHERICAL = 1
    HEMISPHERICAL = 2
    CYLINDRICAL = 3
    TAPERED = 4
    INVERSE_CONICAL = 6
    TEND_FLAME = 7


@dataclass(frozen=True)
class Preset:
    """A trunk and two orders of branches, for Helios's Weber-Penn generator. Angles are in degrees.

    Attributes:
        bole: The share of the height that has no living limb.
        limbs, branches: How many the trunk bears, and each limb.
        reach: The longest limb, in heights.
        angle: Between a limb and the trunk.
        curve: How far a limb bends down; negative is up.
        forks: Leaders beyond the first, one choice for each tree.
    """

    crowns: tuple[Crown, ...]
    bole: Span
    limbs: Span
    reach: Span
    angle: Span
    curve: Span
    branches: Span = (9, 16)
    forks: tuple[int, ...] = (0,)
    fork_angle: Span = (8, 28)


@dataclass(frozen=True)
class Library:
    """A tree of Helios's Weber-Penn library."""

    name: str


@dataclass(frozen=True)
class Grown:
    """One of Helios's plant models, grown for some days."""

    model: str
    days: Span


@dataclass(frozen=True)
class Fronds:
    """The crown of a palm or a fern.

    Attributes:
        length: Of a frond, in metres.
        stalk: The share of that which bears no leaflets. Near 1, the leaflets make a fan.
        leaflet: A leaflet's length, in fronds.
        pairs: Of leaflets on a frond.
    """

    count: Span
    length: Span
    stalk: Span = (0.1, 0.3)
    leaflet: Span = (0.14, 0.38)
    pairs: Span = (45, 100)


@dataclass(frozen=True)
class Form:
    """One kind of tree. Lengths are in metres.

    Attributes:
        share: How often it is drawn.
        girth: The trunk's radius, in heights.
        pipe: A stem's radius grows as the length that it carries, to this power. Less gives stouter limbs.
        crook: How far limbs wander, in radians.
        shed: The share of each limb, from its base, that has lost its branches.
        level: Towards 1, sprays of twigs lie flat.
        droop: How far twigs hang; negative is up.
        twig: A twig's length, over that usual for the height.
        leaf, aspect: Length of a leaf or of a needled shoot, and its width over its length.
        tilt: How far leaves stray from lying flat. From 2 on, they face any way.
        cover: Leaf area over the area of ground under the crown.
        snags, suckers: The most dead branches on the bole, and leafy shoots.
        flat_top, buttressed, bare: The chance of a flat crown, of buttresses and of being leaf-off.
    """

    share: float
    scaffold: Preset | Library | Grown | Fronds
    height: Span
    girth: Span = (0.006, 0.012)
    pipe: Span = (0.44, 0.52)
    crook: Span = (0.1, 0.3)
    shed: Span = (0.05, 0.4)
    level: Span = (0.0, 0.6)
    droop: Span = (-0.2, 0.25)
    twig: Span = (0.7, 1.3)
    leaf: Span = (0.06, 0.13)
    aspect: Span = (0.5, 0.8)
    tilt: Span = (0.4, 1.2)
    hanging: bool = False
    cover: Span = (2.0, 6.0)
    snags: int = 8
    suckers: int = 0
    flat_top: float = 0.0
    buttressed: float = 0.0
    bare: float = 0.22


def _orchard(name: str, height: Span, bare: float = 0.3) -> Form:
    return Form(
        0.7, Library(name), height, girth=(0.014, 0.03), crook=(0.08, 0.2), leaf=(0.05, 0.1),
        aspect=(0.3, 0.6), cover=(1.5, 4.0), snags=0, bare=bare,
    )  # fmt: skip


def _grown(model: str, days: Span, height: Span) -> Form:
    return Form(
        0.4, Grown(model, days), height, girth=(0.01, 0.02), pipe=(0.35, 0.42), crook=(0.02, 0.1),
        shed=(0, 0), leaf=(0.1, 0.17), aspect=(0.9, 1.2), tilt=(0.8, 2), cover=(3, 7), snags=0, bare=0.3,
    )  # fmt: skip


_ROUND = (Crown.SPHERICAL, Crown.HEMISPHERICAL, Crown.TAPERED, Crown.TEND_FLAME)
_SPREADING = (Crown.SPHERICAL, Crown.HEMISPHERICAL, Crown.CYLINDRICAL, Crown.INVERSE_CONICAL)
_POINTED = (Crown.CONICAL, Crown.CONICAL, Crown.CONICAL, Crown.HEMISPHERICAL, Crown.TEND_FLAME)

# fmt: off
FORMS = {
    "spruce": Form(
        11, Preset(_POINTED, (0.12, 0.55), (80, 170), (0.1, 0.17), (80, 112), (-40, 10), (8, 13)), (15, 42),
        pipe=(0.5, 0.58), crook=(0.04, 0.13), shed=(0.0, 0.25), level=(0.4, 0.9), droop=(0.2, 1.2),
        leaf=(0.09, 0.16), aspect=(0.2, 0.35), tilt=(2, 3), cover=(3, 9), snags=110, bare=0.02,
        twig=(0.45, 0.95),
    ),
    "fir": Form(
        7, Preset(_POINTED, (0.25, 0.6), (70, 140), (0.1, 0.18), (70, 100), (-20, 30), (8, 13)), (18, 50),
        girth=(0.007, 0.013), pipe=(0.48, 0.56), crook=(0.05, 0.16), shed=(0.05, 0.35), level=(0.3, 0.9),
        droop=(0.1, 0.8), leaf=(0.09, 0.16), aspect=(0.22, 0.4), tilt=(0.5, 2), cover=(3, 8), snags=60,
        bare=0.02, twig=(0.5, 1.0),
    ),
    "pine": Form(
        10, Preset(_ROUND, (0.55, 0.8), (22, 45), (0.12, 0.22), (60, 100), (-45, 25), forks=(0, 0, 0, 0, 1)),
        (14, 35), pipe=(0.42, 0.5), crook=(0.18, 0.45), shed=(0.25, 0.6), level=(0.3, 0.8),
        droop=(-0.6, 0.0), leaf=(0.08, 0.15), aspect=(0.3, 0.5), tilt=(2, 3), cover=(2.5, 6), snags=25,
        bare=0.02,
    ),
    "beech": Form(
        14, Preset(_ROUND, (0.1, 0.55), (35, 85), (0.14, 0.28), (35, 75), (-25, 45), forks=(0, 0, 0, 1, 1)),
        (14, 40), level=(0.5, 0.95), droop=(-0.05, 0.25), leaf=(0.06, 0.1), tilt=(0.25, 0.7), cover=(3, 8),
        suckers=30,
    ),
    "oak": Form(
        14, Preset(_ROUND + _SPREADING, (0.3, 0.62), (14, 36), (0.18, 0.36), (40, 80), (-50, 10),
                   forks=(0, 0, 1, 1, 2)),
        (12, 35), girth=(0.007, 0.016), pipe=(0.42, 0.5), crook=(0.22, 0.5), shed=(0.15, 0.5),
        leaf=(0.08, 0.16), cover=(2.2, 6), suckers=70,
    ),
    "maple": Form(
        8, Preset(_ROUND, (0.2, 0.5), (25, 60), (0.18, 0.32), (35, 65), (-45, 0), forks=(0, 0, 1, 2)),
        (10, 32), droop=(-0.4, 0.1), leaf=(0.09, 0.16), aspect=(0.8, 1.1), suckers=15,
    ),
    "birch": Form(
        3, Preset(_ROUND, (0.25, 0.55), (30, 60), (0.13, 0.24), (28, 50), (0, 55), forks=(0, 0, 0, 1)),
        (10, 28), girth=(0.005, 0.009), droop=(0.4, 1.5), leaf=(0.04, 0.07), tilt=(1, 2.5), cover=(1.5, 4),
    ),
    "tropical": Form(
        15, Preset(_SPREADING, (0.5, 0.78), (12, 26), (0.2, 0.36), (35, 75), (-45, 20),
                   forks=(0, 1, 1, 2, 2, 3), fork_angle=(22, 45)),
        (20, 52), girth=(0.006, 0.014), pipe=(0.41, 0.49), crook=(0.15, 0.4), shed=(0.3, 0.65),
        droop=(-0.6, 0.05), leaf=(0.1, 0.22), aspect=(0.35, 0.55), cover=(1.6, 5.5), snags=2, flat_top=0.65,
        buttressed=0.6, bare=0.06,
    ),
    "eucalypt": Form(
        7, Preset(_SPREADING, (0.35, 0.65), (14, 30), (0.16, 0.32), (25, 55), (-35, 15), forks=(0, 1, 1, 2)),
        (12, 48), pipe=(0.41, 0.48), crook=(0.15, 0.38), shed=(0.4, 0.7), level=(0, 0.2), droop=(-0.3, 0.5),
        leaf=(0.1, 0.18), aspect=(0.18, 0.3), hanging=True, cover=(1.3, 3.5), suckers=12, bare=0.03,
    ),
    "sapling": Form(
        5, Preset(_ROUND + _POINTED, (0.15, 0.5), (12, 36), (0.2, 0.42), (45, 85), (-25, 35), (4, 9),
                  forks=(0, 0, 0, 1, 2)),
        (2, 12), girth=(0.004, 0.009), pipe=(0.38, 0.46), level=(0.3, 0.9), cover=(1.2, 3.5), snags=4,
    ),
    "palm": Form(3, Fronds((16, 60), (2.5, 7)), (5, 25), girth=(0.008, 0.03), bare=0.01),
    "fanpalm": Form(
        1, Fronds((18, 45), (1.2, 2.5), (0.92, 0.98), (0.45, 0.7), (16, 30)), (4, 22), girth=(0.01, 0.03),
        bare=0.01,
    ),
    "almond": _orchard("Almond", (4, 7)),
    "apple": _orchard("Apple", (3, 6)),
    "avocado": _orchard("Avocado", (4, 9), bare=0.02),
    "lemon": _orchard("Lemon", (2.5, 5), bare=0.02),
    "olive": _orchard("Olive", (3, 7), bare=0.02),
    "orange": _orchard("Orange", (3, 6), bare=0.02),
    "peach": _orchard("Peach", (3, 5)),
    "pistachio": _orchard("Pistachio", (3, 7)),
    "walnut": _orchard("Walnut", (7, 16)),
    "redbud": _grown("easternredbud", (750, 1100), (2.5, 5)),
    "grapevine": _grown("grapevine_VSP", (60, 110), (1.6, 2.2)),
    "wyevine": _grown("grapevine_Wye", (60, 100), (2.0, 2.8)),
}
# For the undergrowth only.
SHRUB = Form(
    0, Preset(_SPREADING, (0.04, 0.12), (10, 20), (0.35, 0.6), (25, 60), (-30, 30), (4, 8), forks=(2, 3),
              fork_angle=(20, 45)),
    (0.8, 2.5), girth=(0.005, 0.01), pipe=(0.36, 0.44), leaf=(0.04, 0.1), cover=(1.5, 4), snags=0,
)
FERN = Fronds((6, 14), (0.5, 1.6), pairs=(10, 20))
# fmt: on
