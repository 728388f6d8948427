"""What each flag in the tables means."""

from petiole.traits.tree_columns import TREE_FLAGS

UNSURE = 0.7  # With a lower mean confidence, about a third of the labels are wrong.

FLAGS = {
    "too_sparse": "Too few points to measure; the sizes are empty.",
    "sparse": "The blade or organ has under 50 points, or under three across: its sizes are rough.",
    "incomplete": "The blade has holes or breaks, or is lopsided: part of it may be hidden.",
    "not_a_sheet": "The blade's points lie far from any one surface: rolled, thick, or several leaves.",
    "no_joint": "Where or at what angle the leaf joins the stem cannot be seen.",
    "low_confidence": "The mean confidence of the labels is under 0.7.",
    "no_plant": "The file holds nothing but soil, ground or other surroundings, and specks.",
    "no_soil": "No soil was found under the plant: heights are from the foot of its stem.",
    "no_stem": "No main stem can be traced: its traits and the leaves' ranks are empty.",
    "no_diameter": "The foot of the stem is too sparse or noisy to fit a cylinder to.",
    "no_internodes": "The main stem has fewer than two nodes.",
    "no_leaves": "The plant has no leaves, and so no leaf angles.",
    "partly_hidden": "A side of the organ was not seen: its sizes are those of a fitted ellipsoid.",
    "rounded": "The coordinates were rounded to steps that are coarse beside a blade: its sizes are rough.",
    "no_fruit_class": "The labels have no class for fruit, so fruit is not counted.",
    "flat": "The points lie in a plane, and have no volume.",
    "unnumbered_leaves": "Over 5% of the leaf points belong to no blade, and add nothing to the leaf area.",
    "unmeasured_leaves": "Some blades are too sparse to measure, and add nothing to the leaf area.",
    "incomplete_leaves": "Over a quarter of the leaf area is in incomplete blades: the total may be too low.",
    "implausible_size": (
        "In the stated units the plant is under 4 mm or over 10 m (a tree, 20 cm or 150 m): check them."
    ),
    "free_up": "No axis of the file points up, so the direction is an estimate.",
    "unsure_parting": "The plant touches a neighbour, and where one ends and the other starts is in doubt.",
    **TREE_FLAGS,
}
