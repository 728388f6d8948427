"""From labels to numbers: traits per leaf and per plant."""

from petiole.traits.columns import LEAF_COLUMNS, PLANT_COLUMNS, Measurements
from petiole.traits.measuring import measure

__all__ = ["LEAF_COLUMNS", "PLANT_COLUMNS", "Measurements", "measure"]
