"""From labels to numbers: traits per leaf and per plant."""

from petiole.traits.columns import LEAF_COLUMNS, PLANT_COLUMNS, TREE_COLUMNS, Measurements
from petiole.traits.flags import FLAGS
from petiole.traits.labelled import from_labels
from petiole.traits.measuring import measure

__all__ = ["FLAGS", "LEAF_COLUMNS", "PLANT_COLUMNS", "TREE_COLUMNS", "Measurements", "from_labels", "measure"]
