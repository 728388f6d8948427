"""From labels to numbers: traits per leaf and per plant."""

from petiole.traits.columns import COLUMNS, LEAF_COLUMNS, OPTIONAL_COLUMNS, PLANT_COLUMNS, Measurements
from petiole.traits.flags import FLAGS
from petiole.traits.labelled import from_labels
from petiole.traits.measuring import measure
from petiole.traits.tree_columns import TREE_COLUMNS

__all__ = [
    "COLUMNS",
    "FLAGS",
    "LEAF_COLUMNS",
    "OPTIONAL_COLUMNS",
    "PLANT_COLUMNS",
    "TREE_COLUMNS",
    "Measurements",
    "from_labels",
    "measure",
]
