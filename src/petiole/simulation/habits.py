"""Proportions of the broad-leaved plants that Helios lacks."""

from dataclasses import dataclass

from petiole.simulation.blades import Margin
from petiole.simulation.fruits import FruitKind
from petiole.simulation.parts import Span


@dataclass(frozen=True)
class Habit:
    """The ranges from which a plant is drawn. Lengths are in blade lengths unless stated.

    Attributes:
        blade: Length of the largest blade, in metres.
        nodes: Number of leaf-bearing nodes on the main stem.
        aspect: A blade's width.
        bare: Length of stem below the first node.
        stem, stalk: Radius of the main stem and of a petiole.
        elevation: Of the lowest and the highest petiole, in radians above the horizontal.
        cup: How far each half of a blade curls up, in radians.
        pairs: Pairs of side leaflets, one choice for each leaf. Zero is a simple leaf.
        cotyledons, opposite, branching, fruiting: Chances. ``branching`` is per node, the others per plant.
        gathered: Towards 1, the last pair of leaflets meets the one at the tip.
        crown: Radius of a taproot's top, if it shows.
        rachis: Between two pairs of leaflets.
        cropping: The chance of fruit at a node of a fruiting plant.
    """

    blade: Span
    nodes: tuple[int, int]
    margins: tuple[Margin, ...] = ("entire",)
    aspect: Span = (0.4, 0.8)
    petiole: Span = (0.2, 0.8)
    internode: Span = (0.15, 0.7)
    bare: Span = (0.3, 1.5)
    stem: Span = (0.018, 0.05)
    stalk: Span = (0.008, 0.022)
    elevation: Span = (0.3, 1.0)
    droop: Span = (0.1, 1.2)
    cup: Span = (-0.7, 0.5)
    crumple: Span = (0.005, 0.04)
    pairs: tuple[int, ...] = (0,)
    cotyledons: float = 0.0
    opposite: float = 0.0
    branching: float = 0.0
    fruit: FruitKind = "berry"
    fruiting: float = 0.0
    gathered: float = 0.4
    crown: float = 0.0
    rachis: Span = (0.45, 0.7)
    cropping: Span = (0.25, 0.5)


_ANY: tuple[Margin, ...] = ("entire", "entire", "toothed", "lobed", "spoon", "heart", "palmate")

# fmt: off
HABITS = {
    "seedling": Habit(
        (0.015, 0.06), (0, 5), _ANY, aspect=(0.35, 1.0), internode=(0.05, 0.6), bare=(0.4, 3.5),
        stem=(0.018, 0.07), stalk=(0.012, 0.035), cotyledons=1.0, opposite=0.3,
    ),
    "tomatoseedling": Habit(
        (0.025, 0.07), (1, 8), ("lobed", "lobed", "toothed", "entire"), aspect=(0.45, 0.75),
        petiole=(0.5, 1.2), internode=(0.1, 0.7), bare=(0.5, 1.8), stem=(0.03, 0.075), stalk=(0.014, 0.032),
        elevation=(0.4, 1.1), crumple=(0.015, 0.06), pairs=(1, 1, 2, 2, 3), cotyledons=0.85, branching=0.04,
    ),
    "tomatosprout": Habit(
        (0.012, 0.03), (1, 4), ("lobed", "toothed", "entire"), aspect=(0.45, 0.75), petiole=(0.25, 0.9),
        internode=(0.03, 0.4), bare=(0.8, 3.2), stem=(0.03, 0.07), stalk=(0.018, 0.035),
        elevation=(0.6, 1.25), crumple=(0.015, 0.06), pairs=(1,), cotyledons=1.0,
    ),
    "arabidopsis": Habit(
        (0.01, 0.035), (5, 22), ("spoon", "spoon", "entire", "toothed"), petiole=(0.2, 0.9),
        internode=(0.002, 0.01), bare=(0.04, 0.12), stalk=(0.015, 0.03), elevation=(0.1, 0.7),
        droop=(0.1, 0.8), cup=(-0.9, 0.1), crumple=(0.003, 0.02),
    ),
    "rosette": Habit(
        (0.05, 0.25), (4, 16), _ANY, aspect=(0.22, 0.9), petiole=(0.1, 1.6), internode=(0.004, 0.03),
        bare=(0.04, 0.2), elevation=(0.3, 1.4), crumple=(0.01, 0.06),
    ),
    "beet": Habit(
        (0.08, 0.3), (4, 20), ("entire", "entire", "heart", "spoon"), aspect=(0.45, 0.75), petiole=(0.4, 1.1),
        internode=(0.002, 0.01), bare=(0.08, 0.2), stalk=(0.015, 0.032), elevation=(0.45, 1.45),
        crumple=(0.025, 0.08), cup=(-0.3, 0.8), crown=0.14,
    ),
    "cabbage": Habit(
        (0.08, 0.3), (5, 15), ("spoon",), aspect=(0.65, 1.05), petiole=(0.03, 0.35), internode=(0.01, 0.04),
        bare=(0.08, 0.3), stem=(0.04, 0.07), stalk=(0.02, 0.035), elevation=(0.3, 1.35), droop=(-0.6, 0.6),
        cup=(0.1, 1.0), crumple=(0.015, 0.06),
    ),
    "rapeseed": Habit(
        (0.06, 0.2), (3, 10), ("spoon", "lobed", "toothed"), petiole=(0.4, 1.0), internode=(0.02, 0.3),
        bare=(0.1, 0.5), elevation=(0.4, 1.2), crumple=(0.015, 0.05), cotyledons=0.2,
    ),
    "tobacco": Habit(
        (0.06, 0.4), (4, 14), ("entire", "entire", "spoon"), petiole=(0.02, 0.5), internode=(0.05, 0.35),
        bare=(0.1, 0.8), elevation=(0.5, 1.15),
    ),
    "pepper": Habit(
        (0.06, 0.14), (5, 13), aspect=(0.38, 0.62), petiole=(0.25, 0.65), bare=(0.5, 1.6),
        stalk=(0.007, 0.015), branching=0.2, cotyledons=0.2, fruit="pepper", fruiting=0.65,
    ),
    "cotton": Habit(
        (0.07, 0.15), (4, 13), ("palmate", "palmate", "heart"), aspect=(0.9, 1.2), petiole=(0.5, 1.1),
        internode=(0.35, 0.8), bare=(0.6, 1.8), stalk=(0.007, 0.015), branching=0.35, fruit="boll",
        fruiting=0.8,
    ),
    "cucumber": Habit(
        (0.07, 0.2), (2, 9), ("heart", "palmate"), aspect=(0.9, 1.15), petiole=(0.5, 1.2),
        stalk=(0.012, 0.025), cotyledons=0.4, fruit="pepper", fruiting=0.35,
    ),
    "currant": Habit(
        (0.04, 0.09), (5, 14), ("palmate",), aspect=(0.95, 1.2), petiole=(0.4, 1.1), bare=(0.6, 3.0),
        crumple=(0.015, 0.05), branching=0.22,
    ),
    "rose": Habit(
        (0.03, 0.06), (4, 9), ("toothed", "entire"), aspect=(0.55, 0.75), petiole=(0.4, 0.9),
        internode=(0.5, 1.2), bare=(0.8, 3.0), stem=(0.03, 0.07), droop=(0.0, 0.7), cup=(-0.4, 0.6),
        crumple=(0.004, 0.02), pairs=(1, 2, 2, 2, 3), branching=0.15,
    ),
    "potato": Habit(
        (0.04, 0.09), (4, 10), aspect=(0.55, 0.8), petiole=(0.4, 0.9), bare=(0.2, 0.8), stem=(0.04, 0.08),
        stalk=(0.015, 0.03), pairs=(0, 1, 2, 3), branching=0.1,
    ),
    "trusstomato": Habit(
        (0.06, 0.13), (5, 9), ("lobed", "toothed"), aspect=(0.45, 0.7), petiole=(0.6, 1.1),
        internode=(0.5, 1.2), stem=(0.035, 0.07), stalk=(0.013, 0.026), elevation=(0.0, 0.9),
        crumple=(0.02, 0.06), pairs=(2, 2, 3), fruiting=0.85,
    ),
    "eggplant": Habit(
        (0.1, 0.22), (5, 11), ("toothed", "entire"), aspect=(0.55, 0.75), petiole=(0.25, 0.55),
        internode=(0.25, 0.5), bare=(0.7, 1.4), crumple=(0.02, 0.05), branching=0.15, fruit="pepper",
        fruiting=0.8,
    ),
    "legume": Habit(
        (0.05, 0.12), (3, 11), aspect=(0.45, 0.85), petiole=(0.7, 1.8), internode=(0.3, 0.9),
        stalk=(0.008, 0.016), elevation=(0.6, 1.15), pairs=(1,), gathered=0.65, cotyledons=0.3,
        branching=0.12, fruit="pod", fruiting=0.3,
    ),
    "trefoil": Habit(
        (0.03, 0.08), (3, 14), ("toothed", "spoon"), aspect=(0.7, 0.95), petiole=(1.0, 3.0),
        internode=(0.01, 0.04), bare=(0.1, 0.3), stem=(0.05, 0.1), stalk=(0.014, 0.026),
        elevation=(0.55, 1.45), cup=(-0.2, 0.7), pairs=(1,), gathered=0.9,
    ),
    "sunflower": Habit(
        (0.07, 0.25), (4, 16), ("heart", "toothed", "entire"), aspect=(0.55, 0.95), petiole=(0.25, 0.7),
        internode=(0.2, 0.7), droop=(0.5, 1.6), crumple=(0.015, 0.05), opposite=0.5, cotyledons=0.3,
    ),
    "houseplant": Habit(
        (0.08, 0.3), (7, 24), ("entire", "entire", "spoon"), aspect=(0.14, 0.5), petiole=(0.03, 0.3),
        internode=(0.04, 0.2), bare=(0.2, 1.2), elevation=(0.2, 1.19), cup=(-0.3, 0.7), branching=0.04,
    ),
    "bush": Habit(
        (0.04, 0.1), (8, 16), _ANY, aspect=(0.4, 0.85), petiole=(0.15, 0.7), internode=(0.25, 0.7),
        stalk=(0.007, 0.016), opposite=0.4, branching=0.55, fruiting=0.25,
    ),
    "herb": Habit(
        (0.03, 0.2), (3, 12), _ANY, aspect=(0.18, 0.9), petiole=(0.05, 1.0), stem=(0.012, 0.06),
        cotyledons=0.2, opposite=0.5, branching=0.1, fruiting=0.25,
    ),
    "shoot": Habit(
        (0.05, 0.12), (6, 24), ("entire", "toothed"), aspect=(0.22, 0.65), petiole=(0.08, 0.4),
        internode=(0.15, 0.45), stalk=(0.006, 0.014), cup=(-0.1, 1.0), branching=0.04, fruiting=0.2,
    ),
}
MATURE_HABITS = {
    "poddedsoybean": Habit(
        (0.06, 0.12), (7, 18), aspect=(0.45, 0.8), petiole=(0.8, 1.9), internode=(0.4, 1.1), bare=(0.5, 2.0),
        stem=(0.022, 0.07), stalk=(0.008, 0.016), elevation=(0.6, 1.15), pairs=(1,), gathered=0.65,
        branching=0.17, fruit="closepod", fruiting=1.0, cropping=(0.4, 1.0),
    ),
    "bollcotton": Habit(
        (0.07, 0.14), (8, 16), ("palmate",), aspect=(0.9, 1.2), petiole=(0.5, 1.1), internode=(0.4, 0.9),
        bare=(0.8, 2.0), stem=(0.025, 0.07), stalk=(0.007, 0.015), branching=0.6, fruit="boll", fruiting=1.0,
        cropping=(0.3, 0.7),
    ),
    "palm": Habit(
        (0.08, 0.25), (4, 9), aspect=(0.08, 0.22), petiole=(0.8, 2.5), internode=(0.02, 0.15),
        bare=(0.1, 1.0), stem=(0.03, 0.07), elevation=(0.8, 1.45), droop=(0.1, 0.9), crumple=(0.003, 0.015),
        pairs=(4, 6, 8), rachis=(0.1, 0.28),
    ),
    "vine": Habit(
        (0.07, 0.18), (2, 7), ("palmate", "heart"), aspect=(0.95, 1.25), petiole=(0.3, 0.9),
        internode=(0.15, 0.9), bare=(0.5, 3.0), stem=(0.015, 0.05), droop=(0.0, 0.7), cup=(-0.4, 0.3),
        crumple=(0.003, 0.025), branching=0.15,
    ),
    "shrub": Habit(
        (0.04, 0.09), (8, 22), ("entire", "entire", "toothed"), aspect=(0.35, 0.7), petiole=(0.1, 0.5),
        internode=(0.1, 0.3), bare=(0.8, 4.0), stem=(0.04, 0.09), stalk=(0.007, 0.014), elevation=(0.0, 0.9),
        droop=(0.3, 1.5), opposite=0.4, branching=0.95,
    ),
}
# fmt: on
